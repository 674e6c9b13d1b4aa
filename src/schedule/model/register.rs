//! Registers, and the sets of them that an instruction reads or writes.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;

/// Twice the widest operand of any instruction.
const MOST_REGISTERS: usize = 64;

/// A register that all streams share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Special {
    Scc,
    Vcc,
    M0,
    Exec,
    /// Rounding, denormals and all else that `s_setreg` sets.
    Mode,
}

impl Special {
    /// Whether every vector instruction reads it without saying so.
    pub(crate) fn steers_vectors(self) -> bool {
        matches!(self, Self::Exec | Self::Mode)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Register {
    Vector(u32),
    Accumulator(u32),
    Scalar(u32),
    Special(Special),
    /// Any other name, such as that of a register that is not assigned yet.
    Named(Arc<String>),
}

impl Register {
    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Special(_))
    }

    /// Appends the machine registers that a lower-case operand such as `v3`, `a[0:15]` or `vcc`
    /// names, and says whether it names any.
    pub(crate) fn expand(operand: &str, into: &mut Vec<Self>) -> Result<bool, Error> {
        let special = match operand {
            "scc" | "src_scc" => Some(Special::Scc),
            "vcc" | "vcc_lo" | "vcc_hi" | "vccz" | "src_vccz" => Some(Special::Vcc),
            "m0" => Some(Special::M0),
            "mode" => Some(Special::Mode),
            "exec" | "exec_lo" | "exec_hi" | "execz" | "src_execz" => Some(Special::Exec),
            _ => None,
        };
        if let Some(special) = special {
            into.push(Self::Special(special));
            return Ok(true);
        }
        let (file, numbers) = operand.split_at(operand.bytes().take_while(u8::is_ascii_lowercase).count());
        let numbered: fn(u32) -> Self = match file {
            "v" => Self::Vector,
            "a" | "acc" => Self::Accumulator,
            "s" => Self::Scalar,
            "ttmp" => |number| Self::Named(Arc::new(format!("ttmp{number}"))),
            _ => return Ok(false),
        };
        let (first, last) = match numbers.trim_start().strip_prefix('[') {
            Some(range) => {
                let range = range.strip_suffix(']').unwrap_or_default();
                range.split_once(':').unwrap_or((range, range))
            }
            None if !numbers.is_empty() && numbers.bytes().all(|byte| byte.is_ascii_digit()) => {
                (numbers, numbers)
            }
            None => return Ok(false),
        };
        match (first.trim().parse::<u32>(), last.trim().parse::<u32>()) {
            (Ok(first), Ok(last)) if first <= last => {
                require_count((last - first) as usize + 1)?;
                into.extend((first..=last).map(numbered));
                Ok(true)
            }
            _ => Err(Error::input(format_args!(
                "`{operand:.40}` is not a register; write one as `v4`, and a range as `v[4:7]`"
            ))),
        }
    }

    /// Appends the registers of a list such as `v1, s[0:3]`, in any letter case.
    fn expand_list(list: &str, into: &mut Vec<Self>) -> Result<(), Error> {
        let is_lower = !list.bytes().any(|byte| byte.is_ascii_uppercase());
        let list = if is_lower { Cow::Borrowed(list) } else { Cow::Owned(list.to_ascii_lowercase()) };
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            if !Self::expand(name, into)? {
                if name.contains(|c: char| c.is_whitespace() || matches!(c, '[' | ':' | ';')) {
                    return Err(Error::input(format_args!(
                        "`{name:.40}` is not a register; put a comma between two, and write a range as `v[4:7]`"
                    )));
                }
                into.push(Self::Named(Arc::new(name.into())));
            }
            require_count(into.len())?;
        }
        Ok(())
    }
}

fn require_count(count: usize) -> Result<(), Error> {
    Error::if_above_limit("the number of registers in one list", count, MOST_REGISTERS)
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(number) => write!(f, "v{number}"),
            Self::Accumulator(number) => write!(f, "a{number}"),
            Self::Scalar(number) => write!(f, "s{number}"),
            Self::Special(Special::Scc) => f.write_str("scc"),
            Self::Special(Special::Vcc) => f.write_str("vcc"),
            Self::Special(Special::M0) => f.write_str("m0"),
            Self::Special(Special::Exec) => f.write_str("exec"),
            Self::Special(Special::Mode) => f.write_str("mode"),
            Self::Named(name) => f.write_str(name),
        }
    }
}

impl Serialize for Register {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

/// A set of registers. It parses from a list such as `"v1, a[0:3], vcc"`; a name of any other
/// form stands for a register that is not assigned yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registers(Option<Arc<[Register]>>);

impl Registers {
    pub(crate) fn new(mut registers: Vec<Register>) -> Result<Self, Error> {
        registers.sort_unstable();
        registers.dedup();
        require_count(registers.len())?;
        // Shared, so that a copy of a long problem is cheap.
        Ok(Self((!registers.is_empty()).then(|| registers.into())))
    }

    fn sorted(&self) -> &[Register] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Register> {
        self.sorted().iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn contains(&self, register: &Register) -> bool {
        self.sorted().binary_search(register).is_ok()
    }

    /// Whether the two sets have a register in common that `counts`.
    pub(crate) fn overlaps(&self, other: &Self, counts: impl Fn(&Register) -> bool) -> bool {
        let (mut ours, mut theirs) = (self.sorted(), other.sorted());
        if ours.last() < theirs.first() || theirs.last() < ours.first() {
            return false;
        }
        while let (Some(a), Some(b)) = (ours.first(), theirs.first()) {
            match a.cmp(b) {
                Ordering::Equal if counts(a) => return true,
                Ordering::Greater => theirs = &theirs[1..],
                _ => ours = &ours[1..],
            }
        }
        false
    }
}

impl FromStr for Registers {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let mut registers = Vec::new();
        Register::expand_list(list, &mut registers)?;
        Self::new(registers)
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().format(", ").fmt(f)
    }
}

impl Serialize for Registers {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.sorted().serialize(to)
    }
}

impl<'de> Deserialize<'de> for Registers {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        /// Borrows where it can, since a file may hold millions.
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        struct List;

        impl<'de> Visitor<'de> for List {
            type Value = Registers;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of register names")
            }

            fn visit_unit<E: de::Error>(self) -> Result<Registers, E> {
                Ok(Registers::default())
            }

            fn visit_str<E: de::Error>(self, list: &str) -> Result<Registers, E> {
                list.parse().map_err(E::custom)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut names: A) -> Result<Registers, A::Error> {
                let mut registers = Vec::new();
                while let Some(Name(name)) = names.next_element()? {
                    Register::expand_list(&name, &mut registers).map_err(de::Error::custom)?;
                }
                Registers::new(registers).map_err(de::Error::custom)
            }
        }

        from.deserialize_any(List)
    }
}

impl JsonSchema for Registers {
    fn schema_name() -> Cow<'static, str> {
        "Registers".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<String>::json_schema(generator)
    }
}
