//! Each pruning rule saves work, and none changes an optimum.

use serde_json::json;
use tileplan::Status;
use tileplan::map::{self, Bypass, Hardware, MapSettings, Mapping, Objective, Problem, Spatial};
use tileplan::workload::Workload;

use crate::common::repository;
use crate::random::Instance;
use crate::{gemm, is_close, objective, options, problem};

/// One of the last convolutions of ResNet-18.
fn convolution(hardware: &str, goal: Objective, spatial: Spatial) -> Problem {
    let network = Workload::read("resnet18", &Default::default()).unwrap();
    let layer = network.layers.iter().find(|layer| layer.name == "res4b_2").unwrap();
    let mut problem = Problem::new(layer, &Hardware::read(hardware).unwrap(), &Mapping::default()).unwrap();
    (problem.objective, problem.spatial) = (goal, spatial);
    problem
}

/// Asserts that the search takes at least `factor` times the work without the rule.
#[track_caller]
fn assert_saves(rule: &str, problem: Problem, factor: f64) {
    let with = map::solve(problem.clone(), &options()).unwrap();
    let enough = (with.summary.work as f64 * factor) as u64;
    let without = map::solve(problem, &options().without(rule).with_work_limit(2 * enough)).unwrap();
    assert_eq!(with.summary.status, Status::Optimal, "{rule}");
    assert!(without.summary.work >= enough, "{rule}: {} for {}", without.summary.work, with.summary.work);
    if without.summary.status == Status::Optimal {
        assert!(is_close(objective(&without).unwrap(), objective(&with).unwrap()), "{rule}");
    }
}

#[test]
fn the_rules_for_cases_save_work() {
    let searched = || convolution("systolic", Objective::Energy, Spatial::Search);
    assert_saves("case-formulas", searched(), 10.0);
    assert_saves("mirror-images", searched(), 1.03);
    let given = || convolution("scratchpad", Objective::Latency, Spatial::Given);
    assert_saves("first-dive", given(), 5.0);
    assert_saves("arc-pruning", given(), 3.0);
}

/// A layer of ResNet-18 on three memories that all operands share.
fn on_shared_memories(name: &str, goal: Objective) -> Problem {
    let network = Workload::read("resnet18", &Default::default()).unwrap();
    let layer = network.layers.iter().find(|layer| layer.name == name).unwrap();
    let hardware = Hardware::read(repository("benchmarks/inputs/shared3.yaml")).unwrap();
    let mut problem = Problem::new(layer, &hardware, &Mapping::read("systolic").unwrap()).unwrap();
    problem.objective = goal;
    problem
}

#[test]
fn the_rules_for_paths_save_work() {
    assert_saves("dominance", on_shared_memories("res3a_shortcut", Objective::Edp), 1.5);
    assert_saves("learned-lines", on_shared_memories("max_pool", Objective::Latency), 1.5);
    assert_saves("certain-stall", Instance::middling(12, 15).problem(), 2.0);
}

#[test]
fn the_relaxation_saves_work_on_many_bypasses() {
    let hardware = Hardware::read(repository("benchmarks/inputs/accelforge/arch.tileplan.yaml")).unwrap();
    let mut layer = gemm([2048, 12288, 4096]);
    layer["operand_precision"]["O_final"] = json!(16);
    let mut problem = problem(&layer, &hardware, &json!({}));
    MapSettings { bypass: Bypass::All, ..MapSettings::default() }.apply(&mut problem).unwrap();
    (problem.objective, problem.spatial) = (Objective::Energy, Spatial::Mixed);
    assert_saves("energy-relaxation", problem, 1.03);
}
