//! The report of a whole network.

use itertools::Itertools;

use super::chart::{Axis, Chart, colour};
use super::layers::layer_notes;
use super::{Cell, Medium, Page, Picture, Table, cells, figure, map, place, plan_fusion, plan_vector};
use crate::Status;
use crate::map::Objective;
use crate::plan::{MemoryFit, Metrics, Outcome, Point};

/// Past this many layers, only the slowest get a section of their own.
const MOST_SECTIONS: usize = 500;
/// Past this many corners, the front is a line without dots.
const MOST_DOTS: usize = 200;

pub(crate) fn page(title: &str, outcome: &Outcome, medium: Medium) -> Page {
    let (summary, layers) = (&outcome.summary, &outcome.layers);
    let is_html = medium == Medium::Html;
    let objective = outcome.problem.objective();
    let mut page = Page::new(title);
    page.summary(&objective.to_string().replace("edp", "EDP"), summary);
    if let Some(metrics) = &outcome.metrics {
        add_totals(&mut page, outcome, metrics, objective);
    }
    if let Some(picture) = front_picture(outcome).filter(|_| is_html) {
        page.heading("Front").picture(picture);
    }

    page.heading("Layers");
    if outcome.problem.max_latency.is_some() && summary.objective.is_none() {
        page.text("These are the fastest mappings that were found.");
    }
    if let Some(picture) = map::latency_picture(layers).filter(|_| is_html) {
        page.picture(picture);
    }
    page.table(match outcome.metrics.as_ref().filter(|_| summary.objective.is_some()) {
        Some(metrics) => chosen_table(outcome, metrics),
        None => map::layer_table(layers, None),
    });
    if let Some(metrics) = &outcome.metrics {
        plan_vector::add(&mut page, metrics);
        plan_fusion::add(&mut page, outcome, metrics, medium);
    }
    if is_html && outcome.metrics.is_some() {
        let planned = || layers.iter().flat_map(|layer| &layer.metrics);
        page.heading("Energy by memory and operand, in pJ").picture(map::energy_picture(planned()));
        page.table(map::energy_table(planned()));
    }
    if let Some(metrics) = &outcome.metrics {
        add_graph(&mut page, outcome, metrics, medium);
    }
    add_memory(&mut page, outcome, medium);
    if is_html {
        add_details(&mut page, outcome);
    }
    let arena_notes = outcome.arena.summary.notes.iter().map(|note| format!("arena: {note}"));
    let notes =
        summary.notes.iter().cloned().chain(layer_notes(layers, summary)).chain(arena_notes).collect_vec();
    if is_html && !notes.is_empty() {
        page.heading("Notes");
    }
    page.notes(notes);
    page
}

/// Under a deadline the front, and otherwise where the cycles go.
pub(crate) fn picture(outcome: &Outcome) -> Option<Picture> {
    front_picture(outcome).or_else(|| map::latency_picture(&outcome.layers))
}

fn bytes(count: u64) -> String {
    format!("{} bytes", figure::count(count))
}

fn add_totals(page: &mut Page, outcome: &Outcome, metrics: &Metrics, objective: Objective) {
    let cycles = format!("{} cycles", figure::real(metrics.latency));
    match outcome.problem.max_latency {
        Some(deadline) => {
            _ = page.fact("latency", format_args!("{cycles}, for a deadline of {}", figure::count(deadline)))
        }
        None if objective != Objective::Latency => _ = page.fact("latency", cycles),
        None => {}
    }
    if objective != Objective::Energy || outcome.summary.objective.is_none() {
        page.fact("energy", format_args!("{} pJ", figure::real(metrics.energy)));
    }
    let (macs, layers) = (figure::count(metrics.macs), figure::counted(outcome.layers.len(), "layer"));
    page.fact(
        "MACs",
        format_args!("{macs} in {layers}, at a utilization of {}", figure::percent(metrics.utilization)),
    );
    let too_small = metrics.memories.iter().filter(|top| !top.fits).map(|top| &top.memory).join(", ");
    let verdict =
        if too_small.is_empty() { "they fit".into() } else { format!("they DO NOT FIT in {too_small}") };
    let (arena, weights) = (bytes(metrics.arena_bytes), figure::count(metrics.weight_bytes));
    page.fact("memory", format_args!("{arena} of activations and {weights} of weights; {verdict}"));
    if metrics.cache_bytes > 0 {
        page.fact("cache", bytes(metrics.cache_bytes));
    }
    page.fact("DRAM traffic", bytes(metrics.dram_bytes));
    if let Some(limit) = metrics.limits.first() {
        let share = figure::percent(limit.cycles / metrics.latency);
        page.fact("limited by", format_args!("{}, for {share} of the cycles", limit.part));
    }
    plan_vector::add_omissions(page, metrics);
}

/// Without bounds: only the whole network has one that a plan can meet.
fn chosen_table(outcome: &Outcome, totals: &Metrics) -> Table {
    let mut table = Table::new(["layer", "unrolling", "latency", "energy (pJ)", "use", "limited by"]);
    for layer in &outcome.layers {
        let Some((plan, metrics)) = layer.plan.as_ref().zip(layer.metrics.as_ref()) else { continue };
        let (name, unrolling) = (layer.summary.name.as_ref(), map::unrolling(&plan.spatial_mapping));
        let utilization = Cell::percent(metrics.utilization);
        let runs = layer.summary.runs() as f64;
        table.row(cells![
            name,
            unrolling,
            runs * metrics.latency,
            runs * metrics.energy,
            utilization,
            &metrics.limited_by
        ]);
    }
    let (cycles, energy) =
        (totals.vector_cycles + totals.copy_cycles, totals.vector_energy + totals.copy_energy);
    if cycles > 0.0 {
        table.row(cells!["vector operators and copies", "", cycles, energy, "", ""]);
    }
    table.total(cells!["total", "", totals.latency, totals.energy, Cell::percent(totals.utilization), ""]);
    table
}

fn add_graph(page: &mut Page, outcome: &Outcome, metrics: &Metrics, medium: Medium) {
    let (operators, levels) =
        (figure::counted(metrics.dag_nodes, "operator"), figure::counted(metrics.dag_levels, "level"));
    let (cycles, layers) =
        (figure::real(metrics.critical_path_latency), figure::counted(metrics.critical_path.len(), "layer"));
    let share = figure::percent(metrics.critical_path_latency / metrics.latency);
    page.heading("Graph")
        .fact("size", format_args!("{operators} on {levels}"))
        .fact("sequential", format_args!("{} cycles", figure::real(metrics.latency)))
        .fact("critical path", format_args!("{cycles} cycles through {layers}, {share} of that"));
    if medium == Medium::Html {
        let mut path = Table::new(["layer", "level", "latency"]);
        for &position in &metrics.critical_path {
            let layer = &outcome.layers[position];
            let latency = layer.metrics.as_ref().map(|metrics| metrics.latency);
            path.row(cells![layer.summary.name.as_ref(), metrics.layer_levels[position], latency]);
        }
        page.section(titled("The critical path", path));
    }
}

fn add_memory(page: &mut Page, outcome: &Outcome, medium: Medium) {
    let arena = &outcome.arena.summary;
    let standing = match (arena.status, arena.lower_bound.zip(arena.gap())) {
        (Status::Feasible, Some((bound, gap))) => {
            format!("lower bound {}, gap {}", figure::cost(bound), figure::percent(gap))
        }
        (status, _) => status.to_string(),
    };
    let size = arena.objective.map_or("not placed".into(), |peak| format!("{} bytes", figure::cost(peak)));
    let tensors = figure::counted(outcome.arena.problem.buffers.len(), "tensor");
    page.heading("Memory").fact("arena", format_args!("{size} for {tensors}, {standing}"));
    if let Some(metrics) = &outcome.metrics {
        let (live, before) = (bytes(metrics.live_bytes), figure::count(metrics.file_order_live_bytes));
        match outcome.plan.order.is_sorted() {
            true => page.fact("order", format_args!("the file's, with at most {live} live")),
            false => page
                .fact("order", format_args!("changed, so that at most {live} are live in place of {before}")),
        };
        let mut tops = Table::new(["top memory", "holds", "bytes", "capacity", "fits"]);
        for top @ MemoryFit { memory, needed_bytes, capacity_bytes, fits, .. } in &metrics.memories {
            let holds = [top.holds_arena.then_some("arena"), top.holds_weights.then_some("weights")];
            let holds = holds.into_iter().flatten().join(" and ");
            tops.row(cells![memory, holds, *needed_bytes, *capacity_bytes, if *fits { "yes" } else { "no" }]);
        }
        page.table(tops);
    }
    if medium == Medium::Html {
        if let Some(picture) = place::arena_picture("Arena", &outcome.arena) {
            page.picture(picture);
        }
        let mut steps = Table::new(["step", "operator", "type"]);
        for (step, &position) in outcome.plan.order.iter().enumerate() {
            let operator = &outcome.problem.graph.operators[position];
            steps.row(cells![step, &operator.name, &operator.operator_type]);
        }
        page.section(titled("The execution order", steps));
    }
}

/// The loop nests, and the operators that have none.
fn add_details(page: &mut Page, outcome: &Outcome) {
    let latency = |position: &usize| {
        outcome.layers[*position].metrics.as_ref().map_or(f64::INFINITY, |metrics| metrics.latency)
    };
    let slowest =
        (0..outcome.layers.len()).sorted_by(|a, b| latency(b).total_cmp(&latency(a))).take(MOST_SECTIONS);
    page.heading("Loop nests");
    if outcome.problem.max_latency.and(outcome.summary.objective).is_some() {
        page.text("A layer's own bound is one on its energy with no deadline.");
    }
    if outcome.layers.len() > MOST_SECTIONS {
        page.text(format_args!("Of the {MOST_SECTIONS} slowest layers; the JSON result has them all."));
    }
    for position in slowest.sorted() {
        page.section(map::layer_page(&outcome.layers[position]));
    }
    if let Some(Metrics { uncosted, .. }) = outcome.metrics.as_ref().filter(|it| !it.uncosted.is_empty()) {
        let mut table = Table::new(["type", "count"]);
        uncosted.iter().for_each(|(kind, &count)| table.row(cells![kind, count]));
        page.heading("Operators that are not costed").table(table);
    }
}

fn titled(title: &str, table: Table) -> Page {
    let mut page = Page::new(title);
    page.table(table);
    page
}

/// `None` without a plan within a deadline.
fn front_picture(outcome: &Outcome) -> Option<Picture> {
    let (front, metrics) = (&outcome.details.front, outcome.metrics.as_ref()?);
    let (fastest, frugal, deadline) = (front.first()?, front.last()?, outcome.problem.max_latency? as f64);
    let padded = |low: f64, high: f64| {
        let margin = ((high - low) * 0.05).max(high * 1e-4);
        (low - margin).max(0.0)..high + margin
    };
    let (across, up) = (padded(fastest.latency, frugal.latency), padded(frugal.energy, fastest.energy));
    let is_deadline_shown = across.contains(&deadline);
    let title = "The network's energy against its latency";
    let mut chart = Chart::new(title, Axis::linear("cycles", across), Axis::linear("pJ", up));
    let tip =
        |point: &Point| format!("{} cycles, {} pJ", figure::real(point.latency), figure::real(point.energy));
    chart.line(front.iter().map(|point| (point.latency, point.energy)), colour(0));
    for point in front.iter().filter(|_| front.len() <= MOST_DOTS) {
        chart.dot(point.latency, point.energy, colour(0), &tip(point));
    }
    if is_deadline_shown {
        chart.moment(deadline, "deadline");
    }
    let chosen = Point { latency: metrics.latency, energy: metrics.energy };
    chart.dot(chosen.latency, chosen.energy, colour(3), &tip(&chosen));
    chart.key("convex front of the plans found", colour(0));
    chart.key("chosen plan", colour(3));
    Some(chart.finish())
}
