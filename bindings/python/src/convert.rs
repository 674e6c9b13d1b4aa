//! Values cross to Python as JSON text, and errors as exceptions.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use tileplan::api::Format;
use tileplan::{Error, ErrorKind};

pyo3::import_exception!(tileplan._errors, InputError);

pub(crate) fn exception(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Solver => PyRuntimeError::new_err(error.to_string()),
        _ => InputError::new_err(error.to_string()),
    }
}

pub(crate) fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|cause| InputError::new_err(cause.to_string()))
}

pub(crate) fn format_named(name: &str) -> PyResult<Format> {
    serde_json::from_value(name.into()).map_err(|cause| InputError::new_err(format!("format: {cause}")))
}
