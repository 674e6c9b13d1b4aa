//! An accelerator: an array of multipliers under a hierarchy of memories.

pub(crate) mod scaling;
pub(crate) mod validate;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::display_as_in_json;

pub(crate) const MOST_LEVELS: usize = 8;
/// Bits per cycle of a port that is given as infinite.
pub(crate) const GREATEST_BANDWIDTH: f64 = 1e18;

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
    pub(crate) fn passes_of(&self, operator_type: &str) -> Option<u64> {
        self.passes
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(operator_type))
            .map(|(_, &passes)| passes)
    }
}

/// An accelerator: an array of multipliers under a hierarchy of memories.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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
    /// What the reader assumed or left out, for the user to see.
    #[serde(skip)]
    pub(crate) notes: Vec<String>,
}

impl Hardware {
    /// The name that its file gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the reader assumed or left out, for the user to see.
    pub fn notes(&self) -> &[String] {
        &self.notes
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

    /// Whether the memory at this position is the last of all its operands.
    pub(crate) fn is_top(&self, index: usize) -> bool {
        let operands = &self.memories[index].operands;
        self.memories[index + 1..]
            .iter()
            .all(|above| !above.operands.iter().any(|operand| operands.contains(operand)))
    }
}
