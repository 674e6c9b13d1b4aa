//! Solves a model under a budget, and distrusts the answer.

use super::highs::{self, Raw, Verdict};
use super::model::Model;
use super::settings::{Settings, Solution};
use crate::budget::Budget;
use crate::{Error, tolerance};

/// What HiGHS found. Values include the model's constant.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub(crate) verdict: Verdict,
    pub(crate) solution: Option<Solution>,
    /// The dual bound without the constant, which would swamp its rounding slack.
    raw_bound: Option<f64>,
    constant: f64,
    is_trusted: bool,
}

fn rounding_slack(value: f64) -> f64 {
    tolerance::HIGHS_BOUND_ABSOLUTE + tolerance::HIGHS_BOUND_RELATIVE * value.abs()
}

impl Answer {
    /// See [`Settings::is_trusted`].
    pub(crate) fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// A lower bound on a real objective, as inexact as HiGHS's tolerances.
    pub(crate) fn bound(&self) -> Option<f64> {
        self.raw_bound.map(|bound| bound + self.constant)
    }

    /// A lower bound on an objective that is a whole number at every solution.
    pub(crate) fn whole_bound(&self) -> Option<u64> {
        self.raw_bound.map(|bound| (bound - rounding_slack(bound) + self.constant).ceil() as u64)
    }
}

impl Model {
    /// Solves the model. Nodes count as work, and the call returns when the budget is spent.
    ///
    /// Fails if the model is too large or has numbers that HiGHS would misread.
    pub(crate) fn solve(&self, settings: &Settings, budget: &Budget) -> Result<Answer, Error> {
        self.validate()?;
        let mut settings = settings.clone();
        // HiGHS would ignore a bad start in silence, and it could not expose a false bound.
        if let Some(broken) = settings.start.as_ref().and_then(|start| self.violated_by(&start.0)) {
            debug_assert!(false, "the start solution violates `{broken}`");
            settings.start = None;
        }
        let mut raw = self.run(&settings, false, budget)?;
        if self.contradicts_start(&raw, &settings) {
            raw = self.run(&settings, true, budget)?;
        }
        if self.contradicts_start(&raw, &settings) {
            raw = Raw::stopped();
        }
        let solution = raw.values.map(Solution).or(settings.start);
        let cost = solution.as_ref().map(|solution| self.cost_of(&solution.0));
        Ok(Answer {
            verdict: raw.verdict,
            solution,
            raw_bound: raw.bound.map(|bound| bound.min(cost.unwrap_or(bound))),
            constant: self.constant,
            is_trusted: settings.is_trusted,
        })
    }

    fn run(&self, settings: &Settings, second_opinion: bool, budget: &Budget) -> Result<Raw, Error> {
        if self.variables.iter().any(|variable| variable.lower > variable.upper) {
            return Ok(Raw::infeasible());
        }
        // HiGHS reports a model without columns as empty, whatever its rows say.
        if self.variables.is_empty() {
            return Ok(match self.violated_by(&[]) {
                Some(_) => Raw::infeasible(),
                None => {
                    Raw { verdict: Verdict::Solved, values: Some(Vec::new()), bound: Some(0.0), nodes: 0 }
                }
            });
        }
        if budget.is_spent() {
            return Ok(Raw::stopped());
        }
        let raw = highs::solve(self, settings, second_opinion, budget)?;
        budget.spend(raw.nodes.max(1));
        Ok(raw)
    }

    fn contradicts_start(&self, raw: &Raw, settings: &Settings) -> bool {
        settings.start.as_ref().is_some_and(|start| {
            let cost = self.cost_of(&start.0);
            raw.verdict == Verdict::Infeasible
                || raw.bound.is_some_and(|bound| bound > cost + rounding_slack(cost))
        })
    }
}
