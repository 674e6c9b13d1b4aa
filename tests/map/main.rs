//! Tests of `tileplan map`.

mod agreement;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod golden;
mod random;

use std::time::Duration;

use serde_json::{Value, json};
use tileplan::map::{self, Hardware, Mapping, Objective, Problem};
use tileplan::workload::{Settings, Workload};
use tileplan::{Engine, Options, Outcome};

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
    let options =
        Options::default().with_engine(engine).with_threads(1).with_time_limit(Duration::from_secs(600));
    map::solve(problem, &options).unwrap()
}

fn objective(outcome: &Outcome<Problem>) -> Option<f64> {
    outcome.summary.objective.map(|cost| cost.as_f64())
}

fn is_close(a: f64, b: f64) -> bool {
    approx::relative_eq!(a, b, max_relative = 1e-9)
}
