//! Which pools are open to each buffer and at what cost, and the loads that a choice of pools causes.

use num_integer::Integer;

use crate::Error;
use crate::place::model::instance::{Instance, Piece};
use crate::place::problem::Problem;

pub(crate) struct Choices<'a> {
    pub(crate) problem: &'a Problem,
    /// All buffers, for their sections.
    pub(crate) all: Instance,
    /// For each buffer that uses memory, its item in `all`.
    pub(crate) items: Vec<Option<usize>>,
    /// By buffer and pool; `None` where the buffer alone would break a rule.
    cycles: Vec<Option<u64>>,
    /// The pools by falling rate.
    by_speed: Vec<usize>,
}

impl<'a> Choices<'a> {
    pub(crate) fn new(problem: &'a Problem) -> Result<Self, Error> {
        let mut cycles = Vec::with_capacity(problem.buffers.len() * problem.pools.len());
        for buffer in &problem.buffers {
            let (pinned, offset) = (problem.pinned_pool(buffer), buffer.offset.unwrap_or(0));
            for (index, pool) in problem.pools.iter().enumerate() {
                let cost = pool.cycles(buffer)?;
                let is_open = pinned.is_none_or(|pinned| pinned == index)
                    && offset % pool.alignment == 0
                    && pool.capacity.is_none_or(|capacity| offset + buffer.size <= capacity)
                    && pool.max_cycles.is_none_or(|most| cost <= most);
                cycles.push(is_open.then_some(cost));
            }
        }
        let all = Instance::of_all(&problem.buffers);
        let mut items = vec![None; problem.buffers.len()];
        for (index, item) in all.items.iter().enumerate() {
            items[item.buffer] = Some(index);
        }
        let mut by_speed: Vec<usize> = (0..problem.pools.len()).collect();
        by_speed.sort_by(|&one, &other| {
            problem.pools[other].bytes_per_cycle.total_cmp(&problem.pools[one].bytes_per_cycle)
        });
        Ok(Self { problem, all, items, cycles, by_speed })
    }

    /// `None` if the pool is not open to the buffer.
    pub(crate) fn cycles(&self, buffer: usize, pool: usize) -> Option<u64> {
        self.cycles[buffer * self.problem.pools.len() + pool]
    }

    /// The pools that are open to the buffer.
    pub(crate) fn fastest_first(&self, buffer: usize) -> impl Iterator<Item = usize> + Clone {
        self.by_speed.iter().copied().filter(move |&pool| self.cycles(buffer, pool).is_some())
    }

    /// The same pools, each with the buffer's cycles in it.
    pub(crate) fn open(&self, buffer: usize) -> impl Iterator<Item = (usize, u64)> {
        self.by_speed.iter().filter_map(move |&pool| Some((pool, self.cycles(buffer, pool)?)))
    }

    /// The cycles with every buffer in its fastest pool.
    pub(crate) fn least_total(&self) -> u64 {
        (0..self.items.len()).map(|buffer| self.least_cycles(buffer)).sum()
    }

    /// The cycles of a choice of open pools.
    pub(crate) fn total_cycles(&self, pools: &[usize]) -> u64 {
        pools.iter().enumerate().filter_map(|(buffer, &pool)| self.cycles(buffer, pool)).sum()
    }

    pub(crate) fn least_cycles(&self, buffer: usize) -> u64 {
        self.fastest_first(buffer).next().and_then(|pool| self.cycles(buffer, pool)).unwrap_or(0)
    }

    pub(crate) fn pieces(&self, buffer: usize) -> &[Piece] {
        self.items[buffer].map_or(&[], |item| self.all.pieces_of(item))
    }

    pub(crate) fn alignment(&self, buffer: usize, pool: usize) -> u64 {
        self.problem.buffers[buffer].alignment.lcm(&self.problem.pools[pool].alignment)
    }

    /// These buffers, aligned as this pool needs them.
    pub(crate) fn instance_in(&self, pool: usize, buffers: impl Iterator<Item = usize>) -> Instance {
        Instance::new(&self.problem.buffers, buffers.map(|buffer| (buffer, self.alignment(buffer, pool))))
    }
}

/// The bytes in each section of each limited pool, and the cycles of each pool.
pub(crate) struct Usage<'a> {
    choices: &'a Choices<'a>,
    loads: Vec<Vec<u64>>,
    cycles: Vec<u64>,
}

impl<'a> Usage<'a> {
    pub(crate) fn empty(choices: &'a Choices<'a>) -> Self {
        let pools = &choices.problem.pools;
        let sections = |capacity: Option<u64>| capacity.map_or(0, |_| choices.all.section_count());
        let loads = pools.iter().map(|pool| vec![0; sections(pool.capacity)]).collect();
        Self { choices, loads, cycles: vec![0; pools.len()] }
    }

    pub(crate) fn of(choices: &'a Choices<'a>, pools: &[usize]) -> Self {
        let mut usage = Self::empty(choices);
        for (buffer, &pool) in pools.iter().enumerate() {
            usage.cycles[pool] += choices.cycles(buffer, pool).unwrap_or(0);
        }
        for (pool, loads) in usage.loads.iter_mut().enumerate().filter(|(_, loads)| !loads.is_empty()) {
            *loads =
                choices.all.totals(|item, piece| if pools[item.buffer] == pool { piece.bytes() } else { 0 });
        }
        usage
    }

    pub(crate) fn total_cycles(&self) -> u64 {
        self.cycles.iter().sum()
    }

    pub(crate) fn add(&mut self, buffer: usize, pool: usize) {
        self.change(buffer, pool, |total, part| *total += part);
    }

    pub(crate) fn remove(&mut self, buffer: usize, pool: usize) {
        self.change(buffer, pool, |total, part| *total -= part);
    }

    fn change(&mut self, buffer: usize, pool: usize, apply: impl Fn(&mut u64, u64)) {
        apply(&mut self.cycles[pool], self.choices.cycles(buffer, pool).unwrap_or(0));
        for piece in self.choices.pieces(buffer) {
            let loads = self.loads[pool].get_mut(piece.sections()).unwrap_or_default();
            loads.iter_mut().for_each(|load| apply(load, piece.bytes()));
        }
    }

    pub(crate) fn has_cycles_for(&self, buffer: usize, pool: usize) -> bool {
        let most = self.choices.problem.pools[pool].max_cycles.unwrap_or(u64::MAX);
        self.choices.cycles(buffer, pool).is_some_and(|cycles| self.cycles[pool] + cycles <= most)
    }

    /// A section in which the buffer would take the pool's load above its capacity.
    pub(crate) fn overflow(&self, buffer: usize, pool: usize) -> Option<usize> {
        let capacity = self.choices.problem.pools[pool].capacity?;
        let mut pieces = self.choices.pieces(buffer).iter();
        pieces.find_map(|piece| {
            piece.sections().find(|&section| self.loads[pool][section] + piece.bytes() > capacity)
        })
    }

    /// Whether the pool's loads and cycles leave room for the buffer.
    pub(crate) fn admits(&self, buffer: usize, pool: usize) -> bool {
        self.has_cycles_for(buffer, pool) && self.overflow(buffer, pool).is_none()
    }

    pub(crate) fn keeps_cycle_limits(&self) -> bool {
        self.choices
            .problem
            .pools
            .iter()
            .zip(&self.cycles)
            .all(|(pool, &cycles)| pool.max_cycles.is_none_or(|most| cycles <= most))
    }
}
