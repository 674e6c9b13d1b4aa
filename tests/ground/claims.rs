//! `check` refutes every false claim that takes no solver, and calls the others claims.

use serde_json::{Value, json};

use crate::common::{Scratch, check, repository, solved, tileplan};

const BUFFERS: &str = "id,lower,upper,size\na,0,2,40\nb,1,3,48\nc,2,4,40\n";

fn with(result: &Value, changes: Value) -> Value {
    let mut changed = result.clone();
    changed.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    changed
}

fn placed() -> Value {
    solved(&["place", &Scratch::new().write("a.csv", BUFFERS)])
}

/// A valid plan that is 1,000 bytes too high, and called optimal.
fn raised(bound_by: &str) -> Value {
    let changes = json!({"objective": 1088, "lower_bound": 1088, "bound_by": bound_by, "metrics": {},
        "plan": {"offsets": [1048, 1000, 1048]}});
    with(&placed(), changes)
}

#[track_caller]
fn is_refuted(result: &Value, words: &str) {
    let text = check(result).exits(1).stdout;
    assert!(text.contains(words), "{text}");
}

#[test]
fn a_formula_is_worked_out_again_and_another_proof_is_a_claim() {
    assert!(check(&placed()).exits(0).stdout.contains("a formula shows that it is optimal"));
    is_refuted(&raised("formula"), "the formulas give 88");
    assert!(check(&raised("search")).exits(0).stdout.contains("claimed optimal"));
    is_refuted(&with(&raised("search"), json!({"bound_by": null})), "bound_by");
}

/// One small problem of each planner, with no gap left for a formula to close.
fn results_of_every_planner() -> Vec<Value> {
    let input = |name: &str| repository(&format!("benchmarks/inputs/{name}"));
    let network = repository("tests/data/map/tiny-workload.yaml");
    vec![
        placed(),
        solved(&["map", &input("small-layers.yaml"), "--layer", "matmul", "--hardware", "systolic"]),
        solved(&["plan", &network, "--mapping", "systolic"]),
        solved(&["partition", "--matmul", "64x64x64", "--target", "mk2", "--tiles", "4"]),
        solved(&["schedule", &repository("tests/data/schedule/example.json")]),
        solved(&["critical-path", &input("blocks.csv"), "--grid", "2x2"]),
    ]
}

/// Changes the result and each of its layers alike, so that the totals still hold.
fn throughout(result: &Value, changes: &Value) -> Value {
    let mut changed = with(result, changes.clone());
    for layer in changed.get_mut("layers").and_then(Value::as_array_mut).into_iter().flatten() {
        *layer = with(layer, changes.clone());
    }
    changed
}

#[test]
fn no_planner_passes_another_unit_a_false_conflict_or_a_hidden_part() {
    for result in results_of_every_planner() {
        check(&result).exits(0);
        is_refuted(&throughout(&result, &json!({"unit": "bits"})), "unit");
        is_refuted(&with(&result, json!({"unit": "bits"})), "unit");
        is_refuted(&with(&result, json!({"results": [placed()]})), "results");
        if result["planner"] != "plan" {
            let mut conflict = json!({"status": "infeasible", "bound_by": "formula", "reason": "nothing fits",
                "objective": null, "lower_bound": null, "metrics": null});
            conflict["plan"] = Value::Null;
            is_refuted(&throughout(&result, &conflict), "no formula shows that");
            let hidden = if result.get("layers").is_some() { "plan" } else { "layers" };
            is_refuted(&with(&result, json!({hidden: [1]})), "no place");
        }
    }
}

#[test]
fn a_comparison_must_agree_with_itself() {
    let comparison =
        tileplan(["compare", "place", &Scratch::new().write("a.csv", BUFFERS), "--json"]).exits(0).json();
    check(&comparison).exits(0);
    let contradiction = json!({"results": [placed(), raised("enumeration")]});
    is_refuted(&with(&comparison, contradiction), "the bound 1088");
    is_refuted(&with(&comparison, json!({"agree": false})), "`agree` is false");
    is_refuted(&with(&comparison, json!({"results": []})), "no results");
    is_refuted(&with(&comparison, json!({"plan": {"offsets": [0, 0, 0]}})), "no place");
    let other = solved(&["place", &Scratch::new().write("a.csv", BUFFERS.replace("a,0", "z,0"))]);
    is_refuted(&with(&comparison, json!({"results": [placed(), other]})), "different problems");
}
