//! YAML as ZigZag reads it, through PyYAML: of a repeated key the last counts, and `0200` is octal.
//!
//! A repeated key is an error where a whole layer, memory, port or unrolling would be lost, and
//! otherwise a note.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::document::{self, Dialect};
use super::tree::{Content, Node};
use crate::Error;

/// Keys that tell one item from the next, so a second one starts an item that has lost its dash.
const IDENTIFYING_KEYS: [&str; 2] = ["id", "name"];
/// Tables and lists of items that the user named, in ZigZag's files and in a space of chips.
const TABLES_OF_NAMES: [&str; 9] = [
    "memories",
    "spatial_mapping",
    "spatial_mapping_hint",
    "workloads",
    "vary",
    "points",
    "tie",
    "scale",
    "limits",
];
const MOST_NOTES: usize = 20;

/// The document, and notes on what in it a reader may not expect.
pub(crate) fn tree(text: &str) -> Result<(Node, Vec<String>), Error> {
    let (mut root, mut notes) = (document::tree(text)?, Vec::new());
    settle(&mut root, "", &mut notes)?;
    Ok((root, notes.into_iter().unique().take(MOST_NOTES).collect()))
}

/// As [`tree`], for a reader with serde's types.
pub(crate) fn typed<T: DeserializeOwned>(text: &str) -> Result<(T, Vec<String>), Error> {
    let (_, notes) = tree(text)?;
    Ok((document::yaml_in(Dialect::Python, text)?, notes))
}

fn settle(node: &mut Node, key: &str, notes: &mut Vec<String>) -> Result<(), Error> {
    match &mut node.content {
        Content::Null => {}
        Content::Scalar(text) => {
            if let Some(value) = octal(text).filter(|_| key != "name") {
                notes.push(format!(
                    "line {}: `{text}` is read as the octal number {value}, as in ZigZag",
                    node.line
                ));
                *text = value.to_string();
            }
        }
        Content::List(items) => items.iter_mut().try_for_each(|item| settle(item, key, notes))?,
        Content::Table(entries) => {
            notes.extend(repeated_key(entries, key)?);
            entries.iter_mut().try_for_each(|(key, value)| settle(value, key, notes))?;
        }
    }
    Ok(())
}

/// The value of a number with a leading zero, where that differs from its decimal value.
fn octal(text: &str) -> Option<u64> {
    let digits = text.strip_prefix('+').unwrap_or(text).strip_prefix('0')?.replace('_', "");
    u64::from_str_radix(&digits, 8).ok().filter(|&value| value >= 8)
}

/// A note on the one setting of a table that is given more than once, if there is one.
fn repeated_key(entries: &[(String, Node)], parent: &str) -> Result<Option<String>, Error> {
    let mut by_key = IndexMap::<&str, Vec<&Node>>::new();
    for (key, value) in entries {
        by_key.entry(key).or_default().push(value);
    }
    by_key.retain(|_, values| values.len() > 1);
    let Some((&key, values)) = by_key.first() else { return Ok(None) };
    let lines = values.iter().take(MOST_NOTES).map(|value| value.line).join(" and ");
    let is_item = TABLES_OF_NAMES.contains(&parent) || TABLES_OF_NAMES.contains(&key);
    let message = if is_item {
        format!("`{key:.60}` is given more than once, on lines {lines}; rename one or remove it")
    } else if by_key.len() > 1 || IDENTIFYING_KEYS.contains(&key) {
        let keys = by_key.keys().take(MOST_NOTES).map(|key| format!("`{key:.60}`")).join(", ");
        format!(
            "repeated keys: {keys} (`{key:.60}` on lines {lines}); if a new item starts here, put its `-` or its name before it"
        )
    } else {
        return Ok(Some(format!("`{key:.60}` is repeated, on lines {lines}; the last counts, as in ZigZag")));
    };
    Err(Error::input(message).at_line(values[1].line))
}
