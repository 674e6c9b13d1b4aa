//! Random changes to a layout.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::layout::IncrementalLayout;
use super::loads::Part;
use super::tree::Tree;
use crate::critical_path::model::graph::BlockGraph;
use crate::critical_path::model::index::{BlockId, Stage, Supernode};

/// A subtree of `n` supernodes moves with probability `SUBTREE_EFFORT / n`, so that large ones
/// take no more of the time than small ones.
const SUBTREE_EFFORT: usize = 16;
/// The shares of moves that may take a subtree along, that exchange two owners, and that copy a
/// neighbour's owner.
const SUBTREE_SHARE: f64 = 0.15;
const SWAP_SHARE: f64 = 0.3;
const NEIGHBOUR_SHARE: f64 = 0.7;
/// A busy block is the pick of 1, 2, 4, ... or 32 draws.
const DRAW_DOUBLINGS: usize = 6;
const LABEL_DRAWS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Axis {
    Row,
    Col,
}

pub(super) struct Mover<'a> {
    pub(super) layout: IncrementalLayout<'a>,
    pub(super) rng: ChaCha8Rng,
    graph: &'a BlockGraph,
    tree: &'a Tree,
    subtree_share: f64,
}

impl<'a> Mover<'a> {
    pub(super) fn new(
        layout: IncrementalLayout<'a>,
        tree: &'a Tree,
        rng: ChaCha8Rng,
        moves_subtrees: bool,
    ) -> Self {
        let subtree_share = if moves_subtrees { SUBTREE_SHARE } else { 0.0 };
        Self { graph: layout.scenario.graph, layout, tree, rng, subtree_share }
    }

    pub(super) fn chance(&mut self, probability: f64) -> bool {
        self.rng.random::<u32>() < (probability * f64::from(u32::MAX)) as u32
    }

    pub(super) fn below(&mut self, count: usize) -> usize {
        ((u64::from(self.rng.random::<u32>()) * count as u64) >> 32) as usize
    }

    fn side(&self, axis: Axis) -> u32 {
        if axis == Axis::Row { self.layout.grid.rows } else { self.layout.grid.cols }
    }

    fn stride(&self, axis: Axis) -> u32 {
        if axis == Axis::Row { self.layout.grid.cols } else { 1 }
    }

    fn label(&self, node: Supernode, axis: Axis) -> u32 {
        let (rank, cols) = (self.layout.diagonal_owner(node), self.layout.grid.cols);
        if axis == Axis::Row { rank / cols } else { rank % cols }
    }

    fn relabel(&mut self, node: Supernode, axis: Axis, from: u32, to: u32) {
        let stride = self.stride(axis);
        let mut shift =
            |block| self.layout.move_block(block, self.layout.owner(block) - from * stride + to * stride);
        for node in self.graph.with_twin(node) {
            match axis {
                Axis::Row => self.graph.row(node).iter().copied().for_each(&mut shift),
                Axis::Col => self.graph.column(node).for_each(&mut shift),
            }
            shift(self.graph.diagonal(node));
        }
    }

    /// Moves one block of a free layout. A diagonal block takes its twin along.
    fn put(&mut self, block: BlockId, rank: u32) {
        self.layout.move_block(block, rank);
        let node = self.graph.column_of(block);
        if let Some(twin) = self.graph.twin(node).filter(|_| block == self.graph.diagonal(node)) {
            self.layout.move_block(self.graph.diagonal(twin), rank);
        }
    }

    /// A block of the supernode's column, its diagonal included.
    fn in_column(&mut self, node: Supernode) -> BlockId {
        BlockId(self.graph.diagonal(node).0 + self.below(self.graph.column(node).len() + 1) as u32)
    }

    /// A block of a random supernode's column.
    pub(super) fn any_block(&mut self) -> BlockId {
        let node = Supernode(self.below(self.graph.supernode_count()) as u32);
        self.in_column(node)
    }

    /// Of some blocks of the stage, the one on the busiest rank. Few blocks decide a level's time,
    /// and a draw costs far less than a move.
    pub(super) fn busy_block(&mut self, stage: Stage) -> BlockId {
        let (members, draws) = (self.graph.members(stage), 1 << self.below(DRAW_DOUBLINGS));
        let part = [Part::Solve, Part::Comm, Part::Update, Part::Update, Part::Update][self.below(5)];
        let draws = if part == Part::Update { draws } else { members.len().min(draws) };
        self.layout.loads.work += draws as u64 / 8;
        let mut busiest = (self.graph.diagonal(members[0]), -1.0);
        for _ in 0..draws {
            let node = members[self.below(members.len())];
            let block = if part == Part::Update { self.in_column(node) } else { self.graph.diagonal(node) };
            let load_ns = self.layout.loads.ns(stage, part, self.layout.owner(block));
            if load_ns > busiest.1 {
                busiest = (block, load_ns);
            }
        }
        busiest.0
    }

    /// Of a few labels other than `old`, the one that takes the block to the idlest rank.
    fn idle_label(&mut self, block: BlockId, old: u32, count: u32, stride: u32) -> u32 {
        let (node, rest) = (self.graph.column_of(block), self.layout.owner(block) - old * stride);
        let part = if block == self.graph.diagonal(node) { Part::Solve } else { Part::Update };
        let mut idlest = (old, f64::INFINITY);
        for _ in 0..LABEL_DRAWS {
            let label = self.other_than(old, count);
            let load_ns = self.layout.loads.ns(self.graph.stage_of(node), part, rest + label * stride);
            if load_ns < idlest.1 {
                idlest = (label, load_ns);
            }
        }
        idlest.0
    }

    /// A supernode that shares a block with this one, or else itself.
    fn neighbour(&mut self, node: Supernode) -> Supernode {
        let row = self.graph.row(node);
        if !row.is_empty() && self.chance(0.5) {
            return self.graph.column_of(row[self.below(row.len())]);
        }
        let block = self.in_column(node);
        self.graph.row_of(block)
    }

    /// A supernode of the same stage.
    fn peer(&mut self, node: Supernode) -> Supernode {
        let members = self.graph.members(self.graph.stage_of(node));
        members[self.below(members.len())]
    }

    /// A label other than `old`, of `count` in all.
    fn other_than(&mut self, old: u32, count: u32) -> u32 {
        let label = self.below(count as usize - 1) as u32;
        label + u32::from(label >= old)
    }

    /// The supernode alone or, at times, with its subtree.
    fn group(&mut self, node: Supernode, with_subtree: bool) -> &'a [Supernode] {
        let subtree = self.tree.subtree(self.graph.lead(node));
        if with_subtree && self.below(subtree.len()) < SUBTREE_EFFORT { subtree } else { &subtree[..1] }
    }

    fn relabel_group(&mut self, group: &[Supernode], axis: Axis, from: u32, to: u32, both_ways: bool) {
        self.layout.loads.work += group.len() as u64 / 4;
        for &node in group {
            match self.label(node, axis) {
                label if label == from => self.relabel(node, axis, from, to),
                label if label == to && both_ways => self.relabel(node, axis, to, from),
                _ => {}
            }
        }
    }

    /// Gives the block another process row or column, with all that share it. The grid must have
    /// two ranks or more.
    pub(super) fn change_labels(&mut self, block: BlockId) {
        let axis = if self.side(Axis::Row) > 1 && (self.side(Axis::Col) == 1 || self.chance(0.5)) {
            Axis::Row
        } else {
            Axis::Col
        };
        let (graph, focus) = (self.graph, self.graph.column_of(block));
        let decider = |block| if axis == Axis::Row { graph.row_of(block) } else { graph.column_of(block) };
        // A column's own process row decides which of its blocks need a broadcast.
        let block = if self.chance(0.3) { graph.diagonal(focus) } else { block };
        let node = decider(block);
        let (from, with_subtree) = (self.label(node, axis), self.chance(self.subtree_share));
        let group = self.group(node, with_subtree);
        if self.chance(SWAP_SHARE) {
            let near = if self.chance(0.5) { self.peer(focus) } else { self.neighbour(focus) };
            let partner = if node == focus { near } else { decider(self.in_column(near)) };
            let to = self.label(partner, axis);
            if to != from {
                let partners = self.group(partner, with_subtree);
                self.relabel_group(group, axis, from, to, false);
                self.relabel_group(partners, axis, to, from, false);
                return;
            }
        }
        let neighbour = if self.chance(NEIGHBOUR_SHARE) { self.neighbour(node) } else { node };
        let to = match self.label(neighbour, axis) {
            same if same == from => self.idle_label(block, from, self.side(axis), self.stride(axis)),
            other => other,
        };
        let both_ways = group.len() > 1 && self.chance(0.5);
        self.relabel_group(group, axis, from, to, both_ways);
        // Joining a neighbour's rank takes both labels.
        let across = if axis == Axis::Row { Axis::Col } else { Axis::Row };
        let (from, to) = (self.label(node, across), self.label(neighbour, across));
        if from != to && self.chance(0.15) {
            self.relabel_group(group, across, from, to, false);
        }
    }

    /// Gives the block another rank, in a free layout.
    pub(super) fn change_ranks(&mut self, block: BlockId) {
        let focus = self.graph.column_of(block);
        let from = self.layout.owner(block);
        if self.chance(SWAP_SHARE) {
            let peer = self.peer(focus);
            let partner = if block == self.graph.diagonal(focus) {
                self.graph.diagonal(peer)
            } else {
                self.in_column(peer)
            };
            let to = self.layout.owner(partner);
            if to != from {
                self.put(block, to);
                self.put(partner, from);
                return;
            }
        }
        let near = match self.graph.row_of(block) {
            row if row == focus => self.neighbour(focus),
            row => [row, focus][self.below(2)],
        };
        let to = match self.layout.diagonal_owner(near) {
            owner if owner != from && self.chance(0.7) => owner,
            _ => self.idle_label(block, from, self.layout.grid.ranks(), 1),
        };
        if block != self.graph.diagonal(focus) || self.chance(0.25) {
            self.put(block, to);
            return;
        }
        // A diagonal block takes along the blocks that share its rank.
        let (with_subtree, with_rows) = (self.chance(self.subtree_share), self.chance(0.3));
        let graph = self.graph;
        for node in self.group(focus, with_subtree).iter().flat_map(|&lead| graph.with_twin(lead)) {
            let row = if with_rows { self.graph.row(node) } else { &[] };
            self.layout.loads.work += (1 + row.len() + self.graph.column(node).len()) as u64 / 4;
            for block in self.graph.column(node).chain(row.iter().copied()).chain([self.graph.diagonal(node)])
            {
                if self.layout.owner(block) == from {
                    self.put(block, to);
                }
            }
        }
    }
}
