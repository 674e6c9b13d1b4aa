//! Hazards: pairs of instructions that the hardware does not keep apart by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::instruction::{Class, Instruction, is_default};
use super::register::{Register, Registers, Special};
use super::traits::{Trait, Traits};

/// The least number of slots between two instructions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hazard {
    first: Access,
    second: Access,
    #[serde(default)]
    sharing: Sharing,
    pub(crate) slots: i32,
    /// Whether the first instruction's passes are added to the slots.
    #[serde(default)]
    plus_passes: bool,
    /// Applies only where the first instruction has this many passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    if_passes: Option<u32>,
    /// Applies only where the first instruction has, or lacks, f32 inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    if_f32_inputs: Option<bool>,
    /// Applies only where the two have, or lack, the same mnemonic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    if_same_mnemonic: Option<bool>,
    /// Applies only where an instruction with one of these traits stands between the two.
    #[serde(default, skip_serializing_if = "Traits::is_empty")]
    pub(crate) if_between: Traits,
    /// Written code keeps to it, but code that does not is not at fault.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) precaution: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Access {
    /// If absent, every class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    classes: Vec<Class>,
    /// The instruction has one of these, if there are any.
    #[serde(default, skip_serializing_if = "Traits::is_empty")]
    traits: Traits,
    /// It has none of these.
    #[serde(default, skip_serializing_if = "Traits::is_empty")]
    unless: Traits,
    /// Absent where no operand matters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    operand: Option<Operand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operand {
    Defs,
    Uses,
    SrcC,
    HazardUses,
}

/// What the two operands must have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Sharing {
    #[default]
    Any,
    Scalar,
    /// A vector or accumulator register.
    Vector,
    Vcc,
    M0,
    /// The first writes `exec`, which the second reads without naming it.
    Exec,
    /// All of their registers.
    All,
    /// Some of their registers, but not all.
    Part,
    /// The hazard needs no common register.
    Nothing,
}

impl Sharing {
    fn admits(self, register: &Register) -> bool {
        match self {
            Self::Scalar => register.is_scalar(),
            Self::Vector => !register.is_scalar(),
            Self::Vcc => *register == Register::Special(Special::Vcc),
            Self::M0 => *register == Register::Special(Special::M0),
            Self::Exec => *register == Register::Special(Special::Exec),
            Self::Any | Self::All | Self::Part | Self::Nothing => true,
        }
    }
}

impl Access {
    fn fits(&self, instruction: &Instruction) -> bool {
        let traits = instruction.all_traits();
        (self.traits.is_empty() || traits.has_any(self.traits))
            && !traits.has_any(self.unless)
            && (self.classes.is_empty() || self.classes.contains(&instruction.class))
    }

    fn registers<'a>(&self, instruction: &'a Instruction) -> Option<&'a Registers> {
        Some(match self.operand? {
            Operand::Defs => &instruction.defs,
            Operand::Uses => &instruction.uses,
            Operand::SrcC => &instruction.src_c,
            Operand::HazardUses => &instruction.hazard_uses,
        })
    }

    fn could_share(&self, instruction: &Instruction, sharing: Sharing) -> bool {
        let is_admitted = |registers: &Registers| registers.iter().any(|register| sharing.admits(register));
        self.fits(instruction) && self.registers(instruction).is_none_or(is_admitted)
    }
}

impl Hazard {
    /// The fault of a rule whose operands do not go with what they share.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let wanted = match self.sharing {
            Sharing::Nothing => (false, false),
            Sharing::Exec => (true, false),
            _ => (true, true),
        };
        ((self.first.operand.is_some(), self.second.operand.is_some()) != wanted).then_some(
            "give `first` and `second` an `operand` each; with `sharing: exec` only the first, and with `nothing` neither",
        )
    }

    pub(crate) fn opened_by<'a>(&'a self, first: &'a Instruction) -> Option<OpenHazard<'a>> {
        let slots = self.slots_after(first.passes);
        let applies = slots > 0
            && self.first.could_share(first, self.sharing)
            && self.if_passes.is_none_or(|passes| passes == first.passes)
            && self.if_f32_inputs.is_none_or(|wanted| wanted == first.f32_inputs);
        applies.then_some(OpenHazard { rule: self, first, slots })
    }

    /// For a first instruction of this many passes.
    pub(crate) fn slots_after(&self, passes: u32) -> u32 {
        let passes = if self.plus_passes { self.if_passes.unwrap_or(passes) } else { 0 };
        passes.saturating_add_signed(self.slots)
    }

    /// Whether one of the two writes the common register, so that their order is fixed anyway.
    pub(crate) fn follows_dependence(&self) -> bool {
        [self.first.operand, self.second.operand].contains(&Some(Operand::Defs))
    }

    /// Whether some first instruction would make it apply to this one.
    pub(crate) fn could_end_at(&self, second: &Instruction) -> bool {
        self.second.could_share(second, self.sharing)
    }
}

/// A hazard whose first instruction has been seen.
#[derive(Clone, Copy)]
pub(crate) struct OpenHazard<'a> {
    pub(crate) rule: &'a Hazard,
    first: &'a Instruction,
    /// At least 1.
    pub(crate) slots: u32,
}

impl<'a> OpenHazard<'a> {
    /// The first instruction's registers that it is about. `None` if it needs no common register.
    pub(crate) fn registers(&self) -> Option<&'a Registers> {
        self.rule.first.registers(self.first)
    }

    /// Whether those registers are the first instruction's results.
    pub(crate) fn is_about_results(&self) -> bool {
        self.rule.first.operand == Some(Operand::Defs)
    }

    /// What stands between the two is the caller's to test.
    pub(crate) fn applies_to(&self, second: &Instruction) -> bool {
        let rule = self.rule;
        let shares = || match (self.registers(), rule.second.registers(second), rule.sharing) {
            (Some(ours), Some(theirs), Sharing::All) => ours == theirs,
            (Some(ours), Some(theirs), Sharing::Part) => ours.overlaps(theirs, |_| true) && ours != theirs,
            (Some(ours), Some(theirs), sharing) => ours.overlaps(theirs, |register| sharing.admits(register)),
            _ => true,
        };
        rule.second.fits(second)
            && shares()
            && rule
                .if_same_mnemonic
                .is_none_or(|wanted| wanted == (self.first.mnemonic() == second.mnemonic()))
    }
}

/// With xnack, a run of adjacent accesses to vector memory, or to scalar memory, may be replayed from
/// its start. So no result of the run may be one of its inputs, and no store may follow a load.
///
/// `earlier` is what stands before `next`, nearest first. Returns how many of those make the shortest
/// run that `next` must not join.
pub(crate) fn shortest_unsafe_clause<'a>(
    earlier: impl Iterator<Item = &'a Instruction>,
    next: &'a Instruction,
) -> Option<usize> {
    let kind = next.clause_kind()?;
    let clashes = |a: &Instruction, b: &Instruction| a.defs.overlaps(&b.uses, |_| true);
    let stores = next.writes_memory() || next.traits.has(Trait::LdsDma);
    let (mut run, mut has_load, mut has_clash) = (vec![next], false, clashes(next, next));
    for one in earlier.take_while(|one| one.clause_kind() == Some(kind)) {
        run.push(one);
        has_load |= !one.defs.is_empty();
        has_clash |= run.iter().any(|other| clashes(one, other) || clashes(other, one));
        if has_load && (stores || has_clash) {
            return Some(run.len() - 1);
        }
    }
    None
}
