//! JSON and YAML text to typed values, with errors that name the line or field.

use serde::Deserialize;
use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::json_keys::UniqueKeys;
use super::tree::Node;
use crate::{Error, ErrorKind};

const MOST_JSON_VALUES: usize = 5_000_000;
const MOST_YAML_NODES: usize = 2_000_000;
const MOST_YAML_BYTES: usize = 32 << 20;

/// A key given twice is an error.
pub(crate) fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    // Tracking the path costs time, so it is done only to explain a failure.
    let value = serde_json::from_str(text).map_err(|cause| {
        let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        at_path(json_error(&cause), traced.err().as_ref().map(|traced| traced.path()))
    })?;
    count_json_values(text).map(|_| value)
}

/// As [`json`], for a type that holds untyped values, which take up to 50 times their text's room.
pub(crate) fn small_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    Error::if_above_limit("the number of JSON values", count_json_values(text)?, MOST_JSON_VALUES)?;
    json(text)
}

/// Builds nothing, and fails on a key given twice.
pub(crate) fn count_json_values(text: &str) -> Result<usize, Error> {
    UniqueKeys.deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|cause| json_error(&cause))
}

fn json_error(cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    Error::input(format_args!("{message:.300} (column {})", cause.column())).at_line(cause.line())
}

/// How YAML's repeated keys and plain values are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// YAML 1.2: a key given twice is an error.
    Current,
    /// As `Current`, and `yes`, `no`, `on` and `off` are booleans.
    WordsAsBooleans,
    /// As PyYAML: of a key given twice the last counts, and a leading zero means octal.
    Python,
    /// Repeated keys and leading zeros are left to the caller.
    Verbatim,
}

/// A key given twice is an error.
pub(crate) fn yaml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    // Those words are booleans only where one is needed, since `N`, `Y` and `on` are also names.
    match yaml_in(Dialect::Current, text) {
        Err(error) if error.kind() != ErrorKind::Limit => {
            yaml_in(Dialect::WordsAsBooleans, text).or(Err(error))
        }
        read => read,
    }
}

pub(super) fn tree(text: &str) -> Result<Node, Error> {
    yaml_in(Dialect::Verbatim, text)
}

pub(super) fn yaml_in<T: DeserializeOwned>(dialect: Dialect, text: &str) -> Result<T, Error> {
    Error::if_above_limit("the YAML file's size in bytes", text.len(), MOST_YAML_BYTES)?;
    let options = serde_saphyr::options! {
        duplicate_keys: match dialect {
            Dialect::Current | Dialect::WordsAsBooleans => DuplicateKeyPolicy::Error,
            Dialect::Python => DuplicateKeyPolicy::LastWins,
            Dialect::Verbatim => DuplicateKeyPolicy::PassThrough,
        },
        strict_booleans: dialect != Dialect::WordsAsBooleans,
        legacy_octal_numbers: dialect == Dialect::Python,
        leading_zero_numbers_as_strings: dialect == Dialect::Verbatim,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MOST_YAML_NODES,
            max_events: 2 * MOST_YAML_NODES,
            enforce_alias_anchor_ratio: false,
        },
    };
    // Text that is pasted from a web page is indented with no-break spaces.
    let text = text.replace('\u{a0}', " ");
    serde_saphyr::from_str_with_options(&text, options).map_err(|cause| {
        let message = cause.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
        if message.contains("limits breached: Nodes") {
            let count = format_args!("more than {MOST_YAML_NODES}");
            return Error::limit("the number of YAML values", count, MOST_YAML_NODES);
        }
        let number = cause.location().map(|location| location.line());
        let line = number.and_then(|number| text.lines().nth((number as usize).checked_sub(1)?));
        let error = match line.map(str::trim).filter(|line| !line.is_empty()) {
            _ if text.trim().is_empty() => return Error::input("the file is empty"),
            Some(line) => Error::input(format_args!("{message:.400} (at `{line:.60}`)")),
            None => Error::input(format_args!("{message:.400}")),
        };
        number.into_iter().fold(error, Error::at_line)
    })
}

/// A typed value from an untyped one.
pub(crate) fn typed<T: DeserializeOwned>(value: serde_json::Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(|cause| {
        at_path(Error::input(format_args!("{:.300}", cause.inner().to_string())), Some(cause.path()))
    })
}

fn at_path(error: Error, path: Option<&serde_path_to_error::Path>) -> Error {
    match path.filter(|path| path.iter().any(|part| !matches!(part, serde_path_to_error::Segment::Unknown))) {
        Some(path) => error.in_field(path),
        None => error,
    }
}
