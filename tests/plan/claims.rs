//! What `check` refutes in a network's result without a solver, and what a written model holds.

use approx::assert_relative_eq;
use serde_json::{Value, json};

use crate::common::models::optimum_of_file;
use crate::common::{Scratch, check, repository, solved, survives_mutations, tileplan};
use crate::fusion::{large_pair, on_tiny, small_pair};

fn of_first_release(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repository(&format!("tests/data/plan/{name}.json"))).unwrap())
        .unwrap()
}

#[track_caller]
fn is_refuted(result: &Value, complaint: &str, forge: impl FnOnce(&mut Value)) {
    let mut forged = result.clone();
    forge(&mut forged);
    let verdict = check(&forged).exits(1).stdout;
    assert!(verdict.contains(complaint), "{verdict}");
}

#[test]
fn results_of_the_first_release_pass() {
    for name in ["format-1", "format-1-latency", "format-1-missed"] {
        check(&of_first_release(name)).exits(0);
    }
}

#[test]
fn a_layer_that_is_replaced_or_dropped_is_refuted() {
    let today = on_tiny(&small_pair(), &["--fuse", "none"]);
    for (result, complaint) in
        [(today, "its problem is not the one"), (of_first_release("format-1-latency"), "does not fit")]
    {
        is_refuted(&result, complaint, |forged| {
            let name = forged["layers"][0]["name"].take();
            forged["layers"][0] = forged["layers"][1].clone();
            forged["layers"][0]["name"] = name;
        });
        is_refuted(&result, "not those of the graph", |forged| {
            _ = forged["layers"].as_array_mut().unwrap().pop()
        });
    }
}

#[test]
fn a_bound_or_a_conflict_without_grounds_is_refuted() {
    let hurried = on_tiny(&large_pair(), &["--work-limit", "0"]);
    assert_eq!(hurried["status"], "feasible");
    for (by, complaint) in [("formula", "the formulas give"), ("search", "the layers add up to")] {
        is_refuted(&hurried, complaint, |forged| {
            forged["lower_bound"] = forged["objective"].clone();
            forged["status"] = json!("optimal");
            forged["bound_by"] = json!(by);
        });
    }
    is_refuted(&hurried, "unit", |forged| forged["unit"] = json!("ms"));
    is_refuted(&of_first_release("format-1-latency"), "the formulas give", |forged| {
        forged["bound_by"] = json!("formula")
    });
    is_refuted(&of_first_release("format-1-missed"), "no formula shows", |forged| {
        forged["bound_by"] = json!("formula")
    });
    is_refuted(&on_tiny(&large_pair(), &["--slack", "5"]), "slack", |forged| {
        forged["problem"]["slack"] = json!(50.0)
    });
}

#[test]
fn no_damaged_result_with_fusion_panics() {
    for (network, fuse) in [(small_pair(), "tensors"), (large_pair(), "tiles")] {
        let result = on_tiny(&network, &["--objective", "energy", "--fuse", fuse]);
        survives_mutations("result.json", result.to_string().as_bytes(), 100, &["check", "{}"]);
    }
}

#[test]
fn a_written_model_has_the_optimum_of_the_problem() {
    let scratch = Scratch::new();
    let fastest = |fuse| on_tiny(&large_pair(), &["--fuse", fuse])["objective"].as_f64().unwrap();
    for fuse in ["none", "tiles"] {
        let deadline = (fastest(fuse) + 3.0).to_string();
        let goals = [
            ["--objective", "energy"],
            ["--objective", "latency"],
            ["--max-latency", &deadline],
            ["--slack", "2"],
        ];
        for (goal, file) in goals.into_iter().zip(["model.lp", "model.mps"].into_iter().cycle()) {
            let path = scratch.path(file);
            let result =
                on_tiny(&large_pair(), &[&goal[..], &["--fuse", fuse, "--write-model", &path]].concat());
            assert_eq!(result["status"], "optimal");
            assert_relative_eq!(
                optimum_of_file(&path).unwrap(),
                result["objective"].as_f64().unwrap(),
                max_relative = 1e-6
            );
        }
    }
}

#[test]
fn fronts_that_take_too_long_give_a_model_for_one_deadline() {
    let (scratch, network) = (Scratch::new(), repository("tests/data/plan/faults/model-cut-short.yaml"));
    let model = scratch.path("out.lp");
    let space = ["--hardware", "scratchpad", "--fuse", "none", "--timing", "zigzag", "--pad", "none"];
    let limits = ["--work-limit", "1200000", "--time-limit", "600", "--write-model", &model];
    let result = solved(&[&["plan", &network, "--max-latency", "2000000"], &space[..], &limits].concat());
    assert_eq!(result["status"], "optimal");
    for energy in [result["objective"].as_f64().unwrap(), optimum_of_file(&model).unwrap()] {
        assert_relative_eq!(energy, 864_686_703.6, max_relative = 1e-6);
    }
    assert!(scratch.read("out.lp").contains("only_this_deadline"));
}

#[test]
fn a_model_that_a_limit_cuts_short_is_not_written() {
    let (scratch, network) = (Scratch::new(), repository("tests/data/plan/faults/model-cut-short.yaml"));
    let model = scratch.path("out.lp");
    for goal in [["--max-latency", "2000000"], ["--objective", "edp"]] {
        let flags =
            ["plan", &network, "--hardware", "scratchpad", "--work-limit", "10", "--write-model", &model];
        let refusal = tileplan([&flags[..], &goal].concat()).exits(2).stderr;
        assert!(refusal.contains("would not be the whole problem"), "{refusal}");
        assert!(!std::path::Path::new(&model).exists());
    }
}
