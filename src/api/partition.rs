//! `tileplan partition`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use itertools::Itertools;
use schemars::{Schema, SchemaGenerator};

use super::check::{self, Verdict};
use super::flags::whole;
use super::job::{Command, Job, Json, Report};
use super::workload::{DimFlags, select_layers};
use crate::budget::Budget;
use crate::layers::solve_layers;
use crate::partition::{Constraints, Convolution, DEFAULT_MEMORY_PROPORTION, DataType, Objective};
use crate::partition::{Problem, Target, TileOrder};
use crate::planner::Solver;
use crate::report::{self, Medium, Page, Picture, figure};
use crate::{Engine, Error, Layers, Outcome, Planner, Summary, milp};

#[derive(Args, Debug)]
#[command(
    group = ArgGroup::new("layers").args(["workload", "matmul"]).required(true),
    allow_negative_numbers = true,
    after_help = "Examples:\n  tileplan partition --matmul 512x512x512 --target mk2 --front --output front.svg\n  \
                  tileplan partition resnet18 --target mk1 --memory-proportion 0.2"
)]
pub(crate) struct Arguments {
    /// An ONNX model, a workload in ZigZag's YAML, or a built-in workload
    workload: Option<PathBuf>,
    /// The product of an M by K matrix and a K by N one, instead of a workload
    #[arg(long, value_name = "MxKxN", value_parser = matmul)]
    matmul: Option<Convolution>,
    /// This many independent products, as for the heads of an attention layer
    #[arg(long, value_name = "N", value_parser = whole, conflicts_with = "workload")]
    groups: Option<u64>,
    /// Plan only the layers of this name; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "matmul")]
    layer: Vec<String>,
    #[command(flatten)]
    dims: DimFlags,
    /// The machine: mk1, mk2 or a file like those that `tileplan models mk2` prints
    #[arg(long, value_name = "NAME|FILE")]
    target: PathBuf,
    /// The tiles to plan for [default: the target's]
    #[arg(long, value_name = "N", value_parser = whole)]
    tiles: Option<u64>,
    /// The share of a tile's memory for temporary data, up to 1; 0 asks for the least memory
    #[arg(long, value_name = "P", default_value_t = DEFAULT_MEMORY_PROPORTION)]
    memory_proportion: f64,
    /// The temporary memory of a tile in bytes, instead of a proportion
    #[arg(long, value_name = "BYTES", value_parser = whole, conflicts_with = "memory_proportion")]
    memory_limit: Option<u64>,
    /// Where nothing fits, double the memory limit until something does, as Poplibs would
    #[arg(long)]
    relax: bool,
    /// The type of inputs, weights and outputs
    #[arg(long, value_enum, ignore_case = true, default_value_t = DataType::F16)]
    dtype: DataType,
    /// The type of partial sums
    #[arg(long, value_enum, ignore_case = true, default_value_t = DataType::F32)]
    partials: DataType,
    /// How parts are numbered onto tiles; only the standard order lets a bus share its inputs
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "ORDER")]
    tile_order: TileOrder,
    /// What to minimise
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    objective: Objective,
    /// The most cycles for each layer; the objective `tiles` needs it
    #[arg(long, value_name = "N", value_parser = whole)]
    max_cycles: Option<u64>,
    /// A JSON file that pins splits under Poplibs' constraint names, such as {"batchSplit": 2}
    #[arg(long, value_name = "FILE")]
    constraints: Option<PathBuf>,
    /// Also list every plan that no other beats in both cycles and memory
    #[arg(long)]
    front: bool,
}

fn matmul(text: &str) -> Result<Convolution, Error> {
    let sizes = text.split(['x', 'X', '×', '*']).collect_tuple();
    let (m, k, n) = sizes.ok_or_else(|| Error::usage("expected three sizes, such as 512x256x1024"))?;
    Ok(Convolution::matmul(whole(m)?, whole(k)?, whole(n)?))
}

impl Arguments {
    /// The named layers of the workload or the one matmul, and what the user should know of them.
    fn layers(&self) -> Result<Loaded<Convolution>, Error> {
        let Some(path) = &self.workload else {
            let layer = self.matmul.clone().ok_or_else(|| Error::usage("give a workload or --matmul"))?;
            if !self.dims.is_empty() {
                return Err(Error::usage("--dim is for ONNX models, not for --matmul"));
            }
            let name = format!("{}x{}x{}", layer.field[0].output, layer.in_channels, layer.out_channels);
            let layers = vec![(name.clone(), layer.with_groups(self.groups.unwrap_or(1)))];
            return Ok(Loaded { name: format!("matmul {name}"), layers, notes: Vec::new() });
        };
        let mut workload = self.dims.load(path)?;
        select_layers(&mut workload, &self.layer, path)?;
        let (layers, others): (Vec<_>, Vec<_>) = workload
            .layers
            .iter()
            .map(|named| {
                Convolution::from_layer(&named.layer).map(|layer| (named.name.clone(), layer)).ok_or(named)
            })
            .partition_result();
        if layers.is_empty() {
            return Err(Error::input("there is no convolution or matmul to split").in_file(path.display()));
        }
        let mut notes = workload.notes.clone();
        notes.extend(workload.uncosted_note());
        if !others.is_empty() {
            let kinds = others.iter().map(|named| &named.layer.operator_type).sorted().dedup_with_count();
            let kinds = kinds.map(|(count, kind)| format!("{count} {kind}")).join(", ");
            notes.push(format!("left out, as neither convolution nor matmul: {kinds}"));
        }
        Ok(Loaded { name: workload.name.clone(), layers, notes })
    }

    fn problem(
        &self,
        layer: Convolution,
        target: &Target,
        constraints: &Constraints,
    ) -> Result<Problem, Error> {
        let problem = Problem {
            dtype: self.dtype,
            partials: self.partials,
            tile_order: self.tile_order,
            objective: self.objective,
            max_cycles: self.max_cycles,
            constraints: constraints.clone(),
            front: self.front,
            ..Problem::new(layer, target.clone())
        };
        let problem = match self.memory_limit {
            Some(bytes) => Problem { memory_limit_bytes: Some(bytes), ..problem },
            None => problem.with_memory_proportion(self.memory_proportion)?,
        };
        if self.objective == Objective::Tiles && problem.objective != Objective::Tiles {
            return Err(Error::usage(
                "--memory-proportion 0 asks for the least memory, not the fewest tiles",
            ));
        }
        problem.validate_setting()?;
        Ok(problem)
    }
}

impl Command for Arguments {
    fn verify(text: &str) -> Result<Verdict, Error> {
        #[derive(serde::Deserialize)]
        struct Outline {
            layers: Option<serde::de::IgnoredAny>,
        }
        // The library's `solve` gives one layer's result by itself.
        match crate::formats::document::json::<Outline>(text)?.layers {
            Some(_) => check::layers(text, |problem: &Problem| problem.objective.total()),
            None => check::one::<Problem>(text),
        }
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Layers<Problem>>()
    }

    fn inputs(&self) -> Vec<&Path> {
        self.workload.iter().chain([&self.target]).chain(&self.constraints).map(PathBuf::as_path).collect()
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let mut target = Target::read(&self.target)?;
        target.tiles = self.tiles.unwrap_or(target.tiles);
        let constraints = self.constraints.as_ref().map(Constraints::read).transpose()?.unwrap_or_default();
        let Loaded { name, layers, notes } = self.layers()?;
        let problems =
            layers.into_iter().map(|(name, layer)| Ok((name, self.problem(layer, &target, &constraints)?)));
        let loaded = Loaded { name, layers: problems.collect::<Result<_, Error>>()?, notes };
        Ok(Box::new(PartitionJob { loaded, may_relax: self.relax }))
    }
}

/// At least one layer.
struct Loaded<T> {
    name: String,
    layers: Vec<(String, T)>,
    notes: Vec<String>,
}

struct PartitionJob {
    loaded: Loaded<Problem>,
    may_relax: bool,
}

impl PartitionJob {
    fn problems(&self, budget: &Budget) -> Result<Vec<(String, Problem)>, Error> {
        let mut problems = self.loaded.layers.clone();
        for (name, problem) in problems.iter_mut().filter(|_| self.may_relax && !budget.is_spent()) {
            let relaxed = problem.relax_memory_limit(&budget.detached(None));
            relaxed.map_err(|error| error.in_field(format_args!("layer {name}")))?;
        }
        Ok(problems)
    }
}

impl Job for PartitionJob {
    fn engines(&self) -> Vec<Engine> {
        Problem::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let asked = &self.loaded.layers[0].1;
        let mut result = solve_layers(self.problems(budget)?, asked.objective.total(), engine, budget)?;
        result.summary.notes.clone_from(&self.loaded.notes);
        // The network needs what its hungriest layer needs.
        let shortfall =
            |layer: &&Outcome<Problem>| (layer.details.least_temp_bytes, layer.details.least_cycles);
        let infeasible = result.layers.iter().filter(|layer| layer.summary.reason.is_some());
        if let Some(Summary { name: Some(name), reason: Some(reason), .. }) =
            infeasible.rev().max_by_key(shortfall).map(|layer| &layer.summary)
        {
            result.summary.reason = Some(format!("layer {name}: {reason}"));
        }
        for layer in &mut result.layers {
            let notes = &mut layer.summary.notes;
            if layer.problem.memory_limit_bytes != asked.memory_limit_bytes {
                notes.push(match layer.problem.memory_limit_bytes {
                    Some(bytes) => format!(
                        "nothing fitted, so the memory limit was raised to {} bytes",
                        figure::count(bytes)
                    ),
                    None => "nothing fitted, so the memory limit was dropped".into(),
                });
            }
            if layer.metrics.as_ref().is_some_and(|metrics| metrics.temp_bytes > asked.target.bytes_per_tile)
            {
                notes.push("the plan needs more memory than a tile has".into());
            }
        }
        Ok(Box::new(PartitionReport { name: self.loaded.name.clone(), result }))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        let problems = self.problems(budget)?.into_iter().map(|(_, problem)| problem);
        let one_layer =
            |_| Error::usage("--write-model writes the model of one layer; choose it with --layer NAME");
        let problem = problems.dedup().exactly_one().map_err(one_layer)?;
        problem.validate()?;
        problem.integer_model(budget)
    }
}

struct PartitionReport {
    name: String,
    result: Layers<Problem>,
}

impl Report for PartitionReport {
    fn summary(&self) -> &Summary {
        &self.result.summary
    }

    fn parts(&self) -> Vec<&Summary> {
        self.result.layers.iter().map(|layer| &layer.summary).collect()
    }

    fn json(&self) -> &dyn Json {
        &self.result
    }

    fn page(&self, medium: Medium) -> Page {
        report::partition::page(&self.name, &self.result, medium)
    }

    fn picture(&self) -> Option<Picture> {
        report::partition::picture(&self.result)
    }
}
