//! The loop nest of a convolution or a matrix product.

use itertools::Itertools;

use super::super::call::Call;
use super::super::infer::product::{Family, Product, Subscript, channel_axis, einsum, matrix_axes};
use super::super::infer::window;
use super::super::program::{Factor, Holds, Nest, Origin, Program, SlotId, StatedBits};
use super::super::value::{Value, length};
use crate::Error;
use crate::workload::{Layer, Precision, Window};

/// Names of the spatial loops, from the width inwards: the input index, the position and the tap.
const SPATIAL: [[&str; 3]; 3] = [["IX", "OX", "FX"], ["IY", "OY", "FY"], ["IZ", "OZ", "FZ"]];

/// By axis of the first factor, the second and the output, the loop or window that runs along it.
type Loops = [Vec<Option<String>>; 3];

/// `None` for a product with nothing to multiply.
pub(super) fn lower(
    program: &Program,
    call: &Call,
    product: Product,
    inputs: &[Option<SlotId>],
    output: SlotId,
) -> Result<Option<Nest>, Error> {
    let output = program.required(output)?;
    let (mut layer, mut loops) = match product.family {
        Family::Convolution | Family::TransposedConvolution => convolution(call, product, &output)?,
        Family::MatMul => matmul(call, product, &output)?,
        Family::Einsum => contraction(call)?,
    };
    if layer.macs() == 0 {
        return Ok(None);
    }
    let (Some(first), Some(&Some(second))) = (inputs[0], inputs.get(product.second)) else {
        return Err(Error::input("it lacks a factor"));
    };
    // In `weights × activations` the weights come first, and K must still count their rows.
    let is_mirrored = matches!(product.family, Family::MatMul | Family::Einsum)
        && program.is_constant(first)
        && !program.is_constant(second);
    if is_mirrored {
        mirror(&mut layer, &mut loops);
    }
    layer.validate()?;
    let [first_loops, second_loops, output_loops] = loops;
    let mut factors =
        [Factor { slot: first, loops: first_loops }, Factor { slot: second, loops: second_loops }];
    factors.rotate_left(is_mirrored.into());
    let holds =
        if program[factors[1].slot].origin == Origin::Operator { Holds::Activations } else { Holds::Weights };
    let stated = StatedBits {
        activation: stated_bits(call, "act_size")?,
        weight: stated_bits(call, "weight_size")?,
        partial_sum: stated_bits(call, "output_size")?,
    };
    Ok(Some(Nest { layer, factors, output_loops, holds, stated, is_mirrored, masked_macs: 0 }))
}

/// One of ZigZag's attributes. Tools that write them do not all use integers.
fn stated_bits(call: &Call, name: &str) -> Result<Option<u32>, Error> {
    let Some(attribute) = call.attribute(name) else { return Ok(None) };
    let listed = attribute
        .ints
        .iter()
        .map(|&bits| bits as f64)
        .chain(attribute.floats.iter().map(|&bits| bits.into()));
    let numbers =
        [attribute.i.map(|bits| bits as f64), attribute.f.map(f64::from)].into_iter().flatten().chain(listed);
    match numbers.exactly_one() {
        Ok(bits) if bits >= 0.0 && bits.fract() == 0.0 => {
            Precision::validate_bits(bits as u32).map_err(|error| error.in_field(name))?;
            Ok(Some(bits as u32))
        }
        _ => Err(Error::input(format_args!("its attribute `{name}` must be one whole number of bits"))),
    }
}

fn labels<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Option<String>> {
    names.into_iter().map(|name| Some(name.to_string()).filter(|name| !name.is_empty())).collect()
}

/// A transposed convolution loops over its input's positions and writes every tap's product. The
/// sum of the products that overlap is not costed.
fn convolution(call: &Call, product: Product, output: &Value) -> Result<(Layer, Loops), Error> {
    let (input, is_transposed) = (call.ranked(0, 3)?, product.family == Family::TransposedConvolution);
    if input.rank() > 2 + SPATIAL.len() {
        return Err(Error::limit(
            "the number of a convolution's spatial axes",
            input.rank() - 2,
            SPATIAL.len(),
        ));
    }
    let (kernel, channels) = (product.kernel(call).ok(), channel_axis(call, input));
    let taps = kernel.as_ref().map(|kernel| &kernel[2..]);
    let axes = window::axes(call, &input.shape[window::spatial(call, input)], taps)?;
    let axes = SPATIAL.into_iter().zip(axes.iter().rev()).collect_vec();
    let groups = length(call.int("group").unwrap_or(1))?.max(1);
    let written = output.shape.get(channels).copied().unwrap_or(0);

    let mut dims = vec![("B", input.shape[0]), ("K", written.div_ceil(groups)), ("G", groups)];
    dims.extend(
        axes.iter().map(|([_, at, _], axis)| (*at, if is_transposed { axis.input } else { axis.output })),
    );
    dims.push(("C", input.shape[channels].div_ceil(groups)));
    dims.extend(axes.iter().map(|([.., tap], axis)| (*tap, axis.taps)));

    let [reads, positions, taps] =
        [0, 1, 2].map(|part| axes.iter().rev().map(|(names, _)| names[part]).collect_vec());
    // With several groups, two loops run along the channels.
    let along = |channel: &'static str, spatial: &[&str]| {
        let mut loops = labels(["B"].iter().chain(spatial).copied());
        loops.insert(channels, (groups == 1).then(|| channel.into()));
        loops
    };
    let loops = if is_transposed {
        [along("C", &positions), Vec::new(), along("K", &vec![""; positions.len()])]
    } else {
        [along("C", &reads), Vec::new(), along("K", &positions)]
    };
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
    Ok((layer, loops))
}

/// The batch axes are B, H, B3, B4, ... A factor has those along which it is not broadcast.
fn matmul(call: &Call, product: Product, output: &Value) -> Result<(Layer, Loops), Error> {
    let left = product.matrix(call, 0)?;
    let inner = left[left.len() - 1];
    let rows = left.len().checked_sub(2).map_or(1, |axis| left[axis]);
    // A file without its weights still declares the output.
    let right =
        product.matrix(call, 1).unwrap_or_else(|_| vec![inner, output.shape.last().copied().unwrap_or(1)]);
    let columns = if right.len() > 1 { right[right.len() - 1] } else { 1 };
    let ranks = [left.len(), right.len()];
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
    let layer = Layer::new(call.kind(), &dims, [("O", &writes), ("I", &reads), ("W", &weights)]);

    // A vector has only the summed axis, and the output lacks the one that it would give.
    let matrices = [["D", "C"], ["C", "K"]];
    let loops_of = |factor: usize, indices: &[&str]| {
        let own =
            names[names.len().saturating_sub(ranks[factor].saturating_sub(2))..].iter().map(String::as_str);
        let matrix = if ranks[factor] > 1 { &matrices[factor][..] } else { &["C"] };
        let in_order =
            labels(own.map(|name| if indices.contains(&name) { name } else { "" }).chain(matrix.to_vec()));
        let mut loops = vec![None; ranks[factor]];
        matrix_axes(call, factor, ranks[factor])
            .into_iter()
            .zip(in_order)
            .for_each(|(axis, name)| loops[axis] = name);
        loops
    };
    let is_written = |name: &&str| (*name != "D" || ranks[0] > 1) && (*name != "K" || ranks[1] > 1);
    Ok((
        layer,
        [loops_of(0, &reads), loops_of(1, &weights), labels(writes.iter().copied().filter(is_written))],
    ))
}

/// An `Einsum` as a batched matrix product: subscripts that index the same operands are one loop.
fn contraction(call: &Call) -> Result<(Layer, Loops), Error> {
    const LOOPS: [(&str, [bool; 3]); 6] = [
        ("C", [true, true, false]),
        ("D", [true, false, true]),
        ("K", [false, true, true]),
        ("B", [true, true, true]),
        ("C1", [true, false, false]),
        ("C2", [false, true, false]),
    ];
    let equation = einsum(call)?;
    let size = |is_in| {
        let alike = equation.subscripts.iter().filter(|subscript| subscript.is_in == is_in);
        alike.map(|subscript| subscript.length).fold(1, u64::saturating_mul)
    };
    let loops = LOOPS.into_iter().filter(|&(name, is_in)| name.len() == 1 || size(is_in) != 1).collect_vec();
    let dims = loops.iter().map(|&(name, is_in)| (name, size(is_in))).collect_vec();
    let [reads, weights, writes] = [0, 1, 2]
        .map(|operand| loops.iter().filter(|(_, is_in)| is_in[operand]).map(|&(name, _)| name).collect_vec());
    let loop_of =
        |axis: &Subscript| loops.iter().find(|(_, is_in)| *is_in == axis.is_in).map_or("", |&(name, _)| name);
    let along = [0, 1, 2].map(|tensor| labels(equation.axes[tensor].iter().map(loop_of)));
    Ok((Layer::new(call.kind(), &dims, [("O", &writes), ("I", &reads), ("W", &weights)]), along))
}

/// Turns a matrix product into its transpose, whose loops are C, D, K in that order too.
fn mirror(layer: &mut Layer, loops: &mut Loops) {
    let [output, input, weight] = &mut layer.operands;
    std::mem::swap(&mut input.indices, &mut weight.indices);
    let indices = [output, input, weight].into_iter().flat_map(|operand| &mut operand.indices);
    for index in indices.chain(loops.iter_mut().flatten().flatten()) {
        match index.as_str() {
            "D" => *index = "K".into(),
            "K" => *index = "D".into(),
            _ => {}
        }
    }
    (layer.dims[1].size, layer.dims[2].size) = (layer.dims[2].size, layer.dims[1].size);
}
