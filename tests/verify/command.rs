//! `--certificate`, and the verifier's command line.

use std::ffi::OsString;

use serde_json::{Value, json};

use crate::common::{Scratch, repository, tileplan};
use crate::stored;

fn exit_code(arguments: &[&str]) -> u8 {
    tileplan_verify::run_command_line(["tileplan-verify"].iter().chain(arguments).map(OsString::from))
}

/// Runs a planner, and returns its certificate's rules once the result verifies without its `details`.
fn rules(command: &str) -> Vec<Value> {
    let scratch = Scratch::new();
    let arguments = command.split(' ').map(|argument| argument.replace('@', &repository("tests/data/")));
    let certificate = scratch.path("proof.json");
    let flags = ["--json", "--threads=1", "--time-limit=3000", "--certificate", &certificate];
    let mut result = tileplan(arguments.chain(flags.map(String::from))).exits(0).json();
    result["details"] = Value::Null;
    assert!(
        [0, 3].contains(&exit_code(&[&scratch.write("result.json", result.to_string()), &certificate])),
        "{command}"
    );
    let certificate: Value = serde_json::from_str(&scratch.read("proof.json")).unwrap();
    assert_eq!(certificate["format"], 1);
    certificate["witnesses"].as_array().unwrap().iter().map(|witness| witness["rule"].clone()).collect()
}

#[test]
fn every_planner_writes_its_witnesses() {
    assert_eq!(rules("place @place/features.csv"), ["core"]);
    assert_eq!(rules("place @place/proofs/two-pools.csv --pools @place/proofs/two-pools.yaml"), ["prices"]);
    assert_eq!(rules("plan @plan/faults/latency-wastes-energy.yaml --mapping systolic --slack 1"), ["price"]);
    for command in [
        "map @map/tiny-workload.yaml --hardware @map/tiny-hardware.yaml",
        "partition --matmul 64x64x64 --target mk2 --tiles 16",
        "schedule @schedule/example.json",
        "critical-path @critical_path/five.csv --grid 2x2",
    ] {
        assert_eq!(rules(command), [""; 0]);
    }
}

#[test]
fn a_certificate_replaces_no_other_file() {
    let scratch = Scratch::new();
    let (input, output) =
        (scratch.write("b.csv", "id,lower,upper,size\na,0,2,40\n"), scratch.path("result.json"));
    tileplan(["place", &input, "--certificate", &input]).exits(2);
    tileplan(["place", &input, "--output", &output, "--certificate", &output]).exits(2);
    tileplan(["compare", "place", &input, "--certificate", &output]).is_refused(&["--certificate"]);
}

#[test]
fn a_core_proves_a_bound_among_many_buffers() {
    let (scratch, mut result) = (Scratch::new(), stored("place/format-1"));
    let core = result["details"].take()["bottleneck"]["buffers"].take();
    for time in 100..200 {
        result["problem"]["buffers"]
            .as_array_mut()
            .unwrap()
            .push(json!({"id": "", "lower": time, "upper": time + 1, "size": 1}));
        result["plan"]["offsets"].as_array_mut().unwrap().push(json!(0));
    }
    let result = scratch.write("result.json", result.to_string());
    let with = |part: &str, buffers: Value| {
        let certificate =
            json!({"format": 1, "witnesses": [{"part": part, "rule": "core", "buffers": buffers}]});
        exit_code(&[&result, &scratch.write("proof.json", certificate.to_string())])
    };
    assert_eq!([exit_code(&[&result]), with("arena", core.clone()), with("arena", json!([0, 1]))], [3, 0, 3]);
    assert_eq!([with("arena", json!([1000])), with("network", core)], [1, 1]);
}

#[test]
fn unreadable_files_and_bad_usage_exit_with_2() {
    let (scratch, good) = (Scratch::new(), repository("tests/data/map/format-1.json"));
    let huge = scratch.path("huge.json");
    std::fs::File::create(&huge).unwrap().set_len(1 << 32).unwrap();
    let mut widened = stored("map/format-1");
    widened["layers"][0]["problem"]["new_freedom"] = json!(true);
    let nested = format!(r#"{{"format": 1, "planner": "map", "layers": {}"#, "[".repeat(1 << 20));
    let texts = [
        "",
        "id,lower\n",
        "[]",
        r#"{"format": 2}"#,
        r#"{"format": 1, "planner": "other"}"#,
        &nested,
        &widened.to_string(),
    ];
    let files = texts.iter().enumerate().map(|(index, text)| scratch.write(&format!("{index}.json"), text));
    for file in files.chain([huge, scratch.path("absent.json"), scratch.write("bytes.json", [0xff, 0xfe, 0])])
    {
        assert_eq!([exit_code(&[&file]), exit_code(&[&good, &file])], [2, 2], "{file}");
    }
    for arguments in
        [&[][..], &[good.as_str(), "--time-limit", "-1"], &[&good, "--fast"], &[&good, &good, &good]]
    {
        assert_eq!(exit_code(arguments), 2, "{arguments:?}");
    }
    assert_eq!([exit_code(&[&good, "--json"]), exit_code(&[&good, "--time-limit=0"])], [0, 3]);
}
