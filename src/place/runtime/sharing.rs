//! Which tensors of a model may share bytes at each level. `docs/design/sharing.md` says why it is safe.

use super::graph::{Kind, Operator, TensorId};
use super::model::{ALIGNMENT, Model};
use crate::place::share::{Groups, Share};

/// An output that runs into the input that its operator consumes.
pub(super) struct Overlap {
    pub(super) input: usize,
    pub(super) output: usize,
    /// The output starts at least this many bytes below the input, or else clear above it.
    pub(super) lead: u64,
}

pub(super) struct Sharing {
    pub(super) groups: Groups,
    pub(super) overlaps: Vec<Overlap>,
}

impl Sharing {
    /// `kept` has the buffers that outlast the run, beside the outputs.
    pub(super) fn of(model: &Model, level: Share, kept: &[usize]) -> Self {
        let mut last_reads: Vec<_> = model.planned.iter().map(|tensor| Some(tensor.life.last)).collect();
        let outputs = model.graph.subgraphs.iter().flat_map(|subgraph| &subgraph.outputs);
        for buffer in outputs.filter_map(|&output| model.buffer_of(output)).chain(kept.iter().copied()) {
            last_reads[buffer] = None;
        }
        let mut sharing = Self { groups: Groups::new(last_reads), overlaps: Vec::new() };
        for (operator, life) in model.running() {
            let &[output] = &operator.outputs[..] else {
                continue;
            };
            let Some(output) = shareable(model, output) else {
                continue;
            };
            let step = Step { model, groups: &sharing.groups, operator, time: life.first, output };
            let joined = match operator.kind {
                Kind::Reshape | Kind::View if level >= Share::Views => step.viewed(),
                Kind::Elementwise | Kind::Extremum if level >= Share::InPlace => step.overwritten(),
                _ if level >= Share::Overlap => {
                    sharing.overlaps.extend(step.overlap());
                    None
                }
                _ => None,
            };
            if let Some(input) = joined {
                sharing.groups.join(output, input);
            }
        }
        sharing
    }
}

/// The buffer of a tensor that is written once in a run, and that a plan may pin. In a subgraph with
/// two callers every tensor is written twice.
fn shareable(model: &Model, tensor: TensorId) -> Option<usize> {
    let buffer = model.buffer_of(tensor)?;
    (model.timeline.writes[tensor.0] == 1 && !model.planned[buffer].stays_free).then_some(buffer)
}

/// An operator with one output.
struct Step<'a> {
    model: &'a Model,
    groups: &'a Groups,
    operator: &'a Operator,
    time: i64,
    output: usize,
}

impl Step<'_> {
    /// The buffer of an input that an earlier step wrote.
    fn source(&self, input: TensorId) -> Option<usize> {
        shareable(self.model, input).filter(|&buffer| self.model.planned[buffer].life.first < self.time)
    }

    fn is_in_group(&self, tensor: TensorId, buffer: usize) -> bool {
        self.model
            .buffer_of(tensor)
            .is_some_and(|other| self.groups.leader(other) == self.groups.leader(buffer))
    }

    fn viewed(&self) -> Option<usize> {
        let (graph, input) = (&self.model.graph, self.operator.input(0)?);
        self.source(input).filter(|_| graph[input].bytes() == graph[self.operator.outputs[0]].bytes())
    }

    fn overwritten(&self) -> Option<usize> {
        let (graph, inputs) = (&self.model.graph, self.operator.present_inputs());
        let output = &graph[self.operator.outputs[0]];
        let is_alike = |input: TensorId| {
            graph[input].shape == output.shape && graph[input].element_bytes() == output.element_bytes()
        };
        if self.operator.inputs.len() > 2
            || (self.operator.kind == Kind::Extremum && !inputs.clone().all(is_alike))
        {
            return None;
        }
        inputs.clone().filter_map(|input| self.source(input)).find(|&buffer| {
            let mut from_group = inputs.clone().filter(|&input| self.is_in_group(input, buffer));
            self.groups.dies_at(buffer, self.time) && from_group.all(is_alike)
        })
    }

    fn overlap(&self) -> Option<Overlap> {
        let input = self.source(self.operator.input(0)?)?;
        let is_read_twice =
            self.operator.present_inputs().skip(1).any(|other| self.is_in_group(other, input));
        if is_read_twice || !self.groups.dies_at(input, self.time) {
            return None;
        }
        let lead = u64::try_from(self.lead()?.max(1)).ok()?.checked_next_multiple_of(ALIGNMENT)?;
        (lead < self.model.planned[self.output].size).then_some(Overlap { input, output: self.output, lead })
    }

    /// The most that the end of an output pixel is ahead of the first input byte that it reads. The
    /// reference kernels write in address order, so a lead of that much keeps unread input whole.
    fn lead(&self) -> Option<i128> {
        let (graph, operator) = (&self.model.graph, self.operator);
        let (input, output) = (&graph[operator.input(0)?], &graph[operator.outputs[0]]);
        if input.element != output.element {
            return None;
        }
        let filter = match operator.kind {
            Kind::Pad => return output.bytes().checked_sub(input.bytes()).map(i128::from),
            Kind::Conv | Kind::DepthwiseConv => Some(graph[operator.input(1)?].four_extents()?),
            Kind::AveragePool | Kind::MaxPool => None,
            _ => return None,
        };
        let (from, to) = (input.four_extents()?, output.four_extents()?);
        // The bytes from one index of an axis to the next.
        let pitch = |extents: [u64; 4], axis: usize| {
            i128::from(extents[axis + 1..].iter().product::<u64>() * input.element_bytes())
        };
        let mut lead = pitch(to, 2) + (i128::from(to[0] - 1) * (pitch(to, 0) - pitch(from, 0))).max(0);
        for axis in [1, 2] {
            let window = operator.options.window(axis - 1, from[axis], filter.map(|extents| extents[axis]));
            let ahead = |index: u64| {
                let first_read = (index * window.stride).saturating_sub(window.padding);
                i128::from(index) * pitch(to, axis) - i128::from(first_read) * pitch(from, axis)
            };
            // It is linear before and after the index at which the window leaves the padding.
            let (corner, last) = (window.padding / window.stride, to[axis] - 1);
            lead += [corner, corner + 1, last].into_iter().map(|index| ahead(index.min(last))).max()?;
        }
        Some(lead)
    }
}
