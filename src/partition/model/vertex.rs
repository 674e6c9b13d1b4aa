//! The kinds of vertex, as Poplibs calls the kernels that a tile runs: their grains and their cycles.
//!
//! The cycles are condensed from Poplibs' estimates, so they are an IPU's. A tile's workers take
//! turns, so a cycle of one worker takes as many cycles as there are workers.

use std::fmt;

use itertools::{Itertools, iproduct};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::convolution::Convolution;

/// The bytes of input channels that the convolution units take at once.
const FULL_GRAIN_BYTES: u64 = 32;
/// What a worker loads in one cycle.
const LOAD_BYTES: u64 = 8;
/// The taps of the innermost dimension that SLIC takes in one pass.
pub(crate) const SLIC_WINDOW: u64 = 4;
const ZERO_START_CYCLES: u64 = 53;

/// The input channels that the convolution units take at once.
pub(crate) fn full_grain(element_bytes: u64) -> u64 {
    FULL_GRAIN_BYTES / element_bytes
}

/// The elements that a worker loads in one cycle.
pub(crate) fn load_elements(element_bytes: u64) -> u64 {
    LOAD_BYTES / element_bytes
}

/// A kind of vertex, under Poplibs' name for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[schemars(rename = "PartitionMethod")]
#[non_exhaustive]
pub enum Method {
    /// The matrix unit: a grain of input channels by a grain of output channels.
    #[default]
    Amp,
    /// The same units along a row: four taps of four channels, which may be of different groups.
    Slic,
    /// Vertical multiply-accumulate: one channel each of several groups.
    Vmac,
    /// Horizontal multiply-accumulate: a dot product over the input channels.
    Hmac,
    /// One input channel and one tap, so nothing is summed.
    OuterProduct,
}

crate::names::display_as_in_json!(Method);

/// The vertices that a plan may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "PartitionVertices")]
#[non_exhaustive]
pub enum Vertices {
    /// Also Poplibs' kinds for depthwise layers and layers with few channels.
    All,
    /// Only the matrix unit, with full grains.
    Amp,
}

/// A method with its grains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vertex {
    pub(crate) method: Method,
    /// 0 for the methods that do not use them.
    pub(crate) conv_units: u64,
    pub(crate) group_grain: u64,
    pub(crate) in_grain: u64,
    pub(crate) out_grain: u64,
}

/// What one tile computes of one channel of one group.
#[derive(Clone, Copy)]
pub(crate) struct Patch {
    pub(crate) outputs: u64,
    /// The outputs, without the innermost dimension.
    pub(crate) rows: u64,
    pub(crate) taps: u64,
    /// Along the innermost dimension, and along the outermost of two or more.
    pub(crate) row_taps: u64,
    pub(crate) column_taps: u64,
    /// Of the innermost dimension.
    pub(crate) stride: u64,
    /// Whether it is one unbroken row under one tap.
    pub(crate) is_pointwise: bool,
}

/// A vertex on one kind of tile, with the sizes of its numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub(crate) vertex: Vertex,
    pub(crate) element_bytes: u64,
    pub(crate) partial_bytes: u64,
    pub(crate) workers: u64,
}

impl Vertex {
    /// Every vertex of a tile with these counts of units, the matrix unit's first.
    pub(crate) fn all(unit_counts: &[u64], element_bytes: u64, partial_bytes: u64) -> Vec<Self> {
        let vertex = |method, conv_units, [group_grain, in_grain, out_grain]: [u64; 3]| Self {
            method,
            conv_units,
            group_grain,
            in_grain,
            out_grain,
        };
        let (full, load) = (full_grain(element_bytes), load_elements(element_bytes));
        let (is_f16, has_f16_partials) = (element_bytes == 2, partial_bytes == 2);
        let unit_counts = unit_counts.iter().copied().sorted().rev().dedup();
        let mut all = Vec::new();
        for (in_grain, units) in iproduct!([full, full / 2, full / 4], unit_counts.clone()) {
            all.push(vertex(Method::Amp, units, [1, in_grain, units]));
            if units < full && full.is_multiple_of(units) {
                all.push(vertex(Method::Amp, units, [1, in_grain, full]));
            }
        }
        for units in unit_counts.filter(|&units| is_f16 && (units == 8 || (units == 16 && has_f16_partials)))
        {
            let grains = [[1, 4, 4], [2, 2, 2], [4, 1, 1], [8, 1, 1], [16, 1, 1]];
            all.extend(
                grains
                    .into_iter()
                    .filter(|grains| grains[0] <= 4 || units == 16)
                    .map(|grains| vertex(Method::Slic, units, grains)),
            );
        }
        for groups in [4, 8, 16].into_iter().filter(|&groups| is_f16 && (groups == 4 || has_f16_partials)) {
            all.push(vertex(Method::Vmac, 0, [groups, 1, 1]));
        }
        all.extend(
            [load, load / 2]
                .map(|in_grain| vertex(Method::Hmac, 0, [1, in_grain, if has_f16_partials { 2 } else { 1 }])),
        );
        all.push(vertex(Method::OuterProduct, 0, [1, 1, load]));
        all
    }

    /// Whether it is the matrix unit with full grains, which every layer is offered.
    pub(crate) fn is_plain(&self, element_bytes: u64) -> bool {
        self.method == Method::Amp
            && self.in_grain == full_grain(element_bytes)
            && self.out_grain == self.conv_units
    }

    /// Whether it can compute a folded layer.
    pub(crate) fn runs(&self, layer: &Convolution) -> bool {
        match self.method {
            Method::Slic => layer
                .field
                .last()
                .is_some_and(|row| row.stride <= 2 && (row.dilation == 1 || row.kernel == 1)),
            Method::OuterProduct => layer.in_channels == 1 && layer.matmul_rows().is_some(),
            Method::Amp | Method::Vmac | Method::Hmac => true,
        }
    }
}

impl fmt::Display for Vertex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}_{}x{}x{}",
            self.method, self.conv_units, self.group_grain, self.in_grain, self.out_grain
        )
    }
}

impl Timing {
    /// With a narrower grain, the matrix unit takes this many taps of the outermost dimension at once.
    fn amp_height(&self) -> u64 {
        full_grain(self.element_bytes) / self.vertex.in_grain
    }

    /// With 8 units, SLIC goes over each row twice.
    fn slic_sweeps(&self) -> u64 {
        16 / self.vertex.conv_units
    }

    /// How often the workers go over the outputs for one grain in and one grain out.
    fn passes(&self, patch: &Patch) -> u64 {
        let Vertex { method, conv_units, group_grain, out_grain, .. } = self.vertex;
        match method {
            Method::Amp => {
                patch.taps / patch.column_taps
                    * patch.column_taps.div_ceil(self.amp_height())
                    * (out_grain / conv_units)
            }
            Method::Slic => {
                patch.taps / patch.row_taps * patch.row_taps.div_ceil(SLIC_WINDOW) * group_grain.div_ceil(4)
            }
            Method::Vmac => patch.taps / patch.row_taps * group_grain.div_ceil(8),
            Method::Hmac | Method::OuterProduct => patch.taps,
        }
    }

    /// A worker's cycles for one output in one pass.
    fn position_cycles(&self, patch: &Patch) -> u64 {
        let Vertex { method, group_grain, in_grain, out_grain, .. } = self.vertex;
        match method {
            Method::Amp => 2 * self.element_bytes,
            Method::Slic => self.slic_sweeps() * patch.stride,
            Method::Vmac if group_grain == 4 => 9 + self.partial_bytes + 2 * patch.row_taps,
            Method::Vmac => 22 + 3 * patch.row_taps,
            Method::Hmac => out_grain * load_elements(self.element_bytes) / in_grain,
            Method::OuterProduct => {
                if self.element_bytes == 2 {
                    20
                } else {
                    14
                }
            }
        }
    }

    /// The least cycles for each output, one grain in and one grain out, however the patch is split.
    pub(crate) fn streaming_cycles(&self, patch: &Patch) -> u64 {
        self.passes(patch) * self.position_cycles(patch)
    }

    /// No pass of this vertex reaches its first output sooner.
    pub(crate) fn least_start_cycles(&self) -> u64 {
        if self.vertex.method == Method::Amp {
            25 + 4 * self.vertex.conv_units + 20 * self.workers
        } else {
            0
        }
    }

    fn is_pointwise(&self, patch: &Patch) -> bool {
        patch.is_pointwise && self.amp_height() == 1
    }

    /// For one grain of groups, one grain in and one grain out.
    pub(crate) fn grain_cycles(&self, patch: &Patch) -> u64 {
        let (workers, passes) = (self.workers, self.passes(patch));
        let own_rows = patch.rows.div_ceil(workers);
        let start = match self.vertex.method {
            Method::Amp if self.is_pointwise(patch) => self.least_start_cycles(),
            Method::Amp => {
                let loading = [35, 66, 80][self.amp_height().ilog2() as usize];
                loading + 4 * self.vertex.conv_units + workers * (17 + 16 * own_rows)
            }
            Method::Slic => {
                let arranging_weights = if self.vertex.group_grain > 1 { 10 } else { 0 };
                60 + workers * (17 + arranging_weights + own_rows * (13 + 9 * self.slic_sweeps()))
            }
            // The workers share the kernel's rows as well as the outputs.
            Method::Vmac => {
                return 24
                    + workers
                        * (19 + (passes * patch.outputs).div_ceil(workers) * self.position_cycles(patch));
            }
            Method::Hmac => 0,
            Method::OuterProduct => 10 * workers,
        };
        passes * (start + workers * patch.outputs.div_ceil(workers) * self.position_cycles(patch))
    }

    /// Paid once for one grain of groups and one grain out, whatever the input channels.
    pub(crate) fn output_cycles(&self, patch: &Patch) -> u64 {
        let Vertex { method, group_grain, out_grain, .. } = self.vertex;
        let (workers, own_outputs) = (self.workers, patch.outputs.div_ceil(self.workers));
        let zeroing = ZERO_START_CYCLES + workers * (patch.outputs * out_grain).div_ceil(2 * workers);
        match method {
            Method::Amp if self.is_pointwise(patch) && self.element_bytes == 2 => 0,
            Method::Amp => zeroing,
            Method::Slic | Method::OuterProduct => 0,
            // Each worker clears partial sums of its own, and then they are added up.
            Method::Vmac => {
                let clearing = (patch.outputs * group_grain * self.partial_bytes).div_ceil(LOAD_BYTES);
                32 + workers * (14 + clearing + own_outputs * (group_grain / 4) * (7 + 2 * workers))
            }
            // One dot product takes all of the tile's input channels, so it starts and ends only once.
            Method::Hmac => {
                let tap = 10 + 19 * patch.rows.div_ceil(workers) + (9 + 4 * out_grain) * own_outputs;
                zeroing + 25 + workers * (16 + patch.taps * tap)
            }
        }
    }

    /// The workers' own partial sums, for each of the tile's output positions.
    pub(crate) fn scratch_bytes(&self) -> u64 {
        if self.vertex.method == Method::Vmac {
            self.workers * self.vertex.group_grain * self.partial_bytes
        } else {
            0
        }
    }
}
