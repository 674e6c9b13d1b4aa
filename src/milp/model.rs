//! A minimisation model with named columns and rows.

use std::fmt::{Display, Write};

use crate::{Error, tolerance};

/// Columns, rows and coefficients together. HiGHS makes no headway on larger models, and its
/// memory would pass a gibibyte.
pub(crate) const MOST_ENTRIES: usize = 4_000_000;
/// HiGHS refuses row coefficients from here up.
const GREATEST_NUMBER: f64 = 1e15;
/// HiGHS drops row coefficients from here down, which would change the model.
const LEAST_COEFFICIENT: f64 = 1e-9;

/// A variable of a [`Model`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Column(u32);

impl Column {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub(super) lower: f64,
    pub(super) upper: f64,
    pub(super) is_integer: bool,
    pub(super) cost: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sense {
    AtMost,
    AtLeast,
    Equal,
}

#[derive(Clone, Copy)]
struct RowEnd {
    terms_end: usize,
    sense: Sense,
    limit: f64,
}

pub(super) struct Row<'a> {
    pub(super) terms: &'a [(Column, f64)],
    pub(super) sense: Sense,
    pub(super) limit: f64,
}

/// Names in one string, since a model may have a million.
#[derive(Clone, Default)]
pub(super) struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    fn push(&mut self, name: impl Display) {
        _ = write!(self.text, "{name}");
        self.ends.push(self.text.len());
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.text[start..end])
    }

    fn get(&self, index: usize) -> &str {
        self.iter().nth(index).unwrap_or_default()
    }
}

/// Minimise the columns' costs plus a constant. Every column has finite bounds.
///
/// Names may hold any text and need not be unique; pass them as `format_args!`.
#[derive(Clone, Default)]
pub(crate) struct Model {
    pub(super) variables: Vec<Variable>,
    pub(super) constant: f64,
    terms: Vec<(Column, f64)>,
    row_ends: Vec<RowEnd>,
    pub(super) column_names: Names,
    pub(super) row_names: Names,
}

impl Model {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn binary(&mut self, name: impl Display) -> Column {
        self.integer(name, 0.0, 1.0)
    }

    pub(crate) fn integer(&mut self, name: impl Display, lower: f64, upper: f64) -> Column {
        let column = self.continuous(name, lower, upper);
        self.variables[column.index()].is_integer = true;
        column
    }

    pub(crate) fn continuous(&mut self, name: impl Display, lower: f64, upper: f64) -> Column {
        self.column_names.push(name);
        self.variables.push(Variable { lower, upper, is_integer: false, cost: 0.0 });
        Column(self.variables.len() as u32 - 1)
    }

    pub(crate) fn set_bounds(&mut self, column: Column, lower: f64, upper: f64) {
        let variable = &mut self.variables[column.index()];
        (variable.lower, variable.upper) = (lower, upper);
    }

    pub(crate) fn set_cost(&mut self, column: Column, cost: f64) {
        self.variables[column.index()].cost = cost;
    }

    /// Adds to the objective. HiGHS never sees the constant, so it costs no precision.
    pub(crate) fn add_constant(&mut self, constant: f64) {
        self.constant += constant;
    }

    pub(crate) fn at_most(
        &mut self,
        name: impl Display,
        terms: impl IntoIterator<Item = (Column, f64)>,
        limit: f64,
    ) {
        self.terms.extend(terms);
        self.end_row(&name, Sense::AtMost, limit);
    }

    pub(crate) fn at_least(
        &mut self,
        name: impl Display,
        terms: impl IntoIterator<Item = (Column, f64)>,
        limit: f64,
    ) {
        self.terms.extend(terms);
        self.end_row(&name, Sense::AtLeast, limit);
    }

    pub(crate) fn equal(
        &mut self,
        name: impl Display,
        terms: impl IntoIterator<Item = (Column, f64)>,
        value: f64,
    ) {
        self.terms.extend(terms);
        self.end_row(&name, Sense::Equal, value);
    }

    /// Adds up the terms of one column and drops zeros.
    fn end_row(&mut self, name: &dyn Display, sense: Sense, limit: f64) {
        let start = self.row_ends.last().map_or(0, |row| row.terms_end);
        let mut terms = self.terms.split_off(start);
        terms.sort_by_key(|&(column, _)| column);
        let merged = terms
            .chunk_by(|a, b| a.0 == b.0)
            .map(|run| (run[0].0, run.iter().map(|&(_, factor)| factor).sum::<f64>()));
        self.terms.extend(merged.filter(|&(_, factor)| factor != 0.0));
        self.row_names.push(name);
        self.row_ends.push(RowEnd { terms_end: self.terms.len(), sense, limit });
    }

    pub(crate) fn column_count(&self) -> usize {
        self.variables.len()
    }

    pub(crate) fn row_count(&self) -> usize {
        self.row_ends.len()
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let starts = std::iter::once(0).chain(self.row_ends.iter().map(|row| row.terms_end));
        starts.zip(&self.row_ends).map(|(start, row)| Row {
            terms: &self.terms[start..row.terms_end],
            sense: row.sense,
            limit: row.limit,
        })
    }

    /// Refuses a model of this many columns, rows and coefficients, before it is built.
    pub(crate) fn require_size(entries: u128) -> Result<(), Error> {
        if entries > MOST_ENTRIES as u128 {
            let what = "the integer model's number of columns, rows and coefficients";
            return Err(Error::limit(what, format_args!("{entries} or more"), MOST_ENTRIES));
        }
        Ok(())
    }

    /// Refuses a model that has grown too large. Cheap enough to call while building.
    pub(crate) fn check_size(&self) -> Result<(), Error> {
        Self::require_size((self.column_count() + self.row_count() + self.terms.len()) as u128)
    }

    /// Refuses numbers that HiGHS would misread; it calls a model with a NaN optimal.
    pub(super) fn validate(&self) -> Result<(), Error> {
        self.check_size()?;
        let is_usable = |number: f64| number.abs() < GREATEST_NUMBER;
        let bad_column = self
            .variables
            .iter()
            .position(|variable| ![variable.lower, variable.upper, variable.cost].into_iter().all(is_usable));
        let bad_row = self.rows().position(|row| {
            let is_kept = |factor: f64| is_usable(factor) && factor.abs() > LEAST_COEFFICIENT;
            !(is_usable(row.limit) && row.terms.iter().all(|&(_, factor)| is_kept(factor)))
        });
        let bad_name = bad_column
            .map(|index| self.column_names.get(index))
            .or(bad_row.map(|index| self.row_names.get(index)));
        match bad_name {
            Some(name) => Err(Error::solver(format_args!(
                "`{name}` in the integer model has a number outside the range that HiGHS \
                 accepts ({LEAST_COEFFICIENT:e} to {GREATEST_NUMBER:e})"
            ))),
            None => Ok(()),
        }
    }

    /// The objective of a full assignment, without the constant.
    pub(super) fn cost_of(&self, values: &[f64]) -> f64 {
        self.variables.iter().zip(values).map(|(variable, value)| variable.cost * value).sum()
    }

    /// The name of the first column or row that a full assignment breaks.
    pub(crate) fn violated_by(&self, values: &[f64]) -> Option<&str> {
        const SLACK: f64 = tolerance::START_ABSOLUTE;
        if values.len() != self.column_count() {
            return Some("the number of columns");
        }
        let bad_column = self.variables.iter().zip(values).position(|(variable, &value)| {
            let is_inside = (variable.lower - SLACK..=variable.upper + SLACK).contains(&value);
            !is_inside || (variable.is_integer && (value - value.round()).abs() > SLACK)
        });
        let bad_row = self.rows().position(|row| {
            let parts = row.terms.iter().map(|&(column, factor)| factor * values[column.index()]);
            let slack = SLACK + tolerance::START_RELATIVE * parts.clone().map(f64::abs).sum::<f64>();
            let excess = parts.sum::<f64>() - row.limit;
            match row.sense {
                Sense::AtMost => excess > slack,
                Sense::AtLeast => excess < -slack,
                Sense::Equal => excess.abs() > slack,
            }
        });
        bad_column
            .map(|index| self.column_names.get(index))
            .or(bad_row.map(|index| self.row_names.get(index)))
    }
}
