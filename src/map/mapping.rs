//! A mapping file: what the user asks for, by layer name or operator type.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::hardware::{Hardware, MemoryOperand};
use super::problem::{Pins, Problem, SpatialMapping};
use super::request::Request;
use crate::Error;
use crate::error::suggestion;
use crate::workload::{Layer, NamedLayer};

pub(crate) const DEFAULT_ENTRY: &str = "default";
/// Of the names in one note.
const MOST_NAMED: usize = 20;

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
    /// By name, in the file's order.
    pub(crate) entries: IndexMap<String, Entry>,
    /// What the reader found, for the user to see.
    pub(crate) notes: Vec<String>,
    /// It was written for any network, so an entry or hint that one has no use for is no slip.
    pub(crate) is_built_in: bool,
}

impl Default for Mapping {
    fn default() -> Self {
        let entry = Entry { name: DEFAULT_ENTRY.into(), ..Entry::default() };
        Self { entries: [(entry.name.clone(), entry)].into(), notes: Vec::new(), is_built_in: true }
    }
}

/// The name of the entry for one of the layers that share a name, counted from 1.
pub(crate) fn numbered(name: &str, occurrence: usize) -> String {
    format!("{name}#{occurrence}")
}

/// For each name, how many times it has occurred up to there.
pub(crate) fn occurrences<'a>(names: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let mut counts = FxHashMap::default();
    names.map(|name| *counts.entry(name).and_modify(|count| *count += 1).or_insert(1)).collect()
}

/// The names of the entries that a layer may take, of which the first that exists counts.
fn entry_names(named: &NamedLayer, occurrence: Option<usize>) -> impl Iterator<Item = String> {
    let own = occurrence.map(|occurrence| numbered(&named.name, occurrence)).into_iter();
    let names = [Some(&named.name), named.in_zigzag.name.as_ref(), Some(&named.layer.operator_type)];
    own.chain(names.into_iter().flatten().cloned())
}

impl Mapping {
    fn entry(&self, layer: &NamedLayer, occurrence: Option<usize>) -> Result<&Entry, Error> {
        let default = || self.entries.values().find(|entry| entry.name.eq_ignore_ascii_case(DEFAULT_ENTRY));
        let own = entry_names(layer, occurrence).find_map(|name| self.entries.get(&name));
        own.or_else(|| self.entries.get(DEFAULT_ENTRY)).or_else(default).ok_or_else(|| {
            Error::input(format_args!("the mapping has no entry for it; add one named `{DEFAULT_ENTRY}`"))
        })
    }

    /// The mapping as it applies to a whole network, and the notes of the hardware and mapping files.
    ///
    /// An entry that spells an operator type in another letter case stands for that type, unless
    /// it names a layer or another entry has the exact spelling.
    pub(crate) fn for_network(&self, layers: &[NamedLayer], hardware: &Hardware) -> (Self, Vec<String>) {
        let counted = || layers.iter().zip(occurrences(layers.iter().map(|layer| layer.name.as_str())));
        let known: FxHashSet<String> =
            counted().flat_map(|(layer, count)| entry_names(layer, Some(count))).collect();
        let kinds = layers.iter().map(|named| &named.layer.operator_type).unique().collect_vec();
        let (mut mapping, mut unmatched) = (self.clone(), Vec::new());
        let mut notes = [&hardware.notes[..], &self.notes].concat();
        for entry in self.entries.values() {
            let name = &entry.name;
            if known.contains(name) || name.eq_ignore_ascii_case(DEFAULT_ENTRY) {
                continue;
            }
            match kinds
                .iter()
                .find(|&&kind| kind.eq_ignore_ascii_case(name) && !mapping.entries.contains_key(kind))
            {
                Some(&kind) => {
                    notes.push(format!("the mapping's entry `{name}` is taken for the operator type `{kind}`; ZigZag would not"));
                    mapping.entries.insert(kind.clone(), entry.clone());
                }
                None => unmatched.push(name),
            }
        }
        if !unmatched.is_empty() && !self.is_built_in {
            let choices = layers.iter().map(|layer| &layer.name).chain(kinds).collect_vec();
            notes.push(unmatched_note(&unmatched, &choices));
        }
        let mut users = BTreeMap::<&str, (&Entry, Vec<&Layer>)>::new();
        for (named, count) in counted() {
            if let Ok(entry) = mapping.entry(named, Some(count)) {
                users.entry(&entry.name).or_insert((entry, Vec::new())).1.push(&named.layer);
            }
        }
        let all = layers.iter().map(|named| &named.layer).collect_vec();
        let ignored = users.values().flat_map(|(entry, users)| match self.is_built_in {
            true => {
                Entry { spatial_hints: IndexMap::new(), ..(*entry).clone() }.ignored_parts(&all, hardware)
            }
            false => entry.ignored_parts(users, hardware),
        });
        notes.extend(ignored.take(MOST_NAMED));
        (mapping, notes)
    }
}

fn unmatched_note(names: &[&String], choices: &[&String]) -> String {
    let with_nearest = |name: &&String| match suggestion(name, choices) {
        nearest if nearest.ends_with('?') => format!("`{name}` ({nearest})"),
        _ => format!("`{name}`"),
    };
    let listed = names.iter().take(MOST_NAMED).map(with_nearest).join(", ");
    let rest =
        if names.len() > MOST_NAMED { format!(", ... ({} in all)", names.len()) } else { String::new() };
    format!("these mapping entries match no layer and no operator type: {listed}{rest}")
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

    /// Notes on the axes, loops and operands that the entry names in vain.
    fn ignored_parts(&self, layers: &[&Layer], hardware: &Hardware) -> Vec<String> {
        let is_axis = |name: &&String| hardware.axes.iter().any(|axis| &&axis.name == name);
        let is_loop = |name: &&String| layers.iter().any(|layer| layer.dim_id(name).is_some());
        let is_operand = |name: &&String| {
            layers.iter().flat_map(|layer| &layer.operands).any(|operand| &&operand.name == name)
        };
        let axes = self.spatial_mapping.keys().chain(self.spatial_hints.keys());
        let unrolled =
            self.spatial_mapping.values().flatten().filter(|(_, size)| *size > 1).map(|(dim, _)| dim);
        let pinned = self.pins.innermost.iter().chain(&self.pins.outermost).map(|pin| &pin.dim);
        let loops = unrolled.chain(self.spatial_hints.values().flatten()).chain(pinned);
        let parts = [
            ("the array has no axis", axes.unique().filter(|name| !is_axis(name)).collect_vec()),
            ("its layers have no loop", loops.unique().filter(|name| !is_loop(name)).collect()),
            (
                "its layers have no operand",
                self.memory_operands.keys().filter(|name| !is_operand(name)).collect(),
            ),
        ];
        let note = |(lack, names): (&str, Vec<&String>)| {
            let listed = names.iter().take(MOST_NAMED).map(|name| format!("`{name}`")).join(" or ");
            format!("part of the mapping's entry `{}` is ignored: {lack} {listed}", self.name)
        };
        parts.into_iter().filter(|(_, names)| !names.is_empty()).map(note).collect()
    }

    fn problem(&self, layer: &Layer, hardware: Arc<Hardware>) -> Result<Problem, Error> {
        let request = Request {
            memory_operands: self.link(layer),
            spatial_mapping: &self.spatial_mapping,
            spatial_hints: &self.spatial_hints,
            pins: &self.pins,
        };
        request.problem(layer, hardware)
    }
}

impl Problem {
    /// Least latency for a layer, with the unrolling and pins of its entry in `mapping`.
    ///
    /// # Errors
    /// If the mapping has no entry for the layer, or the layer is malformed or past a limit.
    pub fn new(layer: &NamedLayer, hardware: &Hardware, mapping: &Mapping) -> Result<Self, Error> {
        // One layer alone does not say which of several with its name it is.
        let is_only = !mapping.entries.contains_key(&numbered(&layer.name, 2));
        let entry = mapping.entry(layer, is_only.then_some(1));
        let made = entry.and_then(|entry| entry.problem(&layer.layer, Arc::new(hardware.clone())));
        made.map_err(|error| error.in_field(format_args!("layer {}", layer.name)))
    }

    /// [`Self::new`] for each layer. Equal layers share the work of generating unrollings.
    pub(crate) fn for_layers(
        layers: &[NamedLayer],
        hardware: &Hardware,
        mapping: &Mapping,
    ) -> Result<Vec<(String, Self)>, Error> {
        let hardware = Arc::new(hardware.clone());
        let mut distinct = BTreeMap::<(&str, u64), Vec<Self>>::new();
        let mut problem_of = |named: &NamedLayer, occurrence| {
            let entry = mapping.entry(named, Some(occurrence))?;
            let alike = distinct.entry((&entry.name, named.layer.macs())).or_default();
            if let Some(problem) = alike.iter().find(|problem| problem.layer == named.layer) {
                return Ok(problem.clone());
            }
            let problem = entry.problem(&named.layer, hardware.clone())?;
            alike.push(problem.clone());
            Ok(problem)
        };
        let named = |(layer, occurrence): (&NamedLayer, usize)| {
            let in_layer = |error: Error| error.in_field(format_args!("layer {}", layer.name));
            Ok((layer.name.clone(), problem_of(layer, occurrence).map_err(in_layer)?))
        };
        layers.iter().zip(occurrences(layers.iter().map(|layer| layer.name.as_str()))).map(named).collect()
    }
}
