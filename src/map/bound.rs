//! Bounds that need no search: each link moves each element at least once.

use itertools::{Itertools, iproduct};

use super::hardware::Direction;
use super::model::factors::divisors;
use super::model::nest::{End, Flow, Nest, PortId};
use super::model::plain::may_need_fallback;
use super::model::shape::Shape;
use super::model::spatial::{OpenAxes, listed_unrollings};
use super::model::tile::{Dims, LinkId, Loop, Tile};
use super::model::unrolling::Unrolling;
use super::model::variant::{Memories, Variant, greatest_sizes, skip_choices, skippable};
use super::problem::{MOST_MACS, Objective, Problem, Spatial, Timing};
use crate::tolerance::map as tolerance;
use crate::workload::{DimId, Layer, Relevance};
use crate::{Bandwidth, Cost};

const MOST_WINDOW_TILES: usize = 4096;

/// Energy with latency or, for that objective, with the roofline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub(crate) energy: f64,
    pub(crate) time: f64,
}

impl Point {
    /// The bound of a set with no valid mapping.
    pub(crate) const INFINITE: Self = Self { energy: f64::INFINITY, time: f64::INFINITY };

    /// Two bounds on one set as one.
    pub(crate) fn raised_to(self, other: Self) -> Self {
        Self { energy: self.energy.max(other.energy), time: self.time.max(other.time) }
    }

    /// The bounds on two sets as one on their union.
    pub(crate) fn lowered_to(self, other: Self) -> Self {
        Self { energy: self.energy.min(other.energy), time: self.time.min(other.time) }
    }
}

/// A bound in the objective's kind of number.
pub(crate) fn as_cost(problem: &Problem, bound: f64) -> Cost {
    if problem.objective == Objective::Roofline && bound.is_finite() {
        Cost::Whole(bound.ceil() as u64)
    } else {
        Cost::Real(bound)
    }
}

/// Holds for the whole search space.
pub(crate) fn of_space(problem: &Problem) -> Point {
    let mut bound = Point::INFINITE;
    if problem.spatial != Spatial::Given || may_need_fallback(problem) {
        bound = of_searched_unrollings(problem);
    }
    for unrolling in listed_unrollings(problem) {
        bound = bound.lowered_to(of_unrolling(problem, &unrolling, Dims::ALL));
    }
    bound
}

/// Holds for an unrolling with any padding and bypass. It may leave the dimensions `fractional`
/// unpadded although it does not divide them.
pub(crate) fn of_unrolling(problem: &Problem, unrolling: &Unrolling, fractional: Dims) -> Point {
    let bound = |start: Paddings| Formula::new(problem, unrolling, start).bound([None; 3]);
    Paddings::all(problem, unrolling, fractional)
        .into_iter()
        .map(bound)
        .fold(Point::INFINITE, Point::lowered_to)
}

/// Holds for every unrolling that divides the layer, or a padded one: the MACs, and one pass of
/// each operand through its top memory.
pub(crate) fn of_searched_unrollings(problem: &Problem) -> Point {
    let (layer, hardware) = (&problem.layer, &*problem.hardware);
    let mut energy = layer.macs() as f64 * hardware.mac_energy;
    let mut port_bits = Vec::new();
    let serves_all = |memory: usize| hardware.axes.iter().all(|axis| hardware.memories[memory].serves(axis));
    // Beside requested axes that do not divide the layer, the rounding of tiles can go either way.
    let is_whole = OpenAxes::of(problem).is_none_or(|axes| axes.fixed.divides(&Tile::of_layer(layer)));
    for (operand, &kept_as) in problem.memory_operands.iter().enumerate().filter(|_| is_whole) {
        let chain = hardware.chain(kept_as).map(|(index, _)| index).collect_vec();
        let Some((&top, lower)) = chain.split_last().filter(|&(&top, _)| serves_all(top)) else { continue };
        // Where the top memory feeds an unrolled window itself, the model rounds its fan down.
        let counts_windows =
            lower.iter().any(|&memory| serves_all(memory) && !skippable(problem, operand).contains(&memory));
        let memory = &hardware.memories[top];
        let [direction, _] = Direction::of_link(operand == Layer::OUTPUT);
        let Some(port) = memory.port_for(kept_as, direction) else { continue };
        let bits = least_pass_bits(layer, operand, counts_windows);
        let words = bits / memory.ports[port].bandwidth_max * (1.0 - tolerance::SUM_ORDER) - 1.0;
        energy += words.max(0.0) * if direction.is_read() { memory.read_energy } else { memory.write_energy };
        port_bits.push(((top, port), bits));
    }
    let mut time = layer.macs().div_ceil(hardware.multipliers()) as f64;
    if time_covers_ports(problem) {
        for &((memory, port), _) in &port_bits {
            let bits: f64 = port_bits.iter().filter(|each| each.0 == (memory, port)).map(|each| each.1).sum();
            let rate = Bandwidth::from_per_cycle(hardware.memories[memory].ports[port].bandwidth_max).ok();
            time = time.max(rate.and_then(|rate| rate.cycles(bits as u64)).unwrap_or(0) as f64);
        }
    }
    Point { energy: energy * (1.0 - tolerance::SUM_ORDER), time }
}

/// The bits of a whole operand without halos, or with one element along each window.
fn least_pass_bits(layer: &Layer, operand: usize, counts_windows: bool) -> f64 {
    let sizes = Tile::of_layer(layer);
    let shape = Shape::new(layer, &sizes, operand);
    let elements = if counts_windows {
        shape.footprint_without_halos(&shape.spread([].iter()), &sizes)
    } else {
        shape.relevant.iter().map(|dim| sizes.extent(dim) as f64).product()
    };
    elements * shape.narrowest_bits()
}

/// Whether no time is below the cycles for which a port is busy.
fn time_covers_ports(problem: &Problem) -> bool {
    problem.objective == Objective::Roofline || problem.timing == Timing::Buffered
}

/// Under one unrolling, some sizes of the layer and all that are larger in the `growing` dimensions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Paddings {
    pub(crate) sizes: Tile,
    pub(crate) growing: Dims,
}

impl Paddings {
    /// Disjoint sets that hold all allowed sizes, the least padded first. A size that its unrolling
    /// does not divide is kept apart from the padded ones, which can cost less than it.
    pub(crate) fn all(problem: &Problem, unrolling: &Unrolling, fractional: Dims) -> Vec<Self> {
        let (sizes, greatest) = (Tile::of_layer(&problem.layer), greatest_sizes(problem));
        let mut sets = vec![Self { sizes, growing: Dims::NONE }];
        for dim in (0..problem.layer.dims.len()).map(DimId) {
            let (size, unrolled) = (sizes.extent(dim), unrolling.of(dim));
            let whole = size.next_multiple_of(unrolled);
            let may_stay = whole > size && size > unrolled && fractional.contains(dim);
            let padded = |mut set: Self| {
                set.sizes.set(dim, whole);
                if whole + unrolled <= greatest.extent(dim) {
                    set.growing = set.growing.union(Dims::from_iter([dim]));
                }
                set
            };
            let with_padding =
                sets.iter().copied().filter(|_| whole <= greatest.extent(dim)).map(padded).collect_vec();
            sets.retain(|_| may_stay);
            sets.extend(with_padding);
        }
        sets.retain(Self::is_within_limit);
        sets
    }

    fn is_within_limit(&self) -> bool {
        self.sizes.iterations() <= MOST_MACS
    }

    /// Disjoint sets that hold all of these sizes but the least.
    pub(crate) fn larger(self, unrolling: &Unrolling, greatest: &Tile) -> Vec<Self> {
        let (mut sets, mut growing) = (Vec::new(), self.growing);
        for dim in self.growing.iter() {
            let size = self.sizes.extent(dim) + unrolling.of(dim);
            if size <= greatest.extent(dim) {
                let mut sizes = self.sizes;
                sizes.set(dim, size);
                sets.push(Self { sizes, growing });
            }
            growing = growing.without(dim);
        }
        sets.retain(Self::is_within_limit);
        sets
    }
}

/// The least that one operand's links cost.
#[derive(Clone)]
struct OperandBound {
    /// If it stays in the multipliers for as long as it can, and if it changes in every cycle.
    energy: [f64; 2],
    /// By port.
    busy_cycles: Vec<f64>,
    top_memory: usize,
    top_bits: f64,
}

impl OperandBound {
    fn new(nest: &Nest, operand: usize, covers_larger: bool) -> Self {
        let shape = &nest.shapes[operand];
        let top = &nest.sites[shape.links.end - 1];
        let mut bound = Self {
            energy: [0.0; 2],
            busy_cycles: vec![0.0; nest.ports.len()],
            top_memory: top.memory_index,
            top_bits: top.whole_elements * shape.narrowest_bits(),
        };
        let stationary = shape.irrelevant.iter().filter(|_| operand != Layer::OUTPUT);
        let fewest_reads = nest.cycles / stationary.map(|dim| nest.temporal.extent(dim)).product::<u64>();
        bound.energy =
            [fewest_reads, nest.cycles].map(|reads| least_energy(nest, shape.links.start, 1.0, reads));
        bound.add_busy_cycles(nest, shape.links.start, 1.0, fewest_reads);
        for link in shape.links.clone().skip(1) {
            let elements = least_elements(nest, link, covers_larger);
            let energy = least_energy(nest, link, elements, 1);
            bound.energy = bound.energy.map(|below| below + energy);
            bound.add_busy_cycles(nest, link, elements, 1);
        }
        bound
    }

    fn add_busy_cycles(&mut self, nest: &Nest, link: LinkId, elements: f64, transfers: u64) {
        for (flow, bits) in least_bits(nest, link, elements, true) {
            let PortId(port) = flow.port;
            self.busy_cycles[port] += nest.port_cycles(flow.port, bits as u64) as f64 * transfers as f64;
        }
    }

    fn lowered_to(mut self, other: &Self) -> Self {
        self.energy = [0, 1].map(|index| self.energy[index].min(other.energy[index]));
        self.top_bits = self.top_bits.min(other.top_bits);
        for (own, other) in self.busy_cycles.iter_mut().zip(&other.busy_cycles) {
            *own = own.min(*other);
        }
        self
    }
}

/// The flows that a link has for certain, each with the bits of so many elements at the lower end.
fn least_bits<'a>(
    nest: &'a Nest,
    link: LinkId,
    elements: f64,
    is_rounded: bool,
) -> impl Iterator<Item = (&'a Flow, f64)> {
    let site = &nest.sites[link];
    let (shape, geometry) =
        (&nest.shapes[site.operand], if is_rounded { &site.rounded } else { &site.exact });
    let is_partial = site.operand == Layer::OUTPUT
        && (geometry.is_reduced_above || (site.depth == 0 && nest.reduces_outside(&Tile::EMPTY)));
    let lower_bits = elements * if is_partial { shape.bits[1] } else { shape.narrowest_bits() };
    let flows = site.flows.iter().filter(move |flow| is_partial || !flow.is_return);
    flows.map(move |flow| (flow, if flow.end == End::Upper { lower_bits * geometry.fan } else { lower_bits }))
}

fn least_energy(nest: &Nest, link: LinkId, elements: f64, transfers: u64) -> f64 {
    let energy = |(flow, bits): (&Flow, f64)| {
        let port = nest.ports[flow.port.0].port;
        let accesses = (bits / port.bandwidth_min * (1.0 - tolerance::SUM_ORDER)).ceil() * transfers as f64;
        let instances = nest.sites[link].exact.instances[flow.end as usize];
        let words = accesses * port.bandwidth_min / port.bandwidth_max * instances;
        // The model drops the fraction of a word.
        nest.flow_energy(flow, (words * (1.0 - tolerance::SUM_ORDER) - 1.0).max(0.0))
    };
    least_bits(nest, link, elements, false).map(energy).sum()
}

/// The fewest elements that reach one instance of a link's lower end, over all tiles. No tile is
/// smaller under a fractional unrolling than under the rounded one.
fn least_elements(nest: &Nest, id: LinkId, covers_larger: bool) -> f64 {
    let site = &nest.sites[id];
    let (shape, spread) = (&nest.shapes[site.operand], &site.rounded.lower);
    let divisors_of = |dims: [DimId; 2]| dims.map(|dim| divisors(nest.temporal.extent(dim)));
    let window_divisors =
        shape.windows.iter().filter(|_| !covers_larger).map(|window| divisors_of(window.dims)).collect_vec();
    if covers_larger
        || window_divisors.iter().any(|[positions, taps]| positions.len() * taps.len() > MOST_WINDOW_TILES)
    {
        return shape.footprint_without_halos(spread, &nest.temporal);
    }
    // The windows are independent. A part of one can be cheaper than the whole, whose span also
    // counts the gaps between dilated taps.
    let whole = shape.footprint(spread, &nest.temporal);
    let mut elements = whole;
    for (window, [positions, taps]) in shape.windows.iter().zip(&window_divisors) {
        let relative = |(&outer_positions, &outer_taps): (&u64, &u64)| {
            let mut tile = nest.temporal;
            tile.shrink(Loop { dim: window.dims[0], size: outer_positions });
            tile.shrink(Loop { dim: window.dims[1], size: outer_taps });
            shape.footprint(spread, &tile) * (outer_positions * outer_taps) as f64 / whole
        };
        elements *= iproduct!(positions, taps).map(relative).fold(1.0, f64::min);
    }
    elements
}

/// The nests that show each of an operand's choices of skipped memories: the n-th has the n-th
/// choice of every operand that has so many.
pub(crate) fn nests_by_choice<'a>(
    problem: &'a Problem,
    unrolling: &Unrolling,
    sizes: Tile,
    choices: &[Vec<Memories>; 3],
) -> Vec<Nest<'a>> {
    let nest = |index: usize| {
        let skipped = choices.each_ref().map(|own| own.get(index).copied().unwrap_or_default());
        Nest::new(problem, unrolling.clone(), Variant { sizes, skipped })
    };
    (0..choices.iter().map(Vec::len).max().unwrap_or(1)).map(nest).collect()
}

/// The formula bound of an unrolling with some paddings, by what each operand skips.
pub(crate) struct Formula<'a> {
    problem: &'a Problem,
    mac_energy: f64,
    cycles: u64,
    drain_cycles: u64,
    /// By operand, for each of its [`skip_choices`] and then for all of them.
    operands: [Vec<OperandBound>; 3],
}

impl<'a> Formula<'a> {
    pub(crate) fn new(problem: &'a Problem, unrolling: &Unrolling, paddings: Paddings) -> Self {
        let choices = [0, 1, 2].map(|operand| skip_choices(problem, operand));
        let nests = nests_by_choice(problem, unrolling, paddings.sizes, &choices);
        let operands = [0, 1, 2].map(|operand| {
            let bound = |nest| OperandBound::new(nest, operand, paddings.growing != Dims::NONE);
            let mut bounds = nests[..choices[operand].len()].iter().map(bound).collect_vec();
            bounds.push(bounds.iter().fold(bounds[0].clone(), OperandBound::lowered_to));
            bounds
        });
        let Nest { mac_energy, cycles, drain_cycles, .. } = nests[0];
        Self { problem, mac_energy, cycles, drain_cycles, operands }
    }

    /// `chosen` has, by operand, a position among its choices; `None` stands for any.
    pub(crate) fn bound(&self, chosen: [Option<usize>; 3]) -> Point {
        let parts = [0, 1, 2].map(|operand| {
            let bounds = &self.operands[operand];
            &bounds[chosen[operand].unwrap_or(bounds.len() - 1)]
        });
        let [output, first, second] = parts;
        let busy = |port: usize| parts.iter().map(|part| part.busy_cycles[port]).sum::<f64>();
        let busiest = (0..output.busy_cycles.len()).map(busy).fold(0.0, f64::max);
        let overfills = |part: &&OperandBound| {
            let bits: f64 = parts
                .iter()
                .filter(|other| other.top_memory == part.top_memory)
                .map(|other| other.top_bits)
                .sum();
            bits * (1.0 - tolerance::SUM_ORDER)
                > self.problem.hardware.memories[part.top_memory].size_bits as f64
        };
        if parts.iter().any(overfills)
            || self.problem.max_port_cycles.is_some_and(|limit| busiest > limit as f64)
        {
            return Point::INFINITE;
        }
        let inputs = if self.can_both_stay() {
            first.energy[0] + second.energy[0]
        } else {
            f64::min(first.energy[0] + second.energy[1], first.energy[1] + second.energy[0])
        };
        let ports = if time_covers_ports(self.problem) { busiest } else { 0.0 };
        let drain = if self.problem.objective == Objective::Roofline { 0 } else { self.drain_cycles };
        Point {
            energy: (self.mac_energy + output.energy[0] + inputs) * (1.0 - tolerance::SUM_ORDER),
            time: ports.max(self.cycles as f64) + drain as f64,
        }
    }

    /// Both inputs stay in the multipliers only if the innermost loop is irrelevant to both.
    fn can_both_stay(&self) -> bool {
        let layer = &self.problem.layer;
        let is_irrelevant = |dim: &str| {
            layer.operands[1..].iter().all(|input| layer.relevance(input, dim) == Relevance::Irrelevant)
        };
        layer.dims.iter().any(|dim| is_irrelevant(&dim.name))
    }
}
