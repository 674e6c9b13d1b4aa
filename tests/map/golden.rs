//! Against ZigZag's own figures: for its examples where the shared data is present, and for our own models.

use std::collections::HashMap;

use serde_json::{Value, json};
use tileplan::map::{Hardware, Objective, Pad, Plan, Problem, Timing};
use tileplan::{Engine, Planner, Status};

use crate::common::{records, shared};
use crate::{data, is_close, number, objective, problem, solve};

/// Each record of a file with its problem, whose mapping entry asks for the unrolling in `field`.
pub fn problems(file: &str, field: &str) -> Option<Vec<(Value, Problem)>> {
    let folder = shared("map")?;
    let mut hardware = HashMap::new();
    let with_problem = |record: Value| {
        let path = format!("{folder}/{}", record["hardware"].as_str().unwrap());
        let hardware = hardware.entry(path.clone()).or_insert_with(|| Hardware::read(&path).unwrap());
        let mut entry =
            json!({"spatial_mapping": record[field], "memory_operand_links": record["memory_operand_links"]});
        if record["id"].as_str().unwrap().starts_with("gemm_l1") && file == "loma_best.jsonl" {
            entry["temporal_ordering"] = json!([["D1", "*"], ["D2", "*"], ["D0", "*"]]);
        }
        let mut problem = problem(&record["layer"], hardware, &entry);
        problem.timing = Timing::Zigzag;
        problem.pad = Pad::None;
        (record, problem)
    };
    Some(records(&format!("{folder}/{file}")).into_iter().map(with_problem).collect())
}

/// `benchmarks/record_zigzag.py` writes the records.
#[test]
fn our_models_cost_what_zigzag_says() {
    let records = records(&data("zigzag.jsonl"));
    for record in &records {
        let hardware = Hardware::read(record["hardware"].as_str().unwrap()).unwrap();
        let mut problem =
            problem(&record["layer"], &hardware, &json!({"spatial_mapping": record["spatial_mapping"]}));
        problem.timing = Timing::Zigzag;
        problem.lpf_limit = number(&record["lpf_limit"]) as u32;
        let plan: Plan = serde_json::from_value(record.clone()).unwrap();
        let metrics = problem.check(&plan).unwrap().metrics;
        assert!(is_close(metrics.energy, number(&record["energy"])), "{}: {record}", metrics.energy);
        assert!(is_close(metrics.latency, number(&record["latency"])), "{}: {record}", metrics.latency);

        let goal: Objective = serde_json::from_value(record["objective"].clone()).unwrap();
        let loma = objective(&solve(&problem, goal, Engine::Loma)).unwrap();
        assert!(is_close(loma, number(&record[goal.to_string()])), "{loma}: {record}");
    }
    assert_eq!(records.len(), 30);
}

#[test]
fn the_cost_model_equals_zigzags() {
    let Some(problems) = problems("evaluations.jsonl", "spatial_mapping") else { return };
    let mut count = 0;
    for (record, problem) in problems.into_iter().filter(|(record, _)| record["exact_cover"] == true) {
        let (id, expected) = (&record["id"], &record["expect"]);
        let plan: Plan = serde_json::from_value(record.clone()).unwrap();
        let mut stored = json!(problem);
        stored["spatial_mappings"] = json!([record["spatial_mapping"]]);
        let checked = serde_json::from_value::<Problem>(stored).unwrap().check(&plan);
        count += 1;
        if id == "eyeriss_like-043" {
            assert!(checked.unwrap_err().to_string().contains("sram_1M"));
            continue;
        }
        let found = json!(checked.unwrap_or_else(|violation| panic!("{id}: {violation}")).metrics);
        let parts = ["compute_cycles", "stall_cycles", "onload_cycles", "offload_cycles", "drain_cycles"];
        for field in ["energy", "mac_energy", "ideal_cycles"].into_iter().chain(parts).chain(["latency"]) {
            assert!(
                is_close(number(&found[field]), number(&expected[field])),
                "{id}: {field}: {} for {}",
                found[field],
                expected[field]
            );
        }
        for (operand, words) in expected["word_accesses"].as_object().unwrap() {
            let levels =
                || found["levels"].as_array().unwrap().iter().filter(|level| level["operand"] == *operand);
            let column = |field: &str| Value::from_iter(levels().map(|level| level[field].clone()));
            assert_eq!(&column("word_accesses"), words, "{id}: {operand}");
            assert_eq!(column("double_buffered"), expected["double_buffered"][operand], "{id}: {operand}");
        }
        for port in found["ports"].as_array().unwrap() {
            let stall =
                &expected["port_stall"][port["memory"].as_str().unwrap()][port["port"].as_str().unwrap()];
            assert_eq!(number(&port["stall_cycles"]), number(stall), "{id}: {port}");
        }
    }
    assert_eq!(count, 602);
}

#[test]
fn requests_are_fitted_and_generated_as_in_zigzag() {
    let Some(problems) = problems("evaluations.jsonl", "spatial_requested") else { return };
    let score = |mapping: &Value| {
        let mut by_dim = HashMap::new();
        for each in mapping.as_object().unwrap().values().flat_map(|loops| loops.as_array().unwrap()) {
            *by_dim.entry(each[0].as_str().unwrap().to_string()).or_insert(1.0) *= number(&each[1]);
        }
        let used: f64 = by_dim.values().product();
        used + used / by_dim.values().fold(1.0_f64, |a, &b| a.max(b))
    };
    for (record, problem) in problems {
        let (id, tried) = (&record["id"], json!(problem)["spatial_mappings"].take());
        if record["spatial_source"] == "given" {
            assert_eq!(tried, json!([record["spatial_mapping"]]), "{id}");
        } else {
            // The records do not keep the hints, which can only have lowered the score.
            let wanted = score(&record["spatial_mapping"]);
            assert!(
                tried.as_array().unwrap().iter().any(|mapping| score(mapping) >= wanted),
                "{id}: {tried}"
            );
        }
    }
}

#[test]
fn loma_reaches_zigzags_values_and_the_search_is_never_worse() {
    let Some(problems) = problems("loma_best.jsonl", "spatial_requested") else { return };
    for (record, mut problem) in problems {
        problem.lpf_limit = number(&record["lpf_limit"]) as u32;
        let id = &record["id"];
        let value = |goal, mapping: &Value| match goal {
            Objective::Energy => number(&mapping["energy"]),
            Objective::Latency => number(&mapping["latency"]),
            _ => number(&mapping["energy"]) * number(&mapping["latency"]),
        };
        for goal in [Objective::Energy, Objective::Latency, Objective::Edp] {
            let (loma, expected) =
                (solve(&problem, goal, Engine::Loma), value(goal, &record[format!("best_{goal}")]));
            assert!(
                is_close(objective(&loma).unwrap(), expected),
                "{id}: {goal}: {:?} for {expected}",
                objective(&loma)
            );
            assert_eq!(json!(loma.details.orderings_evaluated), record["orderings_evaluated"], "{id}");

            let options = tileplan::Options::default()
                .with_work_limit(2_000_000)
                .with_time_limit(std::time::Duration::MAX);
            let found = tileplan::map::solve(loma.problem, &options).unwrap();
            let references =
                record["reference"].as_object().into_iter().flat_map(|references| references.values());
            let known = references.map(|mapping| value(goal, mapping)).fold(expected, f64::min);
            assert!(
                objective(&found).unwrap() <= known * (1.0 + 1e-9),
                "{id}: {goal}: {:?} for {known}",
                found.summary
            );
            assert!(goal == Objective::Latency || found.summary.status == Status::Optimal, "{id}: {goal}");
        }
    }
}

#[test]
fn port_limits_and_rooflines_are_proved() {
    let Some(problems) = problems("ports.jsonl", "spatial_mapping") else { return };
    for ((record, mut problem), engine) in itertools::iproduct!(problems, [Engine::Auto, Engine::Milp]) {
        let expect = |problem: &Problem, goal, expected: &Value| {
            let outcome = solve(problem, goal, engine);
            let context = format!("{}: {engine}: {:?} for {expected}", record["id"], outcome.summary);
            assert_eq!(
                outcome.summary.status,
                if expected.is_null() { Status::Infeasible } else { Status::Optimal },
                "{context}"
            );
            assert!(objective(&outcome).is_none_or(|found| is_close(found, number(expected))), "{context}");
        };
        expect(&problem, Objective::Roofline, &record["least_roofline"]);
        expect(&problem, Objective::Energy, &record["least_energy"]);
        for limit in record["limits"].as_array().unwrap() {
            problem.max_port_cycles = limit["max_port_cycles"].as_u64();
            expect(&problem, Objective::Energy, &limit["energy"]);
        }
    }
}
