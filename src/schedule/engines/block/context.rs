//! What every engine for a block starts from.

use super::timer::Timer;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::schedule::bound::block::{Windows, formula, heads};
use crate::schedule::engines::gap::gap;
use crate::schedule::graph::block::Graph;
use crate::schedule::model::block::Block;
use crate::schedule::problem::Problem;

pub(super) struct Context<'a> {
    pub(super) block: &'a Block,
    pub(super) graph: Graph,
    /// Those of any plan, before the carried edges narrow them.
    pub(super) windows: Windows,
}

impl<'a> Context<'a> {
    /// Raises the formula bound.
    pub(super) fn new(run: &Run<Problem>, block: &'a Block) -> Self {
        let graph = Graph::new(run.problem(), block);
        let heads = heads(&graph);
        let bound = formula(&graph, &heads);
        run.raise_bound(u64::from(bound.cycles), Evidence::Formula);
        run.details(|details| details.bound_reason = Some(bound.reason));
        Self { block, windows: Windows::new(&graph, heads), graph }
    }

    pub(super) fn offer(&self, run: &Run<Problem>, order: &[usize]) -> bool {
        let is_best = run.offer(run.problem().plan_of(order));
        debug_assert!(
            !is_best || Timer::new(&self.graph).cycles(order) == gap(run).end,
            "engines and checker time an order differently"
        );
        is_best
    }

    /// The order of the best plan so far; the input's before there is one.
    pub(super) fn best_order(&self, run: &Run<Problem>) -> Vec<usize> {
        let best = run.best().and_then(|plan| run.problem().numbers(&plan).ok());
        best.unwrap_or_else(|| (0..self.graph.len()).collect())
    }
}
