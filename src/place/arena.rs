//! What the engines for one arena share. Stretches of time between which no buffer lives on are
//! packed apart, and the peak is that of the worst.

use std::collections::BinaryHeap;
use std::time::Duration;

use super::instance::{Instance, Packing};
use super::{Bottleneck, Closest, Plan, Problem, bound, check};
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::{BoundBy, Cost, Error};

/// What the final check of a plan is expected to take.
const CHECK_TIME_PER_BUFFER: Duration = Duration::from_nanos(1000);
/// Larger plans are handed in only at the end.
const MOST_BUFFERS_FOR_PROGRESS: usize = 5000;

/// Raises the formula bound.
pub(super) fn prepare(run: &Run<Problem>) -> Result<(), Error> {
    let buffers = &run.problem().buffers;
    match bound::formula(buffers, &Instance::of_all(buffers)) {
        Some(bottleneck) => raise_bound(run, bottleneck, BoundBy::Formula),
        None => _ = run.raise_bound(0, BoundBy::Formula),
    }
    Ok(())
}

fn raise_bound(run: &Run<Problem>, bottleneck: Bottleneck, by: BoundBy) {
    let problem = run.problem();
    if !run.raise_bound(bottleneck.bytes, by) {
        return;
    }
    if let Some(capacity) = problem.capacity.filter(|&capacity| capacity < bottleneck.bytes) {
        let need = bottleneck.describe(&problem.buffers);
        run.prove_infeasible(format_args!("{need}, but the capacity is {capacity}"), by);
    }
    run.details(|details| details.bottleneck = Some(bottleneck));
}

/// The best packing so far of each stretch.
pub(super) struct Arena<'a> {
    run: &'a Run<'a, Problem>,
    stretches: &'a [Instance],
    packings: Vec<Packing>,
    /// The stretches that an engine may still improve, by peak. May hold peaks since improved.
    open: BinaryHeap<(u64, usize)>,
    budget: Budget,
    is_handed_in: bool,
}

/// Packs each stretch with `start`, which is told the peak that suffices, lets `improve` work on
/// them, and hands in the plan.
pub(super) fn solve<T>(
    run: &Run<Problem>,
    start: impl Fn(&Instance, u64, &Budget) -> Packing,
    improve: impl FnOnce(&mut Arena) -> T,
) -> T {
    let buffers = &run.problem().buffers;
    let reserve = CHECK_TIME_PER_BUFFER * buffers.len() as u32;
    let is_large = buffers.len() > MOST_BUFFERS_FOR_PROGRESS;
    let time = run.budget().time_left().saturating_sub(reserve.saturating_sub(Duration::from_millis(100)));
    let budget = if is_large { run.budget().with_time_cap(time) } else { run.budget().clone() };
    let stretches = Instance::of_all(buffers).into_stretches();
    let mut arena = Arena {
        run,
        stretches: &stretches,
        packings: Vec::new(),
        open: BinaryHeap::new(),
        budget,
        is_handed_in: false,
    };
    let goal = arena.goal();
    arena.packings = stretches.iter().map(|stretch| start(stretch, goal, &arena.budget)).collect();
    arena.open = arena.packings.iter().map(|packing| packing.peak).zip(0..).collect();
    arena.show_progress();
    let result = improve(&mut arena);
    arena.hand_in();
    result
}

impl<'a> Arena<'a> {
    pub(super) fn run(&self) -> &'a Run<'a, Problem> {
        self.run
    }

    /// The run's budget, less the time that the final check takes.
    pub(super) fn budget(&self) -> &Budget {
        &self.budget
    }

    pub(super) fn stretches(&self) -> &'a [Instance] {
        self.stretches
    }

    pub(super) fn packing(&self, stretch: usize) -> &Packing {
        &self.packings[stretch]
    }

    pub(super) fn capacity(&self) -> Option<u64> {
        self.run.problem().capacity
    }

    pub(super) fn bound(&self) -> u64 {
        self.run.lower_bound().and_then(Cost::as_u64).unwrap_or(0)
    }

    /// The peak below which nothing is gained: the capacity, or else the bound.
    pub(super) fn goal(&self) -> u64 {
        self.capacity().unwrap_or_else(|| self.bound().max(self.run.problem().enough))
    }

    /// The stretch that sets the peak, while that is above the goal and the capacity is not refuted.
    pub(super) fn worst(&mut self) -> Option<usize> {
        while self.open.peek().is_some_and(|&(peak, stretch)| peak != self.packings[stretch].peak) {
            self.open.pop();
        }
        let &(peak, stretch) = self.open.peek()?;
        (peak > self.goal() && !self.run.is_infeasible()).then_some(stretch)
    }

    /// Keeps the packing if it is lower.
    pub(super) fn improve(&mut self, stretch: usize, packing: Packing) {
        if packing.peak < self.packings[stretch].peak {
            self.open.push((packing.peak, stretch));
            self.packings[stretch] = packing;
            self.is_handed_in = false;
        }
    }

    /// Claims that the items of `core` alone need this many bytes.
    pub(super) fn raise_bound(&self, core: &Instance, bytes: u64, by: BoundBy) {
        let buffers = core.items.iter().map(|item| item.buffer);
        raise_bound(self.run, Bottleneck::new(&self.run.problem().buffers, buffers, bytes), by);
    }

    pub(super) fn show_progress(&mut self) {
        if self.run.problem().buffers.len() <= MOST_BUFFERS_FOR_PROGRESS {
            self.hand_in();
        }
    }

    fn hand_in(&mut self) {
        if std::mem::replace(&mut self.is_handed_in, true) {
            return;
        }
        let problem = self.run.problem();
        let mut offsets: Vec<u64> = problem.buffers.iter().map(|buffer| buffer.offset.unwrap_or(0)).collect();
        for (stretch, packing) in self.stretches.iter().zip(&self.packings) {
            for (item, &offset) in stretch.items.iter().zip(&packing.offsets) {
                offsets[item.buffer] = offset;
            }
        }
        let plan = Plan::new(offsets);
        let mut closest = None;
        if self
            .packings
            .iter()
            .all(|packing| problem.capacity.is_none_or(|capacity| packing.peak <= capacity))
        {
            self.run.offer(plan);
        } else if let Ok(metrics) = check::measure(problem, &plan) {
            closest = Some(Closest { peak: metrics.peak, offsets: plan.offsets });
        }
        self.run.details(|details| details.closest = closest);
    }
}
