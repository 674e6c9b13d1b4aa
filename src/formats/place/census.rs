//! Counts the lists of a large JSON problem or result without building them, so that one past a
//! limit is refused before it fills the memory.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, de};

use crate::Error;
use crate::place::validate::{MOST_BUFFERS, MOST_GAPS, MOST_POOLS};

/// The shortest entry that takes much memory is a gap such as `1-2 `, so no smaller text holds too many.
const LEAST_BYTES_PAST_A_LIMIT: usize = 4 * MOST_GAPS;

#[derive(Clone, Copy, Default)]
struct Census {
    /// Of the value itself: the entries of a list, or the words of a text.
    entries: usize,
    /// The words of the texts, and the other entries, of a list.
    words: usize,
    buffers: usize,
    gaps: usize,
    pools: usize,
    offsets: usize,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Key {
    Problem,
    Plan,
    Buffers,
    Gaps,
    Pools,
    Offsets,
    #[serde(other)]
    Other,
}

impl<'de> Deserialize<'de> for Census {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

macro_rules! count_nothing {
    ($($visit:ident($($scalar:ty)?)),*) => {$(
        fn $visit<E: de::Error>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Census {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    count_nothing!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self { words: text.split_whitespace().count(), ..self })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(entry) = list.next_element::<Self>()? {
            self.entries += 1;
            self.words += entry.words.max(1);
            self.gaps += entry.gaps;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<Self, A::Error> {
        while let Some(key) = table.next_key()? {
            if matches!(key, Key::Other) {
                table.next_value::<IgnoredAny>()?;
                continue;
            }
            let inner: Self = table.next_value()?;
            match key {
                Key::Problem => self = Self { offsets: self.offsets, ..inner },
                Key::Plan => self.offsets = inner.offsets.max(inner.pools),
                Key::Buffers => (self.buffers, self.gaps) = (inner.entries, inner.gaps),
                Key::Gaps => self.gaps += inner.words,
                Key::Pools => self.pools = inner.entries,
                Key::Offsets => self.offsets = inner.entries,
                Key::Other => {}
            }
        }
        Ok(self)
    }
}

/// `text` is a list of buffers, a problem or a stored result.
pub(crate) fn require_within_limits(text: &str) -> Result<(), Error> {
    if text.len() < LEAST_BYTES_PAST_A_LIMIT {
        return Ok(());
    }
    let census: Census = crate::formats::document::json(text)?;
    Error::if_above_limit("the number of buffers", census.buffers.max(census.entries), MOST_BUFFERS)?;
    Error::if_above_limit("the number of gaps", census.gaps, MOST_GAPS)?;
    Error::if_above_limit("the number of pools", census.pools, MOST_POOLS)?;
    Error::if_above_limit("the number of offsets", census.offsets, MOST_BUFFERS)
}
