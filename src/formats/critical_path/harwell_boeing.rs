//! The positions of a Harwell-Boeing or Rutherford-Boeing file.
//!
//! Four lines of header give a title, counts of lines, the type with the sizes, and Fortran formats.
//! Harwell-Boeing has a fifth if right-hand sides follow. Then come the start of each column, the rows
//! of the entries, and values, which are not read. All count from 1.

use itertools::Itertools;

use super::pattern::{self, Matrix};
use crate::Error;
use crate::formats::number;

/// Such as `RUA`: the values, the symmetry, and whether the matrix is assembled or a sum of elements.
#[derive(Clone, Copy)]
struct MatrixType {
    is_symmetric: bool,
    is_elemental: bool,
    is_rectangular: bool,
}

fn matrix_type(line: &str) -> Option<MatrixType> {
    let word = line.split_whitespace().next()?.to_ascii_uppercase();
    let &[
        b'R' | b'C' | b'I' | b'P' | b'Q',
        symmetry @ (b'S' | b'U' | b'H' | b'Z' | b'R'),
        form @ (b'A' | b'E'),
    ] = word.as_bytes()
    else {
        return None;
    };
    Some(MatrixType {
        is_symmetric: b"SHZ".contains(&symmetry),
        is_elemental: form == b'E',
        is_rectangular: symmetry == b'R',
    })
}

/// The lines above the title, if the text is of this format: its type stands just above its formats.
pub(super) fn lines_above(text: &str) -> Option<usize> {
    const MOST_LINES_ABOVE: usize = 20;
    let pairs = pattern::lines(text).skip(2).take(MOST_LINES_ABOVE).tuple_windows();
    let is_header = |((_, sizes), (_, formats)): ((u64, &str), (u64, &str))| {
        matrix_type(sizes).is_some() && formats.trim_start().starts_with('(')
    };
    pairs.into_iter().position(is_header)
}

/// A Fortran format such as `(16I5)`.
#[derive(Clone, Copy)]
struct Format {
    per_line: usize,
    width: usize,
}

fn format(text: Option<&str>) -> Result<Format, Error> {
    let text = text.unwrap_or_default().split(')').next().unwrap_or_default();
    let parsed = || {
        let compact = text.replace(' ', "").to_ascii_uppercase();
        let (count, width) = compact.split_once('I')?;
        let per_line = if count.is_empty() { 1 } else { count.parse().ok()? };
        let width = width.split('.').next()?.parse().ok()?;
        (per_line > 0 && width > 0).then_some(Format { per_line, width })
    };
    parsed().ok_or_else(|| {
        Error::input(format_args!("expected a format of integers such as `(16I5)`, not `({text:.20})`"))
    })
}

/// Hands the next `count` numbers to `take`. Fields of the full width have no space between them.
fn read_numbers<'a>(
    lines: &mut impl Iterator<Item = (u64, &'a str)>,
    format: Format,
    (count, what): (u64, &str),
    mut take: impl FnMut(u64) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut found = 0;
    while found < count {
        let cut_short = || {
            Error::input(format_args!("the header promises {count} {what}, but the file ends after {found}"))
        };
        let (number, line) = lines.next().ok_or_else(cut_short)?;
        let mut fields = line.split_whitespace().take(format.per_line).collect_vec();
        if fields.iter().any(|field| field.len() > format.width) && line.is_ascii() {
            let starts = (0..line.len()).step_by(format.width).take(format.per_line);
            let by_width = starts.map(|start| line[start..line.len().min(start + format.width)].trim());
            fields = by_width.filter(|field| !field.is_empty()).collect();
        }
        for field in fields.into_iter().take((count - found) as usize) {
            // Only digits, so that a list that is too short does not run on into the values.
            let value =
                field.parse().map_err(|_| Error::input(format_args!("`{field:.40}` is not a whole number")));
            value.and_then(&mut take).map_err(|error| error.in_field(what).at_line(number))?;
            found += 1;
        }
    }
    Ok(())
}

fn counts(line: &str, skipped: usize) -> Result<Vec<u64>, Error> {
    line.split_whitespace().skip(skipped).take(5).map(number::whole).collect()
}

pub(super) fn read(text: &str, lines_above: usize) -> Result<Matrix, Error> {
    let mut lines = pattern::lines(text).skip(lines_above + 1);
    let no_header = || Error::input("the header is cut short");
    let ((first, cards), (second, sizes), (third, formats)) = lines.next_tuple().ok_or_else(no_header)?;
    let kind = matrix_type(sizes).ok_or_else(no_header)?;
    let [rows, cols, entries, ..] = counts(sizes, 1).map_err(|error| error.at_line(second))?[..] else {
        return Err(
            Error::input("expected the rows, the columns and the entries after the type").at_line(second)
        );
    };
    if kind.is_elemental && kind.is_rectangular {
        return Err(Error::input("rectangular elements are not read; assemble the matrix").at_line(second));
    }
    // An elemental file counts its elements where an assembled one counts its columns.
    let sized = pattern::require_sizes(rows, if kind.is_elemental { rows } else { cols }, entries);
    let order = sized.map_err(|error| error.at_line(second))?;
    let mut formats = formats.split('(').skip(1);
    let [start_format, row_format] =
        [(); 2].map(|()| format(formats.next()).map_err(|error| error.at_line(third)));
    if counts(cards, 0)
        .map_err(|error| error.at_line(first))?
        .get(4)
        .is_some_and(|&right_hand_sides| right_hand_sides > 0)
    {
        lines.next();
    }
    pattern::require_sizes(order, order, cols).map_err(|error| error.at_line(second))?;

    let mut starts: Vec<u32> = Vec::new();
    read_numbers(&mut lines, start_format?, (cols + 1, "column starts"), |start| {
        let least = starts.last().map_or(1, |&before| u64::from(before) + 1);
        let most = if starts.is_empty() { 1 } else { entries + 1 };
        let least = if starts.len() as u64 == cols { entries + 1 } else { least };
        if !(least..=most).contains(&start) {
            return Err(Error::input(format_args!(
                "{start} is outside {least} to {most}; they must rise from 1 to just past the {entries} entries"
            )));
        }
        starts.push(start as u32 - 1);
        Ok(())
    })?;
    let mut indices = Vec::new();
    read_numbers(&mut lines, row_format?, (entries, "row indices"), |row| {
        if !(1..=order).contains(&row) {
            return Err(Error::input(format_args!("row {row} is outside 1 to {order}")));
        }
        indices.push(row as u32 - 1);
        Ok(())
    })?;

    let lists = starts.windows(2).map(|ends| &indices[ends[0] as usize..ends[1] as usize]);
    let mut matrix = Matrix::new(order, kind.is_symmetric || kind.is_elemental);
    if kind.is_elemental {
        // Each element is a dense matrix over its variables.
        let pairs = lists.clone().map(|element| (element.len() as u64).pow(2) / 2).sum();
        pattern::require_sizes(order, order, pairs)?;
        for [&row, &col] in lists.flat_map(|element| element.iter().array_combinations()) {
            matrix.add(row, col);
        }
    } else {
        for (col, rows) in (0..).zip(lists) {
            rows.iter().for_each(|&row| matrix.add(row, col));
        }
    }
    Ok(matrix)
}
