//! ZigZag's hardware YAML.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{choose, pairs, words};
use crate::Error;
use crate::error::suggestion;
use crate::formats::input::Input;
use crate::formats::number::Real;
use crate::formats::{document, number};
use crate::map::Hardware;
use crate::map::hardware::{Axis, Direction, Memory, MemoryOperand, Port, VectorUnit};
use crate::models::Kind;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a hardware description with memories and an operational_array")]
struct File {
    name: Option<String>,
    memories: IndexMap<String, MemoryEntry>,
    operational_array: ArrayEntry,
    vector_unit: Option<VectorEntry>,
    clock_mhz: Option<Real>,
    #[serde(default, rename = "dataflows")]
    _dataflows: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VectorEntry {
    lanes: number::Whole,
    unit_energy: Real,
    unit_area: Real,
    memory: String,
    #[serde(default)]
    passes: IndexMap<String, number::Whole>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArrayEntry {
    dimensions: Value,
    sizes: Vec<number::Whole>,
    unit_energy: Option<Real>,
    unit_area: Option<Real>,
    #[serde(default)]
    systolic_dimensions: Value,
    #[serde(default)]
    is_imc: bool,
    #[serde(default, rename = "input_precision")]
    _input_precision: IgnoredAny,
    #[serde(default, rename = "imc_type")]
    _imc_type: IgnoredAny,
    #[serde(default, rename = "adc_resolution")]
    _adc_resolution: IgnoredAny,
    #[serde(default, rename = "bit_serial_precision")]
    _bit_serial_precision: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MemoryEntry {
    #[serde(deserialize_with = "number::lenient")]
    size: u64,
    r_cost: Option<Real>,
    w_cost: Option<Real>,
    area: Option<Real>,
    operands: Value,
    ports: Vec<PortEntry>,
    served_dimensions: Value,
    #[serde(default)]
    may_bypass: Value,
    #[serde(default)]
    force_double_buffering: bool,
    #[serde(default)]
    auto_cost_extraction: bool,
    #[serde(default, rename = "latency")]
    _latency: IgnoredAny,
    #[serde(default, rename = "mem_type")]
    _mem_type: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PortEntry {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    bandwidth_min: Real,
    bandwidth_max: Real,
    allocation: Value,
}

impl Hardware {
    /// Reads ZigZag's hardware YAML from a path, or the built-in accelerator of that name.
    ///
    /// # Errors
    /// With the file and the line or field at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(&path.as_ref().into())
    }

    pub(crate) fn load(input: &Input) -> Result<Self, Error> {
        let source = input.open_as(Kind::Hardware)?;
        source.parse(|text| convert(document::python_yaml(text)?, source.stem()))
    }
}

fn required(field: &str, value: Option<Real>) -> Result<f64, Error> {
    value.map(|real| real.0).ok_or_else(|| Error::input(format_args!("`{field}` is missing")))
}

fn convert(file: File, file_name: String) -> Result<Hardware, Error> {
    let in_array = |error: Error| error.in_field("operational_array");
    let array = file.operational_array;
    if array.is_imc {
        return Err(in_array(Error::input(
            "in-memory computing (`is_imc`) is not supported: it has another cost model",
        )));
    }
    let memory = |(name, entry): (String, MemoryEntry)| {
        memory(name.clone(), entry).map_err(|error| error.in_field(format_args!("memory `{name}`")))
    };
    let hardware = Hardware {
        name: file.name.unwrap_or(file_name),
        memories: file.memories.into_iter().map(memory).collect::<Result<_, _>>()?,
        axes: axes(&array).map_err(in_array)?,
        mac_energy: required("unit_energy", array.unit_energy).map_err(in_array)?,
        mac_area: required("unit_area", array.unit_area).map_err(in_array)?,
        vector_unit: file.vector_unit.map(|unit| VectorUnit {
            lanes: unit.lanes.0,
            unit_energy: unit.unit_energy.0,
            unit_area: unit.unit_area.0,
            memory: unit.memory,
            passes: unit.passes.into_iter().map(|(name, passes)| (name, passes.0)).collect(),
        }),
        clock_mhz: file.clock_mhz.map(|clock| clock.0),
    };
    hardware.validate().map(|()| hardware)
}

fn axes(array: &ArrayEntry) -> Result<Vec<Axis>, Error> {
    let (names, systolic) = (words(&array.dimensions), words(&array.systolic_dimensions));
    if names.len() != array.sizes.len() {
        let message = format!("there are {} dimensions but {} sizes", names.len(), array.sizes.len());
        return Err(Error::input(message));
    }
    if let Some(name) = systolic.iter().find(|name| !names.contains(name)) {
        let message = format!("the array has no dimension `{name}`; {}", suggestion(name, &names));
        return Err(Error::input(message).in_field("systolic_dimensions"));
    }
    let axis = |(name, size): (String, &number::Whole)| Axis {
        is_systolic: systolic.contains(&name),
        name,
        length: size.0,
    };
    Ok(names.into_iter().zip(&array.sizes).map(axis).collect())
}

fn operand(name: &str) -> Result<MemoryOperand, Error> {
    choose("a memory operand", name, &MemoryOperand::ALL)
}

fn memory(name: String, entry: MemoryEntry) -> Result<Memory, Error> {
    if entry.auto_cost_extraction {
        return Err(Error::input(
            "CACTI extraction (`auto_cost_extraction`) is not supported; give r_cost, w_cost and area",
        ));
    }
    let operands = |list: &Value| words(list).iter().map(|name| operand(name)).collect::<Result<_, _>>();
    let port = |entry: &PortEntry| {
        port(entry).map_err(|error| error.in_field(format_args!("port `{}`", entry.name)))
    };
    Ok(Memory {
        name,
        size_bits: entry.size,
        read_energy: required("r_cost", entry.r_cost)?,
        write_energy: required("w_cost", entry.w_cost)?,
        area: required("area", entry.area)?,
        operands: operands(&entry.operands).map_err(|error| error.in_field("operands"))?,
        may_bypass: operands(&entry.may_bypass).map_err(|error| error.in_field("may_bypass"))?,
        served_axes: words(&entry.served_dimensions),
        force_double_buffering: entry.force_double_buffering,
        ports: entry.ports.iter().map(port).collect::<Result<_, _>>()?,
    })
}

fn port(entry: &PortEntry) -> Result<Port, Error> {
    let kind = choose("a port's type", &entry.kind, &["read", "write", "read_write"])?;
    let traffic = |[name, way]: [String; 2]| {
        let direction = choose("a direction", &way, &Direction::ALL)?;
        if kind == if direction.is_read() { "write" } else { "read" } {
            return Err(Error::input(format_args!(
                "a {kind} port cannot take `{direction}`; change its type to read_write"
            )));
        }
        Ok((operand(&name)?, direction))
    };
    let allocation =
        pairs(&entry.allocation, "I1, tl").and_then(|pairs| pairs.into_iter().map(traffic).collect());
    Ok(Port {
        name: entry.name.clone(),
        bandwidth_min: entry.bandwidth_min.0,
        bandwidth_max: entry.bandwidth_max.0,
        allocation: allocation.map_err(|error| error.in_field("allocation"))?,
    })
}
