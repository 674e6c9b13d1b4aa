//! A layer on a tiled machine, and its plan, as results store them.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::finding::{Checked, well_formed};

/// Wide enough for every product that the cost model forms of a valid problem.
pub(super) type Count = u128;

/// An unknown field could widen the space, so it is refused.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Problem {
    pub(super) layer: Layer,
    pub(super) target: Target,
    pub(super) dtype: DataType,
    pub(super) partials: DataType,
    pub(super) tile_order: String,
    pub(super) objective: Objective,
    pub(super) memory_limit_bytes: Option<Count>,
    pub(super) max_cycles: Option<Count>,
    #[serde(default)]
    pub(super) constraints: Choices,
    #[serde(default)]
    pub(super) vertices: Vertices,
    #[serde(default)]
    pub(super) resident: bool,
    #[serde(default, rename = "front")]
    _front: IgnoredAny,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Layer {
    pub(super) groups: Count,
    pub(super) batch: Count,
    pub(super) in_channels: Count,
    pub(super) out_channels: Count,
    /// Outermost first.
    pub(super) field: Vec<Dimension>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Dimension {
    pub(super) input: Count,
    pub(super) output: Count,
    pub(super) kernel: Count,
    pub(super) stride: Count,
    pub(super) dilation: Count,
}

#[derive(Debug, Deserialize)]
pub(super) struct Target {
    pub(super) tiles: Count,
    pub(super) bytes_per_tile: Count,
    pub(super) exchange_bytes_per_cycle: f64,
    pub(super) tiles_per_bus: Count,
    pub(super) workers_per_tile: Count,
    conv_units: ConvUnits,
}

#[derive(Debug, Deserialize)]
struct ConvUnits {
    f16: Vec<Count>,
    mixed: Vec<Count>,
    f32: Vec<Count>,
}

/// Each is its size in bytes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum DataType {
    F16 = 2,
    F32 = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Objective {
    Cycles,
    Memory,
    Tiles,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Vertices {
    All,
    #[default]
    Amp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Method {
    #[default]
    Amp,
    Slic,
    Vmac,
    Hmac,
    OuterProduct,
}

/// A problem's pins or, with all of them made, a plan.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Choices {
    pub(super) swap_operands: Option<bool>,
    pub(super) expand_dims: Option<Vec<usize>>,
    pub(super) combine_conv_groups_factor: Option<Count>,
    pub(super) method: Option<Method>,
    pub(super) num_amp_conv_units: Option<Count>,
    pub(super) conv_groups_per_group: Option<Count>,
    pub(super) in_chans_per_group: Option<Count>,
    pub(super) partial_chans_per_group: Option<Count>,
    pub(super) conv_group_split: Option<Count>,
    pub(super) batch_split: Option<Count>,
    pub(super) field_split: Vec<Option<Count>>,
    pub(super) kernel_split: Vec<Option<Count>>,
    pub(super) in_chan_split: ChannelSplit,
    pub(super) out_chan_split: ChannelSplit,
    #[serde(rename = "convInputLoadElems")]
    _conv_input_load_elems: IgnoredAny,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub(super) struct ChannelSplit {
    pub(super) parallel: Option<Count>,
    pub(super) serial: Option<Count>,
}

impl Problem {
    pub(super) fn conv_units(&self) -> &[Count] {
        match (self.dtype, self.partials) {
            (DataType::F16, DataType::F16) => &self.target.conv_units.f16,
            (DataType::F16, DataType::F32) => &self.target.conv_units.mixed,
            (DataType::F32, _) => &self.target.conv_units.f32,
        }
    }

    /// The input channels that the matrix unit takes at once.
    pub(super) fn full_grain(&self) -> Count {
        32 / self.dtype as Count
    }

    pub(super) fn validate(&self) -> Checked<()> {
        let (layer, target, units) = (&self.layer, &self.target, self.conv_units());
        let dimensions = layer.field.iter();
        let sizes = dimensions
            .clone()
            .flat_map(|each| [each.input, each.output, each.kernel, each.stride, each.dilation]);
        let counts = [layer.groups, layer.batch, layer.in_channels, layer.out_channels];
        well_formed(
            (1..=3).contains(&layer.field.len())
                && sizes.chain(counts).all(|size| (1..1 << 40).contains(&size)),
            "the layer",
        )?;
        let spans =
            dimensions.map(|each| each.input.max(each.output * each.stride) as f64 * each.kernel as f64);
        well_formed(
            spans.chain(counts.map(|count| count as f64)).product::<f64>() < 1e18,
            "the layer's size",
        )?;
        let is_small = |count: &Count| (1..=1 << 10).contains(count);
        let has_units = (1..=16).contains(&units.len()) && units.iter().all(is_small);
        well_formed(
            has_units && is_small(&target.workers_per_tile) && (1..=1 << 20).contains(&target.tiles),
            "the target",
        )?;
        let factor = self.constraints.combine_conv_groups_factor;
        well_formed(factor.is_none_or(|factor| (1..=256).contains(&factor)), "the groups to combine")
    }

    /// The pins, without the leading dimension that Poplibs adds to a layer of one.
    pub(super) fn pins(&self) -> Choices {
        let mut pins = self.constraints.clone();
        if let (1, [Some(1), field], [Some(1), kernel]) =
            (self.layer.field.len(), &pins.field_split[..], &pins.kernel_split[..])
        {
            (pins.field_split, pins.kernel_split) = (vec![*field], vec![*kernel]);
            pins.expand_dims =
                pins.expand_dims.map(|dims| dims.iter().filter_map(|dim| dim.checked_sub(1)).collect());
        }
        pins
    }
}
