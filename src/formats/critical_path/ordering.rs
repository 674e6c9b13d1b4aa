//! The order in which a matrix's columns are eliminated.

use super::pattern::{self, Pattern};
use crate::Error;
use crate::formats::number;

/// For each column of the file, its place in the elimination.
pub(crate) struct Permutation(Vec<u32>);

impl Permutation {
    /// Approximate minimum degree (Amestoy, Davis and Duff).
    pub(super) fn minimum_degree(pattern: &Pattern) -> Result<Self, Error> {
        // The upper triangle by columns, with the diagonal, which the crate's own assertions expect.
        let (mut starts, mut rows) = (vec![0], Vec::with_capacity(pattern.entries.len() + pattern.order));
        let mut entries = pattern.entries.iter().peekable();
        for column in 0..pattern.order as u32 {
            rows.extend(
                std::iter::from_fn(|| entries.next_if(|entry| entry.0 == column)).map(|entry| entry.1),
            );
            rows.push(column);
            starts.push(rows.len() as u32);
        }
        let ordered = amd::order(pattern.order as u32, &starts, &rows, &amd::Control::default());
        let (_, places, _) = ordered
            .map_err(|status| Error::input(format_args!("AMD could not order the matrix: {status:?}")))?;
        Ok(Self(places))
    }

    /// Reads the file's columns in the order of their elimination, counted from 0 or from 1.
    pub(super) fn read(text: &str, order: usize) -> Result<Self, Error> {
        let numbers = numbers(text, order)?;
        let listed = without_labels(&numbers, order).ok_or_else(|| {
            Error::input(format_args!(
                "there are {} numbers, but the matrix has {order} columns",
                numbers.len()
            ))
        })?;
        let first = u64::from(listed.iter().all(|&(_, column)| column > 0));
        let mut places = vec![u32::MAX; order];
        for (place, &(line, column)) in (0..).zip(&listed) {
            let fault = match places.get_mut((column - first) as usize) {
                None => format!("{column} is outside {first} to {}", order as u64 - 1 + first),
                Some(known) if *known != u32::MAX => format!("{column} is repeated; list each column once"),
                Some(unknown) => {
                    *unknown = place;
                    continue;
                }
            };
            return Err(Error::input(fault).at_line(line));
        }
        Ok(Self(places))
    }

    pub(super) fn inverse(&self) -> Self {
        let mut columns = vec![0; self.0.len()];
        (0..).zip(&self.0).for_each(|(column, &place)| columns[place as usize] = column);
        Self(columns)
    }

    pub(super) fn apply(&self, pattern: &Pattern) -> Pattern {
        let moved = |&(row, col): &(u32, u32)| {
            let (row, col) = (self.0[row as usize], self.0[col as usize]);
            (row.max(col), row.min(col))
        };
        Pattern::new(pattern.order, pattern.entries.iter().map(moved).collect())
    }
}

/// Each number with its line. Comments are skipped, and so are titles and headers above the first number.
fn numbers(text: &str, order: usize) -> Result<Vec<(u64, u64)>, Error> {
    let mut numbers = Vec::new();
    for (line, text) in pattern::lines(text) {
        let text = text.split(['#', '%']).next().unwrap_or_default();
        // A list as Python or MATLAB prints it may have a name in front.
        let text = text.split_once('[').map_or(text, |(_, list)| list);
        let words =
            text.split(|c: char| c.is_whitespace() || ",;[]()\"".contains(c)).filter(|word| !word.is_empty());
        if numbers.is_empty() && words.clone().any(|word| word.starts_with(char::is_alphabetic)) {
            continue;
        }
        for word in words {
            numbers.push((line, number::whole(word).map_err(|error| error.at_line(line))?));
            if numbers.len() > 2 * order + 2 {
                return Err(Error::input(format_args!(
                    "there are far more numbers than the matrix's {order} columns"
                ))
                .at_line(line));
            }
        }
    }
    Ok(numbers)
}

/// The `order` numbers that remain without a count or a header in front, and without a first column
/// that numbers the lines.
fn without_labels(numbers: &[(u64, u64)], order: usize) -> Option<Vec<(u64, u64)>> {
    let first_line = numbers.iter().take_while(|&&(line, _)| line == numbers[0].0).count();
    let values: Vec<_> = numbers[..first_line.min(3)].iter().map(|&(_, value)| value).collect();
    let count = order as u64;
    let is_header = [&[count][..], &[count, 1], &[1, count], &[0]].contains(&&values[..]);
    let bodies = [Some(numbers), is_header.then(|| &numbers[first_line..])];
    bodies.into_iter().flatten().find_map(|body| {
        if body.len() == order {
            return Some(body.to_vec());
        }
        let is_numbered = |first: u64| {
            (first..).zip(body.chunks(2)).all(|(label, pair)| pair[0].1 == label && pair[0].0 == pair[1].0)
        };
        (body.len() == 2 * order && (is_numbered(0) || is_numbered(1)))
            .then(|| body.chunks(2).map(|pair| pair[1]).collect())
    })
}
