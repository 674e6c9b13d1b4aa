//! Finds offsets for a choice of pools, or proves that there are none.

use std::sync::Arc;

use super::choices::{Choices, Usage};
use crate::budget::Budget;
use crate::place::check::{self, Placed};
use crate::place::greedy::{self, Order, Rule};
use crate::place::instance::{Instance, Packing};
use crate::place::search::{Answer, Search, Space};
use crate::place::{Plan, milp};

/// For each try at dropping a buffer from a set that does not fit.
const SHRINKING_WORK: u64 = 2000;

pub(super) enum Fit {
    Fits(Plan),
    /// These buffers alone do not fit in the pool.
    Refuted {
        pool: usize,
        buffers: Vec<usize>,
    },
    Unknown,
}

/// Why a pool's buffers were not packed.
pub(super) struct Failure {
    /// The buffers that do not fit, or those live where the search failed most.
    pub(super) buffers: Vec<usize>,
    pub(super) is_proved: bool,
}

pub(super) struct Packer<'a> {
    choices: &'a Choices<'a>,
    stream: u64,
    may_use_highs: bool,
}

impl<'a> Packer<'a> {
    pub(super) fn new(choices: &'a Choices<'a>, stream: u64) -> Self {
        Self { choices, stream, may_use_highs: false }
    }

    /// Lets HiGHS decide what the search cannot, where windows interlock.
    pub(super) fn with_highs(self) -> Self {
        Self { may_use_highs: true, ..self }
    }

    pub(super) fn pack_all(&self, pools: &[usize], budget: &Budget) -> Fit {
        if !Usage::of(self.choices, pools).keeps_cycle_limits() {
            return Fit::Unknown;
        }
        let mut offsets = vec![0; pools.len()];
        for pool in 0..self.choices.problem.pools.len() {
            match self.pack(pool, &members(pools, pool), &mut offsets, false, budget) {
                Ok(()) => {}
                Err(Failure { buffers, is_proved: true }) => return Fit::Refuted { pool, buffers },
                Err(_) => return Fit::Unknown,
            }
        }
        Fit::Fits(Plan::new(offsets).with_pools(pools.to_vec()))
    }

    /// Writes the offsets of a pool's buffers. If `is_guided`, the search starts from those that are there.
    pub(super) fn pack(
        &self,
        pool: usize,
        members: &[usize],
        offsets: &mut [u64],
        is_guided: bool,
        budget: &Budget,
    ) -> Result<(), Failure> {
        let buffers = &self.choices.problem.buffers;
        require_apart_pins(self.choices, members)?;
        budget.spend(1 + members.len() as u64 / 2);
        let mut placed = Vec::new();
        for stretch in self.choices.instance_in(pool, members.iter().copied()).into_stretches() {
            let guide = is_guided.then(|| stretch.items.iter().map(|item| offsets[item.buffer]).collect());
            let packing = match self.choices.problem.pools[pool].capacity {
                Some(capacity) => self.pack_within(&stretch, capacity, guide, budget)?,
                None => Rule::first_fit(Order::Size, &stretch, budget),
            };
            placed.extend(stretch.items.iter().map(|item| item.buffer).zip(packing.offsets));
        }
        let loose = members.iter().map(|&buffer| (buffer, buffers[buffer].offset.unwrap_or(0)));
        for (buffer, offset) in loose.chain(placed) {
            offsets[buffer] = offset;
        }
        Ok(())
    }

    fn pack_within(
        &self,
        stretch: &Instance,
        capacity: u64,
        guide: Option<Vec<u64>>,
        budget: &Budget,
    ) -> Result<Packing, Failure> {
        let buffers = &self.choices.problem.buffers;
        let failure = |items: Vec<usize>, is_proved| Failure {
            buffers: items.into_iter().map(|item| stretch.items[item].buffer).collect(),
            is_proved,
        };
        let start = match &guide {
            Some(guide) => greedy::following(stretch, guide, budget),
            None => greedy::best(stretch, buffers, capacity, budget),
        };
        if start.peak <= capacity {
            return Ok(start);
        }
        let highest = (0..stretch.len()).max_by_key(|&item| start.offsets[item] + stretch.items[item].size);
        let mut hardest = highest.map_or(0, |item| stretch.items[item].first as usize);
        if let Some(space) = Space::new(stretch) {
            let mut search = Search::new(Arc::new(space), capacity, budget.rng(self.stream));
            if guide.is_some() {
                search.follow(&start);
            }
            match search.run(budget) {
                Answer::Fits(packing) => return Ok(packing),
                Answer::Refuted(core) => return Err(failure(core, true)),
                Answer::Exhausted if self.may_use_highs => {
                    match milp::solve(stretch, buffers, &start, capacity, budget) {
                        Ok(solved) if solved.packing.peak <= capacity => return Ok(solved.packing),
                        Ok(solved) if solved.bound > Some(capacity) => {
                            return Err(failure((0..stretch.len()).collect(), true));
                        }
                        _ => {}
                    }
                }
                Answer::Exhausted | Answer::Paused => hardest = search.hardest_section().unwrap_or(hardest),
            }
        }
        Err(failure((0..stretch.len()).filter(|&item| stretch.is_live(item, hardest)).collect(), false))
    }

    /// Drops buffers from a set that does not fit, the smallest first, while that is still proved.
    pub(super) fn shrink(&self, pool: usize, mut core: Vec<usize>, budget: &Budget) -> Vec<usize> {
        let buffers = &self.choices.problem.buffers;
        let mut scratch = vec![0; buffers.len()];
        let mut by_size = core.clone();
        by_size.sort_by_key(|&buffer| buffers[buffer].size);
        for dropped in by_size.into_iter().take_while(|_| !budget.is_spent()) {
            let rest: Vec<usize> = core.iter().copied().filter(|&buffer| buffer != dropped).collect();
            if rest.len() < core.len()
                && let Err(failure) =
                    self.pack(pool, &rest, &mut scratch, false, &budget.with_work_cap(SHRINKING_WORK))
                && failure.is_proved
            {
                core = failure.buffers;
            }
        }
        core
    }
}

pub(super) fn members(pools: &[usize], pool: usize) -> Vec<usize> {
    (0..pools.len()).filter(|&buffer| pools[buffer] == pool).collect()
}

/// Buffers that are free to go to different pools may be pinned to the same bytes.
pub(super) fn require_apart_pins(choices: &Choices, members: &[usize]) -> Result<(), Failure> {
    let buffers = &choices.problem.buffers;
    let pinned =
        members.iter().filter_map(|&index| Some(Placed { index, pool: 0, offset: buffers[index].offset? }));
    let swept = check::sweep(buffers, pinned);
    swept.map(drop).map_err(|overlap| Failure { buffers: vec![overlap.one, overlap.other], is_proved: true })
}
