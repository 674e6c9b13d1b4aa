//! The names of choices, so that text for people spells them as the JSON does.

use serde::Serialize;

/// The serialised name of a unit enum variant.
pub(crate) fn of(choice: &impl Serialize) -> String {
    match serde_json::to_value(choice) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}

/// A name without its letter case and marks: `round-robin` and `RoundRobin` are the same.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase).collect()
}

/// Implements `Display` for enums of unit variants, by their serialised names.
macro_rules! display_as_in_json {
    ($($choice:ty),*) => {$(
        impl std::fmt::Display for $choice {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&$crate::names::of(self))
            }
        }
    )*};
}
pub(crate) use display_as_in_json;
