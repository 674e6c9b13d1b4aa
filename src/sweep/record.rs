//! What a sweep found for one chip.

use serde::{Deserialize, Serialize};

use super::space::{Chip, Goal};
use crate::Status;

/// Of all workloads, weighted by their counts, and without leakage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Totals {
    /// In cycles.
    pub(crate) latency: f64,
    pub(crate) energy: f64,
}

/// One workload's plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    /// With which `tileplan plan` asks for it.
    pub(crate) flags: String,
    pub(crate) status: Status,
    pub(crate) latency: f64,
    pub(crate) energy: f64,
    /// On the latency for [`Goal::Latency`], and otherwise on the energy.
    pub(crate) lower_bound: f64,
    pub(crate) utilization: f64,
    pub(crate) dram_bytes: u64,
    /// What limits the most cycles, and how many those are.
    pub(crate) limited_by: String,
    pub(crate) limited_cycles: f64,
    /// Operators that may hold products and are not costed.
    pub(crate) products_left_out: usize,
}

/// A plan for each workload, all for one goal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) goal: Goal,
    pub(crate) runs: Vec<Run>,
    /// The best plan for this goal is no better in either figure.
    pub(crate) bounds: Totals,
}

/// Why a chip has no further plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Obstacle {
    /// A layer or the whole network does not fit, or a deadline cannot be met.
    Infeasible(String),
    /// A limit came before any plan.
    NoPlan(String),
    Error(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub(crate) chip: Chip,
    pub(crate) area: f64,
    pub(crate) clock_mhz: Option<f64>,
    /// From the fastest goal to the most frugal.
    pub(crate) plans: Vec<Plan>,
    /// No plan that is still to be made is better in either figure.
    pub(crate) bounds: Totals,
    pub(crate) obstacle: Option<Obstacle>,
    /// The engine and limits of its runs. A chip that is open is tried again under others.
    pub(crate) effort: String,
    pub(crate) seconds: f64,
}

impl Plan {
    pub(crate) fn is_proved(&self) -> bool {
        self.runs.iter().all(|run| run.status == Status::Optimal)
    }

    /// The most that a better plan could save of any workload's objective.
    pub(crate) fn gap(&self) -> f64 {
        let gap = |run: &Run| {
            1.0 - run.lower_bound / if self.goal == Goal::Latency { run.latency } else { run.energy }
        };
        self.runs.iter().filter(|run| run.status != Status::Optimal).map(gap).fold(0.0, f64::max)
    }
}
