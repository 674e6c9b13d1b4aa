//! The operands and modifiers of one instruction.

use std::fmt::Write;

use super::expression::{self, Symbols, is_in_name, split_group, split_name};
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
const REGISTER_FILES: [&str; 5] = ["v", "s", "a", "acc", "ttmp"];
const NAMED_REGISTERS: [&str; 2] = ["flat_scratch", "xnack_mask"];

pub(super) struct Modifier {
    pub(super) name: String,
    /// Its value, or those of its list, where they are numbers.
    pub(super) numbers: Vec<i64>,
    /// Its value as typed, in upper case.
    pub(super) word: String,
}

#[derive(Default)]
pub(super) struct Operands {
    /// The registers of each operand; none for a constant.
    pub(super) values: Vec<Vec<Register>>,
    pub(super) modifiers: Vec<Modifier>,
    /// The text, with the values of symbols, and with registers and modifiers in the lower case that
    /// assemblers need.
    pub(super) text: String,
    /// The names that have no value here: labels, symbols that are set later or by the linker, or slips.
    pub(super) open_names: Vec<String>,
}

fn never_closed() -> Error {
    Error::input("a bracket is never closed")
}

impl Operands {
    /// `typed` has single spaces only.
    pub(super) fn read(typed: &str, symbols: &Symbols) -> Result<Self, Error> {
        let mut operands = Self { text: String::with_capacity(typed.len()), ..Self::default() };
        let (mut rest, mut list_start) = (typed, None);
        while let Some(next) = rest.chars().next() {
            if operands.values.len().max(operands.modifiers.len()) > MOST_OPERANDS {
                return Err(Error::input(
                    "there are too many operands; put each instruction on a line of its own",
                ));
            }
            match next {
                '[' => list_start = Some(operands.values.len()),
                ']' => operands.join_list(list_start.take())?,
                ' ' | ',' | '-' | '+' | '|' | ')' => {}
                _ if is_in_name(next) || matches!(next, '(' | '~' | '!') => {
                    rest = operands.read_word(rest, symbols)?;
                    continue;
                }
                _ => return Err(Error::input(format_args!("`{next}` does not belong among the operands"))),
            }
            operands.text.push(next);
            rest = &rest[1..];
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

    /// Reads the operand or modifier that starts the text, and returns what follows it.
    fn read_word<'a>(&mut self, text: &'a str, symbols: &Symbols) -> Result<&'a str, Error> {
        let (typed, after) = split_name(text);
        let (word, next) = (typed.to_ascii_lowercase(), after.trim_start());
        let is_in = |names: &str| names.split(' ').any(|name| name == word);
        let mut registers = Vec::new();
        let rest = match next.chars().next() {
            Some('[') if REGISTER_FILES.contains(&word.as_str()) => {
                let (group, rest) = split_group(next).ok_or_else(never_closed)?;
                let range = register_range(&word, group, symbols)?;
                Register::expand(&range, &mut registers)?;
                self.text += &range;
                rest
            }
            Some('(') if WRAPPERS.contains(&word.as_str()) => {
                _ = write!(self.text, "{word}(");
                return Ok(&next[1..]);
            }
            Some('(') if after.starts_with('(') && !word.is_empty() => {
                let (group, rest) = split_group(next).ok_or_else(never_closed)?;
                self.text.extend([&word, group]);
                rest
            }
            Some(':') => return self.read_modifier(word, next[1..].trim_start(), symbols),
            _ if is_in(FLAGS) => {
                self.text += &word;
                self.modifiers.push(Modifier { name: word, numbers: Vec::new(), word: String::new() });
                return Ok(after);
            }
            _ if Register::expand(&word, &mut registers)? || is_in(CONSTANTS) => {
                self.text += &word;
                after
            }
            _ if let Some(name) = NAMED_REGISTERS.iter().find(|&name| word.starts_with(name)) => {
                registers.push(Register::Named(name.to_string().into()));
                self.text += &word;
                after
            }
            _ if let Some(length) = real_length(text) => {
                self.text += &text[..length];
                &text[length..]
            }
            _ => self.read_expression(text, symbols, true)?.1,
        };
        self.values.push(registers);
        Ok(rest)
    }

    /// Returns its value, if that is known, and what follows it.
    fn read_expression<'a>(
        &mut self,
        text: &'a str,
        symbols: &Symbols,
        is_operand: bool,
    ) -> Result<(Option<i64>, &'a str), Error> {
        let unreadable = || {
            Error::input(format_args!(
                "`{:.40}` is no register, number or modifier",
                text.split(',').next().unwrap_or_default()
            ))
        };
        let found = expression::read(text, symbols).ok_or_else(unreadable)?;
        // A sign before it has been copied already, and belongs to its first term alone.
        let is_signed = self.text.trim_end().ends_with('-');
        let signed = is_signed
            .then(|| expression::value(&format!("-{}", &text[..text.len() - found.rest.len()]), symbols))
            .flatten();
        match found.value {
            Some(value) if !found.names.is_empty() => {
                self.text.truncate(if is_signed { self.text.trim_end().len() - 1 } else { self.text.len() });
                _ = write!(self.text, "{}", signed.unwrap_or(value));
            }
            _ => self.text += &text[..text.len() - found.rest.len()],
        }
        let open = found.names.into_iter().filter(|name| is_operand && !symbols.contains_key(*name));
        self.open_names.extend(open.map(String::from));
        Ok((found.value, found.rest))
    }

    fn read_modifier<'a>(
        &mut self,
        name: String,
        text: &'a str,
        symbols: &Symbols,
    ) -> Result<&'a str, Error> {
        _ = write!(self.text, "{name}:");
        let (word, after) = split_name(text);
        let (numbers, rest) = if after.starts_with('[') || after.starts_with('(') && !word.is_empty() {
            let (group, rest) = split_group(after).ok_or_else(never_closed)?;
            self.text.extend([word, group]);
            // An entry that is not known counts as set.
            let entries = group[1..group.len() - 1].split(',').take(MOST_OPERANDS);
            (entries.map(|entry| expression::value(entry, symbols).unwrap_or(1)).collect(), rest)
        } else {
            let (value, rest) = self.read_expression(text, symbols, false)?;
            (value.into_iter().collect(), rest)
        };
        self.modifiers.push(Modifier { name, numbers, word: word.to_ascii_uppercase() });
        Ok(rest)
    }

    pub(super) fn modifier(&self, name: &str) -> Option<&Modifier> {
        self.modifiers.iter().find(|modifier| modifier.name == name)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    /// A modifier's value, or one entry of its list.
    pub(super) fn number(&self, name: &str, index: usize) -> Option<i64> {
        self.modifier(name)?.numbers.get(index).copied()
    }
}

/// A register or a range such as `v[base+2:base+3]`, with numbers for its expressions.
fn register_range(file: &str, group: &str, symbols: &Symbols) -> Result<String, Error> {
    let mut range = format!("{file}[");
    for (index, end) in group[1..group.len() - 1].splitn(2, ':').enumerate() {
        let Some(number) = expression::value(end, symbols) else {
            let names = expression::read(end, symbols).map(|found| found.names).unwrap_or_default();
            let advice = match names.iter().find(|&&name| symbols.get(name).is_none_or(Option::is_none)) {
                Some(name) => format!(
                    "the value of `{name:.40}` is not known here; set it first, or pass the file through llvm-mc"
                ),
                None => "write one as `v4`, and a range as `v[4:7]`".into(),
            };
            return Err(Error::input(format_args!("`{file}{group:.60}` is not a register; {advice}")));
        };
        _ = write!(range, "{}{number}", if index > 0 { ":" } else { "" });
    }
    Ok(range + "]")
}

/// The length of the floating-point number that starts the text, if one does.
fn real_length(text: &str) -> Option<usize> {
    let (word, after) = split_name(text);
    let is_real = word.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
        && (word.contains('.') || word.contains(['e', 'E']) && !word.contains(['x', 'X']));
    let has_signed_exponent = word.ends_with(['e', 'E', 'p', 'P']) && after.starts_with(['+', '-']);
    is_real.then(|| word.len() + if has_signed_exponent { 1 + split_name(&after[1..]).0.len() } else { 0 })
}
