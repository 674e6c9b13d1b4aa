//! A height for each section, raised and read by ranges in logarithmic time.

use std::ops::Range;

/// The nodes of a bottom-up segment tree with `leaves` leaves that together cover `range`.
#[inline]
pub(crate) fn for_each_cover(leaves: usize, range: Range<usize>, mut visit: impl FnMut(usize)) {
    let (mut left, mut right) = (range.start + leaves, range.end + leaves);
    while left < right {
        if left % 2 == 1 {
            visit(left);
        }
        if right % 2 == 1 {
            visit(right - 1);
        }
        (left, right) = (left.div_ceil(2), right / 2);
    }
}

/// The nodes that reach both into `range` and out of it. `leaves` is a power of two.
#[inline]
pub(crate) fn for_each_straddler(leaves: usize, range: Range<usize>, mut visit: impl FnMut(usize)) {
    let (left, right) = (range.start + leaves, range.end + leaves);
    for level in 1..=leaves.trailing_zeros() {
        let is_cut = |edge: usize| (edge >> level) << level != edge;
        if is_cut(left) {
            visit(left >> level);
        }
        if is_cut(right) && !(is_cut(left) && left >> level == right >> level) {
            visit(right >> level);
        }
    }
}

pub(crate) struct Profile {
    leaves: usize,
    /// For each node, a height that all its sections reach, and the greatest that any does.
    nodes: Vec<(u64, u64)>,
}

impl Profile {
    pub(crate) fn flat(sections: usize) -> Self {
        let leaves = sections.next_power_of_two();
        Self { leaves, nodes: vec![(0, 0); 2 * leaves] }
    }

    pub(crate) fn from_heights(heights: &[u64]) -> Self {
        let Self { leaves, mut nodes } = Self::flat(heights.len());
        for (leaf, &height) in nodes[leaves..].iter_mut().zip(heights) {
            leaf.1 = height;
        }
        for node in (1..leaves).rev() {
            nodes[node].1 = nodes[2 * node].1.max(nodes[2 * node + 1].1);
        }
        Self { leaves, nodes }
    }

    /// Lifts the sections that are lower than `height`.
    pub(crate) fn raise(&mut self, sections: Range<usize>, height: u64) {
        let nodes = &mut self.nodes;
        for_each_cover(self.leaves, sections.clone(), |node| {
            nodes[node] = (nodes[node].0.max(height), nodes[node].1.max(height));
        });
        for_each_straddler(self.leaves, sections, |node| nodes[node].1 = nodes[node].1.max(height));
    }

    pub(crate) fn highest(&self, sections: Range<usize>) -> u64 {
        let mut highest = 0;
        for_each_cover(self.leaves, sections.clone(), |node| highest = highest.max(self.nodes[node].1));
        for_each_straddler(self.leaves, sections, |node| highest = highest.max(self.nodes[node].0));
        highest
    }
}
