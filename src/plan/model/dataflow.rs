//! What follows from a network's graph: its DAG, and the lifetimes of its tensors under an order.

use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::workload::{Graph, Role, Tensor, TensorId};
use crate::{Error, Violation};

/// All tensors together, so that no sum of sizes can wrap.
const MOST_BYTES: u64 = 1 << 60;

/// A position in the graph's list of operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct OperatorId(pub(crate) usize);

/// A tensor that occupies the arena from its `first` step to its `last`, both included.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lifetime {
    pub(crate) tensor: TensorId,
    pub(crate) bytes: u64,
    pub(crate) first: usize,
    pub(crate) last: usize,
}

/// A valid graph, with the producer and the readers of each tensor.
pub(crate) struct Dataflow<'a> {
    pub(crate) graph: &'a Graph,
    pub(in crate::plan) producers: Vec<Option<OperatorId>>,
    /// Each reader once.
    pub(in crate::plan) readers: Vec<Vec<OperatorId>>,
    /// What each tensor takes in the arena: nothing if it is a weight, a cache, an unread input or of
    /// unknown shape.
    pub(in crate::plan) bytes: Vec<u64>,
}

impl<'a> Dataflow<'a> {
    /// Refuses a graph whose operators cannot run in the order listed.
    pub(crate) fn new(graph: &'a Graph) -> Result<Self, Error> {
        Error::if_above_limit("the number of operators", graph.operators.len(), Graph::MOST_OPERATORS)?;
        let total = graph.tensors.iter().filter_map(|tensor| tensor.bytes()).fold(0, u64::saturating_add);
        if total > MOST_BYTES {
            return Err(Error::limit("the size of all tensors in bytes", total, "2^60"));
        }
        let is_given = |index: usize| graph.tensors[index].role.is_given();
        let count = graph.tensors.len();
        let (mut producers, mut readers) = (vec![None; count], vec![Vec::new(); count]);
        for (position, operator) in graph.operators.iter().enumerate() {
            let fault =
                |fault| Err(Error::input(fault).in_field(format_args!("operator `{}`", operator.name)));
            for &TensorId(index) in operator.inputs.iter().unique() {
                if index >= count || !(is_given(index) || producers[index].is_some()) {
                    return fault("it reads a tensor that no earlier operator writes");
                }
                readers[index].push(OperatorId(position));
            }
            for &TensorId(index) in &operator.outputs {
                if index >= count
                    || is_given(index)
                    || producers[index].replace(OperatorId(position)).is_some()
                {
                    return fault("it writes a tensor that is not its own");
                }
            }
        }
        if let Some(index) = (0..count).find(|&index| !is_given(index) && producers[index].is_none()) {
            return Err(Error::input(format_args!(
                "no operator writes the tensor `{}`",
                graph.tensors[index].name
            )));
        }
        graph.validate_behaviours()?;
        let arena_bytes = |(tensor, readers): (&Tensor, &Vec<_>)| match tensor.role {
            role if !role.is_in_arena() => 0,
            Role::Input if readers.is_empty() => 0,
            _ => tensor.bytes().unwrap_or(0),
        };
        let bytes = graph.tensors.iter().zip(&readers).map(arena_bytes).collect();
        Ok(Self { graph, producers, readers, bytes })
    }

    pub(crate) fn file_order(&self) -> Vec<OperatorId> {
        (0..self.graph.operators.len()).map(OperatorId).collect()
    }

    /// The tensors that an operator reads, each once.
    pub(in crate::plan) fn inputs(&self, operator: OperatorId) -> impl Iterator<Item = TensorId> {
        self.graph.operators[operator.0].inputs.iter().copied().unique()
    }

    /// The operators whose outputs this one reads.
    pub(in crate::plan) fn sources(&self, operator: OperatorId) -> impl Iterator<Item = OperatorId> {
        self.graph.operators[operator.0].inputs.iter().filter_map(|input| self.producers[input.0])
    }

    pub(in crate::plan) fn written_bytes(&self, operator: OperatorId) -> u64 {
        self.graph.operators[operator.0].outputs.iter().map(|output| self.bytes[output.0]).sum()
    }

    /// One node for each operator, in the graph's order.
    pub(in crate::plan) fn dag(&self) -> DiGraph<(), ()> {
        let mut dag = DiGraph::new();
        for operator in self.file_order() {
            let node = dag.add_node(());
            dag.extend_with_edges(self.sources(operator).map(|source| (NodeIndex::new(source.0), node)));
        }
        dag
    }

    /// Every operator must run once, after those that it reads from.
    pub(in crate::plan) fn check_order(&self, order: &[OperatorId]) -> Result<(), Violation> {
        let operators = &self.graph.operators;
        if order.iter().copied().sorted().ne(self.file_order()) {
            return Err(Violation::new(format_args!(
                "the order must list each of the {} operators once",
                operators.len()
            )));
        }
        if self.graph.keeps_order && !order.is_sorted() {
            return Err(Violation::new(
                "the graph has a loop, so its operators must run in the order listed",
            ));
        }
        let steps = steps_of(order);
        for &operator in order {
            if let Some(source) = self.sources(operator).find(|source| steps[source.0] > steps[operator.0]) {
                let (reader, writer) = (&operators[operator.0].name, &operators[source.0].name);
                return Err(Violation::new(format_args!(
                    "`{reader}` runs before `{writer}`, whose output it reads"
                )));
            }
        }
        Ok(())
    }

    /// The arena's tensors under a valid order. An operator's inputs and outputs never share bytes.
    pub(crate) fn lifetimes(&self, order: &[OperatorId]) -> Vec<Lifetime> {
        let steps = steps_of(order);
        let lifetime = |(index, &bytes): (usize, &u64)| {
            let first = self.producers[index].map_or(0, |producer| steps[producer.0]);
            let last = match self.graph.tensors[index].role {
                role if role.lives_to_end() => order.len().saturating_sub(1),
                _ => self.readers[index].iter().map(|reader| steps[reader.0]).max().unwrap_or(first),
            };
            Lifetime { tensor: TensorId(index), bytes, first, last }
        };
        self.bytes.iter().enumerate().filter(|&(_, &bytes)| bytes > 0).map(lifetime).collect()
    }

    /// The bytes that are live at each step.
    pub(in crate::plan) fn loads(&self, order: &[OperatorId]) -> Vec<u64> {
        let mut changes = vec![0_i64; order.len().max(1) + 1];
        for Lifetime { bytes, first, last, .. } in self.lifetimes(order) {
            changes[first] += bytes.cast_signed();
            changes[last + 1] -= bytes.cast_signed();
        }
        let running = changes.iter().take(order.len()).scan(0, |load, change| {
            *load += change;
            Some(load.cast_unsigned())
        });
        running.collect()
    }

    pub(crate) fn peak_bytes(&self, order: &[OperatorId]) -> u64 {
        self.loads(order).into_iter().max().unwrap_or(0)
    }

    pub(in crate::plan) fn weight_bytes(&self) -> u64 {
        let weights = self.graph.tensors.iter().filter(|tensor| tensor.role == Role::Weight);
        weights.filter_map(|tensor| tensor.bytes()).sum()
    }
}

/// By operator, its step in an order.
pub(in crate::plan) fn steps_of(order: &[OperatorId]) -> Vec<usize> {
    let mut steps = vec![0; order.len()];
    for (step, operator) in order.iter().enumerate() {
        steps[operator.0] = step;
    }
    steps
}
