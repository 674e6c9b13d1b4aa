//! Local search over the choice of pools. Moves are judged by the loads alone, which is cheap; only
//! one that pays is handed to the packer, which starts from the present offsets.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::packer::{Failure, Packer, members};
use crate::budget::Budget;
use crate::place::model::choices::{Choices, Usage};
use crate::place::problem::Plan;

/// What the packer may spend on one try.
const REPAIR_WORK_PER_ITEM: u64 = 30;
const MOVE_WORK_PER_ITEM: u64 = 6;
/// Each failed repair evicts this many times as many, so that a large problem ends too.
const EVICTION_GROWTH: f64 = 1.03;
const SAMPLED_COMPETITORS: usize = 3;

pub(super) struct LocalSearch<'a> {
    choices: &'a Choices<'a>,
    plan: Plan,
    usage: Usage<'a>,
    rng: ChaCha8Rng,
    /// The buffers that have moved since the last packing, with the pools that they left.
    moved: Vec<(usize, usize)>,
}

impl<'a> LocalSearch<'a> {
    pub(super) fn new(choices: &'a Choices<'a>, plan: &Plan, rng: ChaCha8Rng) -> Self {
        Self { choices, usage: Usage::of(choices, &plan.pools), plan: plan.clone(), rng, moved: Vec::new() }
    }

    /// Starts from pools whose loads fit. Evicts buffers from where the packing fails until it does not.
    pub(super) fn repaired(
        choices: &'a Choices<'a>,
        pools: &[usize],
        rng: ChaCha8Rng,
        budget: &Budget,
    ) -> Option<Self> {
        let mut search = Self::new(choices, &Plan::new(vec![0; pools.len()]).with_pools(pools.to_vec()), rng);
        let mut evictions = 1.0_f64;
        while !budget.is_spent() && search.usage.keeps_cycle_limits() {
            let try_budget = budget.with_work_cap(REPAIR_WORK_PER_ITEM * choices.all.len() as u64);
            let Err(Failure { mut buffers, .. }) =
                search.pack(0..choices.problem.pools.len(), false, &try_budget)
            else {
                search.moved.clear();
                return Some(search);
            };
            for eviction in 0..evictions as u64 {
                let evicted = search.evict_cheapest(&buffers);
                if evicted.is_none() && eviction == 0 {
                    return None;
                }
                buffers.retain(|&buffer| Some(buffer) != evicted);
            }
            evictions *= EVICTION_GROWTH;
        }
        None
    }

    fn shift(&mut self, buffer: usize, pool: usize) {
        let from = std::mem::replace(&mut self.plan.pools[buffer], pool);
        self.usage.remove(buffer, from);
        self.usage.add(buffer, pool);
        self.moved.push((buffer, from));
    }

    fn undo(&mut self, kept: usize) {
        for (buffer, from) in self.moved.split_off(kept).into_iter().rev() {
            self.usage.remove(buffer, std::mem::replace(&mut self.plan.pools[buffer], from));
            self.usage.add(buffer, from);
        }
    }

    fn cycles(&self, buffer: usize, pool: usize) -> u64 {
        self.choices.cycles(buffer, pool).unwrap_or(0)
    }

    /// Moves the buffer that loses about least to a slower pool, and returns it.
    fn evict_cheapest(&mut self, among: &[usize]) -> Option<usize> {
        let mut cheapest: Option<(f64, usize, usize)> = None;
        for &buffer in among {
            let from = self.plan.pools[buffer];
            let mut slower = self.choices.fastest_first(buffer).skip_while(|&pool| pool != from).skip(1);
            if let Some(pool) = slower.find(|&pool| self.usage.admits(buffer, pool)) {
                let loss = (self.cycles(buffer, pool) - self.cycles(buffer, from)) as f64;
                let sections: usize =
                    self.choices.pieces(buffer).iter().map(|piece| piece.sections().len()).sum();
                // A long buffer frees room for more others.
                let score = loss * (1.0 + self.rng.random::<f64>()) / (1.0 + sections as f64).sqrt();
                cheapest = cheapest.filter(|known| known.0 <= score).or(Some((score, buffer, pool)));
            }
        }
        cheapest.inspect(|&(_, buffer, pool)| self.shift(buffer, pool)).map(|cheapest| cheapest.1)
    }

    /// Forces a random buffer into a faster pool, makes room for it, and refills what is left free.
    fn try_move(&mut self, buffer: usize) -> Option<()> {
        let choices = self.choices;
        let faster: Vec<usize> =
            choices.fastest_first(buffer).take_while(|&pool| pool != self.plan.pools[buffer]).collect();
        let pool = *faster.choose(&mut self.rng)?;
        let count = self.plan.pools.len();
        let is_live = |other: usize, section| {
            choices.pieces(other).iter().any(|piece| piece.sections().contains(&section))
        };
        let first_move = self.moved.len();
        while !self.usage.admits(buffer, pool) {
            let section = self.usage.overflow(buffer, pool);
            let is_competitor = |&other: &usize| {
                self.plan.pools[other] == pool && section.is_none_or(|section| is_live(other, section))
            };
            let competitors: Vec<usize> = (0..count).filter(is_competitor).collect();
            let few: Vec<usize> = competitors.sample(&mut self.rng, SAMPLED_COMPETITORS).copied().collect();
            self.evict_cheapest(&few)?;
        }
        self.shift(buffer, pool);
        let hull =
            |buffer: usize| choices.items[buffer].map_or(0..0, |item| choices.all.items[item].sections());
        let freed = self.moved[first_move..].iter().map(|&(moved, _)| hull(moved));
        let freed = freed.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end))?;
        let mut refills = Vec::new();
        for other in
            (0..count).filter(|&other| hull(other).start < freed.end && freed.start < hull(other).end)
        {
            let gain = self.cycles(other, self.plan.pools[other]) - choices.least_cycles(other);
            if gain > 0 {
                refills.push((
                    gain as f64 * (0.5 + self.rng.random::<f64>()) / (hull(other).len() as f64).sqrt(),
                    other,
                ));
            }
        }
        refills.sort_unstable_by(|one, other| other.0.total_cmp(&one.0));
        for (_, other) in refills {
            let mut faster = choices.fastest_first(other).take_while(|&pool| pool != self.plan.pools[other]);
            if let Some(pool) = faster.find(|&pool| self.usage.admits(other, pool)) {
                drop(faster);
                self.shift(other, pool);
            }
        }
        Some(())
    }

    /// Changes the offsets only if all these pools can be packed.
    fn pack(
        &mut self,
        pools: impl Iterator<Item = usize>,
        is_guided: bool,
        budget: &Budget,
    ) -> Result<(), Failure> {
        let (packer, mut offsets) = (Packer::new(self.choices, self.rng.random()), self.plan.offsets.clone());
        let mut pools: Vec<usize> = pools.collect();
        pools.sort_by_key(|&pool| (self.choices.problem.pools[pool].capacity.unwrap_or(u64::MAX), pool));
        pools.dedup();
        for pool in pools {
            let newcomers = self
                .moved
                .iter()
                .filter(|moved| is_guided && self.plan.pools[moved.0] == pool && moved.1 != pool);
            for &(buffer, _) in newcomers {
                offsets[buffer] = self
                    .rng
                    .random_range(0..=self.choices.problem.pools[pool].capacity.unwrap_or(0).min(1 << 62));
            }
            packer.pack(pool, &members(&self.plan.pools, pool), &mut offsets, is_guided, budget)?;
        }
        self.plan.offsets = offsets;
        Ok(())
    }

    /// Returns a plan that is no worse than the first.
    pub(super) fn improve(&mut self, budget: &Budget) -> Plan {
        let count = self.plan.pools.len();
        let mut cycles = self.usage.total_cycles();
        while count > 0 && budget.spend(1 + count as u64 / 64) {
            let buffer = self.rng.random_range(0..count);
            let is_moved = self.try_move(buffer).is_some();
            let mut is_packed = false;
            // If the packer fails, the last refills are the first to go.
            for _ in 0..2 {
                if !is_moved || is_packed || self.usage.total_cycles() >= cycles {
                    break;
                }
                let gained: Vec<usize> =
                    self.moved.iter().map(|&(moved, _)| self.plan.pools[moved]).collect();
                let work = 100 + MOVE_WORK_PER_ITEM * self.choices.all.len() as u64;
                is_packed = self.pack(gained.into_iter(), true, &budget.with_work_cap(work)).is_ok();
                if !is_packed {
                    self.undo(self.moved.len().saturating_sub(1));
                }
            }
            if is_packed {
                cycles = self.usage.total_cycles();
                self.moved.clear();
            }
            self.undo(0);
        }
        self.plan.clone()
    }
}
