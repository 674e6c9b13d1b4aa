//! A written model has the problem's optimum, whichever solver reads it.

use std::process::Command;

use crate::common::models::optimum_of_file;
use crate::common::{Scratch, has_program, solved};

/// Both files of a model whose objective has a constant part, and its optimum.
fn written(scratch: &Scratch) -> ([String; 2], f64) {
    let buffers = scratch.write("a.csv", "id,lower,upper,size\na,0,2,40\nb,1,3,48\nc,2,4,40\n");
    let pools = "- {name: sram, capacity: 64, bytes_per_cycle: 16}\n- {name: dram, bytes_per_cycle: 2}";
    let pools = scratch.write("pools.yaml", pools);
    let files = ["m.lp", "m.mps"].map(|name| scratch.path(name));
    let results =
        files.each_ref().map(|file| solved(&["place", &buffers, "--pools", &pools, "--write-model", file]));
    assert_eq!(results[0]["objective"], 58);
    (files, 58.0)
}

fn number_after(text: &str, label: &str) -> f64 {
    let (_, rest) = text.split_once(label).unwrap_or_else(|| panic!("no `{label}` in {text}"));
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn highs_reads_the_same_optimum() {
    let scratch = Scratch::new();
    let (files, optimum) = written(&scratch);
    for file in files {
        approx::assert_relative_eq!(optimum_of_file(&file).unwrap(), optimum, max_relative = 1e-9);
    }
}

#[test]
fn glpk_and_cbc_read_the_same_optimum() {
    if !has_program("glpsol") || !has_program("cbc") {
        return;
    }
    let scratch = Scratch::new();
    let (files, optimum) = written(&scratch);
    for (file, flag) in files.iter().zip(["--lp", "--freemps"]) {
        Command::new("glpsol").args([flag, file, "-o", &scratch.path("glpk.txt")]).output().unwrap();
        assert_eq!(number_after(&scratch.read("glpk.txt"), "objective ="), optimum, "GLPK on {file}");
        let printed = Command::new("cbc").args([file, "solve"]).output().unwrap().stdout;
        assert_eq!(
            number_after(&String::from_utf8_lossy(&printed), "Objective value:"),
            optimum,
            "CBC on {file}"
        );
    }
}
