//! A network's operators and the tensors between them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A position in [`Graph::tensors`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TensorId(pub(crate) usize);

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
    /// By type, the operators that depend only on constants and shapes, and so never run.
    #[serde(default)]
    pub(crate) folded: BTreeMap<String, usize>,
}

impl Graph {
    pub(crate) const MOST_OPERATORS: usize = 200_000;

    pub(crate) fn add_tensor(&mut self, tensor: Tensor) -> TensorId {
        self.tensors.push(tensor);
        TensorId(self.tensors.len() - 1)
    }

    pub(crate) fn uncosted(&self) -> BTreeMap<String, usize> {
        let mut counts = self.folded.clone();
        for operator in self.operators.iter().filter(|operator| operator.layer.is_none()) {
            *counts.entry(operator.operator_type.clone()).or_default() += 1;
        }
        counts
    }
}
