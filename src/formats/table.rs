//! Delimited text as people save it, and CSV that is safe to open in a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Read, Take, Write};

use csv::{ReaderBuilder, StringRecord, Trim};
use serde_json::{Map, Value};

use super::source::not_utf8;
use crate::Error;

const DELIMITERS: [u8; 5] = *b",;\t| ";
/// How many lines of title and comment may stand above a table.
const MOST_LINES_ABOVE: usize = 200;
/// A cell takes 8 bytes, so a row of bare separators takes 8 times its length.
const MOST_ROW_BYTES: usize = 32 << 20;

/// A row with its cells trimmed, and without empty cells at its end.
pub(crate) struct Row {
    /// Counted from 1.
    pub(crate) line: u64,
    record: StringRecord,
}

impl Row {
    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter()
    }

    /// Empty past the row's end.
    pub(crate) fn cell(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or_default()
    }

    pub(crate) fn width(&self) -> usize {
        self.record.len()
    }
}

/// The rows of a table, one at a time. Blank rows are skipped.
pub(crate) struct Rows<'a> {
    reader: csv::Reader<Take<&'a [u8]>>,
    text: &'a [u8],
    delimiter: u8,
    /// The bytes of `text` whose line ends `row.line` has counted.
    counted: usize,
    row: Row,
    is_pending: bool,
}

impl<'a> Rows<'a> {
    /// Starts at the first row that `starts_table` accepts, under whichever delimiter makes it
    /// one. What stands above it is a title. `None` if there is no such row.
    pub(crate) fn find(text: &'a str, starts_table: impl Fn(&Row) -> bool) -> Option<Self> {
        let text = text.as_bytes();
        let mut start = 0;
        let lines = text.split_inclusive(|byte| b"\r\n".contains(byte));
        for line in lines.take(2 * MOST_LINES_ABOVE) {
            if line.len() > MOST_ROW_BYTES {
                // Its first row is refused, with the limit.
                return Some(Self::new(text, start, DELIMITERS[0]));
            }
            for delimiter in DELIMITERS {
                if Self::new(line, 0, delimiter).read_row().is_ok_and(|row| row.is_some_and(&starts_table)) {
                    return Some(Self::new(text, start, delimiter));
                }
            }
            start += line.len();
        }
        None
    }

    fn new(text: &'a [u8], start: usize, delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter).trim(Trim::None);
        let row = Row { line: 1 + line_ends(text, 0..start), record: StringRecord::new() };
        let text = &text[start..];
        Self {
            reader: builder.from_reader(text.take(0)),
            text,
            delimiter,
            counted: 0,
            row,
            is_pending: false,
        }
    }

    pub(crate) fn next_row(&mut self) -> Result<Option<&Row>, Error> {
        match self.read_row()? {
            Some(row) if row.record.as_slice().contains(char::REPLACEMENT_CHARACTER) => {
                Err(not_utf8().at_line(row.line))
            }
            row => Ok(row),
        }
    }

    fn read_row(&mut self) -> Result<Option<&Row>, Error> {
        while !std::mem::take(&mut self.is_pending) {
            let start = self.reader.position().byte() as usize;
            let start = start + self.text[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            self.row.line += line_ends(self.text, self.counted..start);
            self.counted = start;
            let line = self.row.line;
            self.reader.get_mut().set_limit(MOST_ROW_BYTES as u64);
            let read = self.reader.read_record(&mut self.row.record);
            if self.reader.get_ref().limit() == 0 {
                let length = format_args!("more than {MOST_ROW_BYTES}");
                return Err(Error::limit("the row's length in bytes", length, MOST_ROW_BYTES).at_line(line));
            }
            if !read.map_err(|cause| Error::input(cause).at_line(line))? {
                return Ok(None);
            }
            self.tidy();
            self.is_pending = self.row.width() > 0;
        }
        Ok(Some(&self.row))
    }

    fn tidy(&mut self) {
        // A quote after a space is not a quote to the CSV reader.
        fn bare(cell: &str) -> &str {
            let trimmed = cell.trim();
            let inside = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            inside.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
        }
        let record = &mut self.row.record;
        let is_spaced = self.delimiter == b' ';
        if is_spaced || record.iter().any(|cell| cell.trim().len() != cell.len()) {
            *record = record.iter().map(bare).filter(|cell| !(is_spaced && cell.is_empty())).collect();
        }
        let empty_at_end = record.iter().rev().take_while(|cell| cell.is_empty()).count();
        record.truncate(record.len() - empty_at_end);
    }
}

/// Counts LF, CRLF and CR.
fn line_ends(text: &[u8], range: std::ops::Range<usize>) -> u64 {
    range.filter(|&at| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'))).count()
        as u64
}

/// A header cell in lower case, with `_` between its words.
pub(crate) fn column_name(cell: &str) -> String {
    let words = cell
        .split(|c: char| c.is_whitespace() || matches!(c, '_' | '-' | '#'))
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// Users' text for a cell of a report, so that a spreadsheet does not run it as a formula.
pub(crate) fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// Rows of figures by column, as CSV in which text stays text. A null or absent value is an empty cell.
pub(crate) fn write_rows(
    columns: &[&str],
    rows: impl Iterator<Item = Map<String, Value>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(columns.iter().map(|column| spreadsheet_text(column).into_owned()))?;
    for row in rows {
        table.write_record(columns.iter().map(|&column| match row.get(column) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => spreadsheet_text(text).into_owned(),
            Some(Value::Number(number)) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
            Some(other) => other.to_string(),
        }))?;
    }
    table.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<(u64, String)> {
        let mut rows = Rows::find(text, |row| row.cell(0) == "a" && row.cell(1) == "b").unwrap();
        let joined = |row: &Row| (row.line, row.cells().collect::<Vec<_>>().join("/"));
        std::iter::from_fn(|| rows.next_row().unwrap().map(joined)).collect()
    }

    #[test]
    fn titles_blank_rows_and_delimiters_make_no_difference() {
        let expected = [(3, "a/b".to_string()), (6, "1/2".to_string())];
        for text in [
            "My \"title\n\na,b\n\n,,\n1, \"2\"\n",
            "sep=;\r\n;\r\n\"a\";\"b\";\r\n\r\n;\r\n1;2;\r\n",
            "x\r\ra\tb\r\r\r1\t2",
            "\n\n a   b\n\n  \n 1  2\n",
        ] {
            assert_eq!(read(text), expected, "{text:?}");
        }
    }

    #[test]
    fn formulas_become_text() {
        assert_eq!(spreadsheet_text("=1+1"), "'=1+1");
        assert_eq!(spreadsheet_text("conv-1"), "conv-1");
    }
}
