//! Every engine against enumeration, on problems that try to hurt.

use rand::RngExt;
use tileplan::place::{self, Problem};
use tileplan::{Engine, Status, Summary};

use crate::common::differential::{meets_enumeration, seeds};
use crate::common::rng;
use crate::hostile;

/// The native engines must also settle problems this small, whatever their magnitude.
fn assert_settled(results: &[Summary], seed: u64) {
    for result in results.iter().filter(|result| matches!(result.engine, Engine::Auto | Engine::Search)) {
        assert!(matches!(result.status, Status::Optimal | Status::Infeasible), "seed {seed}: {result:?}");
    }
}

#[test]
fn differential_arenas() {
    for seed in seeds(400) {
        let mut rng = rng(seed);
        let magnitude = hostile::magnitude(&mut rng);
        let mut problem = hostile::arena(&mut rng, magnitude);
        if rng.random_bool(0.3) {
            let least =
                crate::random::figures(&crate::random::solve(&problem, Engine::Exhaustive)).0.unwrap();
            problem = Problem::with_capacity(problem, least.saturating_add_signed(rng.random_range(-2..=2)));
        }
        assert_settled(&meets_enumeration(&problem, place::solve, seed), seed);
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
