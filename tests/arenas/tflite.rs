//! TensorFlow Lite models: small ones built here, and the public ones.

use flatbuffers::{
    FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset, field_index_to_field_offset as slot,
};
use serde_json::{Value, json};
use tileplan::place::Problem;

use crate::common::{Scratch, shared, solved, survives_mutations, tileplan};

fn rows(path: &str) -> Vec<std::collections::BTreeMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

const INT8: u8 = 9;
const STRING: u8 = 5;
const ADD: i32 = 0;
const WHILE: i32 = 119;

#[derive(Clone, Copy)]
enum Tensor {
    Planned(i32, u8),
    Constant,
    Variable,
}

/// Its builtin code, inputs, outputs and the subgraphs that it calls.
type Operator = (i32, &'static [i32], &'static [i32], &'static [i32]);

struct Graph {
    tensors: Vec<Tensor>,
    inputs: &'static [i32],
    outputs: &'static [i32],
    operators: Vec<Operator>,
}

type Built = WIPOffset<TableFinishedWIPOffset>;

/// A table of references and 32-bit numbers, each with its slot.
fn table(builder: &mut FlatBufferBuilder, references: &[(u16, u32)], numbers: &[(u16, i32)]) -> Built {
    let start = builder.start_table();
    references.iter().for_each(|&(at, target)| builder.push_slot_always(slot(at), Built::new(target)));
    numbers.iter().for_each(|&(at, number)| builder.push_slot_always(slot(at), number));
    builder.end_table(start)
}

fn model(graphs: &[Graph]) -> Vec<u8> {
    let builder = &mut FlatBufferBuilder::new();
    let weights = builder.create_vector(b"the weights").value();
    let buffers = [table(builder, &[], &[]), table(builder, &[(0, weights)], &[])];
    let codes = [ADD, WHILE].map(|code| table(builder, &[], &[(3, code)]));
    let mut subgraphs = Vec::new();
    for graph in graphs {
        let tensors = graph.tensors.iter().map(|tensor| {
            let (length, numbers) = match *tensor {
                Tensor::Planned(length, kind) => (length, (1, kind.into())),
                Tensor::Constant => (1, (2, 1)),
                Tensor::Variable => (1, (5, 1)),
            };
            let shape = builder.create_vector(&[1, length]).value();
            table(builder, &[(0, shape)], &[numbers])
        });
        let tensors: Vec<Built> = tensors.collect();
        let operators = graph.operators.iter().map(|&(code, inputs, outputs, called)| {
            let options = table(builder, &[], &(0..).zip(called.iter().copied()).collect::<Vec<_>>()).value();
            let [inputs, outputs] = [inputs, outputs].map(|list| builder.create_vector(list).value());
            table(builder, &[(1, inputs), (2, outputs), (4, options)], &[(0, (code == WHILE).into())])
        });
        let operators: Vec<Built> = operators.collect();
        let [tensors, operators] = [tensors, operators].map(|list| builder.create_vector(&list).value());
        let [inputs, outputs] = [graph.inputs, graph.outputs].map(|list| builder.create_vector(list).value());
        subgraphs.push(table(builder, &[(0, tensors), (1, inputs), (2, outputs), (3, operators)], &[]));
    }
    let [codes, subgraphs, buffers] =
        [&codes[..], &subgraphs, &buffers].map(|list| builder.create_vector(list).value());
    let root = table(builder, &[(1, codes), (2, subgraphs), (4, buffers)], &[(0, 3)]);
    builder.finish(root, Some("TFL3"));
    builder.finished_data().to_vec()
}

/// Four tensors in a row, and a constant.
fn chain(lengths: [i32; 4], kind: u8) -> Vec<u8> {
    let tensors =
        lengths.iter().map(|&length| Tensor::Planned(length, kind)).chain([Tensor::Constant]).collect();
    let operators: Vec<Operator> =
        vec![(ADD, &[0, 4], &[1], &[]), (ADD, &[1, -1], &[2], &[]), (ADD, &[2], &[3], &[])];
    model(&[Graph { tensors, inputs: &[0], outputs: &[3], operators }])
}

fn lifetimes(path: &str) -> Vec<(String, i64, i64, u64)> {
    let buffers = Problem::read(path).unwrap().buffers;
    buffers.into_iter().map(|buffer| (buffer.id, buffer.lower, buffer.upper, buffer.size)).collect()
}

fn says(result: &Value, words: &str) -> bool {
    result["notes"].to_string().contains(words)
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
    let (original, copy) = (chain([48, 32, 32, 48], INT8), scratch.path("planned.tflite"));
    let result = solved(&["place", &scratch.write("in.tflite", &original), "--output", &copy]);
    assert_eq!(result["objective"], 80);
    assert!(says(&result, "greedy needs 112") && says(&result, "scratch") && says(&result, "tail"));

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
    let (original, copy) = (chain([16; 4], INT8), scratch.path("copy.tflite"));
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
    let whole = chain([16; 4], INT8);
    for (bytes, words) in [
        (chain([16; 4], STRING), ["tensor 0", "strings"]),
        (chain([16, -1, 16, 16], INT8), ["tensor 1", "fixed shapes"]),
        (whole[..whole.len() - 6].to_vec(), ["in.tflite", "cut short"]),
        (Vec::new(), ["in.tflite", "not a TensorFlow Lite model"]),
    ] {
        tileplan(["place", &Scratch::new().write("in.tflite", bytes)]).is_refused(&words);
    }
}

#[test]
fn public_models_have_the_runtimes_lifetimes_and_greedy_peak() {
    let Some(folder) = shared("place/tflite") else { return };
    for row in rows(&format!("{folder}/facts.csv")) {
        let (name, path) = (&row["model"], format!("{folder}/{}.tflite", row["model"]));
        assert_eq!(lifetimes(&path), lifetimes(&format!("{folder}/lifetimes/{name}.csv")), "{name}");
        let result = solved(&["place", &path]);
        assert_eq!(
            (&result["status"], result["objective"].to_string()),
            (&json!("optimal"), row["optimum"].clone())
        );
        assert_eq!(says(&result, "no plan is attached"), row["greedy"] == row["optimum"], "{name}");
        assert!(
            result["notes"].to_string().replace(',', "").contains(&format!(" {} bytes", row["greedy"])),
            "{name}"
        );
    }
    let vela = solved(&["place", &format!("{folder}/person_detect_vela.tflite")]);
    assert!(says(&vela, "not replanned") && vela["plan"].is_null());
}
