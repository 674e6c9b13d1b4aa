//! A network on an accelerator, and the result for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Metrics, Point};
use crate::map::{self, Hardware, Mapping, Objective, Spatial};
use crate::workload::{Graph, Workload};
use crate::{Error, Summary, place};

/// A network on an accelerator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Problem {
    /// What each layer minimises, unless there is a deadline; latency by default.
    pub objective: Objective,
    /// Which unrollings are tried.
    pub spatial: Spatial,
    /// If set, the network's energy is minimised, and its layers may take this many cycles together.
    pub max_latency: Option<u64>,
    pub(super) layers: Vec<(String, map::Problem)>,
    pub(super) graph: Graph,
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
        let mapping = mapping.unwrap_or(&no_requests);
        let mut notes = workload.notes.clone();
        notes.extend(mapping.unused_requests(&workload.layers, hardware));
        notes.extend(workload.uncosted_note());
        if let Some(cause) = &workload.unknown_shape {
            let count = workload.graph.tensors.iter().filter(|tensor| tensor.shape.is_none()).count();
            notes.push(format!("the memory figures leave out {count} tensor(s) of unknown size: {cause}"));
        }
        Ok(Self {
            objective: Objective::default(),
            spatial,
            max_latency: None,
            layers: map::Problem::for_layers(&workload.layers, hardware, mapping)?,
            graph: workload.graph.clone(),
            notes,
        })
    }

    pub(super) fn layers_for(&self, objective: Objective) -> Vec<(String, map::Problem)> {
        let mut layers = self.layers.clone();
        for (_, layer) in &mut layers {
            (layer.objective, layer.spatial) = (objective, self.spatial);
        }
        layers
    }
}

/// What a check needs beside the problems of the layers and of the arena.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Network {
    /// The deadline, in cycles.
    pub max_latency: Option<u64>,
    pub(crate) graph: Graph,
}

impl Network {
    /// The names of the operators that run, as [`Plan::order`] numbers them.
    pub fn operators(&self) -> impl Iterator<Item = &str> {
        self.graph.operators.iter().map(|operator| operator.name.as_str())
    }
}

/// The decisions that belong to neither a layer nor the arena.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NetworkPlan")]
#[non_exhaustive]
pub struct Plan {
    /// The operators as they run, each by its position in the graph. The arena's times count these steps.
    pub order: Vec<usize>,
}

/// What was found beside the plan. The checker does not vouch for it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "NetworkDetails")]
#[non_exhaustive]
pub struct Details {
    /// Under a deadline, the least latency of any plan found.
    pub least_latency: Option<f64>,
    /// Under a deadline, plans of the network from the fastest to the most frugal: the corners of
    /// the convex hull of its front.
    pub front: Vec<Point>,
}

/// A network with its checked plan and its bound. It is also the JSON result.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "NetworkOutcome")]
#[non_exhaustive]
pub struct Outcome {
    /// The status, objective and bound of the layers together.
    #[serde(flatten)]
    pub summary: Summary,
    /// The checker's figures, if every layer and the arena have a plan. Where a deadline is
    /// missed, they are those of the fastest plan.
    pub metrics: Option<Metrics>,
    /// What was found beside the plan.
    pub details: Details,
    /// The graph and the deadline.
    pub problem: Network,
    /// The execution order.
    pub plan: Plan,
    /// Each layer's mapping, in the file's order.
    pub layers: Vec<crate::Outcome<map::Problem>>,
    /// Where the activations lie. Its status and bound are for the chosen order.
    pub arena: crate::Outcome<place::Problem>,
}
