//! Why a plan takes more cycles than it has instructions.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::schedule::check::block::{Constraint, Origin, Replay};
use crate::schedule::model::block::{Block, Cause};
use crate::schedule::model::instruction::Instruction;
use crate::schedule::problem::{Plan, Problem, Stall};

/// Cycles in which nothing issues.
struct Idle {
    cause: String,
    cycles: u64,
    /// The line that waits, and for what.
    description: String,
}

/// By cause, for the plan and for the input.
pub(super) fn of_plan(problem: &Problem, block: &Block, plan: &Plan) -> Vec<Stall> {
    let Ok(planned) = Replay::of_plan(problem, block, plan) else { return Vec::new() };
    let mut stalls: IndexMap<String, Stall> = IndexMap::new();
    for (replay, is_plan) in [(planned, true), (Replay::of_input(problem, block), false)] {
        for idle in
            idle_cycles(problem, block, &replay).into_iter().sorted_by_key(|idle| Reverse(idle.cycles))
        {
            let first = || Stall { cause: idle.cause.clone(), longest: idle.description, ..Stall::default() };
            let stall = stalls.entry(idle.cause.clone()).or_insert_with(first);
            *(if is_plan { &mut stall.cycles } else { &mut stall.input_cycles }) += idle.cycles;
        }
    }
    stalls.into_values().sorted_by_key(|stall| Reverse((stall.cycles, stall.input_cycles))).collect()
}

fn idle_cycles(problem: &Problem, block: &Block, replay: &Replay) -> Vec<Idle> {
    let Replay { order, issue_cycles: times, cycles: total, constraints } = replay;
    let (instructions, latencies, last) =
        (problem.instructions().collect_vec(), problem.latencies(), order.len() - 1);
    let name = |place: usize| {
        format!("`{}` of line {}", instructions[order[place]].mnemonic(), block.lines[order[place]])
    };
    let line = |place: usize| format!("line {}", block.lines[order[place]]);
    let mut idle = Vec::new();
    for (place, constraints) in constraints.iter().enumerate() {
        let cycles = match place.checked_sub(1) {
            Some(before) => times[place] - times[before] - 1,
            None => times[0] + if block.is_loop { total - 1 - times[last] } else { 0 },
        };
        if cycles == 0 {
            continue;
        }
        // The constraint with the least slack. A resource that is full counts before what else would wait as long.
        let slack = |one: &&Constraint| {
            (
                times[place] + one.trips * total - times[one.from] - one.cycles,
                matches!(one.origin, Origin::Edge(_)),
            )
        };
        let tightest = constraints.iter().filter(|one| one.cycles > 1).min_by_key(slack);
        let (cause, description) = match tightest.filter(|one| block.is_loop || slack(one).0 == 0) {
            None if block.is_loop => {
                ("the previous trip".into(), format!("{} waits for it to end", line(place)))
            }
            None => ("nops".into(), format!("{} waits for code before the block", line(place))),
            Some(one) => {
                let (cause, what) =
                    describe(problem, one.origin, instructions[order[one.from]], instructions[order[place]]);
                let trip = if one.trips > 0 { " of an earlier trip" } else { "" };
                (cause, format!("{} waits for {what}{}{trip}", line(place), name(one.from)))
            }
        };
        idle.push(Idle { cause, cycles, description });
    }
    if !block.is_loop && *total > times[last] + 1 {
        let ends_last =
            (0..=last).max_by_key(|&place| times[place] + u64::from(latencies[order[place]])).unwrap_or(last);
        let description = format!("the block ends with the result of {}", name(ends_last));
        idle.push(Idle { cause: "the last result".into(), cycles: total - times[last] - 1, description });
    }
    idle
}

/// The cause, and the words that go before the name of the instruction that is waited for.
fn describe(
    problem: &Problem,
    origin: Origin,
    first: &Instruction,
    second: &Instruction,
) -> (String, String) {
    let machine = &problem.machine;
    let resource = |index: usize| machine.resources.get_index(index).map_or("", |(name, _)| name);
    let edge = match origin {
        Origin::Resource(index) => return (format!("{} is full", resource(index)), String::new()),
        Origin::Edge(edge) => edge,
    };
    let shared =
        first.defs.iter().find(|register| second.reads().chain(second.defs.iter()).contains(register));
    let what = shared.map_or(String::new(), |register| format!("`{register}` from "));
    let source = machine
        .resource_of(first.class)
        .map_or_else(|| first.class.to_string(), |index| resource(index).into());
    match edge.cause {
        Cause::Result | Cause::Wait if first.joins().is_empty() => (format!("{source} results"), what),
        Cause::Result | Cause::Wait => (format!("waits for {source}"), what),
        Cause::Hazard => ("hazards".into(), what),
        Cause::Clause => ("xnack clauses".into(), "a break after ".into()),
        _ => ("nops".into(), "the nops after ".into()),
    }
}
