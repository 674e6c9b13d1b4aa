//! The questions, the outputs and the exit codes.

use serde_json::json;

use crate::common::{Scratch, check_guards, repository, rng, solved, survives_mutations, tileplan};
use crate::random::{CORE, buffers, level_load};

fn table(scratch: &Scratch, buffers: Vec<tileplan::place::Buffer>) -> String {
    let rows = buffers
        .iter()
        .map(|buffer| format!("b{},{},{},{}\n", buffer.id, buffer.lower, buffer.upper, buffer.size));
    scratch.write("in.csv", format!("id,lower,upper,size\n{}", rows.collect::<String>()))
}

#[test]
fn a_capacity_that_cannot_be_met_names_the_time_and_the_buffers() {
    let scratch = Scratch::new();
    let input = table(&scratch, buffers(CORE));
    let by_load = tileplan(["place", &input, "--capacity", "4", "--json"]).exits(1).json();
    assert_eq!((&by_load["status"], &by_load["bound_by"]), (&json!("infeasible"), &json!("formula")));
    assert_eq!(
        by_load["reason"],
        "at time 0, buffers `b1`, `b0` need at least 5 bytes, but the capacity is 4"
    );
    let by_search = tileplan(["place", &input, "--capacity", "5"]).exits(1).stdout;
    assert!(
        by_search.contains("from time 0 to 4") && by_search.contains("need at least 6 bytes"),
        "{by_search}"
    );
    assert_eq!(solved(&["place", &input, "--capacity", "6"])["objective"], 6);
}

#[test]
fn running_out_of_work_is_not_infeasibility() {
    let scratch = Scratch::new();
    let input = table(&scratch, level_load(&mut rng(1), 300, 1000));
    let result =
        tileplan(["place", &input, "--capacity", "1000", "--work-limit", "1", "--json"]).exits(1).json();
    assert_eq!((&result["status"], &result["lower_bound"]), (&json!("unknown"), &json!(1000)));
    assert!(result["details"]["closest"]["peak"].as_u64().unwrap() > 1000);
    let minimised = solved(&["place", &input, "--work-limit", "1"]);
    assert_eq!((&minimised["status"], &minimised["lower_bound"]), (&json!("feasible"), &json!(1000)));
}

#[test]
fn oversized_engines_say_so_and_still_return_a_plan() {
    let scratch = Scratch::new();
    let wide = (0..1500)
        .map(|index| (0, 5, index + 1))
        .chain(CORE.map(|(lower, upper, size)| (lower, upper, size << 20)));
    let input = table(&scratch, buffers(wide));
    for (engine, words) in [("milp", "above the limit"), ("exhaustive", "10^")] {
        let result = solved(&["place", &input, "--engine", engine, "--work-limit", "1000"]);
        assert!(result["notes"][0].as_str().unwrap().contains(words), "{}", result["notes"]);
    }
}

#[test]
fn a_minimalloc_command_line_works() {
    let scratch = Scratch::new();
    let input = format!(
        "--input={}",
        scratch.write("in.csv", "id,start,end,size,gaps\n\"a,1\",0,9,4,3-6\nb,3,6,3,\n")
    );
    let output = format!("--output={}", scratch.path("out.csv"));
    for timeout in ["--timeout=10s", "--timeout=1m30s", "--timeout=2500ms", "--timeout=7"] {
        tileplan(["place", "--capacity=4", &input, &output, timeout, "--validate"]).exits(0);
        assert_eq!(
            scratch.read("out.csv"),
            "id,lower,upper,size,gaps,offset\n\"a,1\",0,10,4,3-7,0\nb,3,7,3,,0\n"
        );
    }
    tileplan(["place", &input, "--timeout=soon"]).is_refused(&["500ms"]);
    tileplan(["place"]).is_refused(&["INPUT"]);
}

#[test]
fn the_written_table_is_an_input_with_the_same_plan() {
    let scratch = Scratch::new();
    let first = solved(&[
        "place",
        &repository("tests/data/place/features.csv"),
        "--output",
        &scratch.path("out.csv"),
    ]);
    assert!(scratch.read("out.csv").starts_with("id,lower,upper,size,alignment,hint,gaps,offset\n"));
    assert_eq!(solved(&["place", &scratch.path("out.csv")])["plan"], first["plan"]);
}

#[test]
fn the_alignment_flag_joins_each_buffers_own() {
    let scratch = Scratch::new();
    let input = scratch.write("in.csv", "id,lower,upper,size,alignment\na,0,1,1,4\nb,0,1,1,4\nc,0,1,1,1\n");
    let result = solved(&["place", &input, "--alignment", "6"]);
    assert_eq!((&result["objective"], &result["plan"]["offsets"][2]), (&json!(13), &json!(6)));
    tileplan(["place", &input, "--alignment", "0"]).is_refused(&["--alignment"]);
}

#[test]
fn names_stay_text_in_pictures_pages_and_models() {
    let scratch = Scratch::new();
    let input = scratch.write("in.csv", "id,lower,upper,size\n<script>&,0,2,4\nend: x >= 1,1,3,4\n");
    let [picture, page, model] = ["out.svg", "out.html", "out.lp"].map(|name| scratch.path(name));
    tileplan(["place", &input, "--output", &picture, "--output", &page, "--write-model", &model]).exits(0);
    for name in ["out.svg", "out.html"] {
        assert!(
            scratch.read(name).contains("&lt;script&gt;&amp;") && !scratch.read(name).contains("<script>&")
        );
    }
    assert!(scratch.read("out.lp").contains("room_below") && !scratch.read("out.lp").contains("x >= 1"));
}

#[test]
fn stored_results_are_checked() {
    let input = repository("tests/data/place/features.csv");
    check_guards(&solved(&["place", &input]), |result| {
        result["plan"]["offsets"][1] = result["plan"]["offsets"][0].clone()
    });
    tileplan(["compare", "place", &input]).exits(0);
    let saved = repository("tests/data/place/format-1.json");
    tileplan(["check", &saved]).exits(0);
    survives_mutations("result.json", &std::fs::read(saved).unwrap(), 100, &["check", "{}"]);
}
