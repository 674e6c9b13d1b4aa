//! `--write-mapping`: a mapping file that ZigZag runs, and that reads back to the same plans.
//!
//! Where one entry cannot serve both, the layer's name holds ZigZag's, and `NAME#1` holds ours.

use std::fmt::Write;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::json;

use crate::Outcome;
use crate::map::hardware::MemoryOperand;
use crate::map::mapping::{DEFAULT_ENTRY, numbered, occurrences};
use crate::map::{NamedLoop, Plan, Problem, SpatialMapping};
use crate::workload::{Dim, InZigZag, Layer, NamedLayer};

/// ZigZag's arrays have at most four axes.
const MOST_DIVISION_ORDERS: usize = 24;
const HEADER: &str = "# Unrollings and loop orders from tileplan. ZigZag allocates the memories anew.\n";
const FREEDOMS: &str =
    "# Some plans pad a layer or bypass a memory, which ZigZag cannot. Give tileplan the same flags again.\n";
const NUMBERED_HEADER: &str = "
# ZigZag uses none of the entries from here on. `NAME#N` is for the Nth layer of that name, where
# layers share a name, or ZigZag names or counts their loops otherwise.
";

#[derive(Clone, PartialEq)]
struct Entry {
    unrolling: SpatialMapping,
    /// Innermost first; empty leaves the order open.
    order: Vec<NamedLoop>,
    /// The dimensions whose loops are pinned at any size, since the plan pads them or cuts them into bands.
    resized: Vec<String>,
    links: IndexMap<String, MemoryOperand>,
}

impl Entry {
    /// `whole` is the layer as it was read.
    fn of(problem: &Problem, plan: &Plan, whole: &Layer) -> Self {
        let layer = &problem.layer;
        let output = &layer.operands[Layer::OUTPUT];
        let mut unrolling = plan.spatial_mapping.clone();
        // ZigZag would generate an unrolling for an axis that lists nothing.
        for loops in unrolling.values_mut().filter(|loops| loops.is_empty()) {
            loops.push((output.indices.first().unwrap_or(&layer.dims[0].name).clone(), 1));
        }
        let names = layer.operands.iter().map(|operand| operand.name.clone());
        let is_resized =
            |dim: &&Dim| plan.padded.contains_key(&dim.name) || whole.size_of(&dim.name) != dim.size;
        Self {
            unrolling,
            resized: layer.dims.iter().filter(is_resized).map(|dim| dim.name.clone()).collect(),
            order: plan.temporal_levels.get(&output.name).into_iter().flatten().flatten().cloned().collect(),
            links: names.zip(problem.memory_operands).collect(),
        }
    }

    /// With ZigZag's names for the loops and operands.
    fn translated(&self, layer: &Layer, names: &InZigZag) -> Self {
        let mut entry = Self { resized: Vec::new(), ..self.clone() };
        // ZigZag stops at an order whose loops do not multiply out to what it has left of the layer.
        if !layer.dims.iter().all(|dim| self.is_whole_in_zigzag(dim)) {
            entry.order.clear();
        }
        if names.crosses_taps && layer.size_of("FX") != layer.size_of("FY") {
            entry.swap_loops("FX", "FY");
        }
        if names.is_mirrored {
            entry.swap_loops("D", "K");
            entry.links = self.links.iter().map(|(name, &link)| (swapped(name, "I", "W"), link)).collect();
        }
        entry
    }

    /// ZigZag divides by a fractional unrolling in floating point, so that 75 on 12 leaves it 8
    /// iterations and not 7. The order in which it divides depends on the memories.
    fn is_whole_in_zigzag(&self, dim: &Dim) -> bool {
        let sizes = |loops: &[NamedLoop]| {
            loops.iter().filter(|(name, _)| *name == dim.name).map(|&(_, size)| size as f64).collect_vec()
        };
        let mut factors = self
            .unrolling
            .values()
            .flat_map(|loops| sizes(loops))
            .filter(|&factor| factor > 1.0)
            .collect_vec();
        let (size, greatest) = (dim.size as f64, factors.iter().copied().fold(1.0, f64::max));
        if let Some(position) = factors.iter().position(|&factor| factor == greatest) {
            let earlier: f64 = factors[..position].iter().product();
            factors[position] = size / (size / (greatest * earlier)).ceil() / earlier;
        }
        let iterations: f64 = sizes(&self.order).iter().product();
        let mut orders = factors.iter().permutations(factors.len()).take(MOST_DIVISION_ORDERS);
        orders.all(|order| order.into_iter().fold(size, |left, factor| (left / factor).ceil()) == iterations)
    }

    fn swap_loops(&mut self, one: &str, other: &str) {
        for (dim, _) in self.unrolling.values_mut().flatten().chain(&mut self.order) {
            *dim = swapped(dim, one, other);
        }
    }

    fn write(&self, name: &str, text: &mut String) {
        // JSON's strings and lists are YAML too, and keep any name text.
        _ = writeln!(text, "- name: {}\n  spatial_mapping:", json!(name));
        for (axis, loops) in &self.unrolling {
            let loops = loops.iter().map(|(dim, size)| format!("{dim}, {size}")).collect_vec();
            _ = writeln!(text, "    {}: {}", json!(axis), json!(loops));
        }
        let pin = |(dim, size): &NamedLoop| {
            if self.resized.contains(dim) { json!([dim, "*"]) } else { json!([dim, size]) }
        };
        let order = self.order.iter().filter(|(_, size)| *size > 1).map(pin).collect_vec();
        _ = writeln!(text, "  temporal_ordering: {}", json!(order));
        _ = writeln!(text, "  memory_operand_links: {}", json!(self.links));
    }
}

fn swapped(name: &str, one: &str, other: &str) -> String {
    [(one, other), (other, one)].into_iter().find(|&(from, _)| from == name).map_or(name, |(_, to)| to).into()
}

/// The layers' unrollings and loop orders. The file has no place for the cuts. `network` has the
/// layers as they were read. `None` if no layer has a plan.
pub(crate) fn write_mapping(layers: &[Outcome<Problem>], network: &[NamedLayer]) -> Option<Vec<u8>> {
    let as_read = network.iter().into_group_map_by(|named| named.name.as_str());
    let names = || layers.iter().map(|layer| layer.summary.name.as_deref().unwrap_or_default());
    let same = InZigZag::default();
    let (mut for_zigzag, mut own) = (IndexMap::<&str, Entry>::new(), Vec::new());
    for ((outcome, name), occurrence) in layers.iter().zip(names()).zip(occurrences(names())) {
        let Some(plan) = &outcome.plan else { continue };
        let named = as_read.get(name).and_then(|namesakes| namesakes.get(occurrence - 1));
        let view = named.map_or(&same, |named| &named.in_zigzag);
        let whole = named.map_or(&outcome.problem.layer, |named| &named.layer);
        let entry = Entry::of(&outcome.problem, plan, whole);
        let translated = entry.translated(whole, view);
        let key = view.name.as_deref().unwrap_or(name);
        let shared = for_zigzag.entry(key).or_insert_with(|| translated.clone());
        if *shared != translated {
            // ZigZag gives one entry to all layers of a name, and fits only its unrolling to each.
            shared.order.clear();
        }
        own.push((numbered(name, occurrence), key, entry));
    }
    let mut text = String::from(HEADER);
    if layers
        .iter()
        .flat_map(|layer| &layer.plan)
        .any(|plan| !plan.padded.is_empty() || !plan.bypassed.is_empty())
    {
        text.push_str(FREEDOMS);
    }
    for_zigzag.iter().for_each(|(name, entry)| entry.write(name, &mut text));
    if !for_zigzag.contains_key(DEFAULT_ENTRY) {
        _ = writeln!(text, "- name: {DEFAULT_ENTRY}");
    }
    own.retain(|(_, key, entry)| for_zigzag[key] != *entry);
    if !own.is_empty() {
        text.push_str(NUMBERED_HEADER);
    }
    own.iter().for_each(|(name, _, entry)| entry.write(name, &mut text));
    (!for_zigzag.is_empty()).then(|| text.into_bytes())
}
