//! The cost model. The names follow the manual's formulas.

use super::problem::{Count, Method, Objective, Problem};
use super::variant::{Variant, Vertex};
use crate::map::problem::rate;

/// Into how many parts each axis is cut.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Splits {
    pub(super) groups: Count,
    pub(super) batch: Count,
    /// By dimension, and 1 for those that the layer lacks.
    pub(super) field: [Count; 3],
    pub(super) kernel: [Count; 3],
    /// Over tiles, and over the trips of a loop.
    pub(super) inputs: [Count; 2],
    pub(super) outputs: [Count; 2],
}

/// The plan's objective, or `None` if it breaks a limit. `stages` gives the factors of a reduction of some depth.
pub(super) fn objective(
    problem: &Problem,
    variant: &Variant,
    splits: &Splits,
    stages: &[Count],
) -> Option<Count> {
    let (layer, target, workers) = (&variant.layer, &problem.target, problem.target.workers_per_tile);
    let ([in_parallel, in_serial], [out_parallel, out_serial]) = (splits.inputs, splits.outputs);
    let [group_grain, in_grain, out_grain] = variant.vertex.grains;
    let element = problem.dtype as Count;
    let partial =
        if variant.vertex.method == Method::OuterProduct { element } else { problem.partials as Count };

    let groups = variant.grains[0].div_ceil(splits.groups);
    let in_grains = variant.grains[1].div_ceil(in_parallel * in_serial);
    let out_grains = variant.grains[2].div_ceil(out_parallel * out_serial);
    let batch = layer.batch.div_ceil(splits.batch);
    let (mut tile, mut inputs) =
        (Tile { positions: batch, rows: batch, taps: 1, outer_taps: 1, inner_taps: 1 }, batch);
    for (index, dimension) in layer.field.iter().enumerate() {
        let (outputs, taps) =
            (dimension.output.div_ceil(splits.field[index]), dimension.kernel.div_ceil(splits.kernel[index]));
        let reach = (outputs - 1) * dimension.stride + (taps - 1) * dimension.dilation + 1;
        inputs *= if (outputs, taps) == (dimension.output, dimension.kernel) {
            dimension.input
        } else {
            dimension.input.min(reach)
        };
        let outer_taps = if index == 1 { tile.inner_taps } else { tile.outer_taps };
        tile = Tile {
            positions: tile.positions * outputs,
            rows: tile.positions,
            taps: tile.taps * taps,
            outer_taps,
            inner_taps: taps,
        };
    }
    let inputs = inputs * groups * group_grain * in_grains * in_grain;
    let weights = groups * group_grain * tile.taps * in_grains * in_grain * out_grains * out_grain;
    let partials = groups * group_grain * tile.positions * out_grains * out_grain;
    let (depth, trips) = (splits.depth(), in_serial * out_serial);
    let (outputs, sharers) =
        (partials.div_ceil(depth), splits.batch * splits.field.iter().product::<Count>());
    let tiles = splits.groups * sharers * depth * out_parallel;
    let when = |condition: bool, count: Count| if condition { count } else { 0 };

    let temp_bytes = element * (inputs + weights)
        + partial * (partials + when(in_serial > 1, outputs))
        + when(variant.vertex.method == Method::Vmac, workers * group_grain * tile.positions * partial);
    let resident_bytes = when(problem.resident, (element * operand_elements(problem)).div_ceil(target.tiles));
    let fits_tile = !problem.resident || temp_bytes + resident_bytes <= target.bytes_per_tile;
    if !fits_tile || problem.memory_limit_bytes.is_some_and(|limit| temp_bytes > limit) {
        return None;
    }

    let rate = Count::from(rate(target.exchange_bytes_per_cycle));
    let exchange = |elements: Count, bytes: Count| (16 * elements * bytes).div_ceil(rate);
    let shares_bus = target.tiles_per_bus > 1
        && out_parallel.is_multiple_of(target.tiles_per_bus)
        && problem.tile_order == "standard";
    let input_exchange =
        (16 * (inputs - inputs / out_parallel) * element).div_ceil(rate << u8::from(shares_bus));
    let (inner, outer) = vertex_cycles(problem, variant, tile, partial);
    let mut trip = exchange(weights - weights / sharers, element) + exchange(partials, partial);
    trip += 100 + groups * out_grains * (in_grains * inner + outer);

    let mut left = partials;
    for (stage, factor) in stages.iter().enumerate() {
        trip += when(stage > 0, exchange(left, partial));
        left = left.div_ceil(*factor);
        trip += 153 + workers * (2 * factor + 6) * (left * partial).div_ceil(16 * workers);
    }
    let cast = 156 + workers * (outputs * partial).div_ceil(8 * workers);
    trip += when(depth == 1 && in_serial == 1 && partial != element, cast);

    let copy = |elements: Count, bytes: Count| 400 + 2 * workers * (elements * bytes).div_ceil(8 * workers);
    let channels = variant.grains[0] * group_grain * variant.grains[1] * in_grain;
    let all_inputs = channels * layer.batch * layer.field.iter().map(|each| each.input).product::<Count>();
    let all_weights = channels
        * variant.grains[2]
        * out_grain
        * layer.field.iter().map(|each| each.kernel).product::<Count>();
    trip += when(trips > 1, copy(all_weights.div_ceil(tiles * trips), element) + copy(outputs, partial));
    trip += when(in_serial > 1, copy(all_inputs.div_ceil(tiles * in_serial), element));

    let expanded = if variant.transform.is_swapped { all_weights } else { all_inputs };
    let moved = when(variant.transform.expanded != 0, expanded.div_ceil(tiles));
    let expansion = (3 * (exchange(moved, element) + moved)).div_ceil(2);
    let cycles = trips
        .saturating_mul(trip)
        .saturating_add(in_serial * input_exchange + when(in_serial > 1, cast) + expansion);
    problem.max_cycles.is_none_or(|limit| cycles <= limit).then_some(match problem.objective {
        Objective::Cycles => cycles,
        Objective::Memory => temp_bytes,
        Objective::Tiles => tiles,
    })
}

impl Splits {
    /// The partial sums of each output.
    pub(super) fn depth(&self) -> Count {
        self.inputs[0] * self.kernel.iter().product::<Count>()
    }
}

/// The inputs, weights and outputs of the layer as it is given.
fn operand_elements(problem: &Problem) -> Count {
    let layer = &problem.layer;
    let [inputs, taps, outputs] = layer.field.iter().fold([1; 3], |[inputs, taps, outputs], each| {
        [inputs * each.input, taps * each.kernel, outputs * each.output]
    });
    let activations = layer.batch * (layer.in_channels * inputs + layer.out_channels * outputs);
    layer.groups * (activations + layer.in_channels * layer.out_channels * taps)
}

/// The field of the fullest tile.
#[derive(Clone, Copy)]
struct Tile {
    positions: Count,
    rows: Count,
    taps: Count,
    outer_taps: Count,
    inner_taps: Count,
}

/// The cycles for each grain of inputs, and those that come once for each grain of outputs.
fn vertex_cycles(problem: &Problem, variant: &Variant, tile: Tile, partial: Count) -> (Count, Count) {
    let Tile { positions, taps, outer_taps, inner_taps, .. } = tile;
    let Vertex { method, units, grains: [group_grain, in_grain, out_grain] } = variant.vertex;
    let (element, workers, field) =
        (problem.dtype as Count, problem.target.workers_per_tile, &variant.layer.field);
    let (share, rows) = (positions.div_ceil(workers), tile.rows.div_ceil(workers));
    let zero = 53 + workers * (positions * out_grain).div_ceil(2 * workers);
    match method {
        Method::Amp => {
            let height = problem.full_grain() / in_grain;
            let passes = taps / outer_taps * outer_taps.div_ceil(height) * (out_grain / units);
            let is_pointwise = [taps, tile.rows, height, variant.layer.batch] == [1; 4]
                && field.iter().all(|each| each.stride == 1);
            let (load, overhead) = match height {
                _ if is_pointwise => (25, 20),
                1 => (35, 17 + 16 * rows),
                2 => (66, 17 + 16 * rows),
                _ => (80, 17 + 16 * rows),
            };
            let inner = passes * (load + 4 * units + workers * (2 * element * share + overhead));
            (inner, if is_pointwise && element == 2 { 0 } else { zero })
        }
        Method::Slic => {
            let (slowdown, stride) = (16 / units, field[field.len() - 1].stride);
            let passes = taps / inner_taps * inner_taps.div_ceil(4) * group_grain.div_ceil(4);
            let overhead = 17 + 10 * Count::from(group_grain > 1) + rows * (13 + 9 * slowdown);
            (passes * (60 + workers * (overhead + slowdown * stride * share)), 0)
        }
        Method::Vmac => {
            let passes = taps / inner_taps * group_grain.div_ceil(8);
            let step = if group_grain == 4 { 9 + partial + 2 * inner_taps } else { 22 + 3 * inner_taps };
            let finish = 14
                + (positions * group_grain * partial).div_ceil(8)
                + share * (group_grain / 4) * (7 + 2 * workers);
            (24 + workers * (19 + (passes * positions).div_ceil(workers) * step), 32 + workers * finish)
        }
        Method::Hmac => {
            let step = out_grain * 8 / (element * in_grain);
            (
                taps * workers * share * step,
                zero + 25 + workers * (16 + taps * (10 + 19 * rows + (9 + 4 * out_grain) * share)),
            )
        }
        Method::OuterProduct => (workers * (10 + share * if element == 2 { 20 } else { 14 }), 0),
    }
}

/// The factors by which a reduction of this depth goes, stage by stage.
pub(super) fn stages(depth: Count) -> Vec<Count> {
    /// The depths after all stages but the last, and the sum of the factors as a fraction.
    fn plan(depth: Count, stages: u32) -> (Vec<Count>, [Count; 2]) {
        if stages == 1 {
            return (Vec::new(), [depth, 1]);
        }
        let root =
            (1..=depth).take_while(|root| root.pow(stages) <= depth.pow(stages - 1)).last().unwrap_or(1);
        let [lower, upper] = [root, root + 1].map(|next| {
            let (later, [above, below]) = plan(next, stages - 1);
            ([vec![next], later].concat(), [depth * below + above * next, next * below])
        });
        if lower.1[0] * upper.1[1] < upper.1[0] * lower.1[1] { lower } else { upper }
    }
    let (mut factors, mut left) = (Vec::new(), depth);
    for next in plan(depth, 1 + u32::from(depth >= 16) + u32::from(depth >= 125)).0 {
        factors.push(left.div_ceil(next));
        left = left.div_ceil(left.div_ceil(next));
    }
    factors.extend((left > 1).then_some(left));
    factors
}
