//! `tileplan plan`.

use std::path::{Path, PathBuf};

use clap::Args;
use schemars::{Schema, SchemaGenerator};

use super::check::Verdict;
use super::flags;
use super::job::{Command, Job, Json, Report};
use super::workload::WorkloadFlags;
use crate::budget::Budget;
use crate::formats::document;
use crate::formats::map::{plans, write_mapping};
use crate::map::{Hardware, Mapping, Objective, Spatial};
use crate::plan::check::StoredNetwork;
use crate::plan::{self, Outcome, Problem};
use crate::report::{self, Medium, Page, Picture};
use crate::{Engine, Error, Summary, milp};

#[derive(Args, Debug)]
#[command(after_help = "Examples:\n  \
    tileplan plan --output report.html\n  \
    tileplan plan model.onnx --dim sequence_length=128 --hardware mine.yaml --output report.html\n  \
    tileplan plan resnet18 --max-latency 3000000")]
pub(crate) struct Arguments {
    /// An ONNX file, ZigZag's workload YAML, or a built-in workload
    #[arg(default_value = "resnet18")]
    workload: PathBuf,
    /// ZigZag's hardware YAML, or a built-in accelerator
    #[arg(long, value_name = "H", default_value = "systolic")]
    hardware: PathBuf,
    /// ZigZag's mapping YAML, or a built-in mapping
    #[arg(long, value_name = "M")]
    mapping: Option<PathBuf>,
    /// What to minimise [default: latency; with --max-latency, energy]
    #[arg(long, value_enum, ignore_case = true)]
    objective: Option<Objective>,
    /// Which unrollings to try [default: given with --mapping, else search]
    #[arg(long, value_enum, ignore_case = true)]
    spatial: Option<Spatial>,
    /// Find the least energy at which the whole network takes at most this long
    #[arg(long, value_name = "CYCLES", value_parser = cycles)]
    max_latency: Option<u64>,
    /// Save the chosen unrollings and loop orders as a mapping file for ZigZag
    #[arg(long, value_name = "FILE")]
    write_mapping: Option<PathBuf>,
    #[command(flatten)]
    workload_flags: WorkloadFlags,
}

/// A deadline is often a multiple of an earlier result, so a fraction is rounded down.
fn cycles(text: &str) -> Result<u64, Error> {
    let is_grouped =
        |text: &str| text.split_once('.').is_some_and(|(whole, rest)| whole.len() <= 3 && rest.len() == 3);
    let fraction =
        text.parse().ok().filter(|&cycles: &f64| (0.0..1e18).contains(&cycles) && !is_grouped(text));
    flags::whole(text).or_else(|error| fraction.map(|cycles| cycles as u64).ok_or(error))
}

impl Command for Arguments {
    fn verify(text: &str) -> Result<Verdict, Error> {
        let stored: StoredNetwork = document::json(text)?;
        Ok(stored.verify().map(|()| stored.summary))
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome>()
    }

    fn inputs(&self) -> Vec<&Path> {
        [&self.workload, &self.hardware].into_iter().chain(&self.mapping).map(PathBuf::as_path).collect()
    }

    fn own_formats(&self) -> &'static [&'static str] {
        &["yaml"]
    }

    fn side_files(&self) -> Vec<(&'static str, &Path)> {
        self.write_mapping.iter().map(|path| ("write-mapping", path.as_path())).collect()
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        if self.max_latency.is_some()
            && self.objective.is_some_and(|objective| objective != Objective::Energy)
        {
            return Err(Error::usage("--max-latency minimises energy; leave out --objective"));
        }
        let workload = self.workload_flags.load(&self.workload)?;
        let hardware = Hardware::read(&self.hardware)?;
        let mapping = self.mapping.as_ref().map(Mapping::read).transpose()?;
        let problem = Problem::new(&workload, &hardware, mapping.as_ref());
        let mut problem = problem.map_err(|error| error.in_file(self.workload.display()))?;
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

    fn file(&self, kind: &str) -> Result<Option<Vec<u8>>, Error> {
        let layers = &self.outcome.layers;
        Ok(if kind == "write-mapping" { write_mapping(layers) } else { plans::write_plans(layers) })
    }
}
