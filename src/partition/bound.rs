//! Lower bounds from formulas: every tile at its peak rate, with nothing exchanged but the outputs.

use super::model::cost::{COMPUTE_START_CYCLES, FieldSplit, Variant};
use super::model::goal::Figures;
use super::model::vertex::Vertex;
use super::problem::Problem;

/// Each figure is a bound by itself, for every plan within the cycle limit.
pub(crate) fn least_figures(problem: &Problem) -> Figures {
    let limits = problem.goal().limits;
    let least = |a: Figures, b: Figures| Figures {
        cycles: a.cycles.min(b.cycles),
        temp_bytes: a.temp_bytes.min(b.temp_bytes),
        tiles: a.tiles.min(b.tiles),
    };
    let bounds = problem.variants().into_iter().map(|variant| of_variant(&variant, limits));
    bounds.reduce(least).unwrap_or(Figures { cycles: 0, temp_bytes: 0, tiles: 0 })
}

/// The same for the plans of one variant.
pub(crate) fn of_variant(variant: &Variant, limits: Figures) -> Figures {
    let (layer, timing) = (&variant.layer, variant.timing());
    let Vertex { group_grain, in_grain, out_grain, .. } = variant.vertex;
    let output_grains = variant.group_grains() * layer.output_positions() * variant.out_grains();
    let output_bytes = output_grains * group_grain * out_grain * variant.partial_bytes;
    let streaming =
        output_grains * variant.in_grains() * timing.streaming_cycles(&variant.patch(&FieldSplit::NONE).0);
    let shared_cycles = streaming + variant.exchange_cycles(output_bytes);

    // Without a loop over input channels the tiles hold an input for every output position between
    // them. With one, they hold all the partial sums.
    let positions: u64 = layer.field.iter().map(|dimension| dimension.input.min(dimension.output)).product();
    let grain_bytes = group_grain * in_grain * variant.element_bytes;
    let input_bytes = variant.group_grains() * layer.batch * positions * variant.in_grains() * grain_bytes;
    let unsplit_taps = layer.field.last().map_or(1, |dimension| dimension.kernel);
    let weight_bytes = unsplit_taps * grain_bytes * out_grain;
    Figures {
        cycles: COMPUTE_START_CYCLES + timing.least_start_cycles() + shared_cycles.div_ceil(limits.tiles),
        temp_bytes: weight_bytes + input_bytes.min(output_bytes).div_ceil(limits.tiles),
        tiles: shared_cycles.div_ceil(limits.cycles.max(1)),
    }
}
