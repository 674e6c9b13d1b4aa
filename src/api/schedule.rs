//! `tileplan schedule`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::Args;
use schemars::{Schema, SchemaGenerator};

use super::check::{self, Verdict};
use super::flags;
use super::job::{Command, Job, Json, Report};
use crate::budget::Budget;
use crate::formats::schedule::{self as formats, Loaded};
use crate::planner::{self, Solver};
use crate::report::{Medium, Page, Picture, schedule as report};
use crate::schedule::{CostFunction, Machine, Pairing, Problem, Scheduler};
use crate::{Engine, Error, Options, Outcome, Planner, Summary, milp};

#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  tileplan schedule load.s multiply.s --machine gfx90a --output merged.s\n  \
    tileplan schedule streams.json --streams copy,mma --output timeline.svg\n  \
    tileplan schedule streams.json --engine greedy --scheduler cooperative --cost min-nops --explain\n\n\
    Cycles are those of a model. Nothing runs on a GPU."
)]
pub(crate) struct Arguments {
    /// Streams as JSON, or straight-line AMDGPU assembly with one stream a file
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The streams to merge, in this order [default: all]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    streams: Vec<String>,
    /// gfx90a, gfx942 or a machine file [default: the chip that the input names]
    #[arg(long, value_name = "NAME|FILE")]
    machine: Option<PathBuf>,
    /// Replace the machine's figures for vector memory
    #[arg(long, value_name = "LATENCY,CAPACITY", value_parser = figures)]
    vmem: Option<(u32, u32)>,
    /// Replace the machine's figures for the local data share
    #[arg(long, value_name = "LATENCY,CAPACITY", value_parser = figures)]
    lds: Option<(u32, u32)>,
    /// The greedy rule to follow, or to set the plan against: sequential, round-robin, random, priority or cooperative
    #[arg(long, value_name = "S", default_value_t, value_parser = str::parse::<Scheduler>)]
    scheduler: Scheduler,
    /// Its cost: none, uniform, min-nops, wait-cnt-nop, linear-weighted, linear-weighted-simple or
    /// linear-weighted-simple-stream-k
    #[arg(long, value_name = "C", default_value_t, value_parser = str::parse::<CostFunction>)]
    cost: CostFunction,
    /// Replace weights of the linear cost, from a file with rocRoller's keys or a built-in one
    #[arg(long, value_name = "NAME|FILE")]
    weights: Option<PathBuf>,
    /// Show the greedy rule's ranking at each step
    #[arg(long)]
    explain: bool,
}

fn figures(text: &str) -> Result<(u32, u32), Error> {
    let (latency, capacity) =
        text.split_once(',').ok_or_else(|| Error::usage("expected two numbers, such as 75,4"))?;
    let figure = |text| flags::whole(text).map(|figure| figure.try_into().unwrap_or(u32::MAX));
    Ok((figure(latency)?, figure(capacity)?))
}

impl Command for Arguments {
    fn verify(text: &str) -> Result<Verdict, Error> {
        check::one::<Problem>(text)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome<Problem>>()
    }

    fn inputs(&self) -> Vec<&Path> {
        self.inputs.iter().chain(&self.machine).chain(&self.weights).map(PathBuf::as_path).collect()
    }

    fn own_formats(&self) -> &'static [&'static str] {
        &["s"]
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let paths: Vec<_> = self.inputs.iter().map(PathBuf::as_path).collect();
        let machine = self.machine.as_ref().map(Machine::read).transpose()?;
        let Loaded { mut problem, notes } = formats::read(&paths, machine, &self.streams)?;
        (problem.scheduler, problem.cost, problem.explain) = (self.scheduler, self.cost, self.explain);
        if let Some(path) = &self.weights {
            formats::replace_weights(&mut problem, path)?;
        }
        for (resource, figures) in [("vmem", self.vmem), ("lds", self.lds)] {
            if let Some((latency_cycles, capacity)) = figures {
                let changed = problem.machine.with_resource(resource, latency_cycles, capacity);
                problem.machine = changed.map_err(|error| error.in_field(format_args!("--{resource}")))?;
            }
        }
        problem.validate()?;
        Ok(Box::new(Streams { problem, notes, first_run: OnceLock::new() }))
    }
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

    fn compare_more(
        &self,
        page: &mut Page,
        _: &Options,
    ) -> Result<serde_json::Map<String, serde_json::Value>, Error> {
        let Some((pairings, summary)) = self.first_run.get() else { return Ok(serde_json::Map::new()) };
        report::add_pairings(page, pairings, summary);
        Ok(serde_json::Map::from_iter([("greedy".into(), serde_json::json!(pairings))]))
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

    fn file(&self, _: &str) -> Result<Option<Vec<u8>>, Error> {
        self.plan.as_ref().map(|plan| self.problem.to_assembly(plan).map(String::into_bytes)).transpose()
    }
}
