//! Makes a layer's problem from what a mapping file asks for it.

use std::sync::Arc;

use indexmap::IndexMap;

use super::hardware::{Hardware, MemoryOperand};
use super::problem::{Objective, Pins, Problem, Spatial, SpatialMapping};
use super::spatial::Rules;
use crate::Error;
use crate::workload::Layer;

/// What the user asks for one layer.
pub(super) struct Request<'a> {
    pub(super) memory_operands: [MemoryOperand; 3],
    pub(super) spatial_mapping: &'a SpatialMapping,
    pub(super) spatial_hints: &'a IndexMap<String, Vec<String>>,
    pub(super) pins: &'a Pins,
}

impl Request<'_> {
    /// Least latency, with the requested unrolling fitted to the layer and the other axes generated.
    pub(super) fn problem(&self, layer: &Layer, hardware: Arc<Hardware>) -> Result<Problem, Error> {
        let mut problem = Problem {
            objective: Objective::default(),
            spatial: Spatial::default(),
            max_port_cycles: None,
            lpf_limit: Problem::DEFAULT_LPF_LIMIT,
            layer: layer.clone(),
            hardware,
            memory_operands: self.memory_operands,
            spatial_mappings: Vec::new(),
            spatial_hints: self.spatial_hints.clone(),
            pins: self.pins.clone(),
            keeps_orderings: false,
        };
        problem.validate_parts()?;
        let unrollings = Rules::new(&problem).given(self.spatial_mapping);
        problem.spatial_mappings = unrollings.iter().map(|unrolling| unrolling.named(&problem)).collect();
        Ok(problem)
    }
}
