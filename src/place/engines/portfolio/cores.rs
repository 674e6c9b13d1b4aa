//! Raises the bound above the max load. The least peak of any subset of the buffers is a bound, and
//! a small subset can be solved exactly however large the rest is.

use super::strategy::{Finding, Strategy, Task};
use crate::budget::Budget;
use crate::place::engines::answer::Answer;
use crate::place::engines::exact::ExactSearch;
use crate::place::model::instance::Instance;

/// In buffers that start within the window.
const NARROWEST_WINDOW: usize = 12;
const WIDEST_WINDOW: usize = 200;
const WINDOW_WORK: u64 = 4000;
const BISECTION_WORK: u64 = 20_000;

/// The best bound that a little more search gets from a core that does not fit `refuted` bytes, but
/// does fit `enough`.
pub(super) fn bound(core: Instance, refuted: u64, mut enough: u64, budget: &Budget) -> Finding {
    let above = |core: &Instance, refuted: u64| (refuted / core.unit() + 1) * core.unit();
    let (mut bytes, mut smallest) = (above(&core, refuted), None);
    if bytes < enough
        && let Some(mut search) = ExactSearch::of(&core, enough, 0, budget)
    {
        // A turn may be over, but without this a bound would creep up a byte a turn.
        let own = budget.detached(Some(BISECTION_WORK));
        // Bisection alone would take a step for each bit of a terabyte, though the plan at hand is often
        // the best. So every other step asks just that.
        let mut is_bisecting = false;
        while bytes < enough {
            is_bisecting = !is_bisecting;
            let capacity = if is_bisecting { bytes + (enough - bytes) / 2 } else { enough - 1 };
            search.set_capacity(capacity);
            match search.run(&own) {
                Answer::Fits(packing) => enough = packing.peak,
                Answer::Refuted(items) => {
                    let smaller = core.subset(items);
                    (bytes, smallest) = (above(&smaller, capacity), Some(smaller));
                }
                Answer::Exhausted | Answer::Paused => break,
            }
        }
        budget.spend(own.work_done());
    }
    Finding::Bound { core: smallest.unwrap_or(core), bytes }
}

/// Slides ever wider windows over the component, and asks of each whether its buffers fit the goal.
#[derive(Default)]
pub(super) struct Windows {
    /// The items by first section.
    by_start: Vec<usize>,
    doublings: u32,
    /// The window starts at this position of `by_start`.
    position: usize,
    /// The items that start before the window and reach into it.
    entering: Vec<usize>,
}

impl Strategy for Windows {
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        let items = &task.instance.items;
        if self.by_start.is_empty() {
            self.by_start = (0..items.len()).collect();
            self.by_start.sort_by_key(|&item| items[item].first);
        }
        while budget.spend(1 + self.entering.len() as u64 / 64) {
            let width = NARROWEST_WINDOW << self.doublings;
            if width > WIDEST_WINDOW.min(items.len() / 2) {
                return Some(Finding::Done);
            }
            let inside = &self.by_start[self.position..items.len().min(self.position + width)];
            let window: Vec<usize> = self.entering.iter().chain(inside).copied().collect();
            self.position += width / 2;
            match self.by_start.get(self.position + width / 2) {
                Some(_) => {
                    self.entering.extend(&inside[..width / 2]);
                    self.entering.retain(|&item| items[item].end > items[self.by_start[self.position]].first);
                }
                None => (self.doublings, self.position, self.entering) = (self.doublings + 1, 0, Vec::new()),
            }
            let is_known_to_fit =
                window.iter().all(|&item| task.best.offsets[item] + items[item].size <= task.goal);
            if is_known_to_fit || window.len() > 2 * WIDEST_WINDOW {
                continue;
            }
            let window = task.instance.subset(window);
            let Some(mut search) = ExactSearch::of(&window, task.goal, 0, budget) else { continue };
            if let Answer::Refuted(core) = search.run(&budget.with_work_cap(WINDOW_WORK)) {
                return Some(bound(window.subset(core), task.goal, task.best.peak, budget));
            }
        }
        None
    }
}
