//! The grids and transports that may still hold a better layout, each with its own bound.

use itertools::Itertools;

use super::bound::Floors;
use super::price::NS_PER_S;
use super::scenario::Scenario;
use super::{Grid, Layout, Problem, Transport, cyclic};
use crate::driver::run::Run;
use crate::{BoundBy, Error};

/// A plan must gain this share of the time to count as better. It is far above the rounding of
/// sums, and far below the tolerance of "optimal".
pub(super) const LEAST_GAIN: f64 = 1e-9;

pub(super) struct Candidate<'a> {
    pub(super) scenario: Scenario<'a>,
    pub(super) bound_ns: f64,
}

/// Every grid and transport, but for those that another one is sure to match.
pub(super) fn scenarios(problem: &Problem) -> Result<Vec<Scenario<'_>>, Error> {
    let graph = problem.factor.graph()?;
    let mut transports: Vec<&Transport> = Vec::new();
    for transport in &problem.transports {
        if !transports.iter().any(|kept| kept.is_never_slower_than(transport)) {
            transports.retain(|kept| !transport.is_never_slower_than(kept));
            transports.push(transport);
        }
    }
    // To a free layout, the grid only says where messages travel in trees.
    let kind = |grid: &Grid| {
        let rows = (problem.layout != Layout::Free).then_some(grid.rows);
        (rows, grid.broadcasts_by_tree(), grid.reduces_by_tree())
    };
    let pairs = problem.processes.grids().into_iter().unique_by(kind).cartesian_product(transports);
    Ok(pairs.map(|(grid, transport)| Scenario { problem, graph, grid, transport }).collect())
}

pub(super) struct Field<'a> {
    pub(super) candidates: Vec<Candidate<'a>>,
}

impl<'a> Field<'a> {
    /// Offers the block-cyclic and one-rank plans, and raises the formula bound.
    pub(super) fn open(run: &Run<'a, Problem>) -> Result<Self, Error> {
        cyclic::offer_fastest(run)?;
        let scenarios = scenarios(run.problem())?;
        for scenario in scenarios.iter().filter(|scenario| scenario.grid == scenarios[0].grid) {
            run.offer(scenario.plan(&vec![0; scenario.graph.blocks().len()]));
        }
        let bounded = |scenario| {
            let bound_ns = if run.budget().is_out_of_time() { 0.0 } else { Floors::new(scenario).total_ns() };
            Candidate { scenario, bound_ns }
        };
        let mut field = Self { candidates: scenarios.into_iter().map(bounded).collect() };
        field.narrow(run, BoundBy::Formula);
        Ok(field)
    }

    /// Drops the candidates that cannot beat the best plan, and reports the least bound.
    pub(super) fn narrow(&mut self, run: &Run<Problem>, by: BoundBy) {
        let best_ns = best_ns(run);
        self.candidates.retain(|candidate| candidate.bound_ns < best_ns * (1.0 - LEAST_GAIN));
        match self.candidates.iter().map(|candidate| candidate.bound_ns).reduce(f64::min) {
            // The run's bound may be this one already, but for the rounding of units.
            Some(least_ns)
                if run.lower_bound().is_some_and(|known| known.matches((least_ns / NS_PER_S).into())) => {}
            Some(least_ns) => _ = run.raise_bound(least_ns / NS_PER_S, by),
            None => run.prove_optimal(by),
        }
    }
}

/// The time of the best plan so far.
pub(super) fn best_ns(run: &Run<Problem>) -> f64 {
    run.objective().map_or(f64::INFINITY, |seconds| seconds.as_f64() * NS_PER_S)
}
