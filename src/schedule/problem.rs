//! The problem, its plan, and what is reported about a plan.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schedule::kernel::Kernel;
use crate::schedule::model::block::Block;
use crate::schedule::model::instruction::{Class, Instruction, Stream};
use crate::schedule::model::machine::{MOST_HAZARD_SLOTS, MOST_PASSES, Machine, within};
use crate::schedule::model::rules::{CostFunction, Scheduler};
use crate::schedule::model::sizes::{limited_list, require_sizes};
use crate::schedule::model::weights::WeightSets;
use crate::{Error, Violation};

/// Engines count cycles in 32 bits, and add up to three such counts.
const MOST_SERIAL_CYCLES: u64 = 1_000_000_000;

/// Instructions to order on a machine: independent streams to merge, or a block to reorder.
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
    /// The dependences among all of their instructions. Without it the streams are independent, and
    /// each keeps its order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<Block>,
    /// The file that the block was read from. It is not part of a stored result.
    #[serde(skip)]
    pub(crate) kernel: Option<Arc<Kernel>>,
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

/// An order of issue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SchedulePlan")]
#[non_exhaustive]
pub struct Plan {
    /// For each instruction in turn, the index of the stream that it comes from.
    pub order: Vec<usize>,
    /// For each instruction in turn, its index in that stream. Empty if every stream keeps its order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub positions: Vec<usize>,
}

impl Plan {
    /// A plan to check.
    pub fn new(order: Vec<usize>) -> Self {
        Self { order, positions: Vec::new() }
    }

    /// A plan for a block of one stream, from the index of each instruction in turn.
    pub fn reordered(positions: Vec<usize>) -> Self {
        Self { order: vec![0; positions.len()], positions }
    }
}

/// The checker's figures for an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "ScheduleMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// The objective: the cycle at which all work is done or, for a loop, the cycles of one trip.
    pub cycles: u64,
    /// The same with the nops of the emitted code. It is higher only for independent streams, whose nops
    /// come on top of stalls.
    pub strict_cycles: u64,
    /// The slots of `s_nop` in the emitted code.
    pub nops: u64,
    /// The cycle at which each instruction of the order issues.
    pub issue_cycles: Vec<u64>,
    /// For a block, the cost of the input: in its order, with its own waits and nops and any that it lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_cycles: Option<u64>,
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
    /// For a block, what sets the formula bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound_reason: Option<String>,
    /// For a block, why there are cycles in which nothing issues; the greatest cause first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stalls: Vec<Stall>,
}

/// The cycles in which nothing issues for one cause.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "ScheduleStall")]
#[non_exhaustive]
pub struct Stall {
    /// A resource, a kind of wait or result, or hazards.
    pub cause: String,
    /// In the plan.
    pub cycles: u64,
    /// In the input.
    pub input_cycles: u64,
    /// The longest such stall of the plan or, if that has none, of the input: its line, and the
    /// register or instruction that it waits for.
    pub longest: String,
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
    /// The unfinished streams, or the instructions of a block that are ready, best first. Empty under the cost `none`.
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
    /// For a block, the index in that stream of the instruction, which need not be its next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<usize>,
    /// Less is better.
    pub cost: f64,
}

impl Problem {
    pub(crate) fn instruction_count(&self) -> usize {
        self.streams.iter().map(|stream| stream.instructions.len()).sum()
    }

    /// Stream after stream, which is how a block numbers them.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.streams.iter().flat_map(|stream| &stream.instructions)
    }

    pub(crate) fn latencies(&self) -> Vec<u32> {
        self.instructions().map(|instruction| self.machine.latency_cycles(instruction)).collect()
    }

    /// The stream of each instruction, and its index there.
    pub(crate) fn addresses(&self) -> Vec<(usize, usize)> {
        let of_stream = |(index, stream): (usize, &Stream)| {
            (0..stream.instructions.len()).map(move |position| (index, position))
        };
        self.streams.iter().enumerate().flat_map(of_stream).collect()
    }

    /// The stream of each place of a plan, and the index there. Neither need exist.
    fn places<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        let mut issued = vec![0; self.streams.len()];
        plan.order.iter().enumerate().map(move |(place, &stream)| {
            let next = issued.get_mut(stream).map_or(0, |count| std::mem::replace(count, *count + 1));
            (stream, plan.positions.get(place).copied().unwrap_or(next))
        })
    }

    /// The stream and the instruction at each place of a checked plan.
    pub(crate) fn merged<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (usize, &'a Instruction)> {
        self.places(plan).map(|(stream, position)| (stream, &self.streams[stream].instructions[position]))
    }

    /// The number of the instruction at each place of a plan.
    pub(crate) fn numbers(&self, plan: &Plan) -> Result<Vec<usize>, Violation> {
        if !plan.positions.is_empty() && plan.positions.len() != plan.order.len() {
            return Err(Violation::new("`positions` and `order` differ in length"));
        }
        let mut starts = vec![0];
        self.streams
            .iter()
            .for_each(|stream| starts.push(starts[starts.len() - 1] + stream.instructions.len()));
        let number = |(stream, position): (usize, usize)| match self.streams.get(stream) {
            Some(found) if position < found.instructions.len() => Ok(starts[stream] + position),
            _ => Err(Violation::new(format_args!("there is no instruction {position} in stream {stream}"))),
        };
        self.places(plan).map(number).collect()
    }

    /// The plan that issues the instructions of these numbers in turn.
    pub(crate) fn plan_of(&self, numbers: &[usize]) -> Plan {
        let addresses = self.addresses();
        let (order, positions): (Vec<_>, Vec<_>) = numbers.iter().map(|&number| addresses[number]).unzip();
        let plain = Plan::new(order);
        let keeps_order = self.places(&plain).map(|(_, position)| position).eq(positions.iter().copied());
        if keeps_order { plain } else { Plan { positions, ..plain } }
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
        let mut serial: u64 =
            self.instructions().map(|one| u64::from(self.machine.latency_cycles(one)) + most_between).sum();
        if let Some(block) = &self.block {
            serial += block.validate(self.instruction_count()).map_err(|error| error.in_field("block"))?;
            // An edge into a later trip can add one more latency to a loop's trip.
            serial += if block.is_loop { serial } else { 0 };
        }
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
        within("`last_nops`", self.last_nops, 0, MOST_HAZARD_SLOTS)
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
