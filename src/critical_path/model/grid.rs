//! The grid of ranks.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// From this side of the grid on, messages along it travel in a tree.
const TREE_SIDE: u32 = 8;

/// Process rows by process columns. In JSON it is `[rows, cols]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "[u32; 2]", into = "[u32; 2]")]
#[schemars(rename = "ProcessGrid")]
#[non_exhaustive]
pub struct Grid {
    /// Process rows, over which broadcasts travel.
    pub rows: u32,
    /// Process columns, over which reductions travel.
    pub cols: u32,
}

impl Grid {
    /// A grid of `rows` by `cols` ranks.
    pub fn new(rows: u32, cols: u32) -> Self {
        Self { rows, cols }
    }

    pub(crate) fn ranks(self) -> u32 {
        self.rows * self.cols
    }

    pub(crate) fn rank(self, row: u32, col: u32) -> u32 {
        row * self.cols + col
    }

    pub(crate) fn broadcasts_by_tree(self) -> bool {
        self.rows >= TREE_SIDE
    }

    pub(crate) fn reduces_by_tree(self) -> bool {
        self.cols >= TREE_SIDE
    }
}

impl From<[u32; 2]> for Grid {
    fn from([rows, cols]: [u32; 2]) -> Self {
        Self { rows, cols }
    }
}

impl From<Grid> for [u32; 2] {
    fn from(grid: Grid) -> Self {
        [grid.rows, grid.cols]
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.rows, self.cols)
    }
}
