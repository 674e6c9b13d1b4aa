//! Checks a plan against the rules of the model, and costs it.

use std::fmt::Display;

use super::model::convolution::Transform;
use super::model::cost::{FieldSplit, Share, Tile, Variant};
use super::model::plan::{ChannelSplit, Metrics, Plan, pin_at};
use super::model::vertex::{Vertex, full_grain};
use super::problem::Problem;
use super::variants::broken_pin;
use crate::{Checked, Violation};

pub(crate) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    let metrics = measure(problem, plan)?;
    if let Some(limit) = problem.memory_limit_bytes.filter(|&limit| metrics.temp_bytes > limit) {
        return Err(Violation::new(format_args!(
            "the plan needs {} bytes on a tile, above the limit of {limit}",
            metrics.temp_bytes
        )));
    }
    if let Some(room) = problem.room_bytes().filter(|&room| metrics.temp_bytes > room) {
        return Err(Violation::new(format_args!(
            "the plan needs {} bytes on a tile, but the operands leave {room}",
            metrics.temp_bytes
        )));
    }
    if let Some(limit) = problem.max_cycles.filter(|&limit| metrics.cycles > limit) {
        return Err(Violation::new(format_args!(
            "the plan takes {} cycles, above the limit of {limit}",
            metrics.cycles
        )));
    }
    let [objective, second_objective, _] = problem.goal().rank(metrics.figures());
    Ok(Checked::new(objective, metrics).ties_by(second_objective))
}

/// Checks all but the limits on memory and cycles.
pub(crate) fn measure(problem: &Problem, plan: &Plan) -> Result<Metrics, Violation> {
    let variant = variant_of(problem, plan)?;
    let (layer, pins, tiles) = (&variant.layer, &problem.constraints, problem.target.tiles);
    let rank = layer.field.len();
    if plan.field_split.len() != rank || plan.kernel_split.len() != rank {
        return Err(Violation::new(format_args!("fieldSplit and kernelSplit must each have {rank} entries")));
    }
    check_split("convGroupSplit", plan.conv_group_split, variant.group_grains(), pins.conv_group_split)?;
    check_split("batchSplit", plan.batch_split, layer.batch, pins.batch_split)?;
    let mut split = FieldSplit { batch: plan.batch_split, ..FieldSplit::NONE };
    for (index, dimension) in layer.field.iter().enumerate() {
        let (field, kernel) = (plan.field_split[index], plan.kernel_split[index]);
        check_split(
            format_args!("fieldSplit[{index}]"),
            field,
            dimension.output,
            pin_at(&pins.field_split, index),
        )?;
        check_split(
            format_args!("kernelSplit[{index}]"),
            kernel,
            dimension.kernel,
            pin_at(&pins.kernel_split, index),
        )?;
        (split.field[index], split.kernel[index]) = (field, kernel);
    }
    if plan.kernel_split.last() != Some(&1) {
        return Err(Violation::new("the innermost kernel dimension is split"));
    }
    let input =
        check_channels("inChanSplit", plan.in_chan_split, variant.in_grains(), pins.in_chan_split, tiles)?;
    let output = check_channels(
        "outChanSplit",
        plan.out_chan_split,
        variant.out_grains(),
        pins.out_chan_split,
        tiles,
    )?;
    if input.serial > 1 && output.serial > 1 {
        return Err(Violation::new("the input and the output channels are both split serially"));
    }
    let groups = Share::of_groups(variant.group_grains(), plan.conv_group_split);
    let tile = Tile { groups, field: &variant.field_share(&split), input, output };
    if tile.count() > tiles {
        return Err(Violation::new(format_args!("the plan uses {} tiles of {tiles}", tile.count())));
    }
    Ok(variant.metrics(&tile))
}

fn variant_of(problem: &Problem, plan: &Plan) -> Result<Variant, Violation> {
    let vertex = Vertex {
        method: plan.method,
        conv_units: plan.num_amp_conv_units,
        group_grain: plan.conv_groups_per_group,
        in_grain: plan.in_chans_per_group.unwrap_or(full_grain(problem.dtype.bytes())),
        out_grain: plan.partial_chans_per_group.unwrap_or(plan.num_amp_conv_units),
    };
    let transform = Transform {
        combined_groups: plan.combine_conv_groups_factor,
        is_swapped: plan.swap_operands,
        ..Transform::expanding(&plan.expand_dims)
    };
    if transform.expanded_dimensions() != plan.expand_dims {
        return Err(Violation::new("expandDims must list field dimensions in ascending order"));
    }
    let is_the_plans = |variant: &Variant| variant.vertex == vertex && variant.transform == transform;
    problem.allowed_variants().into_iter().find(is_the_plans).ok_or_else(|| {
        let offered = problem.offered_variants().into_iter().find(is_the_plans);
        match offered.and_then(|variant| broken_pin(&problem.constraints, &variant)) {
            Some(name) => Violation::new(format_args!("{name} is pinned to another value")),
            None => Violation::new(format_args!(
                "the layer cannot run on {} with {} convolution units, these grains and this transform",
                vertex.method, vertex.conv_units
            )),
        }
    })
}

fn check_pin<T: PartialEq + Display>(name: impl Display, value: T, pin: Option<T>) -> Result<(), Violation> {
    match pin {
        Some(pin) if pin != value => {
            Err(Violation::new(format_args!("{name} is {value}, but it is pinned to {pin}")))
        }
        _ => Ok(()),
    }
}

/// A split must be minimal: with the fullest part as it is, the last part is not empty.
fn check_split(name: impl Display, parts: u64, grains: u64, pin: Option<u64>) -> Result<(), Violation> {
    check_pin(&name, parts, pin)?;
    if parts == 0 || parts > grains || (parts - 1) * grains.div_ceil(parts) >= grains {
        return Err(Violation::new(format_args!(
            "{name} is {parts}, which is not a minimal split of {grains}"
        )));
    }
    Ok(())
}

fn check_channels(
    name: &str,
    split: ChannelSplit,
    grains: u64,
    pins: ChannelSplit<Option<u64>>,
    tiles: u64,
) -> Result<Share, Violation> {
    check_pin(format_args!("{name}.parallel"), split.parallel, pins.parallel)?;
    check_pin(format_args!("{name}.serial"), split.serial, pins.serial)?;
    if split.parallel.max(split.serial) > tiles {
        return Err(Violation::new(format_args!("{name} has more parts or trips than the {tiles} tiles")));
    }
    check_split(format_args!("{name}, parallel times serial,"), split.parallel * split.serial, grains, None)?;
    Ok(Share::new(grains, split))
}
