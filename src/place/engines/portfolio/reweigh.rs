//! The strategy for any size of problem: the skyline rule again and again, in an order that learns.
//! Sections that end up too high become dearer, so the buffers that fill them go first; and so do
//! the buffers that stuck out.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::strategy::{Finding, Strategy, Task};
use crate::budget::Budget;
use crate::place::engines::first_fit::FirstFit;
use crate::place::engines::{greedy, skyline};
use crate::place::model::instance::{Instance, Packing};
use crate::place::model::profile::Profile;

/// A top is too high above this share of the way from the goal to the best peak.
const AIM: f64 = 0.7;
const BOOST_STEP: f64 = 2.0;
const PRICE_STEP: f64 = 0.1;
const HIGHEST_PRICE: f64 = 10.0;
/// The share of boosts and prices that outlasts a round.
const MEMORY: f64 = 0.99;

pub(super) struct Reweigh {
    rng: ChaCha8Rng,
    /// Logarithms, by section and by item.
    prices: Vec<f64>,
    boosts: Vec<f64>,
}

impl Reweigh {
    pub(super) fn new(rng: ChaCha8Rng) -> Self {
        Self { rng, prices: Vec::new(), boosts: Vec::new() }
    }

    fn order(&mut self, instance: &Instance) -> Vec<usize> {
        self.prices.resize(instance.section_count(), 0.0);
        self.boosts.resize(instance.len(), 0.0);
        let mut sums = vec![0.0];
        for price in &self.prices {
            sums.push(sums[sums.len() - 1] + price.exp());
        }
        let keyed = instance.items.iter().zip(&self.boosts).map(|(item, boost)| {
            let price = sums[item.end as usize] - sums[item.first as usize];
            price.ln() + (item.size as f64).ln() + boost
        });
        let mut keyed: Vec<(f64, usize)> = keyed.zip(0..).collect();
        keyed.sort_unstable_by(|one, other| other.0.total_cmp(&one.0));
        keyed.into_iter().map(|(_, index)| index).collect()
    }

    fn learn(&mut self, task: &Task, packing: &Packing) {
        let gap = (task.best.peak - task.goal) as f64;
        let target = task.goal as f64 + AIM * gap;
        let excess = |top: u64| ((top as f64 - target) / gap).clamp(0.0, 1.0);
        let mut tops = Profile::flat(self.prices.len());
        for ((item, offset), boost) in task.instance.items.iter().zip(&packing.offsets).zip(&mut self.boosts)
        {
            let top = offset + item.size;
            *boost *= MEMORY;
            if top as f64 > target {
                tops.raise(item.sections(), top);
                *boost += BOOST_STEP * excess(top) * (0.5 + self.rng.random::<f64>());
            }
        }
        for (section, price) in self.prices.iter_mut().enumerate() {
            *price = (*price * MEMORY + PRICE_STEP * excess(tops.highest(section..section + 1)))
                .min(HIGHEST_PRICE);
        }
    }
}

impl Strategy for Reweigh {
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        let instance = task.instance;
        while !budget.is_spent() {
            let order = self.order(instance);
            let packing = match instance.has_pins() || instance.has_gaps() {
                true => FirstFit::new(instance).pack(&order, u64::MAX, budget),
                false => skyline::pack(instance, &order, u64::MAX, || !budget.is_out_of_time()),
            }?;
            budget.spend(1 + instance.len() as u64 / 2);
            let is_lower = packing.peak < task.best.peak;
            if budget.is_out_of_time() {
                return is_lower.then_some(Finding::Packing(packing));
            }
            self.learn(task, &packing);
            if is_lower && !greedy::is_first_fit_worth_it(instance) {
                return Some(Finding::Packing(packing));
            }
            if is_lower {
                let polished = greedy::polished(instance, &packing.offsets, budget);
                return Some(Finding::Packing(if polished.peak < packing.peak { polished } else { packing }));
            }
        }
        None
    }
}
