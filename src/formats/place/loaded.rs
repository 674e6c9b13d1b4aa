//! A problem as a file gave it.

use crate::Error;
use crate::place::Problem;

/// Not yet validated.
pub(crate) struct Loaded {
    pub(crate) problem: Problem,
    /// What the user should know about the reading.
    pub(crate) notes: Vec<String>,
    /// The line of each buffer, if the file is a table.
    pub(super) lines: Vec<u64>,
}

impl From<Problem> for Loaded {
    fn from(problem: Problem) -> Self {
        Self { problem, notes: Vec::new(), lines: Vec::new() }
    }
}

impl Loaded {
    /// Validates the problem, and names the line at fault.
    pub(crate) fn validate(&self, file: &str) -> Result<(), Error> {
        self.problem.find_fault().map_err(|fault| self.at_buffer(fault.buffer, fault.error).in_file(file))
    }

    pub(super) fn at_buffer(&self, buffer: Option<usize>, error: Error) -> Error {
        match buffer.and_then(|index| self.lines.get(index)) {
            Some(&line) => error.at_line(line),
            None => error,
        }
    }
}
