//! The tensors that TensorFlow Lite Micro plans for a model, and a copy of the model with our plan.

mod flat;
mod lifetimes;
mod rewrite;
mod schema;

use self::flat::{Table, Tables};
use self::lifetimes::Walk;
pub(crate) use self::rewrite::Layout;
use self::schema::{IDENTIFIER, PLAN_NAME, buffer, metadata, model, subgraph, tensor};
use crate::Error;
use crate::place::{Buffer, Problem};

const MOST_TENSORS: usize = 1_000_000;
const MOST_DIMENSIONS: usize = 64;
/// The runtime rounds each size up to this, and so keeps each offset a multiple of it.
const TENSOR_ALIGNMENT: u64 = 16;

pub(super) fn has_mark(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(IDENTIFIER.as_bytes())
}

pub(crate) fn read(bytes: &[u8]) -> Result<(Problem, Layout), Error> {
    if !has_mark(bytes) {
        return Err(Error::input(format_args!(
            "this is not a TensorFlow Lite model: it lacks the mark `{IDENTIFIER}`"
        )));
    }
    let root = Table::root(bytes)?;
    let data = root.tables(model::BUFFERS)?;
    // A model that is cut short may have lost only weights, or only what planning does not read.
    for (index, buffer) in data.iter().enumerate() {
        has_data(buffer?, bytes).map_err(|error| error.in_field(format_args!("buffer {index}")))?;
    }
    root.tables(model::OPERATOR_CODES)?.iter().try_for_each(|code| code?.scalar::<1>(0).map(drop))?;
    let subgraphs = root.tables(model::SUBGRAPHS)?.iter().take(MOST_TENSORS);
    let tensors: Vec<Tables> =
        subgraphs.map(|graph| graph?.tables(subgraph::TENSORS)).collect::<Result<_, _>>()?;
    let counts: Vec<usize> = tensors.iter().map(Tables::len).collect();
    let tensor_count: usize = counts.iter().sum();
    if tensor_count.max(root.tables(model::SUBGRAPHS)?.len()) > MOST_TENSORS {
        return Err(Error::limit("the number of tensors", tensor_count, MOST_TENSORS));
    }
    let lifetimes = Walk::lifetimes(root, &counts)?;

    let mut layout = Layout { positions: Vec::new(), tensor_count, own_plan: None };
    let mut buffers = Vec::new();
    let all =
        counts.iter().enumerate().flat_map(|(graph, &count)| (0..count).map(move |index| (graph, index)));
    for (position, (graph, index)) in all.enumerate() {
        let id = if graph == 0 { index.to_string() } else { format!("{graph}:{index}") };
        let at_tensor = |error: Error| error.in_field(format_args!("tensor {id}"));
        let table = tensors[graph].get(index, "tensor").map_err(at_tensor)?;
        table.data(tensor::NAME).map_err(at_tensor)?;
        let size = planned_bytes(table, data, bytes).map_err(at_tensor)?;
        if size > 0 {
            let (first, last) = lifetimes[graph][index];
            buffers.push(Buffer::new(id, first..last + 1, size).with_alignment(TENSOR_ALIGNMENT));
            layout.positions.push(position);
        }
    }
    layout.own_plan = own_plan(root, &layout)?;
    Ok((Problem::new(buffers), layout))
}

/// Large models keep their data behind the FlatBuffer, at an offset above 1.
fn has_data(table: Table, file: &[u8]) -> Result<bool, Error> {
    let [offset, size] =
        [buffer::OFFSET, buffer::SIZE].map(|slot| table.scalar(slot).map(u64::from_le_bytes));
    let (offset, size) = (offset?, size?);
    if offset > 1 && offset.saturating_add(size) > file.len() as u64 {
        return Err(Error::input("the model is cut short: the data ends past the file's end"));
    }
    Ok(!table.data(buffer::DATA)?.is_empty() || (offset > 1 && size > 0))
}

/// 0 for constants and variables, which do not live in the arena's head.
fn planned_bytes(table: Table, data: Tables, file: &[u8]) -> Result<u64, Error> {
    let index = table.index(tensor::BUFFER)?;
    let is_constant = (index > 0 || data.len() > 0) && has_data(data.get(index, "buffer")?, file)?;
    if is_constant || table.scalar(tensor::IS_VARIABLE)? != [0] {
        return Ok(0);
    }
    let [type_code] = table.scalar(tensor::TYPE)?;
    let element = tensor::element_bytes(type_code).ok_or_else(|| {
        let kind = if type_code == 5 { "strings".into() } else { format!("type {type_code}") };
        Error::input(format_args!("TensorFlow Lite Micro cannot size a tensor of {kind}"))
    })?;
    let mut shape = table.integers(tensor::SHAPE)?;
    Error::if_above_limit("the number of dimensions", shape.len(), MOST_DIMENSIONS)?;
    let too_large = || Error::input("its size does not fit in 64 bits");
    let bytes = shape.try_fold(element, |bytes, extent| {
        let unknown = |_| {
            Error::input(format_args!(
                "its shape has the extent {extent}; convert the model with fixed shapes"
            ))
        };
        bytes.checked_mul(u64::try_from(extent).map_err(unknown)?).ok_or_else(too_large)
    })?;
    bytes.checked_next_multiple_of(TENSOR_ALIGNMENT).ok_or_else(too_large)
}

fn own_plan(root: Table, layout: &Layout) -> Result<Option<Vec<Option<u64>>>, Error> {
    const HEADER_WORDS: usize = 3;
    for entry in root.tables(model::METADATA)?.iter() {
        let entry = entry?;
        if entry.data(metadata::NAME)? == PLAN_NAME.as_bytes() {
            let data = root.tables(model::BUFFERS)?.get(entry.index(metadata::BUFFER)?, "buffer")?;
            let words = data.data(buffer::DATA)?.as_chunks().0;
            let word = |index: usize| u64::try_from(i32::from_le_bytes(words[index])).ok();
            if words.len() < HEADER_WORDS + layout.tensor_count || word(2) != Some(layout.tensor_count as u64)
            {
                return Err(Error::input(format_args!(
                    "its {PLAN_NAME} does not list all {} tensors, so the runtime would refuse it",
                    layout.tensor_count
                )));
            }
            return Ok(Some(layout.positions.iter().map(|position| word(HEADER_WORDS + position)).collect()));
        }
    }
    Ok(None)
}
