//! The lane that repairs the best plan. Only who lies above whom is kept of it, so buffers can slide.
//! The peak is then the longest chain of buffers, and one on or near such a chain moves to the place
//! among its neighbours where its own chain is shortest. Neighbours never move in the same round.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::{Finding, Lane, Task};
use crate::budget::Budget;
use crate::place::instance::{Instance, Packing};
use crate::place::steps::Steps;

/// Shares of the peak: how far under it a chain still counts as long, and the lengthening that is
/// taken with probability 1/e.
const NEAR: f64 = 0.02;
const TEMPERATURE: f64 = 0.0005;
const ITEMS_PER_TRY: usize = 12;
const ITEMS_PER_WORK: usize = 12;
const NEIGHBOURS_PER_WORK: usize = 100;

/// For items without pins or gaps.
pub(super) struct Reinsert {
    rng: ChaCha8Rng,
    neighbours: Vec<Vec<u32>>,
    /// The items from the bottom up, after their keys.
    order: Vec<(u128, u32)>,
    /// The longest chain from the bottom through each item, and from each item to the top.
    tops: Vec<u64>,
    tails: Vec<u64>,
    /// The lowest peak that this order has come from.
    least_peak: u64,
}

impl Reinsert {
    pub(super) fn new(rng: ChaCha8Rng) -> Self {
        let (neighbours, order) = (Vec::new(), Vec::new());
        Self { rng, neighbours, order, tops: Vec::new(), tails: Vec::new(), least_peak: u64::MAX }
    }

    fn adopt(&mut self, instance: &Instance, best: &Packing) {
        if self.neighbours.is_empty() {
            self.neighbours = neighbours(instance);
            (self.tops, self.tails) = (vec![0; instance.len()], vec![0; instance.len()]);
        }
        self.order = best.offsets.iter().map(|&offset| u128::from(offset)).zip(0..).collect();
        self.least_peak = best.peak;
    }

    /// Returns the peak. Tails leave alignment out, since they only guide the moves.
    fn measure(&mut self, instance: &Instance) -> u64 {
        self.order.sort_unstable_by_key(|&(key, _)| key);
        let items = self.order.iter().map(|&(_, index)| (index as usize, &instance.items[index as usize]));
        let [mut below, mut above] = [(); 2].map(|()| Steps::flat(instance.section_count()));
        for (index, item) in items.clone() {
            self.tops[index] = below.stack(item.sections(), |floor| item.aligned(floor) + item.size);
        }
        for (index, item) in items.rev() {
            self.tails[index] = above.stack(item.sections(), |floor| floor + item.size);
        }
        self.tops.iter().copied().max().unwrap_or(0)
    }

    /// The shortest chain through the item at any other place, and the height that it rests on there.
    fn best_place(&mut self, instance: &Instance, index: usize) -> Option<(u64, u64)> {
        let (item, tops, neighbours) = (&instance.items[index], &self.tops, &mut self.neighbours[index]);
        neighbours.sort_by_key(|&other| tops[other as usize]);
        let ends = neighbours.iter().rev().map(|&other| (tops[other as usize], self.tails[other as usize]));
        let mut longest_above = 0;
        let places = ends.chain([(0, 0)]).filter_map(|(floor, tail)| {
            let top = item.aligned(floor) + item.size;
            let chain = top + longest_above;
            longest_above = longest_above.max(tail);
            (top != tops[index]).then_some((chain, floor))
        });
        places.min()
    }

    /// Returns the work done.
    fn move_some(&mut self, instance: &Instance, peak: u64) -> usize {
        let chains: Vec<u64> = (0..instance.len())
            .map(|index| self.tops[index] + self.tails[index] - instance.items[index].size)
            .collect();
        let longest = chains.iter().copied().max().unwrap_or(0);
        let long = longest - (NEAR * self.rng.random::<f64>() * longest as f64) as u64;
        let candidates: Vec<usize> = (0..instance.len()).filter(|&index| chains[index] >= long).collect();
        // Odd keys lie just above the tops that they rest on.
        let mut keys: Vec<u128> = self.tops.iter().map(|&top| 2 * u128::from(top)).collect();
        let (mut is_fixed, mut looked_at) = (vec![false; instance.len()], 0);
        for _ in 0..=instance.len() / ITEMS_PER_TRY {
            let Some(&index) = candidates.choose(&mut self.rng) else { break };
            if std::mem::replace(&mut is_fixed[index], true) {
                continue;
            }
            looked_at += self.neighbours[index].len();
            let leeway = -TEMPERATURE * peak as f64 * self.rng.random::<f64>().ln();
            if let Some((chain, floor)) = self.best_place(instance, index)
                && chain <= chains[index].saturating_add(leeway as u64)
            {
                keys[index] = 2 * u128::from(floor) + 1;
                self.neighbours[index].iter().for_each(|&other| is_fixed[other as usize] = true);
            }
        }
        self.order.iter_mut().for_each(|(key, index)| *key = keys[*index as usize]);
        1 + instance.len() / ITEMS_PER_WORK + looked_at / NEIGHBOURS_PER_WORK
    }
}

impl Lane for Reinsert {
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        let (instance, mut found) = (task.instance, None);
        if task.best.peak < self.least_peak {
            self.adopt(instance, task.best);
        }
        loop {
            let peak = self.measure(instance);
            if peak < self.least_peak {
                let offsets = self.tops.iter().zip(&instance.items).map(|(top, item)| top - item.size);
                (self.least_peak, found) = (peak, Some(Packing { offsets: offsets.collect(), peak }));
            }
            if peak <= task.goal || !budget.spend(self.move_some(instance, peak) as u64) {
                return found.map(Finding::Packing);
            }
        }
    }
}

fn neighbours(instance: &Instance) -> Vec<Vec<u32>> {
    let item = |index: u32| &instance.items[index as usize];
    let mut by_start: Vec<u32> = (0..instance.len() as u32).collect();
    by_start.sort_by_key(|&index| item(index).first);
    let mut lists = vec![Vec::new(); instance.len()];
    for (position, &one) in by_start.iter().enumerate() {
        for &other in by_start[position + 1..].iter().take_while(|&&other| item(other).first < item(one).end)
        {
            lists[one as usize].push(other);
            lists[other as usize].push(one);
        }
    }
    lists
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::Options;
    use crate::place::{Buffer, greedy};

    #[test]
    fn a_greedy_plan_gets_lower_and_stays_valid() {
        let budget = Budget::new(&Options::default().with_time_limit(std::time::Duration::MAX));
        let mut rng = budget.rng(0);
        let buffer = |_| {
            let (lower, life) = (rng.random_range(0..300), rng.random_range(1..60));
            Buffer::new("", lower..lower + life, rng.random_range(1..100))
                .with_alignment(1 << rng.random_range(0..4))
        };
        let instance = Instance::of_all(&(0..300).map(buffer).collect_vec());
        let best = greedy::following(&instance, &vec![0; instance.len()], &budget);
        let task = Task { instance: &instance, best: &best, goal: 0 };
        let Some(Finding::Packing(found)) =
            Reinsert::new(rng).take_turn(&task, &budget.with_work_cap(20_000))
        else {
            panic!("nothing was gained on {}", best.peak)
        };
        let top = |index: usize| found.offsets[index] + instance.items[index].size;
        assert!(found.peak < best.peak && (0..instance.len()).map(top).max() == Some(found.peak));
        assert!(instance.items.iter().zip(&found.offsets).all(|(item, offset)| offset % item.alignment == 0));
        for (one, other) in (0..instance.len()).cartesian_product(0..instance.len()) {
            let is_apart = top(one) <= found.offsets[other] || top(other) <= found.offsets[one];
            assert!(is_apart || !instance.are_neighbours(one, other));
        }
    }
}
