//! Checks a result that was read back: the plan, its cost and any bound by formula. Other bounds are
//! only claimed, since repeating them takes a solver.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::layers::Total;
use super::planner::{Solver, assess};
use crate::budget::Budget;
use crate::{BoundBy, Cost, Engine, Options, Planner, Status, Summary, Violation, tolerance};

/// The summary of a result that passed, or why it failed.
pub(crate) type Verdict = Result<Summary, Violation>;

/// An [`Outcome`](crate::Outcome) as a file holds it.
#[derive(Deserialize)]
#[serde(bound = "")]
pub(crate) struct Stored<P: Planner> {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    /// Untyped, so that a result still opens when a later version has more metrics.
    #[serde(default)]
    metrics: Value,
    pub(crate) problem: P,
    pub(crate) plan: Option<P::Plan>,
    layers: Option<IgnoredAny>,
    arena: Option<IgnoredAny>,
}

impl<P: Solver> Stored<P> {
    /// Returns the checker's figures, if there is a plan.
    pub(crate) fn verify(&self) -> Result<Option<P::Metrics>, Violation> {
        self.problem.validate().map_err(|error| error.in_field("problem"))?;
        refuse_unchecked([("layers", self.layers), ("arena", self.arena)])?;
        verify_figures("planner", &self.summary.planner.as_str().into(), &P::NAME)?;
        verify_figures("unit", &self.summary.unit.as_str().into(), &self.problem.unit())?;
        let checked = self.plan.as_ref().map(|plan| self.problem.check(plan)).transpose()?;
        verify_claims(&self.summary, checked.as_ref().map(|checked| checked.objective))?;
        let metrics = checked.map(|checked| checked.metrics);
        if let Some(metrics) = &metrics {
            verify_figures("metrics", &self.metrics, metrics)?;
        }
        verify_formula(&self.summary, &self.problem, self.plan.as_ref())?;
        Ok(metrics)
    }
}

/// Fails if a result has a part of another kind of result, which a reader would take as checked.
pub(crate) fn refuse_unchecked<'a>(
    fields: impl IntoIterator<Item = (&'a str, Option<IgnoredAny>)>,
) -> Result<(), Violation> {
    match fields.into_iter().find(|(_, value)| value.is_some()) {
        Some((field, _)) => {
            Err(Violation::new(format_args!("`{field}` has no place in this kind of result")))
        }
        None => Ok(()),
    }
}

/// Works the formulas out again, if the summary credits its bound or its conflict to one.
pub(crate) fn verify_formula<P: Solver>(
    summary: &Summary,
    problem: &P,
    plan: Option<&P::Plan>,
) -> Result<(), Violation> {
    if summary.bound_by != Some(BoundBy::Formula) {
        return Ok(());
    }
    let budget = Budget::new(&Options::default().with_threads(1).with_time_limit(Duration::MAX));
    let found = assess(problem.clone(), Engine::Auto, &budget, |run| {
        if let Some(plan) = plan {
            run.offer(plan.clone());
        }
        P::apply_formulas(run)
    })?;
    let found = found.summary;
    match (summary.status, summary.lower_bound) {
        _ if found.status == Status::Infeasible => Ok(()),
        (Status::Infeasible, _) => {
            Err(Violation::new("it is called infeasible by a formula, but no formula shows that"))
        }
        (_, Some(claimed)) => {
            let bound = found.lower_bound.unwrap_or(Cost::Whole(0));
            if claimed.exceeds(bound) {
                return Err(Violation::new(format_args!(
                    "the lower bound {claimed} is credited to a formula, but the formulas give {bound}"
                )));
            }
            Ok(())
        }
        (_, None) => Ok(()),
    }
}

/// [`Layers`](crate::Layers) as a file holds them.
#[derive(Deserialize)]
#[serde(bound = "")]
pub(crate) struct StoredLayers<P: Planner> {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    pub(crate) layers: Vec<Stored<P>>,
    problem: Option<IgnoredAny>,
    plan: Option<IgnoredAny>,
    arena: Option<IgnoredAny>,
}

impl<P: Solver> StoredLayers<P> {
    /// Checks each layer and the totals, and returns the checker's figures by layer.
    pub(crate) fn verify(&self, total: Total) -> Result<Vec<Option<P::Metrics>>, Violation> {
        refuse_unchecked([("problem", self.problem), ("plan", self.plan), ("arena", self.arena)])?;
        let metrics = verify_each(&self.layers)?;
        verify_total(&self.summary, &self.layers, total)?;
        Ok(metrics)
    }
}

pub(crate) fn verify_each<P: Solver>(layers: &[Stored<P>]) -> Result<Vec<Option<P::Metrics>>, Violation> {
    let verify = |layer: &Stored<P>| {
        let name = layer.summary.name.as_deref().unwrap_or_default();
        layer.verify().map_err(|fault| fault.within(format_args!("layer {name}")))
    };
    layers.iter().map(verify).collect()
}

/// Checks that `summary` is the total of the layers.
pub(crate) fn verify_total<P: Planner>(
    summary: &Summary,
    layers: &[Stored<P>],
    total: Total,
) -> Result<(), Violation> {
    let summaries: Vec<_> = layers.iter().map(|layer| &layer.summary).collect();
    let no_layers = || Violation::new("the result has no layers");
    let expected = total.summarise(&summaries).ok_or_else(no_layers)?;
    verify_figures("objective", &stored_figure(summary.objective), &expected.objective)?;
    verify_figures("lower_bound", &stored_figure(summary.lower_bound), &expected.lower_bound)?;
    verify_figures("bound_by", &serde_json::json!(summary.bound_by), &expected.bound_by)?;
    summaries
        .iter()
        .try_for_each(|layer| verify_figures("unit", &summary.unit.as_str().into(), &layer.unit))?;
    verify_status(summary.status, expected.status)
}

/// Checks a summary's objective, bound and status against the checker's objective.
pub(crate) fn verify_claims(summary: &Summary, objective: Option<Cost>) -> Result<(), Violation> {
    verify_figures("objective", &stored_figure(summary.objective), &objective)?;
    if let (Some(bound), Some(objective)) = (summary.lower_bound, objective) {
        let is_above = match objective {
            Cost::Whole(_) => bound > objective,
            Cost::Real(_) => bound.exceeds(objective),
        };
        if is_above {
            return Err(Violation::new(format_args!(
                "the lower bound {bound} is above the checked objective {objective}"
            )));
        }
    }
    let has_claim = summary.lower_bound.is_some() || summary.status == Status::Infeasible;
    if has_claim && summary.bound_by.is_none() {
        return Err(Violation::new("bound_by does not say what proved the bound or the conflict"));
    }
    match (summary.status, objective) {
        (Status::Infeasible, None) => Ok(()),
        (status, _) => verify_status(status, Status::derive(objective, summary.lower_bound)),
    }
}

fn verify_status(stored: Status, derived: Status) -> Result<(), Violation> {
    if stored == derived {
        return Ok(());
    }
    Err(Violation::new(format_args!("the status is {stored}, but the plan and the bound make it {derived}")))
}

fn stored_figure(cost: Option<Cost>) -> Value {
    serde_json::json!(cost)
}

/// Checks each stored figure against the checker's. The checker may have more fields.
pub(crate) fn verify_figures(
    field: &str,
    stored: &Value,
    checked: &impl serde::Serialize,
) -> Result<(), Violation> {
    compare(field, stored, &serde_json::to_value(checked).map_err(Violation::new)?)
}

fn compare(field: &str, stored: &Value, checked: &Value) -> Result<(), Violation> {
    let is_equal = match (stored, checked) {
        (Value::Object(stored), Value::Object(checked)) => {
            return stored.iter().try_for_each(|(key, value)| {
                compare(&format!("{field}.{key}"), value, checked.get(key).unwrap_or(&Value::Null))
            });
        }
        (Value::Array(stored), Value::Array(checked)) if stored.len() == checked.len() => {
            let mut pairs = stored.iter().zip(checked).enumerate();
            return pairs.try_for_each(|(index, (a, b))| compare(&format!("{field}[{index}]"), a, b));
        }
        (Value::Number(a), Value::Number(b)) if b.is_f64() => approx::relative_eq!(
            a.as_f64().unwrap_or(f64::NAN),
            b.as_f64().unwrap_or(f64::NAN),
            epsilon = 0.0,
            max_relative = tolerance::STORED_FIGURE
        ),
        (Value::Number(a), Value::Number(b)) if a.is_f64() => a.as_f64() == b.as_f64(),
        _ => stored == checked,
    };
    if is_equal {
        return Ok(());
    }
    let (stored, checked) = (stored.to_string(), checked.to_string());
    Err(Violation::new(format_args!(
        "{field} is {stored:.200} in the file, but the checker finds {checked:.200}"
    )))
}
