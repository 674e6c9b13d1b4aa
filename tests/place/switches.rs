//! Each pruning rule and strategy against the same run without it, by work.

use rand::RngExt;
use tileplan::place::{self, Buffer, Gap, Pool, Problem};
use tileplan::{Engine, Options, Status, Summary};

use crate::common::{rng, shared};
use crate::random::{CORE, buffers, guillotine, level_load, options};

fn summary(problem: &Problem, options: &Options) -> Summary {
    place::solve(problem.clone(), options).unwrap().summary
}

fn disagreement(claim: &Summary, other: &Summary) -> Option<String> {
    let (bound, found) = (claim.lower_bound?, other.objective?);
    (bound > found).then(|| format!("the bound {bound} is above a plan of {found}"))
}

/// Asserts that the problems take more work without each rule, and that no claim changes.
fn assert_work_is_saved(problems: &[Problem], work_limit: u64, rules: &[&str]) {
    let options = options(Engine::Search).with_work_limit(work_limit);
    let with: Vec<Summary> = problems.iter().map(|problem| summary(problem, &options)).collect();
    for &rule in rules {
        let options = options.clone().without(rule);
        let without: Vec<Summary> = problems.iter().map(|problem| summary(problem, &options)).collect();
        for (one, other) in with.iter().zip(&without) {
            assert_eq!(disagreement(one, other).or(disagreement(other, one)), None, "{rule}");
        }
        let [work_with, work_without] =
            [&with, &without].map(|runs| runs.iter().map(|run| run.work).sum::<u64>());
        assert!(work_with < work_without, "{rule}: {work_with} with it, {work_without} without");
    }
}

#[test]
fn explaining_failures_saves_nodes() {
    let problems: Vec<Problem> =
        (0..10).map(|seed| Problem::new(level_load(&mut rng(seed), 45, 40))).collect();
    assert_work_is_saved(&problems, 5000, &["backjumping", "nogoods"]);
}

#[test]
fn restarts_save_nodes_where_a_tight_plan_exists() {
    let problems: Vec<Problem> =
        (0..12).map(|seed| Problem::new(guillotine(&mut rng(seed), 150, 200))).collect();
    assert_work_is_saved(&problems, 10_000, &["restarts"]);
}

#[test]
fn stacking_and_failure_weights_save_nodes_on_the_hard_set() {
    let Some(folder) = shared("place/minimalloc") else { return };
    let read =
        |letter| Problem::read(format!("{folder}/{letter}.1048576.csv")).unwrap().with_capacity(1 << 20);
    assert_work_is_saved(
        &('A'..='K').map(read).collect::<Vec<_>>(),
        200_000,
        &["stacking", "failure-weights"],
    );
}

#[test]
fn identical_buffers_are_placed_in_one_order() {
    let core = CORE.map(|(lower, upper, size)| (lower, upper, 100 * size));
    assert_work_is_saved(
        &[Problem::new(buffers(core.into_iter().chain([(1, 4, 1); 5])))],
        20_000,
        &["symmetry"],
    );
}

#[test]
fn the_pair_search_saves_nodes_by_testing_sections() {
    let buffer = |id: u64| {
        let (lower, life, size) = (id as i64 / 2, 2 + id as i64 * 7 % 5, 20 + id * id * 7 % 61);
        let mut buffer = Buffer::new(id, lower..lower + life, size).with_alignment(1 + id % 4);
        if id.is_multiple_of(2) {
            buffer.gaps.push(Gap::new(lower..lower + 1).with_window(size / 2..size));
        }
        buffer
    };
    assert_work_is_saved(&[Problem::new((0..30).map(buffer))], 100_000, &["pair-sections"]);
}

#[test]
fn prices_prune_the_choice_of_pools() {
    let mut rng = rng(0);
    let buffer =
        |id| Buffer::new(id, 0..1, rng.random_range(1 << 30..1 << 33)).with_accesses(rng.random_range(2..40));
    let pools = [Pool::new("fast", 16.0).with_capacity(50 << 30), Pool::new("slow", 1.0)];
    let problem = Problem::new((0..24).map(buffer)).with_pools(pools);
    assert_work_is_saved(&[problem], 20_000, &["prices"]);
}

#[test]
fn repacking_lowers_the_few_high_places_of_a_long_plan() {
    let mut rng = rng(1);
    let buffer = |id: i64| Buffer::new(id, id..id + rng.random_range(1..60), rng.random_range(1..4000));
    let problem = Problem::new((0..20_000).map(buffer));
    let others = ["probe", "descent", "blocks", "reweigh", "repair", "insertion", "windows"];
    let alone = others.into_iter().fold(options(Engine::Auto).with_work_limit(50_000), Options::without);
    assert_eq!(summary(&problem, &alone).status, Status::Optimal);
    assert_eq!(summary(&problem, &alone.without("repack")).status, Status::Feasible);
}
