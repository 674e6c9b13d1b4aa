//! Which unrollings are tried: a request fitted to the layer, ZigZag's generated ones, and the
//! space of `--spatial search`.

use std::cmp::Reverse;

use itertools::Itertools;

use super::factors::divisors;
use super::hardware::{Axis, Direction, Memory};
use super::model::{AxisId, Loop, Unrolling};
use super::problem::{Problem, SpatialMapping};
use crate::budget::Budget;
use crate::workload::{DimId, Layer, Relevance};

/// ZigZag tries this many generated unrollings, and breaks ties by chance.
const BEST_GENERATED: usize = 3;
/// So ties with the last are kept too, up to here.
const MOST_GENERATED: usize = 12;
/// Partial unrollings that generation keeps from one axis to the next.
const GENERATION_WIDTH: usize = 4000;
const MOST_SEARCHED: usize = 200_000;

/// An operand in a memory that is the first for all of its operands.
struct InnerLevel<'a> {
    memory: &'a Memory,
    operand: usize,
    bits: u64,
}

/// What the hardware and the hints allow on each axis.
pub(super) struct Rules<'a> {
    problem: &'a Problem,
    inner_levels: Vec<InnerLevel<'a>>,
    /// By axis, the first axis that is the same to the cost model.
    twins: Vec<AxisId>,
}

impl<'a> Rules<'a> {
    pub(super) fn new(problem: &'a Problem) -> Self {
        let hardware = &*problem.hardware;
        let first_of = |operand| hardware.chain(operand).next();
        let inner_level = |operand: usize| {
            let (index, memory) = first_of(problem.memory_operands[operand])?;
            let is_inner =
                memory.operands.iter().all(|&other| first_of(other).is_some_and(|(first, _)| first == index));
            let bits = problem.layer.operands[operand].bits.into();
            (is_inner && bits > 0).then_some(InnerLevel { memory, operand, bits })
        };
        let twin = |(index, axis): (usize, &Axis)| {
            let is_twin = |other: &Axis| {
                let is_served_alike =
                    hardware.memories.iter().all(|memory| memory.serves(axis) == memory.serves(other));
                is_served_alike && !axis.is_systolic && !other.is_systolic
            };
            AxisId(hardware.axes.iter().position(is_twin).unwrap_or(index))
        };
        let twins = hardware.axes.iter().enumerate().map(twin).collect();
        Self { problem, inner_levels: (0..3).filter_map(inner_level).collect(), twins }
    }

    /// Whether unrolling the dimension along the axis makes the level supply more elements at once.
    fn widens(&self, level: &InnerLevel, axis: AxisId, dim: DimId) -> bool {
        let layer = &self.problem.layer;
        level.memory.serves(&self.problem.hardware.axes[axis.0])
            && layer.relevance(&layer.operands[level.operand], &layer.dims[dim.0].name)
                != Relevance::Irrelevant
    }

    fn size(&self, dim: DimId) -> u64 {
        self.problem.layer.dims[dim.0].size
    }

    /// The largest factor that the axis, the dimension and the innermost ports allow.
    fn cap(&self, axis: AxisId, dim: DimId) -> u64 {
        let per_cycle = |level: &InnerLevel| {
            let [direction, _] = Direction::of_link(level.operand == Layer::OUTPUT);
            let port = level.memory.port_for(self.problem.memory_operands[level.operand], direction)?;
            Some((level.memory.ports[port].bandwidth_max / level.bits as f64) as u64)
        };
        let by_ports =
            self.inner_levels.iter().filter(|level| self.widens(level, axis, dim)).filter_map(per_cycle);
        by_ports.fold(self.size(dim).min(self.problem.hardware.axes[axis.0].length), u64::min).max(1)
    }

    fn overfills(&self, level: &InnerLevel, unrolling: &Unrolling) -> bool {
        let elements = unrolling.product(|axis, dim| self.widens(level, axis, dim));
        elements > 1 && elements > level.memory.size_bits / level.bits
    }

    /// All dimensions, unless a hint for the axis names some of the layer's.
    fn hinted(&self, axis: AxisId) -> Vec<DimId> {
        let layer = &self.problem.layer;
        let hint = self.problem.spatial_hints.get(&self.problem.hardware.axes[axis.0].name);
        let named =
            hint.into_iter().flatten().filter_map(|name| layer.dim_id(name)).sorted().dedup().collect_vec();
        if named.is_empty() { (0..layer.dims.len()).map(DimId).collect() } else { named }
    }

    /// The unrollings of `--spatial given`: the request cut down to size, with other axes generated.
    pub(super) fn given(&self, request: &SpatialMapping) -> Vec<Unrolling> {
        let axes = &self.problem.hardware.axes;
        let missing = axes.iter().positions(|axis| !request.contains_key(&axis.name)).map(AxisId);
        let shrunk =
            self.generate(self.fit(request), missing).into_iter().map(|unrolling| self.shrink(unrolling));
        shrunk.unique().collect()
    }

    fn fit(&self, request: &SpatialMapping) -> Unrolling {
        let mut fitted = Unrolling::default();
        for (name, loops) in request {
            let Some((index, axis)) =
                self.problem.hardware.axes.iter().find_position(|axis| &axis.name == name)
            else {
                continue;
            };
            let (id, start) = (AxisId(index), fitted.0.len());
            let known =
                loops.iter().filter_map(|(name, size)| Some((self.problem.layer.dim_id(name)?, *size)));
            fitted.0.extend(known.map(|(dim, size)| (id, Loop { dim, size: size.min(self.cap(id, dim)) })));
            while fitted.along(id) > axis.length {
                fitted.0.remove(start);
            }
        }
        while let Some(last) =
            fitted.0.iter().rposition(|(_, each)| fitted.of(each.dim) > self.size(each.dim))
        {
            fitted.0.remove(last);
        }
        fitted
    }

    /// Lowers the largest factors until the innermost memories hold what the array needs at once.
    fn shrink(&self, mut unrolling: Unrolling) -> Unrolling {
        for level in &self.inner_levels {
            while self.overfills(level, &unrolling) {
                let widening =
                    unrolling.0.iter_mut().filter(|(axis, each)| self.widens(level, *axis, each.dim));
                if let Some((_, largest)) = widening.min_by_key(|(_, each)| Reverse(each.size)) {
                    largest.size -= 1;
                }
            }
        }
        unrolling
    }

    /// ZigZag's choice: the fullest arrays, with a bonus for spreading over several dimensions.
    fn generate(&self, fitted: Unrolling, missing: impl Iterator<Item = AxisId>) -> Vec<Unrolling> {
        let score = |unrolling: &Unrolling| {
            let used = unrolling.product(|_, _| true);
            used + used / unrolling.0.iter().map(|(_, each)| unrolling.of(each.dim)).max().unwrap_or(1)
        };
        let mut found = vec![fitted];
        for axis in missing {
            let options = self.options(axis, |dim| divisors(self.cap(axis, dim)));
            found.truncate(GENERATION_WIDTH.min(MOST_SEARCHED / (options.len() + 1)));
            found = self.extend(&found, axis, &options, |size, unrolled| unrolled <= size).collect();
            found.sort_by_cached_key(|unrolling| Reverse(score(unrolling)));
        }
        let least = found.iter().take(BEST_GENERATED).map(score).min().unwrap_or(0);
        let best = found.into_iter().take_while(|unrolling| score(unrolling) >= least);
        best.unique_by(|unrolling| self.essence(unrolling)).take(MOST_GENERATED).collect()
    }

    fn options(&self, axis: AxisId, sizes: impl Fn(DimId) -> Vec<u64>) -> Vec<Loop> {
        let loops = self
            .hinted(axis)
            .into_iter()
            .flat_map(|dim| sizes(dim).into_iter().map(move |size| Loop { dim, size }));
        loops.filter(|each| each.size > 1 && each.size <= self.cap(axis, each.dim)).collect()
    }

    /// Each unrolling with each option on the axis, and with none. `suits` gets a dimension's size
    /// and its unrolling.
    fn extend<'s>(
        &'s self,
        unrollings: &'s [Unrolling],
        axis: AxisId,
        options: &'s [Loop],
        suits: fn(u64, u64) -> bool,
    ) -> impl Iterator<Item = Unrolling> + 's {
        unrollings.iter().flat_map(move |unrolling| {
            let suitable = options
                .iter()
                .filter(move |each| suits(self.size(each.dim), unrolling.of(each.dim) * each.size));
            let longer = suitable.map(move |&each| Unrolling([&unrolling.0[..], &[(axis, each)]].concat()));
            longer.chain([unrolling.clone()])
        })
    }

    /// Equal for unrollings that differ only in which of two like axes holds a factor.
    fn essence(&self, unrolling: &Unrolling) -> Vec<(AxisId, Loop)> {
        let on_twins = unrolling.0.iter().map(|&(axis, each)| (self.twins[axis.0], each)).sorted_unstable();
        if !unrolling.divides(&self.problem.layer) {
            return on_twins.collect();
        }
        let join = |a: (AxisId, Loop), b: (AxisId, Loop)| match (a.0, a.1.dim) == (b.0, b.1.dim) {
            true => Ok((a.0, Loop { size: a.1.size * b.1.size, ..a.1 })),
            false => Err((a, b)),
        };
        on_twins.coalesce(join).collect()
    }

    /// One of each kind of unrolling that [`Self::allow_searched`] accepts, and whether that is all.
    pub(super) fn searched(&self, budget: &Budget) -> (Vec<Unrolling>, bool) {
        let (mut found, mut is_complete) = (vec![Unrolling::default()], true);
        for axis in (0..self.problem.hardware.axes.len()).map(AxisId) {
            let options = self.options(axis, |dim| divisors(self.size(dim)));
            // If some must go, the emptiest arrays do.
            found.sort_by_key(|unrolling| Reverse(unrolling.product(|_, _| true)));
            let mut longer = (self.extend(&found, axis, &options, u64::is_multiple_of))
                .filter(|unrolling| !self.inner_levels.iter().any(|level| self.overfills(level, unrolling)))
                .unique_by(|unrolling| self.essence(unrolling));
            let mut kept = Vec::new();
            while kept.len() < MOST_SEARCHED && (kept.len() % 4096 != 4095 || !budget.is_spent()) {
                let Some(unrolling) = longer.next() else { break };
                kept.push(unrolling);
            }
            is_complete &= longer.next().is_none();
            drop(longer);
            found = kept;
        }
        (found, is_complete)
    }

    /// At most one loop per axis, within its cap and hint; the factors divide the layer; and the
    /// innermost memories hold them.
    pub(super) fn allow_searched(&self, unrolling: &Unrolling) -> bool {
        let is_allowed = |&(axis, Loop { dim, size }): &(AxisId, Loop)| {
            (2..=self.cap(axis, dim)).contains(&size) && self.hinted(axis).contains(&dim)
        };
        unrolling.0.iter().all(is_allowed)
            && unrolling.0.iter().map(|(axis, _)| axis).all_unique()
            && unrolling.divides(&self.problem.layer)
            && !self.inner_levels.iter().any(|level| self.overfills(level, unrolling))
    }
}
