//! Plain enumeration, which shares no reasoning with the other engines.
//!
//! First fit in the order of a best plan's offsets puts no buffer higher than that plan does, so
//! trying every order is exact. Where windows can interlock that fails, and every offset is tried.

use super::Problem;
use super::arena;
use super::greedy::{Order, Rule};
use super::instance::{Instance, Packing};
use crate::budget::{Budget, Meter};
use crate::driver::run::Run;
use crate::{BoundBy, Error};

/// A space up to this power of ten is walked to its end even when a plan has met the formula bound.
const WALKED_IN_FULL: f64 = 5.0;
/// A space from this power of ten up gets a note.
const REMARKABLE: f64 = 7.0;
/// Each is a level of recursion, and long before this many no second plan would be reached.
const MOST_ITEMS: usize = 2000;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let start = |stretch: &Instance, _, budget: &Budget| Rule::first_fit(Order::Size, stretch, budget);
    arena::solve(run, start, |arena| {
        let mut stretches: Vec<usize> = (0..arena.stretches().len()).collect();
        stretches.sort_by_key(|&stretch| std::cmp::Reverse(arena.packing(stretch).peak));
        let mut largest = 0.0_f64;
        for stretch in stretches {
            let (instance, mut best) = (&arena.stretches()[stretch], arena.packing(stretch).clone());
            let digits = space_digits(instance, best.peak);
            largest = largest.max(digits);
            let is_walked_in_full = digits <= WALKED_IN_FULL && arena.capacity().is_none();
            let goal = if is_walked_in_full { 0 } else { arena.goal() };
            if !run.is_infeasible() && enumerate(instance, &mut best, goal, arena.budget()) {
                arena.raise_bound(instance, best.peak, BoundBy::Enumeration);
            }
            arena.improve(stretch, best);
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
pub(super) fn space_digits(instance: &Instance, peak: u64) -> f64 {
    let free = instance.items.iter().filter(|item| item.pin.is_none());
    if instance.can_interlock() {
        let unit = instance.unit();
        free.map(|item| (((peak - item.size) / unit.max(item.alignment) + 1) as f64).log10()).sum()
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
    let (offsets, unit) = (best.offsets.clone(), instance.unit());
    let mut walk =
        Walk { instance, order, offsets, unit, ceiling: best.peak, best, goal, meter: budget.meter() };
    if instance.can_interlock() { walk.every_offset(pinned) } else { walk.every_order(pinned) }
}

struct Walk<'a> {
    instance: &'a Instance,
    /// The placed items come first.
    order: Vec<usize>,
    offsets: Vec<u64>,
    unit: u64,
    /// The peak of the first plan.
    ceiling: u64,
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

    fn every_offset(&mut self, turn: usize) -> bool {
        let Some(&index) = self.order.get(turn) else {
            return self.record();
        };
        let item = &self.instance.items[index];
        let step = self.unit.max(item.alignment);
        (0..=(self.ceiling - item.size) / step).all(|steps| {
            self.offsets[index] = steps * step;
            self.tick(turn) && (self.clash(turn, steps * step).is_some() || self.every_offset(turn + 1))
        })
    }
}
