//! What the engines for one arena share. Components, the stretches of time between which no buffer
//! lives on, are packed apart, and the peak is that of the worst.

use std::collections::BinaryHeap;
use std::time::Duration;

use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::place::details::{Bottleneck, Closest};
use crate::place::model::instance::{Instance, Packing};
use crate::place::problem::{Plan, Problem};
use crate::place::{bound, check};
use crate::{Cost, Error};

/// What the final check of a plan is expected to take.
const CHECK_TIME_PER_BUFFER: Duration = Duration::from_nanos(1000);
/// Larger plans are handed in only at the end.
const MOST_BUFFERS_FOR_PROGRESS: usize = 5000;

/// Raises the formula bound.
pub(crate) fn prepare(run: &Run<Problem>) -> Result<(), Error> {
    let buffers = &run.problem().buffers;
    match bound::formula(buffers, &Instance::of_all(buffers)) {
        Some(bottleneck) => raise_bound(run, bottleneck, Evidence::Formula),
        None => _ = run.raise_bound(0, Evidence::Formula),
    }
    Ok(())
}

fn raise_bound(run: &Run<Problem>, bottleneck: Bottleneck, evidence: Evidence) {
    let problem = run.problem();
    if !run.raise_bound(bottleneck.bytes, evidence.clone()) {
        return;
    }
    if let Some(capacity) = problem.capacity.filter(|&capacity| capacity < bottleneck.bytes) {
        let need = bottleneck.describe(&problem.buffers);
        run.prove_infeasible(format_args!("{need}, but the capacity is {capacity}"), evidence);
    }
    run.details(|details| details.bottleneck = Some(bottleneck));
}

/// The best packing so far of each component.
pub(super) struct Arena<'a> {
    run: &'a Run<'a, Problem>,
    components: &'a [Instance],
    packings: Vec<Packing>,
    /// The components that an engine may still improve, by peak. May hold peaks since improved.
    open: BinaryHeap<(u64, usize)>,
    budget: Budget,
    is_handed_in: bool,
}

/// Packs each component with `start`, which is told the peak that suffices, lets `improve` work on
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
    let components = Instance::of_all(buffers).into_components();
    let mut arena = Arena {
        run,
        components: &components,
        packings: Vec::new(),
        open: BinaryHeap::new(),
        budget,
        is_handed_in: false,
    };
    let goal = arena.goal();
    arena.packings = components.iter().map(|component| start(component, goal, &arena.budget)).collect();
    arena.open = arena.packings.iter().map(|packing| packing.peak).zip(0..).collect();
    arena.show_progress();
    let result = improve(&mut arena);
    arena.hand_in();
    result
}

impl<'a> Arena<'a> {
    /// The run's budget, less the time that the final check takes.
    pub(super) fn budget(&self) -> &Budget {
        &self.budget
    }

    pub(super) fn components(&self) -> &'a [Instance] {
        self.components
    }

    pub(super) fn packing(&self, component: usize) -> &Packing {
        &self.packings[component]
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

    /// The component that sets the peak, while that is above the goal and the capacity is not refuted.
    pub(super) fn worst(&mut self) -> Option<usize> {
        while self.open.peek().is_some_and(|&(peak, component)| peak != self.packings[component].peak) {
            self.open.pop();
        }
        let &(peak, component) = self.open.peek()?;
        (peak > self.goal() && !self.run.is_infeasible()).then_some(component)
    }

    /// Keeps the packing if it is lower.
    pub(super) fn improve(&mut self, component: usize, packing: Packing) {
        if packing.peak < self.packings[component].peak {
            self.open.push((packing.peak, component));
            self.packings[component] = packing;
            self.is_handed_in = false;
        }
    }

    /// Claims that the items of `core` alone need this many bytes.
    pub(super) fn raise_bound(&self, core: &Instance, bytes: u64, evidence: Evidence) {
        let buffers = core.items.iter().map(|item| item.buffer);
        raise_bound(self.run, Bottleneck::new(&self.run.problem().buffers, buffers, bytes), evidence);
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
        for (component, packing) in self.components.iter().zip(&self.packings) {
            for (item, &offset) in component.items.iter().zip(&packing.offsets) {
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
