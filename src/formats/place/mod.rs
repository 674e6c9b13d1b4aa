//! The files of `place`: buffer tables, JSON problems, pools and TensorFlow Lite models.

mod cells;
pub(crate) mod census;
mod csv;
pub(crate) mod header;
mod inside;
mod json;
mod loaded;
mod placed;
pub(crate) mod tflite;
mod values;

use std::path::Path;

pub(crate) use json::read_pools;
pub(crate) use loaded::Loaded;
pub(crate) use placed::write_table;

use super::source::Source;
use crate::Error;
use crate::place::Problem;
use crate::place::runtime::model::Model;

/// Whether the file is a TensorFlow Lite model, by its name or its mark.
pub(crate) fn is_model(source: &Source) -> bool {
    source.extension() == "tflite" || tflite::has_mark(source.bytes())
}

/// With `replan`, the model is taken as if it had no plan of its own.
pub(crate) fn read_model(source: &Source, replan: bool) -> Result<Model, Error> {
    let model = tflite::read(source.bytes()).and_then(|graph| Model::new(graph, replan));
    model.map_err(|error| error.in_file(source.name()))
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
    /// Reads MiniMalloc's CSV, a JSON problem, or the tensors of a `.tflite` model. For such a model
    /// with its kernels' scratch, use [`PlaceRequest`](crate::api::PlaceRequest).
    ///
    /// # Errors
    /// With the file and the line or tensor at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = Source::read(path.as_ref())?;
        let input = if is_model(&source) {
            read_model(&source, false)?.tensors().into()
        } else {
            read_buffers(&source)?
        };
        input.validate(source.name())?;
        Ok(input.problem)
    }
}
