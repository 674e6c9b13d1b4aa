//! The buffers that a plan leaves to the arena.

use super::dataflow::Dataflow;
use super::problem::{Kept, Problem, Share};
use crate::finding::{Checked, require};
use crate::place::problem::{Inside, Problem as Arena};

/// Rejects an arena with other buffers than these. `dataflow` has the values that get one.
pub(super) fn require_buffers(
    problem: &Problem,
    dataflow: &Dataflow,
    kept: &[Kept],
    arena: &Arena,
) -> Checked<()> {
    let (kernels, values, end) = (&dataflow.kernels, &dataflow.values, dataflow.steps.max(1));
    let mut has_buffer: Vec<_> = values.iter().map(|value| value.bytes > 0).collect();
    kept.iter().for_each(|entry| has_buffer[entry.tensor] &= entry.spilled);
    let first_step = |kernel: usize| kernel.checked_sub(1).map_or(0, |previous| kernels[previous].step + 1);
    let next_step = |kernel: usize| if kernel + 1 == kernels.len() { end } else { kernels[kernel].step + 1 };

    let stored: Vec<_> = (0..values.len()).filter(|&value| has_buffer[value]).collect();
    let is_plain = arena.capacity.is_none()
        && arena.pools.is_empty()
        && arena.buffers.iter().all(|buffer| buffer.is_plain());
    require!(
        is_plain && arena.buffers.len() == stored.len(),
        "the arena's buffers are not those of the plan"
    );
    let leaders = leaders(problem, dataflow, &has_buffer);
    for (buffer, &index) in arena.buffers.iter().zip(&stored) {
        let value = &values[index];
        let last = value.readers.last().copied().max(value.writer).filter(|_| !value.is_output);
        let life = [value.writer.map_or(0, first_step), last.map_or(end, next_step)].map(|step| step as i64);
        let leader = stored.binary_search(&leaders[index]).ok().filter(|_| leaders[index] != index);
        let inside = leader.map(|buffer| Inside { buffer, offset: 0 });
        let is_derived =
            ([buffer.lower, buffer.upper], buffer.size, buffer.inside) == (life, value.bytes, inside);
        require!(is_derived, "the arena's buffer for tensor {index} is not the one that the plan needs");
    }
    Ok(())
}

/// By value, the first of those that share its offset.
fn leaders(problem: &Problem, dataflow: &Dataflow, has_buffer: &[bool]) -> Vec<usize> {
    let (graph, values) = (&problem.graph, &dataflow.values);
    let mut leaders: Vec<_> = (0..values.len()).collect();
    // By leader, the last kernel that needs its group.
    let mut needed: Vec<_> = values
        .iter()
        .map(|value| if value.is_output { Some(usize::MAX) } else { value.readers.last().copied() })
        .collect();
    for (index, kernel) in dataflow.kernels.iter().enumerate() {
        let [position] = kernel.operators[..] else { continue };
        let (operator, sharing) = (
            &graph.operators[position],
            graph.behaviours.get(position).map_or(Share::None, |each| each.sharing),
        );
        let Some(&output) =
            operator.outputs.first().filter(|&&output| has_buffer[output] && sharing <= problem.share)
        else {
            continue;
        };
        let group = |&input: &usize| {
            Some(dataflow.value_of[input]).filter(|&value| has_buffer[value]).map(|value| leaders[value])
        };
        let layout = |tensor: usize| (&graph.tensors[tensor].shape, graph.tensors[tensor].bits);
        let may_overwrite = |&leader: &usize| {
            let mut members = operator.inputs.iter().filter(|input| group(input) == Some(leader));
            needed[leader] <= Some(index) && members.all(|&input| layout(input) == layout(output))
        };
        let joined = match sharing {
            Share::Views => operator.inputs.first().and_then(group),
            Share::InPlace if graph.repeats(position) == 1 => {
                operator.inputs.iter().filter_map(group).find(may_overwrite)
            }
            _ => None,
        };
        if let Some(leader) = joined.filter(|&leader| values[leader].bytes == values[output].bytes) {
            (leaders[output], needed[leader]) = (leader, needed[leader].max(needed[output]));
        }
    }
    leaders
}
