//! The node tests that the `onnx` package ships: each is read right, or refused by name.

use std::collections::BTreeMap;

use serde::Deserialize;
use tileplan::ErrorKind;
use tileplan::workload::{Settings, Workload};

use crate::common::{Scratch, python_with, repository, tileplan};

#[derive(Deserialize)]
struct Case {
    name: String,
    /// Of its operators.
    types: Vec<String>,
    /// Of its real outputs.
    shapes: BTreeMap<String, Vec<u64>>,
    /// The dimensions that must be given the length 0.
    empty: Vec<String>,
    macs: Option<u64>,
}

enum Verdict {
    Right,
    Refused,
    Wrong(String),
}

fn judge(case: &Case, path: &str, fused_macs: Option<u64>) -> Verdict {
    let settings = case.empty.iter().fold(Settings::default(), |settings, name| settings.with_dim(name, 0));
    let workload = match Workload::read(path, &settings) {
        Ok(workload) => workload,
        // Every one of these models is valid, so none may be called a contradiction.
        Err(error) if error.kind() == ErrorKind::Usage => return Verdict::Refused,
        Err(error) => return Verdict::Wrong(error.to_string()),
    };
    if let Some(macs) = case.macs.or(fused_macs).filter(|&macs| macs != workload.macs()) {
        return Verdict::Wrong(format!("{} MACs, not {macs}", workload.macs()));
    }
    let mut is_complete = true;
    for (name, shape) in &case.shapes {
        match workload.shape_of(name) {
            Some(found) if found != shape => {
                return Verdict::Wrong(format!("`{name}` is {found:?}, not {shape:?}"));
            }
            found => is_complete &= found.is_some(),
        }
    }
    if is_complete {
        return Verdict::Right;
    }
    // `place` needs every shape. An output that it can do without is a constant, or a view of a cache.
    let dims = case.empty.iter().map(|name| format!("--dim={name}=0"));
    let placed = tileplan(["place".into(), path.into()].into_iter().chain(dims));
    let names_cause = |kind: &str| placed.stderr.contains(&format!("({kind})"));
    match placed.code {
        0 => Verdict::Right,
        _ if case.types.iter().any(|kind| names_cause(kind))
            || placed.stderr.contains("--shape")
            || placed.stderr.contains("no fixed size") =>
        {
            Verdict::Refused
        }
        _ => Verdict::Wrong(placed.stderr),
    }
}

#[test]
fn no_node_test_of_onnx_is_silently_wrong() {
    let Some(mut python) = python_with("onnx") else { return };
    let scratch = Scratch::new();
    let made = python.arg(repository("tests/networks/node_cases.py")).arg(scratch.folder()).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    let cases: Vec<Case> = serde_json::from_slice(&made.stdout).unwrap();
    let macs: BTreeMap<_, _> = cases.iter().map(|case| (case.name.as_str(), case.macs)).collect();

    let (mut right, mut refused, mut wrong) = (0, Vec::new(), Vec::new());
    for case in &cases {
        // Most fused operators also come written out in plain ones, which must do as many MACs.
        let fused_macs = case.name.split_once("_expanded").and_then(|(fused, _)| *macs.get(fused)?);
        match judge(case, &scratch.path(&format!("{}.onnx", case.name)), fused_macs) {
            Verdict::Right => right += 1,
            Verdict::Refused => refused.push(case.name.as_str()),
            Verdict::Wrong(why) => wrong.push(format!("{}: {why}", case.name)),
        }
    }
    println!("{right} right and {} refused", refused.len());
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
    assert!(right > 3 * refused.len(), "only {right} of {} are read", cases.len());
}
