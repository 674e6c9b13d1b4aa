//! The differential tester: every engine of a planner meets plain enumeration on a seeded problem.

use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use tileplan::api::{self, Input};
use tileplan::{Cost, Engine, Error, Options, Outcome, Planner, Status, Summary};

/// Enough to finish a small problem. A limit in work keeps a failure repeatable.
const FULL_WORK: u64 = 20_000;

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

/// Asserts that a result passes `check` as a file would.
#[track_caller]
pub fn passes_check(result: &impl serde::Serialize, context: &str) {
    let verdict = api::check(&Input::bytes("result.json", serde_json::to_vec(result).unwrap())).unwrap();
    assert!(verdict.is_valid(), "{context}: {verdict}");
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
