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
    /// Absent if the shape is unknown.
    pub(crate) bytes: Option<u64>,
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

/// The operators, in file order, and their tensors.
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
    pub(crate) fn uncosted(&self) -> BTreeMap<String, usize> {
        let mut counts = self.folded.clone();
        for operator in self.operators.iter().filter(|operator| operator.layer.is_none()) {
            *counts.entry(operator.operator_type.clone()).or_default() += 1;
        }
        counts
    }
}
