//! ONNX models as people export them. Shapes are inferred, and the weights are never read.

mod call;
mod infer;
mod inline;
mod layer;
mod proto;
mod symbols;
mod trace;
mod value;
mod widths;

use itertools::Itertools;
use prost::Message;
use prost::bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};

use self::symbols::Symbols;
use self::trace::Trace;
use super::order;
use crate::Error;
use crate::dag::Cycle;
use crate::formats::source::Source;
use crate::workload::{Precision, Settings, Workload};

/// Lets the decoder point into the file's bytes.
struct Shared(Source);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

pub(super) fn read(source: Source, settings: &Settings) -> Result<Workload, Error> {
    if source.bytes().starts_with(b"version https://git-lfs") {
        return Err(Error::input("this is a Git LFS pointer, not the model; fetch it with `git lfs pull`"));
    }
    let model = proto::Model::decode(Bytes::from_owner(Shared(source))).map_err(|cause| {
        Error::input(format_args!("this is not a whole ONNX model ({:.200})", cause.to_string()))
    })?;
    let mut graph = model.graph.ok_or_else(|| Error::input("this is not an ONNX model: it has no graph"))?;
    let nodes = in_runnable_order(inline::expand(std::mem::take(&mut graph.node), &model.functions)?)?;
    let standard = model.opset_import.iter().find(|set| matches!(set.domain.as_str(), "" | "ai.onnx"));

    // Older files list their weights among the inputs.
    let constants: FxHashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
    let inputs = graph.input.iter().filter(|input| !constants.contains(&input.name)).collect_vec();
    let declared = graph.value_info.iter().chain(&graph.output).collect_vec();
    let mut notes = Vec::new();
    let symbols = Symbols::bind(&inputs, &declared, &settings.dims, &mut notes)?;

    let mut trace = Trace::new(standard.map_or(i64::MAX, |set| set.version), settings.precision);
    trace.declare(&declared, &symbols);
    trace.add_constants(&graph.initializer)?;
    trace.add_inputs(&inputs, &symbols)?;
    nodes.iter().try_for_each(|node| trace.run(node))?;
    let mut workload = trace.finish(&graph.output, settings);
    if !settings.uses_element_types {
        notes.extend(widths_note(&workload, &settings.precision));
    }
    workload.notes.splice(0..0, notes);
    Ok(workload)
}

/// The standard asks for such an order, but graph editors do not always keep it.
fn in_runnable_order(nodes: Vec<proto::Node>) -> Result<Vec<proto::Node>, Error> {
    let mut producers = FxHashMap::default();
    for (index, node) in nodes.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            if producers.insert(name.as_str(), index).is_some() {
                return Err(Error::input(format_args!("the tensor `{name}` is written twice")));
            }
        }
    }
    let mut edges = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        edges.extend(node.reads().into_iter().filter_map(|name| Some((*producers.get(name)?, index))));
    }
    let order = order::runnable(nodes.len(), &edges).map_err(|Cycle(node)| {
        Error::input(format_args!("the operator `{}` depends on its own output", nodes[node.index()].name))
    })?;
    let mut nodes = nodes.into_iter().map(Some).collect_vec();
    Ok(order.into_iter().filter_map(|index| nodes[index].take()).collect())
}

/// Says which widths the user did not choose.
fn widths_note(workload: &Workload, precision: &Precision) -> Option<String> {
    let bits_of = |name: &str| {
        let layers = workload.layers.iter().map(|named| &named.layer);
        let bits = layers.map(|layer| {
            let operand = layer.operands.iter().find(|operand| operand.name == name);
            operand.map_or(layer.final_output_bits, |operand| operand.bits)
        });
        format!("{name}={}", bits.sorted().dedup().join("/"))
    };
    let Precision { input_bits, weight_bits, partial_sum_bits, final_output_bits } = *precision;
    let is_chosen = input_bits.and(weight_bits).and(partial_sum_bits).and(final_output_bits).is_some();
    (!is_chosen && !workload.layers.is_empty()).then(|| {
        let widths = ["I", "W", "O", "O_final"].map(bits_of).join(",");
        format!("the layers' bits are {widths}: as in ZigZag, the default is 8 bits whatever the file's types; see --precision")
    })
}
