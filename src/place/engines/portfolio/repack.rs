//! The strategy for long plans that are too high in only a few places. It takes the window of time
//! around the highest item, pins the items that reach out of it, and dives over the others.

use std::ops::Range;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::strategy::{Finding, Strategy, Task};
use crate::budget::Budget;
use crate::place::engines::answer::Answer;
use crate::place::engines::valley::dive::Dive;
use crate::place::engines::valley::space::Space;
use crate::place::model::instance::{Instance, Packing};

pub(super) const NAME: &str = "repack";
/// How far a window reaches to each side of the highest item, in mean lifetimes.
const LEAST_REACH: f64 = 2.0;
const MOST_REACH: f64 = 8.0;
/// A dive over more items takes too long for what it gains.
const MOST_WINDOW_ITEMS: usize = 3000;
/// In backtracks.
const DIVE_PATIENCE: u64 = 25;
const DIVE_WORK_PER_ITEM: u64 = 30;
const SCANNED_PER_WORK: usize = 500;
/// So many windows in a row without a gain end a turn, and ten times as many end the strategy.
const MOST_FAILURES: u64 = 6;

pub(super) struct Repack {
    rng: ChaCha8Rng,
    /// Of each item. They are scanned for every window, so they are kept close together.
    spans: Vec<Range<u32>>,
    mean_span: f64,
    failures: u64,
}

impl Repack {
    pub(super) fn new(instance: &Instance, rng: ChaCha8Rng) -> Self {
        let spans: Vec<Range<u32>> = instance.items.iter().map(|item| item.first..item.end).collect();
        let mean_span = spans.iter().map(|span| span.len() as f64).sum::<f64>() / spans.len() as f64;
        Self { rng, spans, mean_span, failures: 0 }
    }

    /// Lowers the plan until it is within the goal, or a few windows in a row gain nothing.
    pub(super) fn lowered(&mut self, task: &Task, budget: &Budget) -> Packing {
        let items = &task.instance.items;
        let mut tops: Vec<u64> =
            items.iter().zip(&task.best.offsets).map(|(item, offset)| offset + item.size).collect();
        while budget.spend(1 + (items.len() / SCANNED_PER_WORK) as u64) {
            let highest = (0..tops.len()).max_by_key(|&item| tops[item]).unwrap_or(0);
            if tops[highest] <= task.goal {
                break;
            }
            if self.repack_around(highest, &mut tops, task, budget).is_some() {
                self.failures = 0;
                continue;
            }
            self.failures += 1;
            if self.failures.is_multiple_of(MOST_FAILURES) {
                break;
            }
        }
        task.instance.packing(items.iter().zip(tops).map(|(item, top)| top - item.size).collect())
    }

    /// `None` unless all tops in the window end up below the highest item's.
    fn repack_around(
        &mut self,
        highest: usize,
        tops: &mut [u64],
        task: &Task,
        budget: &Budget,
    ) -> Option<()> {
        let mut reach = || (self.rng.random_range(LEAST_REACH..MOST_REACH) * self.mean_span) as u32;
        let start = self.spans[highest].start.saturating_sub(reach());
        let end = self.spans[highest].end.saturating_add(reach());
        let meets = |&item: &usize| (self.spans[item].start < end) & (start < self.spans[item].end);
        let members: Vec<usize> = (0..tops.len()).filter(meets).take(MOST_WINDOW_ITEMS + 1).collect();
        if members.len() > MOST_WINDOW_ITEMS {
            return None;
        }
        let (mut window, mut capacity) = (task.instance.subset(members.iter().copied()), task.goal);
        for (item, &member) in window.items.iter_mut().zip(&members) {
            if self.spans[member].start < start || self.spans[member].end > end {
                item.pin = Some(tops[member] - item.size);
                capacity = capacity.max(tops[member]);
            }
        }
        let space = Arc::new(Space::new(&window, budget)?);
        let rng = ChaCha8Rng::seed_from_u64(self.rng.random());
        let mut dive = Dive::new(space, capacity, DIVE_PATIENCE, self.failures + 1, rng);
        let own_budget = budget.with_work_cap(DIVE_WORK_PER_ITEM * members.len() as u64);
        let Answer::Fits(packing) = dive.run(tops[highest], &own_budget) else {
            return None;
        };
        for ((item, offset), member) in window.items.iter().zip(packing.offsets).zip(members) {
            tops[member] = offset + item.size;
        }
        Some(())
    }
}

impl Strategy for Repack {
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        if self.failures >= 10 * MOST_FAILURES {
            return Some(Finding::Done);
        }
        Some(self.lowered(task, budget)).filter(|packing| packing.peak < task.best.peak).map(Finding::Packing)
    }
}
