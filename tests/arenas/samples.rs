//! The small models under `tests/data/arenas`, and what the tests read from their results.

use serde_json::Value;

use crate::common::{Ran, repository, tileplan};

pub const REFERENCE: [&str; 2] = ["--kernels", "reference"];
pub const OVERLAP: [&str; 4] = ["--share", "overlap", "--kernels", "reference"];

pub fn sample(name: &str) -> String {
    repository(&format!("tests/data/arenas/{name}.tflite"))
}

/// Runs `place --json` under limits that do not depend on the clock.
pub fn place(path: &str, flags: &[&str]) -> Ran {
    let limits = ["--json", "--threads", "1", "--work-limit", "200000", "--time-limit", "600"];
    tileplan([&["place", path], flags, &limits].concat())
}

pub fn says(result: &Value, words: &str) -> bool {
    result["notes"].to_string().contains(words)
}

pub fn is_attached(result: &Value) -> bool {
    result["details"]["model"]["attached"].as_bool().unwrap()
}

/// By library, the heads that are `planned` or `unplanned`.
pub fn heads(result: &Value, which: &str) -> Vec<u64> {
    let heads = result["details"]["model"]["heads"].as_array().unwrap();
    heads.iter().map(|head| head[which].as_u64().unwrap()).collect()
}

/// By library, the heads of the model that is written.
pub fn shipped(result: &Value) -> Vec<u64> {
    heads(result, if is_attached(result) { "planned" } else { "unplanned" })
}
