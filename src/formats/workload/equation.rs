//! The two small languages inside a workload file: equations and window relations.

use itertools::Itertools;

use crate::Error;
use crate::workload::{Operand, Window};

const MOST_BYTES: usize = 10_000;

fn compact(text: &str) -> Result<String, Error> {
    Error::if_above_limit("its length in bytes", text.len(), MOST_BYTES)?;
    Ok(text.split_whitespace().collect::<String>().to_uppercase())
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The operands of `O[..] += X[..] * Y[..]`, with widths of 0 bits.
pub(super) fn operands(equation: &str) -> Result<[Operand; 3], Error> {
    let parse = |text: &str| {
        let (output, inputs) = text.split_once('=')?;
        let (first, second) = inputs.split(['*', '+']).collect_tuple()?;
        Some([operand(output.trim_end_matches('+'))?, operand(first)?, operand(second)?])
    };
    parse(&compact(equation)?).ok_or_else(|| {
        Error::input(format_args!("`{equation:.100}` is not like `O[k][ox]+=W[k][c][fx]*I[c][ix]`"))
    })
}

fn operand(text: &str) -> Option<Operand> {
    let (name, indices) = text.strip_suffix(']')?.split_once('[')?;
    let indices = indices.split("][").flat_map(|group| group.split(',')).filter(|index| !index.is_empty());
    let indices: Vec<String> = indices.map(String::from).collect();
    let is_valid = is_name(name) && indices.iter().all(|index| is_name(index));
    is_valid.then(|| Operand { name: name.into(), indices, bits: 0 })
}

/// The window `ix=S*ox+D*fx`, without extent or padding.
pub(super) fn window(relation: &str) -> Result<Window, Error> {
    let parse = |text: &str| {
        let (input, terms) = text.split_once('=')?;
        let (position, tap) = terms.split('+').collect_tuple()?;
        let ((stride, output), (dilation, filter)) = (term(position)?, term(tap)?);
        let input = is_name(input).then(|| input.into())?;
        Some(Window { input, output, filter, stride, dilation, extent: None, padding: [0; 2] })
    };
    parse(&compact(relation)?)
        .ok_or_else(|| Error::input(format_args!("`{relation:.100}` is not like `ix=2*ox+1*fx`")))
}

fn term(text: &str) -> Option<(u64, String)> {
    let (left, right) = text.split_once('*').unwrap_or(("1", text));
    let scaled = |factor: &str, name: &str| Some((factor.parse().ok()?, is_name(name).then(|| name.into())?));
    scaled(left, right).or_else(|| scaled(right, left))
}
