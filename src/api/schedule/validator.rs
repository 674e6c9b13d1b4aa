//! `tileplan check` on assembly.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::budget::on_large_stack;
use crate::formats::input::Input;
use crate::formats::schedule::review;
use crate::outcome::FORMAT;
use crate::report::{figure, printable};
use crate::schedule::{Fault, Machine, compare, new_faults, validate};

const MOST_FAULTS_SHOWN: usize = 50;

/// Assembly to validate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct AssemblyCheck {
    /// The file whose waits and nops are judged.
    pub file: Input,
    /// An earlier version, which `file` must be a reordering of.
    pub before: Option<Input>,
    /// A built-in machine or a file; by default the chip that the files name.
    pub machine: Option<Input>,
    /// Whether to pass a fault that `before` has too.
    pub allow_input_faults: bool,
}

/// What [`check_assembly`] found. `Display` gives the text that the command prints.
#[derive(Clone, Debug)]
pub struct AssemblyVerdict {
    file: String,
    machine: String,
    faults: Vec<AssemblyFault>,
    instructions: usize,
    unjudged_lines: Vec<u32>,
    /// The earlier version's name, and how many blocks differ from it.
    compared: Option<(String, usize)>,
    inherited: usize,
}

/// A rule that a line breaks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AssemblyFault {
    /// Counted from 1.
    pub line: u32,
    /// What is wrong and, for a missing wait or nop, what to add.
    pub message: String,
}

/// Checks that on every path no register is touched under a pending load and no hazard is short of
/// slots; and, given an earlier version, that the file computes what that does.
///
/// ```
/// use tileplan::api::{AssemblyCheck, Input, check_assembly};
///
/// let file = Input::bytes("a.s", "; arch: gfx942\nds_read_b32 v1, v0\nv_add_f32 v2, v1, v1\n");
/// let verdict = check_assembly(&AssemblyCheck { file, ..Default::default() })?;
/// assert_eq!(verdict.faults()[0].line, 3);
/// # Ok::<(), tileplan::Error>(())
/// ```
///
/// # Errors
/// If a file cannot be read as assembly. One that fails the check is an [`AssemblyVerdict`].
pub fn check_assembly(request: &AssemblyCheck) -> Result<AssemblyVerdict, Error> {
    request.file.require("a file")?;
    if request.allow_input_faults && request.before.is_none() {
        return Err(Error::usage("--allow-input-faults needs two files"));
    }
    let inputs: Vec<_> = [&request.file].into_iter().chain(&request.before).cloned().collect();
    let machine = request.machine.as_ref().map(Machine::load).transpose()?;
    let (machine, listings) = on_large_stack(|| review::listings(&inputs, machine))?;
    let (name, listing) = &listings[0];
    let found = validate(listing, &machine);
    let (mut faults, mut compared, mut inherited) = (found.faults, None, 0);
    if let Some((earlier_name, earlier)) = listings.get(1) {
        let fresh: Vec<_> = new_faults(&validate(earlier, &machine).faults, &faults).cloned().collect();
        inherited = faults.len() - fresh.len();
        faults = if request.allow_input_faults { fresh } else { faults };
        let changed = compare(earlier, listing, &machine).map_err(|fault| faults.insert(0, fault));
        compared = Some((earlier_name.clone(), changed.unwrap_or(0)));
    }
    Ok(AssemblyVerdict {
        file: name.clone(),
        machine: machine.name,
        faults: faults
            .into_iter()
            .map(|Fault { line, message, .. }| AssemblyFault { line, message })
            .collect(),
        instructions: found.instructions,
        unjudged_lines: found.unjudged_lines,
        compared,
        inherited,
    })
}

impl AssemblyVerdict {
    /// Whether the file passed.
    pub fn is_valid(&self) -> bool {
        self.faults.is_empty()
    }

    /// Why it failed.
    pub fn faults(&self) -> &[AssemblyFault] {
        &self.faults
    }

    /// The lines of code that were not understood. No fault is found across them.
    pub fn unjudged_lines(&self) -> &[u32] {
        &self.unjudged_lines
    }

    fn scope(&self) -> &'static str {
        match self.compared {
            Some(_) => {
                "This check compares dataflow, memory order and waits, and judges waits and hazards by LLVM's rules. Nothing ran on a GPU."
            }
            None => {
                "This check judges waits for registers, and hazards, by LLVM's rules. Waits that only order memory need an earlier version to compare with."
            }
        }
    }

    /// The verdict as one line of JSON.
    pub fn to_json(&self) -> String {
        let violation = self.faults.first().map(|fault| format!("line {}: {}", fault.line, fault.message));
        serde_json::json!({
            "format": FORMAT, "valid": self.is_valid(), "violation": violation, "faults": self.faults,
            "unjudged_lines": self.unjudged_lines, "scope": self.scope(),
        })
        .to_string()
    }
}

impl fmt::Display for AssemblyVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |text: String| writeln!(f, "{}", printable(&format!("{}: {text}", self.file)));
        for fault in self.faults.iter().take(MOST_FAULTS_SHOWN) {
            line(format!("failed: line {}: {}", fault.line, fault.message))?;
        }
        if let Some(rest @ 1..) = self.faults.len().checked_sub(MOST_FAULTS_SHOWN) {
            line(format!("and {rest} more; --json has them all"))?;
        }
        if self.is_valid() {
            let instructions = figure::counted(self.instructions, "instruction");
            let fresh = if self.inherited > 0 { " new" } else { "" };
            line(format!(
                "passed: no{fresh} wait or nop for {} is missing among {instructions}",
                self.machine
            ))?;
            if let Some((before, changed)) = &self.compared {
                line(format!(
                    "passed: it computes what {before} does, and differs in {}",
                    figure::counted(*changed, "block")
                ))?;
            }
        }
        if self.inherited > 0 {
            let advice = if self.is_valid() { "" } else { "; --allow-input-faults passes those" };
            line(format!(
                "note: {} in the first file too{advice}",
                figure::counted(self.inherited, "fault")
            ))?;
        }
        if let [first, ..] = self.unjudged_lines[..] {
            let count = figure::counted(self.unjudged_lines.len(), "line");
            line(format!(
                "note: nothing is judged across {count} of macros, calls or raw data, from line {first} on; llvm-mc expands macros"
            ))?;
        }
        writeln!(f, "{}", self.scope())
    }
}
