//! Horizontal bars, each made of named parts.

use itertools::Itertools;

use super::Picture;
use super::chart::{Axis, Chart, colour};
use super::figure;

/// One lane for each bar. Parts of one name share a colour. Large energies and cycles get a larger unit.
pub(super) fn stacked_bars(title: &str, unit: &'static str, bars: Vec<(&str, Vec<(&str, f64)>)>) -> Picture {
    let longest =
        bars.iter().map(|(_, parts)| parts.iter().map(|(_, value)| value).sum()).fold(0.0, f64::max);
    let plain = [(1.0, unit)];
    let units = [figure::ENERGY, figure::CYCLES]
        .into_iter()
        .find(|units| units.contains(&plain[0]))
        .unwrap_or(&plain);
    let (size, unit) = figure::unit_for(longest, units);
    let series = bars.iter().flat_map(|(_, parts)| parts).map(|&(name, _)| name).unique().collect_vec();
    let mut chart = Chart::new(
        title,
        Axis::linear(unit, 0.0..longest / size),
        Axis::lanes(bars.iter().map(|(name, _)| name)),
    );
    for (lane, (bar, parts)) in bars.iter().enumerate() {
        let mut start = 0.0;
        for &(name, value) in parts.iter().filter(|(_, value)| *value > 0.0) {
            let fill = colour(series.iter().position(|&other| other == name).unwrap_or(0));
            let tip = format!("{bar}: {name}: {}", figure::in_units(value, units));
            chart.block(
                start / size..(start + value) / size,
                lane as f64 + 0.12..lane as f64 + 0.88,
                fill,
                "",
                &tip,
            );
            start += value;
        }
    }
    series.iter().enumerate().for_each(|(index, name)| chart.key(name, colour(index)));
    chart.finish()
}
