//! The checker: a plan is in the search space, covers the layer, and fits.

use itertools::Itertools;

use super::metrics::Metrics;
use super::model::{Loop, Nest, Tiling, Unrolling};
use super::problem::{Objective, Pin, Plan, Problem, Spatial};
use super::spatial::Rules;
use crate::{Checked, Cost, Violation};

pub(super) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    let (nest, tiling) = resolve(problem, plan)?;
    check_unrolling(problem, &nest.unrolling)?;
    check_pins(&nest, &tiling.loops)?;
    if let Some((memory, bits)) = nest.overflow(&nest.level_bits(&tiling)) {
        let memory = &problem.hardware.memories[memory];
        let (name, size, bits) = (&memory.name, memory.size_bits, bits.ceil());
        return Err(Violation::new(format_args!("the memory {name} would hold {bits} bits, but has {size}")));
    }
    let metrics = measure(&nest, &tiling)?;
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
    let evaluation = nest.evaluate(tiling).map_err(|link| {
        let name = &nest.sites[link].memory.name;
        Violation::new(format_args!("partial sums reach the memory {name}, but no ports can bring them back"))
    })?;
    Ok(Metrics::new(nest, tiling, &evaluation))
}

/// A plan in the model's terms, if its loops cover the layer exactly.
pub(super) fn resolve<'a>(problem: &'a Problem, plan: &Plan) -> Result<(Nest<'a>, Tiling), Violation> {
    let layer = &problem.layer;
    let unrolling = Unrolling::resolve(problem, &plan.spatial_mapping)
        .map_err(|fault| fault.within("spatial_mapping"))?;
    let nest = Nest::new(problem, unrolling);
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
        let needed = nest.temporal.extent(crate::workload::DimId(index));
        if found != needed {
            return Err(fault(format!(
                "the loops over {} make {found} iterations, but {needed} are needed",
                dim.name
            )));
        }
    }
    Ok((nest, tiling))
}

fn check_unrolling(problem: &Problem, unrolling: &Unrolling) -> Result<(), Violation> {
    let loops = |unrolling: &Unrolling| unrolling.0.iter().copied().sorted().collect_vec();
    let mut given = problem.spatial_mappings.iter().flat_map(|mapping| Unrolling::resolve(problem, mapping));
    let is_searched = || problem.spatial == Spatial::Search && Rules::new(problem).allow_searched(unrolling);
    if given.any(|other| loops(&other) == loops(unrolling)) || is_searched() {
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
