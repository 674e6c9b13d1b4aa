//! Every engine against enumeration, on layers and machines from the whole range that the readers take.

use rand::RngExt;
use tileplan::partition::{self, Problem};
use tileplan::{Engine, Options, Planner, Status};

use crate::command::matmul;
use crate::common::{self, Scratch, differential};
use crate::engines::{constrain, pick, random_problem};

/// Few tiles keep the plans few, while one dimension grows to millions and the limits bind to the byte.
fn problem(seed: u64) -> Problem {
    let rng = &mut common::rng(seed);
    let mut problem = random_problem(rng, 4, &[1, 2, 3, 4, 6, 9, 16]);
    for _ in 0..rng.random_range(0..3) {
        let mut larger = problem.clone();
        let layer = &mut larger.layer;
        let sizes = [&mut layer.groups, &mut layer.batch, &mut layer.in_channels, &mut layer.out_channels];
        let size = sizes.into_iter().nth(rng.random_range(0..4)).unwrap();
        *size = (*size << rng.random_range(0..24)) + pick(rng, &[0, 1]);
        if larger.validate().is_ok() {
            problem = larger;
        }
    }
    constrain(&mut problem, rng);
    problem
}

#[test]
fn differential_splits() {
    for seed in differential::seeds(100) {
        for result in differential::meets_enumeration(&problem(seed), partition::solve, seed) {
            let is_settled = matches!(result.status, Status::Optimal | Status::Infeasible);
            assert!(
                is_settled || result.engine == Engine::Swap || result.stopped_by.is_some(),
                "seed {seed}: {result:?}"
            );
        }
    }
}

#[test]
fn a_written_model_has_the_optimum_of_the_problem() {
    let scratch = Scratch::new();
    for (shape, flags, name) in [
        ("96x200x64", &["--tiles", "16"][..], "model.lp"),
        ("512x512x512", &[], "model.mps"),
        ("300x900x70", &["--tiles", "40", "--memory-limit", "9000"], "model.lp"),
        ("300x900x70", &["--tiles", "40", "--objective", "memory"], "model.lp"),
        ("90x2x1", &["--tiles", "16", "--groups", "24"], "model.lp"),
        ("96x200x64", &["--objective", "tiles", "--max-cycles", "9000"], "model.mps"),
        ("96x200x64", &["--tiles", "16", "--memory-limit", "100"], "model.lp"),
    ] {
        let path = scratch.path(name);
        let writing = ["--write-model", &path, "--time-limit", "600", "--json"];
        let result = common::tileplan(matmul(shape, &[flags, &writing].concat())).json();
        let optimum = common::models::optimum_of_file(&path).map(f64::round);
        assert_eq!(optimum, result["objective"].as_f64(), "{shape} {flags:?}");
    }
}

#[test]
fn each_rule_saves_nodes_and_loses_no_optimum() {
    let problems = (0..12).map(|seed| random_problem(&mut common::rng(seed), 12, &[64, 200]));
    for rule in ["field-bound", "input-bound", "best-first", "variant-bound"] {
        let mut nodes = [0, 0];
        for problem in problems.clone() {
            let run = |options: Options| partition::solve(problem.clone(), &options).unwrap().summary;
            let (with, without) =
                (run(differential::options(0)), run(differential::options(0).without(rule)));
            assert_eq!(with.objective, without.objective, "{rule}");
            nodes = [nodes[0] + with.work, nodes[1] + without.work];
        }
        assert!(nodes[0] < nodes[1], "{rule}: {nodes:?}");
    }
}
