//! Problems as JSON, and pools as YAML or JSON. Both take numbers as people write them.

use std::ops::Range;

use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::csv;
use crate::Error;
use crate::formats::document;
use crate::formats::number::{self, Real, Whole};
use crate::formats::source::Source;
use crate::place::validate::validate_pools;
use crate::place::{Buffer, Gap, Pool, Problem};

/// A whole number that may be negative.
#[derive(Clone, Copy)]
struct Integer(i128);

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        let read = value.as_i64().map(i128::from).map_or_else(|| number::integer(&text_of(value)), Ok);
        read.map(Self).map_err(D::Error::custom)
    }
}

fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a buffer with id, lower, upper and size")]
struct WrittenBuffer {
    #[serde(alias = "buffer", alias = "buffer_id")]
    id: Option<Value>,
    #[serde(alias = "start", alias = "begin")]
    lower: Integer,
    upper: Option<Integer>,
    end: Option<Integer>,
    size: Whole,
    alignment: Option<Whole>,
    gaps: Option<Value>,
    offset: Option<Integer>,
    hint: Option<Integer>,
    accesses: Option<Whole>,
    pool: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenGap {
    lower: Integer,
    upper: Integer,
    window: Option<Range<Whole>>,
}

/// A buffer without an id is named by its position.
#[derive(Deserialize)]
#[serde(try_from = "WrittenBuffer")]
struct ReadBuffer {
    buffer: Buffer,
    has_id: bool,
}

impl TryFrom<WrittenBuffer> for ReadBuffer {
    type Error = Error;

    fn try_from(written: WrittenBuffer) -> Result<Self, Error> {
        let upper = match (written.upper, written.end) {
            (Some(upper), None) => upper.0,
            (None, Some(end)) => end.0 + 1,
            _ => {
                return Err(Error::input(
                    "give either `upper`, the first dead time, or `end`, the last live one",
                ));
            }
        };
        let has_id = written.id.is_some();
        let id = written.id.map(text_of).unwrap_or_default();
        let mut buffer = Buffer::new(id, csv::time(written.lower.0)?..csv::time(upper)?, written.size.0);
        buffer.alignment = written.alignment.map_or(buffer.alignment, |alignment| alignment.0);
        buffer.accesses = written.accesses.map_or(buffer.accesses, |accesses| accesses.0);
        buffer.offset = written.offset.map_or(Ok(None), |offset| csv::pin(offset.0))?;
        buffer.hint = written.hint.and_then(|hint| hint.0.try_into().ok());
        buffer.pool = written.pool.map(text_of).filter(|name| !name.is_empty());
        let listed = match written.gaps {
            Some(Value::Array(gaps)) => gaps,
            other => other.into_iter().collect(),
        };
        for gap in listed {
            buffer
                .gaps
                .extend(read_gaps(gap, written.end.is_some()).map_err(|error| error.in_field("gaps"))?);
        }
        buffer.gaps.sort_by_key(|gap| gap.lower);
        Ok(Self { buffer, has_id })
    }
}

/// As the text of a CSV cell, or as a result stores one.
fn read_gaps(value: Value, has_inclusive_ends: bool) -> Result<Vec<Gap>, Error> {
    if let Value::String(text) = &value {
        return csv::gaps(text, has_inclusive_ends);
    }
    let written: WrittenGap = document::typed(value)?;
    let mut gap = Gap::new(csv::time(written.lower.0)?..csv::time(written.upper.0)?);
    gap.window = written.window.map(|window| window.start.0..window.end.0);
    Ok(vec![gap])
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `buffers`, or a list of buffers")]
struct WrittenProblem {
    buffers: Vec<ReadBuffer>,
    capacity: Option<Whole>,
    pools: Option<Vec<WrittenPool>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a pool with name and bytes_per_cycle")]
struct WrittenPool {
    name: Value,
    capacity: Option<Whole>,
    bytes_per_cycle: Real,
    alignment: Option<Whole>,
    max_cycles: Option<Whole>,
}

fn pools_from(written: Vec<WrittenPool>) -> Result<Vec<Pool>, Error> {
    let read = |written: WrittenPool| {
        let mut pool = Pool::new(text_of(written.name), written.bytes_per_cycle.0);
        pool.capacity = written.capacity.map(|capacity| capacity.0);
        pool.alignment = written.alignment.map_or(pool.alignment, |alignment| alignment.0);
        pool.max_cycles = written.max_cycles.map(|cycles| cycles.0);
        pool
    };
    let pools: Vec<Pool> = written.into_iter().map(read).collect();
    validate_pools(&pools).map(|()| pools)
}

/// For a file whose name does not say what it is, such as a pipe.
pub(super) fn is_problem(text: &str) -> bool {
    let mut marks = text.chars().filter(|mark| !mark.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), Some('"')) | (Some('['), Some('{')))
}

/// Reads a problem, a bare list of buffers, or the problem inside a stored result.
pub(super) fn read(text: &str) -> Result<Problem, Error> {
    #[derive(Deserialize)]
    struct Stored<'a> {
        #[serde(rename = "planner")]
        _planner: IgnoredAny,
        #[serde(borrow)]
        problem: &'a RawValue,
    }
    let written = if text.trim_start().starts_with('[') {
        WrittenProblem { buffers: document::json(text)?, capacity: None, pools: None }
    } else {
        document::json(text).or_else(|error| match serde_json::from_str::<Stored>(text) {
            Ok(stored) => document::json(stored.problem.get()),
            Err(_) => Err(error),
        })?
    };
    let buffers =
        written.buffers.into_iter().enumerate().map(|(index, ReadBuffer { mut buffer, has_id })| {
            if !has_id {
                buffer.id = index.to_string();
            }
            buffer
        });
    let mut problem = Problem::new(buffers).with_pools(pools_from(written.pools.unwrap_or_default())?);
    problem.capacity = written.capacity.map(|capacity| capacity.0);
    Ok(problem)
}

/// Reads a list of pools, bare or under the key `pools`.
pub(crate) fn read_pools(source: &Source) -> Result<Vec<Pool>, Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Keyed {
        pools: Vec<WrittenPool>,
    }
    source.parse(|text| {
        let written = match document::yaml(text)? {
            Value::Object(keys) if keys.contains_key("pools") => document::yaml::<Keyed>(text)?.pools,
            Value::Array(pools) if !pools.is_empty() => document::yaml(text)?,
            _ => Vec::new(),
        };
        if written.is_empty() {
            return Err(Error::input(
                "expected a list of pools, such as `- {name: sram, capacity: 65536, bytes_per_cycle: 16}`",
            ));
        }
        pools_from(written)
    })
}
