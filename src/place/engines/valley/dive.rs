//! A descent that never gives up: where the search is stuck, the capacity grows a little and it goes
//! on from there. Given all its slack at once, the search wastes it in the lowest layers.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;

use super::space::Level;
use super::space::Space;
use super::tree::Search;
use crate::budget::Budget;
use crate::place::engines::answer::Answer;

const STEPS_PER_CAPACITY: u64 = 500;

pub(crate) struct Dive {
    search: Search,
    /// The backtracks that may pass without a new depth before the capacity grows.
    patience: u64,
    backtracks: u64,
    deepest: usize,
}

impl Dive {
    pub(crate) fn new(space: Arc<Space>, capacity: u64, patience: u64, number: u64, rng: ChaCha8Rng) -> Self {
        let mut search = Search::new(space, capacity, rng);
        search.restarts = number;
        search.restart();
        search.branching.work_upwards(number);
        Self { search, patience, backtracks: 0, deepest: 0 }
    }

    /// Ends with a plan, or `Exhausted` once the capacity has reached `useless`.
    pub(crate) fn run(&mut self, useless: u64, budget: &Budget) -> Answer {
        let mut meter = budget.meter();
        while self.search.capacity < useless {
            let search = &mut self.search;
            if let Some(packing) = search.packing() {
                return Answer::Fits(packing);
            }
            if !search.tick(&mut meter) {
                return Answer::Paused;
            }
            if search.conflict.is_empty() && self.backtracks <= self.patience {
                if search.state.placed.len() > self.deepest {
                    (self.deepest, self.backtracks) = (search.state.placed.len(), 0);
                }
                search.open_frame();
            } else if search.conflict.is_empty() || search.frames.is_empty() {
                self.widen();
            } else {
                self.backtracks += u64::from(search.backtrack());
            }
        }
        Answer::Exhausted
    }

    /// The decisions so far become final.
    fn widen(&mut self) {
        let search = &mut self.search;
        let (space, state) = (&*search.space, &mut search.state);
        let levels = (search.capacity / STEPS_PER_CAPACITY / space.unit).max(1);
        search.capacity += levels * space.unit;
        for (item, highest) in state.highest.iter_mut().enumerate() {
            *highest = space.highest_offset(item, search.capacity);
        }
        for section in &mut state.sections {
            section.highest_floor += levels as Level;
        }
        search.frames.clear();
        search.candidates.clear();
        search.reasons.clear();
        search.learned.reduce(0, &state.lowest);
        search.branching.fade();
        search.check_root();
        search.state.visits += 20 * search.space.domains.len() as u64;
        (self.deepest, self.backtracks) = (search.state.placed.len(), 0);
    }
}
