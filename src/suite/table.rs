//! A suite's records as CSV, for a spreadsheet.

use std::io::{self, Write};

use super::record::Record;
use crate::formats::table::spreadsheet_text;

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
