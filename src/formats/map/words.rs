//! Lists of names and loops, however they are separated or quoted.

use serde_json::Value;

use crate::Error;
use crate::error::suggestion;
use crate::formats::number;
use crate::map::NamedLoop;
use crate::map::hardware::MemoryOperand;

const MOST_WORDS: usize = 1024;

/// The choice with this name, in any letter case.
pub(super) fn choose<T: Copy + ToString>(what: &str, name: &str, choices: &[T]) -> Result<T, Error> {
    let found = choices.iter().copied().find(|choice| choice.to_string().eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| {
        let choices = suggestion(name, choices.iter().map(T::to_string));
        Error::input(format_args!("`{name:.40}` is not {what}; {choices}"))
    })
}

/// The words of a value, in upper case, however it is nested, separated or quoted. People write
/// `["K, 32"]`, `[K, 32]` and `K, 32` for the same thing.
pub(super) fn words(value: &Value) -> Result<Vec<String>, Error> {
    let mut words = Vec::new();
    add_words(value, &mut words);
    if words.len() > MOST_WORDS {
        return Err(Error::limit(
            "the number of words in a list",
            format_args!("more than {MOST_WORDS}"),
            MOST_WORDS,
        ));
    }
    Ok(words)
}

/// Stops once there are more than [`MOST_WORDS`].
fn add_words(value: &Value, words: &mut Vec<String>) {
    let room = (MOST_WORDS + 1).saturating_sub(words.len());
    match value {
        _ if room == 0 => {}
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| add_words(item, words)),
        Value::String(text) => {
            let parts = text.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';'));
            words.extend(parts.filter(|word| !word.is_empty()).take(room).map(str::to_uppercase));
        }
        Value::Object(pairs) => {
            for (key, value) in pairs.iter().take(room) {
                words.push(key.to_uppercase());
                add_words(value, words);
            }
        }
        other => words.push(other.to_string()),
    }
}

pub(super) fn memory_operand(name: &str) -> Result<MemoryOperand, Error> {
    choose("a memory operand", name, &MemoryOperand::ALL)
}

/// The [`words`] of a value, two by two. `example` shows a pair in the message if one is left over.
pub(super) fn pairs(value: &Value, example: &str) -> Result<Vec<[String; 2]>, Error> {
    let words = words(value)?;
    match words.as_chunks() {
        (pairs, []) => Ok(pairs.to_vec()),
        _ => Err(Error::input(format_args!(
            "expected pairs such as `{example}`, not `{:.80}`",
            words.join(" ")
        ))),
    }
}

pub(super) fn iterations(word: &str) -> Result<u64, Error> {
    let none = || Error::input("a loop needs at least 1 iteration");
    Some(number::whole(word)?).filter(|&size| size > 0).ok_or_else(none)
}

pub(super) fn loops(value: &Value) -> Result<Vec<NamedLoop>, Error> {
    pairs(value, "K, 32")?.into_iter().map(|[dim, size]| Ok((dim, iterations(&size)?))).collect()
}
