//! A finished run, which renders itself.

mod certificate;

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::command::Report;
use super::format::Format;
use crate::formats::destination::{check_destinations, write_file};
use crate::report::Medium;
use crate::{Error, Summary};

/// The result of a [`Request`](super::Request). `Display` gives the text that the command prints.
pub struct Response {
    report: Box<dyn Report>,
    formats: Vec<Format>,
    /// The files that were read, which no output may replace.
    inputs: Vec<PathBuf>,
}

impl Response {
    pub(super) fn new(report: Box<dyn Report>, formats: Vec<Format>, inputs: Vec<PathBuf>) -> Self {
        Self { report, formats, inputs }
    }

    /// The files that the request read.
    pub fn input_files(&self) -> Vec<&Path> {
        self.inputs.iter().map(PathBuf::as_path).collect()
    }

    /// Status, objective and bound.
    pub fn summary(&self) -> &Summary {
        self.report.summary()
    }

    /// The same for each layer, where there are layers.
    pub fn layers(&self) -> Vec<&Summary> {
        self.report.parts()
    }

    /// Whether there is a plan within all that was asked for. The command then exits with 0.
    pub fn is_success(&self) -> bool {
        self.report.is_success()
    }

    /// The formats that [`Self::render`] takes.
    pub fn formats(&self) -> &[Format] {
        &self.formats
    }

    /// Writes the whole result as one line of JSON.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        self.report.json().write_json(out)?;
        writeln!(out)
    }

    /// The whole result as one line of JSON.
    pub fn to_json(&self) -> String {
        self.report.json().to_json()
    }

    /// The contents of a file, or `None` if that needs a plan and there is none.
    ///
    /// # Errors
    /// If the planner has no such format, or the plan cannot be put in it safely.
    pub fn render(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        let text = match format {
            Format::Json => Some(self.to_json() + "\n"),
            Format::Html => Some(self.report.page(Medium::Html).to_html()),
            Format::Svg => self.report.picture().map(|picture| format!("{picture}\n")),
            Format::Certificate => Some(certificate::certificate(self.summary(), || self.to_json())?),
            own if self.formats.contains(&own) => return self.report.file(own),
            other => return Err(Error::usage(format_args!("this result cannot be written as {other}"))),
        };
        Ok(text.map(String::into_bytes))
    }

    /// Writes a file, whole or not at all, and says whether there was anything to write.
    ///
    /// # Errors
    /// As [`Self::render`], or if the file cannot be written or is one of the inputs.
    pub fn save(&self, format: Format, path: &Path) -> Result<bool, Error> {
        check_destinations(&[path], &self.input_files())?;
        // A result may take hundreds of megabytes, so it is not held in memory first.
        if format == Format::Json {
            return write_file(path, |out| self.write_json(out)).map(|()| true);
        }
        match self.render(format).map_err(|error| error.in_file(path.display()))? {
            Some(contents) => write_file(path, |out| out.write_all(&contents)).map(|()| true),
            None => Ok(false),
        }
    }
}

impl fmt::Display for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report.page(Medium::Terminal).to_text())
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("summary", self.summary()).finish_non_exhaustive()
    }
}
