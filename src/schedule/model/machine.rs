//! A machine: resources, hazards and counters, all of them data.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::instruction::{Class, Counter, Instruction, PerCounter, PerKind};
use super::register::{Register, Registers, Special};
use crate::Error;

pub(crate) const MOST_LATENCY_CYCLES: u32 = 100_000;
pub(crate) const MOST_PASSES: u32 = 128;
pub(crate) const MOST_HAZARD_SLOTS: u32 = 128;
const MOST_CAPACITY: u32 = 1_000_000;
const MOST_HAZARDS: usize = 100;
const MOST_COUNTED: u32 = 1024;

/// A chip's resources and hazards. [`Machine::read`] loads a built-in one or a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    /// The chip, which also chooses the weights of the linear cost.
    pub(crate) name: String,
    /// A class that no resource lists takes one cycle, or its passes.
    pub(crate) resources: IndexMap<String, Resource>,
    #[serde(default)]
    pub(crate) hazards: Vec<Hazard>,
    /// The greatest count that `s_waitcnt` can name.
    #[serde(default = "usual_counter_limits")]
    pub(crate) counter_limits: PerCounter<u32>,
    /// The registers that streams may allocate.
    #[serde(default = "usual_registers")]
    pub(crate) registers: PerKind<u32>,
    /// Whether a write waits for the register's last write, as a read does.
    #[serde(default = "yes")]
    pub(crate) overwrite_waits: bool,
    /// How much sooner than other inputs a matrix multiply needs its `src_a`.
    #[serde(default)]
    pub(crate) src_a_lead_cycles: u32,
    /// The passes of each matrix multiply, by mnemonic, for reading assembly.
    #[serde(default)]
    pub(crate) passes: IndexMap<String, u32>,
}

fn usual_counter_limits() -> PerCounter<u32> {
    PerCounter { vm: 63, lgkm: 15, exp: 7 }
}

fn usual_registers() -> PerKind<u32> {
    PerKind { scalar: 102, vector: 256 }
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resource {
    pub(crate) classes: Vec<Class>,
    /// In cycles. If absent, each instruction's passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) latency: Option<u32>,
    /// How many instructions it holds at once. If absent, any number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) capacity: Option<u32>,
}

/// The least number of slots between two instructions of a stream that share a register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hazard {
    first: Access,
    second: Access,
    #[serde(default)]
    sharing: Sharing,
    slots: i32,
    /// Whether the first instruction's passes are added to the slots.
    #[serde(default)]
    plus_passes: bool,
    /// Applies only where the first instruction has this many passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    if_passes: Option<u32>,
    /// Applies only where the first instruction has, or lacks, f32 inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    if_f32_inputs: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Access {
    /// If absent, every class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    classes: Vec<Class>,
    operand: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operand {
    Defs,
    Uses,
    SrcC,
}

/// What the two operands must have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Sharing {
    #[default]
    Any,
    Scalar,
    Vcc,
    /// All of their registers.
    All,
    /// Some of their registers, but not all.
    Part,
}

impl Access {
    fn registers<'a>(&self, instruction: &'a Instruction) -> Option<&'a Registers> {
        let registers = match self.operand {
            Operand::Defs => &instruction.defs,
            Operand::Uses => &instruction.uses,
            Operand::SrcC => &instruction.src_c,
        };
        let is_of_class = self.classes.is_empty() || self.classes.contains(&instruction.class);
        (is_of_class && !registers.is_empty()).then_some(registers)
    }
}

/// A hazard whose first instruction has been seen.
#[derive(Clone, Copy)]
pub(crate) struct OpenHazard<'a> {
    rule: &'a Hazard,
    registers: &'a Registers,
    /// At least 1.
    pub(crate) slots: u32,
}

impl OpenHazard<'_> {
    pub(crate) fn applies_to(&self, second: &Instruction) -> bool {
        let ours = self.registers;
        self.rule.second.registers(second).is_some_and(|theirs| match self.rule.sharing {
            Sharing::Any => ours.overlaps(theirs, |_| true),
            Sharing::Scalar => ours.overlaps(theirs, Register::is_scalar),
            Sharing::Vcc => ours.overlaps(theirs, |register| *register == Register::Special(Special::Vcc)),
            Sharing::All => ours == theirs,
            Sharing::Part => ours.overlaps(theirs, |_| true) && ours != theirs,
        })
    }
}

impl Machine {
    /// The index of the class's resource.
    pub(crate) fn resource_of(&self, class: Class) -> Option<usize> {
        self.resources.values().position(|resource| resource.classes.contains(&class))
    }

    pub(crate) fn latency_cycles(&self, instruction: &Instruction) -> u32 {
        let stated = self.resource_of(instruction.class).and_then(|index| self.resources[index].latency);
        stated.unwrap_or(instruction.passes.max(1))
    }

    /// The hazards that an instruction opens.
    pub(crate) fn hazards_from<'a>(&'a self, first: &'a Instruction) -> impl Iterator<Item = OpenHazard<'a>> {
        self.hazards.iter().filter_map(move |rule| {
            let registers = rule.first.registers(first)?;
            let passes = if rule.plus_passes { first.passes } else { 0 };
            let slots = passes.saturating_add_signed(rule.slots);
            let applies = rule.if_passes.is_none_or(|passes| passes == first.passes)
                && rule.if_f32_inputs.is_none_or(|wanted| wanted == first.f32_inputs);
            (applies && slots > 0).then_some(OpenHazard { rule, registers, slots })
        })
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        for (index, (name, resource)) in self.resources.iter().enumerate() {
            self.validate_resource(index, resource)
                .map_err(|error| error.in_field(format_args!("resource `{name}`")))?;
        }
        Error::if_above_limit("the number of hazards", self.hazards.len(), MOST_HAZARDS)?;
        for hazard in &self.hazards {
            within("a hazard's number of slots", hazard.slots.unsigned_abs(), 0, MOST_HAZARD_SLOTS)?;
        }
        for counter in Counter::ALL {
            within(&format!("counter_limits.{counter}"), self.counter_limits[counter], 1, MOST_COUNTED)?;
        }
        for (mnemonic, &passes) in &self.passes {
            within(&format!("the number of passes of `{mnemonic}`"), passes, 1, MOST_PASSES)?;
        }
        within("src_a_lead_cycles", self.src_a_lead_cycles, 0, MOST_LATENCY_CYCLES)
    }

    fn validate_resource(&self, index: usize, resource: &Resource) -> Result<(), Error> {
        within("the latency", resource.latency.unwrap_or(1), 1, MOST_LATENCY_CYCLES)?;
        within("the capacity", resource.capacity.unwrap_or(1), 1, MOST_CAPACITY)?;
        let taken = resource.classes.iter().find(|&&class| self.resource_of(class) != Some(index));
        let fault = match taken {
            Some(class) => format!("`{class}` already has a resource; list it once"),
            None if resource.classes.is_empty() => "list the classes that use it".into(),
            None if resource.latency.is_some() => return Ok(()),
            None if resource.classes != [Class::Mfma] => "give it a latency; only `mfma` has passes".into(),
            // Users would then leave out of order, and the model's rule would not be a capacity.
            None if resource.capacity > Some(1) => {
                "a capacity above 1 needs one latency for all users".into()
            }
            None => return Ok(()),
        };
        Err(Error::input(fault))
    }
}

pub(crate) fn within(what: &str, value: u32, least: u32, most: u32) -> Result<(), Error> {
    if value < least {
        return Err(Error::input(format_args!("{what} is {value}, but must be at least {least}")));
    }
    Error::if_above_limit(what, value, most)
}
