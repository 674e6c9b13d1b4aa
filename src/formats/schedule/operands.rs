//! The operands and modifiers of one instruction.

use std::ops::Range;

use crate::Error;
use crate::schedule::{Register, Registers};

/// Twice those of the longest instruction.
const MOST_OPERANDS: usize = 16;
/// They change a value, whose register is still read.
const WRAPPERS: [&str; 3] = ["abs", "neg", "sext"];
/// Modifiers that take no value.
const FLAGS: &str = "offen idxen glc slc nt nv sc0 sc1 lds gds tfe swz clamp high row_mirror row_half_mirror \
    noglc noslc nont nosc0 nosc1";
/// Values that are no register of a stream.
const CONSTANTS: &str = "off null lds_direct src_lds_direct src_shared_base src_shared_limit src_private_base \
    src_private_limit shared_base shared_limit private_base private_limit";
/// The start of the symbols that llc leaves for the linker, beside those with an `@`.
const LINKED: &str = "scratch_rsrc_dword";
const NAMED_REGISTERS: [&str; 2] = ["flat_scratch", "xnack_mask"];

#[derive(Default)]
pub(super) struct Operands {
    /// The registers of each operand; none for a constant.
    pub(super) values: Vec<Vec<Register>>,
    /// The modifiers, without their values.
    pub(super) modifiers: Vec<String>,
    /// The text, with registers and modifiers in the lower case that assemblers need.
    pub(super) text: String,
}

impl Operands {
    /// `typed` has single spaces only.
    pub(super) fn read(typed: &str) -> Result<Self, Error> {
        let lower = typed.to_ascii_lowercase();
        let mut operands = Self { text: lower.clone(), ..Self::default() };
        let (mut at, mut list_start) = (0, None);
        while let Some(next) = lower[at..].chars().next() {
            match next {
                '[' => list_start = Some(operands.values.len()),
                ']' => operands.join_list(list_start.take())?,
                ' ' | ',' | '-' | '+' | '*' | '/' | '|' | '&' | '~' | '<' | '>' | '(' | ')' => {}
                _ if is_word(next) => {
                    let verbatim = operands.read_word(&lower, at)?;
                    at = verbatim.end;
                    operands.text.replace_range(verbatim.clone(), &typed[verbatim]);
                    continue;
                }
                _ => return Err(Error::input(format_args!("`{next}` does not belong among the operands"))),
            }
            at += 1;
        }
        Ok(operands)
    }

    /// `[v0, v1]` is one operand.
    fn join_list(&mut self, start: Option<usize>) -> Result<(), Error> {
        let start = start.ok_or_else(|| Error::input("a `]` closes nothing"))?;
        let joined = self.values.split_off(start).concat();
        Registers::new(joined.clone())?;
        self.values.push(joined);
        Ok(())
    }

    /// Reads the operand or modifier that starts here. Returns its last part, whose letter case matters.
    fn read_word(&mut self, text: &str, start: usize) -> Result<Range<usize>, Error> {
        if self.values.len().max(self.modifiers.len()) >= MOST_OPERANDS {
            return Err(Error::input(
                "there are too many operands; put each instruction on a line of its own",
            ));
        }
        let word_end = end_of_word(text, start);
        let (word, after) = (&text[start..word_end], skip_space(text, word_end));
        let is_in = |names: &str| names.split(' ').any(|name| name == word);
        let next = text[after..].chars().next();
        let end = if next == Some('[') { end_of_group(text, after)? } else { word_end };
        let mut registers = Vec::new();
        let verbatim = match next {
            Some('(') if WRAPPERS.contains(&word) => return Ok(after..after),
            Some('(') if after == word_end => after..end_of_group(text, after)?,
            Some(':') => {
                self.modifiers.push(word.into());
                let value = skip_space(text, after + 1);
                let end = end_of_word(text, value + usize::from(text[value..].starts_with('-')));
                return Ok(value..end_of_group(text, end)?);
            }
            _ if Register::expand(&text[start..end], &mut registers)? => end..end,
            _ if word.contains('@') || word.starts_with(LINKED) => start..word_end,
            _ if word.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) => word_end..word_end,
            _ if is_in(FLAGS) => {
                self.modifiers.push(word.into());
                return Ok(word_end..word_end);
            }
            _ if is_in(CONSTANTS) || Register::expand(word, &mut registers)? => word_end..word_end,
            _ => {
                let name = NAMED_REGISTERS.iter().find(|&name| word.starts_with(name)).ok_or_else(|| {
                    Error::input(format_args!(
                        "`{word:.40}` is no register, number or modifier; write a symbol's value in its place"
                    ))
                })?;
                registers.push(Register::Named(name.to_string().into()));
                word_end..word_end
            }
        };
        self.values.push(registers);
        Ok(verbatim)
    }

    pub(super) fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|found| found == modifier)
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '@' | '$')
}

fn end_of_word(text: &str, start: usize) -> usize {
    text[start..].find(|c| !is_word(c)).map_or(text.len(), |length| start + length)
}

fn skip_space(text: &str, at: usize) -> usize {
    at + usize::from(text[at..].starts_with(' '))
}

/// Past the brackets that open here, if any do.
fn end_of_group(text: &str, start: usize) -> Result<usize, Error> {
    let mut depth = 0;
    for (offset, c) in text[start..].char_indices() {
        match c {
            '(' | '[' => depth += 1,
            _ if depth == 0 => break,
            ')' | ']' if depth == 1 => return Ok(start + offset + 1),
            ')' | ']' => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 { Ok(start) } else { Err(Error::input("a bracket is never closed")) }
}
