//! One layer as a loop nest: `O[..] += X[..] * Y[..]` over named dimensions.

use num_integer::Integer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// ZigZag's width for all but partial sums, which take twice as much.
pub(crate) const DEFAULT_BITS: u32 = 8;

/// A position in [`Layer::dims`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DimId(pub(crate) usize);

/// A loop of the nest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Dim {
    /// In upper case, such as `K` or `OX`.
    pub name: String,
    /// The number of iterations.
    pub size: u64,
}

/// A tensor that the nest reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Operand {
    /// `O` for the output; usually `W` or `I` for an input.
    pub name: String,
    /// Each is a loop dimension or, for an input, a window's `input`.
    pub indices: Vec<String>,
    /// Bits of one element; for the output, of a partial sum. 0 for an operand that is never stored.
    pub bits: u32,
}

/// A sliding window: `input = stride * output + dilation * filter`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Window {
    /// The index that the window defines, such as `IX`.
    pub input: String,
    /// The loop over positions, such as `OX`.
    pub output: String,
    /// The loop over taps, such as `FX`.
    pub filter: String,
    /// The step between positions.
    pub stride: u64,
    /// The step between taps.
    pub dilation: u64,
    /// The input's real length, without padding, where the file gives it.
    pub extent: Option<u64>,
    /// Elements of padding before and after.
    pub padding: [u64; 2],
}

impl Window {
    /// The input elements that `positions` by `taps` iterations hold, padding included. As in
    /// ZigZag, fewer positions than the dilation also hold the gaps between their taps.
    pub(crate) fn span(&self, positions: u64, taps: u64) -> u64 {
        let common = self.stride.gcd(&self.dilation).max(1);
        let overlapping_taps = taps.saturating_sub(self.stride / common);
        let distinct = positions.saturating_mul(taps - overlapping_taps);
        distinct.saturating_add(overlapping_taps.saturating_mul(self.dilation / common))
    }
}

/// How a loop bears on an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relevance {
    /// It indexes the operand.
    Relevant,
    /// It moves one of the operand's windows.
    Windowed,
    /// The operand stays the same. A loop of size 1 can be this too.
    Irrelevant,
}

/// A layer's loop nest, without its name, so that equal layers are equal values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Layer {
    /// Such as `Conv` or `Gemm`. It selects the entry of a mapping file.
    pub operator_type: String,
    /// The loops, in the file's order.
    pub dims: Vec<Dim>,
    /// The output, then the two inputs in the order of the equation.
    pub operands: [Operand; 3],
    /// The sliding windows of the inputs.
    #[serde(default)]
    pub windows: Vec<Window>,
    /// Bits of one finished output element: `O_final`.
    pub final_output_bits: u32,
}

impl Layer {
    /// The output's position in `operands`.
    pub(crate) const OUTPUT: usize = 0;

    /// `O[d][k] += I[d][c] * W[c][k]` with D = `rows`, C = `inner` and K = `columns`, at 8 bits.
    pub fn matmul(rows: u64, inner: u64, columns: u64) -> Self {
        let dims = [("C", inner), ("D", rows), ("K", columns)];
        Self::new("Gemm", &dims, [("O", &["D", "K"]), ("I", &["D", "C"]), ("W", &["C", "K"])])
    }

    /// A nest without windows, at the default bit widths.
    pub(crate) fn new(operator_type: &str, dims: &[(&str, u64)], operands: [(&str, &[&str]); 3]) -> Self {
        let operand = |(name, indices): (&str, &[&str])| Operand {
            name: name.into(),
            indices: indices.iter().map(|&index| index.into()).collect(),
            bits: if name == "O" { 2 * DEFAULT_BITS } else { DEFAULT_BITS },
        };
        Self {
            operator_type: operator_type.into(),
            dims: dims.iter().map(|&(name, size)| Dim { name: name.into(), size }).collect(),
            operands: operands.map(operand),
            windows: Vec::new(),
            final_output_bits: DEFAULT_BITS,
        }
    }

    /// Multiply-accumulates, padding positions included.
    pub fn macs(&self) -> u64 {
        self.dims.iter().fold(1, |product, dim| product.saturating_mul(dim.size))
    }

    pub(crate) fn dim_id(&self, name: &str) -> Option<DimId> {
        self.dims.iter().position(|dim| dim.name == name).map(DimId)
    }

    /// 1 for a dimension that the layer lacks.
    pub(crate) fn size_of(&self, name: &str) -> u64 {
        self.dim_id(name).map_or(1, |DimId(index)| self.dims[index].size)
    }

    pub(crate) fn windows_of<'a>(&'a self, operand: &'a Operand) -> impl Iterator<Item = &'a Window> {
        self.windows.iter().filter(|window| operand.indices.contains(&window.input))
    }

    pub(crate) fn relevance(&self, operand: &Operand, dim: &str) -> Relevance {
        if self.windows_of(operand).any(|window| window.output == dim || window.filter == dim) {
            Relevance::Windowed
        } else if operand.indices.iter().any(|index| index == dim) {
            Relevance::Relevant
        } else {
            Relevance::Irrelevant
        }
    }

    /// The most elements along a window that any tile holds: the input's length without padding.
    pub(crate) fn window_cap(&self, window: &Window) -> u64 {
        let padded = || window.span(self.size_of(&window.output), self.size_of(&window.filter));
        let [before, after] = window.padding;
        window.extent.unwrap_or_else(|| padded().saturating_sub(before).saturating_sub(after))
    }

    /// How far the whole nest reaches along each index of an operand.
    pub(crate) fn shape(&self, operand: &Operand) -> Vec<u64> {
        let length = |index: &String| match self.windows.iter().find(|window| &window.input == index) {
            Some(window) => {
                let span = window.span(self.size_of(&window.output), self.size_of(&window.filter));
                span.min(self.window_cap(window))
            }
            None => self.size_of(index),
        };
        operand.indices.iter().map(length).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use itertools::iproduct;

    use super::*;

    #[test]
    fn a_span_counts_the_distinct_inputs() {
        for (stride, dilation, positions, taps) in iproduct!(1..6, 1..6, 5..9, 1..8) {
            let (input, output, filter) = ("IX".into(), "OX".into(), "FX".into());
            let window = Window { input, output, filter, stride, dilation, extent: None, padding: [0; 2] };
            let touched: BTreeSet<u64> =
                iproduct!(0..positions, 0..taps).map(|(at, tap)| stride * at + dilation * tap).collect();
            assert_eq!(window.span(positions, taps), touched.len() as u64, "{window:?} {positions} {taps}");
        }
    }
}
