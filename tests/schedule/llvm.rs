//! With LLVM's own tools, where they are installed.

use std::process::Command;

use serde_json::Value;

use crate::common::{Scratch, has_program, python_with, repository, skip, solved};
use crate::{data, statements, text};

/// The tool's major version, or `None` after saying that the test is skipped.
fn version(tool: &str) -> Option<u32> {
    let Ok(output) = Command::new(tool).arg("--version").output() else {
        skip(&format!("{tool} is not installed"));
        return None;
    };
    let banner = String::from_utf8(output.stdout).unwrap();
    Some(banner.split_once("version ").unwrap().1.split('.').next().unwrap().parse().unwrap())
}

fn run(tool: &str, arguments: &[&str]) -> String {
    let output = Command::new(tool).args(arguments).output().unwrap();
    assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn llvm_mc_assembles_the_merged_code() {
    let Some(_) = version("llvm-mc") else { return };
    let scratch = Scratch::new();
    let loud = scratch.write("loud.s", "V_ADD_U32_SDWA V30, V31, V32 DST_SEL:WORD_1\nS_SETPRIO 1\nV_MFMA_F32_4X4X4_16B_F16 A[8:11], V[30:31], V[32:33], 0");
    solved(&["schedule", &data("copy.s"), &data("multiply.s"), &loud, "--output", &scratch.path("merged.s")]);
    let assembled = run("llvm-mc", &["-triple=amdgcn", "-mcpu=gfx90a", &scratch.path("merged.s")]);
    let merged = scratch.read("merged.s");
    assert_eq!(statements(&assembled).len(), statements(&merged).len());
    assert!(merged.contains("s_nop") && merged.contains("s_waitcnt"));
}

#[test]
fn what_llc_writes_is_read_and_written_back() {
    let Some(version) = version("llc") else { return };
    let scratch = Scratch::new();
    let mut arguments = vec!["-O2", "-mcpu=gfx90a", "-mattr=-xnack", "-o", "-"];
    arguments.extend((version < 15).then_some("-opaque-pointers"));
    // Older versions lack the chip's own exponential.
    let source = scratch.write("kernels.ll", text("kernels.ll").replace("amdgcn.exp2", "exp2"));
    let compiled = run("llc", &[&arguments[..], &[&source]].concat());
    let file = scratch.write("kernels.s", &compiled);
    let result = solved(&["schedule", &file, "--independent", "--engine", "greedy"]);
    assert_eq!(result["problem"]["machine"]["name"], "gfx90a");

    let names: Vec<&Value> =
        result["problem"]["streams"].as_array().unwrap().iter().map(|stream| &stream["name"]).collect();
    assert_eq!(names, ["copy", "mma16", "mma32", "chain", "axpy", "softmax", "edge"]);
    for (name, function) in names.iter().zip(compiled.split("s_endpgm")) {
        solved(&[
            "schedule",
            &file,
            "--independent",
            "--streams",
            name.as_str().unwrap(),
            "--output",
            &scratch.path("alone.s"),
        ]);
        assert_eq!(statements(&scratch.read("alone.s")), statements(function));
    }
}

/// The script says what it tries. `TILEPLAN_SEEDS=0..N` makes it N seeded kernels.
#[test]
fn llvm_22_adds_nothing_to_any_output_and_the_validator_agrees_with_it() {
    let Some(mut python) = python_with("json").filter(|_| has_program("llc-22") && has_program("llvm-mc-22"))
    else {
        return;
    };
    let kernels = ["gemm32-gfx90a", "gemm16-gfx950", "attention-gfx942", "unpack-gfx942"]
        .map(|name| data(&format!("kernels/{name}.s")));
    let count = crate::common::differential::seeds(100).end;
    python
        .args(["-B", &repository("benchmarks/schedule_variations.py"), env!("CARGO_BIN_EXE_tileplan")])
        .args(kernels);
    let output = python.arg(format!("--count={count}")).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}{}", String::from_utf8_lossy(&output.stderr));
    let tally: Value = serde_json::from_str(&report).unwrap();
    assert!(
        tally["kernels"] == count + 4
            && tally["improved"].as_u64() > Some(count / 2)
            && tally["needed"].as_u64() > Some(50),
        "{report}"
    );
}
