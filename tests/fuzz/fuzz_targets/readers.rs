//! Hands arbitrary bytes to the reader that `READER` names. It may refuse them, but never panic.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use tileplan::critical_path::Factor;
use tileplan::schedule::Machine;
use tileplan::workload::{Settings, Workload};
use tileplan::{map, place, schedule};

/// A name, the extension that selects the format, and the call.
type Reader = (&'static str, &'static str, fn(&Path));

const READERS: [Reader; 10] = [
    ("onnx", "onnx", read_workload),
    ("workload", "yaml", read_workload),
    ("tflite", "tflite", |path| drop(place::Problem::read(path))),
    ("minimalloc", "csv", |path| drop(place::Problem::read(path))),
    ("matrix-market", "mtx", |path| drop((Factor::read(path), Factor::of_matrix(path, 4)))),
    ("blocks", "csv", |path| drop(Factor::read(path))),
    ("assembly", "s", |path| drop(schedule::Problem::read(&[path], Some(MACHINE.clone())))),
    ("instructions", "s", read_instructions),
    ("hardware", "yaml", |path| drop(map::Hardware::read(path))),
    ("mapping", "yaml", |path| drop(map::Mapping::read(path))),
];

static MACHINE: LazyLock<Machine> = LazyLock::new(|| Machine::read("gfx942").expect("a built-in machine"));

static CHOSEN: LazyLock<Reader> = LazyLock::new(|| {
    let name = std::env::var("READER").unwrap_or_default();
    let reader = READERS.into_iter().find(|reader| reader.0 == name);
    reader.unwrap_or_else(|| panic!("set READER to one of {:?}", READERS.map(|reader| reader.0)))
});

fn read_workload(path: &Path) {
    drop(Workload::read(path, &Settings::default()));
}

/// Assembly without the rest of a problem, whose built-in weights take most of the time.
fn read_instructions(path: &Path) {
    if let Ok(text) = std::fs::read_to_string(path) {
        drop(schedule::Stream::from_assembly("stream", &text, &MACHINE));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_, extension, read) = *CHOSEN;
    let file = tempfile::NamedTempFile::with_suffix(format!(".{extension}")).expect("a temporary file");
    std::fs::write(&file, bytes).expect("room for the input");
    read(file.path());
});
