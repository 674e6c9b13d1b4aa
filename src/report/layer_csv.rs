//! The layers of `map` and `plan` as CSV. A row's figures are for all its runs, so the rows add up to the last.

use itertools::Itertools;
use serde_json::{Value, json};

use super::layers::name_of;
use super::map::unrolling;
use crate::formats::table::write_rows;
use crate::map::network::Network;
use crate::map::{Hardware, Problem};
use crate::{Error, Outcome, Summary, plan};

const COLUMNS: [&str; 16] = [
    "kind",
    "name",
    "type",
    "sizes",
    "runs",
    "unrolling",
    "macs",
    "latency",
    "milliseconds",
    "energy",
    "utilization",
    "limited_by",
    "dram_bytes",
    "status",
    "objective",
    "lower_bound",
];

fn layer_row(layer: &Outcome<Problem>) -> Value {
    let (nest, runs, metrics) = (&layer.problem.layer, layer.summary.runs(), layer.metrics.as_ref());
    json!({
        "kind": "layer", "name": name_of(layer), "type": nest.operator_type,
        "sizes": nest.dims.iter().map(|dim| format!("{}={}", dim.name, dim.size)).join(" "),
        "runs": runs,
        // An idle first axis would start the cell with a dash.
        "unrolling": layer.plan.as_ref().map(|plan| unrolling(&plan.spatial_mapping).replace('-', "idle")),
        "macs": nest.macs().saturating_mul(runs),
        "latency": metrics.map(|metrics| runs as f64 * metrics.latency),
        "energy": metrics.map(|metrics| runs as f64 * metrics.energy),
        "utilization": metrics.map(|metrics| metrics.utilization),
        "limited_by": metrics.map(|metrics| &metrics.limited_by),
    })
}

fn with_claim(mut row: Value, summary: &Summary) -> Value {
    row["status"] = json!(summary.status);
    row["objective"] = json!(summary.objective.map(|cost| cost.times(summary.runs())));
    row["lower_bound"] = json!(summary.lower_bound.map(|cost| cost.times(summary.runs())));
    row
}

fn write(rows: impl Iterator<Item = Value>, hardware: Option<&Hardware>) -> Result<Option<Vec<u8>>, Error> {
    let clock_mhz = hardware.and_then(Hardware::clock_mhz);
    let timed = |mut row: Value| {
        row["milliseconds"] =
            json!(row["latency"].as_f64().zip(clock_mhz).map(|(cycles, clock)| cycles / (clock * 1e3)));
        row.as_object_mut().map(std::mem::take)
    };
    let mut text = Vec::new();
    write_rows(&COLUMNS, rows.filter_map(timed), &mut text).map_err(Error::input)?;
    Ok(Some(text))
}

pub(crate) fn of_map(network: &Network) -> Result<Option<Vec<u8>>, Error> {
    let (layers, totals) = (&network.mapped.layers, network.metrics.as_ref());
    let total = json!({
        "kind": "total", "macs": totals.map(|sum| sum.macs), "latency": totals.map(|sum| sum.latency),
        "energy": totals.map(|sum| sum.energy), "utilization": totals.map(|sum| sum.utilization),
    });
    let rows = layers.iter().map(|layer| with_claim(layer_row(layer), &layer.summary));
    write(
        rows.chain([with_claim(total, &network.mapped.summary)]),
        layers.first().map(|layer| &*layer.problem.hardware),
    )
}

/// Only the total has a status and a bound, since a layer's problem depends on the whole plan.
pub(crate) fn of_plan(outcome: &plan::Outcome) -> Result<Option<Vec<u8>>, Error> {
    let Some(metrics) = &outcome.metrics else { return Ok(None) };
    let vector = metrics.vector_operators.iter().map(|(kind, costs)| {
        json!({"kind": "vector", "type": kind, "runs": costs.count, "latency": costs.cycles, "energy": costs.energy})
    });
    let copies = json!({"kind": "copies", "latency": metrics.copy_cycles, "energy": metrics.copy_energy});
    let total = json!({
        "kind": "total", "macs": metrics.macs, "latency": metrics.latency, "energy": metrics.energy,
        "utilization": metrics.utilization, "limited_by": metrics.limited_by, "dram_bytes": metrics.dram_bytes,
    });
    let rows = outcome
        .layers
        .iter()
        .map(layer_row)
        .chain(vector)
        .chain((metrics.copy_cycles > 0.0).then_some(copies));
    write(rows.chain([with_claim(total, &outcome.summary)]), Some(outcome.problem.hardware()))
}
