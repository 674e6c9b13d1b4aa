//! What an operator does, as far as its cost and its buffers depend on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A position in a graph's list of tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TensorId(pub(crate) usize);

/// The kinds of work that are not products. Each takes its own number of passes over the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Class {
    /// Nothing is computed or moved: a reshape, or a transposition that a layer does as it reads or writes.
    View,
    /// Elements are only moved: a gather, a slice, a concatenation, or the append to a cache.
    Copy,
    /// A bias, a scale, a requantisation, a simple activation, or arithmetic on several tensors.
    Elementwise,
    /// `Gelu`, `Sigmoid`, `Tanh` and the like.
    Transcendental,
    /// A rotary position embedding.
    Rotary,
    Softmax,
    Norm,
    /// Pooling, reductions and resizing.
    Reduction,
}

/// Elements of a tensor that are read or written in one run of an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Transfer {
    pub(crate) tensor: TensorId,
    pub(crate) elements: u64,
}

/// What one run of an operator does beside the loop nest of its layer, if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Work {
    pub(crate) class: Class,
    /// The elements of one pass.
    pub(crate) elements: u64,
    /// All that it fetches. What arrives straight from the layer of `rides_on` is not listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) reads: Vec<Transfer>,
    /// All that it stores. The output that takes the place of that layer's own is not listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) writes: Vec<Transfer>,
    /// The position of the operator to whose layer's output it is applied, as that output leaves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rides_on: Option<usize>,
}

/// Whether an operator's first output may lie on the bytes of an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Sharing {
    #[default]
    None,
    /// It is the first input, byte for byte.
    View,
    /// Each element depends only on the elements at its own index, so it may overwrite any input
    /// of its own shape and width that nothing reads later.
    InPlace,
}

/// The tensor behind an operand of a layer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Access {
    pub(crate) tensor: TensorId,
    /// By axis of the tensor, the loop or window that indexes this axis and no other, if there is one.
    pub(crate) loops: Vec<Option<String>>,
}

/// The default is an operator that runs once, and of which nothing else is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Behaviour {
    /// How often it runs: the steps of a recurrence, times the trips of the loops around it.
    #[serde(skip_serializing_if = "is_one")]
    pub(crate) repeats: u64,
    /// For a layer, its bias and the scales of its weights. Any other operator without it is left out
    /// of the costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) work: Option<Work>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) sharing: Sharing,
    /// For a layer, in the order of its operands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) operands: Option<[Access; 3]>,
    /// For other operators, by input and by its axis: the axis of the first output of which any part
    /// needs only the same part of this one. The axis of a softmax has none, and neither has one that
    /// is broadcast or reshaped. An empty list says that the operator cannot be cut at all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) axes: Vec<Vec<Option<usize>>>,
    /// Of one run of its layer, the MACs that a causal mask or a window discards. They are costed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) masked_macs: u64,
    /// Whether it may hold products that no layer stands for.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) hides_products: bool,
}

fn is_one(count: &u64) -> bool {
    *count == 1
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Behaviour {
    pub(crate) const UNKNOWN: Self = Self {
        repeats: 1,
        work: None,
        sharing: Sharing::None,
        operands: None,
        axes: Vec::new(),
        masked_macs: 0,
        hides_products: false,
    };

    /// Every tensor that it names.
    pub(crate) fn tensors(&self) -> impl Iterator<Item = TensorId> {
        let moved = self.work.iter().flat_map(|work| work.reads.iter().chain(&work.writes));
        let operands = self.operands.iter().flatten().map(|access| access.tensor);
        moved.map(|transfer| transfer.tensor).chain(operands)
    }
}

impl Default for Behaviour {
    fn default() -> Self {
        Self::UNKNOWN
    }
}
