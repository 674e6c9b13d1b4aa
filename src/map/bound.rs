//! Bounds and conflicts that need no search.

use itertools::{Itertools, iproduct};

use super::factors::divisors;
use super::model::{End, LinkId, Loop, MOST_LINKS, Nest, Tile, Unrolling};
use super::problem::{Objective, Problem, Spatial};
use super::space;
use crate::driver::run::Run;
use crate::workload::Layer;
use crate::{BoundBy, Cost};

/// Covers the rounding of sums that are added up in another order.
const ROUNDING: f64 = 1.0 - 1e-12;
const MOST_WINDOW_TILES: usize = 4096;

/// Energy with latency or, for that objective, with the roofline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Point {
    pub(super) energy: f64,
    pub(super) time: f64,
}

impl Point {
    /// Two bounds as one.
    pub(super) fn raised_to(self, other: Self) -> Self {
        Self { energy: self.energy.max(other.energy), time: self.time.max(other.time) }
    }
}

/// A bound in the objective's kind of number.
pub(super) fn as_cost(problem: &Problem, bound: f64) -> Cost {
    if problem.objective == Objective::Roofline {
        Cost::Whole(bound.ceil() as u64)
    } else {
        Cost::Real(bound)
    }
}

pub(super) fn prepare(run: &Run<Problem>) {
    let problem = run.problem();
    let floor = space_floor(problem);
    run.raise_bound(as_cost(problem, problem.objective.of(floor.energy, floor.time)), BoundBy::Formula);
    let mut conflicts = smallest_nests(problem).map(|nest| overfull_memory(&nest));
    if let Some(Some(reason)) = conflicts.next().filter(|_| conflicts.all(|conflict| conflict.is_some())) {
        run.prove_infeasible(reason, BoundBy::Formula);
    }
}

/// The given unrollings and, under a search, none at all, which needs least of every memory.
fn smallest_nests(problem: &Problem) -> impl Iterator<Item = Nest<'_>> {
    let none = (problem.spatial == Spatial::Search).then(Unrolling::default);
    none.into_iter().chain(space::given_unrollings(problem)).map(|unrolling| Nest::new(problem, unrolling))
}

/// Holds for every case.
pub(super) fn space_floor(problem: &Problem) -> Point {
    let macs = problem.layer.macs();
    let ideal = Point {
        energy: macs as f64 * problem.hardware.mac_energy,
        time: macs.div_ceil(problem.hardware.multipliers()) as f64,
    };
    let floors = space::given_unrollings(problem).map(|unrolling| floor(&Nest::new(problem, unrolling)));
    let least = floors.reduce(|a, b| Point { energy: a.energy.min(b.energy), time: a.time.min(b.time) });
    least.filter(|_| problem.spatial == Spatial::Given).unwrap_or(ideal)
}

/// Holds for every tiling of the nest: each link moves each element at least once.
pub(super) fn floor(nest: &Nest) -> Point {
    let (mut energy, mut busy) = (nest.mac_energy, vec![0.0; nest.ports.len()]);
    // The rounding of fractional tiles can go either way, so those get no share.
    for (id, site) in nest.sites.iter().enumerate().filter(|_| nest.is_whole) {
        let shape = &nest.shapes[site.operand];
        let is_output = site.operand == Layer::OUTPUT;
        let is_partial = is_output
            && (site.exact.is_reduced_above || (site.depth == 0 && nest.reduces_outside(&Tile::EMPTY)));
        let element_bits = if is_partial { shape.bits[1] } else { shape.bits[0].min(shape.bits[1]) };
        let lower_bits = least_elements(nest, id) * element_bits;
        for flow in site.flows.iter().filter(|flow| is_partial || !flow.is_return) {
            let port = &nest.ports[flow.port.0];
            let bits = if flow.end == End::Upper { lower_bits * site.exact.fan } else { lower_bits };
            let words = bits / port.port.bandwidth_max * site.exact.instances[flow.end as usize];
            energy += nest.flow_energy(flow, (words * ROUNDING - 1.0).max(0.0));
            busy[flow.port.0] += port.rate.and_then(|rate| rate.cycles(bits as u64)).unwrap_or(0) as f64;
        }
    }
    let time = match nest.problem.objective {
        Objective::Roofline => busy.into_iter().fold(nest.cycles as f64, f64::max),
        _ => (nest.cycles + nest.drain_cycles) as f64,
    };
    Point { energy: energy * ROUNDING, time }
}

/// The fewest elements that reach one instance of a link's lower end, over all tiles.
fn least_elements(nest: &Nest, id: LinkId) -> f64 {
    let site = &nest.sites[id];
    let shape = &nest.shapes[site.operand];
    if site.depth == 0 {
        let stationary = shape.irrelevant.iter().filter(|_| site.operand != Layer::OUTPUT);
        return (nest.cycles / stationary.map(|dim| nest.temporal.extent(dim)).product::<u64>()) as f64;
    }
    // The windows are independent. A part of one can be cheaper than the whole, whose span also
    // counts the gaps between dilated taps.
    let whole = shape.footprint(&site.exact.lower, &nest.temporal);
    let saving = |dims: [_; 2]| {
        let [positions, taps] = dims.map(|dim| divisors(nest.temporal.extent(dim)));
        if positions.len() * taps.len() > MOST_WINDOW_TILES {
            return 0.0;
        }
        let relative = |(outer_positions, outer_taps): (&u64, &u64)| {
            let mut tile = nest.temporal;
            tile.shrink(Loop { dim: dims[0], size: *outer_positions });
            tile.shrink(Loop { dim: dims[1], size: *outer_taps });
            shape.footprint(&site.exact.lower, &tile) * (outer_positions * outer_taps) as f64 / whole
        };
        iproduct!(&positions, &taps).map(relative).fold(1.0, f64::min)
    };
    shape.windows.iter().fold(whole, |elements, window| elements * saving(window.dims))
}

/// Names a memory that cannot hold even the smallest tiles.
fn overfull_memory(nest: &Nest) -> Option<String> {
    let mut least_bits = [0.0; MOST_LINKS];
    for (level, site) in nest.sites.iter().enumerate() {
        let may_reduce = site.operand == Layer::OUTPUT && nest.reduces_outside(&Tile::EMPTY);
        // Under a search, another unrolling may do all of the reduction below this level.
        let must_reduce = may_reduce && site.depth == 0 && nest.problem.spatial == Spatial::Given;
        let tiles = [&nest.temporal, if site.is_top { &nest.temporal } else { &Tile::EMPTY }];
        let choices = iproduct!(tiles, [may_reduce, must_reduce]);
        least_bits[level] =
            choices.map(|(tile, later)| nest.stored_bits(level, tile, later)).fold(f64::INFINITY, f64::min);
    }
    // A top memory that the array replicates holds less when more is unrolled.
    let shrinks =
        |site: &&super::model::Site| nest.problem.hardware.axes.iter().any(|axis| !site.memory.serves(axis));
    if nest.problem.spatial == Spatial::Search {
        for (level, _) in nest.sites.iter().enumerate().filter(|(_, site)| shrinks(site)) {
            let site = &nest.sites[level];
            least_bits[level] = least_bits[level]
                .min(nest.shapes[site.operand].bits.into_iter().fold(f64::INFINITY, f64::min));
        }
    }
    let (index, bits) = nest.overflow(&least_bits)?;
    let memory = &nest.problem.hardware.memories[index];
    let operands =
        nest.levels[index].iter().map(|&level| &nest.problem.layer.operands[nest.sites[level].operand].name);
    Some(format!(
        "the memory {} has {} bits, but needs at least {} for {}",
        memory.name,
        memory.size_bits,
        bits.ceil(),
        operands.format(", ")
    ))
}

/// Says what stands in the way, once an engine has found that the whole space holds no plan.
pub(super) fn conflict(problem: &Problem) -> String {
    let nests = || smallest_nests(problem);
    let has_frame =
        |nest: &Nest| !space::frames(problem, &nest.temporal, 1, |left, _| vec![left.size]).0.is_empty();
    if let (false, Some(nest)) = (nests().any(|nest| has_frame(&nest)), nests().next()) {
        let loops = nest
            .temporal
            .loops()
            .map(|each| format!("{} {}", problem.layer.dims[each.dim.0].name, each.size));
        return format!(
            "the pinned temporal_ordering cannot be made from the temporal loops {}",
            loops.format(", ")
        );
    }
    let overflow = |nest: Nest| {
        let case = space::Case { unrolling: nest.unrolling.clone(), frame: space::Frame::default() };
        let tiling = super::start::smallest_tiling(&nest, &case);
        let fault = nest.overflow(&nest.level_bits(&tiling)).map(|(index, bits)| {
            let memory = &problem.hardware.memories[index];
            format!(
                "the memory {} has {} bits, but needs {} for the smallest tiles",
                memory.name,
                memory.size_bits,
                bits.ceil()
            )
        });
        let stranded = |link: LinkId| {
            format!(
                "partial sums reach the memory {}, but no ports can bring them back",
                nest.sites[link].memory.name
            )
        };
        fault.or_else(|| nest.evaluate(&tiling).err().map(stranded))
    };
    match (
        nests().map(overflow).collect::<Option<Vec<_>>>().and_then(|faults| faults.into_iter().next()),
        problem.max_port_cycles,
    ) {
        (Some(fault), _) => fault,
        (None, Some(limit)) => {
            format!("no mapping that fits the memories keeps every port within {limit} cycles")
        }
        (None, None) => "no mapping with the pinned temporal_ordering fits the memories".into(),
    }
}

/// Records that the whole space holds nothing better than the best plan.
pub(super) fn conclude(run: &Run<Problem>, by: BoundBy) {
    match run.objective() {
        Some(objective) => _ = run.raise_bound(objective, by),
        None => run.prove_infeasible(conflict(run.problem()), by),
    }
}
