//! The loop nest of a convolution or a matrix product.

use itertools::Itertools;

use super::call::Call;
use super::infer::product::{Family, Product, einsum};
use super::infer::window;
use super::value::{Value, length};
use crate::Error;
use crate::workload::{Layer, Precision, Window};

/// Names of the spatial loops, from the width inwards: the input index, the position and the tap.
const SPATIAL: [[&str; 3]; 3] = [["IX", "OX", "FX"], ["IY", "OY", "FY"], ["IZ", "OZ", "FZ"]];

/// What is known of each factor of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Constant,
    NetworkInput,
    Operator,
}

/// A layer, with the positions among the operator's inputs of its operands `I` and `W`.
pub(super) struct Lowered {
    pub(super) layer: Layer,
    pub(super) input: usize,
    pub(super) weight: usize,
}

/// `None` for a product with nothing to multiply, or an `Einsum` without exactly two factors.
pub(super) fn lower(
    call: &Call,
    product: Product,
    output: &Value,
    origins: [Origin; 2],
    precision: &Precision,
) -> Result<Option<Lowered>, Error> {
    // In `weights × activations` the weights come first, and K must still count their rows.
    let is_mirrored = matches!(product.family, Family::MatMul | Family::Einsum)
        && origins[0] == Origin::Constant
        && origins[1] != Origin::Constant;
    let mut layer = match product.family {
        Family::Convolution | Family::TransposedConvolution => convolution(call, product, output)?,
        Family::MatMul => matmul(call, product, output)?,
        Family::Einsum if call.inputs.len() == 2 => contraction(call)?,
        Family::Einsum => return Ok(None),
    };
    if layer.macs() == 0 {
        return Ok(None);
    }
    if is_mirrored {
        mirror(&mut layer);
    }
    set_widths(&mut layer, call, is_mirrored || origins[1] != Origin::Operator, precision);
    layer.validate()?;
    let (input, weight) = if is_mirrored { (product.second, 0) } else { (0, product.second) };
    Ok(Some(Lowered { layer, input, weight }))
}

/// ZigZag's node attributes `act_size`, `weight_size` and `output_size`, then the user's widths.
fn set_widths(layer: &mut Layer, call: &Call, is_weight_constant: bool, precision: &Precision) {
    let bits = |name| call.int(name).map(|bits| u32::try_from(bits).unwrap_or(u32::MAX));
    let activation = bits("act_size").unwrap_or(Precision::DEFAULT_BITS);
    for operand in &mut layer.operands {
        operand.bits = match operand.name.as_str() {
            "O" => bits("output_size").unwrap_or(activation.saturating_mul(2)),
            "W" if is_weight_constant => bits("weight_size").unwrap_or(Precision::DEFAULT_BITS),
            _ => activation,
        };
    }
    layer.final_output_bits = activation;
    precision.apply(layer, is_weight_constant);
}

/// A transposed convolution loops over its input's positions and writes every tap's product. The
/// sum of the products that overlap is not costed.
fn convolution(call: &Call, product: Product, output: &Value) -> Result<Layer, Error> {
    let (input, is_transposed) = (call.ranked(0, 3)?, product.family == Family::TransposedConvolution);
    if input.rank() > 2 + SPATIAL.len() {
        return Err(Error::limit(
            "the number of a convolution's spatial axes",
            input.rank() - 2,
            SPATIAL.len(),
        ));
    }
    let kernel = call.known(product.second).and_then(|weight| weight.shape.get(2..));
    let axes = window::axes(call, &input.shape[2..], kernel)?;
    let axes = SPATIAL.into_iter().zip(axes.iter().rev()).collect_vec();
    let groups = length(call.int("group").unwrap_or(1))?.max(1);
    let written = output.shape.get(1).copied().unwrap_or(0);

    let mut dims = vec![("B", input.shape[0]), ("K", written.div_ceil(groups)), ("G", groups)];
    dims.extend(
        axes.iter().map(|([_, at, _], axis)| (*at, if is_transposed { axis.input } else { axis.output })),
    );
    dims.push(("C", input.shape[1].div_ceil(groups)));
    dims.extend(axes.iter().map(|([.., tap], axis)| (*tap, axis.taps)));

    let [reads, positions, taps] =
        [0, 1, 2].map(|part| axes.iter().rev().map(|(names, _)| names[part]).collect_vec());
    let (reads, writes) = if is_transposed {
        (positions.clone(), [&positions[..], &taps].concat())
    } else {
        (reads, positions)
    };
    let writes = [&["B", "G", "K"], &writes[..]].concat();
    let (weights, reads) = ([&["G", "K", "C"], &taps[..]].concat(), [&["B", "G", "C"], &reads[..]].concat());
    let mut layer = Layer::new(call.kind(), &dims, [("O", &writes), ("W", &weights), ("I", &reads)]);
    if !is_transposed {
        layer.windows.extend(axes.iter().map(|&([input, output, filter], axis)| Window {
            input: input.into(),
            output: output.into(),
            filter: filter.into(),
            stride: axis.stride,
            dilation: axis.dilation,
            extent: Some(axis.input),
            padding: axis.padding,
        }));
    }
    Ok(layer)
}

/// The batch axes are B, H, B3, B4, ... A factor has those along which it is not broadcast.
fn matmul(call: &Call, product: Product, output: &Value) -> Result<Layer, Error> {
    let left = product.matrix(call, 0)?;
    let inner = left[left.len() - 1];
    let rows = left.len().checked_sub(2).map_or(1, |axis| left[axis]);
    // A file without its weights still declares the output.
    let right =
        product.matrix(call, 1).unwrap_or_else(|_| vec![inner, output.shape.last().copied().unwrap_or(1)]);
    let columns = if right.len() > 1 { right[right.len() - 1] } else { 1 };
    let [left, right] = [&left, &right].map(|shape| &shape[..shape.len().saturating_sub(2)]);
    let batch = output.shape.get(..left.len().max(right.len())).unwrap_or_default();
    let name =
        |axis: usize| ["B", "H"].get(axis).map_or_else(|| format!("B{}", axis + 1), |&name| name.into());
    let names = (0..batch.len()).map(name).collect_vec();
    let indices = |own: &[u64], last: [&'static str; 2]| {
        let aligned = names.iter().zip(batch).skip(batch.len().saturating_sub(own.len())).zip(own);
        let kept = aligned.filter(|((_, length), own)| length == own).map(|((name, _), _)| name.as_str());
        kept.chain(last).collect_vec()
    };
    let mut dims = vec![("C", inner), ("D", rows), ("K", columns)];
    dims.extend(names.iter().map(String::as_str).zip(batch.iter().copied()));
    let (writes, reads, weights) =
        (indices(batch, ["D", "K"]), indices(left, ["D", "C"]), indices(right, ["C", "K"]));
    Ok(Layer::new(call.kind(), &dims, [("O", &writes), ("I", &reads), ("W", &weights)]))
}

/// An `Einsum` as a batched matrix product: subscripts that index the same operands are one loop.
fn contraction(call: &Call) -> Result<Layer, Error> {
    const LOOPS: [(&str, [bool; 3]); 6] = [
        ("C", [true, true, false]),
        ("D", [true, false, true]),
        ("K", [false, true, true]),
        ("B", [true, true, true]),
        ("C1", [true, false, false]),
        ("C2", [false, true, false]),
    ];
    let subscripts = einsum(call)?.0;
    let size = |is_in| {
        let alike = subscripts.iter().filter(|subscript| subscript.is_in == is_in);
        alike.map(|subscript| subscript.length).fold(1, u64::saturating_mul)
    };
    let loops = LOOPS.into_iter().filter(|&(name, is_in)| name.len() == 1 || size(is_in) != 1).collect_vec();
    let dims = loops.iter().map(|&(name, is_in)| (name, size(is_in))).collect_vec();
    let [reads, weights, writes] = [0, 1, 2]
        .map(|operand| loops.iter().filter(|(_, is_in)| is_in[operand]).map(|&(name, _)| name).collect_vec());
    Ok(Layer::new(call.kind(), &dims, [("O", &writes), ("I", &reads), ("W", &weights)]))
}

/// Turns a matrix product into its transpose, whose loops are C, D, K in that order too.
fn mirror(layer: &mut Layer) {
    let [output, input, weight] = &mut layer.operands;
    std::mem::swap(&mut input.indices, &mut weight.indices);
    for index in [output, input, weight].into_iter().flat_map(|operand| &mut operand.indices) {
        match index.as_str() {
            "D" => *index = "K".into(),
            "K" => *index = "D".into(),
            _ => {}
        }
    }
    (layer.dims[1].size, layer.dims[2].size) = (layer.dims[2].size, layer.dims[1].size);
}
