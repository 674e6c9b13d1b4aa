//! Builds small TensorFlow Lite models that need not run.

use flatbuffers::{
    FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset, field_index_to_field_offset as slot,
};

pub const INT8: u8 = 9;
pub const STRING: u8 = 5;
pub const ADD: i32 = 0;
pub const WHILE: i32 = 119;
/// The runtime has no kernel for it.
pub const GELU: i32 = 150;

const CODES: [i32; 3] = [ADD, WHILE, GELU];

#[derive(Clone, Copy)]
pub enum Tensor {
    Planned(i32, u8),
    Constant,
    Variable,
}

/// Its builtin code, inputs, outputs and the subgraphs that it calls.
pub type Operator = (i32, &'static [i32], &'static [i32], &'static [i32]);

pub struct Graph {
    pub tensors: Vec<Tensor>,
    pub inputs: &'static [i32],
    pub outputs: &'static [i32],
    pub operators: Vec<Operator>,
}

type Built = WIPOffset<TableFinishedWIPOffset>;

/// A table of references and 32-bit numbers, each with its slot.
fn table(builder: &mut FlatBufferBuilder, references: &[(u16, u32)], numbers: &[(u16, i32)]) -> Built {
    let start = builder.start_table();
    references.iter().for_each(|&(at, target)| builder.push_slot_always(slot(at), Built::new(target)));
    numbers.iter().for_each(|&(at, number)| builder.push_slot_always(slot(at), number));
    builder.end_table(start)
}

pub fn model(graphs: &[Graph]) -> Vec<u8> {
    let builder = &mut FlatBufferBuilder::new();
    let weights = builder.create_vector(b"the weights").value();
    let buffers = [table(builder, &[], &[]), table(builder, &[(0, weights)], &[])];
    let codes = CODES.map(|code| table(builder, &[], &[(3, code)]));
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
            table(
                builder,
                &[(1, inputs), (2, outputs), (4, options)],
                &[(0, CODES.iter().position(|&known| known == code).unwrap() as i32)],
            )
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

/// Four tensors in a row, and a constant. `code` is that of the last operator.
pub fn chain(lengths: [i32; 4], kind: u8, code: i32) -> Vec<u8> {
    let tensors =
        lengths.iter().map(|&length| Tensor::Planned(length, kind)).chain([Tensor::Constant]).collect();
    let operators: Vec<Operator> =
        vec![(ADD, &[0, 4], &[1], &[]), (ADD, &[1, -1], &[2], &[]), (code, &[2], &[3], &[])];
    model(&[Graph { tensors, inputs: &[0], outputs: &[3], operators }])
}
