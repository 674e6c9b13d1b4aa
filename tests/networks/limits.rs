//! Models that are past a limit, or whose names are not text.

use tileplan::ErrorKind;
use tileplan::workload::Settings;

use crate::onnx_text::{assert_mentions, field, graph, model, node, read_bytes, whole};

#[track_caller]
fn assert_past_limit(model: &[u8], words: &[&str]) {
    let error = read_bytes(model, &Settings::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    assert_mentions(&error, words);
}

#[test]
fn small_messages_are_counted_before_they_are_decoded() {
    assert_past_limit(&field(7, field(1, "").repeat(200_001)), &["number of operators"]);
    assert_past_limit(&field(7, field(5, "").repeat(3_000_000)), &["size in memory"]);
}

#[test]
fn names_are_counted_each_time_that_a_function_uses_them() {
    let function = |name: &str, statements: &[String]| {
        let nodes: Vec<u8> = statements.iter().flat_map(|statement| field(7, node(statement))).collect();
        field(25, [field(1, name), field(4, "a"), field(5, "a"), nodes].concat())
    };
    let calls: Vec<_> = (0..1000).map(|index| format!("c{index} = Long a")).collect();
    let long = function("Long", &[format!("{} = Relu a", "n".repeat(1 << 20))]);
    assert_past_limit(
        &[model("input x [4]; y = Many x"), function("Many", &calls), long].concat(),
        &["names"],
    );
}

#[test]
fn weights_in_a_list_of_numbers_are_skipped() {
    let list = field(5, vec![1; 1 << 20]);
    let weights = field(5, [whole(1, 1024), whole(1, 1024), whole(2, 3), field(8, "w"), list].concat());
    let bytes = field(7, [graph("input x [1,1024] 2; y = MatMulInteger x w"), weights].concat());
    assert_eq!(read_bytes(&bytes, &Settings::default()).unwrap().macs(), 1 << 20);
}

#[test]
fn a_name_that_is_not_utf8_is_an_error() {
    let mut bytes = model("input x [4]; größe = Relu x");
    let at = bytes.iter().position(|&byte| byte == 0xc3).unwrap();
    bytes[at] = 0xf6;
    assert_mentions(&read_bytes(&bytes, &Settings::default()).unwrap_err(), &[r"`gr\xf6", "not UTF-8"]);
}
