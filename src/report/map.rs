//! Tables, loop nests and pictures of mappings.

use indexmap::IndexMap;
use itertools::Itertools;

use super::bars::stacked_bars;
use super::layers::{layer_notes, name_of};
use super::{Cell, Medium, Page, Picture, Table, cells, figure};
use crate::map::network::{Network, Totals};
use crate::map::{Metrics, Objective, Plan, Problem, SpatialMapping};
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
    }
    if medium == Medium::Html {
        picture(layers).into_iter().for_each(|picture| _ = page.picture(picture));
    }
    if medium == Medium::Html && layers.len() > 1 {
        page.heading("Energy by memory and operand, in pJ")
            .table(energy_table(layers.iter().flat_map(|layer| &layer.metrics)));
        page.heading("Layers");
        layers.iter().for_each(|layer| _ = page.section(layer_page(layer)));
    }
    page.notes(summary.notes.iter().cloned().chain(layer_notes(layers, summary)));
    page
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
    let mut table = Table::new(header.chain(["bound", "gap", "use", "limited by"]));
    let row = |name: &str, unrolling: String, costs: Option<[f64; 3]>, summary: &Summary, limit: &str| {
        let [latency, energy, utilization] = [0, 1, 2].map(|index| costs.map(|costs| costs[index]));
        let gap = summary.gap().map_or(summary.status.into(), Cell::percent);
        let mut row = cells![name, unrolling, latency, energy];
        row.extend(has_own_column.then(|| summary.objective.into()));
        row.extend(cells![summary.lower_bound, gap, utilization.map(Cell::percent), limit]);
        row
    };
    for layer in layers {
        let metrics = layer.metrics.as_ref();
        let unrolling = layer.plan.as_ref().map(|plan| unrolling(&plan.spatial_mapping)).unwrap_or_default();
        let costs = metrics.map(|metrics| [metrics.latency, metrics.energy, metrics.utilization]);
        table.row(row(
            name_of(layer),
            unrolling,
            costs,
            &layer.summary,
            metrics.map_or("", |metrics| &metrics.limited_by),
        ));
    }
    if let Some(summary) = total {
        let totals = Totals::of(layers.iter().map(|layer| &layer.metrics));
        table.total(row(
            "total",
            String::new(),
            totals.map(|sum| [sum.latency, sum.energy, sum.utilization]),
            summary,
            "",
        ));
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
    layers: impl IntoIterator<Item = &'a Metrics>,
) -> (IndexMap<&'a str, IndexMap<&'a str, f64>>, f64) {
    let (mut by_memory, mut mac_energy) = (IndexMap::<&str, IndexMap<&str, f64>>::new(), 0.0);
    for metrics in layers {
        mac_energy += metrics.mac_energy;
        metrics.ports.iter().for_each(|port| _ = by_memory.entry(&port.memory).or_default());
        for level in &metrics.levels {
            *by_memory.entry(&level.memory).or_default().entry(&level.operand).or_default() += level.energy;
        }
    }
    (by_memory, mac_energy)
}

/// Energy by memory and operand, summed over these layers.
pub(crate) fn energy_table<'a>(layers: impl IntoIterator<Item = &'a Metrics>) -> Table {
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
    let (by_memory, mac_energy) = energies(layers);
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
