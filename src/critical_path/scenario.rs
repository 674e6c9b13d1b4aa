//! One grid with one transport, as the engines see it.

use super::graph::BlockGraph;
use super::index::{BlockId, Stage, Supernode};
use super::price::{NS_PER_S, Traffic};
use super::transport::ceil_log2;
use super::{Block, Grid, Layout, Messages, Plan, Problem, Total, Transport};

/// Each block's rank in a scenario's grid, by [`BlockId`].
pub(super) type Owners = Vec<u32>;

/// What a number of messages costs in the corrected model. More never cost less.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tariff {
    /// Paid if there is any message.
    pub(super) opening_ns: f64,
    /// Paid per message, or per level of the tree.
    pub(super) step_ns: f64,
    pub(super) is_tree: bool,
}

impl Tariff {
    #[inline]
    pub(super) fn ns(self, messages: u32) -> f64 {
        let steps = if self.is_tree { ceil_log2(messages).max(1) } else { messages };
        if messages == 0 { 0.0 } else { self.opening_ns + self.step_ns * f64::from(steps) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scenario<'a> {
    pub(super) problem: &'a Problem,
    pub(super) graph: &'a BlockGraph,
    pub(super) grid: Grid,
    pub(super) transport: &'a Transport,
}

impl Scenario<'_> {
    pub(super) fn is_free(&self) -> bool {
        self.problem.layout == Layout::Free
    }

    pub(super) fn counts_ranks(&self) -> bool {
        self.problem.messages == Messages::Ranks
    }

    pub(super) fn block_ns(&self, block: BlockId) -> f64 {
        self.transport.word_ns() * self.graph.blocks()[block].work_words() as f64
    }

    pub(super) fn broadcast(&self, node: Supernode) -> Tariff {
        let step_ns = self.transport.transfer_ns(self.graph.blocks()[self.graph.diagonal(node)].width);
        Tariff { opening_ns: self.transport.latency_ns, step_ns, is_tree: self.grid.broadcasts_by_tree() }
    }

    pub(super) fn reduction(&self, node: Supernode) -> Tariff {
        let transfer_ns = self.transport.transfer_ns(self.graph.blocks()[self.graph.diagonal(node)].height);
        let (latency_ns, is_tree) = (self.transport.latency_ns, self.grid.reduces_by_tree());
        match is_tree {
            true => Tariff { opening_ns: transfer_ns, step_ns: latency_ns, is_tree },
            false => Tariff { opening_ns: 0.0, step_ns: latency_ns + transfer_ns, is_tree },
        }
    }

    /// A stage's time from its busiest ranks' times, which leave out the levels' overhead.
    #[inline]
    pub(super) fn stage_ns(&self, stage: Stage, solve_ns: f64, comm_ns: f64, update_ns: f64) -> f64 {
        let overhead_ns = self.transport.level_overhead_ns;
        let first_ns = match self.problem.total {
            Total::NoOverlap => overhead_ns + solve_ns + comm_ns,
            Total::Overlap => (overhead_ns + solve_ns).max(comm_ns),
        };
        if stage.index() + 1 == self.graph.stage_count() {
            first_ns
        } else {
            first_ns + overhead_ns + update_ns
        }
    }

    /// A corner of the grid that holds every layout, up to the numbering of ranks.
    pub(super) fn usable_grid(&self) -> Grid {
        let items =
            if self.is_free() { self.graph.blocks().len() } else { self.graph.supernode_count() } as u32;
        let rows = self.grid.rows.min(items);
        Grid::new(rows, self.grid.cols.min(if self.is_free() { items.div_ceil(rows) } else { items }))
    }

    /// The owners when each supernode has this process row and this process column.
    pub(super) fn owners_by(&self, row: impl Fn(Supernode) -> u32, col: impl Fn(Supernode) -> u32) -> Owners {
        let rank = |block: &Block| self.grid.rank(row(Supernode(block.row)), col(Supernode(block.col)));
        self.graph.blocks().iter().map(rank).collect()
    }

    pub(super) fn cyclic_owners(&self) -> Owners {
        self.owners_by(|node| node.0 % self.grid.rows, |node| node.0 % self.grid.cols)
    }

    pub(super) fn traffic(&self, owners: &[u32]) -> Traffic<'_> {
        Traffic::new(self.problem, self.graph, self.grid, owners)
    }

    pub(super) fn price_ns(&self, owners: &[u32]) -> f64 {
        self.traffic(owners).times(self.transport).total_s(self.problem.total) * NS_PER_S
    }

    pub(super) fn plan(&self, owners: &[u32]) -> Plan {
        let name = &self.transport.name;
        if self.is_free() {
            let ranks =
                self.graph.blocks().iter().zip(owners).map(|(block, &rank)| [block.col, block.row, rank]);
            return Plan::free(self.grid, name, ranks.collect());
        }
        let diagonals = self.graph.supernodes().map(|node| owners[self.graph.diagonal(node)]);
        let (rows, cols) = diagonals.map(|rank| (rank / self.grid.cols, rank % self.grid.cols)).unzip();
        Plan::on_grid(self.grid, name, rows, cols)
    }
}
