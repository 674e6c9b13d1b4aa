//! tileplan's results, through `tileplan-verify`.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../verify/src/map/random.rs"]
mod random;

mod certified;
mod command;
mod forgeries;

use std::time::Duration;

use serde_json::Value;
use tileplan_verify::{Finding, Limits, Verdict};

use common::{repository, tileplan};

/// No test depends on the clock.
const LIMITS: Limits = Limits { time: Duration::MAX, work: 2_000_000_000 };

const FORMAT_1: [&str; 8] = [
    "map/format-1",
    "place/format-1",
    "partition/format-1",
    "schedule/format-1",
    "plan/format-1-latency",
    "plan/format-1-missed",
    "plan/format-1",
    "critical_path/format-1",
];

fn stored(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repository(&format!("tests/data/{name}.json"))).unwrap()).unwrap()
}

/// The result of a command, in which `@` stands for the folder of the tests' data.
#[track_caller]
fn result(command: &str) -> Value {
    let arguments = command.split(' ').chain(["--json", "--threads=1", "--time-limit=3000"]);
    let ran = tileplan(arguments.map(|argument| argument.replace('@', &repository("tests/data/"))));
    assert!(ran.code < 2, "{command}: {}", ran.stderr);
    ran.json()
}

#[track_caller]
fn verify(result: &Value) -> Finding {
    tileplan_verify::verify(&result.to_string(), None, LIMITS).unwrap()
}

#[track_caller]
fn assert_certified(command: &str) -> Value {
    let result = result(command);
    let finding = verify(&result);
    assert_eq!(finding.verdict, Verdict::Certified, "{command}: {finding}");
    assert_eq!(finding.optimal, result["status"] == "optimal", "{command}");
    result
}
