//! One pass from the first node to the last that keeps at most so many labels at a time.
//!
//! A label goes when its bound reaches the plan to beat, or when another at its node is nowhere
//! later. Neither loses a better plan. Labels past the width go too, and the least of their bounds
//! is then what the pass has proved: with none, it is the exact dynamic programme.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::history::{History, Link};
use super::labels::Labels;
use crate::budget::{Budget, Meter};

/// The labels of a node that one is compared with. Keeping a dominated label costs only time.
const MOST_COMPARISONS: usize = 200;
const NO_LABEL: u32 = u32::MAX;

/// Four passes at once stay under a gibibyte.
const MOST_LABEL_BYTES: usize = 112 << 20;
const MOST_TRAIL_BYTES: usize = 64 << 20;
/// A unit of work is the expansion of a label, or a pass over this many more numbers.
const NUMBERS_PER_WORK: usize = 512;

/// The ranking of the pass that becomes the exact dynamic programme.
pub(super) const EXACT: Ranking = Ranking { softness: 0.8, most_per_node: usize::MAX };
/// No one ranking is best on all kinds of stream.
pub(super) const RANKINGS: [Ranking; 3] =
    [Ranking { softness: 0.3, most_per_node: 2 }, Ranking { softness: 0.125, most_per_node: 1 }, EXACT];

/// How a beam ranks labels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ranking {
    /// The score is the sum of `(softness / (softness + slack))^8` over the slack that each stream and each
    /// resource has left against the plan to beat. With little softness only the tightest counts.
    /// This is the softness as a part of that plan's cycles.
    pub(super) softness: f32,
    /// Few labels per node spread the beam over more nodes.
    pub(super) most_per_node: usize,
}

#[derive(Clone)]
pub(super) struct Beam {
    pub(super) ranking: Ranking,
    /// Cut to what memory allows.
    pub(super) width: usize,
    /// From a known bound to the cycles of the plan to beat.
    pub(super) gap: Range<u32>,
}

/// The widest pass that memory allows; 0 if there is none.
pub(super) fn most_width(labels: &Labels) -> usize {
    let label_bytes = 4 * labels.label_length() + 2 * size_of::<Entry>();
    MOST_LABEL_BYTES / label_bytes / (labels.stream_count() + 1)
}

pub(super) struct Found {
    /// The cycles and turns of the best plan that beats the one given.
    pub(super) best: Option<(u32, Vec<usize>)>,
    /// No plan has fewer cycles.
    pub(super) bound: u32,
}

/// What is known of a label beside its row.
#[derive(Clone, Copy)]
struct Entry {
    score: f32,
    bound: u32,
    row: u32,
    /// The history up to its last turn, which is `stream`'s.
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
    labels: &'a Labels,
    beam: Beam,
    rows: Rows,
    history: History,
    /// The labels that survived the last turn, best first.
    kept: Vec<Entry>,
    /// Their successors, which compete for the width.
    pool: Vec<Entry>,
    best: Option<(u32, Vec<usize>)>,
    /// The least bound of a label that went for lack of room.
    least_dropped: u32,
    /// By node: the first and last of its kept labels, which `followers` chains.
    nodes: FxHashMap<u64, (u32, u32)>,
    followers: Vec<u32>,
    candidates: Vec<(usize, u32)>,
    starts: Vec<u32>,
    meter: Meter<'a>,
}

impl Beam {
    pub(super) fn run(self, labels: &Labels, budget: &Budget) -> Found {
        let Range { start: bound, end: to_beat } = self.gap;
        let mut pass = Pass {
            labels,
            beam: Self { width: self.width.min(most_width(labels)), ..self },
            rows: Rows { numbers: labels.root(), length: labels.label_length(), free: Vec::new() },
            history: History::new(),
            kept: vec![Entry { score: 0.0, bound, row: 0, parent: Link::default(), stream: None }],
            pool: Vec::new(),
            best: None,
            least_dropped: u32::MAX,
            nodes: FxHashMap::default(),
            followers: Vec::new(),
            candidates: Vec::new(),
            starts: Vec::new(),
            meter: budget.meter(),
        };
        while !pass.kept.is_empty() && pass.advance() && pass.select() {
            pass.history.collect(&mut pass.kept, |entry| &mut entry.parent);
            if pass.history.len() * History::BYTES_PER_LINK > MOST_TRAIL_BYTES {
                break;
            }
        }
        let open = pass.kept.iter().chain(&pass.pool).map(|entry| entry.bound);
        let reached = pass.best.as_ref().map_or(to_beat, |&(cycles, _)| cycles);
        Found { bound: open.fold(pass.least_dropped.min(reached), u32::min), best: pass.best }
    }
}

impl Pass<'_> {
    /// Puts the successors of the kept labels in the pool. Says whether the budget lasted.
    fn advance(&mut self) -> bool {
        let work = 1 + (self.labels.stream_count() * self.rows.length / NUMBERS_PER_WORK) as u64;
        while let Some(&entry) = self.kept.last() {
            if !self.meter.tick_by(work) {
                return false;
            }
            self.expand(entry);
            self.kept.pop();
        }
        true
    }

    fn expand(&mut self, entry: Entry) {
        let (labels, to_beat) = (self.labels, self.beam.gap.end);
        let softness = self.beam.ranking.softness * to_beat as f32;
        let parent = entry.stream.map_or(entry.parent, |stream| self.history.extend(entry.parent, stream));
        labels.candidates(self.rows.get(entry.row), &mut self.candidates);
        if self.candidates.is_empty() {
            let cycles = labels.forced_total(self.rows.get(entry.row));
            if cycles < self.best.as_ref().map_or(to_beat, |&(least, _)| least) {
                self.best = Some((cycles, self.history.turns_to(parent)));
            }
            self.rows.free.push(entry.row);
        }
        while let Some((stream, _)) = self.candidates.pop() {
            let row = if self.candidates.is_empty() { entry.row } else { self.rows.copy(entry.row) };
            let label = self.rows.get_mut(row);
            labels.take_turn(label, stream);
            let mut score = 0.0;
            let bound = labels.bound(label, &mut self.starts, |end| {
                score += (softness / (softness + (to_beat as f32 - end).max(0.0))).powi(8);
            });
            if bound < to_beat {
                self.pool.push(Entry {
                    score,
                    bound: bound.max(entry.bound),
                    row,
                    parent,
                    stream: Some(stream as u8),
                });
            } else {
                self.rows.free.push(row);
            }
        }
    }

    /// Keeps the best of the pool that none dominates. Says whether the budget lasted.
    fn select(&mut self) -> bool {
        // A score is never negative, so its bits order as it does.
        self.pool.sort_unstable_by_key(|entry| entry.score.to_bits());
        self.nodes.clear();
        self.followers.clear();
        let mut comparisons = 0;
        for index in 0..self.pool.len() {
            let entry = self.pool[index];
            if !self.admit(entry, &mut comparisons) {
                self.rows.free.push(entry.row);
            }
            let work = comparisons * self.rows.length / NUMBERS_PER_WORK;
            if work > 0 {
                comparisons = 0;
                if !self.meter.tick_by(work as u64) {
                    return false;
                }
            }
        }
        self.pool.clear();
        true
    }

    fn admit(&mut self, entry: Entry, comparisons: &mut usize) -> bool {
        let is_full = self.kept.len() >= self.beam.width;
        if is_full && entry.bound >= self.least_dropped {
            return false;
        }
        let (labels, label) = (self.labels, self.rows.get(entry.row));
        let (node, times) = (labels.node(label), labels.times(label));
        let key = FxBuildHasher.hash_one(node);
        let chain = self.nodes.get(&key).copied();
        let (mut kept_label, mut compared) = (chain.map_or(NO_LABEL, |(first, _)| first), 0);
        while kept_label != NO_LABEL && compared < MOST_COMPARISONS {
            *comparisons += 1;
            let other = self.rows.get(self.kept[kept_label as usize].row);
            let is_later = labels.times(other).iter().zip(times).fold(false, |later, (a, b)| later | (a > b));
            // Whatever follows this label can follow the other, and end no later.
            if labels.rules.dominance
                && !is_later
                && labels.forced_total(other) <= entry.bound
                && labels.node(other) == node
            {
                return false;
            }
            (kept_label, compared) = (self.followers[kept_label as usize], compared + 1);
        }
        if is_full || compared >= self.beam.ranking.most_per_node {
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
