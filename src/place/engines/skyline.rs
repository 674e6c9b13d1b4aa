//! The skyline rule: always fill the lowest stretch of the skyline, with the first buffer of a given
//! order that lies within it. If there is none, the stretch rises to its lower neighbour.
//!
//! It takes each buffer as solid for its whole life, and knows nothing of pins.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::budget::Budget;
use crate::place::engines::first_fit::{CLOCK_STRIDE, stack_rest};
use crate::place::model::instance::{Instance, Packing};
use crate::place::model::profile::for_each_cover;

const NONE: u32 = u32::MAX;

/// The unplaced items by first section. Each node has its least rank and its least end.
struct Waiting {
    leaves: usize,
    nodes: Vec<(u32, u32)>,
    /// The first leaf of each section.
    starts: Vec<u32>,
}

impl Waiting {
    fn new(instance: &Instance, order: &[usize]) -> Self {
        let leaves = order.len().next_power_of_two();
        let mut starts = vec![0; instance.section_count() + 1];
        for item in &instance.items {
            starts[item.first as usize + 1] += 1;
        }
        for section in 1..starts.len() {
            starts[section] += starts[section - 1];
        }
        let (mut nodes, mut next) = (vec![(NONE, NONE); 2 * leaves], starts.clone());
        for (rank, &index) in (0..).zip(order) {
            let item = &instance.items[index];
            nodes[leaves + next[item.first as usize] as usize] = (rank, item.end);
            next[item.first as usize] += 1;
        }
        let mut waiting = Self { leaves, nodes, starts };
        for node in (1..leaves).rev() {
            waiting.update(node);
        }
        waiting
    }

    /// Says whether the node changed.
    fn update(&mut self, node: usize) -> bool {
        let (left, right) = (self.nodes[2 * node], self.nodes[2 * node + 1]);
        let least = (left.0.min(right.0), left.1.min(right.1));
        std::mem::replace(&mut self.nodes[node], least) != least
    }

    /// Removes the item of least rank within these sections, and returns the rank.
    fn take(&mut self, sections: Range<usize>) -> Option<usize> {
        let mut best = (NONE, 0);
        let leaves = self.starts[sections.start] as usize..self.starts[sections.end] as usize;
        for_each_cover(self.leaves, leaves, |node| self.descend(node, sections.end as u32, &mut best));
        let (rank, mut node) = Some(best).filter(|best| best.0 != NONE)?;
        self.nodes[node] = (NONE, NONE);
        while node > 1 && self.update(node / 2) {
            node /= 2;
        }
        Some(rank as usize)
    }

    fn descend(&self, node: usize, end: u32, best: &mut (u32, usize)) {
        let (least_rank, least_end) = self.nodes[node];
        if least_rank >= best.0 || least_end > end {
            return;
        }
        if node >= self.leaves {
            *best = (least_rank, node);
            return;
        }
        let better = 2 * node + usize::from(self.nodes[2 * node].0 != least_rank);
        self.descend(better, end, best);
        self.descend(better ^ 1, end, best);
    }
}

/// A level stretch of the skyline, stored at its first section.
#[derive(Clone, Copy)]
struct Level {
    height: u64,
    end: u32,
    previous: u32,
}

struct Skyline {
    /// `end` is [`NONE`] where no stretch starts.
    levels: Vec<Level>,
    /// May hold stretches that have since changed.
    lowest: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Skyline {
    fn level(&self, first: u32) -> Option<&Level> {
        self.levels.get(first as usize)
    }

    fn set_end(&mut self, first: u32, end: u32) {
        self.levels[first as usize].end = end;
        if let Some(next) = self.levels.get_mut(end as usize) {
            next.previous = first;
        }
    }

    fn split(&mut self, first: u32, at: u32) {
        let level = self.levels[first as usize];
        self.levels[at as usize].height = level.height;
        self.set_end(at, level.end);
        self.set_end(first, at);
    }

    /// Joins the stretch with neighbours of the new height, and returns where the result starts.
    fn lift(&mut self, mut first: u32, height: u64) -> u32 {
        self.levels[first as usize].height = height;
        let Level { end, previous, .. } = self.levels[first as usize];
        for (left, right) in [(first, end), (previous, first)] {
            if [left, right].iter().all(|&side| self.level(side).is_some_and(|level| level.height == height))
            {
                let end = std::mem::replace(&mut self.levels[right as usize].end, NONE);
                self.set_end(left, end);
                first = left;
            }
        }
        first
    }

    fn queue(&mut self, first: u32) {
        self.lowest.push(Reverse((self.levels[first as usize].height, first)));
    }
}

/// `None` once a top passes `most`. If time runs out, the rest are stacked on top.
pub(super) fn pack(instance: &Instance, order: &[usize], most: u64, budget: &Budget) -> Option<Packing> {
    let mut waiting = Waiting::new(instance, order);
    let levels = vec![Level { height: 0, end: NONE, previous: NONE }; instance.section_count()];
    let mut skyline = Skyline { levels, lowest: BinaryHeap::new() };
    skyline.set_end(0, instance.section_count() as u32);
    skyline.queue(0);
    let (mut offsets, mut placed) = (vec![None; instance.len()], 0);
    while placed < instance.len()
        && let Some(Reverse((height, first))) = skyline.lowest.pop()
    {
        let level = skyline.levels[first as usize];
        if level.end == NONE || level.height != height {
            continue;
        }
        let Some(rank) = waiting.take(first as usize..level.end as usize) else {
            let walls = [level.previous, level.end].map(|side| skyline.level(side).map(|wall| wall.height));
            if skyline.lift(first, walls.into_iter().flatten().min()?) == first {
                skyline.queue(first);
            }
            continue;
        };
        let item = &instance.items[order[rank]];
        let offset = item.aligned(height);
        if offset + item.size > most {
            return None;
        }
        offsets[order[rank]] = Some(offset);
        if item.end < level.end {
            skyline.split(first, item.end);
            skyline.queue(item.end);
        }
        if first < item.first {
            skyline.split(first, item.first);
            skyline.queue(first);
        }
        if skyline.lift(item.first, offset + item.size) == item.first {
            skyline.queue(item.first);
        }
        placed += 1;
        if placed % CLOCK_STRIDE == 0 && budget.is_out_of_time() {
            break;
        }
    }
    Some(stack_rest(instance, offsets, order)).filter(|packing| packing.peak <= most)
}
