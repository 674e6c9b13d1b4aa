//! The result for a network.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::metrics::Metrics;
use super::problem::{Network, Plan};
use crate::{Stop, Summary, map, place};

/// A latency with an energy, of a layer or of a network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NetworkPoint")]
#[non_exhaustive]
pub struct Point {
    /// In cycles.
    pub latency: f64,
    /// In the hardware file's unit.
    pub energy: f64,
}

impl Point {
    /// The energy, with each cycle counted as `multiplier` more.
    pub(super) fn lagrangian(self, multiplier: f64) -> f64 {
        self.energy + multiplier * self.latency
    }

    /// This, and then `runs` runs of `other`.
    pub(super) fn plus(self, other: Self, runs: f64) -> Self {
        Self { latency: self.latency + runs * other.latency, energy: self.energy + runs * other.energy }
    }
}

/// What was found beside the plan. The checker does not vouch for it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "NetworkDetails")]
#[non_exhaustive]
pub struct Details {
    /// Under a deadline or a slack, the least latency of any plan found.
    pub least_latency: Option<f64>,
    /// Under a deadline or a slack, plans of the network from the fastest to the most frugal: corners
    /// of the convex hull of those found.
    pub front: Vec<Point>,
    /// Under a deadline or a slack, the energy per cycle that gave the greatest Lagrangian bound.
    pub multiplier: Option<f64>,
    /// If the plan has anything on chip, the best plan found that has not.
    pub unfused: Option<Point>,
    /// If the plan is the fastest and 1% more cycles would save much energy, a plan that does.
    pub with_slack: Option<Point>,
    /// The results that the plan is made of.
    #[serde(skip)]
    pub(super) parts: Option<Parts>,
}

/// What a result shows beside its summary. Without a valid plan it is the nearest that was found.
#[derive(Clone, Debug)]
pub(super) struct Parts {
    pub(super) plan: Plan,
    pub(super) layers: Vec<crate::Outcome<map::Problem>>,
    pub(super) arena: crate::Outcome<place::Problem>,
    pub(super) metrics: Option<Metrics>,
    /// The limit that a layer's search met. Each has a share of the time, and a work limit of its own.
    pub(super) stopped_by: Option<Stop>,
}

/// A network with its checked plan and its bound. It is also the JSON result.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "NetworkOutcome")]
#[non_exhaustive]
pub struct Outcome {
    /// The network's status, objective and bound.
    #[serde(flatten)]
    pub summary: Summary,
    /// The checker's figures, if every layer and the arena have a plan. Where a deadline is
    /// missed, they are those of the fastest plan.
    pub metrics: Option<Metrics>,
    /// What was found beside the plan.
    pub details: Details,
    /// The graph, the layers, the hardware and the settings.
    pub problem: Network,
    /// The execution order, and what stays on chip.
    pub plan: Plan,
    /// Each layer's mapping, in the file's order. Its problem has the hardware as the plan leaves it
    /// to the layer, and in a group it is that of one band.
    pub layers: Vec<crate::Outcome<map::Problem>>,
    /// Where the activations lie in the top memory. Its status and bound are for the chosen plan.
    pub arena: crate::Outcome<place::Problem>,
}
