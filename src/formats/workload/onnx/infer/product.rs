//! The operators that multiply and accumulate: which inputs they multiply, and the result's shape.

use itertools::Itertools;

use super::super::call::Call;
use super::super::value::{Element, Value, length};
use super::elementwise::broadcast;
use super::window;
use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Convolution,
    TransposedConvolution,
    MatMul,
    Einsum,
}

/// An operator that becomes a layer. Its first input is one factor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    pub(crate) family: Family,
    /// The position of the other factor among the inputs.
    pub(crate) second: usize,
}

/// One loop of an `Einsum`, and whether the first factor, the second and the output vary along it.
#[derive(Clone, Copy)]
pub(crate) struct Subscript {
    pub(crate) length: u64,
    pub(crate) is_in: [bool; 3],
}

pub(crate) struct Einsum {
    pub(crate) subscripts: Vec<Subscript>,
    /// The subscript of each axis of each input, and last of the output.
    pub(crate) axes: Vec<Vec<Subscript>>,
}

impl Product {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        let (family, second) = match call.kind() {
            "Conv" | "ConvInteger" | "FusedConv" | "NhwcConv" | "NhwcFusedConv" => (Family::Convolution, 1),
            "QLinearConv" => (Family::Convolution, 3),
            "ConvTranspose" => (Family::TransposedConvolution, 1),
            "Gemm"
            | "FusedGemm"
            | "MatMul"
            | "MatMulInteger"
            | "MatMulInteger16"
            | "FusedMatMul"
            | "FusedMatMulActivation"
            | "TransposeMatMul"
            | "GemmFastGelu"
            | "MatMulBnb4"
            | "MatMulNBits"
            | "DynamicQuantizeMatMul"
            | "MatMulIntegerToFloat" => (Family::MatMul, 1),
            "QLinearMatMul" | "QGemm" => (Family::MatMul, 3),
            "Einsum" => (Family::Einsum, 1),
            _ => return None,
        };
        Some(Self { family, second })
    }

    pub(super) fn output(self, call: &Call) -> Result<Value, Error> {
        let like = |position| call.known(position).map(|value| value.element);
        let element = match call.kind() {
            "ConvInteger" | "MatMulInteger" | "MatMulInteger16" => Element::INT32,
            "QLinearConv" | "QLinearMatMul" => like(7).unwrap_or(Element::UINT8),
            "QGemm" => like(8).unwrap_or(Element::FLOAT),
            "MatMulIntegerToFloat" => like(2).unwrap_or(Element::FLOAT),
            _ => call.input(0)?.element,
        };
        let shape = match self.family {
            Family::Convolution | Family::TransposedConvolution => self.convolved(call)?,
            Family::MatMul => self.multiplied(call)?,
            Family::Einsum => {
                einsum(call)?.axes.pop().into_iter().flatten().map(|axis| axis.length).collect()
            }
        };
        Ok(Value::new(element, shape))
    }

    /// The position of a bias among the inputs, if there is one.
    pub(crate) fn bias(call: &Call) -> Option<usize> {
        let position = match call.kind() {
            "Conv" | "ConvTranspose" | "FusedConv" | "NhwcConv" | "NhwcFusedConv" => 2,
            "Gemm" | "FusedGemm" | "GemmFastGelu" => 2,
            "DynamicQuantizeMatMul" => 4,
            "MatMulNBits" => 5,
            "QGemm" | "MatMulIntegerToFloat" => 6,
            "QLinearConv" => 8,
            _ => return None,
        };
        call.has_input(position).then_some(position)
    }

    /// The shape of a convolution's weights, with the channels before the taps.
    pub(crate) fn kernel(self, call: &Call) -> Result<Vec<u64>, Error> {
        let mut shape = call.ranked(self.second, 3)?.shape.clone();
        // The other operators with channels last keep their weights in the standard order.
        if call.kind() == "NhwcConv" {
            shape[1..].rotate_right(1);
        }
        Ok(shape)
    }

    fn convolved(self, call: &Call) -> Result<Vec<u64>, Error> {
        let (input, weight) = (call.ranked(0, 3)?, self.kernel(call)?);
        let groups = length(call.int("group").unwrap_or(1))?;
        let grouped = weight[1].saturating_mul(groups);
        let (read, written) = match self.family {
            Family::TransposedConvolution => (weight[0], grouped),
            _ => (grouped, weight[0]),
        };
        let (mut shape, channels) = (input.shape.clone(), channel_axis(call, input));
        if read != shape[channels] {
            return Err(Error::input(format_args!(
                "the weights {weight:?} in {groups} group(s) read {read} channels, but the input is {shape:?}"
            )));
        }
        let spatial = window::spatial(call, input);
        let axes = window::axes(call, &shape[spatial.clone()], Some(&weight[2..]))?;
        shape[channels] = written;
        shape.splice(spatial, axes.iter().map(|axis| axis.output));
        Ok(shape)
    }

    /// The shape of factor 0 or 1 of a matrix product, after any transposition.
    pub(crate) fn matrix(self, call: &Call, factor: usize) -> Result<Vec<u64>, Error> {
        if factor == 1 && matches!(call.kind(), "MatMulNBits" | "MatMulBnb4") {
            let shape = [length(call.required_int("K")?)?, length(call.required_int("N")?)?];
            let is_swapped = call.kind() == "MatMulBnb4" && call.int("transB") == Some(0);
            return Ok(if is_swapped { vec![shape[1], shape[0]] } else { shape.into() });
        }
        let shape = &call.ranked([0, self.second][factor], 1)?.shape;
        Ok(matrix_axes(call, factor, shape.len()).into_iter().map(|axis| shape[axis]).collect())
    }

    fn multiplied(self, call: &Call) -> Result<Vec<u64>, Error> {
        let (left, right) = (self.matrix(call, 0)?, self.matrix(call, 1)?);
        let (left_batch, left_matrix) = left.split_at(left.len().saturating_sub(2));
        let (right_batch, right_matrix) = right.split_at(right.len().saturating_sub(2));
        let (rows, inner) = left_matrix.split_at(left_matrix.len() - 1);
        if inner[0] != right_matrix[0] {
            return Err(Error::input(format_args!("{left:?} cannot be multiplied by {right:?}")));
        }
        Ok([&broadcast(left_batch, right_batch)?, rows, &right_matrix[1..]].concat())
    }
}

pub(crate) fn channel_axis(call: &Call, input: &Value) -> usize {
    if window::has_channels_last(call) { input.rank() - 1 } else { 1 }
}

/// The axes of factor 0 or 1 of a matrix product, in the order batch, rows, columns.
pub(crate) fn matrix_axes(call: &Call, factor: usize, rank: usize) -> Vec<usize> {
    let mut axes = (0..rank).collect_vec();
    if rank >= 2 {
        // The rows come before the batch axes, as a sequence does in a time-major tensor.
        if call.flag(["transBatchA", "transBatchB"][factor]) {
            axes[..rank - 1].rotate_left(1);
        }
        if call.flag(["transA", "transB"][factor]) {
            axes.swap(rank - 2, rank - 1);
        }
    }
    axes
}

pub(crate) fn einsum(call: &Call) -> Result<Einsum, Error> {
    let equation: String = call.text("equation")?.split_whitespace().collect();
    let misfit = || Error::input(format_args!("the equation `{equation:.100}` does not fit its inputs"));
    let (terms, result) =
        equation.split_once("->").map_or((&*equation, None), |(terms, result)| (terms, Some(result)));
    let (terms, inputs) = (terms.split(',').collect_vec(), call.all_inputs()?);
    if terms.len() != inputs.len() || !equation.chars().all(|c| c.is_ascii_alphabetic() || ",.->".contains(c))
    {
        return Err(misfit());
    }
    // The axes under an ellipsis get the labels 0, 1, ... from the right, which no letter has.
    let labels = |term: &str, hidden: usize| -> Vec<u8> {
        let (front, back) = term.split_once("...").unwrap_or((term, ""));
        let hidden = if term.contains("...") { hidden as u8 } else { 0 };
        front.bytes().chain((0..hidden).rev()).chain(back.bytes()).collect()
    };
    let (mut loops, mut most_hidden, mut letters) = (std::collections::BTreeMap::new(), 0, Vec::new());
    let mut labelled = Vec::new();
    for (factor, (term, input)) in terms.iter().zip(&inputs).enumerate() {
        let hidden = input.rank().checked_sub(labels(term, 0).len()).ok_or_else(misfit)?;
        if hidden > 0 && !term.contains("...") {
            return Err(misfit());
        }
        most_hidden = most_hidden.max(hidden);
        letters.extend(labels(term, 0));
        labelled.push(labels(term, hidden));
        for (label, &length) in labels(term, hidden).into_iter().zip(&input.shape) {
            let subscript = loops.entry(label).or_insert(Subscript { length: 1, is_in: [false; 3] });
            subscript.length = broadcast(&[subscript.length], &[length])?[0];
            subscript.is_in[factor.min(1)] |= length != 1;
        }
    }
    let once = letters.into_iter().sorted().dedup_with_count().filter(|&(count, _)| count == 1);
    let implied = format!("...{}", once.map(|(_, letter)| char::from(letter)).collect::<String>());
    let written = labels(result.unwrap_or(&implied), most_hidden);
    for label in &written {
        loops.get_mut(label).ok_or_else(misfit)?.is_in[2] = true;
    }
    labelled.push(written);
    let axes = labelled.iter().map(|labels| labels.iter().map(|label| loops[label]).collect()).collect();
    Ok(Einsum { subscripts: loops.into_values().collect(), axes })
}
