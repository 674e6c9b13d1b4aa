//! A graph under an order, as kernels that read and write values.
//!
//! A *kernel* is a layer with the operators that are applied to its output as that leaves, or any other
//! operator that is not a view. A *value* is the data behind a tensor: a view is its input's value, and
//! the tensors in flight within a kernel are that of its output.

use itertools::Itertools;

use super::dataflow::{Dataflow, OperatorId, steps_of};
use super::traffic::{Charge, Location, Memories};
use crate::Violation;
use crate::plan::problem::{Fuse, Network, Operators};
use crate::workload::{Class, Graph, Layer, Role, TensorId, Transfer, Work};

/// A position in [`Schedule::kernels`], which is their order in time.
pub(in crate::plan) type KernelId = usize;

/// A position in [`Schedule::values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::plan) struct ValueId(pub(in crate::plan) usize);

#[derive(Clone, Debug)]
pub(in crate::plan) struct Value {
    /// The tensor that is stored, and that names it.
    pub(in crate::plan) tensor: TensorId,
    /// In whole bytes; 0 if its shape is unknown.
    pub(in crate::plan) bits: u64,
    pub(in crate::plan) is_weight: bool,
    /// Whether it is needed after the last operator.
    pub(in crate::plan) lives_to_end: bool,
    pub(in crate::plan) writer: Option<KernelId>,
    /// Whether it is an activation of known size whose writer can reach the keep memory.
    pub(in crate::plan) can_be_on_chip: bool,
    /// In order, each with whether it can read it in the keep memory.
    pub(in crate::plan) readers: Vec<(KernelId, bool)>,
}

impl Value {
    /// The readers through which it may be kept.
    pub(in crate::plan) fn near_readers(&self) -> impl DoubleEndedIterator<Item = KernelId> {
        let near = self.readers.iter().filter(|&&(_, can_reach)| can_reach && self.can_be_on_chip);
        near.map(|&(reader, _)| reader)
    }

    /// Whether the top memory needs it too, if it leaves the keep memory before the kernel `end`.
    pub(in crate::plan) fn is_spilled(&self, end: KernelId) -> bool {
        self.lives_to_end || self.readers.iter().any(|&(reader, can_reach)| reader >= end || !can_reach)
    }

    pub(in crate::plan) fn is_near_for(&self, kernel: KernelId) -> bool {
        self.writer == Some(kernel) || self.readers.binary_search(&(kernel, true)).is_ok()
    }
}

#[derive(Clone, Debug, Default)]
pub(in crate::plan) struct Kernel {
    /// In the graph's order, so a layer comes first.
    pub(in crate::plan) operators: Vec<OperatorId>,
    /// The step of its last operator.
    pub(in crate::plan) step: usize,
    /// Its position among the layers.
    pub(in crate::plan) layer: Option<usize>,
    /// The values behind the layer's operands, where they are known.
    pub(in crate::plan) operands: [Option<ValueId>; 3],
    pub(in crate::plan) repeats: u64,
    pub(in crate::plan) reads: Vec<ValueId>,
    pub(in crate::plan) writes: Vec<ValueId>,
    /// The activations that operators without a cost touch. They are all on chip, or none is.
    pub(in crate::plan) tied: Vec<ValueId>,
}

pub(in crate::plan) struct Schedule<'a> {
    pub(in crate::plan) network: &'a Network,
    pub(in crate::plan) flow: &'a Dataflow<'a>,
    pub(in crate::plan) memories: Memories<'a>,
    pub(in crate::plan) order: Vec<OperatorId>,
    pub(in crate::plan) kernels: Vec<Kernel>,
    pub(in crate::plan) values: Vec<Value>,
    /// By tensor.
    value_of: Vec<ValueId>,
}

fn work_of(graph: &Graph, operator: OperatorId) -> Option<&Work> {
    graph.behaviour(operator.0).work.as_ref()
}

fn is_view(graph: &Graph, id: OperatorId) -> bool {
    let operator = &graph.operators[id.0];
    let is_declared = work_of(graph, id).is_some_and(|work| work.class == Class::View);
    is_declared && operator.layer.is_none() && !operator.inputs.is_empty()
}

impl<'a> Schedule<'a> {
    /// The network must be valid, and the order one of its graph.
    pub(in crate::plan) fn new(
        network: &'a Network,
        flow: &'a Dataflow<'a>,
        order: Vec<OperatorId>,
    ) -> Result<Self, Violation> {
        let memories = Memories::new(network.hardware());
        let (kernels, values, value_of) = (Vec::new(), Vec::new(), Vec::new());
        let mut schedule = Self { network, flow, memories, order, kernels, values, value_of };
        schedule.find_kernels();
        schedule.find_values();
        for kernel in 0..schedule.kernels.len() {
            schedule.connect(kernel)?;
        }
        Ok(schedule)
    }

    pub(in crate::plan) fn value(&self, id: ValueId) -> &Value {
        &self.values[id.0]
    }

    pub(in crate::plan) fn value_of(&self, tensor: TensorId) -> ValueId {
        self.value_of[tensor.0]
    }

    pub(in crate::plan) fn name_of(&self, id: ValueId) -> &'a str {
        &self.flow.graph.tensors[self.value(id).tensor.0].name
    }

    /// That of its first operator.
    pub(in crate::plan) fn kernel_name(&self, kernel: KernelId) -> &'a str {
        &self.flow.graph.operators[self.kernels[kernel].operators[0].0].name
    }

    /// Whether anything may stay on chip.
    pub(in crate::plan) fn may_fuse(&self) -> bool {
        self.network.fuse != Fuse::None && self.memories.keep.is_some()
    }

    /// Whether the arena holds values. If not, it holds every tensor, as in a plain runtime.
    pub(in crate::plan) fn stores_values(&self) -> bool {
        self.network.fuse != Fuse::None || self.network.operators == Operators::All
    }

    fn find_kernels(&mut self) {
        let (graph, steps) = (self.flow.graph, steps_of(&self.order));
        let mut kernel_of = vec![0; graph.operators.len()];
        for id in self.flow.file_order().into_iter().filter(|&id| !is_view(graph, id)) {
            let layer = graph.operators[id.0].layer;
            let host = work_of(graph, id).and_then(|work| work.rides_on).filter(|_| layer.is_none());
            kernel_of[id.0] = host.map_or(self.kernels.len(), |host| kernel_of[host]);
            if host.is_none() {
                self.kernels.push(Kernel {
                    layer,
                    repeats: graph.behaviour(id.0).repeats,
                    ..Kernel::default()
                });
            }
            let kernel = &mut self.kernels[kernel_of[id.0]];
            kernel.operators.push(id);
            kernel.step = kernel.step.max(steps[id.0]);
        }
        self.kernels.sort_by_key(|kernel| kernel.step);
    }

    fn find_values(&mut self) {
        let graph = self.flow.graph;
        let mut origin = (0..graph.tensors.len()).map(TensorId).collect_vec();
        let mut stored = origin.clone();
        for id in self.flow.file_order() {
            let operator = &graph.operators[id.0];
            if is_view(graph, id) {
                let viewed = origin[operator.inputs[0].0];
                operator.outputs.iter().for_each(|output| origin[output.0] = viewed);
            } else if let Some(Work { rides_on: Some(host), writes, .. }) = work_of(graph, id)
                && let Some(in_flight) = graph.operators[*host].outputs.first()
                && operator.layer.is_none()
            {
                let is_replacement = |&&output: &&TensorId| writes.iter().all(|it| it.tensor != output);
                for &output in operator.outputs.iter().filter(is_replacement) {
                    origin[output.0] = *in_flight;
                    // The parts of a split are smaller, and together they are the layer's output.
                    if graph.tensors[output.0].elements() >= graph.tensors[in_flight.0].elements() {
                        stored[in_flight.0] = output;
                    }
                }
            }
        }
        self.value_of = origin.iter().map(|origin| ValueId(origin.0)).collect();
        let value = |&tensor: &TensorId| Value {
            tensor,
            bits: graph.tensors[tensor.0].bytes().unwrap_or(0).saturating_mul(8),
            is_weight: graph.tensors[tensor.0].role == Role::Weight,
            lives_to_end: false,
            writer: None,
            can_be_on_chip: false,
            readers: Vec::new(),
        };
        self.values = stored.iter().map(value).collect();
        for (tensor, value) in graph.tensors.iter().zip(&self.value_of) {
            self.values[value.0].lives_to_end |= tensor.role.lives_to_end();
        }
    }

    /// Finds what a kernel reads and writes, and which of that it could have in the keep memory.
    fn connect(&mut self, id: KernelId) -> Result<(), Violation> {
        let graph = self.flow.graph;
        let mut kernel = std::mem::take(&mut self.kernels[id]);
        let operators = || kernel.operators.iter().map(|operator| &graph.operators[operator.0]);
        let outputs = operators().flat_map(|operator| &operator.outputs);
        let writes = outputs.map(|&tensor| self.value_of(tensor)).unique().collect_vec();
        let inputs = operators().flat_map(|operator| &operator.inputs).map(|&tensor| self.value_of(tensor));
        kernel.reads = inputs.unique().filter(|value| !writes.contains(value)).collect();
        kernel.writes = writes;

        // Each use of a value, with whether that use can reach the keep memory.
        let mut uses = Vec::new();
        if let Some(layer) = kernel.layer.map(|position| self.network.layer(position))
            && let Some(accesses) = graph.operands(kernel.operators[0].0, &layer.layer)
        {
            kernel.operands = accesses.map(|access| Some(self.value_of(access.tensor)));
            let can_reach = layer.memory_operands.map(|operand| self.memories.can_reach(operand));
            uses.extend(kernel.operands.into_iter().flatten().zip(can_reach));
        }
        let works = kernel.operators.iter().filter_map(|&operator| work_of(graph, operator));
        let streamed = works.flat_map(|work| work.reads.iter().chain(&work.writes));
        let streamed = streamed.map(|transfer| self.value_of(transfer.tensor)).collect_vec();
        uses.extend(streamed.iter().map(|&value| (value, self.memories.vector_unit_can_reach())));
        if self.network.operators == Operators::Products {
            let activations = streamed.into_iter().filter(|&value| !self.value(value).is_weight);
            kernel.tied = activations.chain(kernel.operands[Layer::OUTPUT]).unique().collect();
        }
        let near = uses.into_iter().into_grouping_map().reduce(|all, _, can_reach| all && can_reach);
        let may_fuse = self.may_fuse() && kernel.repeats == 1;
        let is_near = |value: &ValueId| may_fuse && near.get(value) == Some(&true);

        for value in &kernel.reads {
            let Value { tensor, writer, .. } = *self.value(*value);
            if writer.is_none() && !graph.tensors[tensor.0].role.is_given() && self.stores_values() {
                let (reader, name) = (&graph.operators[kernel.operators[0].0].name, self.name_of(*value));
                return Err(Violation::new(format_args!("`{reader}` reads `{name}` before it is stored")));
            }
            self.values[value.0].readers.push((id, is_near(value)));
        }
        for value in &kernel.writes {
            let written = &mut self.values[value.0];
            let is_activation = graph.tensors[written.tensor.0].role.is_in_arena();
            written.writer = Some(id);
            written.can_be_on_chip = is_near(value) && is_activation && written.bits > 0;
        }
        self.kernels[id] = kernel;
        Ok(())
    }

    /// The cost of one run of each of a kernel's operators, beside its layer. `is_on_chip` is asked
    /// for values that the kernel can reach. The layer's scales are fetched `scale_fetches` times.
    pub(in crate::plan) fn charges(
        &self,
        kernel: KernelId,
        is_on_chip: impl Fn(ValueId) -> bool,
        scale_fetches: u64,
    ) -> impl Iterator<Item = (OperatorId, Charge)> {
        let (graph, costs_all) = (self.flow.graph, self.network.operators == Operators::All);
        self.kernels[kernel].operators.iter().filter_map(move |&id| {
            let operator = &graph.operators[id.0];
            let work = work_of(graph, id).filter(|_| costs_all || operator.layer.is_some())?;
            let fetches = if operator.layer.is_some() { scale_fetches } else { 1 };
            let located = |transfer: &Transfer| {
                let value = self.value_of(transfer.tensor);
                let location = match self.value(value) {
                    Value { is_weight: true, .. } => Location::Weights,
                    known if known.is_near_for(kernel) && is_on_chip(value) => Location::OnChip,
                    _ => Location::Top,
                };
                let bits = transfer.elements.saturating_mul(graph.tensors[transfer.tensor.0].bits.into());
                (location, bits.saturating_mul(fetches))
            };
            let passes =
                if costs_all { self.memories.element_passes(&operator.operator_type, work) } else { 0.0 };
            let (reads, writes) = (work.reads.iter().map(located), work.writes.iter().map(located));
            Some((id, self.memories.vector_work(reads, writes, passes)))
        })
    }

    /// The graph's operators with these kernels in turn, and each view before the first that needs it.
    pub(in crate::plan) fn operators_of(&self, kernels: impl Iterator<Item = KernelId>) -> Vec<OperatorId> {
        let mut is_listed = vec![false; self.order.len()];
        let mut order = Vec::new();
        let members = kernels.flat_map(|kernel| self.kernels[kernel].operators.iter().copied());
        for operator in members.chain(self.flow.file_order()) {
            let mut stack = vec![operator];
            while let Some(&top) = stack.last() {
                if let Some(source) = self.flow.sources(top).find(|source| !is_listed[source.0]) {
                    stack.push(source);
                    continue;
                }
                if !std::mem::replace(&mut is_listed[top.0], true) {
                    order.push(top);
                }
                stack.pop();
            }
        }
        order
    }
}
