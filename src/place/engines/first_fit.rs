//! Places buffers one by one, each at the lowest offset that is clear.
//!
//! The pairs of neighbours are never listed, since a real trace has 180 million. Instead a segment
//! tree over the sections keeps merged byte ranges, so a solid stack is skipped in one step.

use crate::budget::Budget;
use crate::place::model::instance::{Instance, Packing};
use crate::place::model::profile::{for_each_cover, for_each_straddler};

/// Items between two looks at the clock. Smaller inputs are placed in full whatever the time limit.
pub(super) const CLOCK_STRIDE: usize = 4096;

/// Disjoint byte ranges in order, none touching the next.
#[derive(Clone, Default)]
struct Ranges(Vec<(u64, u64)>);

impl Ranges {
    fn insert(&mut self, bottom: u64, top: u64) {
        let from = self.0.partition_point(|range| range.1 < bottom);
        let until = from + self.0[from..].iter().take_while(|range| range.0 <= top).count();
        if from == until {
            self.0.insert(from, (bottom, top));
        } else {
            self.0[from] = (bottom.min(self.0[from].0), top.max(self.0[until - 1].1));
            self.0.drain(from + 1..until);
        }
    }
}

#[derive(Clone, Default)]
struct Node {
    /// Of pieces that cover the node, but not its parent.
    covering: Ranges,
    /// Of those, and of pieces that reach only part of it.
    touching: Ranges,
}

/// The bytes that placed items use.
pub(super) struct FirstFit<'a> {
    instance: &'a Instance,
    leaves: usize,
    nodes: Vec<Node>,
    /// Whether some piece covers the node, but not its parent. The other nodes stay empty.
    is_used: Vec<bool>,
}

impl<'a> FirstFit<'a> {
    pub(super) fn new(instance: &'a Instance) -> Self {
        let leaves = instance.section_count().next_power_of_two();
        let mut is_used = vec![false; 2 * leaves];
        for piece in instance.pieces() {
            for_each_cover(leaves, piece.sections(), |node| is_used[node] = true);
        }
        Self { instance, leaves, nodes: vec![Node::default(); 2 * leaves], is_used }
    }

    pub(super) fn clear(&mut self) {
        for node in &mut self.nodes {
            node.covering.0.clear();
            node.touching.0.clear();
        }
    }

    /// The least aligned offset from `from` up at which the item is clear of those placed.
    pub(super) fn lowest(&self, index: usize, from: u64) -> u64 {
        let mut obstacles = Vec::with_capacity(32);
        for piece in self.instance.pieces_of(index) {
            let mut add = |ranges| obstacles.push((ranges, piece.low, piece.high));
            for_each_cover(self.leaves, piece.sections(), |node| add(&self.nodes[node].touching.0[..]));
            for_each_straddler(self.leaves, piece.sections(), |node| {
                if self.is_used[node] && !self.nodes[node].covering.0.is_empty() {
                    add(&self.nodes[node].covering.0[..]);
                }
            });
        }
        let item = &self.instance.items[index];
        let mut offset = item.aligned(from);
        loop {
            let before = offset;
            obstacles.retain_mut(|(ranges, low, high)| {
                while let Some((&(bottom, top), rest)) = ranges.split_first()
                    && bottom < offset + *high
                {
                    if top > offset + *low {
                        offset = item.aligned(top - *low);
                    }
                    *ranges = rest;
                }
                !ranges.is_empty()
            });
            if offset == before {
                return offset;
            }
        }
    }

    pub(super) fn occupy(&mut self, index: usize, offset: u64) {
        for piece in self.instance.pieces_of(index) {
            let (bottom, top) = (offset + piece.low, offset + piece.high);
            for_each_cover(self.leaves, piece.sections(), |node| {
                // Nothing reaches only part of a leaf.
                if node < self.leaves {
                    self.nodes[node].covering.insert(bottom, top);
                }
                self.nodes[node].touching.insert(bottom, top);
            });
            for_each_straddler(self.leaves, piece.sections(), |node| {
                if self.is_used[node] {
                    self.nodes[node].touching.insert(bottom, top);
                }
            });
        }
    }

    /// Places the pinned items, and then the others in `order`, each no lower than `from` says.
    /// `None` once a top passes `most`, or time runs out.
    pub(super) fn pack_from(
        &mut self,
        order: &[usize],
        from: impl Fn(usize) -> u64,
        most: u64,
        budget: &Budget,
    ) -> Option<Packing> {
        let instance = self.instance;
        self.clear();
        let mut offsets = vec![0; instance.len()];
        for (index, item) in instance.items.iter().enumerate() {
            if let Some(pin) = item.pin {
                self.occupy(index, pin);
                offsets[index] = pin;
            }
        }
        let free = order.iter().filter(|&&index| instance.items[index].pin.is_none());
        for (turn, &index) in (1..).zip(free) {
            if turn % CLOCK_STRIDE == 0 && budget.is_out_of_time() {
                return None;
            }
            let offset = self.lowest(index, from(index));
            if offset + instance.items[index].size > most {
                return None;
            }
            self.occupy(index, offset);
            offsets[index] = offset;
        }
        Some(instance.packing(offsets)).filter(|packing| packing.peak <= most)
    }

    pub(super) fn pack(&mut self, order: &[usize], most: u64, budget: &Budget) -> Option<Packing> {
        self.pack_from(order, |_| 0, most, budget)
    }
}
