//! A network's operators and the tensors between them.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::behaviour::{Access, Behaviour, TensorId};
use super::layer::Layer;
use crate::Error;

/// Where a tensor comes from and how long it must stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    /// There before the first operator runs.
    Input,
    /// Made by one operator, and needed until the last that reads it.
    Activation,
    /// Made by one operator, and needed after the last.
    Output,
    /// Known before the network runs, and kept outside the arena.
    Weight,
    /// There before the first operator runs, and needed after the last.
    InputOutput,
    /// The keys or values of earlier positions. They lie at the start of a `Cache`.
    Past,
    /// Keys or values, kept outside the arena. One operator appends to them in place.
    Cache,
}

impl Role {
    /// Whether no operator writes it.
    pub(crate) fn is_given(self) -> bool {
        matches!(self, Self::Input | Self::InputOutput | Self::Weight | Self::Past)
    }

    pub(crate) fn is_in_arena(self) -> bool {
        !matches!(self, Self::Weight | Self::Past | Self::Cache)
    }

    /// Whether it is needed after the last operator.
    pub(crate) fn lives_to_end(self) -> bool {
        matches!(self, Self::Output | Self::InputOutput | Self::Cache)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Tensor {
    pub(crate) name: String,
    pub(crate) role: Role,
    /// Absent if it is unknown.
    pub(crate) shape: Option<Vec<u64>>,
    /// Of one element.
    pub(crate) bits: u32,
}

impl Tensor {
    /// At most `u64::MAX`. `None` if the shape is unknown.
    pub(crate) fn elements(&self) -> Option<u64> {
        Some(self.shape.as_ref()?.iter().copied().fold(1, u64::saturating_mul))
    }

    /// Densely packed, and at most `u64::MAX`. `None` if the shape is unknown.
    pub(crate) fn bytes(&self) -> Option<u64> {
        let lengths = self.shape.as_ref()?.iter().map(|&length| u128::from(length));
        let bits = lengths.fold(u128::from(self.bits), u128::saturating_mul);
        Some(u64::try_from(bits.div_ceil(8)).unwrap_or(u64::MAX))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Operator {
    pub(crate) name: String,
    pub(crate) operator_type: String,
    /// Its position among the workload's layers, if it has a cost.
    pub(crate) layer: Option<usize>,
    pub(crate) inputs: Vec<TensorId>,
    pub(crate) outputs: Vec<TensorId>,
}

/// The operators and their tensors. The operators can run in this order, which is the file's if
/// that can run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NetworkGraph")]
pub(crate) struct Graph {
    pub(crate) operators: Vec<Operator>,
    pub(crate) tensors: Vec<Tensor>,
    /// By operator. It is empty if the graph has only layers, and in the results of version 0.1.0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) behaviours: Vec<Behaviour>,
    /// Whether the operators must run in the order listed, because some are the body of a loop.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) keeps_order: bool,
    /// By type, operators that never run. The results of version 0.1.0 count them as uncosted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) folded: BTreeMap<String, usize>,
}

impl Graph {
    pub(crate) const MOST_OPERATORS: usize = 200_000;

    pub(crate) fn add_tensor(&mut self, tensor: Tensor) -> TensorId {
        self.tensors.push(tensor);
        TensorId(self.tensors.len() - 1)
    }

    /// Of the operator at this position.
    pub(crate) fn behaviour(&self, position: usize) -> &Behaviour {
        static UNKNOWN: Behaviour = Behaviour::UNKNOWN;
        self.behaviours.get(position).unwrap_or(&UNKNOWN)
    }

    /// The tensors behind the operands of `layer`, which is that of the operator at this position.
    /// In a graph of layers only, an operator's inputs are its layer's, and a tensor's axes are the
    /// indices of each operand that has as many.
    pub(crate) fn operands(&self, position: usize, layer: &Layer) -> Option<[Access; 3]> {
        if !self.behaviours.is_empty() {
            return self.behaviour(position).operands.clone();
        }
        let operator = &self.operators[position];
        let (&[output], &[first, second]) = (&operator.outputs[..], &operator.inputs[..]) else {
            return None;
        };
        let access = |operand: usize| {
            let (tensor, indices) = ([output, first, second][operand], &layer.operands[operand].indices);
            let rank = self.tensors[tensor.0].shape.as_ref().map_or(0, Vec::len);
            let loops = (0..rank).map(|axis| (rank == indices.len()).then(|| indices[axis].clone()));
            Access { tensor, loops: loops.collect() }
        };
        Some(std::array::from_fn(access))
    }

    /// Refuses behaviours that do not belong to this graph, as a stored result may have.
    pub(crate) fn validate_behaviours(&self) -> Result<(), Error> {
        if !self.behaviours.is_empty() && self.behaviours.len() != self.operators.len() {
            return Err(Error::input("there must be one behaviour for each operator"));
        }
        for (position, (operator, behaviour)) in self.operators.iter().zip(&self.behaviours).enumerate() {
            let own: FxHashSet<_> = operator.inputs.iter().chain(&operator.outputs).collect();
            let is_own = |tensor| own.contains(&tensor);
            let is_earlier_layer = |host: usize| host < position && self.operators[host].layer.is_some();
            let host = behaviour.work.as_ref().and_then(|work| work.rides_on);
            if behaviour.repeats == 0
                || !behaviour.tensors().all(is_own)
                || !host.is_none_or(is_earlier_layer)
            {
                let fault = Error::input("its behaviour does not fit its place in the graph");
                return Err(fault.in_field(format_args!("operator `{}`", operator.name)));
            }
        }
        Ok(())
    }

    /// Of all keys and values, with the positions that this run appends.
    pub(crate) fn cache_bytes(&self) -> u64 {
        let caches = self.tensors.iter().filter(|tensor| tensor.role == Role::Cache);
        caches.filter_map(Tensor::bytes).fold(0, u64::saturating_add)
    }

    /// By type, the operators that are not layers.
    pub(crate) fn uncosted(&self) -> BTreeMap<String, usize> {
        self.count_by_type(self.folded.clone(), |_| true)
    }

    /// By type, the operators that are not layers and whose work is unknown too.
    pub(crate) fn left_out(&self) -> BTreeMap<String, usize> {
        self.count_by_type(BTreeMap::new(), |behaviour| behaviour.work.is_none())
    }

    /// By type, those of [`Self::left_out`] that may hold products, so that the count of MACs is too low.
    pub(crate) fn products_left_out(&self) -> BTreeMap<String, usize> {
        self.count_by_type(BTreeMap::new(), |behaviour| behaviour.hides_products)
    }

    fn count_by_type(
        &self,
        mut counts: BTreeMap<String, usize>,
        is_counted: fn(&Behaviour) -> bool,
    ) -> BTreeMap<String, usize> {
        for (position, operator) in self.operators.iter().enumerate() {
            if operator.layer.is_none() && is_counted(self.behaviour(position)) {
                *counts.entry(operator.operator_type.clone()).or_default() += 1;
            }
        }
        counts
    }
}
