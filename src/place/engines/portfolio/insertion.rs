//! The strategy that builds a plan from the large buffers down. Each goes in where its chain is shortest,
//! and the rest slide apart. Overshoots are shaken out at once, while few buffers are in the way.
//! It is at its best where lifetimes are short, and ends as soon as it falls behind the best plan.

use itertools::Itertools;
use rand_chacha::ChaCha8Rng;

use super::strategy::{Finding, Strategy, Task};
use crate::budget::Budget;
use crate::place::engines::chains::order::{Chains, LinkId};
use crate::place::model::instance::{Instance, Item};

/// Items go in by size times their sections to this power.
const LENGTH_EXPONENT: f64 = 0.3;
/// Shares of the goal: the room that is kept for the items to come, while all are, and what a failure adds to the aim.
const RESERVE: f64 = 0.4;
const CONCESSION: f64 = 0.003;
/// The shakes in a row that may fail, and how many more for an overshoot of the whole goal.
const PATIENCE: f64 = 8.0;
const PATIENCE_PER_OVERSHOOT: f64 = 3000.0;
const MOST_PATIENCE: f64 = 100.0;

struct Attempt {
    chains: Chains,
    /// The last goes in first.
    waiting: Vec<LinkId>,
    /// By the number of waiting items, their area.
    areas: Vec<f64>,
    /// The final peak that is aimed at, as a multiple of the goal.
    aim: f64,
}

pub(super) struct Insertion {
    rng: ChaCha8Rng,
    /// Each attempt is twice as patient as the one before.
    patience_factor: f64,
    attempt: Option<Attempt>,
}

impl Insertion {
    pub(super) fn new(rng: ChaCha8Rng) -> Self {
        Self { rng, patience_factor: 1.0, attempt: None }
    }
}

impl Attempt {
    fn new(instance: &Instance) -> Self {
        let weight =
            |item: &Item, exponent: f64| item.size as f64 * (item.sections().len() as f64).powf(exponent);
        let keyed = instance.items.iter().map(|item| weight(item, LENGTH_EXPONENT)).zip(0..);
        let waiting: Vec<LinkId> =
            keyed.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, link)| link).collect();
        let mut areas = vec![0.0];
        for &link in &waiting {
            areas.push(areas[areas.len() - 1] + weight(&instance.items[link as usize], 1.0));
        }
        Self { chains: Chains::empty(instance), waiting, areas, aim: 1.0 }
    }

    /// How far the peak is above its share of the aim, as a share of the goal.
    fn overshoot(&self, goal: u64) -> f64 {
        let waiting_share = self.areas[self.waiting.len()] / self.areas[self.areas.len() - 1];
        self.chains.peak() as f64 / goal as f64 + RESERVE * waiting_share - self.aim
    }
}

impl Strategy for Insertion {
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        let attempt = self.attempt.get_or_insert_with(|| Attempt::new(task.instance));
        while budget.spend(attempt.chains.take_work()) {
            let (peak, overshoot) = (attempt.chains.peak(), attempt.overshoot(task.goal));
            let patience = MOST_PATIENCE.min(PATIENCE + PATIENCE_PER_OVERSHOOT * overshoot);
            if attempt.waiting.is_empty() {
                let packing = attempt.chains.packing();
                (self.attempt, self.patience_factor) = (None, 2.0 * self.patience_factor);
                return Some(if peak < task.best.peak { Finding::Packing(packing) } else { Finding::Done });
            } else if overshoot <= 0.0 {
                attempt.chains.insert_some(&mut attempt.waiting);
            } else if f64::from(attempt.chains.failed_shakes()) < self.patience_factor * patience {
                attempt.chains.shake(&mut self.rng);
            } else if (attempt.aim + overshoot) * (task.goal as f64) < task.best.peak as f64 {
                attempt.aim += overshoot + CONCESSION;
            } else {
                return Some(Finding::Done);
            }
        }
        None
    }
}
