//! The two freedoms that edit the problem: a plan may pad the layer, and let operands skip memories.

use itertools::Itertools;

use super::factors::primes;
use super::tile::{Dims, Tile};
use super::unrolling::Unrolling;
use crate::map::problem::{Pad, Problem};
use crate::workload::DimId;

/// A size with no larger prime factor has tiles enough.
const GREATEST_SMOOTH_PRIME: u64 = 31;
/// A rough size may grow by one part in this many.
const ROUGH_GROWTH_DIVISOR: u64 = 8;

/// A set of the hardware's memories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Memories(u32);

impl Memories {
    pub(crate) fn contains(self, memory: usize) -> bool {
        self.0 >> memory & 1 == 1
    }

    pub(crate) fn with(self, memory: usize) -> Self {
        Self(self.0 | 1 << memory)
    }

    pub(crate) fn count(self) -> u32 {
        self.0.count_ones()
    }
}

/// The layer and the hardware as a plan uses them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variant {
    /// The layer's sizes, with any padding.
    pub(crate) sizes: Tile,
    /// By the layer's operand, the memories that it skips.
    pub(crate) skipped: [Memories; 3],
}

impl Variant {
    /// With no memory skipped.
    pub(crate) fn of_sizes(sizes: Tile) -> Self {
        Self { sizes, skipped: Default::default() }
    }

    /// With no memory skipped, and padded only where the unrolling is longer than the layer.
    pub(crate) fn smallest(problem: &Problem, unrolling: &Unrolling) -> Self {
        let mut sizes = Tile::of_layer(&problem.layer);
        for (_, each) in &unrolling.0 {
            sizes.set(each.dim, sizes.extent(each.dim).max(unrolling.of(each.dim)));
        }
        Self::of_sizes(sizes)
    }
}

/// How far each dimension may be padded.
pub(crate) fn greatest_sizes(problem: &Problem) -> Tile {
    let mut sizes = Tile::of_layer(&problem.layer);
    let pins = || problem.pins.innermost.iter().chain(&problem.pins.outermost);
    for (index, dim) in problem.layer.dims.iter().enumerate() {
        let is_rough = || primes(dim.size).last().is_some_and(|&prime| prime > GREATEST_SMOOTH_PRIME);
        let greatest = match problem.pad {
            _ if pins().any(|pin| pin.dim == dim.name && pin.size.is_some()) => dim.size,
            Pad::Any => u64::MAX,
            Pad::Rough if is_rough() => dim.size + dim.size / ROUGH_GROWTH_DIVISOR,
            Pad::Rough | Pad::None => dim.size,
        };
        sizes.set(DimId(index), greatest.min(Tile::GREATEST_EXTENT));
    }
    sizes
}

/// The dimensions that may be padded.
pub(crate) fn paddable_dims(problem: &Problem) -> Dims {
    greatest_sizes(problem).differences(&Tile::of_layer(&problem.layer))
}

/// The memories that the layer's operand may skip, innermost first.
pub(crate) fn skippable(problem: &Problem, operand: usize) -> impl Iterator<Item = usize> {
    let kept_as = problem.memory_operands[operand];
    let is_allowed = move |name: &str| problem.bypass.iter().any(|pair| pair.0 == name && pair.1 == kept_as);
    problem
        .hardware
        .chain(kept_as)
        .filter(move |(_, memory)| is_allowed(&memory.name))
        .map(|(index, _)| index)
}

/// Every set of memories that the layer's operand may skip, the smallest first.
pub(crate) fn skip_choices(problem: &Problem, operand: usize) -> Vec<Memories> {
    let sets = skippable(problem, operand).powerset();
    sets.map(|set| set.into_iter().fold(Memories::default(), Memories::with)).collect()
}
