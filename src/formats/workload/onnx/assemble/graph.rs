//! The graph of a program's steps and of the tensors that they touch.

use itertools::Itertools;

use super::super::program::{Effect, Nest, Origin, Program, SlotId, Step};
use super::super::value::Element;
use super::names::Unique;
use super::riding;
use crate::workload::{Access, Behaviour, Graph, Operator, Role, Sharing, Tensor, TensorId, Transfer, Work};

/// The graph, with every width 0, and by tensor its slot.
pub(super) fn of(program: &Program) -> (Graph, Vec<SlotId>) {
    let graph = Graph { keeps_order: program.has_loop, ..Graph::default() };
    let mut assembly =
        Assembly { program, graph, slots: Vec::new(), tensors: vec![None; program.slots.len()] };
    let mut layers = 0..;
    for (step, (effect, host)) in program.steps.iter().zip(riding::effects(program)) {
        assembly.add(step, step.nest.as_ref().and_then(|_| layers.next()), effect, host);
    }
    // An input that is only passed on takes room too.
    for (index, slot) in program.slots.iter().enumerate() {
        if slot.is_output && slot.origin == Origin::NetworkInput {
            assembly.tensor(SlotId(index));
        }
    }
    let Assembly { mut graph, slots, .. } = assembly;
    let mut unique = Unique::default();
    for index in (0..slots.len()).sorted_by_key(|&index| !program[slots[index]].is_top_level) {
        graph.tensors[index].name = unique.name(&program[slots[index]].name);
    }
    (graph, slots)
}

struct Assembly<'a> {
    program: &'a Program,
    graph: Graph,
    slots: Vec<SlotId>,
    /// By slot.
    tensors: Vec<Option<TensorId>>,
}

impl Assembly<'_> {
    fn tensor(&mut self, slot: SlotId) -> TensorId {
        let id = self.program.stored(slot);
        if let Some(tensor) = self.tensors[id.0] {
            return tensor;
        }
        let slot = &self.program[id];
        let role = slot.cache.unwrap_or(match (slot.origin, slot.is_output) {
            (Origin::Constant, _) => Role::Weight,
            (Origin::NetworkInput, false) => Role::Input,
            (Origin::NetworkInput, true) => Role::InputOutput,
            (Origin::Operator, false) => Role::Activation,
            (Origin::Operator, true) => Role::Output,
        });
        let shape = slot.storage.shape.clone().or_else(|| Some(self.program.value(id)?.shape.clone()));
        let tensor = self.graph.add_tensor(Tensor { name: String::new(), role, shape, bits: 0 });
        self.slots.push(id);
        *self.tensors[id.0].insert(tensor)
    }

    /// Constant shapes and indices are no part of the graph.
    fn is_listed(&self, slot: SlotId) -> bool {
        let is_index = self.program.value(slot).is_some_and(|value| value.element == Element::INT64);
        !(is_index && self.program.is_constant(slot))
    }

    fn add(&mut self, step: &Step, layer: Option<usize>, effect: Option<Effect>, rides_on: Option<usize>) {
        let is_factor =
            |slot: SlotId| step.nest.iter().flat_map(|nest| &nest.factors).any(|factor| factor.slot == slot);
        let moved = effect.iter().flat_map(|effect| &effect.reads).map(|&(slot, _)| slot);
        let all = step.inputs.iter().copied().chain(moved).enumerate();
        let listed = all.filter(|&(_, slot)| is_factor(slot) || self.is_listed(slot));
        let listed = listed.unique_by(|&(_, slot)| self.program.stored(slot)).collect_vec();
        let inputs = listed.iter().map(|&(_, slot)| self.tensor(slot)).collect();
        let outputs = step.outputs.iter().map(|&slot| self.tensor(slot)).collect();

        let axes_of = |&(position, slot): &(usize, SlotId)| self.fitted(slot, step.axes.get(position));
        let axes = if step.axes.is_empty() { Vec::new() } else { listed.iter().map(axes_of).collect() };
        let work = effect.map(|Effect { class, elements, reads, writes }| Work {
            class,
            elements,
            reads: self.transfers(&reads),
            writes: self.transfers(&writes),
            rides_on,
        });
        // A view of a constant has no input to lie on.
        let is_detached = step.sharing == Sharing::View && self.program.is_constant(step.inputs[0]);
        let behaviour = Behaviour {
            repeats: step.repeats,
            work,
            sharing: if is_detached { Sharing::None } else { step.sharing },
            operands: step.nest.as_ref().map(|nest| self.operands(nest, step.outputs[0])),
            axes,
            masked_macs: step.nest.as_ref().map_or(0, |nest| nest.masked_macs),
            hides_products: step.hides_products,
        };
        let (name, operator_type) = (step.site.name.clone(), step.kind.clone());
        self.graph.operators.push(Operator { name, operator_type, layer, inputs, outputs });
        self.graph.behaviours.push(behaviour);
    }

    fn transfers(&mut self, moved: &[(SlotId, u64)]) -> Vec<Transfer> {
        let listed = moved.iter().filter(|&&(slot, _)| self.is_listed(slot)).collect_vec();
        listed.into_iter().map(|&(slot, elements)| Transfer { tensor: self.tensor(slot), elements }).collect()
    }

    /// What is known of a slot's axes, if they are those of the tensor that stores it.
    fn fitted<T: Clone>(&self, slot: SlotId, by_axis: Option<&Vec<Option<T>>>) -> Vec<Option<T>> {
        let stored = self.program.stored(slot);
        let rank =
            self.program[stored].storage.shape.as_ref().map_or(self.program.shape(stored).len(), Vec::len);
        let is_repacked =
            self.program.is_constant(slot) && (stored != slot || self.program[slot].storage.shape.is_some());
        by_axis
            .filter(|by_axis| by_axis.len() == rank && !is_repacked)
            .cloned()
            .unwrap_or_else(|| vec![None; rank])
    }

    fn operands(&mut self, nest: &Nest, output: SlotId) -> [Access; 3] {
        nest.layer.operands.each_ref().map(|operand| {
            let factor = &nest.factors[usize::from(operand.name == "W")];
            let (slot, loops) =
                if operand.name == "O" { (output, &nest.output_loops) } else { (factor.slot, &factor.loops) };
            let loops = self.fitted(slot, Some(loops));
            // The loop of an `Einsum` may run along several axes.
            let alone = |name: &Option<String>| {
                name.clone().filter(|_| loops.iter().filter(|other| *other == name).count() == 1)
            };
            Access { tensor: self.tensor(slot), loops: loops.iter().map(alone).collect() }
        })
    }
}
