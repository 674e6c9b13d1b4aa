//! The command, as a user runs it.

use serde_json::{Value, json};

use crate::common::{self, Scratch, check, check_guards, solved, tileplan};

pub fn matmul<'a>(shape: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    [&["partition", "--matmul", shape, "--target", "mk2"], more].concat()
}

#[test]
fn a_matmul_gives_one_checked_layer() {
    let result = solved(&matmul("512x512x512", &[]));
    assert_eq!(
        (&result["status"], &result["objective"], &result["unit"]),
        (&json!("optimal"), &json!(9651), &json!("cycles"))
    );
    let layer = &result["layers"][0];
    assert_eq!(layer["plan"]["fieldSplit"], json!([4]));
    assert_eq!(layer["plan"]["inChanSplit"], json!({"parallel": 11, "serial": 1}));
    assert_eq!(layer["problem"]["memory_limit_bytes"], 383385);
    check_guards(&result, |result| result["layers"][0]["plan"]["fieldSplit"] = json!([2]));
    check(layer).exits(0);

    let text = tileplan(matmul("512x512x512", &[])).exits(0).stdout;
    assert!(
        ["9,651 cycles", "1,408 tiles", "compute", "reduction", "inChanSplit"]
            .iter()
            .all(|word| text.contains(word)),
        "{text}"
    );
}

#[test]
fn check_names_each_rule_that_a_plan_breaks() {
    let result = solved(&matmul("512x512x512", &[]));
    let damages = [
        ("/plan/fieldSplit", json!([5]), "1760 tiles"),
        ("/plan/fieldSplit", json!([0]), "minimal"),
        ("/plan/fieldSplit", json!([u64::MAX]), "minimal"),
        ("/plan/fieldSplit", json!([]), "entries"),
        ("/plan/inChanSplit/parallel", json!(10), "minimal"),
        ("/plan/inChanSplit/serial", json!(u64::MAX), "trips"),
        ("/plan/numAmpConvUnits", json!(16), "units"),
        ("/problem/memory_limit_bytes", json!(22015), "22016 bytes"),
        ("/problem/max_cycles", json!(9650), "9651 cycles"),
        ("/problem/constraints/swapOperands", json!(true), "pinned"),
        ("/problem/layer/batch", json!(0), "batch"),
        ("/plan/method", json!("SLIC"), "cannot run"),
        ("/plan/expandDims", json!([7]), "expandDims"),
        ("/problem/target/bytes_per_tile", json!(23000), "operands leave"),
        ("/metrics/tiles", json!(1), "tiles"),
    ];
    for (pointer, value, word) in damages {
        let mut damaged = result.clone();
        *damaged["layers"][0].pointer_mut(pointer).unwrap() = value;
        let verdict = check(&damaged).exits(1).stdout;
        assert!(verdict.contains(word), "{pointer}: {verdict}");
    }
    let mut two_loops = result.clone();
    for name in ["inChanSplit", "outChanSplit"] {
        two_loops["layers"][0]["plan"][name] = json!({"parallel": 1, "serial": 2});
    }
    assert!(check(&two_loops).exits(1).stdout.contains("both"));
}

#[test]
fn a_result_of_format_1_still_passes() {
    for name in ["format-1", "format-1-depthwise"] {
        tileplan(["check", &common::repository(&format!("tests/data/partition/{name}.json"))]).exits(0);
    }
}

#[test]
fn nothing_fits_and_the_least_memory_would_do() {
    let result =
        tileplan(matmul("2048x2048x2048", &["--memory-proportion", "0.01", "--json"])).exits(1).json();
    let least = solved(&matmul("2048x2048x2048", &["--objective", "memory"]))["objective"].as_u64().unwrap();
    assert_eq!(result["status"], "infeasible");
    assert!(result["reason"].as_str().unwrap().contains(&format!("{least} bytes")));
    check(&result).exits(0);
    solved(&matmul("2048x2048x2048", &["--memory-limit", &least.to_string()]));
    tileplan(matmul("2048x2048x2048", &["--memory-limit", &(least - 1).to_string()])).exits(1);
    assert_eq!(solved(&matmul("2048x2048x2048", &["--memory-proportion", "0"]))["objective"], least);
}

#[test]
fn the_limit_is_relaxed_on_request() {
    let limit =
        |more| solved(&matmul("2048x2048x2048", more))["layers"][0]["problem"]["memory_limit_bytes"].clone();
    assert_eq!(limit(&["--relax"]), 383385);
    assert_eq!(limit(&["--relax", "--memory-limit", "1000"]), 16000);
    assert_eq!(limit(&["--relax", "--tiles", "2", "--off-chip"]), Value::Null);
}

#[test]
fn the_fewest_tiles_meet_the_cycle_limit() {
    let result = solved(&matmul("512x512x512", &["--objective", "tiles", "--max-cycles", "50000"]));
    let tiles = result["objective"].as_u64().unwrap();
    let cycles = |tiles: u64| {
        solved(&matmul("512x512x512", &["--tiles", &tiles.to_string()]))["objective"].as_u64().unwrap()
    };
    assert!(cycles(tiles) <= 50000 && cycles(tiles - 1) > 50000);
    let too_fast =
        tileplan(matmul("512x512x512", &["--objective", "tiles", "--max-cycles", "9650"])).exits(1);
    assert!(too_fast.stdout.contains("would do is 9651"));
}

#[test]
fn a_network_gives_its_convolutions_and_matmuls() {
    let result = solved(&["partition", "resnet18", "--target", "mk2"]);
    let layers = result["layers"].as_array().unwrap();
    assert_eq!((layers.len(), &result["status"]), (21, &json!("optimal")));
    assert_eq!(
        result["objective"],
        layers.iter().map(|layer| layer["objective"].as_u64().unwrap()).sum::<u64>()
    );
    assert_eq!(
        layers[0]["problem"]["layer"]["field"][0],
        json!({"input": 224, "output": 112, "kernel": 7, "stride": 2, "dilation": 1})
    );
    assert!(layers.iter().all(|layer| layer["details"]["mispriced"].is_null()));
    check(&result).exits(0);

    let smallest = solved(&["partition", "resnet18", "--target", "mk2", "--objective", "memory"]);
    let bytes = smallest["layers"].as_array().unwrap().iter().map(|layer| layer["objective"].as_u64());
    assert_eq!(smallest["objective"].as_u64(), bytes.max().flatten());
    check(&smallest).exits(0);
    let starved = tileplan(["partition", "resnet18", "--target", "mk2", "--memory-limit", "100", "--json"])
        .exits(1)
        .json();
    assert!(
        starved["reason"].as_str().unwrap().contains(&format!("would do is {} bytes", smallest["objective"]))
    );

    let text = tileplan(["partition", "mobilenetv2", "--target", "mk1", "--vertices", "amp"]).exits(0).stdout;
    assert!(text.contains("depthwise") && text.contains(" !"), "{text}");
}

#[test]
fn onnx_and_yaml_give_the_same_splits() {
    let Some(model) = common::shared("map/workload/resnet18.onnx") else { return };
    let objective = |workload: &str| solved(&["partition", workload, "--target", "mk2"])["objective"].clone();
    assert_eq!(objective(&model), objective("resnet18"));
}

#[test]
fn the_front_is_a_table_and_a_plot() {
    let scratch = Scratch::new();
    let (svg, html) = (scratch.path("front.svg"), scratch.path("front.html"));
    let points = solved(&matmul("256x256x256", &["--front"]))["layers"][0]["details"]["front"]
        .as_array()
        .unwrap()
        .len();
    let text =
        tileplan(matmul("256x256x256", &["--front", "--output", &svg, "--output", &html])).exits(0).stdout;
    assert!(points > 1 && text.contains(&format!("{points} plans")));
    assert_eq!(scratch.read("front.svg").matches("<circle").count(), points);
    assert!(scratch.read("front.html").contains("proportion"));
}

#[test]
fn the_engines_agree_and_the_model_is_written() {
    let scratch = Scratch::new();
    let model = scratch.path("model.lp");
    let arguments =
        matmul("96x200x64", &["--tiles", "16", "--json", "--time-limit", "600", "--write-model", &model]);
    let comparison = tileplan(["compare"].iter().chain(&arguments)).exits(0).json();
    assert_eq!((&comparison["agree"], comparison["results"].as_array().unwrap().len()), (&json!(true), 5));
    assert!(scratch.read("model.lp").contains("tangent_compute"));
    tileplan(["partition", "resnet18", "--target", "mk2", "--write-model", &model]).is_refused(&["--layer"]);
}

#[test]
fn every_engine_has_a_plan_when_there_is_no_time() {
    for engine in ["auto", "milp", "exhaustive", "swap", "search"] {
        let result = solved(&matmul("4096x4096x4096", &["--engine", engine, "--time-limit", "0"]));
        assert_eq!((&result["status"], &result["stopped_by"]), (&json!("feasible"), &json!("time-limit")));
    }
}
