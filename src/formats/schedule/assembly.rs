//! Straight-line assembly as streams: one for each function.

use std::ops::Range;

use super::listing::fault;
use crate::Error;
use crate::schedule::listing::{Effect, Entry, Kind, Listing};
use crate::schedule::{
    Body, Instruction, MOST_HAZARD_SLOTS, Machine, Region, Register, Special, Stream, Traits, UnderWay,
    unexplained_waits,
};

/// How a function that is no kernel returns.
const RETURN: &str = "s_setpc_b64 s[30:31]";

/// Straight-line code from a file's start, or from a label, to its end.
pub(super) struct Function {
    pub(super) name: String,
    pub(super) statements: Range<usize>,
    is_kernel: bool,
}

/// A file with one function has one called `name`. Several are called by their labels.
pub(super) fn functions(listing: &Listing, name: &str, machine: &Machine) -> Result<Vec<Function>, Error> {
    let (mut functions, mut label, mut is_open): (Vec<Function>, _, _) = (Vec::new(), None, false);
    for (index, statement) in listing.statements.iter().enumerate() {
        let refuse = |what: &str| {
            Err(Error::input(format_args!("{what}; a stream must be straight-line code"))
                .at_line(statement.line))
        };
        let is_padding = !statement.falls_in && index > 0;
        match &statement.kind {
            Kind::Label(found) if !is_open && !found.name.starts_with('.') => label = Some(found),
            Kind::End { code, goes_on } if !goes_on || code.eq_ignore_ascii_case(RETURN) => {
                (is_open, label) = (false, None)
            }
            Kind::End { .. } | Kind::Branch { .. } => return refuse("this is a branch"),
            Kind::Instruction(_) if is_padding && label.is_none() && !is_open => {
                return refuse(
                    "this comes after the end of the program, and another function starts with a label",
                );
            }
            Kind::Opaque(opaque) if opaque.effect > Effect::Nothing && !is_padding => {
                let start =
                    functions.last().filter(|_| is_open).map_or(index, |function| function.statements.start);
                let first =
                    listing.statements[start..=index].iter().find_map(|statement| fault(statement, machine));
                return first.map_or(Ok(functions), Err);
            }
            Kind::Instruction(_) | Kind::Wait(_) | Kind::Nop(_) if !is_padding || label.is_some() => {
                if !std::mem::replace(&mut is_open, true) {
                    let name = label.map_or(name, |label| &label.name).into();
                    let is_kernel = label.is_some_and(|label| label.entry == Some(Entry::Kernel));
                    functions.push(Function { name, statements: index..index, is_kernel });
                }
                functions.last_mut().into_iter().for_each(|function| function.statements.end = index + 1);
            }
            _ => {}
        }
    }
    functions.retain(|function| {
        listing.statements[function.statements.clone()].iter().any(|one| one.instruction().is_some())
    });
    let mut inside = functions.iter().flat_map(|function| &listing.statements[function.statements.clone()]);
    if let Some(error) = inside.find_map(|statement| fault(statement, machine)) {
        return Err(error);
    }
    match &mut functions[..] {
        [] => return Err(Error::input("there are no instructions to schedule")),
        [only] => only.name = name.into(),
        _ => {}
    }
    Ok(functions)
}

/// Streams that are independent of all others.
///
/// A merge works out `s_nop` and `s_waitcnt` afresh. So a stream keeps only those of its own that its
/// registers do not explain.
pub(super) fn streams(listing: &Listing, name: &str, machine: &Machine) -> Result<Vec<Stream>, Error> {
    let under_way = UnderWay::new(listing);
    let stream = |function: Function| {
        let body = Body::new(listing, &Region::straight(function.statements.clone()));
        let mut stream =
            Stream::new(function.name, body.instructions.iter().map(|one| Instruction::clone(one)).collect());
        for (index, counter, count, drains) in
            unexplained_waits(listing, &under_way, function.statements.start, &body)
        {
            match stream.instructions.get_mut(index) {
                Some(instruction) => {
                    (instruction.wait[counter], instruction.drains[counter]) = (Some(count), drains)
                }
                None => (stream.last_wait[counter], stream.last_drains[counter]) = (Some(count), drains),
            }
        }
        if !function.is_kernel {
            keep_outer_nops(&mut stream, &body, machine);
        }
        mark_holds(&mut stream.instructions);
        stream
    };
    Ok(functions(listing, name, machine)?.into_iter().map(stream).collect())
}

/// Keeps the nops after a fragment's last instruction, and those near its start that no hazard inside it
/// explains. They are for the code around it.
fn keep_outer_nops(stream: &mut Stream, body: &Body, machine: &Machine) {
    let slots_between = |first: Option<usize>, second: Option<usize>| {
        let instruction = |index: Option<usize>| index.map(|index| &*body.instructions[index]);
        machine.slots_between(instruction(first), instruction(second), Traits::default())
    };
    let reach = slots_between(None, None);
    let near = body.gaps[..body.len()].partition_point(|gap| gap.offset - gap.nops < reach);
    for (index, gap) in body.gaps[..near].iter().enumerate().filter(|(_, gap)| gap.nops > 0) {
        let is_explained = (0..index).any(|first| {
            slots_between(Some(first), Some(index)) + gap.nops + body.gaps[first].offset >= gap.offset
        });
        let could_matter =
            (index..near).any(|later| slots_between(None, Some(later)) + gap.nops > body.gaps[later].offset);
        if could_matter && !is_explained {
            stream.instructions[index].nops = gap.nops.min(MOST_HAZARD_SLOTS);
        }
    }
    stream.last_nops = body.gaps[body.len()].nops.min(reach).min(MOST_HAZARD_SLOTS);
}

/// Holds from each write of `scc`, `vcc` or `m0` to the last read of that value, and from the
/// first write of `exec` or the mode to the last.
fn mark_holds(instructions: &mut [Instruction]) {
    for special in [Special::Scc, Special::Vcc, Special::M0, Special::Exec, Special::Mode] {
        let register = Register::Special(special);
        let mut unheld_from = None;
        for index in 0..instructions.len() {
            let instruction = &instructions[index];
            let writes = instruction.defs.contains(&register);
            let writes_half = || {
                special == Special::Vcc
                    && ["vcc_lo", "vcc_hi"].iter().any(|half| instruction.asm.contains(half))
            };
            let extends = if special.steers_vectors() {
                writes
            } else {
                instruction.uses.contains(&register) || writes && writes_half()
            };
            if let Some(from) = unheld_from.filter(|_| extends) {
                instructions[from..index].iter_mut().for_each(|held| held.hold = true);
                unheld_from = Some(index);
            }
            if writes {
                unheld_from = Some(index);
            }
        }
    }
}
