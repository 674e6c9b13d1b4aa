//! The files of `place`: buffer tables, JSON problems, pools and TensorFlow Lite models.

mod cells;
pub(crate) mod census;
pub(crate) mod csv;
mod json;
mod loaded;
pub(crate) mod tflite;

use std::path::Path;

pub(crate) use json::read_pools;
pub(crate) use loaded::Loaded;

use super::source::Source;
use crate::Error;
use crate::place::Problem;

/// Whether the file is a TensorFlow Lite model, by its name or its mark.
pub(crate) fn is_model(source: &Source) -> bool {
    source.extension() == "tflite" || tflite::has_mark(source.bytes())
}

/// Reads a table or a JSON problem.
pub(crate) fn read_buffers(source: &Source) -> Result<Loaded, Error> {
    source.parse(|text| {
        if source.extension() == "json" || json::is_problem(text) {
            json::read(text).map(Loaded::from)
        } else {
            csv::read(text)
        }
    })
}

impl Problem {
    /// Reads MiniMalloc's CSV, a JSON problem, or the tensors of a `.tflite` model.
    ///
    /// # Errors
    /// With the file and the line or tensor at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = Source::read(path.as_ref())?;
        let input = if is_model(&source) {
            tflite::read(source.bytes()).map_err(|error| error.in_file(source.name()))?.0.into()
        } else {
            read_buffers(&source)?
        };
        input.validate(source.name())?;
        Ok(input.problem)
    }
}
