//! The buffers to place: those of the arena, and those of the keep memory.

use itertools::Itertools;

use super::dataflow::{Dataflow, Lifetime, OperatorId};
use super::fusion::Fused;
use super::schedule::{KernelId, Schedule, ValueId};
use super::sharing;
use crate::Error;
use crate::place::{self, Buffer, Share};
use crate::workload::{Behaviour, Graph, Operator, Role, Sharing, TensorId};

/// One buffer for each tensor that takes room. Time counts the steps of `order`.
pub(in crate::plan) fn of_graph(flow: &Dataflow, order: &[OperatorId], share: Share) -> place::Problem {
    let buffer = |Lifetime { tensor, bytes, first, last }| {
        Buffer::new(&flow.graph.tensors[tensor.0].name, first as i64..last as i64 + 1, bytes)
    };
    let lifetimes = flow.lifetimes(order);
    let tensors = lifetimes.iter().map(|lifetime| lifetime.tensor).collect_vec();
    let mut problem = place::Problem::new(lifetimes.into_iter().map(buffer));
    sharing::join(&mut problem.buffers, &tensors, flow.graph, share);
    problem
}

/// The graph as the top memory sees it: an operator for each stage, and only the values that are
/// stored there. The other tensors become weights that nothing reads, so that positions stay.
pub(in crate::plan) fn stored_graph(schedule: &Schedule, fused: &Fused) -> Graph {
    let graph = schedule.flow.graph;
    let mut is_stored = vec![true; schedule.values.len()];
    for &(value, until) in &fused.fusion.kept {
        is_stored[value.0] = schedule.value(value).is_spilled(until + 1);
    }
    fused.stages.iter().flat_map(|stage| &stage.inner).for_each(|value| is_stored[value.0] = false);

    let mut stored = Graph { tensors: graph.tensors.clone(), ..Graph::default() };
    stored.keeps_order = graph.keeps_order;
    for (position, tensor) in stored.tensors.iter_mut().enumerate() {
        let id = schedule.value_of(TensorId(position));
        let value = schedule.value(id);
        tensor.role = match tensor.role {
            _ if value.tensor.0 != position || !is_stored[id.0] => Role::Weight,
            Role::Input if value.lives_to_end => Role::InputOutput,
            Role::Activation if value.lives_to_end => Role::Output,
            role => role,
        };
    }
    for stage in &fused.stages {
        let kernels = &schedule.kernels[stage.span.kernels.clone()];
        let tensors = |values: &mut dyn Iterator<Item = &ValueId>| {
            values
                .filter(|value| is_stored[value.0])
                .map(|&value| schedule.value(value).tensor)
                .unique()
                .collect()
        };
        let first = kernels[0].operators[0].0;
        let (name, operator_type) =
            (graph.operators[first].name.clone(), graph.operators[first].operator_type.clone());
        let inputs = tensors(&mut kernels.iter().flat_map(|kernel| &kernel.reads));
        let outputs = tensors(&mut kernels.iter().flat_map(|kernel| &kernel.writes));
        let is_alone = kernels.len() == 1 && kernels[0].operators.len() == 1 && kernels[0].writes.len() == 1;
        let is_in_place = is_alone && graph.behaviour(first).sharing == Sharing::InPlace;
        let sharing = if is_in_place { Sharing::InPlace } else { Sharing::None };
        stored.operators.push(Operator { name, operator_type, layer: None, inputs, outputs });
        stored.behaviours.push(Behaviour { sharing, repeats: kernels[0].repeats, ..Behaviour::UNKNOWN });
    }
    stored
}

/// The step at which the stage at this position starts; past the last stage, the number of steps.
fn start_step(schedule: &Schedule, fused: &Fused, stage: usize) -> i64 {
    match fused.stages.get(stage).map(|stage| stage.span.kernels.start) {
        Some(0) => 0,
        Some(kernel) => schedule.kernels[kernel - 1].step as i64 + 1,
        None => schedule.order.len() as i64,
    }
}

/// What the top memory holds of the activations.
pub(in crate::plan) fn of_arena(schedule: &Schedule, fused: &Fused) -> Result<place::Problem, Error> {
    if !schedule.stores_values() {
        return Ok(of_graph(schedule.flow, &schedule.order, schedule.network.share));
    }
    let graph = stored_graph(schedule, fused);
    let flow = Dataflow::new(&graph)?;
    let mut arena = of_graph(&flow, &flow.file_order(), schedule.network.share);
    for buffer in &mut arena.buffers {
        buffer.lower = start_step(schedule, fused, buffer.lower as usize);
        buffer.upper = start_step(schedule, fused, buffer.upper as usize);
    }
    Ok(arena)
}

/// The whole values in the keep memory, in the order of the fusion's list.
pub(in crate::plan) fn of_keep_memory(schedule: &Schedule, fused: &Fused) -> place::Problem {
    let buffer = |&(id, until): &(ValueId, KernelId)| {
        let value = schedule.value(id);
        let lower = start_step(schedule, fused, fused.stage_of[value.writer.unwrap_or(0)]);
        let upper = start_step(schedule, fused, fused.stage_of[until] + 1);
        Buffer::new(schedule.name_of(id), lower..upper, value.bits / 8)
    };
    place::Problem::new(fused.fusion.kept.iter().map(buffer)).with_capacity(schedule.memories.keep_bits() / 8)
}
