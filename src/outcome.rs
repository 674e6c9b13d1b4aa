//! What a run returns. These types are also the JSON result, format 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::display_as_in_json;
use crate::{Cost, Engine, Error, Planner};

/// The version of the JSON result that this release writes.
pub(crate) const FORMAT: u32 = 1;

/// Refuses a stored result or record that a later release wrote.
pub(crate) fn require_known_format(format: u32) -> Result<(), Error> {
    if format == FORMAT {
        return Ok(());
    }
    let message = format!("this version reads format {FORMAT}, not {format}; use a later tileplan");
    Err(Error::input(message).in_field("format"))
}

/// What is known of a problem after a run. It is derived, never claimed by an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// The bound meets the checked objective.
    Optimal,
    /// There is a checked plan, and a gap.
    Feasible,
    /// No plan was found, and none was ruled out.
    Unknown,
    /// It is proved that no plan exists.
    Infeasible,
}

impl Status {
    /// The status of a problem that is not proved infeasible.
    pub(crate) fn derive(objective: Option<Cost>, lower_bound: Option<Cost>) -> Self {
        match (objective, lower_bound) {
            (Some(objective), Some(bound)) if bound.matches(objective) => Self::Optimal,
            (Some(_), _) => Self::Feasible,
            (None, _) => Self::Unknown,
        }
    }
}

/// What proved the bound, or the infeasibility. Ordered from the plainest argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BoundBy {
    /// A closed formula.
    Formula,
    /// Every plan was costed.
    Enumeration,
    /// The native exact search.
    Search,
    /// HiGHS, in floating point and without a certificate.
    Milp,
}

/// The limit that ended a run before it had a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// The limit in nodes or moves.
    WorkLimit,
    /// The time limit.
    TimeLimit,
    /// Ctrl-C, or an [`Interrupt`](crate::Interrupt).
    Interrupt,
}

display_as_in_json!(Status, BoundBy, Stop);

/// The part of a result that is the same for every planner.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    /// The version of the result format.
    pub format: u32,
    /// The planner's command name.
    pub planner: String,
    /// The layer's name, in a result that is one of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// How often the layer runs, if more than once. Its own figures are for one run, and the
    /// network's totals count them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<u64>,
    /// The engine that was asked for.
    pub engine: Engine,
    /// What is known.
    pub status: Status,
    /// The checker's cost of the plan.
    pub objective: Option<Cost>,
    /// No plan in the planner's whole search space costs less.
    pub lower_bound: Option<Cost>,
    /// The unit of the objective and the bound.
    pub unit: String,
    /// What proved the bound, or the infeasibility.
    pub bound_by: Option<BoundBy>,
    /// The conflict, if the problem is infeasible.
    pub reason: Option<String>,
    /// Wall time of the run.
    pub seconds: f64,
    /// Nodes or moves, as the work limit counts them.
    #[serde(default)]
    pub work: u64,
    /// The limit that ended the run before it had a proof.
    pub stopped_by: Option<Stop>,
    /// What else the user should know.
    #[serde(default)]
    pub notes: Vec<String>,
}

impl Summary {
    /// How often the layer runs.
    pub fn runs(&self) -> u64 {
        self.repeats.unwrap_or(1)
    }

    /// (objective - bound) / objective: the most that a better plan could save.
    pub fn gap(&self) -> Option<f64> {
        let (objective, bound) = (self.objective?, self.lower_bound?);
        Some(if bound.matches(objective) { 0.0 } else { 1.0 - bound.as_f64() / objective.as_f64() })
    }
}

/// A problem with its checked plan and its bound.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(bound = "")]
#[schemars(bound = "P: Planner", rename = "{P}Outcome")]
#[non_exhaustive]
pub struct Outcome<P: Planner> {
    /// Status, objective and bound.
    #[serde(flatten)]
    pub summary: Summary,
    /// The checker's figures for the plan.
    pub metrics: Option<P::Metrics>,
    /// What the engines found beside the plan. The checker does not vouch for it.
    pub details: P::Details,
    /// All that is needed to check the plan again.
    pub problem: P,
    /// The best plan found. It has passed the checker.
    pub plan: Option<P::Plan>,
}

/// How results for one problem contradict each other. Engines agree when there is nothing to say.
pub(crate) fn disagreements(results: &[&Summary]) -> Vec<String> {
    let pairs = results.iter().flat_map(|claim| results.iter().map(move |other| (claim, other)));
    let contradiction = |(claim, other): (&&Summary, &&Summary)| {
        let (claimant, finder, found) = (claim.engine, other.engine, other.objective?);
        if claim.status == Status::Infeasible {
            return Some(format!("{claimant} calls infeasible what {finder} solved"));
        }
        // Two optimal results that differ are caught here too.
        let bound = claim.lower_bound.filter(|bound| bound.exceeds(found))?;
        Some(format!("the bound {bound} of {claimant} is above the objective {found} of {finder}"))
    };
    pairs.filter_map(contradiction).collect()
}
