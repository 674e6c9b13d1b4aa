//! Buffers, memories and plans, as results store them.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Bandwidth, Error};

/// One write and one read.
pub(crate) const USUAL_ACCESSES: u64 = 2;

/// Buffers to place, in one arena or in several pools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "PlaceProblem")]
#[non_exhaustive]
pub struct Problem {
    /// The plan lists offsets in this order.
    pub buffers: Vec<Buffer>,
    /// If set, any plan within this many bytes will do, and no other is valid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<u64>,
    /// If there are any, each buffer gets one of them, and the objective is transfer cycles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<Pool>,
    /// A peak at which the search may stop, though a higher one is valid too.
    #[serde(skip)]
    pub(super) enough: u64,
}

impl Problem {
    /// Asks for the least peak of one arena.
    pub fn new(buffers: impl IntoIterator<Item = Buffer>) -> Self {
        Self { buffers: buffers.into_iter().collect(), capacity: None, pools: Vec::new(), enough: 0 }
    }

    /// Asks for any plan within this many bytes.
    #[must_use]
    pub fn with_capacity(self, bytes: u64) -> Self {
        Self { capacity: Some(bytes), ..self }
    }

    /// Lets the search stop at the first plan within this many bytes. Unlike a capacity it rules out no
    /// plan, so the result has the lowest one found if none is within it. Results do not store it.
    #[must_use]
    pub fn with_target(self, bytes: u64) -> Self {
        Self { enough: bytes, ..self }
    }

    /// Asks for the fewest transfer cycles over these memories.
    #[must_use]
    pub fn with_pools(self, pools: impl IntoIterator<Item = Pool>) -> Self {
        Self { pools: pools.into_iter().collect(), ..self }
    }

    /// Whether any buffer lies inside another.
    pub(crate) fn is_nested(&self) -> bool {
        self.buffers.iter().any(|buffer| buffer.inside.is_some())
    }

    /// The index of the pool that a buffer is pinned to.
    pub(crate) fn pinned_pool(&self, buffer: &Buffer) -> Option<usize> {
        let name = buffer.pool.as_ref()?;
        self.pools.iter().position(|pool| pool.name == *name)
    }
}

/// A block of memory that keeps one offset for its whole life.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Buffer {
    /// A name for reports.
    pub id: String,
    /// The first live time.
    pub lower: i64,
    /// The first dead time.
    pub upper: i64,
    /// In bytes.
    pub size: u64,
    /// The offset is a multiple of this. The size is not rounded.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub alignment: u64,
    /// Times at which it uses less than its size, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    /// Pins the buffer to this offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// An offset for the search to start from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<u64>,
    /// How often its bytes are moved, which prices it in a pool.
    #[serde(default = "usual_accesses", skip_serializing_if = "is_usual")]
    pub accesses: u64,
    /// Pins the buffer to the pool of this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// Fixes its place within another buffer, with which it may share bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inside: Option<Box<Inside>>,
    /// If it stands for a whole family, the size times the accesses of each other member.
    #[serde(skip)]
    pub(super) inner_traffic: Box<[u64]>,
}

/// A place within another buffer. An outermost buffer and all that are in it, however deep, may share bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Inside {
    /// An index into the problem's buffers.
    pub buffer: usize,
    /// Bytes from that buffer's offset.
    #[serde(default)]
    pub offset: u64,
}

impl Inside {
    /// This many bytes into the buffer of this index.
    pub fn new(buffer: usize, offset: u64) -> Self {
        Self { buffer, offset }
    }
}

fn one() -> u64 {
    1
}

fn is_one(value: &u64) -> bool {
    *value == 1
}

fn usual_accesses() -> u64 {
    USUAL_ACCESSES
}

fn is_usual(accesses: &u64) -> bool {
    *accesses == USUAL_ACCESSES
}

impl Buffer {
    /// A buffer of `size` bytes with a half-open lifetime, free to lie anywhere.
    pub fn new(id: impl ToString, lifetime: Range<i64>, size: u64) -> Self {
        Self {
            id: id.to_string(),
            lower: lifetime.start,
            upper: lifetime.end,
            size,
            alignment: 1,
            gaps: Vec::new(),
            offset: None,
            hint: None,
            accesses: USUAL_ACCESSES,
            pool: None,
            inside: None,
            inner_traffic: Box::default(),
        }
    }

    /// The same buffer, at a multiple of `alignment`.
    #[must_use]
    pub fn with_alignment(self, alignment: u64) -> Self {
        Self { alignment, ..self }
    }

    /// The same buffer, pinned to an offset.
    #[must_use]
    pub fn with_offset(self, offset: u64) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// The same buffer with one more gap.
    #[must_use]
    pub fn with_gap(mut self, gap: Gap) -> Self {
        self.gaps.insert(self.gaps.partition_point(|earlier| earlier.lower <= gap.lower), gap);
        self
    }

    /// The same buffer, moved this many times.
    #[must_use]
    pub fn with_accesses(self, accesses: u64) -> Self {
        Self { accesses, ..self }
    }

    /// The same buffer, `offset` bytes into the problem's buffer of index `outer`.
    #[must_use]
    pub fn with_inside(self, outer: usize, offset: u64) -> Self {
        Self { inside: Some(Box::new(Inside::new(outer, offset))), ..self }
    }

    /// The stretches of time in which it uses memory, in order.
    pub(crate) fn segments(&self) -> impl Iterator<Item = Segment> {
        let whole = |time| Segment { time, bytes: 0..self.size };
        let starts = std::iter::once(self.lower).chain(self.gaps.iter().map(|gap| gap.upper));
        let around_gaps = starts.zip(&self.gaps).flat_map(move |(start, gap)| {
            let bytes = gap.window.clone().unwrap_or_default();
            [whole(start..gap.lower), Segment { time: gap.lower..gap.upper, bytes }]
        });
        let last = whole(self.gaps.last().map_or(self.lower, |gap| gap.upper)..self.upper);
        around_gaps.chain([last]).filter(|segment| !segment.time.is_empty() && !segment.bytes.is_empty())
    }
}

/// The bytes of a buffer, counted from its offset, that are in use for a stretch of time.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub(crate) time: Range<i64>,
    pub(crate) bytes: Range<u64>,
}

/// A part of a lifetime in which a buffer uses nothing, or only a window of its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Gap {
    /// The first time in the gap.
    pub lower: i64,
    /// The first time after it.
    pub upper: i64,
    /// The bytes still in use, counted from the buffer's offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<Range<u64>>,
}

impl Gap {
    /// A half-open stretch of time in which no byte is used.
    pub fn new(time: Range<i64>) -> Self {
        Self { lower: time.start, upper: time.end, window: None }
    }

    /// The same gap, with these bytes still in use.
    #[must_use]
    pub fn with_window(self, bytes: Range<u64>) -> Self {
        Self { window: Some(bytes), ..self }
    }
}

/// One of several memories.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Pool {
    /// What buffers call it.
    pub name: String,
    /// In bytes; unlimited if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<u64>,
    /// Rounded to a sixteenth, as a [`Bandwidth`] is.
    pub bytes_per_cycle: f64,
    /// Every offset in it is a multiple of this.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub alignment: u64,
    /// A limit on the cycles of all its buffers together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_cycles: Option<u64>,
}

impl Pool {
    /// An unlimited memory.
    pub fn new(name: impl ToString, bytes_per_cycle: f64) -> Self {
        Self { name: name.to_string(), capacity: None, bytes_per_cycle, alignment: 1, max_cycles: None }
    }

    /// The same memory, limited to this many bytes.
    #[must_use]
    pub fn with_capacity(self, bytes: u64) -> Self {
        Self { capacity: Some(bytes), ..self }
    }

    /// The cycles that a buffer's accesses take here.
    pub(crate) fn cycles(&self, buffer: &Buffer) -> Result<u64, Error> {
        let rate = Bandwidth::from_per_cycle(self.bytes_per_cycle)?;
        let own = buffer.size.checked_mul(buffer.accesses).and_then(|bytes| rate.cycles(bytes));
        let add = |sum: u64, &bytes| sum.checked_add(rate.cycles(bytes)?);
        let cycles = own.and_then(|own| buffer.inner_traffic.iter().try_fold(own, add));
        cycles.ok_or_else(|| Error::input("its size times its accesses does not fit in 64 bits of cycles"))
    }
}

/// Where each buffer lies, in the order of the problem's buffers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PlacePlan")]
#[non_exhaustive]
pub struct Plan {
    /// In bytes from the start of the arena, or of the buffer's pool.
    pub offsets: Vec<u64>,
    /// Indices into the problem's pools; empty if it has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<usize>,
}

impl Plan {
    /// A plan for one arena.
    pub fn new(offsets: Vec<u64>) -> Self {
        Self { offsets, pools: Vec::new() }
    }

    /// The same offsets, in these pools.
    #[must_use]
    pub fn with_pools(self, pools: Vec<usize>) -> Self {
        Self { pools, ..self }
    }
}

/// The checker's figures for a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "PlaceMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// The greatest offset plus size, in bytes.
    pub peak: u64,
    /// The most bytes that are in use at one time, in all pools together.
    pub max_load: u64,
    /// What each pool holds; empty for one arena.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<PoolUse>,
}

/// What a plan puts in one pool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PoolUse {
    /// The number of its buffers.
    pub buffers: usize,
    /// Their greatest offset plus size, in bytes.
    pub peak: u64,
    /// Their transfer cycles.
    pub cycles: u64,
}
