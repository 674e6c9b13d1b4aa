//! The bits of one element of each layer's operands, and of each tensor.

use itertools::Itertools;

use super::super::program::{BlockParameter, Holds, Program, SlotId};
use super::super::value::Element;
use crate::Error;
use crate::workload::{Graph, Layer, Precision, Role, TensorId, Workload};

/// The user's widths come first, then ZigZag's attributes, then the width that the file packs a tensor at.
pub(super) fn set_layers(program: &mut Program, precision: &Precision) -> Result<(), Error> {
    let mut steps = std::mem::take(&mut program.steps);
    for step in &mut steps {
        let Some(nest) = &mut step.nest else { continue };
        let packed = program[program.stored(nest.factors[1].slot)].storage.bits;
        let activation = nest.stated.activation.unwrap_or(Precision::DEFAULT_BITS);
        let input = precision.input_bits.unwrap_or(activation);
        for operand in &mut nest.layer.operands {
            operand.bits = match (operand.name.as_str(), nest.holds) {
                ("O", _) => precision.partial_sum_bits.or(nest.stated.partial_sum).unwrap_or(2 * activation),
                ("W", Holds::Weights) => match nest.stated.weight {
                    Some(0) => 0,
                    stated => precision.weight_bits.or(stated).or(packed).unwrap_or(Precision::DEFAULT_BITS),
                },
                ("W", Holds::Cache) => precision.cache_bits.or(packed).unwrap_or(input),
                _ => input,
            };
        }
        nest.layer.final_output_bits = precision.final_output_bits.unwrap_or(activation);
        nest.layer
            .validate()
            .map_err(|error| error.in_field(format_args!("operator `{}`", step.site.name)))?;
    }
    program.steps = steps;
    Ok(())
}

/// `slots` are by tensor.
pub(super) fn from_element_types(workload: &mut Workload, program: &Program, slots: &[SlotId]) {
    for (tensor, &slot) in workload.graph.tensors.iter_mut().zip(slots) {
        let bits = program[slot].storage.bits.or_else(|| program.value(slot)?.element.bits());
        tensor.bits = bits.unwrap_or(0);
        if bits.is_none() {
            tensor.shape = None;
            let cause = || Error::input(format_args!("the elements of `{}` have no fixed size", tensor.name));
            workload.unknown_shape.get_or_insert_with(cause);
        }
    }
}

/// By slot, the widest that any layer reads or writes it at.
fn in_layers(program: &Program) -> Vec<Option<u32>> {
    let mut widths = vec![None; program.slots.len()];
    for (step, nest) in program.steps.iter().filter_map(|step| Some((step, step.nest.as_ref()?))) {
        for operand in &nest.layer.operands {
            let (slot, bits) = match operand.name.as_str() {
                "O" => (step.outputs[0], nest.layer.final_output_bits),
                name => (nest.factors[usize::from(name == "W")].slot, operand.bits),
            };
            let width = &mut widths[program.stored(slot).0];
            *width = Some(bits).max(*width);
        }
    }
    widths
}

/// A tensor that no layer touches is as wide as the activations that it is made from. 64-bit
/// integers are indices, and stay so.
pub(super) fn from_layers(graph: &mut Graph, program: &Program, slots: &[SlotId], precision: &Precision) {
    let in_layers = in_layers(program);
    let is_index =
        |index: usize| program.value(slots[index]).is_some_and(|value| value.element == Element::INT64);
    let fixed = |index: usize| {
        let (slot, storage) = (&program[slots[index]], &program[slots[index]].storage);
        let own = match storage.serves_as {
            Some(BlockParameter::Scale) => precision.scale_bits.or(storage.bits),
            Some(BlockParameter::ZeroPoint) => storage.bits,
            None => precision.cache_bits.filter(|_| slot.cache.is_some()),
        };
        own.or(in_layers[slots[index].0]).or(is_index(index).then_some(i64::BITS))
    };
    for (index, tensor) in graph.tensors.iter_mut().enumerate() {
        let chosen = if tensor.role == Role::Weight { precision.weight_bits } else { precision.input_bits };
        tensor.bits =
            fixed(index).or(chosen).or(program[slots[index]].storage.bits).unwrap_or(Precision::DEFAULT_BITS);
    }
    for operator in &graph.operators {
        let inputs =
            operator.inputs.iter().filter(|input| !is_index(input.0)).map(|input| &graph.tensors[input.0]);
        let inherited = inputs.filter(|input| input.role.is_in_arena()).map(|input| input.bits).max();
        for &TensorId(index) in &operator.outputs {
            let bits = &mut graph.tensors[index].bits;
            *bits = fixed(index).or(inherited).unwrap_or(*bits);
        }
    }
}

/// Says which widths the user did not choose, and whether the one of the cache went unused.
pub(super) fn notes(program: &Program, precision: &Precision) -> Vec<String> {
    let nests = program.steps.iter().filter_map(|step| step.nest.as_deref()).collect_vec();
    let bits_in = |layer: &Layer, name: &str| {
        let operand = layer.operands.iter().find(|operand| operand.name == name);
        operand.map_or(layer.final_output_bits, |operand| operand.bits)
    };
    let bits_of = |label: &str| {
        let name = if label == "KV" { "W" } else { label };
        let holds = [("W", Holds::Weights), ("KV", Holds::Cache)].into_iter().find(|&(own, _)| own == label);
        let alike = nests.iter().filter(|nest| holds.is_none_or(|(_, holds)| nest.holds == holds));
        let widths = alike.map(|nest| bits_in(&nest.layer, name)).sorted().dedup().join("/");
        (!widths.is_empty()).then(|| format!("{label}={widths}"))
    };
    let mut notes = Vec::new();
    let is_chosen = [
        precision.input_bits,
        precision.weight_bits,
        precision.partial_sum_bits,
        precision.final_output_bits,
    ];
    if is_chosen.contains(&None) && !nests.is_empty() {
        let widths = ["I", "W", "O", "O_final", "KV"].into_iter().filter_map(bits_of).join(",");
        notes.push(format!(
            "the layers' bits are {widths}: as in ZigZag, the default is 8 bits whatever the file's types, unless it \
             packs its weights; see --precision"
        ));
    }
    if precision.cache_bits.is_some() && bits_of("KV").is_none() {
        notes.push("--precision KV changes nothing: no attention reads keys or values that are inputs of the network".into());
    }
    notes
}
