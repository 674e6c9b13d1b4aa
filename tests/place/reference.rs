//! Public inputs against their recorded figures. Limits are in work, so they hold on any machine.

use serde_json::json;
use tileplan::place::{self, Problem};
use tileplan::{Engine, Status};

use crate::common::{Scratch, records, shared, solved, tileplan};
use crate::random::{figures, options, solve};

/// The rows of a table of figures, by column name.
pub fn rows(path: &str) -> Vec<std::collections::BTreeMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_hard_set_fits_and_no_input_is_above_its_best_known_peak() {
    let Some(folder) = shared("place") else { return };
    for row in rows(&format!("{folder}/baselines.csv")) {
        let (name, figure) = (&row["instance"], |column: &str| row[column].parse::<u64>().unwrap());
        let problem = Problem::read(format!("{folder}/{name}")).unwrap();
        if name.starts_with("minimalloc") {
            assert!(
                solve(&problem.clone().with_capacity(figure("capacity")), Engine::Auto).plan.is_some(),
                "{name}"
            );
        }
        let is_closed = row["best_is_optimal"] == "yes";
        let work = if is_closed { 5_000_000 } else { 20_000 };
        let outcome = place::solve(problem, &options(Engine::Auto).with_work_limit(work)).unwrap();
        let (Some(peak), Some(bound)) = figures(&outcome) else { panic!("{name}: no plan") };
        assert_eq!(outcome.metrics.unwrap().max_load, figure("max_load"), "{name}");
        assert!(bound <= figure("best_known") && peak <= figure("greedy_peak"), "{name}");
        assert!(
            peak <= figure("best_known") || !is_closed && name.starts_with("minimalloc"),
            "{name}: {peak}"
        );
    }
}

#[test]
fn highs_proves_the_first_50_rows_of_a() {
    let Some(path) = shared("place/minimalloc/A.1048576.csv") else { return };
    let mut problem = Problem::read(path).unwrap();
    problem.buffers.truncate(50);
    let outcome = solve(&problem, Engine::Milp);
    assert_eq!(
        (outcome.summary.status, figures(&outcome)),
        (Status::Optimal, figures(&solve(&problem, Engine::Search)))
    );
}

#[test]
fn swap_improves_on_velas_first_order() {
    let Some(path) = shared("place/minimalloc/A.1048576.csv") else { return };
    let peak = |work| {
        let options = options(Engine::Swap).with_work_limit(work);
        figures(&place::solve(Problem::read(&path).unwrap(), &options).unwrap()).0.unwrap()
    };
    assert!(peak(500) < peak(0));
}

#[test]
fn the_pool_records_are_met() {
    let Some(folder) = shared("place") else { return };
    let scratch = Scratch::new();
    for record in records(&format!("{folder}/pools.jsonl")) {
        let input = match record["input"].as_str() {
            // HiGHS takes seconds on these; the benchmark has them.
            Some(path) if path.contains("minimalloc") || path.contains("somas") => continue,
            Some(path) => format!("{folder}/{path}"),
            None => scratch.write("in.json", record["buffers"].to_string()),
        };
        let pools = scratch.write("pools.yaml", record["pools"].to_string());
        let arguments = ["place", &input, "--pools", &pools, "--time-limit", "600"];
        let (result, status) = match record["best"].is_null() {
            true => (tileplan(arguments.iter().chain(&["--json"])).exits(1).json(), "infeasible"),
            false => (solved(&arguments), "optimal"),
        };
        assert_eq!(
            (&result["status"], &result["objective"]),
            (&json!(status), &record["best"]),
            "{}",
            record["id"]
        );
    }
}
