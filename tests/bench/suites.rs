//! Suite files: how they multiply out, and how they are refused.

use itertools::Itertools;
use serde_json::json;

use crate::common::{self, Scratch, survives_mutations, tileplan};
use crate::{SMALL_SUITE, bench, essentials, recorded};

const MK2: &str = include_str!("../../models/target/mk2.yaml");

fn listed(scratch: &Scratch, text: &str, flags: &[&str]) -> Vec<String> {
    let suite = scratch.write("suite.toml", text);
    tileplan(["bench", &suite, "--list"].iter().chain(flags))
        .exits(0)
        .stdout
        .lines()
        .map(String::from)
        .collect()
}

#[test]
fn lists_multiply_out_and_each_run_gets_one_checked_record() {
    let scratch = Scratch::new();
    let text = bench(&scratch, SMALL_SUITE, &[]).exits(0).stdout;
    assert!(
        ["proved", "mean gap", "time ratio", "engines agree"].iter().all(|word| text.contains(word)),
        "{text}"
    );
    let records = recorded(&scratch);
    assert_eq!(essentials(&records).iter().unique().count(), 12);
    assert_eq!(records.len(), 12);
    let case = "--matmul 64x64x64 --target mk2 --tiles 16";
    let record =
        records.iter().find(|record| record["case"] == case && record["engine"] == "exhaustive").unwrap();
    let expected = json!({"planner": "partition", "status": "optimal", "objective": 2504, "lower_bound": 2504,
        "checked": true, "threads": 1, "time_limit": 600.0, "version": env!("CARGO_PKG_VERSION")});
    assert!(expected.as_object().unwrap().iter().all(|(field, value)| &record[field] == value), "{record}");
    assert!(record["seconds"].is_f64());
}

#[test]
fn paths_and_patterns_are_relative_to_the_suite_and_outputs_to_the_user() {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("a [folder]/chips")).unwrap();
    scratch.write("a [folder]/chips/small.yaml", MK2.replace("1472", "4"));
    scratch.write("a [folder]/chips/large one.yaml", MK2.replace("1472", "16"));
    scratch.write("a [folder]/chips/.hidden.yaml", "");
    // A file of this name beside the user must not stand in for the built-in target.
    scratch.write("mk1", "");
    scratch.write(
        "a [folder]/suite.toml",
        "planner = 'partition'\nmatmul = '64x64x64'\ntarget = ['chips/*.yaml', 'mk1', '{data}/s*.yaml']",
    );
    let arguments = [
        "bench",
        "a [folder]/suite.toml",
        "--output",
        "runs.jsonl",
        "--threads",
        "1",
        "--data",
        "a [folder]/chips",
    ];
    assert!(
        common::binary().current_dir(scratch.folder()).args(arguments).output().unwrap().status.success()
    );
    let records = recorded(&scratch);
    let targets =
        records.iter().map(|record| record["case"].as_str().unwrap().split("--target ").nth(1).unwrap());
    assert_eq!(
        targets.collect_vec(),
        [r#""chips/large one.yaml""#, "chips/small.yaml", "mk1", "{data}/small.yaml"]
    );
    assert!(records.iter().all(|record| record["status"] == "optimal"));
    assert_eq!(records[0]["objective"], 2504);
}

#[test]
fn switches_tables_and_inner_lists_become_flags() {
    let suite = r#"
        target = "mk2"
        [[case]]
        planner = "partition"
        workload = "resnet18"
        layer = [["conv1", "classifier"]]
        dim = { batch = 2, length = 8 }
        front = [true, false]
        max-cycles = [false, 1e6]
    "#;
    let lines = listed(&Scratch::new(), suite, &[]);
    let search = "--target mk2 --engine auto --seed 0 --threads 1 --time-limit 10";
    let layers = "--layer conv1 --layer classifier";
    assert_eq!(lines.len(), 4);
    assert_eq!(
        lines[0],
        format!("partition resnet18 --dim batch=2 --dim length=8 --front {layers} {search}")
    );
    assert_eq!(
        lines[3],
        format!("partition resnet18 --dim batch=2 --dim length=8 {layers} --max-cycles 1000000 {search}")
    );
}

#[test]
fn a_case_beats_the_defaults_and_the_command_line_beats_both() {
    let scratch = Scratch::new();
    let suite = format!("{SMALL_SUITE}engine = 'search'\n");
    assert!(listed(&scratch, &suite, &[]).iter().all(|line| line.contains("--engine search")));
    let lines = listed(&scratch, &suite, &["--engine", "milp,swap", "--seed", "7", "--time-limit", "2.5"]);
    assert_eq!(lines.len(), 4);
    assert!(lines[0].ends_with("--engine milp --seed 7 --threads 1 --time-limit 2.5"));
}

#[test]
fn a_suite_reads_the_same_however_it_is_saved() {
    let scratch = Scratch::new();
    let clean = listed(&scratch, SMALL_SUITE, &[]);
    let respelt =
        SMALL_SUITE.replace("[[case]]", "[[Cases]]").replace("time_limit = 600", "Time-Limit = '600s'");
    let repeated = format!("{SMALL_SUITE}{}", &SMALL_SUITE[SMALL_SUITE.find("[[").unwrap()..]);
    for text in [
        format!("\u{feff}{}", SMALL_SUITE.replace('\n', "\r\n")),
        respelt,
        repeated,
        SMALL_SUITE.replace("[[case]]", ""),
    ] {
        assert_eq!(listed(&scratch, &text, &[]), clean);
    }
}

#[test]
fn a_fault_in_the_suite_is_named_before_anything_runs() {
    let many = format!("{:?}", (0..400).collect_vec());
    let faults: [(&str, &str, &[&str]); 13] = [
        ("tiles = 16", "tile = 16", &["case 1", "did you mean `tiles`"]),
        ("time_limit", "time_limt", &["did you mean `time-limit`"]),
        ("\"partition\"", "\"partitoin\"", &["did you mean `partition`"]),
        ("planner = \"partition\"", "", &["no key `planner`"]),
        ("\"swap\"", "\"swop\"", &["swop", "engine"]),
        ("target = \"mk2\"", "", &["--target"]),
        ("tiles = 16", "tiles = []", &["tiles", "empty list"]),
        ("tiles = 16", "tiles = 16 16", &["line 9"]),
        ("tiles = 16", "front = 'yes'", &["front", "true or false"]),
        ("tiles = 16", "seed = 3", &["seed", "twice"]),
        ("tiles = 16", "output = 'x.json'", &["no place in a suite"]),
        ("\"mk2\"", "'{data}/x.yaml'", &["--data"]),
        ("tiles = 16", &format!("tiles = {many}\nmax-cycles = {many}"), &["limit of 100000"]),
    ];
    for (good, bad, words) in faults {
        let scratch = Scratch::new();
        bench(&scratch, &SMALL_SUITE.replace(good, bad), &[]).is_refused(&[words, &["suite.toml"]].concat());
        assert!(!scratch.folder().join("runs.jsonl").exists());
    }
    bench(&Scratch::new(), "", &[]).is_refused(&["no case"]);
    bench(&Scratch::new(), &format!("a = {}", "[".repeat(100_000)), &[]).is_refused(&["suite.toml"]);
}

#[test]
fn a_case_that_fails_is_recorded_and_the_rest_go_on() {
    let scratch = Scratch::new();
    let suite = "planner = 'partition'\nmatmul = '8x8x8'\ntarget = ['absent/*.yaml', 'mk2']\nengine = ['loma', 'auto']";
    assert!(bench(&scratch, suite, &["--threads", "1"]).exits(1).stdout.contains("3 failed"));
    let records = recorded(&scratch);
    assert_eq!(
        records.iter().map(|record| &record["status"]).collect_vec(),
        ["error", "error", "error", "optimal"]
    );
    assert!(records[1]["error"].as_str().unwrap().contains("absent/*.yaml"));
    assert!(records[2]["error"].as_str().unwrap().contains("no engine `loma`"));
}

#[test]
fn shards_cover_the_suite_once_and_keep_an_instance_together() {
    let scratch = Scratch::new();
    let shards = ["1/3", "2/3", "3/3"].map(|shard| listed(&scratch, SMALL_SUITE, &["--shard", shard]));
    assert_eq!(shards.each_ref().map(Vec::len), [6, 3, 3]);
    assert!(shards.concat().into_iter().sorted().eq(listed(&scratch, SMALL_SUITE, &[]).into_iter().sorted()));
    bench(&scratch, SMALL_SUITE, &["--shard", "9/9", "--output", &scratch.path("empty.html")]).exits(0);
    assert!(recorded(&scratch).is_empty());
    for shard in ["0/3", "4/3", "1/0", "1", "a/b"] {
        bench(&scratch, SMALL_SUITE, &["--shard", shard]).is_refused(&["I from 1 to N"]);
    }
}

#[test]
fn a_damaged_suite_causes_no_panic() {
    survives_mutations("suite.toml", SMALL_SUITE.as_bytes(), 150, &["bench", "{}", "--work-limit", "1000"]);
}
