//! What the assembler's directives do to the lines after them: symbols, macros, conditionals and sections.
//!
//! Nothing is expanded. A macro call, a repetition or a conditional that cannot be decided is code
//! that is not understood, and the symbols that it may set lose their values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::{self, Symbols, is_in_name, split_name};
use super::mnemonics::MNEMONICS;
use crate::Error;
use crate::schedule::Class;
use crate::schedule::listing::{Effect, Kind, Opaque};

/// Directives whose lines, up to the matching `.end_`, are not assembly.
const METADATA: [&str; 4] =
    [".amdgpu_metadata", ".amdgpu_pal_metadata", ".amd_kernel_code_t", ".amd_amdgpu_hsa_metadata"];
const ASSIGNMENTS: [&str; 4] = [".set", ".equ", ".equiv", ".eqv"];
/// The starts of directives that emit no code. Any other one may, in a section of code.
const HARMLESS: &str = ".amd .end_amd .hsa_ .cfi_ .glob .protected .hidden .internal .weak .local .type .size .ident .file \
    .addrsig .comm .lcomm .print .warning .purgem .altmacro .noaltmacro";
/// Without a value to fill with, they pad with nops.
const ALIGNMENTS: [&str; 3] = [".p2align", ".align", ".balign"];

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// No part of the conditional has been taken yet.
    NotYet,
    Skipped,
    /// Its condition is not known, or it is a repetition.
    Undecided,
}

/// Lines that are no code where they stand.
enum Passage {
    Metadata,
    /// The name, the most that the body does so far, and how many definitions are open inside it.
    Macro(String, Effect, u32),
}

#[derive(Default)]
pub(super) struct Directives {
    pub(super) symbols: Symbols,
    macros: FxHashMap<String, Effect>,
    /// The symbols that some macro sets, and whether one sets a symbol that is an argument.
    set_in_macros: Vec<String>,
    sets_arguments: bool,
    /// With the line that opens it.
    passage: Option<(Passage, u32)>,
    conditionals: Vec<Branch>,
    /// Whether each open section is other than code, the current one last; and the one before that.
    sections: Vec<bool>,
    was_data: bool,
    /// The labels that directives declare to be functions or global.
    pub(super) functions: FxHashSet<String>,
    /// The names in macros and in lines that are not understood, any of which may be a branch's target.
    pub(super) mentioned: FxHashSet<String>,
}

/// The symbol that a line sets, and the expression.
fn assignment(code: &str) -> Option<(&str, &str)> {
    let (word, rest) = split_name(code);
    if ASSIGNMENTS.iter().any(|directive| directive.eq_ignore_ascii_case(word)) {
        return rest.split_once(',').map(|(name, value)| (name.trim(), value));
    }
    let (name, value) = code.split_once('=').filter(|(_, value)| !value.starts_with('='))?;
    name.trim_end()
        .chars()
        .all(|c| is_in_name(c) || c == '\\')
        .then_some((name.trim_end(), value))
        .filter(|_| !name.is_empty())
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c| !is_in_name(c)).filter(|name| !name.is_empty())
}

impl Directives {
    pub(super) fn is_in_metadata(&self) -> bool {
        matches!(self.passage, Some((Passage::Metadata, _)))
    }

    /// Whether a label here is certainly defined.
    pub(super) fn takes_labels(&self) -> bool {
        self.passage.is_none() && self.conditionals.last().is_none_or(|&branch| branch == Branch::Taken)
    }

    pub(super) fn finish(&self) -> Result<(), Error> {
        let never_closed =
            |line: u32| Error::input("the macro or block that starts here is never closed").at_line(line);
        self.passage.as_ref().map_or(Ok(()), |&(_, line)| Err(never_closed(line)))
    }

    pub(super) fn opaque(&mut self, code: &str, effect: Effect, fault: Option<Error>) -> Kind {
        self.mentioned.extend(
            names(code)
                .skip(1)
                .filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()))
                .map(String::from),
        );
        Kind::Opaque(Box::new(Opaque { code: code.into(), effect, fault }))
    }

    fn unexpanded(&mut self, code: &str, effect: Effect, what: std::fmt::Arguments) -> Kind {
        self.opaque(
            code,
            effect,
            Some(Error::input(format_args!(
                "{what} is not expanded here; pass the file through llvm-mc first"
            ))),
        )
    }

    /// Takes a line that is not empty. Returns `None` if it is an instruction.
    pub(super) fn read(&mut self, code: &str, line: u32) -> Option<Kind> {
        let (name, rest) = split_name(code);
        let (word, rest) = (
            if name.starts_with('.') { name.to_ascii_lowercase() } else { String::new() },
            rest.trim_start(),
        );
        let plain = || Some(Kind::Directive(code.into()));
        if self.passage.is_some() {
            self.continue_passage(code, &word);
            return plain();
        }
        if self.read_conditional(&word, rest) {
            return Some(self.unexpanded(code, Effect::Nothing, format_args!("`{word:.40}`")));
        }
        match self.conditionals.last() {
            Some(Branch::NotYet | Branch::Skipped) => return plain(),
            Some(Branch::Undecided) if word != ".macro" => {
                assignment(code).into_iter().for_each(|(name, _)| _ = self.symbols.insert(name.into(), None));
                self.forget_what_macros_set(code);
                return Some(self.unexpanded(
                    code,
                    Effect::Anything,
                    format_args!("the conditional or repetition around this line"),
                ));
            }
            _ => {}
        }
        if let Some((name, value)) = assignment(code) {
            let value = expression::value(value, &self.symbols);
            // A branch may name the symbol in place of a label that it stands for.
            self.mentioned.extend(
                names(code).filter(|_| value.is_none() && names(code).count() <= 3).map(String::from),
            );
            self.symbols.insert(name.into(), value);
            return plain();
        }
        if let Some(&effect) = self.macros.get(name) {
            self.forget_what_macros_set(code);
            return Some(self.unexpanded(code, effect, format_args!("the macro `{name:.40}`")));
        }
        match word.as_str() {
            "" => return None,
            ".macro" => {
                self.passage = Some((Passage::Macro(split_name(rest).0.into(), Effect::Arithmetic, 0), line))
            }
            _ if METADATA.contains(&word.as_str()) => self.passage = Some((Passage::Metadata, line)),
            ".include" => {
                self.symbols.values_mut().for_each(|value| *value = None);
                return Some(self.unexpanded(code, Effect::Anything, format_args!("`.include`")));
            }
            ".globl" | ".global" | ".amdhsa_kernel" | ".amdgpu_hsa_kernel" => {
                _ = self.functions.insert(split_name(rest).0.into())
            }
            ".type" if rest.ends_with("function") => _ = self.functions.insert(split_name(rest).0.into()),
            _ if self.change_section(&word, rest) => {
                return Some(self.opaque(
                    code,
                    Effect::Nothing,
                    Some(Error::input("a block cannot span a change of section")),
                ));
            }
            _ if self.sections.last() == Some(&true)
                || HARMLESS.split_whitespace().any(|start| word.starts_with(start)) => {}
            _ if ALIGNMENTS.contains(&word.as_str())
                && rest.split(',').nth(1).is_none_or(|fill| fill.trim().is_empty()) => {}
            _ => {
                let message = format_args!(
                    "`{word:.40}` may put raw data among the instructions, which cannot be scheduled; write the instruction, as `llvm-mc --disassemble` prints it"
                );
                return Some(self.opaque(code, Effect::Anything, Some(Error::input(message))));
            }
        }
        plain()
    }

    fn forget_what_macros_set(&mut self, call: &str) {
        let arguments = names(call).filter(|_| self.sets_arguments);
        for name in self.set_in_macros.iter().map(String::as_str).chain(arguments) {
            self.symbols.get_mut(name).into_iter().for_each(|value| *value = None);
        }
    }

    fn continue_passage(&mut self, code: &str, word: &str) {
        let Some((Passage::Macro(name, effect, depth), _)) = &mut self.passage else {
            self.passage.take_if(|_| word.starts_with(".end_"));
            return;
        };
        let first = split_name(code).0;
        let is_arithmetic = match self.macros.get(first) {
            Some(&inner) => inner <= Effect::Arithmetic,
            None => {
                let is_scalar =
                    first == "s_nop" || MNEMONICS.get(first).is_some_and(|entry| entry.class == Class::Salu);
                is_scalar
                    || first.starts_with("v_")
                    || [".if", ".else", ".end"].iter().any(|start| word.starts_with(start))
            }
        };
        match (word, assignment(code)) {
            (".endm" | ".endmacro", _) if *depth == 0 => {
                self.macros.insert(std::mem::take(name), *effect);
                self.passage = None;
            }
            (".endm" | ".endmacro", _) => *depth -= 1,
            (".macro", _) => (*depth, *effect) = (*depth + 1, Effect::Anything),
            (_, Some((symbol, _))) if symbol.contains('\\') => self.sets_arguments = true,
            (_, Some((symbol, _))) => self.set_in_macros.push(symbol.into()),
            _ if is_arithmetic => {}
            _ => *effect = Effect::Anything,
        }
        self.mentioned.extend(names(code).map(String::from));
    }

    /// Says whether the directive is part of a conditional or a repetition.
    fn read_conditional(&mut self, word: &str, condition: &str) -> bool {
        let decide = |test: &str| {
            let value = || expression::value(condition, &self.symbols);
            let holds = match test {
                "" | "ne" => value().map(|value| value != 0),
                "eq" => value().map(|value| value == 0),
                "gt" => value().map(|value| value > 0),
                "ge" => value().map(|value| value >= 0),
                "lt" => value().map(|value| value < 0),
                "le" => value().map(|value| value <= 0),
                // A symbol that the file does not set may come from the assembler's command line.
                "def" | "ndef" | "notdef" => self.symbols.contains_key(condition).then_some(test == "def"),
                _ => None,
            };
            holds.map_or(Branch::Undecided, |holds| if holds { Branch::Taken } else { Branch::NotYet })
        };
        let (current, outer) = (self.conditionals.last().copied(), self.conditionals.len().saturating_sub(1));
        let opened = |own: Branch| match current {
            None | Some(Branch::Taken) => own,
            Some(Branch::Undecided) => Branch::Undecided,
            Some(_) => Branch::Skipped,
        };
        match word {
            ".rept" | ".rep" | ".irp" | ".irpc" => self.conditionals.push(opened(Branch::Undecided)),
            ".endif" | ".endr" => self.conditionals.truncate(outer),
            ".else" | ".elseif" => {
                let next = match current {
                    Some(Branch::NotYet) if word == ".else" => Branch::Taken,
                    Some(Branch::NotYet) => decide(""),
                    Some(Branch::Taken | Branch::Skipped) => Branch::Skipped,
                    _ => Branch::Undecided,
                };
                self.conditionals.truncate(outer);
                self.conditionals.push(next);
            }
            _ if let Some(test) = word.strip_prefix(".if") => self.conditionals.push(opened(decide(test))),
            _ => return false,
        }
        true
    }

    /// Says whether the directive is such a change.
    fn change_section(&mut self, word: &str, rest: &str) -> bool {
        let current = self.sections.last() == Some(&true);
        let is_executable =
            || rest.contains(".text") || rest.split(',').nth(1).is_some_and(|flags| flags.contains('x'));
        let is_data = match word {
            ".text" => false,
            ".data" | ".rodata" | ".bss" => true,
            ".section" | ".pushsection" => !is_executable(),
            ".previous" => self.was_data,
            ".popsection" => {
                self.sections.pop();
                return true;
            }
            _ => return false,
        };
        if word != ".pushsection" {
            self.sections.pop();
        }
        self.sections.push(is_data);
        self.was_data = current;
        true
    }
}
