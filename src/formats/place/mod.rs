//! The files of `place`: buffer tables, JSON problems, pools and TensorFlow Lite models.

pub(crate) mod csv;
mod json;
pub(crate) mod tflite;

use std::path::Path;

pub(crate) use json::read_pools;

use super::source::Source;
use crate::Error;
use crate::place::Problem;

/// A problem as a file gave it, not yet validated.
pub(crate) struct Loaded {
    pub(crate) problem: Problem,
    /// What the user should know about the reading.
    pub(crate) notes: Vec<String>,
    /// The line of each buffer, if the file is a table.
    lines: Vec<u64>,
    pub(crate) model: Option<tflite::Layout>,
}

impl From<Problem> for Loaded {
    fn from(problem: Problem) -> Self {
        Self { problem, notes: Vec::new(), lines: Vec::new(), model: None }
    }
}

impl Loaded {
    pub(crate) fn read(source: &Source) -> Result<Self, Error> {
        match source.extension().as_str() {
            "json" => source.parse(json::read).map(Self::from),
            extension if extension == "tflite" || tflite::is_model(source.bytes()) => {
                tflite::read(source.bytes()).map_err(|error| error.in_file(source.name()))
            }
            _ => source.parse(|text| {
                if json::is_problem(text) { json::read(text).map(Self::from) } else { csv::read(text) }
            }),
        }
    }

    /// Validates the problem, and names the line at fault.
    pub(crate) fn validate(&self, file: &str) -> Result<(), Error> {
        self.problem.find_fault().map_err(|fault| {
            match fault.buffer.and_then(|index| self.lines.get(index)) {
                Some(&line) => fault.error.at_line(line).in_file(file),
                None => fault.error.in_file(file),
            }
        })
    }
}

impl Problem {
    /// Reads MiniMalloc's CSV, a JSON problem, or the tensors of a `.tflite` model.
    ///
    /// # Errors
    /// With the file and the line or tensor at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = Source::read(path.as_ref())?;
        let input = Loaded::read(&source)?;
        input.validate(source.name())?;
        Ok(input.problem)
    }
}
