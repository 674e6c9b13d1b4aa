//! Every engine of a planner on one input.

use std::fmt;
use std::path::Path;

use itertools::Itertools;

use super::format::Format;
use super::prepared::Prepared;
use super::response::Response;
use super::switches;
use crate::budget::Budget;
use crate::formats::destination::{check_destinations, write_file};
use crate::outcome::{FORMAT, disagreements};
use crate::report::{Cell, Page, Table, cells};
use crate::{Error, Options};

/// The results of every engine for one request. `Display` gives the text that the command prints.
pub struct Comparison {
    responses: Vec<Response>,
    faults: Vec<String>,
    page: Page,
    /// What else the planner compares.
    fields: serde_json::Map<String, serde_json::Value>,
}

impl Prepared {
    /// Runs every engine, each with the limits of `options`.
    ///
    /// # Errors
    /// As [`Self::run`].
    pub fn compare(&self, options: &Options) -> Result<Comparison, Error> {
        switches::require_known(options)?;
        let mut responses = Vec::new();
        for engine in self.engines() {
            responses.push(self.run_within(engine, &Budget::new(options))?);
            if options.interrupt.is_raised() {
                break;
            }
        }
        let faults = faults(&responses);
        let mut page = page(&responses, &faults);
        let mut fields = self.job.compare_more(&mut page);
        fields.insert("disagreements".into(), faults.clone().into());
        Ok(Comparison { responses, faults, page, fields })
    }
}

impl Comparison {
    /// The formats that [`Self::save`] takes.
    pub const FORMATS: [Format; 2] = [Format::Json, Format::Html];

    /// Whether no bound is above any plan's cost, and no engine calls infeasible what another solved.
    pub fn agree(&self) -> bool {
        self.faults.is_empty()
    }

    /// One for each engine.
    pub fn responses(&self) -> &[Response] {
        &self.responses
    }

    /// All results as one line of JSON.
    pub fn to_json(&self) -> String {
        let results = self.responses.iter().map(Response::to_json).join(",");
        let fields = self.fields.iter().map(|(key, value)| format!(r#""{key}":{value}"#)).join(",");
        format!(r#"{{"format":{FORMAT},"agree":{},"results":[{results}],{fields}}}"#, self.agree())
    }

    /// A report in one file.
    pub fn to_html(&self) -> String {
        self.page.to_html()
    }

    /// Writes a file, whole or not at all.
    ///
    /// # Errors
    /// For another format than [`Self::FORMATS`], or if the file cannot be written.
    pub fn save(&self, format: Format, path: &Path) -> Result<(), Error> {
        check_destinations(&[path], &self.responses.iter().flat_map(Response::input_files).collect_vec())?;
        match format {
            Format::Json => write_file(path, |out| writeln!(out, "{}", self.to_json())),
            Format::Html => write_file(path, |out| out.write_all(self.to_html().as_bytes())),
            other => Err(Error::usage(format_args!("a comparison cannot be written as {other}"))),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.page.to_text())
    }
}

fn faults(responses: &[Response]) -> Vec<String> {
    let wholes: Vec<_> = responses.iter().map(Response::summary).collect();
    let parts: Vec<_> = responses.iter().map(Response::layers).collect();
    let in_part = |index: usize| {
        let results: Vec<_> = parts.iter().filter_map(|parts| parts.get(index).copied()).collect();
        let name = results[0].name.clone().unwrap_or_else(|| results[0].planner.clone());
        disagreements(&results).into_iter().map(move |fault| format!("{name}: {fault}"))
    };
    let count = parts.iter().map(Vec::len).max().unwrap_or(0);
    (0..count).flat_map(in_part).chain(disagreements(&wholes)).collect()
}

fn page(responses: &[Response], faults: &[String]) -> Page {
    let summaries = || responses.iter().map(Response::summary);
    let (planner, unit) = summaries().next().map_or(("", ""), |first| (&first.planner, &first.unit));
    let mut table =
        Table::new(["engine", "status", "objective", "lower bound", "gap", "bound by", "work", "time"]);
    for summary in summaries() {
        table.row(cells![
            summary.engine.to_string(),
            summary.status,
            summary.objective,
            summary.lower_bound,
            summary.gap().map(Cell::percent),
            summary.bound_by.map(|by| by.to_string()),
            summary.work,
            Cell::seconds(summary.seconds),
        ]);
    }
    let mut page = Page::new(format_args!("Engines of {planner}, in {unit}"));
    page.table(table).text(if faults.is_empty() { "The engines agree." } else { "The engines disagree:" });
    for fault in faults {
        page.text(fault);
    }
    let own_notes = summaries().flat_map(|summary| {
        let is_own = |note: &&String| !summaries().all(|other| other.notes.contains(note));
        summary.notes.iter().filter(is_own).map(|note| format!("{}: {note}", summary.engine))
    });
    page.notes(own_notes);
    page
}
