//! The buffered timing, its replay, and slack.

use serde_json::{Value, json};
use tileplan::map::{Hardware, Objective, Pad, Plan, Problem, Spatial, Timing};
use tileplan::{BoundBy, Engine, Planner, Status};

use crate::common::{self, tileplan};
use crate::random::Instance;
use crate::{data, golden, number, objective, proved, solve};

fn records() -> Option<Vec<(Value, Problem)>> {
    let mut records = golden::problems("timing.jsonl", "spatial_mapping")?;
    for (_, problem) in &mut records {
        problem.timing = Timing::Buffered;
    }
    Some(records)
}

#[test]
fn the_recorded_costs_and_replays_are_met() {
    let Some(records) = records() else { return };
    for (record, mut problem) in records {
        problem.replay = true;
        let (id, plan): (_, Plan) = (&record["id"], serde_json::from_value(record.clone()).unwrap());
        let metrics = problem.check(&plan).unwrap_or_else(|violation| panic!("{id}: {violation}")).metrics;
        let found = json!(metrics);
        for (field, expected) in record["expect"].as_object().unwrap() {
            assert_eq!(number(&found[field]), number(expected), "{id}: {field}");
        }
        assert_eq!(found["replayed_cycles"], record["replayed_cycles"], "{id}");
    }
}

#[test]
fn the_recorded_optima_are_proved_by_search_and_by_highs() {
    let Some(records) = records() else { return };
    for ((record, problem), engine) in itertools::iproduct!(records, [Engine::Auto, Engine::Milp]) {
        let outcome = solve(&problem, Objective::Latency, engine);
        let method = if engine == Engine::Milp { BoundBy::Milp } else { BoundBy::Search };
        let context = format!("{}: {:?}", record["id"], outcome.summary);
        assert_eq!(objective(&outcome), Some(number(&record["least_latency"])), "{context}");
        assert_eq!(
            (outcome.summary.status, outcome.summary.bound_by),
            (Status::Optimal, Some(method)),
            "{context}"
        );
    }
}

#[test]
fn the_worked_example_is_costed_and_replayed() {
    let run = |more: &[&str]| {
        let files = ["map", &data("tiny-workload.yaml"), "--hardware", &data("tiny-hardware.yaml")];
        common::solved(&[&files[..], &["--mapping", &data("tiny-mapping.yaml"), "--replay"], more].concat())
    };
    let result = run(&["--evaluate", &data("tiny-plan.yaml")]);
    let figures =
        ["latency", "stall_cycles", "onload_cycles", "offload_cycles", "zigzag_latency", "replayed_cycles"];
    assert_eq!(
        figures.map(|field| number(&result["layers"][0]["metrics"][field])),
        [122.0, 27.0, 13.0, 9.0, 95.0, 99.0]
    );
    assert_eq!(run(&[])["objective"], 100.0);
    common::check_guards(&result, |result| result["layers"][0]["metrics"]["replayed_cycles"] = json!(98));
}

#[test]
fn no_latency_or_replay_is_below_the_roofline() {
    let mut count = 0;
    for seed in 0..160 {
        let mut problem = Instance::new(seed).problem();
        (problem.timing, problem.replay, problem.pad) = (Timing::Buffered, true, Pad::None);
        let Some(metrics) =
            solve(&problem, [Objective::Latency, Objective::Energy][seed as usize % 2], Engine::Auto).metrics
        else {
            continue;
        };
        assert!(metrics.latency >= metrics.roofline as f64, "seed {seed}");
        if metrics.latency < 1e5 {
            assert!(metrics.replayed_cycles().unwrap() >= metrics.roofline, "seed {seed}");
            count += 1;
        }
    }
    assert!(count > 70);
}

#[test]
fn the_replay_of_an_optimum_is_close_to_its_claim() {
    for hardware in ["systolic", "dot-product"] {
        let result = proved(&["resnet18", "--hardware", hardware, "--replay"]);
        for layer in result["layers"].as_array().unwrap() {
            let ratio = number(&layer["metrics"]["replayed_cycles"]) / number(&layer["metrics"]["latency"]);
            assert!((0.9..=1.02).contains(&ratio), "{hardware}: {}: {ratio}", layer["name"]);
        }
    }
}

#[test]
fn more_room_never_raises_the_least_energy_or_latency() {
    let mut lowered = 0;
    for seed in 0..160 {
        let mut instance = Instance::new(seed);
        // The same unrolling, though more room would allow a wider one.
        instance.mapping["spatial_mapping"] = json!(instance.problem())["spatial_mappings"][0].take();
        instance.spatial = Spatial::Given;
        (instance.settings.timing, instance.settings.pad) = (Timing::Buffered, Pad::None);
        let goal = [Objective::Latency, Objective::Energy][seed as usize % 2];
        let least = |instance: &Instance| {
            objective(&solve(&instance.problem(), goal, Engine::Auto)).unwrap_or(f64::INFINITY)
        };
        let before = least(&instance);
        let memories = instance.hardware["memories"].as_object_mut().unwrap();
        let count = memories.len();
        let memory = memories.values_mut().nth(seed as usize / 2 % count).unwrap();
        memory["size"] = json!(memory["size"].as_u64().unwrap() * 3);
        let after = least(&instance);
        assert!(after <= before * (1.0 + 1e-10), "seed {seed}: {before} became {after}");
        lowered += usize::from(after < before);
    }
    assert!(lowered > 5);
}

#[test]
fn slack_is_the_least_energy_near_the_least_latency() {
    let (workload, hardware, mapping) =
        (data("tiny-workload.yaml"), data("tiny-hardware.yaml"), data("tiny-mapping.yaml"));
    let files = [&workload[..], "--hardware", &hardware, "--mapping", &mapping];
    let with = |more: &[&str]| proved(&[&files[..], more].concat());
    assert_eq!(with(&["--slack", "0"])["objective"], with(&[])["metrics"]["energy"]);
    assert_eq!(with(&["--slack", "1000%"])["objective"], with(&["--objective", "energy"])["objective"]);
    let some = with(&["--slack", "20"]);
    assert_eq!(some["layers"][0]["problem"]["max_latency"], 120.0);
    for engine in ["milp", "exhaustive"] {
        assert_eq!(with(&["--slack", "20", "--engine", engine])["objective"], some["objective"]);
    }
    common::check_guards(&some, |result| result["layers"][0]["problem"]["max_latency"] = json!(99));
    // Every engine counts from the proved least latency, and without that proof nothing is optimal.
    let run = |more: &[&str]| common::solved(&[&["map"], &files[..], &["--slack", "20"], more].concat());
    assert_eq!(run(&["--engine", "loma"])["layers"][0]["problem"]["max_latency"], 120.0);
    let hurried = run(&["--work-limit", "2"]);
    assert_eq!([&hurried["status"], &hurried["unit"]], ["feasible", "cycles"]);
    for wrong in [&["--slack", "-1"][..], &["--slack", "1", "--objective", "edp"]] {
        tileplan([&["map"], &files[..], wrong].concat()).is_refused(&["--slack"]);
    }
}

#[test]
fn a_result_without_a_timing_is_under_zigzags() {
    let stored: Value =
        serde_json::from_str(&std::fs::read_to_string(data("format-1.json")).unwrap()).unwrap();
    let problem: Problem = serde_json::from_value(stored["layers"][0]["problem"].clone()).unwrap();
    assert_eq!((problem.timing, problem.pad), (Timing::Zigzag, Pad::None));
    let layer = &tileplan::workload::Workload::read("resnet18", &Default::default()).unwrap().layers[0];
    let fresh = Problem::new(layer, &Hardware::read("systolic").unwrap(), &Default::default()).unwrap();
    assert_eq!(fresh.timing, Timing::Buffered);
}
