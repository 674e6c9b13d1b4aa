//! Tests of `tileplan map`.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod differential;
mod faults;
mod golden;
mod random;
mod rules;
mod space;
mod timing;
mod written;

use std::time::Duration;

use serde_json::{Value, json};
use tileplan::map::{self, Hardware, Mapping, Objective, Problem};
use tileplan::workload::{Settings, Workload};
use tileplan::{Engine, Options, Outcome};

fn data(name: &str) -> String {
    common::repository(&format!("tests/data/map/{name}"))
}

/// The problem for one entry of a workload file and one of a mapping file. JSON is YAML too.
fn problem(layer: &Value, hardware: &Hardware, entry: &Value) -> Problem {
    let (scratch, mut entry) = (common::Scratch::new(), entry.clone());
    entry["name"] = json!("default");
    let workload =
        Workload::read(scratch.write("layer.yaml", json!([layer]).to_string()), &Settings::default());
    let mapping = Mapping::read(scratch.write("mapping.yaml", json!([entry]).to_string()));
    Problem::new(&workload.unwrap().layers[0], hardware, &mapping.unwrap()).unwrap()
}

fn solve(problem: &Problem, objective: Objective, engine: Engine) -> Outcome<Problem> {
    let mut problem = problem.clone();
    problem.objective = objective;
    map::solve(problem, &options().with_engine(engine)).unwrap()
}

fn options() -> Options {
    Options::default().with_threads(1).with_time_limit(Duration::from_secs(600))
}

/// The result of `tileplan map` with these arguments, which must be proved and pass `check`.
#[track_caller]
fn proved(arguments: &[&str]) -> Value {
    let result = common::solved(&[&["map"], arguments, &["--time-limit", "600", "--threads", "1"]].concat());
    assert_eq!(result["status"], "optimal", "{arguments:?}");
    common::check(&result).exits(0);
    result
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

fn objective(outcome: &Outcome<Problem>) -> Option<f64> {
    outcome.summary.objective.map(|cost| cost.as_f64())
}

fn is_close(a: f64, b: f64) -> bool {
    approx::relative_eq!(a, b, max_relative = 1e-9)
}

/// A workload file's entry for `O[d][k] += I[d][c] * W[c][k]`.
fn gemm([rows, inner, columns]: [u64; 3]) -> Value {
    json!({
        "id": 0, "operator_type": "Gemm", "equation": "O[d][k]+=I[d][c]*W[c][k]",
        "loop_dims": ["D", "C", "K"], "loop_sizes": [rows, inner, columns],
        "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
    })
}

/// Runs `tileplan map --json` on one layer, with this `spatial_mapping` unless it is null.
fn run_layer(layer: &Value, hardware: &str, unrolling: &Value, more: &[&str]) -> common::Ran {
    let scratch = common::Scratch::new();
    let workload = scratch.write("layer.yaml", json!([layer]).to_string());
    let mapping =
        scratch.write("mapping.yaml", json!([{"name": "default", "spatial_mapping": unrolling}]).to_string());
    let mapping = if unrolling.is_null() { &[][..] } else { &["--mapping", &mapping] };
    let start = ["map", &workload, "--hardware", hardware, "--json", "--time-limit", "600", "--threads", "1"];
    common::tileplan([&start[..], mapping, more].concat())
}

/// The same run's result, which must be proved and pass `check`.
#[track_caller]
fn proved_layer(layer: &Value, hardware: &str, unrolling: &Value, more: &[&str]) -> Value {
    let result = run_layer(layer, hardware, unrolling, more).exits(0).json();
    assert_eq!(result["status"], "optimal", "{more:?}");
    common::check(&result).exits(0);
    result
}
