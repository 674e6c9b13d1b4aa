//! Networks: their layers as loop nests, and the graph of their operators and tensors.
//!
//! ```
//! use tileplan::workload::Layer;
//!
//! assert_eq!(Layer::matmul(128, 384, 1536).macs(), 75_497_472);
//! ```

mod graph;
mod layer;
mod precision;
mod settings;
mod validate;

use std::collections::BTreeMap;

pub(crate) use graph::{Graph, Operator, Role, Tensor, TensorId};
pub use layer::{Dim, Layer, Operand, Window};
pub(crate) use layer::{DimId, Relevance};
pub use precision::Precision;
pub use settings::Settings;

use crate::Error;

/// A layer under the name that its file gives it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NamedLayer {
    /// The name; a file may give several layers the same one.
    pub name: String,
    /// The loop nest.
    pub layer: Layer,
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
