//! An accelerator: an array of multipliers under a hierarchy of memories.

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::suggestion;
use crate::names::display_as_in_json;

pub(crate) const MOST_LEVELS: usize = 8;
const MOST_AXES: usize = 8;
const MOST_PORTS: usize = 16;
const MOST_PASSES: u64 = 10_000;
const CLOCKS_MHZ: std::ops::RangeInclusive<f64> = 0.001..=100_000.0;
const GREATEST_AXIS_LENGTH: u64 = 1 << 24;
const MOST_MULTIPLIERS: f64 = (1u64 << 40) as f64;
/// Keeps every product of energy and latency finite.
const GREATEST_COST: f64 = 1e30;
/// The range of the scaled-integer bandwidths, in bits per cycle.
const BANDWIDTHS: std::ops::RangeInclusive<f64> = 1.0 / 16.0..=1e8;

/// One of the three streams of data that memories hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub(crate) enum MemoryOperand {
    O,
    I1,
    I2,
}

impl MemoryOperand {
    pub(crate) const ALL: [Self; 3] = [Self::O, Self::I1, Self::I2];
}

/// Where data goes, seen from a memory. Ordered as word accesses are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub(crate) enum Direction {
    #[serde(rename = "tl")]
    ToLower,
    #[serde(rename = "fl")]
    FromLower,
    #[serde(rename = "th")]
    ToHigher,
    #[serde(rename = "fh")]
    FromHigher,
}

impl Direction {
    pub(crate) const ALL: [Self; 4] = [Self::ToLower, Self::FromLower, Self::ToHigher, Self::FromHigher];

    pub(crate) fn is_read(self) -> bool {
        matches!(self, Self::ToLower | Self::ToHigher)
    }

    /// The directions of an operand's data at the upper and the lower end of a link. Partial sums
    /// that return travel as an input does.
    pub(crate) fn of_link(is_output: bool) -> [Self; 2] {
        if is_output { [Self::FromLower, Self::ToHigher] } else { [Self::ToLower, Self::FromHigher] }
    }
}

display_as_in_json!(MemoryOperand, Direction);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Port {
    pub(crate) name: String,
    /// Bits of the narrowest access.
    pub(crate) bandwidth_min: f64,
    /// Bits per cycle.
    pub(crate) bandwidth_max: f64,
    pub(crate) allocation: Vec<(MemoryOperand, Direction)>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "HardwareMemory")]
pub(crate) struct Memory {
    pub(crate) name: String,
    /// Of one instance.
    pub(crate) size_bits: u64,
    /// Of one access as wide as the port.
    pub(crate) read_energy: f64,
    pub(crate) write_energy: f64,
    pub(crate) area: f64,
    pub(crate) operands: Vec<MemoryOperand>,
    /// The axes that one instance spans. It is replicated along the others.
    pub(crate) served_axes: Vec<String>,
    pub(crate) force_double_buffering: bool,
    pub(crate) ports: Vec<Port>,
    /// The operands that have a wire around it, so that a plan may skip it for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) may_bypass: Vec<MemoryOperand>,
}

impl Memory {
    /// The position of the port for this traffic. Of two, the last counts.
    pub(crate) fn port_for(&self, operand: MemoryOperand, direction: Direction) -> Option<usize> {
        self.ports.iter().rposition(|port| port.allocation.contains(&(operand, direction)))
    }

    pub(crate) fn serves(&self, axis: &Axis) -> bool {
        self.served_axes.contains(&axis.name)
    }
}

/// One dimension of the array of multipliers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ArrayAxis")]
pub(crate) struct Axis {
    pub(crate) name: String,
    pub(crate) length: u64,
    /// Data ripples along it, which adds cycles to drain the array.
    pub(crate) is_systolic: bool,
}

/// Runs the operators that are not products.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct VectorUnit {
    /// Elements per cycle and pass.
    pub(crate) lanes: u64,
    /// Of one pass over one element.
    pub(crate) unit_energy: f64,
    /// Of one lane.
    pub(crate) unit_area: f64,
    /// The name of the memory that it reads and writes.
    pub(crate) memory: String,
    /// Passes over each element by operator type, where they differ from the usual ones.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) passes: IndexMap<String, u64>,
}

impl VectorUnit {
    /// The passes that the file gives an operator type, in any letter case.
    #[allow(dead_code, reason = "for the costs of vector operators")]
    pub(crate) fn passes_of(&self, operator_type: &str) -> Option<u64> {
        self.passes
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(operator_type))
            .map(|(_, &passes)| passes)
    }
}

/// An accelerator: an array of multipliers under a hierarchy of memories.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hardware {
    pub(crate) name: String,
    pub(crate) axes: Vec<Axis>,
    pub(crate) mac_energy: f64,
    pub(crate) mac_area: f64,
    /// Innermost first.
    pub(crate) memories: Vec<Memory>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) vector_unit: Option<VectorUnit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) clock_mhz: Option<f64>,
}

impl Hardware {
    /// The name that its file gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of multipliers.
    pub fn multipliers(&self) -> u64 {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis.length))
    }

    /// The clock in MHz, if its file gives one.
    pub fn clock_mhz(&self) -> Option<f64> {
        self.clock_mhz
    }

    /// The area of all multipliers, all vector lanes and all instances of the memories, in the file's unit.
    pub fn area(&self) -> f64 {
        let instances = |memory: &Memory| -> f64 {
            self.axes.iter().filter(|axis| !memory.serves(axis)).map(|axis| axis.length as f64).product()
        };
        let memories: f64 = self.memories.iter().map(|memory| memory.area * instances(memory)).sum();
        let lanes = self.vector_unit.as_ref().map_or(0.0, |unit| unit.unit_area * unit.lanes as f64);
        self.mac_area * self.multipliers() as f64 + memories + lanes
    }

    /// The memories of an operand with their positions, innermost first.
    pub(crate) fn chain(&self, operand: MemoryOperand) -> impl Iterator<Item = (usize, &Memory)> {
        self.memories.iter().enumerate().filter(move |(_, memory)| memory.operands.contains(&operand))
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        self.validate_array().map_err(|error| error.in_field("operational_array"))?;
        for operand in MemoryOperand::ALL {
            match self.chain(operand).count() {
                0 => return Err(Error::input(format_args!("no memory lists the operand {operand}"))),
                1..=MOST_LEVELS => {}
                count => {
                    return Err(Error::limit(
                        format_args!("the number of memories of {operand}"),
                        count,
                        MOST_LEVELS,
                    ));
                }
            }
        }
        for (index, memory) in self.memories.iter().enumerate() {
            let named = |error: Error| error.in_field(format_args!("memory `{}`", memory.name));
            self.validate_memory(index, memory).map_err(named)?;
        }
        if let Some(clock) = self.clock_mhz.filter(|clock| !CLOCKS_MHZ.contains(clock)) {
            let (least, greatest) = CLOCKS_MHZ.into_inner();
            let message = format!("must be from {least} to {greatest} MHz, not {clock:?}");
            return Err(Error::input(message).in_field("clock_mhz"));
        }
        let unit = self.vector_unit.iter().try_for_each(|unit| self.validate_vector_unit(unit));
        unit.map_err(|error| error.in_field("vector_unit"))
    }

    fn validate_vector_unit(&self, unit: &VectorUnit) -> Result<(), Error> {
        if unit.lanes == 0 {
            return Err(Error::input("must be at least 1").in_field("lanes"));
        }
        let names = || self.memories.iter().map(|memory| &memory.name);
        if !names().contains(&unit.memory) {
            let message =
                format!("there is no memory `{}`; {}", unit.memory, suggestion(&unit.memory, names()));
            return Err(Error::input(message).in_field("memory"));
        }
        for (name, &passes) in &unit.passes {
            Error::if_above_limit(format_args!("the number of passes of `{name}`"), passes, MOST_PASSES)?;
        }
        validate_costs([("unit_energy", unit.unit_energy), ("unit_area", unit.unit_area)])
    }

    fn validate_array(&self) -> Result<(), Error> {
        Error::if_above_limit("the number of dimensions", self.axes.len(), MOST_AXES)?;
        if let Some(name) = self.axes.iter().map(|axis| &axis.name).duplicates().next() {
            return Err(Error::input(format_args!("the dimension `{name}` is listed twice")));
        }
        for axis in &self.axes {
            let what = format_args!("the size of `{}`", axis.name);
            match axis.length {
                0 => return Err(Error::input(format_args!("{what} is 0; it must be at least 1"))),
                1..=GREATEST_AXIS_LENGTH => {}
                length => return Err(Error::limit(what, length, GREATEST_AXIS_LENGTH)),
            }
        }
        if self.multipliers() as f64 > MOST_MULTIPLIERS {
            return Err(Error::limit("the number of multipliers", self.multipliers(), "2^40"));
        }
        validate_costs([("unit_energy", self.mac_energy), ("unit_area", self.mac_area)])
    }

    fn validate_memory(&self, index: usize, memory: &Memory) -> Result<(), Error> {
        validate_costs([
            ("r_cost", memory.read_energy),
            ("w_cost", memory.write_energy),
            ("area", memory.area),
        ])?;
        if memory.size_bits == 0 {
            return Err(Error::input("must be at least 1 bit").in_field("size"));
        }
        if memory.operands.is_empty() || !memory.operands.iter().all_unique() {
            return Err(Error::input("list one or more of I1, I2 and O, each once").in_field("operands"));
        }
        let names = || self.axes.iter().map(|axis| &axis.name);
        if let Some(name) = memory.served_axes.iter().find(|name| !names().contains(name)) {
            let message = format!("the array has no dimension `{name}`; {}", suggestion(name, names()));
            return Err(Error::input(message).in_field("served_dimensions"));
        }
        Error::if_above_limit("the number of ports", memory.ports.len(), MOST_PORTS)?;
        for port in &memory.ports {
            validate_port(port).map_err(|error| error.in_field(format_args!("port `{}`", port.name)))?;
        }
        if let Some(operand) = memory.may_bypass.iter().find(|operand| !memory.operands.contains(operand)) {
            return Err(Error::input(format_args!("it does not hold {operand}")).in_field("may_bypass"));
        }
        for &operand in &memory.operands {
            let is_top = self.chain(operand).all(|(other, _)| other <= index);
            if is_top && memory.may_bypass.contains(&operand) {
                let message = format!("it is the top memory of {operand}, which no plan can skip");
                return Err(Error::input(message).in_field("may_bypass"));
            }
            let needed = &Direction::of_link(operand == MemoryOperand::O)[..if is_top { 1 } else { 2 }];
            if let Some(direction) =
                needed.iter().find(|&&direction| memory.port_for(operand, direction).is_none())
            {
                return Err(Error::input(format_args!(
                    "no port's allocation has `{operand}, {direction}`; add it to one"
                )));
            }
        }
        Ok(())
    }
}

fn validate_costs<const N: usize>(costs: [(&str, f64); N]) -> Result<(), Error> {
    match costs.into_iter().find(|(_, cost)| !(0.0..=GREATEST_COST).contains(cost)) {
        Some((field, cost)) => {
            Err(Error::input(format_args!("must be from 0 to {GREATEST_COST:e}, not {cost:?}"))
                .in_field(field))
        }
        None => Ok(()),
    }
}

fn validate_port(port: &Port) -> Result<(), Error> {
    for (field, bits) in [("bandwidth_min", port.bandwidth_min), ("bandwidth_max", port.bandwidth_max)] {
        if !BANDWIDTHS.contains(&bits) {
            let (least, greatest) = BANDWIDTHS.into_inner();
            let message = format!("must be from {least} to {greatest:e} bits, not {bits:?}");
            return Err(Error::input(message).in_field(field));
        }
    }
    if port.bandwidth_min > port.bandwidth_max {
        return Err(Error::input("bandwidth_min is above bandwidth_max"));
    }
    Ok(())
}
