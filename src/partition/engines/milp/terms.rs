//! A plan's figures as sums of products, with one factor for each axis.
//!
//! Every rounding that involves one axis only is kept, and the others are dropped, so the terms
//! never sum to more than the figure.

use std::ops::Range;

use crate::Bandwidth;
use crate::partition::engines::space::{Axis, Choice, Space};
use crate::partition::model::cost::{
    CAST_START_CYCLES, COMPUTE_START_CYCLES, COPY_START_CYCLES, FieldShare, REDUCE_STEP_BYTES,
    STAGE_START_CYCLES, Share, Variant, WORD_BYTES, reduce_step_cycles,
};
use crate::partition::model::goal::Objective;
use crate::partition::model::stages::Stages;

pub(super) const TERM_NAMES: [&str; 15] = [
    "input_exchange",
    "weight_exchange",
    "partials",
    "output_update",
    "compute",
    "output_start",
    "fixed",
    "fixed_output_loop",
    "slices_input_loop",
    "slices_and_expansion",
    "input_bytes",
    "weight_bytes",
    "partial_bytes",
    "scratch_bytes",
    "tile_count",
];

/// One value for each of [`TERM_NAMES`].
pub(super) type Factors = [f64; TERM_NAMES.len()];

/// The terms that sum to a figure.
pub(super) fn terms_of(figure: Objective) -> Range<usize> {
    match figure {
        Objective::Cycles => 0..10,
        Objective::Memory => 10..14,
        Objective::Tiles => 14..15,
    }
}

const COPY_CYCLES_PER_BYTE: f64 = 2.0 / WORD_BYTES as f64;
const CAST_CYCLES_PER_BYTE: f64 = 1.0 / WORD_BYTES as f64;

fn cycles_per_byte(rate: Bandwidth) -> f64 {
    16.0 / rate.scaled() as f64
}

/// The factors of an option. The input axis also carries the depth of the reduction, so it has
/// to know over how many tiles the kernel is split.
pub(super) fn factors(space: &Space, table: usize, axis: Axis, option: usize, kernel_tiles: u64) -> Factors {
    let table = &space.tables[table];
    match axis {
        Axis::Groups => of_groups(table.groups[option]),
        Axis::Field => of_field(&table.fields()[option].0),
        Axis::Input => {
            let depth = table.inputs[option].parallel * kernel_tiles;
            of_input(&table.variant, table.inputs[option], depth, space.stages(depth))
        }
        Axis::Output => of_output(&table.variant, table.outputs[option]),
    }
}

/// The terms of a whole plan.
pub(super) fn of_plan(space: &Space, choice: Choice) -> Factors {
    let kernel_tiles = space.tables[choice.table].fields()[choice[Axis::Field]].0.kernel_tiles;
    let by_axis = Axis::ALL.map(|axis| factors(space, choice.table, axis, choice[axis], kernel_tiles));
    std::array::from_fn(|term| by_axis.iter().map(|factors| factors[term]).product())
}

fn of_groups(share: Share) -> Factors {
    let (held, tiles) = (share.grains as f64, share.parallel as f64);
    [held, held, held, held, held, held, 1.0, 1.0, 1.0 / tiles, 1.0 / tiles, held, held, held, 1.0, tiles]
}

fn of_field(share: &FieldShare) -> Factors {
    let [inputs, outputs, taps, tiles] =
        [share.inputs, share.outputs, share.taps, share.position_tiles].map(|count| count as f64);
    [
        inputs,
        taps * (1.0 - 1.0 / tiles),
        outputs,
        outputs,
        share.grain_cycles as f64,
        share.output_cycles as f64,
        1.0,
        1.0,
        1.0 / tiles,
        1.0 / tiles,
        inputs,
        taps,
        outputs,
        outputs,
        tiles,
    ]
}

fn of_input(variant: &Variant, share: Share, depth: u64, stages: Stages) -> Factors {
    let [trips, grains, channels] =
        [share.serial, share.grains, share.grains * variant.vertex.in_grain].map(|count| count as f64);
    let exchange = cycles_per_byte(variant.exchange.rate());

    // The cycles of one trip: for each byte of partial sums, and fixed.
    let (mut per_byte, mut fixed) =
        (exchange, (COMPUTE_START_CYCLES + stages.count() * STAGE_START_CYCLES) as f64);
    let mut left = 1.0;
    for (index, factor) in stages.factors().enumerate() {
        per_byte += if index > 0 { left * exchange } else { 0.0 };
        left /= factor as f64;
        per_byte += left * reduce_step_cycles(factor) as f64 / REDUCE_STEP_BYTES as f64;
    }
    let is_looped = share.serial > 1;
    if is_looped {
        per_byte += (COPY_CYCLES_PER_BYTE + CAST_CYCLES_PER_BYTE / trips) / depth as f64;
        fixed += (3 * COPY_START_CYCLES) as f64 + CAST_START_CYCLES as f64 / trips;
    } else if depth == 1 && variant.partial_bytes != variant.element_bytes {
        per_byte += CAST_CYCLES_PER_BYTE;
        fixed += CAST_START_CYCLES as f64;
    }
    let (depth, looped) = (depth as f64, f64::from(is_looped));
    [
        trips * channels,
        trips * channels,
        trips * per_byte,
        1.0 / depth,
        trips * grains,
        trips,
        trips * fixed,
        1.0,
        looped / depth,
        1.0 / depth,
        channels,
        channels,
        1.0 + looped / depth,
        1.0,
        depth,
    ]
}

/// It also carries the groups in a grain.
fn of_output(variant: &Variant, share: Share) -> Factors {
    let groups = variant.vertex.group_grain;
    let [trips, grains, channels, tiles] =
        [share.serial, share.grains, share.grains * groups * variant.vertex.out_grain, share.parallel]
            .map(|count| count as f64);
    let (element, partial) = (variant.element_bytes as f64, variant.partial_bytes as f64);
    let looped = f64::from(share.serial > 1);
    let expansion =
        1.5 * variant.expanded_elements() as f64 * (1.0 + element * cycles_per_byte(variant.exchange.rate()));
    let slice = element * COPY_CYCLES_PER_BYTE / tiles;
    [
        (1.0 - 1.0 / tiles)
            * groups as f64
            * element
            * cycles_per_byte(variant.exchange.input_rate(share.parallel)),
        trips * channels * element * cycles_per_byte(variant.exchange.rate()),
        trips * channels * partial,
        looped * trips * channels * partial * COPY_CYCLES_PER_BYTE,
        trips * grains,
        trips * grains,
        trips,
        looped * trips * (2 * COPY_START_CYCLES) as f64,
        (variant.total_inputs() + variant.total_weights()) as f64 * slice,
        looped * variant.total_weights() as f64 * slice + expansion / tiles,
        groups as f64 * element,
        element * channels,
        partial * channels,
        variant.timing().scratch_bytes() as f64,
        tiles,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::partition::engines::exhaustive;
    use crate::partition::{Convolution, DataType, FieldDimension, Problem, Target};

    #[test]
    fn the_terms_never_sum_to_more_than_a_figure_and_come_close_to_it() {
        let field = vec![FieldDimension::new(19, 10, 5, 2), FieldDimension::new(9, 9, 3, 1)];
        let layers = [
            Convolution::matmul(90, 3000, 70).with_groups(3),
            Convolution::new(2, 100, 40, field.clone()),
            Convolution::new(1, 2, 3, field).with_groups(6),
        ];
        for (layer, dtype) in itertools::iproduct!(layers, [DataType::F16, DataType::F32]) {
            let target = Target { tiles: 200, exchange_bytes_per_cycle: 2.3, ..Target::read("mk2").unwrap() };
            let space = Space::new(&Problem { dtype, ..Problem::new(layer, target) });
            for (choice, figures) in exhaustive::plans(&space) {
                let terms = of_plan(&space, choice);
                for figure in Objective::ALL {
                    let ratio = terms[terms_of(figure)].iter().sum::<f64>() / figures[figure] as f64;
                    assert!(
                        (0.5..1.0 + 1e-12).contains(&ratio),
                        "{figure} {ratio}: {:?}",
                        space.plan(choice)
                    );
                }
            }
        }
    }
}
