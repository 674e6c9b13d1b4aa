//! The merged code as assembly, with its `s_nop` and `s_waitcnt`.

use std::fmt::Write;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::schedule::{Counter, Plan, Problem, Register, Special, Stream};
use crate::{Error, Planner};

/// The longest `s_nop` that every chip takes.
const MOST_SLOTS_PER_NOP: u32 = 8;

impl Problem {
    /// The merged code of a plan, with its `s_nop` and `s_waitcnt`.
    ///
    /// # Errors
    /// If the plan is not valid, an instruction has no text, or one stream would overwrite a register of another.
    pub fn to_assembly(&self, plan: &Plan) -> Result<String, Error> {
        let prepared = self.prepare_merge()?;
        let metrics = self.check(plan).map_err(Error::usage)?.metrics;
        require_mergeable(&self.streams)?;
        let names: Vec<_> = self.streams.iter().map(|stream| one_line(&stream.name)).collect();
        let mut code = format!(
            "; arch: {}\n; Merged by tileplan: {} cycles in its model, {} with every nop counted.\n",
            one_line(&self.machine.name),
            metrics.cycles,
            metrics.strict_cycles
        );
        let mut merger = prepared.merger();
        for (stream, instruction) in self.merged(plan) {
            let peek = merger.peek(stream).unwrap_or_default();
            let waits = Counter::ALL
                .iter()
                .filter_map(|&counter| Some(format!("{counter}cnt({})", peek.wait[counter]?)))
                .join(" ");
            if !waits.is_empty() {
                _ = writeln!(code, "\ts_waitcnt {waits}");
            }
            for done in (0..peek.nops).step_by(MOST_SLOTS_PER_NOP as usize) {
                _ = writeln!(code, "\ts_nop {}", (peek.nops - done).min(MOST_SLOTS_PER_NOP) - 1);
            }
            let cycle = merger.issue(stream)?;
            _ = writeln!(
                code,
                "\t{:63} ; {}, cycle {cycle}",
                one_line(instruction.asm.trim()),
                names[stream]
            );
        }
        Ok(code)
    }
}

/// So that a name cannot leave its comment, nor one instruction become two.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// What a stream does with registers that another might touch.
struct Footprint<'a> {
    written: Vec<&'a Register>,
    /// Those whose values must outlast another stream's turn.
    exposed: Vec<&'a Register>,
}

impl<'a> Footprint<'a> {
    fn of(stream: &'a Stream) -> Self {
        const STEERING: &[Register] = &[Register::Special(Special::Exec), Register::Special(Special::Mode)];
        let (mut written, mut exposed) = (Vec::new(), Vec::new());
        let mut set_in_this_run = FxHashSet::default();
        for instruction in &stream.instructions {
            let is_locked = |register: &Register| matches!(register, Register::Special(special) if !special.steers_vectors());
            let steering = STEERING.iter().filter(|_| !instruction.class.is_scalar());
            exposed.extend(
                instruction.reads().filter(|register| !set_in_this_run.contains(register)).chain(steering),
            );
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

/// Refuses streams that have no text, or that some order would make overwrite each other's registers.
fn require_mergeable(streams: &[Stream]) -> Result<(), Error> {
    let footprints: Vec<_> = streams.iter().map(Footprint::of).collect();
    // The first and the last writer suffice to find one that is not a given stream.
    let mut writers: FxHashMap<&Register, [usize; 2]> = FxHashMap::default();
    for (index, footprint) in footprints.iter().enumerate() {
        footprint
            .written
            .iter()
            .for_each(|register| writers.entry(register).or_insert([index; 2])[1] = index);
    }
    for (index, (stream, footprint)) in streams.iter().zip(&footprints).enumerate() {
        let other_writer =
            |register| Some((register, *writers.get(register)?.iter().find(|&&writer| writer != index)?));
        if let Some((register, writer)) = footprint.exposed.iter().copied().find_map(other_writer) {
            let advice = match register {
                Register::Special(special) if special.steers_vectors() => {
                    "merge such a stream only with scalar ones"
                }
                Register::Special(_) => "each stream must set it and read it within one hold",
                _ => "give the streams registers of their own",
            };
            return Err(Error::input(format_args!(
                "the streams cannot be merged as assembly: `{}` would overwrite `{register}`, which `{}` uses too; {advice}",
                streams[writer].name, stream.name
            )));
        }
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
