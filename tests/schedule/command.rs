//! The command: its flags, outputs and limits, `compare` and `check`.

use serde_json::{Value, json};

use crate::common::{Scratch, check, check_guards, solved, tileplan};
use crate::{data, text};

/// The worked example's command, with more arguments.
fn example<'a>(path: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    [&["schedule", path, "--vmem", "5,1", "--lds", "6,1"], more].concat()
}

/// Four streams of 260 instructions.
fn long_streams(scratch: &Scratch) -> Vec<String> {
    let (copy, multiply) = (text("copy.s"), text("multiply.s"));
    let bodies = [
        copy.repeat(43),
        multiply.repeat(37),
        (copy.clone() + &multiply).repeat(20),
        (multiply + &copy).repeat(20),
    ];
    bodies.iter().enumerate().map(|(index, body)| scratch.write(&format!("{index}.s"), body)).collect()
}

fn solve_files(files: &[String], flags: &[&str]) -> Value {
    solved(
        &[&["schedule", "--independent"], &files.iter().map(String::as_str).collect::<Vec<_>>()[..], flags]
            .concat(),
    )
}

#[test]
fn the_table_shows_both_counts_and_the_distance_to_greedy() {
    let page = tileplan(example(&data("example.json"), &["--explain"])).exits(0).stdout;
    let expected = [
        "optimal",
        "15 cycles",
        "strict count  16 cycles",
        "the total is optimal; the strict count is not proved",
        "19 cycles, 26.7% above the optimum (priority with linear-weighted)",
        "B 1258.53, A 1431.81",
        "Nothing ran on a GPU",
    ];
    let expected = expected.iter().filter(|words| !page.contains(**words)).collect::<Vec<_>>();
    assert!(expected.is_empty(), "no {expected:?} in {page}");
}

#[test]
fn rules_are_named_in_either_spelling() {
    let total = |scheduler, cost| {
        solved(&example(
            &data("example.json"),
            &["--engine", "greedy", "--scheduler", scheduler, "--cost", cost],
        ))["objective"]
            .take()
    };
    assert_eq!([total("round-robin", "none"), total("RoundRobin", "None")], [17, 17]);
    assert_eq!(
        [
            total("priority", "linear-weighted-simple-stream-k"),
            total("Priority", "LinearWeightedSimpleStreamK")
        ],
        [18, 18]
    );
    for scheduler in ["priority", "cooperative"] {
        tileplan(example(&data("example.json"), &["--scheduler", scheduler, "--cost", "none"]))
            .is_refused(&[scheduler, "`none`"]);
    }
    tileplan(example(&data("example.json"), &["--cost", "min-nop"])).is_refused(&["did you mean `min-nops`"]);
}

#[test]
fn streams_are_picked_and_ordered_by_name() {
    let result = solved(&["schedule", &data("streams-gfx942.json"), "--streams", "edge, Copy,edge"]);
    let names: Vec<_> =
        result["problem"]["streams"].as_array().unwrap().iter().map(|stream| &stream["name"]).collect();
    assert_eq!(names, ["edge", "copy", "edge#2"]);
    assert_eq!(result["problem"]["machine"]["name"], "gfx942");
}

#[test]
fn compare_lists_engines_and_pairings() {
    let path = data("example.json");
    let arguments = [&["compare"], &example(&path, &[])[..]].concat();
    let compared = solved(&arguments);
    let objectives: Vec<_> =
        compared["results"].as_array().unwrap().iter().map(|result| &result["objective"]).collect();
    assert_eq!(objectives, [15, 15, 15, 15, 15, 19]);
    assert_eq!(compared["greedy"].as_array().unwrap().len(), 3 + 2 * 6);
    assert!(tileplan(arguments).stdout.contains("linear-weighted-simple-stream-k"));
}

#[test]
fn outputs_keep_names_as_text() {
    let scratch = Scratch::new();
    let input = scratch.write("in.json", text("example.json").replace("\"A\"", "\"<b>&\""));
    let [svg, html, lp] = ["t.svg", "t.html", "t.lp"].map(|name| scratch.path(name));
    solved(&example(&input, &["--output", &svg, "--output", &html, "--write-model", &lp]));
    for picture in [scratch.read("t.svg"), scratch.read("t.html")] {
        assert!(picture.contains("&lt;b&gt;&amp;") && !picture.contains("<b>&") && picture.contains("vmem"));
    }
    assert!(scratch.read("t.lp").contains("done_t14"));
}

#[test]
fn clashing_streams_are_costed_but_not_written() {
    let scratch = Scratch::new();
    let arguments = ["schedule", &data("streams-gfx90a.json"), "--streams", "copy,axpy"];
    assert_eq!(solved(&arguments)["status"], "optimal");
    tileplan([&arguments[..], &["--output", &scratch.path("out.s")]].concat())
        .is_refused(&["`v4`", "copy", "axpy"]);
    assert_eq!(std::fs::read_dir(scratch.folder()).unwrap().count(), 0);
}

#[test]
fn check_guards_the_result() {
    let result = solved(&["schedule", &data("streams-gfx90a.json"), "--streams", "edge,chain"]);
    check_guards(&result, |result| result["plan"]["order"][0] = json!(2));
    let with_order = |order: &[usize]| {
        let mut changed = result.clone();
        changed["plan"]["order"] = json!(order);
        check(&changed).exits(1).stdout
    };
    assert!(with_order(&[0, 1]).contains("inside a hold"));
    assert!(with_order(&[1; 7]).contains("has ended"));
    assert!(with_order(&[1; 6]).contains("0 of the 7"));
    let mut falsified = result.clone();
    falsified["metrics"]["strict_cycles"] = json!(1);
    check(&falsified).exits(1);
}

#[test]
fn a_result_of_format_1_passes() {
    tileplan(["check", &data("format-1.json")]).exits(0);
}

#[test]
fn long_streams_come_near_the_bound_and_repeat() {
    let scratch = Scratch::new();
    let files = long_streams(&scratch);
    let run = || solve_files(&files, &["--work-limit", "300000", "--threads", "2", "--time-limit", "inf"]);
    let result = run();
    let objective = result["objective"].as_f64().unwrap();
    assert!(objective <= 1.05 * result["lower_bound"].as_f64().unwrap());
    assert!(
        result["details"]["greedy"]
            .as_array()
            .unwrap()
            .iter()
            .all(|pairing| pairing["cycles"].as_f64().unwrap() > objective)
    );
    assert_eq!(run()["plan"], result["plan"]);
}

#[test]
fn every_engine_has_a_plan_when_time_is_up() {
    let scratch = Scratch::new();
    let files = long_streams(&scratch);
    for engine in ["auto", "milp", "exhaustive", "swap", "search", "greedy"] {
        assert_eq!(
            solve_files(&files, &["--engine", engine, "--time-limit", "0"])["stopped_by"],
            "time-limit"
        );
    }
    let notes =
        |engine| solve_files(&files, &["--engine", engine, "--work-limit", "10"])["notes"].to_string();
    assert!(notes("exhaustive").contains("orders, too many"));
    assert!(notes("milp").contains("above the limit"));
}
