//! The section of a network's report on what stays on chip, which layers are fused, and what that saved.

use itertools::Itertools;

use super::chart::{Axis, Chart, colour};
use super::{Medium, Page, Picture, Table, cells, figure};
use crate::plan::{Group, Kept, Metrics, Outcome};

/// Past this many, the terminal only counts the groups.
const MOST_PRINTED_GROUPS: usize = 12;
const MOST_DRAWN_TENSORS: usize = 2000;

/// Adds nothing where the plan has nothing on chip.
pub(super) fn add(page: &mut Page, outcome: &Outcome, metrics: &Metrics, medium: Medium) {
    let (kept, groups) = (&outcome.plan.kept, &outcome.plan.groups);
    let Some(memory) = metrics.keep_memory.as_ref().filter(|_| !kept.is_empty() || !groups.is_empty()) else {
        return;
    };
    page.heading("On chip");
    if !kept.is_empty() {
        let spilled = match kept.iter().filter(|kept| kept.spilled).count() {
            0 => String::new(),
            count => format!(", {count} of them also copied out"),
        };
        page.fact("kept", format_args!("{} in {memory}{spilled}", figure::counted(kept.len(), "tensor")));
    }
    if !groups.is_empty() {
        let layers = groups.iter().map(|group| layer_names(outcome, group).count()).sum();
        let (layers, groups) = (figure::counted(layers, "layer"), figure::counted(groups.len(), "group"));
        page.fact("fused", format_args!("{layers} in {groups}, band by band"));
    }
    page.fact(
        "peak",
        format_args!("{} of {memory}, beside the tiles", figure::bytes(metrics.kept_bytes as f64)),
    );
    if metrics.copy_cycles > 0.0 {
        let (cycles, energy) = (figure::real(metrics.copy_cycles), figure::energy(metrics.copy_energy));
        page.fact("copies", format_args!("{cycles} cycles and {energy}"));
    }
    if let Some(unfused) = outcome.details.unfused {
        let (cycles, energy) =
            (change(metrics.latency, unfused.latency), change(metrics.energy, unfused.energy));
        page.fact("against --fuse none", format_args!("{cycles} latency, {energy} energy"));
    }
    if !groups.is_empty() && (medium == Medium::Html || groups.len() <= MOST_PRINTED_GROUPS) {
        page.table(group_table(outcome));
    }
    if medium == Medium::Html && !kept.is_empty() {
        let stays = stays(outcome);
        page.picture(picture(&stays, memory, outcome.plan.order.len()));
        let mut section = Page::new("The kept tensors");
        section.table(kept_table(&stays));
        page.section(section);
    }
}

fn change(now: f64, before: f64) -> String {
    match now.total_cmp(&before) {
        std::cmp::Ordering::Less => format!("{} less", figure::percent(1.0 - now / before)),
        std::cmp::Ordering::Equal => "the same".into(),
        std::cmp::Ordering::Greater => format!("{} more", figure::percent(now / before - 1.0)),
    }
}

fn layer_names<'a>(outcome: &'a Outcome, group: &'a Group) -> impl Iterator<Item = &'a str> {
    let operators = group.operators.iter().map(|&position| &outcome.problem.graph.operators[position]);
    operators.filter(|operator| operator.layer.is_some()).map(|operator| operator.name.as_str())
}

fn group_table(outcome: &Outcome) -> Table {
    let mut table = Table::new(["fused layers", "bands", "cut", "weights"]);
    for group in &outcome.plan.groups {
        let cut = group.bands.iter().map(|(dim, parts)| format!("{dim} {parts}")).join(", ");
        let weights = if group.weights_held { "held" } else { "fetched for each band" };
        table.row(cells![
            layer_names(outcome, group).join(", "),
            group.bands.values().product::<u64>(),
            cut,
            weights
        ]);
    }
    table
}

/// A kept tensor, with its first and its last step on chip.
struct Stay<'a> {
    kept: &'a Kept,
    name: &'a str,
    bytes: u64,
    from: usize,
    to: usize,
}

fn stays(outcome: &Outcome) -> Vec<Stay<'_>> {
    let graph = &outcome.problem.graph;
    let (mut written_at, mut step_of) = (vec![0; graph.tensors.len()], vec![0; graph.operators.len()]);
    for (step, &position) in outcome.plan.order.iter().enumerate() {
        graph.operators[position].outputs.iter().for_each(|output| written_at[output.0] = step);
        step_of[position] = step;
    }
    // The bands of a group take turns, so what it reads or writes is there for all its steps.
    let mut spans = (0..step_of.len()).map(|step| (step, step)).collect_vec();
    for group in &outcome.plan.groups {
        if let Some((first, last)) = group.operators.iter().map(|&it| step_of[it]).minmax().into_option() {
            spans[first..=last].fill((first, last));
        }
    }
    let stay = |kept| {
        let &Kept { tensor, until, .. } = kept;
        let (name, bytes) = (&graph.tensors[tensor].name, graph.tensors[tensor].bytes().unwrap_or(0));
        Stay { kept, name, bytes, from: spans[written_at[tensor]].0, to: spans[until].1 }
    };
    outcome.plan.kept.iter().map(stay).collect()
}

fn kept_table(stays: &[Stay]) -> Table {
    let mut table = Table::new(["tensor", "bytes", "offset", "from step", "to step", "copied out"]);
    for &Stay { kept, name, bytes, from, to } in stays {
        table.row(cells![name, bytes, kept.offset, from, to, if kept.spilled { "yes" } else { "no" }]);
    }
    table
}

fn picture(stays: &[Stay], memory: &str, steps: usize) -> Picture {
    let peak = stays.iter().map(|stay| stay.kept.offset + stay.bytes).max().unwrap_or(0);
    let (across, up) =
        (Axis::whole("step", 0.0..steps as f64), Axis::whole("bytes", 0.0..peak as f64 * 1.06));
    let mut chart = Chart::new(format_args!("Whole tensors in {memory}"), across, up);
    for &Stay { kept, name, bytes, from, to } in
        stays.iter().k_largest_by_key(MOST_DRAWN_TENSORS, |stay| stay.bytes)
    {
        let tip = format!("{name}: {} bytes at {}", figure::count(bytes), figure::count(kept.offset));
        let (time, place) = (from as f64..to as f64 + 1.0, kept.offset as f64..(kept.offset + bytes) as f64);
        chart.block(time, place, colour(usize::from(kept.spilled)), name, &tip);
    }
    chart.key("only on chip", colour(0));
    chart.key("also copied out", colour(1));
    chart.finish()
}
