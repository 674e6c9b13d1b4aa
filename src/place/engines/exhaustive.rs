//! Plain enumeration, which shares no reasoning with the other engines.
//!
//! First fit in the order of a best plan's offsets puts no buffer higher than that plan does, so
//! trying every order is exact. Where windows can interlock that fails, and both orders of
//! every pair of pieces are tried.

use super::precedences::{Precedence, Precedences, Propagation, alternatives, count_alternatives};
use crate::Error;
use crate::budget::{Budget, Meter};
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::place::engines::arena;
use crate::place::engines::greedy::{Order, Rule};
use crate::place::model::instance::{Instance, Packing};
use crate::place::problem::Problem;

/// A space up to this power of ten is walked to its end even when a plan has met the formula bound.
const WALKED_IN_FULL: f64 = 5.0;
/// A space from this power of ten up gets a note.
const REMARKABLE: f64 = 7.0;
/// Each is a level of recursion, and long before this many no second plan would be reached.
const MOST_ITEMS: usize = 2000;
const MOST_PAIRS: u64 = 10_000;

pub(crate) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let start = |component: &Instance, _, budget: &Budget| Rule::first_fit(Order::Size, component, budget);
    arena::solve(run, start, |arena| {
        let mut components: Vec<usize> = (0..arena.components().len()).collect();
        components.sort_by_key(|&component| std::cmp::Reverse(arena.packing(component).peak));
        let mut largest = 0.0_f64;
        for component in components {
            let (instance, mut best) = (&arena.components()[component], arena.packing(component).clone());
            let digits = space_digits(instance);
            largest = largest.max(digits);
            let is_walked_in_full = digits <= WALKED_IN_FULL && arena.capacity().is_none();
            let goal = if is_walked_in_full { 0 } else { arena.goal() };
            if !run.is_infeasible() && enumerate(instance, &mut best, goal, arena.budget()) {
                arena.raise_bound(instance, best.peak, Evidence::Enumeration);
            }
            arena.improve(component, best);
        }
        if largest >= REMARKABLE && arena.worst().is_some() {
            run.note_unfinished_enumeration(format_args!(
                "about 10^{largest:.0} plans for one stretch of time"
            ));
        }
        Ok(())
    })
}

/// The number of plans, as a power of ten.
fn space_digits(instance: &Instance) -> f64 {
    let free = instance.items.iter().filter(|item| item.pin.is_none());
    if instance.can_interlock() {
        count_alternatives(instance) as f64 * std::f64::consts::LOG10_2
    } else {
        (1..=free.count()).map(|choices| (choices as f64).log10()).sum()
    }
}

/// Lowers `best` until it is within `goal`. Says whether it went through every plan.
pub(super) fn enumerate(instance: &Instance, best: &mut Packing, goal: u64, budget: &Budget) -> bool {
    if best.peak <= goal || instance.len() > MOST_ITEMS {
        return false;
    }
    let (mut order, free): (Vec<usize>, Vec<usize>) =
        (0..instance.len()).partition(|&item| instance.items[item].pin.is_some());
    let pinned = order.len();
    order.extend(free);
    let first_peak = best.peak;
    let mut walk = Walk { instance, order, offsets: best.offsets.clone(), best, goal, meter: budget.meter() };
    if !instance.can_interlock() {
        return walk.every_order(pinned);
    }
    count_alternatives(instance) <= MOST_PAIRS
        && Precedences::new(instance, first_peak)
            .is_some_and(|mut precedences| walk.every_pair_order(&alternatives(instance), &mut precedences))
}

struct Walk<'a> {
    instance: &'a Instance,
    /// The placed items come first.
    order: Vec<usize>,
    offsets: Vec<u64>,
    best: &'a mut Packing,
    goal: u64,
    meter: Meter<'a>,
}

impl Walk<'_> {
    /// If the item of this turn overlaps an earlier one at `offset`, the offset that clears that overlap.
    fn clash(&self, turn: usize, offset: u64) -> Option<u64> {
        self.order[..turn].iter().find_map(|&other| {
            let base = self.offsets[other];
            let mut meetings = self.instance.meetings(self.order[turn], other);
            let (own, theirs) = meetings.find(|(own, theirs)| {
                offset + own.low < base + theirs.high && base + theirs.low < offset + own.high
            })?;
            Some(base + theirs.high - own.low)
        })
    }

    fn record(&mut self) -> bool {
        let tops = self.instance.items.iter().zip(&self.offsets).map(|(item, offset)| offset + item.size);
        if tops.max().unwrap_or(0) < self.best.peak {
            *self.best = self.instance.packing(self.offsets.clone());
        }
        self.best.peak > self.goal
    }

    fn tick(&mut self, turn: usize) -> bool {
        self.meter.tick_by(1 + turn as u64 / 64)
    }

    fn every_order(&mut self, turn: usize) -> bool {
        if turn == self.order.len() {
            return self.record();
        }
        (turn..self.order.len()).all(|next| {
            self.order.swap(turn, next);
            let (item, mut offset) = (self.order[turn], 0);
            while let Some(clear) = self.clash(turn, offset) {
                offset = self.instance.items[item].aligned(clear);
            }
            self.offsets[item] = offset;
            let goes_on = self.tick(turn) && self.every_order(turn + 1);
            self.order.swap(turn, next);
            goes_on
        })
    }

    /// Orders that contradict each other, or pass the first plan's peak, are not followed further.
    fn every_pair_order(&mut self, pairs: &[[Precedence; 2]], precedences: &mut Precedences) -> bool {
        let Some((pair, later_pairs)) = pairs.split_first() else {
            self.offsets.clone_from(&precedences.lowest);
            return self.record();
        };
        for &order in pair {
            let mark = precedences.mark();
            let goes_on = match precedences.add(order, &mut self.meter) {
                Propagation::Consistent => {
                    self.meter.tick() && self.every_pair_order(later_pairs, precedences)
                }
                Propagation::Conflict => true,
                Propagation::OutOfBudget => false,
            };
            precedences.undo(mark);
            if !goes_on {
                return false;
            }
        }
        true
    }
}
