//! A layout whose blocks can be moved, at a cost that goes by the blocks moved.

use rustc_hash::FxHashMap;

use super::loads::{Loads, Norm, Part};
use crate::critical_path::model::graph::BlockGraph;
use crate::critical_path::model::grid::Grid;
use crate::critical_path::model::index::{BlockId, Stage, Supernode};
use crate::critical_path::model::transport::ceil_log2;
use crate::critical_path::scenario::{MessageCost, Owners, Scenario};

/// 64 MiB of loads for each thread.
const MOST_CELLS: usize = 1 << 23;
/// Reading this many blocks' owners counts as one move.
const READS_PER_MOVE: usize = 16;
/// The weight of the logarithm against its ceiling in a smooth depth.
const DEPTH_SLOPE: f64 = 0.4;
const BROADCAST: usize = 0;
const REDUCTION: usize = 1;

#[derive(Clone, Copy)]
struct Place {
    ns: f64,
    col: Supernode,
    row: Supernode,
    stage: Stage,
}

#[derive(Clone, Copy)]
struct Node {
    owner: u32,
    /// Broadcasts and reductions.
    messages: [u32; 2],
    is_saved: bool,
}

pub(super) struct IncrementalLayout<'a> {
    pub(super) scenario: Scenario<'a>,
    /// The corner of the scenario's grid that is in use. Ranks are numbered within it.
    pub(super) grid: Grid,
    pub(super) loads: Loads<'a>,
    places: Vec<Place>,
    owners: Owners,
    nodes: Vec<Node>,
    message_costs: Vec<[MessageCost; 2]>,
    /// A tree's depth by its number of messages.
    depths: Vec<f64>,
    /// If ranks are counted: each supernode's blocks by direction and rank.
    tallies: Option<FxHashMap<(Supernode, u32), [u32; 2]>>,
    saved_owners: Vec<(BlockId, u32)>,
    saved_nodes: Vec<(Supernode, Node)>,
}

fn affordable_grid(scenario: &Scenario) -> Grid {
    let Grid { mut rows, mut cols } = scenario.usable_grid();
    while rows * cols > 1 && 3 * scenario.graph.stage_count() * (rows * cols) as usize > MOST_CELLS {
        let longer = if rows > cols { &mut rows } else { &mut cols };
        *longer = longer.div_ceil(2);
    }
    Grid::new(rows, cols)
}

/// A tree's depth is flat between powers of two. Under a smooth norm it slopes a little, so that
/// each message saved is a gain.
fn depths(graph: &BlockGraph, norm: Norm) -> Vec<f64> {
    let most = graph.supernodes().map(|node| graph.row(node).len().max(graph.column(node).len())).max();
    let slope = if norm == Norm::Maximum { 0.0 } else { DEPTH_SLOPE };
    let depth = |messages: u32| {
        let smooth = (f64::from(messages).log2() + 0.5).max(1.0);
        (1.0 - slope) * f64::from(ceil_log2(messages).max(1)) + slope * smooth
    };
    std::iter::once(0.0).chain((1..=most.unwrap_or(0) as u32).map(depth)).collect()
}

impl<'a> IncrementalLayout<'a> {
    /// Starts from these owners, folded into the corner in use.
    pub(super) fn new(scenario: Scenario<'a>, owners: &[u32], norm: Norm) -> Self {
        let (graph, full, grid) = (scenario.graph, scenario.grid, affordable_grid(&scenario));
        let folded = |&rank: &u32| grid.rank(rank / full.cols % grid.rows, rank % full.cols % grid.cols);
        let owners: Owners = owners.iter().map(folded).collect();
        let blocks = graph.block_ids();
        let place = |block| {
            let (col, row) = (graph.column_of(block), graph.row_of(block));
            Place { ns: scenario.block_ns(block), col, row, stage: graph.stage_of(col) }
        };
        let node = |node| Node { owner: owners[graph.diagonal(node)], messages: [0; 2], is_saved: false };
        let mut layout = Self {
            scenario,
            grid,
            loads: Loads::new(scenario, grid.ranks() as usize),
            places: blocks.clone().map(place).collect(),
            nodes: graph.supernodes().map(node).collect(),
            owners,
            message_costs: graph
                .supernodes()
                .map(|node| [scenario.broadcast(node), scenario.reduction(node)])
                .collect(),
            depths: depths(graph, norm),
            tallies: scenario.counts_ranks().then(FxHashMap::default),
            saved_owners: Vec::new(),
            saved_nodes: Vec::new(),
        };
        blocks.for_each(|block| layout.preload(block));
        for node in graph.supernodes() {
            let state = layout.nodes[node];
            layout.loads.preload(
                graph.stage_of(node),
                Part::Comm,
                state.owner,
                layout.charge_ns(node, state),
            );
        }
        layout.loads.measure_by(norm);
        layout
    }

    fn preload(&mut self, block: BlockId) {
        let (Place { ns, col, row, stage }, rank) = (self.places[block], self.owners[block]);
        self.loads.preload(stage, if col == row { Part::Solve } else { Part::Update }, rank, ns);
        for (node, direction) in [(col, BROADCAST), (row, REDUCTION)].into_iter().filter(|_| col != row) {
            let is_new = self.tally(node, direction, rank, 1) <= 1;
            self.nodes[node].messages[direction] += u32::from(is_new && rank != self.nodes[node].owner);
        }
    }

    /// In the scenario's grid.
    pub(super) fn full_owners(&self) -> Owners {
        let (cols, full) = (self.grid.cols, self.scenario.grid);
        match cols == full.cols {
            true => self.owners.clone(),
            false => self.owners.iter().map(|rank| full.rank(rank / cols, rank % cols)).collect(),
        }
    }

    pub(super) fn owner(&self, block: BlockId) -> u32 {
        self.owners[block]
    }

    pub(super) fn diagonal_owner(&self, node: Supernode) -> u32 {
        self.nodes[node].owner
    }

    fn charge_ns(&self, node: Supernode, state: Node) -> f64 {
        let ns = |direction: usize| {
            let (message_cost, messages) = (self.message_costs[node][direction], state.messages[direction]);
            let steps = if message_cost.is_tree { self.depths[messages as usize] } else { messages.into() };
            f64::from(messages.min(1)) * message_cost.opening_ns + steps * message_cost.step_ns
        };
        ns(BROADCAST) + ns(REDUCTION)
    }

    /// Changes a tally and returns it. If blocks are counted, it is always 0.
    #[inline]
    fn tally(&mut self, node: Supernode, direction: usize, rank: u32, change: i32) -> u32 {
        let Some(tallies) = &mut self.tallies else {
            return 0;
        };
        let counts = tallies.entry((node, rank)).or_default();
        counts[direction] = counts[direction].wrapping_add_signed(change);
        let count = counts[direction];
        if *counts == [0; 2] {
            tallies.remove(&(node, rank));
        }
        self.loads.work += 1;
        count
    }

    #[inline]
    fn changed_node(&mut self, node: Supernode) -> &mut Node {
        let state = &mut self.nodes[node];
        if !state.is_saved {
            self.saved_nodes.push((node, *state));
            state.is_saved = true;
        }
        state
    }

    #[inline]
    pub(super) fn move_block(&mut self, block: BlockId, to: u32) {
        let (Place { ns, col, row, stage }, from) = (self.places[block], self.owners[block]);
        if from == to {
            return;
        }
        self.loads.work += 1;
        self.owners[block] = to;
        self.saved_owners.push((block, from));
        let part = if col == row { Part::Solve } else { Part::Update };
        self.loads.add(stage, part, from, -ns);
        self.loads.add(stage, part, to, ns);
        if col == row {
            return self.move_diagonal(col, from, to);
        }
        for (node, direction) in [(col, BROADCAST), (row, REDUCTION)] {
            let owner = self.nodes[node].owner;
            let is_spared = self.tally(node, direction, from, -1) == 0 && from != owner;
            let is_added = self.tally(node, direction, to, 1) <= 1 && to != owner;
            if is_spared != is_added {
                let messages = &mut self.changed_node(node).messages[direction];
                *messages = *messages + u32::from(is_added) - u32::from(is_spared);
            }
        }
    }

    fn move_diagonal(&mut self, node: Supernode, from: u32, to: u32) {
        let graph = self.scenario.graph;
        let messages = match &self.tallies {
            Some(tallies) => {
                let [left, joined] =
                    [from, to].map(|rank| tallies.get(&(node, rank)).copied().unwrap_or_default());
                let old = self.nodes[node].messages;
                [BROADCAST, REDUCTION].map(|way| old[way] + left[way].min(1) - joined[way].min(1))
            }
            None => {
                let (column, row) = (graph.column(node), graph.row(node).iter().copied());
                self.loads.work += ((column.len() + row.len()) / READS_PER_MOVE) as u64;
                let is_remote = |block: BlockId| u32::from(self.owners[block] != to);
                [column.map(is_remote).sum(), row.map(is_remote).sum()]
            }
        };
        *self.changed_node(node) = Node { owner: to, messages, is_saved: true };
    }

    /// By how much the moves so far raise the total. `keep` or `undo` must follow.
    pub(super) fn rise_ns(&mut self) -> f64 {
        for &(node, old) in &self.saved_nodes {
            let (new, stage) = (self.nodes[node], self.scenario.graph.stage_of(node));
            let (old_ns, new_ns) = (self.charge_ns(node, old), self.charge_ns(node, new));
            if new.owner != old.owner {
                self.loads.add(stage, Part::Comm, old.owner, -old_ns);
                self.loads.add(stage, Part::Comm, new.owner, new_ns);
            } else if new_ns != old_ns {
                self.loads.add(stage, Part::Comm, new.owner, new_ns - old_ns);
            }
        }
        self.loads.rise_ns()
    }

    pub(super) fn keep(&mut self) {
        self.loads.keep();
        self.saved_owners.clear();
        self.saved_nodes.drain(..).for_each(|(node, _)| self.nodes[node].is_saved = false);
    }

    pub(super) fn undo(&mut self) {
        self.loads.undo();
        self.saved_nodes.drain(..).for_each(|(node, state)| self.nodes[node] = state);
        while let Some((block, from)) = self.saved_owners.pop() {
            let (Place { col, row, .. }, to) =
                (self.places[block], std::mem::replace(&mut self.owners[block], from));
            if self.tallies.is_some() && col != row {
                for (node, direction) in [(col, BROADCAST), (row, REDUCTION)] {
                    self.tally(node, direction, to, -1);
                    self.tally(node, direction, from, 1);
                }
            }
        }
    }
}
