//! The geometry of sliding windows, for convolutions and pooling.

use itertools::Itertools;
use num_integer::{div_ceil, div_floor};

use super::super::call::{Call, counted, missing};
use super::super::value::{Value, length};
use crate::Error;

/// One spatial axis of a windowed operator.
pub(crate) struct Axis {
    pub(crate) input: u64,
    pub(crate) output: u64,
    pub(crate) taps: u64,
    pub(crate) stride: u64,
    pub(crate) dilation: u64,
    pub(crate) padding: [u64; 2],
}

/// The axes in the tensor's order, so the width is last. `weight` is the kernel's shape where the
/// operator does not state it.
pub(crate) fn axes(call: &Call, input: &[u64], weight: Option<&[u64]>) -> Result<Vec<Axis>, Error> {
    let rank = input.len();
    let listed =
        |name: &str, count: usize, default: i128| match call.ints(name).filter(|list| !list.is_empty()) {
            Some(list) if list.iter().any(|&entry| entry < default) => {
                Err(Error::input(format_args!("each of `{name}` must be at least {default}")))
            }
            Some(list) => {
                counted(list, name, count)?.into_iter().map(|entry| length(entry).map(i128::from)).collect()
            }
            None => Ok(vec![default; count]),
        };
    let kernel = match weight {
        _ if call.ints("kernel_shape").is_some() => listed("kernel_shape", rank, 1)?,
        Some(weight) => counted(weight.iter().map(|&taps| taps.into()).collect(), "kernel_shape", rank)?,
        None => return Err(missing("kernel_shape")),
    };
    let (strides, dilations) = (listed("strides", rank, 1)?, listed("dilations", rank, 1)?);
    let (pads, extra) = (listed("pads", 2 * rank, 0)?, listed("output_padding", rank, 0)?);
    let asked = call.ints("output_shape").unwrap_or_default();
    let auto_pad = call.text("auto_pad")?;
    let axis = |axis: usize| {
        let (size, stride, dilation) = (i128::from(input[axis]), strides[axis], dilations[axis]);
        let reach = dilation * (kernel[axis] - 1) + 1;
        let total = ((div_ceil(size, stride) - 1) * stride + reach - size).max(0);
        let [before, after] = match auto_pad {
            "SAME_UPPER" => [total / 2, total - total / 2],
            "SAME_LOWER" => [total - total / 2, total / 2],
            "VALID" => [0, 0],
            "NOTSET" | "" => [pads[axis], pads[rank + axis]],
            other => return Err(Error::input(format_args!("`{other:.40}` is not a value of `auto_pad`"))),
        };
        let room = size + before + after - reach;
        let output = if call.kind() == "ConvTranspose" {
            // `output_shape` may list the batch and the channels too.
            match asked.len().checked_sub(rank) {
                Some(skipped) => asked[skipped + axis],
                None if auto_pad.starts_with("SAME") => size * stride,
                None => stride * (size - 1) + extra[axis] + reach - before - after,
            }
        } else if call.flag("ceil_mode") && auto_pad != "VALID" {
            // A last window that would start in the padding is dropped.
            let steps = div_ceil(room, stride);
            steps + i128::from(steps * stride < size + before)
        } else {
            div_floor(room, stride) + 1
        };
        if output < 1 {
            return Err(Error::input(format_args!("a window of {reach} does not fit an input of {size}")));
        }
        Ok(Axis {
            input: input[axis],
            output: length(output)?,
            taps: length(kernel[axis])?,
            stride: length(stride)?,
            dilation: length(dilation)?,
            padding: [length(before)?, length(after)?],
        })
    };
    (0..rank).map(axis).try_collect()
}

/// Where the spatial axes lie in a tensor of three or more axes.
pub(crate) fn spatial(call: &Call, input: &Value) -> std::ops::Range<usize> {
    if has_channels_last(call) { 1..input.rank() - 1 } else { 2..input.rank() }
}

pub(crate) fn has_channels_last(call: &Call) -> bool {
    call.flag("channels_last") || call.kind().starts_with("Nhwc")
}

pub(super) fn pool(call: &Call) -> Result<Value, Error> {
    let input = call.ranked(0, 3)?;
    let mut shape = input.shape.clone();
    let pooled = axes(call, &input.shape[spatial(call, input)], None)?;
    shape.splice(spatial(call, input), pooled.iter().map(|axis| axis.output));
    Ok(input.like(shape))
}

pub(super) fn global_pool(call: &Call) -> Result<Value, Error> {
    let input = call.ranked(0, 2)?;
    let mut shape = input.shape.clone();
    shape[spatial(call, input)].fill(1);
    Ok(input.like(shape))
}
