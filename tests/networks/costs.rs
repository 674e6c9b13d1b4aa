//! What `plan` is told of the operators that are not layers, and that it does not depend on their spelling.

use itertools::{Itertools, iproduct};
use serde_json::Value;

use crate::attention::{PAST, spellings};
use crate::common::{Scratch, solved};
use crate::onnx_text::model;

fn planned(text: &str, flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    let path = scratch.write("net.onnx", model(text));
    solved(&[&["plan", &path, "--mapping", "systolic", "--fuse", "none", "--threads", "1"], flags].concat())
}

/// Of each operator that does or moves anything beside a layer: its class, with `+` if it rides on a layer,
/// then the elements of one pass, those read and those written.
fn work(result: &Value) -> Vec<String> {
    let describe = |behaviour: &Value| {
        let work = &behaviour["work"];
        let [reads, writes] = ["reads", "writes"].map(|list| {
            work[list].as_array().into_iter().flatten().filter_map(|it| it["elements"].as_u64()).sum::<u64>()
        });
        let class = work["class"]
            .as_str()
            .filter(|&class| !matches!(class, "view" | "copy") || reads + writes > 0)?;
        let rides = if work["rides_on"].is_null() { "" } else { "+" };
        Some(format!("{rides}{class} {} {reads} {writes}", work["elements"]))
    };
    result["problem"]["graph"]["behaviours"].as_array().unwrap().iter().filter_map(describe).collect()
}

/// The work that follows a layer whose output `u` is [2, 8].
fn work_after_layer(text: &str) -> Vec<String> {
    let layer = "input x [2,4]; weight w [4,8]; weight g [8]; float c 0.5; float two 2; u = MatMul x w";
    work(&planned(&format!("{layer}; {text}; output y"), &[]))
}

#[test]
fn a_chain_costs_what_the_operator_that_it_spells_does() {
    let halves =
        "ints zero [0]; ints half [4]; ints end [8]; ints last [-1]; input cos [2,8]; input sin [2,8]";
    let rotary = format!(
        "{halves}; a = Mul u cos; l = Slice u zero half last; r = Slice u half end last; n = Neg r
         t = Concat n l axis=-1; b = Mul t sin; y = Add a b"
    );
    let cases = [
        ("y = LayerNormalization u g g", "norm 16 16 16"),
        (
            "m = ReduceMean u axes=[-1]; d = Sub u m; p = Pow d two; v = ReduceMean p axes=[-1]; e = Add v c
             s = Sqrt e; n = Div d s; k = Mul n g; y = Add k g",
            "norm 16 16 16",
        ),
        (
            "p = Pow u two; v = ReduceMean p axes=[-1]; e = Add v c; s = Sqrt e; r = Reciprocal s; n = Mul u r
             y = Mul g n",
            "norm 16 16 16",
        ),
        ("y = Gelu u", "+transcendental 16 0 0"),
        ("d = Div u c; e = Erf d; a = Add e c; m = Mul u a; y = Mul m c", "+transcendental 16 0 0"),
        ("s = Sigmoid u; y = Mul u s", "+transcendental 16 0 0"),
        ("p = Softmax u; n = IsNaN p; y = Where n c p", "softmax 16 16 16"),
        ("m = ReduceMax u axes=[1]; d = Sub u m; e = Exp d; s = ReduceSum e axes=[1]; y = Div e s", "softmax 16 16 16"),
        (&rotary, "+rotary 16 32 0"),
    ];
    for (text, expected) in cases {
        assert_eq!(work_after_layer(text), [expected], "{text}");
    }
    // The mean is needed outside, so the chain starts only after it.
    let parted = ["reduction 16 16 2", "elementwise 16 18 16", "norm 16 16 16"];
    assert_eq!(work_after_layer(&format!("{}; output m", cases[1].0)), parted);
}

#[test]
fn what_rides_on_a_layer_moves_only_its_other_tensors() {
    let cases: [(&str, &[&str]); 8] = [
        ("b = Add u g; y = Relu b", &["+elementwise 16 0 0", "+elementwise 16 0 0"]),
        ("input skip [8,2]; t = Transpose u; y = Add t skip", &["+elementwise 16 16 0"]),
        ("y = Relu u; output u", &["+elementwise 16 0 16"]),
        ("s = Softmax u; y = Add u s", &["softmax 16 16 16", "elementwise 16 32 16"]),
        ("s = Softmax u; y = Relu u; output s", &["+elementwise 16 0 16", "softmax 16 16 16"]),
        ("input skip [2,8]; y = SkipLayerNormalization u skip g", &["+elementwise 16 16 0", "norm 16 16 16"]),
        ("y = ReduceMax u axes=[1]", &["reduction 16 16 2"]),
        ("weight table [1000,8]; input rows [3] 7; y = Gather table rows", &["copy 24 27 24"]),
    ];
    for (text, expected) in cases {
        assert_eq!(work_after_layer(text), expected, "{text}");
    }
}

#[test]
fn every_spelling_of_attention_moves_the_same_cache() {
    let projections = "input x [1,3,4]; weight wq [4,128]; weight wk [4,32]; weight wv [4,32]
        q = MatMul x wq; k = MatMul x wk; v = MatMul x wv";
    // One spelling also pays for packing its inputs.
    let figures = spellings().into_iter().filter(|text| !text.starts_with("qkv")).map(|text| {
        let metrics =
            &planned(&format!("{projections}; {PAST}; {text}"), &["--precision", "KV=4"])["metrics"];
        assert_eq!(metrics["cache_bytes"], 2 * 2 * 64 * 16 / 2, "{text}");
        ["latency", "energy"].map(|figure| metrics[figure].as_f64().unwrap())
    });
    let distinct = figures.dedup().collect_vec();
    assert_eq!(distinct.len(), 1, "{distinct:?}");
}

#[test]
fn each_way_of_appending_is_a_cache() {
    let attend = "input q [1,2,1,8]; input k [1,2,1,8]; y = Attention q keys keys; output y";
    for append in [
        "input past [1,2,31,8]; keys = Concat past k axis=2; out = Identity keys; output out",
        "input past [1,2,32,8]; input at [1] 7; keys = TensorScatter past k at; output keys",
        "input both [2,1,2,31,8]; int first 0; past = Gather both first; keys = Concat past k axis=-2",
    ] {
        let result = planned(&format!("{attend}; {append}"), &[]);
        assert_eq!(work(&result), ["copy 16 16 16", "softmax 64 64 64"], "{append}");
        assert_eq!(result["metrics"]["cache_bytes"], 512, "{append}");
        assert!(result["metrics"]["arena_bytes"].as_u64().unwrap() < 256, "{append}");
    }
}

#[test]
fn the_masked_share_is_that_of_the_positions_out_of_reach() {
    for (past, (before, after)) in iproduct!([0, 3], [(-1, 0), (2, 0), (1, 2), (9, -1)]) {
        let text = format!(
            "input q [1,2,5,4]; input past [1,2,{past},4]
             y = Attention q q q - past past left_window_size={before} right_window_size={after}"
        );
        let is_masked = |&(query, key): &(i64, i64)| {
            (before >= 0 && key < query - before) || (after >= 0 && key > query + after)
        };
        let pairs = iproduct!(past..past + 5, 0..past + 5).filter(is_masked).count() as u64;
        assert_eq!(
            planned(&text, &[])["metrics"]["masked_macs"].as_u64().unwrap_or(0),
            2 * 2 * 4 * pairs,
            "{text}"
        );
    }
}

#[test]
fn packed_weights_count_their_elements_and_their_blocks() {
    let packed = "weight w [96,4,16] 2; weight scales [384]; y = MatMulNBits x w scales";
    let sizes = "K=128 N=96 bits=4 block_size=32";
    let blocked =
        "weight w [128,96] 22; weight scales [4,96]; y = MatMul x real; real = DequantizeLinear w scales";
    let forms = [
        [format!("{packed} {sizes}"), format!("{blocked} axis=0 block_size=32")],
        [
            format!("weight zeros [192] 2; {packed} zeros {sizes}"),
            format!("weight zeros [4,96] 22; {blocked} zeros axis=0 block_size=32"),
        ],
    ];
    for (zero_point_bytes, forms) in [0, 192].into_iter().zip(forms) {
        for (precision, bytes) in
            [("I=8", 6144 + 4 * 384), ("W=4", 6144 + 4 * 384), ("W=2,W_scale=16", 3072 + 2 * 384)]
        {
            let metrics = forms.each_ref().map(|form| {
                planned(&format!("input x [1,128]; {form}; output y"), &["--precision", precision])["metrics"].clone()
            });
            assert_eq!(metrics[0]["weight_bytes"], bytes + zero_point_bytes, "{precision}");
            assert!(metrics[0]["latency"].as_f64().unwrap() >= f64::from(bytes + zero_point_bytes) / 16.0);
            assert!(
                ["weight_bytes", "latency", "energy"]
                    .iter()
                    .all(|figure| metrics[0][figure] == metrics[1][figure])
            );
        }
    }
}

#[test]
fn a_table_that_a_layer_also_multiplies_by_is_stored_once() {
    let text = "input tokens [2] 7; weight table [100,8]; x = Gather table tokens; w = Transpose table; y = MatMul x w";
    assert_eq!(planned(text, &[])["metrics"]["weight_bytes"], 800);
}

#[test]
fn products_that_are_left_out_are_named() {
    let text = "input x [2,4]; weight w [4,4]; u = MatMul x w; declare e [2,4]; e = MoE u w
        declare y [2,4]; y = Relu e w domain=acme; declare z [2,4]; z = Mystery y";
    let metrics = &planned(text, &[])["metrics"];
    assert_eq!(metrics["products_left_out"], serde_json::json!({"MoE": 1, "acme.Relu": 1}));
    assert_eq!(metrics["uncosted"].as_object().unwrap().len(), 3);
}

#[test]
fn plan_and_map_count_each_step_of_a_recurrence() {
    let text = "input x [50,1,8]; weight w [2,64,8]; weight r [2,64,16]; ints s [50,32]; weight out [32,4]
        h = LSTM x w r direction=bidirectional; rows = Reshape h s; y = MatMul rows out; output y";
    assert_eq!(planned(text, &[])["metrics"]["macs"], 160_000);
    let scratch = Scratch::new();
    let path = scratch.write("net.onnx", model(text));
    let mapped = solved(&["map", &path, "--hardware", "systolic", "--mapping", "systolic"]);
    assert_eq!(mapped["metrics"]["macs"], 160_000);
}
