//! The problem, its plan, and what is reported about a plan.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::schedule::model::instruction::{Class, Instruction, Stream};
use crate::schedule::model::machine::{MOST_HAZARD_SLOTS, MOST_PASSES, Machine, within};
use crate::schedule::model::rules::{CostFunction, Scheduler};
use crate::schedule::model::sizes::{limited_list, require_sizes};
use crate::schedule::model::weights::WeightSets;

/// Engines count cycles in 32 bits, and add up to three such counts.
const MOST_SERIAL_CYCLES: u64 = 1_000_000_000;

/// Streams to merge on a machine.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ScheduleProblem")]
#[non_exhaustive]
pub struct Problem {
    /// The machine.
    pub machine: Machine,
    /// The streams, which plans name by index.
    #[serde(deserialize_with = "stream_list")]
    pub streams: Vec<Stream>,
    /// The rule that the `greedy` engine follows, and that other engines are set against.
    pub scheduler: Scheduler,
    /// That rule's cost function.
    pub cost: CostFunction,
    /// The weights of the linear cost functions.
    pub weights: WeightSets,
    /// Whether [`Details::ranking`] is filled in. It is not part of a stored result.
    #[serde(skip)]
    pub explain: bool,
}

fn stream_list<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<Stream>, D::Error> {
    limited_list(from, |stream: &Stream| stream.instructions.len())
}

/// An interleaving.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SchedulePlan")]
#[non_exhaustive]
pub struct Plan {
    /// For each instruction in turn, the index of the stream that it comes from.
    pub order: Vec<usize>,
}

impl Plan {
    /// A plan to check.
    pub fn new(order: Vec<usize>) -> Self {
        Self { order }
    }
}

/// The checker's figures for an interleaving.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "ScheduleMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// The objective: the cycle at which all work is done, where a stall also serves as hazard distance.
    pub cycles: u64,
    /// The same with the nops of the emitted code, which come on top of stalls. Never lower.
    pub strict_cycles: u64,
    /// The slots of `s_nop` in the emitted code.
    pub nops: u64,
    /// The cycle at which each instruction of the order issues.
    pub issue_cycles: Vec<u64>,
}

/// What the greedy rules make of the problem, and what the bound proves.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "ScheduleDetails")]
#[non_exhaustive]
pub struct Details {
    /// Whether the lower bound meets `cycles`.
    pub cycles_proved: bool,
    /// Whether it meets `strict_cycles` too.
    pub strict_cycles_proved: bool,
    /// The problem's own greedy rule and then, under any other engine, the rest.
    pub greedy: Vec<Pairing>,
    /// Each choice of the problem's own greedy rule, if [`Problem::explain`] is set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ranking: Vec<Choice>,
}

/// What one scheduler achieves with one cost function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Pairing {
    /// The scheduler.
    pub scheduler: Scheduler,
    /// The cost function; `none` for a scheduler that asks for no cost.
    pub cost: CostFunction,
    /// As in [`Metrics`].
    pub cycles: u64,
    /// As in [`Metrics`].
    pub strict_cycles: u64,
}

/// One choice of a greedy scheduler.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "GreedyChoice")]
#[non_exhaustive]
pub struct Choice {
    /// The unfinished streams, best first. Empty under the cost `none`.
    pub ranking: Vec<Ranked>,
    /// The stream that it took.
    pub stream: usize,
    /// The index of the instruction in that stream. A held run follows it.
    pub instruction: usize,
    /// The cycle at which that instruction issued.
    pub cycle: u64,
}

/// A stream with the cost of its next instruction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Ranked {
    /// The stream's index.
    pub stream: usize,
    /// Less is better.
    pub cost: f64,
}

impl Problem {
    pub(crate) fn instruction_count(&self) -> usize {
        self.streams.iter().map(|stream| stream.instructions.len()).sum()
    }

    /// The stream and the instruction at each place of a checked plan.
    pub(crate) fn merged<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (usize, &'a Instruction)> {
        let mut rest: Vec<_> = self.streams.iter().map(|stream| stream.instructions.iter()).collect();
        plan.order.iter().filter_map(move |&stream| Some((stream, rest[stream].next()?)))
    }

    pub(crate) fn validate_parts(&self) -> Result<(), Error> {
        self.machine.validate().map_err(|error| error.in_field("machine"))?;
        self.weights.validate()?;
        self.scheduler.require(self.cost)?;
        require_sizes(self.streams.len(), self.instruction_count())?;
        if self.instruction_count() == 0 {
            return Err(Error::input("there are no instructions to schedule"));
        }
        for stream in &self.streams {
            stream.validate()?;
        }
        let most_between = u64::from(MOST_HAZARD_SLOTS + MOST_PASSES + self.machine.src_a_lead_cycles);
        let instructions = self.streams.iter().flat_map(|stream| &stream.instructions);
        let serial: u64 =
            instructions.map(|one| u64::from(self.machine.latency_cycles(one)) + most_between).sum();
        if serial > MOST_SERIAL_CYCLES {
            let what = "the sum of all latencies and of the longest possible hazards, in cycles,";
            return Err(Error::limit(what, serial, MOST_SERIAL_CYCLES));
        }
        Ok(())
    }
}

impl Stream {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        for (index, instruction) in self.instructions.iter().enumerate() {
            validate_instruction(instruction, index + 1 == self.instructions.len()).map_err(|error| {
                error.in_field(format_args!("stream `{}`, instruction {}", self.name, index + 1))
            })?;
        }
        Ok(())
    }
}

fn validate_instruction(instruction: &Instruction, is_last: bool) -> Result<(), Error> {
    let Instruction { class, passes, src_a, src_c, counters, .. } = instruction;
    if *class == Class::Mfma {
        within("the number of `passes`", *passes, 1, MOST_PASSES)?;
    } else if *passes > 0 || !src_a.is_empty() || !src_c.is_empty() || instruction.f32_inputs {
        let message = format!("`passes`, `src_a`, `src_c` and `f32_inputs` are for `mfma`, not `{class}`");
        return Err(Error::input(message));
    }
    if let Some(register) = src_a.iter().find(|register| !instruction.uses.contains(register)) {
        return Err(Error::input(format_args!("`{register}` is in `src_a`, so list it in `uses` too")));
    }
    if (1..counters.len()).any(|index| counters[..index].contains(&counters[index])) {
        return Err(Error::input("`counters` names one twice"));
    }
    if instruction.hold && is_last {
        return Err(Error::input("the stream ends inside a hold; remove `hold` from its last instruction"));
    }
    within("the number of `nops`", instruction.nops, 0, MOST_HAZARD_SLOTS)
}
