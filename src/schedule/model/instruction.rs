//! Instructions and streams.

use std::ops::{Index, IndexMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::register::{Register, Registers, Special};
use super::sizes::instruction_list;
use super::traits::{Trait, Traits};
use crate::Error;

/// The kind of an instruction, which decides its resource, hazards and weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, VariantArray)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// Scalar arithmetic.
    Salu,
    /// A scalar memory access.
    Smem,
    /// A barrier or other control of the wavefront.
    Scontrol,
    /// Vector arithmetic.
    Valu,
    /// A transcendental function.
    Trans,
    /// A move out of an accumulator register.
    AccRead,
    /// A move into an accumulator register.
    AccWrite,
    /// A matrix multiply.
    Mfma,
    /// A load from vector memory.
    VmemRead,
    /// A store to vector memory.
    VmemWrite,
    /// A load from the local data share.
    LdsRead,
    /// A store to the local data share.
    LdsWrite,
}

crate::names::display_as_in_json!(Class, Counter);

impl Class {
    pub(crate) fn is_valu(self) -> bool {
        matches!(self, Self::Valu | Self::Trans | Self::AccRead | Self::AccWrite)
    }

    pub(crate) fn is_scalar(self) -> bool {
        matches!(self, Self::Salu | Self::Smem | Self::Scontrol)
    }
}

/// A hardware count of the operations that are under way, which `s_waitcnt` waits on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Counter {
    Vm,
    Lgkm,
    Exp,
}

impl Counter {
    pub(crate) const ALL: [Self; 3] = [Self::Vm, Self::Lgkm, Self::Exp];
    /// Those that the instructions of a block can join.
    pub(crate) const MEMORY: [Self; 2] = [Self::Vm, Self::Lgkm];
}

/// One value for each wait counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PerCounter<T: Default> {
    /// Vector memory.
    pub vm: T,
    /// The local data share and scalar memory.
    pub lgkm: T,
    /// Exports.
    pub exp: T,
}

impl<T: Default> Index<Counter> for PerCounter<T> {
    type Output = T;

    fn index(&self, counter: Counter) -> &T {
        match counter {
            Counter::Vm => &self.vm,
            Counter::Lgkm => &self.lgkm,
            Counter::Exp => &self.exp,
        }
    }
}

impl<T: Default> IndexMut<Counter> for PerCounter<T> {
    fn index_mut(&mut self, counter: Counter) -> &mut T {
        match counter {
            Counter::Vm => &mut self.vm,
            Counter::Lgkm => &mut self.lgkm,
            Counter::Exp => &mut self.exp,
        }
    }
}

/// One value for each kind of register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PerKind<T: Default> {
    /// Scalar registers.
    pub scalar: T,
    /// Vector registers.
    pub vector: T,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One instruction. Its registers are private to its stream, unless the problem is a block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Instruction {
    /// Its text, which only reports and merged assembly need.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub asm: String,
    /// Its kind.
    pub class: Class,
    /// The registers that it writes.
    #[serde(default)]
    pub defs: Registers,
    /// The registers that it reads, apart from `src_c`.
    #[serde(default)]
    pub uses: Registers,
    /// The cycles that a matrix multiply takes; 0 for all else.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passes: u32,
    /// The part of `uses` that is a matrix multiply's first input.
    #[serde(default, skip_serializing_if = "Registers::is_empty")]
    pub src_a: Registers,
    /// A matrix multiply's accumulator input.
    #[serde(default, skip_serializing_if = "Registers::is_empty")]
    pub src_c: Registers,
    /// Whether a matrix multiply has f32 inputs, which shortens some hazards.
    #[serde(default, skip_serializing_if = "is_default")]
    pub f32_inputs: bool,
    /// Whether the next instruction must come from the same stream.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hold: bool,
    /// Whether it is a barrier.
    #[serde(default, skip_serializing_if = "is_default")]
    pub barrier: bool,
    /// The registers that it allocates, in a stream whose registers are not assigned yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allocates: PerKind<u32>,
    /// The registers that it frees.
    #[serde(default, skip_serializing_if = "is_default")]
    pub frees: PerKind<u32>,
    /// A hazard that the machine does not list: the slots between it and its stream's last instruction.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) nops: u32,
    /// A wait that no register explains: how many of its own stream's operations may be under way.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) wait: PerCounter<Option<u32>>,
    /// The counters that it joins, if not those of its class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) counters: Vec<Counter>,
    /// The counters that must reach 0 before it, for accesses before the stream that finish in any order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) drains: PerCounter<bool>,
    /// What hazards and orderings know it by, beside its class.
    #[serde(default, skip_serializing_if = "Traits::is_empty")]
    pub(crate) traits: Traits,
    /// The part of `uses` that its traits single out for hazards.
    #[serde(default, skip_serializing_if = "Registers::is_empty")]
    pub(crate) hazard_uses: Registers,
}

impl Instruction {
    /// An instruction that writes `defs` and reads `uses`, each a list such as `"v1, s[0:3]"`.
    ///
    /// # Errors
    /// If a list is malformed.
    pub fn new(class: Class, defs: &str, uses: &str) -> Result<Self, Error> {
        Ok(Self { defs: defs.parse()?, uses: uses.parse()?, ..Self::bare(class) })
    }

    pub(crate) fn bare(class: Class) -> Self {
        Self {
            asm: String::new(),
            class,
            defs: Registers::default(),
            uses: Registers::default(),
            passes: 0,
            src_a: Registers::default(),
            src_c: Registers::default(),
            f32_inputs: false,
            hold: false,
            barrier: false,
            allocates: PerKind::default(),
            frees: PerKind::default(),
            nops: 0,
            wait: PerCounter::default(),
            counters: Vec::new(),
            drains: PerCounter::default(),
            traits: Traits::default(),
            hazard_uses: Registers::default(),
        }
    }

    pub(crate) fn reads(&self) -> impl Iterator<Item = &Register> {
        self.uses.iter().chain(self.src_c.iter())
    }

    /// With `exec` and the mode, which every vector instruction reads without naming them.
    pub(crate) fn all_reads(&self) -> impl Iterator<Item = &Register> {
        const STEERING: &[Register] = &[Register::Special(Special::Exec), Register::Special(Special::Mode)];
        self.reads().chain(if self.class.is_scalar() { &[] } else { STEERING })
    }

    pub(crate) fn all_traits(&self) -> Traits {
        let mut traits = self.traits;
        traits.set_if(Trait::F32Inputs, self.f32_inputs);
        traits
    }

    pub(crate) fn mnemonic(&self) -> &str {
        self.asm.split(' ').next().unwrap_or_default()
    }

    pub(crate) fn is_lds(&self) -> bool {
        matches!(self.class, Class::LdsRead | Class::LdsWrite)
    }

    /// A barrier or cache operation, which no memory access passes.
    pub(crate) fn orders_memory(&self) -> bool {
        self.barrier || self.traits.has(Trait::Cache)
    }

    /// Whether it is a store or an atomic.
    pub(crate) fn writes_memory(&self) -> bool {
        let is_store =
            matches!(self.class, Class::VmemWrite | Class::LdsWrite | Class::Smem) && self.defs.is_empty();
        (is_store || self.traits.has(Trait::Atomic)) && !self.traits.has(Trait::Cache)
    }

    /// Whether it is a load from vector memory whose registers are written in the order of issue.
    pub(crate) fn loads_in_order(&self) -> bool {
        self.class == Class::VmemRead && !self.finishes_out_of_order()
    }

    /// The counter on which it can be no signal to a later access of the same kind: that of the local
    /// data share, which works in order, or that of a plain vector load.
    pub(crate) fn plain_counter(&self) -> Option<Counter> {
        let is_special = self.traits.has(Trait::Coherent) || self.traits.has(Trait::LdsDma);
        if self.is_lds() {
            Some(Counter::Lgkm)
        } else {
            (self.loads_in_order() && !is_special).then_some(Counter::Vm)
        }
    }

    /// Adjacent instructions of one kind form a clause.
    pub(crate) fn clause_kind(&self) -> Option<Counter> {
        match self.class {
            Class::VmemRead | Class::VmemWrite => Some(Counter::Vm),
            Class::Smem => Some(Counter::Lgkm),
            _ => None,
        }
    }

    /// The counters that it joins. LLVM does not count on a vector cache operation to join one, and a
    /// count that leaves it out can only wait longer.
    pub(crate) fn joins(&self) -> &[Counter] {
        match self.class {
            _ if !self.counters.is_empty() => &self.counters,
            Class::VmemWrite if self.traits.has(Trait::Cache) => &[],
            Class::VmemRead | Class::VmemWrite => &[Counter::Vm],
            Class::LdsRead | Class::LdsWrite | Class::Smem => &[Counter::Lgkm],
            _ => &[],
        }
    }

    /// Scalar and flat accesses and messages may overtake others, so that only a count of 0 proves anything.
    pub(crate) fn finishes_out_of_order(&self) -> bool {
        self.class.is_scalar() && !self.joins().is_empty() || self.counters.len() > 1
    }
}

/// A sequence of instructions. Their order is fixed, unless the problem is a block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Stream {
    /// Its name in reports.
    pub name: String,
    /// Its instructions.
    #[serde(deserialize_with = "instruction_list")]
    pub instructions: Vec<Instruction>,
    /// The wait after its last instruction, which is for the code that follows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) last_wait: PerCounter<Option<u32>>,
    /// The counters that must reach 0 there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) last_drains: PerCounter<bool>,
    /// The slots of the nops there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) last_nops: u32,
}

impl Stream {
    /// A named stream.
    pub fn new(name: impl Into<String>, instructions: Vec<Instruction>) -> Self {
        Self {
            name: name.into(),
            instructions,
            last_wait: PerCounter::default(),
            last_drains: PerCounter::default(),
            last_nops: 0,
        }
    }
}
