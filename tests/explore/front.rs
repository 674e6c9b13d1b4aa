use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{self, solved};
use crate::{CHIP, GRID, Row, START, Study, front_of, number};

fn figures(row: &Row) -> [f64; 3] {
    let energy = number(row, "energy") + number(row, "leakage_energy");
    [number(row, "area"), number(row, "milliseconds"), energy]
}

/// The front by its definition, from a sweep that skips nothing.
#[track_caller]
fn skipping_keeps_the_front(study: &Study, is_allowed: impl Fn(&Row) -> bool) {
    let (all, skipping) = (study.rows(&["--no-skip"]), study.rows(&[]));
    let planned = all.iter().filter(|row| row["status"] == "optimal" && is_allowed(row)).collect_vec();
    for row in all.iter().filter(|row| row["status"] == "optimal") {
        let own = figures(row);
        let beats =
            |other: &&Row| figures(other) != own && figures(other).iter().zip(own).all(|(&a, b)| a <= b);
        assert_eq!(row["on_front"] == "true", is_allowed(row) && !planned.iter().any(beats), "{row:?}");
    }
    assert_eq!(front_of(&skipping), front_of(&all));
    assert!(front_of(&all).len() > 1);
    // A bound that ruled a chip out is below every plan that the chip has.
    for skipped in skipping.iter().filter(|row| row["status"] == "beaten") {
        assert!(skipped["reason"].contains("beaten by toy "));
        let made =
            |row: &&Row| skipping.iter().any(|it| it["chip"] == row["chip"] && it["plan"] == row["plan"]);
        for row in planned.iter().filter(|row| row["chip"] == skipped["chip"] && !made(row)) {
            assert!(number(skipped, "latency_bound") <= number(row, "latency"), "{skipped:?} {row:?}");
            assert!(
                number(skipped, "energy_bound") <= number(row, "energy") * (1.0 + 1e-9),
                "{skipped:?} {row:?}"
            );
        }
    }
    assert!(skipping.len() < all.len());
}

#[test]
fn the_front_is_what_nothing_beats_and_skipping_keeps_it() {
    skipping_keeps_the_front(&Study::grid(""), |_| true);
    skipping_keeps_the_front(&Study::grid("leakage_pj_per_cycle_per_area: 40\n"), |_| true);
    let clocks = format!("{START}{}", GRID.replace("dram.bandwidth: [8, 32]", "clock_mhz: [200, 500]"));
    skipping_keeps_the_front(&Study::new(&clocks), |_| true);
}

#[test]
fn limits_keep_plans_off_the_front() {
    let limited = Study::grid("limits: {area: 1, power: 30 mW}\n");
    skipping_keeps_the_front(&limited, |row| number(row, "area") <= 1.0 && number(row, "watts") <= 0.03);
    assert!(
        limited
            .written_rows()
            .iter()
            .any(|row| row["status"] == "over-limit" && row["reason"].ends_with("area"))
    );
    let nothing = Study::grid("limits: {latency: 3}\n").explore(&["--json"]).exits(1).json();
    assert_eq!(nothing["status"], "infeasible");
}

#[test]
fn each_goal_is_what_plan_finds_on_the_written_hardware() {
    let study = Study::grid("");
    let rows = study.rows(&["--write-hardware", &study.0.path("front")]);
    let members = rows.iter().filter(|row| row["on_front"] == "true").collect_vec();
    assert!(members.iter().any(|row| row["command"].contains("--slack")));
    for row in members.into_iter().unique_by(|row| (&row["chip"], &row["command"])) {
        let file = study.0.path(&format!("front/{}.yaml", row["chip"].replace('=', "-").replace(' ', "_")));
        let flags = [&study.0.path("net.yaml"), "--hardware", &file, "--time-limit", "600"];
        let alone = solved(&row["command"].split(' ').chain(flags).collect_vec());
        let found = ["area", "latency", "energy", "dram_bytes"]
            .map(|figure| alone["metrics"][figure].as_f64().unwrap());
        assert_eq!(
            found,
            ["area", "latency", "energy", "dram_bytes"].map(|figure| number(row, figure)),
            "{row:?}"
        );
    }
}

#[test]
fn a_plan_with_slack_is_the_one_that_plan_finds_even_if_it_is_reused() {
    let study = Study::new(&format!("{START}vary: {{buffer.size: [32B, 128B]}}\n"));
    for row in study.rows(&["--no-skip"]).iter().filter(|row| row["plan"].starts_with("slack")) {
        let (edit, slack) = (format!("buffer.size={}", row["buffer.size"]), &row["plan"][6..]);
        let flags = ["--hardware", &study.0.path("chip.yaml"), "--set", &edit, "--slack", slack];
        let alone = solved(&[&["plan", &study.0.path("net.yaml")], &flags[..]].concat());
        approx::assert_relative_eq!(
            alone["objective"].as_f64().unwrap(),
            number(row, "energy"),
            max_relative = 1e-6
        );
    }
}

#[test]
fn the_winner_is_the_least_within_the_limits() {
    let study = Study::grid("limits: {latency: 0.5 us}\n");
    let rows = study.rows(&["--no-skip"]);
    let allowed = || rows.iter().filter(|row| row["status"] == "optimal" && number(row, "latency") <= 250.0);
    for criterion in ["area", "energy", "latency"] {
        let least = allowed().map(|row| number(row, criterion)).reduce(f64::min).unwrap();
        assert_eq!(study.json(&["--minimise", criterion])["winner"][criterion], least);
    }
    assert!(study.explore(&["--minimise", "edp"]).exits(0).stdout.contains("winner (least EDP)"));
}

#[test]
fn totals_are_weighted_and_a_deadline_holds_for_its_workload() {
    let loads = "workloads:\n  - {name: often, input: net.yaml, count: 3, precision: {W: 4}, fuse: none}\n  \
                 - {name: '=rarely', input: net.yaml, max_latency: 200}\n";
    let rows = Study::new(&format!("hardware: chip.yaml\n{loads}{GRID}")).rows(&[]);
    let planned = rows.iter().filter(|row| row["status"] == "optimal").collect_vec();
    for [often, rarely, total] in planned.as_chunks().0 {
        assert_eq!(
            [&often["workload"], &rarely["workload"], &total["workload"]],
            ["often", "'=rarely", "total"]
        );
        assert_eq!(3.0 * number(often, "energy") + number(rarely, "energy"), number(total, "energy"));
        assert!(number(rarely, "latency") <= 200.0);
    }
    assert!(!planned.is_empty() && rows.iter().any(|row| row["status"] == "infeasible"));
}

#[test]
fn a_chip_that_does_not_fit_is_a_row_with_its_reason() {
    let study = Study::new(&format!(
        "{START}points: [{{buffer.size: 2B}}, {{dram.size: 100B}}, {{buffer.size: 64B}}]\n"
    ));
    let rows = study.rows(&["--no-skip"]);
    assert_eq!(
        [&rows[0]["status"], &rows[1]["status"], &rows[2]["status"]],
        ["infeasible", "infeasible", "optimal"]
    );
    assert!(rows[0]["reason"].contains("buffer") && rows[1]["reason"].contains("dram"), "{rows:?}");
    assert_eq!(study.json(&[])["status"], "optimal");
}

#[test]
fn a_chip_that_is_cut_short_keeps_its_gap() {
    let result = Study::grid("").json(&["--engine", "swap", "--work-limit", "5"]);
    assert_eq!(result["status"], "feasible");
    assert!(result["points"].as_array().unwrap().iter().any(|row| row["gap"].as_f64() > Some(0.0)));
    common::check(&result).exits(0);
}

#[test]
fn check_verifies_the_front_the_areas_and_the_results() {
    let result = Study::grid("").json(&["--minimise", "edp"]);
    assert!(common::check(&result).exits(0).stdout.contains("claimed optimal"));
    let corruptions: [fn(&mut Value); 8] = [
        |result| result["chips"][0]["area"] = json!(0.01),
        |result| _ = result["front"].as_array_mut().unwrap().remove(0),
        |result| _ = result["chips"].as_array_mut().unwrap().pop(),
        |result| result["points"][0]["energy"] = json!(1.0),
        |result| result["winner"]["chip"] = json!("another"),
        |result| result["front"][0]["results"] = json!([]),
        |result| result["front"][0]["results"][0]["metrics"]["energy"] = json!(1.0),
        |result| {
            let last = result["front"].as_array().unwrap().last().unwrap()["results"].clone();
            result["front"][0]["results"] = last;
        },
    ];
    for corrupt in corruptions {
        let mut corrupted = result.clone();
        corrupt(&mut corrupted);
        common::check(&corrupted).exits(1);
    }
}

#[test]
fn names_stay_text_in_the_report_and_the_written_files() {
    let study = Study::grid("name: <img src=x>\n");
    study.0.write("chip.yaml", CHIP.replace("name: toy", "name: \"../<b>\\nmemories: x\""));
    let files = ["front.html", "front.svg", "front"].map(|name| study.0.path(name));
    study.explore(&["-o", &files[0], "-o", &files[1], "--write-hardware", &files[2]]).exits(0);
    for page in [study.0.read("front.html"), study.0.read("front.svg")] {
        assert!(!page.contains("<img") && !page.contains("../<b>") && page.contains("size^0.5"));
        assert!(page.contains("Least energy") && page.contains("coloured by area"));
    }
    let written =
        std::fs::read_dir(&files[2]).unwrap().map(|file| tileplan::map::Hardware::read(file.unwrap().path()));
    assert!(written.map(Result::unwrap).count() > 1);
}
