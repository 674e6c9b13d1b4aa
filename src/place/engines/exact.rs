//! Decides in integers whether items fit a capacity: by the valley search, and where gap windows
//! interlock by the pair search beside it.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;

use super::answer::Answer;
use super::pair_search::PairSearch;
use super::valley::space::Space;
use super::valley::tree::Search;
use crate::budget::Budget;
use crate::place::model::instance::{Instance, Packing};

/// The work that each of the two searches does before the other has a turn.
const SLICE_WORK: u64 = 500;

pub(super) struct ExactSearch {
    valleys: Search,
    pairs: Option<PairSearch>,
}

impl ExactSearch {
    pub(super) fn new(space: Arc<Space>, capacity: u64, rng: ChaCha8Rng) -> Self {
        let instance = &space.instance;
        let pairs = instance.can_interlock().then(|| PairSearch::new(instance, capacity, rng.clone()));
        Self { pairs: pairs.flatten(), valleys: Search::new(space, capacity, rng) }
    }

    /// `None` if the instance is too large to search.
    pub(super) fn of(instance: &Instance, capacity: u64, stream: u64, budget: &Budget) -> Option<Self> {
        Some(Self::new(Arc::new(Space::new(instance, budget)?), capacity, budget.rng(stream)))
    }

    /// Starts again if the capacity is another.
    pub(super) fn set_capacity(&mut self, capacity: u64) {
        if capacity == self.valleys.capacity() {
            return;
        }
        self.valleys.set_capacity(capacity);
        if let Some(pairs) = &mut self.pairs {
            pairs.set_capacity(capacity);
        }
    }

    /// Has some descents try these offsets first.
    pub(super) fn follow(&mut self, packing: &Packing) {
        self.valleys.follow(packing);
    }

    /// The section that has failed most of late.
    pub(super) fn hardest_section(&self) -> Option<usize> {
        self.valleys.hardest_section()
    }

    /// Ends `Exhausted` only where windows interlock among more pairs than the pair search takes.
    pub(super) fn run(&mut self, budget: &Budget) -> Answer {
        let Some(pairs) = &mut self.pairs else {
            return self.valleys.run(budget);
        };
        loop {
            let pair_budget = match self.valleys.run(&budget.with_work_cap(SLICE_WORK)) {
                Answer::Paused => budget.with_work_cap(SLICE_WORK),
                Answer::Exhausted => budget.clone(),
                decided => return decided,
            };
            match pairs.run(&pair_budget) {
                Answer::Paused if !budget.is_spent() => {}
                answer => return answer,
            }
        }
    }
}
