//! The command's flags, results and files.

use serde_json::{Value, json};

use crate::common::{self, Ran, Scratch};
use crate::{EXAMPLE, assert_close, example_path};

const ON_FOUR: [&str; 4] = ["--grid", "2x2", "--transport", "nvshmem-put"];

fn run(flags: &[&str]) -> Ran {
    common::tileplan([&["critical-path", &example_path()], flags].concat())
}

fn on_four(flags: &[&str]) -> Value {
    run(&[&ON_FOUR, flags, &["--json"]].concat()).exits(0).json()
}

#[track_caller]
fn assert_ns(seconds: &Value, expected_ns: f64) {
    assert_close(seconds.as_f64().unwrap() * 1e9, expected_ns, 1e-6, "ns");
}

#[test]
fn the_worked_example_has_its_figures() {
    let result = on_four(&[]);
    let metrics = &result["metrics"];
    assert_eq!(
        json!([result["status"], metrics["dag_nodes"], metrics["dag_levels"], metrics["gemv_levels"]]),
        json!(["optimal", 10, 5, 5])
    );
    assert_ns(&metrics["gemv_s"], 316_477.33);
    assert_ns(&metrics["comm_s"], 11_186.25);
    assert_ns(&result["objective"], 327_663.59);
    assert_ns(&metrics["one_rank_s"], 337_298.67);
    assert_eq!(metrics["histogram"], json!({"16": 1, "32": 1, "100": 1, "128": 1}));
    assert_eq!(metrics["longest_chain"], json!([[0, 0], [0, 2], [2, 2], [2, 4], [4, 4]]));
    assert_ns(&on_four(&["--total", "overlap"])["objective"], 316_477.33);
    assert_ns(&on_four(&["--model", "legacy"])["metrics"]["comm_s"], 6715.0);
    assert_ns(&on_four(&["--layout", "grid"])["objective"], 303_381.25);
    assert_ns(&on_four(&["--layout", "free"])["objective"], 300_464.39);
}

#[test]
fn ties_go_to_fewer_process_rows_and_then_to_the_earlier_transport() {
    let flags = [
        "--ranks",
        "4",
        "--total",
        "overlap",
        "--transport",
        "nvshmem-get",
        "--transport",
        "two-sided",
        "--json",
    ];
    let result = run(&flags).exits(0).json();
    assert_eq!(json!([result["plan"]["grid"], result["plan"]["transport"]]), json!([[4, 1], "two-sided"]));
    let scratch = Scratch::new();
    let result = common::solved(&["critical-path", &scratch.write("one.csv", "0,0,0,9,9"), "--ranks", "6"]);
    assert_eq!(result["plan"]["grid"], json!([1, 6]));
}

#[test]
fn the_table_shows_every_grid_beside_one_rank() {
    let text = run(&["--ranks", "4"]).exits(0).stdout;
    for words in ["one rank", "337 µs", "1x4", "2x2", "4x1", "nvshmem-get", "not a machine's"] {
        assert!(text.contains(words), "no `{words}` in {text}");
    }
}

#[test]
fn files_hold_the_layout_the_histogram_the_picture_and_the_model() {
    let scratch = Scratch::new();
    let [layout, histogram, svg, html, model] =
        ["layout.csv", "sizes.csv", "levels.svg", "page.html", "model.lp"].map(|name| scratch.path(name));
    on_four(&["--output", &layout, "--histogram", &histogram, "--output", &svg, "--output", &html]);
    assert_eq!(scratch.read("layout.csv"), EXAMPLE);
    assert_eq!(scratch.read("sizes.csv"), "words,messages\n16,1\n32,1\n100,1\n128,1\n");
    assert!(scratch.read("levels.svg").contains("level 2: compute 87.6 µs, communication 2.92 µs"));
    assert!(scratch.read("page.html").contains("Messages by size"));

    let result = on_four(&["--layout", "free", "--output", &layout, "--write-model", &model]);
    let lines = scratch.read("layout.csv");
    let ranks =
        lines.lines().map(|line| line.split(',').take(3).map(|field| field.parse().unwrap()).collect());
    assert_eq!(json!(ranks.collect::<Vec<Vec<u32>>>()), result["plan"]["ranks"]);
    assert!(scratch.read("model.lp").contains("on_2_4_1"));
}

#[test]
fn bad_flags_are_refused() {
    run(&[]).is_refused(&["--grid", "--ranks"]);
    run(&["--grid", "2x2", "--ranks", "4"]).is_refused(&["--ranks"]);
    run(&["--grid", "4"]).is_refused(&["4x8"]);
    run(&["--grid", "0x4"]).is_refused(&["at least 1"]);
    run(&["--ranks", "0"]).is_refused(&["at least 1"]);
    run(&["--grid", "4000000000x4000000000"]).is_refused(&["limit"]);
    run(&["--ranks", "4", "--model", "legacy", "--layout", "grid"]).is_refused(&["block-cyclic"]);
    run(&["--ranks", "4", "--engine", "loma"]).is_refused(&["no engine"]);
}

#[test]
fn engines_agree_on_every_kind_of_layout() {
    for layout in ["cyclic", "grid", "free"] {
        let compared = common::solved(&[
            "compare",
            "critical-path",
            &example_path(),
            "--ranks",
            "2",
            "--layout",
            layout,
            "--time-limit",
            "600",
        ]);
        assert_eq!(compared["agree"], true);
    }
}

#[test]
fn check_rejects_corrupted_results() {
    common::check_guards(&on_four(&[]), |result| result["plan"]["rows"][1] = json!(0));
    let (on_grid, free) = (on_four(&["--layout", "grid"]), on_four(&["--layout", "free"]));
    common::check_guards(&on_grid, |result| result["plan"]["cols"] = json!([0, 0, 0, 0, 0]));
    for (result, pointer, value, words) in [
        (&on_grid, "/plan/rows/0", json!(2), "outside the grid"),
        (&on_grid, "/plan/cols", json!([0]), "5 supernodes"),
        (&on_grid, "/plan/grid", json!([4, 1]), "not allowed"),
        (&on_grid, "/plan/transport", json!("fompi-put"), "not allowed"),
        (&on_grid, "/problem/blocks/0", json!([0, 3, 1, 1]), "no diagonal"),
        (&on_grid, "/metrics/dag_levels", json!(7), "dag_levels"),
        (&free, "/plan/ranks/1", json!([0, 0, 0]), "two ranks"),
        (&free, "/plan/ranks/1", json!([0, 1, 0]), "not in the factor"),
        (&free, "/plan/ranks/1/2", json!(4), "outside the grid"),
        (&free, "/plan/ranks", json!([[0, 0, 0]]), "no rank"),
        (&free, "/problem/layout", json!("grid"), "not `ranks`"),
    ] {
        let mut corrupted = result.clone();
        *corrupted.pointer_mut(pointer).unwrap() = value;
        let verdict = common::check(&corrupted).exits(1).stdout;
        assert!(verdict.contains(words), "{verdict}");
    }
}

#[test]
fn a_saved_format_1_result_still_passes_and_a_damaged_one_causes_no_panic() {
    let saved = std::fs::read(common::repository("tests/data/critical_path/format-1.json")).unwrap();
    common::survives_mutations("result.json", &saved, 150, &["check", "{}"]);
}
