//! One operator as one step.

use super::super::call::{Call, is_among};
use super::super::infer::product::{Family, Product};
use super::super::infer::{attention, recurrent};
use super::super::program::{Effect, Program, Site, SlotId, Step};
use super::packed::block_reads;
use super::{effect, nest};
use crate::Error;
use crate::workload::Class;

/// Parts of the types of operators that do many MACs.
const SIGNS_OF_PRODUCTS: &str = "Attention Attn LSTM GRU RNN Conv MatMul Gemm Linear Einsum MoE Mamba DeltaNet Proj Search Sampling EPContext";

/// Whether it cannot be costed without the shapes of its inputs, because it becomes layers.
pub(crate) fn has_products(call: &Call) -> bool {
    Product::of(call).is_some()
        || is_among(call.kind(), attention::KINDS)
        || is_among(call.kind(), recurrent::KINDS)
}

/// `inputs` are by the node's positions, and `outputs` are those that it has.
pub(crate) fn step(
    program: &mut Program,
    call: &Call,
    site: Site,
    inputs: &[Option<SlotId>],
    outputs: Vec<SlotId>,
) -> Result<Step, Error> {
    let mut step = Step::new(site, call.kind(), inputs.iter().flatten().copied().collect(), outputs);
    let is_pair = |product: &Product| product.family != Family::Einsum || inputs.len() == 2;
    let (Some(product), Some(&output)) = (Product::of(call).filter(is_pair), step.outputs.first()) else {
        if call.kind() != "Einsum" || inputs.len() == 1 {
            effect::describe(&mut step, program, call);
        }
        step.hides_products = step.effect.is_none() && may_hold_products(program, call, &step);
        return Ok(step);
    };
    let Some(nest) = nest::lower(program, call, product, inputs, output)? else {
        // With nothing to multiply, the output is empty or zero.
        return Ok(Step { effect: Some(Effect::TIE), ..step });
    };
    if product.family == Family::TransposedConvolution {
        program.note(
            "a transposed convolution is costed as its products; adding those that overlap is not costed",
        );
    }
    let bias = Product::bias(call).and_then(|position| inputs[position]);
    let mut reads = block_reads(program, nest.factors[1].slot, None);
    reads.extend(bias.and_then(|bias| effect::fetched(program, bias)));
    if bias.is_some() || !reads.is_empty() {
        let class = if bias.is_some() { Class::Elementwise } else { Class::Copy };
        step.effect = Some(Effect {
            class,
            elements: program.elements(output).unwrap_or(0),
            reads,
            writes: Vec::new(),
        });
    }
    Ok(Step { nest: Some(Box::new(nest)), ..step })
}

/// By its type or, for an operator of another vendor, because it reads a matrix of weights.
fn may_hold_products(program: &Program, call: &Call, step: &Step) -> bool {
    let name = call.node.op_type.to_lowercase();
    let is_quantizer = name.contains("quant") && name.ends_with("linear") || name.starts_with("qlinear");
    let is_named_so =
        !is_quantizer && SIGNS_OF_PRODUCTS.split(' ').any(|sign| name.contains(&sign.to_lowercase()));
    let is_matrix = |&input: &SlotId| program.is_constant(input) && effect::fetched(program, input).is_some();
    is_named_so
        || call.node.bodies().next().is_some()
        || (call.kind().contains('.') && step.inputs.iter().any(is_matrix))
}
