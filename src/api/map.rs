//! `tileplan map`.

use std::time::Instant;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::command::{Command, Job, Json, Report};
use super::format::Format;
use super::hardware::HardwareSettings;
use super::stored;
use super::workload::{WorkloadSettings, select_layers};
use crate::budget::Budget;
use crate::driver::layers::{Total, solve_layers};
use crate::driver::stored::Verdict;
use crate::driver::stored::{StoredLayers, verify_figures};
use crate::formats::document;
use crate::formats::input::Input;
use crate::formats::map::plans::{self, GivenPlan};
use crate::formats::map::written_mapping::write_mapping;
use crate::map::network::{Network, Totals};
use crate::map::{self, MapSettings, Mapping, Objective, Plan, Problem, Spatial, slack};
use crate::report::{self, Medium, Page, Picture, figure};
use crate::workload::{NamedLayer, Workload};
use crate::{Engine, Error, Layers, Planner, Status, Summary, milp};

/// Of the budget under `--slack`, for the fastest plans.
const FASTEST_SHARE: f64 = 0.5;

/// Choose each layer's loop order and memory allocation
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct MapRequest {
    /// An ONNX file, ZigZag's workload YAML, or a built-in workload
    pub workload: Input,
    /// ZigZag's hardware YAML, or a built-in accelerator
    #[cfg_attr(feature = "cli", arg(long, value_name = "H"))]
    pub hardware: Input,
    /// ZigZag's mapping YAML, or a built-in mapping [default: every axis is generated]
    #[cfg_attr(feature = "cli", arg(long, value_name = "M"))]
    pub mapping: Option<Input>,
    /// Map only the layer of this name; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub layer: Vec<String>,
    /// What to minimise
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub objective: Objective,
    /// Find each layer's least energy within this many percent of its least latency
    #[cfg_attr(feature = "cli", arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true))]
    pub slack: Option<f64>,
    /// Keep every port busy for at most this many cycles in each layer
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = crate::formats::number::whole))]
    pub max_port_cycles: Option<u64>,
    /// For --engine loma: merge prime factors until this many are left [default: 6]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub lpf_limit: Option<u32>,
    /// Which unrollings to try
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub spatial: Spatial,
    /// Cost the mappings of this JSON or YAML file, as --output writes them, in place of a search
    #[cfg_attr(feature = "cli", arg(long, value_name = "PLAN"))]
    pub evaluate: Option<Input>,
    /// Keep the energy, latency and utilization of each of LOMA's orderings, for [`Format::Orderings`]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub orderings: bool,
    /// How layers are timed, and which mappings are searched
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub settings: MapSettings,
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

#[cfg(feature = "cli")]
fn percent(text: &str) -> Result<f64, Error> {
    crate::formats::number::real(text.trim().trim_end_matches('%'))
}

impl Command for MapRequest {
    fn verify(text: &str) -> Result<Verdict, Error> {
        #[derive(Deserialize)]
        struct Figures {
            metrics: Option<serde_json::Value>,
        }
        if !stored::has_layers(text)? {
            return stored::one::<Problem>(text);
        }
        let (stored, figures): (StoredLayers<Problem>, Figures) =
            (document::json(text)?, document::json(text)?);
        let verified = stored.verify(Total::Sum).and_then(|layers| {
            let runs = stored.layers.iter().map(|layer| layer.summary.runs());
            let checked = || Totals::of(layers.iter().zip(runs.clone()));
            figures.metrics.iter().try_for_each(|totals| verify_figures("metrics", totals, &checked()))
        });
        Ok(verified.map(|()| stored.summary))
    }

    fn result_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Network>()
    }

    fn inputs(&self) -> Vec<&Input> {
        let optional = self.mapping.iter().chain(&self.evaluate);
        [&self.workload, &self.hardware].into_iter().chain(optional).collect()
    }

    fn own_formats(&self) -> Vec<Format> {
        [Format::Csv, Format::Yaml, Format::Mapping]
            .into_iter()
            .chain(self.orderings.then_some(Format::Orderings))
            .collect()
    }

    fn validate(&self) -> Result<(), Error> {
        self.workload.require("a workload")?;
        self.hardware.require("--hardware")?;
        if self.lpf_limit == Some(0) {
            return Err(Error::usage("--lpf-limit must be 1 or more"));
        }
        if self.slack.is_some_and(|percent| !(0.0..=1e6).contains(&percent)) {
            return Err(Error::usage("--slack must be a percentage from 0 to 1000000"));
        }
        if self.slack.is_some() && !matches!(self.objective, Objective::Latency | Objective::Energy) {
            return Err(Error::usage(
                "--slack minimises energy near the least latency; leave out --objective",
            ));
        }
        if self.slack.is_some() && (self.evaluate.is_some() || self.orderings) {
            return Err(Error::usage("--slack cannot be used with --evaluate or --orderings"));
        }
        if self.orderings && self.evaluate.is_some() {
            return Err(Error::usage("--evaluate cannot be used with --orderings"));
        }
        Ok(())
    }

    fn default_engine(&self) -> Engine {
        if self.orderings { Engine::Loma } else { Engine::Auto }
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let mut workload = self.reading.load(&self.workload)?;
        let hardware = self.edits.load(&self.hardware)?;
        let mapping = self.mapping.as_ref().map(Mapping::load).transpose()?.unwrap_or_default();
        let mut notes = workload.notes.clone();
        let (mapping, file_notes) = mapping.for_network(&workload.layers, &hardware);
        notes.extend(workload.uncosted_note().into_iter().chain(file_notes));
        select_layers(&mut workload, &self.layer, &self.workload)?;
        let mut problems = Problem::for_layers(&workload.layers, &hardware, &mapping)?;
        for (_, problem) in &mut problems {
            self.settings.apply(problem)?;
            problem.objective = if self.slack.is_some() { Objective::Latency } else { self.objective };
            problem.spatial = self.spatial;
            problem.max_port_cycles = self.max_port_cycles;
            problem.lpf_limit = self.lpf_limit.unwrap_or(problem.lpf_limit);
            problem.keeps_orderings = self.orderings;
        }
        let given = self
            .evaluate
            .as_ref()
            .map(|path| Given::read(path, &mut problems, self.mapping.is_none(), &mut notes));
        Ok(Box::new(MapJob {
            all_layers: self.all_layers,
            title: format!("{} on {}", workload.name, hardware.name()),
            given: given.transpose()?,
            has_lpf_limit: self.lpf_limit.is_some(),
            slack: self.slack,
            workload,
            problems,
            notes,
        }))
    }
}

/// The plans of `--evaluate`, one for each problem.
struct Given {
    file: String,
    plans: Vec<Plan>,
    /// No mapping file offers other unrollings.
    is_alone: bool,
}

impl Given {
    /// Drops the problems that the file has no plan for.
    fn read(
        input: &Input,
        problems: &mut Vec<(String, Problem)>,
        is_alone: bool,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let source = input.open()?;
        let (mut unused, mut plans, count) = (plans::read_plans(&source)?, Vec::new(), problems.len());
        let is_positional =
            unused.len() == count && (count == 1 || unused.iter().all(|given| given.layer_name.is_none()));
        problems.retain_mut(|(name, problem)| {
            let position =
                unused.iter().position(|given| is_positional || given.layer_name.as_ref() == Some(name));
            let Some(GivenPlan { plan, memory_operands, .. }) =
                position.map(|position| unused.remove(position))
            else {
                return false;
            };
            for (operand, linked) in problem.layer.operands.iter().zip(&mut problem.memory_operands) {
                *linked = memory_operands.get(&operand.name).copied().unwrap_or(*linked);
            }
            plans.push(plan);
            true
        });
        match count - plans.len() {
            0 => {}
            _ if plans.is_empty() => {
                let message = "no plan is named after a layer of the workload; for a single plan, choose its layer with --layer";
                return Err(Error::input(message).in_file(source.name()));
            }
            missing => {
                notes.push(format!("{} has no plan for {missing} of the {count} layers", source.name()))
            }
        }
        Ok(Self { file: source.name().into(), plans, is_alone })
    }

    fn evaluate(&self, problems: &[(String, Problem)], budget: &Budget) -> Result<Layers<Problem>, Error> {
        let started = Instant::now();
        let evaluate = |index: usize, budget: &Budget| {
            let (name, problem) = &problems[index];
            let outcome = map::evaluate(problem.clone(), self.plans[index].clone(), self.is_alone, budget);
            let mut outcome =
                outcome.map_err(|error| error.in_field(format_args!("layer {name}")).in_file(&self.file))?;
            outcome.summary.name = Some(name.clone());
            Ok(outcome)
        };
        let layers =
            budget.parallel(problems.len(), evaluate).into_iter().collect::<Result<Vec<_>, Error>>()?;
        let summaries: Vec<_> = layers.iter().map(|layer| &layer.summary).collect();
        let summary = Total::Sum
            .summarise(&summaries)
            .ok_or_else(|| Error::input("the workload has no layer to plan"))?;
        Ok(Layers { summary: Summary { seconds: started.elapsed().as_secs_f64(), ..summary }, layers })
    }
}

struct MapJob {
    title: String,
    all_layers: bool,
    workload: Workload,
    problems: Vec<(String, Problem)>,
    given: Option<Given>,
    has_lpf_limit: bool,
    slack: Option<f64>,
    notes: Vec<String>,
}

impl MapJob {
    /// How often each layer runs.
    fn repeats(&self) -> Vec<u64> {
        // `--evaluate` may have dropped some layers.
        let mut layers = self.workload.layers.iter();
        let runs = |(name, _): &(String, Problem)| {
            layers.find(|layer| &layer.name == name).map_or(1, NamedLayer::repeats)
        };
        self.problems.iter().map(runs).collect()
    }

    fn solve(&self, engine: Engine, budget: &Budget) -> Result<Layers<Problem>, Error> {
        let mapped = match &self.given {
            Some(given) => given.evaluate(&self.problems, budget)?,
            None => solve_layers(self.problems.clone(), Total::Sum, engine, budget)?,
        };
        Ok(mapped.with_repeats(self.repeats(), Total::Sum))
    }

    /// The plans that `--slack` counts from. They are the exact search's under every engine, so that
    /// all engines get one problem.
    fn fastest(&self, budget: &Budget) -> Result<Layers<Problem>, Error> {
        self.solve(Engine::Search, &budget.with_time_cap(budget.time_left().mul_f64(FASTEST_SHARE)))
    }

    fn solve_with_slack(
        &self,
        percent: f64,
        engine: Engine,
        budget: &Budget,
    ) -> Result<Layers<Problem>, Error> {
        let mut fastest = self.fastest(budget)?;
        let totals = Totals::of_outcomes(&fastest.layers);
        let is_proved = fastest.summary.status == Status::Optimal;
        let frugal = if is_proved { slack::solve(&fastest, percent, engine, budget)? } else { None };
        let (Some(totals), Some(frugal)) = (totals, frugal) else {
            fastest.summary.engine = engine;
            if fastest.summary.status == Status::Feasible {
                let note = "the least latency was not proved within the limits, so --slack has nothing to count \
                            from; these are the fastest plans found";
                fastest.summary.notes.push(note.into());
            }
            return Ok(fastest);
        };
        let mut frugal = frugal.with_repeats(self.repeats(), Total::Sum);
        frugal.summary.seconds += fastest.summary.seconds;
        frugal.summary.work += fastest.summary.work;
        frugal.summary.notes.push(format!(
            "each layer is within {percent}% of its least latency; the fastest plans take {} cycles and {} pJ",
            figure::real(totals.latency),
            figure::real(totals.energy)
        ));
        Ok(frugal)
    }

    /// Says so if a little slack would save much energy.
    fn slack_note(
        &self,
        fastest: &Layers<Problem>,
        engine: Engine,
        budget: &Budget,
    ) -> Result<Option<String>, Error> {
        let is_fastest = self.given.is_none()
            && self.problems.iter().all(|(_, problem)| problem.objective == Objective::Latency);
        if !is_fastest || !matches!(engine, Engine::Auto | Engine::Search | Engine::Milp) {
            return Ok(None);
        }
        Ok(slack::hint(fastest, budget)?.map(|[before, after]| {
            let (percent, saving) = (slack::HINTED_PERCENT, figure::percent(1.0 - after / before));
            format!(
                "--slack {percent} takes {saving} less energy, {} pJ, for at most {percent}% more cycles",
                figure::real(after)
            )
        }))
    }
}

impl Job for MapJob {
    fn engines(&self) -> Vec<Engine> {
        if self.given.is_some() { vec![Engine::Auto] } else { Problem::engines() }
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        if engine != Engine::Loma && self.problems.iter().any(|(_, problem)| problem.keeps_orderings) {
            return Err(Error::usage(
                "--orderings saves the orderings of --engine loma; leave out the other engine",
            ));
        }
        let mut mapped = match self.slack {
            Some(percent) => self.solve_with_slack(percent, engine, budget)?,
            None => self.solve(engine, budget)?,
        };
        let slack_note = if self.slack.is_none() { self.slack_note(&mapped, engine, budget)? } else { None };
        mapped.summary.notes.splice(0..0, self.notes.iter().cloned());
        mapped.summary.notes.extend(slack_note);
        if self.has_lpf_limit && engine == Engine::Auto {
            mapped.summary.notes.push(
                "--lpf-limit applies only to --engine loma; the other engines take all prime factors".into(),
            );
        }
        let metrics = Totals::of_outcomes(&mapped.layers);
        Ok(Box::new(MapReport {
            all_layers: self.all_layers,
            title: self.title.clone(),
            layers: self.workload.layers.clone(),
            network: Network { mapped, metrics, uncosted: self.workload.uncosted() },
        }))
    }

    fn model_note(&self) -> Option<&'static str> {
        self.problems.iter().find_map(|(_, problem)| map::model_note(problem))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        let mut problems = self.problems.clone();
        if let Some(percent) = self.slack {
            let fastest = self.fastest(budget)?;
            if fastest.summary.status != Status::Optimal {
                return Err(Error::usage(
                    "there is no integer model to write: the least latency is not proved",
                ));
            }
            problems = slack::problems(&fastest, percent).unwrap_or(problems);
        }
        map::repeated_network_model(&problems, &self.repeats(), budget)
    }
}

struct MapReport {
    title: String,
    all_layers: bool,
    /// As they were read.
    layers: Vec<NamedLayer>,
    network: Network,
}

impl Report for MapReport {
    fn summary(&self) -> &Summary {
        &self.network.mapped.summary
    }

    fn parts(&self) -> Vec<&Summary> {
        self.network.mapped.layers.iter().map(|layer| &layer.summary).collect()
    }

    fn json(&self) -> &dyn Json {
        &self.network
    }

    fn page(&self, medium: Medium) -> Page {
        report::map::page(&self.title, &self.network, medium, self.all_layers)
    }

    fn picture(&self) -> Option<Picture> {
        report::map::picture(&self.network.mapped.layers)
    }

    fn file(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        let layers = &self.network.mapped.layers;
        match format {
            Format::Csv => report::layer_csv::of_map(&self.network),
            Format::Orderings => plans::write_orderings(layers).map(Some),
            Format::Mapping => Ok(write_mapping(layers, &self.layers)),
            _ => Ok(plans::write_plans(layers)),
        }
    }
}
