//! The engines and bounds against plain enumeration, on seeded problems.

use std::time::Duration;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::json;
use tileplan::critical_path::{
    Block, Factor, Grid, Layout, Messages, Plan, Problem, Processes, Solve, Total, Transport, solve,
};
use tileplan::{Engine, Options, Outcome, Planner, Status};

use crate::{assert_close, common};

fn options(engine: Engine) -> Options {
    Options::default().with_engine(engine).with_time_limit(Duration::from_secs(600)).with_threads(1)
}

fn objective_s(outcome: &Outcome<Problem>) -> f64 {
    outcome.summary.objective.unwrap().as_f64()
}

pub fn random_factor(rng: &mut impl RngExt, supernodes: u32, most_blocks: usize) -> Factor {
    let sizes: &[u32] =
        [&[1, 2, 5, 9][..], &[16, 24, 33, 64], &[3, 40, 100, 128, 200], &[64]].choose(rng).unwrap();
    let widths = (0..supernodes).map(|_| *sizes.choose(rng).unwrap()).collect_vec();
    let (density, leaves) = (rng.random_range(0.3..1.0), rng.random_range(0..=supernodes / 2));
    let places = (0..supernodes).flat_map(|col| (leaves.max(col + 1)..supernodes).map(move |row| [col, row]));
    filled_factor(rng, &widths, places, density, most_blocks)
}

/// The diagonal, and a block of random height at a share `density` of `places`, each a column and a row.
pub fn filled_factor(
    rng: &mut impl RngExt,
    widths: &[u32],
    places: impl Iterator<Item = [u32; 2]>,
    density: f64,
    most_blocks: usize,
) -> Factor {
    let mut blocks =
        (0..).zip(widths).map(|(node, &width)| Block::new(node, node, width, width)).collect_vec();
    for [col, row] in places {
        if blocks.len() < most_blocks && rng.random_bool(density) {
            let height = rng.random_range(1..=widths[row as usize]);
            blocks.push(Block::new(col, row, widths[col as usize], height));
        }
    }
    Factor::new(blocks).unwrap()
}

/// Small enough to enumerate, with flat and tree messages, one grid or several, and transports of
/// which none is best at everything.
pub fn random_problem(seed: u64) -> Problem {
    let mut rng = common::rng(seed);
    let grids = [(2, 1), (1, 2), (3, 1), (2, 2), (2, 3), (8, 1), (1, 8), (8, 2), (2, 8), (8, 8)];
    let (rows, cols) = *grids.choose(&mut rng).unwrap();
    let is_free = rng.random_bool(0.35);
    let processes = if rng.random_bool(0.2) {
        Processes::Ranks(rows * cols)
    } else {
        Processes::Grid(Grid::new(rows, cols))
    };
    let is_line = rows.min(cols) == 1 && matches!(processes, Processes::Grid(_));
    let supernodes = rng.random_range(1..=if is_line && !is_free { 7 } else { 5 });
    let factor = random_factor(
        &mut rng,
        supernodes,
        if !is_free {
            99
        } else if rows * cols == 2 {
            12
        } else {
            8
        },
    );
    let mut own =
        Transport::new("own", *[0.0, 30.0, 900.0].choose(&mut rng).unwrap(), vec![0.2, 0.5, 4.0, 3.0]);
    (own.memory_gb_per_s, own.level_overhead_ns) =
        *[(1.5, 200.0), (0.4, 0.0), (2.0, 900.0)].choose(&mut rng).unwrap();
    let mut transports = Transport::built_in();
    transports.push(own);
    let count = rng.random_range(1..=2);
    let mut problem = Problem::new(factor, processes, transports.sample(&mut rng, count).cloned().collect());
    problem.layout = if is_free {
        Layout::Free
    } else if rng.random_bool(0.1) {
        Layout::Cyclic
    } else {
        Layout::Grid
    };
    if !is_free {
        problem.solve = *[Solve::Forward, Solve::Backward, Solve::Both].choose(&mut rng).unwrap();
    }
    problem.total = *[Total::NoOverlap, Total::Overlap].choose(&mut rng).unwrap();
    problem.messages = *[Messages::Blocks, Messages::Ranks].choose(&mut rng).unwrap();
    problem
}

#[test]
fn every_engine_agrees_with_enumeration() {
    let mut swap_misses = 0;
    for seed in 0..300 {
        let problem = random_problem(seed);
        let optimum = solve(problem.clone(), &options(Engine::Exhaustive)).unwrap();
        assert_eq!(optimum.summary.status, Status::Optimal);
        for engine in Problem::engines().into_iter().filter(|&engine| engine != Engine::Exhaustive) {
            let place = format!("{engine} on {}", json!(problem));
            let outcome = match engine {
                Engine::Milp if seed >= 60 => continue,
                Engine::Swap => solve(problem.clone(), &options(engine).with_work_limit(50_000)),
                _ => solve(problem.clone(), &options(engine)),
            };
            let (outcome, optimum_s) = (outcome.unwrap(), objective_s(&optimum));
            assert!(outcome.summary.lower_bound.unwrap().as_f64() <= optimum_s * (1.0 + 1e-6), "{place}");
            if engine == Engine::Swap {
                swap_misses += u32::from(objective_s(&outcome) > optimum_s * (1.0 + 1e-6));
            } else {
                assert_eq!(outcome.summary.status, Status::Optimal, "{place}");
                assert_close(objective_s(&outcome), optimum_s, 1e-6, &place);
            }
        }
    }
    assert!(swap_misses <= 8, "swap missed {swap_misses} optima");
}

#[test]
fn enumeration_loses_nothing_by_numbering_ranks_in_order() {
    for seed in 0..12 {
        let (factor, grid) = (random_factor(&mut common::rng(seed), 4, 99), Grid::new(3, 2));
        let mut problem =
            Problem::new(factor, Processes::Grid(grid), vec![Transport::read("fompi-put").unwrap()]);
        problem.layout = Layout::Grid;
        let maps = |side: u32| std::iter::repeat_n(0..side, 4).multi_cartesian_product();
        let plans = maps(3)
            .cartesian_product(maps(2))
            .map(|(rows, cols)| Plan::on_grid(grid, "fompi-put", rows, cols));
        let least_s =
            plans.map(|plan| problem.check(&plan).unwrap().objective.as_f64()).fold(f64::INFINITY, f64::min);
        assert_close(
            objective_s(&solve(problem, &options(Engine::Exhaustive)).unwrap()),
            least_s,
            1e-12,
            seed,
        );
    }
}

#[test]
fn a_search_that_is_cut_short_keeps_a_true_bound() {
    let mut raised = 0;
    for seed in 0..60 {
        let mut rng = common::rng(seed);
        let mut problem =
            Problem::new(random_factor(&mut rng, 8, 99), Processes::Ranks(2), Transport::built_in());
        (problem.layout, problem.messages) =
            (Layout::Grid, [Messages::Blocks, Messages::Ranks][seed as usize % 2]);
        let optimum_s = objective_s(&solve(problem.clone(), &options(Engine::Exhaustive)).unwrap());
        let bounds_s = [1, 30, 100, 300].map(|nodes| {
            let outcome = solve(problem.clone(), &options(Engine::Search).with_work_limit(nodes)).unwrap();
            outcome.summary.lower_bound.unwrap().as_f64()
        });
        assert!(bounds_s.iter().all(|&bound_s| bound_s <= optimum_s * (1.0 + 1e-9)), "{}", json!(problem));
        raised += u32::from(bounds_s[0] < bounds_s[2] && bounds_s[2] < optimum_s * (1.0 - 1e-6));
    }
    assert!(raised > 0, "no unfinished search raised the formula's bound");
}

#[test]
fn the_formula_counts_messages() {
    // A dense factor of narrow supernodes: a single message costs more than a whole column's work.
    let blocks = (0..12).flat_map(|col| (col..12).map(move |row| Block::new(col, row, 2, 2))).collect();
    let mut problem =
        Problem::new(Factor::new(blocks).unwrap(), Processes::Grid(Grid::new(4, 4)), Transport::built_in());
    problem.layout = Layout::Free;
    let outcome = solve(problem, &options(Engine::Swap)).unwrap();
    assert_eq!((outcome.summary.status, outcome.summary.work), (Status::Optimal, 0));
    assert_close(objective_s(&outcome), outcome.metrics.unwrap().one_rank_s, 1e-12, "one rank");
}

pub fn large_problem(layout: Layout) -> Problem {
    let blocks = (0..300)
        .flat_map(|col| [col, col / 2 + 150, col / 4 + 225].into_iter().unique().map(move |row| (col, row)));
    let factor =
        Factor::new(blocks.map(|(col, row)| Block::new(col, row, 20 + col % 90, 20 + row % 90)).collect());
    let mut problem = Problem::new(factor.unwrap(), Processes::Ranks(12), Transport::built_in());
    problem.layout = layout;
    problem
}

#[test]
fn a_work_limit_repeats_exactly_and_improves_on_both_starts() {
    for (layout, messages) in
        [Layout::Grid, Layout::Free].into_iter().cartesian_product([Messages::Blocks, Messages::Ranks])
    {
        let mut problem = large_problem(layout);
        problem.messages = messages;
        let run = || {
            solve(problem.clone(), &options(Engine::Auto).with_threads(2).with_work_limit(1_000_000)).unwrap()
        };
        let (first, second) = (run(), run());
        assert_eq!(first.plan, second.plan);
        let starts = first.details.cyclic.iter().map(|choice| choice.total_s).chain([first
            .metrics
            .as_ref()
            .unwrap()
            .one_rank_s]);
        assert!(objective_s(&first) < 0.99 * starts.fold(f64::INFINITY, f64::min), "{layout} {messages}");
    }
}

#[test]
fn every_engine_has_a_plan_without_any_time() {
    for (engine, layout) in
        Problem::engines().into_iter().cartesian_product([Layout::Cyclic, Layout::Grid, Layout::Free])
    {
        let outcome = solve(large_problem(layout), &options(engine).with_time_limit(Duration::ZERO)).unwrap();
        assert_eq!(outcome.summary.status, Status::Feasible, "{engine} {layout}");
    }
}

#[test]
fn engines_say_when_the_space_is_too_large() {
    let mut problem = large_problem(Layout::Grid);
    problem.processes = Processes::Grid(Grid::new(100, 100));
    for (engine, words) in [(Engine::Exhaustive, "at least 10^"), (Engine::Milp, "above the limit")] {
        let summary = solve(problem.clone(), &options(engine).with_work_limit(100)).unwrap().summary;
        assert_eq!(summary.status, Status::Feasible);
        assert!(summary.notes[0].contains(words), "{:?}", summary.notes);
    }
}

#[test]
fn a_long_chain_needs_no_stack_and_a_heavy_level_no_more_than_64_bits() {
    let chain =
        (0..100_000).flat_map(|node| [Block::new(node, node, 1, 1), Block::new(node, node + 1, 1, 1)]);
    let wide = (0..136_900).map(|node| Block::new(node, node, 128, 128));
    for (blocks, levels, words) in
        [(chain.take(199_999).collect_vec(), 199_999, 199_999.0), (wide.collect(), 1, 136_900.0 * 16_384.0)]
    {
        let problem = Problem::new(Factor::new(blocks).unwrap(), Processes::Ranks(1), Transport::built_in());
        let metrics = solve(problem, &options(Engine::Auto)).unwrap().metrics.unwrap();
        assert_eq!((metrics.dag_levels, metrics.longest_chain.len()), (levels, levels));
        assert_close(metrics.times.gemv_s, (200.0 * levels as f64 + words * 8.0 / 1.5) / 1e9, 1e-9, "GEMV");
    }
}

#[test]
fn each_rule_of_the_search_saves_nodes_and_loses_no_optimum() {
    let prove = |options: &Options, seed: u64| {
        // Many narrow leaves under a few wide supernodes, as a dissection leaves them.
        let rng = &mut common::rng(seed);
        let width = |node: u32| if node < 10 { 4 } else { 20 + 5 * node };
        let places = (0..15).flat_map(|col| (col..15).map(move |row| (col, row)));
        let places = places.filter(|&(col, row)| col == row || (row >= 10 && rng.random_bool(0.6)));
        let factor =
            Factor::new(places.map(|(col, row)| Block::new(col, row, width(col), width(col))).collect());
        let mut problem =
            Problem::new(factor.unwrap(), Processes::Grid(Grid::new(2, 1)), Transport::built_in());
        problem.layout = Layout::Grid;
        solve(problem, options).unwrap()
    };
    for rule in ["stage-bound", "broadcast-lookahead"] {
        let mut nodes = [0, 0];
        for seed in 0..12 {
            let (with, without) =
                (prove(&options(Engine::Search), seed), prove(&options(Engine::Search).without(rule), seed));
            assert_close(objective_s(&without), objective_s(&with), 1e-8, rule);
            nodes = [nodes[0] + with.summary.work, nodes[1] + without.summary.work];
        }
        assert!(nodes[0] < nodes[1], "{rule}: {nodes:?}");
    }
}
