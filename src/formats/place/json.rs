//! Problems as JSON, and pools as YAML or JSON. Both take numbers as people write them.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::values::{Count, Integer, Scalar, WrittenGaps, WrittenInside};
use super::{cells, census, inside};
use crate::Error;
use crate::formats::document;
use crate::formats::number::Real;
use crate::formats::source::Source;
use crate::place::validate::validate_pools;
use crate::place::{Buffer, Pool, Problem};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a buffer with id, lower, upper and size")]
struct WrittenBuffer {
    #[serde(alias = "buffer", alias = "buffer_id")]
    id: Option<Scalar>,
    #[serde(alias = "start", alias = "begin")]
    lower: Integer,
    upper: Option<Integer>,
    end: Option<Integer>,
    size: Count,
    alignment: Option<Count>,
    gaps: Option<WrittenGaps>,
    offset: Option<Integer>,
    hint: Option<Integer>,
    accesses: Option<Count>,
    pool: Option<Scalar>,
    inside: Option<WrittenInside>,
}

/// A buffer without an id is named by its position.
#[derive(Deserialize)]
#[serde(try_from = "WrittenBuffer")]
struct ReadBuffer {
    buffer: Buffer,
    has_id: bool,
    inside: Option<Box<str>>,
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
        let id = written.id.map(Scalar::text).unwrap_or_default();
        let mut buffer = Buffer::new(id, cells::time(written.lower.0)?..cells::time(upper)?, written.size.0);
        buffer.alignment = written.alignment.map_or(buffer.alignment, |alignment| alignment.0);
        buffer.accesses = written.accesses.map_or(buffer.accesses, |accesses| accesses.0);
        buffer.offset = written.offset.map_or(Ok(None), |offset| cells::pin(offset.0))?;
        buffer.hint = written.hint.and_then(|hint| hint.0.try_into().ok());
        buffer.pool = written.pool.map(Scalar::text).filter(|name| !name.is_empty());
        let WrittenGaps { texts, gaps } = written.gaps.unwrap_or_default();
        buffer.gaps = gaps;
        for text in texts {
            let gaps = cells::gaps(&text, written.end.is_some()).map_err(|error| error.in_field("gaps"))?;
            buffer.gaps.extend(gaps);
        }
        buffer.gaps.sort_by_key(|gap| gap.lower);
        let mut inside = None;
        match written.inside {
            Some(WrittenInside::Text(text)) if !text.is_empty() => inside = Some(text.into()),
            Some(WrittenInside::Stored(stored)) => buffer.inside = Some(Box::new(stored)),
            _ => {}
        }
        Ok(Self { buffer, has_id, inside })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `buffers`, or a list of buffers")]
struct WrittenProblem {
    buffers: Vec<ReadBuffer>,
    capacity: Option<Count>,
    pools: Option<Vec<WrittenPool>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a pool with name and bytes_per_cycle")]
struct WrittenPool {
    name: Scalar,
    capacity: Option<Count>,
    bytes_per_cycle: Scalar,
    alignment: Option<Count>,
    max_cycles: Option<Count>,
}

fn pools_from(written: Vec<WrittenPool>) -> Result<Vec<Pool>, Error> {
    let read = |written: WrittenPool| {
        let rate: Real =
            document::typed(written.bytes_per_cycle.0).map_err(|error| error.in_field("bytes_per_cycle"))?;
        let mut pool = Pool::new(written.name.text(), rate.0);
        pool.capacity = written.capacity.map(|capacity| capacity.0);
        pool.alignment = written.alignment.map_or(pool.alignment, |alignment| alignment.0);
        pool.max_cycles = written.max_cycles.map(|cycles| cycles.0);
        Ok(pool)
    };
    let pools: Vec<Pool> = written.into_iter().map(read).collect::<Result<_, Error>>()?;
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
    struct Outline<'a> {
        planner: Option<IgnoredAny>,
        #[serde(borrow)]
        problem: Option<&'a RawValue>,
    }
    census::require_within_limits(text)?;
    let written = if text.trim_start().starts_with('[') {
        WrittenProblem { buffers: document::json(text)?, capacity: None, pools: None }
    } else {
        document::json(text).or_else(|error| match document::json(text)? {
            Outline { planner: Some(_), problem: Some(problem) } => document::json(problem.get()),
            _ => Err(error),
        })?
    };
    let mut insides = Vec::new();
    let named = |(index, ReadBuffer { mut buffer, has_id, inside }): (usize, ReadBuffer)| {
        if !has_id {
            buffer.id = index.to_string();
        }
        insides.extend(inside.map(|text| (index, text.into())));
        buffer
    };
    let mut problem = Problem::new(written.buffers.into_iter().enumerate().map(named));
    let resolved = inside::resolve(&mut problem.buffers, &insides);
    resolved.map_err(|(index, error)| {
        error.in_field(format_args!("buffer `{:.80}`", problem.buffers[index].id))
    })?;
    problem.pools = pools_from(written.pools.unwrap_or_default())?;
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
