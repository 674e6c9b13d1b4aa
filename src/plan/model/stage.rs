//! One kernel, or a group of successive ones that runs band by band, and what it costs with given
//! values on chip.

use std::ops::Range;

use itertools::Itertools;

use super::dataflow::OperatorId;
use super::schedule::{KernelId, Schedule, ValueId};
use super::traffic::{Charge, MemoryId};
use super::variant::{Cut, LayerRun, Variant};
use crate::Violation;
use crate::plan::problem::Fuse;
use crate::workload::{Access, Layer, Relevance, TensorId};

/// Which kernels run together, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::plan) struct Span {
    pub(in crate::plan) kernels: Range<KernelId>,
    /// Only a group has one.
    pub(in crate::plan) cut: Cut,
    pub(in crate::plan) holds_weights: bool,
}

impl Span {
    pub(in crate::plan) fn single(kernel: KernelId) -> Self {
        Self { kernels: kernel..kernel + 1, cut: Cut::NONE, holds_weights: false }
    }

    pub(in crate::plan) fn is_group(&self) -> bool {
        self.kernels.len() > 1
    }
}

/// A weight that a group loads once.
#[derive(Clone, Copy)]
struct Held {
    value: ValueId,
    memory: MemoryId,
    load: Charge,
    /// The first layer that reads it.
    operator: OperatorId,
}

/// One kernel of a stage.
struct Member {
    kernel: KernelId,
    /// One band of each of the group's inner values that it reads or writes.
    band_bits: u64,
    /// By operand, what the band layer's mapping counts for all of it.
    footprint_bits: [u64; 3],
    /// By operand, where it is held.
    held_in: [Option<MemoryId>; 3],
    scale_fetches: u64,
}

/// A valid span, with all that does not depend on which whole values are kept.
pub(in crate::plan) struct Stage {
    pub(in crate::plan) span: Span,
    /// The values that pass from one kernel of a group to the next, a band at a time.
    pub(in crate::plan) inner: Vec<ValueId>,
    members: Vec<Member>,
    halo_bits: u64,
    held: Vec<Held>,
}

/// Whether a kernel's only output may pass to the next kernel band by band.
pub(in crate::plan) fn feeds_next(schedule: &Schedule, kernel: KernelId) -> bool {
    let (&[written], Some(next)) = (&schedule.kernels[kernel].writes[..], schedule.kernels.get(kernel + 1))
    else {
        return false;
    };
    let value = schedule.value(written);
    let is_only_read_as_input = next.layer.is_none_or(|position| {
        let operands = schedule.network.layer(position).layer.operands.iter().zip(next.operands);
        let roles = operands.filter(|&(_, value)| value == Some(written)).map(|(operand, _)| &operand.name);
        let works = next.operators.iter().filter_map(|it| schedule.flow.graph.behaviour(it.0).work.as_ref());
        let mut streamed = works.flat_map(|work| &work.reads);
        roles.eq(["I"]) && streamed.all(|read| schedule.value_of(read.tensor) != written)
    });
    value.can_be_on_chip
        && !value.lives_to_end
        && value.readers == [(kernel + 1, true)]
        && is_only_read_as_input
}

/// Into how many parts, or any divisor of that, a chain of kernels from layer to layer can be cut.
pub(in crate::plan) fn most_parts(schedule: &Schedule, kernels: Range<KernelId>, dim: &str) -> u64 {
    let layers = kernels.filter_map(|kernel| {
        let position = schedule.kernels[kernel].layer?;
        Some((kernel, &schedule.network.layer(position).layer))
    });
    let layers = layers.collect_vec();
    let is_cuttable = |&(_, layer): &(KernelId, &Layer)| {
        layer.relevance(&layer.operands[Layer::OUTPUT], dim) == Relevance::Relevant
    };
    if !layers.iter().all(is_cuttable)
        || !layers.windows(2).all(|pair| is_same_axis(schedule, pair[0], pair[1], dim))
    {
        return 1;
    }
    layers.iter().map(|(_, layer)| layer.size_of(dim)).fold(0, num_integer::gcd)
}

/// Whether a part of `dim` in the reader needs only that part of the writer's output, halo aside.
fn is_same_axis(
    schedule: &Schedule,
    (writer, writing): (KernelId, &Layer),
    (reader, reading): (KernelId, &Layer),
    dim: &str,
) -> bool {
    let graph = schedule.flow.graph;
    let Some(input) = reading.operands.iter().position(|operand| operand.name == "I") else { return false };
    let moves_window = |index: &str| reading.windows.iter().any(|it| it.input == index && it.output == dim);
    let is_moved = |index: &str| index == dim || moves_window(index);
    if !reading.operands[input].indices.iter().any(|index| is_moved(index)) {
        return false;
    }
    // A file of layers alone has no axes but the names of its loops.
    if graph.behaviours.is_empty() {
        return true;
    }
    let [first, last] = [writer, reader].map(|kernel| schedule.kernels[kernel].operators[0]);
    let (Some([written, ..]), Some(read)) =
        (graph.operands(first.0, writing), graph.operands(last.0, reading))
    else {
        return false;
    };
    let axis_of = |access: &Access, is_wanted: &dyn Fn(&str) -> bool| {
        let axis = access.loops.iter().position(|index| index.as_deref().is_some_and(is_wanted));
        Some((access.tensor, axis?))
    };
    let (Some(start), Some(end)) =
        (axis_of(&written, &|index| index == dim), axis_of(&read[input], &is_moved))
    else {
        return false;
    };
    let is_inner = |tensor: TensorId| {
        schedule.value(schedule.value_of(tensor)).writer.is_some_and(|it| (writer..reader).contains(&it))
    };
    // Follows the axis back through every operator in between.
    let mut seen = vec![end];
    let mut next = 0;
    while let Some(&(tensor, axis)) = seen.get(next) {
        next += 1;
        if (tensor, axis) == start {
            continue;
        }
        let Some(producer) = schedule.flow.producers[tensor.0].filter(|&it| it != first) else {
            return false;
        };
        let (operator, axes) = (&graph.operators[producer.0], &graph.behaviour(producer.0).axes);
        for (position, &input) in operator.inputs.iter().enumerate().filter(|&(_, &input)| is_inner(input)) {
            let source = axes.get(position).and_then(|axes| axes.iter().position(|&to| to == Some(axis)));
            match source.filter(|_| operator.outputs[0] == tensor) {
                Some(source) if seen.contains(&(input, source)) => {}
                Some(source) => seen.push((input, source)),
                None => return false,
            }
        }
    }
    true
}

fn footprint_bits(layer: &Layer, operand: usize) -> u64 {
    let bits = if operand == Layer::OUTPUT { layer.final_output_bits } else { layer.operands[operand].bits };
    layer.shape(&layer.operands[operand]).into_iter().fold(bits.into(), u64::saturating_mul)
}

fn check_group(schedule: &Schedule, span: &Span) -> Result<(), Violation> {
    let kernels = &schedule.kernels[span.kernels.clone()];
    let layers = kernels.iter().filter(|kernel| kernel.layer.is_some()).count();
    let depth = schedule.network.fuse_depth;
    if schedule.network.fuse != Fuse::Tiles {
        return Err(Violation::new("only `tiles` allows groups"));
    }
    if kernels[0].layer.is_none() || kernels[kernels.len() - 1].layer.is_none() || layers > depth {
        return Err(Violation::new(format_args!(
            "it must start and end with a layer, and have 2 to {depth}"
        )));
    }
    if let Some(kernel) = span.kernels.clone().rev().skip(1).find(|&kernel| !feeds_next(schedule, kernel)) {
        let name = schedule.kernel_name(kernel);
        return Err(Violation::new(format_args!("the output of `{name}` cannot pass on band by band")));
    }
    for (dim, parts) in span.cut.dims() {
        if parts == 0 || !most_parts(schedule, span.kernels.clone(), dim).is_multiple_of(parts) {
            return Err(Violation::new(format_args!("it cannot be cut into {parts} parts along {dim}")));
        }
    }
    if span.cut == Cut::NONE {
        return Err(Violation::new("it must have at least 2 bands"));
    }
    Ok(())
}

impl Stage {
    pub(in crate::plan) fn new(schedule: &Schedule, span: Span) -> Result<Self, Violation> {
        if span.is_group() {
            check_group(schedule, &span)?;
        }
        let feeding = &schedule.kernels[span.kernels.start..span.kernels.end - 1];
        let inner = feeding.iter().map(|kernel| kernel.writes[0]).collect();
        let mut stage = Self { span, inner, members: Vec::new(), halo_bits: 0, held: Vec::new() };
        for kernel in stage.span.kernels.clone() {
            stage.add_member(schedule, kernel);
        }
        if stage.span.holds_weights && stage.held.is_empty() {
            return Err(Violation::new("it has no weights that it could hold"));
        }
        Ok(stage)
    }

    fn add_member(&mut self, schedule: &Schedule, id: KernelId) {
        let (kernel, cut) = (&schedule.kernels[id], self.span.cut);
        let band_bits = |value: ValueId| schedule.value(value).bits.div_ceil(cut.bands());
        let own_inner = kernel.reads.iter().chain(&kernel.writes).filter(|value| self.inner.contains(value));
        let mut member = Member {
            kernel: id,
            band_bits: own_inner.map(|&value| band_bits(value)).fold(0, u64::saturating_add),
            footprint_bits: [0; 3],
            held_in: [None; 3],
            scale_fetches: 1,
        };
        if let Some(problem) = kernel.layer.map(|position| schedule.network.layer(position)) {
            let band = cut.band_of(&problem.layer);
            for (operand, value) in kernel.operands.into_iter().enumerate() {
                let Some(value) = value else { continue };
                let (footprint, whole) = (footprint_bits(&band, operand), schedule.value(value));
                member.footprint_bits[operand] = footprint.min(whole.bits);
                if operand != Layer::OUTPUT && self.inner.contains(&value) {
                    let halo = member.footprint_bits[operand].saturating_sub(band_bits(value));
                    self.halo_bits = self.halo_bits.saturating_add(halo);
                }
                if !whole.is_weight || whole.bits == 0 {
                    continue;
                }
                let is_shared = |dim| band.relevance(&band.operands[operand], dim) == Relevance::Irrelevant;
                let fetches: u64 =
                    cut.dims().filter(|&(dim, _)| is_shared(dim)).map(|(_, parts)| parts).product();
                let kept_as = problem.memory_operands[operand];
                match schedule.memories.hold_memory(kept_as) {
                    Some(memory) if self.span.holds_weights && fetches == cut.bands() => {
                        member.held_in[operand] = Some(memory);
                        if !self.held.iter().any(|held| (held.value, held.memory) == (value, memory)) {
                            let load = schedule.memories.copy(kept_as, memory, whole.bits);
                            self.held.push(Held { value, memory, load, operator: kernel.operators[0] });
                        }
                    }
                    _ => member.scale_fetches = member.scale_fetches.max(fetches),
                }
            }
        }
        self.members.push(member);
    }

    /// The values that its last kernel writes.
    pub(in crate::plan) fn outputs<'s>(&self, schedule: &'s Schedule) -> &'s [ValueId] {
        &schedule.kernels[self.span.kernels.end - 1].writes
    }

    fn held_bits(&self, schedule: &Schedule, memory: MemoryId) -> u64 {
        let held = self.held.iter().filter(|held| held.memory == memory);
        held.map(|held| schedule.value(held.value).bits).fold(0, u64::saturating_add)
    }

    /// The bits of the keep memory that no layer's tiles can have, apart from the bands.
    pub(in crate::plan) fn reserved_bits(&self, schedule: &Schedule, kept: &[ValueId]) -> u64 {
        let held = schedule.memories.keep.map_or(0, |keep| self.held_bits(schedule, keep));
        let whole = kept.iter().map(|&value| schedule.value(value).bits);
        whole.chain([held, self.halo_bits]).fold(0, u64::saturating_add)
    }

    /// The first kernel whose operators without a cost would move data between the memories.
    pub(in crate::plan) fn moves_for_free(&self, schedule: &Schedule, kept: &[ValueId]) -> Option<KernelId> {
        self.span.kernels.clone().find(|&kernel| {
            let is_on_chip = |value: &ValueId| {
                let is_there = kept.contains(value) || self.inner.contains(value);
                is_there && schedule.value(*value).is_near_for(kernel)
            };
            !schedule.kernels[kernel].tied.iter().map(is_on_chip).all_equal()
        })
    }

    /// Its layers while these whole values are kept, or the memory that cannot hold all that is on chip.
    pub(in crate::plan) fn layers(
        &self,
        schedule: &Schedule,
        kept: &[ValueId],
    ) -> Result<Vec<LayerRun>, MemoryId> {
        let (memories, reserved) = (&schedule.memories, self.reserved_bits(schedule, kept));
        let keep = memories.keep;
        let mut layers = Vec::new();
        for member in &self.members {
            let kernel = &schedule.kernels[member.kernel];
            let mut tops = member.held_in;
            for (top, value) in tops.iter_mut().zip(kernel.operands) {
                let is_there = |value: &ValueId| kept.contains(value) || self.inner.contains(value);
                if value.filter(is_there).is_some_and(|it| schedule.value(it).is_near_for(member.kernel)) {
                    *top = keep;
                }
            }
            // The mapping counts the operands whose top a memory is, so it gets their bits back.
            let room_in = |memory: MemoryId, taken: u64| {
                let free = memories.get(memory).size_bits.checked_sub(taken).ok_or(memory)?;
                let own = tops.iter().zip(member.footprint_bits).filter(|(top, _)| **top == Some(memory));
                let room = own.map(|(_, bits)| bits).fold(free, u64::saturating_add);
                if room == 0 && kernel.layer.is_some() { Err(memory) } else { Ok(room) }
            };
            let room = keep.map_or(Ok(0), |keep| room_in(keep, reserved.saturating_add(member.band_bits)))?;
            let others = self.held.iter().map(|held| held.memory).filter(|&it| Some(it) != keep);
            let other_room = |memory| Ok((memory, room_in(memory, self.held_bits(schedule, memory))?));
            let other_rooms = others.sorted().dedup().map(other_room).collect::<Result<_, MemoryId>>()?;
            if let Some(position) = kernel.layer {
                let (shape, cut) = (schedule.network.layers[position], self.span.cut);
                let variant = Variant { shape, cut, tops, room, other_rooms };
                layers.push(LayerRun { position, variant, runs: kernel.repeats.saturating_mul(cut.bands()) });
            }
        }
        Ok(layers)
    }

    /// The cost of one run of each operator beside its layer, with the number of runs.
    pub(in crate::plan) fn vector_charges(
        &self,
        schedule: &Schedule,
        is_kept: impl Fn(ValueId) -> bool + Copy,
    ) -> impl Iterator<Item = (OperatorId, Charge, u64)> {
        let is_on_chip = move |value: ValueId| is_kept(value) || self.inner.contains(&value);
        let charges = self
            .members
            .iter()
            .flat_map(move |member| schedule.charges(member.kernel, is_on_chip, member.scale_fetches));
        charges
            .map(|(operator, charge)| (operator, charge, schedule.flow.graph.behaviour(operator.0).repeats))
    }

    /// The loads of its held weights, each with the first operator that reads it.
    pub(in crate::plan) fn loads(&self) -> impl Iterator<Item = (OperatorId, Charge)> {
        self.held.iter().map(|held| (held.operator, held.load))
    }
}
