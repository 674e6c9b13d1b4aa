//! The grids and transports that may still hold a better layout, each with its own bound.

use super::cyclic;
use crate::Error;
use crate::critical_path::bound::StageBounds;
use crate::critical_path::model::price::NS_PER_S;
use crate::critical_path::problem::Problem;
use crate::critical_path::scenario::{Scenario, scenarios};
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::tolerance::critical_path::LEAST_GAIN;

pub(super) struct Candidate<'a> {
    pub(super) scenario: Scenario<'a>,
    pub(super) bound_ns: f64,
    pub(super) evidence: Evidence,
}

pub(super) struct OpenScenarios<'a> {
    pub(super) candidates: Vec<Candidate<'a>>,
    /// Whether a search has raised any candidate's bound, a dropped one's included.
    is_searched: bool,
}

impl<'a> OpenScenarios<'a> {
    /// Offers the block-cyclic and one-rank plans, and raises the formula bound.
    pub(super) fn new(run: &Run<'a, Problem>) -> Result<Self, Error> {
        cyclic::offer_fastest(run)?;
        let all = scenarios(run.problem())?;
        for scenario in all.iter().filter(|scenario| scenario.grid == all[0].grid) {
            run.offer(scenario.plan(&vec![0; scenario.graph.blocks().len()]));
        }
        let bounded = |scenario| {
            let bound_ns =
                if run.budget().is_out_of_time() { 0.0 } else { StageBounds::new(scenario).total_ns() };
            Candidate { scenario, bound_ns, evidence: Evidence::Formula }
        };
        let mut open = Self { candidates: all.into_iter().map(bounded).collect(), is_searched: false };
        open.prune(run);
        Ok(open)
    }

    /// Infinite if no candidate is left.
    pub(super) fn least_bound_ns(&self) -> f64 {
        self.candidates.iter().map(|candidate| candidate.bound_ns).fold(f64::INFINITY, f64::min)
    }

    /// Drops the candidates that cannot beat the best plan, and reports the least bound.
    pub(super) fn prune(&mut self, run: &Run<Problem>) {
        self.is_searched |= self.candidates.iter().any(|candidate| candidate.evidence == Evidence::Search);
        let evidence = if self.is_searched { Evidence::Search } else { Evidence::Formula };
        let cutoff_ns = best_ns_of(run) * (1.0 - LEAST_GAIN);
        self.candidates.retain(|candidate| candidate.bound_ns < cutoff_ns);
        if self.candidates.is_empty() {
            return run.prove_optimal(evidence);
        }
        // The run's bound may be this one already, but for the rounding of units.
        let bound_s = self.least_bound_ns() / NS_PER_S;
        if !run.lower_bound().is_some_and(|known| known.matches(bound_s.into())) {
            run.raise_bound(bound_s, evidence);
        }
    }
}

/// The time of the best plan so far.
pub(super) fn best_ns_of(run: &Run<Problem>) -> f64 {
    run.objective().map_or(f64::INFINITY, |seconds| seconds.as_f64() * NS_PER_S)
}
