//! Every engine against enumeration, on problems that try to hurt.

use rand::RngExt;
use tileplan::place::{self, Problem};
use tileplan::{Cost, Engine, Planner, Status, Summary};

use crate::common::differential::{meets_enumeration, options, passes_check, seeds};
use crate::common::rng;
use crate::hostile;

/// The native engines must also settle problems this small, whatever their magnitude.
fn assert_settled(results: &[Summary], seed: u64) {
    for result in results.iter().filter(|result| matches!(result.engine, Engine::Auto | Engine::Search)) {
        assert!(matches!(result.status, Status::Optimal | Status::Infeasible), "seed {seed}: {result:?}");
    }
}

/// Under a capacity any plan will do, so there is no optimum to compare.
fn assert_capacity_is_judged(problem: &Problem, fits: bool, seed: u64) {
    for engine in Problem::engines() {
        let context = format!("seed {seed}, {engine}, capacity {:?}", problem.capacity);
        let options = options(seed).with_engine(engine).with_work_limit(20_000);
        let outcome = place::solve(problem.clone(), &options).unwrap();
        passes_check(&outcome, &context);
        match outcome.summary.status {
            Status::Unknown => assert!(!matches!(engine, Engine::Auto | Engine::Search), "{context}"),
            status => assert_eq!(status != Status::Infeasible, fits, "{context}"),
        }
    }
}

#[test]
fn differential_arenas() {
    for seed in seeds(400) {
        let mut rng = rng(seed);
        let magnitude = hostile::magnitude(&mut rng);
        let problem = hostile::arena(&mut rng, magnitude);
        let results = meets_enumeration(&problem, place::solve, seed);
        assert_settled(&results, seed);
        if rng.random_bool(0.3) {
            let least = results[0].objective.and_then(Cost::as_u64).unwrap();
            let capacity = least.saturating_add_signed(rng.random_range(-1..=1));
            assert_capacity_is_judged(&problem.with_capacity(capacity), capacity >= least, seed);
        }
    }
}

#[test]
fn differential_pools() {
    for seed in seeds(400) {
        let mut rng = rng(seed);
        let magnitude = hostile::magnitude(&mut rng);
        let problem = hostile::pools(&mut rng, magnitude);
        assert_settled(&meets_enumeration(&problem, place::solve, seed), seed);
    }
}
