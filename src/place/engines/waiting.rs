//! The items that the skyline rule has yet to place, indexed to find the first in an order that lies
//! within given sections.

use std::ops::Range;

use crate::place::model::instance::Instance;

const FANOUT: usize = 8;

/// Sums up the items below it. A leaf is one item.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Node {
    /// The least position in the order, with that item's leaf and end.
    rank: u32,
    leaf: u32,
    end: u32,
    least_end: u32,
}

impl Node {
    const EMPTY: Self = Self { rank: u32::MAX, leaf: 0, end: u32::MAX, least_end: u32::MAX };

    fn of(children: &[Self]) -> Self {
        let first = children.iter().min_by_key(|child| child.rank).unwrap_or(&Self::EMPTY);
        Self { least_end: children.iter().map(|child| child.least_end).min().unwrap_or(u32::MAX), ..*first }
    }
}

pub(super) struct Waiting {
    /// The leaves, by their items' first sections, and then each level of the tree above them.
    levels: Vec<Vec<Node>>,
    /// The first leaf of each section.
    starts: Vec<u32>,
    /// Of each leaf.
    items: Vec<u32>,
}

impl Waiting {
    /// Holds the items of `order` that are not pinned.
    pub(super) fn new(instance: &Instance, order: &[usize]) -> Self {
        let mut ranks = vec![0; instance.len()];
        for (rank, &index) in (0..).zip(order) {
            ranks[index] = rank;
        }
        let free = || (0..).zip(&instance.items).filter(|(_, item)| item.pin.is_none());
        let mut starts = vec![0; instance.section_count() + 1];
        for (_, item) in free() {
            starts[item.first as usize + 1] += 1;
        }
        for section in 1..starts.len() {
            starts[section] += starts[section - 1];
        }
        let count = starts[instance.section_count()] as usize;
        let (mut leaves, mut items, mut next) = (vec![Node::EMPTY; count], vec![0; count], starts.clone());
        for (index, item) in free() {
            let leaf = next[item.first as usize];
            next[item.first as usize] += 1;
            leaves[leaf as usize] =
                Node { rank: ranks[index as usize], leaf, end: item.end, least_end: item.end };
            items[leaf as usize] = index;
        }
        let mut levels = vec![leaves];
        while let Some(top) = levels.last_mut().filter(|top| top.len() > FANOUT) {
            top.resize(top.len().next_multiple_of(FANOUT), Node::EMPTY);
            let parents = top.chunks(FANOUT).map(Node::of).collect();
            levels.push(parents);
        }
        Self { levels, starts, items }
    }

    /// The number of items that it was given.
    pub(super) fn capacity(&self) -> usize {
        self.items.len()
    }

    /// Removes and returns the first item of the order that lies within these sections.
    pub(super) fn take(&mut self, sections: Range<usize>) -> Option<usize> {
        let (mut from, mut until) =
            (self.starts[sections.start] as usize, self.starts[sections.end] as usize);
        let (end, mut best) = (sections.end as u32, Node::EMPTY);
        // Items that start early are the likeliest to fit, so the nodes on the right come last.
        let mut on_the_right = [(0, 0); usize::BITS as usize / 4];
        let mut level = 0;
        while until - from > 2 * FANOUT {
            let (inner_from, inner_until) = (from.div_ceil(FANOUT), until / FANOUT);
            self.search(level, from..inner_from * FANOUT, end, &mut best);
            on_the_right[level] = (inner_until * FANOUT, until);
            (from, until, level) = (inner_from, inner_until, level + 1);
        }
        self.search(level, from..until, end, &mut best);
        for (level, &(from, until)) in on_the_right[..level].iter().enumerate().rev() {
            self.search(level, from..until, end, &mut best);
        }
        if best == Node::EMPTY {
            return None;
        }
        self.remove(best.leaf as usize);
        Some(self.items[best.leaf as usize] as usize)
    }

    /// Improves `best` with the items below these nodes that end by `end`.
    fn search(&self, level: usize, nodes: Range<usize>, end: u32, best: &mut Node) {
        for (index, node) in nodes.clone().zip(&self.levels[level][nodes]) {
            if (node.rank < best.rank) & (node.least_end <= end) {
                if node.end <= end {
                    *best = *node;
                } else {
                    self.search(level - 1, index * FANOUT..(index + 1) * FANOUT, end, best);
                }
            }
        }
    }

    fn remove(&mut self, mut index: usize) {
        self.levels[0][index] = Node::EMPTY;
        for level in 1..self.levels.len() {
            index /= FANOUT;
            let node = Node::of(&self.levels[level - 1][index * FANOUT..][..FANOUT]);
            if std::mem::replace(&mut self.levels[level][index], node) == node {
                break;
            }
        }
    }
}
