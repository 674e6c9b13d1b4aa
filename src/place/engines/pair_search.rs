//! The pair search: a complete search for a plan within a capacity that branches on which of two
//! pieces lies below the other. Unlike the valley search, it covers gap windows that interlock.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::answer::{Answer, luby};
use super::precedences::{Precedence, Precedences, Propagation, alternatives, count_alternatives};
use crate::budget::{Budget, Meter};
use crate::place::model::instance::{Instance, Piece};

/// Switches off the test that the pieces of each section fit.
pub(super) const SECTION_CHECK: &str = "pair-sections";
/// Every node looks at all pairs.
const MOST_PAIRS: u64 = 200_000;
const PAIRS_PER_WORK: usize = 200;
/// Of the shortest descent between two restarts.
const FAILURES_PER_DESCENT: u64 = 50;

/// A node whose first branch is being tried.
struct Frame {
    pair: usize,
    /// The order that is left to try.
    second: Precedence,
    trail_mark: usize,
    decided_mark: usize,
}

pub(super) struct PairSearch {
    instance: Instance,
    capacity: u64,
    pairs: Vec<[Precedence; 2]>,
    /// The pieces of each section, with their items.
    sections: Vec<Vec<(usize, Piece)>>,
    /// `None` once the capacity is refuted.
    precedences: Option<Precedences>,
    /// The pairs that have an order, as a trail and as flags.
    decided: Vec<usize>,
    is_decided: Vec<bool>,
    frames: Vec<Frame>,
    /// The branch that is to be entered next.
    pending: Option<(usize, Precedence)>,
    /// How often each item took part in a failure, plus 1.
    weights: Vec<f64>,
    restarts: u64,
    failures: u64,
    rng: ChaCha8Rng,
}

impl PairSearch {
    /// `None` if there are too many pairs.
    pub(super) fn new(instance: &Instance, capacity: u64, rng: ChaCha8Rng) -> Option<Self> {
        if count_alternatives(instance) > MOST_PAIRS {
            return None;
        }
        let mut sections = vec![Vec::new(); instance.section_count()];
        for item in 0..instance.len() {
            for &piece in instance.pieces_of(item) {
                sections[piece.sections()].iter_mut().for_each(|section| section.push((item, piece)));
            }
        }
        let pairs = alternatives(instance);
        Some(Self {
            instance: instance.clone(),
            capacity,
            is_decided: vec![false; pairs.len()],
            pairs,
            sections,
            precedences: Precedences::new(instance, capacity),
            decided: Vec::new(),
            frames: Vec::new(),
            pending: None,
            weights: vec![1.0; instance.len()],
            restarts: 0,
            failures: 0,
            rng,
        })
    }

    /// Starts again at another capacity.
    pub(super) fn set_capacity(&mut self, capacity: u64) {
        self.capacity = capacity;
        self.precedences = Precedences::new(&self.instance, capacity);
        self.pending = None;
        self.frames.clear();
        self.forget_decisions(0);
    }

    pub(super) fn run(&mut self, budget: &Budget) -> Answer {
        let (mut meter, checks_sections) = (budget.meter(), budget.is_on(SECTION_CHECK));
        while let Some(mut precedences) = self.precedences.take() {
            let propagation = match self.propagate(&mut precedences, &mut meter) {
                Propagation::Consistent if checks_sections => self.check_sections(&precedences),
                other => other,
            };
            let answer = match propagation {
                Propagation::OutOfBudget => Some(Answer::Paused),
                Propagation::Consistent => self.branch(&precedences),
                Propagation::Conflict if self.frames.is_empty() => break,
                Propagation::Conflict => {
                    self.backtrack(&mut precedences);
                    None
                }
            };
            self.precedences = Some(precedences);
            if let Some(answer) = answer {
                return answer;
            }
        }
        Answer::Refuted((0..self.instance.len()).collect())
    }

    fn forget_decisions(&mut self, mark: usize) {
        for pair in self.decided.drain(mark..) {
            self.is_decided[pair] = false;
        }
    }

    /// Goes on to the second branch of the last open node, or restarts.
    fn backtrack(&mut self, precedences: &mut Precedences) {
        self.failures += 1;
        // What was derived before the first open node holds for good, so a restart keeps it.
        let is_restart = self.frames.len() > 1 && self.failures >= FAILURES_PER_DESCENT * luby(self.restarts);
        if is_restart {
            self.frames.truncate(1);
            (self.restarts, self.failures) = (self.restarts + 1, 0);
        }
        if let Some(frame) = self.frames.pop() {
            precedences.undo(frame.trail_mark);
            self.forget_decisions(frame.decided_mark);
            self.pending = (!is_restart).then_some((frame.pair, frame.second));
        }
    }

    fn decide(
        &mut self,
        (pair, order): (usize, Precedence),
        precedences: &mut Precedences,
        meter: &mut Meter,
    ) -> Propagation {
        let mark = precedences.mark();
        let propagation = precedences.add(order, meter);
        match propagation {
            Propagation::Consistent => {
                self.is_decided[pair] = true;
                self.decided.push(pair);
            }
            Propagation::Conflict => {
                self.weights[order.lower] += 1.0;
                self.weights[order.upper] += 1.0;
            }
            Propagation::OutOfBudget => precedences.undo(mark),
        }
        propagation
    }

    /// Enters the pending branch, and then orders each pair that has only one order left.
    fn propagate(&mut self, precedences: &mut Precedences, meter: &mut Meter) -> Propagation {
        if let Some(branch) = self.pending {
            match self.decide(branch, precedences, meter) {
                Propagation::Consistent => self.pending = None,
                other => return other,
            }
        }
        loop {
            if !meter.tick_by(1 + (self.pairs.len() / PAIRS_PER_WORK) as u64) {
                return Propagation::OutOfBudget;
            }
            let decided_before = self.decided.len();
            for pair in 0..self.pairs.len() {
                if self.is_decided[pair] {
                    continue;
                }
                let forced = match self.pairs[pair] {
                    [one, other] if precedences.slack(&one).is_none() => other,
                    [one, other] if precedences.slack(&other).is_none() => one,
                    _ => continue,
                };
                match self.decide((pair, forced), precedences, meter) {
                    Propagation::Consistent => {}
                    other => return other,
                }
            }
            if self.decided.len() == decided_before {
                return Propagation::Consistent;
            }
        }
    }

    /// In each section, the pieces that start at or above a level must fit between that level and
    /// their highest top; and the same upside down.
    fn check_sections(&mut self, precedences: &Precedences) -> Propagation {
        let mut ranges = Vec::new();
        for section in &self.sections {
            ranges.clear();
            for &(item, piece) in section {
                let bottom = precedences.lowest[item] + piece.low;
                let top = precedences.highest[item] + piece.high;
                ranges.push((bottom, top, piece.bytes()));
            }
            let fits_upwards = fit_above_each_bottom(&mut ranges);
            for range in &mut ranges {
                *range = (self.capacity - range.1, self.capacity - range.0, range.2);
            }
            if !fits_upwards || !fit_above_each_bottom(&mut ranges) {
                for &(item, _) in section {
                    self.weights[item] += 2.0 / section.len() as f64;
                }
                return Propagation::Conflict;
            }
        }
        Propagation::Consistent
    }

    /// Opens a node on a pair that overlaps at the lowest offsets, preferring little slack and many
    /// failures. If no pair overlaps, those offsets are a plan.
    fn branch(&mut self, precedences: &Precedences) -> Option<Answer> {
        let slack = |order: &Precedence| precedences.slack(order).unwrap_or(0) as f64 + 1.0;
        let mut best = None;
        for (pair, &[one, other]) in self.pairs.iter().enumerate() {
            if one.holds_in(&precedences.lowest) || other.holds_in(&precedences.lowest) {
                continue;
            }
            let score = (slack(&one) + slack(&other)) / (self.weights[one.lower] + self.weights[one.upper]);
            if best.is_none_or(|(least, _)| score < least) {
                best = Some((score, pair));
            }
        }
        let Some((_, pair)) = best else {
            return Some(Answer::Fits(self.instance.packing(precedences.lowest.clone())));
        };
        let [mut first, mut second] = self.pairs[pair];
        let noise = if self.restarts == 0 { 1.0 } else { self.rng.random_range(0.7..1.4) };
        if slack(&first) * noise < slack(&second) {
            (first, second) = (second, first);
        }
        self.frames.push(Frame {
            pair,
            second,
            trail_mark: precedences.mark(),
            decided_mark: self.decided.len(),
        });
        self.pending = Some((pair, first));
        None
    }
}

/// Of pieces that are live together, given as (lowest bottom, highest top, bytes).
fn fit_above_each_bottom(ranges: &mut [(u64, u64, u64)]) -> bool {
    ranges.sort_unstable_by_key(|range| range.0);
    let (mut highest_top, mut total) = (0, 0);
    for &(bottom, top, bytes) in ranges.iter().rev() {
        highest_top = highest_top.max(top);
        total += bytes;
        if total > highest_top - bottom {
            return false;
        }
    }
    true
}
