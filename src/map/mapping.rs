//! A mapping file: what the user asks for, by layer name or operator type.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::hardware::{Hardware, MemoryOperand};
use super::problem::{Pins, Problem, SpatialMapping};
use super::request::Request;
use crate::Error;
use crate::workload::{Layer, NamedLayer};

const DEFAULT_ENTRY: &str = "default";

#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) spatial_mapping: SpatialMapping,
    pub(crate) spatial_hints: IndexMap<String, Vec<String>>,
    /// By the layer's name for an operand.
    pub(crate) memory_operands: IndexMap<String, MemoryOperand>,
    pub(crate) pins: Pins,
}

/// Requested unrollings, hints and pinned loop orders. The default requests nothing.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub(crate) entries: Vec<Entry>,
}

impl Default for Mapping {
    fn default() -> Self {
        Self { entries: vec![Entry { name: DEFAULT_ENTRY.into(), ..Entry::default() }] }
    }
}

impl Mapping {
    pub(crate) fn entry(&self, NamedLayer { name, layer, .. }: &NamedLayer) -> Result<&Entry, Error> {
        let loosely = |key: &str| self.entries.iter().find(|entry| entry.name.eq_ignore_ascii_case(key));
        let by_name = self.entries.iter().find(|entry| &entry.name == name);
        by_name.or_else(|| loosely(&layer.operator_type)).or_else(|| loosely(DEFAULT_ENTRY)).ok_or_else(
            || Error::input(format_args!("the mapping has no entry for it; add one named `{DEFAULT_ENTRY}`")),
        )
    }

    /// What the entries in use ask for in vain, since it is probably a slip.
    pub(crate) fn unused_requests(&self, layers: &[NamedLayer], hardware: &Hardware) -> Vec<String> {
        let is_dim = |name: &str| layers.iter().any(|named| named.layer.dim_id(name).is_some());
        let used =
            layers.iter().flat_map(|layer| self.entry(layer)).unique_by(|entry| &entry.name).collect_vec();
        let axes = used.iter().flat_map(|entry| entry.spatial_mapping.keys());
        let axes = axes.filter(|&name| hardware.axes.iter().all(|axis| &axis.name != name));
        let loops = used.iter().flat_map(|entry| entry.spatial_mapping.values().flatten());
        let pins = used.iter().flat_map(|entry| entry.pins.innermost.iter().chain(&entry.pins.outermost));
        let dims = loops.filter(|(_, size)| *size > 1).map(|(dim, _)| dim).chain(pins.map(|pin| &pin.dim));
        let axes =
            axes.unique().map(|name| format!("the mapping's axis {name} is ignored: the array has none"));
        let dims = dims.unique().filter(|name| !is_dim(name));
        axes.chain(dims.map(|name| format!("the mapping's loop {name} is ignored: no layer has one")))
            .collect()
    }
}

impl Entry {
    /// `I` goes to `I1` and `W` to `I2`, unless the entry links them otherwise.
    fn link(&self, layer: &Layer) -> [MemoryOperand; 3] {
        use MemoryOperand::{I1, I2, O};
        let [output, first, second] =
            [0, 1, 2].map(|index| self.memory_operands.get(&layer.operands[index].name).copied());
        let other = |input| if input == I1 { I2 } else { I1 };
        let is_weight_first = layer.operands[1].name == "W" || layer.operands[2].name == "I";
        let first = first.or(second.map(other)).unwrap_or(if is_weight_first { I2 } else { I1 });
        [output.unwrap_or(O), first, second.unwrap_or(other(first))]
    }
}

impl Problem {
    /// Least latency for a layer, with the unrolling and pins of its entry in `mapping`.
    ///
    /// # Errors
    /// If the mapping has no entry for the layer, or the layer is malformed or past a limit.
    pub fn new(layer: &NamedLayer, hardware: &Hardware, mapping: &Mapping) -> Result<Self, Error> {
        let made = mapping
            .entry(layer)
            .and_then(|entry| Self::with_entry(&layer.layer, Arc::new(hardware.clone()), entry));
        made.map_err(|error| error.in_field(format_args!("layer {}", layer.name)))
    }

    /// [`Self::new`] for each layer. Equal layers share the work of generating unrollings.
    pub(crate) fn for_layers(
        layers: &[NamedLayer],
        hardware: &Hardware,
        mapping: &Mapping,
    ) -> Result<Vec<(String, Self)>, Error> {
        let hardware = Arc::new(hardware.clone());
        let mut distinct: Vec<(&Entry, Self)> = Vec::new();
        let mut problem_of = |named: &NamedLayer| {
            let entry = mapping.entry(named)?;
            let is_same = |(other, problem): &&(&Entry, Self)| {
                std::ptr::eq(*other, entry) && problem.layer == named.layer
            };
            if let Some((_, problem)) = distinct.iter().find(is_same) {
                return Ok(problem.clone());
            }
            let problem = Self::with_entry(&named.layer, hardware.clone(), entry)?;
            distinct.push((entry, problem.clone()));
            Ok(problem)
        };
        let in_layer = |error: Error, name: &str| error.in_field(format_args!("layer {name}"));
        let named = |layer: &NamedLayer| {
            Ok((layer.name.clone(), problem_of(layer).map_err(|error| in_layer(error, &layer.name))?))
        };
        layers.iter().map(named).collect()
    }

    fn with_entry(layer: &Layer, hardware: Arc<Hardware>, entry: &Entry) -> Result<Self, Error> {
        let request = Request {
            memory_operands: entry.link(layer),
            spatial_mapping: &entry.spatial_mapping,
            spatial_hints: &entry.spatial_hints,
            pins: &entry.pins,
        };
        request.problem(layer, hardware)
    }
}
