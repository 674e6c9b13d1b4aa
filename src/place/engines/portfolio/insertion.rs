//! The strategy that builds a plan from the large buffers down. Each goes in where its chain is shortest,
//! and the rest slide apart. Overshoots are shaken out at once, while few buffers are in the way.
//! The largest go in together, as the strategy `blocks` packs them on their own.
//! It is at its best where lifetimes are short, and an attempt ends as soon as it falls behind the best plan.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::coarse::Coarse;
use super::strategy::{Finding, Strategy, Task};
use crate::budget::Budget;
use crate::place::bound;
use crate::place::engines::chains::order::{Chains, LinkId};
use crate::place::engines::greedy;
use crate::place::model::instance::{Instance, Item, Packing};

/// Items go in by size times their sections to this power.
const LENGTH_EXPONENT: f64 = 0.6;
/// Shares of the goal: the room that is kept for the items to come, while all are, and what a failure adds to the aim.
const RESERVE: f64 = 0.4;
const CONCESSION: f64 = 0.003;
/// The shakes in a row that may fail, and how many more for an overshoot of the whole goal.
const PATIENCE: f64 = 8.0;
const PATIENCE_PER_OVERSHOOT: f64 = 3000.0;
const MOST_PATIENCE: f64 = 100.0;
const MOST_FAILED_ATTEMPTS: u32 = 8;

/// The share of the area that is packed by search, and the work that this gets for each of its items.
const SEARCHED_SHARE: f64 = 0.9;
const SEARCH_WORK_PER_ITEM: u64 = 150;

/// The search over the largest items, with which an attempt starts.
struct Base {
    /// In the whole.
    links: Vec<LinkId>,
    instance: Instance,
    best: Packing,
    search: Coarse,
    work_left: u64,
}

impl Base {
    /// Says whether the search has ended.
    fn advance(&mut self, budget: &Budget) -> bool {
        let goal = bound::least_peak(&self.instance);
        while self.work_left > 0 && self.best.peak > goal {
            if budget.is_spent() {
                return false;
            }
            let turn = budget.with_work_cap(u64::MAX);
            match self.search.take_turn(&Task { instance: &self.instance, best: &self.best, goal }, &turn) {
                Some(Finding::Packing(packing)) => self.best = packing,
                Some(_) => break,
                None => {}
            }
            self.work_left = self.work_left.saturating_sub(turn.work_done().max(1));
        }
        true
    }
}

struct Attempt {
    base: Option<Base>,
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
    /// Doubles with each attempt that finds the best plan so far.
    patience_factor: f64,
    attempt: Option<Attempt>,
    failed_attempts: u32,
}

impl Insertion {
    pub(super) fn new(rng: ChaCha8Rng) -> Self {
        Self { rng, patience_factor: 1.0, attempt: None, failed_attempts: 0 }
    }

    /// `lower` is the attempt's plan, if that is the best so far.
    fn end_attempt(&mut self, lower: Option<Packing>) -> Option<Finding> {
        self.attempt = None;
        if let Some(packing) = lower {
            self.patience_factor *= 2.0;
            self.failed_attempts = 0;
            return Some(Finding::Packing(packing));
        }
        self.failed_attempts += 1;
        // Where it has never led, it seldom will.
        let most = if self.patience_factor > 1.0 { MOST_FAILED_ATTEMPTS } else { 1 };
        (self.failed_attempts >= most).then_some(Finding::Done)
    }
}

impl Attempt {
    fn new(instance: &Instance, rng: &mut ChaCha8Rng, budget: &Budget) -> Self {
        let weight =
            |item: &Item, exponent: f64| item.size as f64 * (item.sections().len() as f64).powf(exponent);
        let keyed = instance.items.iter().map(|item| weight(item, LENGTH_EXPONENT)).zip(0..);
        let mut waiting: Vec<LinkId> =
            keyed.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, link)| link).collect();
        let mut areas = vec![0.0];
        for &link in &waiting {
            areas.push(areas[areas.len() - 1] + weight(&instance.items[link as usize], 1.0));
        }
        let inserted_area = (1.0 - SEARCHED_SHARE) * areas[waiting.len()];
        let links =
            waiting.split_off(areas.partition_point(|&area| area < inserted_area).min(waiting.len() - 1));
        let largest = instance.subset(links.iter().map(|&link| link as usize));
        let base = Base {
            work_left: SEARCH_WORK_PER_ITEM * links.len() as u64,
            links,
            best: greedy::improved(&largest, greedy::quickest(&largest), 0, budget),
            instance: largest,
            search: Coarse::new(ChaCha8Rng::seed_from_u64(rng.random())),
        };
        Self { base: Some(base), chains: Chains::empty(instance), waiting, areas, aim: 1.0 }
    }

    /// How far the peak is above its share of the aim, as a share of the goal.
    fn overshoot(&self, goal: u64) -> f64 {
        let waiting_share = self.areas[self.waiting.len()] / self.areas[self.areas.len() - 1];
        self.chains.peak() as f64 / goal as f64 + RESERVE * waiting_share - self.aim
    }
}

impl Strategy for Insertion {
    /// Joining the largest items into blocks cannot be resumed.
    fn work_per_item(&self) -> u64 {
        if self.attempt.is_none() { 20 } else { 0 }
    }

    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        let attempt = self.attempt.get_or_insert_with(|| Attempt::new(task.instance, &mut self.rng, budget));
        if let Some(base) = &mut attempt.base {
            if !base.advance(budget) {
                return None;
            }
            attempt.chains.start_from(base.best.offsets.iter().copied().zip(base.links.iter().copied()));
            attempt.base = None;
        }
        while budget.spend(attempt.chains.take_work()) {
            let (peak, overshoot) = (attempt.chains.peak(), attempt.overshoot(task.goal));
            let patience = MOST_PATIENCE.min(PATIENCE + PATIENCE_PER_OVERSHOOT * overshoot);
            if attempt.waiting.is_empty() {
                let packing = attempt.chains.packing();
                return self.end_attempt((peak < task.best.peak).then_some(packing));
            } else if overshoot <= 0.0 {
                attempt.chains.insert_some(&mut attempt.waiting);
            } else if f64::from(attempt.chains.failed_shakes()) < self.patience_factor * patience {
                attempt.chains.shake(&mut self.rng);
            } else if (attempt.aim + overshoot) * (task.goal as f64) < task.best.peak as f64 {
                attempt.aim += overshoot + CONCESSION;
            } else {
                return self.end_attempt(None);
            }
        }
        None
    }
}
