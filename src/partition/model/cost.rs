//! The cost model: what the fullest tile holds under some splits, and the cycles that it takes.
//!
//! The exchange, the element counts and the reduction stages follow Poplibs' planner exactly. The
//! compute, reduce and copy cycles are condensed from its estimates. `docs/partition.md` has the
//! formulas. The limits on a valid problem keep every product here within 64 bits.

use super::convolution::{Convolution, Transform};
use super::exchange::ExchangeEstimator;
use super::goal::Figures;
use super::limits::MOST_FIELD_DIMENSIONS;
use super::plan::{ChannelSplit, Metrics};
use super::stages::Stages;
use super::vertex::{Patch, Timing, Vertex};
use crate::Bandwidth;

pub(crate) const COMPUTE_START_CYCLES: u64 = 100;
pub(crate) const STAGE_START_CYCLES: u64 = 153;
pub(crate) const CAST_START_CYCLES: u64 = 156;
pub(crate) const COPY_START_CYCLES: u64 = 400;

/// The bytes that a worker reduces in one step.
pub(crate) const REDUCE_STEP_BYTES: u64 = 16;
/// The bytes that a worker casts in one cycle, or copies in two.
pub(crate) const WORD_BYTES: u64 = 8;

/// A worker's cycles for one step of a reduction that adds `factor` partial sums.
pub(crate) fn reduce_step_cycles(factor: u64) -> u64 {
    2 * factor + 6
}

/// One way to run a layer, before it is split.
#[derive(Clone, Debug)]
pub(crate) struct Variant {
    /// After the transform.
    pub(crate) layer: Convolution,
    pub(crate) transform: Transform,
    pub(crate) vertex: Vertex,
    pub(crate) element_bytes: u64,
    pub(crate) partial_bytes: u64,
    pub(crate) workers: u64,
    pub(crate) exchange: ExchangeEstimator,
}

/// A split of groups or channels, and the grains that it leaves the fullest tile in one trip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Share {
    pub(crate) parallel: u64,
    pub(crate) serial: u64,
    pub(crate) grains: u64,
}

impl Share {
    pub(crate) fn new(total_grains: u64, split: ChannelSplit) -> Self {
        let ChannelSplit { parallel, serial } = split;
        Self { parallel, serial, grains: total_grains.div_ceil(parallel * serial) }
    }

    pub(crate) fn of_groups(grains: u64, parallel: u64) -> Self {
        Self::new(grains, ChannelSplit { parallel, serial: 1 })
    }

    pub(crate) fn split(self) -> ChannelSplit {
        ChannelSplit { parallel: self.parallel, serial: self.serial }
    }
}

/// The splits of the batch, the field and the kernel. Dimensions that the layer lacks have 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FieldSplit {
    pub(crate) batch: u64,
    pub(crate) field: [u64; MOST_FIELD_DIMENSIONS],
    pub(crate) kernel: [u64; MOST_FIELD_DIMENSIONS],
}

impl FieldSplit {
    pub(crate) const NONE: Self =
        Self { batch: 1, field: [1; MOST_FIELD_DIMENSIONS], kernel: [1; MOST_FIELD_DIMENSIONS] };
}

/// What a [`FieldSplit`] leaves the fullest tile, for one channel of one group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldShare {
    /// The tiles that want the same weights.
    pub(crate) position_tiles: u64,
    /// The tiles over which the kernel is split.
    pub(crate) kernel_tiles: u64,
    pub(crate) inputs: u64,
    pub(crate) outputs: u64,
    pub(crate) taps: u64,
    /// Computing one grain in for one grain out.
    pub(crate) grain_cycles: u64,
    /// Paid once for each grain out, as for clearing its partial sums.
    pub(crate) output_cycles: u64,
}

impl FieldShare {
    pub(crate) fn tiles(&self) -> u64 {
        self.position_tiles * self.kernel_tiles
    }
}

/// The fullest tile's share of every dimension.
#[derive(Clone, Copy)]
pub(crate) struct Tile<'a> {
    pub(crate) groups: Share,
    pub(crate) field: &'a FieldShare,
    pub(crate) input: Share,
    pub(crate) output: Share,
}

impl Tile<'_> {
    pub(crate) fn count(&self) -> u64 {
        self.groups.parallel * self.field.tiles() * self.input.parallel * self.output.parallel
    }

    /// The tiles that hold partial sums of the same output.
    pub(crate) fn depth(&self) -> u64 {
        self.input.parallel * self.field.kernel_tiles
    }
}

/// Elements on the fullest tile in one trip.
#[derive(Clone, Copy)]
pub(crate) struct Elements {
    pub(crate) inputs: u64,
    pub(crate) weights: u64,
    pub(crate) partials: u64,
}

/// Cycles over all trips.
#[derive(Clone, Copy)]
struct Cycles {
    input_exchange: u64,
    weight_exchange: u64,
    partials_exchange: u64,
    compute: u64,
    reduction: u64,
    looping: u64,
}

impl Cycles {
    fn exchange(&self) -> u64 {
        self.input_exchange + self.weight_exchange + self.partials_exchange
    }

    fn total(&self) -> u64 {
        self.exchange() + self.compute + self.reduction + self.looping
    }
}

fn transfer_cycles(rate: Bandwidth, bytes: u64) -> u64 {
    rate.cycles(bytes).expect("the limit on a layer's size keeps its cycles within 64 bits")
}

impl Variant {
    pub(crate) fn timing(&self) -> Timing {
        let Self { vertex, element_bytes, partial_bytes, workers, .. } = *self;
        Timing { vertex, element_bytes, partial_bytes, workers }
    }

    /// Whether it is the matrix unit with full grains, on the layer itself or its swap.
    pub(crate) fn is_plain(&self) -> bool {
        self.vertex.is_plain(self.element_bytes) && self.transform.with_swap(false) == Transform::NONE
    }

    /// The inputs that an expansion has to lay out, in whole grains. A swap makes them the weights.
    pub(crate) fn expanded_elements(&self) -> u64 {
        match (self.transform.expands(), self.transform.is_swapped) {
            (false, _) => 0,
            (true, false) => self.total_inputs(),
            (true, true) => self.total_weights(),
        }
    }

    /// Each element is exchanged, and copied in a cycle. Poplibs adds half as much again for overheads.
    fn expansion_cycles(&self, tiles: u64) -> u64 {
        match self.expanded_elements() {
            0 => 0,
            elements => {
                let share = elements.div_ceil(tiles);
                (3 * (self.exchange_cycles(share * self.element_bytes) + share)).div_ceil(2)
            }
        }
    }

    pub(crate) fn group_grains(&self) -> u64 {
        self.layer.groups.div_ceil(self.vertex.group_grain)
    }

    pub(crate) fn in_grains(&self) -> u64 {
        self.layer.in_channels.div_ceil(self.vertex.in_grain)
    }

    pub(crate) fn out_grains(&self) -> u64 {
        self.layer.out_channels.div_ceil(self.vertex.out_grain)
    }

    /// The input channels of all groups, in whole grains.
    fn padded_in_channels(&self) -> u64 {
        self.group_grains() * self.vertex.group_grain * self.in_grains() * self.vertex.in_grain
    }

    /// The whole layer's, in whole grains.
    pub(crate) fn total_inputs(&self) -> u64 {
        self.layer.input_positions() * self.padded_in_channels()
    }

    /// The whole layer's, in whole grains.
    pub(crate) fn total_weights(&self) -> u64 {
        self.layer.kernel_taps() * self.padded_in_channels() * self.out_grains() * self.vertex.out_grain
    }

    /// The fullest tile's patch, and the input positions under it.
    pub(crate) fn patch(&self, split: &FieldSplit) -> (Patch, u64) {
        let (layer, batch) = (&self.layer, self.layer.batch.div_ceil(split.batch));
        let mut patch = Patch {
            outputs: batch,
            rows: batch,
            taps: 1,
            row_taps: 1,
            column_taps: 1,
            stride: 1,
            is_pointwise: false,
        };
        let mut inputs = batch;
        for (index, dimension) in layer.field.iter().enumerate() {
            let own_outputs = dimension.output.div_ceil(split.field[index]);
            let own_taps = dimension.kernel.div_ceil(split.kernel[index]);
            inputs *= dimension.span(own_outputs, own_taps);
            patch.rows = patch.outputs;
            patch.outputs *= own_outputs;
            patch.taps *= own_taps;
            (patch.row_taps, patch.stride) = (own_taps, dimension.stride);
            if index == 0 && layer.field.len() > 1 {
                patch.column_taps = own_taps;
            }
        }
        let has_stride = layer.field.iter().any(|dimension| dimension.stride > 1);
        patch.is_pointwise = patch.taps == 1 && !has_stride && layer.batch == 1 && patch.rows == 1;
        (patch, inputs)
    }

    pub(crate) fn field_share(&self, split: &FieldSplit) -> FieldShare {
        let ((patch, inputs), timing) = (self.patch(split), self.timing());
        FieldShare {
            position_tiles: split.batch * split.field.iter().product::<u64>(),
            kernel_tiles: split.kernel.iter().product(),
            inputs,
            outputs: patch.outputs,
            taps: patch.taps,
            grain_cycles: timing.grain_cycles(&patch),
            output_cycles: timing.output_cycles(&patch),
        }
    }

    pub(crate) fn elements(&self, tile: &Tile) -> Elements {
        let in_channels = tile.input.grains * self.vertex.in_grain;
        let out_channels = tile.output.grains * self.vertex.out_grain;
        let groups = tile.groups.grains * self.vertex.group_grain;
        Elements {
            inputs: groups * tile.field.inputs * in_channels,
            weights: groups * tile.field.taps * in_channels * out_channels,
            partials: groups * tile.field.outputs * out_channels,
        }
    }

    pub(crate) fn temp_bytes(&self, tile: &Tile) -> u64 {
        let Elements { inputs, weights, partials } = self.elements(tile);
        let running_sums = if tile.input.serial > 1 { partials.div_ceil(tile.depth()) } else { 0 };
        let scratch_bytes = tile.field.outputs * self.timing().scratch_bytes();
        self.element_bytes * (inputs + weights)
            + self.partial_bytes * (partials + running_sums)
            + scratch_bytes
    }

    pub(crate) fn exchange_cycles(&self, bytes: u64) -> u64 {
        transfer_cycles(self.exchange.rate(), bytes)
    }

    /// Over all trips. A loop over output channels receives its inputs once.
    pub(crate) fn input_exchange_cycles(&self, tile: &Tile) -> u64 {
        let (inputs, sharers) = (self.elements(tile).inputs, tile.output.parallel);

        let missing_bytes = (inputs - inputs / sharers) * self.element_bytes;
        tile.input.serial * transfer_cycles(self.exchange.input_rate(sharers), missing_bytes)
    }

    /// The steps that each worker takes over `bytes`, times the workers, which take turns.
    fn worker_turns(&self, bytes: u64, bytes_per_step: u64) -> u64 {
        self.workers * bytes.div_ceil(bytes_per_step * self.workers)
    }

    fn copy_cycles(&self, bytes: u64) -> u64 {
        COPY_START_CYCLES + 2 * self.worker_turns(bytes, WORD_BYTES)
    }

    fn cycles(&self, tile: &Tile, stages: Stages) -> Cycles {
        let Tile { groups, field, input, output } = *tile;
        let Elements { weights, partials, .. } = self.elements(tile);
        let trips = input.serial * output.serial;
        let output_bytes = partials.div_ceil(tile.depth()) * self.partial_bytes;

        // The partial sums leave the tile once even when there is nothing to reduce.
        let mut partials_exchange = self.exchange_cycles(partials * self.partial_bytes);
        let (mut reduction, mut sums) = (0, partials);
        for (index, factor) in stages.factors().enumerate() {
            if index > 0 {
                partials_exchange += self.exchange_cycles(sums * self.partial_bytes);
            }
            sums = sums.div_ceil(factor);
            let turns = self.worker_turns(sums * self.partial_bytes, REDUCE_STEP_BYTES);
            reduction += STAGE_START_CYCLES + reduce_step_cycles(factor) * turns;
        }
        let casts = if input.serial > 1 {
            1
        } else if tile.depth() == 1 && self.partial_bytes != self.element_bytes {
            trips
        } else {
            0
        };

        let slice_cycles =
            |total: u64| self.copy_cycles(total.div_ceil(tile.count() * trips) * self.element_bytes);
        let mut looping = 0;
        if trips > 1 {
            looping += slice_cycles(self.total_weights()) + self.copy_cycles(output_bytes);
        }
        if input.serial > 1 {
            looping += slice_cycles(self.total_inputs());
        }

        let missing_weights = weights - weights / field.position_tiles;
        let grain_cycles = input.grains * field.grain_cycles + field.output_cycles;
        Cycles {
            input_exchange: self.input_exchange_cycles(tile) + self.expansion_cycles(tile.count()),
            weight_exchange: trips * self.exchange_cycles(missing_weights * self.element_bytes),
            partials_exchange: trips * partials_exchange,
            compute: trips * (COMPUTE_START_CYCLES + groups.grains * output.grains * grain_cycles),
            reduction: trips * reduction
                + casts * (CAST_START_CYCLES + self.worker_turns(output_bytes, WORD_BYTES)),
            looping: trips * looping,
        }
    }

    /// `stages` are those of the tile's depth; engines keep them in a table.
    pub(crate) fn figures(&self, tile: &Tile, stages: Stages) -> Figures {
        Figures {
            cycles: self.cycles(tile, stages).total(),
            temp_bytes: self.temp_bytes(tile),
            tiles: tile.count(),
        }
    }

    pub(crate) fn metrics(&self, tile: &Tile) -> Metrics {
        let stages = Stages::of(tile.depth());
        let (cycles, elements) = (self.cycles(tile, stages), self.elements(tile));
        Metrics {
            cycles: cycles.total(),
            temp_bytes: self.temp_bytes(tile),
            tiles: tile.count(),
            exchange_cycles: cycles.exchange(),
            compute_cycles: cycles.compute,
            reduction_cycles: cycles.reduction,
            loop_cycles: cycles.looping,
            input_exchange_cycles: cycles.input_exchange,
            weight_exchange_cycles: cycles.weight_exchange,
            partials_exchange_cycles: cycles.partials_exchange,
            input_elements: elements.inputs,
            weight_elements: elements.weights,
            partial_elements: elements.partials,
            reduction_stages: stages.factors().collect(),
        }
    }
}

impl Metrics {
    pub(crate) fn figures(&self) -> Figures {
        Figures { cycles: self.cycles, temp_bytes: self.temp_bytes, tiles: self.tiles }
    }
}
