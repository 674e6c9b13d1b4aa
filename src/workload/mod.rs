//! Networks: their layers as loop nests, and the graph of their operators and tensors.
//!
//! ```
//! use tileplan::workload::Layer;
//!
//! assert_eq!(Layer::matmul(128, 384, 1536).macs(), 75_497_472);
//! ```

mod behaviour;
mod graph;
mod layer;
mod network;
mod precision;
mod settings;
mod validate;

pub(crate) use behaviour::{Access, Behaviour, Class, Sharing, TensorId, Transfer, Work};
pub(crate) use graph::{Graph, Operator, Role, Tensor};
pub use layer::{Dim, Layer, Operand, Window};
pub(crate) use layer::{DimId, Relevance};
pub(crate) use network::InZigZag;
pub use network::{NamedLayer, Workload};
pub use precision::Precision;
pub use settings::Settings;
