//! A finished job, which Python's `Result` wraps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use tileplan::Error;
use tileplan::api::{Comparison, Format, Response};

use tileplan::suite::SweepResponse;

use crate::convert::{exception, format_named};

/// What every kind of response can do.
pub(crate) trait Finished: ToString + Send + Sync {
    fn formats(&self) -> &[Format];
    fn json(&self) -> String;
    fn contents(&self, format: Format) -> Result<Option<Vec<u8>>, Error>;
    fn write(&self, format: Format, path: &Path) -> Result<bool, Error>;
}

impl Finished for Response {
    fn formats(&self) -> &[Format] {
        self.formats()
    }

    fn json(&self) -> String {
        self.to_json()
    }

    fn contents(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        self.render(format)
    }

    fn write(&self, format: Format, path: &Path) -> Result<bool, Error> {
        self.save(format, path)
    }
}

impl Finished for Comparison {
    fn formats(&self) -> &[Format] {
        &Self::FORMATS
    }

    fn json(&self) -> String {
        self.to_json()
    }

    fn contents(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        Ok((format == Format::Html).then(|| self.to_html().into_bytes()))
    }

    fn write(&self, format: Format, path: &Path) -> Result<bool, Error> {
        self.save(format, path).map(|()| true)
    }
}

impl Finished for SweepResponse {
    fn formats(&self) -> &[Format] {
        &Self::FORMATS
    }

    /// A sweep that was interrupted or made for rows only has no whole results, but still its rows.
    fn json(&self) -> String {
        let rows =
            || serde_json::json!({"planner": "explore", "status": self.status(), "points": self.points()});
        self.to_json().unwrap_or_else(|_| rows().to_string())
    }

    fn contents(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        self.render(format).map(Some)
    }

    fn write(&self, format: Format, path: &Path) -> Result<bool, Error> {
        self.save(format, path).map(|()| true)
    }
}

#[pyclass(frozen, module = "tileplan._native")]
pub(crate) struct Output(pub(crate) Box<dyn Finished>);

#[pymethods]
impl Output {
    fn json(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.json())
    }

    fn text(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_string())
    }

    /// By format, but for JSON. One that is refused for this plan is left out.
    fn render_all(&self, py: Python<'_>) -> BTreeMap<String, Option<Vec<u8>>> {
        let others = self.0.formats().iter().filter(|&&format| format != Format::Json);
        py.detach(|| {
            others.filter_map(|&format| Some((format.to_string(), self.0.contents(format).ok()?))).collect()
        })
    }

    /// Returns whether there was anything to write.
    fn save(&self, py: Python<'_>, path: PathBuf, format: Option<&str>) -> PyResult<bool> {
        let format = match format {
            Some(name) => format_named(name)?,
            None => Format::of_path(&path, self.0.formats()).map_err(exception)?,
        };
        py.detach(|| self.0.write(format, &path)).map_err(exception)
    }
}
