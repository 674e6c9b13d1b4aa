//! Operators that pad or resample.

use itertools::Itertools;

use super::super::call::{Call, counted, missing};
use super::super::value::{Value, length, lengths};
use super::layout::axes_of;
use crate::Error;

fn listed_or_all(axes: Option<Vec<i128>>, rank: usize) -> Result<Vec<usize>, Error> {
    axes.map_or_else(|| Ok((0..rank).collect()), |axes| axes_of(&axes, rank))
}

pub(super) fn pad(call: &Call) -> Result<Value, Error> {
    let input = call.input(0)?;
    let axes = listed_or_all(call.list("axes", 3)?, input.rank())?;
    let name = if call.attribute("paddings").is_some() { "paddings" } else { "pads" };
    let pads = counted(call.required_list(name, 1)?, name, 2 * axes.len())?;
    let mut shape = input.shape.clone();
    for (position, &axis) in axes.iter().enumerate() {
        shape[axis] = length(i128::from(shape[axis]) + pads[position] + pads[axes.len() + position])?;
    }
    Ok(input.like(shape))
}

/// `Resize`, and the older `Upsample`.
pub(super) fn resize(call: &Call) -> Result<Value, Error> {
    let input = call.input(0)?;
    let axes = listed_or_all(call.ints("axes"), input.rank())?;
    let before = axes.iter().map(|&axis| input.shape[axis] as f64).collect_vec();
    // An empty tensor also stands for an input that is left out.
    let is_given =
        |position| call.has_input(position) && call.known(position).is_none_or(|list| list.elements() > 0);
    let after = if is_given(3) {
        let sizes = counted(call.numbers(3)?.to_vec(), "sizes", axes.len())?;
        let scales = sizes.iter().zip(&before).map(|(after, before)| after / before);
        let common = match call.text("keep_aspect_ratio_policy")? {
            "not_larger" => scales.reduce(f64::min),
            "not_smaller" => scales.reduce(f64::max),
            _ => None,
        };
        common.map_or(sizes, |scale| before.iter().map(|length| (length * scale).round()).collect())
    } else {
        let scales = match call.attribute("scales") {
            Some(attribute) => attribute.floats.iter().map(|&scale| scale.into()).collect(),
            // Version 11 put a region of interest before the scales.
            None if is_given(2) => call.numbers(2)?.to_vec(),
            None if call.inputs.len() == 2 => call.numbers(1)?.to_vec(),
            None => return Err(missing("scales")),
        };
        // Runtimes multiply in single precision, where 10 × 0.7 is 7 and not 6.9999999.
        let scaled = |(scale, &length): (f64, &f64)| f64::from((scale as f32 * length as f32).floor());
        counted(scales, "scales", axes.len())?.into_iter().zip(&before).map(scaled).collect()
    };
    let mut shape = input.shape.clone();
    for (axis, after) in axes.into_iter().zip(after) {
        shape[axis] = length(after as i128)?;
    }
    Ok(input.like(shape))
}

pub(super) fn grid_sample(call: &Call) -> Result<Value, Error> {
    let (input, grid) = (call.ranked(0, 3)?, call.ranked(1, 3)?);
    Ok(input.like([&input.shape[..2], &grid.shape[1..grid.rank() - 1]].concat()))
}

pub(super) fn roi_align(call: &Call) -> Result<Value, Error> {
    let (input, regions) = (call.ranked(0, 4)?, call.ranked(1, 2)?);
    let patch = lengths(["output_height", "output_width"].map(|name| call.int(name).unwrap_or(1)))?;
    Ok(input.like([regions.shape[0], input.shape[1], patch[0], patch[1]]))
}
