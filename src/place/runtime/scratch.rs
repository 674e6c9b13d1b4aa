//! The scratch that each kernel asks for while it is prepared. `docs/arenas.md` has this as a table.

use super::graph::Element::{Float32, Int4, Int8, Int16};
use super::graph::{Graph, Kind, Operator, Storage, Tensor, product};
use crate::place::heads::Kernels::{self, CmsisDsp, CmsisMve, Reference};

/// On a 64-bit host; a microcontroller's are smaller.
const POINTER_BYTES: u64 = 8;
/// Helium's depthwise convolution holds four pixels of this many channels at a time.
const HELIUM_CHANNEL_BLOCK: u64 = 124;
/// Above this many input channels, CMSIS-NN runs a transposed convolution as an ordinary one.
const MOST_CHANNELS_FOR_ROLLING_ROWS: u64 = 16;
const LSTM_CELL_STATE: usize = 19;

/// The bytes of each piece in the order asked for, or `None` if they are not known.
pub(super) fn pieces(graph: &Graph, operator: &Operator, kernels: Kernels) -> Option<Vec<u64>> {
    if graph.is_compressed && operator.present_inputs().any(|input| graph[input].storage == Storage::Constant)
    {
        return None;
    }
    let input = |position| operator.input(position).map(|tensor| &graph[tensor]);
    let output = || operator.outputs.first().map(|&tensor| &graph[tensor]);
    let words = |count: u64| count.saturating_mul(4);
    let last_extent = |tensor: &Tensor| tensor.extents().next_back();
    let is_cmsis = kernels != Reference;
    Some(match operator.kind {
        Kind::Unknown | Kind::EthosU => return None,
        Kind::Conv | Kind::DepthwiseConv | Kind::FullyConnected if input(1)?.element == Ok(Int4) => {
            (!is_cmsis).then_some(vec![input(1)?.elements()])?
        }
        Kind::Conv if is_cmsis => vec![convolution(operator, input(0)?, input(1)?, kernels)?],
        Kind::DepthwiseConv if is_cmsis && input(0)?.element == Ok(Int8) => {
            vec![depthwise(operator, input(0)?, input(1)?, kernels)?]
        }
        Kind::FullyConnected if is_cmsis && input(0)?.element == Ok(Int8) => {
            vec![fully_connected(input(1)?, output()?, kernels)?]
        }
        Kind::BatchMatmul if kernels == CmsisMve && input(0)?.element == Ok(Int8) => {
            vec![words(last_extent(output()?)?)]
        }
        Kind::AveragePool if kernels == CmsisDsp && matches!(input(0)?.element, Ok(Int8 | Int16)) => {
            vec![words(last_extent(input(0)?)?)]
        }
        Kind::TransposeConv => match input(2)?.element {
            Ok(Int8) if is_cmsis => transposed(operator, input(2)?, input(1)?, kernels)?,
            Ok(Int8) => vec![words(output()?.elements())],
            Ok(Int16) => {
                let widened_bias = input(3).filter(|bias| bias.element == Ok(Int16));
                let counts = widened_bias.into_iter().chain([output()?]).map(Tensor::elements);
                counts.map(|count| count.saturating_mul(8)).collect()
            }
            _ => Vec::new(),
        },
        Kind::Summation | Kind::Reduction => {
            let has_sums = operator.kind == Kind::Summation && matches!(input(0)?.element, Ok(Int8 | Int16));
            let sums = has_sums.then_some(output()?.elements());
            sums.into_iter().chain([input(0)?.shape.len() as u64, input(1)?.elements()]).map(words).collect()
        }
        Kind::MirrorPad => vec![words(input(0)?.shape.len() as u64); 2],
        Kind::AddN => vec![POINTER_BYTES * operator.inputs.len() as u64],
        Kind::Svdf => {
            let filtered = product([input(0)?.extents().next()?, input(1)?.extents().next()?]);
            let sums = (input(0)?.element == Ok(Int8)).then_some(output()?.elements());
            [filtered].into_iter().chain(sums).map(words).collect()
        }
        Kind::Lstm => {
            let count = if is_cmsis && input(0)?.element != Ok(Float32) { 3 } else { 4 };
            vec![input(LSTM_CELL_STATE)?.bytes(); count]
        }
        // A transform of n points gives n / 2 + 1 complex numbers.
        Kind::Rfft => vec![last_extent(output()?)?.checked_sub(2)? * input(0)?.element_bytes()],
        _ => Vec::new(),
    })
}

/// The columns of 8-bit input that CMSIS-NN gathers for a filter of this many elements.
fn columns(filter_elements: u64, kernels: Kernels) -> u64 {
    let lanes = if kernels == CmsisMve { 16 } else { 4 };
    product([4, lanes, filter_elements.div_ceil(lanes)])
}

fn convolution(operator: &Operator, input: &Tensor, filter: &Tensor, kernels: Kernels) -> Option<u64> {
    let [_, height, width, channels] = input.four_extents()?;
    let [_, filter_height, filter_width, filter_channels] = filter.four_extents()?;
    let down = operator.options.window(0, height, Some(filter_height));
    let across = operator.options.window(1, width, Some(filter_width));
    let elements = product([filter_height, filter_width, channels]);
    match input.element {
        Ok(Int8) => {}
        Ok(Int16) if kernels == CmsisMve => return Some(product([8, 8, elements.div_ceil(8)])),
        Ok(Int16) => return Some(product([4, elements])),
        _ => return Some(0),
    }
    let is_dense = !across.is_dilated && (filter_channels == channels || channels == 1);
    if is_dense && !down.is_dilated && (filter_height, filter_width) == (1, 1) {
        return Some(0);
    }
    let is_one_row = height == 1 && filter_height == 1 && (across.stride * channels).is_multiple_of(4);
    if kernels == CmsisMve && is_dense && is_one_row {
        let padding = across.padding;
        let is_uneven = (across.outputs.checked_sub(1)? * across.stride + filter_width + width) % 2 == 1;
        let left_outputs = padding.div_ceil(across.stride);
        let right_outputs = (padding + u64::from(is_uneven)).div_ceil(across.stride);
        if left_outputs + right_outputs <= across.outputs {
            let right = filter_width.checked_sub(1)? + if is_uneven { right_outputs } else { padding };
            return Some(product([channels, right.max(filter_width + padding)]));
        }
    }
    Some(columns(elements, kernels))
}

fn depthwise(operator: &Operator, input: &Tensor, filter: &Tensor, kernels: Kernels) -> Option<u64> {
    let [batch, _, _, channels] = input.four_extents()?;
    let [_, height, width, outputs] = filter.four_extents()?;
    if kernels == CmsisMve && channels == 1 && outputs > 1 {
        // It runs as an ordinary convolution, on a transposed copy of the filter.
        return Some(filter.elements().saturating_add(convolution(operator, input, filter, kernels)?));
    }
    let is_dilated = operator.options.slides.iter().any(|slide| slide.dilation > 1);
    Some(match kernels {
        _ if channels != outputs || batch != 1 || is_dilated => 0,
        CmsisMve => product([4, HELIUM_CHANNEL_BLOCK, height, width]),
        CmsisDsp if (height, width) != (3, 3) => product([2, height, width, channels]),
        _ => 0,
    })
}

fn fully_connected(filter: &Tensor, output: &Tensor, kernels: Kernels) -> Option<u64> {
    let word_per_output = 4 * output.extents().next_back()?;
    let runs_as_convolution = output.shape.len() > 2 && filter.extents().next_back()? % 4 == 0;
    Some(match runs_as_convolution {
        // That needs a multiplier and a shift for each channel.
        true if filter.scales <= 1 => 2 * word_per_output,
        // Helium needs the sum of each row of the filter. Those of a constant one go to the tail.
        false if kernels == CmsisMve && filter.storage != Storage::Constant => word_per_output,
        _ => 0,
    })
}

fn transposed(operator: &Operator, input: &Tensor, filter: &Tensor, kernels: Kernels) -> Option<Vec<u64>> {
    let [_, _, width, channels] = input.four_extents()?;
    let [outputs, filter_height, filter_width, _] = filter.four_extents()?;
    let [down, across] = [0, 1].map(|axis| operator.options.window(axis, 1, None).stride);
    if channels > MOST_CHANNELS_FOR_ROLLING_ROWS && down.max(across) <= 2 {
        return Some(vec![
            columns(product([filter_height, filter_width, channels]), kernels),
            filter.elements(),
        ]);
    }
    // CMSIS-NN does set the filter's width against the vertical stride.
    let row = width.saturating_sub(1) * across + filter_width.max(down);
    Some(vec![product([4, outputs, row, filter_height.max(down)])])
}
