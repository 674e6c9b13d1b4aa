//! Plans, the pins on them, and their figures. Plans and pins use Poplibs' constraint names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A split of channels over tiles and over the trips of a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ChannelSplit_{T}")]
#[non_exhaustive]
pub struct ChannelSplit<T = u64> {
    /// Tiles.
    pub parallel: T,
    /// Trips of a loop, which use no tile.
    pub serial: T,
}

/// Into how many parts each dimension is cut, after folding and swapping.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PartitionPlan")]
#[non_exhaustive]
pub struct Plan {
    /// Whether a matmul's `M` and `N` change places.
    pub swap_operands: bool,
    /// The convolution units in use, which are also the output channels in a grain.
    pub num_amp_conv_units: u64,
    /// The split of the groups.
    pub conv_group_split: u64,
    /// The split of the batch.
    pub batch_split: u64,
    /// The split of the output positions, by field dimension.
    pub field_split: Vec<u64>,
    /// The split of the kernel, by field dimension. The last is always 1.
    pub kernel_split: Vec<u64>,
    /// The split of the input channels.
    pub in_chan_split: ChannelSplit,
    /// The split of the output channels.
    pub out_chan_split: ChannelSplit,
}

/// Pins on the fields of a [`Plan`]. What is `None`, or past the end of a list, is free.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(rename = "PartitionConstraints")]
#[non_exhaustive]
pub struct Constraints {
    /// Pins [`Plan::swap_operands`].
    pub swap_operands: Option<bool>,
    /// Pins [`Plan::num_amp_conv_units`].
    pub num_amp_conv_units: Option<u64>,
    /// Pins [`Plan::conv_group_split`].
    pub conv_group_split: Option<u64>,
    /// Pins [`Plan::batch_split`].
    pub batch_split: Option<u64>,
    /// Pins [`Plan::field_split`].
    pub field_split: Vec<Option<u64>>,
    /// Pins [`Plan::kernel_split`].
    pub kernel_split: Vec<Option<u64>>,
    /// Pins [`Plan::in_chan_split`].
    pub in_chan_split: ChannelSplit<Option<u64>>,
    /// Pins [`Plan::out_chan_split`].
    pub out_chan_split: ChannelSplit<Option<u64>>,
}

/// The pin on one field dimension.
pub(crate) fn pin_at(pins: &[Option<u64>], dimension: usize) -> Option<u64> {
    pins.get(dimension).copied().flatten()
}

/// What a plan costs on its fullest tile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "PartitionMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// The sum of the exchange, compute, reduction and loop cycles.
    pub cycles: u64,
    /// Temporary memory.
    pub temp_bytes: u64,
    /// The tiles in use.
    pub tiles: u64,
    /// Receiving inputs, weights and partial sums.
    pub exchange_cycles: u64,
    /// Running the convolution units.
    pub compute_cycles: u64,
    /// Adding partial sums, and casting them to the output type.
    pub reduction_cycles: u64,
    /// Slicing and updating tensors in the loop of a serial split.
    pub loop_cycles: u64,
    /// The part of the exchange that moves inputs.
    pub input_exchange_cycles: u64,
    /// The part of the exchange that moves weights.
    pub weight_exchange_cycles: u64,
    /// The part of the exchange that moves partial sums.
    pub partials_exchange_cycles: u64,
    /// The inputs on the tile in one trip.
    pub input_elements: u64,
    /// The weights on the tile in one trip.
    pub weight_elements: u64,
    /// The partial sums on the tile in one trip.
    pub partial_elements: u64,
    /// How many partial sums each stage of the reduction adds.
    pub reduction_stages: Vec<u64>,
}

/// Why the cycles of a layer are much too high: hardware runs it with kernels that the model lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Mispriced {
    /// Many groups, of one input channel each.
    Depthwise,
    /// The channels fill less than one grain.
    FewChannels,
}

crate::names::display_as_in_json!(Mispriced);

/// A plan that no other beats in both cycles and memory.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "PartitionFrontPoint")]
#[non_exhaustive]
pub struct FrontPoint {
    /// A `--memory-proportion` under which this plan is the fastest.
    pub memory_proportion: f64,
    /// The checker's figures for the plan.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The splits.
    pub plan: Plan,
}

/// What is found beside the plan.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "PartitionDetails")]
#[non_exhaustive]
pub struct Details {
    /// Set for a layer that the model prices badly.
    pub mispriced: Option<Mispriced>,
    /// The least memory limit that would do, when nothing fits.
    pub least_temp_bytes: Option<u64>,
    /// The least cycle limit that would do, when nothing is fast enough.
    pub least_cycles: Option<u64>,
    /// If asked for: among the plans that fit a whole tile, those that no other beats, smallest first.
    pub front: Vec<FrontPoint>,
    /// Whether the front is proved to be whole. A limit may cut its search short.
    pub is_front_complete: bool,
}
