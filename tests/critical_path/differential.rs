//! Every engine against enumeration, on sizes and rates from the whole range that the readers take.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use tileplan::critical_path::{
    Block, Factor, Grid, Layout, Messages, Problem, Processes, Solve, Total, Transport, solve,
};
use tileplan::{BoundBy, Engine, Status};

use crate::common::{self, Scratch, differential};
use crate::engines::{filled_factor, random_factor};
use crate::{assert_close, example_path};

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

/// Even in the exponent, between `10^least` and `10^most`.
fn magnitude(rng: &mut ChaCha8Rng, least: f64, most: f64) -> f64 {
    10_f64.powf(rng.random_range(least..=most))
}

/// Widths of one magnitude or of all, often equal or one apart, so that layouts nearly tie.
fn factor(rng: &mut ChaCha8Rng, supernodes: u32, most_blocks: usize) -> Factor {
    let most = pick(rng, &[1.0, 2.0, 2.5, 4.0, 6.0]);
    let least = pick(rng, &[0.0, most / 2.0, most - 0.3]);
    let sizes = [magnitude(rng, least, most), magnitude(rng, least, most), 10_f64.powf(most)];
    let widths =
        (0..supernodes).map(|_| (pick(rng, &sizes) as u32 - rng.random_range(0..2)).max(1)).collect_vec();
    let density = pick(rng, &[0.0, 0.3, 0.6, 1.0]);
    filled_factor(rng, &widths, (0..supernodes).array_combinations(), density, most_blocks)
}

fn transport(rng: &mut ChaCha8Rng, name: &str) -> Transport {
    let reach: f64 = pick(rng, &[0.5, 2.0, 6.0]);
    let rates = (0..3).map(|_| magnitude(rng, -reach, reach)).collect();
    let delay_ns = |rng: &mut ChaCha8Rng| {
        pick(rng, &[0.0, 1.0, 1.0]) * magnitude(rng, 3.0 - reach, 3.0 + reach).min(1e9)
    };
    let mut transport = Transport::new(name, delay_ns(rng), rates);
    (transport.level_overhead_ns, transport.memory_gb_per_s) = (delay_ns(rng), magnitude(rng, -reach, reach));
    transport
}

fn problem(seed: u64) -> Problem {
    let rng = &mut common::rng(seed);
    let (rows, cols) =
        pick(rng, &[(2, 1), (1, 2), (3, 1), (1, 3), (2, 2), (2, 2), (8, 1), (1, 8), (2, 8), (8, 2)]);
    let layout =
        pick(rng, &[Layout::Grid, Layout::Grid, Layout::Grid, Layout::Free, Layout::Free, Layout::Cyclic]);
    let grid = Processes::Grid(Grid::new(rows, cols));
    let processes = pick(rng, &[grid, grid, grid, Processes::Ranks(rows * cols)]);
    let direction = pick(rng, &[Solve::Forward, Solve::Backward, Solve::Both]);
    let most_free_blocks = if direction == Solve::Both { 5 } else { 6 };
    let supernodes = rng.random_range(2..=if layout == Layout::Free { most_free_blocks - 1 } else { 5 });
    let factor = factor(rng, supernodes, if layout == Layout::Free { most_free_blocks as usize } else { 99 });
    let transports = match rng.random_range(0..3) {
        0 => Transport::built_in(),
        1 => vec![transport(rng, "a")],
        _ => vec![transport(rng, "a"), transport(rng, "b")],
    };
    let mut problem = Problem::new(factor, processes, transports);
    (problem.layout, problem.solve, problem.right_hand_sides) =
        (layout, direction, pick(rng, &[1, 1, 3, 1000]));
    problem.total = pick(rng, &[Total::NoOverlap, Total::Overlap]);
    problem.messages = pick(rng, &[Messages::Blocks, Messages::Ranks]);
    problem
}

#[test]
fn differential_layouts() {
    for seed in differential::seeds(200) {
        for result in differential::meets_enumeration(&problem(seed), solve, seed) {
            let is_exact = matches!(result.engine, Engine::Milp | Engine::Search);
            assert!(result.status == Status::Optimal || !is_exact, "seed {seed}: {result:?}");
        }
    }
}

/// Small problems never reach the relaxation, since the search proves them first. Here it runs alone.
#[test]
fn differential_relaxation() {
    let (mut raised, mut count) = (0, 0);
    for seed in differential::seeds(300) {
        let mut problem = problem(seed);
        if seed % 2 == 0 {
            problem.factor = random_factor(&mut common::rng(seed), 7, 99);
        }
        problem.layout = Layout::Grid;
        let options = differential::options(seed).with_engine(Engine::Search);
        let optimum = solve(problem.clone(), &options.clone().without("relaxation")).unwrap().summary;
        assert_eq!(optimum.status, Status::Optimal);
        let relaxed =
            solve(problem, &options.without("tree-search").with_work_limit(20_000)).unwrap().summary;
        assert_eq!(differential::falsehood(&relaxed, optimum.objective), None, "seed {seed}");
        raised += u32::from(relaxed.bound_by == Some(BoundBy::Search));
        count += 1;
    }
    assert!(20 * raised > count, "it raised only {raised} of {count} bounds");
}

#[test]
fn milp_claims_nothing_false_for_very_wide_supernodes() {
    let wide = (1..5).map(|node| Block::new(node, node, 1_000_000, 1_000_000));
    let factor = Factor::new(wide.chain([Block::new(0, 0, 1, 1)]).collect()).unwrap();
    let mut problem = Problem::new(factor, Processes::Grid(Grid::new(2, 2)), Transport::built_in());
    problem.layout = Layout::Grid;
    let summary = solve(problem, &differential::options(0).with_engine(Engine::Milp)).unwrap().summary;
    assert_eq!(summary.status, Status::Optimal);
    assert_ne!(summary.bound_by, Some(BoundBy::Milp));
    assert_close(summary.objective.unwrap().as_f64(), 5333.3333, 1e-6, "seconds");
}

#[test]
fn a_written_model_has_the_optimum_in_microseconds() {
    let (scratch, example) = (Scratch::new(), example_path());
    for (layout, flags, name) in [
        ("cyclic", &["--ranks", "4"][..], "model.lp"),
        ("grid", &["--ranks", "4", "--transport", "two-sided"], "model.mps"),
        ("grid", &["--grid", "8x1", "--messages", "ranks"], "model.lp"),
        ("grid", &["--grid", "2x2", "--solve", "both", "--rhs", "4"], "model.lp"),
        ("free", &["--grid", "2x1", "--solve", "backward"], "model.mps"),
        ("free", &["--grid", "1x2", "--total", "overlap"], "model.lp"),
    ] {
        let path = scratch.path(name);
        let arguments = ["critical-path", &example, "--layout", layout, "--write-model", &path];
        let result = common::solved(&[&arguments, flags].concat());
        assert_eq!(result["status"], json!("optimal"));
        let optimum_us = common::models::optimum_of_file(&path).unwrap();
        assert_close(optimum_us / 1e6, result["objective"].as_f64().unwrap(), 1e-6, layout);
    }
}
