//! Reconciles what is inferred of a tensor with what the file declares and what the user gives.

use std::rc::Rc;

use itertools::Itertools;

use super::super::call::flag;
use super::super::program::Known;
use super::super::proto::{Dimension, ValueInfo};
use super::super::value::{Element, Value};
use super::symbols::{Symbols, symbol};
use crate::Error;
use crate::workload::Settings;

pub(super) struct Declarations<'m> {
    pub(super) symbols: Symbols,
    pub(super) settings: &'m Settings,
    /// The first tensor whose declaration names a dimension of another length.
    pub(super) mislabelled: Option<String>,
}

impl Declarations<'_> {
    /// What is known of a tensor, all told. An error is a contradiction. `element` is its likely type, for
    /// when the user gives only its shape.
    pub(super) fn settle(
        &mut self,
        name: &str,
        inferred: Known,
        declared: Option<&ValueInfo>,
        element: Element,
    ) -> Result<Known, Error> {
        let declared_element = declared.and_then(ValueInfo::element).map(Element);
        if let (Ok(value), Some(declared)) = (&inferred, declared_element)
            && value.element != declared
        {
            let found = value.element;
            return Err(Error::input(format_args!(
                "`{name}` is {found}, but the file declares it as {declared}"
            )));
        }
        let known = match (inferred, self.settings.shapes.get(name)) {
            (Ok(value), Some(given)) if value.shape != *given => {
                let found = &value.shape;
                return Err(Error::usage(format_args!(
                    "`{name}` is {found:?}, but --shape gives it {given:?}"
                )));
            }
            (Ok(value), Some(_)) => Ok(value),
            (Ok(value), None) => {
                declared.map_or(Ok(()), |declared| self.compare(name, &value, declared))?;
                Ok(value)
            }
            (Err(_), Some(given)) => {
                Ok(Rc::new(Value::new(declared_element.unwrap_or(element), given.clone()).within_limits()?))
            }
            (Err(cause), None) => declared
                .and_then(|declared| self.symbols.resolve(declared))
                .transpose()?
                .map(Rc::new)
                .ok_or(cause),
        };
        let Some(&number) = self.settings.values.get(name) else { return Ok(known) };
        let value = known.unwrap_or_else(|_| Rc::new(Value::new(declared_element.unwrap_or(element), [])));
        if value.elements() != 1 {
            let shape = &value.shape;
            return Err(Error::usage(format_args!("--value fixes one number, but `{name}` is {shape:?}")));
        }
        Ok(Ok(Rc::new(value.holding(number))))
    }

    fn compare(&mut self, name: &str, value: &Value, declared: &ValueInfo) -> Result<(), Error> {
        // Exporters declare no axes where they know none, and fill the outputs that a branch does not
        // compute with empty tensors.
        let Some((_, axes)) = declared.axes().filter(|(_, axes)| !axes.is_empty() && value.elements() > 0)
        else {
            return Ok(());
        };
        let symbols = || axes.iter().enumerate().map(|(axis, dimension)| symbol(name, axis, dimension));
        let differs = |(dimension, &length): (&Dimension, &u64)| {
            dimension.dim_value.is_some_and(|declared| declared > 0 && declared.unsigned_abs() != length)
        };
        if axes.len() != value.rank() || axes.iter().zip(&value.shape).any(differs) {
            let lengths =
                symbols().zip(axes).map(|(symbol, axis)| symbol.or(axis.dim_value.map(|n| n.to_string())));
            let (found, declared) = (&value.shape, lengths.flatten().join(", "));
            let given = if found.is_empty() { "[]".into() } else { found.iter().join("x") };
            return Err(Error::input(format_args!(
                "`{name}` is {found:?}, but the file declares it as [{declared}]; if the declaration is out of \
                 date, {} overrides it",
                flag("--shape", name, &given)
            )));
        }
        // The names of dimensions are labels that an exporter's user chose, and runtimes ignore them.
        for (symbol, &length) in symbols().zip(&value.shape) {
            let bound = symbol.and_then(|symbol| Some((self.symbols.length(&symbol)?, symbol)));
            if let Some((bound, symbol)) = bound.filter(|&(bound, _)| bound != length) {
                self.mislabelled.get_or_insert_with(|| {
                    format!("the file calls an axis of `{name}` `{symbol}`, which is {bound}, but its length is {length}")
                });
            }
        }
        Ok(())
    }
}
