//! A Lagrangian bound for layouts on a grid, which counts broadcasts and reductions across stages.
//!
//! Each stage's maxima give way to weighted means, and the cheapest layout under those is found exactly.
//! Any weights give a bound, and each round improves them. `docs/design/critical-path.md` has the terms.

mod dual;
mod labelling;
mod partitions;
mod weights;

use self::dual::Dual;
use super::open::{OpenScenarios, best_ns_of};
use super::switches;
use crate::budget::Budget;
use crate::critical_path::model::choices::Layout;
use crate::critical_path::problem::Problem;
use crate::critical_path::scenario::Scenario;
use crate::critical_path::tolerance::RELAXATION_ROUNDING;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;

/// After so many rounds, the mean weights are tried.
const ROUNDS_PER_BATCH: u32 = 10;
const MOST_BATCHES: u32 = 200;
/// The rounds end once so many batches have closed less than this share of the gap.
const PATIENCE: usize = 3;
const LEAST_PROGRESS: f64 = 0.003;

/// Raises the scenarios' bounds, the weakest first. Says whether the least of them rose.
pub(super) fn raise_bounds(run: &Run<Problem>, open: &mut OpenScenarios) -> bool {
    if run.problem().layout != Layout::Grid || !run.budget().is_on(switches::RELAXATION) {
        return false;
    }
    let before_ns = open.least_bound_ns();
    open.candidates.sort_by(|a, b| a.bound_ns.total_cmp(&b.bound_ns));
    // Only the least bound counts, so no scenario need pass one that is finished.
    let (mut enough_ns, count) = (best_ns_of(run), open.candidates.len());
    for (position, candidate) in open.candidates.iter_mut().enumerate() {
        if candidate.bound_ns >= enough_ns || !run.should_go_on() {
            break;
        }
        let budget = run.budget().part(1.0 / (count - position) as f64);
        let bound_ns = bound_ns(candidate.scenario, enough_ns, &budget);
        if bound_ns > candidate.bound_ns {
            (candidate.bound_ns, candidate.evidence) = (bound_ns, Evidence::Search);
        }
        enough_ns = enough_ns.min(candidate.bound_ns);
    }
    open.prune(run);
    open.least_bound_ns() > before_ns
}

fn bound_ns(scenario: Scenario, enough_ns: f64, budget: &Budget) -> f64 {
    let Some(mut dual) = Dual::new(scenario) else {
        return 0.0;
    };
    let (mut best_ns, mut history) = (f64::NEG_INFINITY, Vec::new());
    for _ in 0..MOST_BATCHES {
        for _ in 0..ROUNDS_PER_BATCH {
            if budget.spend(dual.work()) {
                best_ns = best_ns.max(dual.round());
            }
        }
        best_ns = best_ns.max(dual.mean_bound_ns());
        history.push(best_ns);
        let has_stalled = history
            .iter()
            .rev()
            .nth(PATIENCE)
            .is_some_and(|earlier_ns| best_ns - earlier_ns < LEAST_PROGRESS * (enough_ns - best_ns));
        if has_stalled || best_ns >= enough_ns || budget.is_spent() {
            break;
        }
    }
    best_ns - RELAXATION_ROUNDING * dual.scale_ns()
}
