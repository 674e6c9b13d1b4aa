//! What a network's file leaves open.

use std::collections::BTreeMap;

use super::precision::Precision;

/// How to read a network.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The lengths of an ONNX model's symbolic dimensions.
    pub dims: BTreeMap<String, u64>,
    /// Bit widths for all layers.
    pub precision: Precision,
    /// Sizes an ONNX model's tensors by their element types, not by the layers' widths.
    pub(crate) uses_element_types: bool,
}

impl Settings {
    /// The same settings with one more symbolic dimension bound.
    #[must_use]
    pub fn with_dim(mut self, name: &str, length: u64) -> Self {
        self.dims.insert(name.into(), length);
        self
    }

    /// The same settings with other bit widths.
    #[must_use]
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}
