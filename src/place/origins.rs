//! What a network calls its buffers and its times, for saying why an arena is as large as it is.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::details::Bottleneck;
use super::problem::Problem;
use crate::Outcome;

const MOST_NAMED_OPERATORS: usize = 3;
const MOST_NAME_CHARACTERS: usize = 40;
const MOST_NAMED_TENSORS: usize = 8;

/// A tensor, or an operator's scratch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub(crate) name: String,
    /// Such as `int8, 1x48x48x16`. Empty for scratch.
    pub(crate) layout: String,
}

impl Origin {
    pub(crate) fn tensor(name: &str, element: &str, shape: &[impl std::fmt::Display]) -> Self {
        let shape = if shape.is_empty() { "scalar".into() } else { shape.iter().join("x") };
        Self { name: name.into(), layout: format!("{element}, {shape}") }
    }

    /// Converters join the names of fused operators into very long ones, whose ends tell most.
    pub(crate) fn short_name(&self) -> String {
        match self.name.char_indices().rev().nth(MOST_NAME_CHARACTERS) {
            Some((cut, character)) => format!("...{}", &self.name[cut + character.len_utf8()..]),
            None => self.name.clone(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Origins {
    /// By buffer.
    pub(crate) buffers: Vec<Origin>,
    /// By time, the operator that runs, such as `0 (CONV_2D)`.
    pub(crate) operators: BTreeMap<i64, String>,
}

impl Origins {
    /// The operators that run while the buffers compete.
    pub(crate) fn operators_at(&self, bottleneck: &Bottleneck) -> Vec<&str> {
        let during = self.operators.range(bottleneck.lower..bottleneck.upper.max(bottleneck.lower));
        during.map(|(_, name)| name.as_str()).dedup().collect()
    }

    /// "at operator 0 (CONV_2D)", or the time if no operator runs then.
    pub(crate) fn when(&self, bottleneck: &Bottleneck) -> String {
        match &self.operators_at(bottleneck)[..] {
            [] => bottleneck.time(),
            [only] => format!("at operator {only}"),
            few if few.len() <= MOST_NAMED_OPERATORS => format!("at operators {}", few.join(", ")),
            [first, .., last] => format!("from operator {first} to {last}"),
        }
    }

    /// Says in the network's words why nothing is within the capacity.
    pub(crate) fn reword_conflict(&self, outcome: &mut Outcome<Problem>) {
        if let (Some(reason), Some(bottleneck), Some(capacity)) =
            (&mut outcome.summary.reason, &outcome.details.bottleneck, outcome.problem.capacity)
            && bottleneck.bytes > capacity
        {
            *reason = format!("{}, but the capacity is {capacity}", self.describe(bottleneck));
        }
    }

    /// "at operator 0 (CONV_2D), `input` (int8, 1x8) and `output` (int8, 1x4) need at least 32 bytes".
    fn describe(&self, bottleneck: &Bottleneck) -> String {
        let name = |&index: &usize| match &self.buffers[index] {
            Origin { name, layout } if layout.is_empty() => format!("the {name}"),
            origin => format!("`{}` ({})", origin.short_name(), origin.layout),
        };
        let mut names: Vec<String> = bottleneck.buffers.iter().take(MOST_NAMED_TENSORS).map(name).collect();
        if bottleneck.buffers.len() > MOST_NAMED_TENSORS {
            names.push(format!("{} more", bottleneck.buffers.len() - MOST_NAMED_TENSORS));
        }
        let last = names.pop().unwrap_or_default();
        let subject = if names.is_empty() {
            format!("{last} needs")
        } else {
            format!("{} and {last} need", names.join(", "))
        };
        format!("{}, {subject} at least {} bytes", self.when(bottleneck), bottleneck.bytes)
    }
}
