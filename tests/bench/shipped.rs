//! The suites in `benchmarks/`, and the one in the manual.

use itertools::Itertools;

use crate::common::{self, Scratch, repository, tileplan};
use crate::recorded;

#[test]
fn the_smoke_suite_covers_every_planner_with_three_engines() {
    let scratch = Scratch::new();
    let (suite, output) = (repository("benchmarks/smoke.toml"), scratch.path("runs.jsonl"));
    tileplan(["bench", &suite, "--output", &output, "--time-limit", "600"]).exits(0);
    let records = recorded(&scratch);
    for record in &records {
        assert_eq!(record["checked"], true, "{record}");
        assert!(record["status"] == "optimal" || record["engine"] == "swap", "{record}");
    }
    let covered = records.iter().map(|record| (record["planner"].as_str(), record["engine"].as_str()));
    let covered = covered.unique().collect_vec();
    for planner in ["map", "place", "partition", "schedule", "critical-path"] {
        for engine in ["milp", "exhaustive", "swap"] {
            assert!(covered.contains(&(Some(planner), Some(engine))), "{planner} {engine}");
        }
    }
}

#[test]
fn the_fuller_suites_multiply_out() {
    for (suite, runs) in [("small-layers", 126), ("networks", 165)] {
        let listed = tileplan(["bench", &repository(&format!("benchmarks/{suite}.toml")), "--list"]).exits(0);
        assert_eq!(listed.stdout.lines().count(), runs);
    }
}

#[test]
fn every_pattern_of_the_public_suite_matches() {
    let Some(data) = common::shared("") else { return };
    let suite = repository("benchmarks/public-data.toml");
    let listed = tileplan(["bench", &suite, "--list", "--data", &data]).exits(0).stdout;
    assert!(listed.lines().count() > 300 && !listed.contains('*'), "{listed}");
}

#[test]
fn the_suite_in_the_manual_is_valid() {
    let manual = include_str!("../../docs/bench.md");
    let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let listed = tileplan(["bench", &Scratch::new().write("suite.toml", example), "--list"]).exits(0);
    assert_eq!(listed.stdout.lines().count(), 3 * (2 * 2 * 3 + 1));
}
