//! Attention in each of its spellings, and its cache.

use itertools::{Itertools, iproduct};
use tileplan::workload::{Settings, Workload};

use crate::layers::nest;
use crate::onnx_text::{assert_mentions, model, read, read_bytes};

/// 8 query heads and 2 key heads of size 16, with 3 new positions after 61.
const NEW: &str = "input q [1,3,128]; input k [1,3,32]; input v [1,3,32]";
pub const PAST: &str = "
    input past_k [1,2,61,16]; input past_v [1,2,61,16]
    input last [1] 6; input total [] 6; output y; output present_k; output present_v";

const PLAIN: &str = "
    ints heads [1,3,-1,16]; ints two [2]; ints copies [1,2,4,64,16]; ints all [1,8,64,16]; ints flat [1,3,128]
    q4 = Reshape q heads; qh = Transpose q4 perm=[0,2,1,3]
    k4 = Reshape k heads; kh = Transpose k4 perm=[0,2,1,3]; present_k = Concat past_k kh axis=2
    v4 = Reshape v heads; vh = Transpose v4 perm=[0,2,1,3]; present_v = Concat past_v vh axis=2";
const REPEAT: &str = "
    k5 = Unsqueeze present_k two; ke = Expand k5 copies; kr = Reshape ke all
    v5 = Unsqueeze present_v two; ve = Expand v5 copies; vr = Reshape ve all";
const MERGE: &str = "by_position = Transpose heads_out perm=[0,2,1,3]; y = Reshape by_position flat";

pub fn spellings() -> Vec<String> {
    let fused = "y present_k present_v =";
    let counts = "num_heads=8 kv_num_heads=2";
    vec![
        format!("{fused} GroupQueryAttention q k v past_k past_v last total {counts}"),
        format!(
            "qkv = Concat q k v axis=2; {fused} GroupQueryAttention qkv - - past_k past_v last total {counts}"
        ),
        format!("{fused} Attention q k v - past_k past_v q_num_heads=8 kv_num_heads=2"),
        format!("{PLAIN}; heads_out = Attention qh present_k present_v; {MERGE}"),
        format!("{PLAIN}; {REPEAT}; heads_out = Attention qh kr vr; {MERGE}"),
        format!(
            "{PLAIN}; {REPEAT}; float root 0.5; kt = Transpose kr perm=[0,1,3,2]; qs = Mul qh root; ks = Mul root kt
             s = MatMul qs ks; p = Softmax s; heads_out = MatMul p vr; {MERGE}"
        ),
    ]
}

fn nests(workload: &Workload) -> Vec<String> {
    workload.layers.iter().map(|named| nest(&named.layer)).collect()
}

#[test]
fn every_spelling_of_grouped_attention_has_the_same_layers() {
    let settings = Settings::default().with_precision("KV=4,W=2".parse().unwrap());
    for text in spellings() {
        let workload = read_bytes(&model(&format!("{NEW}; {PAST}; {text}")), &settings).unwrap();
        let indices = "O[B,H,D,K] I[B,H,D,C] W[B,H,C,K]";
        let expected = ["C16 D12 K64", "C64 D12 K16"].map(|sizes| format!("{sizes} B1 H2: {indices}"));
        assert_eq!(nests(&workload), expected, "{text}");
        assert!(workload.layers.iter().all(|named| named.layer.operands[2].bits == 4), "{text}");
        assert_eq!(workload.shape_of("y"), Some(&[1, 3, 128][..]), "{text}");
        assert_eq!(workload.shape_of("present_v"), Some(&[1, 2, 64, 16][..]), "{text}");
    }
}

#[test]
fn each_form_of_onnx_runtime_has_its_products() {
    // 4 heads, 5 queries and a head size of 8.
    let pairs = |keys: u64| 2 * 4 * 5 * keys * 8;
    let projection = 5 * 24 * 96;
    let cases = [
        ("input k [2,7,32]; y = MultiHeadAttention q k k", pairs(7)),
        ("input k [2,4,7,8]; y = MultiHeadAttention q k k", pairs(7)),
        ("input kv [2,7,4,2,8]; y = MultiHeadAttention q kv", pairs(7)),
        ("input qkv [2,5,4,3,8]; y = MultiHeadAttention qkv", pairs(5)),
        ("input p [2,4,9,8]; weight b [96]; y pk pv = MultiHeadAttention q q q b - - p p", pairs(14)),
        ("input p [2,4,99,8]; int used 9; y pk pv = MultiHeadAttention q q q - - - p p used", pairs(14)),
        ("y = Attention x w b", projection + pairs(5)),
        ("input p [2,2,4,9,8]; y present = Attention x w b - p", projection + pairs(14)),
        ("weight s []; y = QAttention x w b s s", projection + pairs(5)),
        ("y = Attention x w b qkv_hidden_sizes=[16,16,64]", projection + 4 * 5 * 5 * (4 + 16)),
    ];
    for (text, macs) in cases {
        let inputs = "input q [2,5,32]; input x [2,5,24]; weight w [24,96]; weight b [96]";
        assert_eq!(
            read(&format!("{inputs}; {text} num_heads=4 domain=com.microsoft")).macs(),
            2 * macs,
            "{text}"
        );
    }
}

#[test]
fn a_cache_of_fixed_length_is_read_as_far_as_it_is_used() {
    let bytes = model(&format!("{NEW}; {PAST}; {}", spellings()[0]));
    let with_total = |total| read_bytes(&bytes, &Settings::default().with_value("total", total));
    assert_eq!(with_total(20.0).unwrap().macs(), 2 * 8 * 3 * 20 * 16);
    assert_mentions(&with_total(70.0).unwrap_err(), &["70", "64"]);
}

#[test]
fn dimensions_that_follow_from_others_need_no_flag() {
    let text = "input q [1,sequence_length,128]; input k [1,sequence_length,32]; input mask [1,total_sequence_length]
        input past [1,2,past_sequence_length,kv_cache_dim]; input other [past_sequence_length+1]
        y keys = GroupQueryAttention q k k past past num_heads=8 kv_num_heads=2; m = Neg mask; o = Neg other";
    let error = read_bytes(&model(text), &Settings::default()).unwrap_err().to_string();
    assert!(error.ends_with("--dim sequence_length=N --dim past_sequence_length=N"), "{error}");
    let settings = Settings::default().with_dim("sequence_length", 2).with_dim("past_sequence_length", 7);
    let workload = read_bytes(&model(text), &settings).unwrap();
    let shapes = ["past", "m", "o"].map(|name| workload.shape_of(name).unwrap());
    assert_eq!(shapes, [&[1, 2, 7, 16][..], &[1, 9], &[8]]);
}

#[test]
fn repeated_heads_are_read_once() {
    let repeats = [
        "ints two [2]; ints e [1,2,4,32,64]; k5 = Unsqueeze k two; ke = Expand k5 e; kr = Reshape ke all",
        "ints two [2]; ints e [1,1,4,1,1]; k5 = Unsqueeze k two; ke = Tile k5 e; kr = Reshape ke all",
        "ints e [1,4,1,1]; kr = Tile k e",
    ];
    let products = [
        ("kt = Transpose kr perm=[0,1,3,2]; y = MatMul q kt", "C64 D4 K32 B1 H2"),
        ("y = FusedMatMul q kr transB=1", "C64 D4 K32 B1 H2"),
        ("y = Einsum q kr equation=bhid,bhjd->bhij", "C64 D4 K32 B2"),
        ("y = FusedMatMul kr q transB=1", "C64 D32 K4 B1 H2"),
    ];
    for (repeat, (product, sizes)) in iproduct!(repeats, products) {
        let text =
            format!("input q [1,8,1,64]; input k [1,2,32,64]; ints all [1,8,32,64]; {repeat}; {product}");
        let workload = read(&text);
        assert_eq!(nests(&workload).iter().exactly_one().unwrap().split(':').next(), Some(sizes), "{text}");
        assert_eq!(workload.shape_of("kr"), None, "{text}");
    }
    // Copies along the summed axis are all multiplied.
    let summed = read("input q [4,8]; input k [2,5]; ints e [4,1]; kr = Tile k e; y = MatMul q kr");
    assert_eq!((summed.macs(), summed.shape_of("kr")), (160, Some(&[8, 5][..])));
}
