//! The timeline: when each stream issues, and who occupies each place of each resource.

use std::ops::Range;

use super::describe;
use crate::Outcome;
use crate::report::chart::{Axis, Chart, colour};
use crate::report::{Picture, figure};
use crate::schedule::{Class, Instruction, Problem};

/// A resource with more places shares lanes.
const MOST_LANES_PER_RESOURCE: usize = 8;
/// With more instructions, each lane is drawn in slices of time.
const MOST_DRAWN_SINGLY: usize = 3000;
const SLICES: u64 = 400;

/// What the instructions of a single stream are grouped by.
const KINDS: [&str; 5] = ["vector memory", "LDS", "MFMA", "vector", "scalar"];

fn kind(instruction: &Instruction) -> usize {
    match instruction.class {
        Class::VmemRead | Class::VmemWrite => 0,
        Class::LdsRead | Class::LdsWrite => 1,
        Class::Mfma => 2,
        class if class.is_valu() => 3,
        _ => 4,
    }
}

struct Mark<'a> {
    cycles: Range<u64>,
    /// Or the kind, where there is only one stream.
    stream: usize,
    instruction: &'a Instruction,
}

type Lane<'a> = (String, Vec<Mark<'a>>);

pub(crate) fn timeline(outcome: &Outcome<Problem>) -> Option<Picture> {
    let (problem, metrics) = (&outcome.problem, outcome.metrics.as_ref()?);
    let machine = &problem.machine;
    let has_one_stream = problem.block.is_some() && problem.streams.len() == 1;
    let series: Vec<&str> = if has_one_stream {
        KINDS.into()
    } else {
        problem.streams.iter().map(|stream| stream.name.as_str()).collect()
    };
    let mut lanes: Vec<Lane> = series.iter().map(|&name| (name.into(), Vec::new())).collect();
    let mut places: Vec<Vec<Vec<Mark>>> = machine.resources.values().map(|_| Vec::new()).collect();
    for ((stream, instruction), &cycle) in problem.merged(outcome.plan.as_ref()?).zip(&metrics.issue_cycles) {
        let stream = if has_one_stream { kind(instruction) } else { stream };
        // In a loop, a use may last into the next trip, which is not drawn.
        let mark = |cycles: u32| Mark {
            cycles: cycle..metrics.cycles.min(cycle + u64::from(cycles)),
            stream,
            instruction,
        };
        lanes[stream].1.push(mark(1));
        if let Some(resource) = machine.resource_of(instruction.class) {
            occupy(&mut places[resource], mark(machine.latency_cycles(instruction)));
        }
    }
    for (name, places) in machine.resources.keys().zip(places) {
        let count = places.len();
        let lane_name =
            |place: usize| if count == 1 { name.clone() } else { format!("{name} {}", place + 1) };
        lanes.extend(places.into_iter().enumerate().map(|(place, marks)| (lane_name(place), marks)));
    }

    let title = format!(
        "Issues by {}, and resources in use: {} model cycles on {}",
        if has_one_stream { "kind" } else { "stream" },
        figure::count(metrics.cycles),
        machine.name
    );
    let cycles = Axis::whole("cycle", 0.0..metrics.cycles as f64);
    let mut chart = Chart::new(title, cycles, Axis::lanes(lanes.iter().map(|(name, _)| name)));
    for (lane, (_, marks)) in lanes.iter().enumerate() {
        let height = lane as f64 + 0.1..lane as f64 + 0.9;
        let mut draw = |cycles: &Range<u64>, stream: usize, tip: &str| {
            chart.block(cycles.start as f64..cycles.end as f64, height.clone(), colour(stream), "", tip);
        };
        if metrics.issue_cycles.len() > MOST_DRAWN_SINGLY {
            in_slices(marks, metrics.cycles.div_ceil(SLICES))
                .iter()
                .for_each(|(cycles, stream)| draw(cycles, *stream, ""));
            continue;
        }
        for Mark { cycles, stream, instruction } in marks {
            let tip = format!("{}, cycle {}: {}", series[*stream], cycles.start, describe(instruction));
            draw(cycles, *stream, &tip);
        }
    }
    if let Some(bound) = outcome.summary.lower_bound {
        chart.moment(bound.as_f64(), "lower bound");
    }
    series.iter().enumerate().for_each(|(index, name)| chart.key(name, colour(index)));
    Some(chart.finish())
}

/// Puts the mark in the first place that is free.
fn occupy<'a>(places: &mut Vec<Vec<Mark<'a>>>, mark: Mark<'a>) {
    let is_free = |marks: &Vec<Mark>| marks.last().is_none_or(|last| last.cycles.end <= mark.cycles.start);
    let place = places.iter().position(is_free).unwrap_or(places.len().min(MOST_LANES_PER_RESOURCE - 1));
    places.resize_with(places.len().max(place + 1), Vec::new);
    places[place].push(mark);
}

/// One block for the marks that start in each slice: as long as they are together, in the first one's colour.
fn in_slices(marks: &[Mark], slice_cycles: u64) -> Vec<(Range<u64>, usize)> {
    let block = |marks: &[Mark]| {
        let (first, last) = (&marks[0], &marks[marks.len() - 1]);
        let busy: u64 = marks.iter().map(|mark| mark.cycles.end - mark.cycles.start).sum();
        (first.cycles.start..last.cycles.end.min(first.cycles.start + busy), first.stream)
    };
    marks.chunk_by(|a, b| a.cycles.start / slice_cycles == b.cycles.start / slice_cycles).map(block).collect()
}
