//! Tests of what all commands share.

#[path = "../common/mod.rs"]
mod common;

mod claims;
mod imports;
mod library;
mod manual;
mod written_models;

use std::process::Stdio;
use std::time::Duration;

use common::{Scratch, binary, tileplan};
use serde_json::Value;

const SMALL: [&str; 7] = ["partition", "--matmul", "64x64x64", "--target", "mk2", "--tiles", "4"];
/// Runs until it is stopped.
const ENDLESS: [&str; 8] =
    ["map", "resnet18", "--hardware", "systolic", "--engine", "exhaustive", "--time-limit", "600"];

fn file_names(scratch: &Scratch) -> Vec<String> {
    let entries = std::fs::read_dir(scratch.folder()).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn every_command_has_an_example() {
    let commands =
        "plan map place partition schedule critical-path check compare bench models schema completions";
    for command in commands.split(' ') {
        let help = tileplan([command, "--help"]).exits(0).stdout;
        assert!(help.split_once("Example").unwrap().1.contains(&format!("tileplan {command}")), "{command}");
    }
    assert!(tileplan(["completions", "bash"]).exits(0).stdout.contains("--time-limit"));
}

#[test]
fn the_schema_defines_all_that_it_refers_to() {
    let ran = tileplan(["schema"]).exits(0);
    let schema = ran.json();
    assert_eq!(schema["oneOf"].as_array().unwrap().len(), 6);
    for reference in ran.stdout.split("\"#/$defs/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(schema["$defs"].get(name).is_some(), "{name}");
    }
}

#[test]
fn a_printed_model_is_an_input() {
    let scratch = Scratch::new();
    assert!(tileplan(["models"]).exits(0).stdout.contains("mobilenetv2"));
    for name in ["systolic", "scratchpad", "dot-product"] {
        let copy = scratch.write("mine.yaml", tileplan(["models", name]).exits(0).stdout);
        let least = |hardware: &str| {
            let arguments = [
                "map",
                "transformer-block",
                "--objective",
                "energy",
                "--time-limit",
                "600",
                "--hardware",
                hardware,
            ];
            common::solved(&arguments)["objective"].take()
        };
        assert_eq!(least(&copy), least(name));
    }
    tileplan(["models", "sistolic"]).is_refused(&["did you mean `systolic`"]);
}

#[test]
fn bad_outputs_are_refused_before_any_work() {
    let scratch = Scratch::new();
    let with = |flag: &str, path: &str| tileplan([&ENDLESS[..], &[flag, path]].concat());
    with("--output", &scratch.path("absent/result.json")).is_refused(&["folder does not exist"]);
    with("--output", &scratch.path("result.txt")).is_refused(&[".json"]);
    with("--write-model", &scratch.path("model.txt")).is_refused(&[".lp, .mps"]);
    let input = scratch.write("mine.yaml", tileplan(["models", "systolic"]).stdout);
    tileplan(["map", "resnet18", "--hardware", &input, "--output", &input]).is_refused(&["this is an input"]);
    assert_eq!(file_names(&scratch), ["mine.yaml"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = binary().args(SMALL).stdout(writer).output().unwrap();
    assert!(ran.status.success() && ran.stderr.is_empty(), "{ran:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_keeps_the_old_file_and_prints_the_result() {
    let scratch = Scratch::new();
    let path = scratch.write("result.json", "old");
    // A limit on the size of files fails a write as a full disk does.
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh"]).arg(binary().get_program());
    let ran = limited.args(SMALL).args(["--output", &path]).output().unwrap();
    assert_eq!((ran.status.code(), scratch.read("result.json")), (Some(2), "old".into()));
    assert!(String::from_utf8_lossy(&ran.stdout).contains("optimal"));
    assert_eq!(file_names(&scratch), ["result.json"]);

    let full = binary().args(SMALL).stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(full.status.code(), Some(2));
}

/// Starts a run that has no end, and returns once it handles signals.
#[cfg(target_os = "linux")]
fn endless_run(mut command: std::process::Command, scratch: &Scratch) -> std::process::Child {
    let child =
        command.args(ENDLESS).args(["--threads", "2", "--json", "--output", &scratch.path("result.json")]);
    let child = child.stdout(Stdio::piped()).spawn().unwrap();
    // The handlers are in place before the first worker starts.
    while std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count() < 2 {
        std::thread::sleep(Duration::from_millis(10));
    }
    child
}

#[cfg(target_os = "linux")]
fn send(signals: &[&str], child: &std::process::Child) {
    let script: Vec<_> = signals.iter().map(|signal| format!("kill -{signal} {}", child.id())).collect();
    std::process::Command::new("sh").args(["-c", &script.join(";")]).status().unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_returns_the_best_plan_so_far() {
    for (signals, code) in [(&["INT"][..], 130), (&["TERM", "TERM"], 143), (&["HUP"], 129)] {
        let scratch = Scratch::new();
        // The tests may themselves run under `nohup`.
        let mut command = std::process::Command::new("env");
        command.arg("--default-signal").arg(binary().get_program());
        let child = endless_run(command, &scratch);
        send(signals, &child);
        let ran = child.wait_with_output().unwrap();
        let result: Value = serde_json::from_slice(&ran.stdout).unwrap();
        assert_eq!((ran.status.code(), result["stopped_by"].as_str()), (Some(code), Some("interrupt")));
        assert_eq!(result["status"], "feasible");
        tileplan(["check", &scratch.path("result.json")]).exits(0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_under_nohup_still_ignores_a_hang_up() {
    let (scratch, mut command) = (Scratch::new(), std::process::Command::new("nohup"));
    command.arg(binary().get_program());
    let mut child = endless_run(command, &scratch);
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap();
    assert_eq!(u64::from_str_radix(ignored.trim(), 16).unwrap() & 1, 1, "SIGHUP is the first signal");
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let scratch = Scratch::new();
    let aliases = (1..12)
        .map(|level| format!("  a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(",")));
    let bomb = format!("dataflows:\n  a0: &a0 [x, x, x]\n{}", aliases.collect::<String>());
    for text in [bomb, format!("dataflows: {}", "[".repeat(100_000))] {
        tileplan(["map", "resnet18", "--hardware", &scratch.write("bad.yaml", text)])
            .is_refused(&["bad.yaml"]);
    }
    let deep = format!(r#"{{"format": 1, "planner": "place", "metrics": {}"#, "[".repeat(100_000));
    tileplan(["check", &scratch.write("deep.json", deep)]).is_refused(&["deep.json"]);
    tileplan(["check", &scratch.write("later.json", r#"{"format": 2}"#)]).is_refused(&["later tileplan"]);
}
