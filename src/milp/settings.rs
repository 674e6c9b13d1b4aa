//! What a solve starts from, and how it differs between models.

use std::ops::{Index, IndexMut};

use super::model::{Column, Model};
use crate::tolerance;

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
            tolerance: tolerance::HIGHS_FEASIBILITY,
            absolute_gap: 0.0,
            target: None,
            is_trusted: false,
        }
    }
}
