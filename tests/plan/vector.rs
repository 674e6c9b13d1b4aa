//! `--operators all`: the costs of what is not a product, the cache, and attention band by band.

use serde_json::{Value, json};

use crate::common::{Scratch, check, repository, solved, tileplan};
use crate::onnx_text::model;

/// The tiny accelerator with a vector unit of two lanes, at 0.5 pJ a pass.
fn with_unit(text: &str, unit: &str, flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    let tiny = std::fs::read_to_string(repository("tests/data/map/tiny-hardware.yaml")).unwrap();
    let hardware = format!("{tiny}\nvector_unit: {{lanes: 2, unit_energy: 0.5, unit_area: 1, {unit}}}\n");
    let files = [scratch.write("net.onnx", model(text)), scratch.write("chip.yaml", hardware)];
    let result =
        solved(&[&["plan", &files[0], "--hardware", &files[1], "--time-limit", "600"], flags].concat());
    check(&result).exits(0);
    result
}

fn costs(result: &Value, kind: &str) -> [f64; 2] {
    ["cycles", "energy"].map(|figure| result["metrics"]["vector_operators"][kind][figure].as_f64().unwrap())
}

fn fault(name: &str, flags: &[&str]) -> Value {
    let file = repository(&format!("tests/data/plan/faults/{name}.onnx"));
    solved(&[&["plan", &file, "--time-limit", "600"], flags].concat())
}

/// Eight bytes go through a layer, an activation and a softmax.
const SOFTMAX: &str = "input x [2,4]; weight w [4,4]; h = MatMul x w; r = Relu h; y = Softmax r; output y";

#[test]
fn an_operator_takes_the_longer_of_its_traffic_and_its_passes() {
    let unfused = with_unit(SOFTMAX, "memory: buf", &["--fuse", "none"]);
    assert_eq!(costs(&unfused, "Relu"), [4.0, 4.0]);
    // Each way, 64 bits are four words of the DRAM, and two that the buffer takes and hands on.
    let traffic = (4.0 * 100.0 + 2.0 * 9.0) + (4.0 * 120.0 + 2.0 * 9.0);
    assert_eq!(costs(&unfused, "Softmax"), [24.0, traffic + 24.0]);
    let quick = with_unit(SOFTMAX, "memory: buf, passes: {softmax: 1, Swoosh: 2}", &["--fuse", "none"]);
    assert_eq!(costs(&quick, "Softmax"), [8.0, traffic + 4.0]);
    assert!(quick["notes"].to_string().contains("no operator has: Swoosh"));

    let kept = with_unit(SOFTMAX, "memory: buf", &["--objective", "energy"]);
    assert_eq!(costs(&kept, "Softmax"), [24.0, 2.0 * 4.0 + (4.0 * 120.0 + 2.0 * 9.0) + 24.0]);
    let layer = kept["layers"][0]["metrics"]["latency"].as_f64().unwrap();
    assert_eq!(kept["metrics"]["latency"], layer + 28.0);
    let far = with_unit(SOFTMAX, "memory: dram", &["--objective", "energy"]);
    assert_eq!((costs(&far, "Softmax"), &far["plan"]["kept"]), ([24.0, 904.0], &json!([])));
}

#[test]
fn operators_without_a_cost_move_nothing_between_memories() {
    let products = with_unit(SOFTMAX, "memory: buf", &["--objective", "energy", "--operators", "products"]);
    assert_eq!((&products["plan"]["kept"], &products["metrics"]["vector_cycles"]), (&json!([]), &json!(0.0)));
    assert_eq!(products["metrics"]["uncosted"], json!({"Relu": 1, "Softmax": 1}));
    let between = format!("{}; z = MatMul y w; output z", SOFTMAX.trim_end_matches("; output y"));
    let both = with_unit(&between, "memory: buf", &["--objective", "energy", "--operators", "products"]);
    assert_eq!(both["plan"]["kept"].as_array().unwrap().len(), 2);
}

#[test]
fn what_is_left_out_is_named_beside_the_totals() {
    let scratch = Scratch::new();
    let text = "input x [2,4]; weight w [4,4]; h = MatMul x w; y = Mystery h; declare y [2,4]; output y";
    let printed = tileplan(["plan", &scratch.write("net.onnx", model(text))]).exits(0).stdout;
    assert!(
        printed.lines().any(|line| line.starts_with("not costed") && line.contains("1 Mystery")),
        "{printed}"
    );
}

#[test]
fn no_plan_is_faster_than_its_data_can_cross_the_port() {
    assert!(fault("vector-operators", &[])["objective"].as_f64().unwrap() >= 68_608.0 / 16.0);
    let result = fault("vector-operators", &["--objective", "energy"]);
    assert_eq!(
        (&result["metrics"]["dram_bytes"], &result["metrics"]["uncosted"]),
        (&json!(68_608), &json!({}))
    );
    assert_eq!(result["metrics"]["limited_by"], "dram.rw_port_1");
}

#[test]
fn a_step_reads_the_whole_cache_which_lies_outside_the_arena() {
    for positions in [1024, 8192] {
        let result = fault("kv-cache", &["--dim", &format!("past={}", positions - 1)]);
        let figure = |name: &str| result["metrics"][name].as_f64().unwrap();
        let cache_bytes = f64::from(64 * positions);
        assert_eq!(figure("cache_bytes"), cache_bytes);
        assert!(figure("latency") >= cache_bytes / 16.0 && figure("dram_bytes") >= cache_bytes);
        assert!(figure("arena_bytes") < cache_bytes / 4.0);
        assert_eq!(
            result["metrics"]["memories"][0]["needed_bytes"],
            figure("arena_bytes") as u64 + 64 * positions as u64 + 2048
        );
    }
}

#[test]
fn packed_weights_bring_their_scales_along() {
    for flags in [&[][..], &["--operators", "products"], &["--precision", "W=4"]] {
        let result = fault("packed-weights", &[flags, &["--timing", "zigzag"]].concat());
        // 384 scales of 32 bits, at 128 bits a cycle.
        assert_eq!(
            (&result["objective"], &result["metrics"]["vector_cycles"]),
            (&json!(501.0), &json!(96.0))
        );
    }
}

#[test]
fn attention_fuses_over_heads_and_queries_but_not_along_the_softmax() {
    let attention = |axis: i64| {
        format!(
            "input q [1,2,8,2]; input k [1,2,2,8]; input v [1,2,8,2]
             s = MatMul q k; p = Softmax s axis={axis}; y = MatMul p v; output y"
        )
    };
    let flags = ["--objective", "energy", "--fuse", "tiles"];
    let fused = with_unit(&attention(3), "memory: buf", &flags);
    let group = &fused["plan"]["groups"][0];
    assert_eq!((&fused["status"], &group["operators"]), (&json!("optimal"), &json!([0, 1, 2])));
    assert!(group["bands"]["D"].as_u64().unwrap() >= 4, "{group}");
    assert_eq!(fused["arena"]["problem"]["buffers"].as_array().unwrap().len(), 4);
    // A head's scores are twice the buffer, and its queries may not be cut.
    assert_eq!(with_unit(&attention(2), "memory: buf", &flags)["plan"]["groups"], json!([]));
}
