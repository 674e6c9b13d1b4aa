//! `tileplan place`.

use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::command::{Command, Job, Json, Report};
use super::format::Format;
use super::stored;
use super::workload::OnnxSettings;
use crate::budget::Budget;
use crate::driver::planner::{Solver, solve_within};
use crate::driver::stored::Verdict;
use crate::formats::input::Input;
use crate::formats::number;
use crate::formats::place::{self as formats, census, csv, read_pools, tflite};
use crate::formats::source::Source;
use crate::place::Problem;
use crate::place::runtime::policy;
use crate::place::validate::joint_alignment;
use crate::report::{self, Medium, Page, Picture};
use crate::{Engine, Error, Outcome, Planner, Summary, milp};

/// Pack buffers with lifetimes into an arena
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct PlaceRequest {
    /// Buffers as MiniMalloc's .csv (id,lower,upper,size) or as .json, or a .tflite or .onnx model
    #[cfg_attr(
        feature = "cli",
        arg(
            value_name = "INPUT",
            required = false,
            required_unless_present = "minimalloc_input",
            default_value = "",
            hide_default_value = true
        )
    )]
    pub input: Input,
    /// Stop at the first plan within this many bytes, instead of minimising the peak
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES", value_parser = number::whole))]
    pub capacity: Option<u64>,
    /// Put every buffer at a multiple of this, as well as of its own alignment
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = number::whole))]
    pub alignment: Option<u64>,
    /// Choose among the memories of this YAML file, for the fewest transfer cycles
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub pools: Option<Input>,
    /// How to read a network
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub reading: OnnxSettings,
}

impl PlaceRequest {
    /// Lays the flags over what the file says.
    fn apply(&self, problem: &mut Problem) -> Result<(), Error> {
        if let Some(alignment) = self.alignment {
            for buffer in &mut problem.buffers {
                buffer.alignment = joint_alignment(buffer.alignment, alignment)?;
            }
        }
        if let Some(path) = &self.pools {
            problem.pools = read_pools(&path.open()?)?;
        }
        problem.capacity = self.capacity.or(problem.capacity);
        Ok(())
    }
}

impl Command for PlaceRequest {
    fn verify(text: &str) -> Result<Verdict, Error> {
        census::require_within_limits(text)?;
        stored::one::<Problem>(text)
    }

    fn result_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome<Problem>>()
    }

    fn inputs(&self) -> Vec<&Input> {
        [&self.input].into_iter().chain(&self.pools).collect()
    }

    fn own_formats(&self) -> Vec<Format> {
        let takes_a_plan = self.input.extension() == "tflite" && self.pools.is_none();
        [Format::Csv].into_iter().chain(takes_a_plan.then_some(Format::Tflite)).collect()
    }

    fn validate(&self) -> Result<(), Error> {
        self.input.require("an input")?;
        if self.capacity.is_some() && self.pools.is_some() {
            return Err(Error::usage("--capacity cannot be used with --pools; give each pool its capacity"));
        }
        let alignment = self.alignment.map(|alignment| joint_alignment(alignment, 1)).transpose();
        alignment.map(drop).map_err(|error| error.in_field("--alignment"))
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        if self.input.extension() == "onnx" {
            let workload = self.reading.load(&self.input)?;
            let activations = crate::plan::arena::of_workload(&workload);
            let (mut problem, notes) = activations.map_err(|error| error.in_file(&self.input))?;
            self.apply(&mut problem)?;
            return Ok(Box::new(Loaded { name: workload.name, problem, notes, model: None }));
        }
        if !self.reading.is_empty() {
            return Err(Error::usage("--dim is for ONNX models"));
        }
        let source = self.input.open()?;
        let (name, file) = (source.stem(), source.name().to_string());
        let (mut input, model) = if formats::is_model(&source) {
            let (problem, layout) = tflite::read(source.bytes()).map_err(|error| error.in_file(&file))?;
            let input = formats::Loaded::from(problem);
            input.validate(&file)?;
            let policy = policy::Model::new(layout.own_plan.clone(), &input.problem);
            (input, Some(Arc::new(Model { source, layout, policy })))
        } else {
            (formats::read_buffers(&source)?, None)
        };
        self.apply(&mut input.problem)?;
        input.validate(&file)?;
        let formats::Loaded { problem, mut notes, .. } = input;
        if problem.pools.is_empty() && problem.buffers.iter().any(|buffer| buffer.pool.is_some()) {
            notes.push("without --pools all buffers share one arena, whatever pool they name".into());
        }
        Ok(Box::new(Loaded { name, problem, notes, model }))
    }
}

struct Model {
    source: Source,
    layout: tflite::Layout,
    policy: policy::Model,
}

struct Loaded {
    name: String,
    problem: Problem,
    notes: Vec<String>,
    model: Option<Arc<Model>>,
}

impl Job for Loaded {
    fn engines(&self) -> Vec<Engine> {
        Problem::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let mut outcome = match &self.model {
            Some(model) => model.policy.solve(self.problem.clone(), engine, budget)?,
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
    model: Option<Arc<Model>>,
}

impl Report for Placed {
    fn summary(&self) -> &Summary {
        &self.outcome.summary
    }

    fn is_success(&self) -> bool {
        self.outcome.plan.is_some()
            || self.model.as_ref().is_some_and(|model| model.policy.own_plan_serves(&self.outcome.problem))
    }

    fn json(&self) -> &dyn Json {
        &self.outcome
    }

    fn page(&self, medium: Medium) -> Page {
        let facts = self.model.iter().map(|model| model.policy.facts(&self.outcome.problem));
        let facts: Vec<_> =
            facts.map(|(label, peak)| (label, format!("{} bytes", report::figure::count(peak)))).collect();
        report::place::page(&self.name, &self.outcome, &facts, medium)
    }

    fn picture(&self) -> Option<Picture> {
        report::place::arena_picture(&self.name, &self.outcome)
    }

    fn file(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        match &self.model {
            Some(model) if format == Format::Tflite => {
                let copy = || match model.policy.plan_to_attach(&self.outcome) {
                    Some(plan) => model.layout.attach(model.source.bytes(), &plan.offsets),
                    None => Ok(model.source.bytes().to_vec()),
                };
                self.is_success().then(copy).transpose()
            }
            _ => self.outcome.plan.as_ref().map(|plan| csv::write(&self.outcome.problem, plan)).transpose(),
        }
    }
}
