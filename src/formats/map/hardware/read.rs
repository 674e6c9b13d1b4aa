//! Reads a hardware file, with all its errors in one run.
//!
//! A value that is at fault is replaced by a harmless one, so that the rest can still be checked.

use std::path::Path;

use itertools::Itertools;

use super::ports;
use crate::Error;
use crate::error::suggestion;
use crate::formats::fields::{Fields, Findings};
use crate::formats::input::Input;
use crate::formats::map::words::{memory_operand, words};
use crate::formats::tree::Node;
use crate::formats::{foreign, number, pyyaml, units};
use crate::map::hardware::validate::{Fault, MOST_MEMORIES, Part};
use crate::map::hardware::{Axis, Hardware, Memory, MemoryOperand, VectorUnit};
use crate::models::Kind;

const TOP_KEYS: [&str; 6] = ["name", "operational_array", "memories", "vector_unit", "clock_mhz", "type"];
/// What Stream adds to a core, which would change its figures there.
const STREAM_KEYS: [&str; 4] = ["dataflows", "utilization", "operand_precision", "operator_types"];
const ARRAY_KEYS: [&str; 12] = [
    "dimensions",
    "sizes",
    "unit_energy",
    "unit_area",
    "systolic_dimensions",
    "multiplier_energy",
    "multiplier_area",
    "input_precision",
    "is_imc",
    "imc_type",
    "adc_resolution",
    "bit_serial_precision",
];
const MEMORY_KEYS: [&str; 11] = [
    "size",
    "r_cost",
    "w_cost",
    "area",
    "operands",
    "served_dimensions",
    "may_bypass",
    "force_double_buffering",
    "latency",
    "mem_type",
    "auto_cost_extraction",
];
const VECTOR_KEYS: [&str; 5] = ["lanes", "unit_energy", "unit_area", "memory", "passes"];

impl Hardware {
    /// Reads a hardware file from a path, or the built-in accelerator of that name.
    ///
    /// # Errors
    /// With the file, and the line and field of everything that is at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(&path.as_ref().into())
    }

    /// As [`Self::read`], from any kind of input.
    ///
    /// # Errors
    /// With the file, and the line and field of everything that is at fault.
    pub fn load(input: &Input) -> Result<Self, Error> {
        let source = input.open_as(Kind::Hardware)?;
        let mut hardware = source
            .parse(|text| read(text, source.stem()).map_err(|error| foreign::or_name_format(text, error)))?;
        hardware.notes = source.locate(hardware.notes);
        Ok(hardware)
    }
}

pub(super) fn real(node: &Node) -> Result<f64, Error> {
    number::real(node.text()?)
}

pub(super) fn whole(node: &Node) -> Result<u64, Error> {
    number::whole(node.text()?)
}

pub(super) fn names(node: &Node) -> Result<Vec<String>, Error> {
    words(&node.to_value())
}

pub(super) fn operands(node: &Node) -> Result<Vec<MemoryOperand>, Error> {
    names(node)?.iter().map(|name| memory_operand(name)).collect()
}

/// `[32, 32]` or `32x32`.
pub(super) fn axis_lengths(node: &Node) -> Result<Vec<u64>, Error> {
    let mut lengths = Vec::new();
    for item in node.items() {
        let text = item.text()?;
        match number::whole(text) {
            Ok(length) => lengths.push(length),
            Err(_) => {
                for part in text.split(['x', 'X', '×']).take(MOST_MEMORIES) {
                    lengths.push(number::whole(part)?);
                }
            }
        }
    }
    Ok(lengths)
}

fn read(text: &str, file_name: String) -> Result<Hardware, Error> {
    let (root, mut notes) = pyyaml::tree(text)?;
    if root.is_null() {
        return Err(Error::input("the file is empty"));
    }
    let findings = Findings::default();
    let top = Fields::new(&root, "", &[&TOP_KEYS[..], &STREAM_KEYS].concat(), &findings);
    let unused =
        STREAM_KEYS.iter().filter(|key| top.get(key).is_some()).map(|key| format!("`{key}`")).join(", ");
    if !unused.is_empty() {
        top.note(format_args!("not used, as in ZigZag: {unused}. Unrollings go in the mapping file"));
    }
    let array =
        top.required("operational_array", Ok).map(|node| top.inner(node, "operational_array", &ARRAY_KEYS));
    let memory_keys = [&MEMORY_KEYS[..], &ports::KEYS].concat();
    let entries = top.required("memories", Node::table).unwrap_or_default();
    Error::if_above_limit("the number of memories", entries.len(), MOST_MEMORIES)?;
    let memories = entries
        .iter()
        .map(|(name, node)| top.inner(node, format_args!("memory `{name}`"), &memory_keys))
        .collect_vec();
    let vector = top.get("vector_unit").map(|node| top.inner(node, "vector_unit", &VECTOR_KEYS));

    let mut hardware = Hardware {
        name: top.optional("name", Node::text).map_or(file_name, String::from),
        clock_mhz: top.optional("clock_mhz", real),
        vector_unit: vector.as_ref().map(vector_unit),
        ..array.as_ref().map(operational_array).unwrap_or_default()
    };
    for ((name, _), fields) in entries.iter().zip(&memories) {
        hardware.memories.push(memory(name, fields, &hardware.axes));
    }
    for (index, fields) in memories.iter().enumerate() {
        let (is_top, clock_mhz) = (hardware.is_top(index), hardware.clock_mhz);
        ports::read(fields, &mut hardware.memories[index], is_top, clock_mhz);
    }

    let has_axes =
        array.as_ref().is_some_and(|array| !array.has_failed("dimensions") && !array.has_failed("sizes"));
    let has_operands =
        !top.has_failed("memories") && memories.iter().all(|fields| !fields.has_failed("operands"));
    for Fault { part, key, error } in hardware.faults() {
        let fields = match part {
            Part::Whole => Some(&top),
            Part::Array => array.as_ref(),
            Part::Memory(index) => Some(&memories[index]),
            Part::VectorUnit => vector.as_ref(),
        };
        let follows_from_another = match key {
            "served_dimensions" => !has_axes,
            "memories" | "ports" | "may_bypass" => !has_operands,
            _ => false,
        };
        if let Some(fields) = fields.filter(|fields| !follows_from_another && !fields.has_failed(key)) {
            fields.report(key, error);
        }
    }
    notes.extend(findings.finish()?);
    Ok(Hardware { notes, ..hardware })
}

/// The hardware without its memories.
fn operational_array(array: &Fields) -> Hardware {
    if array.optional("is_imc", Node::flag) == Some(true) {
        let message = "in-memory computing (`is_imc`) is not supported: it has another cost model";
        array.fail("is_imc", Error::input(message));
    }
    let cost = |key: &str, older_key: &str| match [key, older_key].map(|key| array.get(key).is_some()) {
        [true, true] => {
            array.fail(
                older_key,
                Error::input(format_args!("`{older_key}` is another name for `{key}`; give one")),
            );
            None
        }
        [false, false] if array.has_failed("is_imc") => None,
        [false, true] => array.optional(older_key, real),
        _ => array.required(key, real),
    };
    Hardware {
        axes: axes(array),
        mac_energy: cost("unit_energy", "multiplier_energy").unwrap_or(0.0),
        mac_area: cost("unit_area", "multiplier_area").unwrap_or(0.0),
        ..Hardware::default()
    }
}

fn axes(array: &Fields) -> Vec<Axis> {
    let Some(lengths) = array.required("sizes", axis_lengths) else { return Vec::new() };
    let numbered = || (1..=lengths.len()).map(|number| format!("D{number}")).collect();
    let axis_names: Vec<String> = array.optional("dimensions", names).unwrap_or_else(numbered);
    if axis_names.len() != lengths.len() {
        let message = format!("there are {} dimensions but {} sizes", axis_names.len(), lengths.len());
        array.fail("sizes", Error::input(message));
    }
    let systolic = |node| {
        let systolic = names(node)?;
        match systolic.iter().find(|name| !axis_names.contains(name)) {
            Some(name) => Err(Error::input(format_args!(
                "the array has no dimension `{name}`; {}",
                suggestion(name, &axis_names)
            ))),
            None => Ok(systolic),
        }
    };
    let systolic = array.optional("systolic_dimensions", systolic).unwrap_or_default();
    let axis = |(name, length): (String, u64)| Axis { is_systolic: systolic.contains(&name), name, length };
    axis_names.into_iter().zip(lengths).map(axis).collect()
}

/// Without its ports, which depend on the other memories.
fn memory(name: &str, fields: &Fields, axes: &[Axis]) -> Memory {
    let has_costs = fields.optional("auto_cost_extraction", Node::flag) != Some(true);
    if !has_costs {
        let message =
            "CACTI extraction (`auto_cost_extraction`) is not supported; give r_cost, w_cost and area";
        fields.fail("auto_cost_extraction", Error::input(message));
    }
    // ZigZag's layout has no defaults, so a key that is absent from it was forgotten.
    let is_short = !fields.has("ports");
    let cost = |key, is_required| {
        if is_required && has_costs { fields.required(key, real) } else { fields.optional(key, real) }
    };
    let served_axes = match (fields.has("served_dimensions"), is_short) {
        (true, _) => fields.optional("served_dimensions", names).unwrap_or_default(),
        (false, true) => axes.iter().map(|axis| axis.name.clone()).collect(),
        (false, false) => fields.required("served_dimensions", names).unwrap_or_default(),
    };
    let held =
        if is_short { fields.optional("operands", operands) } else { fields.required("operands", operands) };
    Memory {
        name: name.into(),
        size_bits: fields.required("size", |node| units::size_bits(node.text()?)).unwrap_or(1),
        read_energy: cost("r_cost", true).unwrap_or(0.0),
        write_energy: cost("w_cost", true).unwrap_or(0.0),
        area: cost("area", !is_short).unwrap_or(0.0),
        operands: held.unwrap_or_else(|| vec![MemoryOperand::I1, MemoryOperand::I2, MemoryOperand::O]),
        served_axes,
        force_double_buffering: fields.optional("force_double_buffering", Node::flag).unwrap_or(false),
        ports: Vec::new(),
        may_bypass: fields.optional("may_bypass", operands).unwrap_or_default(),
    }
}

fn vector_unit(fields: &Fields) -> VectorUnit {
    let passes = |node: &Node| {
        let entries = node.table()?;
        if let Some((name, _)) = entries.iter().duplicates_by(|(name, _)| name.to_lowercase()).next() {
            return Err(Error::input(format_args!("`{name}` is given twice")));
        }
        entries.iter().map(|(name, passes)| Ok((name.clone(), whole(passes)?))).collect()
    };
    VectorUnit {
        lanes: fields.required("lanes", whole).unwrap_or(1),
        unit_energy: fields.required("unit_energy", real).unwrap_or(0.0),
        unit_area: fields.required("unit_area", real).unwrap_or(0.0),
        memory: fields.required("memory", Node::text).unwrap_or_default().into(),
        passes: fields.optional("passes", passes).unwrap_or_default(),
    }
}
