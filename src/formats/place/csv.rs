//! MiniMalloc's table of buffers.

use itertools::Itertools;

use super::cells::{self, gaps, pin, time};
use super::inside;
use super::loaded::Loaded;
use crate::Error;
use crate::formats::number::{integer, whole};
use crate::formats::table::{Row, Rows, column_name};
use crate::place::validate::{MOST_BUFFERS, MOST_GAPS};
use crate::place::{Buffer, Problem};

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
    Inside,
}

/// As in a spreadsheet.
const MOST_COLUMNS: usize = 16_384;

const COLUMNS: [(&str, Field); 16] = [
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
    ("inside", Field::Inside),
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
    /// The positions of the columns without a title.
    untitled: Vec<usize>,
    width: usize,
    has_inclusive_ends: bool,
}

impl Header {
    fn read(row: &Row, notes: &mut Vec<String>) -> Result<Self, Error> {
        Error::if_above_limit("the number of columns", row.width(), MOST_COLUMNS)?;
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
            let rest = unknown.get(10..).filter(|rest| !rest.is_empty());
            let rest = rest.map(|rest| format!(" and {} more", rest.len())).unwrap_or_default();
            notes.push(format!("these columns are not used: {names}{rest}"));
        }
        let has_inclusive_ends = columns.iter().any(|column| column.1 == Field::End);
        let untitled = row.cells().positions(str::is_empty).collect();
        Ok(Self { columns, untitled, width: row.width(), has_inclusive_ends })
    }

    fn position(&self, field: Field) -> Option<usize> {
        self.columns.iter().find(|column| column.1 == field).map(|column| column.0)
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
            Field::Id => buffer.id = cells::name(cell).into(),
            Field::Lower => buffer.lower = time(integer(cell)?)?,
            Field::Upper => buffer.upper = time(integer(cell)?)?,
            Field::End => buffer.upper = time(integer(cell)? + 1)?,
            Field::Size => buffer.size = whole(cell)?,
            Field::Alignment => buffer.alignment = whole(cell)?,
            Field::Gaps => buffer.gaps = gaps(cell, self.has_inclusive_ends)?,
            Field::Offset => buffer.offset = pin(integer(cell)?)?,
            Field::Hint => buffer.hint = integer(cell)?.try_into().ok(),
            Field::Accesses => buffer.accesses = whole(cell)?,
            Field::Pool => buffer.pool = Some(cells::name(cell).into()),
            // It may name a later row, so it is read at the end.
            Field::Inside => {}
        }
        Ok(())
    }
}

const HEADER_HELP: &str = "a table of buffers starts with `id,lower,upper,size`, or `id,start,end,size` if \
                           its ends are inclusive";

fn no_header() -> Error {
    Error::input(format_args!("there is no header row; {HEADER_HELP}"))
}

/// The rows from the header on.
fn table(text: &str) -> Result<Rows<'_>, Error> {
    // A title may happen to hold a column's name or two, so the fullest header is sought first.
    let with_known = |least| Rows::find(text, |row| row.cells().filter_map(field_named).count() >= least);
    [4, 3, 2].into_iter().find_map(with_known).ok_or_else(no_header)
}

/// Counts buffers and gaps without building them, if the text could hold too many of either.
fn require_within_limits(text: &str, header: &Header, is_remark: impl Fn(&Row) -> bool) -> Result<(), Error> {
    let gap_column = header.position(Field::Gaps);
    let line_ends = |end: u8| text.bytes().filter(|&byte| byte == end).count();
    let may_pass = line_ends(b'\n') + line_ends(b'\r') > MOST_BUFFERS
        || (gap_column.is_some() && text.len() > "1-2 ".len() * MOST_GAPS);
    if !may_pass {
        return Ok(());
    }
    let mut rows = table(text)?;
    rows.next_row()?;
    let (mut buffers, mut gaps) = (0, 0);
    while let Some(row) = rows.next_row()? {
        gaps += gap_column.map_or(0, |at| row.cell(at).split_whitespace().count());
        Error::if_above_limit("the number of gaps", gaps, MOST_GAPS)
            .map_err(|error| error.at_line(row.line))?;
        buffers += usize::from(!is_remark(row));
    }
    Error::if_above_limit("the number of buffers", buffers, MOST_BUFFERS)
}

pub(super) fn read(text: &str) -> Result<Loaded, Error> {
    let mut rows = table(text)?;
    let mut input = Loaded::from(Problem::new([]));
    let first = rows.next_row()?.ok_or_else(no_header)?;
    let header = Header::read(first, &mut input.notes).map_err(|error| error.at_line(first.line))?;
    let is_remark = |row: &Row| {
        row.cell(0).starts_with('#') && header.buffer(row).is_err() && {
            row.cells().skip(1).all(|cell| integer(cell).is_err())
        }
    };
    require_within_limits(text, &header, is_remark)?;
    let (inside_column, mut insides) = (header.position(Field::Inside), Vec::new());
    let mut has_untitled_cells = false;
    while let Some(row) = rows.next_row()? {
        if !is_remark(row) {
            if let Some(cell) = inside_column.map(|at| row.cell(at)).filter(|cell| !cell.is_empty()) {
                insides.push((input.lines.len(), cells::name(cell).to_string()));
            }
            input.problem.buffers.push(header.buffer(row).map_err(|error| error.at_line(row.line))?);
            input.lines.push(row.line);
            has_untitled_cells |= header.untitled.iter().any(|&at| !row.cell(at).is_empty());
        }
    }
    if has_untitled_cells {
        input.notes.push("the columns without a title are not used".into());
    }
    let resolved = inside::resolve(&mut input.problem.buffers, &insides);
    resolved.map_err(|(index, error)| input.at_buffer(Some(index), error))?;
    drop_total_row(&mut input);
    input.problem.buffers.shrink_to_fit();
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
    // A concatenation also has the sum of the sizes of what it holds.
    let holds_others = || {
        others.iter().filter_map(|buffer| buffer.inside.as_ref()).any(|inside| inside.buffer == others.len())
    };
    let is_placed = last.offset.is_some() || last.inside.is_some();
    if is_named_so && !is_placed && !holds_others() && others.len() > 1 && sum() == last.size.into() {
        input
            .notes
            .push(format!("the last row, `{}`, holds the sum of the sizes and is not placed", last.id));
        input.problem.buffers.pop();
    }
}
