//! The figures of a result. All times are the model's, not a machine's.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::choices::Total;
use super::grid::Grid;

/// The times of one layout with one transport.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "SolveTimes")]
#[non_exhaustive]
pub struct Times {
    /// The busiest rank's compute, summed over levels.
    pub gemv_s: f64,
    /// The busiest rank's communication, summed over levels.
    pub comm_s: f64,
    /// Compute and communication together.
    pub no_overlap_s: f64,
    /// The longer of compute and communication, summed over levels.
    pub overlap_s: f64,
    /// All communication, one supernode after another.
    pub seq_comm_s: f64,
    /// Levels whose compute is longer than their communication.
    pub gemv_levels: usize,
    /// The other levels.
    pub comm_levels: usize,
}

impl Times {
    pub(crate) fn total_s(&self, total: Total) -> f64 {
        match total {
            Total::NoOverlap => self.no_overlap_s,
            Total::Overlap => self.overlap_s,
        }
    }
}

/// The checker's figures for a plan.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "CriticalPathMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// Block rows, and block columns.
    pub supernodes: usize,
    /// Blocks, counted in each solve.
    pub dag_nodes: usize,
    /// Blocks on a longest chain.
    pub dag_levels: usize,
    /// With the plan's transport.
    #[serde(flatten)]
    pub times: Times,
    /// With both solves, the forward one's part of the objective.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forward_s: Option<f64>,
    /// With both solves, the backward one's part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backward_s: Option<f64>,
    /// The time with every block on one rank.
    pub one_rank_s: f64,
    /// Messages down the columns.
    pub bcast_messages: u64,
    /// Messages along the rows.
    pub reduce_messages: u64,
    /// Messages by their size in words.
    pub histogram: BTreeMap<u64, u64>,
    /// The times of the plan's layout with each allowed transport.
    pub transports: IndexMap<String, Times>,
    /// One block of each level as `[col, row]`, each waiting for the one before. No other such
    /// chain has more work. With both solves, it is the forward chain and then the backward one.
    pub longest_chain: Vec<[u32; 2]>,
}

/// What the engines priced beside the plan.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "CriticalPathDetails")]
#[non_exhaustive]
pub struct Details {
    /// The block-cyclic layout of each grid that was priced in time.
    pub cyclic: Vec<CyclicTime>,
}

/// A grid's block-cyclic layout with its best transport.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CyclicTime {
    /// The grid.
    pub grid: Grid,
    /// The transport's name.
    pub transport: String,
    /// The problem's total.
    pub total_s: f64,
}
