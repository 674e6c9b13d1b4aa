//! The operators that multiply and accumulate: which inputs they multiply, and the result's shape.

use itertools::Itertools;

use super::super::call::{Call, missing};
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
pub(crate) struct Subscript {
    pub(crate) length: u64,
    pub(crate) is_in: [bool; 3],
}

impl Product {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        let (family, second) = match call.kind() {
            "Conv" | "ConvInteger" | "FusedConv" => (Family::Convolution, 1),
            "QLinearConv" => (Family::Convolution, 3),
            "ConvTranspose" => (Family::TransposedConvolution, 1),
            "Gemm"
            | "FusedGemm"
            | "MatMul"
            | "MatMulInteger"
            | "FusedMatMul"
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
            "ConvInteger" | "MatMulInteger" => Element::INT32,
            "QLinearConv" | "QLinearMatMul" => like(7).unwrap_or(Element::UINT8),
            "QGemm" => like(8).unwrap_or(Element::FLOAT),
            "MatMulIntegerToFloat" => like(2).unwrap_or(Element::FLOAT),
            _ => call.input(0)?.element,
        };
        let shape = match self.family {
            Family::Convolution | Family::TransposedConvolution => self.convolved(call)?,
            Family::MatMul => self.multiplied(call)?,
            Family::Einsum => einsum(call)?.1,
        };
        Ok(Value::new(element, shape))
    }

    fn convolved(self, call: &Call) -> Result<Vec<u64>, Error> {
        let (input, weight) = (call.ranked(0, 3)?, call.ranked(self.second, 3)?);
        let groups = length(call.int("group").unwrap_or(1))?;
        let grouped = weight.shape[1].saturating_mul(groups);
        let (read, written) = match self.family {
            Family::TransposedConvolution => (weight.shape[0], grouped),
            _ => (grouped, weight.shape[0]),
        };
        if read != input.shape[1] {
            let (input, weight) = (&input.shape, &weight.shape);
            return Err(Error::input(format_args!(
                "the weights {weight:?} in {groups} group(s) read {read} channels, but the input is {input:?}"
            )));
        }
        let axes = window::axes(call, &input.shape[2..], Some(&weight.shape[2..]))?;
        Ok([input.shape[0], written].into_iter().chain(axes.iter().map(|axis| axis.output)).collect())
    }

    /// The shape of factor 0 or 1 of a matrix product, after any transposition.
    pub(crate) fn matrix(self, call: &Call, factor: usize) -> Result<Vec<u64>, Error> {
        if factor == 1 && call.kind() == "MatMulNBits" {
            return Ok(vec![length(call.required_int("K")?)?, length(call.required_int("N")?)?]);
        }
        let mut shape = call.ranked([0, self.second][factor], 1)?.shape.clone();
        if let [.., rows, columns] = &mut shape[..]
            && call.flag(["transA", "transB"][factor])
        {
            std::mem::swap(rows, columns);
        }
        Ok(shape)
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

/// An `Einsum`'s loops and the shape of its output.
pub(crate) fn einsum(call: &Call) -> Result<(Vec<Subscript>, Vec<u64>), Error> {
    let equation: String =
        call.text("equation").ok_or_else(|| missing("equation"))?.split_whitespace().collect();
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
    for (factor, (term, input)) in terms.iter().zip(&inputs).enumerate() {
        let hidden = input.rank().checked_sub(labels(term, 0).len()).ok_or_else(misfit)?;
        if hidden > 0 && !term.contains("...") {
            return Err(misfit());
        }
        most_hidden = most_hidden.max(hidden);
        letters.extend(labels(term, 0));
        for (label, &length) in labels(term, hidden).into_iter().zip(&input.shape) {
            let subscript = loops.entry(label).or_insert(Subscript { length: 1, is_in: [false; 3] });
            subscript.length = broadcast(&[subscript.length], &[length])?[0];
            subscript.is_in[factor.min(1)] |= length != 1;
        }
    }
    let once = letters.into_iter().sorted().dedup_with_count().filter(|&(count, _)| count == 1);
    let implied = format!("...{}", once.map(|(_, letter)| char::from(letter)).collect::<String>());
    let mut shape = Vec::new();
    for label in labels(result.unwrap_or(&implied), most_hidden) {
        let subscript = loops.get_mut(&label).ok_or_else(misfit)?;
        subscript.is_in[2] = true;
        shape.push(subscript.length);
    }
    Ok((loops.into_values().collect(), shape))
}
