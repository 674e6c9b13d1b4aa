//! A Lagrangian bound on the relaxation. Each row gets a price; each buffer takes the pool where its
//! cycles plus its priced weights are least; and the priced limits are subtracted.
//!
//! Any prices that are not negative give a true bound. So they are sought in floating point, by
//! subgradient steps, and then the bound is worked out in integers.

use super::relaxation::{Limit, Relaxation};
use super::switches::PRICES;
use crate::budget::Budget;
use crate::place::details::{PRICE_BITS, Price, PriceBound};

/// No row's priced weights add up to more, so sums over all rows fit in 127 bits.
const MOST_PRICED_ROW: u128 = 1 << 104;
const STEPS_PER_BUFFER: usize = 10;
const MOST_STEPS: usize = 1500;
const MOST_WORK: u64 = 600_000;
const ENTRIES_PER_WORK: usize = 500;
/// The share of each direction that is kept from the last, which damps zigzags.
const MOMENTUM: f64 = 0.9;
/// The step shrinks geometrically from the first multiple of Polyak's length to the last.
const FIRST_STEP: f64 = 8.0;
const LAST_STEP: f64 = 0.0005;

/// All in 2^-[`PRICE_BITS`] cycles.
pub(super) struct Prices {
    /// For a unit of weight in each row. Later rows have none.
    of_rows: Vec<u64>,
    /// By buffer and pool: how much dearer it is than the buffer's cheapest, at these prices.
    reduced_costs: Vec<i128>,
    pool_count: usize,
    pub(super) scaled_bound: i128,
}

/// The least whole number of cycles that is no less.
pub(super) fn whole_cycles(scaled: i128) -> u64 {
    let whole = (scaled.max(0) as u128).div_ceil(1 << PRICE_BITS);
    whole.try_into().unwrap_or(u64::MAX)
}

impl Prices {
    /// `target` is no less than the optimum, if there is one.
    pub(super) fn new(relaxation: &Relaxation, target: u64, budget: &Budget) -> Self {
        let scale = (1_u64 << PRICE_BITS) as f64;
        let rounded = ascend(relaxation, target as f64, budget).into_iter().zip(&relaxation.rows);
        let of_rows = rounded.map(|(price, row)| {
            let most = MOST_PRICED_ROW / u128::from(row.total_weight());
            u128::from((price * scale) as u64).min(most) as u64
        });
        Self::evaluate(relaxation, of_rows.collect())
    }

    fn evaluate(relaxation: &Relaxation, of_rows: Vec<u64>) -> Self {
        let choices = relaxation.choices;
        let (count, pool_count) = (choices.items.len(), choices.problem.pools.len());
        let (mut costs, mut scaled_bound) = (vec![0; count * pool_count], 0);
        for (row, &price) in relaxation.rows.iter().zip(&of_rows) {
            scaled_bound -= i128::from(price) * i128::from(row.most);
            for &(buffer, weight) in &row.terms {
                costs[buffer * pool_count + row.pool] += i128::from(price) * i128::from(weight);
            }
        }
        for (buffer, costs) in costs.chunks_mut(pool_count).enumerate() {
            for (pool, cycles) in choices.open(buffer) {
                costs[pool] += i128::from(cycles) << PRICE_BITS;
            }
            let least = choices.fastest_first(buffer).map(|pool| costs[pool]).min().unwrap_or(0);
            costs.iter_mut().for_each(|cost| *cost -= least);
            scaled_bound += least;
        }
        Self { of_rows, reduced_costs: costs, pool_count, scaled_bound }
    }

    pub(super) fn bound(&self) -> u64 {
        whole_cycles(self.scaled_bound)
    }

    pub(super) fn of_row(&self, row: usize) -> i128 {
        self.of_rows.get(row).map_or(0, |&price| price.into())
    }

    pub(super) fn reduced_cost(&self, buffer: usize, pool: usize) -> i128 {
        self.reduced_costs[buffer * self.pool_count + pool]
    }

    /// The bound with all that is needed to work it out again.
    pub(super) fn witness(&self, relaxation: &Relaxation) -> PriceBound {
        let mut prices = Vec::new();
        for (row, &price) in relaxation.rows.iter().zip(&self.of_rows).filter(|(_, price)| **price > 0) {
            let (time, step) = match row.limit {
                Limit::Load { time, step } => (Some(time), step),
                Limit::Cycles | Limit::Cut => (None, 1),
            };
            prices.push(Price { pool: row.pool, time, step, price });
        }
        PriceBound { cycles: self.bound(), prices }
    }
}

/// The best prices met, in cycles for a unit of weight.
fn ascend(relaxation: &Relaxation, target: f64, budget: &Budget) -> Vec<f64> {
    let rows = &relaxation.rows;
    if !budget.is_on(PRICES) {
        return vec![0.0; rows.len()];
    }
    let work = 1 + (relaxation.entries / ENTRIES_PER_WORK) as u64;
    // The last, short steps gain most, so the schedule must fit the budget.
    let affordable = budget.work_left().unwrap_or(u64::MAX).min(MOST_WORK) / work;
    let steps = MOST_STEPS.min(STEPS_PER_BUFFER * relaxation.choices.items.len()).min(affordable as usize);
    let shrinking = (LAST_STEP / FIRST_STEP).powf(1.0 / steps as f64);
    // Rows are measured in shares of their limits, so that bytes and cycles weigh alike.
    let scales: Vec<f64> = rows.iter().map(|row| row.most.max(1) as f64).collect();
    let (mut prices, mut direction) = (vec![0.0; rows.len()], vec![0.0; rows.len()]);
    let (mut best_bound, mut best_prices) = (0.0, prices.clone());
    let mut step_share = FIRST_STEP;
    for _ in 0..steps {
        let (bound, pools) = cheapest_pools(relaxation, &prices);
        if bound > best_bound {
            best_bound = bound;
            best_prices.clone_from(&prices);
        }
        let mut norm = 0.0;
        for (index, row) in rows.iter().enumerate() {
            let mut excess = (row.weight_in(&pools) as f64 - row.most as f64) / scales[index];
            if prices[index] == 0.0 {
                excess = excess.max(0.0);
            }
            direction[index] = MOMENTUM * direction[index] + excess;
            norm += excess * excess;
        }
        if norm == 0.0 || bound >= target || !budget.spend(work) {
            break;
        }
        let length = step_share * (target - bound) / norm;
        for (index, price) in prices.iter_mut().enumerate() {
            *price = (*price + length * direction[index] / scales[index]).max(0.0);
        }
        step_share *= shrinking;
    }
    best_prices
}

/// The bound of these prices in floating point, and each buffer's pool in it.
fn cheapest_pools(relaxation: &Relaxation, prices: &[f64]) -> (f64, Vec<usize>) {
    let choices = relaxation.choices;
    let pool_count = choices.problem.pools.len();
    let (mut charges, mut bound) = (vec![0.0; choices.items.len() * pool_count], 0.0);
    for (row, &price) in relaxation.rows.iter().zip(prices).filter(|(_, price)| **price > 0.0) {
        bound -= price * row.most as f64;
        for &(buffer, weight) in &row.terms {
            charges[buffer * pool_count + row.pool] += price * weight as f64;
        }
    }
    let mut pools = Vec::with_capacity(choices.items.len());
    for (buffer, charges) in charges.chunks(pool_count).enumerate() {
        let priced = choices.open(buffer).map(|(pool, cycles)| (cycles as f64 + charges[pool], pool));
        let (cost, pool) = priced.min_by(|one, other| one.0.total_cmp(&other.0)).unwrap_or_default();
        bound += cost;
        pools.push(pool);
    }
    (bound, pools)
}
