//! What the portfolio asks of a strategy.

use crate::budget::Budget;
use crate::place::model::instance::{Instance, Packing};

/// What a strategy is told at the start of its turn.
pub(super) struct Task<'a> {
    pub(super) instance: &'a Instance,
    pub(super) best: &'a Packing,
    /// The peak below which nothing is gained.
    pub(super) goal: u64,
}

pub(super) enum Finding {
    Packing(Packing),
    /// The items of `core` alone need this many bytes.
    Bound {
        core: Instance,
        bytes: u64,
    },
    /// The strategy has nothing more to try.
    Done,
}

pub(super) trait Strategy: Send {
    /// What a turn needs, at least, to get anywhere.
    fn work_per_item(&self) -> u64 {
        0
    }

    /// Works until it has found something or the budget is spent.
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding>;
}
