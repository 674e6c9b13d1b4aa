//! `tileplan plan`.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::command::{Command, Job, Json, Report};
use super::format::Format;
use super::workload::WorkloadSettings;
use crate::budget::Budget;
use crate::driver::stored::Verdict;
use crate::formats::document;
use crate::formats::input::Input;
use crate::formats::map::{plans, write_mapping};
use crate::formats::number;
use crate::map::{Hardware, Mapping, Objective, Spatial};
use crate::plan::check::StoredNetwork;
use crate::plan::{self, Outcome, Problem};
use crate::report::{self, Medium, Page, Picture};
use crate::{Engine, Error, Summary, milp};

const DEFAULT_WORKLOAD: &str = "resnet18";
const DEFAULT_HARDWARE: &str = "systolic";

/// Plan a whole network: loop orders, execution order and memory
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct PlanRequest {
    /// An ONNX file, ZigZag's workload YAML, or a built-in workload
    #[cfg_attr(feature = "cli", arg(default_value = DEFAULT_WORKLOAD))]
    pub workload: Input,
    /// ZigZag's hardware YAML, or a built-in accelerator
    #[cfg_attr(feature = "cli", arg(long, value_name = "H", default_value = DEFAULT_HARDWARE))]
    pub hardware: Input,
    /// ZigZag's mapping YAML, or a built-in mapping
    #[cfg_attr(feature = "cli", arg(long, value_name = "M"))]
    pub mapping: Option<Input>,
    /// What to minimise [default: latency; with --max-latency, energy]
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true))]
    pub objective: Option<Objective>,
    /// Which unrollings to try [default: given with --mapping, else search]
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true))]
    pub spatial: Option<Spatial>,
    /// Find the least energy at which the whole network takes at most this long
    #[cfg_attr(feature = "cli", arg(long, value_name = "CYCLES", value_parser = cycles))]
    #[serde(deserialize_with = "deadline")]
    #[schemars(with = "Option<String>")]
    pub max_latency: Option<u64>,
    /// How to read a network
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub reading: WorkloadSettings,
}

impl Default for PlanRequest {
    fn default() -> Self {
        Self {
            workload: DEFAULT_WORKLOAD.into(),
            hardware: DEFAULT_HARDWARE.into(),
            mapping: None,
            objective: None,
            spatial: None,
            max_latency: None,
            reading: WorkloadSettings::default(),
        }
    }
}

/// A deadline is often a multiple of an earlier result, so a fraction is rounded down.
fn cycles(text: &str) -> Result<u64, Error> {
    let is_grouped =
        |text: &str| text.split_once('.').is_some_and(|(whole, rest)| whole.len() <= 3 && rest.len() == 3);
    let fraction =
        text.parse().ok().filter(|&cycles: &f64| (0.0..1e18).contains(&cycles) && !is_grouped(text));
    number::whole(text).or_else(|error| fraction.map(|cycles| cycles as u64).ok_or(error))
}

fn deadline<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    let given = Option::<serde_json::Value>::deserialize(from)?;
    let text = given.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
    text.map(|text| cycles(&text)).transpose().map_err(serde::de::Error::custom)
}

impl Command for PlanRequest {
    fn verify(text: &str) -> Result<Verdict, Error> {
        let stored: StoredNetwork = document::json(text)?;
        Ok(stored.verify().map(|()| stored.summary))
    }

    fn result_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome>()
    }

    fn inputs(&self) -> Vec<&Input> {
        [&self.workload, &self.hardware].into_iter().chain(&self.mapping).collect()
    }

    fn own_formats(&self) -> Vec<Format> {
        vec![Format::Yaml, Format::Mapping]
    }

    fn validate(&self) -> Result<(), Error> {
        if self.max_latency.is_some()
            && self.objective.is_some_and(|objective| objective != Objective::Energy)
        {
            return Err(Error::usage("--max-latency minimises energy; leave out --objective"));
        }
        Ok(())
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let workload = self.reading.load(&self.workload)?;
        let hardware = Hardware::load(&self.hardware)?;
        let mapping = self.mapping.as_ref().map(Mapping::load).transpose()?;
        let problem = Problem::new(&workload, &hardware, mapping.as_ref());
        let mut problem = problem.map_err(|error| error.in_file(&self.workload))?;
        problem.objective = self.objective.unwrap_or(problem.objective);
        problem.spatial = self.spatial.unwrap_or(problem.spatial);
        problem.max_latency = self.max_latency;
        Ok(Box::new(PlanJob { title: format!("{} on {}", workload.name, hardware.name()), problem }))
    }
}

struct PlanJob {
    title: String,
    problem: Problem,
}

impl Job for PlanJob {
    fn engines(&self) -> Vec<Engine> {
        plan::ENGINES.into()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let outcome = plan::solve_within(&self.problem, engine, budget)?;
        Ok(Box::new(PlanReport { title: self.title.clone(), outcome }))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        plan::integer_model(&self.problem, budget)
    }
}

struct PlanReport {
    title: String,
    outcome: Outcome,
}

impl Report for PlanReport {
    fn summary(&self) -> &Summary {
        &self.outcome.summary
    }

    /// Not the arena, since its bound is for one order and an engine may settle on another.
    fn parts(&self) -> Vec<&Summary> {
        self.outcome.layers.iter().map(|layer| &layer.summary).collect()
    }

    fn json(&self) -> &dyn Json {
        &self.outcome
    }

    fn page(&self, medium: Medium) -> Page {
        report::plan::page(&self.title, &self.outcome, medium)
    }

    fn picture(&self) -> Option<Picture> {
        report::plan::picture(&self.outcome)
    }

    fn file(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        let layers = &self.outcome.layers;
        Ok(if format == Format::Mapping { write_mapping(layers) } else { plans::write_plans(layers) })
    }
}
