//! Encodings, repeated keys and limits, which all readers share.

use crate::common::{Scratch, tileplan};
use crate::{UNROLL_32, built_in, data, gemm, run, text};

/// In Windows-1252, for the letters that it shares with Latin-1.
fn legacy(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}

#[test]
fn a_name_that_is_not_utf8_is_an_error_with_its_line() {
    let scratch = Scratch::new();
    let table = scratch.write("a.csv", legacy("id,lower,upper,size\nplain,0,1,8\nzähler,0,2,40\n"));
    tileplan(["place", &table]).is_refused(&["a.csv", "line 3", "UTF-8"]);
    let json =
        scratch.write("a.json", legacy("[\n{\"id\": \"zähler\", \"lower\": 0, \"upper\": 1, \"size\": 8}]"));
    tileplan(["place", &json]).is_refused(&["line 2", "UTF-8"]);
    let layer = scratch.write("a.yaml", legacy(&gemm(0, "größe", [2, 2, 2])));
    tileplan(["map", &layer, "--hardware", "systolic"]).is_refused(&["line 2", "UTF-8"]);
}

#[test]
fn comments_and_titles_may_be_in_any_encoding() {
    let scratch = Scratch::new();
    let chip =
        scratch.write("chip.yaml", legacy(&built_in("hardware/systolic").replace("0.0004", "0.0004 # mm²")));
    tileplan(["map", &data("fc.yaml"), "--hardware", &chip, "--mapping", "systolic"]).exits(0);
    tileplan(["place", &scratch.write("a.csv", legacy("Größen\nid,lower,upper,size\na,0,2,40\n"))]).exits(0);
}

#[test]
fn a_repeated_json_key_is_an_error() {
    let scratch = Scratch::new();
    let result = run("map", [&text("fc.yaml"), &text("small.yaml"), UNROLL_32], &[]).exits(0).stdout;
    let twice = result.replacen("\"spatial_hints\":{", "\"spatial_hints\": {\"D1\": [], \"D\\u0031\": []", 1);
    assert_ne!(twice, result);
    tileplan(["check", &scratch.write("a.json", twice)]).is_refused(&["`D1` is given twice", "line"]);
    let constraints = scratch.write("c.json", r#"{"method": "AMP", "method": "HMAC"}"#);
    let partition = ["partition", "--matmul", "8x8x8", "--target", "mk2", "--constraints", &constraints];
    tileplan(partition).is_refused(&["`method` is given twice"]);
}

#[test]
fn input_past_a_limit_is_refused_before_it_is_built() {
    let scratch = Scratch::new();
    let wide = format!("id,lower,upper,size\na{}\n", ",".repeat(33 << 20));
    tileplan(["place", &scratch.write("a.csv", wide)]).is_refused(&["line 2", "limit"]);
    let (layer, chip) = (text("fc.yaml"), text("small.yaml"));
    let pins = format!("{UNROLL_32}  temporal_ordering: {}\n", "K 1 ".repeat(10_000));
    run("map", [&layer, &chip, &pins], &[]).is_refused(&["temporal_ordering", "limit"]);
    let equation = layer.replace("O[d]", &format!("O{}", "[d]".repeat(10_000)));
    run("map", [&equation, &chip, UNROLL_32], &[]).is_refused(&["equation", "limit"]);
    let doubling: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    run("map", [&layer, &format!("a0: &a0 x\n{doubling}"), UNROLL_32], &[]).is_refused(&["chip.yaml"]);
}
