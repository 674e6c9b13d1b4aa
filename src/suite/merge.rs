//! Joins record files.

use std::collections::HashSet;
use std::path::Path;

use super::journal::Journal;
use super::record::one_for_each_run;
use super::record_file;
use super::response::SuiteResponse;
use crate::Error;
use crate::api::Input;
use crate::report::figure;

/// Summarises record files. `into` gets every record that it lacks, and those that it holds already
/// stay and count too.
///
/// # Errors
/// If a file cannot be read as records, or `into` cannot be written.
pub fn merge(files: &[Input], into: Option<&Path>) -> Result<SuiteResponse, Error> {
    let (mut found, mut notes) = (Vec::new(), Vec::new());
    for input in files {
        let file = input.open()?.parse(record_file::read)?;
        if file.is_torn {
            notes.push(format!("the last line of {input} is cut short and left out; resume its suite"));
        }
        found.extend(file.records.into_iter().zip(file.lines));
    }

    let (mut journal, held) = into.map(Journal::open).transpose()?.unzip();
    let (mut records, lines) = held.map(|file| (file.records, file.lines)).unwrap_or_default();
    if let Some(path) = into.filter(|_| !records.is_empty()) {
        let count = figure::counted(records.len(), "record");
        notes.push(format!("{} held {count} already, which it keeps", path.display()));
    }
    let held_lines: HashSet<String> = lines.into_iter().collect();
    let mut added_lines = HashSet::new();
    for (record, line) in found.into_iter().filter(|(_, line)| !held_lines.contains(line)) {
        if let Some(journal) = journal.as_mut().filter(|_| !added_lines.contains(&line)) {
            journal.append_line(&line)?;
        }
        added_lines.insert(line);
        records.push(record);
    }

    let repeats = records.len() - one_for_each_run(&records).len();
    if repeats > 0 {
        notes.push(format!(
            "left out of the figures: {} of a run",
            figure::counted(repeats, "further record")
        ));
    }
    Ok(SuiteResponse::new(figure::counted(files.len(), "record file"), records, notes))
}
