//! Finds attention among plain operators, and the caches that it reads.

use super::super::program::{Effect, Holds, Origin, Program, Rearrangement, SlotId, Step};
use crate::workload::{Class, Role};

/// What a tensor was last computed by, apart from operators that go element by element.
#[derive(Clone, Copy)]
enum Stage {
    /// The product at this position, of two tensors that are not constants.
    Scores(usize),
    /// A softmax of those scores.
    Shares(usize),
}

/// By step, whether it is one of the two products around a softmax. The scale of the scores between them
/// becomes free, as it is in a fused attention.
pub(super) fn find_products(program: &mut Program) -> Vec<bool> {
    let mut is_attention = vec![false; program.steps.len()];
    let (mut stages, mut scales, mut pairs) = (vec![None; program.slots.len()], Vec::new(), Vec::new());
    for (position, step) in program.steps.iter().enumerate() {
        let Some(&output) = step.outputs.first() else { continue };
        if let Some(nest) = &step.nest {
            let [input, weight] = nest.factors.each_ref().map(|factor| factor.slot);
            if program.is_constant(weight) || !nest.is_matrix_product() {
                continue;
            }
            match stages[input.0] {
                Some(Stage::Shares(scores)) => pairs.push([(scores, "scores"), (position, "context")]),
                _ => stages[output.0] = Some(Stage::Scores(position)),
            }
            continue;
        }
        let as_large =
            step.inputs.iter().filter(|&&input| program.elements(input) == program.elements(output));
        let stage = as_large.filter_map(|input| stages[input.0]).next();
        stages[output.0] = match (step.class(), stage) {
            (Some(Class::Softmax), Some(Stage::Scores(scores))) => Some(Stage::Shares(scores)),
            (Some(Class::View | Class::Elementwise | Class::Transcendental), _) => stage,
            _ => None,
        };
        if let (Some(Rearrangement::Scale), Some(Stage::Scores(scores))) = (&step.rearrangement, stage) {
            scales.push((position, scores));
        }
    }
    for (position, part) in pairs.into_iter().flatten() {
        is_attention[position] = true;
        let site = &mut program.steps[position].site;
        if site.is_numbered() {
            site.part = Some(part);
        }
    }
    for (position, _) in scales.into_iter().filter(|&(_, scores)| is_attention[scores]) {
        program.steps[position].effect = Some(Effect::FREE);
    }
    is_attention
}

/// By slot, the first tensor whose elements it has, rearranged.
fn sources(program: &Program) -> Vec<SlotId> {
    let mut sources: Vec<_> = (0..program.slots.len()).map(SlotId).collect();
    for step in program.steps.iter().filter(|step| step.rearrangement.is_some()) {
        sources[step.outputs[0].0] = sources[step.inputs[0].0];
    }
    sources
}

/// The past and the new positions, if the step could write the second behind or into the first.
fn appended(step: &Step) -> Option<[SlotId; 2]> {
    match (step.kind.as_str(), &step.inputs[..]) {
        ("Concat", &[past, new])
        | ("TensorScatter", &[past, new, ..])
        | ("ScatterND" | "ScatterElements", &[past, _, new]) => step.class().map(|_| [past, new]),
        _ => None,
    }
}

/// Finds the products that read keys or values from outside the network. Those with new positions
/// appended are a cache.
pub(super) fn mark_caches(program: &mut Program, is_attention: &[bool]) {
    let (producers, sources) = (program.producers(), sources(program));
    for (position, &is_attention) in is_attention.iter().enumerate() {
        let Some(nest) = program.steps[position].nest.as_ref().filter(|nest| nest.is_matrix_product()) else {
            continue;
        };
        let stored = sources[nest.factors[1].slot.0];
        if let Some(append) = producers[stored.0].filter(|_| is_attention || program[stored].is_output)
            && let Some([past, new]) = appended(&program.steps[append])
        {
            let mut past = sources[past.0];
            // Older exports keep the keys and the values in one input.
            if let Some(step) = producers[past.0].map(|step| &program.steps[step])
                && matches!(step.kind.as_str(), "Gather" | "Slice" | "Split")
            {
                past = step.inputs.first().copied().unwrap_or(past);
            }
            if program[past].origin == Origin::NetworkInput {
                append_in_place(program, append, [past, new, stored]);
            }
        }
        // Without a softmax to go by, keys are known by their axes: batch, heads, positions and size.
        let is_given = program[stored].origin == Origin::NetworkInput
            && (is_attention || program.shape(stored).len() > 3);
        let is_cache = is_given || program[stored].cache.is_some();
        if let Some(nest) = program.steps[position].nest.as_mut().filter(|_| is_cache || is_attention) {
            nest.holds = if is_cache { Holds::Cache } else { Holds::Activations };
        }
    }
    return_caches_in_place(program);
}

fn append_in_place(program: &mut Program, position: usize, [past, new, present]: [SlotId; 3]) {
    (program[past].cache, program[present].cache) = (Some(Role::Past), Some(Role::Cache));
    let elements = program.elements(new).unwrap_or(0);
    let (reads, writes) = (vec![(new, elements)], vec![(present, elements)]);
    let step = &mut program.steps[position];
    step.inputs = vec![past, new];
    step.effect = Some(Effect { class: Class::Copy, elements, reads, writes });
}

/// An output of the network that only rearranges or stacks caches is those caches.
fn return_caches_in_place(program: &mut Program) {
    let mut is_cache: Vec<bool> = program.slots.iter().map(|slot| slot.cache == Some(Role::Cache)).collect();
    for step in &program.steps {
        let parts = match step.kind.as_str() {
            "Concat" => &step.inputs[..],
            _ if step.rearrangement.is_some() => &step.inputs[..1],
            _ => continue,
        };
        if let &[output] = &step.outputs[..]
            && parts.iter().all(|part| is_cache[part.0])
        {
            (is_cache[output.0], program.slots[output.0].is_output) = (true, false);
        }
    }
}
