//! ZigZag's hardware and mapping files, and the files of plans that `map` writes and reads back.

mod hardware;
mod mapping;
pub(crate) mod plans;

pub(crate) use mapping::write_mapping;

use serde_json::Value;

use crate::Error;
use crate::error::suggestion;
use crate::formats::number;

/// The choice with this name, in any letter case.
fn choose<T: Copy + ToString>(what: &str, name: &str, choices: &[T]) -> Result<T, Error> {
    let found = choices.iter().copied().find(|choice| choice.to_string().eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| {
        let choices = suggestion(name, choices.iter().map(T::to_string));
        Error::input(format_args!("`{name:.40}` is not {what}; {choices}"))
    })
}

/// The words of a value, in upper case, however it is nested, separated or quoted. People write
/// `["K, 32"]`, `[K, 32]` and `K, 32` for the same thing.
fn words(value: &Value) -> Vec<String> {
    let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ';');
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::String(text) => {
            text.split(is_separator).filter(|word| !word.is_empty()).map(str::to_uppercase).collect()
        }
        Value::Object(pairs) => {
            pairs.iter().flat_map(|(key, value)| [vec![key.to_uppercase()], words(value)]).flatten().collect()
        }
        other => vec![other.to_string()],
    }
}

/// The [`words`] of a value, two by two. `example` shows a pair in the message if one is left over.
fn pairs(value: &Value, example: &str) -> Result<Vec<[String; 2]>, Error> {
    let words = words(value);
    match words.as_chunks() {
        (pairs, []) => Ok(pairs.to_vec()),
        _ => Err(Error::input(format_args!(
            "expected pairs such as `{example}`, not `{:.80}`",
            words.join(" ")
        ))),
    }
}

fn iterations(word: &str) -> Result<u64, Error> {
    let none = || Error::input("a loop needs at least 1 iteration");
    Some(number::whole(word)?).filter(|&size| size > 0).ok_or_else(none)
}

fn loops(value: &Value) -> Result<Vec<crate::map::NamedLoop>, Error> {
    pairs(value, "K, 32")?.into_iter().map(|[dim, size]| Ok((dim, iterations(&size)?))).collect()
}
