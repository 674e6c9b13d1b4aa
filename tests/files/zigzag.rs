//! What tileplan writes and ships runs in ZigZag.

use serde_json::Value;

use crate::common::{Scratch, python_with, repository, solved};
use crate::{UNROLL_32, data, gemm, notes};

/// Each layer's energy in ZigZag, if that is installed.
fn in_zigzag(workload: &str, hardware: &str, mapping: &str) -> Option<Vec<f64>> {
    let script = repository("tests/files/run_zigzag.py");
    let output = python_with("zigzag")?.args([&script, workload, hardware, mapping]).output().unwrap();
    assert!(output.status.success(), "{workload}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(output.stdout.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap()).ok()
}

fn goes_both_ways(workload: &str) {
    goes_both_ways_with(workload, "systolic");
}

/// Writes the workload's mapping, reads it back, and runs it in ZigZag.
fn goes_both_ways_with(workload: &str, mapping: &str) {
    let (scratch, hardware) = (Scratch::new(), repository("models/hardware/systolic.yaml"));
    let written = scratch.path("written.yaml");
    let map = |flags: &[&str]| -> Value {
        let start =
            ["map", workload, "--hardware", &hardware, "--objective", "energy", "--time-limit", "600"];
        solved(&[&start[..], flags].concat())
    };
    let first = map(&["--mapping", mapping, "--write-mapping", &written]);
    let again = map(&["--mapping", &written]);
    assert_eq!(first["objective"], again["objective"], "{workload}");
    assert!(!notes(&again).contains("the mapping's"), "{}", notes(&again));
    if let Some(energies) = in_zigzag(workload, &hardware, &written) {
        assert_eq!(energies.len(), first["layers"].as_array().unwrap().len());
    }
}

#[test]
fn a_kernel_that_is_not_square_goes_both_ways() {
    goes_both_ways(&data("wide-kernel.onnx"));
}

#[test]
fn a_product_with_its_weights_first_goes_both_ways() {
    goes_both_ways(&data("weights-first.onnx"));
}

#[test]
fn layers_of_one_name_go_both_ways() {
    let scratch = Scratch::new();
    goes_both_ways(&scratch.write("net.yaml", gemm(0, "fc", [8, 64, 96]) + &gemm(1, "fc", [6, 96, 160])));
}

#[test]
fn an_unrolling_that_zigzag_rounds_otherwise_goes_both_ways() {
    let scratch = Scratch::new();
    let mapping = scratch.write("mapping.yaml", UNROLL_32.replace("K, 32", "K, 12"));
    goes_both_ways_with(&scratch.write("net.yaml", gemm(0, "fc", [4, 8, 75])), &mapping);
}

#[test]
fn a_padded_layer_goes_both_ways() {
    let scratch = Scratch::new();
    goes_both_ways(&scratch.write("net.yaml", gemm(0, "fc", [577, 64, 64])));
}

#[test]
fn the_built_in_workloads_go_both_ways() {
    for name in ["resnet18", "mobilenetv2", "transformer-block"] {
        goes_both_ways(&repository(&format!("models/workload/{name}.yaml")));
    }
}
