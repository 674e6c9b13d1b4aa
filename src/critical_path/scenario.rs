//! One grid with one transport, as the bounds and the engines see it.

use itertools::Itertools;

use super::model::block::Block;
use super::model::choices::{Layout, Messages, Total};
use super::model::graph::BlockGraph;
use super::model::grid::Grid;
use super::model::index::{BlockId, Stage, Supernode};
use super::model::price::{NS_PER_S, Traffic};
use super::model::transport::{Transport, ceil_log2};
use super::problem::{Plan, Problem};
use crate::Error;

/// Each block's rank in a scenario's grid, by [`BlockId`].
pub(crate) type Owners = Vec<u32>;

/// What a number of messages costs in the corrected model. More never cost less.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MessageCost {
    /// Paid if there is any message.
    pub(crate) opening_ns: f64,
    /// Paid per message, or per level of the tree.
    pub(crate) step_ns: f64,
    pub(crate) is_tree: bool,
}

impl MessageCost {
    #[inline]
    pub(crate) fn ns(self, messages: u32) -> f64 {
        let steps = if self.is_tree { ceil_log2(messages).max(1) } else { messages };
        if messages == 0 { 0.0 } else { self.opening_ns + self.step_ns * f64::from(steps) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Scenario<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) graph: &'a BlockGraph,
    pub(crate) grid: Grid,
    pub(crate) transport: &'a Transport,
}

impl Scenario<'_> {
    /// Whether the plan has this grid and transport.
    pub(crate) fn holds(&self, plan: &Plan) -> bool {
        plan.grid == self.grid && plan.transport == self.transport.name
    }

    pub(crate) fn is_free(&self) -> bool {
        self.problem.layout == Layout::Free
    }

    pub(crate) fn counts_ranks(&self) -> bool {
        self.problem.messages == Messages::Ranks
    }

    pub(crate) fn word_ns(&self) -> f64 {
        self.problem.rules().word_ns(self.transport)
    }

    fn transfer_ns(&self, words: u32) -> f64 {
        self.transport.transfer_ns(self.problem.rules().message_words(words))
    }

    pub(crate) fn block_ns(&self, block: BlockId) -> f64 {
        self.word_ns() * self.graph.blocks()[block].work_words() as f64
    }

    pub(crate) fn broadcast(&self, node: Supernode) -> MessageCost {
        let step_ns = self.transfer_ns(self.graph.blocks()[self.graph.diagonal(node)].width);
        MessageCost {
            opening_ns: self.transport.latency_ns,
            step_ns,
            is_tree: self.grid.broadcasts_by_tree(),
        }
    }

    pub(crate) fn reduction(&self, node: Supernode) -> MessageCost {
        let transfer_ns = self.transfer_ns(self.graph.blocks()[self.graph.diagonal(node)].height);
        let (latency_ns, is_tree) = (self.transport.latency_ns, self.grid.reduces_by_tree());
        match is_tree {
            true => MessageCost { opening_ns: transfer_ns, step_ns: latency_ns, is_tree },
            false => MessageCost { opening_ns: 0.0, step_ns: latency_ns + transfer_ns, is_tree },
        }
    }

    /// A stage's time from its busiest ranks' times, which leave out the levels' overhead.
    #[inline]
    pub(crate) fn stage_ns(&self, stage: Stage, solve_ns: f64, comm_ns: f64, update_ns: f64) -> f64 {
        let overhead_ns = self.transport.level_overhead_ns;
        let first_ns = match self.problem.total {
            Total::NoOverlap => overhead_ns + solve_ns + comm_ns,
            Total::Overlap => (overhead_ns + solve_ns).max(comm_ns),
        };
        if self.graph.has_updates(stage) { first_ns + overhead_ns + update_ns } else { first_ns }
    }

    /// A corner of the grid that holds every layout, up to the numbering of ranks.
    pub(crate) fn usable_grid(&self) -> Grid {
        let items = if self.is_free() { self.graph.blocks().len() } else { self.graph.lead_count() } as u32;
        let rows = self.grid.rows.min(items);
        Grid::new(rows, self.grid.cols.min(if self.is_free() { items.div_ceil(rows) } else { items }))
    }

    /// The owners when each lead supernode has this process row and this process column.
    pub(crate) fn owners_by(&self, row: impl Fn(Supernode) -> u32, col: impl Fn(Supernode) -> u32) -> Owners {
        let lead = |node: u32| self.graph.lead(Supernode(node));
        let rank = |block: &Block| self.grid.rank(row(lead(block.row)), col(lead(block.col)));
        self.graph.blocks().iter().map(rank).collect()
    }

    /// The owners when the lead blocks, in their order, have these ranks.
    pub(crate) fn owners_of_leads(&self, ranks: impl IntoIterator<Item = u32>) -> Owners {
        let mut owners = vec![0; self.graph.blocks().len()];
        for (block, rank) in self.graph.lead_blocks().zip(ranks) {
            owners[block] = rank;
        }
        self.graph.block_ids().map(|block| owners[self.graph.lead_block(block)]).collect()
    }

    pub(crate) fn cyclic_owners(&self) -> Owners {
        self.owners_by(
            |node| self.graph.index_of(node) % self.grid.rows,
            |node| self.graph.index_of(node) % self.grid.cols,
        )
    }

    pub(crate) fn traffic(&self, owners: &[u32]) -> Traffic<'_> {
        Traffic::new(self.problem.rules(), self.graph, self.grid, owners)
    }

    pub(crate) fn price_ns(&self, owners: &[u32]) -> f64 {
        self.traffic(owners).times(self.transport).total_s(self.problem.total) * NS_PER_S
    }

    pub(crate) fn plan(&self, owners: &[u32]) -> Plan {
        let name = &self.transport.name;
        if self.is_free() {
            let ranks = self.graph.lead_blocks().map(|block| {
                let [col, row] = self.graph.place_of(block);
                [col, row, owners[block]]
            });
            return Plan::free(self.grid, name, ranks.collect());
        }
        let diagonals = self.graph.leads().map(|node| owners[self.graph.diagonal(node)]);
        let (rows, cols) = diagonals.map(|rank| (rank / self.grid.cols, rank % self.grid.cols)).unzip();
        Plan::on_grid(self.grid, name, rows, cols)
    }
}

/// Every grid and transport, but for those that another one is sure to match.
pub(crate) fn scenarios(problem: &Problem) -> Result<Vec<Scenario<'_>>, Error> {
    let graph = problem.graph()?;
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
