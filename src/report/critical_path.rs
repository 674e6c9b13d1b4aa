//! The figures of a triangular solve, and its picture of compute and communication by level.

use itertools::Itertools;

use super::chart::{Axis, Chart, colour};
use super::{Cell, Medium, Page, Picture, Table, cells, figure};
use crate::Outcome;
use crate::critical_path::{Layout, LevelTime, Metrics, NS_PER_S, Plan, Problem, Solve, Total};

/// With more levels than this, a bar shows the mean of several.
const MOST_BARS: usize = 400;
const NS_PER_US: f64 = 1e3;

pub(crate) fn page(name: &str, outcome: &Outcome<Problem>, medium: Medium) -> Page {
    let problem = &outcome.problem;
    let mut page = Page::new(format_args!("Triangular solve: {name}"));
    page.summary("time", &outcome.summary);
    if let (Some(plan), Some(metrics)) = (&outcome.plan, &outcome.metrics) {
        add_facts(&mut page, outcome, plan, metrics, medium);
        picture(name, outcome).filter(|_| medium == Medium::Html).map(|picture| page.picture(picture));
        page.table(transports(metrics));
        if outcome.details.cyclic.len() > 1 {
            page.heading("Block-cyclic layouts").table(grids(outcome, metrics));
        }
        if medium == Medium::Html && !metrics.histogram.is_empty() {
            let (mut section, mut table) = (Page::new("Messages by size"), Table::new(["words", "messages"]));
            metrics.histogram.iter().for_each(|(&words, &messages)| table.row(cells![words, messages]));
            section.table(table);
            page.section(section);
        }
    }
    page.text(format_args!("Times are the {} model's, not a machine's.", problem.model));
    page.notes(&outcome.summary.notes);
    page
}

/// Six digits, as many as the original program prints.
fn time(seconds: f64, (scale, unit): (f64, &str)) -> Cell {
    let scaled = seconds / scale;
    Cell::number(
        seconds,
        format!(
            "{scaled:.0$} {unit}",
            if seconds == 0.0 { 0 } else { (5.0 - scaled.log10().floor()).clamp(0.0, 9.0) as usize }
        ),
    )
}

fn unit_for(seconds: f64) -> (f64, &'static str) {
    [(1.0, "s"), (1e-3, "ms")].into_iter().find(|&(scale, _)| seconds >= scale).unwrap_or((1e-6, "µs"))
}

fn add_facts(page: &mut Page, outcome: &Outcome<Problem>, plan: &Plan, metrics: &Metrics, medium: Medium) {
    let problem = &outcome.problem;
    let total_s = metrics.times.total_s(problem.total);
    let beside =
        |other_s: f64| format!("{}, {:.2} times the plan's", figure::seconds(other_s), other_s / total_s);
    page.fact(
        "plan",
        format_args!("{} grid, {}, {} layout, {}", plan.grid, plan.transport, problem.layout, problem.total),
    );
    page.fact("solve", solves(problem, metrics));
    let cyclic_s = outcome.details.cyclic.iter().map(|grid| grid.total_s).reduce(f64::min);
    if let Some(cyclic_s) = cyclic_s.filter(|_| problem.layout != Layout::Cyclic) {
        page.fact("block-cyclic", beside(cyclic_s));
    }
    page.fact("one rank", beside(metrics.one_rank_s));
    let sizes =
        [(metrics.supernodes, "supernode"), (metrics.dag_nodes, "block"), (metrics.dag_levels, "level")];
    page.fact("DAG", sizes.map(|(count, noun)| figure::counted(count, noun)).join(", "));
    page.fact("longest chain", chain(&metrics.longest_chain, if medium == Medium::Html { 100 } else { 2 }));
    let [broadcasts, reductions] = [metrics.bcast_messages, metrics.reduce_messages].map(figure::count);
    page.fact(
        "messages",
        format_args!(
            "{broadcasts} in broadcasts, {reductions} in reductions, counted by {}",
            problem.messages
        ),
    );
}

fn solves(problem: &Problem, metrics: &Metrics) -> String {
    let directions = match metrics.forward_s.zip(metrics.backward_s) {
        Some((forward_s, backward_s)) => {
            format!("forward {}, then backward {}", figure::seconds(forward_s), figure::seconds(backward_s))
        }
        None => problem.solve.to_string(),
    };
    format!("{directions}, with {}", figure::counted(problem.right_hand_sides as usize, "right-hand side"))
}

/// With at most `shown` blocks at each end.
fn chain(blocks: &[[u32; 2]], shown: usize) -> String {
    let joined = |part: &[[u32; 2]]| part.iter().map(|[col, row]| format!("({col},{row})")).join(" > ");
    match blocks.len() > 2 * shown + 1 {
        true => format!(
            "{} > ... > {} as (col,row)",
            joined(&blocks[..shown]),
            joined(&blocks[blocks.len() - shown..])
        ),
        false => format!("{} as (col,row)", joined(blocks)),
    }
}

fn transports(metrics: &Metrics) -> Table {
    let unit = unit_for(metrics.times.no_overlap_s);
    let mut table = Table::new([
        "transport",
        "GEMV",
        "comm",
        "no overlap",
        "overlap",
        "seq comm",
        "GEMV levels",
        "comm levels",
    ]);
    for (name, times) in &metrics.transports {
        let seconds = [times.gemv_s, times.comm_s, times.no_overlap_s, times.overlap_s, times.seq_comm_s];
        let row = [
            cells![name],
            seconds.map(|seconds| time(seconds, unit)).into(),
            cells![times.gemv_levels, times.comm_levels],
        ];
        table.row(row.concat());
    }
    table
}

fn grids(outcome: &Outcome<Problem>, metrics: &Metrics) -> Table {
    let unit = unit_for(metrics.times.no_overlap_s);
    let mut table = Table::new(["grid", "best transport", "time", "gain over one rank"]);
    for choice in &outcome.details.cyclic {
        let gain = metrics.one_rank_s / choice.total_s;
        let gain = Cell::number(gain, format!("{gain:.2}x"));
        table.row(cells![choice.grid.to_string(), &choice.transport, time(choice.total_s, unit), gain]);
    }
    table
}

pub(crate) fn picture(name: &str, outcome: &Outcome<Problem>) -> Option<Picture> {
    let (problem, plan) = (&outcome.problem, outcome.plan.as_ref()?);
    let levels = problem.level_times(plan).ok()?;
    // An even number keeps solves and updates in balance within each bar.
    let per_bar =
        if levels.len() <= MOST_BARS { 1 } else { levels.len().div_ceil(MOST_BARS).next_multiple_of(2) };
    let mean_us = |run: &[LevelTime], part: &dyn Fn(&LevelTime) -> f64| {
        run.iter().map(part).sum::<f64>() / run.len() as f64 / NS_PER_US
    };
    let overlaps = problem.total == Total::Overlap;
    let hidden_ns = |level: &LevelTime| if overlaps { level.comm_ns.min(level.compute_ns) } else { 0.0 };
    let bar = |run: &[LevelTime]| {
        [
            mean_us(run, &|level| level.compute_ns),
            mean_us(run, &|level| level.comm_ns),
            mean_us(run, &hidden_ns),
        ]
    };
    let bars = levels.chunks(per_bar).map(bar).collect_vec();
    let tallest_us = bars.iter().map(|[compute, comm, hidden]| compute + comm - hidden).fold(0.0, f64::max);
    let total = figure::seconds(outcome.summary.objective?.as_f64());
    let title = format!(
        "{name}: {total} in the model ({} grid, {}, {} layout, {})",
        plan.grid, plan.transport, problem.layout, problem.total
    );
    let level = match problem.solve {
        Solve::Both => "level: the forward solve, then the backward one".into(),
        solve => format!("level of the {solve} solve"),
    };
    let across = if per_bar == 1 { level } else { format!("{level} (each bar is the mean of {per_bar})") };
    let across = Axis::whole(&across, -0.5..levels.len() as f64 - 0.5);
    let mut chart =
        Chart::new(title, across, Axis::linear("busiest rank's time (µs)", 0.0..tallest_us * 1.05));
    let [compute_fill, comm_fill, hidden_fill] = [colour(0), colour(1), colour(4)];
    for (first, &[compute, comm, hidden]) in (0..).step_by(per_bar).zip(&bars) {
        let span = first as f64 - 0.5..levels.len().min(first + per_bar) as f64 - 0.5;
        let [compute_text, comm_text] = [compute, comm].map(|us| figure::seconds(us * NS_PER_US / NS_PER_S));
        let tip = format!("level {first}: compute {compute_text}, communication {comm_text}");
        let layers = [
            (0.0..compute - hidden, compute_fill),
            (compute - hidden..compute, hidden_fill),
            (compute..compute + comm - hidden, comm_fill),
        ];
        for (height, fill) in layers.into_iter().filter(|(height, _)| !height.is_empty()) {
            chart.block(span.clone(), height, fill, "", &tip);
        }
    }
    chart.key("compute", compute_fill);
    if overlaps {
        chart.key("both at once", hidden_fill);
    }
    chart.key("communication", comm_fill);
    Some(chart.finish())
}
