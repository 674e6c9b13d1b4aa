//! A machine: resources, hazards and counters, all of them data.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hazard::{Hazard, OpenHazard};
use super::instruction::{Class, Counter, Instruction, PerCounter, PerKind, is_default};
use super::traits::Traits;
use crate::Error;

pub(crate) const MOST_LATENCY_CYCLES: u32 = 100_000;
pub(crate) const MOST_PASSES: u32 = 128;
pub(crate) const MOST_HAZARD_SLOTS: u32 = 128;
const MOST_CAPACITY: u32 = 1_000_000;
const MOST_HAZARDS: usize = 200;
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
    /// Whether those are all of the chip's. Otherwise assembly gets the built-in machine's too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) has_all_hazards: bool,
    /// Whether adjacent memory accesses may be replayed together, unless the target says `xnack-`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) xnack: bool,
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

impl Machine {
    /// The index of the class's resource.
    pub(crate) fn resource_of(&self, class: Class) -> Option<usize> {
        self.resources.values().position(|resource| resource.classes.contains(&class))
    }

    pub(crate) fn latency_cycles(&self, instruction: &Instruction) -> u32 {
        let stated = self.resource_of(instruction.class).and_then(|index| self.resources[index].latency);
        stated.unwrap_or(instruction.passes.max(1))
    }

    /// The hazards that an instruction opens, where the instructions that may follow it have `traits`.
    pub(crate) fn hazards_from<'a>(
        &'a self,
        first: &'a Instruction,
        traits: Traits,
    ) -> impl Iterator<Item = OpenHazard<'a>> {
        let rules = self
            .hazards
            .iter()
            .filter(move |rule| rule.if_between.is_empty() || rule.if_between.has_any(traits));
        rules.filter_map(move |rule| rule.opened_by(first))
    }

    /// The most slots that hazards need between two instructions, either of which may be unknown.
    pub(crate) fn slots_between(
        &self,
        first: Option<&Instruction>,
        second: Option<&Instruction>,
        traits: Traits,
    ) -> u32 {
        let slots = match first {
            Some(first) => {
                let open = self.hazards_from(first, traits);
                open.filter(|open| second.is_none_or(|second| open.applies_to(second)))
                    .map(|open| open.slots)
                    .max()
            }
            None => {
                let most_passes = self.passes.values().copied().max().unwrap_or(0);
                let rules =
                    self.hazards.iter().filter(|rule| second.is_none_or(|second| rule.could_end_at(second)));
                rules.map(|rule| rule.slots_after(most_passes)).max()
            }
        };
        slots.unwrap_or(0)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        for (index, (name, resource)) in self.resources.iter().enumerate() {
            self.validate_resource(index, resource)
                .map_err(|error| error.in_field(format_args!("resource `{name}`")))?;
        }
        Error::if_above_limit("the number of hazards", self.hazards.len(), MOST_HAZARDS)?;
        for hazard in &self.hazards {
            within("a hazard's number of slots", hazard.slots.unsigned_abs(), 0, MOST_HAZARD_SLOTS)?;
            if let Some(fault) = hazard.fault() {
                return Err(Error::input(fault).in_field("hazards"));
            }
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
