//! Checks a plan against the rules of the model, and costs it.

use std::fmt::Display;

use super::model::cost::{FieldSplit, Share, Tile, Variant};
use super::model::plan::{ChannelSplit, Metrics, Plan, pin_at};
use super::problem::Problem;
use crate::{Checked, Violation};

pub(crate) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    let metrics = measure(problem, plan)?;
    if let Some(limit) = problem.memory_limit_bytes.filter(|&limit| metrics.temp_bytes > limit) {
        return Err(Violation::new(format_args!(
            "the plan needs {} bytes on a tile, above the limit of {limit}",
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
    check_split("convGroupSplit", plan.conv_group_split, layer.groups, pins.conv_group_split)?;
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
    let groups = Share::of_groups(layer.groups, plan.conv_group_split);
    let tile = Tile { groups, field: &variant.field_share(&split), input, output };
    if tile.count() > tiles {
        return Err(Violation::new(format_args!("the plan uses {} tiles of {tiles}", tile.count())));
    }
    Ok(variant.metrics(&tile))
}

fn variant_of(problem: &Problem, plan: &Plan) -> Result<Variant, Violation> {
    let units = plan.num_amp_conv_units;
    check_pin("swapOperands", plan.swap_operands, problem.constraints.swap_operands)?;
    check_pin("numAmpConvUnits", units, problem.constraints.num_amp_conv_units)?;
    if !problem.conv_unit_choices().contains(&units) {
        return Err(Violation::new(format_args!(
            "the target cannot run these types with {units} convolution units"
        )));
    }
    problem.variant(plan.swap_operands, units).ok_or_else(|| Violation::new("only a matmul can be swapped"))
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
