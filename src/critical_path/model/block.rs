//! One block of a triangular factor.

use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Error;

pub(crate) const MOST_BLOCKS: usize = 16_000_000;
/// With [`MOST_BLOCKS`], this keeps the work of one solve within 64 bits.
pub(crate) const GREATEST_SIZE: u32 = 1_000_000;

/// A non-empty block of the factor. In JSON it is `[col, row, width, height]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(from = "[u32; 4]", into = "[u32; 4]")]
#[non_exhaustive]
pub struct Block {
    /// The supernode of its columns, from 0.
    pub col: u32,
    /// The supernode of its rows, at least `col`.
    pub row: u32,
    /// Matrix columns.
    pub width: u32,
    /// Non-empty matrix rows.
    pub height: u32,
}

impl Block {
    /// A block; the column comes first, as in the block CSV.
    pub fn new(col: u32, row: u32, width: u32, height: u32) -> Self {
        Self { col, row, width, height }
    }

    /// The words that the model charges for it.
    pub(crate) fn work_words(self) -> u64 {
        u64::from(self.width) * u64::from(self.width.max(self.height))
    }
}

impl From<[u32; 4]> for Block {
    fn from([col, row, width, height]: [u32; 4]) -> Self {
        Self { col, row, width, height }
    }
}

impl From<Block> for [u32; 4] {
    fn from(block: Block) -> Self {
        [block.col, block.row, block.width, block.height]
    }
}

/// Reads a list with at most one item for each block, and stops at the first item too many.
pub(crate) fn one_for_each<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    struct List<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
            let mut items = Vec::new();
            while let Some(item) = list.next_element()? {
                if items.len() == MOST_BLOCKS {
                    return Err(A::Error::custom(too_many_blocks(MOST_BLOCKS + 1)));
                }
                items.push(item);
            }
            Ok(items)
        }
    }
    from.deserialize_seq(List(PhantomData))
}

pub(crate) fn too_many_blocks(at_least: usize) -> Error {
    Error::limit("the number of blocks", format_args!("{at_least} or more"), MOST_BLOCKS)
}
