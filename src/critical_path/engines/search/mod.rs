//! Branch and bound over the owners, from the top of the elimination tree down.
//!
//! Each pass looks for a layout below a cutoff. A pass that finds none makes its cutoff the new
//! bound, so a factor that is too large for a proof still gains from the time spent.

mod partial;

use self::partial::PartialLayout;
use super::open::{Candidate, OpenScenarios, best_ns_of};
use super::{cyclic, relaxation, switches};
use crate::Error;
use crate::budget::Meter;
use crate::critical_path::model::choices::Layout;
use crate::critical_path::problem::Problem;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::tolerance::critical_path::LEAST_GAIN;

/// The first cutoff is this share of the gap above the bound.
const FIRST_STRIDE: f64 = 1.0 / 32.0;
/// The stride doubles until passes grow by this factor, so that repeated work stays a small part.
const WANTED_GROWTH: u64 = 4;
/// The most that an opening search takes of the time or work left, and the nodes of the first one.
pub(super) const OPENING_SHARE: f64 = 0.15;
pub(super) const OPENING_NODES: u64 = 1_000_000;
/// The most that the relaxation takes.
pub(super) const RELAXATION_SHARE: f64 = 0.3;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    if run.problem().layout == Layout::Cyclic {
        return cyclic::enumerate(run);
    }
    let mut open = OpenScenarios::new(run)?;
    // A short search first, since it proves small factors at once.
    raise_bounds(&run.with_budget(run.budget().part(OPENING_SHARE).with_work_cap(OPENING_NODES)), &mut open);
    relaxation::raise_bounds(&run.with_budget(run.budget().part(RELAXATION_SHARE)), &mut open);
    if !raise_bounds(run, &mut open) {
        run.note("the factor and the grid are too large for the exact search; try --engine swap");
    }
    Ok(())
}

/// Works on the weakest bound until the gap closes or the budget ends. Says whether the search's
/// tables fit in memory.
pub(super) fn raise_bounds(run: &Run<Problem>, open: &mut OpenScenarios) -> bool {
    open.prune(run);
    let mut meter = run.budget().meter();
    let (mut stride, mut last_nodes) = (FIRST_STRIDE, 0);
    let first_gap_ns = best_ns_of(run) - open.least_bound_ns();
    while run.should_go_on() && run.budget().is_on(switches::TREE_SEARCH) {
        let cutoff_ns = open.least_bound_ns() + stride * first_gap_ns;
        let mut nodes = 0;
        for candidate in open.candidates.iter_mut().filter(|candidate| candidate.bound_ns < cutoff_ns) {
            let Some(partial) = PartialLayout::new(candidate.scenario, run.budget()) else {
                return false;
            };
            match pass(run, candidate, partial, cutoff_ns, &mut meter) {
                Some(visited) => nodes += visited,
                None => break,
            }
        }
        open.prune(run);
        if nodes < WANTED_GROWTH * last_nodes {
            stride *= 2.0;
        }
        last_nodes = nodes;
    }
    true
}

/// Offers the best layout below the cutoff, if there is one, and raises the candidate's bound.
/// Returns the number of nodes, or `None` if the budget ended first.
fn pass(
    run: &Run<Problem>,
    candidate: &mut Candidate,
    mut partial: PartialLayout,
    cutoff_ns: f64,
    meter: &mut Meter,
) -> Option<u64> {
    let mut cutoff_ns = cutoff_ns.min(best_ns_of(run) * (1.0 - LEAST_GAIN));
    let (mut least_pruned_ns, mut nodes, mut label) = (f64::INFINITY, 0, 0);
    loop {
        if label >= partial.choices() {
            match partial.retract() {
                Some(tried) => label = tried + 1,
                None => break,
            }
            continue;
        }
        if !meter.tick_by(partial.next_step_work()) {
            return None;
        }
        nodes += 1;
        partial.decide(label);
        let bound_ns = partial.bound_ns();
        if bound_ns < cutoff_ns && !partial.is_complete() {
            label = 0;
            continue;
        }
        if bound_ns < cutoff_ns {
            run.offer(candidate.scenario.plan(&partial.owners()));
            cutoff_ns = bound_ns * (1.0 - LEAST_GAIN);
        }
        least_pruned_ns = least_pruned_ns.min(bound_ns);
        partial.retract();
        label += 1;
    }
    // With a margin for rounding, a pass that ran up to the best plan closes the candidate.
    let is_closed = cutoff_ns >= best_ns_of(run) * (1.0 - 2.0 * LEAST_GAIN);
    candidate.bound_ns = if is_closed { best_ns_of(run) } else { least_pruned_ns };
    candidate.evidence = Evidence::Search;
    Some(nodes)
}
