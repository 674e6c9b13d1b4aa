//! MiniMalloc's table of buffers, read and written.

use std::ops::Range;

use itertools::Itertools;

use super::Loaded;
use crate::Error;
use crate::formats::number::{integer, whole};
use crate::formats::table::{Row, Rows, column_name};
use crate::place::validate::MOST_BUFFERS;
use crate::place::{Buffer, Gap, Plan, Problem, USUAL_ACCESSES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Id,
    Lower,
    Upper,
    /// The last live time, in place of the first dead one.
    End,
    Size,
    Alignment,
    Gaps,
    Offset,
    Hint,
    Accesses,
    Pool,
}

const COLUMNS: [(&str, Field); 15] = [
    ("id", Field::Id),
    ("buffer", Field::Id),
    ("buffer_id", Field::Id),
    ("lower", Field::Lower),
    ("start", Field::Lower),
    ("begin", Field::Lower),
    ("upper", Field::Upper),
    ("end", Field::End),
    ("size", Field::Size),
    ("alignment", Field::Alignment),
    ("gaps", Field::Gaps),
    ("offset", Field::Offset),
    ("hint", Field::Hint),
    ("accesses", Field::Accesses),
    ("pool", Field::Pool),
];

fn field_named(cell: &str) -> Option<Field> {
    let name = column_name(cell);
    let name = name.strip_suffix("_(bytes)").unwrap_or(&name);
    COLUMNS.iter().find(|column| column.0 == name).map(|column| column.1)
}

/// The known column of which `cell` looks like a slip, unless the header has it too.
fn misspelt(cell: &str, present: &[Field]) -> Option<&'static str> {
    let name = column_name(cell);
    let is_near = |known: &str| {
        let is_shortened = name.len() >= 5 && known.starts_with(&name);
        let slips = if known.len() > 7 { 2 } else { 1 };
        name.len().abs_diff(known.len()) <= slips
            && name.len() > 2
            && strsim::damerau_levenshtein(&name, known) <= slips
            || is_shortened
    };
    COLUMNS.iter().find(|(known, field)| !present.contains(field) && is_near(known)).map(|column| column.0)
}

struct Header {
    /// The known columns, each with its position and title.
    columns: Vec<(usize, Field, String)>,
    width: usize,
    has_inclusive_ends: bool,
}

impl Header {
    fn read(row: &Row, notes: &mut Vec<String>) -> Result<Self, Error> {
        let known =
            row.cells().enumerate().filter_map(|(at, cell)| Some((at, field_named(cell)?, cell.to_string())));
        let columns: Vec<_> = known.take(2 * COLUMNS.len()).collect();
        let role = |field: Field| if field == Field::End { Field::Upper } else { field };
        if let Some([one, other]) = columns.iter().array_combinations().find(|[a, b]| role(a.1) == role(b.1))
        {
            return Err(Error::input(format_args!(
                "the columns `{}` and `{}` say the same; keep one",
                one.2, other.2
            )));
        }
        let mut present: Vec<Field> = columns.iter().map(|column| role(column.1)).collect();
        present.extend(present.contains(&Field::Upper).then_some(Field::End));
        let unknown: Vec<&str> =
            row.cells().filter(|cell| !cell.is_empty() && field_named(cell).is_none()).collect();
        if let Some((cell, meant)) = unknown.iter().find_map(|cell| Some((cell, misspelt(cell, &present)?))) {
            return Err(Error::input(format_args!(
                "there is no column `{cell}`; did you mean `{meant}`? If not, remove or rename it"
            )));
        }
        let required =
            [(Field::Id, "id"), (Field::Lower, "lower"), (Field::Upper, "upper"), (Field::Size, "size")];
        if let Some((_, name)) = required.iter().find(|(field, _)| !present.contains(field)) {
            return Err(Error::input(format_args!("the header has no column `{name}`; {HEADER_HELP}")));
        }
        if !unknown.is_empty() {
            let names = unknown.iter().take(10).map(|cell| format!("`{cell:.40}`")).join(", ");
            notes.push(format!("these columns are not used: {names}"));
        }
        let has_inclusive_ends = columns.iter().any(|column| column.1 == Field::End);
        Ok(Self { columns, width: row.width(), has_inclusive_ends })
    }

    fn buffer(&self, row: &Row) -> Result<Buffer, Error> {
        if row.width() > self.width {
            return Err(Error::input(format_args!(
                "the row has {} cells, but the header {}; put quotes around a cell that holds the separator",
                row.width(),
                self.width
            )));
        }
        let mut buffer = Buffer::new("", 0..0, 0);
        for (at, field, title) in &self.columns {
            self.set(&mut buffer, *field, row.cell(*at)).map_err(|error| error.in_field(title))?;
        }
        Ok(buffer)
    }

    fn set(&self, buffer: &mut Buffer, field: Field, cell: &str) -> Result<(), Error> {
        match field {
            Field::Lower | Field::Upper | Field::End | Field::Size if cell.is_empty() => {
                return Err(Error::input("the cell is empty; it needs a whole number"));
            }
            _ if cell.is_empty() => {}
            Field::Id => buffer.id = cell.into(),
            Field::Lower => buffer.lower = time(integer(cell)?)?,
            Field::Upper => buffer.upper = time(integer(cell)?)?,
            Field::End => buffer.upper = time(integer(cell)? + 1)?,
            Field::Size => buffer.size = whole(cell)?,
            Field::Alignment => buffer.alignment = whole(cell)?,
            Field::Gaps => buffer.gaps = gaps(cell, self.has_inclusive_ends)?,
            Field::Offset => buffer.offset = pin(integer(cell)?)?,
            Field::Hint => buffer.hint = integer(cell)?.try_into().ok(),
            Field::Accesses => buffer.accesses = whole(cell)?,
            Field::Pool => buffer.pool = Some(cell.into()),
        }
        Ok(())
    }
}

const HEADER_HELP: &str = "a table of buffers starts with `id,lower,upper,size`, or `id,start,end,size` if \
                           its ends are inclusive";

pub(super) fn time(value: i128) -> Result<i64, Error> {
    value
        .try_into()
        .map_err(|_| Error::input(format_args!("the time {value} does not fit in signed 64 bits")))
}

/// -1 is the usual mark for a buffer that is not placed yet.
pub(super) fn pin(value: i128) -> Result<Option<u64>, Error> {
    match u64::try_from(value) {
        Err(_) if value != -1 => {
            Err(Error::input(format_args!("{value} is negative; leave it out to pin nothing")))
        }
        offset => Ok(offset.ok()),
    }
}

/// Reads `3-7 9-12@0:4`. Times may be negative, as in `-7--3`.
pub(super) fn gaps(text: &str, has_inclusive_ends: bool) -> Result<Vec<Gap>, Error> {
    let read = |gap: &str| {
        let malformed = || {
            Error::input(format_args!("`{gap:.40}` is not a gap; write `3-7`, or `3-7@0:16` with a window"))
        };
        let (span, window) = gap.split_once('@').map_or((gap, None), |(span, window)| (span, Some(window)));
        let (dash, mark) = span.match_indices(['-', '–']).find(|&(at, _)| at > 0).ok_or_else(malformed)?;
        let (lower, upper) = (integer(&span[..dash]), integer(&span[dash + mark.len()..]));
        let (lower, upper) = lower.ok().zip(upper.ok()).ok_or_else(malformed)?;
        let gap = Gap::new(time(lower)?..time(upper + i128::from(has_inclusive_ends))?);
        let Some(window) = window else {
            return Ok(gap);
        };
        let (low, high) = window.split_once(':').ok_or_else(malformed)?;
        Ok(gap.with_window(whole(low)?..whole(high)?))
    };
    let mut gaps: Vec<Gap> = text.split_whitespace().map(read).collect::<Result<_, Error>>()?;
    gaps.sort_by_key(|gap| gap.lower);
    Ok(gaps)
}

pub(super) fn read(text: &str) -> Result<Loaded, Error> {
    // A title may happen to hold a column's name or two, so the fullest header is sought first.
    let with_known = |least| Rows::find(text, |row| row.cells().filter_map(field_named).count() >= least);
    let no_header = || Error::input(format_args!("there is no header row; {HEADER_HELP}"));
    let mut rows = [4, 3, 2].into_iter().find_map(with_known).ok_or_else(no_header)?;
    let mut input = Loaded::from(Problem::new([]));
    let first = rows.next_row()?.ok_or_else(no_header)?;
    let header = Header::read(first, &mut input.notes).map_err(|error| error.at_line(first.line))?;
    let is_remark = |row: &Row| {
        row.cell(0).starts_with('#') && header.buffer(row).is_err() && {
            row.cells().skip(1).all(|cell| integer(cell).is_err())
        }
    };
    // Counting the lines is far quicker than reading ten million rows to find that there are more.
    if text.bytes().filter(|&byte| byte == b'\n').count() > MOST_BUFFERS {
        let filled = text.lines().skip(first.line as usize).filter(|line| line.len() > 4).count();
        Error::if_above_limit("the number of buffers", filled, MOST_BUFFERS)?;
    }
    while let Some(row) = rows.next_row()? {
        if !is_remark(row) {
            input.problem.buffers.push(header.buffer(row).map_err(|error| error.at_line(row.line))?);
            input.lines.push(row.line);
        }
    }
    drop_total_row(&mut input);
    Ok(input)
}

/// A spreadsheet's last row of sums would otherwise pass for a buffer.
fn drop_total_row(input: &mut Loaded) {
    let [others @ .., last] = &input.problem.buffers[..] else {
        return;
    };
    let is_named_so = ["total", "totals", "grand_total", "sum"]
        .contains(&column_name(last.id.trim_end_matches(':')).as_str());
    let sum = || others.iter().map(|buffer| u128::from(buffer.size)).sum::<u128>();
    if is_named_so && others.len() > 1 && sum() == last.size.into() {
        input
            .notes
            .push(format!("the last row, `{}`, holds the sum of the sizes and is not placed", last.id));
        input.problem.buffers.pop();
    }
}

fn gap_text(gap: &Gap) -> String {
    let window = gap.window.as_ref().map(|Range { start, end }| format!("@{start}:{end}"));
    format!("{}-{}{}", gap.lower, gap.upper, window.unwrap_or_default())
}

/// MiniMalloc's output: its columns in its order, the optional ones only where they say something.
/// Ids are written as they are, since programs read this file.
pub(crate) fn write(problem: &Problem, plan: &Plan) -> Result<Vec<u8>, Error> {
    type Cell<'a> = &'a dyn Fn(usize, &Buffer) -> String;
    let any = |is_set: fn(&Buffer) -> bool| problem.buffers.iter().any(is_set);
    let columns: [(&str, bool, Cell); 10] = [
        ("id", true, &|_, buffer| buffer.id.clone()),
        ("lower", true, &|_, buffer| buffer.lower.to_string()),
        ("upper", true, &|_, buffer| buffer.upper.to_string()),
        ("size", true, &|_, buffer| buffer.size.to_string()),
        ("alignment", any(|buffer| buffer.alignment != 1), &|_, buffer| buffer.alignment.to_string()),
        ("hint", any(|buffer| buffer.hint.is_some()), &|_, buffer| {
            buffer.hint.map_or(-1, i128::from).to_string()
        }),
        ("gaps", any(|buffer| !buffer.gaps.is_empty()), &|_, buffer| {
            buffer.gaps.iter().map(gap_text).join(" ")
        }),
        ("accesses", any(|buffer| buffer.accesses != USUAL_ACCESSES), &|_, buffer| {
            buffer.accesses.to_string()
        }),
        ("pool", !problem.pools.is_empty(), &|index, _| problem.pools[plan.pools[index]].name.clone()),
        ("offset", true, &|index, _| plan.offsets[index].to_string()),
    ];
    let columns = || columns.iter().filter(|column| column.1);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns().map(|column| column.0)).map_err(Error::input)?;
    for (index, buffer) in problem.buffers.iter().enumerate() {
        writer.write_record(columns().map(|column| column.2(index, buffer))).map_err(Error::input)?;
    }
    writer.into_inner().map_err(Error::input)
}
