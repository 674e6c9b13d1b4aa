//! No false claim is certified, and no damaged file makes the verifier panic.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use tileplan::map;
use tileplan_verify::{Limits, Verdict};

use crate::common::differential::{options, with_bound_above_its_plan};
use crate::common::mutations;
use crate::{FORMAT_1, LIMITS, assert_certified, random, result, stored, verify};

const NETWORK: &str = "plan @plan/faults/activations-on-chip.yaml --mapping systolic --without slack-hint";

fn solved_layer(problem: Value) -> Value {
    let problem: map::Problem = serde_json::from_value(problem).unwrap();
    serde_json::to_value(map::solve(problem, &options(0)).unwrap()).unwrap()
}

/// The pointers to all whole numbers in a value.
fn numbers(value: &Value, pointer: &str) -> Vec<String> {
    match value {
        Value::Number(number) if number.is_u64() => vec![pointer.into()],
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| numbers(item, &format!("{pointer}/{index}")))
            .collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, field)| numbers(field, &format!("{pointer}/{key}"))).collect()
        }
        _ => Vec::new(),
    }
}

fn raised(cost: &Value, rng: &mut Rng) -> Value {
    json!(cost.as_f64().unwrap() * (1.0 + 1e-8 * 10_f64.powi(rng.i32(0..4))))
}

/// A false version of a certified result, and its kind. `None` if the change leaves the result true.
fn forgery(truth: &Value, rng: &mut Rng) -> Option<(&'static str, Value)> {
    let (mut forged, is_layer) = (truth.clone(), truth["planner"] == "map");
    let kind = match (rng.u8(..5), truth.get("layers").is_some()) {
        (0, _) => {
            forged["lower_bound"] = raised(&truth["objective"], rng);
            "a bound above its plan"
        }
        (1, true) => {
            let layers = forged["layers"].as_array_mut()?;
            layers.remove(rng.usize(..layers.len()));
            "a dropped layer"
        }
        (1, false) => {
            forged = with_bound_above_its_plan(truth)?;
            forged["lower_bound"] = raised(&truth["objective"], rng);
            "a bound raised by a hair, with no plan"
        }
        (2, _) => {
            (forged["status"], forged["objective"], forged["plan"]) =
                (json!("infeasible"), Value::Null, Value::Null);
            "a false infeasible"
        }
        (3, _) => {
            let pointers = numbers(&truth["plan"], "/plan");
            let number = forged.pointer_mut(rng.choice(&pointers)?)?;
            *number = json!(number.as_u64()? ^ 1 << rng.u8(..3));
            let input = tileplan::api::Input::bytes("forged.json", forged.to_string().into_bytes());
            let violation = tileplan::api::check(&input).ok()?.violation()?.to_string();
            // The verifier makes no claim about a metric that is not the objective.
            (!violation.contains("metrics")).then_some("a changed plan")?
        }
        (_, _) if is_layer => {
            let size = &mut forged["problem"]["hardware"]["memories"][0]["size_bits"];
            *size = json!(size.as_u64()? * rng.u64(1..9) / 3 + 1);
            let optimum = solved_layer(forged["problem"].clone())["objective"].as_f64();
            optimum
                .is_none_or(|optimum| (optimum / truth["objective"].as_f64().unwrap() - 1.0).abs() > 1e-8)
                .then_some("a changed capacity")?
        }
        (_, _) => {
            let peak = truth["objective"]
                .as_u64()
                .filter(|_| truth["planner"] == "place" && truth["unit"] == "bytes")?;
            forged["problem"]["capacity"] = json!(rng.u64(..peak));
            "a changed capacity"
        }
    };
    Some((kind, forged))
}

#[test]
fn none_of_ten_thousand_forgeries_is_certified() {
    let layers = (0..40).map(|seed| solved_layer(random::problem(seed, 5)));
    let mut truths: Vec<_> = layers.filter(|layer| layer["status"] == "optimal").collect();
    let others = [
        stored("place/format-1"),
        stored("schedule/format-1"),
        stored("plan/format-1-latency"),
        stored("partition/format-1")["layers"][0].take(),
        result("place @place/proofs/two-pools.csv --pools @place/proofs/two-pools.yaml"),
        result("critical-path @critical_path/five.csv --ranks 4"),
        result("plan @plan/faults/vector-operators.onnx --hardware npu --spatial given --without slack-hint"),
    ];
    truths.extend(others.iter().cycle().take(2 * others.len()).cloned());
    assert!(truths.iter().all(|truth| verify(truth).verdict == Verdict::Certified));

    let (rng, mut counts) = (&mut Rng::with_seed(0), BTreeMap::<_, usize>::new());
    while counts.values().sum::<usize>() < 10_000 {
        let Some((kind, forged)) = forgery(&truths[rng.usize(..truths.len())], rng) else { continue };
        assert_ne!(verify(&forged).verdict, Verdict::Certified, "{kind}: {forged}");
        *counts.entry(kind).or_default() += 1;
    }
    assert!(counts.len() == 6 && counts.values().all(|&count| count >= 100), "{counts:?}");
}

#[test]
fn a_heuristics_plan_that_is_called_optimal_is_refuted_by_a_better_one() {
    let mut forged =
        result("map @map/tiny-workload.yaml --hardware @map/tiny-hardware.yaml --engine loma")["layers"][0]
            .take();
    assert_eq!(forged["status"], "feasible");
    (forged["status"], forged["lower_bound"]) = (json!("optimal"), forged["objective"].clone());
    let finding = verify(&forged);
    assert_eq!(finding.verdict, Verdict::Rejected);

    let reason = finding.reason.unwrap();
    let plan = &reason[reason.find('{').unwrap()..=reason.rfind('}').unwrap()];
    forged["plan"] = serde_json::from_str(plan).unwrap();
    (forged["objective"], forged["lower_bound"]) =
        (json!(finding.certified_bound), json!(finding.certified_bound));
    forged["metrics"].take();
    assert!(verify(&forged).optimal);
}

#[test]
fn an_unfused_plan_is_not_optimal_once_tensors_may_stay_on_chip() {
    let (fused, mut forged) =
        (assert_certified(NETWORK), assert_certified(&format!("{NETWORK} --fuse none")));
    forged["problem"]["fuse"] = json!("tensors");
    let finding = verify(&forged);
    assert_ne!(finding.verdict, Verdict::Certified);
    assert_eq!(finding.certified_bound, fused["objective"].as_f64());
}

#[test]
fn a_layer_with_more_room_or_an_arena_with_less_to_hold_is_rejected() {
    let truth = assert_certified(NETWORK);
    for pointer in [
        "/layers/0/problem/hardware/memories/2/size_bits",
        "/arena/problem/buffers/0/upper",
        "/plan/kept/0/until",
    ] {
        let mut forged = truth.clone();
        let number = forged.pointer_mut(pointer).unwrap();
        *number = json!(number.as_u64().unwrap() + 1);
        assert_eq!(verify(&forged).verdict, Verdict::Rejected, "{pointer}");
    }
}

#[test]
fn damaged_results_never_cause_a_panic() {
    let mut truths = FORMAT_1.map(stored).to_vec();
    truths.push(result(
        "plan @plan/faults/vector-operators.onnx --hardware npu --spatial given --share in-place",
    ));
    truths.push(result("place @place/proofs/two-pools.csv --pools @place/proofs/two-pools.yaml"));
    truths.push(result("place @arenas/concatenation.csv"));
    truths.push(result("schedule @schedule/multiply.s"));
    truths.extend((0..8).map(|seed| solved_layer(random::problem(seed, 5))));
    let (rng, mut answers) = (&mut Rng::with_seed(0), BTreeMap::<_, usize>::new());
    let mut read = |text: &str| {
        let finding = tileplan_verify::verify(text, None, Limits { work: 300_000, ..LIMITS });
        *answers.entry(finding.ok().map(|finding| finding.verdict)).or_default() += 1;
    };
    for truth in truths {
        mutations(truth.to_string().as_bytes(), 100).for_each(|bytes| read(&String::from_utf8_lossy(&bytes)));
        let mut pointers = numbers(&truth, "");
        pointers
            .retain(|pointer| !["metrics", "details", "weights"].iter().any(|part| pointer.contains(part)));
        for _ in 0..400 {
            let mut damaged = truth.clone();
            for _ in 0..rng.usize(1..4) {
                let extremes =
                    [0, 1, 2, 7, 1 << 16, u32::MAX.into(), 1 << 40, 1 << 60, u64::MAX / 2, u64::MAX];
                *damaged.pointer_mut(rng.choice(&pointers).unwrap()).unwrap() = json!(rng.choice(extremes));
            }
            // Without a plan to reject, the damage reaches the searches too.
            read(&with_bound_above_its_plan(&damaged).filter(|_| rng.bool()).unwrap_or(damaged).to_string());
        }
    }
    assert_eq!(answers.len(), 4, "{answers:?}");
}
