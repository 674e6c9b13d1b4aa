//! The positions of a Matrix Market coordinate file.

use super::pattern::{self, Matrix};
use crate::Error;
use crate::error::suggestion;
use crate::formats::number;

const BANNER: &str = "%%MatrixMarket matrix coordinate real general";
/// How many lines of title may stand above the banner.
const MOST_LINES_ABOVE: usize = 200;

/// The lines that are not blank, trimmed, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    pattern::lines(text).map(|(number, line)| (number, line.trim())).filter(|(_, line)| !line.is_empty())
}

fn is_banner(line: &str) -> bool {
    const MARK: &str = "MatrixMarket";
    let rest = line.strip_prefix('%').unwrap_or_default().trim_start_matches(['%', ' ']);
    rest.get(..MARK.len()).is_some_and(|mark| mark.eq_ignore_ascii_case(MARK))
}

pub(super) fn has_banner(text: &str) -> bool {
    lines(text).take(MOST_LINES_ABOVE).any(|(_, line)| is_banner(line))
}

/// Says whether each entry also stands for its mirror.
fn read_banner(line: &str) -> Result<bool, Error> {
    let line = line.trim_start_matches(['%', ' ']).to_lowercase();
    let [_, object, format, field, symmetry, ..] = line.split_whitespace().take(5).collect::<Vec<_>>()[..]
    else {
        return Err(Error::input(format_args!("the banner needs five words, as in `{BANNER}`")));
    };
    if format == "array" {
        return Err(Error::input("this is a dense `array` file; save the matrix in `coordinate` format"));
    }
    let words: [(_, _, &[&str]); 4] = [
        ("object", object, &["matrix"]),
        ("format", format, &["coordinate"]),
        ("field", field, &["real", "double", "complex", "integer", "unsigned-integer", "pattern"]),
        ("symmetry", symmetry, &["general", "symmetric", "skew-symmetric", "hermitian"]),
    ];
    match words.into_iter().find(|(_, word, known)| !known.contains(word)) {
        Some((what, word, known)) => {
            Err(Error::input(format_args!("unknown {what} `{word:.40}`; {}", suggestion(word, known))))
        }
        None => Ok(symmetry != "general"),
    }
}

/// The order and the number of entries.
fn read_sizes(line: &str) -> Result<(u64, u64), Error> {
    let [rows, cols, entries] =
        line.split_whitespace().take_while(|word| !word.starts_with('%')).take(4).collect::<Vec<_>>()[..]
    else {
        return Err(Error::input(
            "expected the three numbers `rows columns entries`, with spaces between them",
        ));
    };
    let entries = number::whole(entries)?;
    Ok((pattern::require_sizes(number::whole(rows)?, number::whole(cols)?, entries)?, entries))
}

fn read_position(line: &str, order: u64) -> Result<(u32, u32), Error> {
    let mut words = line.split_whitespace();
    let mut index = |name: &str| {
        let word =
            words.next().ok_or_else(|| Error::input("expected `row column`, with a space between them"))?;
        match number::whole(word).map_err(|error| error.in_field(name))? {
            index if (1..=order).contains(&index) => Ok(index as u32 - 1),
            index => Err(Error::input(format_args!("{name} {index} is outside 1 to {order}"))),
        }
    };
    Ok((index("row")?, index("column")?))
}

/// No memory is reserved on the header's word.
pub(super) fn read(text: &str) -> Result<Matrix, Error> {
    let mut lines = lines(text);
    let (banner_line, banner) =
        lines.by_ref().take(MOST_LINES_ABOVE).find(|(_, line)| is_banner(line)).ok_or_else(|| {
            Error::input(format_args!("a Matrix Market file starts with a banner such as `{BANNER}`"))
                .at_line(1)
        })?;
    let is_symmetric = read_banner(banner).map_err(|error| error.at_line(banner_line))?;
    let mut lines = lines.filter(|(_, line)| !line.starts_with('%'));
    let no_sizes =
        || Error::input("the line `rows columns entries` is missing after the banner").at_line(banner_line);
    let (size_line, sizes) = lines.next().ok_or_else(no_sizes)?;
    let (order, promised) = read_sizes(sizes).map_err(|error| error.at_line(size_line))?;
    let (mut matrix, mut found) = (Matrix::new(order, is_symmetric), 0);
    for (number, line) in lines {
        found += 1;
        if found > promised {
            let message = format!("this is entry {found}, but line {size_line} promises only {promised}");
            return Err(Error::input(message).at_line(number));
        }
        let (row, col) = read_position(line, order).map_err(|error| error.at_line(number))?;
        matrix.add(row, col);
    }
    if found < promised {
        return Err(Error::input(format_args!(
            "this line promises {promised} entries, but the file has {found}"
        ))
        .at_line(size_line));
    }
    Ok(matrix)
}
