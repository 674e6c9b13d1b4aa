//! The checker, which replays a plan by the model's definition.

pub(crate) mod block;
mod streams;

use super::problem::{Metrics, Plan, Problem};
use crate::{Checked, Violation};

pub(super) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    match &problem.block {
        Some(block) => block::check(problem, block, plan),
        None => streams::check(problem, plan),
    }
}
