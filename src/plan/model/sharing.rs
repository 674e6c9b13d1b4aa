//! Lets the buffers of a network's tensors share bytes.

use itertools::Itertools;

use crate::place::share::Groups;
use crate::place::{Buffer, Inside, Share};
use crate::workload::{Graph, Sharing, TensorId};

/// Puts each output that may lie on an input inside the first buffer of that input's group. `tensors` has
/// the tensor of each buffer, and time must count one step for each operator.
pub(in crate::plan) fn join(buffers: &mut [Buffer], tensors: &[TensorId], graph: &Graph, level: Share) {
    if level == Share::None {
        return;
    }
    let mut buffer_of = vec![None; graph.tensors.len()];
    for (index, tensor) in tensors.iter().enumerate() {
        buffer_of[tensor.0] = Some(index);
    }
    let last_read = |(buffer, tensor): (&Buffer, &TensorId)| {
        (!graph.tensors[tensor.0].role.lives_to_end()).then_some(buffer.upper - 1)
    };
    let mut groups = Groups::new(buffers.iter().zip(tensors).map(last_read).collect());
    let writers = graph.operators.iter().enumerate();
    let writers =
        writers.filter_map(|(position, operator)| Some((position, buffer_of[operator.outputs.first()?.0]?)));
    for (position, output) in writers.sorted_by_key(|&(_, output)| buffers[output].lower) {
        let (behaviour, inputs) = (graph.behaviour(position), &graph.operators[position].inputs);
        let written = &graph.tensors[tensors[output].0];
        let is_alike = |input: &TensorId| {
            (&graph.tensors[input.0].shape, graph.tensors[input.0].bits) == (&written.shape, written.bits)
        };
        let is_overwritable = |&input: &usize| {
            let is_in_group = |other: &&TensorId| {
                buffer_of[other.0].is_some_and(|other| groups.leader(other) == groups.leader(input))
            };
            groups.dies_at(input, buffers[output].lower) && inputs.iter().filter(is_in_group).all(is_alike)
        };
        let joined = match behaviour.sharing {
            Sharing::View => inputs.first().and_then(|input| buffer_of[input.0]),
            // In a loop, the next trip may read again what this one reads last.
            Sharing::InPlace if level >= Share::InPlace && behaviour.repeats == 1 => {
                inputs.iter().filter_map(|input| buffer_of[input.0]).find(is_overwritable)
            }
            _ => None,
        };
        if let Some(input) = joined.filter(|&input| buffers[input].size == buffers[output].size) {
            groups.join(output, input);
        }
    }
    for (buffer, leader) in groups.followers() {
        buffers[buffer].inside = Some(Box::new(Inside::new(leader, 0)));
    }
}
