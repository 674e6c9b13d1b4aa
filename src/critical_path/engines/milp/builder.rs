//! Builds a model together with its starting solution.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::Error;
use crate::milp::{Column, Model};
use crate::tolerance::critical_path::LEAST_COEFFICIENT;

pub(super) type Terms = Vec<(Column, f64)>;

/// The time that 1 stands for in a model.
#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub(super) ns: f64,
}

impl Unit {
    /// That of a written model.
    pub(super) const MICROSECOND: Self = Self { ns: 1e3 };

    /// A time as a coefficient.
    pub(super) fn of(self, ns: f64) -> f64 {
        let coefficient = ns / self.ns;
        if coefficient < LEAST_COEFFICIENT { 0.0 } else { coefficient }
    }
}

/// A model, with the value that each column has in the starting plan.
pub(super) struct Builder {
    pub(super) unit: Unit,
    pub(super) model: Model,
    pub(super) start: Vec<(Column, f64)>,
}

impl Builder {
    pub(super) fn new(unit: Unit) -> Self {
        Self { unit, model: Model::new(), start: Vec::new() }
    }

    fn starting_at(&mut self, column: Column, value: f64) -> Column {
        self.start.push((column, value));
        column
    }

    pub(super) fn value(&self, terms: &[(Column, f64)]) -> f64 {
        terms.iter().map(|&(column, factor)| factor * self.start[column.index()].1).sum()
    }

    pub(super) fn binary(&mut self, name: impl Display, is_set: bool) -> Column {
        let column = self.model.binary(name);
        self.starting_at(column, f64::from(is_set))
    }

    pub(super) fn continuous(&mut self, name: impl Display, most: f64, value: f64) -> Column {
        let column = self.model.continuous(name, 0.0, most);
        self.starting_at(column, value)
    }

    /// A column that is at least each of these sums.
    pub(super) fn maximum(
        &mut self,
        name: impl Display,
        most: f64,
        sums: Vec<Terms>,
    ) -> Result<Column, Error> {
        let value = sums.iter().map(|sum| self.value(sum)).fold(0.0, f64::max);
        let column = self.continuous(&name, most, value);
        for (index, sum) in sums.into_iter().enumerate() {
            self.model.at_most(format_args!("{name}_{index}"), sum.into_iter().chain([(column, -1.0)]), 0.0);
        }
        self.model.check_size().map(|()| column)
    }

    pub(super) fn sum_to(
        &mut self,
        name: impl Display,
        parts: impl IntoIterator<Item = Column>,
        whole: Column,
    ) {
        self.model.equal(name, parts.into_iter().map(|part| (part, 1.0)).chain([(whole, -1.0)]), 0.0);
    }

    /// One binary per item and label. Labels are all alike, so they appear in the items' order;
    /// `start` is renumbered to match.
    pub(super) fn choices(
        &mut self,
        names: impl Iterator<Item = (usize, String)>,
        labels: u32,
        used: Column,
        start: Option<Vec<u32>>,
    ) -> BTreeMap<usize, Vec<Column>> {
        let (mut seen, mut all) = (Vec::new(), BTreeMap::new());
        for (position, (item, name)) in (0..).zip(names) {
            let chosen = start.as_ref().map(|start| {
                seen.iter().position(|&label| label == start[item]).unwrap_or_else(|| {
                    seen.push(start[item]);
                    seen.len() - 1
                }) as u32
            });
            let binary = |label| self.binary(format_args!("{name}_{label}"), chosen == Some(label));
            let columns: Vec<_> = (0..labels).map(binary).collect();
            columns.iter().skip(position + 1).for_each(|&unused| self.model.set_bounds(unused, 0.0, 0.0));
            self.sum_to(name, columns.iter().copied(), used);
            all.insert(item, columns);
        }
        all
    }
}
