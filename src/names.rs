//! The names of choices, so that text for people spells them as the JSON does.

use serde::Serialize;

/// The serialised name of a unit enum variant.
pub(crate) fn of(choice: &impl Serialize) -> String {
    match serde_json::to_value(choice) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}
