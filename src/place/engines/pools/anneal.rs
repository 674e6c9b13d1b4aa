//! Annealing over one limited pool, in which every state is packed. Only who lies above whom is kept,
//! so buffers can slide. A move parts them at some offset, down and up as far as they go, and squeezes
//! one buffer in. Those still in its way leave for an unlimited pool, until a later move brings them back.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::packer::{Packer, members};
use crate::budget::Budget;
use crate::place::engines::steps::Steps;
use crate::place::model::choices::{Choices, Usage};
use crate::place::model::instance::Instance;
use crate::place::problem::Plan;

/// Shares of the mean saving of a buffer. Any hotter, and what HiGHS chose is lost.
const FIRST_TEMPERATURE: f64 = 0.03;
const LAST_TEMPERATURE: f64 = 0.002;
/// The other moves take a buffer from outside.
const SHARE_OF_ANY_BUFFER: f64 = 0.3;
/// A move takes time in proportion to the buffers, so with more than this few would get one.
const MOST_ITEMS: usize = 3000;
const ITEMS_PER_WORK: usize = 200;
/// The saving of a buffer that cannot leave: above any sum of real ones.
const MUST_STAY: i128 = 1 << 100;

/// Anneals each limited pool in turn, for about `work` in all. The plan does not get worse.
pub(super) fn polish(
    choices: &Choices,
    mut plan: Plan,
    work: u64,
    rng: &mut ChaCha8Rng,
    budget: &Budget,
) -> Plan {
    let pools = choices.problem.pools.iter().enumerate();
    let limited: Vec<(usize, u64)> =
        pools.filter_map(|(index, pool)| Some((index, pool.capacity?))).collect();
    for &(pool, capacity) in &limited {
        let better = Annealer::new(choices, &plan, pool, capacity).and_then(|mut annealer| {
            let offsets = annealer.anneal(work / limited.len() as u64, rng, budget)?;
            annealer.applied(choices, plan.clone(), &offsets, budget)
        });
        plan = better.unwrap_or(plan);
    }
    plan
}

/// The fastest unlimited pool that is open to the buffer.
fn spill_pool(choices: &Choices, buffer: usize) -> Option<usize> {
    choices.fastest_first(buffer).find(|&pool| choices.problem.pools[pool].capacity.is_none())
}

struct Annealer {
    pool: usize,
    capacity: u64,
    /// The pool's buffers, and those of unlimited pools that would gain in it. Gaps count as used.
    instance: Instance,
    /// The cycles that each item saves against its unlimited pool.
    savings: Vec<i128>,
    /// The items in the pool, from the bottom up.
    order: Vec<usize>,
    is_inside: Vec<bool>,
    outside: Vec<usize>,
    /// Of the items inside: the top with all slid down, and the offset with all slid up.
    lowest_tops: Vec<u64>,
    highest_offsets: Vec<u64>,
}

impl Annealer {
    /// `None` where buffers cannot slide, or there is nothing to gain.
    fn new(choices: &Choices, plan: &Plan, pool: usize, capacity: u64) -> Option<Self> {
        let saving = |buffer| {
            let here = i128::from(choices.cycles(buffer, pool)?);
            Some(i128::from(choices.cycles(buffer, spill_pool(choices, buffer)?)?) - here)
        };
        let is_candidate = |&buffer: &usize| {
            let home = plan.pools[buffer];
            home == pool || (Some(home) == spill_pool(choices, buffer) && saving(buffer) > Some(0))
        };
        let instance = choices.instance_in(pool, (0..plan.pools.len()).filter(is_candidate));
        if instance.has_pins() || instance.len() > MOST_ITEMS {
            return None;
        }
        let items = &instance.items;
        let is_inside: Vec<bool> = items.iter().map(|item| plan.pools[item.buffer] == pool).collect();
        let mut order: Vec<usize> = (0..items.len()).filter(|&index| is_inside[index]).collect();
        order.sort_by_key(|&index| plan.offsets[items[index].buffer]);
        let savings = items.iter().map(|item| saving(item.buffer).unwrap_or(MUST_STAY)).collect();
        let [lowest_tops, highest_offsets] = [(); 2].map(|()| vec![0; items.len()]);
        let outside = Vec::new();
        let mut annealer = Self {
            pool,
            capacity,
            instance,
            savings,
            order,
            is_inside,
            outside,
            lowest_tops,
            highest_offsets,
        };
        (annealer.slide() && !annealer.outside.is_empty()).then_some(annealer)
    }

    /// Says whether the order fits. Only a first one can fail, if its plan had put buffers in gaps.
    fn slide(&mut self) -> bool {
        let (items, capacity) = (&self.instance.items, self.capacity);
        let [mut heights, mut depths] = [(); 2].map(|()| Steps::flat(self.instance.section_count()));
        for &index in &self.order {
            let item = &items[index];
            self.lowest_tops[index] = heights.stack(item.sections(), |floor| item.aligned(floor) + item.size);
            if self.lowest_tops[index] > capacity {
                return false;
            }
        }
        for &index in self.order.iter().rev() {
            let item = &items[index];
            let depth_under = |depth| capacity - item.aligned_down(capacity - depth - item.size);
            self.highest_offsets[index] = capacity - depths.stack(item.sections(), depth_under);
        }
        self.outside.clear();
        self.outside.extend((0..items.len()).filter(|&index| !self.is_inside[index]));
        true
    }

    /// A new offset for the item, and the savings of those in its way there, which are at most
    /// `most_loss` and, up to noise, least.
    fn place_for(
        &self,
        index: usize,
        most_loss: f64,
        noise: f64,
        rng: &mut ChaCha8Rng,
    ) -> Option<(u64, i128)> {
        let (items, item) = (&self.instance.items, &self.instance.items[index]);
        let beyond = (self.capacity - item.size).saturating_add(1);
        let mut changes = vec![(beyond, 0)];
        for &other in &self.order {
            if item.meets(&items[other]) && other != index {
                let from = (self.highest_offsets[other] + 1).saturating_sub(item.size);
                if from < self.lowest_tops[other] {
                    changes.extend([
                        (from, self.savings[other]),
                        (self.lowest_tops[other], -self.savings[other]),
                    ]);
                }
            }
        }
        changes.sort_unstable_by_key(|&(offset, _)| offset);
        let (mut from, mut loss, mut best) = (0, 0, None::<(f64, u64, i128)>);
        let most_loss = most_loss as i128;
        for (end, change) in changes.into_iter().take_while(|&(offset, _)| offset <= beyond) {
            let is_present_place = self.is_inside[index]
                && from <= self.highest_offsets[index]
                && self.lowest_tops[index] - item.size < end;
            if from < end && loss <= most_loss && !is_present_place && item.aligned_down(end - 1) >= from {
                let score = loss as f64 + noise * (-rng.random::<f64>().ln()).ln();
                if best.is_none_or(|best| score < best.0) {
                    best = Some((score, item.aligned_down(rng.random_range(item.aligned(from)..end)), loss));
                }
            }
            (from, loss) = (end, loss + change);
        }
        best.map(|(_, offset, loss)| (offset, loss))
    }

    fn insert(&mut self, index: usize, offset: u64) {
        let (items, item) = (&self.instance.items, &self.instance.items[index]);
        let mut above = vec![index];
        self.order.retain(|&other| {
            if other == index || self.lowest_tops[other] <= offset {
                return other != index;
            }
            self.is_inside[other] =
                !item.meets(&items[other]) || self.highest_offsets[other] >= offset + item.size;
            above.extend(self.is_inside[other].then_some(other));
            false
        });
        self.order.extend(above);
        self.is_inside[index] = true;
        let fits = self.slide();
        debug_assert!(fits);
    }

    /// The offsets of the items inside in the best state, if that is better than the first.
    fn anneal(&mut self, work: u64, rng: &mut ChaCha8Rng, budget: &Budget) -> Option<Vec<Option<u64>>> {
        let (count, mut meter) = (self.instance.len(), budget.meter());
        let real = self.savings.iter().filter(|&&saving| saving != MUST_STAY);
        let mut temperature = FIRST_TEMPERATURE * real.sum::<i128>() as f64 / count as f64;
        let work_per_move = 1 + (count / ITEMS_PER_WORK) as u64;
        let moves = work / work_per_move;
        let cooling = (LAST_TEMPERATURE / FIRST_TEMPERATURE).powf(1.0 / moves as f64);
        let (mut gain, mut best_gain, mut best) = (0, 0, None);
        for _ in (0..moves).take_while(|_| meter.tick_by(work_per_move)) {
            temperature *= cooling;
            let index = match rng.random_bool(SHARE_OF_ANY_BUFFER) {
                true => rng.random_range(0..count),
                false => *self.outside.choose(rng).unwrap_or(&0),
            };
            let saving = if self.is_inside[index] { 0 } else { self.savings[index] };
            let most_loss = saving as f64 - temperature * (1.0 - rng.random::<f64>()).ln();
            if let Some((offset, loss)) = self.place_for(index, most_loss, temperature, rng) {
                self.insert(index, offset);
                gain += saving - loss;
            }
            if gain > best_gain {
                let offset = |index: usize| self.lowest_tops[index] - self.instance.items[index].size;
                let offsets = (0..count).map(|index| self.is_inside[index].then(|| offset(index)));
                (best_gain, best) = (gain, Some(offsets.collect()));
            }
        }
        best
    }

    /// `None` if the unlimited pools cannot take their new buffers.
    fn applied(
        &self,
        choices: &Choices,
        mut plan: Plan,
        offsets: &[Option<u64>],
        budget: &Budget,
    ) -> Option<Plan> {
        for (item, offset) in self.instance.items.iter().zip(offsets) {
            plan.pools[item.buffer] =
                if offset.is_some() { self.pool } else { spill_pool(choices, item.buffer)? };
            plan.offsets[item.buffer] = offset.unwrap_or(0);
        }
        for (index, _) in choices.problem.pools.iter().enumerate().filter(|(_, pool)| pool.capacity.is_none())
        {
            Packer::new(choices, 0)
                .pack(index, &members(&plan.pools, index), &mut plan.offsets, false, budget)
                .ok()?;
        }
        Usage::of(choices, &plan.pools).keeps_cycle_limits().then_some(plan)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::place::problem::{Buffer, Pool, Problem};
    use crate::{Options, Planner};

    #[test]
    fn an_empty_pool_is_filled_with_a_valid_plan() {
        let budget = Budget::new(&Options::default().with_time_limit(std::time::Duration::MAX));
        for stream in 0..20 {
            let mut rng = budget.rng(stream);
            let buffer = |id: usize| {
                let (lower, life) = (rng.random_range(0..60), rng.random_range(1..30));
                Buffer::new(id, lower..lower + life, rng.random_range(1..100))
                    .with_alignment(rng.random_range(1..8))
            };
            let pools = [Pool::new("slow", 1.0), Pool::new("fast", 8.0).with_capacity(301)];
            let problem = Problem::new((0..60).map(buffer)).with_pools(pools);
            let all_slow = Plan::new((0..60).map(|index| 420 * index).collect()).with_pools(vec![0; 60]);
            let choices = Choices::new(&problem).unwrap();
            let found = polish(&choices, all_slow.clone(), 3000, &mut rng, &budget);
            let [before, after] =
                [all_slow, found].map(|plan| problem.check(&plan).unwrap().objective.as_f64());
            assert!(after < 0.75 * before, "{stream}: {after} of {before}");
        }
    }
}
