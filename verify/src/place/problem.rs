//! Buffers, pools and a placement, as results store them.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::map::problem::rate;

/// An unknown field could change what is valid, so it is refused.
#[derive(Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Problem {
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) capacity: Option<u64>,
    #[serde(default)]
    pub(crate) pools: Vec<Pool>,
}

#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Buffer {
    pub(super) id: String,
    pub(crate) lower: i64,
    pub(crate) upper: i64,
    pub(crate) size: u64,
    #[serde(default = "one")]
    pub(super) alignment: u64,
    #[serde(default)]
    pub(super) gaps: Vec<Gap>,
    pub(super) offset: Option<u64>,
    #[serde(default = "one_write_and_one_read")]
    accesses: u64,
    pub(super) pool: Option<String>,
    pub(crate) inside: Option<Inside>,
    #[serde(default, rename = "hint")]
    _hint: IgnoredAny,
}

#[derive(PartialEq, Deserialize)]
pub(super) struct Gap {
    pub(super) lower: i64,
    pub(super) upper: i64,
    pub(super) window: Option<Window>,
}

#[derive(PartialEq, Deserialize)]
pub(super) struct Window {
    pub(super) start: u64,
    pub(super) end: u64,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(crate) struct Inside {
    pub(crate) buffer: usize,
    #[serde(default)]
    pub(crate) offset: u64,
}

#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pool {
    pub(super) name: String,
    pub(super) capacity: Option<u64>,
    bytes_per_cycle: f64,
    #[serde(default = "one")]
    pub(super) alignment: u64,
    pub(super) max_cycles: Option<u64>,
}

#[derive(Deserialize)]
pub(crate) struct Plan {
    pub(super) offsets: Vec<u64>,
    #[serde(default)]
    pub(super) pools: Vec<usize>,
}

fn one() -> u64 {
    1
}

fn one_write_and_one_read() -> u64 {
    2
}

impl Buffer {
    /// Whether it may lie anywhere, and uses all its bytes for all its life.
    pub(crate) fn is_plain(&self) -> bool {
        self.alignment == 1 && self.gaps.is_empty() && self.offset.is_none()
    }

    /// It saturates.
    pub(super) fn cycles(&self, pool: &Pool) -> u64 {
        let sixteenths = (u128::from(self.size) * u128::from(self.accesses)).saturating_mul(16);
        sixteenths.div_ceil(rate(pool.bytes_per_cycle).into()).try_into().unwrap_or(u64::MAX)
    }
}
