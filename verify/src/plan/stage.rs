//! What a kernel costs with given values on chip.

use super::dataflow::{Dataflow, Kernel};
use super::problem::{Fuse, Operators, Problem, Role};
use super::traffic::{Chip, Figures};
use crate::finding::Checked;
use crate::map;
use crate::map::problem::Problem as LayerProblem;

pub(super) struct Network<'a> {
    pub(super) problem: &'a Problem,
    pub(super) chip: Chip<'a>,
    pub(super) dataflow: Dataflow,
    /// The layers on the whole hardware, and for each of the graph's its position among them.
    pub(super) distinct_layers: Vec<LayerProblem>,
    pub(super) layers: Vec<usize>,
}

/// A layer on the hardware that a fusion leaves to it. Variants that differ only in room are a family.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variant {
    pub(super) layer: usize,
    /// By operand.
    pub(super) is_on_chip: [bool; 3],
    /// The bits of the keep memory.
    pub(super) room: u64,
}

pub(super) struct Stage {
    pub(super) vector: Figures,
    /// Its position among the graph's layers, its variant, and how often it runs.
    pub(super) layer: Option<(usize, Variant, f64)>,
}

impl Network<'_> {
    pub(super) fn keep_bits(&self) -> u64 {
        self.chip.keep.map_or(0, |keep| self.chip.hardware.memories[keep].size_bits)
    }

    /// The tensors in a kernel's `reads` and `writes`.
    fn moved(&self, kernel: &Kernel) -> impl Iterator<Item = usize> {
        let works = kernel.operators.iter().filter_map(|&operator| self.problem.graph.work(operator));
        works.flat_map(|work| work.reads.iter().chain(&work.writes)).map(|transfer| transfer.tensor)
    }

    /// A kernel's layer, and the values of its operands if they are known.
    fn layer(&self, kernel: &Kernel) -> Option<(usize, Option<[usize; 3]>)> {
        let (graph, first) = (&self.problem.graph, kernel.operators[0]);
        let layer = graph.operators[first].layer?;
        Some((
            layer,
            graph.operands(first).map(|tensors| tensors.map(|tensor| self.dataflow.value_of[tensor])),
        ))
    }

    /// Whether a kernel can use a value in the keep memory.
    pub(super) fn reaches(&self, kernel: usize, value: usize) -> bool {
        let kernel = &self.dataflow.kernels[kernel];
        let Some(keep) = self.chip.keep.filter(|_| self.problem.fuse != Fuse::None) else { return false };
        let moves = self.moved(kernel).filter(|&tensor| self.dataflow.value_of[tensor] == value);
        let mut uses: Vec<_> = moves.map(|_| self.chip.vector <= keep).collect();
        if let Some((layer, Some(values))) = self.layer(kernel) {
            let slots = self.distinct_layers[self.layers[layer]].memory_operands;
            let own = (0..3).filter(|&operand| values[operand] == value);
            uses.extend(
                own.map(|operand| self.chip.hardware.memories[keep].operands.contains(&slots[operand])),
            );
        }
        self.problem.graph.repeats(kernel.operators[0]) == 1 && !uses.is_empty() && !uses.contains(&false)
    }

    /// The kernels up to which a value may stay on chip.
    pub(super) fn last_stops(&self, index: usize) -> Vec<usize> {
        let value = &self.dataflow.values[index];
        let is_keepable = value.bytes > 0 && value.writer.is_some_and(|writer| self.reaches(writer, index));
        let readers =
            value.readers.iter().copied().filter(|&reader| is_keepable && Some(reader) > value.writer);
        readers.filter(|&reader| self.reaches(reader, index)).collect()
    }

    /// The copy, if one is needed, of a value that stays on chip up to a kernel.
    pub(super) fn spill(&self, index: usize, until: usize) -> Checked<Option<Figures>> {
        let value = &self.dataflow.values[index];
        let is_missed = |&reader: &usize| reader > until || !self.reaches(reader, index);
        (value.is_output || value.readers.iter().any(is_missed))
            .then(|| self.chip.spill(value.bytes))
            .transpose()
    }

    /// `None` if these values may not be on chip while this kernel runs.
    pub(super) fn stage(&self, index: usize, on_chip: &[usize]) -> Checked<Option<Stage>> {
        let (graph, dataflow, kernel) = (&self.problem.graph, &self.dataflow, &self.dataflow.kernels[index]);
        let taken: u64 = on_chip.iter().map(|&value| 8 * dataflow.values[value].bytes).sum();
        let Some(mut room) = self.keep_bits().checked_sub(taken) else { return Ok(None) };
        let used: Vec<_> = on_chip.iter().copied().filter(|&value| self.reaches(index, value)).collect();
        let is_used = |tensor: usize| used.contains(&dataflow.value_of[tensor]);
        let (first, has_passes) = (kernel.operators[0], self.problem.operators == Operators::All);
        let is_layer = |operator: usize| graph.operators[operator].layer.is_some();
        if !has_passes {
            let moved = self.moved(kernel).filter(|&tensor| graph.tensors[tensor].role != Role::Weight);
            let output = graph.operators[first].outputs.first().filter(|_| is_layer(first));
            let places: Vec<_> = moved.chain(output.copied()).map(is_used).collect();
            if places.contains(&true) && places.contains(&false) {
                return Ok(None);
            }
        }
        let costed = kernel.operators.iter().filter(|&&operator| has_passes || is_layer(operator));
        let works = costed.filter_map(|&operator| Some((operator, graph.work(operator)?)));
        let vector =
            works.map(|work| self.chip.operator(graph, work, has_passes, is_used)).sum::<Checked<_>>()?;
        let Some((position, values)) = self.layer(kernel) else {
            return Ok(Some(Stage { vector, layer: None }));
        };

        let (layer, mut is_on_chip) = (self.layers[position], [false; 3]);
        for (operand, value) in
            values.into_iter().flatten().enumerate().filter(|(_, value)| used.contains(value))
        {
            is_on_chip[operand] = true;
            let footprint = map::operand_bits(&self.distinct_layers[layer])?[operand];
            room = room.saturating_add(footprint.min(8 * dataflow.values[value].bytes));
        }
        let variant = Variant { layer, is_on_chip, room };
        Ok(Some(Stage { vector, layer: Some((position, variant, graph.repeats(first) as f64)) }))
    }

    pub(super) fn layer_problem(&self, variant: Variant) -> LayerProblem {
        let mut problem = self.distinct_layers[variant.layer].clone();
        let Some(keep) = self.chip.keep else { return problem };
        problem.whole_hardware.get_or_insert_with(|| problem.hardware.clone());
        let memories = &mut problem.hardware.memories;
        memories[keep].size_bits = variant.room;
        for (slot, _) in
            problem.memory_operands.into_iter().zip(variant.is_on_chip).filter(|&(_, is_on_chip)| is_on_chip)
        {
            for memory in &mut memories[keep + 1..] {
                memory.operands.retain(|&other| other != slot);
                memory.ports.iter_mut().for_each(|port| port.allocation.retain(|&(other, _)| other != slot));
            }
        }
        memories.retain(|memory| !memory.operands.is_empty());
        problem
    }
}
