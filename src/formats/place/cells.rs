//! The values that a table's cell and a JSON field spell in the same way.

use std::borrow::Cow;

use crate::Error;
use crate::formats::number::{integer, whole};
use crate::formats::table::spreadsheet_text;
use crate::place::Gap;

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
    gaps.shrink_to_fit();
    Ok(gaps)
}

/// Whether a spreadsheet would run the name, once any apostrophes in front of it are gone. A plain
/// number such as `-1` is no formula.
fn hides_a_formula(name: &str) -> bool {
    let bare = name.trim_start_matches('\'');
    spreadsheet_text(bare).len() != bare.len() && bare.parse::<i64>().is_err()
}

/// A name for a cell. An apostrophe in front keeps a formula text; one more goes in front of a name
/// that already looks so, which lets [`name`] undo this for every name.
pub(super) fn guarded(name: &str) -> Cow<'_, str> {
    if hides_a_formula(name) { format!("'{name}").into() } else { name.into() }
}

/// The name in a cell.
pub(super) fn name(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|name| hides_a_formula(name)).unwrap_or(cell)
}
