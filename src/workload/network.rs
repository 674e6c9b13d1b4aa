//! A network as read from a file.

use std::collections::BTreeMap;

use super::graph::Graph;
use super::layer::Layer;
use crate::Error;

/// A layer under the name that its file gives it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NamedLayer {
    /// The name; a file may give several layers the same one.
    pub name: String,
    /// The loop nest.
    pub layer: Layer,
    /// What ZigZag calls its id: the `id` in YAML, and in ONNX the position of its node in the graph.
    pub id: u64,
    pub(crate) repeats: u64,
    pub(crate) in_zigzag: InZigZag,
}

/// Where ZigZag reads a node of an ONNX model in another way.
#[derive(Clone, Debug, Default)]
pub(crate) struct InZigZag {
    /// Its name there, if that differs.
    pub(crate) name: Option<String>,
    /// Whether its `FX` there is `FY` here, and the other way round.
    pub(crate) crosses_taps: bool,
    /// Whether its `D` and `I` there are `K` and `W` here, and the other way round.
    pub(crate) is_mirrored: bool,
}

impl NamedLayer {
    pub(crate) fn new(name: String, layer: Layer) -> Self {
        Self { name, layer, id: 0, repeats: 1, in_zigzag: InZigZag::default() }
    }

    /// How often the layer runs: the steps of a recurrence, times the trips of the loops around it.
    pub fn repeats(&self) -> u64 {
        self.repeats
    }
}

/// A network as read from a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Workload {
    /// The file's name without folders and extension.
    pub name: String,
    /// The operators that have a cost, in file order.
    pub layers: Vec<NamedLayer>,
    /// What the reader assumed, for the user to see.
    pub notes: Vec<String>,
    pub(crate) graph: Graph,
    /// Why some tensors of the graph have no size. No layer depends on them.
    pub(crate) unknown_shape: Option<Error>,
}

impl Workload {
    pub(crate) fn new(layers: Vec<NamedLayer>, graph: Graph, notes: Vec<String>) -> Self {
        Self { name: String::new(), layers, notes, graph, unknown_shape: None }
    }

    /// Multiply-accumulates of all layers, each as often as it runs.
    pub fn macs(&self) -> u64 {
        let each = self.layers.iter().map(|named| named.layer.macs().saturating_mul(named.repeats()));
        each.fold(0, u64::saturating_add)
    }

    /// How many operators of each type are not layers, and so cost nothing.
    pub fn uncosted(&self) -> BTreeMap<String, usize> {
        self.graph.uncosted()
    }

    /// The shape of a tensor that is read or written when the network runs, if it is known.
    pub fn shape_of(&self, tensor: &str) -> Option<&[u64]> {
        self.graph.tensors.iter().find(|known| known.name == tensor)?.shape.as_deref()
    }

    /// A sentence that counts the operators that cost nothing, if there are any.
    pub(crate) fn uncosted_note(&self) -> Option<String> {
        let counts = self.uncosted();
        let kinds: Vec<_> = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        let total: usize = counts.values().sum();
        let subject = if total == 1 { "operator is" } else { "operators are" };
        (total > 0).then(|| format!("{total} {subject} not costed: {}", kinds.join(", ")))
    }
}
