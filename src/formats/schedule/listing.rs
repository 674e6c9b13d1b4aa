//! An assembly file to its statements, with each branch linked to its label.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::decode::{self, Decoded, decode, decode_branch, nop_slots, wait_counts};
use super::directives::Directives;
use super::expression::{self, split_name};
use super::lines::{self, Line, Lines};
use crate::Error;
use crate::schedule::listing::{Effect, Entry, Kind, Label, Listing, Statement};
use crate::schedule::{Machine, require_sizes};

const MOST_LINES: usize = 4_000_000;
/// The start of the symbols that llc leaves for the linker, beside those with an `@`.
const LINKED: &str = "SCRATCH_RSRC_DWORD";
/// The high halves of the words that encode a branch.
const BRANCH_WORDS: std::ops::RangeInclusive<i64> = 0xbf82..=0xbf89;

struct Reader<'a> {
    machine: &'a Machine,
    directives: Directives,
    statements: Vec<Statement>,
    /// Statements with the label that each branches to, and with the names that had no value there.
    branches: Vec<(usize, String)>,
    open_names: Vec<(usize, Vec<String>)>,
    instructions: usize,
    relative_jump: Option<u32>,
}

pub(super) fn require_lines(lines: usize) -> Result<(), Error> {
    Error::if_above_limit("the number of lines of assembly", lines, MOST_LINES)
}

/// Only a comment or block that is never closed, or a size, is an error. Other faults stay with their lines.
pub(super) fn read(text: &str, machine: &Machine) -> Result<Listing, Error> {
    // Counting is far quicker than decoding.
    let is_instruction = |line: &&str| {
        let start = line
            .trim_start()
            .split_once('_')
            .filter(|(_, rest)| !rest.starts_with("nop") && !rest.starts_with("wait"));
        matches!(start, Some(("s" | "v" | "ds" | "buffer" | "global" | "flat", _)))
    };
    require_sizes(0, text.lines().filter(is_instruction).count())?;
    require_lines(text.lines().count())?;

    let (statements, branches, open_names) = Default::default();
    let mut reader = Reader {
        machine,
        directives: Directives::default(),
        statements,
        branches,
        open_names,
        instructions: 0,
        relative_jump: None,
    };
    let mut lines = Lines::new(text);
    while let Some(line) = lines.next(reader.directives.is_in_metadata())? {
        reader.read_line(&line)?;
    }
    reader.directives.finish()?;
    reader.link_labels();
    reader.mark_functions();
    let has_xnack = machine.xnack && !lines::target(text).is_some_and(|target| target.is_xnack_off);
    Ok(Listing {
        text: text.into(),
        statements: reader.statements,
        has_xnack,
        relative_jump: reader.relative_jump,
    })
}

/// Why a statement cannot be part of a block or a stream, if it cannot.
pub(super) fn fault(statement: &Statement, machine: &Machine) -> Option<Error> {
    let error = match &statement.kind {
        Kind::Opaque(opaque) => {
            opaque.fault.clone().unwrap_or_else(|| decode::unknown(&opaque.code, machine))
        }
        Kind::Branch { instruction, target: None, .. } => Error::input(format_args!(
            "the target of the branch `{:.80}` is no label of this file",
            instruction.asm
        )),
        _ => return None,
    };
    Some(error.at_line(statement.line))
}

impl Reader<'_> {
    fn push(&mut self, line: &Line, bytes: std::ops::Range<usize>, kind: Kind) -> Result<(), Error> {
        self.instructions += usize::from(matches!(kind, Kind::Instruction(_)));
        require_sizes(0, self.instructions)?;
        require_lines(self.statements.len())?;
        self.statements.push(Statement { line: line.number, bytes, kind, falls_in: false });
        Ok(())
    }

    fn read_line(&mut self, line: &Line) -> Result<(), Error> {
        let (mut rest, mut start) = (line.code.as_str(), line.bytes.start);
        while self.directives.takes_labels() {
            let (name, after) = split_name(rest.trim_start());
            let Some(after) = after.trim_start().strip_prefix(':').filter(|_| !name.is_empty()) else {
                break;
            };
            let end = line.bytes.end - if after.trim().is_empty() { 0 } else { after.len() };
            self.push(
                line,
                start..end,
                Kind::Label(Box::new(Label { name: name.into(), ..Label::default() })),
            )?;
            (rest, start) = (after, end);
        }
        let code = rest.split_whitespace().join(" ");
        if code.is_empty() || code.starts_with(".loc ") {
            return Ok(());
        }
        let kind = match self.directives.read(&code, line.number) {
            Some(kind) => kind,
            None => self.read_instruction(&code),
        };
        if let Kind::Opaque(opaque) = &kind {
            let words = opaque
                .code
                .split_once(' ')
                .filter(|(directive, _)| directive.starts_with('.') && opaque.effect == Effect::Anything);
            let first = words
                .and_then(|(_, words)| expression::value(words.split(',').next()?, &self.directives.symbols));
            self.relative_jump = self
                .relative_jump
                .or(first.filter(|word| BRANCH_WORDS.contains(&(word >> 16))).map(|_| line.number));
        }
        self.push(line, start..line.bytes.end, kind)
    }

    fn read_instruction(&mut self, code: &str) -> Kind {
        let (mnemonic, operands) = code.split_once(' ').unwrap_or((code, ""));
        let (mnemonic, symbols) = (mnemonic.to_ascii_lowercase(), &self.directives.symbols);
        let decoded = match mnemonic.as_str() {
            "s_nop" => nop_slots(operands, symbols).map(Kind::Nop).map_err(Some),
            "s_waitcnt" => wait_counts(operands, symbols).map(Kind::Wait).map_err(Some),
            "s_setpc_b64" => Ok(Kind::End { code: code.into(), goes_on: true }),
            _ if mnemonic.starts_with("s_endpgm") || mnemonic == "s_code_end" => {
                Ok(Kind::End { code: code.into(), goes_on: false })
            }
            _ if let Some((instruction, is_conditional)) = decode_branch(&mnemonic, operands) => {
                self.branches.push((self.statements.len(), operands.into()));
                Ok(Kind::Branch { instruction: Arc::new(instruction), target: None, is_conditional })
            }
            _ => match decode(&mnemonic, operands, symbols, self.machine) {
                Ok(Some(Decoded { instruction, open_names })) => {
                    self.open_names
                        .extend((!open_names.is_empty()).then_some((self.statements.len(), open_names)));
                    Ok(Kind::Instruction(Arc::new(instruction)))
                }
                other => Err(other.err()),
            },
        };
        let is_arithmetic =
            ["v_", "s_getpc", "s_movrel", "s_set_gpr_idx"].iter().any(|start| mnemonic.starts_with(start));
        decoded.unwrap_or_else(|fault| {
            self.directives.opaque(
                code,
                if is_arithmetic { Effect::Arithmetic } else { Effect::Anything },
                fault,
            )
        })
    }

    fn label_mut(&mut self, index: usize) -> Option<&mut Label> {
        match &mut self.statements[index].kind {
            Kind::Label(label) => Some(label),
            _ => None,
        }
    }

    fn link_labels(&mut self) {
        let mut labels: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (index, statement) in self.statements.iter().enumerate() {
            statement
                .label()
                .into_iter()
                .for_each(|label| labels.entry(label.name.clone()).or_default().push(index));
        }
        for (branch, name) in std::mem::take(&mut self.branches) {
            // A label of digits may be defined many times: `1b` is the last before, and `1f` the next.
            let local = name
                .strip_suffix(['b', 'f'])
                .filter(|digits| digits.parse::<u32>().is_ok())
                .and_then(|digits| labels.get(digits));
            let found = match local.map(|all| all.split_at(all.partition_point(|&label| label < branch))) {
                Some((before, after)) => {
                    if name.ends_with('b') {
                        before.last()
                    } else {
                        after.first()
                    }
                }
                None => {
                    labels.get(&name).filter(|_| name.parse::<i64>().is_err()).and_then(|all| all.first())
                }
            };
            if let Kind::Branch { target, .. } = &mut self.statements[branch].kind {
                *target = found.copied();
            }
            let is_name = split_name(&name).1.is_empty()
                && expression::value(&name, &self.directives.symbols).is_none();
            match found.and_then(|&label| self.label_mut(label)) {
                Some(label) => label.branches.push(branch),
                None if is_name => {}
                None => self.relative_jump = self.relative_jump.or(Some(self.statements[branch].line)),
            }
        }

        for (index, names) in std::mem::take(&mut self.open_names) {
            let symbols = &self.directives.symbols;
            let is_address = |name: &&String| {
                labels.contains_key(*name)
                    || *name == "."
                    || name.contains("@rel")
                    || name.contains("@gotpcrel")
            };
            let is_undefined = |name: &&String| {
                !symbols.contains_key(*name)
                    && !name.contains('@')
                    && !name.to_uppercase().starts_with(LINKED)
            };
            let fault = match (names.iter().find(is_address), names.iter().find(is_undefined)) {
                (Some(name), _) => format!("`{name:.60}` is an address, so the instruction cannot be moved"),
                (_, Some(name)) => {
                    format!("`{name:.40}` is no register, number or modifier, and the file does not set it")
                }
                _ => continue,
            };
            let Some(instruction) = self.statements[index].instruction().cloned() else { continue };
            let effect = if instruction.joins().is_empty() { Effect::Arithmetic } else { Effect::Anything };
            self.statements[index].kind =
                self.directives.opaque(&instruction.asm, effect, Some(Error::input(fault)));
        }
    }

    /// Finds how control arrives at each statement.
    fn mark_functions(&mut self) {
        let (mut is_reached, mut is_first_code, mut function) = (false, true, None);
        for index in 0..self.statements.len() {
            let statement = &self.statements[index];
            let (falls_out, is_code) = (statement.falls_out(), statement.is_code());
            let is_program_end = matches!(statement.kind, Kind::End { goes_on: false, .. });
            let mut falls_in = index > 0 && (is_reached || is_first_code);
            let entry = statement.label().and_then(|label| {
                let directives = &self.directives;
                // Without declarations, any label that is not local and that code does not run into will do.
                let looks_global = directives.functions.is_empty()
                    && !label.name.starts_with(".L")
                    && (label.branches.is_empty() || is_first_code);
                let is_declared = directives.functions.contains(&label.name);
                let is_function = !is_reached && (is_declared || looks_global);
                let is_indirect = is_declared || directives.mentioned.contains(&label.name);
                if is_function { Some(Entry::Function) } else { is_indirect.then_some(Entry::Indirect) }
            });
            if let Some(label) = self.label_mut(index) {
                label.entry = entry;
                is_reached |= label.starts_block();
            }
            if entry == Some(Entry::Function) {
                (falls_in, function) = (false, Some(index));
            }
            // A function that ends the program is a kernel, which starts with nothing under way.
            if let Some(label) =
                function.filter(|_| is_program_end && falls_in).and_then(|start| self.label_mut(start))
            {
                label.entry = Some(if label.branches.is_empty() { Entry::Kernel } else { Entry::Function });
            }
            self.statements[index].falls_in = falls_in;
            is_reached = (is_reached || is_first_code && is_code) && falls_out;
            is_first_code &= !is_code && !is_reached;
        }
    }
}
