//! A layout that is decided from the top down, with a lower bound on all its completions.
//!
//! Loads and message counts only grow as more is decided, so the busiest rank so far bounds each
//! level. On a grid, a supernode's process row also tells on the lower stages that hold its row's
//! blocks, before their own supernodes are decided.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::budget::Budget;
use crate::critical_path::bound::{StageBound, StageBounds, TradeOff};
use crate::critical_path::engines::switches;
use crate::critical_path::model::grid::Grid;
use crate::critical_path::model::index::{BlockId, Stage, Supernode};
use crate::critical_path::scenario::{MessageCost, Owners, Scenario};

/// 128 MiB.
const MOST_CELLS: usize = 1 << 24;
/// Larger factors would take longer to set up than the time limit allows for one step.
const MOST_BLOCKS: usize = 2_000_000;
const MOST_TRADE_OFFS: usize = 8;
/// A step counts as one more node for every so many blocks that it touches.
const BLOCKS_PER_NODE: usize = 16;

#[derive(Clone, Copy)]
enum Step {
    Row(Supernode),
    /// Follows the supernode's `Row`.
    Col(Supernode),
    /// In a free layout. A column's diagonal block comes first.
    Block(BlockId),
}

/// The busiest rank's times in a stage.
#[derive(Clone, Copy)]
enum Part {
    Solve,
    Comm,
    Update,
}

/// A rectangle of cells.
#[derive(Clone, Copy)]
struct Table {
    start: usize,
    width: usize,
}

impl Table {
    fn at(self, row: usize, column: u32) -> usize {
        self.start + row * self.width + column as usize
    }
}

/// The columns of `Tables::stages` after the three [`Part`]s.
const STAGE_TOTAL: u32 = 3;
/// The least sum of the stage's broadcasts.
const STAGE_BROADCASTS: u32 = 4;
/// The columns of `Tables::nodes`. Until a supernode has its process row, `SENT` is the least
/// count that any row would give it.
const SENT: u32 = 0;
const RECEIVED: u32 = 1;
/// The messages if the diagonal went to a process row of its own.
const SPREAD: u32 = 2;
/// The most messages that the choice of a process row can save.
const SAVING: u32 = 3;

#[derive(Clone, Copy)]
struct Tables {
    total: usize,
    /// How many process rows and process columns, or ranks, are in use.
    labels_used: Table,
    stages: Table,
    nodes: Table,
    /// By stage and part, then rank.
    loads: Table,
    /// Updates by stage, then process row.
    row_loads: Table,
    /// Updates by block column, then process row.
    column_loads: Table,
    /// Blocks by block column, then process row or rank.
    column_counts: Table,
    /// Blocks by block row, then process column or rank.
    row_counts: Table,
}

pub(super) struct PartialLayout<'a> {
    scenario: Scenario<'a>,
    grid: Grid,
    steps: Vec<Step>,
    /// Each decided label, with the length of the trail before it.
    decided: Vec<(u32, usize)>,
    /// Each stage's least time, and its trade_offs.
    bounds: Vec<(f64, Vec<TradeOff>)>,
    message_costs: Vec<[MessageCost; 2]>,
    block_ns: Vec<f64>,
    process_rows: Vec<u32>,
    /// In `grid`, of the blocks decided so far.
    owners: Owners,
    tables: Tables,
    cells: Vec<f64>,
    /// Changed cells with their former values. Restoring them leaves no rounding behind.
    trail: Vec<(usize, f64)>,
    looks_ahead: bool,
}

fn steps(scenario: &Scenario) -> Vec<Step> {
    let graph = scenario.graph;
    let words = |block: BlockId| graph.blocks()[block].work_words();
    let weight = |node| graph.column(node).chain(graph.row(node).iter().copied()).map(words).sum::<u64>();
    // Either order puts a supernode after all those that follow it in the matrix and share a block with it.
    let depth = |node: Supernode| {
        let stage = i64::from(graph.stage_of(node).0);
        if graph.is_backward(node) { stage } else { -stage }
    };
    let mut steps = Vec::new();
    for lead in graph.leads().sorted_by_cached_key(|&lead| (depth(lead), Reverse(weight(lead)))) {
        if scenario.is_free() {
            steps.push(Step::Block(graph.diagonal(lead)));
            let blocks = graph.with_twin(lead).flat_map(|node| graph.upward(node)).map(|(block, _)| block);
            steps.extend(blocks.sorted_by_key(|&block| Reverse(words(block))).map(Step::Block));
        } else {
            steps.extend([Step::Row(lead), Step::Col(lead)]);
        }
    }
    steps
}

impl<'a> PartialLayout<'a> {
    /// Nothing decided. `None` if the tables would be too large.
    pub(super) fn new(scenario: Scenario<'a>, budget: &Budget) -> Option<Self> {
        let (graph, mut grid) = (scenario.graph, scenario.usable_grid());
        if scenario.is_free() {
            grid = Grid::new(1, grid.ranks());
        }
        let (nodes, stages) = (graph.supernode_count(), graph.stage_count());
        let mut size = 1;
        let mut table = |rows: usize, width: u32| {
            let start = size;
            size += rows * width as usize;
            Table { start, width: width as usize }
        };
        let tables = Tables {
            total: 0,
            labels_used: table(1, 2),
            stages: table(stages, 5),
            nodes: table(nodes, 4),
            loads: table(3 * stages, grid.ranks()),
            row_loads: table(stages, grid.rows),
            column_loads: table(nodes, grid.rows),
            column_counts: table(nodes, if scenario.is_free() { grid.cols } else { grid.rows }),
            row_counts: table(nodes, grid.cols),
        };
        if size > MOST_CELLS || graph.blocks().len() > MOST_BLOCKS {
            return None;
        }
        let (mut cells, mut formula, mut bounds) = (vec![0.0; size], StageBounds::new(scenario), Vec::new());
        for stage in graph.stages() {
            let idle = StageBound::idle(&scenario, stage);
            let bound = if budget.is_on(switches::STAGE_BOUND) { formula.of(stage) } else { &idle };
            cells[tables.stages.at(stage.index(), Part::Solve as u32)] = bound.solve_ns;
            cells[tables.stages.at(stage.index(), Part::Update as u32)] = bound.update_ns();
            cells[tables.stages.at(stage.index(), STAGE_TOTAL)] = bound.total_ns;
            cells[tables.total] += bound.total_ns;
            let merged = |run: &[TradeOff]| TradeOff { comm_ns: run[0].comm_ns, ..run[run.len() - 1] };
            let runs = bound.trade_offs.chunks(bound.trade_offs.len().div_ceil(MOST_TRADE_OFFS));
            bounds.push((bound.total_ns, runs.map(merged).collect()));
        }
        Some(Self {
            scenario,
            grid,
            steps: steps(&scenario),
            decided: Vec::new(),
            bounds,
            message_costs: graph
                .supernodes()
                .map(|node| [scenario.broadcast(node), scenario.reduction(node)])
                .collect(),
            block_ns: graph.block_ids().map(|block| scenario.block_ns(block)).collect(),
            process_rows: vec![0; nodes],
            owners: vec![0; graph.blocks().len()],
            tables,
            cells,
            trail: Vec::new(),
            looks_ahead: budget.is_on(switches::BROADCAST_LOOKAHEAD),
        })
    }

    pub(super) fn is_complete(&self) -> bool {
        self.decided.len() == self.steps.len()
    }

    /// No completion is faster. For a complete layout, this is its time.
    pub(super) fn bound_ns(&self) -> f64 {
        self.cells[self.tables.total]
    }

    /// In the scenario's grid.
    pub(super) fn owners(&self) -> Owners {
        let (cols, full) = (self.grid.cols, self.scenario.grid);
        let in_full =
            |&rank: &u32| if self.scenario.is_free() { rank } else { full.rank(rank / cols, rank % cols) };
        self.owners.iter().map(in_full).collect()
    }

    /// The cell that counts the next step's labels in use, and how many there are in all.
    fn next_labels(&self) -> (usize, u32) {
        match self.steps[self.decided.len()] {
            Step::Row(_) => (self.tables.labels_used.at(0, 0), self.grid.rows),
            Step::Col(_) | Step::Block(_) => (self.tables.labels_used.at(0, 1), self.grid.cols),
        }
    }

    /// The labels for the next step. Unused ones are all alike, so only the first is tried.
    pub(super) fn choices(&self) -> u32 {
        let (used, all) = self.next_labels();
        all.min(self.cells[used] as u32 + 1)
    }

    pub(super) fn next_step_work(&self) -> u64 {
        let blocks = match self.steps[self.decided.len()] {
            Step::Row(node) => self.scenario.graph.row(node).len(),
            Step::Col(node) => self.scenario.graph.upward(node).size_hint().0,
            Step::Block(_) => 0,
        };
        1 + (blocks / BLOCKS_PER_NODE) as u64
    }

    pub(super) fn decide(&mut self, label: u32) {
        let (step, (used, _)) = (self.steps[self.decided.len()], self.next_labels());
        self.decided.push((label, self.trail.len()));
        self.raise(used, f64::from(label + 1));
        match step {
            Step::Row(lead) => {
                for node in self.scenario.graph.with_twin(lead) {
                    self.process_rows[node] = label;
                    if !self.scenario.graph.is_backward(node) {
                        self.decide_forward_row(node, label);
                    }
                }
            }
            Step::Col(lead) => {
                for node in self.scenario.graph.with_twin(lead) {
                    match self.scenario.graph.is_backward(node) {
                        true => self.decide_backward_col(node, label),
                        false => self.decide_forward_col(node, label),
                    }
                }
            }
            Step::Block(block) => self.decide_block(block, label),
        }
    }

    /// Takes back the last decision, and returns its label.
    pub(super) fn retract(&mut self) -> Option<u32> {
        let (label, kept) = self.decided.pop()?;
        for (cell, value) in self.trail.drain(kept..).rev() {
            self.cells[cell] = value;
        }
        Some(label)
    }

    fn set(&mut self, cell: usize, value: f64) {
        self.trail.push((cell, std::mem::replace(&mut self.cells[cell], value)));
    }

    /// Returns the new value.
    fn add(&mut self, cell: usize, amount: f64) -> f64 {
        self.set(cell, self.cells[cell] + amount);
        self.cells[cell]
    }

    /// Says whether the value was below `least`.
    fn raise(&mut self, cell: usize, least: f64) -> bool {
        let is_below = self.cells[cell] < least;
        if is_below {
            self.set(cell, least);
        }
        is_below
    }

    fn raise_part(&mut self, stage: Stage, part: Part, least_ns: f64) {
        let at = |column: u32| self.tables.stages.at(stage.index(), column);
        let (parts, bound) = (at(0), at(STAGE_TOTAL));
        if !self.raise(parts + part as usize, least_ns) {
            return;
        }
        let [solve_ns, comm_ns, update_ns] = [0, 1, 2].map(|part| self.cells[parts + part]);
        let (least_ns, trade_offs) = &self.bounds[stage];
        let total_ns = |trade_off: &TradeOff| {
            self.scenario.stage_ns(
                stage,
                solve_ns,
                comm_ns.max(trade_off.comm_ns),
                update_ns.max(trade_off.update_ns),
            )
        };
        let (old_ns, new_ns) =
            (self.cells[bound], trade_offs.iter().map(total_ns).fold(f64::INFINITY, f64::min).max(*least_ns));
        if self.raise(bound, new_ns) {
            self.add(self.tables.total, new_ns - old_ns);
        }
    }

    fn charge(&mut self, stage: Stage, part: Part, rank: u32, ns: f64) {
        let load_ns = self.add(self.tables.loads.at(3 * stage.index() + part as usize, rank), ns);
        self.raise_part(stage, part, load_ns);
    }

    fn decide_forward_row(&mut self, node: Supernode, row: u32) {
        let (graph, tables, counts_ranks) = (self.scenario.graph, self.tables, self.scenario.counts_ranks());
        let saving = |blocks: f64| if counts_ranks { blocks.min(1.0) } else { blocks };

        let saved = saving(self.cells[tables.column_counts.at(node.index(), row)]);
        self.foresee_broadcast(node, self.cells[tables.nodes.at(node.index(), SPREAD)] - saved);
        for &block in graph.row(node) {
            let (column, ns) = (graph.column_of(block), self.block_ns[block]);
            let stage = graph.stage_of(column);
            let shared_ns = self.add(tables.row_loads.at(stage.index(), row), ns) / f64::from(self.grid.cols);
            let together_ns = self.add(tables.column_loads.at(column.index(), row), ns);
            self.raise_part(stage, Part::Update, shared_ns.max(together_ns));
            let blocks = self.add(tables.column_counts.at(column.index(), row), 1.0);
            let spread =
                self.add(tables.nodes.at(column.index(), SPREAD), saving(blocks) - saving(blocks - 1.0));
            let most_saved = tables.nodes.at(column.index(), SAVING);
            self.raise(most_saved, saving(blocks));
            if self.looks_ahead {
                self.foresee_broadcast(column, spread - self.cells[most_saved]);
            }
        }
    }

    /// Notes that a column will send at least this many messages, from a rank not yet known.
    fn foresee_broadcast(&mut self, node: Supernode, messages: f64) {
        let sent = self.tables.nodes.at(node.index(), SENT);
        let (known, message_cost) = (self.cells[sent], self.message_costs[node][0]);
        if self.raise(sent, messages) {
            let (stage, ns) = (self.scenario.graph.stage_of(node), message_cost.ns(messages as u32));
            let sum_ns = self.add(
                self.tables.stages.at(stage.index(), STAGE_BROADCASTS),
                ns - message_cost.ns(known as u32),
            );
            self.raise_part(stage, Part::Comm, ns.max(sum_ns / f64::from(self.grid.ranks())));
        }
    }

    fn decide_forward_col(&mut self, node: Supernode, col: u32) {
        let graph = self.scenario.graph;
        let (stage, diagonal) = (graph.stage_of(node), graph.diagonal(node));
        let owner = self.grid.rank(self.process_rows[node], col);
        self.place(diagonal, stage, Part::Solve, owner);
        let sent = self.cells[self.tables.nodes.at(node.index(), SENT)];
        self.charge(stage, Part::Comm, owner, self.message_costs[node][0].ns(sent as u32));
        for block in graph.column(node) {
            let row = graph.row_of(block);
            let rank = self.grid.rank(self.process_rows[row], col);
            self.place(block, stage, Part::Update, rank);
            self.send(row, RECEIVED, rank, self.tables.row_counts.at(row.index(), col));
        }
    }

    /// The columns of this supernode's row are decided, and the rows of its column are not.
    fn decide_backward_col(&mut self, node: Supernode, col: u32) {
        let (graph, row) = (self.scenario.graph, self.process_rows[node]);
        self.place(graph.diagonal(node), graph.stage_of(node), Part::Solve, self.grid.rank(row, col));
        for &block in graph.row(node) {
            let column = graph.column_of(block);
            let col = self.owners[graph.diagonal(column)] % self.grid.cols;
            let rank = self.grid.rank(row, col);
            self.place(block, graph.stage_of(column), Part::Update, rank);
            self.send(column, SENT, rank, self.tables.column_counts.at(column.index(), row));
            self.send(node, RECEIVED, rank, self.tables.row_counts.at(node.index(), col));
        }
    }

    fn decide_block(&mut self, block: BlockId, rank: u32) {
        let graph = self.scenario.graph;
        let (column, row) = (graph.column_of(block), graph.row_of(block));
        if column == row {
            for node in graph.with_twin(column) {
                self.place(graph.diagonal(node), graph.stage_of(node), Part::Solve, rank);
            }
            return;
        }
        self.place(block, graph.stage_of(column), Part::Update, rank);
        self.send(column, SENT, rank, self.tables.column_counts.at(column.index(), rank));
        self.send(row, RECEIVED, rank, self.tables.row_counts.at(row.index(), rank));
    }

    fn place(&mut self, block: BlockId, stage: Stage, part: Part, rank: u32) {
        self.owners[block] = rank;
        self.charge(stage, part, rank, self.block_ns[block]);
    }

    /// Charges a decided supernode for one of its blocks on `rank`. The cell `count` holds how
    /// many it has there.
    fn send(&mut self, node: Supernode, direction: u32, rank: u32, count: usize) {
        let graph = self.scenario.graph;
        let owner = self.owners[graph.diagonal(node)];
        if rank == owner || (self.scenario.counts_ranks() && self.add(count, 1.0) > 1.0) {
            return;
        }
        let messages = self.add(self.tables.nodes.at(node.index(), direction), 1.0) as u32;
        let message_cost = self.message_costs[node][direction as usize];
        self.charge(
            graph.stage_of(node),
            Part::Comm,
            owner,
            message_cost.ns(messages) - message_cost.ns(messages - 1),
        );
    }
}
