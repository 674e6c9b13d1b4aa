//! Placements for people: the result's page and the picture of the arena over time.

use std::cmp::Reverse;

use super::chart::{Axis, Chart, colour};
use super::{Medium, Page, Picture, Table, cells, figure};
use crate::place::origins::Origins;
use crate::place::{Bottleneck, Buffer, Metrics, ModelDetails, Plan, Problem};
use crate::{Cost, Outcome};

/// The buffers of least area are left out of a picture of more.
const MOST_DRAWN: usize = 6000;
const MOST_TERMINAL_ROWS: usize = 20;
const MOST_TERMINAL_BOTTLENECK_ROWS: usize = 8;
const MOST_HTML_ROWS: usize = 2000;
const ORDINARY: &str = "#9dbad9";
const BINDING: &str = "#f5a95f";

/// The arena over time, with the buffers that set the bound marked. Pools are stacked, the first at
/// the bottom. Without a plan it shows the closest one, if there is any.
pub(crate) fn arena_picture(title: &str, outcome: &Outcome<Problem>) -> Option<Picture> {
    let problem = &outcome.problem;
    let closest = outcome.details.closest.as_ref().map(|closest| &closest.offsets);
    let offsets = outcome.plan.as_ref().map(|plan| &plan.offsets).or(closest)?;
    let pools = outcome.plan.as_ref().map_or(&[][..], |plan| &plan.pools);
    let peak =
        problem.buffers.iter().zip(offsets).map(|(buffer, offset)| offset + buffer.size).max().unwrap_or(0);
    // Where each pool starts in the picture, and at last where they end.
    let mut bases = vec![0.0];
    for used in outcome.metrics.iter().flat_map(|metrics| &metrics.pools) {
        bases.push(bases[bases.len() - 1] + used.peak as f64);
    }
    let level = match problem.capacity {
        _ if !problem.pools.is_empty() => None,
        Some(capacity) => Some(("capacity", capacity)).filter(|_| capacity / 2 <= peak),
        None => outcome.summary.lower_bound.and_then(Cost::as_u64).map(|bound| ("lower bound", bound)),
    };
    let height = bases[bases.len() - 1].max(peak.max(level.map_or(0, |level| level.1)) as f64);
    let start = problem.buffers.iter().map(|buffer| buffer.lower).min().unwrap_or(0);
    let end = problem.buffers.iter().map(|buffer| buffer.upper).max().unwrap_or(1);
    let drawn = largest_areas(&problem.buffers);
    let title = match problem.buffers.len() {
        count if count > drawn.len() => {
            format!(
                "{title} (the largest {} of {})",
                figure::count(drawn.len() as u64),
                figure::counted(count, "buffer")
            )
        }
        _ => title.into(),
    };
    let bytes = Axis::whole(
        if problem.pools.is_empty() { "bytes" } else { "bytes, pool on pool" },
        0.0..height * 1.06,
    );
    let mut chart = Chart::new(title, Axis::whole("time", start as f64..end as f64), bytes);

    let mut is_binding = vec![false; problem.buffers.len()];
    for &index in outcome.details.bottleneck.iter().flat_map(|bottleneck| &bottleneck.buffers) {
        is_binding[index] = true;
    }
    for index in drawn {
        let (buffer, pool) = (&problem.buffers[index], pools.get(index).copied());
        let fill = pool.map_or(if is_binding[index] { BINDING } else { ORDINARY }, pool_colour);
        let tip = format!(
            "{}: {} bytes at {}, live [{}, {})",
            buffer.id,
            figure::count(buffer.size),
            figure::count(offsets[index]),
            buffer.lower,
            buffer.upper
        );
        let byte = |byte: u64| bases[pool.unwrap_or(0)] + (offsets[index] + byte) as f64;
        for segment in buffer.segments().take(MOST_DRAWN / 100) {
            let time = segment.time.start as f64..segment.time.end as f64;
            chart.block(time, byte(segment.bytes.start)..byte(segment.bytes.end), fill, &buffer.id, &tip);
        }
    }
    if let Some((name, bytes)) = level {
        chart.level(bytes as f64, &format!("{name} {}", figure::count(bytes)));
    }
    for (index, pool) in problem.pools.iter().enumerate() {
        chart.key(&pool.name, pool_colour(index));
        chart.level(bases[index + 1], "");
    }
    if problem.pools.is_empty() {
        chart.key("sets the bound", BINDING);
        chart.key("other buffers", ORDINARY);
    }
    Some(chart.finish())
}

fn pool_colour(pool: usize) -> &'static str {
    [BINDING, ORDINARY].get(pool).copied().unwrap_or_else(|| colour(pool))
}

fn largest_areas(buffers: &[Buffer]) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..buffers.len()).collect();
    if indices.len() > MOST_DRAWN {
        let area =
            |buffer: &Buffer| u128::from(buffer.size) * u128::from(buffer.upper.abs_diff(buffer.lower));
        indices.select_nth_unstable_by_key(MOST_DRAWN, |&index| (Reverse(area(&buffers[index])), index));
        indices.truncate(MOST_DRAWN);
    }
    indices
}

/// `origins` are there if the buffers come from a network.
pub(crate) fn page(
    name: &str,
    outcome: &Outcome<Problem>,
    origins: Option<&Origins>,
    medium: Medium,
) -> Page {
    let problem = &outcome.problem;
    let bytes = |bytes: u64| format!("{} bytes", figure::count(bytes));
    let mut page =
        Page::new(format_args!("Placement of {name}: {}", figure::counted(problem.buffers.len(), "buffer")));
    page.summary(if problem.pools.is_empty() { "peak" } else { "transfers" }, &outcome.summary);
    let figures = [
        ("capacity", problem.capacity),
        ("closest peak", outcome.details.closest.as_ref().map(|closest| closest.peak)),
        ("max load", outcome.metrics.as_ref().map(|metrics| metrics.max_load)),
    ];
    for (label, figure) in figures.into_iter().filter_map(|(label, figure)| Some((label, figure?))) {
        page.fact(label, bytes(figure));
    }
    if let Some(model) = &outcome.details.model {
        if problem.buffers.iter().any(|buffer| !buffer.gaps.is_empty()) {
            page.fact("time", "two steps for each operator");
        }
        add_heads(&mut page, model);
    }
    if let Some(metrics) = outcome.metrics.as_ref().filter(|metrics| !metrics.pools.is_empty()) {
        page.heading("Pools").table(pool_table(problem, metrics));
    }
    if medium == Medium::Html
        && let Some(picture) = arena_picture(name, outcome)
    {
        page.picture(picture);
    }
    if let Some(bottleneck) = &outcome.details.bottleneck {
        add_bottleneck(&mut page, outcome, origins, bottleneck, medium);
    }
    if let Some(plan) = &outcome.plan {
        let count = problem.buffers.len();
        let most = if medium == Medium::Html { MOST_HTML_ROWS } else { MOST_TERMINAL_ROWS };
        if count > 0 && (count <= most || medium == Medium::Html) {
            page.heading("Plan").table(buffer_table(problem, origins, Some(plan), 0..count.min(most)));
        }
        if count > most {
            page.text("--output FILE.csv writes every buffer's offset.");
        }
    }
    page.notes(&outcome.summary.notes);
    page
}

fn add_heads(page: &mut Page, model: &ModelDetails) {
    page.fact("sharing", model.share);
    page.fact("plan attached", if model.attached { "yes" } else { "no" });
    if !model.meets_request {
        page.fact("request met", "no");
    }
    if let Some(margin) = model.margin {
        page.fact("scratch margin", format_args!("{} bytes", figure::count(margin)));
    }
    let mut table = Table::new(["kernels", "head as it is", "with the plan"]);
    for head in &model.heads {
        table.row(cells![head.kernels.to_string(), head.unplanned, head.planned]);
    }
    page.heading("The runtime's heads, in bytes").table(table);
}

fn add_bottleneck(
    page: &mut Page,
    outcome: &Outcome<Problem>,
    origins: Option<&Origins>,
    bottleneck: &Bottleneck,
    medium: Medium,
) {
    let heading = match &outcome.summary.reason {
        Some(_) => "What does not fit",
        None if outcome.problem.pools.is_empty() => "What sets the bound",
        None => "Where the fastest pool is scarcest",
    };
    let count = bottleneck.buffers.len();
    let most = if medium == Medium::Html { MOST_HTML_ROWS } else { MOST_TERMINAL_BOTTLENECK_ROWS };
    page.heading(heading).text(format_args!(
        "{} {} at least {} bytes {}.{}",
        figure::counted(count, "buffer"),
        if count == 1 { "needs" } else { "need" },
        figure::count(bottleneck.bytes),
        origins.map_or_else(|| bottleneck.time(), |origins| origins.when(bottleneck)),
        if count > most { " The largest:" } else { "" }
    ));
    let shown = bottleneck.buffers.iter().copied().take(most);
    page.table(buffer_table(&outcome.problem, origins, None, shown));
}

fn buffer_table(
    problem: &Problem,
    origins: Option<&Origins>,
    plan: Option<&Plan>,
    rows: impl Iterator<Item = usize> + Clone,
) -> Table {
    let is_named = origins.is_some_and(|origins| {
        rows.clone().any(|index| origins.buffers[index].name != problem.buffers[index].id)
    });
    let is_nested = rows.clone().any(|index| problem.buffers[index].inside.is_some());
    let columns = [
        ("buffer", true),
        ("name", is_named),
        ("tensor", origins.is_some()),
        ("live", true),
        ("bytes", true),
        ("inside", is_nested),
        ("pool", plan.is_some_and(|plan| !plan.pools.is_empty())),
        ("offset", plan.is_some()),
    ];
    let mut table = Table::new(columns.iter().filter(|column| column.1).map(|column| column.0));
    for index in rows {
        let (buffer, origin) = (&problem.buffers[index], origins.map(|origins| &origins.buffers[index]));
        let inside =
            buffer.inside.as_ref().map(|inside| match (&problem.buffers[inside.buffer].id, inside.offset) {
                (outer, 0) => outer.clone(),
                (outer, offset) => format!("{outer}+{offset}"),
            });
        let pool = plan.and_then(|plan| plan.pools.get(index)).map(|&pool| problem.pools[pool].name.as_str());
        let row = cells![
            &buffer.id,
            origin.map_or(String::new(), |origin| origin.short_name()),
            origin.map_or("", |origin| &origin.layout),
            format!("[{}, {})", buffer.lower, buffer.upper),
            buffer.size,
            inside.unwrap_or_default(),
            pool.unwrap_or_default(),
            plan.map(|plan| plan.offsets[index])
        ];
        table
            .row(row.into_iter().zip(columns).filter(|(_, column)| column.1).map(|(cell, _)| cell).collect());
    }
    table
}

fn pool_table(problem: &Problem, metrics: &Metrics) -> Table {
    let mut table = Table::new(["pool", "buffers", "peak", "capacity", "cycles", "max cycles"]);
    for (pool, used) in problem.pools.iter().zip(&metrics.pools) {
        table.row(cells![&pool.name, used.buffers, used.peak, pool.capacity, used.cycles, pool.max_cycles]);
    }
    table
}
