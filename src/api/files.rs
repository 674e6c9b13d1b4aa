//! Files by themselves, read and written as a request would.

use std::path::Path;

use super::map::MapRequest;
use crate::Error;
use crate::formats::input::Input;
use crate::formats::{destination, pyyaml};
use crate::models::Kind;
use crate::workload::Workload;

/// The text of a file.
///
/// # Errors
/// If it cannot be read, is past the limit or is not UTF-8.
pub fn read_text(input: &Input) -> Result<String, Error> {
    input.open()?.parse(|text| Ok(text.into()))
}

/// What a YAML file, or a built-in workload, holds as ZigZag reads it.
///
/// # Errors
/// With the file and the line at fault.
pub fn read_yaml(input: &Input) -> Result<serde_json::Value, Error> {
    input.open_as(Kind::Workload)?.parse(|text| Ok(pyyaml::typed(text)?.0))
}

/// The network of a request, with all its layers.
///
/// # Errors
/// With the file, and the line, layer or operator at fault.
pub fn read_workload(request: &MapRequest) -> Result<Workload, Error> {
    crate::budget::on_large_stack(|| request.reading.load(&request.workload))
}

/// Refuses, before any work is done, outputs that could not be written or would replace an input.
///
/// # Errors
/// With the output at fault.
pub fn check_destinations(outputs: &[&Path], inputs: &[&Input]) -> Result<(), Error> {
    let inputs: Vec<_> = inputs.iter().filter_map(|input| input.path()).collect();
    destination::check_destinations(outputs, &inputs)
}

/// Writes a file whole or not at all.
///
/// # Errors
/// If it cannot be written. What was there is then kept.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<(), Error> {
    destination::write_file(path, |out| out.write_all(contents))
}
