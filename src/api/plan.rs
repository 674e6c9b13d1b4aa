//! `tileplan plan`.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::command::{Command, Job, Json, Report};
use super::format::Format;
use super::hardware::HardwareSettings;
use super::workload::WorkloadSettings;
use crate::budget::Budget;
use crate::driver::stored::Verdict;
use crate::formats::document;
use crate::formats::input::Input;
use crate::formats::map::plans;
use crate::formats::map::written_mapping::write_mapping;
use crate::formats::number;
use crate::map::{Hardware, MapSettings, Mapping, Objective, Spatial};
use crate::place::Share;
use crate::plan::stored::StoredNetwork;
use crate::plan::{self, Fuse, Network, Operators, Outcome, Problem};
use crate::report::{self, Medium, Page, Picture};
use crate::workload::{NamedLayer, Workload};
use crate::{Engine, Error, Planner, Summary, milp};

const DEFAULT_WORKLOAD: &str = "resnet18";
const DEFAULT_HARDWARE: &str = "systolic";

/// Plan a whole network: loop orders, execution order and memory
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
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
    /// What to minimise [default: latency; with --max-latency or --slack, energy]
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
    /// Find the least energy at which it takes at most this many percent longer than its fastest plan
    #[cfg_attr(feature = "cli", arg(long, value_name = "PERCENT", value_parser = percent))]
    pub slack: Option<f64>,
    /// Which operators have a cost [default: all]
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true))]
    pub operators: Option<Operators>,
    /// What may stay on chip between layers [default: tensors]
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true))]
    pub fuse: Option<Fuse>,
    /// With --fuse tiles, the most layers that run band by band together, from 2 to 4 [default: 4]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LAYERS"))]
    pub fuse_depth: Option<usize>,
    /// Which tensors may share bytes in the arena: none, views or in-place
    #[cfg_attr(
        feature = "cli",
        arg(
            long,
            value_name = "LEVEL",
            value_enum,
            ignore_case = true,
            default_value = "none",
            hide_possible_values = true
        )
    )]
    pub share: Share,
    /// How layers are timed, and which of their mappings are searched
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub mappings: MapSettings,
    /// Changes to the hardware
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub edits: HardwareSettings,
    /// List every layer, in place of a short table in which equal layers are one row
    #[cfg_attr(feature = "cli", arg(long))]
    pub all_layers: bool,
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
            slack: None,
            operators: None,
            fuse: None,
            fuse_depth: None,
            share: Share::None,
            mappings: MapSettings::default(),
            edits: HardwareSettings::default(),
            all_layers: false,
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

/// With or without the sign.
#[cfg(feature = "cli")]
fn percent(text: &str) -> Result<f64, Error> {
    let number = text.trim().trim_end_matches('%').trim_end();
    number.parse().map_err(|_| Error::usage(format_args!("`{text}` is not a percentage such as 1 or 2.5")))
}

fn deadline<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    let given = Option::<serde_json::Value>::deserialize(from)?;
    let text = given.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
    text.map(|text| cycles(&text)).transpose().map_err(serde::de::Error::custom)
}

impl PlanRequest {
    /// Reads the workload and the mapping.
    pub(crate) fn read_network(&self) -> Result<(Workload, Option<Mapping>), Error> {
        Ok((self.reading.load(&self.workload)?, self.mapping.as_ref().map(Mapping::load).transpose()?))
    }

    /// The problem that its settings ask for, on any hardware.
    pub(crate) fn problem(
        &self,
        workload: &Workload,
        hardware: &Hardware,
        mapping: Option<&Mapping>,
    ) -> Result<Problem, Error> {
        let problem = Problem::new(workload, hardware, mapping);
        let mut problem = problem.map_err(|error| error.in_file(&self.workload))?;
        problem.objective = self.objective.unwrap_or(problem.objective);
        problem.spatial = self.spatial.unwrap_or(problem.spatial);
        problem.max_latency = self.max_latency;
        problem.slack = self.slack;
        problem.operators = self.operators.unwrap_or(problem.operators);
        problem.fuse = self.fuse.unwrap_or(problem.fuse);
        problem.fuse_depth = self.fuse_depth.unwrap_or(problem.fuse_depth);
        problem.share = self.share;
        problem.mappings = self.mappings.clone();
        Ok(problem)
    }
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
        vec![Format::Csv, Format::Yaml, Format::Mapping]
    }

    fn validate(&self) -> Result<(), Error> {
        if self.max_latency.is_some()
            && self.objective.is_some_and(|objective| objective != Objective::Energy)
        {
            return Err(Error::usage("--max-latency minimises energy; leave out --objective"));
        }
        if self.slack.is_some() && self.max_latency.is_some() {
            return Err(Error::usage("--slack sets a deadline of its own; leave out --max-latency"));
        }
        if self.slack.is_some() && matches!(self.objective, Some(Objective::Edp | Objective::Roofline)) {
            return Err(Error::usage("--slack trades latency for energy; leave out --objective"));
        }
        if self.fuse_depth.is_some() && self.fuse != Some(Fuse::Tiles) {
            return Err(Error::usage("--fuse-depth needs --fuse tiles"));
        }
        Ok(())
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let (workload, mapping) = self.read_network()?;
        let hardware = self.edits.load(&self.hardware)?;
        let problem = self.problem(&workload, &hardware, mapping.as_ref())?;
        let title = format!("{} on {}", workload.name, hardware.name());
        Ok(Box::new(PlanJob { title, all_layers: self.all_layers, layers: workload.layers, problem }))
    }
}

struct PlanJob {
    title: String,
    all_layers: bool,
    /// As they were read.
    layers: Vec<NamedLayer>,
    problem: Problem,
}

impl Job for PlanJob {
    fn engines(&self) -> Vec<Engine> {
        Network::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let outcome = plan::solve_within(&self.problem, engine, budget)?;
        Ok(Box::new(PlanReport {
            title: self.title.clone(),
            all_layers: self.all_layers,
            layers: self.layers.clone(),
            outcome,
        }))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        plan::integer_model(&self.problem, budget)
    }
}

struct PlanReport {
    title: String,
    all_layers: bool,
    /// As they were read.
    layers: Vec<NamedLayer>,
    outcome: Outcome,
}

impl Report for PlanReport {
    fn summary(&self) -> &Summary {
        &self.outcome.summary
    }

    /// The layers only where every engine gives them the same problems. Not the arena, since its bound is
    /// for one order and an engine may settle on another.
    fn parts(&self) -> Vec<&Summary> {
        let network = &self.outcome.problem;
        let is_fixed = network.fuse == Fuse::None && network.max_latency.is_none();
        self.outcome.layers.iter().filter(|_| is_fixed).map(|layer| &layer.summary).collect()
    }

    fn is_success(&self) -> bool {
        self.outcome.summary.objective.is_some()
            && self.outcome.metrics.as_ref().is_some_and(plan::Metrics::fits)
    }

    fn json(&self) -> &dyn Json {
        &self.outcome
    }

    fn page(&self, medium: Medium) -> Page {
        report::plan::page(&self.title, &self.outcome, medium, self.all_layers)
    }

    fn picture(&self) -> Option<Picture> {
        report::plan::picture(&self.outcome)
    }

    fn file(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        let layers = &self.outcome.layers;
        match format {
            Format::Csv => report::layer_csv::of_plan(&self.outcome),
            Format::Mapping => Ok(write_mapping(layers, &self.layers)),
            _ => Ok(plans::write_plans(layers)),
        }
    }
}
