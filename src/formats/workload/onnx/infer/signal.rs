//! Fourier transforms and their windows. The last axis of a signal holds its real and imaginary parts.

use super::super::call::{Call, axis_of, missing};
use super::super::value::{Element, Value, length};
use crate::Error;

pub(super) fn short_time_transform(call: &Call) -> Result<Value, Error> {
    let (signal, step) = (call.ranked(0, 2)?, length(call.integer(1)?)?);
    let frame = match (call.has_input(3), call.has_input(2)) {
        (true, _) => length(call.integer(3)?)?,
        (_, true) => call.ranked(2, 1)?.shape[0],
        _ => return Err(missing("frame_length")),
    };
    let samples = signal.shape[1];
    let misfit =
        || Error::input(format_args!("frames of {frame}, {step} apart, do not fit {samples} samples"));
    let frames = samples.checked_sub(frame).and_then(|room| room.checked_div(step)).ok_or_else(misfit)? + 1;
    let bins = if call.int("onesided") == Some(0) { frame } else { frame / 2 + 1 };
    Ok(signal.like([signal.shape[0], frames, bins, 2]))
}

pub(super) fn fourier_transform(call: &Call) -> Result<Value, Error> {
    let signal = call.ranked(0, 2)?;
    let default = if call.opset < 20 { 1 } else { -2 };
    let axis = if call.has_input(2) { call.integer(2)? } else { call.int("axis").unwrap_or(default) };
    let (axis, last) = (axis_of(axis, signal.rank())?, signal.rank() - 1);
    let given = if call.has_input(1) { Some(length(call.integer(1)?)?) } else { None };
    let mut shape = signal.shape.clone();
    (shape[axis], shape[last]) = match (call.flag("onesided"), call.flag("inverse")) {
        // From half a spectrum to a real signal.
        (true, true) => (given.unwrap_or(2 * shape[axis].saturating_sub(1)), 1),
        (true, false) => (given.unwrap_or(shape[axis]) / 2 + 1, 2),
        (false, _) => (given.unwrap_or(shape[axis]), 2),
    };
    Ok(signal.like(shape))
}

pub(super) fn window(call: &Call) -> Result<Value, Error> {
    Ok(Value::new(Element(call.int("output_datatype").unwrap_or(1) as i32), [length(call.integer(0)?)?]))
}
