//! `tileplan partition`.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::command::{Command, Job, Json, Report};
use super::stored;
use super::text::serde_as_text;
use super::workload::{OnnxSettings, WorkloadSettings, select_layers};
use crate::budget::Budget;

use crate::driver::planner::Solver;
use crate::driver::stored::Verdict;
use crate::formats::input::Input;
use crate::formats::{document, number};
use crate::partition::{Constraints, Convolution, DEFAULT_MEMORY_PROPORTION, DataType, Objective};
use crate::partition::{Network, NetworkResult, Problem, Target, TileOrder, Vertices, Weights};
use crate::report::{self, Medium, Page, Picture};
use crate::{Engine, Error, Planner, Summary, Violation, milp};

/// Split convolutions and matmuls over tiles
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct PartitionRequest {
    /// An ONNX model, a workload in ZigZag's YAML, or a built-in workload
    pub workload: Option<Input>,
    /// The product of an M by K matrix and a K by N one, instead of a workload
    #[cfg_attr(feature = "cli", arg(long, value_name = "MxKxN"))]
    pub matmul: Option<Matmul>,
    /// This many independent products, as for the heads of an attention layer
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = number::whole))]
    pub groups: Option<u64>,
    /// Plan only the layers of this name; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub layer: Vec<String>,
    /// How to read a network
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub reading: OnnxSettings,
    /// The machine: mk1, mk2 or a file like those that `tileplan models mk2` prints
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|FILE"))]
    pub target: Input,
    /// The tiles to plan for [default: the target's]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = number::whole))]
    pub tiles: Option<u64>,
    /// The share of a tile's memory for temporary data, up to 1; 0 asks for the least memory [default: 0.6]
    #[cfg_attr(feature = "cli", arg(long, value_name = "P"))]
    pub memory_proportion: Option<f64>,
    /// The temporary memory of a tile in bytes, instead of a proportion
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES", value_parser = number::whole))]
    pub memory_limit: Option<u64>,
    /// Where nothing fits, double the memory limit until something does, as Poplibs would
    #[cfg_attr(feature = "cli", arg(long))]
    pub relax: bool,
    /// The type of inputs, weights and outputs
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t = DataType::F16))]
    pub dtype: DataType,
    /// The type of partial sums
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t = DataType::F32))]
    pub partials: DataType,
    /// How parts are numbered onto tiles; only the standard order lets a bus share its inputs
    #[cfg_attr(
        feature = "cli",
        arg(long, value_enum, ignore_case = true, default_value_t, value_name = "ORDER")
    )]
    pub tile_order: TileOrder,
    /// What to minimise
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub objective: Objective,
    /// The most cycles for each layer; the objective `tiles` needs it
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = number::whole))]
    pub max_cycles: Option<u64>,
    /// A JSON file that pins splits under Poplibs' constraint names, such as {"batchSplit": 2}
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub constraints: Option<Input>,
    /// The kinds of vertex to choose from
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t = Vertices::All))]
    pub vertices: Vertices,
    /// The operands are kept elsewhere, so that only the temporary data must fit the tiles
    #[cfg_attr(feature = "cli", arg(long))]
    pub off_chip: bool,
    /// Also list every plan that no other beats in both cycles and memory
    #[cfg_attr(feature = "cli", arg(long))]
    pub front: bool,
}

impl Default for PartitionRequest {
    fn default() -> Self {
        Self {
            workload: None,
            matmul: None,
            groups: None,
            layer: Vec::new(),
            reading: OnnxSettings::default(),
            target: Input::default(),
            tiles: None,
            memory_proportion: None,
            memory_limit: None,
            relax: false,
            dtype: DataType::F16,
            partials: DataType::F32,
            tile_order: TileOrder::default(),
            objective: Objective::default(),
            max_cycles: None,
            constraints: None,
            vertices: Vertices::All,
            off_chip: false,
            front: false,
        }
    }
}

/// The product of an M by K matrix and a K by N one. It parses from `MxKxN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matmul(pub [u64; 3]);

impl FromStr for Matmul {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let sizes = text.split(['x', 'X', '×', '*']).collect_tuple();
        let (m, k, n) = sizes.ok_or_else(|| Error::usage("expected three sizes, such as 512x256x1024"))?;
        Ok(Self([number::whole(m)?, number::whole(k)?, number::whole(n)?]))
    }
}

impl fmt::Display for Matmul {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().format("x").fmt(f)
    }
}

serde_as_text!(Matmul);

impl PartitionRequest {
    /// The named layers of the workload or the one matmul, and what the user should know of them.
    fn layers(&self) -> Result<Loaded, Error> {
        let Some(path) = &self.workload else {
            let Matmul([m, k, n]) = self.matmul.ok_or_else(|| Error::usage("give a workload or --matmul"))?;
            let layer = Convolution::matmul(m, k, n);
            if !self.reading.is_empty() {
                return Err(Error::usage("--dim is for ONNX models, not for --matmul"));
            }
            let name = format!("{}x{}x{}", layer.field[0].output, layer.in_channels, layer.out_channels);
            let weight_elements = k.saturating_mul(n).saturating_mul(self.groups.unwrap_or(1));
            let layers = vec![(name.clone(), layer.with_groups(self.groups.unwrap_or(1)))];
            return Ok(Loaded {
                name: format!("matmul {name}"),
                layers,
                repeats: vec![1],
                weight_elements,
                notes: Vec::new(),
            });
        };
        let mut workload =
            WorkloadSettings { onnx: self.reading.clone(), ..Default::default() }.load(path)?;
        let weight_elements = Weights::elements_of(&workload, &self.layer);
        select_layers(&mut workload, &self.layer, path)?;
        let (layers, others): (Vec<_>, Vec<_>) = workload
            .layers
            .iter()
            .map(|named| {
                Convolution::from_layer(&named.layer)
                    .map(|layer| ((named.name.clone(), layer), named.repeats()))
                    .ok_or(named)
            })
            .partition_result();
        let (layers, repeats): (Vec<_>, Vec<_>) = layers.into_iter().unzip();
        if layers.is_empty() {
            return Err(Error::input("there is no convolution or matmul to split").in_file(path));
        }
        let mut notes = workload.notes.clone();
        // The types come from --dtype and --partials here.
        notes.retain(|note| !note.contains("--precision"));
        notes.extend(workload.uncosted_note());
        if !others.is_empty() {
            let kinds = others.iter().map(|named| &named.layer.operator_type).sorted().dedup_with_count();
            let kinds = kinds.map(|(count, kind)| format!("{count} {kind}")).join(", ");
            notes.push(format!("left out, as neither convolution nor matmul: {kinds}"));
        }
        Ok(Loaded { name: workload.name.clone(), layers, repeats, weight_elements, notes })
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
            constraints: constraints.for_rank(layer.field.len()),
            front: self.front,
            vertices: self.vertices,
            resident: !self.off_chip,
            ..Problem::new(layer, target.clone())
        };
        let problem = match self.memory_limit {
            Some(bytes) => Problem { memory_limit_bytes: Some(bytes), ..problem },
            None => {
                problem.with_memory_proportion(self.memory_proportion.unwrap_or(DEFAULT_MEMORY_PROPORTION))?
            }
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

/// What a stored result says of the weights. The file does not hold the network, so their size is a claim.
#[derive(Deserialize)]
struct Outline {
    weights: Option<Weights>,
    layers: Vec<LayerOutline>,
}

#[derive(Deserialize)]
struct LayerOutline {
    problem: Problem,
}

impl Outline {
    fn verify_weights(&self) -> Result<(), Violation> {
        match self.weights.zip(self.layers.first()) {
            Some((weights, layer)) if weights != Weights::new(weights.bytes, &layer.problem.target) => {
                Err(Violation::new("the figures of `weights` do not follow from its bytes and the target"))
            }
            _ => Ok(()),
        }
    }
}

impl Command for PartitionRequest {
    fn verify(text: &str) -> Result<Verdict, Error> {
        if stored::has_layers(text)? {
            let verdict = stored::layers(text, |problem: &Problem| problem.objective.total())?;
            let outline: Outline = document::json(text)?;
            Ok(verdict.and_then(|summary| outline.verify_weights().map(|()| summary)))
        } else {
            stored::one::<Problem>(text)
        }
    }

    fn result_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<NetworkResult>()
    }

    fn inputs(&self) -> Vec<&Input> {
        self.workload.iter().chain([&self.target]).chain(&self.constraints).collect()
    }

    fn validate(&self) -> Result<(), Error> {
        self.target.require("--target")?;
        let fault = match (&self.workload, self.matmul) {
            (None, None) => "give a workload or --matmul",
            (Some(_), Some(_)) => "a workload cannot be used with --matmul",
            (Some(_), None) if self.groups.is_some() => "--groups cannot be used with a workload",
            (None, Some(_)) if !self.layer.is_empty() => "--layer cannot be used with --matmul",
            _ if self.memory_limit.is_some() && self.memory_proportion.is_some() => {
                "--memory-limit cannot be used with --memory-proportion"
            }
            _ => return Ok(()),
        };
        Err(Error::usage(fault))
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let mut target = Target::load(&self.target)?;
        target.tiles = self.tiles.unwrap_or(target.tiles);
        let constraints = self.constraints.as_ref().map(Constraints::load).transpose()?.unwrap_or_default();
        let Loaded { name, layers, repeats, weight_elements, notes } = self.layers()?;
        let problems =
            layers.into_iter().map(|(name, layer)| Ok((name, self.problem(layer, &target, &constraints)?)));
        let network = Network {
            layers: problems.collect::<Result<_, Error>>()?,
            repeats,
            weight_elements,
            may_relax: self.relax,
        };
        Ok(Box::new(PartitionJob { name, network, notes }))
    }
}

/// At least one layer.
struct Loaded {
    name: String,
    layers: Vec<(String, Convolution)>,
    repeats: Vec<u64>,
    weight_elements: u64,
    notes: Vec<String>,
}

struct PartitionJob {
    name: String,
    network: Network,
    notes: Vec<String>,
}

impl Job for PartitionJob {
    fn engines(&self) -> Vec<Engine> {
        Problem::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let mut result = self.network.solve(engine, budget)?;
        result.layers.summary.notes.extend_from_slice(&self.notes);
        Ok(Box::new(PartitionReport { name: self.name.clone(), result }))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        let problems = self.network.problems(budget)?.into_iter().map(|(_, problem)| problem);
        let one_layer =
            |_| Error::usage("--write-model writes the model of one layer; choose it with --layer NAME");
        let problem = problems.dedup().exactly_one().map_err(one_layer)?;
        problem.validate()?;
        problem.integer_model(budget)
    }
}

struct PartitionReport {
    name: String,
    result: NetworkResult,
}

impl Report for PartitionReport {
    fn summary(&self) -> &Summary {
        &self.result.layers.summary
    }

    fn parts(&self) -> Vec<&Summary> {
        self.result.layers.layers.iter().map(|layer| &layer.summary).collect()
    }

    fn json(&self) -> &dyn Json {
        &self.result
    }

    fn page(&self, medium: Medium) -> Page {
        report::partition::page(&self.name, &self.result, medium)
    }

    fn picture(&self) -> Option<Picture> {
        report::partition::picture(&self.result.layers)
    }
}
