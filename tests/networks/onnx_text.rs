//! Writes ONNX models from a few lines of text, one statement a line or between semicolons:
//!
//! ```text
//! input x [batch,3,8,8]       also `declare`; a last number is the element type
//! weight w [4,3,3,3]          its data is in a file that does not exist
//! ints s [0,-1]               also `floats`, and `int` for a scalar
//! y = Conv x w group=1 strides=[2,1] auto_pad=VALID      `-` is an input that is left out
//! z = If c then_branch={ t = Neg y | output t } ...      a body, with `|` between its statements
//! output y                    a shape and a type may follow
//! ```

use prost::encoding::encode_varint;
use tileplan::Error;
use tileplan::workload::{Settings, Workload};

use crate::common::Scratch;

/// Multi-head attention as PyTorch exports it, with its arithmetic on shapes.
pub const ATTENTION: &str = "
    input x [batch,tokens,32]; weight w [32,32]; int zero 0; int one 1; int two 2; int four 4; ints heads [4]
    q = MatMul x w
    s = Shape q; b = Gather s zero; t = Gather s one; c = Gather s two; d = Div c four
    b1 = Unsqueeze b axes=[0]; t1 = Unsqueeze t axes=[0]; d1 = Unsqueeze d axes=[0]
    split = Concat b1 t1 heads d1 axis=0
    r = Reshape q split; left = Transpose r perm=[0,2,1,3]; right = Transpose r perm=[0,2,3,1]
    scores = MatMul left right; y = Softmax scores axis=-1; output y";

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

/// Splits at the separators that no braces enclose.
fn outside_braces<'a>(text: &'a str, separators: &[char]) -> Vec<&'a str> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0 && separators.contains(&c)
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// A `NodeProto`, named after its first output.
pub fn node(statement: &str) -> Vec<u8> {
    let (outputs, call) = statement.split_once(" = ").unwrap();
    let mut words = outside_braces(call, &[' ']).into_iter();
    let mut bytes = [field(3, outputs.split(' ').next().unwrap()), field(4, words.next().unwrap())].concat();
    bytes.extend(outputs.split(' ').flat_map(|output| field(2, output)));
    for word in words {
        let Some((name, value)) = word.split_once('=') else {
            bytes.extend(field(1, if word == "-" { "" } else { word }));
            continue;
        };
        if name == "domain" {
            bytes.extend(field(7, value));
            continue;
        }
        let value = match (value.parse(), value.parse::<f32>()) {
            (Ok(number), _) => whole(3, number),
            (_, Ok(real)) => [&[2 << 3 | 5], &real.to_le_bytes()[..]].concat(),
            _ if value.starts_with('{') => field(6, graph(&value[1..value.len() - 1])),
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
            "output" if words.len() > 2 => field(12, value_info(words[1], words[2], element())),
            "sparse" => field(
                15,
                [field(1, [field(8, words[1]), whole(2, 1)].concat()), wholes(3, words[2])].concat(),
            ),
            "bool" => constant([Vec::new(), whole(2, 9), field(9, [words[2].parse::<u8>().unwrap()])]),
            "float" => {
                constant([Vec::new(), whole(2, 1), field(9, words[2].parse::<f32>().unwrap().to_le_bytes())])
            }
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
    outside_braces(text, &['\n', ';', '|']).into_iter().flat_map(statement).collect()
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
