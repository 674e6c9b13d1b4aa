//! The strategies that search a whole component: at the goal itself, and just under the best peak.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;

use super::cores;
use super::strategy::{Finding, Strategy, Task};
use crate::budget::Budget;
use crate::place::engines::answer::Answer;
use crate::place::engines::exact::ExactSearch;
use crate::place::engines::valley::space::Space;

/// A step gets one more turn for this many items.
const ITEMS_PER_TURN: u64 = 1000;
/// After so many halvings the step is one byte, at which a refutation proves the best plan.
const MOST_HALVINGS: u32 = 7;
const ONE_BYTE: u32 = 63;

/// A search that is built at its first turn, and kept from one capacity to the next.
struct Resumable {
    space: Arc<Space>,
    rng: ChaCha8Rng,
    search: Option<ExactSearch>,
}

impl Resumable {
    fn at(&mut self, capacity: u64) -> &mut ExactSearch {
        let search = self
            .search
            .get_or_insert_with(|| ExactSearch::new(self.space.clone(), capacity, self.rng.clone()));
        search.set_capacity(capacity);
        search
    }
}

fn finding(answer: Answer, capacity: u64, task: &Task, budget: &Budget) -> Option<Finding> {
    match answer {
        Answer::Fits(packing) => Some(Finding::Packing(packing)),
        Answer::Refuted(core) => {
            Some(cores::bound(task.instance.subset(core), capacity, task.best.peak, budget))
        }
        Answer::Exhausted => Some(Finding::Done),
        Answer::Paused => None,
    }
}

/// Searches at the goal. With no slack the pruning is strongest, so this often wins outright.
pub(super) struct Probe(Resumable);

impl Probe {
    pub(super) fn new(space: Arc<Space>, rng: ChaCha8Rng) -> Self {
        Self(Resumable { space, rng, search: None })
    }
}

impl Strategy for Probe {
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        finding(self.0.at(task.goal).run(budget), task.goal, task, budget)
    }
}

/// Searches a step under the best peak, with a smaller step after each failure.
pub(super) struct Descent {
    search: Resumable,
    /// The step is the gap to the goal, halved this often.
    halvings: u32,
    turns_at_step: u64,
}

impl Descent {
    pub(super) fn new(space: Arc<Space>, rng: ChaCha8Rng) -> Self {
        Self { search: Resumable { space, rng, search: None }, halvings: 1, turns_at_step: 0 }
    }
}

impl Strategy for Descent {
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        let step = ((task.best.peak - task.goal) >> self.halvings).max(1);
        let capacity = task.best.peak - step;
        let search = self.search.at(capacity);
        search.follow(task.best);
        let answer = search.run(budget);
        self.turns_at_step += 1;
        match answer {
            Answer::Exhausted if step > 1 => self.halvings += 1,
            Answer::Paused if self.turns_at_step > task.instance.len() as u64 / ITEMS_PER_TURN => {
                self.halvings = if self.halvings >= MOST_HALVINGS { ONE_BYTE } else { self.halvings + 1 };
                self.turns_at_step = 0;
            }
            Answer::Paused => {}
            answer => {
                self.halvings = if self.halvings > MOST_HALVINGS { MOST_HALVINGS / 2 } else { self.halvings };
                self.turns_at_step = 0;
                return finding(answer, capacity, task, budget);
            }
        }
        None
    }
}
