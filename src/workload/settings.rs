//! What a network's file leaves open.

use std::collections::BTreeMap;

use super::precision::Precision;

/// How to read a network.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The lengths of an ONNX model's symbolic dimensions.
    pub dims: BTreeMap<String, u64>,
    /// The contents of an ONNX model's scalars, such as the condition of a branch.
    pub values: BTreeMap<String, f64>,
    /// The shapes of an ONNX model's tensors, where they depend on the data.
    pub shapes: BTreeMap<String, Vec<u64>>,
    /// Bit widths for all layers.
    pub precision: Precision,
    /// Keeps an ONNX model's operators and tensors as the file has them, sized by their element types.
    pub(crate) uses_element_types: bool,
}

impl Settings {
    /// The same settings with one more symbolic dimension bound.
    #[must_use]
    pub fn with_dim(mut self, name: &str, length: u64) -> Self {
        self.dims.insert(name.into(), length);
        self
    }

    /// The same settings with one more scalar fixed. A condition is 0 or 1.
    #[must_use]
    pub fn with_value(mut self, tensor: &str, value: f64) -> Self {
        self.values.insert(tensor.into(), value);
        self
    }

    /// The same settings with one more shape fixed.
    #[must_use]
    pub fn with_shape(mut self, tensor: &str, shape: &[u64]) -> Self {
        self.shapes.insert(tensor.into(), shape.into());
        self
    }

    /// The first flag that only an ONNX model can take, as it was given.
    pub(crate) fn onnx_flag(&self) -> Option<String> {
        let first = [
            ("--dim", self.dims.keys().next()),
            ("--value", self.values.keys().next()),
            ("--shape", self.shapes.keys().next()),
        ];
        first.into_iter().find_map(|(flag, name)| Some(format!("{flag} {}", name?)))
    }

    /// The same settings with other bit widths.
    #[must_use]
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}
