//! Where the cycles go, and the front of cycles against memory.

use std::cmp::Reverse;

use itertools::Itertools;

use super::words::{cycle_parts, splits};
use crate::partition::{FrontPoint, Problem};
use crate::report::bars::stacked_bars;
use crate::report::chart::{Axis, Chart, colour};
use crate::report::layers::name_of;
use crate::report::{Picture, figure};
use crate::{Layers, Outcome};

const MOST_LANES: usize = 200;
/// As many as there are colours.
const MOST_FRONTS: usize = 10;

/// The fronts if they were asked for, and otherwise the cycles.
pub(crate) fn picture(result: &Layers<Problem>) -> Option<Picture> {
    let with_front = result.layers.iter().filter(|layer| !layer.details.front.is_empty()).collect_vec();
    if !with_front.is_empty() {
        return Some(fronts(&with_front));
    }
    result
        .layers
        .iter()
        .any(|layer| layer.plan.is_some())
        .then(|| cycles(&result.layers.iter().collect_vec()))
}

pub(super) fn cycles(layers: &[&Outcome<Problem>]) -> Picture {
    let shown = &layers[..layers.len().min(MOST_LANES)];
    let title = match layers.len() {
        ..=MOST_LANES => "Cycles of the fullest tile".into(),
        count => format!("Cycles of the fullest tile: the first {MOST_LANES} of {count} layers"),
    };
    let parts = |layer: &Outcome<Problem>| {
        layer.metrics.iter().flat_map(cycle_parts).map(|(part, cycles)| (part, cycles as f64)).collect()
    };
    stacked_bars(&title, "cycles", shown.iter().map(|layer| (name_of(layer), parts(layer))).collect())
}

/// Of the distinct layers, those with the most cycles. Each must have a front.
pub(super) fn fronts(layers: &[&Outcome<Problem>]) -> Picture {
    let at = |point: &FrontPoint| (point.metrics.temp_bytes as f64, point.metrics.cycles as f64);
    let fewest_cycles =
        |layer: &Outcome<Problem>| layer.details.front.last().map(|point| point.metrics.cycles);
    let slowest_first = layers.iter().copied().sorted_by_key(|layer| Reverse(fewest_cycles(layer)));
    let distinct = slowest_first.dedup_by(|a, b| a.problem == b.problem).collect_vec();
    let shown = &distinct[..distinct.len().min(MOST_FRONTS)];
    let title = match shown {
        [layer] => format!("Cycles against memory: {}", name_of(layer)),
        _ if shown.len() < distinct.len() => {
            format!("Cycles against memory: the {MOST_FRONTS} slowest distinct layers")
        }
        _ => "Cycles against memory".into(),
    };

    let limit = shown[0].problem.memory_limit_bytes.map(|bytes| bytes as f64);
    let points = || shown.iter().flat_map(|layer| &layer.details.front).map(at);
    let range = |values: &mut dyn Iterator<Item = f64>| {
        values.minmax().into_option().map_or(1.0..10.0, |(a, b)| a..b)
    };
    let bytes = range(&mut points().map(|(bytes, _)| bytes).chain(limit.filter(|&limit| limit > 0.0)));
    let last_bytes = bytes.end;
    let cycles = range(&mut points().map(|(_, cycles)| cycles));
    let y = if cycles.end > 10.0 * cycles.start {
        Axis::logarithmic("cycles", cycles)
    } else {
        Axis::whole("cycles", 0.0..cycles.end * 1.05)
    };
    let mut chart = Chart::new(title, Axis::logarithmic("temporary bytes on a tile", bytes), y);
    for (series, layer) in shown.iter().enumerate() {
        let front = &layer.details.front;
        // A plan stays the fastest until there is room for the next.
        let ends = front.iter().skip(1).map(|next| at(next).0).chain([last_bytes]);
        chart.line(
            front.iter().map(at).zip(ends).flat_map(|(point, end)| [point, (end, point.1)]),
            colour(series),
        );
        for point in front {
            let (bytes, cycles) =
                (figure::count(point.metrics.temp_bytes), figure::count(point.metrics.cycles));
            let (proportion, splits) = (point.memory_proportion, splits(&layer.problem, &point.plan));
            let tip = format!("proportion {proportion}: {cycles} cycles, {bytes} bytes, {splits}");
            chart.dot(at(point).0, at(point).1, colour(series), &tip);
        }
        if shown.len() > 1 {
            chart.key(name_of(layer), colour(series));
        }
    }
    if let Some(limit) = limit {
        chart.moment(limit, "memory limit");
    }
    chart.finish()
}
