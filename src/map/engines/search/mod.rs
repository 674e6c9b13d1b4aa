//! The native exact search: branch and bound over the cases, and over the paths of each one's graph.

pub(super) mod cases;
mod dive;
mod tables;
mod turn;

use self::cases::Search;
use super::goal::Goal;
use super::start;
use crate::Error;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::map::bound::as_cost;
use crate::map::conflict;
use crate::map::problem::Problem;

/// Nodes for the second objective, once the first is proved.
const TIE_BREAK_EFFORT: u64 = 200_000;
/// Nodes for the bound beside a plan that came from elsewhere.
const BOUND_EFFORT: u64 = 100_000;

pub(crate) fn run(run: &Run<Problem>) -> Result<(), Error> {
    start::offer(run);
    let mut goal = Goal::of_run(run);
    let mut search = Search::whole(run.problem(), run.budget());
    let mut report = |goal: &Goal, bound: f64| {
        goal.offer_to(run);
        run.raise_bound(as_cost(run.problem(), bound), Evidence::Search);
    };
    if search.exhaust(&mut goal, run.budget(), &mut report) {
        goal.focus.breaks_ties = true;
        search.exhaust(&mut goal, &run.budget().with_work_cap(TIE_BREAK_EFFORT), &mut |_, _| {});
        goal.offer_to(run);
        conclude(run, Evidence::Search);
    } else if !run.budget().is_spent() {
        run.note("the layer has too many tiles, unrollings or pinned sizes to search them all");
    }
    Ok(())
}

/// Bounds the whole space with a short search, and keeps none of its plans.
pub(crate) fn raise_bound(run: &Run<Problem>) {
    let (mut goal, budget) = (Goal::of_run(run), run.budget().with_work_cap(BOUND_EFFORT));
    let mut report =
        |_: &Goal, bound: f64| _ = run.raise_bound(as_cost(run.problem(), bound), Evidence::Search);
    let is_exhausted = Search::whole(run.problem(), &budget).exhaust(&mut goal, &budget, &mut report);
    if is_exhausted && goal.found.is_empty() {
        conclude(run, Evidence::Search);
    }
}

/// Records that the whole space holds nothing better than the best plan.
pub(crate) fn conclude(run: &Run<Problem>, evidence: Evidence) {
    match run.objective() {
        Some(objective) => _ = run.raise_bound(objective, evidence),
        None => run.prove_infeasible(conflict::explain(run.problem()), evidence),
    }
}
