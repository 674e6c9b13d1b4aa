//! The reference figures of the shared data, and what the original program printed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tileplan::critical_path::{Factor, Layout, Messages, Model, Plan, Problem, Processes, Transport, solve};
use tileplan::{Engine, Options, Outcome, Planner, Status};

use crate::assert_close;
use crate::common::{self, Scratch};

/// The records of one kind, each with the path of its input.
fn records(kind: &str, count: usize) -> Vec<(Value, String)> {
    let Some(folder) = common::shared("critical-path") else {
        return Vec::new();
    };
    let with_path = |record: Value| {
        let path = format!("{folder}/{}", record["input"].as_str().unwrap());
        (record, path)
    };
    let all = common::records(&format!("{folder}/expected.jsonl"));
    let found: Vec<_> = all.into_iter().filter(|record| record["kind"] == kind).map(with_path).collect();
    assert_eq!(found.len(), count);
    found
}

/// The records with their problems. Each input is read once.
fn problems(kind: &str, count: usize) -> Vec<(Value, Problem)> {
    let mut factors = BTreeMap::new();
    let posed = |(record, path): (Value, String)| {
        let factor = factors.entry(path.clone()).or_insert_with(|| Factor::read(path).unwrap()).clone();
        let mut problem =
            Problem::new(factor, Processes::Grid(typed(&record["grid"])), Transport::built_in());
        if let Some(total) = record["total"].as_str() {
            problem.total = typed(&json!(total.replace('_', "-")));
        }
        (record, problem)
    };
    records(kind, count).into_iter().map(posed).collect()
}

fn typed<T: DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}

fn options() -> Options {
    Options::default().with_time_limit(Duration::from_secs(600)).with_threads(1)
}

fn objective_s(outcome: &Outcome<Problem>) -> f64 {
    outcome.summary.objective.unwrap().as_f64()
}

/// Every figure of `expected` is in `found`: counts exactly, times within the tolerance.
fn assert_holds(found: &Value, expected: &Value, tolerance: f64, place: &str) {
    match expected {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| {
                assert_holds(&found[key], value, tolerance, &format!("{place} {key}"))
            });
        }
        real if real.is_f64() => {
            assert_close(found.as_f64().unwrap(), real.as_f64().unwrap(), tolerance, place)
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

#[test]
fn block_cyclic_figures_equal_the_records_and_the_original() {
    let variants = [
        ("legacy", Model::Legacy, Messages::Blocks),
        ("corrected", Model::Corrected, Messages::Blocks),
        ("corrected_ranks", Model::Corrected, Messages::Ranks),
    ];
    for (record, mut problem) in problems("eval", 70) {
        for (name, model, messages) in variants {
            let place = format!("{} {} {name}", record["input"], record["grid"]);
            (problem.model, problem.messages) = (model, messages);
            let metrics = json!(solve(problem.clone(), &options()).unwrap().metrics);
            assert_holds(&metrics, &record[name], 1e-9, &place);
            assert_eq!(metrics["histogram"], record[name]["histogram"], "{place}");
            for count in ["supernodes", "dag_nodes", "dag_levels"] {
                assert_eq!(metrics[count], record[count], "{place} {count}");
            }
            if let Some(printed) = record["original"].get("printed").filter(|_| model == Model::Legacy) {
                assert_holds(&metrics, printed, 1e-5, &place);
            }
        }
    }
}

#[test]
fn the_best_grids_and_transports_equal_the_records() {
    for (record, mut problem) in problems("grid", 192) {
        problem.processes = Processes::Ranks(typed(&record["ranks"]));
        let allowed: Vec<String> = typed(&record["allowed"]);
        problem.transports.retain(|transport| allowed.contains(&transport.name));
        let outcome = solve(problem, &options()).unwrap();
        assert_eq!(outcome.summary.status, Status::Optimal);
        assert_close(objective_s(&outcome), typed(&record["best_s"]), 1e-9, &record);
        let plan = outcome.plan.unwrap();
        assert_eq!(
            json!([plan.grid, plan.transport]),
            json!([record["grid"], record["transport"]]),
            "{record}"
        );
    }
}

#[test]
fn matrices_are_cut_as_in_the_records() {
    for (record, path) in records("mtx", 8) {
        let scratch = Scratch::new();
        let (width, csv) = (record["max_width"].to_string(), scratch.path("blocks.csv"));
        let mut arguments =
            vec!["critical-path", &path, "--grid", "1x1", "--max-width", &width, "--output", &csv];
        arguments.extend((record["factor"] == true).then_some("--factor"));
        let result = common::solved(&arguments);
        for count in ["supernodes", "dag_nodes", "dag_levels"] {
            assert_eq!(result["metrics"][count], record[count], "{record}");
        }
        let blocks: Vec<[u64; 4]> = typed(&result["problem"]["blocks"]);
        let entries = |&[col, row, width, height]: &[u64; 4]| {
            if col == row { width * (width + 1) / 2 } else { width * height }
        };
        assert_eq!(blocks.iter().map(entries).sum::<u64>(), record["nnz_l"]);
        assert_eq!(
            blocks.iter().map(|[_, _, width, height]| width * width.max(height)).sum::<u64>(),
            record["work"]
        );
        if let Some(name) = record["csv"].as_str() {
            let expected = std::fs::read_to_string(std::path::Path::new(&path).with_file_name(name)).unwrap();
            assert!(scratch.read("blocks.csv") == expected, "{name} differs");
        }
    }
}

fn layout_problems() -> impl Iterator<Item = (Value, Problem, String)> {
    problems("assign", 23).into_iter().map(|(record, mut problem)| {
        problem.layout = typed(&record["mode"]);
        problem.transports.retain(|transport| transport.name == record["transport"]);
        let place =
            ["input", "grid", "transport", "total", "mode"].map(|field| record[field].to_string()).join(" ");
        (record, problem, place)
    })
}

#[test]
fn recorded_layouts_cost_what_the_records_say_and_no_less_than_the_bound() {
    for (record, problem, place) in layout_problems() {
        let (grid, transport) = (typed(&record["grid"]), &problem.transports[0].name);
        let plan = match problem.layout {
            Layout::Free => Plan::free(grid, transport, typed(&record["ranks"])),
            _ => Plan::on_grid(grid, transport, typed(&record["rows"]), typed(&record["cols"])),
        };
        let [best_s, plain_bound_s, cyclic_s, one_rank_s] =
            ["best_s", "lower_bound_s", "cyclic_s", "one_rank_s"].map(|field| typed::<f64>(&record[field]));
        assert_close(problem.check(&plan).unwrap().objective.as_f64(), best_s, 1e-9, &place);
        let outcome = solve(problem, &options().with_work_limit(1)).unwrap();
        let bound_s = outcome.summary.lower_bound.unwrap().as_f64();
        assert!(
            (plain_bound_s * (1.0 - 1e-9)..=best_s * (1.0 + 1e-9)).contains(&bound_s),
            "{place}: {bound_s}"
        );
        assert!(objective_s(&outcome) <= cyclic_s.min(one_rank_s) * (1.0 + 1e-9), "{place}");
    }
}

#[test]
fn recorded_optima_are_reached_and_proved() {
    for (record, problem, place) in layout_problems().filter(|(record, ..)| record["proof"] != "none") {
        let engines = if record["proof"] == "exhaustive" { Problem::engines() } else { vec![Engine::Auto] };
        for engine in engines {
            let outcome = solve(problem.clone(), &options().with_engine(engine)).unwrap();
            assert_close(
                objective_s(&outcome),
                typed(&record["best_s"]),
                1e-9,
                format_args!("{place} {engine}"),
            );
            assert!(outcome.summary.status == Status::Optimal || engine == Engine::Swap, "{place} {engine}");
        }
    }
}

#[test]
fn the_best_known_layouts_are_matched_within_a_fixed_number_of_moves() {
    let is_quick = |record: &Value| {
        ["jagmesh7.csv", "bcsstk13.csv", "cryg2500.csv"].iter().any(|name| record["input"] == *name)
    };
    for (record, problem, place) in layout_problems().filter(|(record, ..)| is_quick(record)) {
        let outcome = solve(problem, &options().with_work_limit(20_000_000)).unwrap();
        assert!(
            objective_s(&outcome) <= typed::<f64>(&record["best_s"]) * (1.0 + 1e-9),
            "{place}: {}",
            objective_s(&outcome)
        );
    }
}
