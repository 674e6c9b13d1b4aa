//! The values of a JSON problem that can be written in several ways. Each is read without building a
//! tree first, which would drop a repeated key and could fill the memory.

use std::fmt;
use std::ops::Range;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::cells;
use crate::Error;
use crate::formats::number::{self, Whole};
use crate::place::{Gap, Inside};

/// A text or a number. A list in its place is refused before it is built.
pub(super) struct Scalar(pub(super) Value);

macro_rules! keep_scalars {
    ($($visit:ident($scalar:ty)),*) => {$(
        fn $visit<E: de::Error>(self, scalar: $scalar) -> Result<Self, E> {
            Ok(Self(scalar.into()))
        }
    )*};
}

impl Visitor<'_> for Scalar {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number or a text")
    }

    keep_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self(Value::Null))
    }
}

impl Scalar {
    pub(super) fn text(self) -> String {
        match self.0 {
            Value::String(text) => text,
            other => other.to_string(),
        }
    }
}

/// A whole number that may be negative.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Scalar")]
pub(super) struct Integer(pub(super) i128);

impl TryFrom<Scalar> for Integer {
    type Error = Error;

    fn try_from(scalar: Scalar) -> Result<Self, Error> {
        scalar.0.as_i64().map(i128::from).map_or_else(|| number::integer(&scalar.text()), Ok).map(Self)
    }
}

/// A whole number of 0 or more.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Scalar")]
pub(super) struct Count(pub(super) u64);

impl TryFrom<Scalar> for Count {
    type Error = serde_json::Error;

    fn try_from(scalar: Scalar) -> Result<Self, Self::Error> {
        Whole::deserialize(scalar.0).map(|whole| Self(whole.0))
    }
}

/// The text of a CSV cell, a gap as a result stores it, or a list of either.
#[derive(Default)]
pub(super) struct WrittenGaps {
    pub(super) texts: Vec<String>,
    pub(super) gaps: Vec<Gap>,
}

impl<'de> Visitor<'de> for WrittenGaps {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("gaps such as \"3-7 9-12@0:4\", or a list of objects with lower and upper")
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<Self, E> {
        self.texts.push(text.into());
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, fields: A) -> Result<Self, A::Error> {
        let written = WrittenGap::deserialize(MapAccessDeserializer::new(fields))?;
        let time = |time: Integer| cells::time(time.0).map_err(de::Error::custom);
        let mut gap = Gap::new(time(written.lower)?..time(written.upper)?);
        gap.window = written.window.map(|window| window.start.0..window.end.0);
        self.gaps.push(gap);
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Self { texts, gaps }) = list.next_element()? {
            self.texts.extend(texts);
            self.gaps.extend(gaps);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for WrittenGaps {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

/// The text of a CSV cell, or an index and an offset as a result stores them.
pub(super) enum WrittenInside {
    Text(String),
    Stored(Inside),
}

impl<'de> Visitor<'de> for WrittenInside {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an id as in \"joined+1024\", or an object with buffer and offset")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self::Text(text.into()))
    }

    fn visit_u64<E: de::Error>(self, id: u64) -> Result<Self, E> {
        Ok(Self::Text(id.to_string()))
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self, A::Error> {
        Inside::deserialize(MapAccessDeserializer::new(fields)).map(Self::Stored)
    }
}

impl<'de> Deserialize<'de> for WrittenInside {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::Text(String::new()))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenGap {
    lower: Integer,
    upper: Integer,
    window: Option<Range<Count>>,
}
