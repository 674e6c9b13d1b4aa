//! The flags that `map` and `plan` share.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hardware::{Hardware, MemoryOperand};
use super::problem::{Pad, Problem, Timing, can_bypass};
use crate::Error;
use crate::error::suggestion;

/// How layers are timed, and which mappings are searched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct MapSettings {
    /// How latency is worked out
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub timing: Timing,
    /// Also simulate each layer's plan with real buffers, cycle by cycle
    #[cfg_attr(feature = "cli", arg(long))]
    pub replay: bool,
    /// Which memories operands may skip: declared (by may_bypass in the hardware file), none, all,
    /// or a list of MEMORY or MEMORY:OPERAND with commas
    #[cfg_attr(feature = "cli", arg(long, value_name = "WHICH", default_value_t))]
    #[schemars(with = "String")]
    pub bypass: Bypass,
    /// Which sizes of a layer may grow, at the full cost of the added work
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub pad: Pad,
    /// Make the operands of a shared memory leave it together
    #[cfg_attr(feature = "cli", arg(long))]
    pub even: bool,
}

impl MapSettings {
    /// Sets them in a layer's problem.
    ///
    /// # Errors
    /// If `bypass` names what the problem's hardware lacks, or a top memory.
    pub fn apply(&self, problem: &mut Problem) -> Result<(), Error> {
        problem.bypass = self.bypass.pairs(&problem.hardware).map_err(|error| error.in_field("--bypass"))?;
        problem.timing = self.timing;
        problem.replay = self.replay;
        problem.pad = self.pad;
        problem.even = self.even;
        Ok(())
    }
}

/// Which memories a plan may let operands skip. An operand never skips its top memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Bypass {
    /// Those of `may_bypass` in the hardware file.
    #[default]
    Declared,
    /// None.
    None,
    /// All.
    All,
    /// These, each `MEMORY` or `MEMORY:OPERAND` with `I1`, `I2` or `O`.
    Listed(Vec<String>),
}

type Pair = (String, MemoryOperand);

impl Bypass {
    /// In the hardware's order, so that equal sets give equal problems.
    pub(super) fn pairs(&self, hardware: &Hardware) -> Result<Vec<Pair>, Error> {
        let listed: Vec<Pair> = match self {
            Self::Listed(entries) => {
                entries.iter().map(|entry| resolve(hardware, entry)).flatten_ok().try_collect()?
            }
            _ => Vec::new(),
        };
        let mut pairs = Vec::new();
        for memory in &hardware.memories {
            for &operand in &memory.operands {
                let pair = (memory.name.clone(), operand);
                let is_wanted = match self {
                    Self::Declared => memory.may_bypass.contains(&operand),
                    Self::None => false,
                    Self::All => true,
                    Self::Listed(_) => listed.contains(&pair),
                };
                if is_wanted && can_bypass(hardware, &pair) {
                    pairs.push(pair);
                }
            }
        }
        Ok(pairs)
    }
}

/// The pairs that one entry of a list stands for.
fn resolve(hardware: &Hardware, entry: &str) -> Result<Vec<Pair>, Error> {
    let find = |name: &str| {
        let memories = || hardware.memories.iter();
        memories()
            .find(|memory| memory.name == name)
            .or_else(|| memories().find(|memory| memory.name.eq_ignore_ascii_case(name)))
    };
    let (name, wanted) = match entry.rsplit_once(':').filter(|_| find(entry).is_none()) {
        Some((name, operand)) => (name.trim(), Some(operand.trim())),
        None => (entry, None),
    };
    let Some(memory) = find(name) else {
        let choices = suggestion(name, hardware.memories.iter().map(|memory| &memory.name));
        return Err(Error::input(format_args!("the hardware has no memory `{name:.40}`; {choices}")));
    };
    let is_wanted =
        |operand: &&MemoryOperand| wanted.is_none_or(|text| text.eq_ignore_ascii_case(&operand.to_string()));
    let mut pairs =
        memory.operands.iter().filter(is_wanted).map(|&operand| (memory.name.clone(), operand)).collect_vec();
    if pairs.is_empty() {
        let (operand, held) = (wanted.unwrap_or_default(), memory.operands.iter().format(", "));
        return Err(Error::input(format_args!(
            "the memory {name} has no operand `{operand:.40}`; it holds {held}"
        )));
    }
    let operands = pairs.iter().map(|(_, operand)| operand).join(", ");
    pairs.retain(|pair| can_bypass(hardware, pair));
    if pairs.is_empty() {
        return Err(Error::input(format_args!(
            "{name} is the top memory of {operands}, and cannot be skipped"
        )));
    }
    Ok(pairs)
}

impl FromStr for Bypass {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let entries =
            text.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(String::from).collect_vec();
        match text.trim().to_ascii_lowercase().as_str() {
            "declared" => Ok(Self::Declared),
            "none" => Ok(Self::None),
            "all" => Ok(Self::All),
            _ if entries.is_empty() => {
                Err(Error::usage("expected declared, none, all, or memories with commas"))
            }
            _ => Ok(Self::Listed(entries)),
        }
    }
}

impl fmt::Display for Bypass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Declared => f.write_str("declared"),
            Self::None => f.write_str("none"),
            Self::All => f.write_str("all"),
            Self::Listed(entries) => f.write_str(&entries.join(",")),
        }
    }
}

impl TryFrom<String> for Bypass {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Bypass> for String {
    fn from(bypass: Bypass) -> Self {
        bypass.to_string()
    }
}
