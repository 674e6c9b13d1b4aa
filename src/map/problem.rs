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
pub(super) const MOST_MACS: u64 = 1 << 48;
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
    /// As search, with any number of loops on an axis
    Mixed,
}

/// How a mapping's latency is worked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Timing {
    /// A transfer overlaps the computation only where a second copy of its tile fits
    #[default]
    Buffered,
    /// ZigZag's model, for comparing with it; can be below the time that a port is busy
    Zigzag,
}

/// Which sizes of a layer a plan may enlarge. It pays for all that it adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pad {
    /// Those with a prime factor above 31, by up to an eighth
    #[default]
    Rough,
    /// None
    None,
    /// All, without limit
    Any,
}

display_as_in_json!(Objective, Spatial, Timing, Pad);

/// Which rules the checker applies, so that a stored result is judged by those it was made under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MapRevision")]
pub(crate) struct Revision(u8);

impl Revision {
    /// Of version 0.1.0: wide outputs take room as the cuts are written, and `limited_by` names a
    /// port only if the array waits for it.
    pub(crate) const FIRST: Self = Self(0);
    pub(crate) const CURRENT: Self = Self(1);
}

/// What a stored problem without the field means.
mod absent {
    pub(super) fn timing() -> super::Timing {
        super::Timing::Zigzag
    }

    pub(super) fn pad() -> super::Pad {
        super::Pad::None
    }
}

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
    /// The layer may take no more cycles. Not with the roofline as the objective.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_latency: Option<f64>,
    /// How latency is worked out; `zigzag` in a result that does not say.
    #[serde(default = "absent::timing")]
    pub timing: Timing,
    /// Whether the metrics include a simulation of the plan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replay: bool,
    /// Which sizes may grow; `none` in a result that does not say.
    #[serde(default = "absent::pad")]
    pub pad: Pad,
    /// Whether the operands of a shared memory must leave it together.
    #[serde(default)]
    pub even: bool,
    /// The memories that operands may skip.
    #[serde(default)]
    pub(crate) bypass: Vec<(String, MemoryOperand)>,
    #[serde(default)]
    pub(crate) revision: Revision,
    /// The `loma` engine merges prime factors until this many are left; 6 by default.
    pub lpf_limit: u32,
    pub(crate) layer: Layer,
    pub(crate) hardware: Arc<Hardware>,
    /// The hardware whose innermost memories limit the unrollings, if `hardware` is an edited copy
    /// that would limit them otherwise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) whole_hardware: Option<Arc<Hardware>>,
    /// Where each of the layer's operands is kept.
    pub(crate) memory_operands: [MemoryOperand; 3],
    /// The unrollings that `given` tries, fitted to the layer.
    pub(crate) spatial_mappings: Vec<SpatialMapping>,
    /// The unrolling as the mapping file asks for it.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) requested_mapping: SpatialMapping,
    /// The requested axes, fitted to the layer, if the others were generated. Should none of
    /// `spatial_mappings` have a plan, those others are searched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fixed_axes: Option<SpatialMapping>,
    /// By axis, the only dimensions that `search` may unroll along it.
    pub(crate) spatial_hints: IndexMap<String, Vec<String>>,
    pub(crate) pins: Pins,
    /// Whether the `loma` engine keeps the costs of every ordering.
    #[serde(skip)]
    pub(crate) keeps_orderings: bool,
    /// Where the request had to be cut down.
    #[serde(skip)]
    pub(crate) notes: Vec<String>,
    /// A plan to start from, which is ignored if it is not valid.
    #[serde(skip)]
    pub(crate) start: Option<Arc<Plan>>,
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
        if let Some(whole) = &self.whole_hardware {
            whole.validate().map_err(|error| error.in_field("whole_hardware"))?;
        }
        if self.revision != Revision::FIRST && self.revision != Revision::CURRENT {
            return Err(Error::input("a later version of tileplan wrote this").in_field("revision"));
        }
        if let Some((name, operand)) = self.bypass.iter().find(|pair| !can_bypass(&self.hardware, pair)) {
            let message = format!("`{name:.40}` is not a memory of {operand} below its top one");
            return Err(Error::input(message).in_field("bypass"));
        }
        if self.max_latency.is_some_and(|cycles| cycles.is_nan() || self.objective == Objective::Roofline) {
            let message = "must be a number, and cannot be used with the roofline as the objective";
            return Err(Error::input(message).in_field("max_latency"));
        }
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

/// Whether the memory of this name holds the operand, and is not its top one.
pub(super) fn can_bypass(hardware: &Hardware, (name, operand): &(String, MemoryOperand)) -> bool {
    let chain = hardware.chain(*operand).map(|(_, memory)| &memory.name).collect_vec();
    chain.split_last().is_some_and(|(top, lower)| *top != name && lower.contains(&name))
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
    /// By operand, the memories that it skips. They have no list in `temporal_levels`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub bypassed: IndexMap<String, Vec<String>>,
    /// By dimension, the size that it is padded to.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub padded: IndexMap<String, u64>,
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
