//! `tileplan partition`.

#[path = "../common/mod.rs"]
mod common;

mod chip;
mod command;
mod differential;
mod engines;
mod examples;
mod inputs;
mod reference;
mod vertices;

use std::time::Duration;

use tileplan::partition::{self, Convolution, Problem, Target};
use tileplan::{Engine, Options, Outcome};

fn on(target: &str, layer: Convolution) -> Problem {
    Problem::new(layer, Target::read(target).unwrap())
}

#[track_caller]
fn solve(problem: &Problem, engine: Engine) -> Outcome<Problem> {
    let options = Options::default().with_engine(engine).with_time_limit(Duration::from_secs(600));
    partition::solve(problem.clone(), &options).unwrap()
}

fn objective(outcome: &Outcome<Problem>) -> Option<u64> {
    outcome.summary.objective.and_then(|cost| cost.as_u64())
}
