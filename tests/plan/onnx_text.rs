//! Writes ONNX models from a few lines of text, one statement a line or between semicolons:
//!
//! ```text
//! input x [batch,3,8,8]       also `declare`; a last number is the element type
//! weight w [4,3,3,3]          its data is in a file that does not exist
//! ints s [0,-1]               also `floats`, and `int` for a scalar
//! y = Conv x w group=1 strides=[2,1] auto_pad=VALID      `-` is an input that is left out
//! output y
//! ```

use prost::encoding::encode_varint;
use tileplan::Error;
use tileplan::workload::{Settings, Workload};

use crate::common::Scratch;

pub fn whole(tag: u64, value: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(tag << 3, &mut bytes);
    encode_varint(value as u64, &mut bytes);
    bytes
}

pub fn field(tag: u64, contents: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(tag << 3 | 2, &mut bytes);
    encode_varint(contents.as_ref().len() as u64, &mut bytes);
    bytes.extend(contents.as_ref());
    bytes
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.trim_matches(['[', ']']).split(',').filter(|item| !item.is_empty())
}

fn wholes(tag: u64, list: &str) -> Vec<u8> {
    items(list).flat_map(|item| whole(tag, item.parse().unwrap())).collect()
}

fn value_info(name: &str, shape: &str, element: i64) -> Vec<u8> {
    let axis = |item: &str| field(1, item.parse().map_or_else(|_| field(2, item), |length| whole(1, length)));
    let tensor = [whole(1, element), field(2, items(shape).flat_map(axis).collect::<Vec<_>>())].concat();
    [field(1, name), field(2, field(1, tensor))].concat()
}

/// A `NodeProto`, named after its first output.
pub fn node(statement: &str) -> Vec<u8> {
    let (outputs, call) = statement.split_once(" = ").unwrap();
    let mut words = call.split_whitespace();
    let mut bytes = [field(3, outputs.split(' ').next().unwrap()), field(4, words.next().unwrap())].concat();
    bytes.extend(outputs.split(' ').flat_map(|output| field(2, output)));
    for word in words {
        let Some((name, value)) = word.split_once('=') else {
            bytes.extend(field(1, if word == "-" { "" } else { word }));
            continue;
        };
        let value = match value.parse() {
            Ok(number) => whole(3, number),
            _ if value.starts_with('[') => wholes(8, value),
            _ => value.strip_prefix('@').map_or_else(|| field(4, value), |outer| field(21, outer)),
        };
        bytes.extend(field(5, [field(1, name), value].concat()));
    }
    bytes
}

/// A `GraphProto`.
pub fn graph(text: &str) -> Vec<u8> {
    let statement = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let element = || words.get(3).map_or(1, |code| code.parse().unwrap());
        let constant = |parts: [Vec<u8>; 3]| field(5, [field(8, words[1]), parts.concat()].concat());
        let count = || whole(1, items(words[2]).count() as i64);
        match words[0] {
            _ if line.contains(" = ") => field(1, node(line)),
            "input" => field(11, value_info(words[1], words[2], element())),
            "declare" => field(13, value_info(words[1], words[2], element())),
            "output" => field(12, field(1, words[1])),
            "weight" => constant([wholes(1, words[2]), whole(2, element()), whole(14, 1)]),
            "ints" => constant([count(), whole(2, 7), wholes(7, words[2])]),
            "int" => {
                constant([Vec::new(), whole(2, 7), field(9, words[2].parse::<i64>().unwrap().to_le_bytes())])
            }
            "floats" => {
                let raw = items(words[2]).flat_map(|item| item.parse::<f32>().unwrap().to_le_bytes());
                constant([count(), whole(2, 1), field(9, raw.collect::<Vec<_>>())])
            }
            other => panic!("unknown statement {other}"),
        }
    };
    text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty()).flat_map(statement).collect()
}

pub fn model(text: &str) -> Vec<u8> {
    field(7, graph(text))
}

pub fn read_bytes(model: &[u8], settings: &Settings) -> Result<Workload, Error> {
    Workload::read(Scratch::new().write("model.onnx", model), settings)
}

#[track_caller]
pub fn read(text: &str) -> Workload {
    read_bytes(&model(text), &Settings::default()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[track_caller]
pub fn assert_mentions(error: &Error, words: &[&str]) {
    for word in words {
        assert!(error.to_string().contains(word), "no `{word}` in: {error}");
    }
}
