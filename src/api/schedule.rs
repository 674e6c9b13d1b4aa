//! `tileplan schedule`.

mod blocks;
mod validator;

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

pub use blocks::{BlockList, ListedBlock};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
pub use validator::{AssemblyCheck, AssemblyFault, AssemblyVerdict, check_assembly};

use super::command::{Command, Job, Json, Report};
use super::format::Format;
use super::stored;
use super::text::serde_as_text;
use crate::budget::{Budget, on_large_stack};
use crate::driver::planner::{self, Solver};
use crate::driver::stored::Verdict;
use crate::formats::input::Input;
use crate::formats::number;
use crate::formats::schedule::{self as formats, Choices, Loaded};
use crate::report::{Medium, Page, Picture, schedule as report};
use crate::schedule::{CostFunction, Machine, Pairing, Problem, Scheduler};
use crate::{Engine, Error, Outcome, Planner, Summary, milp};

/// Reorder an AMDGPU kernel's main loop, or merge instruction streams
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct ScheduleRequest {
    /// One assembly file to reorder; or streams to merge, as straight-line assembly or JSON
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "INPUT"))]
    pub inputs: Vec<Input>,
    /// The block to reorder, by its label, its function or a line [default: the main loop]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LABEL"))]
    pub block: Option<String>,
    /// Keep the order of one file's block, and only work out its waits and nops
    #[cfg_attr(feature = "cli", arg(long))]
    pub keep_order: bool,
    /// Promise that the streams share no memory, so that only their own orders count
    #[cfg_attr(feature = "cli", arg(long))]
    pub independent: bool,
    /// Write assembly although the input lacks a wait or nop outside the block
    #[cfg_attr(feature = "cli", arg(long))]
    pub allow_input_faults: bool,
    /// The streams to merge, in this order [default: all]
    #[cfg_attr(feature = "cli", arg(long, value_name = "A,B,C"))]
    pub streams: Vec<String>,
    /// gfx90a, gfx942, gfx950 or a machine file [default: the chip that the input names]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|FILE"))]
    pub machine: Option<Input>,
    /// Replace the machine's figures for vector memory
    #[cfg_attr(feature = "cli", arg(long, value_name = "LATENCY,CAPACITY"))]
    pub vmem: Option<MemoryFigures>,
    /// Replace the machine's figures for the local data share
    #[cfg_attr(feature = "cli", arg(long, value_name = "LATENCY,CAPACITY"))]
    pub lds: Option<MemoryFigures>,
    /// The greedy rule to follow, or to set the plan against: sequential, round-robin, random, priority or cooperative
    #[cfg_attr(feature = "cli", arg(long, value_name = "S", default_value_t, value_parser = str::parse::<Scheduler>))]
    pub scheduler: Scheduler,
    /// Its cost: none, uniform, min-nops, wait-cnt-nop, linear-weighted, linear-weighted-simple,
    /// linear-weighted-simple-stream-k or list
    #[cfg_attr(feature = "cli", arg(long, value_name = "C", default_value_t, value_parser = str::parse::<CostFunction>))]
    pub cost: CostFunction,
    /// Replace weights of the linear cost, from a file with rocRoller's keys or a built-in one
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|FILE"))]
    pub weights: Option<Input>,
    /// Show the greedy rule's ranking at each step
    #[cfg_attr(feature = "cli", arg(long))]
    pub explain: bool,
}

/// A memory's figures. They parse from `LATENCY,CAPACITY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryFigures {
    /// From an access's issue to its result.
    pub latency_cycles: u32,
    /// The accesses that can be under way at once.
    pub capacity: u32,
}

impl FromStr for MemoryFigures {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (latency, capacity) =
            text.split_once(',').ok_or_else(|| Error::usage("expected two numbers, such as 75,4"))?;
        let figure = |text| number::whole(text).map(|figure| figure.try_into().unwrap_or(u32::MAX));
        Ok(Self { latency_cycles: figure(latency)?, capacity: figure(capacity)? })
    }
}

impl fmt::Display for MemoryFigures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.latency_cycles, self.capacity)
    }
}

serde_as_text!(MemoryFigures);

impl Command for ScheduleRequest {
    fn verify(text: &str) -> Result<Verdict, Error> {
        stored::one::<Problem>(text)
    }

    fn result_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome<Problem>>()
    }

    fn inputs(&self) -> Vec<&Input> {
        self.inputs.iter().chain(&self.machine).chain(&self.weights).collect()
    }

    fn own_formats(&self) -> Vec<Format> {
        vec![Format::Assembly]
    }

    fn validate(&self) -> Result<(), Error> {
        if self.inputs.is_empty() { Err(Error::usage("an input is required")) } else { Ok(()) }
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let choices = Choices {
            machine: self.machine.as_ref().map(Machine::load).transpose()?,
            streams: self.streams.iter().flat_map(|list| list.split(',')).map(String::from).collect(),
            block: self.block.clone(),
            keeps_order: self.keep_order,
            is_independent: self.independent,
            allows_input_faults: self.allow_input_faults,
        };
        let Loaded { problem, notes } = formats::read(&self.inputs, choices)?;
        Ok(Box::new(Streams { problem: self.adjust(problem)?, notes, first_run: OnceLock::new() }))
    }
}

impl ScheduleRequest {
    /// Applies the flags that change figures and rules.
    fn adjust(&self, mut problem: Problem) -> Result<Problem, Error> {
        (problem.scheduler, problem.cost, problem.explain) = (self.scheduler, self.cost, self.explain);
        if let Some(path) = &self.weights {
            formats::replace_weights(&mut problem, path)?;
        }
        for (resource, figures) in [("vmem", self.vmem), ("lds", self.lds)] {
            if let Some(MemoryFigures { latency_cycles, capacity }) = figures {
                let changed = problem.machine.with_resource(resource, latency_cycles, capacity);
                problem.machine = changed.map_err(|error| error.in_field(format_args!("--{resource}")))?;
            }
        }
        problem.validate().map(|()| problem)
    }
}

/// Lists the functions and loops of a request's assembly file, with their cycles and bounds.
///
/// # Errors
/// If it has not exactly one such file, or that cannot be read. A block that cannot be scheduled is
/// listed with the reason.
pub fn list_blocks(request: &ScheduleRequest) -> Result<BlockList, Error> {
    let [input] = &request.inputs[..] else { return Err(Error::usage("--list takes one assembly file")) };
    let (machine, mut blocks) = (request.machine.as_ref().map(Machine::load).transpose()?, Vec::new());
    let add =
        |listed| ListedBlock::new(listed, |problem| request.adjust(problem)).map(|block| blocks.push(block));
    on_large_stack(|| formats::review::list(input, machine, add))?;
    Ok(BlockList { file: input.to_string(), blocks })
}

struct Streams {
    problem: Problem,
    notes: Vec<String>,
    /// The greedy pairings and the bound that the first engine found, for `compare`.
    first_run: OnceLock<(Vec<Pairing>, Summary)>,
}

impl Job for Streams {
    fn engines(&self) -> Vec<Engine> {
        Problem::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let mut outcome = planner::solve_within(self.problem.clone(), engine, budget)?;
        outcome.summary.notes.splice(0..0, self.notes.iter().cloned());
        self.first_run.get_or_init(|| (outcome.details.greedy.clone(), outcome.summary.clone()));
        Ok(Box::new(outcome))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        self.problem.integer_model(budget)
    }

    fn compare_more(&self, page: &mut Page) -> serde_json::Map<String, serde_json::Value> {
        let Some((pairings, summary)) = self.first_run.get() else { return serde_json::Map::new() };
        report::add_pairings(page, pairings, summary);
        serde_json::Map::from_iter([("greedy".into(), serde_json::json!(pairings))])
    }
}

impl Report for Outcome<Problem> {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn json(&self) -> &dyn Json {
        self
    }

    fn page(&self, medium: Medium) -> Page {
        report::page(self, medium)
    }

    fn picture(&self) -> Option<Picture> {
        report::timeline(self)
    }

    fn file(&self, _: Format) -> Result<Option<Vec<u8>>, Error> {
        self.plan.as_ref().map(|plan| self.problem.to_assembly(plan).map(String::into_bytes)).transpose()
    }
}
