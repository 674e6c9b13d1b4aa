//! Operators that rearrange, repeat or join whole tensors.

use itertools::Itertools;

use super::super::call::{Call, axis_of, counted};
use super::super::value::{Element, Value, length, lengths, product};
use super::elementwise::broadcast;
use crate::Error;

/// Distinct axes, counted from the front.
pub(super) fn axes_of(axes: &[i128], rank: usize) -> Result<Vec<usize>, Error> {
    let axes: Vec<_> = axes.iter().map(|&axis| axis_of(axis, rank)).try_collect()?;
    match axes.iter().duplicates().next() {
        Some(axis) => Err(Error::input(format_args!("it lists axis {axis} twice"))),
        None => Ok(axes),
    }
}

pub(super) fn shape(call: &Call) -> Result<Value, Error> {
    let shape = &call.input(0)?.shape;
    let rank = shape.len() as i128;
    let clamped = |at: i128| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize;
    let part = shape.get(clamped(call.int("start").unwrap_or(0))..clamped(call.int("end").unwrap_or(rank)));
    Ok(Value::list(Element::INT64, part.unwrap_or_default().iter().map(|&length| length as f64).collect()))
}

pub(super) fn reshape(call: &Call) -> Result<Value, Error> {
    let (input, asked) = (call.input(0)?, call.required_list("shape", 1)?);
    let misfit = || Error::input(format_args!("{:?} cannot be reshaped to {asked:?}", input.shape));
    let resolve = |(axis, &asked): (usize, &i128)| match asked {
        -1 => Ok(1),
        0 if !call.flag("allowzero") => input.shape.get(axis).copied().ok_or_else(misfit),
        _ => length(asked),
    };
    let mut shape: Vec<u64> = asked.iter().enumerate().map(resolve).try_collect()?;
    if let Some(open) = asked.iter().position(|&length| length == -1) {
        shape[open] = input.elements().checked_div(product(&shape)).ok_or_else(misfit)?;
    }
    if product(&shape) == input.elements() { Ok(input.reshaped(shape)) } else { Err(misfit()) }
}

pub(super) fn flatten(call: &Call) -> Result<Value, Error> {
    let (input, axis) = (call.input(0)?, call.int("axis").unwrap_or(1));
    let (outer, inner) = input.shape.split_at(axis_of(axis, input.rank() + usize::from(axis >= 0))?);
    Ok(input.reshaped(vec![product(outer), product(inner)]))
}

pub(super) fn squeeze(call: &Call) -> Result<Value, Error> {
    let input = call.input(0)?;
    let axes = match call.list("axes", 1)? {
        Some(axes) => axes_of(&axes, input.rank())?,
        None => input.shape.iter().positions(|&length| length == 1).collect(),
    };
    if let Some(axis) = axes.iter().find(|&&axis| input.shape[axis] != 1) {
        return Err(Error::input(format_args!("axis {axis} of {:?} is not of length 1", input.shape)));
    }
    let kept = (0..input.rank()).filter(|axis| !axes.contains(axis));
    Ok(input.reshaped(kept.map(|axis| input.shape[axis]).collect()))
}

pub(super) fn unsqueeze(call: &Call) -> Result<Value, Error> {
    let (input, axes) = (call.input(0)?, call.required_list("axes", 1)?);
    let mut shape = input.shape.clone();
    for axis in axes_of(&axes, input.rank() + axes.len())?.into_iter().sorted() {
        shape.insert(axis, 1);
    }
    Ok(input.reshaped(shape))
}

pub(super) fn transpose(call: &Call) -> Result<Value, Error> {
    let input = call.input(0)?;
    let order = match call.ints("perm") {
        Some(order) => axes_of(&counted(order, "perm", input.rank())?, input.rank())?,
        None => (0..input.rank()).rev().collect(),
    };
    Ok(input.like(order.iter().map(|&axis| input.shape[axis]).collect_vec()).filled(|index| {
        let mut source = vec![0; index.len()];
        order.iter().zip(index).for_each(|(&axis, &at)| source[axis] = at);
        input.at(&source)
    }))
}

pub(super) fn expand(call: &Call) -> Result<Value, Error> {
    let input = call.input(0)?;
    Ok(input.like(broadcast(&input.shape, &lengths(call.integers(1)?)?)?).filled(|index| input.at(index)))
}

pub(super) fn tile(call: &Call) -> Result<Value, Error> {
    let input = call.input(0)?;
    let repeats = counted(call.integers(1)?, "repeats", input.rank())?;
    let shape =
        lengths(input.shape.iter().zip(repeats).map(|(&length, repeats)| i128::from(length) * repeats))?;
    let wrapped =
        |index: &[u64]| index.iter().zip(&input.shape).map(|(at, length)| at % length).collect_vec();
    Ok(input.like(shape).filled(|index| input.at(&wrapped(index))))
}

/// `DepthToSpace` and `SpaceToDepth`.
pub(super) fn blocks(call: &Call) -> Result<Value, Error> {
    let (input, block) = (call.ranked(0, 4)?, length(call.required_int("blocksize")?)?.max(1));
    let (area, mut shape) = (block.saturating_mul(block), input.shape.clone());
    if call.kind() == "DepthToSpace" {
        shape[1] /= area;
        shape[2..].iter_mut().for_each(|length| *length = length.saturating_mul(block));
    } else {
        shape[1] = shape[1].saturating_mul(area);
        shape[2..].iter_mut().for_each(|length| *length /= block);
    }
    if product(&shape) != input.elements() {
        return Err(Error::input(format_args!("blocks of {block} do not divide {:?}", input.shape)));
    }
    Ok(input.like(shape))
}

/// `parts` is not empty.
pub(super) fn concat(call: &Call, parts: &[&Value]) -> Result<Value, Error> {
    // Runtimes pass over an empty tensor whatever its axes, and PyTorch starts its caches with one.
    let is_skipped = |part: &Value| part.shape == [0] && parts.iter().any(|other| other.rank() > 1);
    let parts = parts.iter().copied().filter(|part| !is_skipped(part)).collect_vec();
    let axis = call.axis(1, parts[0].rank())?;
    let mut shape = parts[0].shape.clone();
    for part in &parts[1..] {
        let agrees = |other: usize| other == axis || part.shape[other] == shape[other];
        if part.rank() != shape.len() || !(0..shape.len()).all(agrees) {
            let (first, other) = (&parts[0].shape, &part.shape);
            return Err(Error::input(format_args!(
                "{first:?} and {other:?} cannot be joined on axis {axis}"
            )));
        }
        shape[axis] = shape[axis].saturating_add(part.shape[axis]);
    }
    Ok(parts[0].like(shape).filled(|index| {
        let mut index = index.to_vec();
        for part in &parts {
            match index[axis].checked_sub(part.shape[axis]) {
                Some(rest) => index[axis] = rest,
                None => return part.at(&index),
            }
        }
        None
    }))
}
