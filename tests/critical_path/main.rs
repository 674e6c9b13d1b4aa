//! `tileplan critical-path`.

#[path = "../common/mod.rs"]
mod common;

mod command;
mod differential;
mod engines;
mod inputs;
mod matrices;
mod reference;
mod solves;

/// Five supernodes on five levels, with the ranks of a 2x2 block-cyclic layout.
const EXAMPLE: &str = include_str!("../data/critical_path/five.csv");

fn example_path() -> String {
    common::repository("tests/data/critical_path/five.csv")
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64, what: impl std::fmt::Display) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{what}: {found}, not {expected}");
}
