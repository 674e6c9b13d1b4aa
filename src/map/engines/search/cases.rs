//! The search over all cases of a space, in rounds.

use super::turn::OpenCase;
use crate::budget::Budget;
use crate::map::bound;
use crate::map::bound::Point;
use crate::map::engines::goal::{Aim, Goal, Region};
use crate::map::engines::queue::Queue;
use crate::map::engines::space::{Case, Space};
use crate::map::model::plain::may_need_fallback;
use crate::map::problem::{Problem, Spatial};

/// New cases in the first round. Each later one takes this many times more, while the open cases'
/// efforts double.
const FIRST_BATCH: usize = 256;
const BATCH_GROWTH: usize = 4;

/// The problem's unrollings. Generated axes are searched too if no listed unrolling has a plan.
pub(crate) fn whole_space(problem: &Problem, budget: &Budget) -> Space {
    if problem.spatial != Spatial::Given {
        return Space::with_open_axes(problem, budget);
    }
    let listed = Space::listed(problem);
    if !may_need_fallback(problem) {
        return listed;
    }
    let mut goal = Goal::new(problem, Aim::First);
    let is_settled = Search::new(problem, listed.clone()).exhaust(&mut goal, budget, &mut |_, _| {});
    match (goal.found.is_empty(), is_settled) {
        (false, _) => listed,
        (true, true) => Space::with_open_axes(problem, budget),
        (true, false) => Space { omitted: bound::of_space(problem), ..listed },
    }
}

pub(crate) struct Search<'a> {
    problem: &'a Problem,
    queue: Queue<'a>,
    /// The last layout's cases that have had no turn, and its bound.
    unopened: (Vec<Case>, Point),
    /// Those that have had a turn, and that the goal at hand is not done with.
    open: Vec<OpenCase<'a>>,
    /// Those that only a later goal can be after.
    set_aside: Vec<OpenCase<'a>>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(problem: &'a Problem, space: Space) -> Self {
        let unopened = (Vec::new(), Point::INFINITE);
        Self { problem, queue: Queue::new(problem, space), unopened, open: Vec::new(), set_aside: Vec::new() }
    }

    /// Of the problem's whole space.
    pub(crate) fn whole(problem: &'a Problem, budget: &Budget) -> Self {
        Self::new(problem, whole_space(problem, budget).without_mirror_images(problem, budget))
    }

    /// Searches until the space holds nothing more that the goal is after, and says whether it got
    /// there. `report` hears of better plans and of a bound for the whole space.
    pub(crate) fn exhaust(
        &mut self,
        goal: &mut Goal,
        budget: &Budget,
        report: &mut dyn FnMut(&Goal, f64),
    ) -> bool {
        self.queue.restart(goal);
        self.open.append(&mut self.set_aside);
        let mut batch = FIRST_BATCH;
        loop {
            self.open.sort_by(|a, b| a.bound(goal).total_cmp(&b.bound(goal)));
            for case in std::mem::take(&mut self.open) {
                self.take_turn(case, goal, budget);
            }
            for _ in 0..batch {
                let Some(case) = self.next_case(goal, budget) else { break };
                self.take_turn(case, goal, budget);
            }
            batch = batch.saturating_mul(BATCH_GROWTH);
            report(goal, self.bound(goal));
            let is_drained = self.queue.is_drained() && self.unopened.0.is_empty();
            if is_drained && self.open.iter().all(|case| !goal.admits(case.lower_bound)) {
                return !goal.admits(self.queue.omitted);
            }
            if budget.is_spent() {
                return false;
            }
        }
    }

    fn next_case(&mut self, goal: &Goal, budget: &Budget) -> Option<OpenCase<'a>> {
        while self.unopened.0.is_empty() {
            let (layout, lower_bound) = self.queue.pop(goal, budget)?;
            let (mut cases, is_complete) = layout.cases(self.problem);
            if !is_complete {
                self.queue.omitted = self.queue.omitted.lowered_to(lower_bound);
            }
            cases.reverse();
            self.unopened = (cases, lower_bound);
        }
        self.unopened.0.pop().map(|case| OpenCase::new(case, self.unopened.1))
    }

    fn take_turn(&mut self, mut case: OpenCase<'a>, goal: &mut Goal, budget: &Budget) {
        let is_done = !goal.admits(case.lower_bound)
            || (!budget.is_spent() && case.take_turn(self.problem, goal, budget));
        if case.is_partial {
            self.queue.omitted = self.queue.omitted.lowered_to(case.lower_bound);
        }
        if !is_done {
            self.open.push(case);
        } else if !case.is_exhausted && goal.widest().admits(case.lower_bound) {
            self.set_aside.push(case);
        }
    }

    /// No objective in the whole space is lower.
    fn bound(&self, goal: &Goal) -> f64 {
        let unopened = if self.unopened.0.is_empty() { f64::INFINITY } else { goal.value(self.unopened.1) };
        let open = self.open.iter().map(|case| case.bound(goal));
        open.chain([unopened, self.queue.bound(goal)]).fold(goal.proved_by_round(), f64::min)
    }
}
