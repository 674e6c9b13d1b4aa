//! Whether a stored plan lies in its problem's space, and what it costs.

use super::mapping::{Cost, Loop, Mapping};
use super::nest::{Machine, Nest};
use super::problem::{MOST_MACS, Plan, Problem};
use super::prover::has_searched_unrollings;
use super::shape::Shape;
use super::space::{Space, resolve};
use crate::budget::Budget;
use crate::finding::{Checked, Fault, require};

pub(super) fn cost(problem: &Problem, plan: &Plan, budget: &Budget) -> Checked<Cost> {
    let (space, layer) = (&Space::new(problem)?, &problem.layer);
    let mut sizes = layer.sizes();
    for (name, &size) in &plan.padded {
        let dim = layer.dim(name).filter(|&dim| (sizes[dim]..=space.greatest_sizes[dim]).contains(&size));
        sizes[dim.ok_or_else(|| Fault::rejected(format_args!("{name:?} may not be padded to {size}")))?] =
            size;
    }
    require!(
        sizes.iter().map(|&size| size as f64).product::<f64>() <= MOST_MACS,
        "the padded layer is too large"
    );

    let mut skips = Vec::new();
    for (operand, memory) in
        plan.bypassed.iter().flat_map(|(operand, all)| all.iter().map(move |each| (operand, each)))
    {
        let is_named = |&&(own, skipped): &&(usize, usize)| {
            layer.operands[own].name == *operand && problem.hardware.memories[skipped].name == *memory
        };
        let skip = space.skips.iter().find(is_named);
        skips
            .push(*skip.ok_or_else(|| Fault::rejected(format_args!("{operand:?} may not skip {memory:?}")))?);
    }

    let loops = resolve(problem, &plan.spatial_mapping).filter(|loops| space.suits(loops, &sizes));
    let loops =
        &loops.ok_or_else(|| Fault::rejected("the unrolling does not fit the array and the layer"))?;
    let is_in_space = space.listed.contains(loops)
        || (space.is_searched(loops, &sizes) && has_searched_unrollings(space, budget)?);
    require!(is_in_space, "the unrolling is not one of the problem's");
    let (machine, shape) = (Machine::new(problem, &skips), Shape::new(layer, sizes)?);
    let nest = &Nest::new(&machine, &shape, loops)?;
    mapping(nest, plan)?.cost(nest)
}

fn mapping(nest: &Nest, plan: &Plan) -> Checked<Mapping> {
    let layer = &nest.machine.problem.layer;
    let mut mapping = Mapping { order: Vec::new(), cuts: Default::default() };
    require!(plan.temporal_levels.len() == 3, "the plan must have levels for three operands");
    for (index, operand) in layer.operands.iter().enumerate() {
        let levels = plan.temporal_levels.get(&operand.name).map_or(&[][..], Vec::as_slice);
        require!(
            levels.len() == nest.depth(index),
            "{:?} must have one level for each of its memories",
            operand.name
        );
        let (mut order, mut rest) = (Vec::new(), nest.temporal.clone());
        mapping.cuts[index].push(0);
        for level in levels {
            for &(ref name, factor) in level.iter().filter(|(_, factor)| *factor != 1) {
                let dim = layer.dim(name).filter(|&dim| rest[dim].is_multiple_of(factor));
                let dim = dim.ok_or_else(|| {
                    Fault::rejected(format_args!("the loops over {name:?} do not fit the layer"))
                })?;
                rest[dim] /= factor;
                order.push(Loop { dim, factor });
            }
            mapping.cuts[index].push(order.len());
        }
        require!(
            rest.iter().all(|&left| left == 1),
            "the loops of {:?} do not cover the layer",
            operand.name
        );
        require!(index == 0 || order == mapping.order, "the operands do not share one order");
        mapping.order = order;
    }
    Ok(mapping)
}
