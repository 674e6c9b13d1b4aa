//! Joins record files.

use std::collections::HashSet;
use std::path::Path;

use super::journal::Journal;
use super::record_file::{self, Entry};
use crate::Error;
use crate::api::Input;
use crate::report::figure;

/// The records of all files, and notes. `into` gets every record that it lacks, and those that it
/// holds already stay and count too.
pub(super) fn gather<R: Entry>(files: &[Input], into: Option<&Path>) -> Result<(Vec<R>, Vec<String>), Error> {
    let (mut found, mut notes) = (Vec::new(), Vec::new());
    for input in files {
        let file = input.open()?.parse(record_file::read::<R>)?;
        if file.is_torn {
            notes.push(format!(
                "the last line of {input} is cut short and left out; resume the run that wrote it"
            ));
        }
        found.extend(file.records.into_iter().zip(file.lines));
    }

    let (mut journal, held) = into.map(Journal::open::<R>).transpose()?.unzip();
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

    Ok((records, notes))
}
