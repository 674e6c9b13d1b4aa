//! One layer on one accelerator, what is left open, and the plan.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hardware::{Hardware, MemoryOperand};
use crate::Error;
use crate::names::display_as_in_json;
use crate::workload::Layer;

/// Leaves doubles room to count a port's cycles exactly.
const MOST_MACS: u64 = 1 << 48;
const MOST_PINS: usize = 64;
const MOST_UNROLLINGS: usize = 1024;

/// What to minimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "MapObjective")]
#[non_exhaustive]
pub enum Objective {
    /// Cycles, with stalls and loading; ties by energy
    #[default]
    Latency,
    /// Energy, in the hardware file's unit; ties by latency
    Energy,
    /// Energy times latency
    Edp,
    /// The cycles of the array or of the busiest port, whichever are more; ties by energy
    Roofline,
}

impl Objective {
    /// The objective of a mapping whose `time` is its latency or, for the roofline, that.
    pub(super) fn of(self, energy: f64, time: f64) -> f64 {
        match self {
            Self::Latency | Self::Roofline => time,
            Self::Energy => energy,
            Self::Edp => energy * time,
        }
    }
}

/// Which unrollings of loops over the array are tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Spatial {
    /// The mapping file's, with the axes that it leaves out generated as in ZigZag
    #[default]
    Given,
    /// Those too, and all with one loop per axis whose factors divide the layer
    Search,
}

display_as_in_json!(Objective, Spatial);

/// A dimension's name and a number of iterations.
pub type NamedLoop = (String, u64);

/// By axis of the array, the loops that are unrolled along it.
pub type SpatialMapping = IndexMap<String, Vec<NamedLoop>>;

/// A loop whose place in the order is fixed. No cut divides it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Pin {
    pub(crate) dim: String,
    /// Absent if any size will do.
    pub(crate) size: Option<u64>,
}

/// The loops that an order starts and ends with, both listed innermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Pins {
    pub(crate) innermost: Vec<Pin>,
    pub(crate) outermost: Vec<Pin>,
}

/// One layer on one accelerator.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Map")]
#[non_exhaustive]
pub struct Problem {
    /// What to minimise.
    pub objective: Objective,
    /// Which unrollings are tried.
    pub spatial: Spatial,
    /// No port may be busy for more cycles.
    pub max_port_cycles: Option<u64>,
    /// The `loma` engine merges prime factors until this many are left; 6 by default.
    pub lpf_limit: u32,
    pub(crate) layer: Layer,
    pub(crate) hardware: Arc<Hardware>,
    /// Where each of the layer's operands is kept.
    pub(crate) memory_operands: [MemoryOperand; 3],
    /// The unrollings that `given` tries, fitted to the layer.
    pub(crate) spatial_mappings: Vec<SpatialMapping>,
    /// By axis, the only dimensions that `search` may unroll along it.
    pub(crate) spatial_hints: IndexMap<String, Vec<String>>,
    pub(crate) pins: Pins,
    /// Whether the `loma` engine keeps the costs of every ordering.
    #[serde(skip)]
    pub(crate) keeps_orderings: bool,
}

impl Problem {
    pub(crate) const DEFAULT_LPF_LIMIT: u32 = 6;

    /// All but the unrollings, which need the rest to be valid first.
    pub(super) fn validate_parts(&self) -> Result<(), Error> {
        self.layer.validate()?;
        if self.layer.macs() > MOST_MACS {
            return Err(Error::limit("the number of MACs", self.layer.macs(), "2^48"));
        }
        self.hardware.validate()?;
        if self.memory_operands[Layer::OUTPUT] != MemoryOperand::O
            || !self.memory_operands.iter().all_unique()
        {
            let message = "link the output to O, one input to I1 and the other to I2";
            return Err(Error::input(message).in_field("memory_operand_links"));
        }
        let pins = || self.pins.innermost.iter().chain(&self.pins.outermost);
        Error::if_above_limit("the number of pinned loops", pins().count(), MOST_PINS)?;
        if pins().any(|pin| pin.size.is_some_and(|size| size < 2)) {
            return Err(Error::input("a pinned loop has at least 2 iterations"));
        }
        match self.spatial_mappings.len() {
            ..=MOST_UNROLLINGS => Ok(()),
            count => Err(Error::limit("the number of spatial mappings", count, MOST_UNROLLINGS)),
        }
    }
}

/// How a layer runs. All lists go from the innermost loop or memory outwards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MapPlan")]
#[non_exhaustive]
pub struct Plan {
    /// By axis of the array, the loops that are unrolled along it.
    pub spatial_mapping: SpatialMapping,
    /// By operand, the loops that each of its memories holds. All operands share one order.
    pub temporal_levels: IndexMap<String, Vec<Vec<NamedLoop>>>,
}

/// One ordering that LOMA costed.
#[derive(Clone, Debug)]
pub(crate) struct Ordering {
    pub(crate) spatial_mapping: Arc<SpatialMapping>,
    pub(crate) loops: String,
    pub(crate) energy: f64,
    pub(crate) latency: f64,
    pub(crate) utilization: f64,
}

/// What the engines found beside the plan.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "MapDetails")]
#[non_exhaustive]
pub struct Details {
    /// How many orderings the `loma` engine could allocate and cost.
    pub orderings_evaluated: Option<u64>,
    #[serde(skip)]
    pub(crate) orderings: Arc<Vec<Ordering>>,
}
