//! Plans, the pins on them, and their figures. Plans and pins use Poplibs' constraint names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::vertex::Method;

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

/// Into how many parts each dimension is cut, after the layer is reshaped, and the vertex that runs them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PartitionPlan")]
#[non_exhaustive]
pub struct Plan {
    /// Whether a matmul's `M` and `N` change places.
    pub swap_operands: bool,
    /// The dimensions whose taps become input channels, in ascending order.
    #[serde(default)]
    pub expand_dims: Vec<usize>,
    /// How many groups are run as one.
    #[serde(default = "one")]
    pub combine_conv_groups_factor: u64,
    /// The kind of vertex.
    #[serde(default)]
    pub method: Method,
    /// The convolution units in use; 0, and absent from JSON, for a method that uses none.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub num_amp_conv_units: u64,
    /// The groups in a grain.
    #[serde(default = "one")]
    pub conv_groups_per_group: u64,
    /// The input channels in a grain; 32 bytes of them if absent.
    pub in_chans_per_group: Option<u64>,
    /// The output channels in a grain; as many as the units if absent.
    pub partial_chans_per_group: Option<u64>,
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

fn one() -> u64 {
    1
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Pins on the fields of a [`Plan`]. What is `None`, or past the end of a list, is free.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(rename = "PartitionConstraints")]
#[non_exhaustive]
pub struct Constraints {
    /// Pins [`Plan::swap_operands`].
    pub swap_operands: Option<bool>,
    /// Pins [`Plan::expand_dims`], in any order.
    pub expand_dims: Option<Vec<usize>>,
    /// Pins [`Plan::combine_conv_groups_factor`].
    pub combine_conv_groups_factor: Option<u64>,
    /// Pins [`Plan::method`].
    pub method: Option<Method>,
    /// Pins [`Plan::num_amp_conv_units`].
    pub num_amp_conv_units: Option<u64>,
    /// Pins [`Plan::conv_groups_per_group`].
    pub conv_groups_per_group: Option<u64>,
    /// Pins [`Plan::in_chans_per_group`]. For HMAC it stands for the widest grain that divides it.
    pub in_chans_per_group: Option<u64>,
    /// Pins [`Plan::partial_chans_per_group`].
    pub partial_chans_per_group: Option<u64>,
    /// The inputs in 8 bytes, which Poplibs saves with a plan. It must agree with the problem's type.
    pub conv_input_load_elems: Option<u64>,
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

impl Constraints {
    /// Without the outer dimensions of size 1 that Poplibs gives a layer of `rank` 1.
    pub(crate) fn for_rank(&self, rank: usize) -> Self {
        let is_padded = |pins: &[Option<u64>]| pins.len() == rank + 1 && pins[0] == Some(1);
        let mut pins = self.clone();
        if rank == 1 && is_padded(&self.field_split) && is_padded(&self.kernel_split) {
            pins.field_split.remove(0);
            pins.kernel_split.remove(0);
            pins.expand_dims = pins.expand_dims.map(|dimensions| {
                dimensions.iter().filter_map(|dimension| dimension.checked_sub(1)).collect()
            });
        }
        pins
    }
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
    /// Running the vertex.
    pub compute_cycles: u64,
    /// Adding partial sums, and casting them to the output type.
    pub reduction_cycles: u64,
    /// Slicing and updating tensors in the loop of a serial split.
    pub loop_cycles: u64,
    /// The part of the exchange that moves inputs, and expands them if the plan says so.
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

/// Why the cycles of a layer are much too high: hardware runs it with vertices that the problem leaves out.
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
    /// Set for a layer that is priced badly, since only the matrix unit is allowed.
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
