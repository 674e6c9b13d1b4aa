//! What the engines report beside the plan: the evidence for the bound, and a near miss.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::heads::ModelDetails;
use super::problem::Buffer;

/// What the engines found beside the plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "PlaceDetails")]
#[non_exhaustive]
pub struct Details {
    /// The buffers that set the lower bound, or that rule out every plan.
    pub bottleneck: Option<Bottleneck>,
    /// If no plan within the capacity was found, the one that came closest.
    pub closest: Option<Closest>,
    /// With pools, a bound that can be worked out again without a solver.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_bound: Option<PriceBound>,
    /// For a TensorFlow Lite model, what its runtime makes of the plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelDetails>,
}

/// Prices are whole numbers of 2^-40 cycles.
pub(super) const PRICE_BITS: u32 = 40;

/// A Lagrangian bound: each buffer takes the pool in which its cycles plus its priced weights are
/// least, and the priced limits are subtracted. `docs/design/pools.md` defines the rows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PriceBound {
    /// No plan takes fewer. The result's own bound may be higher.
    pub cycles: u64,
    /// Limits that are not listed have no price.
    pub prices: Vec<Price>,
}

/// The price of one limit of one pool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Price {
    /// An index into the problem's pools.
    pub pool: usize,
    /// The time at which its capacity is priced; absent for its `max_cycles`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<i64>,
    /// The capacity and the bytes in use are counted in steps of this many bytes, rounded up.
    pub step: u64,
    /// For a step, or for a cycle of `max_cycles`; in 2^-40 cycles.
    pub price: u64,
}

/// Buffers that need the bound's bytes even with all others left out. With pools: buffers that
/// compete for the fastest pool where it is most oversubscribed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Bottleneck {
    /// The first time at which they compete.
    pub lower: i64,
    /// The first time after that.
    pub upper: i64,
    /// The bytes that they need, at least.
    pub bytes: u64,
    /// Indices into the problem's buffers, the largest buffer first.
    pub buffers: Vec<usize>,
}

impl Bottleneck {
    /// Spans the time from when the first of the buffers meets another to when the last does; if
    /// all are live together, only the time for which they are.
    pub(super) fn new(all: &[Buffer], buffers: impl IntoIterator<Item = usize>, bytes: u64) -> Self {
        let mut buffers: Vec<usize> = buffers.into_iter().collect();
        buffers.sort_unstable_by_key(|&index| (Reverse(all[index].size), index));
        let last_start = buffers.iter().map(|&index| all[index].lower).max().unwrap_or(0);
        let first_end = buffers.iter().map(|&index| all[index].upper).min().unwrap_or(0);
        let (lower, upper) =
            if last_start < first_end { (last_start, first_end) } else { (first_end - 1, last_start + 1) };
        Self { lower, upper, bytes, buffers }
    }

    /// Buffers that all use memory at `moment`, for as long around it as their segments last.
    pub(super) fn at(
        all: &[Buffer],
        buffers: impl IntoIterator<Item = usize>,
        bytes: u64,
        moment: i64,
    ) -> Self {
        let mut found = Self::new(all, buffers, bytes);
        let segments = found.buffers.iter().flat_map(|&index| all[index].segments());
        for segment in segments.filter(|segment| segment.time.contains(&moment)) {
            found.lower = found.lower.max(segment.time.start);
            found.upper = found.upper.min(segment.time.end);
        }
        found
    }

    /// "at time 3, buffers `a`, `b` need at least 12 bytes".
    pub(crate) fn describe(&self, all: &[Buffer]) -> String {
        const MOST_NAMED: usize = 12;
        let name = |&index: &usize| format!("`{:.60}`", all[index].id);
        let mut names = self.buffers.iter().take(MOST_NAMED).map(name).join(", ");
        if self.buffers.len() > MOST_NAMED {
            names += &format!(" and {} more", self.buffers.len() - MOST_NAMED);
        }
        let (noun, verb) = if self.buffers.len() == 1 { ("buffer", "needs") } else { ("buffers", "need") };
        format!("{}, {noun} {names} {verb} at least {} bytes", self.time(), self.bytes)
    }

    /// "at time 3" or "from time 3 to 7", both included.
    pub(crate) fn time(&self) -> String {
        match self.upper - 1 {
            last if last == self.lower => format!("at time {last}"),
            last => format!("from time {} to {last}", self.lower),
        }
    }
}

/// A checked plan whose only fault is that it passes the capacity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Closest {
    /// In bytes.
    pub peak: u64,
    /// In the order of the problem's buffers.
    pub offsets: Vec<u64>,
}
