//! The sizes, skips and unrollings that a plan may choose.

use super::nest::{Unrolled, along, unrolled};
use super::problem::{Direction, NamedUnrolling, OUTPUT, Pad, Problem, Spatial};
use super::shape::{Role, Shape};
use crate::budget::Budget;
use crate::finding::{Checked, Fault, ill_formed};

/// A size with a larger prime factor is rough.
const LARGEST_SMOOTH_PRIME: u64 = 31;
const MOST_UNROLLINGS: usize = 1 << 20;

pub(super) struct Space<'a> {
    pub(super) problem: &'a Problem,
    pub(super) listed: Vec<Vec<Unrolled>>,
    /// By dimension.
    pub(super) greatest_sizes: Vec<u64>,
    /// The pairs of an operand and a memory that it may skip.
    pub(super) skips: Vec<(usize, usize)>,
    /// By axis and dimension, the largest factor that a searched unrolling may have.
    largest_factors: Vec<Vec<u64>>,
    inner_tiles: Vec<InnerTile>,
    /// The loops that every searched unrolling has.
    fixed: Vec<Unrolled>,
    /// The axes on which it may have others.
    free_axes: Vec<usize>,
}

/// The unrolled loops of which an inner memory holds an element for each iteration, and its room for those.
#[derive(PartialEq)]
struct InnerTile {
    axes: Vec<usize>,
    moves_operand: Vec<bool>,
    elements: u64,
}

/// `None` if it has an unknown name, a factor of 0, or more than an axis holds.
pub(super) fn resolve(problem: &Problem, named: &NamedUnrolling) -> Option<Vec<Unrolled>> {
    let (axes, mut loops) = (&problem.hardware.axes, Vec::new());
    for (name, factors) in named {
        let axis = axes.iter().position(|axis| axis.name == *name)?;
        for (dim, factor) in factors {
            let dim = problem.layer.dim(dim)?;
            let is_new = !loops.iter().any(|other: &Unrolled| (other.axis, other.dim) == (axis, dim));
            loops.push((is_new && *factor > 0).then_some(Unrolled { axis, dim, factor: *factor })?);
        }
        (along(&loops, axis) <= axes[axis].length).then_some(())?;
    }
    Some(loops)
}

impl<'a> Space<'a> {
    pub(super) fn new(problem: &'a Problem) -> Checked<Self> {
        problem.validate()?;
        let (layer, hardware) = (&problem.layer, &problem.hardware);
        let resolved = |named| resolve(problem, named).ok_or_else(|| ill_formed("an unrolling"));
        let fixed_axes = problem.fixed_axes.as_ref().filter(|_| problem.spatial == Spatial::Given);
        let is_free =
            |&axis: &usize| fixed_axes.is_none_or(|fixed| !fixed.contains_key(&hardware.axes[axis].name));
        let hinted = |name, length| {
            let hints = problem.spatial_hints.get(name).into_iter().flatten();
            let hints: Vec<_> = hints.filter_map(|dim: &String| layer.dim(dim)).collect();
            (0..layer.dims.len())
                .map(|dim| if hints.is_empty() || hints.contains(&dim) { length } else { 1 })
                .collect()
        };
        let skips = (0..3).flat_map(|operand| {
            let slot = problem.memory_operands[operand];
            let below_top = hardware.chain(slot).into_iter().rev().skip(1);
            let may_skip = move |&memory: &usize| {
                problem.bypass.contains(&(hardware.memories[memory].name.clone(), slot))
            };
            below_top.filter(may_skip).map(move |memory| (operand, memory))
        });
        let mut space = Self {
            problem,
            listed: problem.spatial_mappings.iter().map(resolved).collect::<Checked<_>>()?,
            greatest_sizes: (0..layer.dims.len()).map(|dim| greatest_size(problem, dim)).collect(),
            skips: skips.collect(),
            largest_factors: hardware.axes.iter().map(|axis| hinted(&axis.name, axis.length)).collect(),
            inner_tiles: Vec::new(),
            fixed: fixed_axes.map(resolved).transpose()?.unwrap_or_default(),
            free_axes: (0..hardware.axes.len()).filter(is_free).collect(),
        };
        space.limit_by_inner_memories()?;
        Ok(space)
    }

    fn limit_by_inner_memories(&mut self) -> Checked<()> {
        let problem = self.problem;
        let (whole, axes) =
            (problem.whole_hardware.as_ref().unwrap_or(&problem.hardware), &problem.hardware.axes);
        let shape = Shape::new(&problem.layer, problem.layer.sizes())?;
        for (operand, slot) in problem.memory_operands.into_iter().enumerate() {
            let first = whole.chain(slot)[0];
            let (memory, bits) = (&whole.memories[first], problem.layer.operands[operand].bits);
            if bits == 0 || memory.operands.iter().any(|&other| whole.chain(other)[0] != first) {
                continue;
            }
            let port =
                memory.port(slot, if operand == OUTPUT { Direction::FromLower } else { Direction::ToLower });
            let widest =
                port.map_or(u64::MAX, |port| (memory.ports[port].bandwidth_max / f64::from(bits)) as u64);
            let tile = InnerTile {
                axes: (0..axes.len()).filter(|&axis| memory.served_axes.contains(&axes[axis].name)).collect(),
                moves_operand: shape.operands[operand]
                    .roles
                    .iter()
                    .map(|&role| role != Role::Irrelevant)
                    .collect(),
                elements: (memory.size_bits / u64::from(bits)).max(1),
            };
            for &axis in &tile.axes {
                let factors = self.largest_factors[axis].iter_mut().zip(&tile.moves_operand);
                factors.filter(|(_, moves)| **moves).for_each(|(largest, _)| *largest = widest.min(*largest));
            }
            self.inner_tiles.push(tile);
        }
        Ok(())
    }

    /// Whether an unrolling can run the layer at these sizes.
    pub(super) fn suits(&self, loops: &[Unrolled], sizes: &[u64]) -> bool {
        self.problem.layer.dims.iter().zip(sizes).enumerate().all(|(index, (dim, &size))| {
            let factor = unrolled(loops, index);
            factor <= size && (size == dim.size || size.is_multiple_of(factor))
        })
    }

    /// Whether a searched unrolling may have `next` beside `loops`.
    fn admits(&self, loops: &[Unrolled], next: Unrolled, sizes: &[u64]) -> bool {
        let on_axis = along(loops, next.axis);
        let fits = |tile: &InnerTile| {
            let is_held = |each: &&Unrolled| tile.axes.contains(&each.axis) && tile.moves_operand[each.dim];
            let held =
                loops.iter().filter(is_held).fold(next.factor, |held, each| held.saturating_mul(each.factor));
            !is_held(&&next) || held <= tile.elements
        };
        (2..=self.largest_factors[next.axis][next.dim]).contains(&next.factor)
            && (on_axis == 1 || self.problem.spatial == Spatial::Mixed)
            && on_axis.saturating_mul(next.factor) <= self.problem.hardware.axes[next.axis].length
            && sizes[next.dim].is_multiple_of(unrolled(loops, next.dim).saturating_mul(next.factor))
            && self.inner_tiles.iter().all(fits)
    }

    pub(super) fn is_searched(&self, loops: &[Unrolled], sizes: &[u64]) -> bool {
        let (free, mut held): (Vec<_>, Vec<_>) =
            loops.iter().partition(|each| self.free_axes.contains(&each.axis));
        held == self.fixed
            && free.into_iter().all(|next| {
                let is_admitted = self.admits(&held, next, sizes);
                held.push(next);
                is_admitted
            })
    }

    /// All searched unrollings of the layer at these sizes.
    pub(super) fn searched(&self, sizes: &[u64], budget: &Budget) -> Checked<Vec<Vec<Unrolled>>> {
        let mut unrollings = vec![self.fixed.clone()];
        for &axis in &self.free_axes {
            for (dim, &size) in sizes.iter().enumerate() {
                let factors = divisors(size, budget)?;
                for index in 0..unrollings.len() {
                    budget.spend(factors.len())?;
                    for next in factors.iter().map(|&factor| Unrolled { axis, dim, factor }) {
                        if self.admits(&unrollings[index], next, sizes) {
                            unrollings.push([&unrollings[index][..], &[next]].concat());
                        }
                    }
                    if unrollings.len() > MOST_UNROLLINGS {
                        return Err(Fault::too_large("the number of unrollings"));
                    }
                }
            }
        }
        Ok(unrollings)
    }
}

/// Whether two problems have the same plans at the same costs. Neither may have an idle fallback.
pub(crate) fn have_same_space(one: &Problem, other: &Problem) -> Checked<bool> {
    let spaces = [Space::new(one)?, Space::new(other)?];
    let [one, other] = spaces.each_ref().map(|space| {
        let mut problem = space.problem.clone();
        (problem.bypass, problem.whole_hardware, problem.hardware.vector_unit) = (Vec::new(), None, None);
        let is_searched = problem.spatial != Spatial::Given || problem.fixed_axes.is_some();
        let limits = is_searched.then_some((&space.largest_factors, &space.inner_tiles));
        (problem, &space.skips, limits)
    });
    Ok(one == other)
}

fn greatest_size(problem: &Problem, dim: usize) -> u64 {
    let dim = &problem.layer.dims[dim];
    let mut pins = problem.pins.innermost.iter().chain(&problem.pins.outermost);
    let mut rest = dim.size;
    for factor in 2..=LARGEST_SMOOTH_PRIME {
        while rest.is_multiple_of(factor) {
            rest /= factor;
        }
    }
    match problem.pad {
        _ if pins.any(|pin| pin.dim == dim.name && pin.size.is_some()) => dim.size,
        Pad::Any => dim.size.max(u32::MAX.into()),
        Pad::Rough if rest > 1 => dim.size + dim.size / 8,
        _ => dim.size,
    }
}

/// Those above 1, rising.
pub(super) fn divisors(number: u64, budget: &Budget) -> Checked<Vec<u64>> {
    budget.spend(number.isqrt() as usize)?;
    let small = (1..=number.isqrt()).filter(|&divisor| number.is_multiple_of(divisor));
    let mut divisors: Vec<_> =
        small.flat_map(|divisor| [divisor, number / divisor]).filter(|&each| each > 1).collect();
    divisors.sort_unstable();
    divisors.dedup();
    Ok(divisors)
}
