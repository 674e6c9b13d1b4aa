//! The engines `auto` and `search`. The native search is faster than any heuristic start would
//! make it, so `auto` is that search alone.

use super::conflict;
use super::search::{Best, search};
use super::space::Space;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::partition::problem::Problem;
use crate::{Error, Options};

/// The nodes that a run gets for a first plan when its own budget is spent.
const FIRST_PLAN_NODES: u64 = 20_000;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let space = Space::new(run.problem());
    if offer_best(run, &space, run.budget()) {
        conflict::conclude(run, &space, Evidence::Search);
    }
    ensure_plan(run, &space);
    Ok(())
}

/// Says whether the search was complete.
fn offer_best(run: &Run<Problem>, space: &Space, budget: &Budget) -> bool {
    let mut best = Best::new(run.problem().goal());
    let is_complete = search(space, &mut best, budget);
    if let Some((choice, _)) = best.found {
        run.offer(space.plan(choice));
    }
    is_complete
}

/// Finds a plan, where that is easy, for an engine that met a limit before it had one.
pub(super) fn ensure_plan(run: &Run<Problem>, space: &Space) {
    if run.budget().is_spent() && run.objective().is_none() && !run.is_infeasible() {
        offer_best(run, space, &Budget::new(&Options::default().with_work_limit(FIRST_PLAN_NODES)));
    }
}
