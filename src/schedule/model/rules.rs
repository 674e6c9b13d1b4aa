//! rocRoller's schedulers and cost functions, by name.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::instruction::Instruction;
use super::peek::Peek;
use super::weights::WeightSets;
use crate::Error;
use crate::error::suggestion;
use crate::names::plain;

/// How a greedy merge picks the next stream. All of them finish a held run first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scheduler {
    /// All of the first stream, then all of the next.
    Sequential,
    /// Each unfinished stream in turn.
    RoundRobin,
    /// A seeded choice among the streams that would not run out of registers.
    Random,
    /// The least cost; ties go to the lowest index.
    #[default]
    Priority,
    /// The least cost; ties go to the current stream, and then onward.
    Cooperative,
}

/// What a greedy merge charges for a stream's next instruction. Less is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CostFunction {
    /// No cost, for the schedulers that ask for none.
    None,
    /// Always 0.
    Uniform,
    /// The nops.
    MinNops,
    /// The nops, and the depth of each wait.
    WaitCntNop,
    /// A weighted sum of all features, tuned for the chip.
    #[default]
    LinearWeighted,
    /// A weighted sum of nops, stall and class.
    LinearWeightedSimple,
    /// The same, tuned for Stream-K kernels.
    LinearWeightedSimpleStreamK,
    /// List scheduling: the earliest start, and then the longest way to the end.
    List,
}

crate::names::display_as_in_json!(Scheduler, CostFunction);

impl Scheduler {
    pub(crate) fn needs_cost(self) -> bool {
        matches!(self, Self::Priority | Self::Cooperative)
    }

    pub(crate) fn require(self, cost: CostFunction) -> Result<(), Error> {
        if self.needs_cost() && cost == CostFunction::None {
            return Err(Error::usage(format_args!(
                "the scheduler `{self}` ranks streams by cost, so the cost cannot be `none`; choose another \
                 cost, or the scheduler sequential, round-robin or random"
            )));
        }
        Ok(())
    }

    /// The cost that makes a difference to this scheduler.
    pub(crate) fn effective(self, cost: CostFunction) -> CostFunction {
        if self.needs_cost() { cost } else { CostFunction::None }
    }
}

/// Every pairing of one of rocRoller's schedulers and costs that has an outcome of its own.
pub(crate) fn pairings() -> impl Iterator<Item = (Scheduler, CostFunction)> {
    let all = itertools::iproduct!(Scheduler::VARIANTS, CostFunction::VARIANTS);
    all.map(|(&scheduler, &cost)| (scheduler, cost)).filter(|&(scheduler, cost)| {
        scheduler.needs_cost() != (cost == CostFunction::None) && cost != CostFunction::List
    })
}

impl CostFunction {
    /// The callers see to it that `none` is never evaluated.
    pub(crate) fn evaluate(self, weights: &WeightSets, instruction: &Instruction, peek: &Peek) -> f64 {
        let depth = &peek.wait_depth;
        match self {
            Self::None | Self::Uniform => 0.0,
            Self::MinNops => peek.nops.into(),
            Self::WaitCntNop => (peek.nops + depth.vm + depth.lgkm + depth.exp).into(),
            Self::LinearWeighted => weights.linear_weighted.cost(instruction, peek),
            Self::LinearWeightedSimple => weights.simple.cost(instruction, peek),
            Self::LinearWeightedSimpleStreamK => weights.simple_stream_k.cost(instruction, peek),
            Self::List => f64::from(peek.delay_cycles) + 1.0 / (2.0 + f64::from(peek.tail_cycles)),
        }
    }
}

/// The choice of this name, however it is spelt.
pub(crate) fn named<T: VariantArray + Clone + ToString>(what: &str, name: &str) -> Result<T, Error> {
    let choices = T::VARIANTS;
    choices.iter().find(|choice| plain(&choice.to_string()) == plain(name)).cloned().ok_or_else(|| {
        let advice = suggestion(name, choices.iter().map(T::to_string));
        Error::usage(format_args!("there is no {what} `{name:.60}`; {advice}"))
    })
}

/// Reads `round-robin` and rocRoller's `RoundRobin` alike.
impl FromStr for Scheduler {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        named("scheduler", name)
    }
}

/// Reads `min-nops` and rocRoller's `MinNops` alike.
impl FromStr for CostFunction {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        named("cost", name)
    }
}
