//! Finds offsets for a choice of pools, or proves that there are none.

use crate::budget::Budget;
use crate::place::check;
use crate::place::check::Placed;
use crate::place::engines::answer::Answer;
use crate::place::engines::exact::ExactSearch;
use crate::place::engines::greedy;
use crate::place::engines::greedy::{Order, Rule};
use crate::place::model::choices::Choices;
use crate::place::model::instance::{Instance, Packing};
use crate::place::problem::Plan;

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
}

impl<'a> Packer<'a> {
    pub(super) fn new(choices: &'a Choices<'a>, stream: u64) -> Self {
        Self { choices, stream }
    }

    /// The pools must keep the cycle limits.
    pub(super) fn pack_all(&self, pools: &[usize], budget: &Budget) -> Fit {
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
        for component in self.choices.instance_in(pool, members.iter().copied()).into_components() {
            let guide = is_guided.then(|| component.items.iter().map(|item| offsets[item.buffer]).collect());
            let packing = match self.choices.problem.pools[pool].capacity {
                Some(capacity) => self.pack_within(&component, capacity, guide, budget)?,
                None => Rule::first_fit(Order::Size, &component, budget),
            };
            placed.extend(component.items.iter().map(|item| item.buffer).zip(packing.offsets));
        }
        let loose = members.iter().map(|&buffer| (buffer, buffers[buffer].offset.unwrap_or(0)));
        for (buffer, offset) in loose.chain(placed) {
            offsets[buffer] = offset;
        }
        Ok(())
    }

    fn pack_within(
        &self,
        component: &Instance,
        capacity: u64,
        guide: Option<Vec<u64>>,
        budget: &Budget,
    ) -> Result<Packing, Failure> {
        let buffers = &self.choices.problem.buffers;
        let failure = |items: Vec<usize>, is_proved| Failure {
            buffers: items.into_iter().map(|item| component.items[item].buffer).collect(),
            is_proved,
        };
        let start = match &guide {
            Some(guide) => greedy::following(component, guide, budget),
            None => greedy::best(component, buffers, capacity, budget),
        };
        if start.peak <= capacity {
            return Ok(start);
        }
        let highest =
            (0..component.len()).max_by_key(|&item| start.offsets[item] + component.items[item].size);
        let mut hardest = highest.map_or(0, |item| component.items[item].first as usize);
        if let Some(mut search) = ExactSearch::of(component, capacity, self.stream, budget) {
            if guide.is_some() {
                search.follow(&start);
            }
            match search.run(budget) {
                Answer::Fits(packing) => return Ok(packing),
                Answer::Refuted(core) => return Err(failure(core, true)),
                Answer::Exhausted | Answer::Paused => hardest = search.hardest_section().unwrap_or(hardest),
            }
        }
        Err(failure((0..component.len()).filter(|&item| component.is_live(item, hardest)).collect(), false))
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
