//! Tables, loop nests and pictures of mappings.

use indexmap::IndexMap;
use itertools::Itertools;

use super::bars::stacked_bars;
use super::layers::{layer_notes, name_of};
use super::{Cell, Medium, Page, Picture, Table, cells, figure};
use crate::map::network::{Network, Totals};
use crate::map::{Metrics, Objective, Plan, Problem, SpatialMapping, Timing};
use crate::{Outcome, Summary};

/// Past this many layers a picture shows the slowest.
const MOST_BARS: usize = 80;

pub(crate) fn page(title: &str, network: &Network, medium: Medium) -> Page {
    let (summary, layers) = (&network.mapped.summary, &network.mapped.layers);
    let mut page = Page::new(title);
    page.summary(&objective_name(layers), summary);
    if let [layer] = &layers[..] {
        describe_layer(&mut page, layer);
    } else {
        page.table(layer_table(layers, Some(summary)));
    }
    if let Some(totals) = network.metrics.as_ref().filter(|_| layers.len() > 1) {
        page.fact("MACs", figure::count(totals.macs)).fact("area", figure::real(totals.area));
        if let Some(cycles) = totals.replayed_cycles {
            page.fact("replay", replay_fact(cycles, totals.latency));
        }
    }
    if medium == Medium::Html {
        picture(layers).into_iter().for_each(|picture| _ = page.picture(picture));
    }
    if medium == Medium::Html && layers.len() > 1 {
        page.heading("Energy by memory and operand, in pJ").table(repeated_energy_table(
            layers.iter().filter_map(|layer| Some((layer.metrics.as_ref()?, layer.summary.runs()))),
        ));
        page.heading("Layers");
        layers.iter().for_each(|layer| _ = page.section(layer_page(layer)));
    }
    page.notes(summary.notes.iter().cloned().chain(layer_notes(layers, summary)));
    page
}

fn replay_fact(cycles: u64, latency: f64) -> String {
    format!(
        "{} cycles with real buffers, {} of the latency",
        figure::count(cycles),
        figure::percent(cycles as f64 / latency)
    )
}

/// Such as `D to 580; W skips buffer`. Empty if the plan neither pads nor skips.
fn edits(plan: &Plan) -> String {
    let padded = plan.padded.iter().map(|(dim, size)| format!("{dim} to {size}"));
    let skips =
        plan.bypassed.iter().map(|(operand, memories)| format!("{operand} skips {}", memories.join(", ")));
    padded.chain(skips).join("; ")
}

fn objective_name(layers: &[Outcome<Problem>]) -> String {
    match layers.first().map(|layer| layer.problem.objective).unwrap_or_default() {
        Objective::Edp => "EDP".into(),
        other => other.to_string(),
    }
}

/// One row a layer, and with `total` a last row for the network.
pub(crate) fn layer_table(layers: &[Outcome<Problem>], total: Option<&Summary>) -> Table {
    let objective = objective_name(layers);
    let has_own_column = !["latency", "energy"].contains(&objective.as_str());
    let header = ["layer", "unrolling", "latency", "energy (pJ)"]
        .into_iter()
        .chain(has_own_column.then_some(objective.as_str()));
    let plans = || layers.iter().flat_map(|layer| &layer.plan);
    let has_edits = plans().any(|plan| !edits(plan).is_empty());
    let has_replay = layers.iter().any(|layer| layer.problem.replay);
    let header = header.chain(has_replay.then_some("replay")).chain(["bound", "gap", "use", "limited by"]);
    let mut table = Table::new(header.chain(has_edits.then_some("padding, bypass")));
    let row = |name: &str, plan: Option<&Plan>, totals: Option<Totals>, summary: &Summary, limit: &str| {
        let figure = |part: fn(&Totals) -> f64| totals.as_ref().map(part);
        let unrolling = plan.map(|plan| unrolling(&plan.spatial_mapping)).unwrap_or_default();
        let gap = summary.gap().map_or(summary.status.into(), Cell::percent);
        let mut row = cells![name, unrolling, figure(|sum| sum.latency), figure(|sum| sum.energy)];
        row.extend(has_own_column.then(|| summary.objective.into()));
        row.extend(has_replay.then(|| totals.as_ref().and_then(|sum| sum.replayed_cycles).into()));
        row.extend(cells![summary.lower_bound, gap, figure(|sum| sum.utilization).map(Cell::percent), limit]);
        row.extend(has_edits.then(|| plan.map(edits).unwrap_or_default().into()));
        row
    };
    for layer in layers {
        let name = match layer.summary.runs() {
            1 => name_of(layer).into(),
            runs => format!("{} (each of {runs})", name_of(layer)),
        };
        let limit = layer.metrics.as_ref().map_or("", |metrics| &metrics.limited_by);
        table.row(row(&name, layer.plan.as_ref(), Totals::of([(&layer.metrics, 1)]), &layer.summary, limit));
    }
    if let Some(summary) = total {
        table.total(row("total", None, Totals::of_outcomes(layers), summary, ""));
    }
    table
}

/// Such as `K32 C2*FX3`, with `-` for an idle axis.
pub(crate) fn unrolling(mapping: &SpatialMapping) -> String {
    let axis = |loops: &Vec<(String, u64)>| {
        let separator = |dim: &str| if dim.ends_with(|c: char| c.is_ascii_digit()) { ":" } else { "" };
        let text = loops
            .iter()
            .filter(|(_, size)| *size > 1)
            .map(|(dim, size)| format!("{dim}{}{size}", separator(dim)))
            .join("*");
        if text.is_empty() { "-".into() } else { text }
    };
    mapping.iter().sorted_by_key(|(axis, _)| *axis).map(|(_, loops)| axis(loops)).join(" ")
}

/// All about one layer, as a section of a larger page.
pub(crate) fn layer_page(layer: &Outcome<Problem>) -> Page {
    let mut page = Page::new(name_of(layer));
    page.summary(&objective_name(std::slice::from_ref(layer)), &layer.summary);
    describe_layer(&mut page, layer);
    page
}

fn describe_layer(page: &mut Page, layer: &Outcome<Problem>) {
    let dims = layer
        .problem
        .layer
        .dims
        .iter()
        .filter(|dim| dim.size > 1)
        .map(|dim| format!("{} {}", dim.name, dim.size));
    page.fact("layer", format_args!("{}: {}", name_of(layer), dims.format(", ")));
    let (Some(plan), Some(metrics)) = (&layer.plan, &layer.metrics) else {
        return;
    };
    let parts = [
        (metrics.compute_cycles as f64, "compute"),
        (metrics.stall_cycles, "stall"),
        (metrics.onload_cycles, "onload"),
        (metrics.offload_cycles, "offload"),
        (metrics.drain_cycles as f64, "drain"),
    ];
    let parts = parts.iter().map(|(cycles, name)| format!("{} {name}", figure::real(*cycles))).join(" + ");
    page.fact("MACs", figure::count(metrics.macs))
        .fact("cycles", format_args!("{} = {parts}", figure::real(metrics.latency)))
        .fact(
            "utilization",
            format_args!("{}, limited by {}", figure::percent(metrics.utilization), metrics.limited_by),
        )
        .fact("port roofline", format_args!("{} cycles", figure::count(metrics.roofline)))
        .fact("area", figure::real(metrics.area));
    if layer.problem.replay {
        let too_long = || "none, since the layer takes too many cycles to simulate".into();
        page.fact(
            "replay",
            metrics.replayed_cycles().map_or_else(too_long, |cycles| replay_fact(cycles, metrics.latency)),
        );
    }
    if !edits(plan).is_empty() {
        page.fact("padding, bypass", edits(plan));
    }
    let doubled = metrics
        .levels
        .iter()
        .filter(|level| level.double_buffered && layer.problem.timing == Timing::Buffered);
    let doubled = doubled.map(|level| format!("{} in {}", level.operand, level.memory)).join(", ");
    if !doubled.is_empty() {
        page.fact("double buffers", doubled);
    }
    page.heading("Loop nest, outermost first, with the memory that holds each loop")
        .listing(loop_nest(plan, metrics));
    page.heading("Energy by memory and operand, in pJ").table(energy_table([metrics]));
    let mut ports = Table::new(["port", "busy cycles", "of latency", "stall"]);
    for port in metrics.ports.iter().filter(|port| port.busy_cycles > 0) {
        let share = Cell::percent(port.busy_cycles as f64 / metrics.latency);
        ports.row(cells![
            format!("{}.{}", port.memory, port.port),
            port.busy_cycles,
            share,
            port.stall_cycles.max(0.0)
        ]);
    }
    page.heading("Port loads").table(ports);
}

fn loop_nest(plan: &Plan, metrics: &Metrics) -> String {
    let holders = |(operand, levels): (&String, &Vec<Vec<(String, u64)>>)| {
        let memories =
            metrics.levels.iter().filter(|level| &level.operand == operand).map(|level| level.memory.clone());
        let held = levels.iter().zip(memories).flat_map(|(loops, memory)| {
            loops.iter().filter(|(_, size)| *size > 1).map(move |_| memory.clone())
        });
        [operand.clone()].into_iter().chain(held.collect_vec().into_iter().rev()).collect_vec()
    };
    let temporal = plan.temporal_levels.values().take(1).flatten().flatten().collect_vec().into_iter().rev();
    let temporal = temporal.map(|each| ("for", each, String::new()));
    let spatial = plan
        .spatial_mapping
        .iter()
        .flat_map(|(axis, loops)| loops.iter().map(move |each| ("parfor", each, format!(" on {axis}"))));
    let lines = temporal.chain(spatial).filter(|(_, (_, size), _)| *size > 1).enumerate();
    let lines = lines
        .map(|(depth, (word, (dim, size), place))| format!("{:depth$}{word} {dim} in 0..{size}{place}", ""));
    let columns = [[String::new()].into_iter().chain(lines).collect_vec()]
        .into_iter()
        .chain(plan.temporal_levels.iter().map(holders))
        .collect_vec();
    let widths = columns
        .iter()
        .map(|column| column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0))
        .collect_vec();
    let line = |row: usize| {
        let cells = columns
            .iter()
            .zip(&widths)
            .map(|(column, &width)| format!("{:width$}", column.get(row).map_or("", String::as_str)));
        cells.format("   ").to_string().trim_end().to_string()
    };
    (0..columns[0].len()).map(line).join("\n")
}

/// By memory, in the hardware's order, the energy of each operand over these layers.
fn energies<'a>(
    layers: impl IntoIterator<Item = (&'a Metrics, u64)>,
) -> (IndexMap<&'a str, IndexMap<&'a str, f64>>, f64) {
    let (mut by_memory, mut mac_energy) = (IndexMap::<&str, IndexMap<&str, f64>>::new(), 0.0);
    for (metrics, runs) in layers {
        mac_energy += metrics.mac_energy * runs as f64;
        metrics.ports.iter().for_each(|port| _ = by_memory.entry(&port.memory).or_default());
        for level in &metrics.levels {
            *by_memory.entry(&level.memory).or_default().entry(&level.operand).or_default() +=
                level.energy * runs as f64;
        }
    }
    (by_memory, mac_energy)
}

/// Energy by memory and operand, summed over these layers.
pub(crate) fn energy_table<'a>(layers: impl IntoIterator<Item = &'a Metrics>) -> Table {
    repeated_energy_table(layers.into_iter().map(|metrics| (metrics, 1)))
}

/// The same for layers that each run so many times.
pub(crate) fn repeated_energy_table<'a>(layers: impl IntoIterator<Item = (&'a Metrics, u64)>) -> Table {
    let (by_memory, mac_energy) = energies(layers);
    let operands = by_memory
        .values()
        .flat_map(IndexMap::keys)
        .copied()
        .unique()
        .sorted_by_key(|&name| name != "O")
        .collect_vec();
    let whole = mac_energy + by_memory.values().flat_map(IndexMap::values).sum::<f64>();
    let row = |name: &str, parts: Vec<Option<f64>>, sum: f64| {
        let share = Cell::percent(if whole > 0.0 { sum / whole } else { 0.0 });
        [cells![name], parts.into_iter().map(Cell::from).collect(), cells![sum, share]].concat()
    };
    let mut table = Table::new([&["memory"], &operands[..], &["all", "share"]].concat());
    for (memory, parts) in by_memory.iter().rev() {
        table.row(row(
            memory,
            operands.iter().map(|operand| parts.get(operand).copied()).collect(),
            parts.values().sum(),
        ));
    }
    table.row(row("multipliers", vec![None; operands.len()], mac_energy));
    let sums =
        operands.iter().map(|operand| Some(by_memory.values().filter_map(|parts| parts.get(operand)).sum()));
    table.total(row("total", sums.collect(), whole));
    table
}

/// For one layer its energy by memory; for more, where their cycles go. `None` without a plan.
pub(crate) fn picture(layers: &[Outcome<Problem>]) -> Option<Picture> {
    match layers {
        [layer] => Some(energy_picture([layer.metrics.as_ref()?])),
        _ => latency_picture(layers),
    }
}

/// Energy by memory and operand, summed over these layers.
pub(crate) fn energy_picture<'a>(layers: impl IntoIterator<Item = &'a Metrics>) -> Picture {
    let (by_memory, mac_energy) = energies(layers.into_iter().map(|metrics| (metrics, 1)));
    let bars = by_memory.into_iter().rev().map(|(memory, parts)| (memory, parts.into_iter().collect()));
    stacked_bars(
        "Energy by memory and operand",
        "pJ",
        bars.chain([("multipliers", vec![("MACs", mac_energy)])]).collect(),
    )
}

/// Each layer's latency by its parts. `None` if no layer has a plan.
pub(crate) fn latency_picture(layers: &[Outcome<Problem>]) -> Option<Picture> {
    let mut planned =
        layers.iter().filter_map(|layer| Some((name_of(layer), layer.metrics.as_ref()?))).collect_vec();
    let mut title = "Latency by layer".to_string();
    if planned.len() > MOST_BARS {
        planned.sort_by(|a, b| b.1.latency.total_cmp(&a.1.latency));
        planned.truncate(MOST_BARS);
        title = format!("Latency of the {MOST_BARS} slowest layers");
    }
    let parts = |metrics: &Metrics| {
        vec![
            ("ideal", metrics.ideal_cycles as f64),
            (
                "idle multipliers",
                (metrics.compute_cycles - metrics.ideal_cycles + metrics.drain_cycles) as f64,
            ),
            ("loading", metrics.onload_cycles + metrics.offload_cycles),
            ("stall", metrics.stall_cycles),
        ]
    };
    let bars = planned.into_iter().map(|(name, metrics)| (name, parts(metrics))).collect_vec();
    (!bars.is_empty()).then(|| stacked_bars(&title, "cycles", bars))
}
