//! Tests of `schedule`.

mod assembly;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod differential;
mod faults;
mod greedy;
mod inputs;
mod kernels;
mod llvm;
mod reference;
mod validator;

use serde_json::Value;
use tileplan::schedule::{Machine, Plan, Problem, Stream};

fn data(name: &str) -> String {
    common::repository(&format!("tests/data/schedule/{name}"))
}

fn text(name: &str) -> String {
    std::fs::read_to_string(data(name)).unwrap()
}

fn json(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

fn gfx90a() -> Machine {
    Machine::read("gfx90a").unwrap()
}

/// The seven streams that llc compiled for a chip.
fn compiled(chip: &str) -> Problem {
    Problem::read(&[data(&format!("streams-{chip}.json"))], None).unwrap()
}

/// A problem on gfx90a with one stream for each piece of assembly.
fn typed(streams: &[&str]) -> Problem {
    let machine = gfx90a();
    let stream =
        |(index, text): (usize, &&str)| Stream::from_assembly(&format!("s{index}"), text, &machine).unwrap();
    let streams = streams.iter().enumerate().map(stream).collect();
    Problem::new(machine, streams).unwrap()
}

/// One digit for each instruction.
fn plan(digits: &str) -> Plan {
    Plan::new(digits.bytes().map(|digit| usize::from(digit - b'0')).collect())
}

/// The instructions of some assembly, without comments and directives.
fn statements(assembly: &str) -> Vec<&str> {
    let code = assembly.lines().map(|line| line.split(';').next().unwrap().trim());
    code.filter(|line| {
        ["s_", "v_", "ds_", "buffer_", "global_", "flat_"].iter().any(|start| line.starts_with(start))
    })
    .collect()
}

fn code(assembly: &str) -> String {
    statements(assembly).join("\n")
}

/// What `schedule` writes for a file.
#[track_caller]
fn rescheduled(assembly: &str, flags: &[&str]) -> String {
    let scratch = common::Scratch::new();
    let (input, output) = (scratch.write("in.s", assembly), scratch.path("out.s"));
    common::solved(
        &[&["schedule", &input, "--output", &output, "--threads", "1", "--work-limit", "100000"], flags]
            .concat(),
    );
    scratch.read("out.s")
}
