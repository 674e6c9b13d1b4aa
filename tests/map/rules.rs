//! Each pruning rule saves work, and none changes an optimum.

use tileplan::Status;
use tileplan::map::{self, Hardware, Mapping, Objective, Problem, Spatial};
use tileplan::workload::Workload;

use crate::{is_close, objective, options};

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
