//! Walks the operators once: infers their shapes, folds the constant ones and keeps the rest.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::call::Call;
use super::infer::product::{Family, Product};
use super::layer::{Origin, lower};
use super::symbols::Symbols;
use super::value::{Element, Value};
use super::widths::{self, Widths};
use super::{infer, inline, proto};
use crate::Error;
use crate::workload::{Graph, NamedLayer, Operator, Precision, Role, Settings, Tensor, TensorId, Workload};

/// Parts of the types of fused operators that do many MACs.
const HIDE_PRODUCTS: [&str; 7] = ["Attention", "LSTM", "GRU", "RNN", "Conv", "MatMul", "Einsum"];

/// What is known of a name.
#[derive(Clone)]
struct Known {
    /// An error names the operator at which the shape was first lost.
    value: Result<Value, Error>,
    origin: Origin,
    /// Set once an operator that runs has touched it.
    tensor: Option<TensorId>,
}

pub(super) struct Trace {
    opset: i64,
    precision: Precision,
    /// The file's own shapes, for where inference fails.
    declared: FxHashMap<String, Value>,
    known: FxHashMap<String, Known>,
    /// By tensor.
    widths: Vec<Widths>,
    workload: Workload,
}

impl Trace {
    pub(super) fn new(opset: i64, precision: Precision) -> Self {
        let (layers, notes, graph) = (Vec::new(), Vec::new(), Graph::default());
        let workload = Workload { name: String::new(), layers, notes, graph, unknown_shape: None };
        Self {
            opset,
            precision,
            declared: FxHashMap::default(),
            known: FxHashMap::default(),
            widths: Vec::new(),
            workload,
        }
    }

    pub(super) fn declare(&mut self, infos: &[&proto::ValueInfo], symbols: &Symbols) {
        self.declared
            .extend(infos.iter().filter_map(|info| Some((info.name.clone(), symbols.resolve(info)?.ok()?))));
    }

    pub(super) fn add_constants(&mut self, tensors: &[proto::Tensor]) -> Result<(), Error> {
        for tensor in tensors {
            let value = Value::of_tensor(tensor)
                .map_err(|error| error.in_field(format_args!("tensor `{}`", tensor.name)))?;
            self.define(&tensor.name, Ok(value), Origin::Constant);
        }
        Ok(())
    }

    pub(super) fn add_inputs(
        &mut self,
        inputs: &[&proto::ValueInfo],
        symbols: &Symbols,
    ) -> Result<(), Error> {
        for input in inputs {
            let named = |error: Error| error.in_field(format_args!("input `{}`", input.name));
            let value = symbols.resolve(input).transpose().map_err(named)?;
            let shapeless = || named(Error::input("the file gives it no shape; export the model with one"));
            self.define(&input.name, value.ok_or_else(shapeless), Origin::NetworkInput);
        }
        Ok(())
    }

    fn define(&mut self, name: &str, value: Result<Value, Error>, origin: Origin) {
        self.known.insert(name.into(), Known { value, origin, tensor: None });
    }

    /// A name that nothing defines is taken for a weight that was stripped from the file.
    fn define_missing(&mut self, names: &[&str]) {
        for &name in names {
            if !self.known.contains_key(name) {
                let undefined =
                    || Error::input(format_args!("nothing in the file defines the tensor `{name}`"));
                self.define(name, self.declared.get(name).cloned().ok_or_else(undefined), Origin::Constant);
            }
        }
    }

    pub(super) fn run(&mut self, node: &proto::Node) -> Result<(), Error> {
        if let Some(branch) = self.taken_branch(node) {
            return self.run_branch(node, branch);
        }
        let reads = node.reads();
        self.define_missing(&reads);
        let value_of = |name: &String| self.known.get(name)?.value.as_ref().ok();
        let call = Call { node, inputs: node.input.iter().map(value_of).collect(), opset: self.opset };
        let outputs = self.outputs(&call, &reads)?;
        let lowered = match (Product::of(&call), outputs.first()) {
            (Some(product), Some(output)) => {
                let origin =
                    |position: usize| self.known.get(node.input.get(position)?).map(|known| known.origin);
                let origins =
                    [0, product.second].map(|position| origin(position).unwrap_or(Origin::Constant));
                let output = output.as_ref().map_err(Clone::clone)?;
                let lowered = lower(&call, product, output, origins, &self.precision);
                let lowered =
                    lowered.map_err(|error| self.lost_earlier(&reads).unwrap_or_else(|| at(node, error)))?;
                lowered.map(|lowered| (product, lowered))
            }
            _ => None,
        };
        let is_constant = matches!(call.kind(), "Shape" | "Size")
            || (!call.kind().starts_with("Random")
                && reads.iter().all(|&name| self.known[name].origin == Origin::Constant));
        let origin = if is_constant && lowered.is_none() { Origin::Constant } else { Origin::Operator };
        for (name, value) in node.output.iter().zip(outputs).filter(|(name, _)| !name.is_empty()) {
            self.define(name, value, origin);
        }
        if origin == Origin::Constant {
            self.fold(node);
            return Ok(());
        }

        let inputs = reads.iter().filter_map(|name| self.tensor(name)).unique().collect();
        let outputs = node.output.iter().filter_map(|name| self.tensor(name)).collect();
        let layer = lowered.is_some().then_some(self.workload.layers.len());
        let (name, operator_type) = (node.name.clone(), node.op_type.clone());
        self.workload.graph.operators.push(Operator { name, operator_type, layer, inputs, outputs });
        if let Some((product, lowered)) = lowered {
            let layer = lowered.layer;
            for operand in &layer.operands {
                let (name, bits) = match operand.name.as_str() {
                    "O" => (node.output.first(), layer.final_output_bits),
                    "W" => (node.input.get(lowered.weight), operand.bits),
                    _ => (node.input.get(lowered.input), operand.bits),
                };
                if let Some(TensorId(index)) = name.and_then(|name| self.tensor(name)) {
                    self.widths[index].in_layers = self.widths[index].in_layers.max(Some(bits));
                }
            }
            if product.family == Family::TransposedConvolution {
                self.note("a transposed convolution is costed as its products; adding those that overlap is not costed");
            }
            self.workload.layers.push(NamedLayer::new(node.name.clone(), layer));
        } else if node.attribute.iter().any(|attribute| attribute.g.is_some()) {
            self.note(&format!("the operators inside each {} are neither counted nor costed", node.op_type));
        } else if HIDE_PRODUCTS.iter().any(|part| node.op_type.contains(part)) {
            self.note(&format!(
                "the products inside each {} are not costed; export it as plain operators",
                node.op_type
            ));
        }
        Ok(())
    }

    fn fold(&mut self, node: &proto::Node) {
        *self.workload.graph.folded.entry(node.op_type.clone()).or_default() += 1;
    }

    fn note(&mut self, note: &str) {
        if !self.workload.notes.iter().any(|given| given == note) {
            self.workload.notes.push(note.into());
        }
    }

    /// Why the shape of one of these tensors is unknown.
    fn lost_earlier(&self, names: &[&str]) -> Option<Error> {
        names.iter().find_map(|&name| self.known[name].value.as_ref().err().cloned())
    }

    /// For each output its inferred shape, else its declared one, else why there is none.
    fn outputs(&self, call: &Call, reads: &[&str]) -> Result<Vec<Result<Value, Error>>, Error> {
        let (inferred, fault) = match infer::outputs(call) {
            Ok(inferred) => (inferred, None),
            // A layer whose known inputs contradict each other has no right cost.
            Err(fault) if Product::of(call).is_some() && self.lost_earlier(reads).is_none() => {
                return Err(at(call.node, fault));
            }
            Err(fault) => (Vec::new(), Some(fault)),
        };
        let cause = |name: &String| {
            self.lost_earlier(reads).unwrap_or_else(|| {
                let fault =
                    fault.as_ref().map_or("there is no shape rule for this output".into(), Error::to_string);
                let message =
                    format!("the shape of `{name}` is unknown: {fault}; declare it in the file's value_info");
                at(call.node, Error::input(message))
            })
        };
        let mut inferred = inferred.into_iter();
        let output = |name: &String| {
            inferred.next().or_else(|| self.declared.get(name).cloned()).ok_or_else(|| cause(name))
        };
        Ok(call.node.output.iter().map(output).collect())
    }

    /// Exporters wrap some operators in an `If` on a shape.
    fn taken_branch<'n>(&self, node: &'n proto::Node) -> Option<&'n proto::Graph> {
        let condition = self.known.get(node.input.first().filter(|_| node.op_type == "If")?)?;
        let holds = *condition.value.as_ref().ok()?.data()?.first()? != 0.0;
        node.attribute(if holds { "then_branch" } else { "else_branch" })?.g.as_deref()
    }

    fn run_branch(&mut self, node: &proto::Node, branch: &proto::Graph) -> Result<(), Error> {
        self.fold(node);
        self.add_constants(&branch.initializer)?;
        for (position, inner) in branch.node.iter().enumerate() {
            self.run(&inline::named(inner.clone(), position))?;
        }
        for (inner, outer) in branch.output.iter().zip(&node.output) {
            self.define_missing(&[&inner.name]);
            // Both names must stand for one tensor, so it is made before the copy.
            if self.known[&inner.name].origin != Origin::Constant {
                self.tensor(&inner.name);
            }
            self.known.insert(outer.clone(), self.known[&inner.name].clone());
        }
        Ok(())
    }

    /// The graph's tensor for a name. Constant shapes and indices are no part of the graph.
    fn tensor(&mut self, name: &str) -> Option<TensorId> {
        let known = self.known.get_mut(name)?;
        let element = known.value.as_ref().ok().map(|value| value.element);
        let role = match known.origin {
            _ if known.tensor.is_some() => return known.tensor,
            Origin::Constant if element == Some(Element::INT64) => return None,
            Origin::Constant => Role::Weight,
            Origin::NetworkInput => Role::Input,
            Origin::Operator => Role::Activation,
        };
        if let Err(cause) = &known.value {
            self.workload.unknown_shape.get_or_insert_with(|| cause.clone());
        }
        let shape = known.value.as_ref().ok().map(|value| value.shape.clone());
        known.tensor =
            Some(self.workload.graph.add_tensor(Tensor { name: name.into(), role, shape, bits: 0 }));
        self.widths.push(Widths { element, in_layers: None });
        known.tensor
    }

    pub(super) fn finish(mut self, outputs: &[proto::ValueInfo], settings: &Settings) -> Workload {
        for TensorId(index) in outputs.iter().filter_map(|output| self.known.get(&output.name)?.tensor) {
            let role = &mut self.workload.graph.tensors[index].role;
            if *role == Role::Activation {
                *role = Role::Output;
            }
        }
        if settings.uses_element_types {
            widths::from_element_types(&mut self.workload, &self.widths);
        } else {
            widths::from_layers(&mut self.workload.graph, &self.widths, &settings.precision);
        }
        self.workload
    }
}

fn at(node: &proto::Node, error: Error) -> Error {
    error.in_field(format_args!("operator `{}` ({})", node.name, node.op_type))
}
