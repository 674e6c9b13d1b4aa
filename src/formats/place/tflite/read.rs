//! From a model's bytes to its graph.

use std::ops::Range;

use super::flat::{Table, Tables};
use super::operators;
use super::schema::{
    COMPRESSION_NAME, IDENTIFIER, PLAN_HEADER_WORDS, PLAN_NAME, buffer, metadata, model, operator,
    quantization, subgraph, tensor,
};
use crate::Error;
use crate::place::runtime::graph::{
    Address, Element, Graph, Kind, Operator, Storage, Subgraph, Tensor, TensorId,
};

/// Of tensors, and of operators, operator codes and subgraphs too.
const MOST_TABLES: usize = 1_000_000;
const MOST_DIMENSIONS: usize = 64;
/// Many tables may refer to one name or list, so a small file could unfold into any size.
const MOST_UNFOLDED_BYTES: usize = 256 << 20;

pub(crate) fn has_mark(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(IDENTIFIER.as_bytes())
}

pub(crate) fn read(bytes: &[u8]) -> Result<Graph, Error> {
    if !has_mark(bytes) {
        return Err(Error::input(format_args!(
            "this is not a TensorFlow Lite model: it lacks the mark `{IDENTIFIER}`"
        )));
    }
    let root = Table::root(bytes)?;
    let buffers = root.tables(model::BUFFERS)?;
    // A model that is cut short may have lost only weights, or only what planning does not read.
    for (index, buffer) in buffers.iter().enumerate() {
        buffer?.data(buffer::DATA).map_err(|error| error.in_field(format_args!("buffer {index}")))?;
    }
    let (codes, subgraphs) = (root.tables(model::OPERATOR_CODES)?, root.tables(model::SUBGRAPHS)?);
    Error::if_above_limit("the number of operator codes", codes.len(), MOST_TABLES)?;
    Error::if_above_limit("the number of subgraphs", subgraphs.len(), MOST_TABLES)?;
    subgraphs.get(0, "subgraph")?;
    let codes = codes.iter().map(|code| operators::identify(code?)).collect::<Result<_, _>>()?;

    let mut reader =
        Reader { graph: Graph::default(), buffers, codes, subgraphs: subgraphs.len(), unfolded: 0 };
    for table in subgraphs.iter() {
        reader.subgraph(table?)?;
    }
    for entry in root.tables(model::METADATA)?.iter() {
        reader.metadata(entry?)?;
    }
    Ok(reader.graph)
}

fn data_outside(what: &str) -> Error {
    Error::input(format_args!(
        "TensorFlow Lite Micro cannot read {what}, which lie outside the FlatBuffer; convert the model without buffer offsets"
    ))
}

struct Reader<'a> {
    graph: Graph,
    buffers: Tables<'a>,
    codes: Vec<(String, Kind)>,
    subgraphs: usize,
    unfolded: usize,
}

impl Reader<'_> {
    fn unfold(&mut self, bytes: usize) -> Result<(), Error> {
        self.unfolded += bytes;
        Error::if_above_limit(
            "the size in bytes of all names, shapes and operands",
            self.unfolded,
            MOST_UNFOLDED_BYTES,
        )
    }

    fn subgraph(&mut self, table: Table) -> Result<(), Error> {
        let address = |index| Address { subgraph: self.graph.subgraphs.len(), index };
        let first = address(0);
        let (tensors, operators) = (table.tables(subgraph::TENSORS)?, table.tables(subgraph::OPERATORS)?);
        let own_tensors = self.graph.tensors.len()..self.graph.tensors.len() + tensors.len();
        let own_operators = self.graph.operators.len()..self.graph.operators.len() + operators.len();
        Error::if_above_limit("the number of tensors", own_tensors.end, MOST_TABLES)?;
        Error::if_above_limit("the number of operators", own_operators.end, MOST_TABLES)?;
        for (index, table) in tensors.iter().enumerate() {
            let address = Address { index, ..first };
            let tensor = table.and_then(|table| self.tensor(table, address));
            self.graph
                .tensors
                .push(tensor.map_err(|error| error.in_field(format_args!("tensor {address}")))?);
        }
        for (index, table) in operators.iter().enumerate() {
            let address = Address { index, ..first };
            let operator = table.and_then(|table| self.operator(table, address, &own_tensors));
            self.graph
                .operators
                .push(operator.map_err(|error| error.in_field(format_args!("operator {address}")))?);
        }
        let mut ends = |slot| {
            let listed = self.operands(table, slot, &own_tensors);
            let listed =
                listed.map_err(|error| error.in_field(format_args!("subgraph {}", first.subgraph)))?;
            Ok::<_, Error>(listed.into_iter().flatten().collect())
        };
        let (inputs, outputs) = (ends(subgraph::INPUTS)?, ends(subgraph::OUTPUTS)?);
        self.graph.subgraphs.push(Subgraph { inputs, outputs, operators: own_operators });
        Ok(())
    }

    fn tensor(&mut self, table: Table, address: Address) -> Result<Tensor, Error> {
        let (name, shape) = (table.data(tensor::NAME)?, table.integers(tensor::SHAPE)?);
        Error::if_above_limit("the number of dimensions", shape.len(), MOST_DIMENSIONS)?;
        self.unfold(name.len() + size_of::<i32>() * shape.len())?;
        let index = table.index(tensor::BUFFER)?;
        let data =
            (index > 0 || self.buffers.len() > 0).then(|| self.buffers.get(index, "buffer")).transpose()?;
        let (mut has_data, mut is_outside) = (false, table.index(tensor::EXTERNAL_BUFFER)? != 0);
        if let Some(data) = data {
            has_data = !data.data(buffer::DATA)?.is_empty();
            is_outside |= data.long(buffer::OFFSET)? > 1 && data.long(buffer::SIZE)? > 0;
        }
        if is_outside && !has_data {
            return Err(data_outside("these weights"));
        }
        let storage = match (table.is_set(tensor::IS_VARIABLE)?, has_data) {
            (true, _) => Storage::Variable,
            (false, true) => Storage::Constant,
            (false, false) => Storage::Head,
        };
        let [code] = table.scalar(tensor::TYPE)?;
        let scales = table.table(tensor::QUANTIZATION)?.map(|table| table.integers(quantization::SCALES));
        Ok(Tensor {
            address,
            name: String::from_utf8_lossy(name).into_owned(),
            element: Element::from_repr(code).ok_or(code),
            shape: shape.collect(),
            storage,
            scales: scales.transpose()?.map_or(0, |scales| scales.len()),
        })
    }

    fn operator(
        &mut self,
        table: Table,
        address: Address,
        tensors: &Range<usize>,
    ) -> Result<Operator, Error> {
        let index = table.index(operator::CODE_INDEX)?;
        let missing =
            |what, index| Error::input(format_args!("there is no {what} {index}; the model is damaged"));
        let (name, kind) = self.codes.get(index).cloned().ok_or_else(|| missing("operator code", index))?;
        if table.long(operator::LARGE_OPTIONS_OFFSET)? > 1 {
            return Err(data_outside(&format!("the options of {name}")));
        }
        let options = operators::options(kind, table)?;
        if let Some(&called) = options.subgraphs.iter().find(|&&called| called >= self.subgraphs) {
            return Err(missing("subgraph", called));
        }
        let inputs = self.operands(table, operator::INPUTS, tensors)?;
        let outputs = self.operands(table, operator::OUTPUTS, tensors)?.into_iter().flatten().collect();
        Ok(Operator { address, name, kind, inputs, outputs, options })
    }

    /// `tensors` are those of the subgraph. -1 stands for an absent operand.
    fn operands(
        &mut self,
        table: Table,
        slot: usize,
        tensors: &Range<usize>,
    ) -> Result<Vec<Option<TensorId>>, Error> {
        let indices = table.integers(slot)?;
        self.unfold(size_of::<Option<TensorId>>() * indices.len())?;
        let operand =
            |index: i32| match usize::try_from(index).ok().and_then(|index| tensors.clone().nth(index)) {
                None if index != -1 => Err(Error::input(format_args!(
                    "it uses tensor {index}, which its subgraph does not have"
                ))),
                position => Ok(position.map(TensorId)),
            };
        indices.map(operand).collect()
    }

    /// Of several offline plans the runtime checks each, and takes the last.
    fn metadata(&mut self, entry: Table) -> Result<(), Error> {
        let name = entry.data(metadata::NAME)?;
        self.graph.is_compressed |= name == COMPRESSION_NAME.as_bytes();
        if name != PLAN_NAME.as_bytes() {
            return Ok(());
        }
        let count = self.graph.tensors.len();
        self.unfold(size_of::<i32>() * count)?;
        let data = self.buffers.get(entry.index(metadata::BUFFER)?, "buffer")?.data(buffer::DATA)?;
        let words = data.as_chunks().0.get(..PLAN_HEADER_WORDS + count);
        let Some(words) =
            words.filter(|words| u32::from_le_bytes(words[PLAN_HEADER_WORDS - 1]) as usize == count)
        else {
            return Err(Error::input(format_args!(
                "its {PLAN_NAME} does not list all {count} tensors, so the runtime would refuse it"
            )));
        };
        let pin = |&word: &[u8; 4]| match i32::from_le_bytes(word) {
            offset @ ..-1 => Err(Error::input(format_args!(
                "its {PLAN_NAME} has the offset {offset}, in front of the arena"
            ))),
            offset => Ok(offset.try_into().ok()),
        };
        self.graph.own_plan = Some(words[PLAN_HEADER_WORDS..].iter().map(pin).collect::<Result<_, _>>()?);
        Ok(())
    }
}
