//! One of the equal parts into which a cluster's machines divide a list of runs.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::Error;
use crate::api::text::serde_as_text;

/// Part `I` of `N`, counted from 1. It parses from `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Whether the item at this position is in the part. Items are dealt out in turn.
    pub(crate) fn has(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }

    /// For the end of a title.
    pub(super) fn label(self) -> String {
        format!(", shard {} of {}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split('/').map(|number| number.trim().parse().ok()).collect_tuple() {
            Some((Some(index), Some(count))) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err(Error::usage("expected I/N with I from 1 to N, such as 1/4")),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

serde_as_text!(Shard);
