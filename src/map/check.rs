//! The checker: a plan is in the search space, covers the layer, and fits.

use itertools::Itertools;

use super::conflict::stranded_sums;
use super::metrics::Metrics;
use super::model::nest::Nest;
use super::model::plain::may_need_fallback;
use super::model::spatial::{OpenAxes, Rules, listed_unrollings};
use super::model::tile::{Loop, Tile};
use super::model::tiling::Tiling;
use super::model::unrolling::Unrolling;
use super::model::variant::{Memories, Variant, greatest_sizes, skippable};
use super::problem::{MOST_MACS, Objective, Pin, Plan, Problem, Spatial};
use crate::workload::DimId;
use crate::{Checked, Cost, Violation};

pub(super) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    let (nest, tiling) = resolve(problem, plan)?;
    check_padding(&nest)?;
    check_skips(&nest)?;
    check_unrolling(&nest)?;
    check_pins(&nest, &tiling.loops)?;
    if let Some((memory, bits)) = nest.overflow(&nest.level_bits(&tiling)) {
        let memory = &problem.hardware.memories[memory];
        let (name, size, bits) = (&memory.name, memory.size_bits, bits.ceil());
        return Err(Violation::new(format_args!("the memory {name} would hold {bits} bits, but has {size}")));
    }
    if let Some(memory) = nest.uneven_memory(&tiling) {
        let name = &problem.hardware.memories[memory].name;
        return Err(Violation::new(format_args!(
            "the operands of the memory {name} do not leave it together"
        )));
    }
    let metrics = measure(&nest, &tiling)?;
    if let Some(limit) = problem.max_latency.filter(|&limit| metrics.latency > limit) {
        return Err(Violation::new(format_args!(
            "the latency {} is above the limit of {limit}",
            metrics.latency
        )));
    }
    let limit = problem.max_port_cycles.unwrap_or(u64::MAX);
    if let Some(port) = metrics.ports.iter().find(|port| port.busy_cycles > limit) {
        return Err(Violation::new(format_args!(
            "the port {}.{} is busy for {} cycles, above the limit of {limit}",
            port.memory, port.port, port.busy_cycles
        )));
    }
    let Metrics { energy, latency, roofline, .. } = metrics;
    let (objective, tie_break): (Cost, f64) = match problem.objective {
        Objective::Latency => (latency.into(), energy),
        Objective::Energy => (energy.into(), latency),
        Objective::Edp => ((energy * latency).into(), latency),
        Objective::Roofline => (roofline.into(), energy),
    };
    Ok(Checked::new(objective, metrics).ties_by(tie_break))
}

/// The cost model's figures, whether or not the tiling fits.
pub(super) fn measure(nest: &Nest, tiling: &Tiling) -> Result<Metrics, Violation> {
    Metrics::new(nest, tiling).map_err(|link| Violation::new(stranded_sums(nest, link)))
}

/// The layer's sizes, with the plan's padding.
fn padded_sizes(problem: &Problem, plan: &Plan) -> Result<Tile, Violation> {
    let mut sizes = Tile::of_layer(&problem.layer);
    for (name, &size) in &plan.padded {
        let dim = Loop::resolve(&problem.layer, &(name.clone(), 1))?.dim;
        if !(sizes.extent(dim)..=Tile::GREATEST_EXTENT).contains(&size) {
            let real = sizes.extent(dim);
            return Err(Violation::new(format_args!(
                "{name} has the size {real}, and cannot be padded to {size}"
            )));
        }
        sizes.set(dim, size);
    }
    if sizes.iterations() > MOST_MACS {
        return Err(Violation::new("the padded layer has over 2^48 MACs"));
    }
    Ok(sizes)
}

/// By the layer's operand, the memories that the plan skips.
fn skipped_memories(problem: &Problem, plan: &Plan) -> Result<[Memories; 3], Violation> {
    let mut skipped = [Memories::default(); 3];
    for (name, memories) in &plan.bypassed {
        let Some(operand) = problem.layer.operands.iter().position(|operand| &operand.name == name) else {
            return Err(Violation::new(format_args!("the layer has no operand `{name:.40}`")));
        };
        let mut below_top = problem.hardware.chain(problem.memory_operands[operand]).collect_vec();
        below_top.pop();
        for memory in memories {
            let Some(&(index, _)) = below_top.iter().find(|(_, other)| &other.name == memory) else {
                return Err(Violation::new(format_args!(
                    "`{memory:.40}` is not a memory of {name} below its top one"
                )));
            };
            skipped[operand] = skipped[operand].with(index);
        }
    }
    Ok(skipped)
}

/// A plan in the model's terms, if its loops cover the layer exactly.
pub(super) fn resolve<'a>(problem: &'a Problem, plan: &Plan) -> Result<(Nest<'a>, Tiling), Violation> {
    let layer = &problem.layer;
    let sizes = padded_sizes(problem, plan).map_err(|fault| fault.within("padded"))?;
    let skipped = skipped_memories(problem, plan).map_err(|fault| fault.within("bypassed"))?;
    let unrolling = Unrolling::resolve(problem, &sizes, &plan.spatial_mapping)
        .map_err(|fault| fault.within("spatial_mapping"))?;
    let nest = Nest::new(problem, unrolling, Variant { sizes, skipped });
    let fault = |message: String| Violation::new(message).within("temporal_levels");
    if let Some(name) =
        plan.temporal_levels.keys().find(|&name| layer.operands.iter().all(|operand| &operand.name != name))
    {
        return Err(fault(format!("the layer has no operand `{name:.40}`")));
    }
    let mut tiling = Tiling::default();
    for (index, (operand, shape)) in layer.operands.iter().zip(&nest.shapes).enumerate() {
        let (name, count) = (&operand.name, shape.links.len());
        let levels = plan.temporal_levels.get(name).map_or(&[][..], Vec::as_slice);
        if levels.len() != count {
            return Err(fault(format!("{name} has {} levels, but {count} memories", levels.len())));
        }
        let mut loops = Vec::new();
        for (link, level) in shape.links.clone().zip(levels) {
            tiling.cuts[link] = loops.len();
            for named in level {
                let each = Loop::resolve(layer, named).map_err(|cause| fault(cause.to_string()))?;
                loops.extend(Some(each).filter(|each| each.size > 1));
            }
        }
        if index > 0 && loops != tiling.loops {
            return Err(fault(format!("{name} and {} do not list the same loops", layer.operands[0].name)));
        }
        tiling.loops = loops;
    }
    for (index, dim) in layer.dims.iter().enumerate() {
        let own = tiling.loops.iter().filter(|each| each.dim.0 == index);
        let found = own.fold(1, |product: u64, each| product.saturating_mul(each.size));
        let needed = nest.temporal.extent(DimId(index));
        if found != needed {
            return Err(fault(format!(
                "the loops over {} make {found} iterations, but {needed} are needed",
                dim.name
            )));
        }
    }
    Ok((nest, tiling))
}

fn check_padding(nest: &Nest) -> Result<(), Violation> {
    let (problem, sizes) = (nest.problem, &nest.variant.sizes);
    for dim in sizes.differences(&Tile::of_layer(&problem.layer)).iter() {
        let (name, size) = (&problem.layer.dims[dim.0].name, sizes.extent(dim));
        let (greatest, unrolled) = (greatest_sizes(problem).extent(dim), nest.unrolling.of(dim));
        if size > greatest {
            let pad = problem.pad;
            return Err(Violation::new(format_args!(
                "{name} is padded to {size}, but --pad {pad} allows at most {greatest}"
            )));
        }
        if !size.is_multiple_of(unrolled) {
            return Err(Violation::new(format_args!(
                "{name} is padded to {size}, which its unrolling {unrolled} does not divide"
            )));
        }
    }
    Ok(())
}

fn check_skips(nest: &Nest) -> Result<(), Violation> {
    let problem = nest.problem;
    for (operand, skipped) in nest.variant.skipped.into_iter().enumerate() {
        let is_barred =
            |&memory: &usize| skipped.contains(memory) && !skippable(problem, operand).contains(&memory);
        if let Some(memory) = (0..problem.hardware.memories.len()).find(is_barred) {
            let (name, memory) =
                (&problem.layer.operands[operand].name, &problem.hardware.memories[memory].name);
            return Err(Violation::new(format_args!(
                "{name} skips the memory {memory}, which --bypass does not allow"
            )));
        }
    }
    Ok(())
}

fn check_unrolling(nest: &Nest) -> Result<(), Violation> {
    let (problem, unrolling) = (nest.problem, &nest.unrolling);
    let is_searched = |axes: OpenAxes| {
        (problem.spatial != Spatial::Given || may_need_fallback(problem))
            && Rules::new(problem).allows(&axes, unrolling, &nest.variant.sizes)
    };
    if listed_unrollings(problem).any(|other| other.has_loops_of(unrolling))
        || OpenAxes::of(problem).is_some_and(is_searched)
    {
        return Ok(());
    }
    Err(Violation::new("the spatial mapping is not among those that the problem allows"))
}

fn check_pins(nest: &Nest, loops: &[Loop]) -> Result<(), Violation> {
    let (layer, pins) = (&nest.problem.layer, &nest.problem.pins);
    let runs_in_time = |pin: &&Pin| layer.dim_id(&pin.dim).is_some_and(|dim| nest.temporal.extent(dim) > 1);
    let [inner, outer] =
        [&pins.innermost, &pins.outermost].map(|pins| pins.iter().filter(runs_in_time).collect_vec());
    let is_met = |(pin, each): (&&Pin, &Loop)| {
        layer.dims[each.dim.0].name == pin.dim && pin.size.is_none_or(|size| size == each.size)
    };
    let mut pairs = inner.iter().zip(loops).chain(outer.iter().rev().zip(loops.iter().rev()));
    if inner.len() + outer.len() <= loops.len() && pairs.all(is_met) {
        return Ok(());
    }
    Err(Violation::new("the loop order does not follow the pinned temporal_ordering"))
}
