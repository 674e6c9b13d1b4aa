//! The speeds of a machine: its messages and its memory.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;

const WORD_BYTES: f64 = 8.0;
const MOST_BANDWIDTHS: usize = 32;
const RATES_GB_PER_S: RangeInclusive<f64> = 1e-6..=1e6;
const DELAYS_NS: RangeInclusive<f64> = 0.0..=1e9;

/// A way to send messages, with the speed of the ranks that it joins. 1 GB/s is 1 byte per ns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Transport {
    /// What plans call it.
    #[serde(default)]
    pub name: String,
    /// The latency of a message.
    pub latency_ns: f64,
    /// For messages of up to 1, 2, 4, ... words of 8 bytes. The last entry serves all larger ones.
    pub bandwidth_gb_per_s: Vec<f64>,
    /// A rank's memory bandwidth; 1.5 by default.
    #[serde(default = "usual_memory_gb_per_s")]
    pub memory_gb_per_s: f64,
    /// Paid once per level; 200 by default.
    #[serde(default = "usual_level_overhead_ns")]
    pub level_overhead_ns: f64,
}

fn usual_memory_gb_per_s() -> f64 {
    1.5
}

fn usual_level_overhead_ns() -> f64 {
    200.0
}

impl Transport {
    /// A transport between ranks of the default speed.
    pub fn new(name: impl Into<String>, latency_ns: f64, bandwidth_gb_per_s: Vec<f64>) -> Self {
        Self {
            name: name.into(),
            latency_ns,
            bandwidth_gb_per_s,
            memory_gb_per_s: usual_memory_gb_per_s(),
            level_overhead_ns: usual_level_overhead_ns(),
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let within = |field: &str, value: f64, range: RangeInclusive<f64>| {
            let (least, most) = (range.start(), range.end());
            let outside =
                || Error::input(format_args!("{value:?} is outside the range {least:?} to {most:?}"));
            range.contains(&value).then_some(()).ok_or_else(|| outside().in_field(field))
        };
        let entries = self.bandwidth_gb_per_s.len();
        if entries == 0 {
            return Err(
                Error::input("the list is empty; give at least one rate").in_field("bandwidth_gb_per_s")
            );
        }
        Error::if_above_limit("the length of bandwidth_gb_per_s", entries, MOST_BANDWIDTHS)?;
        within("latency_ns", self.latency_ns, DELAYS_NS)?;
        within("level_overhead_ns", self.level_overhead_ns, DELAYS_NS)?;
        within("memory_gb_per_s", self.memory_gb_per_s, RATES_GB_PER_S)?;
        self.bandwidth_gb_per_s
            .iter()
            .try_for_each(|&rate| within("bandwidth_gb_per_s", rate, RATES_GB_PER_S))
    }

    fn rate_gb_per_s(&self, doublings: usize) -> f64 {
        self.bandwidth_gb_per_s[doublings.min(self.bandwidth_gb_per_s.len() - 1)]
    }

    /// The time of one message, without its latency.
    pub(crate) fn transfer_ns(&self, words: u64) -> f64 {
        WORD_BYTES * words as f64 / self.rate_gb_per_s(words.next_power_of_two().ilog2() as usize)
    }

    /// The time that a rank takes for one word of work.
    pub(crate) fn word_ns(&self) -> f64 {
        WORD_BYTES / self.memory_gb_per_s
    }

    /// Whether no layout is slower with this transport than with the other.
    pub(crate) fn is_never_slower_than(&self, other: &Self) -> bool {
        self.latency_ns <= other.latency_ns
            && self.level_overhead_ns <= other.level_overhead_ns
            && self.memory_gb_per_s >= other.memory_gb_per_s
            && (0..MOST_BANDWIDTHS).all(|size| self.rate_gb_per_s(size) >= other.rate_gb_per_s(size))
    }
}

pub(crate) fn ceil_log2(count: u32) -> u32 {
    u32::BITS - count.saturating_sub(1).leading_zeros()
}
