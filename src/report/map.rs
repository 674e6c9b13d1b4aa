//! Tables, loop nests and pictures of mappings.

use indexmap::IndexMap;
use itertools::Itertools;

use super::bars::stacked_bars;
use super::groups::Group;
use super::layers::{layer_notes, name_of};
use super::{Cell, Medium, Page, Picture, Table, cells, figure};
use crate::driver::layers::Total;
use crate::map::network::{Network, Totals};
use crate::map::{Metrics, Objective, Plan, Problem, SpatialMapping, Timing};
use crate::{Outcome, Summary};

/// Past this many groups of layers, a picture shows the slowest.
const MOST_BARS: usize = 12;
/// Past this many distinct mappings, only the slowest get a section of their own.
const MOST_SECTIONS: usize = 500;

/// In a terminal the totals come last.
pub(crate) fn page(title: &str, network: &Network, medium: Medium, all_layers: bool) -> Page {
    let (summary, layers) = (&network.mapped.summary, &network.mapped.layers);
    let is_html = medium == Medium::Html;
    let notes = summary.notes.iter().cloned().chain(layer_notes(layers, summary));
    let mut page = Page::new(title);
    if let [layer] = &layers[..] {
        page.summary(&objective_name(layer), summary);
        describe_layer(&mut page, layer);
        picture(layers).into_iter().filter(|_| is_html).for_each(|picture| _ = page.picture(picture));
        page.notes(notes);
        return page;
    }
    if is_html {
        add_totals(&mut page, network);
        picture(layers).into_iter().for_each(|picture| _ = page.picture(picture));
    }
    let rows = Group::rows(layers, medium, all_layers);
    page.table(layer_table(&rows, Some((summary, layers))));
    add_grouping_hint(&mut page, &rows, layers);
    page.notes(notes);
    if is_html {
        page.heading("Energy by memory and operand").table(energy_table(layers));
        add_loop_nests(&mut page, layers);
    } else {
        add_totals(&mut page, network);
    }
    page
}

fn add_totals(page: &mut Page, network: &Network) {
    let (summary, first) = (&network.mapped.summary, network.mapped.layers.first());
    if let Some(totals) = &network.metrics {
        page.fact("MACs", figure::count(totals.macs)).fact("area", figure::area(totals.area));
        let energy = figure::energy(totals.energy);
        match first
            .and_then(|layer| layer.problem.hardware.clock_mhz)
            .map(|clock| totals.latency / (clock * 1e6))
        {
            Some(seconds) => {
                let power = figure::power(totals.energy, seconds);
                page.fact(
                    "a run takes",
                    format_args!("{} and {energy}, at {power}", figure::seconds(seconds)),
                )
            }
            None => page.fact(
                "a run takes",
                format_args!("{} and {energy}", figure::in_units(totals.latency, figure::CYCLES)),
            ),
        };
        if let Some(cycles) = totals.replayed_cycles {
            page.fact("replay", replay_fact(cycles, totals.latency));
        }
    }
    page.summary(&first.map(objective_name).unwrap_or_default(), summary);
}

pub(super) fn add_grouping_hint(page: &mut Page, rows: &[Group], layers: &[Outcome<Problem>]) {
    if rows.len() < layers.len() {
        page.text("A row adds up equal layers. --all-layers, or a .csv output, lists each.");
    }
}

/// A closed section for each distinct mapping of a distinct layer.
pub(super) fn add_loop_nests(page: &mut Page, layers: &[Outcome<Problem>]) {
    let mut sections = Vec::new();
    for group in Group::all(layers).into_iter().sorted_by(|a, b| b.rank().total_cmp(&a.rank())) {
        sections.extend(group.split_by_plan());
    }
    let mut nests = Page::new(if sections.len() > MOST_SECTIONS {
        "Loop nests of the slowest layers"
    } else {
        "Loop nests"
    });
    for group in sections.iter().take(MOST_SECTIONS) {
        let (mut section, layer) = (Page::new(&group.name), group.layers[0]);
        section.summary(&objective_name(layer), &layer.summary);
        describe_layer(&mut section, layer);
        nests.section(section);
    }
    page.section(nests);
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

fn objective_name(layer: &Outcome<Problem>) -> String {
    match layer.problem.objective {
        Objective::Edp => "EDP".into(),
        other => other.to_string(),
    }
}

/// With `total`, a last row for the whole network.
pub(super) fn layer_table(rows: &[Group], total: Option<(&Summary, &[Outcome<Problem>])>) -> Table {
    let layers = || rows.iter().flat_map(|group| &group.layers);
    let objective = layers().next().map(|layer| objective_name(layer)).unwrap_or_default();
    let has_own_column = !["latency", "energy"].contains(&objective.as_str());
    let has_edits = layers().flat_map(|layer| &layer.plan).any(|plan| !edits(plan).is_empty());
    let has_replay = layers().any(|layer| layer.problem.replay);
    let header = ["layer", "count", "unrolling", "latency", "energy"].into_iter();
    let header =
        header.chain(has_own_column.then_some(objective.as_str())).chain(has_replay.then_some("replay"));
    let header = header.chain(["bound", "gap", "use", "limited by"]);
    let mut table = Table::new(header.chain(has_edits.then_some("padding, bypass")));
    let figures = |totals: Option<Totals>, summary: &Summary| {
        let figure = |part: fn(&Totals) -> f64| totals.as_ref().map(part);
        let mut row = cells![figure(|sum| sum.latency), figure(|sum| sum.energy).map(Cell::energy)];
        row.extend(has_own_column.then(|| summary.objective.into()));
        row.extend(has_replay.then(|| totals.as_ref().and_then(|sum| sum.replayed_cycles).into()));
        let bound = summary
            .lower_bound
            .map(|bound| if objective == "energy" { Cell::energy(bound.as_f64()) } else { bound.into() });
        let gap = summary.gap().map_or(summary.status.into(), Cell::percent);
        row.extend(cells![bound, gap, figure(|sum| sum.utilization).map(Cell::percent)]);
        row
    };
    for group in rows {
        let summaries = group.layers.iter().map(|layer| &layer.summary).collect_vec();
        let Some(summary) = Total::Sum.summarise(&summaries) else { continue };
        let totals = Totals::of(group.layers.iter().map(|layer| (&layer.metrics, layer.summary.runs())));
        let mut row = [
            cells![&group.name, group.runs(), unrolling_of(group)],
            figures(totals, &summary),
            cells![group.limited_by()],
        ]
        .concat();
        row.extend(
            has_edits
                .then(|| group.prevailing(|layer| layer.plan.as_ref().map(edits).unwrap_or_default()).into()),
        );
        table.row(row);
    }
    if let Some((summary, layers)) = total {
        table.total([cells!["total", "", ""], figures(Totals::of_outcomes(layers), summary)].concat());
    }
    table
}

pub(super) fn unrolling_of(group: &Group) -> String {
    group.prevailing(|layer| {
        layer.plan.as_ref().map(|plan| unrolling(&plan.spatial_mapping)).unwrap_or_default()
    })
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
        .fact("area", figure::area(metrics.area));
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
    page.heading("Energy by memory and operand").table(energy_table(std::slice::from_ref(layer)));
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
fn energies(layers: &[Outcome<Problem>]) -> (IndexMap<&str, IndexMap<&str, f64>>, f64) {
    let (mut by_memory, mut mac_energy) = (IndexMap::<&str, IndexMap<&str, f64>>::new(), 0.0);
    for (metrics, runs) in
        layers.iter().filter_map(|layer| Some((layer.metrics.as_ref()?, layer.summary.runs())))
    {
        mac_energy += metrics.mac_energy * runs as f64;
        metrics.ports.iter().for_each(|port| _ = by_memory.entry(&port.memory).or_default());
        for level in &metrics.levels {
            *by_memory.entry(&level.memory).or_default().entry(&level.operand).or_default() +=
                level.energy * runs as f64;
        }
    }
    (by_memory, mac_energy)
}

/// Energy by memory and operand, over all runs of these layers.
pub(super) fn energy_table(layers: &[Outcome<Problem>]) -> Table {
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
        [
            cells![name],
            parts.into_iter().map(|part| part.map(Cell::energy).into()).collect(),
            cells![Cell::energy(sum), share],
        ]
        .concat()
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
        [layer] => layer.metrics.is_some().then(|| energy_picture(layers)),
        _ => latency_picture(layers),
    }
}

/// Energy by memory and operand, over all runs of these layers.
pub(super) fn energy_picture(layers: &[Outcome<Problem>]) -> Picture {
    let (by_memory, mac_energy) = energies(layers);
    let bars = by_memory.into_iter().rev().map(|(memory, parts)| (memory, parts.into_iter().collect()));
    stacked_bars(
        "Energy by memory and operand",
        "pJ",
        bars.chain([("multipliers", vec![("MACs", mac_energy)])]).collect(),
    )
}

/// The latency of equal layers by its parts. `None` if no layer has a plan.
pub(super) fn latency_picture(layers: &[Outcome<Problem>]) -> Option<Picture> {
    type Part = (&'static str, fn(&Metrics) -> f64);
    const PARTS: [Part; 4] = [
        ("ideal", |metrics| metrics.ideal_cycles as f64),
        ("idle multipliers", |metrics| {
            (metrics.compute_cycles - metrics.ideal_cycles + metrics.drain_cycles) as f64
        }),
        ("loading", |metrics| metrics.onload_cycles + metrics.offload_cycles),
        ("stall", |metrics| metrics.stall_cycles),
    ];
    let groups = Group::slowest(layers, MOST_BARS);
    let names = groups.iter().map(Group::label).collect_vec();
    let parts = |group: &Group| {
        PARTS.iter().map(|&(name, part)| Some((name, group.sum(part)?))).collect::<Option<Vec<_>>>()
    };
    let bars = names
        .iter()
        .zip(&groups)
        .filter_map(|(name, group)| Some((name.as_str(), parts(group)?)))
        .collect_vec();
    (!bars.is_empty()).then(|| stacked_bars("Latency by layer", "cycles", bars))
}
