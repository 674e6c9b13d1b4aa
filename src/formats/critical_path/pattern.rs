//! Where a sparse matrix has entries, whatever its file's format, and which of them a solve uses.

use crate::Error;
use crate::critical_path::{MOST_BLOCKS, Origin, Solve};

/// Each column may become a block.
const GREATEST_ORDER: u64 = MOST_BLOCKS as u64;
const MOST_ENTRIES: u64 = 100_000_000;

/// The positions strictly below the diagonal of a square matrix, from 0.
pub(super) struct Pattern {
    pub(super) order: usize,
    /// As `(row, column)`, sorted and without repeats.
    pub(super) entries: Vec<(u32, u32)>,
}

impl Pattern {
    pub(super) fn new(order: usize, mut entries: Vec<(u32, u32)>) -> Self {
        entries.sort_unstable();
        entries.dedup();
        Self { order, entries }
    }
}

/// The entries off the diagonal, as a file lists them.
pub(super) struct Matrix {
    order: usize,
    /// Whether each entry also stands for its mirror. They are then all in `lower`.
    is_symmetric: bool,
    lower: Vec<(u32, u32)>,
    /// Transposed.
    upper: Vec<(u32, u32)>,
}

/// A text's lines with their numbers. LF, CRLF and CR all end a line.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// The order of a matrix of these sizes, if it is square and within the limits.
pub(super) fn require_sizes(rows: u64, cols: u64, entries: u64) -> Result<u64, Error> {
    if rows != cols {
        return Err(Error::input(format_args!("the matrix is {rows} by {cols}, but must be square")));
    }
    if rows == 0 {
        return Err(Error::input("the matrix has no rows"));
    }
    Error::if_above_limit("the matrix's order", rows, GREATEST_ORDER)?;
    Error::if_above_limit("the number of entries", entries, MOST_ENTRIES)?;
    Ok(rows)
}

impl Matrix {
    pub(super) fn new(order: u64, is_symmetric: bool) -> Self {
        Self { order: order as usize, is_symmetric, lower: Vec::new(), upper: Vec::new() }
    }

    pub(super) fn add(&mut self, row: u32, col: u32) {
        if row != col {
            let triangle = if row > col || self.is_symmetric { &mut self.lower } else { &mut self.upper };
            triangle.push((row.max(col), row.min(col)));
        }
    }

    /// The lower triangle of the matrix plus its transpose.
    pub(super) fn into_symmetric(mut self) -> Pattern {
        self.lower.append(&mut self.upper);
        Pattern::new(self.order, self.lower)
    }

    /// The lower factor that a file of a factor stands for, and what the user must know of it.
    pub(super) fn into_factor(self, asked: Option<Solve>) -> (Pattern, Origin) {
        const TO_FACTOR: &str =
            "if it is a matrix to factor, add --factor, or --ordering amd to reorder it too";
        let (lower, upper) = (Pattern::new(self.order, self.lower), Pattern::new(self.order, self.upper));
        let (below, above) =
            (lower.entries.len(), if self.is_symmetric { lower.entries.len() } else { upper.entries.len() });
        let solve = asked.unwrap_or(if below == 0 && above > 0 { Solve::Backward } else { Solve::Forward });
        if below == 0 || above == 0 {
            return (if above > 0 { upper } else { lower }, Origin { solve, notes: Vec::new() });
        }
        let (pattern, priced) = match solve {
            Solve::Forward => (
                lower,
                format!(
                    "only the lower one is priced, without the {above} entries above the diagonal; --solve backward prices the upper one and --solve both the two"
                ),
            ),
            Solve::Backward => (
                if self.is_symmetric { lower } else { upper },
                format!(
                    "only the upper one is priced, without the {below} entries below the diagonal; --solve forward prices the lower one and --solve both the two"
                ),
            ),
            Solve::Both => {
                let union = Pattern::new(self.order, [lower.entries, upper.entries].concat());
                let priced = match 2 * union.entries.len() - below - above {
                    0 => "they are priced as L and U".into(),
                    added => format!(
                        "they are priced as L and U, with {added} entries added so that each mirrors the other"
                    ),
                };
                (union, priced)
            }
        };
        let note = format!("the file has both triangles and is not factored: {priced}; {TO_FACTOR}");
        (pattern, Origin { solve, notes: vec![note] })
    }
}
