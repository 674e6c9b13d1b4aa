//! Which unrollings are in the search space: a request fitted to the layer, ZigZag's generated
//! ones, and those that a search of the axes adds.

use std::cmp::Reverse;

use itertools::Itertools;

use super::factors::divisors;
use super::tile::{Loop, Tile};
use super::unrolling::{AxisId, Unrolling};
use super::variant::greatest_sizes;
use crate::budget::Budget;
use crate::map::hardware::{Axis, Direction, Hardware, Memory};
use crate::map::problem::{Problem, Spatial, SpatialMapping};
use crate::workload::{DimId, Layer, Relevance};

/// ZigZag tries this many generated unrollings, and breaks ties by chance.
const BEST_GENERATED: usize = 3;
/// So ties with the last are kept too, up to here.
const MOST_GENERATED: usize = 12;
/// Partial unrollings that generation keeps from one axis to the next.
const GENERATION_WIDTH: usize = 4000;
const MOST_SEARCHED: usize = 200_000;
/// Unrollings that are tried between two looks at the clock.
const CLOCK_STRIDE: usize = 4096;

/// Those of `spatial_mappings`.
pub(crate) fn listed_unrollings(problem: &Problem) -> impl Iterator<Item = Unrolling> {
    let greatest = greatest_sizes(problem);
    problem.spatial_mappings.iter().flat_map(move |mapping| Unrolling::resolve(problem, &greatest, mapping))
}

/// The axes that a search fills, and the loops on the others.
pub(crate) struct OpenAxes {
    pub(crate) fixed: Unrolling,
    pub(crate) open: Vec<AxisId>,
}

impl OpenAxes {
    /// All axes under `--spatial search` and `mixed`. Under `given` those that the request leaves
    /// out, which are searched only if no listed unrolling has a plan.
    pub(crate) fn of(problem: &Problem) -> Option<Self> {
        let none = SpatialMapping::new();
        let fixed = if problem.spatial == Spatial::Given { problem.fixed_axes.as_ref()? } else { &none };
        let open = problem.hardware.axes.iter().positions(|axis| !fixed.contains_key(&axis.name));
        Some(Self {
            fixed: Unrolling::resolve(problem, &Tile::of_layer(&problem.layer), fixed).ok()?,
            open: open.map(AxisId).collect(),
        })
    }
}

/// An operand in a memory that is the first for all of its operands.
struct InnerLevel<'a> {
    memory: &'a Memory,
    operand: usize,
    /// The elements that one instance holds, and that its port supplies in a cycle.
    capacity: u64,
    per_cycle: u64,
    port_name: &'a str,
}

fn inner_levels<'a>(problem: &Problem, hardware: &'a Hardware) -> Vec<InnerLevel<'a>> {
    let first_of = |operand| hardware.chain(operand).next();
    let inner_level = |operand: usize| {
        let (index, memory) = first_of(problem.memory_operands[operand])?;
        let is_inner =
            memory.operands.iter().all(|&other| first_of(other).is_some_and(|(first, _)| first == index));
        let bits = u64::from(problem.layer.operands[operand].bits);
        let [direction, _] = Direction::of_link(operand == Layer::OUTPUT);
        let port = &memory.ports[memory.port_for(problem.memory_operands[operand], direction)?];
        (is_inner && bits > 0).then(|| InnerLevel {
            memory,
            operand,
            capacity: memory.size_bits / bits,
            per_cycle: (port.bandwidth_max / bits as f64) as u64,
            port_name: &port.name,
        })
    };
    (0..3).filter_map(inner_level).collect()
}

/// Whether two hardwares with the same array limit a layer's unrollings alike.
pub(crate) fn have_equal_rules(problem: &Problem, hardwares: [&Hardware; 2]) -> bool {
    let [first, second] = hardwares.map(|hardware| {
        let limits = |level: InnerLevel| {
            let capacity = level.capacity.min(hardware.multipliers());
            (level.operand, level.memory.served_axes.clone(), capacity, level.per_cycle)
        };
        inner_levels(problem, hardware).into_iter().map(limits).collect_vec()
    });
    first == second
}

/// What the hardware and the hints allow on each axis.
pub(crate) struct Rules<'a> {
    problem: &'a Problem,
    inner_levels: Vec<InnerLevel<'a>>,
    /// By axis, the first axis that is the same to the cost model.
    twins: Vec<AxisId>,
    sizes: Tile,
    /// How far padding can take the sizes.
    greatest: Tile,
}

impl<'a> Rules<'a> {
    pub(crate) fn new(problem: &'a Problem) -> Self {
        let hardware = &*problem.hardware;
        let twin = |(index, axis): (usize, &Axis)| {
            let is_twin = |other: &Axis| {
                let is_served_alike =
                    hardware.memories.iter().all(|memory| memory.serves(axis) == memory.serves(other));
                is_served_alike && !axis.is_systolic && !other.is_systolic
            };
            AxisId(hardware.axes.iter().position(is_twin).unwrap_or(index))
        };
        Self {
            problem,
            inner_levels: inner_levels(problem, problem.whole_hardware.as_deref().unwrap_or(hardware)),
            twins: hardware.axes.iter().enumerate().map(twin).collect(),
            sizes: Tile::of_layer(&problem.layer),
            greatest: greatest_sizes(problem),
        }
    }

    fn axis(&self, axis: AxisId) -> &Axis {
        &self.problem.hardware.axes[axis.0]
    }

    /// Whether unrolling the dimension along the axis makes the level supply more elements at once.
    fn widens(&self, level: &InnerLevel, axis: AxisId, dim: DimId) -> bool {
        let layer = &self.problem.layer;
        level.memory.serves(self.axis(axis))
            && layer.relevance(&layer.operands[level.operand], &layer.dims[dim.0].name)
                != Relevance::Irrelevant
    }

    /// The innermost level whose port limits this loop most.
    fn narrowest_port(&self, axis: AxisId, dim: DimId) -> Option<&InnerLevel<'a>> {
        self.inner_levels
            .iter()
            .filter(|level| self.widens(level, axis, dim))
            .min_by_key(|level| level.per_cycle)
    }

    /// The largest factor that the axis and the innermost ports allow.
    fn cap(&self, axis: AxisId, dim: DimId) -> u64 {
        let by_port = self.narrowest_port(axis, dim).map_or(u64::MAX, |level| level.per_cycle);
        by_port.min(self.axis(axis).length).max(1)
    }

    fn overfills(&self, level: &InnerLevel, unrolling: &Unrolling) -> bool {
        unrolling.multipliers() > level.capacity
            && unrolling.product(|axis, dim| self.widens(level, axis, dim)) > level.capacity.max(1)
    }

    fn overfills_any(&self, unrolling: &Unrolling) -> bool {
        self.inner_levels.iter().any(|level| self.overfills(level, unrolling))
    }

    /// All dimensions, unless a hint for the axis names some of the layer's.
    fn hinted(&self, axis: AxisId) -> Vec<DimId> {
        let layer = &self.problem.layer;
        let hint = self.problem.spatial_hints.get(&self.axis(axis).name);
        let named =
            hint.into_iter().flatten().filter_map(|name| layer.dim_id(name)).sorted().dedup().collect_vec();
        if named.is_empty() { (0..layer.dims.len()).map(DimId).collect() } else { named }
    }

    /// The request cut down to size. `notes` gets each cut that the layer's size does not explain.
    pub(crate) fn fit(&self, request: &SpatialMapping, notes: &mut Vec<String>) -> Unrolling {
        let layer = &self.problem.layer;
        let dropped = |(axis, each): (AxisId, Loop), cause: String| {
            let (dim, axis) = (&layer.dims[each.dim.0].name, &self.axis(axis).name);
            (each.size > 1)
                .then(|| format!("the mapping's {dim} {} on {axis} is dropped: {cause}", each.size))
        };
        let mut fitted = Unrolling::default();
        for (name, loops) in request {
            let Some(index) = self.problem.hardware.axes.iter().position(|axis| &axis.name == name) else {
                continue;
            };
            let (axis, start) = (AxisId(index), fitted.0.len());
            for (dim, size) in loops.iter().filter_map(|(name, size)| Some((layer.dim_id(name)?, *size))) {
                let (wanted, cap) = (size.min(self.sizes.extent(dim)), self.cap(axis, dim));
                if cap < wanted {
                    let (dim_name, cause) = (&layer.dims[dim.0].name, self.cause_of_cap(axis, dim));
                    notes.push(format!("the mapping's {dim_name} {size} on {name} is cut to {cap}: {cause}"));
                }
                fitted.0.push((axis, Loop { dim, size: wanted.min(cap) }));
            }
            let length = self.axis(axis).length;
            while fitted.along(axis) > length {
                notes.extend(dropped(
                    fitted.0.remove(start),
                    format!("the axis has only {length} multipliers"),
                ));
            }
        }
        while let Some(last) =
            fitted.0.iter().rposition(|(_, each)| fitted.of(each.dim) > self.sizes.extent(each.dim))
        {
            let cause = "with the other axes it would be longer than the layer's loop";
            notes.extend(dropped(fitted.0.remove(last), cause.into()));
        }
        fitted
    }

    fn cause_of_cap(&self, axis: AxisId, dim: DimId) -> String {
        let length = self.axis(axis).length;
        match self.narrowest_port(axis, dim).filter(|level| level.per_cycle < length) {
            Some(level) => format!(
                "the port {}.{} moves only {} elements of {} a cycle",
                level.memory.name,
                level.port_name,
                level.per_cycle,
                self.problem.layer.operands[level.operand].name
            ),
            None => format!("the axis has only {length} multipliers"),
        }
    }

    /// Lowers the largest factors until the innermost memories hold what the array needs at once.
    /// `notes` gets the cuts on the axes of the request.
    pub(crate) fn shrink(
        &self,
        mut unrolling: Unrolling,
        request: &SpatialMapping,
        notes: &mut Vec<String>,
    ) -> Unrolling {
        let layer = &self.problem.layer;
        for level in &self.inner_levels {
            let before = unrolling.clone();
            while self.overfills(level, &unrolling) {
                let widening =
                    unrolling.0.iter_mut().filter(|(axis, each)| self.widens(level, *axis, each.dim));
                if let Some((_, largest)) = widening.min_by_key(|(_, each)| Reverse(each.size)) {
                    largest.size -= 1;
                }
            }
            for (&(axis, old), &(_, new)) in before.0.iter().zip(&unrolling.0) {
                let axis = &self.axis(axis).name;
                if new.size < old.size && request.contains_key(axis) {
                    notes.push(format!(
                        "the mapping's {} {} on {axis} is cut to {}: the memory {} holds only {} elements of {}",
                        layer.dims[old.dim.0].name,
                        old.size,
                        new.size,
                        level.memory.name,
                        level.capacity,
                        layer.operands[level.operand].name
                    ));
                }
            }
        }
        unrolling
    }

    /// ZigZag's choice for the axes that the request leaves out: the fullest arrays, with a bonus
    /// for spreading over several dimensions.
    pub(crate) fn generate(&self, fitted: Unrolling, request: &SpatialMapping) -> Vec<Unrolling> {
        let score = |unrolling: &Unrolling| {
            let used = unrolling.multipliers();
            used + used / unrolling.0.iter().map(|(_, each)| unrolling.of(each.dim)).max().unwrap_or(1)
        };
        let mut found = vec![fitted];
        let missing = self.problem.hardware.axes.iter().positions(|axis| !request.contains_key(&axis.name));
        for axis in missing.map(AxisId) {
            let factors = |dim| divisors(self.cap(axis, dim).min(self.sizes.extent(dim)));
            let options = self.hinted(axis).into_iter().flat_map(|dim| loops_over(dim, factors(dim)));
            let options = options.map(|each| vec![each]).collect_vec();
            found.truncate(GENERATION_WIDTH.min(MOST_SEARCHED / (options.len() + 1)));
            found =
                extend(&found, axis, &options, |dim, unrolled| unrolled <= self.sizes.extent(dim)).collect();
            found.sort_by_cached_key(|unrolling| Reverse(score(unrolling)));
        }
        let least = found.iter().take(BEST_GENERATED).map(score).min().unwrap_or(0);
        let best = found.into_iter().take_while(|unrolling| score(unrolling) >= least);
        let distinct = best.unique_by(|unrolling| self.essence(unrolling, unrolling.divides(&self.sizes)));
        distinct.take(MOST_GENERATED).collect()
    }

    /// Equal for unrollings that differ only in which of two like axes holds a factor. Factors of
    /// one dimension are alike to their product only if that divides it.
    fn essence(&self, unrolling: &Unrolling, divides: bool) -> Vec<(AxisId, Loop)> {
        let mut on_twins = unrolling.0.iter().map(|&(axis, each)| (self.twins[axis.0], each)).collect_vec();
        on_twins.sort_unstable();
        on_twins.dedup_by(|later, earlier| {
            let joins = divides && (later.0, later.1.dim) == (earlier.0, earlier.1.dim);
            if joins {
                earlier.1.size *= later.1.size;
            }
            joins
        });
        on_twins
    }

    /// Whether the dimension, or a size that it may be padded to, is a multiple of `unrolled`.
    fn can_divide(&self, dim: DimId, unrolled: u64) -> bool {
        self.sizes
            .extent(dim)
            .checked_next_multiple_of(unrolled)
            .is_some_and(|size| size <= self.greatest.extent(dim))
    }

    /// The sets of loops that a search may put on an axis, and whether that is all of them.
    fn axis_options(&self, axis: AxisId) -> (Vec<Vec<Loop>>, bool) {
        let mut options: Vec<Vec<Loop>> = Vec::new();
        for dim in self.hinted(axis) {
            let cap = self.cap(axis, dim);
            let mut factors = if self.greatest.extent(dim) > self.sizes.extent(dim) {
                (2..=cap).filter(|&factor| self.can_divide(dim, factor)).take(MOST_SEARCHED + 1).collect()
            } else {
                divisors(self.sizes.extent(dim))
            };
            factors.retain(|&factor| factor <= cap);
            let shared = if self.problem.spatial == Spatial::Mixed { options.len() } else { 0 };
            for each in loops_over(dim, factors) {
                options.push(vec![each]);
                for earlier in 0..shared {
                    let used: u64 = options[earlier].iter().map(|other| other.size).product();
                    if used * each.size <= self.axis(axis).length {
                        options.push([&options[earlier][..], &[each]].concat());
                    }
                }
                if options.len() > MOST_SEARCHED {
                    return (options, false);
                }
            }
        }
        (options, true)
    }

    /// One of each kind of unrolling that [`Self::allows`] accepts, and whether that is all.
    pub(crate) fn searched(&self, axes: &OpenAxes, budget: &Budget) -> (Vec<Unrolling>, bool) {
        let (mut found, mut is_complete) = (vec![axes.fixed.clone()], true);
        for &axis in &axes.open {
            let (options, is_all) = self.axis_options(axis);
            is_complete &= is_all;
            // If some must go, the emptiest arrays do.
            found.sort_by_key(|unrolling| Reverse(unrolling.multipliers()));
            let (mut kept, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
            for (tried, unrolling) in
                extend(&found, axis, &options, |dim, unrolled| self.can_divide(dim, unrolled)).enumerate()
            {
                if kept.len() == MOST_SEARCHED
                    || (tried % CLOCK_STRIDE == CLOCK_STRIDE - 1 && budget.is_spent())
                {
                    is_complete = false;
                    break;
                }
                if seen.insert(self.essence(&unrolling, true)) && !self.overfills_any(&unrolling) {
                    kept.push(unrolling);
                }
            }
            found = kept;
        }
        (found, is_complete)
    }

    /// The fixed axes are as given. An open one has at most one loop, unless loops may be mixed,
    /// within its cap and hint and with a factor that divides `sizes`. The innermost memories hold it all.
    pub(crate) fn allows(&self, axes: &OpenAxes, unrolling: &Unrolling, sizes: &Tile) -> bool {
        let (open, fixed): (Vec<_>, Vec<_>) =
            unrolling.0.iter().copied().partition(|(axis, _)| axes.open.contains(axis));
        let is_allowed = |&(axis, Loop { dim, size }): &(AxisId, Loop)| {
            (2..=self.cap(axis, dim)).contains(&size)
                && self.hinted(axis).contains(&dim)
                && sizes.extent(dim).is_multiple_of(unrolling.of(dim))
        };
        Unrolling(fixed).has_loops_of(&axes.fixed)
            && open.iter().all(is_allowed)
            && (self.problem.spatial == Spatial::Mixed || open.iter().map(|(axis, _)| axis).all_unique())
            && !self.overfills_any(unrolling)
    }
}

fn loops_over(dim: DimId, sizes: Vec<u64>) -> impl Iterator<Item = Loop> {
    sizes.into_iter().filter(|&size| size > 1).map(move |size| Loop { dim, size })
}

/// Each unrolling with each option on the axis, and with none. `suits` gets a dimension and its
/// whole unrolling.
fn extend<'s>(
    unrollings: &'s [Unrolling],
    axis: AxisId,
    options: &'s [Vec<Loop>],
    suits: impl Fn(DimId, u64) -> bool + Copy + 's,
) -> impl Iterator<Item = Unrolling> + 's {
    unrollings.iter().flat_map(move |unrolling| {
        let is_suitable = move |loops: &&Vec<Loop>| {
            loops.iter().all(|each| suits(each.dim, unrolling.of(each.dim) * each.size))
        };
        let longer = options.iter().filter(is_suitable).map(move |loops| {
            Unrolling(unrolling.0.iter().copied().chain(loops.iter().map(|&each| (axis, each))).collect())
        });
        longer.chain([unrolling.clone()])
    })
}
