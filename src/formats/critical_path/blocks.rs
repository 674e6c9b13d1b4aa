//! The block CSV: `col,row,rank,width,height`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::Error;
use crate::critical_path::{Block, Factor, GREATEST_SIZE, MOST_BLOCKS, too_many_blocks};
use crate::formats::number;
use crate::formats::table::{Row, Rows, column_name};

const SHAPE: &str = "col,row,rank,width,height";
const FIELD_COUNT: usize = 5;
const RANK_COLUMN: usize = 2;
/// Numbers of up to this many digits fit in 32 bits.
const PLAIN_DIGITS: u32 = 9;
/// What a header may call `col`, `row`, `width` and `height`.
const NAMES: [&[&str]; 4] = [&["col", "column", "j"], &["row", "i"], &["width", "w"], &["height", "h"]];

/// Where a header puts `col`, `row`, `width` and `height`.
fn header(row: &Row) -> [Option<usize>; 4] {
    NAMES.map(|names| {
        row.cells().position(|cell| column_name(cell).split('_').any(|word| names.contains(&word)))
    })
}

/// Four different columns. A title may hold the same words in one cell.
fn named_columns(row: &Row) -> Option<[usize; 4]> {
    let [col, row, width, height] = header(row);
    Some([col?, row?, width?, height?])
        .filter(|columns| itertools::Itertools::all_unique(&mut columns.iter()))
}

/// A first line with a bad field is still data, so that it is refused and not skipped as a title.
fn is_data(row: &Row) -> bool {
    let numbers = row.cells().filter(|cell| number::integer(cell).is_ok()).count();
    let has_indices =
        row.width() == FIELD_COUNT && row.cells().take(2).all(|cell| number::integer(cell).is_ok());
    let is_numeric = numbers >= 2 && numbers + 1 >= row.cells().filter(|cell| !cell.is_empty()).count();
    has_indices || (is_numeric && !is_comment(row))
}

/// A spreadsheet's error value, such as `#N/A` or `#REF!`, is a bad field and not a comment.
fn is_comment(row: &Row) -> bool {
    let is_error_value =
        |text: &str| text.starts_with(char::is_uppercase) && !text.contains(char::is_lowercase);
    row.cell(0).strip_prefix('#').is_some_and(|text| row.width() == 1 || !is_error_value(text))
}

/// Reads what programs write, five fields of digits on every line, several times as fast as the
/// table reader. Anything else is left to that reader, which also explains what is wrong.
fn plain_blocks(text: &str) -> Option<Vec<Block>> {
    let (mut blocks, mut fields, mut field, mut digits) = (Vec::new(), [0; FIELD_COUNT], 0, 0);
    for line in text.lines() {
        for byte in line.bytes() {
            match byte {
                b'0'..=b'9' if digits < PLAIN_DIGITS => {
                    fields[field] = 10 * fields[field] + u32::from(byte - b'0');
                    digits += 1;
                }
                b',' if digits > 0 && field + 1 < FIELD_COUNT => (field, digits) = (field + 1, 0),
                _ => return None,
            }
        }
        let [col, row, _, width, height] = std::mem::take(&mut fields);
        let is_whole = std::mem::take(&mut field) + 1 == FIELD_COUNT && std::mem::take(&mut digits) > 0;
        if !is_whole || row as usize >= MOST_BLOCKS {
            return None;
        }
        // One too many is enough for the factor to refuse them.
        if blocks.len() > MOST_BLOCKS {
            break;
        }
        blocks.push(Block::new(col, row, width, height));
    }
    Some(blocks)
}

pub(super) fn read(text: &str) -> Result<Factor, Error> {
    if let Some(blocks) = plain_blocks(text).filter(|blocks| !blocks.is_empty()) {
        return Factor::from_lines(blocks, |position| position as u64 + 1);
    }
    let no_blocks = || Error::input(format_args!("there are no blocks; each line must be {SHAPE}"));
    let mut rows =
        Rows::find(text, |row| is_data(row) || named_columns(row).is_some()).ok_or_else(no_blocks)?;
    let (mut blocks, mut lines, mut columns) = (Vec::new(), Vec::new(), None);
    while let Some(row) = rows.next_row()? {
        match read_block(row, columns) {
            Ok(_) if blocks.len() == MOST_BLOCKS => {
                return Err(too_many_blocks(blocks.len() + 1).at_line(row.line));
            }
            Ok(block) => {
                blocks.push(block);
                lines.push(row.line);
            }
            // Files that were joined end to end repeat their header.
            Err(error) => match named_columns(row) {
                Some(named) => columns = Some(named),
                None if is_comment(row) => {}
                None => return Err(error.at_line(row.line)),
            },
        }
    }
    if blocks.is_empty() { Err(no_blocks()) } else { Factor::from_lines(blocks, |position| lines[position]) }
}

fn read_block(row: &Row, named: Option<[usize; 4]>) -> Result<Block, Error> {
    if named.is_none() {
        if row.width() != FIELD_COUNT {
            let found = row.width();
            return Err(Error::input(format_args!(
                "expected the {FIELD_COUNT} fields {SHAPE}, but found {found}"
            )));
        }
        if !row.cell(RANK_COLUMN).is_empty() {
            number::integer(row.cell(RANK_COLUMN)).map_err(|error| error.in_field("rank"))?;
        }
    }
    let columns = named.unwrap_or([0, 1, 3, 4]);
    let field = |index: usize, what: &str, most: u64| {
        let read = match row.cell(columns[index]) {
            "" => Err(Error::input("the field is empty")),
            cell => number::whole(cell),
        };
        let limited =
            read.and_then(
                |value| if value > most { Err(Error::limit(what, value, most)) } else { Ok(value as u32) },
            );
        limited.map_err(|error| error.in_field(NAMES[index][0]))
    };
    let (index, size) = (
        |at| field(at, "the index", MOST_BLOCKS as u64 - 1),
        |at| field(at, "the size", GREATEST_SIZE.into()),
    );
    Ok(Block::new(index(0)?, index(1)?, size(2)?, size(3)?))
}

/// Without a header, as the original program reads it, unless there are the ranks of two solves.
pub(crate) fn layout_csv(blocks: &[Block], ranks: &[u32], backward_ranks: Option<&[u32]>) -> String {
    let mut text = backward_ranks.map_or(String::new(), |_| format!("{SHAPE},backward_rank\n"));
    for (position, (block, rank)) in blocks.iter().zip(ranks).enumerate() {
        _ = write!(text, "{},{},{rank},{},{}", block.col, block.row, block.width, block.height);
        _ = match backward_ranks {
            Some(ranks) => writeln!(text, ",{}", ranks[position]),
            None => writeln!(text),
        };
    }
    text
}

pub(crate) fn histogram_csv(histogram: &BTreeMap<u64, u64>) -> String {
    let lines = histogram.iter().map(|(words, messages)| format!("{words},{messages}\n"));
    std::iter::once("words,messages\n".into()).chain(lines).collect()
}
