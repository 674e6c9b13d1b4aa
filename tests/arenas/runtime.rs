//! Written models on the real TensorFlow Lite Micro runtime: equal outputs, and the announced heads.

use crate::common::{Scratch, binary, differential, python_with, repository, shared};
use crate::samples::{place, sample};

/// The script fails if a head grows or is misstated, an output changes, or a bound is false.
fn run_script(arguments: &[String]) {
    let Some(mut python) = python_with("tflite_micro") else { return };
    python.args(["-B", &repository("benchmarks/arenas_bench.py"), "--binary"]).arg(binary().get_program());
    let output = python.args(arguments).output().unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{printed}{errors}");
}

#[test]
fn samples_and_random_models_run_as_announced() {
    let names = "alignment-dropped capacity-ignores-scratch cmsis-scratch in-place input-overwritten overlap \
                 own-plan-fits plan-grows-arena resource-handles stale-shape variable-in-subgraph";
    let mut arguments: Vec<String> = names.split_whitespace().map(sample).collect();
    let seeds = differential::seeds(50);
    arguments.extend(["--seeds".into(), seeds.start.to_string(), seeds.end.to_string()]);
    run_script(&arguments);
}

#[test]
fn public_models_run_as_announced() {
    let Some(folder) = shared("") else { return };
    run_script(&["--data", &folder, "--seeds", "0", "0"].map(String::from));
}

/// Shows that the comparison of outputs can fail.
#[test]
fn a_spoilt_plan_changes_the_outputs() {
    let Some(mut python) = python_with("tflite_micro") else { return };
    let scratch = Scratch::new();
    let copy = scratch.path("planned.tflite");
    let result =
        place(&sample("overlap"), &["--share", "overlap", "--kernels", "reference", "--output", &copy])
            .json();
    let mut offsets: Vec<u64> = serde_json::from_value(result["plan"]["offsets"].clone()).unwrap();
    offsets.retain(|&offset| offset > 0);
    let mut bytes = std::fs::read(&copy).unwrap();
    let added = bytes.len() - std::fs::read(sample("overlap")).unwrap().len();
    // The plan is the last of what was put in front of the old file.
    let lowest = (*offsets.iter().min().unwrap() as u32).to_le_bytes();
    let at = bytes[..added].as_chunks::<4>().0.iter().rposition(|word| *word == lowest).unwrap();
    bytes[4 * at..4 * at + 4].fill(0);
    let program = "import sys, pathlib; from arenas_bench import run\n\
                   print([run(pathlib.Path(p).read_bytes()).outputs for p in sys.argv[1:]].count(run(open(sys.argv[1], 'rb').read()).outputs))";
    python.current_dir(repository("benchmarks")).args(["-B", "-c", program, &sample("overlap"), &copy]);
    let output = python.arg(scratch.write("spoilt.tflite", bytes)).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "2\n", "{}", String::from_utf8_lossy(&output.stderr));
}
