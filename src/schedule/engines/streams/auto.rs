//! `auto`: the native search, with a turn for HiGHS on a small model, and then the strict count.

use super::{milp, search, swap};
use crate::Error;
use crate::driver::run::Run;
use crate::schedule::engines::gap::gap;
use crate::schedule::engines::switches;
use crate::schedule::graph::streams::Graph;
use crate::schedule::problem::Problem;

/// HiGHS closes some gaps that many short streams leave, but only on models up to about this size.
const MOST_BINARIES: u128 = 12_000;
const MILP_SHARE: f64 = 0.6;
/// The swap search's work on the strict count, once the objective is settled.
const POLISH_WORK: u64 = 20_000;

pub(crate) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    search::run_with(run, graph, |run, graph| {
        if !run.budget().is_on(switches::MILP_TURN) || milp::binary_count(graph, gap(run).end) > MOST_BINARIES
        {
            return Ok(());
        }
        milp::run(&run.with_budget(run.budget().part(MILP_SHARE)), graph)
    })?;
    swap::anneal_best(run, graph, 0, POLISH_WORK);
    Ok(())
}
