//! Networks: ZigZag's workload YAML, and ONNX.

mod equation;
mod onnx;
mod order;
mod yaml;

use std::path::Path;

use crate::Error;
use crate::formats::source::Source;
use crate::models::Kind;
use crate::workload::{Settings, Workload};

impl Workload {
    /// Reads an `.onnx` model, a workload in ZigZag's YAML, or the built-in workload of this name.
    ///
    /// # Errors
    /// With the file, and the line, layer or operator at fault.
    pub fn read(path: impl AsRef<Path>, settings: &Settings) -> Result<Self, Error> {
        read(Source::named(Kind::Workload, path.as_ref())?, settings)
    }
}

pub(crate) fn read(source: Source, settings: &Settings) -> Result<Workload, Error> {
    let (file, name) = (source.name().to_string(), source.stem());
    let workload = match source.extension().as_str() {
        "onnx" => onnx::read(source, settings),
        other @ ("tflite" | "pt" | "pth" | "pb" | "h5" | "keras" | "safetensors" | "ort" | "gguf") => {
            Err(Error::input(format_args!("layers cannot be read from a .{other} file; export it as .onnx")))
        }
        _ => match settings.onnx_flag() {
            Some(flag) => Err(Error::usage(format_args!(
                "{flag}: only ONNX models have symbolic dimensions, and tensors that depend on the data"
            ))),
            None => source.parse(|text| yaml::read(text, settings)),
        },
    };
    let workload = workload.map_err(|error| error.in_file(&file))?;
    let unknown_shape = workload.unknown_shape.map(|error| error.in_file(&file));
    Ok(Workload { name, unknown_shape, ..workload })
}
