//! A network on an accelerator, what is left open, and the plan.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::driver::layers::equal_layers;
use crate::map::{self, Hardware, MapSettings, Mapping, Objective, Spatial};
use crate::names::display_as_in_json;
use crate::place::{self, Share};
use crate::workload::{Graph, Workload};
use crate::{Error, Planner};

/// Layers in a group.
const FUSE_DEPTHS: std::ops::RangeInclusive<usize> = 2..=4;
const GREATEST_SLACK_PERCENT: f64 = 1e6;

/// Which operators have a cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Operators {
    /// Softmax, norms, activations, additions and copies too
    #[default]
    All,
    /// Only convolutions and matrix products, as in `map`
    Products,
}

/// What may stay on chip between layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fuse {
    /// Nothing: every activation goes to the top memory and comes back
    None,
    /// Whole activations
    #[default]
    Tensors,
    /// Those too, and the bands of chains of layers that run band by band
    Tiles,
}

display_as_in_json!(Operators, Fuse);

/// A network on an accelerator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Problem {
    /// What the network minimises, unless there is a deadline or a slack; latency by default.
    pub objective: Objective,
    /// Which unrollings are tried.
    pub spatial: Spatial,
    /// If set, the network's energy is minimised, and it may take this many cycles.
    pub max_latency: Option<u64>,
    /// If set, the network's energy is minimised, and it may take this many percent more cycles than
    /// its fastest plan.
    pub slack: Option<f64>,
    /// Which operators have a cost; all by default.
    pub operators: Operators,
    /// What may stay on chip between layers; whole tensors by default.
    pub fuse: Fuse,
    /// The most layers that run band by band together, from 2 to 4; 4 by default.
    pub fuse_depth: usize,
    /// Which tensors may share bytes in the arena; none by default.
    pub share: Share,
    /// How layers are timed, and which of their mappings are searched.
    pub mappings: MapSettings,
    layers: Vec<(String, map::Problem)>,
    graph: Graph,
    pub(super) notes: Vec<String>,
}

impl Problem {
    /// Least latency, with the unrollings of `mapping` or, without one, with spatial search.
    ///
    /// # Errors
    /// If the workload has no layer, or the mapping has no entry for one.
    pub fn new(workload: &Workload, hardware: &Hardware, mapping: Option<&Mapping>) -> Result<Self, Error> {
        if workload.layers.is_empty() {
            return Err(Error::input("there is no convolution or matmul to plan"));
        }
        let spatial = if mapping.is_some() { Spatial::Given } else { Spatial::Search };
        let no_requests = Mapping::default();
        let (mapping, file_notes) = mapping.unwrap_or(&no_requests).for_network(&workload.layers, hardware);
        let mut notes = [&workload.notes[..], &file_notes].concat();
        if let Some(cause) = &workload.unknown_shape {
            let count = workload.graph.tensors.iter().filter(|tensor| tensor.shape.is_none()).count();
            notes.push(format!("the memory figures leave out {count} tensor(s) of unknown size: {cause}"));
        }
        Ok(Self {
            objective: Objective::default(),
            spatial,
            max_latency: None,
            slack: None,
            operators: Operators::default(),
            fuse: Fuse::default(),
            fuse_depth: *FUSE_DEPTHS.end(),
            share: Share::None,
            mappings: MapSettings::default(),
            layers: map::Problem::for_layers(&workload.layers, hardware, &mapping)?,
            graph: workload.graph.clone(),
            notes,
        })
    }

    /// The problem as it is solved and stored.
    pub(super) fn network(&self) -> Result<Network, Error> {
        if self.max_latency.is_some() && self.slack.is_some() {
            return Err(Error::usage("give --max-latency or --slack, not both"));
        }
        let mut network = Network {
            max_latency: self.max_latency,
            slack: self.slack,
            operators: self.operators,
            fuse: self.fuse,
            fuse_depth: self.fuse_depth,
            share: self.share,
            hardware: None,
            distinct_layers: Vec::new(),
            layers: Vec::new(),
            graph: self.graph.clone(),
        };
        network.set_layers(self.layers.iter().map(|(_, layer)| layer))?;
        let objective = if network.has_deadline() { Objective::Energy } else { self.objective };
        for layer in &mut network.distinct_layers {
            layer.objective = objective;
            layer.spatial = self.spatial;
            self.mappings.apply(layer)?;
        }
        Ok(network)
    }
}

/// The problem as a result stores it: all that is needed to check a plan.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Network {
    /// The deadline, in cycles. With a slack, it is the one that followed from the fastest plan.
    pub max_latency: Option<u64>,
    /// By how many percent the deadline lies above the latency of the fastest plan.
    #[serde(default)]
    pub slack: Option<f64>,
    /// Which operators have a cost; `products` if absent.
    #[serde(default = "only_products")]
    pub operators: Operators,
    /// What may stay on chip; `none` if absent.
    #[serde(default = "no_fusion")]
    pub fuse: Fuse,
    /// The most layers in a group.
    #[serde(default = "greatest_depth")]
    pub fuse_depth: usize,
    /// Which tensors may share bytes in the arena; `none` if absent.
    #[serde(default)]
    pub share: Share,
    /// The whole accelerator. Version 0.1.0 stored neither this nor the next two.
    #[serde(default)]
    pub(crate) hardware: Option<Arc<Hardware>>,
    /// Whole layers on the whole accelerator, with the network's objective.
    #[serde(default)]
    pub(crate) distinct_layers: Vec<map::Problem>,
    /// By layer, its position among the distinct ones.
    #[serde(default)]
    pub(crate) layers: Vec<usize>,
    pub(crate) graph: Graph,
}

fn only_products() -> Operators {
    Operators::Products
}

fn no_fusion() -> Fuse {
    Fuse::None
}

fn greatest_depth() -> usize {
    *FUSE_DEPTHS.end()
}

impl Network {
    /// The names of the operators that run, as [`Plan::order`] numbers them.
    pub fn operators(&self) -> impl Iterator<Item = &str> {
        self.graph.operators.iter().map(|operator| operator.name.as_str())
    }

    /// The names of the tensors, as [`Kept::tensor`] numbers them.
    pub fn tensors(&self) -> impl Iterator<Item = &str> {
        self.graph.tensors.iter().map(|tensor| tensor.name.as_str())
    }

    /// The whole accelerator.
    pub fn hardware(&self) -> &Hardware {
        &self.distinct_layers[0].hardware
    }

    /// What is minimised. Under a deadline or a slack it is energy.
    pub fn objective(&self) -> Objective {
        self.distinct_layers[0].objective
    }

    pub(super) fn has_deadline(&self) -> bool {
        self.max_latency.is_some() || self.slack.is_some()
    }

    /// The deadline, if the fastest plan takes this many cycles.
    pub(super) fn deadline(&self, least_latency: Option<f64>) -> Option<u64> {
        let with_slack = |(percent, least): (f64, f64)| {
            let cycles = least + least * percent / 100.0;
            cycles.floor().max(least.ceil()) as u64
        };
        self.slack.zip(least_latency).map(with_slack).or(self.max_latency)
    }

    /// The whole layer at this position.
    pub(super) fn layer(&self, position: usize) -> &map::Problem {
        &self.distinct_layers[self.layers[position]]
    }

    pub(super) fn set_layers<'a>(
        &mut self,
        layers: impl Iterator<Item = &'a map::Problem>,
    ) -> Result<(), Error> {
        let layers = layers.collect_vec();
        self.hardware = layers.first().map(|layer| layer.hardware.clone());
        self.layers = vec![0; layers.len()];
        self.distinct_layers.clear();
        for positions in equal_layers(layers.iter().copied())? {
            for &position in &positions {
                self.layers[position] = self.distinct_layers.len();
            }
            self.distinct_layers.push(layers[positions[0]].clone());
        }
        Ok(())
    }

    /// All but the graph's dependencies, which its dataflow checks.
    pub(super) fn validate_parts(&self) -> Result<(), Error> {
        if !FUSE_DEPTHS.contains(&self.fuse_depth) {
            let (least, most) = FUSE_DEPTHS.into_inner();
            return Err(Error::usage(format_args!("--fuse-depth must be from {least} to {most}")));
        }
        if self.share == Share::Overlap {
            return Err(Error::usage("--share overlap is for .tflite models in `place`"));
        }
        if self.slack.is_some_and(|percent| !(0.0..=GREATEST_SLACK_PERCENT).contains(&percent)) {
            return Err(Error::usage(format_args!("--slack must be from 0 to {GREATEST_SLACK_PERCENT}")));
        }
        let in_graph = self.graph.operators.iter().filter_map(|operator| operator.layer).sorted();
        let is_listed = |&shape: &usize| shape < self.distinct_layers.len();
        if self.layers.is_empty() || in_graph.ne(0..self.layers.len()) || !self.layers.iter().all(is_listed) {
            return Err(Error::input("the layers are not those of the graph"));
        }
        self.distinct_layers.iter().try_for_each(Planner::validate)?;
        let hardware = self.distinct_layers.iter().map(|layer| Some(&layer.hardware));
        let as_text = hardware.chain([self.hardware.as_ref()]).map(|it| serde_json::to_string(&it).ok());
        if !as_text.into_iter().all_equal() || !self.distinct_layers.iter().map(|it| it.objective).all_equal()
        {
            return Err(Error::input("the layers differ in their hardware or their objective"));
        }
        if self.has_deadline() && self.objective() != Objective::Energy {
            return Err(Error::input("under a deadline the objective is energy"));
        }
        Ok(())
    }
}

/// The decisions that belong to neither a layer nor the arena.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NetworkPlan")]
#[non_exhaustive]
pub struct Plan {
    /// The operators as they run, each by its position in the graph. The arena's times count these steps.
    pub order: Vec<usize>,
    /// The whole tensors that stay on chip.
    #[serde(default)]
    pub kept: Vec<Kept>,
    /// The chains of layers that run band by band.
    #[serde(default)]
    pub groups: Vec<Group>,
}

/// A tensor that stays in the keep memory from the step that writes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "KeptTensor")]
#[non_exhaustive]
pub struct Kept {
    /// Its position in the graph.
    pub tensor: usize,
    /// The step of the last operator that reads it there.
    pub until: usize,
    /// Whether it is also copied to the top memory.
    pub spilled: bool,
    /// In bytes from the start of the keep memory.
    pub offset: u64,
}

/// Successive layers that are cut into bands. Each band runs all the layers in turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FusedGroup")]
#[non_exhaustive]
pub struct Group {
    /// The layers' operators and those between them, by their positions in the graph.
    pub operators: Vec<usize>,
    /// By dimension, the number of parts.
    pub bands: IndexMap<String, u64>,
    /// Whether the weights that all bands share are loaded once, and stay on chip.
    pub weights_held: bool,
}

/// Every decision: a [`Plan`] with the layers' mappings and the arena's offsets.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NetworkWholePlan")]
#[non_exhaustive]
pub struct WholePlan {
    /// The order, and what stays on chip.
    pub plan: Plan,
    /// By layer, in the file's order.
    pub mappings: Vec<map::Plan>,
    /// The offsets of the arena's buffers.
    pub arena: place::Plan,
    /// With a slack, the cycles of the fastest plan, from which the deadline follows.
    pub least_latency: Option<f64>,
}
