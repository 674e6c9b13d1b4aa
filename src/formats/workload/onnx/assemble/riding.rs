//! Which operators are applied to a layer's output as it leaves, and what is left of their traffic.

use rustc_hash::FxHashMap;

use super::super::program::{Effect, Program, Rearrangement, SlotId, Step};
use crate::workload::Class;

/// Moves each step that rides on a layer to right behind it, and all else that it needs to before it, so that
/// nothing reads a tensor of theirs in between. The layers keep their order.
pub(super) fn gather(program: &mut Program) {
    let (hosts, producers) = (hosts(program).0, program.producers());
    let leader = |position: usize| hosts[position].unwrap_or(position);
    let mut groups = vec![Vec::new(); hosts.len()];
    (0..hosts.len()).for_each(|position| groups[leader(position)].push(position));

    let (mut order, mut is_seen) = (Vec::new(), vec![false; hosts.len()]);
    // A group is listed when it comes up for the second time, after the groups that it reads from.
    let mut stack: Vec<(usize, bool)> =
        (0..hosts.len()).rev().map(|position| (leader(position), false)).collect();
    while let Some((group, is_ready)) = stack.pop() {
        if is_ready {
            order.extend(&groups[group]);
        } else if !std::mem::replace(&mut is_seen[group], true) {
            let inputs = groups[group].iter().flat_map(|&member| &program.steps[member].inputs);
            stack.push((group, true));
            stack.extend(inputs.filter_map(|input| Some((leader(producers[input.0]?), false))));
        }
    }
    let mut steps: Vec<_> = std::mem::take(&mut program.steps).into_iter().map(Some).collect();
    program.steps = order.into_iter().filter_map(|position: usize| steps[position].take()).collect();
}

/// By step: its effect after riding, and the position of the layer that it rides on.
pub(super) fn effects(program: &Program) -> Vec<(Option<Effect>, Option<usize>)> {
    let (hosts, in_flight) = hosts(program);
    let readers = program.readers();
    let mut effects = Vec::new();
    for (step, &host) in program.steps.iter().zip(&hosts) {
        let mut effect = step.effect.clone();
        if is_done_by_layers(program, step, &readers) {
            effect = Some(Effect::FREE);
        }
        if let (Some(effect), Some(_)) = (&mut effect, host) {
            effect.reads.retain(|(input, _)| in_flight[input.0] != host);
        }
        effects.push((effect, host));
    }

    // A tensor is stored if a step that does not ride along reads it, or a view of it.
    let mut is_stored = vec![false; program.slots.len()];
    for (position, step) in program.steps.iter().enumerate().rev() {
        for &output in &step.outputs {
            let readers = &readers[output.0];
            let leaves =
                readers.is_empty() || readers.iter().any(|&reader| hosts[reader] != in_flight[output.0]);
            is_stored[output.0] |= leaves || program[output].is_output;
            if hosts[position].is_some() && step.class() == Some(Class::View) {
                is_stored[step.inputs[0].0] |= is_stored[output.0];
            }
        }
    }
    // The layer's own cost stores as many elements as it has outputs.
    let mut unspent = FxHashMap::<usize, u64>::default();
    for (effect, host) in &mut effects {
        let (Some(effect), Some(host)) = (effect, *host) else { continue };
        let output = program.steps[host].outputs[0];
        let own = || if is_stored[output.0] { 0 } else { program.elements(output).unwrap_or(0) };
        let unspent = unspent.entry(host).or_insert_with(own);
        effect.writes.retain(|&(output, _)| is_stored[output.0]);
        for (_, elements) in &mut effect.writes {
            let covered = (*elements).min(*unspent);
            (*elements, *unspent) = (*elements - covered, *unspent - covered);
        }
        effect.writes.retain(|&(_, elements)| elements > 0);
    }
    effects
}

/// Whether it is a transposition that moves no element, or that only layers read.
fn is_done_by_layers(program: &Program, step: &Step, readers: &[Vec<usize>]) -> bool {
    let Some(Rearrangement::Transpose(order)) = &step.rearrangement else { return false };
    let (shape, output) = (program.shape(step.inputs[0]), step.outputs[0]);
    let is_layer = |&reader: &usize| program.steps[reader].nest.is_some();
    let readers = &readers[output.0];
    order.iter().filter(|&&axis| shape.get(axis) != Some(&1)).is_sorted()
        || (!program[output].is_output && !readers.is_empty() && readers.iter().all(is_layer))
}

/// By step, the layer that it rides on. By slot, the layer that it comes straight from.
fn hosts(program: &Program) -> (Vec<Option<usize>>, Vec<Option<usize>>) {
    let mut in_flight: Vec<Option<usize>> = vec![None; program.slots.len()];
    // By slot, the last layer that it depends on.
    let mut last_layer: Vec<Option<usize>> = vec![None; program.slots.len()];
    let mut hosts = Vec::new();
    for (position, step) in program.steps.iter().enumerate() {
        let candidate =
            carried_inputs(program, step).into_iter().filter_map(|input| in_flight[input.0]).max();
        // Its other inputs must be ready when the layer runs.
        let host = candidate.filter(|&host| {
            let is_ready =
                |input: &SlotId| in_flight[input.0] == Some(host) || last_layer[input.0] < Some(host);
            program.steps[host].repeats == step.repeats && step.inputs.iter().all(is_ready)
        });
        let own = step.nest.is_some().then_some(position);
        let last = own.or_else(|| step.inputs.iter().filter_map(|input| last_layer[input.0]).max());
        for output in &step.outputs {
            (in_flight[output.0], last_layer[output.0]) = (own.or(host), last);
        }
        hosts.push(host);
    }
    (hosts, in_flight)
}

/// The inputs that a step could take element by element from a layer.
fn carried_inputs(program: &Program, step: &Step) -> Vec<SlotId> {
    let Some(effect) = step.effect.as_ref().filter(|_| step.nest.is_none()) else { return Vec::new() };
    let only_moves =
        step.kind == "Split" || step.rearrangement.as_ref().is_some_and(|how| *how != Rearrangement::Repeat);
    match effect.class {
        Class::View | Class::Copy if only_moves => vec![step.inputs[0]],
        Class::Elementwise | Class::Transcendental | Class::Rotary => {
            let whole =
                effect.reads.iter().filter(|&&(input, _)| program.elements(input) == Some(effect.elements));
            whole.map(|&(input, _)| input).collect()
        }
        _ => Vec::new(),
    }
}
