//! ZigZag's mapping YAML.

use std::fmt::Write;
use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{choose, iterations, loops, pairs, words};
use crate::formats::document;
use crate::formats::input::Input;
use crate::map::hardware::MemoryOperand;
use crate::map::mapping::Entry;
use crate::map::problem::{Pin, Pins};
use crate::map::{Mapping, Problem, SpatialMapping};
use crate::models::Kind;
use crate::workload::Layer;
use crate::{Error, Outcome};

const ANY: &str = "*";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry with a name, such as `- name: default`")]
struct FileEntry {
    name: String,
    spatial_mapping: Option<IndexMap<String, Value>>,
    spatial_mapping_hint: Option<IndexMap<String, Value>>,
    memory_operand_links: Option<IndexMap<String, String>>,
    #[serde(default)]
    temporal_ordering: Value,
}

impl Mapping {
    /// Reads ZigZag's mapping YAML from a path, or the built-in mapping of that name.
    ///
    /// # Errors
    /// With the file and the line or field at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(&path.as_ref().into())
    }

    pub(crate) fn load(input: &Input) -> Result<Self, Error> {
        input.open_as(Kind::Mapping)?.parse(|text| {
            let entries: Vec<FileEntry> = document::python_yaml(text)?;
            let named = |each: &FileEntry| {
                entry(each).map_err(|error| error.in_field(format_args!("entry `{}`", each.name)))
            };
            if entries.is_empty() {
                return Err(Error::input("the mapping has no entry; add one named `default`"));
            }
            Ok(Self { entries: entries.iter().map(named).collect::<Result<_, _>>()? })
        })
    }
}

fn entry(entry: &FileEntry) -> Result<Entry, Error> {
    let hints = entry.spatial_mapping_hint.iter().flatten();
    Ok(Entry {
        name: entry.name.clone(),
        spatial_mapping: spatial_mapping(entry.spatial_mapping.iter().flatten())?,
        spatial_hints: hints.map(|(axis, dims)| (axis.to_uppercase(), words(dims))).collect(),
        memory_operands: memory_operands(entry.memory_operand_links.iter().flatten())?,
        pins: pins(&entry.temporal_ordering).map_err(|error| error.in_field("temporal_ordering"))?,
    })
}

pub(super) fn spatial_mapping<'a>(
    axes: impl Iterator<Item = (&'a String, &'a Value)>,
) -> Result<SpatialMapping, Error> {
    let axis = |(axis, value): (&String, &Value)| {
        let in_axis = |error: Error| error.in_field(format_args!("spatial_mapping.{axis}"));
        let loops = loops(value).map_err(in_axis)?;
        match loops.iter().map(|(dim, _)| dim).duplicates().next() {
            Some(dim) => {
                Err(in_axis(Error::input(format_args!("{dim} is listed twice; give its product once"))))
            }
            None => Ok((axis.to_uppercase(), loops.clone())),
        }
    };
    axes.map(axis).collect()
}

pub(super) fn memory_operands<'a>(
    links: impl Iterator<Item = (&'a String, &'a String)>,
) -> Result<IndexMap<String, MemoryOperand>, Error> {
    let link = |(operand, memory): (&String, &String)| {
        Ok((operand.to_uppercase(), choose("a memory operand", memory, &MemoryOperand::ALL)?))
    };
    links.map(link).collect::<Result<_, Error>>().map_err(|error| error.in_field("memory_operand_links"))
}

/// The entries after `["*", "*"]` count from the outermost end.
fn pins(ordering: &Value) -> Result<Pins, Error> {
    let (mut pins, mut is_outer) = (Pins::default(), false);
    for [dim, size] in pairs(ordering, "[OX, 56]")? {
        let size = (size != ANY).then(|| iterations(&size)).transpose()?;
        match (dim.as_str(), size) {
            (ANY, None) if pins.outermost.is_empty() => is_outer = true,
            (ANY, _) => return Err(Error::input(r#"`*` stands for the free loops once, as ["*", "*"]"#)),
            (_, Some(1)) => {}
            _ if is_outer => pins.outermost.push(Pin { dim, size }),
            _ => pins.innermost.push(Pin { dim, size }),
        }
    }
    Ok(pins)
}

pub(super) fn links_of(problem: &Problem) -> Value {
    let operands = problem.layer.operands.iter().zip(problem.memory_operands);
    operands.map(|(operand, memory)| (operand.name.clone(), json!(memory))).collect()
}

/// The layers' unrollings and loop orders, as a file that ZigZag reads. It has no place for the
/// cuts. `None` if no layer has a plan.
pub(crate) fn write_mapping(layers: &[Outcome<Problem>]) -> Option<Vec<u8>> {
    let mut text =
        String::from("# Unrollings and loop orders from tileplan. ZigZag allocates the memories anew.\n");
    let planned = layers.iter().filter_map(|layer| Some((layer, layer.plan.as_ref()?)));
    let planned = planned.unique_by(|(layer, _)| &layer.summary.name).collect_vec();
    for (Outcome { summary, problem, .. }, plan) in &planned {
        // JSON's strings and lists are YAML too, and keep any name text.
        _ = writeln!(text, "- name: {}\n  spatial_mapping:", json!(summary.name));
        let output = &problem.layer.operands[Layer::OUTPUT];
        // ZigZag would generate an unrolling for an axis that lists nothing.
        let idle = [(output.indices.first().unwrap_or(&problem.layer.dims[0].name).clone(), 1)];
        for (axis, loops) in &plan.spatial_mapping {
            let loops = if loops.is_empty() { &idle[..] } else { loops };
            let loops = loops.iter().map(|(dim, size)| format!("{dim}, {size}")).collect_vec();
            _ = writeln!(text, "    {}: {}", json!(axis), json!(loops));
        }
        let order = plan.temporal_levels.get(&output.name).into_iter().flatten().flatten().collect_vec();
        _ = writeln!(
            text,
            "  temporal_ordering: {}\n  memory_operand_links: {}",
            json!(order),
            links_of(problem)
        );
    }
    text.push_str("- name: default\n");
    (!planned.is_empty()).then(|| text.into_bytes())
}
