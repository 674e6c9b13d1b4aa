//! Symbolic dimensions, and the shapes that a file declares.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::super::call::flag;
use super::super::proto::{Dimension, ValueInfo};
use super::super::value::{Element, Value};
use crate::Error;
use crate::error::suggestion;

/// The length of a language model's mask, as Optimum and ONNX Runtime's model builder name it.
const TOTAL: &str = "total_sequence_length";
const TOTAL_FORMULA: &str = "past_sequence_length + sequence_length";

/// The length of every symbolic dimension of the network's inputs.
pub(crate) struct Symbols(BTreeMap<String, u64>);

/// The name of an axis that has no length; `input:2` if the file gives it none. Exporters write an
/// open axis as a name, as nothing, as -1 or as 0.
pub(crate) fn symbol(tensor: &str, axis: usize, dimension: &Dimension) -> Option<String> {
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

/// A name such as `past + 1`, if all of its terms are known.
fn sum(formula: &str, lengths: &BTreeMap<String, u64>) -> Option<u64> {
    let term = |term: &str| lengths.get(term.trim()).copied().or_else(|| term.trim().parse().ok());
    formula.split('+').try_fold(0, |sum: u64, next| sum.checked_add(term(next)?))
}

impl Symbols {
    /// A batch that `given` leaves open is 1. It is a dimension that is called so, or else one
    /// that is only ever an input's first axis and is not called a length.
    pub(crate) fn bind(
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
        let mut lengths = given.clone();
        for name in is_always_first.keys().filter(|name| !given.contains_key(*name)) {
            let formula = if name == TOTAL { TOTAL_FORMULA } else { name };
            if let Some(length) = sum(formula, given) {
                notes.extend(
                    (name == TOTAL).then(|| format!("`{TOTAL}` is taken as {TOTAL_FORMULA}, {length}")),
                );
                lengths.insert(name.clone(), length);
            }
        }
        // A sum of dimensions that are open too needs no length of its own.
        let follows = |name: &String| {
            let terms =
                if name == TOTAL { TOTAL_FORMULA } else { name }.split('+').map(str::trim).collect_vec();
            let is_length =
                |term: &str| is_always_first.get(term).is_some_and(|_| !is_batch(&term.to_string()));
            terms.len() > 1 && terms.iter().all(|term| is_length(term) || term.parse::<u64>().is_ok())
        };
        let open = is_always_first.keys().filter(|name| !lengths.contains_key(*name) && !follows(name));
        let (batches, others): (Vec<_>, Vec<_>) = open.partition(|name| is_batch(name));
        if !others.is_empty() {
            let flags = others.iter().map(|name| flag("--dim", name, "N")).join(" ");
            return Err(Error::usage(format_args!(
                "the inputs have symbolic dimensions; give each a length: {flags}"
            )));
        }
        for name in batches {
            let flag = flag("--dim", name, "N");
            notes.push(format!("the batch dimension `{name}` is taken as 1; change it with {flag}"));
            lengths.insert(name.clone(), 1);
        }
        Ok(Self(lengths))
    }

    pub(super) fn length(&self, name: &str) -> Option<u64> {
        self.0.get(name).copied()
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
