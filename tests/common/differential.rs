//! The differential tester: every engine of a planner meets plain enumeration on a seeded problem.

use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use serde_json::{Value, json};
use tileplan::api::{self, Input};
use tileplan::{Cost, Engine, Error, Options, Outcome, Planner, Status, Summary};
use tileplan_verify::{Limits, Verdict};

/// Enough to finish a small problem. A limit in work keeps a failure repeatable.
const FULL_WORK: u64 = 20_000;

/// Some milliseconds, in which the verifier settles nearly every small problem.
const VERIFIER_WORK: u64 = 1_000_000;

/// The seeds to try: `0..slice`, or the `START..END` of `TILEPLAN_SEEDS`.
pub fn seeds(slice: u64) -> Range<u64> {
    let Ok(text) = std::env::var("TILEPLAN_SEEDS") else {
        return 0..slice;
    };
    let (start, end) = text.split_once("..").expect("TILEPLAN_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

pub fn options(seed: u64) -> Options {
    Options::default().with_threads(1).with_seed(seed).with_time_limit(Duration::from_secs(600))
}

/// Whether `a` is above `b`: at all for counts, and by more than the stated 1e-6 for measures.
pub fn is_above(a: Cost, b: Cost) -> bool {
    match (a.as_u64(), b.as_u64()) {
        (Some(a), Some(b)) => a > b,
        _ => a.as_f64() > b.as_f64() * (1.0 + 1e-6),
    }
}

/// What `claim` says that the optimum refutes. Without an optimum the problem has no plan.
pub fn falsehood(claim: &Summary, optimum: Option<Cost>) -> Option<String> {
    if let Some(fault) = claim.notes.iter().find(|note| note.contains("internal fault")) {
        return Some(fault.clone());
    }
    let Some(optimum) = optimum else {
        return claim.objective.map(|cost| format!("a plan of {cost} where enumeration finds none"));
    };
    if claim.status == Status::Infeasible {
        return Some(format!("infeasible, but the optimum is {optimum}"));
    }
    let high_bound = claim.lower_bound.filter(|&bound| is_above(bound, optimum));
    let low_plan = claim.objective.filter(|&cost| is_above(optimum, cost));
    let high_bound = high_bound.map(|bound| format!("the bound {bound} is above the optimum {optimum}"));
    high_bound.or(low_plan.map(|cost| format!("a plan of {cost} is below enumeration's {optimum}")))
}

/// A result without its plan, and with a bound that the plan refutes by a hair. `None` for a network's result.
pub fn with_bound_above_its_plan(result: &Value) -> Option<Value> {
    let cost = result["objective"].as_f64().filter(|_| result.get("layers").is_none())?;
    let mut forged = result.clone();
    (forged["status"], forged["lower_bound"]) = (json!("unknown"), json!(cost * (1.0 + 1e-8) + 1e-30));
    (forged["objective"], forged["plan"], forged["metrics"]) = (Value::Null, Value::Null, Value::Null);
    Some(forged)
}

/// Asserts that the verifier finds nothing false in a result, and that it does not certify a false bound.
#[track_caller]
fn passes_verifier(result: &Value, context: &str) {
    let verify = |result: &Value| {
        let limits = Limits { time: Duration::MAX, work: VERIFIER_WORK };
        tileplan_verify::verify(&result.to_string(), None, limits)
            .unwrap_or_else(|error| panic!("{context}: {error}"))
    };
    let finding = verify(result);
    assert_ne!(finding.verdict, Verdict::Rejected, "{context}: {finding}");
    if let Some(forged) = with_bound_above_its_plan(result).filter(|_| result["status"] == "optimal") {
        assert_ne!(verify(&forged).verdict, Verdict::Certified, "{context}: a false bound is certified");
    }
}

/// Asserts that a result passes `check` and the verifier, as a file would.
#[track_caller]
pub fn passes_check(result: &impl serde::Serialize, context: &str) {
    let verdict = api::check(&Input::bytes("result.json", serde_json::to_vec(result).unwrap())).unwrap();
    assert!(verdict.is_valid(), "{context}: {verdict}");
    passes_verifier(&serde_json::to_value(result).unwrap(), context);
}

/// Runs every engine twice, once cut short, and asserts that none claims what enumeration refutes and
/// that each result passes `check`. Returns the uncut results, with enumeration's first.
#[track_caller]
pub fn meets_enumeration<P: Planner>(
    problem: &P,
    solve: fn(P, &Options) -> Result<Outcome<P>, Error>,
    seed: u64,
) -> Vec<Summary> {
    let context =
        |engine: Engine| format!("seed {seed}, {engine}, {}", serde_json::to_string(problem).unwrap());
    let run = |options: Options| {
        let outcome = solve(problem.clone(), &options)
            .unwrap_or_else(|error| panic!("{}: {error}", context(options.engine)));
        passes_check(&outcome, &context(options.engine));
        outcome.summary
    };
    let reference = run(options(seed).with_engine(Engine::Exhaustive));
    let is_settled = matches!(reference.status, Status::Optimal | Status::Infeasible);
    assert!(is_settled, "{}: enumeration ended {}", context(Engine::Exhaustive), reference.status);

    let (optimum, mut results, mut rng) = (reference.objective, vec![reference], super::rng(seed));
    for engine in P::engines() {
        let cut_short = run(options(seed).with_engine(engine).with_work_limit(1 << rng.random_range(0..9)));
        let whole = (engine != Engine::Exhaustive)
            .then(|| run(options(seed).with_engine(engine).with_work_limit(FULL_WORK)));
        for claim in whole.iter().chain([&cut_short]) {
            assert_eq!(falsehood(claim, optimum), None, "{}", context(engine));
        }
        results.extend(whole);
    }
    results
}
