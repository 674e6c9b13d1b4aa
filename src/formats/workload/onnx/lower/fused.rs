//! Takes fused operators apart, so that a network costs the same with them and without.

use super::super::call::{Call, is_among};
use super::super::infer;
use super::super::infer::product::Product;
use super::super::program::{Origin, SlotId};
use super::super::value::Value;
use super::builder::Builder;
use super::step::step;
use super::{attention, recurrent};
use crate::Error;

/// The tensors that stand for the operator's outputs, by position, or `None` if it stays whole.
/// `outputs` are the inferred ones.
pub(crate) fn take_apart(
    builder: &mut Builder,
    call: &Call,
    outputs: &[Value],
) -> Result<Option<Vec<Option<SlotId>>>, Error> {
    let is_known = |position: usize| call.known(position).is_some() || !call.has_input(position);
    let is_whole = !(0..call.inputs.len()).all(is_known);
    Ok(Some(match call.kind() {
        kind if is_among(kind, infer::attention::KINDS) => attention::take_apart(builder, call, outputs)?,
        kind if is_among(kind, infer::recurrent::KINDS) => recurrent::take_apart(builder, call, outputs)?,
        _ if is_whole => return Ok(None),
        "SkipLayerNormalization" | "SkipSimplifiedLayerNormalization" => {
            if call.has_output(1) || call.has_output(2) {
                return Ok(None);
            }
            skip_norm(builder, call)?
        }
        "EmbedLayerNormalization" => embedding(builder, outputs)?,
        "BiasGelu" | "FastGelu" if call.has_input(1) => {
            let sum = builder.add_given("bias", builder.input(0)?, &[1])?;
            vec![Some(builder.apply("Gelu", "activation", &[sum])?)]
        }
        "FusedConv" | "NhwcFusedConv" | "FusedGemm" | "FusedMatMulActivation" | "GemmFastGelu" => {
            vec![Some(product_with_activation(builder, call, &outputs[0])?)]
        }
        _ => return Ok(None),
    }))
}

fn skip_norm(builder: &mut Builder, call: &Call) -> Result<Vec<Option<SlotId>>, Error> {
    let (kind, parameters, bias) = match call.kind() {
        "SkipLayerNormalization" => ("LayerNormalization", 2..4, 4),
        _ => ("RMSNormalization", 2..3, 3),
    };
    let sum = builder.add_given("sum", builder.input(0)?, &[bias, 1])?;
    let inputs: Vec<_> =
        [sum].into_iter().chain(parameters.filter_map(|position| builder.optional(position))).collect();
    Ok(vec![Some(builder.apply(kind, "norm", &inputs)?), None, None, Some(sum)])
}

/// The rows of the words, their positions and their segments, added and normalised.
fn embedding(builder: &mut Builder, outputs: &[Value]) -> Result<Vec<Option<SlotId>>, Error> {
    let (tokens, shape) = (builder.input(0)?, &outputs[0].shape);
    let mut sum = builder.shaped("Gather", "words", &[builder.input(2)?, tokens], shape)?;
    for (label, table, indices) in [("positions", 3, 8), ("segments", 4, 1)] {
        if let Some(table) = builder.optional(table) {
            let rows = builder.shaped(
                "Gather",
                label,
                &[table, builder.optional(indices).unwrap_or(tokens)],
                shape,
            )?;
            sum = builder.apply("Add", "sum", &[sum, rows])?;
        }
    }
    let result = builder.apply("LayerNormalization", "norm", &[sum, builder.input(5)?, builder.input(6)?])?;
    let mask = builder.optional(7).unwrap_or(tokens);
    Ok(vec![
        Some(result),
        Some(builder.shaped("ReduceSum", "lengths", &[mask], &outputs[1].shape)?),
        Some(sum),
    ])
}

/// The layer keeps the operator's type and name, which mapping files select it by.
fn product_with_activation(builder: &mut Builder, call: &Call, output: &Value) -> Result<SlotId, Error> {
    let product = builder.slot("product", &output.shape, Origin::Operator)?;
    let own_inputs = Product::bias(call).map_or(2, |bias| bias + 1).min(builder.inputs.len());
    let step =
        step(builder.program, call, builder.site.clone(), &builder.inputs[..own_inputs], vec![product])?;
    builder.program.steps.push(step);
    // A convolution's fourth input is added to its output.
    let sum = builder.add_given("sum", product, &[3])?;
    match if call.kind() == "GemmFastGelu" { "Gelu" } else { call.text("activation")? } {
        "" => Ok(sum),
        activation => builder.apply(activation, "activation", &[sum]),
    }
}
