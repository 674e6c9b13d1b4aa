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
use crate::critical_path::scenario::{Owners, Scenario};
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::tolerance::critical_path::RELAXATION_ROUNDING;

/// After so many rounds, the mean weights are tried.
const ROUNDS_PER_BATCH: u32 = 10;
const MOST_BATCHES: u32 = 200;
/// The rounds end once so many batches have closed less than this share of the gap.
const PATIENCE: usize = 3;
const LEAST_PROGRESS: f64 = 0.003;

/// What the relaxation found.
#[derive(Default)]
pub(super) struct Findings<'a> {
    /// Whether the least of the bounds rose.
    pub(super) has_gained: bool,
    /// For each scenario, the fastest of the rounds' layouts. They owe nothing to the seed.
    pub(super) layouts: Vec<(Scenario<'a>, Owners)>,
}

/// Raises the scenarios' bounds, the weakest first.
pub(super) fn raise_bounds<'a>(run: &Run<Problem>, open: &mut OpenScenarios<'a>) -> Findings<'a> {
    if run.problem().layout != Layout::Grid || !run.budget().is_on(switches::RELAXATION) {
        return Findings::default();
    }
    let mut layouts = Vec::new();
    let before_ns = open.least_bound_ns();
    open.candidates.sort_by(|a, b| a.bound_ns.total_cmp(&b.bound_ns));
    // Only the least bound counts, so no scenario need pass one that is finished.
    let (mut enough_ns, count) = (best_ns_of(run), open.candidates.len());
    for (position, candidate) in open.candidates.iter_mut().enumerate() {
        if candidate.bound_ns >= enough_ns || !run.should_go_on() {
            break;
        }
        let budget = run.budget().part(1.0 / (count - position) as f64);
        let Some((bound_ns, owners)) = relax(candidate.scenario, enough_ns, &budget) else {
            continue;
        };
        run.offer(candidate.scenario.plan(&owners));
        layouts.push((candidate.scenario, owners));
        if bound_ns > candidate.bound_ns {
            (candidate.bound_ns, candidate.evidence) = (bound_ns, Evidence::Search);
        }
        enough_ns = enough_ns.min(candidate.bound_ns);
    }
    open.prune(run);
    Findings { has_gained: open.least_bound_ns() > before_ns, layouts }
}

/// The greatest bound of the rounds, and their fastest layout. `None` if the factor is too large.
fn relax(scenario: Scenario, enough_ns: f64, budget: &Budget) -> Option<(f64, Owners)> {
    let mut dual = Dual::new(scenario)?;
    let mut fastest = (f64::INFINITY, vec![0; scenario.graph.blocks().len()]);
    let (mut best_ns, mut history) = (f64::NEG_INFINITY, Vec::new());
    for _ in 0..MOST_BATCHES {
        for _ in 0..ROUNDS_PER_BATCH {
            if budget.spend(dual.work()) {
                best_ns = best_ns.max(dual.round());
                let owners = dual.layout();
                let total_ns = scenario.price_ns(&owners);
                if total_ns < fastest.0 {
                    fastest = (total_ns, owners);
                }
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
    Some((best_ns - RELAXATION_ROUNDING * dual.scale_ns(), fastest.1))
}
