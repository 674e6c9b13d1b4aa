//! Hands arbitrary bytes to the reader that `READER` names. It may refuse them, but never panic.

#![no_main]

use std::sync::LazyLock;

use serde_json::{Value, json};
use tileplan::api::{self, Input, Prepared, Request};

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("READER").expect("READER names a reader"));

/// A request that reads the bytes with this reader, and little else.
fn request(reader: &str, bytes: &[u8]) -> Value {
    let file = |name| Input::bytes(name, bytes);
    let layer = Input::bytes("layer.yaml", &include_bytes!("../data/map/tiny-workload.yaml")[..]);
    match reader {
        "onnx" => json!({"planner": "plan", "workload": file("a.onnx"), "hardware": "npu"}),
        "workload" => json!({"planner": "plan", "workload": file("a.yaml"), "hardware": "npu"}),
        "hardware" => json!({"planner": "map", "workload": layer, "hardware": file("a.yaml")}),
        "mapping" => {
            json!({"planner": "map", "workload": layer, "hardware": "npu", "mapping": file("a.yaml")})
        }
        "tflite" => json!({"planner": "place", "input": file("a.tflite")}),
        "buffers" => json!({"planner": "place", "input": file("a.csv")}),
        "matrix" => json!({"planner": "critical-path", "input": file("a.mtx"), "ranks": 4, "factor": true}),
        "blocks" => json!({"planner": "critical-path", "input": file("a.csv"), "ranks": 4}),
        "assembly" => json!({"planner": "schedule", "inputs": [file("a.s")], "machine": "gfx942"}),
        other => panic!("there is no reader `{other}`"),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if *READER == "result" {
        _ = api::check(&Input::bytes("result.json", bytes));
    } else {
        let request: Request = serde_json::from_value(request(&READER, bytes)).expect("a valid request");
        _ = Prepared::new(&request);
    }
});
