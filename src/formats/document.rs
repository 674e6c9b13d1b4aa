//! JSON and YAML text to typed values, with errors that name the line or field.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_saphyr::DuplicateKeyPolicy;

use crate::Error;

const MOST_YAML_NODES: usize = 2_000_000;
const MOST_YAML_BYTES: usize = 32 << 20;

pub(crate) fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    // Tracking the path costs time, so it is done only to explain a failure.
    serde_json::from_str(text).map_err(|cause| {
        let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let message = cause.to_string();
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
        let error = Error::input(format_args!("{message:.300} (column {})", cause.column()));
        at_path(error.at_line(cause.line()), traced.err().as_ref().map(|traced| traced.path()))
    })
}

/// A key given twice is an error.
pub(crate) fn yaml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    yaml_with(text, DuplicateKeyPolicy::Error)
}

/// Of a key given twice the last counts, as in PyYAML. ZigZag's own files rely on that.
pub(crate) fn python_yaml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    yaml_with(text, DuplicateKeyPolicy::LastWins)
}

fn yaml_with<T: DeserializeOwned>(text: &str, duplicate_keys: DuplicateKeyPolicy) -> Result<T, Error> {
    Error::if_above_limit("the YAML file's size in bytes", text.len(), MOST_YAML_BYTES)?;
    let options = serde_saphyr::options! {
        duplicate_keys: duplicate_keys,
        // Otherwise the loop dimensions `N` and `Y` would be booleans.
        strict_booleans: true,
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
