//! Makes a layer's problem from what a mapping file asks for it, and one problem from another.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::hardware::{Hardware, MemoryOperand};
use super::model::plain::may_need_fallback;
use super::model::spatial::{Rules, have_equal_rules};
use super::problem::{Objective, Pad, Pins, Problem, Revision, Spatial, SpatialMapping, Timing, can_bypass};
use super::settings::Bypass;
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
            max_latency: None,
            timing: Timing::default(),
            replay: false,
            pad: Pad::default(),
            even: false,
            bypass: Bypass::Declared.pairs(&hardware)?,
            revision: Revision::CURRENT,
            lpf_limit: Problem::DEFAULT_LPF_LIMIT,
            layer: layer.clone(),
            hardware,
            whole_hardware: None,
            memory_operands: self.memory_operands,
            spatial_mappings: Vec::new(),
            requested_mapping: self.spatial_mapping.clone(),
            fixed_axes: None,
            spatial_hints: self.spatial_hints.clone(),
            pins: self.pins.clone(),
            keeps_orderings: false,
            notes: Vec::new(),
            start: None,
        };
        problem.fit_request()?;
        Ok(problem)
    }
}

impl Problem {
    /// Lists the unrollings of `--spatial given`.
    fn fit_request(&mut self) -> Result<(), Error> {
        self.validate_parts()?;
        let (rules, request) = (Rules::new(self), &self.requested_mapping);
        let mut notes = Vec::new();
        let fitted = rules.fit(request, &mut notes);
        let generated = rules.generate(fitted.clone(), request);
        let listed = generated.into_iter().map(|unrolling| rules.shrink(unrolling, request, &mut notes));
        let listed = listed.unique().map(|unrolling| unrolling.named(self)).collect();
        let mut fixed = rules.shrink(fitted, request, &mut notes).named(self);
        fixed.retain(|axis, _| request.contains_key(axis));
        self.fixed_axes = (fixed.len() < self.hardware.axes.len()).then_some(fixed);
        self.spatial_mappings = listed;
        self.notes = notes.into_iter().unique().collect();
        Ok(())
    }

    /// The same request and settings for another nest with the same operands, such as a band of this one.
    pub(crate) fn with_layer(&self, layer: Layer) -> Result<Self, Error> {
        let mut problem = Self { layer, start: None, ..self.clone() };
        problem.fit_request()?;
        Ok(problem)
    }

    /// The same layer and unrollings on an edited copy of the hardware. Less room there never adds
    /// a plan, so the generated axes are searched only if they would be on the whole hardware.
    pub(crate) fn on_hardware(&self, hardware: Arc<Hardware>) -> Self {
        let whole = self.whole_hardware.as_ref().unwrap_or(&self.hardware);
        Self {
            whole_hardware: (!have_equal_rules(self, [whole, &hardware])).then(|| whole.clone()),
            fixed_axes: self.fixed_axes.clone().filter(|_| may_need_fallback(self)),
            bypass: self.bypass.iter().filter(|pair| can_bypass(&hardware, pair)).cloned().collect(),
            hardware,
            start: None,
            ..self.clone()
        }
    }
}
