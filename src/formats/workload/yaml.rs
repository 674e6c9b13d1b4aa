//! ZigZag's workload YAML: a list of layers.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;

use super::{equation, order};
use crate::Error;
use crate::dag::Cycle;
use crate::error::suggestion;
use crate::formats::number::{self, Whole};
use crate::formats::{foreign, pyyaml};
use crate::workload::{
    Dim, Graph, Layer, NamedLayer, Operator, Role, Settings, Tensor, TensorId, Window, Workload,
};

/// The spellings that mapping files use.
const OPERATOR_TYPES: [&str; 11] = [
    "Conv",
    "Conv_downsample",
    "Gemm",
    "MatMul",
    "Add",
    "Pooling",
    "Pool",
    "Max",
    "MaxPool",
    "AveragePool",
    "GlobalAveragePool",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a layer")]
struct Entry {
    id: Id,
    name: Option<String>,
    operator_type: String,
    equation: String,
    dimension_relations: Option<Vec<String>>,
    loop_dims: Vec<String>,
    loop_sizes: Vec<Whole>,
    operand_precision: IndexMap<String, Whole>,
    operand_source: Option<IndexMap<String, Id>>,
    pr_loop_dims: Option<Vec<String>>,
    pr_loop_sizes: Option<Vec<Whole>>,
    padding: Option<Vec<[Whole; 2]>>,
}

/// Also in quotes. Some files give the network's input the id -1.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Id(i128);

impl TryFrom<serde_json::Value> for Id {
    type Error = Error;

    fn try_from(value: serde_json::Value) -> Result<Self, Error> {
        number::integer(&value.as_str().map_or_else(|| value.to_string(), String::from)).map(Self)
    }
}

/// For each of a layer's two inputs, the id of the other layer that produces it.
type Sources = [Option<i128>; 2];

pub(super) fn read(text: &str, settings: &Settings) -> Result<Workload, Error> {
    let (entries, mut notes) = pyyaml::typed(text).map_err(|error| foreign::or_name_format(text, error))?;
    let entries: Vec<Entry> = Option::unwrap_or_default(entries);
    if entries.is_empty() {
        return Err(Error::input(
            "there is no layer; a workload is a list of layers, each starting `- id: N`",
        ));
    }
    let (mut layers, mut sources) = (Vec::new(), Vec::new());
    for entry in &entries {
        let name = entry.name.clone().unwrap_or_else(|| format!("Layer{}", entry.id.0));
        let named = |error: Error| error.in_field(format_args!("layer {name}"));
        let mut layer = entry.layer().map_err(named)?;
        let from = entry.sources(&layer).map_err(|error| named(error.in_field("operand_source")))?;
        let is_weight_produced =
            layer.operands[1..].iter().zip(from).any(|(input, id)| input.name == "W" && id.is_some());
        settings.precision.apply(&mut layer, !is_weight_produced);
        layer.validate().map_err(named)?;
        layers.push(NamedLayer { id: entry.id.0.try_into().unwrap_or(0), ..NamedLayer::new(name, layer) });
        sources.push(from);
    }
    let kinds = layers.iter().map(|named| named.layer.operator_type.as_str());
    let unusual = kinds.filter(|kind| !OPERATOR_TYPES.contains(kind)).unique().join(", ");
    if !unusual.is_empty() {
        notes.push(format!(
            "these operator types are not ZigZag's, and only select mapping entries: {unusual}"
        ));
    }
    let repeated =
        layers.iter().map(|named| &named.name).duplicates().map(|name| format!("`{name}`")).join(", ");
    if !repeated.is_empty() {
        notes.push(format!(
            "several layers share each of these names, so that a mapping entry or --layer takes them all: {repeated:.400}"
        ));
    }
    let ids: Vec<_> = entries.iter().map(|entry| entry.id.0).collect();
    let graph = graph(&layers, &ids, &sources, &mut notes)?;
    Ok(Workload::new(layers, graph, notes))
}

fn same_length(field: &str, length: usize, other: &str, other_length: usize) -> Result<(), Error> {
    if length == other_length {
        return Ok(());
    }
    Err(Error::input(format_args!("it has {length} entries, but `{other}` has {other_length}"))
        .in_field(field))
}

fn require_distinct<'a>(names: impl Iterator<Item = &'a String>) -> Result<(), Error> {
    match names.duplicates_by(|name| name.trim().to_uppercase()).next() {
        Some(name) => Err(Error::input(format_args!("`{name}` is given twice"))),
        None => Ok(()),
    }
}

fn position_of(name: &str, what: &str, choices: &[&str]) -> Result<usize, Error> {
    let found = choices.iter().position(|choice| choice.eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| Error::input(format_args!("`{name}` is not {what}; {}", suggestion(name, choices))))
}

impl Entry {
    fn layer(&self) -> Result<Layer, Error> {
        same_length("loop_sizes", self.loop_sizes.len(), "loop_dims", self.loop_dims.len())?;
        let dim = |(name, size): (&String, &Whole)| Dim { name: name.trim().to_uppercase(), size: size.0 };
        let kind = self.operator_type.trim();
        let usual = OPERATOR_TYPES.into_iter().find(|usual| usual.eq_ignore_ascii_case(kind));
        let mut layer = Layer {
            operator_type: usual.unwrap_or(kind).into(),
            dims: self.loop_dims.iter().zip(&self.loop_sizes).map(dim).collect(),
            operands: equation::operands(&self.equation).map_err(|error| error.in_field("equation"))?,
            windows: self.windows()?,
            final_output_bits: 0,
        };
        // The widths are looked up by the operands' names, so those must be sound first.
        layer.validate()?;
        let [output, first, second, finished] =
            self.widths(&layer).map_err(|error| error.in_field("operand_precision"))?;
        for (operand, bits) in layer.operands.iter_mut().zip([output, first, second]) {
            operand.bits = bits;
        }
        Ok(Layer { final_output_bits: finished, ..layer })
    }

    fn widths(&self, layer: &Layer) -> Result<[u32; 4], Error> {
        let names = ["O", &layer.operands[1].name, &layer.operands[2].name, "O_final"];
        require_distinct(self.operand_precision.keys())?;
        let mut widths = [None; 4];
        for (name, &Whole(bits)) in &self.operand_precision {
            widths[position_of(name, "an operand", &names)?] = Some(u32::try_from(bits).unwrap_or(u32::MAX));
        }
        match widths.iter().position(Option::is_none) {
            Some(missing) => Err(Error::input(format_args!("give the bits of `{}`", names[missing]))),
            None => Ok(widths.map(Option::unwrap_or_default)),
        }
    }

    fn windows(&self) -> Result<Vec<Window>, Error> {
        let relations = self.dimension_relations.iter().flatten();
        let windows: Result<Vec<_>, _> = relations.map(|relation| equation::window(relation)).collect();
        let mut windows = windows.map_err(|error| error.in_field("dimension_relations"))?;
        let listed = self.pr_loop_dims.as_deref().unwrap_or_default();
        let extents = self.pr_loop_sizes.as_deref().unwrap_or_default();
        let padding = self.padding.as_deref().unwrap_or_default();
        for (field, length) in [("pr_loop_sizes", extents.len()), ("padding", padding.len())] {
            if length > 0 {
                same_length(field, length, "pr_loop_dims", listed.len())?;
            }
        }
        require_distinct(listed.iter()).map_err(|error| error.in_field("pr_loop_dims"))?;
        for (index, name) in listed.iter().enumerate() {
            let inputs: Vec<_> = windows.iter().map(|window| window.input.as_str()).collect();
            let found = position_of(name, "on the left of a relation", &inputs);
            let window = &mut windows[found.map_err(|error| error.in_field("pr_loop_dims"))?];
            window.extent = extents.get(index).map(|extent| extent.0);
            window.padding = padding.get(index).map_or([0; 2], |sides| sides.map(|side| side.0));
        }
        Ok(windows)
    }

    fn sources(&self, layer: &Layer) -> Result<Sources, Error> {
        let names = [layer.operands[1].name.as_str(), &layer.operands[2].name];
        require_distinct(self.operand_source.iter().flat_map(IndexMap::keys))?;
        let mut sources = [None; 2];
        for (name, &Id(id)) in self.operand_source.iter().flatten() {
            sources[position_of(name, "an input", &names)?] = Some(id).filter(|&id| id != self.id.0);
        }
        Ok(sources)
    }
}

/// One operator and one output tensor a layer. What no layer produces is a weight if it is
/// called `W`, and else an input of the network.
fn graph(
    layers: &[NamedLayer],
    ids: &[i128],
    sources: &[Sources],
    notes: &mut Vec<String>,
) -> Result<Graph, Error> {
    let mut graph = Graph::default();
    let mut with_id = BTreeMap::<i128, Vec<usize>>::new();
    for (index, NamedLayer { name, layer, .. }) in layers.iter().enumerate() {
        let shape = Some(layer.shape(&layer.operands[Layer::OUTPUT]));
        graph.add_tensor(Tensor {
            name: name.clone(),
            role: Role::Output,
            shape,
            bits: layer.final_output_bits,
        });
        with_id.entry(ids[index]).or_default().push(index);
    }
    let (mut operators, mut edges, mut absent) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (index, NamedLayer { name, layer, .. }) in layers.iter().enumerate() {
        let mut inputs = Vec::new();
        for (operand, source) in layer.operands[1..].iter().zip(sources[index]) {
            let outside = |role| {
                let shape = Some(layer.shape(operand));
                Tensor { name: format!("{name}.{}", operand.name), role, shape, bits: operand.bits }
            };
            inputs.push(match source.map(|id| (id, with_id.get(&id).map(Vec::as_slice))) {
                None => {
                    graph.add_tensor(outside(if operand.name == "W" { Role::Weight } else { Role::Input }))
                }
                Some((id, None)) => {
                    *absent.entry(id).or_insert_with(|| graph.add_tensor(outside(Role::Input)))
                }
                Some((_, Some(&[producer]))) => {
                    edges.push((producer, index));
                    graph.tensors[producer].role = Role::Activation;
                    TensorId(producer)
                }
                Some((id, Some(_))) => {
                    let message = format!("several layers have the id {id}; give each its own");
                    return Err(Error::input(message).in_field(format_args!("layer {name}: operand_source")));
                }
            });
        }
        let (name, operator_type) = (name.clone(), layer.operator_type.clone());
        operators.push(Operator {
            name,
            operator_type,
            layer: Some(index),
            inputs,
            outputs: vec![TensorId(index)],
        });
    }
    if !absent.is_empty() {
        let ids = absent.keys().join(", ");
        notes.push(format!(
            "operand_source names ids that no layer has ({ids}); they count as the network's inputs"
        ));
    }
    let order = order::runnable(layers.len(), &edges).map_err(|Cycle(node)| {
        Error::input("it depends on its own output, through other layers")
            .in_field(format_args!("layer {}: operand_source", layers[node.index()].name))
    })?;
    graph.operators = order.into_iter().map(|index| operators[index].clone()).collect();
    Ok(graph)
}
