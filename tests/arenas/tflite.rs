//! Reading and rewriting TensorFlow Lite models.

use serde_json::json;
use tileplan::place::Problem;

use crate::built::{ADD, GELU, Graph, INT8, STRING, Tensor, WHILE, chain, model};
use crate::common::{Scratch, shared, solved, survives_mutations, tileplan};
use crate::samples::{OVERLAP, heads, is_attached, place, sample, says};

fn lifetimes(path: &str) -> Vec<(String, i64, i64, u64)> {
    let buffers = Problem::read(path).unwrap().buffers;
    buffers.into_iter().map(|buffer| (buffer.id, buffer.lower, buffer.upper, buffer.size)).collect()
}

#[test]
fn subgraphs_are_walked_inline() {
    let small = Tensor::Planned(3, INT8);
    let inner = || Graph {
        tensors: vec![small; 2],
        inputs: &[0],
        outputs: &[1],
        operators: vec![(ADD, &[0], &[1], &[])],
    };
    let tensors = vec![small, small, Tensor::Variable, Tensor::Planned(0, INT8), Tensor::Planned(5, 0)];
    let mut outer =
        Graph { tensors, inputs: &[0], outputs: &[1], operators: vec![(WHILE, &[0, 2], &[1], &[1, 2])] };
    let scratch = Scratch::new();
    let expected = [
        ("0", 0, 6, 16),
        ("1", 1, 6, 16),
        ("4", -1, 0, 32),
        ("1:0", 2, 4, 16),
        ("1:1", 3, 4, 16),
        ("2:0", 4, 6, 16),
        ("2:1", 5, 6, 16),
    ];
    let graphs = [outer, inner(), inner()];
    let found = lifetimes(&scratch.write("loop.tflite", model(&graphs)));
    assert_eq!(found, expected.map(|(id, lower, upper, size)| (id.to_string(), lower, upper, size)));
    [outer, _, _] = graphs;
    outer.operators[0].3 = &[0, 0];
    tileplan(["place", &scratch.write("loop.tflite", model(&[outer]))]).is_refused(&["depth"]);
}

#[test]
fn a_plan_that_beats_greedy_is_attached_and_never_replanned() {
    let scratch = Scratch::new();
    let (original, copy) = (chain([48, 32, 32, 48], INT8, ADD), scratch.path("planned.tflite"));
    let result = solved(&["place", &scratch.write("in.tflite", &original), "--output", &copy]);
    assert_eq!(result["objective"], 80);
    assert!(heads(&result, "unplanned") == [112; 4] && says(&result, "tail"));

    let planned = std::fs::read(&copy).unwrap();
    let position = |part: &[u8]| planned.windows(part.len()).position(|window| window == part).unwrap();
    let offsets =
        result["plan"]["offsets"].as_array().unwrap().iter().map(|offset| offset.as_i64().unwrap() as i32);
    let words: Vec<u8> =
        [0, 1, 5].into_iter().chain(offsets).chain([-1]).flat_map(i32::to_le_bytes).collect();
    assert_eq!((position(&words) % 16, position(&original) % 16), (0, 0));

    let again = solved(&["place", &copy, "--output", &scratch.path("again.tflite")]);
    assert!(says(&again, "not replanned") && again["plan"] == result["plan"]);
    assert_eq!(std::fs::read(scratch.path("again.tflite")).unwrap(), planned);
    survives_mutations("in.tflite", &planned, 60, &["place", "{}"]);
    survives_mutations("in.tflite", &original, 200, &["place", "{}", "--output", &copy]);
}

#[test]
fn no_plan_is_attached_where_greedy_is_as_good() {
    let scratch = Scratch::new();
    let (original, copy) = (chain([16; 4], INT8, ADD), scratch.path("copy.tflite"));
    assert!(says(
        &solved(&["place", &scratch.write("in.tflite", &original), "--output", &copy]),
        "no plan is attached"
    ));
    assert_eq!(std::fs::read(&copy).unwrap(), original);
    tileplan(["place", &scratch.write("in.csv", "id,lower,upper,size\n"), "--output", &copy])
        .is_refused(&["csv"]);
}

#[test]
fn bad_models_are_refused() {
    let whole = chain([16; 4], INT8, ADD);
    for (bytes, words) in [
        (chain([16; 4], STRING, ADD), ["tensor 0", "strings"]),
        (chain([16, -1, 16, 16], INT8, ADD), ["tensor 1", "fixed shapes"]),
        (whole[..whole.len() - 6].to_vec(), ["in.tflite", "cut short"]),
        (Vec::new(), ["in.tflite", "not a TensorFlow Lite model"]),
    ] {
        tileplan(["place", &Scratch::new().write("in.tflite", bytes)]).is_refused(&words);
    }
}

#[test]
fn unknown_scratch_needs_a_stated_limit() {
    let scratch = Scratch::new();
    let path = scratch.write("in.tflite", chain([480, 320, 320, 400], INT8, GELU));
    let result = place(&path, &[]).exits(0).json();
    assert_eq!(result["details"]["model"]["unknown_scratch"], json!(["2 (GELU)"]));
    assert!(!is_attached(&result) && says(&result, "operator 2 (GELU)"));
    let margin = result["details"]["model"]["margin"].as_u64().unwrap();
    for (stated, is_safe) in [(margin, true), (margin + 1, false)] {
        assert_eq!(is_attached(&place(&path, &["--scratch", &stated.to_string()]).exits(0).json()), is_safe);
    }
    for promise in [["--capacity", "2000"], ["--keep-input", "0"]] {
        assert!(says(&place(&path, &promise).exits(1).json(), "--scratch"));
        assert!(is_attached(&place(&path, &[&promise[..], &["--scratch", "64"]].concat()).exits(0).json()));
    }
}

#[test]
fn damaged_models_never_panic() {
    let scratch = Scratch::new();
    let (copy, header) = (scratch.path("out.tflite"), scratch.path("out.h"));
    let arguments =
        ["place", "{}", "--work-limit", "2000", "--threads", "1", "--output", &copy, "--output", &header];
    for (name, flags) in [("plan-grows-arena", &[][..]), ("cmsis-scratch", &OVERLAP), ("own-plan-fits", &[])]
    {
        survives_mutations(
            "in.tflite",
            &std::fs::read(sample(name)).unwrap(),
            100,
            &[&arguments, flags].concat(),
        );
    }
}

#[test]
fn public_models_have_the_runtimes_lifetimes() {
    let Some(folder) = shared("place/tflite") else { return };
    for table in std::fs::read_dir(format!("{folder}/lifetimes")).unwrap() {
        let table = table.unwrap().path();
        let model = format!("{folder}/{}.tflite", table.file_stem().unwrap().display());
        assert_eq!(lifetimes(&model), lifetimes(table.to_str().unwrap()), "{model}");
    }
}
