//! A layer on an accelerator, and its plan, as results store them.

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::finding::{Checked, well_formed};

/// The operands are the output and two inputs, in this order.
pub(crate) const OUTPUT: usize = 0;
pub(super) const MOST_MACS: f64 = (1_u64 << 48) as f64;
const MOST_PARTS: usize = 64;
const LONGEST_CHAIN: usize = 12;

/// By axis of the array, the dimensions that are unrolled along it, with their factors.
pub(super) type NamedUnrolling = IndexMap<String, Vec<(String, u64)>>;

/// An unknown field could widen the space, so it is refused.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Problem {
    pub(crate) objective: Objective,
    pub(crate) spatial: Spatial,
    pub(super) max_port_cycles: Option<u64>,
    pub(crate) max_latency: Option<f64>,
    #[serde(default)]
    pub(crate) timing: Timing,
    #[serde(default)]
    pub(super) pad: Pad,
    #[serde(default)]
    pub(super) even: bool,
    #[serde(default)]
    pub(crate) bypass: Vec<(String, Slot)>,
    #[serde(default)]
    pub(super) revision: u32,
    pub(crate) layer: Layer,
    pub(crate) hardware: Hardware,
    pub(crate) whole_hardware: Option<Hardware>,
    pub(crate) memory_operands: [Slot; 3],
    pub(super) spatial_mappings: Vec<NamedUnrolling>,
    pub(crate) fixed_axes: Option<NamedUnrolling>,
    pub(super) spatial_hints: IndexMap<String, Vec<String>>,
    pub(super) pins: Pins,
    #[serde(default, rename = "lpf_limit")]
    pub(super) _lpf_limit: IgnoredAny,
    #[serde(default, rename = "replay")]
    pub(super) _replay: IgnoredAny,
    #[serde(default, rename = "requested_mapping")]
    pub(super) _requested_mapping: IgnoredAny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Objective {
    Latency,
    Energy,
    Edp,
    Roofline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Spatial {
    Given,
    Search,
    Mixed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Timing {
    Buffered,
    #[default]
    Zigzag,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Pad {
    #[default]
    None,
    Rough,
    Any,
}

/// An operand as the hardware names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum Slot {
    O,
    I1,
    I2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Layer {
    pub(super) dims: Vec<Dim>,
    pub(super) operands: [Operand; 3],
    pub(super) windows: Vec<Window>,
    pub(super) final_output_bits: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(super) struct Dim {
    pub(super) name: String,
    pub(super) size: u64,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(super) struct Operand {
    pub(super) name: String,
    pub(super) indices: Vec<String>,
    pub(super) bits: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(super) struct Window {
    pub(super) input: String,
    pub(super) output: String,
    pub(super) filter: String,
    pub(super) stride: u64,
    pub(super) dilation: u64,
    pub(super) extent: Option<u64>,
    pub(super) padding: [u64; 2],
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(super) struct Pins {
    pub(super) innermost: Vec<Pin>,
    pub(super) outermost: Vec<Pin>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(super) struct Pin {
    pub(super) dim: String,
    pub(super) size: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Hardware {
    pub(crate) axes: Vec<Axis>,
    pub(super) mac_energy: f64,
    pub(crate) memories: Vec<Memory>,
    pub(crate) vector_unit: Option<VectorUnit>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Axis {
    pub(crate) name: String,
    pub(super) length: u64,
    pub(super) is_systolic: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Memory {
    pub(crate) name: String,
    pub(crate) size_bits: u64,
    read_energy: f64,
    write_energy: f64,
    pub(crate) operands: Vec<Slot>,
    pub(crate) served_axes: Vec<String>,
    pub(super) force_double_buffering: bool,
    pub(crate) ports: Vec<Port>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Port {
    bandwidth_min: f64,
    pub(super) bandwidth_max: f64,
    pub(crate) allocation: Vec<(Slot, Direction)>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct VectorUnit {
    pub(crate) lanes: u64,
    pub(crate) unit_energy: f64,
    pub(crate) memory: String,
    #[serde(default)]
    pub(crate) passes: IndexMap<String, u64>,
}

#[derive(Deserialize)]
pub(crate) struct Plan {
    pub(super) spatial_mapping: NamedUnrolling,
    pub(super) temporal_levels: IndexMap<String, Vec<Vec<(String, u64)>>>,
    #[serde(default)]
    pub(super) bypassed: IndexMap<String, Vec<String>>,
    #[serde(default)]
    pub(super) padded: IndexMap<String, u64>,
}

/// Sixteenths of a unit of data a cycle, to which every bandwidth is rounded.
pub(crate) fn rate(bandwidth: f64) -> u64 {
    (bandwidth * 16.0).round().clamp(1.0, f64::from(i32::MAX)) as u64
}

impl Port {
    /// Accesses of the port's full width for one transfer.
    pub(crate) fn words(&self, bits: f64) -> f64 {
        (bits / self.bandwidth_min).ceil() * (self.bandwidth_min / self.bandwidth_max)
    }

    /// Exact for fewer than 2^53 bits.
    pub(crate) fn cycles(&self, bits: f64) -> f64 {
        match (bits as u64).checked_mul(16) {
            Some(sixteenths) => sixteenths.div_ceil(rate(self.bandwidth_max)) as f64,
            None => bits * 16.0 / rate(self.bandwidth_max) as f64,
        }
    }
}

impl Memory {
    /// The position of the last port that lists the flow.
    pub(crate) fn port(&self, slot: Slot, direction: Direction) -> Option<usize> {
        self.ports.iter().rposition(|port| port.allocation.contains(&(slot, direction)))
    }

    pub(crate) fn word_energy(&self, direction: Direction) -> f64 {
        match direction {
            Direction::ToLower | Direction::ToHigher => self.read_energy,
            Direction::FromLower | Direction::FromHigher => self.write_energy,
        }
    }
}

impl Hardware {
    /// The positions of the memories that hold an operand, from the array outwards.
    pub(crate) fn chain(&self, slot: Slot) -> Vec<usize> {
        (0..self.memories.len()).filter(|&index| self.memories[index].operands.contains(&slot)).collect()
    }

    pub(crate) fn validate(&self) -> Checked<()> {
        let is_cost = |cost: f64| (0.0..=1e30).contains(&cost);
        let is_port = |port: &Port| {
            (1e-30..=port.bandwidth_max).contains(&port.bandwidth_min)
                && port.bandwidth_max <= 1e30
                && port.allocation.len() <= MOST_PARTS
        };
        let is_memory = |memory: &Memory| {
            is_cost(memory.read_energy)
                && is_cost(memory.write_energy)
                && memory.operands.len() <= 3
                && memory.ports.len().max(memory.served_axes.len()) <= MOST_PARTS
                && memory.ports.iter().all(is_port)
        };
        let is_unit = |unit: &VectorUnit| unit.lanes > 0 && is_cost(unit.unit_energy);
        let is_chain = |slot| (1..=LONGEST_CHAIN).contains(&self.chain(slot).len());
        well_formed(self.memories.len().max(self.axes.len()) <= MOST_PARTS, "the hardware's size")?;
        well_formed(is_cost(self.mac_energy) && self.vector_unit.iter().all(is_unit), "an energy")?;
        well_formed(self.memories.iter().all(is_memory), "a memory")?;
        well_formed([Slot::O, Slot::I1, Slot::I2].into_iter().all(is_chain), "an operand's memories")?;
        well_formed(self.axes.iter().all(|axis| axis.length > 0), "an axis")?;
        let (axes, memories) = (self.axes.iter(), self.memories.iter());
        well_formed(
            differ(axes.map(|axis| &axis.name)) && differ(memories.map(|memory| &memory.name)),
            "names",
        )
    }
}

impl Layer {
    pub(super) fn dim(&self, name: &str) -> Option<usize> {
        self.dims.iter().position(|dim| dim.name == name)
    }

    pub(super) fn sizes(&self) -> Vec<u64> {
        self.dims.iter().map(|dim| dim.size).collect()
    }
}

impl Problem {
    /// All else in this module relies on these limits.
    pub(crate) fn validate(&self) -> Checked<()> {
        let (layer, pins) = (&self.layer, &self.pins);
        self.hardware.validate()?;
        self.whole_hardware.iter().try_for_each(Hardware::validate)?;
        let pin_count = pins.innermost.len() + pins.outermost.len();
        let lists = [layer.dims.len(), layer.windows.len(), pin_count, self.bypass.len()];
        let indices = layer.operands.iter().map(|operand| operand.indices.len());
        well_formed(indices.chain(lists).all(|length| length <= MOST_PARTS), "the length of a list")?;
        let (dims, operands) = (layer.dims.iter(), layer.operands.iter());
        well_formed(differ(dims.map(|dim| &dim.name)) && differ(operands.map(|each| &each.name)), "names")?;
        let macs: f64 = layer.dims.iter().map(|dim| dim.size as f64).product();
        well_formed((1.0..=MOST_MACS).contains(&macs), "the layer's sizes")?;
        let slots = self.memory_operands;
        well_formed(slots[OUTPUT] == Slot::O && differ(slots.iter()), "memory_operands")?;
        let mut sizes = pins.innermost.iter().chain(&pins.outermost).map(|pin| pin.size);
        well_formed(sizes.all(|size| size != Some(0)), "a pin")?;
        well_formed(self.objective != Objective::Roofline || self.max_latency.is_none(), "max_latency")?;
        well_formed(self.revision <= 1, "its revision")
    }
}

pub(super) fn differ<T: PartialEq>(items: impl Iterator<Item = T> + Clone) -> bool {
    items.clone().enumerate().all(|(index, item)| !items.clone().take(index).any(|other| other == item))
}
