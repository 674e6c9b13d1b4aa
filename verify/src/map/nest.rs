//! A layer at given sizes, unrolled over the array, with the memories that each operand passes through.

use num_integer::Integer;

use super::problem::{Direction, Memory, OUTPUT, Port, Problem};
use super::shape::{Role, Shape, Spans};
use crate::claim::EXACT_BELOW;
use crate::finding::{Checked, Fault};

/// One loop that is unrolled along an axis of the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Unrolled {
    pub(super) axis: usize,
    pub(super) dim: usize,
    pub(super) factor: u64,
}

/// The product of a dimension's unrolled factors.
pub(super) fn unrolled(loops: &[Unrolled], dim: usize) -> u64 {
    loops.iter().filter(|each| each.dim == dim).fold(1, |product, each| product.saturating_mul(each.factor))
}

/// The product of the factors on an axis.
pub(super) fn along(loops: &[Unrolled], axis: usize) -> u64 {
    loops.iter().filter(|each| each.axis == axis).fold(1, |product, each| product.saturating_mul(each.factor))
}

/// The iterations of each dimension that run in time.
pub(super) fn temporal_sizes<'a>(sizes: &'a [u64], loops: &'a [Unrolled]) -> impl Iterator<Item = u64> + 'a {
    sizes.iter().enumerate().map(|(dim, &size)| size.div_ceil(unrolled(loops, dim)))
}

pub(super) fn drain_cycles(problem: &Problem, loops: &[Unrolled]) -> f64 {
    let systolic = problem.hardware.axes.iter().enumerate().filter(|(_, axis)| axis.is_systolic);
    systolic.map(|(axis, _)| (along(loops, axis) - 1) as f64).sum()
}

/// The hardware, with the operands struck from the memories that they skip.
pub(super) struct Machine<'a> {
    pub(super) problem: &'a Problem,
    /// By operand, positions among the hardware's memories.
    pub(super) chains: [Vec<usize>; 3],
    /// The ports of all memories, in order.
    pub(super) ports: Vec<&'a Port>,
    /// By operand and level, the flows' routes in the order of [`Direction`].
    routes: [Vec<[Option<Route>; 4]>; 3],
    /// By operand and axis, the first level that serves it, or the number of levels.
    serving: [Vec<usize>; 3],
}

/// The port that a flow uses.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub(super) port: usize,
    pub(super) word_energy: f64,
    /// Its operand's place in the memory's list, and its own in the port's allocation.
    pub(super) precedence: (u8, u8),
}

impl<'a> Machine<'a> {
    /// `skips` are pairs of an operand and a memory other than its top.
    pub(super) fn new(problem: &'a Problem, skips: &[(usize, usize)]) -> Self {
        let (hardware, slots) = (&problem.hardware, problem.memory_operands);
        let memories = &hardware.memories;
        let mut chains = slots.map(|slot| hardware.chain(slot));
        for &(operand, skipped) in skips {
            chains[operand].retain(|&memory| memory != skipped);
        }
        let route = |operand: usize, index: usize, direction| {
            let (memory, slot) = (&memories[index], slots[operand]);
            let port = memory.port(slot, direction)?;
            let listed = memory.operands.iter().position(|&other| other == slot)?;
            let allocated =
                memory.ports[port].allocation.iter().position(|&flow| flow == (slot, direction))?;
            Some(Route {
                port: port + memories[..index].iter().map(|memory| memory.ports.len()).sum::<usize>(),
                word_energy: memory.word_energy(direction),
                precedence: (listed as u8, allocated as u8),
            })
        };
        let directions =
            [Direction::ToLower, Direction::FromLower, Direction::ToHigher, Direction::FromHigher];
        let routes = [0, 1, 2].map(|operand| {
            let levels = chains[operand].iter();
            levels.map(|&index| directions.map(|direction| route(operand, index, direction))).collect()
        });
        let serving = chains.each_ref().map(|chain| {
            let first = |name| chain.iter().position(|&index| memories[index].served_axes.contains(name));
            hardware.axes.iter().map(|axis| first(&axis.name).unwrap_or(chain.len())).collect()
        });
        let ports = memories.iter().flat_map(|memory| &memory.ports).collect();
        Self { problem, chains, ports, routes, serving }
    }

    pub(super) fn memory(&self, operand: usize, level: usize) -> &'a Memory {
        &self.problem.hardware.memories[self.chains[operand][level]]
    }

    pub(super) fn route(&self, operand: usize, level: usize, direction: Direction) -> Option<Route> {
        self.routes[operand][level][direction as usize]
    }

    pub(super) fn serves_both_inputs(&self, port: usize) -> bool {
        self.routes[1..]
            .iter()
            .all(|levels| levels.iter().flatten().flatten().any(|route| route.port == port))
    }

    /// For each memory, the operands that leave it upwards, each with the link by which it does.
    pub(super) fn exits(&self) -> impl Iterator<Item = Vec<(usize, usize)>> {
        (0..self.problem.hardware.memories.len()).map(|memory| {
            let exit = |operand: usize| {
                let (_, below_top) = self.chains[operand].split_last()?;
                Some((operand, 1 + below_top.iter().position(|&other| other == memory)?))
            };
            (0..3).filter_map(exit).collect()
        })
    }
}

/// What an unrolling puts below and above one link.
pub(super) struct Spread {
    /// By dimension, the product of the unrolled loops below the link's lower end, times the denominator.
    pub(super) below: Vec<u64>,
    /// The distinct tiles below one instance of the upper memory.
    pub(super) fan: f64,
    /// Whether an irrelevant loop of a factor above 1 is unrolled over the instances of the upper memory.
    pub(super) is_reduced_above: bool,
}

/// A link's place in an unrolled machine. Each operand has one more, above its top memory.
pub(super) struct Site {
    pub(super) fractional: Spread,
    pub(super) rounded: Spread,
    /// The scaled footprint of the fractional loops below, with exact spans.
    pub(super) exact_footprint: u64,
    /// Those of the lower memory that are in use.
    pub(super) instances: f64,
    /// As `is_reduced_above`, for a factor of 1 too.
    pub(super) has_reduction_above: bool,
}

pub(super) struct Nest<'a> {
    pub(super) machine: &'a Machine<'a>,
    pub(super) shape: &'a Shape,
    pub(super) loops: &'a [Unrolled],
    pub(super) temporal: Vec<u64>,
    pub(super) cycles: f64,
    pub(super) drain: f64,
    pub(super) mac_energy: f64,
    /// By dimension, that of its fractional factor.
    denominators: Vec<u64>,
    /// Their product. Footprints and stored bits are counted in whole parts of this.
    pub(super) scale: u64,
    pub(super) sites: [Vec<Site>; 3],
}

impl<'a> Nest<'a> {
    /// No dimension may be unrolled past its size.
    pub(super) fn new(machine: &'a Machine, shape: &'a Shape, loops: &'a [Unrolled]) -> Checked<Self> {
        let temporal: Vec<u64> = temporal_sizes(&shape.sizes, loops).collect();
        let mut factors: Vec<_> = loops.iter().map(|each| (each.factor, 1)).collect();
        let mut denominators = vec![1; temporal.len()];
        for (dim, &size) in shape.sizes.iter().enumerate() {
            let own = (0..loops.len()).rev().filter(|&index| loops[index].dim == dim);
            if let Some(first_largest) = own.max_by_key(|&index| loops[index].factor) {
                let others = temporal[dim] * (unrolled(loops, dim) / loops[first_largest].factor);
                let common = size.gcd(&others);
                (factors[first_largest], denominators[dim]) =
                    ((size / common, others / common), others / common);
            }
        }
        let scale: f64 = denominators.iter().map(|&denominator| denominator as f64).product();
        let macs: f64 = shape.sizes.iter().map(|&size| size as f64).product();
        if macs * scale >= u64::MAX as f64 {
            return Err(Fault::too_large("a fractional unrolling"));
        }
        // A memory then counts its bits exactly, with three operands doubled twice.
        for operand in &shape.operands {
            let whole =
                operand.footprint(|dim| shape.sizes[dim] * denominators[dim], &denominators, Spans::Exact);
            if whole as f64 * operand.bits[0].max(operand.bits[1]).max(1.0) * 12.0 >= EXACT_BELOW {
                return Err(Fault::too_large("an operand"));
            }
        }
        let mut nest = Self {
            machine,
            shape,
            loops,
            cycles: temporal.iter().product::<u64>() as f64,
            temporal,
            drain: drain_cycles(machine.problem, loops),
            mac_energy: macs * machine.problem.hardware.mac_energy,
            denominators,
            scale: scale as u64,
            sites: Default::default(),
        };
        let truncated: Vec<_> = factors.iter().map(|(above, below)| (above / below, 1)).collect();
        nest.sites = [0, 1, 2].map(|operand| {
            let links = 0..=machine.chains[operand].len();
            links.map(|link| nest.site(operand, link, &factors, &truncated)).collect()
        });
        Ok(nest)
    }

    /// `fractional` and `rounded` have a numerator and a denominator for each unrolled loop.
    fn site(&self, operand: usize, link: usize, fractional: &[(u64, u64)], rounded: &[(u64, u64)]) -> Site {
        let shape = &self.shape.operands[operand];
        let level = |index: usize| self.machine.serving[operand][self.loops[index].axis];
        let all = 0..self.loops.len();
        let below = |link: usize, factors: &[(u64, u64)]| {
            let mut extents = self.denominators.clone();
            for index in all.clone().filter(|&index| level(index) < link) {
                let extent = &mut extents[self.loops[index].dim];
                *extent = *extent / factors[index].1 * factors[index].0;
            }
            extents
        };
        let reductions = all.clone().filter(|&index| {
            let dim = self.loops[index].dim;
            operand == OUTPUT
                && level(index) > link
                && shape.roles[dim] == Role::Irrelevant
                && self.shape.sizes[dim] > 1
        });
        let footprint =
            |extents: &[u64], spans| shape.footprint(|dim| extents[dim], &self.denominators, spans);
        let spread = |factors: &[(u64, u64)]| {
            let (lower, upper) = (below(link, factors), below(link + 1, factors));
            let fan = footprint(&upper, Spans::Truncated) as f64 / footprint(&lower, Spans::Truncated) as f64;
            let is_reduced_above = reductions.clone().any(|index| factors[index].0 > factors[index].1);
            Spread { below: lower, fan: fan.round_ties_even(), is_reduced_above }
        };
        let outer = all.clone().filter(|&index| level(index) >= link).map(|index| fractional[index]);
        let (above, parts) =
            outer.fold((1.0, 1.0), |(above, parts), each| (above * each.0 as f64, parts * each.1 as f64));
        let fractional = spread(fractional);
        Site {
            exact_footprint: footprint(&fractional.below, Spans::Exact),
            fractional,
            rounded: spread(rounded),
            instances: ((above / parts * 1000.0).round_ties_even() / 1000.0).round_ties_even(),
            has_reduction_above: reductions.clone().next().is_some(),
        }
    }

    /// The footprint of a tile and of the unrolled loops below it, times `scale`.
    pub(super) fn footprint(&self, operand: usize, spread: &Spread, tile: &[u64], spans: Spans) -> u64 {
        self.shape.operands[operand].footprint(|dim| spread.below[dim] * tile[dim], &self.denominators, spans)
    }

    /// The same as a whole number of elements.
    pub(super) fn elements(&self, operand: usize, spread: &Spread, tile: &[u64]) -> f64 {
        (self.footprint(operand, spread, tile, Spans::Truncated) as f64 / self.scale as f64).round_ties_even()
    }

    /// The number of an operand's memories, which is that of its links.
    pub(super) fn depth(&self, operand: usize) -> usize {
        self.machine.chains[operand].len()
    }

    pub(super) fn role(&self, operand: usize, dim: usize) -> Role {
        self.shape.operands[operand].roles[dim]
    }

    /// Whether a loop that is irrelevant to the output lies outside a tile.
    pub(super) fn is_unfinished(&self, tile: &[u64]) -> bool {
        (0..tile.len())
            .any(|dim| self.role(OUTPUT, dim) == Role::Irrelevant && tile[dim] < self.temporal[dim])
    }
}
