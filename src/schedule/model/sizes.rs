//! The limits on a problem's size, and lists that refuse to grow past them as they are read.

use std::fmt;

use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Error;

const MOST_STREAMS: usize = 256;
pub(crate) const MOST_INSTRUCTIONS: usize = 1_000_000;

pub(crate) const MOST_EDGES: usize = 5_000_000;

pub(crate) fn require_sizes(streams: usize, instructions: usize) -> Result<(), Error> {
    Error::if_above_limit("the number of streams", streams, MOST_STREAMS)?;
    Error::if_above_limit("the number of instructions", instructions, MOST_INSTRUCTIONS)
}

/// Reads a list of instructions.
pub(crate) fn instruction_list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    limited_list(from, |_| 1)
}

pub(crate) fn require_edges(edges: usize) -> Result<(), Error> {
    Error::if_above_limit("the number of dependences", edges, MOST_EDGES)
}

pub(crate) fn edge_list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    from.deserialize_seq(List { weigh: |_| 1, require: require_edges })
}

/// Reads a list whose items hold `instructions` each, and stops once they hold too many together.
pub(crate) fn limited_list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
    instructions: fn(&T) -> usize,
) -> Result<Vec<T>, D::Error> {
    from.deserialize_seq(List { weigh: instructions, require: |total| require_sizes(0, total) })
}

struct List<T> {
    weigh: fn(&T) -> usize,
    require: fn(usize) -> Result<(), Error>,
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
        let (mut list, mut total) = (Vec::new(), 0);
        while let Some(item) = items.next_element()? {
            // An empty stream takes memory too.
            total += (self.weigh)(&item).max(1);
            (self.require)(total).map_err(A::Error::custom)?;
            list.push(item);
        }
        Ok(list)
    }
}
