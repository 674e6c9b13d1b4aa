//! A problem, and the checker of its plans.

use std::fmt::Debug;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Cost, Engine, Error, Violation};

/// Keeps [`Planner`] to this crate, so that it can grow.
pub trait Sealed {
    /// The planner's engines, `auto` first.
    fn engine_list() -> Vec<Engine>;
}

/// A problem that tileplan can solve, and the checker of its plans.
pub trait Planner:
    Sealed + Clone + Debug + Send + Sync + Serialize + DeserializeOwned + JsonSchema + 'static
{
    /// The decisions.
    type Plan: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + JsonSchema;
    /// The checker's figures for a plan.
    type Metrics: Clone + Debug + Send + Sync + Serialize + JsonSchema;
    /// What engines find beside the plan.
    type Details: Clone + Debug + Default + Send + Sync + Serialize + JsonSchema;

    /// The planner's command name.
    const NAME: &'static str;

    /// Refuses a problem that is malformed or past a limit.
    ///
    /// # Errors
    /// With the field at fault.
    fn validate(&self) -> Result<(), Error>;

    /// Checks a plan for a valid problem and costs it, from the definitions and without any engine.
    ///
    /// # Errors
    /// With the rule that the plan breaks.
    fn check(&self, plan: &Self::Plan) -> Result<Checked<Self::Metrics>, Violation>;

    /// The planner's engines, `auto` first.
    fn engines() -> Vec<Engine> {
        Self::engine_list()
    }
}

/// The checker's word on a valid plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked<M> {
    /// The plan's cost.
    pub objective: Cost,
    /// Its other figures.
    pub metrics: M,
    /// Decides between plans of equal objective; less is better.
    pub(crate) tie_break: Cost,
}

impl<M> Checked<M> {
    pub(crate) fn new(objective: impl Into<Cost>, metrics: M) -> Self {
        Self { objective: objective.into(), metrics, tie_break: Cost::Whole(0) }
    }

    pub(crate) fn ties_by(self, second_objective: impl Into<Cost>) -> Self {
        let tie_break = second_objective.into();
        Self { tie_break, ..self }
    }
}
