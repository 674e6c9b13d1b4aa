//! ZigZag's mapping YAML.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::words::{iterations, loops, memory_operand, pairs, words};
use crate::Error;
use crate::formats::input::Input;
use crate::formats::{foreign, pyyaml};
use crate::map::hardware::MemoryOperand;
use crate::map::mapping::{Entry, Mapping};
use crate::map::problem::{Pin, Pins};
use crate::map::{Problem, SpatialMapping};
use crate::models::Kind;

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
    /// This and the next are for several cores, in Stream and in ZigZag's early files.
    #[serde(default, rename = "core_allocation")]
    _core_allocation: IgnoredAny,
    #[serde(default, rename = "core_allocation_is_fixed")]
    _core_allocation_is_fixed: IgnoredAny,
    intra_core_tiling: Option<IgnoredAny>,
    inter_core_tiling: Option<IgnoredAny>,
    kernel: Option<IgnoredAny>,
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
        let source = input.open_as(Kind::Mapping)?;
        let mapping =
            source.parse(|text| read(text).map_err(|error| foreign::or_name_format(text, error)))?;
        Ok(Self { notes: source.locate(mapping.notes), is_built_in: source.is_built_in(), ..mapping })
    }
}

fn read(text: &str) -> Result<Mapping, Error> {
    let (listed, mut notes): (Option<Vec<FileEntry>>, _) = pyyaml::typed(text)?;
    let listed = listed.unwrap_or_default();
    if listed.is_empty() {
        return Err(Error::input("the mapping has no entry; add one named `default`"));
    }
    let mut entries = IndexMap::new();
    for each in &listed {
        let entry = entry(each).map_err(|error| error.in_field(format_args!("entry `{}`", each.name)))?;
        entries.entry(each.name.clone()).or_insert(entry);
    }
    let repeated =
        listed.iter().map(|each| &each.name).duplicates().map(|name| format!("`{name}`")).join(", ");
    if !repeated.is_empty() {
        notes.push(format!(
            "of the entries that share a name the first counts, as in ZigZag: {repeated:.400}"
        ));
    }
    if listed.iter().any(|each| each.intra_core_tiling.or(each.inter_core_tiling).or(each.kernel).is_some()) {
        notes.push("Stream's `intra_core_tiling`, `inter_core_tiling` and `kernel` are not used: each layer runs whole on one core".into());
    }
    Ok(Mapping { entries, notes, is_built_in: false })
}

fn entry(entry: &FileEntry) -> Result<Entry, Error> {
    let hints = by_name(entry.spatial_mapping_hint.iter().flatten(), words);
    Ok(Entry {
        name: entry.name.clone(),
        spatial_mapping: spatial_mapping(entry.spatial_mapping.iter().flatten())?,
        spatial_hints: hints.map_err(|error| error.in_field("spatial_mapping_hint"))?,
        memory_operands: memory_operands(entry.memory_operand_links.iter().flatten())?,
        pins: pins(&entry.temporal_ordering).map_err(|error| error.in_field("temporal_ordering"))?,
    })
}

/// A table with its keys in upper case, which must leave them distinct.
fn by_name<'a, V: 'a, T>(
    entries: impl Iterator<Item = (&'a String, &'a V)>,
    read: impl Fn(&V) -> Result<T, Error>,
) -> Result<IndexMap<String, T>, Error> {
    let mut table = IndexMap::new();
    for (name, value) in entries {
        let value = read(value).map_err(|error| error.in_field(name))?;
        if table.insert(name.to_uppercase(), value).is_some() {
            return Err(Error::input(format_args!("`{name}` is given twice, in two letter cases")));
        }
    }
    Ok(table)
}

pub(super) fn spatial_mapping<'a>(
    axes: impl Iterator<Item = (&'a String, &'a Value)>,
) -> Result<SpatialMapping, Error> {
    let axis = |value: &Value| {
        let loops = loops(value)?;
        match loops.iter().map(|(dim, _)| dim).duplicates().next() {
            Some(dim) => Err(Error::input(format_args!("{dim} is listed twice; give its product once"))),
            None => Ok(loops.clone()),
        }
    };
    by_name(axes, axis).map_err(|error| error.in_field("spatial_mapping"))
}

pub(super) fn memory_operands<'a>(
    links: impl Iterator<Item = (&'a String, &'a String)>,
) -> Result<IndexMap<String, MemoryOperand>, Error> {
    by_name(links, |memory| memory_operand(memory)).map_err(|error| error.in_field("memory_operand_links"))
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
