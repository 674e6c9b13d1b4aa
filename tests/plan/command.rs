//! `tileplan plan` without a deadline, `tileplan place` on a model, and `check`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{Scratch, check, check_guards, repository, shared, solved, survives_mutations, tileplan};
use crate::networks::{BRANCHES, hardware, matmuls, planned};
use crate::onnx_text::{ATTENTION, model};

fn figures(result: &Value, field: &str) -> Vec<f64> {
    result["layers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|layer| layer["metrics"][field].as_f64().unwrap())
        .collect()
}

/// Such as `x 0..2 8`.
fn buffers(placed: &Value) -> Vec<String> {
    let buffers = placed["problem"]["buffers"].as_array().unwrap().iter();
    let described = |it: &Value| {
        format!("{} {}..{} {}", it["id"].as_str().unwrap(), it["lower"], it["upper"], it["size"])
    };
    buffers.map(described).collect()
}

#[test]
fn with_no_arguments_a_built_in_network_is_planned() {
    let scratch = Scratch::new();
    let (result, picture) = (scratch.path("plan.json"), scratch.path("plan.svg"));
    let printed = tileplan(["plan", "--all-layers", "--time-limit", "3", "-o", &result, "-o", &picture])
        .exits(0)
        .stdout;
    for part in ["resnet18", "lower bound", "res5b_2", "critical path", "arena"] {
        assert!(printed.contains(part), "no `{part}` in {printed}");
    }
    assert!(scratch.read("plan.svg").starts_with("<svg"));
    tileplan(["check", &result]).exits(0);
}

#[test]
fn the_graph_has_its_levels_and_its_critical_path() {
    let result = planned(BRANCHES, &[]);
    let (metrics, latency) = (&result["metrics"], figures(&result, "latency"));
    assert_eq!((&result["status"], &result["planner"]), (&json!("optimal"), &json!("plan")));
    assert_eq!((&metrics["dag_nodes"], &metrics["dag_levels"]), (&json!(6), &json!(4)));
    assert_eq!((&metrics["layer_levels"], &metrics["critical_path"]), (&json!([0, 0, 2, 1]), &json!([0, 2])));
    assert_eq!(metrics["critical_path_latency"], latency[0] + latency[2]);
    assert_eq!(result["objective"], latency.iter().sum::<f64>());
    assert_eq!((&metrics["macs"], &metrics["uncosted"]), (&json!(288), &json!({"Add": 1, "Relu": 1})));
}

#[test]
fn branches_are_reordered_and_their_tensors_placed() {
    let result = planned(BRANCHES, &[]);
    let metrics = &result["metrics"];
    let name = |position: &Value| {
        &result["problem"]["graph"]["operators"][position.as_u64().unwrap() as usize]["name"]
    };
    let order =
        result["plan"]["order"].as_array().unwrap().iter().map(|it| name(it).as_str().unwrap()).join(" ");
    assert_eq!(order, "a b d r c y");
    assert_eq!(
        buffers(&result["arena"]),
        ["x 0..2 8", "a 0..4 32", "r 3..5 32", "b 1..3 16", "c 4..6 4", "d 2..6 4", "y 5..6 4"]
    );
    assert_eq!(
        [&metrics["file_order_live_bytes"], &metrics["live_bytes"], &metrics["arena_bytes"]],
        [72, 68, 68]
    );
    assert_eq!((&result["arena"]["status"], &metrics["weight_bytes"]), (&json!("optimal"), &json!(144)));
}

#[test]
fn sizes_follow_the_precisions_and_are_held_against_the_top_memories() {
    let held = |precision: &str, exit_code| {
        let scratch = Scratch::new();
        let file = scratch.write("net.onnx", model(BRANCHES));
        let flags = [
            "--hardware",
            &hardware(),
            "--precision",
            precision,
            "--fuse",
            "none",
            "--operators",
            "products",
        ];
        let result = tileplan([&["plan", &file, "--json"], &flags[..]].concat()).exits(exit_code).json();
        check(&result).exits(0);
        let memories = result["metrics"]["memories"].as_array().unwrap().iter();
        memories
            .map(|top| format!("{} {} {}", top["memory"].as_str().unwrap(), top["needed_bytes"], top["fits"]))
            .join(", ")
    };
    assert_eq!(held("W=4", 0), "sram 68 true, flash 72 true");
    assert_eq!(held("I=16,O_final=16,W=32", 1), "sram 136 true, flash 576 false");
}

#[test]
fn activations_may_overwrite_their_inputs() {
    let file = repository("tests/data/arenas/in-place.onnx");
    let arena_bytes = |flags: &[&str]| {
        let result = solved(&[&["plan", &file, "--fuse", "none", "--time-limit", "600"], flags].concat());
        check(&result).exits(0);
        result["metrics"]["arena_bytes"].as_u64().unwrap()
    };
    assert_eq!(arena_bytes(&["--operators", "products"]), 4096);
    assert_eq!(arena_bytes(&["--operators", "products", "--share", "in-place"]), 2560);
    assert!(arena_bytes(&["--share", "in-place"]) <= 2560);
    tileplan(["plan", &file, "--share", "overlap"]).is_refused(&["--share overlap", ".tflite"]);
}

#[test]
fn place_takes_a_model_with_its_own_element_types() {
    let scratch = Scratch::new();
    let text = "input x [n,6]; weight w [6,3]; h = MatMul x w; half = Cast h to=10; y = Less half half; output y; output h";
    let file = scratch.write("net.onnx", model(text));
    let result = solved(&["place", &file, "--dim", "n=2"]);
    assert_eq!(buffers(&result), ["x 0..1 48", "h 0..3 24", "half 1..3 12", "y 2..3 6"]);
    assert_eq!(result["objective"], 72);
    check(&result).exits(0);
    assert_eq!(solved(&["place", &scratch.write("branches.onnx", model(BRANCHES))])["objective"], 4 * 68);
}

#[test]
fn a_tensor_of_unknown_size_is_named() {
    let text = format!("{BRANCHES}; found = NonZero y; output found");
    assert!(planned(&text, &[])["notes"].to_string().contains("`found` (NonZero)"));
    tileplan(["place", &Scratch::new().write("net.onnx", model(&text))])
        .is_refused(&["net.onnx", "`found` (NonZero)"]);
}

#[test]
fn a_yaml_workloads_sources_make_its_graph() {
    let result = solved(&["plan", "transformer-block", "--spatial", "given", "--work-limit", "1000"]);
    assert_eq!(result["metrics"]["layer_levels"], json!([0, 1, 1, 1, 2, 3, 4, 5, 6, 7, 8]));
    assert_eq!(result["metrics"]["weight_bytes"], 768 * (128 + 4 * 768 + 2 * 3072));
    // The feed-forward activation, with the residual and the network's last product beside it.
    assert_eq!(result["metrics"]["live_bytes"], 128 * (3072 + 2 * 768));
}

#[test]
fn the_layers_are_those_of_map_under_every_objective_and_engine() {
    let scratch = Scratch::new();
    let file = scratch.write("net.yaml", matmuls(&[("a", [4, 3, 2]), ("b", [2, 3, 6])]));
    for objective in ["latency", "energy", "edp", "roofline"] {
        let flags = [&file, "--hardware", &hardware(), "--objective", objective];
        let mapped = solved(&[&["map", "--spatial", "search"], &flags[..]].concat());
        assert_eq!(
            solved(&[&["plan"], &flags[..]].concat())["objective"],
            mapped["objective"],
            "{objective}"
        );
    }
    for flags in [&[][..], &["--max-latency", "1000"]] {
        let compared = solved(
            &[&["compare", "plan", &file, "--hardware", &hardware(), "--work-limit", "100000"], flags]
                .concat(),
        );
        assert_eq!((&compared["agree"], compared["results"].as_array().unwrap().len()), (&json!(true), 5));
    }
}

#[test]
fn bad_usage_is_refused() {
    let scratch = Scratch::new();
    let attention = scratch.write("attention.onnx", model(ATTENTION));
    tileplan(["plan", &attention]).is_refused(&["attention.onnx", "--dim tokens=N"]);
    tileplan(["plan", &attention, "--dim", "tokens"]).is_refused(&["--dim", "sequence_length=128"]);
    tileplan(["plan", "--precision", "X=4"]).is_refused(&["--precision", "`X`"]);
    tileplan(["plan", "--engine", "greedy"]).is_refused(&["plan has no engine `greedy`"]);
    tileplan(["plan", "--objective", "edp", "--max-latency", "9"]).is_refused(&["--max-latency", "energy"]);
    tileplan(["plan", "--slack", "1", "--max-latency", "9"]).is_refused(&["--slack", "--max-latency"]);
    tileplan(["plan", "--slack=-1"]).is_refused(&["--slack must be from 0"]);
    tileplan(["plan", "--slack", "much"]).is_refused(&["--slack", "percentage"]);
    tileplan(["plan", "--fuse-depth", "3"]).is_refused(&["--fuse tiles"]);
    tileplan(["plan", "--fuse", "tiles", "--fuse-depth", "9"]).is_refused(&["--fuse-depth", "2 to 4"]);
    tileplan(["plan", "resnet19"]).is_refused(&["did you mean `resnet18`"]);
    tileplan(["plan", &scratch.write("relu.onnx", model("input x [4]; y = Relu x"))])
        .is_refused(&["relu.onnx", "no convolution"]);
}

#[test]
fn check_rejects_each_kind_of_corruption() {
    let result = planned(BRANCHES, &[]);
    check_guards(&result, |result| result["layers"][1]["plan"]["temporal_levels"]["O"] = json!([[], []]));
    let corruptions = [
        ("/plan/order", json!([4, 1, 0, 2, 3, 5]), "runs before"),
        ("/plan/order", json!([0, 1, 2, 3, 4, 5]), "its buffer differs"),
        ("/plan/order/0", json!(99), "each of the 6 operators once"),
        ("/arena/plan/offsets", json!([0, 0, 0, 0, 0, 0, 0]), "arena"),
        ("/arena/problem/buffers/0/size", json!(1), "its buffer differs"),
        ("/arena/lower_bound", json!(69), "above the checked objective"),
        ("/metrics/critical_path_latency", json!(1.0), "critical_path_latency"),
        ("/metrics/memories/0/fits", json!(false), "fits"),
        ("/layers/0/name", json!("other"), "not those of the graph"),
        ("/problem/graph/operators/0/layer", json!(7), "not those of the graph"),
        ("/problem/graph/operators/0/inputs/0", json!(99), "no earlier operator"),
    ];
    for (field, value, complaint) in corruptions {
        let mut corrupted = result.clone();
        *corrupted.pointer_mut(field).unwrap() = value;
        let verdict = check(&corrupted).exits(1).stdout;
        assert!(verdict.contains(complaint), "{field}: {verdict}");
    }
}

#[test]
fn a_saved_result_still_passes_and_no_damaged_one_panics() {
    let saved = std::fs::read(repository("tests/data/plan/format-1.json")).unwrap();
    survives_mutations("result.json", &saved, 200, &["check", "{}"]);
}

#[test]
fn zigzags_networks_are_proved_with_a_mapping_file() {
    let Some(data) = shared("map") else { return };
    for (network, layers, arena_bytes) in
        [("resnet18", 21, 2 * 64 * 112 * 112), ("mobilenetv2", 53, 2 * 96 * 112 * 112)]
    {
        let [workload, hardware, mapping] =
            [&format!("workload/{network}.onnx"), "hardware/tpu_like.yaml", "mapping/tpu_like.yaml"]
                .map(|file| format!("{data}/{file}"));
        let result = solved(&[
            "plan",
            &workload,
            "--hardware",
            &hardware,
            "--mapping",
            &mapping,
            "--fuse",
            "none",
            "--operators",
            "products",
            "--time-limit",
            "300",
        ]);
        assert_eq!((&result["status"], &result["arena"]["status"]), (&json!("optimal"), &json!("optimal")));
        assert_eq!(
            (figures(&result, "macs").len(), &result["arena"]["objective"]),
            (layers, &json!(arena_bytes))
        );
        check(&result).exits(0);
    }
}
