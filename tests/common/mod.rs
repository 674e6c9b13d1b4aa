//! What the test programs share: running the binary, scratch files, shared data and damaged inputs.
#![allow(dead_code, reason = "each test program uses a part")]

pub mod differential;
pub mod models;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

/// The path of a file of the repository.
pub fn repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The path of `../shared/data/PATH`. Where that folder is absent, says that the test is skipped.
pub fn shared(path: &str) -> Option<String> {
    let data = repository("../shared/data");
    if Path::new(&data).is_dir() {
        return Some(format!("{data}/{path}"));
    }
    skip(&format!("../shared/data/{path} is absent"));
    None
}

/// Says that the running test is skipped, past the harness's capture of output.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_string();
    std::io::stderr().write_all(format!("skipped {test}: {reason}\n").as_bytes()).unwrap();
}

/// Whether a program is on the PATH. If not, says that the test is skipped.
pub fn has_program(name: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_there = std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    if !is_there {
        skip(&format!("{name} is not installed"));
    }
    is_there
}

/// The Python of `TILEPLAN_PYTHON`, if it has this module. If not, says that the test is skipped.
pub fn python_with(module: &str) -> Option<Command> {
    let python = || Command::new(std::env::var_os("TILEPLAN_PYTHON").unwrap_or("python3".into()));
    let probe = format!("import importlib.util as u; raise SystemExit(not u.find_spec({module:?}))");
    if python().args(["-c", &probe]).output().is_ok_and(|ran| ran.status.success()) {
        return Some(python());
    }
    skip(&format!("the Python of TILEPLAN_PYTHON lacks {module}"));
    None
}

/// The records of a JSON Lines file.
pub fn records(path: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// How a run of the binary ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout: {:.2000}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }

    /// Asserts exit code 2 and a message with all these words.
    #[track_caller]
    pub fn is_refused(&self, words: &[&str]) {
        assert_eq!(self.code, 2, "stdout: {:.2000}\nstderr: {}", self.stdout, self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "no `{word}` in: {}", self.stderr);
        }
    }
}

pub fn binary() -> Command {
    Command::new(env!("CARGO_BIN_EXE_tileplan"))
}

/// Runs the binary, and asserts that it did not panic or die.
#[track_caller]
pub fn tileplan(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Ran {
    let mut command = binary();
    let output = command.args(arguments).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let ran = Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    };
    assert!((0..=2).contains(&ran.code) && !ran.stderr.contains("panicked"), "{command:?}: {}", ran.stderr);
    ran
}

/// Runs a planner with `--json`, and returns its result, which must have a plan.
#[track_caller]
pub fn solved(arguments: &[&str]) -> Value {
    tileplan(arguments.iter().chain(&["--json"])).exits(0).json()
}

/// A folder that is removed when dropped.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn folder(&self) -> PathBuf {
        self.0.path().into()
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// Writes a file and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }
}

/// Runs `tileplan check` on a result.
pub fn check(result: &Value) -> Ran {
    tileplan(["check", &Scratch::new().write("result.json", result.to_string())])
}

/// Asserts that `check` passes a result, and fails it with a falsified objective, with a bound
/// above the objective, and after `corrupt` has damaged its plan.
#[track_caller]
pub fn check_guards(result: &Value, corrupt: impl FnOnce(&mut Value)) {
    assert!(check(result).exits(0).stdout.contains("not a solver's proof"));
    let objective = &result["objective"];
    let greater =
        objective.as_u64().map_or(json!(objective.as_f64().unwrap() * 1.01), |whole| json!(whole + 1));
    for field in ["objective", "lower_bound"] {
        let mut falsified = result.clone();
        falsified[field] = greater.clone();
        check(&falsified).exits(1);
    }
    let mut corrupted = result.clone();
    corrupt(&mut corrupted);
    check(&corrupted).exits(1);
}

/// Damaged copies of a file: cut short, with bytes changed, with parts dropped or repeated, or
/// with a number made extreme.
pub fn mutations(original: &[u8], count: u64) -> impl Iterator<Item = Vec<u8>> {
    const NUMBERS: [&str; 9] = [
        "0",
        "1",
        "-1",
        "65536",
        "4294967296",
        "9223372036854775807",
        "18446744073709551615",
        "1e308",
        "0.5",
    ];
    (0..count).map(move |seed| {
        let (mut rng, mut bytes) = (rng(seed), original.to_vec());
        let at = rng.random_range(0..bytes.len());
        let end = bytes.len().min(at + rng.random_range(1..40));
        match rng.random_range(0..8) {
            0 => bytes.truncate(at),
            1 => bytes[at] = rng.random(),
            2 => bytes[at..end.min(at + 4)].fill(0xff),
            3 => drop(bytes.drain(at..end)),
            4 => drop(bytes.splice(at..at, original[at..end].iter().copied())),
            _ => {
                let start = (at..bytes.len()).find(|&index| bytes[index].is_ascii_digit()).unwrap_or(at);
                let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                bytes.splice(start..start + digits, NUMBERS[rng.random_range(0..NUMBERS.len())].bytes());
            }
        }
        bytes
    })
}

/// Asserts that no damaged copy of a file makes the binary panic, and that some are refused.
/// The copy is called `name`, and its path stands for `{}` in the arguments.
#[track_caller]
pub fn survives_mutations(name: &str, original: &[u8], count: u64, arguments: &[&str]) {
    let scratch = Scratch::new();
    let is_refused = |bytes: &Vec<u8>| {
        let path = scratch.write(name, bytes);
        tileplan(arguments.iter().map(|&argument| if argument == "{}" { &path } else { argument })).code != 0
    };
    assert!(!is_refused(&original.to_vec()), "the undamaged {name} is refused");
    assert!(mutations(original, count).filter(is_refused).count() > 0, "no damaged {name} is refused");
}
