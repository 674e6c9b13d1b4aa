//! The report of a whole network.

use itertools::Itertools;

use super::chart::{Axis, Chart, DotStyle, colour};
use super::groups::Group;
use super::layers::layer_notes;
use super::{
    Cell, Medium, Page, Picture, Table, cells, figure, map, place, plan_fusion, plan_totals, plan_vector,
};
use crate::Status;
use crate::plan::{MemoryFit, Metrics, Outcome, Point};

/// Past this many corners, the front is a line without dots.
const MOST_DOTS: usize = 200;

/// A terminal gets a short table and then the totals, unless `all_layers` asks for everything.
pub(crate) fn page(title: &str, outcome: &Outcome, medium: Medium, all_layers: bool) -> Page {
    let (summary, layers) = (&outcome.summary, &outcome.layers);
    let is_html = medium == Medium::Html;
    let mut page = Page::new(title);
    if is_html {
        plan_totals::add(&mut page, outcome);
        map::latency_picture(layers).into_iter().for_each(|picture| _ = page.picture(picture));
        page.heading("Layers");
    }
    if outcome.problem.max_latency.is_some() && summary.objective.is_none() {
        page.text("These are the fastest mappings that were found.");
    }
    let rows = Group::rows(layers, medium, all_layers);
    page.table(match outcome.metrics.as_ref().filter(|_| summary.objective.is_some()) {
        Some(metrics) => chosen_table(&rows, outcome, metrics),
        None => map::layer_table(&rows, None),
    });
    map::add_grouping_hint(&mut page, &rows, layers);
    if let Some(picture) = front_picture(outcome).filter(|_| is_html) {
        page.heading("Front").picture(picture);
    }
    if let Some(metrics) = outcome.metrics.as_ref().filter(|_| is_html || all_layers) {
        plan_vector::add(&mut page, metrics);
        plan_fusion::add(&mut page, outcome, metrics, medium);
        if is_html {
            page.heading("Energy of the layers").picture(map::energy_picture(layers));
            page.table(map::energy_table(layers));
        }
        add_graph(&mut page, outcome, metrics, medium);
    }
    if is_html || all_layers {
        add_memory(&mut page, outcome, medium);
    }
    let arena_notes = outcome.arena.summary.notes.iter().map(|note| format!("arena: {note}"));
    let notes =
        summary.notes.iter().cloned().chain(layer_notes(layers, summary)).chain(arena_notes).collect_vec();
    if is_html && !notes.is_empty() {
        page.heading("Notes");
    }
    page.notes(notes);
    if is_html {
        add_details(&mut page, outcome);
    } else {
        plan_totals::add(&mut page, outcome);
    }
    page
}

/// Under a deadline the front, and otherwise where the cycles go.
pub(crate) fn picture(outcome: &Outcome) -> Option<Picture> {
    front_picture(outcome).or_else(|| map::latency_picture(&outcome.layers))
}

fn bytes(count: u64) -> String {
    format!("{} bytes", figure::count(count))
}

/// Without bounds: only the whole network has one that a plan can meet.
fn chosen_table(rows: &[Group], outcome: &Outcome, totals: &Metrics) -> Table {
    let clock_mhz = outcome.problem.hardware().clock_mhz;
    let latency = if clock_mhz.is_some() { "latency" } else { "latency (cycles)" };
    let mut table =
        Table::new(["layer", "count", latency, "share", "energy", "use", "limited by", "unrolling"]);
    let costs = |cycles: f64, energy: f64| {
        let time = clock_mhz.map_or_else(|| cycles.into(), |clock| Cell::seconds(cycles / (clock * 1e6)));
        cells![time, Cell::percent(cycles / totals.latency), Cell::energy(energy)]
    };
    for group in rows {
        let sum = |figure: fn(&crate::map::Metrics) -> f64| group.sum(figure).unwrap_or_default();
        let (cycles, energy) = (sum(|metrics| metrics.latency), sum(|metrics| metrics.energy));
        let utilization = Cell::percent(sum(|metrics| metrics.ideal_cycles as f64) / cycles);
        let start = cells![&group.name, group.runs()];
        table.row(
            [start, costs(cycles, energy), cells![utilization, group.limited_by(), map::unrolling_of(group)]]
                .concat(),
        );
    }
    let others = [
        ("vector operators", totals.vector_cycles, totals.vector_energy),
        ("copies", totals.copy_cycles, totals.copy_energy),
    ];
    for (name, cycles, energy) in others.into_iter().filter(|&(_, cycles, energy)| cycles + energy > 0.0) {
        table.row([cells![name, ""], costs(cycles, energy), cells!["", "", ""]].concat());
    }
    let end = cells![Cell::percent(totals.utilization), &totals.limited_by, ""];
    table.total([cells!["total", ""], costs(totals.latency, totals.energy), end].concat());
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
    map::add_loop_nests(page, &outcome.layers);
    if let Some(Metrics { uncosted, .. }) = outcome.metrics.as_ref().filter(|it| !it.uncosted.is_empty()) {
        let mut table = Table::new(["type", "count"]);
        uncosted.iter().for_each(|(kind, &count)| table.row(cells![kind, count]));
        page.section(titled("Operators that are not costed", table));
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
    let (cycles, time_unit) = figure::unit_for(frugal.latency, figure::CYCLES);
    let (picojoules, energy_unit) = figure::unit_for(fastest.energy, figure::ENERGY);
    let at = |point: &Point| (point.latency / cycles, point.energy / picojoules);
    let across = Axis::around(&format!("latency ({time_unit})"), [at(fastest).0, at(frugal).0]);
    let up = Axis::around(&format!("energy ({energy_unit})"), [at(fastest).1, at(frugal).1]);
    let mut chart = Chart::new("The network's energy against its latency", across, up);
    let tip =
        |point: &Point| format!("{} cycles, {}", figure::real(point.latency), figure::energy(point.energy));
    chart.line(front.iter().map(at), colour(0));
    for point in front.iter().filter(|_| front.len() <= MOST_DOTS) {
        chart.styled_dot(at(point), colour(0), &tip(point), DotStyle::Plain);
    }
    if (fastest.latency..=frugal.latency).contains(&deadline) {
        chart.moment(deadline / cycles, "deadline");
    }
    let chosen = Point { latency: metrics.latency, energy: metrics.energy };
    chart.styled_dot(at(&chosen), colour(3), &tip(&chosen), DotStyle::Ringed);
    chart.key("convex front of the plans found", colour(0));
    chart.key("chosen plan", colour(3));
    Some(chart.finish())
}
