//! True results are certified, or say why they are not.

use serde_json::Value;
use tileplan::Status;
use tileplan::map;
use tileplan_verify::Verdict;

use crate::common::differential::{options, seeds};
use crate::{FORMAT_1, assert_certified, random, result, stored, verify};

const TINY: &str = "map @map/tiny-workload.yaml --hardware @map/tiny-hardware.yaml";

#[test]
fn a_bare_plan_is_certified() {
    let result = assert_certified("plan --without slack-hint");
    assert_eq!(result["status"], "optimal");
    assert!(result["plan"]["kept"].as_array().is_some_and(|kept| !kept.is_empty()));
}

#[test]
fn results_of_format_1_need_no_certificate() {
    // The last two have bounds from a deadline's integer model and from a search of layouts.
    for (index, name) in FORMAT_1.iter().enumerate() {
        let finding = verify(&stored(name));
        assert_eq!(
            finding.verdict,
            if index < 6 { Verdict::Certified } else { Verdict::Uncertified },
            "{name}: {finding}"
        );
        assert!(finding.certified_bound > Some(0.0), "{name}");
    }
}

#[test]
fn each_freedom_of_map_is_certified() {
    for flags in [
        "--objective edp --timing zigzag",
        "--objective roofline --spatial mixed",
        "--objective energy --max-port-cycles 100",
        "--max-port-cycles 5",
        "--bypass all --even",
        "--pad any --spatial search",
        "--slack 5",
        "--engine loma",
    ] {
        assert_certified(&format!("{TINY} {flags}"));
    }
}

#[test]
fn each_freedom_of_plan_is_certified() {
    for network in ["vector-operators.onnx", "packed-weights.onnx", "activations-on-chip.yaml"] {
        for flags in [
            "--share in-place",
            "--objective energy --operators products",
            "--objective edp --fuse none --share views",
            "--fuse none --operators products --share in-place",
            "--max-latency 10",
        ] {
            assert_certified(&format!(
                "plan @plan/faults/{network} --hardware npu --spatial given --without slack-hint {flags}"
            ));
        }
    }
}

#[test]
fn a_price_on_the_deadline_proves_more_than_the_least_energy() {
    let mut result = result("plan @plan/faults/latency-wastes-energy.yaml --mapping systolic --slack 1");
    let priced = verify(&result);
    assert_ne!(priced.verdict, Verdict::Rejected, "{priced}");
    result["details"].take();
    assert!(priced.certified_bound > verify(&result).certified_bound, "{priced}");
}

#[test]
fn the_other_planners_are_certified() {
    for command in [
        "place @place/features.csv",
        "place @place/features.csv --capacity 77",
        "place @place/proofs/interlocking.csv",
        "place @place/proofs/two-pools.csv --pools @place/proofs/two-pools.yaml",
        "place @arenas/overlap.tflite --share overlap --kernels reference",
        "place @arenas/concatenation.csv",
        "partition --matmul 64x64x64 --target mk2 --tiles 16 --objective memory",
        "partition --matmul 300x3x2 --target mk1 --tiles 32",
        "partition --matmul 4096x4096x4096 --target mk1 --tiles 4",
        "schedule @schedule/example.json",
        "critical-path @critical_path/five.csv --ranks 16 --solve both --rhs 3",
    ] {
        assert_certified(command);
    }
}

#[test]
fn what_no_rule_covers_is_uncertified() {
    for (command, reason) in [
        ("plan @plan/faults/activations-on-chip.yaml --mapping systolic --fuse tiles", "fused by tiles"),
        ("critical-path @critical_path/five.csv --grid 2x2 --model legacy", "legacy"),
    ] {
        let finding = verify(&result(command));
        assert_eq!(finding.verdict, Verdict::Uncertified, "{command}");
        assert!(finding.reason.unwrap().contains(reason), "{command}");
    }
}

/// These have far too many orders to enumerate, so each program is the other's only oracle.
#[test]
fn differential_layers_of_7_to_22_prime_factors() {
    let (mut tried, mut proved) = (0, 0);
    for seed in seeds(48) {
        let problem: map::Problem =
            serde_json::from_value(random::problem(seed, 7 + seed as usize % 16)).unwrap();
        let outcome = map::solve(problem, &options(seed).with_work_limit(50_000)).unwrap();
        let result: Value = serde_json::to_value(&outcome).unwrap();
        let finding = tileplan_verify::verify(
            &result.to_string(),
            None,
            tileplan_verify::Limits { work: 50_000_000, ..crate::LIMITS },
        )
        .unwrap();
        assert_ne!(finding.verdict, Verdict::Rejected, "seed {seed}: {finding}");
        let is_settled = matches!(outcome.summary.status, Status::Optimal | Status::Infeasible);
        (tried, proved) =
            (tried + 1, proved + usize::from(is_settled && finding.verdict == Verdict::Certified));
    }
    assert!(proved * 5 >= tried * 3, "only {proved} of {tried} were proved by both");
}
