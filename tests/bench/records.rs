//! Record files: resuming, merging, and what they add up to.

use std::process::Stdio;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{self, Scratch, survives_mutations, tileplan};
use crate::{SMALL_SUITE, bench, essentials, recorded};

#[test]
fn a_suite_resumes_wherever_its_records_end() {
    let scratch = Scratch::new();
    bench(&scratch, SMALL_SUITE, &[]).exits(0);
    let (whole, expected) = (scratch.read("runs.jsonl"), essentials(&recorded(&scratch)));
    let line_end = whole.find('\n').unwrap();
    for cut in [0, 4, line_end - 1, line_end, line_end + 1, whole.len() / 2, whole.len()] {
        scratch.write("runs.jsonl", &whole[..cut]);
        let summary = bench(&scratch, SMALL_SUITE, &["--json"]).exits(0).json();
        assert_eq!(
            (essentials(&recorded(&scratch)), &summary["runs"]),
            (expected.clone(), &json!(12)),
            "cut at {cut}"
        );
        let kept = whole[..cut].rfind('\n').map_or(0, |end| end + 1);
        assert!(scratch.read("runs.jsonl").starts_with(&whole[..kept]), "cut at {cut}");
    }
}

#[cfg(unix)]
#[test]
fn a_kill_or_ctrl_c_loses_and_repeats_nothing() {
    // The last run would take minutes, so the signal always finds it running.
    let endless = "[[case]]\nplanner = 'partition'\nmatmul = '131072x131072x131072'\ntarget = 'own.yaml'\nengine = 'exhaustive'";
    let mk2 = include_str!("../../models/target/mk2.yaml");
    for (signal, code) in [("-KILL", None), ("-INT", Some(130)), ("-TERM", Some(143))] {
        let scratch = Scratch::new();
        scratch.write("own.yaml", mk2.replace("1472", "1000000"));
        let text = format!("{SMALL_SUITE}{endless}");
        let arguments =
            ["bench", &scratch.write("suite.toml", &text), "--output", &scratch.path("runs.jsonl")];
        let mut child = common::binary().args(arguments).stdout(Stdio::null()).spawn().unwrap();
        let lines =
            || std::fs::read_to_string(scratch.path("runs.jsonl")).unwrap_or_default().matches('\n').count();
        while lines() < 12 && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let rival = tileplan(arguments);
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {signal} {}", child.id())])
            .status()
            .unwrap();
        assert_eq!((child.wait().unwrap().code(), lines()), (code, 12));
        rival.is_refused(&["another tileplan bench"]);

        let before = scratch.read("runs.jsonl");
        scratch.write("own.yaml", mk2.replace("1472", "4"));
        assert!(tileplan(arguments).exits(0).stdout.contains("held 12 runs"));
        assert!(scratch.read("runs.jsonl").starts_with(&before) && lines() == 13);
    }
}

#[test]
fn an_edited_input_is_a_new_case_and_no_disagreement() {
    let (scratch, mk2) = (Scratch::new(), include_str!("../../models/target/mk2.yaml"));
    for tiles in ["4", "16", "4"] {
        scratch.write("own.yaml", mk2.replace("1472", tiles));
        let summary =
            bench(&scratch, "planner = 'partition'\nmatmul = '64x64x64'\ntarget = 'own.yaml'", &["--json"]);
        assert_eq!(summary.exits(0).json()["runs"], 1);
    }
    assert_eq!(
        tileplan(["bench", "--merge", &scratch.path("runs.jsonl"), "--json"]).exits(0).json()["runs"],
        2
    );
}

#[test]
fn no_other_file_is_touched() {
    let scratch = Scratch::new();
    for foreign in ["my notes", "{\"format\":1,\"planner\":\"place\"}", "{\"a\":1}\n{\"b\":"] {
        scratch.write("runs.jsonl", foreign);
        bench(&scratch, SMALL_SUITE, &[]).is_refused(&["runs.jsonl", "line 1", "not a record"]);
        assert_eq!(scratch.read("runs.jsonl"), foreign);
    }
    let (suite, pins) = (format!("{SMALL_SUITE}constraints = 'pins.json'"), scratch.write("pins.json", "{}"));
    bench(&scratch, &suite, &["--output", &pins]).is_refused(&["is an input"]);
    bench(&scratch, SMALL_SUITE, &["--output", &scratch.path("absent/runs.csv")]).is_refused(&["folder"]);
    bench(&scratch, SMALL_SUITE, &["--output", &scratch.path("runs.txt")]).is_refused(&[".jsonl"]);
    tileplan(["bench", "--merge", &scratch.path("runs.jsonl"), "--output", &scratch.path("runs.jsonl")])
        .is_refused(&["not a record"]);
}

#[test]
fn a_merge_keeps_every_record_of_its_output_and_of_its_inputs() {
    let scratch = Scratch::new();
    let held = [record("a", "milp", json!({})), record("b", "milp", json!({"comment": "mine"}))];
    let all = scratch.write("all.jsonl", held.iter().join("\n"));
    let given = [
        held[0].clone(),
        record("a", "milp", json!({"seconds": 2})),
        record("c", "swap", json!({"node": 7})),
    ];
    for flags in [&["--output", &all][..], &[&all, "--output", &all]] {
        assert!(merge(&scratch, &given, flags).exits(0).stdout.contains("already, which it keeps"));
        assert_eq!(common::records(&all), [&held[..], &given[1..]].concat());
    }
    let foreign = scratch.write("notes.jsonl", "{\"mine\": 1}\n");
    merge(&scratch, &given, &["--output", &foreign]).is_refused(&["not a record"]);
    assert_eq!(scratch.read("notes.jsonl"), "{\"mine\": 1}\n");
}

#[test]
fn a_failed_run_fails_the_suite_and_is_tried_again() {
    let scratch = Scratch::new();
    bench(&scratch, SMALL_SUITE, &[]).exits(0);
    let mut records = recorded(&scratch);
    let failure =
        json!({"status": "error", "objective": null, "lower_bound": null, "error": "out of memory"});
    records[3].as_object_mut().unwrap().extend(failure.as_object().unwrap().clone());
    let file = scratch.write("runs.jsonl", records.iter().join("\n"));
    tileplan(["bench", "--merge", &file]).exits(1);
    assert!(bench(&scratch, SMALL_SUITE, &[]).exits(0).stdout.contains("tried again: 1 run"));
    assert_eq!(recorded(&scratch).len(), 13);
    let merged = tileplan(["bench", "--merge", &file, "--json"]).exits(0).json();
    assert_eq!((&merged["runs"], &merged["failed"]), (&json!(12), &json!(0)));
}

#[test]
fn a_mended_input_leaves_no_failure_behind() {
    let (scratch, suite) = (Scratch::new(), "planner = 'place'\ninput = 'late.csv'");
    bench(&scratch, suite, &[]).exits(1);
    scratch.write("late.csv", "id,lower,upper,size\na,0,1,8\n");
    bench(&scratch, suite, &[]).exits(0);
    tileplan(["bench", "--merge", &scratch.path("runs.jsonl")]).exits(0);
}

#[test]
fn a_network_that_does_not_fit_fails_its_suite() {
    let scratch = Scratch::new();
    let suite = "planner = 'plan'\ninput = 'transformer-block'\nmapping = 'systolic'\nset = 'dram.size=5MiB'";
    assert!(bench(&scratch, suite, &["--work-limit", "1000"]).exits(1).stdout.contains("does not fit"));
    assert_eq!(recorded(&scratch)[0]["does_not_fit"], true);
}

#[test]
fn a_suite_resumes_from_records_of_format_1() {
    let scratch = Scratch::new();
    scratch.write("runs.jsonl", include_str!("../data/bench/smoke-format-1.jsonl"));
    let suite = common::repository("tests/data/bench/smoke.toml");
    let ran = tileplan(["bench", &suite, "--output", &scratch.path("runs.jsonl")]).exits(0);
    assert!(ran.stdout.contains("held 4 runs already") && !ran.stdout.contains("left out"), "{ran:?}");
}

#[test]
fn merged_shards_equal_the_whole_suite() {
    let scratch = Scratch::new();
    let suite = scratch.write("suite.toml", SMALL_SUITE);
    let shards = [1, 2].map(|index| {
        let output = scratch.path(&format!("{index}.jsonl"));
        tileplan(["bench", &suite, "--shard", &format!("{index}/2"), "--output", &output]).exits(0);
        output
    });
    let merged = scratch.path("merged.jsonl");
    let text = tileplan(["bench", "--merge", &shards[0], &shards[1], &shards[0], "--output", &merged])
        .exits(0)
        .stdout;
    assert!(text.contains("6 further records"), "{text}");
    bench(&scratch, SMALL_SUITE, &[]).exits(0);
    assert_eq!(essentials(&common::records(&merged)), essentials(&recorded(&scratch)));
}

fn record(case: &str, engine: &str, more: Value) -> Value {
    let mut record = json!({"format": 1, "planner": "map", "case": case, "engine": engine, "seed": 0, "time_limit": 10,
        "threads": 1, "input_hash": "", "status": "optimal", "objective": 100, "lower_bound": 100, "seconds": 1,
        "work": 0, "checked": true, "version": "0.1.0"});
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn merge(scratch: &Scratch, records: &[Value], flags: &[&str]) -> common::Ran {
    let file = scratch.write("given.jsonl", records.iter().join("\r\n\r\n"));
    tileplan(["bench", "--merge", &file].iter().chain(flags))
}

#[test]
fn the_summary_counts_proofs_and_averages_gaps_and_time_ratios() {
    let records = [
        record("a", "milp", json!({"seconds": 2})),
        record("a", "exhaustive", json!({})),
        record(
            "b",
            "milp",
            json!({"seconds": 4, "status": "infeasible", "objective": null, "lower_bound": null}),
        ),
        record(
            "b",
            "exhaustive",
            json!({"seconds": 0.5, "status": "infeasible", "objective": null, "lower_bound": null}),
        ),
        record(
            "c",
            "milp",
            json!({"seconds": 10, "status": "feasible", "lower_bound": 50, "stopped_by": "time-limit"}),
        ),
        record("c", "exhaustive", json!({})),
    ];
    let summary = merge(&Scratch::new(), &records, &["--json"]).exits(0).json();
    let figures = |index: usize| {
        ["runs", "proved", "mean_gap", "seconds", "time_ratio"]
            .map(|field| summary["engines"][index][field].as_f64().unwrap())
    };
    assert_eq!((&summary["engines"][0]["engine"], &summary["agree"]), (&json!("milp"), &json!(true)));
    approx::assert_relative_eq!(figures(0)[..], [3.0, 2.0, 0.25, 16.0, 4.0][..], max_relative = 1e-12);
    approx::assert_relative_eq!(figures(1)[..], [3.0, 3.0, 0.0, 2.5, 1.0][..]);

    let two_limits = [record("a", "milp", json!({})), record("a", "milp", json!({"time_limit": 60}))];
    assert!(merge(&Scratch::new(), &two_limits, &[]).exits(0).stdout.contains("milp (60 s)"));
}

#[test]
fn each_kind_of_disagreement_exits_1() {
    let layers = |first: u64| {
        let layer = |name, cost: u64| json!({"name": name, "status": "optimal", "objective": cost, "lower_bound": cost});
        json!([layer("conv1", first), layer("conv2", 100 - first)])
    };
    let contradictions = [
        (json!({"objective": 99, "lower_bound": 99}), "above the objective 99"),
        (json!({"status": "feasible", "objective": 120, "lower_bound": 101, "seed": 5}), "the bound 101"),
        (json!({"status": "infeasible", "objective": null, "lower_bound": null}), "calls infeasible"),
        (json!({"layers": layers(41)}), "conv1"),
        (
            json!({"status": "rejected", "objective": null, "lower_bound": null, "error": "overlap"}),
            "rejected 1 result",
        ),
    ];
    for (change, words) in contradictions {
        let records = [record("a", "milp", json!({"layers": layers(40)})), record("a", "exhaustive", change)];
        let text = merge(&Scratch::new(), &records, &[]).exits(1).stdout;
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn records_of_two_versions_are_not_held_against_each_other() {
    let later = json!({"objective": 99, "lower_bound": 99, "version": "0.2.0"});
    let records = [record("a", "milp", json!({})), record("a", "exhaustive", later)];
    assert!(merge(&Scratch::new(), &records, &[]).exits(0).stdout.contains("0.1.0, 0.2.0"));
}

#[test]
fn the_table_and_the_plot_keep_users_text_as_text() {
    let scratch = Scratch::new();
    let records = [
        record("=1+1", "milp", json!({"name": "<script>alert(1)</script>"})),
        record("=1+1", "swap", json!({})),
    ];
    let [csv, html, svg] = ["runs.csv", "runs.html", "runs.svg"].map(|name| scratch.path(name));
    merge(&scratch, &records, &["-o", &csv, "-o", &html, "-o", &svg]).exits(0);
    let rows: Vec<_> = csv::Reader::from_path(&csv).unwrap().into_records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][2], &rows[0][3], &rows[0][6]), (2, "'=1+1", "milp", "100"));
    let html = scratch.read("runs.html");
    assert!(
        html.contains("proved against time")
            && html.contains("&lt;script")
            && !html.contains("<script>alert")
    );
    assert_eq!(scratch.read("runs.svg").matches("<polyline").count(), 2);
}

#[test]
fn records_of_format_1_still_open_and_damaged_ones_cause_no_panic() {
    let saved = common::repository("tests/data/bench/format-1.jsonl");
    let summary = tileplan(["bench", "--merge", &saved, "--json"]).exits(1).json();
    assert_eq!((&summary["runs"], &summary["failed"]), (&json!(4), &json!(2)));
    let plot = Scratch::new();
    survives_mutations(
        "runs.jsonl",
        include_bytes!("../data/bench/smoke-format-1.jsonl"),
        150,
        &["bench", "--merge", "{}", "-o", &plot.path("x.html")],
    );
}
