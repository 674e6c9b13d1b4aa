//! The JSON Lines in which suites and sweeps keep their records.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::formats::document;
use crate::outcome::require_known_format;

/// Every line that [`line`] writes starts so.
const LINE_START: &str = r#"{"format":"#;

/// One line of a record file. Its first field is `format`.
pub(crate) trait Entry: Serialize + DeserializeOwned + Send {
    /// The command that writes it.
    const COMMAND: &str;

    fn format(&self) -> u32;
}

pub(crate) struct RecordFile<R> {
    pub(crate) records: Vec<R>,
    /// The text of each record, with any fields that a later release added.
    pub(crate) lines: Vec<String>,
    /// Whether a kill cut the last line short. It is left out.
    pub(crate) is_torn: bool,
}

pub(crate) fn read<R: Entry>(text: &str) -> Result<RecordFile<R>, Error> {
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

fn read_line<R: Entry>(line: &str) -> Result<R, Error> {
    let not_a_record =
        |error: Error| error.in_field(format_args!("not a record of `tileplan {}`", R::COMMAND));
    let record: R = document::json(line).map_err(not_a_record)?;
    require_known_format(record.format())?;
    Ok(record)
}

/// With its line end.
pub(crate) fn line(record: &impl Entry) -> io::Result<String> {
    Ok(serde_json::to_string(record)? + "\n")
}
