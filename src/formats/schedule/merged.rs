//! Independent streams merged as assembly, with its `s_nop` and `s_waitcnt`.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{self, one_line};
use super::{listing, machine};
use crate::schedule::listing::{Kind, Listing};
use crate::schedule::{
    Counter, Instruction, Machine, OpenHazard, PerCounter, Plan, Problem, Register, Stream, Traits,
};
use crate::schedule::{shortest_unsafe_clause, validate};
use crate::{Error, Planner};

/// The merged code. It has passed the validator.
pub(super) fn merge(problem: &Problem, plan: &Plan) -> Result<String, Error> {
    let prepared = problem.prepare_merge()?;
    let metrics = problem.check(plan).map_err(Error::usage)?.metrics;
    require_mergeable(&problem.streams)?;
    require_last_comparisons(problem, plan)?;
    let names: Vec<_> = problem.streams.iter().map(|stream| one_line(&stream.name)).collect();
    let xnack = if problem.machine.has_all_hazards && !problem.machine.xnack { ":xnack-" } else { "" };
    let mut code = format!(
        "; arch: {}{xnack}\n; Merged by tileplan: {} cycles in its model, {} with each stream's nops counted.\n",
        one_line(&problem.machine.name),
        metrics.cycles,
        metrics.strict_cycles
    );
    let (mut merger, mut accesses) = (prepared.merger(), Accesses::new(problem));
    let mut has_begun = vec![false; problem.streams.len()];
    for (stream, instruction) in problem.merged(plan) {
        let peek = merger.peek(stream).unwrap_or_default();
        code += &accesses.wait([(stream, instruction.wait, instruction.drains)], peek.wait);
        let leading = if std::mem::replace(&mut has_begun[stream], true) { 0 } else { instruction.nops };
        code += &syntax::nops(peek.nops.max(leading), "\n");
        let cycle = merger.issue(stream)?;
        accesses.issue(stream, instruction);
        _ = writeln!(code, "\t{:63} ; {}, cycle {cycle}", one_line(instruction.asm.trim()), names[stream]);
    }
    let ends = problem
        .streams
        .iter()
        .enumerate()
        .map(|(index, stream)| (index, stream.last_wait, stream.last_drains));
    code += &accesses.wait(ends, PerCounter::default());
    code += &syntax::nops(problem.streams.iter().map(|stream| stream.last_nops).max().unwrap_or(0), "\n");

    let machine = machine::with_all_hazards(problem.machine.clone(), None)?;
    let code = with_missing_nops(&listing::read(&code, &machine)?, &machine);
    match validate(&listing::read(&code, &machine)?, &machine).faults.first() {
        Some(fault) => Err(Error::input(format_args!(
            "the merged code is not written, since it fails the check at its {fault}"
        ))),
        None => Ok(code),
    }
}

/// The accesses of a merge so far.
struct Accesses<'a> {
    limits: PerCounter<u32>,
    all: PerCounter<Vec<&'a Instruction>>,
    /// By stream: the index in `all` of each of its own.
    own: Vec<PerCounter<Vec<usize>>>,
    /// Whether one that may overtake others is under way.
    is_unordered: PerCounter<bool>,
}

impl<'a> Accesses<'a> {
    fn new(problem: &Problem) -> Self {
        let own = vec![PerCounter::default(); problem.streams.len()];
        Self {
            limits: problem.machine.counter_limits,
            all: PerCounter::default(),
            own,
            is_unordered: PerCounter::default(),
        }
    }

    fn issue(&mut self, stream: usize, instruction: &'a Instruction) {
        for &counter in instruction.joins() {
            self.own[stream][counter].push(self.all[counter].len());
            self.all[counter].push(instruction);
            self.is_unordered[counter] |= instruction.finishes_out_of_order();
        }
    }

    /// The line that waits for `counts`, and for what some streams wait for by their own counts. Those
    /// may reach back to accesses before the stream, which every merged one is younger than.
    fn wait(
        &mut self,
        stated: impl IntoIterator<Item = (usize, PerCounter<Option<u32>>, PerCounter<bool>)>,
        mut counts: PerCounter<Option<u32>>,
    ) -> String {
        for (stream, own_counts, drains) in stated {
            for counter in Counter::ALL {
                let (own, total) = (&self.own[stream][counter], self.all[counter].len());
                let younger = own_counts[counter].map(|count| match own.iter().nth_back(count as usize) {
                    _ if drains[counter] || self.is_unordered[counter] => 0,
                    Some(index) => total - 1 - index,
                    None => total + count as usize - own.len(),
                });
                counts[counter] = counts[counter]
                    .into_iter()
                    .chain(younger.map(|count| count.min(u32::MAX as usize) as u32))
                    .min();
            }
        }
        let mut parts = Vec::new();
        for counter in Counter::ALL {
            let Some(count) = counts[counter] else { continue };
            let access = self.all[counter].iter().nth_back(count as usize);
            let reason =
                access.map_or("accesses before this block", |access| syntax::access_name(&access.asm));
            // The greatest count stands for no wait at all.
            parts.push((counter, count.min(self.limits[counter] - 1), reason.to_string()));
            self.is_unordered[counter] &= count > 0;
        }
        syntax::wait(&parts, "\n")
    }
}

/// Adds the nops of hazards between streams and of clauses, which the model of independent streams does not see.
fn with_missing_nops(listing: &Listing, machine: &Machine) -> String {
    const LONGEST_CLAUSE: usize = 64;
    let instructions = listing.statements.iter().filter_map(|statement| statement.instruction());
    let traits = instructions.fold(Traits::default(), |all, one| all.union(one.traits));
    let (mut text, mut copied, mut next_slot) = (String::with_capacity(listing.text.len()), 0, 0);
    // Each hazard with the slot from which it is over; and the instructions since the last nop.
    let (mut open, mut run): (Vec<(u32, OpenHazard)>, Vec<&Instruction>) = (Vec::new(), Vec::new());
    for statement in &listing.statements {
        let Some(instruction) = statement.instruction() else {
            if !matches!(statement.kind, Kind::Wait(_)) {
                next_slot += statement.slots().max(statement.is_code().into());
                run.clear();
            }
            continue;
        };
        open.retain(|&(over, _)| over > next_slot);
        let over = open
            .iter()
            .filter(|(_, hazard)| hazard.applies_to(instruction))
            .map(|&(over, _)| over - next_slot)
            .max();
        let joins_clause = listing.has_xnack
            && shortest_unsafe_clause(run.iter().rev().take(LONGEST_CLAUSE).copied(), instruction).is_some();
        if let Some(slots) = over.or(joins_clause.then_some(1)) {
            text.extend([&listing.text[copied..statement.bytes.start], &syntax::nops(slots, "\n")]);
            (copied, next_slot) = (statement.bytes.start, next_slot + slots);
            run.clear();
        }
        next_slot += 1;
        open.extend(
            machine.hazards_from(instruction, traits).map(|hazard| (next_slot + hazard.slots, hazard)),
        );
        run.push(instruction);
    }
    text + &listing.text[copied..]
}

/// A comparison that nothing in its stream reads is for the code after the merge, so it must stay the
/// last to write its register, if it was in the streams' own order.
fn require_last_comparisons(problem: &Problem, plan: &Plan) -> Result<(), Error> {
    for (index, stream) in problem.streams.iter().enumerate() {
        let mut seen = FxHashSet::default();
        for instruction in stream.instructions.iter().rev() {
            let writes = |other: &Instruction, register| other.defs.contains(register);
            for register in instruction
                .defs
                .iter()
                .filter(|register| matches!(register, Register::Special(_)) && !seen.contains(register))
            {
                let is_only_result = instruction.defs.iter().len() == 1;
                let is_last = problem.streams[index + 1..]
                    .iter()
                    .flat_map(|later| &later.instructions)
                    .all(|other| !writes(other, register));
                let last_writer = || {
                    problem
                        .merged(plan)
                        .filter(|(_, other)| writes(other, register))
                        .last()
                        .map(|(stream, _)| stream)
                };
                if let Some(other) =
                    (is_only_result && is_last).then(last_writer).flatten().filter(|&other| other != index)
                {
                    return Err(Error::input(format_args!(
                        "the streams cannot be merged as assembly: `{}` would overwrite `{register}`, which `{}` leaves for the code after it",
                        problem.streams[other].name, stream.name
                    )));
                }
            }
            seen.extend(
                instruction
                    .reads()
                    .chain(instruction.defs.iter())
                    .filter(|register| matches!(register, Register::Special(_))),
            );
        }
    }
    Ok(())
}

/// What a stream does with registers that another might touch.
struct Footprint<'a> {
    written: Vec<&'a Register>,
    /// Those whose values must outlast another stream's turn.
    exposed: Vec<&'a Register>,
}

impl<'a> Footprint<'a> {
    fn of(stream: &'a Stream) -> Self {
        let (mut written, mut exposed) = (Vec::new(), Vec::new());
        let mut set_in_this_run = FxHashSet::default();
        for instruction in &stream.instructions {
            let is_locked = |register: &Register| matches!(register, Register::Special(special) if !special.steers_vectors());
            exposed.extend(instruction.all_reads().filter(|register| !set_in_this_run.contains(register)));
            exposed.extend(instruction.defs.iter().filter(|register| !is_locked(register)));
            written.extend(instruction.defs.iter());
            set_in_this_run.extend(instruction.defs.iter().filter(|register| is_locked(register)));
            if !instruction.hold {
                set_in_this_run.clear();
            }
        }
        Self { written, exposed }
    }
}

/// A register that some order would make one stream overwrite for another: with the writer, and the other.
pub(super) fn shared_register(streams: &[Stream]) -> Option<(&Register, &Stream, &Stream)> {
    let footprints: Vec<_> = streams.iter().map(Footprint::of).collect();
    // The first and the last writer suffice to find one that is not a given stream.
    let mut writers: FxHashMap<&Register, [usize; 2]> = FxHashMap::default();
    for (index, footprint) in footprints.iter().enumerate() {
        footprint
            .written
            .iter()
            .for_each(|register| writers.entry(register).or_insert([index; 2])[1] = index);
    }
    streams.iter().zip(&footprints).enumerate().find_map(|(index, (stream, footprint))| {
        let other_writer =
            |register| Some((register, *writers.get(register)?.iter().find(|&&writer| writer != index)?));
        footprint
            .exposed
            .iter()
            .copied()
            .find_map(other_writer)
            .map(|(register, writer)| (register, &streams[writer], stream))
    })
}

/// Refuses streams that have no text, or that share a register.
fn require_mergeable(streams: &[Stream]) -> Result<(), Error> {
    if let Some((register, writer, stream)) = shared_register(streams) {
        let advice = match register {
            Register::Special(special) if special.steers_vectors() => {
                "merge such a stream only with scalar ones"
            }
            Register::Special(_) => "each stream must set it and read it within one hold",
            _ => "give the streams registers of their own",
        };
        return Err(Error::input(format_args!(
            "the streams cannot be merged as assembly: `{}` would overwrite `{register}`, which `{}` uses too; {advice}",
            writer.name, stream.name
        )));
    }
    for stream in streams {
        if let Some(index) =
            stream.instructions.iter().position(|instruction| instruction.asm.trim().is_empty())
        {
            let place = format!("stream `{}`, instruction {}", stream.name, index + 1);
            return Err(Error::input("it has no `asm`, so it cannot be written as assembly").in_field(place));
        }
    }
    Ok(())
}
