//! Lower bounds that need no search.
//!
//! A level takes at least as long as packing its blocks onto the ranks does. Messages enter
//! through the columns: a column's blocks are all in the level after its diagonal block, and
//! those that leave the diagonal's rank cost a broadcast in that same stage. So each stage pays
//! for its broadcasts or for the work that stays together, and the bound takes the cheapest mix.

use super::model::graph::BlockGraph;
use super::model::index::{BlockId, Stage};
use super::model::price::NS_PER_S;
use super::problem::Problem;
use super::scenario::{Scenario, scenarios};
use crate::Error;

/// Holds for every grid, transport and layout, and takes one pass.
pub(crate) fn plain_bound_s(problem: &Problem, graph: &BlockGraph) -> f64 {
    fn spread_words(graph: &BlockGraph, blocks: impl Iterator<Item = BlockId>, ranks: u64) -> u64 {
        let words = blocks.map(|block| graph.blocks()[block].work_words());
        let (largest, sum) = words.fold((0, 0), |(largest, sum), words| (words.max(largest), sum + words));
        largest.max(sum.div_ceil(ranks))
    }
    let ranks = problem.processes.rank_count();
    let stage_words = |stage| {
        let solves = graph.members(stage).iter().map(|&node| graph.diagonal(node));
        u128::from(spread_words(graph, solves, ranks) + spread_words(graph, graph.updates(stage), ranks))
    };
    let (words, levels) = (graph.stages().map(stage_words).sum::<u128>() as f64, graph.level_count() as f64);
    let times = problem
        .transports
        .iter()
        .map(|speed| speed.level_overhead_ns * levels + problem.rules().word_ns(speed) * words);
    times.fold(f64::INFINITY, f64::min) / NS_PER_S
}

/// The least over all grids and transports of the stages' bounds.
pub(crate) fn stage_bound_s(problem: &Problem) -> Result<f64, Error> {
    let totals_ns = scenarios(problem)?.into_iter().map(|scenario| StageBounds::new(scenario).total_ns());
    Ok(totals_ns.fold(f64::INFINITY, f64::min) / NS_PER_S)
}

/// Lower bounds on the communication and on the updates of a stage that hold together: a layout that
/// sends less has longer updates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TradeOff {
    pub(crate) comm_ns: f64,
    pub(crate) update_ns: f64,
}

/// What every layout pays in one stage.
#[derive(Clone, Debug, Default)]
pub(crate) struct StageBound {
    pub(crate) solve_ns: f64,
    /// Every layout reaches both times of one of these. Communication rises along the list, and
    /// the update falls.
    pub(crate) trade_offs: Vec<TradeOff>,
    pub(crate) total_ns: f64,
}

impl StageBound {
    /// That of a stage without work or messages.
    pub(crate) fn idle(scenario: &Scenario, stage: Stage) -> Self {
        let trade_offs = vec![TradeOff { comm_ns: 0.0, update_ns: 0.0 }];
        Self { solve_ns: 0.0, trade_offs, total_ns: scenario.stage_ns(stage, 0.0, 0.0, 0.0) }
    }

    pub(crate) fn update_ns(&self) -> f64 {
        self.trade_offs.last().map_or(0.0, |trade_off| trade_off.update_ns)
    }
}

/// The least work of the busiest of `bins` ranks that share these blocks. Sorts them, largest first.
fn packed_words(words: &mut [u64], bins: u32) -> u64 {
    words.sort_unstable_by(|a, b| b.cmp(a));
    let bins = bins as usize;
    // Of the `k * bins + 1` largest, some rank has `k + 1`, which are no less than the last `k + 1`.
    let (mut most, mut sum, mut dropped, mut first) = (0, 0, 0, 0);
    for (index, &next) in words.iter().enumerate() {
        sum += next;
        if index % bins == 0 {
            dropped += words[first..index - index / bins].iter().sum::<u64>();
            first = index - index / bins;
            most = most.max(sum - dropped);
        }
    }
    most.max(sum.div_ceil(bins as u64))
}

/// A column's next message, which it needs to bring its busiest rank below `words`.
struct NextMessage {
    words: u64,
    added_ns: f64,
    broadcast_ns: f64,
}

/// Computes the bound of each stage, with buffers that it keeps from stage to stage.
pub(crate) struct StageBounds<'a> {
    scenario: Scenario<'a>,
    words: Vec<u64>,
    by_row: Vec<(u32, u64)>,
    messages: Vec<NextMessage>,
    bound: StageBound,
}

impl<'a> StageBounds<'a> {
    pub(crate) fn new(scenario: Scenario<'a>) -> Self {
        Self {
            scenario,
            words: Vec::new(),
            by_row: Vec::new(),
            messages: Vec::new(),
            bound: StageBound::default(),
        }
    }

    /// The scenario's lower bound.
    pub(crate) fn total_ns(mut self) -> f64 {
        self.scenario.graph.stages().map(|stage| self.of(stage).total_ns).sum()
    }

    pub(crate) fn of(&mut self, stage: Stage) -> &StageBound {
        let (Scenario { graph, grid, .. }, word_ns) = (self.scenario, self.scenario.word_ns());
        let solves = graph.members(stage).iter().map(|&node| graph.diagonal(node));
        let solve_ns = word_ns * self.pack(solves, grid.ranks()) as f64;
        let update_words = self.least_update_words(stage);
        self.list_messages(stage, update_words);

        let trade_offs = &mut self.bound.trade_offs;
        trade_offs.clear();
        let mut add = |comm_ns: f64, words: u64| {
            let update_ns = word_ns * words as f64;
            trade_offs.pop_if(|last| last.comm_ns >= comm_ns);
            if trade_offs.last().is_none_or(|last| update_ns < last.update_ns) {
                trade_offs.push(TradeOff { comm_ns, update_ns });
            }
        };
        // Broadcasts take as long as the dearest one, and as their even share of the sum.
        let (mut comm_ns, mut sum_ns) = (0.0_f64, 0.0);
        for message in &self.messages {
            add(comm_ns, message.words);
            sum_ns += message.added_ns;
            comm_ns = comm_ns.max(message.broadcast_ns).max(sum_ns / f64::from(grid.ranks()));
        }
        add(comm_ns, update_words);
        let totals = trade_offs
            .iter()
            .map(|trade_off| self.scenario.stage_ns(stage, solve_ns, trade_off.comm_ns, trade_off.update_ns));
        self.bound.total_ns = totals.fold(f64::INFINITY, f64::min);
        self.bound.solve_ns = solve_ns;
        &self.bound
    }

    /// Leaves the blocks' work in `self.words`, largest first.
    fn pack(&mut self, blocks: impl Iterator<Item = BlockId>, bins: u32) -> u64 {
        self.words.clear();
        self.words.extend(blocks.map(|block| self.scenario.graph.blocks()[block].work_words()));
        packed_words(&mut self.words, bins)
    }

    /// On a grid, a block column stays in one process column, and a block row in one process row.
    fn least_update_words(&mut self, stage: Stage) -> u64 {
        let Scenario { graph, grid, .. } = self.scenario;
        let mut least = self.pack(graph.updates(stage), grid.ranks());
        if self.scenario.is_free() {
            return least;
        }
        let mut column_sums = Vec::new();
        for &node in graph.members(stage) {
            least = least.max(self.pack(graph.column(node), grid.rows));
            column_sums.push(self.words.iter().sum());
        }
        least = least.max(packed_words(&mut column_sums, grid.cols).div_ceil(grid.rows.into()));
        self.by_row.clear();
        let blocks = graph.updates(stage).map(|block| graph.blocks()[block]);
        self.by_row.extend(blocks.map(|block| (block.row, block.work_words())));
        self.by_row.sort_unstable();
        let mut row_sums = column_sums;
        row_sums.clear();
        for row in self.by_row.chunk_by(|a, b| a.0 == b.0) {
            self.words.clear();
            self.words.extend(row.iter().map(|&(_, words)| words));
            least = least.max(packed_words(&mut self.words, grid.cols));
            row_sums.push(self.words.iter().sum());
        }
        least.max(packed_words(&mut row_sums, grid.rows).div_ceil(grid.cols.into()))
    }

    /// Lists the messages that bring every column down to `least_words`, in the order needed.
    fn list_messages(&mut self, stage: Stage, least_words: u64) {
        let graph = self.scenario.graph;
        self.messages.clear();
        for &node in graph.members(stage) {
            let sum = self.pack(graph.column(node), 1);
            let (message_cost, mut staying) = (self.scenario.broadcast(node), sum);
            for (sent, &largest) in (0_u32..).zip(&self.words) {
                // With `sent` messages the column is on at most `sent + 1` ranks. If blocks are
                // counted, all but the `sent` largest also stay with the diagonal.
                let shared = sum.div_ceil(u64::from(sent) + 1);
                let words = if self.scenario.counts_ranks() { shared } else { shared.max(staying) };
                if words <= least_words {
                    break;
                }
                let broadcast_ns = message_cost.ns(sent + 1);
                self.messages.push(NextMessage {
                    words,
                    added_ns: broadcast_ns - message_cost.ns(sent),
                    broadcast_ns,
                });
                staying -= largest;
            }
        }
        self.messages.sort_by_key(|message| std::cmp::Reverse(message.words));
    }
}

#[cfg(test)]
mod tests {
    use super::packed_words;

    #[test]
    fn packing_counts_whole_blocks() {
        assert_eq!(packed_words(&mut [10, 10, 10], 2), 20);
        assert_eq!(packed_words(&mut [1, 9, 7, 8, 6, 5], 2), 18);
        assert_eq!(packed_words(&mut [1, 9, 2], 4), 9);
        assert_eq!(packed_words(&mut [1, 9, 2], 1), 12);
    }
}
