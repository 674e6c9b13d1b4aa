//! Constraints that one piece lies below another, and the range of offsets that they leave each item.
//!
//! Where gap windows interlock the constraints can form cycles, so this is a longest-path problem
//! with rounding up to alignments. It is solved in integers, one constraint at a time.

use std::collections::VecDeque;

use num_integer::Integer;

use crate::budget::Meter;
use crate::place::model::instance::{Instance, Item, Piece};

/// Items taken from the queue for one unit of work.
const STEPS_PER_WORK: u64 = 64;

/// The offset of `upper` is at least that of `lower` plus `distance`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Precedence {
    pub(super) lower: usize,
    pub(super) upper: usize,
    pub(super) distance: i64,
}

impl Precedence {
    /// One item's piece ends where the other's starts, or below that.
    pub(super) fn new((lower, below): (usize, Piece), (upper, above): (usize, Piece)) -> Self {
        Self { lower, upper, distance: below.high as i64 - above.low as i64 }
    }

    pub(super) fn holds_in(&self, offsets: &[u64]) -> bool {
        offsets[self.lower].saturating_add_signed(self.distance) <= offsets[self.upper]
    }
}

/// The two ways to keep apart each pair of pieces that are live together.
pub(super) fn alternatives(instance: &Instance) -> Vec<[Precedence; 2]> {
    let mut pieces: Vec<(usize, Piece)> = Vec::new();
    for item in 0..instance.len() {
        pieces.extend(instance.pieces_of(item).iter().map(|&piece| (item, piece)));
    }
    pieces.sort_by_key(|(_, piece)| piece.first);
    let mut pairs = Vec::new();
    for (position, &one) in pieces.iter().enumerate() {
        for &other in pieces[position + 1..].iter().take_while(|(_, piece)| piece.first < one.1.end) {
            let mut pair = [Precedence::new(one, other), Precedence::new(other, one)];
            pair.sort_unstable();
            pairs.push(pair);
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

/// An upper bound on the length of [`alternatives`], without listing them.
pub(super) fn count_alternatives(instance: &Instance) -> u64 {
    let mut starting = vec![0_u64; instance.section_count()];
    for piece in instance.pieces() {
        starting[piece.first as usize] += 1;
    }
    let live = instance.totals(|_, _| 1);
    starting.iter().zip(live).map(|(new, live)| new * (live - new) + new * new.saturating_sub(1) / 2).sum()
}

/// After anything but `Consistent`, the constraint must be undone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Propagation {
    Consistent,
    Conflict,
    OutOfBudget,
}

enum Change {
    Added(Precedence),
    Lowest(usize, u64),
    Highest(usize, u64),
}

pub(super) struct Precedences {
    items: Vec<Item>,
    /// These offsets meet all the constraints, and no lower ones do.
    pub(super) lowest: Vec<u64>,
    pub(super) highest: Vec<u64>,
    /// For each item, the constraints in which it is the lower, and the upper.
    outgoing: Vec<Vec<Precedence>>,
    incoming: Vec<Vec<Precedence>>,
    trail: Vec<Change>,
    queue: VecDeque<usize>,
    steps: u64,
}

impl Precedences {
    /// Without constraints. `None` if some item alone passes the capacity.
    pub(super) fn new(instance: &Instance, capacity: u64) -> Option<Self> {
        let capacity = capacity.min(i64::MAX as u64);
        let (mut lowest, mut highest) = (Vec::new(), Vec::new());
        for item in &instance.items {
            let room = capacity.checked_sub(item.size + item.pin.unwrap_or(0))?;
            lowest.push(item.pin.unwrap_or(0));
            highest.push(item.pin.unwrap_or(item.aligned_down(room)));
        }
        Some(Self {
            items: instance.items.clone(),
            lowest,
            highest,
            outgoing: vec![Vec::new(); instance.len()],
            incoming: vec![Vec::new(); instance.len()],
            trail: Vec::new(),
            queue: VecDeque::new(),
            steps: 0,
        })
    }

    /// The bytes to spare if the constraint were added; `None` if the ranges rule it out.
    pub(super) fn slack(&self, precedence: &Precedence) -> Option<u64> {
        let least = self.lowest[precedence.lower].saturating_add_signed(precedence.distance);
        self.highest[precedence.upper].checked_sub(least)
    }

    pub(super) fn mark(&self) -> usize {
        self.trail.len()
    }

    pub(super) fn undo(&mut self, mark: usize) {
        for change in self.trail.drain(mark..).rev() {
            match change {
                Change::Added(precedence) => {
                    self.outgoing[precedence.lower].pop();
                    self.incoming[precedence.upper].pop();
                }
                Change::Lowest(item, old) => self.lowest[item] = old,
                Change::Highest(item, old) => self.highest[item] = old,
            }
        }
    }

    pub(super) fn add(&mut self, precedence: Precedence, meter: &mut Meter) -> Propagation {
        self.trail.push(Change::Added(precedence));
        self.outgoing[precedence.lower].push(precedence);
        self.incoming[precedence.upper].push(precedence);
        match self.push_up(precedence, meter) {
            Propagation::Consistent => self.push_down(precedence, meter),
            other => other,
        }
    }

    fn step(&mut self, meter: &mut Meter) -> bool {
        self.steps += 1;
        !self.steps.is_multiple_of(STEPS_PER_WORK) || meter.tick()
    }

    /// A cycle may gain one byte a lap, with terabytes to go. But the constraints among the items
    /// that rise repeat with the least common multiple of their alignments, so if the first item
    /// rises by that much more, it would rise for ever.
    fn push_up(&mut self, added: Precedence, meter: &mut Meter) -> Propagation {
        let (mut period, mut first_offset) = (1_u64, None);
        self.queue.clear();
        self.queue.push_back(added.lower);
        while let Some(lower) = self.queue.pop_front() {
            if !self.step(meter) {
                return Propagation::OutOfBudget;
            }
            for precedence in &self.outgoing[lower] {
                if precedence.holds_in(&self.lowest) {
                    continue;
                }
                let (upper, item) = (precedence.upper, &self.items[precedence.upper]);
                let least = self.lowest[lower].saturating_add_signed(precedence.distance);
                if least > self.highest[upper] {
                    return Propagation::Conflict;
                }
                self.trail.push(Change::Lowest(upper, self.lowest[upper]));
                self.lowest[upper] = item.aligned(least);
                if item.alignment > 1 && period < u64::MAX {
                    period = (period / period.gcd(&item.alignment)).saturating_mul(item.alignment);
                }
                if upper == added.upper {
                    let first = *first_offset.get_or_insert(self.lowest[upper]);
                    if self.lowest[upper] - first >= period {
                        return Propagation::Conflict;
                    }
                }
                if !self.queue.contains(&upper) {
                    self.queue.push_back(upper);
                }
            }
        }
        Propagation::Consistent
    }

    /// Cannot fail, since the lowest offsets meet all the constraints.
    fn push_down(&mut self, added: Precedence, meter: &mut Meter) -> Propagation {
        self.queue.push_back(added.upper);
        while let Some(upper) = self.queue.pop_front() {
            if !self.step(meter) {
                return Propagation::OutOfBudget;
            }
            for precedence in &self.incoming[upper] {
                if precedence.holds_in(&self.highest) {
                    continue;
                }
                let lower = precedence.lower;
                let most = self.highest[upper].saturating_add_signed(-precedence.distance);
                self.trail.push(Change::Highest(lower, self.highest[lower]));
                self.highest[lower] = self.items[lower].aligned_down(most);
                if !self.queue.contains(&lower) {
                    self.queue.push_back(lower);
                }
            }
        }
        Propagation::Consistent
    }
}
