//! Instruction streams on a machine, and their order, as results store them.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// An unknown field could widen the space, so it is refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Problem {
    pub(super) machine: Machine,
    pub(super) streams: Vec<Stream>,
    /// Without it the streams are independent.
    pub(super) block: Option<Block>,
    #[serde(default, rename = "scheduler")]
    _scheduler: IgnoredAny,
    #[serde(default, rename = "cost")]
    _cost: IgnoredAny,
    #[serde(default, rename = "weights")]
    _weights: IgnoredAny,
}

#[derive(Deserialize)]
pub(super) struct Machine {
    pub(super) resources: IndexMap<String, Resource>,
    pub(super) hazards: Vec<Hazard>,
    pub(super) overwrite_waits: bool,
    pub(super) src_a_lead_cycles: u32,
}

#[derive(Deserialize)]
pub(super) struct Resource {
    pub(super) classes: Vec<String>,
    pub(super) latency: Option<u32>,
    pub(super) capacity: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct Stream {
    pub(super) instructions: Vec<Instruction>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Instruction {
    asm: String,
    pub(super) class: String,
    pub(super) defs: BTreeSet<String>,
    pub(super) uses: BTreeSet<String>,
    pub(super) src_a: BTreeSet<String>,
    pub(super) src_c: BTreeSet<String>,
    hazard_uses: BTreeSet<String>,
    traits: Vec<String>,
    f32_inputs: bool,
    pub(super) passes: u32,
    pub(super) nops: u32,
    pub(super) hold: bool,
}

#[derive(Deserialize)]
pub(super) struct Block {
    pub(super) is_loop: bool,
    pub(super) edges: Vec<BlockEdge>,
    #[serde(default)]
    pub(super) entry_slots: Vec<u32>,
}

#[derive(Deserialize)]
pub(super) struct BlockEdge {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) cause: String,
    #[serde(default)]
    pub(super) slots: u32,
    #[serde(default)]
    pub(super) trips: u16,
}

#[derive(Deserialize)]
pub(crate) struct Plan {
    pub(super) order: Vec<usize>,
    #[serde(default)]
    pub(super) positions: Vec<usize>,
}

#[derive(Deserialize)]
pub(super) struct Hazard {
    first: Party,
    second: Party,
    #[serde(default)]
    sharing: Sharing,
    slots: i32,
    #[serde(default)]
    plus_passes: bool,
    if_passes: Option<u32>,
    if_f32_inputs: Option<bool>,
    if_same_mnemonic: Option<bool>,
    /// Independent streams leave out a hazard that has any.
    #[serde(default)]
    if_between: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Party {
    classes: Vec<String>,
    traits: Vec<String>,
    unless: Vec<String>,
    operand: Option<Operand>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operand {
    Defs,
    Uses,
    SrcC,
    HazardUses,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sharing {
    #[default]
    Any,
    Scalar,
    Vector,
    Vcc,
    M0,
    Exec,
    All,
    Part,
    Nothing,
}

impl Party {
    fn fits(&self, instruction: &Instruction) -> bool {
        let has = |name: &String| {
            instruction.traits.contains(name) || (instruction.f32_inputs && name == "f32_inputs")
        };
        (self.classes.is_empty() || self.classes.contains(&instruction.class))
            && (self.traits.is_empty() || self.traits.iter().any(has))
            && !self.unless.iter().any(has)
    }

    fn registers<'a>(&self, instruction: &'a Instruction) -> Option<&'a BTreeSet<String>> {
        Some(match self.operand? {
            Operand::Defs => &instruction.defs,
            Operand::Uses => &instruction.uses,
            Operand::SrcC => &instruction.src_c,
            Operand::HazardUses => &instruction.hazard_uses,
        })
    }
}

impl Hazard {
    /// The slots that it needs after a first instruction, if that can open it.
    pub(super) fn slots_after(&self, first: &Instruction) -> Option<i64> {
        let opens = self.if_between.is_empty()
            && self.first.fits(first)
            && self.if_passes.is_none_or(|passes| passes == first.passes)
            && self.if_f32_inputs.is_none_or(|wanted| wanted == first.f32_inputs);
        opens.then_some(i64::from(self.slots) + if self.plus_passes { first.passes.into() } else { 0 })
    }

    pub(super) fn joins(&self, first: &Instruction, second: &Instruction) -> bool {
        let is_scalar = |name: &str| {
            ["scc", "vcc", "m0", "exec", "mode"].contains(&name)
                || name.strip_prefix('s').is_some_and(|number| number.parse::<u32>().is_ok())
        };
        let counts = |register: &&String| match self.sharing {
            Sharing::Scalar => is_scalar(register),
            Sharing::Vector => !is_scalar(register),
            Sharing::Vcc => *register == "vcc",
            Sharing::M0 => *register == "m0",
            Sharing::Exec => *register == "exec",
            Sharing::Any | Sharing::All | Sharing::Part | Sharing::Nothing => true,
        };
        let (ours, theirs) = (self.first.registers(first), self.second.registers(second));
        let is_common = |register: &String| theirs.is_none_or(|theirs| theirs.contains(register));
        let is_same = first.asm.split(' ').next() == second.asm.split(' ').next();
        self.second.fits(second)
            && self.if_same_mnemonic.is_none_or(|wanted| wanted == is_same)
            && ours.is_none_or(|ours| ours.iter().filter(counts).any(is_common))
            && (self.sharing != Sharing::All || ours == theirs)
            && (self.sharing != Sharing::Part || ours != theirs)
    }
}
