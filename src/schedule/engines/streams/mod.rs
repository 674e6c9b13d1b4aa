//! The engines for independent streams, each of which keeps its order.

mod auto;
mod clock;
mod exhaustive;
mod greedy;
pub(crate) mod merger;
mod milp;
mod search;
mod swap;
#[cfg(test)]
mod tests;

use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::milp::Model;
use crate::schedule::bound;
use crate::schedule::graph::streams::Graph;
use crate::schedule::problem::Problem;
use crate::{Engine, Error};

/// One part of an engine.
type Stage = fn(&Run<Problem>, &Graph) -> Result<(), Error>;

pub(super) fn run(run: &Run<Problem>, engine: Engine) -> Result<(), Error> {
    let stages: &[Stage] = match engine {
        Engine::Milp => &[greedy::run_all, milp::improve_start, milp::run],
        Engine::Exhaustive => &[greedy::report, exhaustive::run],
        Engine::Swap => &[greedy::run_all, swap::run],
        Engine::Search => &[greedy::run_all, search::run],
        Engine::Greedy => &[greedy::run],
        _ => &[greedy::run_all, auto::run],
    };
    in_stages(run, stages).map(drop)
}

pub(super) fn integer_model(run: &Run<Problem>) -> Result<Model, Error> {
    let graph = in_stages(run, &[greedy::run_all, milp::improve_start])?;
    Ok(milp::encode_gap(run, &graph)?.model)
}

fn in_stages(run: &Run<Problem>, stages: &[Stage]) -> Result<Graph, Error> {
    let graph = Graph::new(run.problem());
    run.raise_bound(u64::from(bound::streams::formula(&graph)), Evidence::Formula);
    stages.iter().try_for_each(|stage| stage(run, &graph))?;
    Ok(graph)
}
