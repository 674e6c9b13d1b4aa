//! `tileplan bench`.

#[path = "../common/mod.rs"]
mod common;

mod records;
mod shipped;
mod suites;

use serde_json::Value;

use common::{Ran, Scratch, tileplan};

/// Twelve runs, each over in milliseconds.
const SMALL_SUITE: &str = r#"
engines = ["auto", "exhaustive", "swap"]
time_limit = 600

[[case]]
planner = "partition"
matmul = ["64x64x64", "40x100x24"]
target = "mk2"
tiles = 16
seeds = [0, 1]
"#;

/// Runs the suite in `text`, with its records in `runs.jsonl`.
fn bench(scratch: &Scratch, text: &str, flags: &[&str]) -> Ran {
    let (suite, output) = (scratch.write("suite.toml", text), scratch.path("runs.jsonl"));
    tileplan(["bench", &suite, "--output", &output].iter().chain(flags))
}

fn recorded(scratch: &Scratch) -> Vec<Value> {
    common::records(&scratch.path("runs.jsonl"))
}

/// What was run, in order, and what came of it.
fn essentials(records: &[Value]) -> Vec<String> {
    let fields = ["planner", "case", "engine", "seed", "status", "objective"];
    let mut lines: Vec<_> =
        records.iter().map(|record| fields.map(|field| record[field].to_string()).join(" ")).collect();
    lines.sort();
    lines
}
