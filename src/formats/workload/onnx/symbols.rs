//! Symbolic dimensions, and the shapes that a file declares.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::proto::{Dimension, ValueInfo};
use super::value::{Element, Value};
use crate::Error;
use crate::error::suggestion;

/// The length of every symbolic dimension of the network's inputs.
pub(super) struct Symbols(BTreeMap<String, u64>);

/// The name of an axis that has no length; `input:2` if the file gives it none. Exporters write an
/// open axis as a name, as nothing, as -1 or as 0.
fn symbol(tensor: &str, axis: usize, dimension: &Dimension) -> Option<String> {
    match (dimension.dim_value, dimension.dim_param.trim()) {
        (Some(1..), _) => None,
        (Some(0), _) if axis > 0 => None,
        (_, "" | "?") => Some(format!("{tensor}:{axis}")),
        (_, name) => Some(name.into()),
    }
}

fn mentions(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_lowercase().contains(word))
}

impl Symbols {
    /// A batch that `given` leaves open is 1. It is a dimension that is called so, or else one
    /// that is only ever an input's first axis and is not called a length.
    pub(super) fn bind(
        inputs: &[&ValueInfo],
        declared: &[&ValueInfo],
        given: &BTreeMap<String, u64>,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let symbols_of = |info: &ValueInfo| {
            let axes = info.axes().map_or(&[][..], |(_, axes)| axes).iter().enumerate();
            axes.filter_map(|(axis, dimension)| Some((axis, symbol(&info.name, axis, dimension)?)))
                .collect_vec()
        };
        let mut is_always_first = IndexMap::new();
        for (axis, name) in inputs.iter().flat_map(|input| symbols_of(input)) {
            *is_always_first.entry(name).or_insert(true) &= axis == 0;
        }
        let is_declared =
            |name: &String| declared.iter().flat_map(|info| symbols_of(info)).any(|(_, own)| &own == name);
        if let Some(name) =
            given.keys().find(|name| !is_always_first.contains_key(*name) && !is_declared(name))
        {
            let choices = suggestion(name, is_always_first.keys());
            return Err(Error::usage(format_args!("--dim: `{name}` is not a symbolic dimension; {choices}")));
        }
        let is_batch = |name: &String| {
            mentions(name, &["batch"]) || (is_always_first[name] && !mentions(name, &["seq", "len", "time"]))
        };
        let open = is_always_first.keys().filter(|name| !given.contains_key(*name));
        let (batches, others): (Vec<_>, Vec<_>) = open.partition(|name| is_batch(name));
        if !others.is_empty() {
            let flags = others.iter().map(|name| flag(name)).join(" ");
            return Err(Error::usage(format_args!(
                "the inputs have symbolic dimensions; give each a length: {flags}"
            )));
        }
        let mut lengths = given.clone();
        for name in batches {
            notes.push(format!("the batch dimension `{name}` is taken as 1; change it with {}", flag(name)));
            lengths.insert(name.clone(), 1);
        }
        Ok(Self(lengths))
    }

    /// The declared type, if it fixes every axis.
    pub(super) fn resolve(&self, info: &ValueInfo) -> Option<Result<Value, Error>> {
        let (element, axes) = info.axes()?;
        let length = |(axis, dimension): (usize, &Dimension)| match symbol(&info.name, axis, dimension) {
            Some(name) => self.0.get(&name).copied(),
            None => dimension.dim_value.map(i64::unsigned_abs),
        };
        let shape: Vec<u64> = axes.iter().enumerate().map(length).collect::<Option<_>>()?;
        Some(Value::new(Element(element), shape).within_limits())
    }
}

/// As it must be typed in a shell.
fn flag(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-.:/".contains(c));
    if is_plain { format!("--dim {name}=N") } else { format!("--dim '{name}=N'") }
}
