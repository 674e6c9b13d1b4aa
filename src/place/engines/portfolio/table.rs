//! The strategies of the portfolio: where each applies, and what share of the work it gets.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;

use super::coarse::Coarse;
use super::cores::Windows;
use super::descent::{Descent, Probe};
use super::insertion::Insertion;
use super::repack::{self, Repack};
use super::repair::Repair;
use super::reweigh::Reweigh;
use super::strategy::Strategy;
use crate::place::engines::valley::space::Space;
use crate::place::model::instance::Instance;

/// From here up, dives and local search gain more than a descent does.
const LEAST_ITEMS_OF_LARGE: usize = 800;
/// Insertion takes time with the square of this.
const MOST_ITEMS_FOR_INSERTION: usize = 50_000;
/// Under a capacity, a lower peak above it is of little use, so what only seeks one costs this much more.
const COST_UNDER_CAPACITY: u64 = 8;

/// The component that the strategies are chosen for.
pub(super) struct Context<'a> {
    pub(super) instance: &'a Instance,
    /// `None` if it is too large for the valley search.
    pub(super) space: Option<Arc<Space>>,
    pub(super) has_capacity: bool,
}

impl Context<'_> {
    fn is_large(&self) -> bool {
        self.instance.len() >= LEAST_ITEMS_OF_LARGE
    }

    /// Sliding needs solid, free items. Beyond the search's limit on pairs it takes too many rounds.
    fn suits_sliding(&self) -> bool {
        let instance = self.instance;
        let is_solid = !instance.has_gaps() && !instance.can_interlock();
        self.is_large() && self.space.is_some() && is_solid && !instance.has_pins()
    }

    fn minimising_cost(&self, cost: u64) -> u64 {
        if self.has_capacity { COST_UNDER_CAPACITY * cost } else { cost }
    }
}

pub(super) struct Entry {
    /// What switches it off.
    pub(super) name: &'static str,
    /// Whether the engine `search` runs it too.
    pub(super) is_exact: bool,
    /// Whether more threads get more copies of it.
    pub(super) is_copied: bool,
    /// A strategy's share of the work is in inverse proportion to this.
    pub(super) cost_per_work: fn(&Context) -> u64,
    /// `None` where it does not apply.
    pub(super) build: fn(&Context, ChaCha8Rng) -> Option<Box<dyn Strategy>>,
}

fn boxed(strategy: impl Strategy + 'static) -> Box<dyn Strategy> {
    Box::new(strategy)
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    STRATEGIES.iter().map(|entry| entry.name)
}

pub(super) const STRATEGIES: &[Entry] = &[
    Entry {
        name: "probe",
        is_exact: true,
        is_copied: true,
        cost_per_work: |context| if context.is_large() { 4 } else { 2 },
        build: |context, rng| Some(boxed(Probe::new(context.space.clone()?, rng))),
    },
    Entry {
        name: "descent",
        is_exact: true,
        is_copied: true,
        cost_per_work: |context| context.minimising_cost(if context.is_large() { 16 } else { 4 }),
        build: |context, rng| Some(boxed(Descent::new(context.space.clone()?, rng))),
    },
    Entry {
        name: "blocks",
        is_exact: false,
        is_copied: true,
        cost_per_work: |context| if context.is_large() { 2 } else { 1 },
        build: |context, rng| context.space.is_some().then(|| boxed(Coarse::new(rng))),
    },
    Entry {
        name: "reweigh",
        is_exact: false,
        is_copied: true,
        cost_per_work: |context| context.minimising_cost(if context.space.is_some() { 16 } else { 6 }),
        build: |_, rng| Some(boxed(Reweigh::new(rng))),
    },
    Entry {
        name: repack::NAME,
        is_exact: false,
        is_copied: false,
        cost_per_work: |_| 12,
        build: |context, rng| context.is_large().then(|| boxed(Repack::new(context.instance, rng))),
    },
    Entry {
        name: "repair",
        is_exact: false,
        is_copied: false,
        cost_per_work: |_| 12,
        build: |context, rng| context.suits_sliding().then(|| boxed(Repair::new(rng))),
    },
    Entry {
        name: "insertion",
        is_exact: false,
        is_copied: false,
        cost_per_work: |_| 1,
        build: |context, rng| {
            let applies = context.suits_sliding() && context.instance.len() <= MOST_ITEMS_FOR_INSERTION;
            applies.then(|| boxed(Insertion::new(rng)))
        },
    },
    Entry {
        name: "windows",
        is_exact: false,
        is_copied: false,
        cost_per_work: |_| 20,
        build: |_, _| Some(boxed(Windows::default())),
    },
];
