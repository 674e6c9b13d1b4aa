//! A recurrent operator as products. Only those with the input can be done for all steps at once.

use super::super::call::Call;
use super::super::infer::recurrent::Recurrence;
use super::super::program::{Effect, Origin, SlotId};
use super::super::value::Value;
use super::builder::Builder;
use crate::Error;
use crate::workload::Class;

/// The positions of the biases and the peepholes, and of the first hidden and cell states.
const PARAMETERS: [usize; 2] = [3, 7];
const FIRST_STATES: [usize; 2] = [5, 6];

pub(super) fn take_apart(
    builder: &mut Builder,
    call: &Call,
    outputs: &[Value],
) -> Result<Vec<Option<SlotId>>, Error> {
    let sizes = Recurrence::of(call)?;
    let rows = builder.reshape(builder.input(0)?, &[sizes.steps * sizes.batch, sizes.input])?;
    let mut sequences = Vec::new();
    for parts in
        [["input", "state"], ["reverse_input", "reverse_state"]].into_iter().take(sizes.directions as usize)
    {
        sequences.push(direction(builder, call, sizes, rows, parts)?);
    }
    let mut results = Vec::new();
    for (position, output) in outputs.iter().enumerate() {
        let is_asked = call.has_output(position);
        results.push(is_asked.then(|| builder.slot("output", &output.shape, Origin::Operator)).transpose()?);
    }
    builder.tie(call.kind(), "outputs", sequences, results.iter().flatten().copied().collect());
    Ok(results)
}

/// The hidden state of every step.
fn direction(
    builder: &mut Builder,
    call: &Call,
    sizes: Recurrence,
    rows: SlotId,
    [input_part, state_part]: [&'static str; 2],
) -> Result<SlotId, Error> {
    let Recurrence { steps, batch, gates, input, hidden, .. } = sizes;
    let weights = builder.weights(builder.input(1)?, [input, gates * hidden])?;
    let from_input = builder.matmul(input_part, [rows, weights])?;

    let state = builder.slot("hidden", &[batch, hidden], Origin::Operator)?;
    let first_states = FIRST_STATES.into_iter().filter_map(|position| builder.optional(position));
    builder.tie(call.kind(), "start", first_states.chain([from_input]).collect(), vec![state]);
    let weights = builder.weights(builder.input(2)?, [hidden, gates * hidden])?;
    let from_state = builder.matmul(state_part, [state, weights])?;
    builder.last().repeats = steps.max(1);

    let sequence = builder.slot("sequence", &[steps, batch, hidden], Origin::Operator)?;
    let parameters = PARAMETERS.into_iter().filter_map(|position| builder.optional(position));
    let inputs = [from_state, from_input, state].into_iter().chain(parameters).collect();
    builder.tie(call.kind(), "gates", inputs, vec![sequence]);
    let (elements, state_elements) = (builder.elements(from_state), builder.elements(state));
    let mut reads = vec![(from_state, elements), (from_input, elements)];
    // An LSTM's gates also take the last cell state, and a GRU's the last hidden one.
    reads.extend((gates > 1).then_some((state, state_elements)));
    let step = builder.last();
    step.effect = Some(Effect {
        class: Class::Transcendental,
        elements,
        reads,
        writes: vec![(sequence, state_elements)],
    });
    step.repeats = steps.max(1);
    Ok(sequence)
}
