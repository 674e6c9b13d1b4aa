//! Why a layer has no plan.

use itertools::{Itertools, iproduct};

use super::model::nest::{Nest, Site};
use super::model::pins::{self, Frame};
use super::model::plain::smallest_tiling;
use super::model::spatial::{OpenAxes, listed_unrollings};
use super::model::tile::{LinkId, MOST_LINKS, Tile};
use super::model::variant::skippable;
use super::problem::{Pad, Problem};
use crate::workload::Layer;

/// If axes are open, the unrolling that leaves them idle, which needs least of every memory; then
/// the listed ones.
fn smallest_nests(problem: &Problem) -> impl Iterator<Item = Nest<'_>> {
    let idle = OpenAxes::of(problem).map(|axes| axes.fixed);
    idle.into_iter().chain(listed_unrollings(problem)).map(|unrolling| Nest::smallest(problem, unrolling))
}

/// Names a memory that cannot hold even the smallest tiles, under any unrolling of the space.
pub(super) fn by_formula(problem: &Problem) -> Option<String> {
    let mut conflicts = smallest_nests(problem).map(|nest| overfull_memory(&nest));
    let first = conflicts.next()??;
    conflicts.all(|conflict| conflict.is_some()).then(|| first + &about_unrolling(problem))
}

/// A request can be what overfills a memory.
fn about_unrolling(problem: &Problem) -> String {
    let is_fixed = smallest_nests(problem).all(|nest| nest.unrolling.multipliers() > 1);
    if is_fixed { " under the mapping's unrolling".into() } else { String::new() }
}

fn overfull_memory(nest: &Nest) -> Option<String> {
    let problem = nest.problem;
    let has_open_axes = OpenAxes::of(problem).is_some();
    let is_replicated = |site: &Site| problem.hardware.axes.iter().any(|axis| !site.memory.serves(axis));
    let mut least_bits = [0.0; MOST_LINKS];
    for (level, site) in nest.sites.iter().enumerate() {
        let may_skip = skippable(problem, site.operand).collect_vec();
        let reduces = site.operand == Layer::OUTPUT && nest.reduces_outside(&Tile::EMPTY);
        // Padding can turn a loop of size 1 into a reduction.
        let may_reduce = reduces || problem.pad == Pad::Any;
        // Another unrolling may do all of the reduction below this level.
        let must_reduce = reduces && site.depth == 0 && !has_open_axes;
        let tiles = [&nest.temporal, if site.is_top { &nest.temporal } else { &Tile::EMPTY }];
        let bits = iproduct!(tiles, [may_reduce, must_reduce])
            .map(|(tile, later)| nest.stored_bits(level, tile, later));
        let narrowest = nest.shapes[site.operand].narrowest_bits();
        least_bits[level] = if may_skip.contains(&site.memory_index) {
            0.0
        } else if is_replicated(site) && (has_open_axes || !may_skip.is_empty()) {
            // Each instance holds less when more is unrolled across them.
            narrowest
        } else {
            bits.fold(f64::INFINITY, f64::min)
        };
    }
    let (index, bits) = nest.overflow(&least_bits)?;
    let memory = &problem.hardware.memories[index];
    let needy = nest.levels[index].iter().filter(|&&level| least_bits[level] > 0.0);
    let operands = needy.map(|&level| &problem.layer.operands[nest.sites[level].operand].name).format(", ");
    Some(format!(
        "the memory {} has {} bits, but needs at least {} for {operands}",
        memory.name,
        memory.size_bits,
        bits.ceil()
    ))
}

/// Says what stands in the way, once an engine has found that the whole space holds no plan.
pub(super) fn explain(problem: &Problem) -> String {
    let nests = smallest_nests(problem).collect_vec();
    let has_frame =
        |nest: &Nest| !pins::frames(problem, &nest.temporal, 1, |left, _| vec![left.size]).0.is_empty();
    if let Some(nest) = nests.first().filter(|_| !nests.iter().any(has_frame)) {
        let loops = nest
            .temporal
            .loops()
            .map(|each| format!("{} {}", problem.layer.dims[each.dim.0].name, each.size));
        return format!(
            "the pinned temporal_ordering cannot be made from the temporal loops {}",
            loops.format(", ")
        );
    }
    let faults: Option<Vec<String>> = nests.iter().map(fault_of_smallest_tiling).collect();
    if let Some(fault) = faults.and_then(|faults| faults.into_iter().next()) {
        return fault;
    }
    let ports = problem.max_port_cycles.map(|limit| format!("keeps every port within {limit} cycles"));
    let latency = problem.max_latency.map(|limit| format!("takes at most {limit} cycles"));
    match ports.into_iter().chain(latency).join(" and ") {
        limits if limits.is_empty() => {
            "no mapping with the pinned temporal_ordering fits the memories".into()
        }
        limits => format!("no mapping that fits the memories {limits}"),
    }
}

fn fault_of_smallest_tiling(nest: &Nest) -> Option<String> {
    let tiling = smallest_tiling(nest, &Frame::default());
    if let Some((index, bits)) = nest.overflow(&nest.level_bits(&tiling)) {
        let memory = &nest.problem.hardware.memories[index];
        let (name, size, bits, unrolling) =
            (&memory.name, memory.size_bits, bits.ceil(), about_unrolling(nest.problem));
        return Some(format!(
            "the memory {name} has {size} bits, but needs {bits} for the smallest tiles{unrolling}"
        ));
    }
    nest.evaluate(&tiling).err().map(|link| stranded_sums(nest, link))
}

pub(super) fn stranded_sums(nest: &Nest, link: LinkId) -> String {
    format!(
        "partial sums reach the memory {}, but no ports can bring them back",
        nest.sites[link].memory.name
    )
}
