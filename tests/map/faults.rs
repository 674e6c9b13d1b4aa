//! Kinds of input that once got a false status, a plan that does not fit, or a misleading summary.

use serde_json::{Value, json};

use crate::common::{self, Scratch, tileplan};
use crate::{data, gemm, is_close, number, proved, proved_layer, run_layer};

fn notes(result: &Value) -> String {
    format!("{}{}", result["notes"], result["layers"][0]["notes"])
}

#[test]
fn generated_axes_are_searched_if_no_generated_unrolling_fits() {
    let (layer, hardware) = (gemm([64; 3]), data("small-buffer-hardware.yaml"));
    let least = |unrolling: &Value, more: &[&str]| {
        proved_layer(&layer, &hardware, unrolling, more)["objective"].take()
    };
    assert_eq!(least(&Value::Null, &["--timing", "zigzag"]), 6656.0);
    for engine in ["auto", "milp"] {
        assert_eq!(least(&Value::Null, &["--engine", engine]), least(&Value::Null, &["--spatial", "search"]));
    }
    for engine in ["swap", "loma"] {
        run_layer(&layer, &hardware, &Value::Null, &["--engine", engine, "--work-limit", "200000"]).exits(0);
    }
    // A requested axis stays as it is, and a whole request that does not fit is named.
    let half = proved_layer(&layer, &hardware, &json!({"D1": [["K", 32]]}), &["--max-port-cycles", "20000"]);
    assert_eq!(half["layers"][0]["plan"]["spatial_mapping"]["D1"], json!([["K", 32]]));
    let whole =
        run_layer(&layer, &hardware, &json!({"D1": [["K", 16]], "D2": [["D", 16]]}), &[]).exits(1).json();
    assert!(
        whole["reason"].as_str().unwrap().contains("under the mapping's unrolling"),
        "{}",
        whole["reason"]
    );
}

#[test]
fn wide_outputs_take_their_room_where_they_arrive() {
    let (layer, hardware) = (data("wide-outputs.yaml"), data("staged-hardware.yaml"));
    for engine in ["auto", "milp", "exhaustive"] {
        let result = proved(&[&layer, "--hardware", &hardware, "--objective", "energy", "--engine", engine]);
        assert!(is_close(number(&result["objective"]), 1541.6), "{engine}: {}", result["objective"]);
    }
    // Version 0.1.0's result keeps passing, but its plan is not valid today.
    let earlier = data("format-1-wide-outputs.json");
    tileplan(["check", &earlier]).exits(0);
    let again = tileplan(["map", &layer, "--hardware", &hardware, "--evaluate", &earlier]).exits(1);
    assert!(again.stdout.contains("staging would hold 128 bits"), "{}", again.stdout);

    // The top memory ends up with 16 outputs of 32 bits beside the inputs, however they are summed.
    let small_top = std::fs::read_to_string(&hardware).unwrap().replace("size: 1000000000", "size: 703");
    tileplan(["map", &layer, "--hardware", &Scratch::new().write("top.yaml", small_top)]).exits(1);
}

#[test]
fn a_request_that_is_cut_down_gets_a_note() {
    let hardware = data("narrow-port-hardware.yaml");
    let note = |hardware: &str, unrolling: Value| {
        notes(&proved_layer(&gemm([64, 48, 96]), hardware, &unrolling, &[]))
    };
    assert!(
        note(&hardware, json!({"D1": [["D", 8]], "D2": [["K", 8]]}))
            .contains("K 8 on D2 is cut to 2: the port sums.w_port_1")
    );
    assert!(
        note(&hardware, json!({"D1": [["D", 16]], "D2": [["C", 8]]}))
            .contains("D 16 on D1 is cut to 8: the axis")
    );
    assert!(
        note(&hardware, json!({"D1": [["D", 4], ["K", 4]], "D2": [["C", 8]]}))
            .contains("D 4 on D1 is dropped")
    );
    assert!(!note(&hardware, json!({"D1": [["D", 8]], "D2": [["C", 8]]})).contains("mapping's"));
    let small = note(&data("small-buffer-hardware.yaml"), json!({"D1": [["C", 8]], "D2": [["K", 8]]}));
    assert!(!small.contains("mapping's"), "{small}");
    let scratch = Scratch::new();
    let tiny_sums = scratch
        .write("tiny.yaml", std::fs::read_to_string(&hardware).unwrap().replace("size: 512", "size: 16"));
    assert!(
        note(&tiny_sums, json!({"D1": [["D", 8]], "D2": [["K", 2]]}))
            .contains("the memory sums holds only 1")
    );
}

#[test]
fn the_least_latency_is_not_below_a_ports_time() {
    let result = proved_layer(&gemm([32, 2048, 32]), "dot-product", &Value::Null, &[]);
    assert!(number(&result["objective"]) >= 16_512.0 && number(&result["metrics"]["roofline"]) >= 16_512.0);
}

#[test]
fn a_layer_that_waits_for_its_port_is_limited_by_it() {
    for timing in ["buffered", "zigzag"] {
        let limit = |sizes| {
            let result = proved_layer(
                &gemm(sizes),
                "systolic",
                &Value::Null,
                &["--spatial", "search", "--timing", timing],
            );
            result["layers"][0]["metrics"]["limited_by"].clone()
        };
        assert_eq!([limit([1, 1024, 4096]), limit([1024; 3])], ["dram.rw_port_1", "compute"], "{timing}");
    }
}

#[test]
fn a_large_saving_next_to_the_fastest_plan_is_pointed_out() {
    let (layer, unrolling) = (gemm([1500, 384, 1536]), json!({"D1": [["K", 16]], "D2": [["C", 12]]}));
    let fastest = proved_layer(&layer, "scratchpad", &unrolling, &["--timing", "zigzag"]);
    let frugal = proved_layer(&layer, "scratchpad", &unrolling, &["--timing", "zigzag", "--slack", "1"]);
    assert!(number(&frugal["objective"]) < 0.9 * number(&fastest["metrics"]["energy"]));
    assert!(number(&frugal["metrics"]["latency"]) <= 1.01 * number(&fastest["objective"]));
    assert!(notes(&fastest).contains("--slack 1 takes"), "{}", notes(&fastest));
    assert!(
        !notes(&proved_layer(&layer, "scratchpad", &unrolling, &["--objective", "energy"]))
            .contains("--slack")
    );
}

#[test]
fn a_shortest_path_bound_is_not_credited_to_highs() {
    let start = ["map", "resnet18", "--hardware", "systolic", "--mapping", "systolic", "--layer", "conv1"];
    let mut methods = Vec::new();
    for work in (0..8000).step_by(400) {
        let flags = ["--engine", "milp", "--objective", "energy", "--work-limit", &work.to_string()];
        let result = common::solved(&[&start[..], &flags].concat());
        assert!(result["bound_by"] != "milp" || result["status"] == "optimal", "{work}");
        methods.push(result["bound_by"].as_str().unwrap().to_string());
    }
    methods.dedup();
    assert_eq!(methods, ["formula", "search", "milp"]);
}

#[cfg(target_os = "linux")]
#[test]
fn many_threads_share_one_bound_on_memory() {
    let convolution = |index: u64| {
        json!({
            "id": index, "operator_type": "Conv", "equation": "O[b][k][oy][ox]+=W[k][c][fy][fx]*I[b][c][iy][ix]",
            "loop_dims": ["B", "K", "C", "OY", "OX", "FY", "FX"], "loop_sizes": [24, 96 << (index % 4), 96 << (index / 4), 180, 320, 3, 3],
            "dimension_relations": ["ix=ox+fx", "iy=oy+fy"], "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
        })
    };
    let scratch = Scratch::new();
    let workload = scratch.write("network.yaml", Value::from_iter((0..16).map(convolution)).to_string());
    let script = r#"ulimit -v 2097152; exec "$0" map "$1" --hardware scratchpad --threads 16 --work-limit 150000 --time-limit 600"#;
    let ran = std::process::Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_tileplan"), &workload])
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
}
