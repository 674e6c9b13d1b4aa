//! `tileplan place`.

mod model;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use clap::Args;
use schemars::{Schema, SchemaGenerator};

use self::model::Model;
use super::check::{self, Verdict};
use super::flags;
use super::job::{Command, Job, Json, Report};
use super::workload::DimFlags;
use crate::budget::Budget;
use crate::formats::place::{Input, csv, read_pools};
use crate::formats::source::{Source, extension_of};
use crate::place::Problem;
use crate::place::validate::joint_alignment;
use crate::planner::{Solver, solve_within};
use crate::report::{self, Medium, Page, Picture};
use crate::{Engine, Error, Options, Outcome, Planner, Summary, milp};

#[derive(Args, Debug)]
#[command(after_help = "Examples:\n  tileplan place buffers.csv --output placed.csv --output arena.svg\n  \
                        tileplan place buffers.csv --capacity 1048576\n  \
                        tileplan place buffers.csv --pools memories.yaml\n  \
                        tileplan place model.tflite --output planned.tflite")]
pub(crate) struct Arguments {
    /// Buffers as MiniMalloc's .csv (id,lower,upper,size) or as .json, or a .tflite or .onnx model
    #[arg(value_name = "INPUT", required_unless_present = "input")]
    file: Option<PathBuf>,
    /// Stop at the first plan within this many bytes, instead of minimising the peak
    #[arg(long, value_name = "BYTES", value_parser = flags::whole, conflicts_with = "pools")]
    capacity: Option<u64>,
    /// Put every buffer at a multiple of this, as well as of its own alignment
    #[arg(long, value_name = "N", value_parser = alignment)]
    alignment: Option<u64>,
    /// Choose among the memories of this YAML file, for the fewest transfer cycles
    #[arg(long, value_name = "FILE")]
    pools: Option<PathBuf>,
    #[command(flatten)]
    dims: DimFlags,
    /// As in MiniMalloc: the same as INPUT
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    input: Option<PathBuf>,
    /// As in MiniMalloc: the time limit, such as 10s, 500ms or 1m30s
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// As in MiniMalloc, but changes nothing: every plan is checked
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    validate: Option<bool>,
}

fn alignment(text: &str) -> Result<u64, Error> {
    joint_alignment(flags::whole(text)?, 1)
}

/// Abseil's notation, or plain seconds.
fn duration(text: &str) -> Result<Duration, String> {
    const UNITS: [(&str, f64); 6] =
        [("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let in_units = || {
        let (mut rest, mut seconds) = (text.trim(), None);
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(char::is_alphabetic)?);
            let (unit, scale) = UNITS.into_iter().find(|(unit, _)| tail.starts_with(unit))?;
            seconds = Some(seconds.unwrap_or(0.0) + number.parse::<f64>().ok()? * scale);
            rest = &tail[unit.len()..];
        }
        Duration::try_from_secs_f64(seconds?).ok()
    };
    in_units()
        .or(flags::seconds(text).ok())
        .ok_or_else(|| "expected a time such as 10s, 500ms or 1m30s".into())
}

impl Arguments {
    fn path(&self) -> &Path {
        self.file.as_deref().or(self.input.as_deref()).unwrap_or(Path::new(""))
    }

    /// Lays the flags over what the file says.
    fn apply(&self, problem: &mut Problem) -> Result<(), Error> {
        if let Some(alignment) = self.alignment {
            for buffer in &mut problem.buffers {
                buffer.alignment = joint_alignment(buffer.alignment, alignment)?;
            }
        }
        if let Some(path) = &self.pools {
            problem.pools = read_pools(&Source::read(path)?)?;
        }
        problem.capacity = self.capacity.or(problem.capacity);
        Ok(())
    }
}

impl Command for Arguments {
    fn verify(text: &str) -> Result<Verdict, Error> {
        check::one::<Problem>(text)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome<Problem>>()
    }

    fn inputs(&self) -> Vec<&Path> {
        [self.path()].into_iter().chain(self.pools.as_deref()).collect()
    }

    fn own_formats(&self) -> &'static [&'static str] {
        if extension_of(self.path()) == "tflite" && self.pools.is_none() {
            &["csv", "tflite"]
        } else {
            &["csv"]
        }
    }

    fn adjust(&self, options: &mut Options) {
        options.time_limit = self.timeout.unwrap_or(options.time_limit);
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        if extension_of(self.path()) == "onnx" {
            let workload = self.dims.load(self.path())?;
            let activations = crate::plan::arena::of_workload(&workload);
            let (mut problem, notes) = activations.map_err(|error| error.in_file(self.path().display()))?;
            self.apply(&mut problem)?;
            return Ok(Box::new(Loaded { name: workload.name, problem, notes, model: None }));
        }
        if !self.dims.is_empty() {
            return Err(Error::usage("--dim is for ONNX models"));
        }
        let source = Source::read(self.path())?;
        let mut input = Input::read(&source)?;
        let (name, file) = (source.stem(), source.name().to_string());
        let model = match input.model.take() {
            Some(layout) => {
                input.validate(&file)?;
                Some(Rc::new(Model::new(source, layout, &input.problem)))
            }
            None => None,
        };
        self.apply(&mut input.problem)?;
        input.validate(&file)?;
        let Input { problem, mut notes, .. } = input;
        if problem.pools.is_empty() && problem.buffers.iter().any(|buffer| buffer.pool.is_some()) {
            notes.push("without --pools all buffers share one arena, whatever pool they name".into());
        }
        Ok(Box::new(Loaded { name, problem, notes, model }))
    }
}

struct Loaded {
    name: String,
    problem: Problem,
    notes: Vec<String>,
    model: Option<Rc<Model>>,
}

impl Job for Loaded {
    fn engines(&self) -> Vec<Engine> {
        Problem::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let mut outcome = match &self.model {
            Some(model) => model.solve(self.problem.clone(), engine, budget)?,
            None => solve_within(self.problem.clone(), engine, budget)?,
        };
        outcome.summary.notes.extend(self.notes.iter().cloned());
        if let Some(closest) = &outcome.details.closest {
            let peak = report::figure::count(closest.peak);
            let note =
                format!("the closest plan needs {peak} bytes; the JSON result and the picture hold it");
            outcome.summary.notes.push(note);
        }
        Ok(Box::new(Placed { name: self.name.clone(), outcome, model: self.model.clone() }))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        self.problem.integer_model(budget)
    }
}

struct Placed {
    name: String,
    outcome: Outcome<Problem>,
    model: Option<Rc<Model>>,
}

impl Report for Placed {
    fn summary(&self) -> &Summary {
        &self.outcome.summary
    }

    fn is_success(&self) -> bool {
        self.outcome.plan.is_some()
            || self.model.as_ref().is_some_and(|model| model.own_plan_serves(&self.outcome.problem))
    }

    fn json(&self) -> &dyn Json {
        &self.outcome
    }

    fn page(&self, medium: Medium) -> Page {
        let facts = self.model.as_ref().map(|model| model.facts(&self.outcome.problem)).unwrap_or_default();
        report::place::page(&self.name, &self.outcome, &facts, medium)
    }

    fn picture(&self) -> Option<Picture> {
        report::place::arena_picture(&self.name, &self.outcome)
    }

    fn file(&self, kind: &str) -> Result<Option<Vec<u8>>, Error> {
        match &self.model {
            Some(model) if kind == "tflite" => {
                self.is_success().then(|| model.copy(&self.outcome)).transpose()
            }
            _ => self.outcome.plan.as_ref().map(|plan| csv::write(&self.outcome.problem, plan)).transpose(),
        }
    }
}
