//! One pass from the first node to the last that keeps at most so many labels at a time.
//!
//! A label goes when its bound reaches the plan to beat, or when another at its node is nowhere
//! later. Neither loses a better plan. Labels past the width go too, and the least of their bounds
//! is then what the pass has proved: with none, it is the exact dynamic programme.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::space::Space;
use super::trail::{Link, Trail};
use crate::budget::Budget;

/// The labels of a node that one is compared with. Keeping a dominated label costs only time.
const MOST_COMPARISONS: usize = 200;
const NO_LABEL: u32 = u32::MAX;

/// Which labels advance together, and so compete for the width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pace {
    /// All, by one turn. Labels of one node then always meet, which suits a proof.
    Turns,
    /// Those within so many cycles of the earliest. Labels are then judged on what they did with
    /// the same time, and gain nothing by putting slow work off.
    Cycles(u32),
}

/// How labels are ranked: by the sum of `1 / (aim - estimate + ease)^(2^sharpness)` over the
/// estimates of each stream's and each resource's end, so that the tightest counts most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Guide {
    pub(super) pace: Pace,
    pub(super) ease_cycles: f32,
    pub(super) sharpness: u32,
    pub(super) most_per_node: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub(super) guide: Guide,
    pub(super) width: usize,
    /// Only plans with fewer cycles are wanted.
    pub(super) to_beat: u32,
    /// No plan has fewer.
    pub(super) known_bound: u32,
    pub(super) most_trail_bytes: usize,
}

pub(super) struct Found {
    /// The cycles and turns of the best plan below `to_beat`.
    pub(super) best: Option<(u32, Vec<usize>)>,
    /// No plan has fewer cycles.
    pub(super) bound: u32,
}

/// What is known of a label beside its row.
#[derive(Clone, Copy)]
struct Entry {
    score: f32,
    bound: u32,
    now: u32,
    row: u32,
    /// The trail up to its last turn, which is `stream`'s.
    parent: Link,
    stream: Option<u8>,
}

/// The rows of the labels. One that is freed is used again.
struct Rows {
    numbers: Vec<u32>,
    length: usize,
    free: Vec<u32>,
}

impl Rows {
    fn get(&self, row: u32) -> &[u32] {
        &self.numbers[row as usize * self.length..][..self.length]
    }

    fn get_mut(&mut self, row: u32) -> &mut [u32] {
        &mut self.numbers[row as usize * self.length..][..self.length]
    }

    fn copy(&mut self, row: u32) -> u32 {
        let source = row as usize * self.length..(row as usize + 1) * self.length;
        match self.free.pop() {
            Some(free) => {
                self.numbers.copy_within(source, free as usize * self.length);
                free
            }
            None => {
                self.numbers.extend_from_within(source);
                (self.numbers.len() / self.length - 1) as u32
            }
        }
    }
}

struct Pass<'a> {
    space: &'a Space,
    sweep: Sweep,
    rows: Rows,
    trail: Trail,
    /// The labels that survived the last round, best first.
    kept: Vec<Entry>,
    /// Those that compete in this one.
    pool: Vec<Entry>,
    best: Option<(u32, Vec<usize>)>,
    /// The least bound of a label that went for lack of room.
    least_dropped: u32,
    /// By node: the first and last of its kept labels, which `followers` chains.
    nodes: FxHashMap<u64, (u32, u32)>,
    followers: Vec<u32>,
    candidates: Vec<(usize, u32)>,
    starts: Vec<u32>,
}

impl Sweep {
    pub(super) fn run(self, space: &Space, budget: &Budget) -> Found {
        let root = Entry {
            score: 0.0,
            bound: self.known_bound,
            now: 0,
            row: 0,
            parent: Link::default(),
            stream: None,
        };
        let mut pass = Pass {
            space,
            sweep: self,
            rows: Rows { numbers: space.root(), length: space.label_length(), free: Vec::new() },
            trail: Trail::new(),
            kept: vec![root],
            pool: Vec::new(),
            best: None,
            least_dropped: u32::MAX,
            nodes: FxHashMap::default(),
            followers: Vec::new(),
            candidates: Vec::new(),
            starts: Vec::new(),
        };
        while !pass.kept.is_empty() && pass.advance(budget) && pass.select(budget) {
            pass.trail.collect(&mut pass.kept, |entry| &mut entry.parent);
            if pass.trail.len() * Trail::BYTES_PER_LINK > self.most_trail_bytes {
                break;
            }
        }
        let open = pass.kept.iter().chain(&pass.pool).map(|entry| entry.bound);
        let reached = pass.best.as_ref().map_or(self.to_beat, |&(cycles, _)| cycles);
        Found { bound: open.fold(pass.least_dropped.min(reached), u32::min), best: pass.best }
    }
}

impl Pass<'_> {
    /// Moves the kept labels, or their successors, into the pool. Says whether the budget lasted.
    fn advance(&mut self, budget: &Budget) -> bool {
        let horizon = match self.sweep.guide.pace {
            Pace::Turns => u32::MAX,
            Pace::Cycles(cycles) => self.kept.iter().map(|entry| entry.now).min().unwrap_or(0) + cycles,
        };
        let mut meter = budget.meter();
        while let Some(&entry) = self.kept.last() {
            if entry.now >= horizon {
                self.pool.push(entry);
            } else if meter.tick() {
                self.expand(entry);
            } else {
                return false;
            }
            self.kept.pop();
        }
        true
    }

    fn expand(&mut self, entry: Entry) {
        let space = self.space;
        let parent = entry.stream.map_or(entry.parent, |stream| self.trail.extend(entry.parent, stream));
        space.candidates(self.rows.get(entry.row), &mut self.candidates);
        if self.candidates.is_empty() {
            let cycles = space.floor(self.rows.get(entry.row));
            if self.best.as_ref().is_none_or(|&(least, _)| cycles < least) {
                self.best = Some((cycles, self.trail.turns_to(parent)));
            }
            self.rows.free.push(entry.row);
        }
        while let Some((stream, _)) = self.candidates.pop() {
            let row = if self.candidates.is_empty() { entry.row } else { self.rows.copy(entry.row) };
            let label = self.rows.get_mut(row);
            space.take_turn(label, stream);
            let Sweep { guide, to_beat, .. } = self.sweep;
            let mut score = 0.0;
            let bound = space.bound(label, &mut self.starts, |estimate| {
                let nearness = guide.ease_cycles / ((to_beat as f32 - estimate).max(0.0) + guide.ease_cycles);
                score += (0..guide.sharpness).fold(nearness, |power, _| power * power);
            });
            if bound < to_beat {
                let (bound, now) = (bound.max(entry.bound), Space::now(label));
                self.pool.push(Entry { score, bound, now, row, parent, stream: Some(stream as u8) });
            } else {
                self.rows.free.push(row);
            }
        }
    }

    /// Keeps the best of the pool that none dominates. Says whether the budget lasted.
    fn select(&mut self, budget: &Budget) -> bool {
        const LABELS_PER_POLL: usize = 4096;
        // A score is never negative, so its bits order as it does.
        self.pool.sort_unstable_by_key(|entry| u64::from(entry.score.to_bits()) << 32 | u64::from(entry.now));
        self.nodes.clear();
        self.followers.clear();
        for index in 0..self.pool.len() {
            if index % LABELS_PER_POLL == LABELS_PER_POLL - 1 && budget.is_spent() {
                return false;
            }
            let entry = self.pool[index];
            if !self.admit(entry) {
                self.rows.free.push(entry.row);
            }
        }
        self.pool.clear();
        true
    }

    fn admit(&mut self, entry: Entry) -> bool {
        let is_full = self.kept.len() >= self.sweep.width;
        if is_full && entry.bound >= self.least_dropped {
            return false;
        }
        let (space, label) = (self.space, self.rows.get(entry.row));
        let (node, times) = (space.node(label), space.times(label));
        let key = FxBuildHasher.hash_one(node);
        let chain = self.nodes.get(&key).copied();
        let (mut rival, mut rivals) = (chain.map_or(NO_LABEL, |(first, _)| first), 0);
        while rival != NO_LABEL && rivals < MOST_COMPARISONS {
            let other = self.rows.get(self.kept[rival as usize].row);
            let is_later = space.times(other).iter().zip(times).fold(false, |later, (a, b)| later | (a > b));
            // Whatever follows this label can follow the other, and end no later.
            if !is_later && space.floor(other) <= entry.bound && space.node(other) == node {
                return false;
            }
            (rival, rivals) = (self.followers[rival as usize], rivals + 1);
        }
        if is_full || rivals >= self.sweep.guide.most_per_node {
            self.least_dropped = self.least_dropped.min(entry.bound);
            return false;
        }
        let index = self.kept.len() as u32;
        if let Some((_, last)) = chain {
            self.followers[last as usize] = index;
        }
        self.nodes.insert(key, (chain.map_or(index, |(first, _)| first), index));
        self.followers.push(NO_LABEL);
        self.kept.push(entry);
        true
    }
}
