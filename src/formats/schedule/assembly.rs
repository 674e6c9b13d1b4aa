//! Straight-line AMDGPU assembly to streams.
//!
//! The merge works out `s_nop` and `s_waitcnt` afresh. Those of the input are kept only where
//! they may have a reason that the model does not know.

use super::decode::decode;
use super::lines::{Statement, statements};
use super::mnemonics::{FENCE, OWN_HAZARDS, Traits};
use crate::Error;
use crate::formats::number;
use crate::schedule::{
    Class, Counter, Instruction, MOST_HAZARD_SLOTS, Machine, OpenHazard, PerCounter, Register, Special,
    Stream, require_sizes,
};

/// No hazard of these chips reaches further.
const HAZARD_REACH: usize = 20;
/// The return of a function that is not a kernel.
const RETURN: (&str, &str) = ("s_setpc_b64", "s[30:31]");

pub(super) struct Read {
    pub(super) streams: Vec<Stream>,
    dropped_nops: usize,
}

impl Read {
    pub(super) fn note(&self) -> Option<String> {
        let slots = self.dropped_nops;
        (slots > 0)
            .then(|| format!("nops that none of the machine's hazards needs were dropped, {slots} in all"))
    }
}

/// A function as it is read. Each instruction has the `nops` and `wait` that stood before it.
#[derive(Default)]
struct Function {
    label: Option<String>,
    instructions: Vec<Instruction>,
    traits: Vec<Traits>,
    nops: u32,
    wait: PerCounter<Option<u32>>,
    has_ended: bool,
}

/// A file with one function is one stream called `name`. Several are called by their labels.
pub(super) fn read(text: &str, name: &str, machine: &Machine) -> Result<Read, Error> {
    // Counting is far quicker than decoding.
    let is_instruction = |line: &&str| {
        let start = line
            .trim_start()
            .split_once('_')
            .filter(|(_, rest)| !rest.starts_with("nop") && !rest.starts_with("wait"));
        matches!(start, Some(("s" | "v" | "ds" | "buffer" | "global" | "flat", _)))
    };
    require_sizes(0, text.lines().filter(is_instruction).count())?;

    let (mut functions, mut current) = (Vec::new(), Function::default());
    statements(text, |statement| match statement {
        Statement::Label(label) => {
            if current.has_ended {
                functions.push(std::mem::take(&mut current));
            }
            if current.instructions.is_empty() {
                current.label = Some(label.into());
            }
            Ok(())
        }
        Statement::Data if current.has_ended || current.instructions.is_empty() => Ok(()),
        Statement::Data => {
            Err(Error::input("raw data among the instructions cannot be scheduled; write the instruction"))
        }
        Statement::Instruction(line) => current.add(line, machine),
    })?;
    functions.push(current);
    functions.retain(|function| !function.instructions.is_empty());
    if functions.is_empty() {
        return Err(Error::input("there are no instructions to schedule"));
    }

    let (is_alone, mut dropped_nops) = (functions.len() == 1, 0);
    let finish = |mut function: Function| {
        dropped_nops += function.keep_unexplained_nops(machine);
        function.keep_ordering_waits();
        function.mark_holds();
        Stream::new(
            function.label.filter(|_| !is_alone).unwrap_or_else(|| name.into()),
            function.instructions,
        )
    };
    let streams = functions.into_iter().map(finish).collect();
    Ok(Read { streams, dropped_nops })
}

impl Function {
    fn add(&mut self, line: &str, machine: &Machine) -> Result<(), Error> {
        let words: Vec<_> = line.split_whitespace().collect();
        let Some((mnemonic, operands)) = words.split_first() else { return Ok(()) };
        let (mnemonic, operands) = (mnemonic.to_ascii_lowercase(), operands.join(" "));
        match mnemonic.as_str() {
            "s_nop" => self.nops = self.nops.saturating_add(nop_slots(&operands)?),
            "s_code_end" if self.has_ended => {}
            _ if self.has_ended => {
                return Err(Error::input(format_args!(
                    "`{mnemonic:.60}` comes after the end of the program, or a branch out of it; a stream must be \
                     straight-line code, and another function starts with a label"
                )));
            }
            "s_waitcnt" => add_wait(&operands.to_ascii_lowercase(), &mut self.wait)?,
            "s_endpgm" => self.has_ended = true,
            _ if mnemonic == RETURN.0 && operands.eq_ignore_ascii_case(RETURN.1) => self.has_ended = true,
            _ => {
                let (instruction, traits) = decode(&mnemonic, &operands, machine)?;
                let (nops, wait) = (std::mem::take(&mut self.nops), std::mem::take(&mut self.wait));
                self.instructions.push(Instruction { nops, wait, ..instruction });
                self.traits.push(traits);
                require_sizes(0, self.instructions.len())?;
            }
        }
        Ok(())
    }

    /// Keeps nops beyond the machine's hazards near an instruction with hazards of its own, or
    /// where a load may overwrite a matrix multiply's registers. Returns how many others there were.
    fn keep_unexplained_nops(&mut self, machine: &Machine) -> usize {
        if self.instructions.iter().all(|instruction| instruction.nops == 0) {
            return 0;
        }
        let (mut kept, mut dropped) = (Vec::new(), 0);
        let (mut open, mut next_slot): (Vec<(u64, OpenHazard)>, u64) = (Vec::new(), 0);
        for (index, instruction) in self.instructions.iter().enumerate() {
            open.retain(|&(clear_at, _)| clear_at > next_slot);
            let clear_at = open
                .iter()
                .filter(|(_, hazard)| hazard.applies_to(instruction))
                .map(|&(clear_at, _)| clear_at);
            let excess =
                (next_slot + u64::from(instruction.nops)).saturating_sub(clear_at.max().unwrap_or(next_slot));
            let near = index.saturating_sub(HAZARD_REACH)..=index;
            let overwrites = |other: &Instruction| {
                let is_load = matches!(instruction.class, Class::VmemRead | Class::LdsRead);
                is_load
                    && other.class == Class::Mfma
                    && [&other.defs, &other.src_c]
                        .iter()
                        .any(|theirs| theirs.overlaps(&instruction.defs, |_| true))
            };
            let is_kept = excess > 0
                && (self.traits[near.clone()].iter().any(|traits| traits & OWN_HAZARDS != 0)
                    || self.instructions[near].iter().any(overwrites));
            kept.push(if is_kept { instruction.nops.min(MOST_HAZARD_SLOTS) } else { 0 });
            dropped += if is_kept { 0 } else { excess as usize };
            next_slot += u64::from(instruction.nops) + 1;
            open.extend(
                machine.hazards_from(instruction).map(|hazard| (next_slot + u64::from(hazard.slots), hazard)),
            );
        }
        self.instructions.iter_mut().zip(kept).for_each(|(instruction, nops)| instruction.nops = nops);
        dropped
    }

    /// Keeps the waits that come before a barrier or other fence, and those for an operation
    /// without a result register.
    fn keep_ordering_waits(&mut self) {
        let last_fence = self.traits.iter().rposition(|traits| traits & FENCE != 0);
        let mut lacks_result: PerCounter<Vec<bool>> = PerCounter::default();
        for (index, instruction) in self.instructions.iter_mut().enumerate() {
            for counter in Counter::ALL {
                let orders = |&count: &u32| {
                    let awaited = lacks_result[counter].iter().nth_back(count as usize);
                    awaited.is_some_and(|&lacks_result| lacks_result || Some(index) <= last_fence)
                };
                instruction.wait[counter] = instruction.wait[counter].filter(orders);
            }
            instruction
                .joins()
                .iter()
                .for_each(|&counter| lacks_result[counter].push(instruction.defs.is_empty()));
        }
    }

    /// Holds from each write of `scc`, `vcc` or `m0` to the last read of that value, and from the
    /// first write of `exec` or the mode to the last.
    fn mark_holds(&mut self) {
        for special in [Special::Scc, Special::Vcc, Special::M0, Special::Exec, Special::Mode] {
            let register = Register::Special(special);
            let mut unheld_from = None;
            for index in 0..self.instructions.len() {
                let instruction = &self.instructions[index];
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
                    self.instructions[from..index].iter_mut().for_each(|held| held.hold = true);
                    unheld_from = Some(index);
                }
                if writes {
                    unheld_from = Some(index);
                }
            }
        }
    }
}

fn nop_slots(operand: &str) -> Result<u32, Error> {
    let count = number::whole(operand).ok().and_then(|count| u16::try_from(count).ok());
    count
        .map(|count| u32::from(count) + 1)
        .ok_or_else(|| Error::input("`s_nop` takes one small number, as in `s_nop 2`"))
}

/// Reads `vmcnt(1) lgkmcnt(0)`, or the same as one number.
fn add_wait(operands: &str, wait: &mut PerCounter<Option<u32>>) -> Result<(), Error> {
    let malformed = || Error::input("`s_waitcnt` takes counts such as `vmcnt(1) lgkmcnt(0)`");
    let mut tighten = |counter: Counter, count: u64| {
        let count = count.try_into().unwrap_or(u32::MAX);
        wait[counter] = Some(wait[counter].unwrap_or(count).min(count));
    };
    if !operands.contains('(') {
        let bits = number::whole(operands).map_err(|_| malformed())?;
        let fields = [(bits & 0xf | bits >> 10 & 0x30, 0x3f), (bits >> 8 & 0xf, 0xf), (bits >> 4 & 0x7, 0x7)];
        let fields = Counter::ALL.into_iter().zip(fields).filter(|(_, (count, no_wait))| count < no_wait);
        fields.for_each(|(counter, (count, _))| tighten(counter, count));
        return Ok(());
    }
    for part in operands.split_terminator(')') {
        let (name, count) = part.split_once('(').ok_or_else(malformed)?;
        let counter = match name.trim_matches([' ', ',', '&']).trim_end_matches("_sat") {
            "vmcnt" => Counter::Vm,
            "lgkmcnt" => Counter::Lgkm,
            "expcnt" => Counter::Exp,
            _ => return Err(malformed()),
        };
        tighten(counter, number::whole(count).map_err(|_| malformed())?);
    }
    Ok(())
}
