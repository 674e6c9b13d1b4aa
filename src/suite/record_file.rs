//! Record files: JSON Lines to read and write, and CSV for a spreadsheet.

use std::io::{self, Write};

use super::record::Record;
use crate::Error;
use crate::formats::document;
use crate::formats::table::spreadsheet_text;
use crate::outcome::require_known_format;

/// Every line that [`line`] writes starts so.
const LINE_START: &str = r#"{"format":"#;

pub(crate) struct RecordFile {
    pub(crate) records: Vec<Record>,
    /// The text of each record, with any fields that a later release added.
    pub(crate) lines: Vec<String>,
    /// Whether a kill cut the last line short. It is left out.
    pub(crate) is_torn: bool,
}

pub(crate) fn read(text: &str) -> Result<RecordFile, Error> {
    let mut file = RecordFile { records: Vec::new(), lines: Vec::new(), is_torn: false };
    for (index, line) in text.split_inclusive('\n').enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        match read_line(line) {
            Ok(record) => {
                file.records.push(record);
                file.lines.push(line.trim().into());
            }
            Err(_) if is_torn(line) => file.is_torn = true,
            Err(error) => return Err(error.on_line(index + 1)),
        }
    }
    Ok(file)
}

fn is_torn(line: &str) -> bool {
    let is_ours = line.starts_with(LINE_START) || LINE_START.starts_with(line);
    is_ours && !line.ends_with('\n') && serde_json::from_str::<serde::de::IgnoredAny>(line).is_err()
}

fn read_line(line: &str) -> Result<Record, Error> {
    let not_a_record = |error: Error| error.in_field("not a record of `tileplan bench`");
    let record: Record = document::json(line).map_err(not_a_record)?;
    require_known_format(record.format)?;
    Ok(record)
}

/// With its line end.
pub(crate) fn line(record: &Record) -> io::Result<String> {
    Ok(serde_json::to_string(record)? + "\n")
}

/// One row for each run.
pub(crate) fn write_csv(records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    fn shown(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    fn text(text: Option<&String>) -> String {
        shown(text.map(|text| spreadsheet_text(text)))
    }
    type Column = (&'static str, fn(&Record) -> String);
    const COLUMNS: [Column; 19] = [
        ("planner", |record| text(Some(&record.id.planner))),
        ("name", |record| text(record.claim.name.as_ref())),
        ("case", |record| text(Some(&record.id.case))),
        ("engine", |record| record.id.engine.to_string()),
        ("seed", |record| record.id.seed.to_string()),
        ("status", |record| record.claim.status.to_string()),
        ("objective", |record| shown(record.claim.objective)),
        ("lower_bound", |record| shown(record.claim.lower_bound)),
        ("gap", |record| shown(record.gap())),
        ("unit", |record| text(record.unit.as_ref())),
        ("bound_by", |record| shown(record.bound_by)),
        ("seconds", |record| record.seconds.to_string()),
        ("work", |record| record.work.to_string()),
        ("stopped_by", |record| shown(record.stopped_by)),
        ("time_limit", |record| record.id.time_limit.to_string()),
        ("work_limit", |record| shown(record.id.work_limit)),
        ("threads", |record| record.id.threads.to_string()),
        ("version", |record| text(Some(&record.version))),
        ("error", |record| text(record.error.as_ref())),
    ];
    let mut table = csv::Writer::from_writer(out);
    table.write_record(COLUMNS.map(|(title, _)| title))?;
    for record in records {
        table.write_record(COLUMNS.map(|(_, cell)| cell(record)))?;
    }
    table.flush()
}
