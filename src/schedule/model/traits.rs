//! What an instruction is beyond its class: the properties that hazards and orderings name.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, VariantArray)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "InstructionTrait")]
pub(crate) enum Trait {
    /// A matrix multiply of f32 inputs.
    F32Inputs,
    /// A matrix multiply of f64 inputs.
    F64Inputs,
    /// A dot product. Its `hazard_uses` are the factors.
    Dot,
    /// It takes an input from other lanes.
    Dpp,
    /// It reads one lane, which its `hazard_uses` select.
    ReadsLane,
    /// It writes one lane, which its `hazard_uses` select.
    WritesLane,
    /// `v_permlane16_swap` or `v_permlane32_swap`.
    SwapsLanes,
    /// `v_div_fmas`.
    DivFmas,
    /// `v_fma_f64` or `v_fmac_f64`.
    FmaF64,
    /// Its result is shifted or packed on the way into the register.
    PackedResult,
    /// It stores more than 64 bits, which are its `hazard_uses`.
    WideStore,
    /// A buffer access with an offset in a scalar register.
    ScalarOffset,
    /// Vector memory that moves data to or from the local data share.
    LdsDma,
    /// It reads `m0` before scalar arithmetic could forward it.
    EarlyM0,
    /// `s_setreg`.
    SetsHardwareRegister,
    /// `s_getreg`.
    GetsHardwareRegister,
    /// A part of the register that it writes may keep its value.
    KeepsPart,
    /// Nothing moves across it.
    Fence,
    /// What had finished before it in the input must have in any output.
    Synchronises,
    /// It invalidates or writes back a cache.
    Cache,
    /// An atomic, or a load that bypasses a cache, as the load of a flag does.
    Coherent,
    /// It reads and writes memory.
    Atomic,
}

/// A set of traits. A file has it as a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Trait>", into = "Vec<Trait>")]
pub(crate) struct Traits(u32);

impl Traits {
    pub(crate) fn has(self, one: Trait) -> bool {
        self.0 & 1 << one as u32 != 0
    }

    pub(crate) fn has_any(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0 == 0
    }

    pub(crate) fn set_if(&mut self, one: Trait, condition: bool) {
        self.0 |= u32::from(condition) << one as u32;
    }

    pub(crate) fn union(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }
}

impl From<Vec<Trait>> for Traits {
    fn from(list: Vec<Trait>) -> Self {
        Self(list.into_iter().fold(0, |bits, one| bits | 1 << one as u32))
    }
}

impl From<Traits> for Vec<Trait> {
    fn from(traits: Traits) -> Self {
        Trait::VARIANTS.iter().copied().filter(|&one| traits.has(one)).collect()
    }
}

impl JsonSchema for Traits {
    fn schema_name() -> Cow<'static, str> {
        "InstructionTraits".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<Trait>::json_schema(generator)
    }
}
