//! Solves a model under a budget, and distrusts the answer.

use std::ops::{Index, IndexMut};

use super::highs::{self, Raw};
use super::model::{Column, Model};
use crate::Error;
use crate::budget::Budget;

/// A value for every column.
#[derive(Clone, Debug)]
pub(crate) struct Solution(pub(super) Vec<f64>);

impl Solution {
    /// All zeros, to be filled in as a start.
    pub(crate) fn zeros(model: &Model) -> Self {
        Self(vec![0.0; model.column_count()])
    }

    /// Whether a binary column is 1.
    pub(crate) fn is_set(&self, column: Column) -> bool {
        self[column] > 0.5
    }
}

impl Index<Column> for Solution {
    type Output = f64;

    fn index(&self, column: Column) -> &f64 {
        &self.0[column.index()]
    }
}

impl IndexMut<Column> for Solution {
    fn index_mut(&mut self, column: Column) -> &mut f64 {
        &mut self.0[column.index()]
    }
}

/// What differs between models. The gap is always zero and HiGHS always has one thread.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// A complete solution, which must satisfy the model.
    pub(crate) start: Option<Solution>,
    pub(crate) presolve: bool,
    /// How far a binary or a row may be off. A big-M row leaks M times this.
    pub(crate) tolerance: f64,
    /// Stop once the bound is this close to the solution, in the objective's units. Just under 1
    /// suits a whole-number objective that HiGHS cannot recognise as one.
    pub(crate) absolute_gap: f64,
    /// Stop at the first solution whose objective is at most this.
    pub(crate) target: Option<f64>,
    /// Whether the model's numbers are in the range, found by experiment for its kind of model, in
    /// which HiGHS's bound and its `Infeasible` hold. Outside it they are only hints.
    pub(crate) is_trusted: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            start: None,
            presolve: true,
            tolerance: 1e-9,
            absolute_gap: 0.0,
            target: None,
            is_trusted: false,
        }
    }
}

/// How HiGHS ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The search tree is closed. Only the bound says what that proves.
    Solved,
    Infeasible,
    /// A limit was met, or HiGHS could not be trusted.
    Stopped,
}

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

/// HiGHS returns 216.0000000000001 for 216, so a bare ceiling would be a false bound.
fn rounding_slack(value: f64) -> f64 {
    1e-6 + 1e-9 * value.abs()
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
