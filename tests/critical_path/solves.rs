//! The backward solve, both solves together, and several right-hand sides.

use itertools::Itertools;
use rand::RngExt;
use serde_json::{Value, json};
use tileplan::Planner;
use tileplan::critical_path::{Block, Factor, Grid, Layout, Plan, Problem, Processes, Solve, Transport};

use crate::common::{self, Scratch};
use crate::engines::random_factor;
use crate::inputs::{matrix_text, run};
use crate::{assert_close, example_path};

fn upper(name: &str) -> Value {
    let path = common::repository(&format!("tests/data/critical_path/{name}.mtx"));
    assert_eq!(
        Problem::new(Factor::read(&path).unwrap(), Processes::Ranks(1), Vec::new()).solve,
        Solve::Backward
    );
    let result = common::solved(&["critical-path", &path, "--grid", "2x2"]);
    assert_eq!((&result["problem"]["solve"], &result["notes"]), (&json!("backward"), &json!([])));
    common::check(&result).exits(0);
    result
}

#[test]
fn an_upper_factor_is_priced_by_its_backward_solve() {
    let bidiagonal = upper("upper-bidiagonal");
    assert_eq!(bidiagonal["metrics"]["dag_levels"], 13);
    assert_close(bidiagonal["objective"].as_f64().unwrap(), 11.6e-6, 0.02, "the bidiagonal");
    let metrics = &upper("upper-supernodes")["metrics"];
    assert_eq!(
        json!([metrics["supernodes"], metrics["dag_nodes"], metrics["dag_levels"]]),
        json!([33, 118, 13])
    );
}

/// The backward solve from its definition, for square blocks on a grid with flat messages.
fn backward_ns(blocks: &[Block], plan: &Plan, transport: &Transport) -> f64 {
    // The block of L at (col j, row i) stands for that of U at (col i, row j).
    let rank = |block: &Block| (plan.rows[block.col as usize], plan.cols[block.row as usize]);
    let mut levels = vec![0; plan.rows.len()];
    for block in blocks.iter().sorted().rev().filter(|block| block.col != block.row) {
        levels[block.col as usize] = levels[block.col as usize].max(levels[block.row as usize] + 2);
    }
    let level = |block: &Block| levels[block.row as usize] + u32::from(block.col != block.row);
    let messages_ns = |diagonal: &Block| {
        let remote = |shares: fn(&Block) -> u32| {
            blocks
                .iter()
                .filter(|block| shares(block) == diagonal.col && rank(block) != rank(diagonal))
                .count() as f64
        };
        let (sent, received) = (remote(|block| block.row), remote(|block| block.col));
        let transfer_ns = 8.0 * f64::from(diagonal.width) / transport.bandwidth_gb_per_s[0];
        (sent.min(1.0) + received) * transport.latency_ns + (sent + received) * transfer_ns
    };
    let busiest = |at: u32, time_ns: &dyn Fn(&Block) -> f64| {
        let loads =
            blocks.iter().filter(|block| level(block) == at).map(|block| (rank(block), time_ns(block)));
        loads.into_grouping_map().sum().into_values().fold(0.0, f64::max)
    };
    let level_ns = |at: u32| {
        let work_ns =
            busiest(at, &|block| f64::from(block.width * block.width.max(block.height)) * 8.0 / 1.5);
        200.0 + work_ns + busiest(at, &|block| if block.col == block.row { messages_ns(block) } else { 0.0 })
    };
    (0..=*levels.iter().max().unwrap()).map(level_ns).sum()
}

#[test]
fn the_backward_solve_follows_its_definition_and_both_are_the_sum() {
    for seed in 0..100 {
        let rng = &mut common::rng(seed);
        let (factor, grid, transport) =
            (random_factor(rng, 9, 30), Grid::new(3, 2), Transport::new("own", 700.0, vec![0.5]));
        let [rows, cols] = [3, 2].map(|side| (0..9).map(|_| rng.random_range(0..side)).collect());
        let plan = Plan::on_grid(grid, "own", rows, cols);
        let mut problem = Problem::new(factor.clone(), Processes::Grid(grid), vec![transport.clone()]);
        problem.layout = Layout::Grid;
        let [forward, backward, both] = [Solve::Forward, Solve::Backward, Solve::Both].map(|solve| {
            problem.solve = solve;
            problem.check(&plan).unwrap().metrics
        });
        assert_close(
            backward.times.no_overlap_s * 1e9,
            backward_ns(factor.blocks(), &plan, &transport),
            1e-9,
            seed,
        );
        assert_close(both.forward_s.unwrap(), forward.times.no_overlap_s, 1e-9, seed);
        assert_close(both.backward_s.unwrap(), backward.times.no_overlap_s, 1e-9, seed);
        assert_close(both.times.overlap_s, forward.times.overlap_s + backward.times.overlap_s, 1e-9, seed);
        assert_eq!(both.longest_chain, [forward.longest_chain, backward.longest_chain].concat());
        assert_eq!(both.longest_chain.len(), both.dag_levels);
    }
}

#[test]
fn a_file_with_both_triangles_says_what_was_priced() {
    let matrix = matrix_text(4, &[(1, 0), (0, 1), (3, 0), (1, 2), (2, 3)]);
    for (flags, words, levels) in [
        (&[][..], "lower one is priced, without the 3 entries", 3),
        (&["--solve", "backward"], "upper one is priced, without the 2 entries", 5),
        (&["--solve", "both"], "3 entries added", 10),
    ] {
        let result = run("full.mtx", &matrix, flags).exits(0).json();
        let note = result["notes"][0].as_str().unwrap();
        assert!(note.contains(words) && note.contains("--factor"), "{note}");
        assert_eq!(result["metrics"]["dag_levels"], levels, "{flags:?}");
    }
    let symmetric = run("full.mtx", &matrix.replace("general", "symmetric"), &[]).exits(0).json();
    assert!(symmetric["notes"][0].as_str().unwrap().contains("--solve both"));
    assert_eq!(run("full.mtx", &matrix, &["--factor"]).exits(0).json()["notes"], json!([]));
}

#[test]
fn right_hand_sides_multiply_work_and_message_sizes_but_not_latency() {
    let scratch = Scratch::new();
    let transport =
        scratch.write("own.yaml", "latency_ns: 1000\nbandwidth_gb_per_s: [1, 2]\nmemory_gb_per_s: 8\n");
    let blocks = "0,0,0,4,4\n0,1,0,4,1\n1,1,0,1,1\n";
    let metrics =
        &run("two.csv", blocks, &["--transport", &transport, "--rhs", "10"]).exits(0).json()["metrics"];
    assert_close(metrics["gemv_s"].as_f64().unwrap(), (600.0 + 330.0) * 1e-9, 1e-12, "GEMV");
    assert_close(metrics["comm_s"].as_f64().unwrap(), (1160.0 + 1040.0) * 1e-9, 1e-12, "comm");
    assert_eq!(metrics["histogram"], json!({"10": 1, "40": 1}));
    run("two.csv", blocks, &["--rhs", "0"]).is_refused(&["right-hand sides"]);
    run("two.csv", blocks, &["--solve", "both", "--model", "legacy"]).is_refused(&["forward"]);
}

#[test]
fn a_free_layout_of_both_solves_is_checked_and_written() {
    let scratch = Scratch::new();
    let layout = scratch.path("layout.csv");
    let flags = ["--grid", "2x1", "--solve", "both", "--layout", "free", "--output", &layout];
    let result = common::solved(&[&["critical-path", &example_path()][..], &flags].concat());
    assert_eq!(result["plan"]["ranks"].as_array().unwrap().len(), 15);
    common::check_guards(&result, |result| _ = result["plan"]["ranks"].as_array_mut().unwrap().pop());
    let text = scratch.read("layout.csv");
    for line in text.lines().skip(1) {
        let (col, row, rank, _, _, backward) =
            line.split(',').map(|field| field.parse::<u32>().unwrap()).collect_tuple().unwrap();
        let ranks = result["plan"]["ranks"].as_array().unwrap();
        assert!(
            ranks.contains(&json!([col, row, rank])) && ranks.contains(&json!([row, col, backward])),
            "{line}"
        );
    }
    assert_eq!(
        run("layout.csv", &text, &[]).exits(0).json()["problem"]["blocks"],
        result["problem"]["blocks"]
    );
}
