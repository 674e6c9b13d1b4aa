//! What a suite's records add up to, for people and for programs.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use super::record::{Record, one_for_each_run};
use super::tally::Tally;
use super::{report, table};
use crate::Error;
use crate::api::Format;
use crate::api::command::Json;
use crate::formats::destination::write_file;
use crate::report::{Medium, Page};

/// The summary of a suite's runs. `Display` gives the text that the command prints.
#[derive(Debug)]
pub struct SuiteResponse {
    title: String,
    records: Vec<Record>,
    tally: Tally,
    notes: Vec<String>,
}

impl SuiteResponse {
    /// The formats that [`Self::save`] takes.
    pub const FORMATS: [Format; 4] = [Format::Csv, Format::Html, Format::Svg, Format::Json];

    pub(super) fn new(title: String, records: Vec<Record>, notes: Vec<String>) -> Self {
        Self { title, tally: Tally::of(&records), records, notes }
    }

    /// Whether every run has a checked result, and the engines agree.
    pub fn is_success(&self) -> bool {
        self.tally.is_success()
    }

    /// What was resumed, left out or not made.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The summary as one line of JSON.
    pub fn to_json(&self) -> String {
        self.tally.to_json()
    }

    /// Writes a file, whole or not at all.
    ///
    /// # Errors
    /// For another format than [`Self::FORMATS`], or if the file cannot be written.
    pub fn save(&self, format: Format, path: &Path) -> Result<(), Error> {
        write_file(path, |out: &mut dyn Write| match format {
            Format::Csv => table::write_csv(&one_for_each_run(&self.records), out),
            Format::Html => out.write_all(self.page(Medium::Html).to_html().as_bytes()),
            Format::Svg => writeln!(out, "{}", report::picture(&self.tally)),
            Format::Json => writeln!(out, "{}", self.to_json()),
            other => Err(io::Error::other(format!("a suite's summary cannot be written as {other}"))),
        })
    }

    fn page(&self, medium: Medium) -> Page {
        report::page(&self.title, &self.tally, &one_for_each_run(&self.records), &self.notes, medium)
    }
}

impl fmt::Display for SuiteResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.page(Medium::Terminal).to_text())
    }
}
