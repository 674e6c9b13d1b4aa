//! The readers of hardware, mapping and workload files, and the rules that all readers share.

#[path = "../common/mod.rs"]
mod common;
mod edits;
mod hardware;
mod mapping;
mod reports;
mod text;
mod zigzag;

use common::{Ran, Scratch, repository, tileplan};
use serde_json::Value;

const UNROLL_32: &str = "- name: default\n  spatial_mapping: {D1: ['K, 32'], D2: ['C, 32']}\n";
const UNROLL_8: &str = "- name: default\n  spatial_mapping: {D1: ['K, 8'], D2: ['C, 8']}\n";

fn data(name: &str) -> String {
    repository(&format!("tests/data/files/{name}"))
}

fn text(name: &str) -> String {
    std::fs::read_to_string(data(name)).unwrap()
}

fn built_in(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("models/{name}.yaml"))).unwrap()
}

/// A matrix product of a workload file.
fn gemm(id: u32, name: &str, [rows, inner, columns]: [u32; 3]) -> String {
    format!(
        "- id: {id}\n  name: {name}\n  operator_type: Gemm\n  equation: O[d][k]+=I[d][c]*W[c][k]\n  \
         dimension_relations: []\n  loop_dims: [D, C, K]\n  loop_sizes: [{rows}, {inner}, {columns}]\n  \
         operand_precision: {{W: 8, I: 8, O: 16, O_final: 8}}\n  operand_source: {{W: {id}, I: {id}}}\n"
    )
}

/// Runs `map` or `plan` on the texts of a workload, a hardware file and a mapping.
fn run(command: &str, [workload, hardware, mapping]: [&str; 3], flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let workload = scratch.write("net.yaml", workload);
    let (hardware, mapping) = (scratch.write("chip.yaml", hardware), scratch.write("mapping.yaml", mapping));
    let start = [command, &workload, "--hardware", &hardware, "--mapping", &mapping];
    tileplan([&start[..], &["--json", "--threads", "1", "--time-limit", "600"], flags].concat())
}

fn mapped(files: [&str; 3]) -> Value {
    run("map", files, &[]).exits(0).json()
}

fn notes(result: &Value) -> String {
    result["notes"].as_array().unwrap().iter().map(|note| format!("{}\n", note.as_str().unwrap())).collect()
}

/// Asserts that the notes of both `map` and `plan` have these words.
#[track_caller]
fn is_noted(files: [&str; 3], words: &[&str]) {
    for command in ["map", "plan"] {
        let notes = notes(&run(command, files, &[]).exits(0).json());
        words.iter().for_each(|word| assert!(notes.contains(word), "{command}: no `{word}` in: {notes}"));
    }
}
