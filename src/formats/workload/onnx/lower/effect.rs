//! What each operator that is not a product computes and moves.

use itertools::Itertools;

use super::super::call::{Call, is_among};
use super::super::infer::window::has_channels_last;
use super::super::program::{Effect, Program, Rearrangement, SlotId, Step};
use super::super::value::{Value, product};
use super::packed::block_reads;
use crate::workload::{Class, Sharing};

const RESHAPES: &str = "Flatten Identity Reshape Squeeze Unsqueeze";
const ELEMENTWISE: &str = "\
    Abs Add And BatchNormalization BiasAdd BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast \
    CastLike Ceil Clip DequantizeLinear Div Equal Floor Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN \
    LeakyRelu Less LessOrEqual Max Mean Min Mod Mul Neg Not Or PRelu QLinearAdd QLinearLeakyRelu QLinearMul \
    QLinearWhere QuantizeLinear Reciprocal Relu Round Shrink Sign Softsign Sub Sum ThresholdedRelu Trilu Where Xor";
const TRANSCENDENTAL: &str = "\
    Acos Acosh Asin Asinh Atan Atanh BiasGelu BiasSplitGelu Celu Cos Cosh Elu Erf Exp Expm1 FastGelu GeGLU Gelu Log \
    Log1p Mish Pow QLinearSigmoid QuickGelu Selu Sigmoid Sin Sinh Softplus Sqrt SwiGLU Swish Tan Tanh";
const SOFTMAXES: &str = "BiasSoftmax Hardmax LogSoftmax QLinearSoftmax Softmax";
const NORMS_OF_LAST_AXES: &str = "\
    LayerNormalization RMSNormalization SimplifiedLayerNormalization SkipLayerNormalization \
    SkipSimplifiedLayerNormalization";
const OTHER_NORMS: &str =
    "GroupNorm GroupNormalization InstanceNormalization LRN LpNormalization MeanVarianceNormalization";
/// With all pools and all `Reduce` operators.
const REDUCTIONS: &str = "\
    ArgMax ArgMin CumProd CumSum DynamicQuantizeLinear Einsum GridSample LogCumSumExp Resize RoiAlign TopK Upsample";
/// They read only the part of their first input that they take.
const SELECTIONS: &str = "Gather GatherBlockQuantized GatherElements GatherND Slice";
const COPIES: &str = "\
    Concat DepthToSpace Expand OneHot Pad QLinearConcat ReverseSequence Scatter ScatterElements ScatterND \
    SpaceToDepth Split TensorScatter Tile Transpose";
/// They read only the shape of their input.
const GENERATORS: &str =
    "ConstantOfShape EyeLike RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range";
/// Their other inputs belong to channels or blocks, and are not broadcast from the last axis.
const WITH_PARAMETERS: &str = "BatchNormalization DequantizeLinear QuantizeLinear RotaryEmbedding";

fn class_of(kind: &str) -> Option<Class> {
    Some(match kind {
        "RotaryEmbedding" => Class::Rotary,
        "Bernoulli" => Class::Elementwise,
        _ if is_among(kind, ELEMENTWISE) || is_among(kind, GENERATORS) => Class::Elementwise,
        _ if is_among(kind, TRANSCENDENTAL) => Class::Transcendental,
        _ if is_among(kind, SELECTIONS) || is_among(kind, COPIES) => Class::Copy,
        _ if is_among(kind, SOFTMAXES) => Class::Softmax,
        _ if is_among(kind, NORMS_OF_LAST_AXES) || is_among(kind, OTHER_NORMS) => Class::Norm,
        // A foreign operator's type has its domain in front.
        _ if kind.contains('.') => return None,
        _ if is_among(kind, REDUCTIONS) || kind.starts_with("Reduce") || kind.ends_with("Pool") => {
            Class::Reduction
        }
        _ => return None,
    })
}

/// Fills in all that is known of a step without a layer.
pub(super) fn describe(step: &mut Step, program: &Program, call: &Call) {
    let is_known = |&slot: &SlotId| program.value(slot).is_some();
    let Some(output) = step.outputs.first().and_then(|&output| program.value(output)) else { return };
    // The shape of a generator's or a reshape's other inputs does not matter.
    let data =
        if is_among(call.kind(), RESHAPES) { &step.inputs[..step.inputs.len().min(1)] } else { &step.inputs };
    if !data.iter().chain(&step.outputs).all(is_known) {
        return;
    }
    step.rearrangement =
        call.known(0).filter(|_| call.has_output(0)).and_then(|input| rearrangement(call, input, output));
    if call.kind() == "Mul" && program.is_constant(step.inputs[0]) {
        step.inputs.rotate_left(1);
    }
    if let [_, factor] = step.inputs[..]
        && matches!(call.kind(), "Mul" | "Div")
        && program.is_constant(factor)
        && program.elements(factor) == Some(1)
        && program.shape(step.inputs[0]) == output.shape
    {
        step.rearrangement = Some(Rearrangement::Scale);
    }
    if step.rearrangement == Some(Rearrangement::Reshape) {
        step.effect = Some(Effect::FREE);
        step.sharing = if is_among(call.kind(), RESHAPES) { Sharing::View } else { Sharing::InPlace };
        step.axes = vec![reshaped_axes(program.shape(step.inputs[0]), &output.shape)];
        return;
    }
    let Some(class) = class_of(call.kind()) else { return };
    // A square is one multiplication.
    let is_square = call.kind() == "Pow" && call.known(1).and_then(Value::number) == Some(2.0);
    let class = if is_square { Class::Elementwise } else { class };
    let is_pointwise = matches!(class, Class::Elementwise | Class::Transcendental)
        && !is_among(call.kind(), GENERATORS)
        && call.kind() != "BiasSplitGelu";
    if is_pointwise {
        step.sharing = Sharing::InPlace;
    }
    step.axes = axes(step, program, call, is_pointwise);
    step.effect = Some(effect(step, program, call, class, output));
}

fn rearrangement(call: &Call, input: &Value, output: &Value) -> Option<Rearrangement> {
    let keeps_size = input.elements() == output.elements();
    Some(match call.kind() {
        kind if is_among(kind, RESHAPES) => Rearrangement::Reshape,
        "Transpose" => {
            let reversed = || (0..input.rank()).rev().collect();
            let order: Vec<usize> = call.ints("perm").map_or_else(reversed, |order| {
                order.iter().map(|axis| axis.rem_euclid(input.rank() as i128) as usize).collect()
            });
            Rearrangement::Transpose(order)
        }
        "Expand" | "Tile" if !keeps_size => Rearrangement::Repeat,
        "Cast" | "CastLike" if input.element != output.element => Rearrangement::Scale,
        "Expand" | "Tile" | "Cast" | "CastLike" | "Dropout" => Rearrangement::Reshape,
        "Concat" if call.inputs.len() == 1 => Rearrangement::Reshape,
        "Slice" if keeps_size && call.list("steps", 4).ok()?.iter().flatten().all(|&step| step > 0) => {
            Rearrangement::Reshape
        }
        _ => return None,
    })
}

/// The elements that are fetched of an input that is read whole. A constant with one number for each
/// channel, such as a bias, is taken to be at hand.
pub(crate) fn fetched(program: &Program, slot: SlotId) -> Option<(SlotId, u64)> {
    let long_axes = program.shape(slot).iter().filter(|&&length| length > 1).count();
    let is_at_hand = program.is_constant(slot) && long_axes <= 1;
    program.elements(slot).filter(|_| !is_at_hand).map(|elements| (slot, elements))
}

fn effect(step: &Step, program: &Program, call: &Call, class: Class, output: &Value) -> Effect {
    let whole =
        |slots: &[SlotId]| slots.iter().unique().filter_map(|&slot| fetched(program, slot)).collect_vec();
    let mut elements = output.elements();
    let reads = match (call.kind(), &step.inputs[..]) {
        (kind, [table, rest @ ..]) if is_among(kind, SELECTIONS) => {
            let blocks = block_reads(program, *table, Some(elements));
            [vec![(*table, elements)], whole(&rest[..rest.len().min(1)]), blocks].concat()
        }
        ("RotaryEmbedding", [input, rest @ ..]) => {
            // Of a table of all positions, only the rows of this run's are read.
            let rows = call.known(0).map_or(0, |input| match input.shape[..] {
                [batch, _, positions, _] | [batch, positions, _] => batch * positions,
                _ => 0,
            });
            let part = |(slot, all): (SlotId, u64)| {
                (slot, all.min(rows.saturating_mul(program.shape(slot).last().copied().unwrap_or(1))))
            };
            whole(&[*input]).into_iter().chain(whole(rest).into_iter().map(part)).collect()
        }
        (kind, _) if is_among(kind, GENERATORS) => Vec::new(),
        (_, inputs) => whole(inputs),
    };
    if class == Class::Reduction || call.kind() == "Split" {
        elements = call.known(0).map_or(elements, Value::elements);
    }
    let writes = step.outputs.iter().filter_map(|&slot| Some((slot, program.elements(slot)?))).collect();
    Effect { class, elements, reads, writes }
}

/// An axis survives a reshape if it has the same length and the same number of elements before it.
fn reshaped_axes(from: &[u64], to: &[u64]) -> Vec<Option<usize>> {
    let place = |shape: &[u64], axis: usize| (product(&shape[..axis]), shape[axis]);
    let same = |axis: usize| (0..to.len()).find(|&other| place(to, other) == place(from, axis));
    (0..from.len()).map(|axis| same(axis).filter(|_| from[axis] > 1)).collect()
}

/// The axes of an input that is broadcast to `output`, without those of the output that are needed whole.
pub(crate) fn broadcast_axes(
    input: &[u64],
    output: &[u64],
    is_whole: impl Fn(usize) -> bool,
) -> Vec<Option<usize>> {
    let aligned = |axis: usize| (axis + output.len()).checked_sub(input.len());
    let kept = |axis: usize| aligned(axis).filter(|&other| output[other] == input[axis] && !is_whole(other));
    (0..input.len()).map(kept).collect()
}

fn axes(step: &Step, program: &Program, call: &Call, is_pointwise: bool) -> Vec<Vec<Option<usize>>> {
    if let Some(Rearrangement::Transpose(order)) = &step.rearrangement {
        return vec![(0..order.len()).map(|axis| order.iter().position(|&source| source == axis)).collect()];
    }
    let (kind, output) = (call.kind(), program.shape(step.outputs[0]));
    let rank = output.len();
    let axis = |default: i128| call.axis(default, rank).unwrap_or(0);
    let whole = match kind {
        _ if is_pointwise => 0..0,
        "RotaryEmbedding" => rank.saturating_sub(1)..rank,
        "InstanceNormalization" if !has_channels_last(call) => 2..rank,
        // Up to version 12 a softmax flattened the axes from its own on.
        _ if is_among(kind, SOFTMAXES) && (call.opset < 13 || kind == "BiasSoftmax") => axis(1)..rank,
        _ if is_among(kind, SOFTMAXES) => axis(-1)..axis(-1) + 1,
        _ if is_among(kind, NORMS_OF_LAST_AXES) => axis(-1)..rank,
        _ => return Vec::new(),
    };
    let has_parameters = is_among(kind, WITH_PARAMETERS) || kind == "InstanceNormalization";
    let of_input = |(position, &input): (usize, &SlotId)| {
        let is_whole = |axis: usize| whole.contains(&axis) || (has_parameters && position > 0);
        broadcast_axes(program.shape(input), output, is_whole)
    };
    step.inputs.iter().enumerate().map(of_input).collect()
}
