//! Block CSV, Matrix Market and transport files, as people save them and as they go wrong.

use std::collections::BTreeSet;

use itertools::Itertools;
use rand::RngExt;
use serde_json::{Value, json};
use tileplan::critical_path::{Block, Factor, Transport};

use crate::common::{self, Ran, Scratch};
use crate::{EXAMPLE, assert_close, example_path};

const MATRIX: &str = "%%MatrixMarket matrix coordinate real general\n% A comment\n5 5 6\n2 1 1.0\n5 1 0\n5 2 2.5\n4 3 1\n5 4 -1e3\n1 3 7\n";
const TRANSPORT: &str = "latency_ns: 1000\nbandwidth_gb_per_s: [1, 2]\nmemory_gb_per_s: 8\n";

pub fn run(name: &str, text: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    common::tileplan(
        [&["critical-path", &scratch.write(name, text), "--grid", "2x2", "--json"], flags].concat(),
    )
}

fn blocks(name: &str, text: &str) -> Value {
    run(name, text, &[]).exits(0).json()["problem"]["blocks"].take()
}

fn with_fields(fields: impl Fn(Vec<&str>) -> String) -> String {
    EXAMPLE.lines().map(|line| fields(line.split(',').collect()) + "\n").collect()
}

#[test]
fn a_block_file_reads_the_same_however_it_was_saved() {
    let clean = blocks("blocks.csv", EXAMPLE);
    assert_eq!(clean[1], json!([0, 2, 64, 128]));
    for text in [
        format!("col,row,rank,width,height\n{EXAMPLE}"),
        format!(
            "\u{feff}Factor 3 of 12\r\n\r\nCol;Row;Rank;Width;Height\r\n{}",
            EXAMPLE.replace(',', ";").replace('\n', ";\r\n;;\r\n")
        ),
        format!("# col, row, rank, width, height\n{}# the end\n", EXAMPLE.replace(',', " , ")),
        format!("first,second,third,fourth,fifth\n{EXAMPLE}"),
        EXAMPLE.replace(',', "\t").replace('\n', "\r"),
        EXAMPLE.replace(',', "  ").trim_end().into(),
        EXAMPLE.replace('\n', "\r\n").trim_end().into(),
        with_fields(|fields| fields.iter().map(|field| format!("\"{field}.0\"")).join(",")),
        format!(
            "Block row,Block column,height,width,note\n{}",
            with_fields(|at| [at[1], at[0], at[4], at[3], "x"].join(","))
        ),
        format!(",col,row,rank,width,height\n{}", with_fields(|fields| format!("7,{}", fields.join(",")))),
    ] {
        assert_eq!(blocks("blocks.txt", &text), clean, "{text}");
    }
}

#[test]
fn the_order_of_lines_changes_no_figure() {
    let metrics = |text: &str| run("blocks.csv", text, &[]).exits(0).json()["metrics"].take();
    assert_eq!(metrics(&EXAMPLE.lines().rev().join("\n")), metrics(EXAMPLE));
}

#[test]
fn a_faulty_block_file_is_refused_with_its_line() {
    for (line, words) in [
        ("1,1,0,4", "5 fields"),
        ("1,1,0,4,4,4", "5 fields"),
        ("1,1,0,four,4", "`four`"),
        ("1,1,me,4,4", "rank"),
        ("#N/A,1,0,4,4", "`#N/A`"),
        ("1,1,0,4,", "5 fields"),
        ("1,1,0,4.5,4", "whole number"),
        ("1,,0,4,4", "row: the field is empty"),
        ("-1,1,0,4,4", "negative"),
        ("1,0,0,4,4", "above the diagonal"),
        ("1,1,0,0,4", "at least 1"),
        ("1,1,0,4,2000000", "limit"),
        ("0,0,1,4,4", "repeated"),
        ("0,1,0,4,4", "supernode 1 has no diagonal"),
        ("15000000,15000000,0,4,4", "supernode 1 has no diagonal"),
        ("0,4000000000000,0,4,4", "limit"),
    ] {
        run("bad.csv", &format!("0,0,0,4,4\n{line}\n"), &[]).is_refused(&["bad.csv: line 2", words]);
        run("bad.csv", &format!("0,0,0,4,4\n\n{line}\n"), &[]).is_refused(&["bad.csv: line 3", words]);
    }
    run("bad.csv", "0,1,0,x,y\n0,0,0,4,4\n1,1,0,4,4\n", &[]).is_refused(&["line 1", "width"]);
    for empty in ["", "\n\n", "col,row,rank,width,height\n"] {
        run("bad.csv", empty, &[]).is_refused(&["bad.csv", "no blocks"]);
    }
    run("blocks.csv", EXAMPLE, &["--factor"]).is_refused(&["Matrix Market"]);
}

#[test]
fn a_matrix_reads_the_same_however_it_was_saved() {
    let expected = json!([[0, 0, 2, 2], [0, 2, 2, 1], [1, 1, 1, 1], [1, 2, 1, 1], [2, 2, 2, 2]]);
    let symmetric = "%%matrixmarket MATRIX Coordinate pattern Symmetric\n\n 5  5\t7\n1 2\n% between\n5 1\n2 5\n\n4 3\n5 4\n4 5\n3 3";
    for text in [
        MATRIX,
        &MATRIX.replace('\n', "\r\n"),
        &MATRIX.replace('\n', "\r"),
        &format!("\u{feff}\n{MATRIX}"),
        symmetric,
    ] {
        assert_eq!(blocks("matrix.txt", text), expected, "{text}");
    }
}

#[test]
fn a_faulty_matrix_is_refused_with_its_line() {
    for (old, new, words) in [
        ("coordinate", "array", ["line 1", "`array`"]),
        ("general", "genral", ["line 1", "`general`"]),
        ("%%MatrixMarket", "%", ["line 1", "banner"]),
        ("5 5 6", "5 6 6", ["line 3", "square"]),
        ("5 5 6", "5 5", ["line 3", "three numbers"]),
        ("5 5 6", "5 5 7", ["line 3", "has 6"]),
        ("5 5 6", "5 5 5", ["line 9", "only 5"]),
        ("5 5 6", "5 5 99999999", ["line 3", "has 6"]),
        ("5 5 6", "5 5 99999999999999", ["line 3", "limit"]),
        ("5 5 6", "5000000000 5000000000 6", ["line 3", "limit"]),
        ("4 3 1", "6 3 1", ["line 7", "row 6 is outside"]),
        ("4 3 1", "4 0 1", ["line 7", "column 0 is outside"]),
        ("4 3 1", "4", ["line 7", "expected"]),
    ] {
        run("bad.mtx", &MATRIX.replace(old, new), &[]).is_refused(&words);
    }
    run("good.mtx", MATRIX, &["--max-width", "0"]).is_refused(&["--max-width"]);
}

pub fn matrix_text(order: usize, entries: &[(usize, usize)]) -> String {
    let lines = entries.iter().map(|(row, col)| format!("{} {}\n", row + 1, col + 1)).join("");
    format!("%%MatrixMarket matrix coordinate pattern general\n{order} {order} {}\n{lines}", entries.len())
}

/// Elimination on sets, then supernodes and blocks by their definitions.
fn plain_factor(order: usize, entries: &[(usize, usize)], max_width: usize) -> Vec<Block> {
    let mut below = vec![BTreeSet::new(); order];
    entries
        .iter()
        .filter(|(row, col)| row != col)
        .for_each(|&(row, col)| _ = below[row.min(col)].insert(row.max(col)));
    for column in 0..order {
        let mut rest = below[column].clone();
        if let Some(parent) = rest.pop_first() {
            below[parent].extend(rest);
        }
    }
    let with_diagonal = |column: usize| &below[column] | &BTreeSet::from([column]);
    let mut starts = vec![0];
    for column in 1..order {
        if below[column - 1] != with_diagonal(column) || column - starts[starts.len() - 1] == max_width {
            starts.push(column);
        }
    }
    let node = |column: usize| starts.partition_point(|&start| start <= column) as u32 - 1;
    let blocks_of = |&start: &usize| {
        let width = (0..order).filter(|&column| node(column) == node(start)).count() as u32;
        let rows = with_diagonal(start).into_iter().map(node).dedup_with_count();
        rows.map(move |(height, row)| Block::new(node(start), row, width, height as u32))
    };
    starts.iter().flat_map(blocks_of).collect()
}

#[test]
fn symbolic_factoring_equals_plain_elimination() {
    let scratch = Scratch::new();
    for seed in 0..300 {
        let mut rng = common::rng(seed);
        let (order, max_width) = (rng.random_range(1..40), rng.random_range(1..8));
        let entries = (0..rng.random_range(0..3 * order))
            .map(|_| (rng.random_range(0..order), rng.random_range(0..order)))
            .collect_vec();
        let factor =
            Factor::of_matrix(scratch.write("random.mtx", matrix_text(order, &entries)), max_width as u32);
        assert_eq!(factor.unwrap().blocks(), plain_factor(order, &entries, max_width), "{entries:?}");
    }
}

#[test]
fn a_matrix_that_fills_in_is_cut_by_blocks_or_refused() {
    let arrow = matrix_text(12_800, &(1..12_800).map(|row| (row, 0)).collect_vec());
    assert_eq!(
        run("arrow.mtx", &arrow, &["--factor"]).exits(0).json()["metrics"]["dag_nodes"],
        100 * 101 / 2
    );
    run("arrow.mtx", &arrow, &["--factor", "--max-width", "1"]).is_refused(&["limit", "reorder"]);
}

#[test]
fn a_transport_file_sets_latency_bandwidth_and_memory_rate() {
    let scratch = Scratch::new();
    let path = scratch.write("fabric.yaml", TRANSPORT);
    let result = run("two.csv", "0,0,0,4,4\n0,1,0,4,1\n1,1,0,1,1\n", &["--transport", &path]).exits(0).json();
    assert_eq!(result["plan"]["transport"], "fabric");
    // Work of 16 + 16 + 1 words; a broadcast of 32 bytes at the last rate; a reduction of 8 at the first.
    assert_close(result["metrics"]["gemv_s"].as_f64().unwrap(), 633e-9, 1e-12, "GEMV");
    assert_close(result["metrics"]["comm_s"].as_f64().unwrap(), 1016e-9 + 1008e-9, 1e-12, "comm");
    let as_json = scratch
        .write("fabric.json", r#"{"latency_ns": 1e3, "bandwidth_gb_per_s": [1, 2], "memory_gb_per_s": 8}"#);
    assert_eq!(Transport::read(as_json).unwrap(), Transport::read(path).unwrap());
}

#[test]
fn a_faulty_transport_is_refused_with_its_field() {
    for (old, new, words) in [
        ("latency_ns", "latency", "latency_ns"),
        ("1000", "-5", "latency_ns"),
        ("[1, 2]", "[]", "bandwidth_gb_per_s"),
        ("[1, 2]", "[1, 0]", "bandwidth_gb_per_s"),
        (": 8", ": .nan", "own.yaml"),
    ] {
        let scratch = Scratch::new();
        let path = scratch.write("own.yaml", TRANSPORT.replace(old, new));
        run("blocks.csv", EXAMPLE, &["--transport", &path]).is_refused(&["own.yaml", words]);
    }
    run("blocks.csv", EXAMPLE, &["--transport", "fompi-pot"]).is_refused(&["did you mean `fompi-put`"]);
}

#[test]
fn damaged_files_cause_no_panic() {
    let planning = ["critical-path", "{}", "--ranks", "4", "--layout", "grid", "--work-limit", "2000"];
    common::survives_mutations("blocks.csv", EXAMPLE.as_bytes(), 120, &planning);
    common::survives_mutations("matrix.mtx", MATRIX.as_bytes(), 60, &planning);
    common::survives_mutations("matrix.mtx", MATRIX.as_bytes(), 60, &[&planning[..], &["--factor"]].concat());
    let example = example_path();
    let arguments = ["critical-path", &example, "--grid", "2x2", "--layout", "free", "--transport", "{}"];
    common::survives_mutations("own.yaml", TRANSPORT.as_bytes(), 60, &arguments);
}
