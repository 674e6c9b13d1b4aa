//! The state of the walk, and what it does at an ordinary operator.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::super::call::{Call, flag, is_undetermined, undetermined};
use super::super::decode::require_operators;
use super::super::infer;
use super::super::lower::{self, Builder};
use super::super::program::{Known, Origin, Program, Site, SlotId};
use super::super::proto::{Attribute, Function, Graph, Node};
use super::super::value::{Element, Value};
use super::declared::Declarations;
use super::scope::{Scope, node_name, runnable_order};
use crate::Error;

/// Of all names and attributes, counted each time that a function or a loop uses them.
const MOST_BYTES: usize = 256 << 20;
const MOST_TENSORS: usize = 1_000_000;
/// What each name and attribute counts beside its length.
const BYTES_OF_AN_ENTRY: usize = 48;
const DOMAINS: [&str; 4] = ["", "ai.onnx", "com.microsoft", "com.microsoft.nchwc"];
const WIDTH_ATTRIBUTES: [&str; 3] = ["act_size", "weight_size", "output_size"];
/// Where PyTorch lists the modules around a node, and last the node's own name.
const MODULES_KEY: &[u8] = b"pkg.torch.onnx.name_scopes";

pub(super) struct Walk<'m> {
    pub(super) program: Program,
    pub(super) declarations: Declarations<'m>,
    /// By domain, name and overload.
    pub(super) functions: FxHashMap<[&'m str; 3], &'m Function>,
    pub(super) opset: i64,
    /// Whether fused operators stay whole.
    pub(super) keeps_operators: bool,
    pub(super) operators_seen: usize,
    pub(super) bytes_seen: usize,
    /// By the address of a body's nodes, the order in which they run.
    pub(super) orders: FxHashMap<*const [Node], Rc<[usize]>>,
}

pub(super) fn at(site: &Site, node: &Node, error: Error) -> Error {
    error.in_field(format_args!("operator `{}` ({})", site.name, node.op_type))
}

fn module_of(node: &Node) -> Option<String> {
    let list = &node.metadata_props.iter().find(|property| property.key == MODULES_KEY)?.value;
    let names = std::str::from_utf8(list).ok()?.trim_matches(['[', ']']).rsplit(", ");
    names.map(|name| name.trim_matches('\'')).nth(1).filter(|name| !name.is_empty()).map(String::from)
}

impl<'m> Walk<'m> {
    /// Counts an operator, and its names, against the limits.
    pub(super) fn count<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) -> Result<(), Error> {
        self.operators_seen += 1;
        require_operators(self.operators_seen)?;
        self.count_bytes(names.into_iter().map(|name| name.len() + BYTES_OF_AN_ENTRY).sum())
    }

    fn count_bytes(&mut self, bytes: usize) -> Result<(), Error> {
        self.bytes_seen += bytes;
        if self.bytes_seen > MOST_BYTES {
            let what = "the size of all names and attributes, with functions and loops written out,";
            return Err(Error::limit(what, format_args!("{} bytes or more", self.bytes_seen), "256 MiB"));
        }
        Ok(())
    }

    fn require_room_for(&self, tensors: usize) -> Result<(), Error> {
        let count = self.program.slots.len() + tensors;
        if count > MOST_TENSORS {
            return Err(Error::limit("the number of tensors", format_args!("{count} or more"), MOST_TENSORS));
        }
        Ok(())
    }

    pub(super) fn order_of(&mut self, nodes: &[Node]) -> Result<Rc<[usize]>, Error> {
        Ok(match self.orders.entry(nodes) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(runnable_order(nodes)?.into()).clone(),
        })
    }

    pub(super) fn site(
        &mut self,
        scope: &Scope<'m, '_>,
        node: &'m Node,
        position: usize,
    ) -> Result<Site, Error> {
        let name = format!("{}{}", scope.prefix, node_name(node, position));
        let module = module_of(node);
        let attributes = node.attribute.iter().map(|attribute| &attribute.name);
        let names = [&name, &node.op_type, &node.domain].into_iter().chain(&module).chain(attributes);
        self.count(names.chain(&node.input).chain(&node.output))?;
        // Each attribute that stands for one of the function's is looked up among those.
        self.count_bytes(scope.attributes.len() * (1 + node.attribute.len()))?;
        let own = node.attribute.iter().filter_map(|attribute| scope.resolve(attribute));
        self.count_bytes(
            own.map(|own| own.s.len() + size_of_val(&*own.ints) + size_of_val(&*own.floats)).sum(),
        )?;
        self.require_room_for(node.input.len() + node.output.len())?;
        Ok(Site { name, position: scope.position.unwrap_or(position), module, part: None })
    }

    /// Makes a name stand for a new tensor.
    pub(super) fn define(
        &mut self,
        scope: &mut Scope<'m, '_>,
        name: &'m str,
        value: Known,
        origin: Origin,
    ) -> SlotId {
        let slot = self.program.add_slot(name, value, origin);
        self.program[slot].is_top_level = scope.depth == 0;
        scope.slots.insert(name, Some(slot));
        slot
    }

    /// Makes a name stand for a tensor that exists. One that was made from `first_own` on takes the name.
    pub(super) fn bind(&mut self, scope: &mut Scope<'m, '_>, name: &'m str, slot: SlotId, first_own: SlotId) {
        let tensor = &mut self.program[slot];
        if slot >= first_own && !tensor.is_top_level {
            (tensor.name, tensor.is_top_level) = (name.into(), scope.depth == 0);
        }
        scope.slots.insert(name, Some(slot));
    }

    pub(super) fn next_slot(&self) -> SlotId {
        SlotId(self.program.slots.len())
    }

    /// Takes in a graph's declarations and initializers.
    pub(super) fn enter(&mut self, scope: &mut Scope<'m, '_>, graph: &'m Graph) -> Result<(), Error> {
        let declared = graph.value_info.iter().chain(&graph.output);
        self.count(declared.clone().map(|info| &info.name).chain(graph.constants()))?;
        self.require_room_for(graph.constants().count())?;
        scope.declared.extend(declared.map(|info| (info.name.as_str(), info)));
        let dense = graph.initializer.iter().map(Value::of_tensor);
        let sparse =
            graph.sparse_initializer.iter().filter(|tensor| tensor.values.is_some()).map(Value::of_sparse);
        for (name, value) in graph.constants().zip(dense.chain(sparse)) {
            let settled = value
                .and_then(|value| self.declarations.settle(name, Ok(Rc::new(value)), None, Element::FLOAT));
            let known = settled.map_err(|error| error.in_field(format_args!("tensor `{name}`")))?;
            self.define(scope, name, known, Origin::Constant);
        }
        Ok(())
    }

    /// A name that nothing defines is taken for a weight that was stripped from the file.
    pub(super) fn read(&mut self, scope: &mut Scope<'m, '_>, name: &'m str) -> Result<Option<SlotId>, Error> {
        if let Some(slot) = if name.is_empty() { Some(None) } else { scope.find(name) } {
            return Ok(slot);
        }
        let undefined =
            Err(Error::input(format_args!("nothing in the file defines the tensor `{name}`")).into());
        let known = self.declarations.settle(name, undefined, scope.declaration(name), Element::FLOAT)?;
        Ok(Some(self.define(scope, name, known, Origin::Constant)))
    }

    /// Runs a node that is neither a branch, a loop nor a call of one of the model's functions.
    pub(super) fn run_operator(
        &mut self,
        scope: &mut Scope<'m, '_>,
        node: &'m Node,
        site: &Site,
        inputs: &[Option<SlotId>],
    ) -> Result<(), Error> {
        self.count_bytes(inputs.iter().flatten().map(|&input| self.program[input].name.len()).sum())?;
        let slots = || inputs.iter().map(|input| input.map(|input| &self.program[input]));
        let values = slots().map(|slot| slot?.value.clone().ok()).collect_vec();
        let names = slots().map(|slot| slot.map_or_else(String::new, |slot| slot.name.clone())).collect_vec();
        let lost = slots().find_map(|slot| slot?.value.clone().err());
        let is_known_domain = DOMAINS.contains(&node.domain.as_str());
        let kind =
            if is_known_domain { node.op_type.clone() } else { format!("{}.{}", node.domain, node.op_type) };
        let outer = scope.attributes.clone();
        let call = Call {
            node,
            kind: &kind,
            outer: &outer,
            inputs: values.iter().map(Option::as_deref).collect(),
            names: names.iter().map(String::as_str).collect(),
            opset: self.opset,
        };
        // An error that an input brings along already names its operator.
        let cause = |error: Error| lost.clone().unwrap_or_else(|| Rc::new(at(site, node, error)));
        let located = |error: Error| Rc::unwrap_or_clone(cause(error));
        let inferred = match infer::outputs(&call) {
            Err(fault) if lost.is_none() && !is_undetermined(&fault) => return Err(at(site, node, fault)),
            inferred => inferred,
        };
        let mut outputs = Vec::new();
        for (position, name) in node.output.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let own = inferred.as_ref().map_err(Error::to_string).and_then(|inferred| {
                inferred.get(position).cloned().ok_or_else(|| "there is no shape rule for this output".into())
            });
            let own = own.map(Rc::new).map_err(|why| {
                let fix = flag("--shape", name, "AxB");
                cause(undetermined(format_args!(
                    "the shape of `{name}` is unknown: {why}; give it with {fix}"
                )))
            });
            let element = infer::likely_element(&call, position);
            let known = self.declarations.settle(name, own, scope.declaration(name), element);
            outputs.push((position, name.as_str(), known.map_err(|error| at(site, node, error))?));
        }

        if let (Some(input), Some((0, name, Ok(output)))) = (call.known(0), outputs.first())
            && kind == "Reshape"
            && input.elements() != output.elements()
        {
            let (from, to) = (&input.shape, &output.shape);
            return Err(at(
                site,
                node,
                Error::input(format_args!("{from:?} cannot be reshaped to `{name}`, {to:?}")),
            ));
        }

        let is_random = kind.starts_with("Random") || matches!(&*kind, "Bernoulli" | "Multinomial");
        let reads_constants = inputs.iter().flatten().all(|&input| self.program.is_constant(input));
        let has_body = node.bodies().next().is_some();
        if matches!(&*kind, "Shape" | "Size") || (reads_constants && !is_random && !has_body) {
            let define = |(_, name, known)| self.define(scope, name, known, Origin::Constant);
            let folded = outputs.into_iter().map(define).collect_vec();
            return lower::record_storage(&mut self.program, &call, inputs, folded.first().copied())
                .map_err(located);
        }
        lower::record_storage(&mut self.program, &call, inputs, None).map_err(located)?;
        if !self.keeps_operators {
            // The cost of a fused product cannot be read off a declared output.
            let is_fused = lower::has_products(&call) && infer::product::Product::of(&call).is_none();
            let first_own = self.next_slot();
            let parts = match &inferred {
                Ok(inferred) => self.take_apart(&call, site, inputs, inferred).map_err(located)?,
                Err(fault) if is_fused => return Err(located(fault.clone())),
                Err(_) => None,
            };
            if let Some(parts) = parts.or_else(|| self.unchanged(scope, &call, inputs)) {
                for (position, name, known) in outputs {
                    match parts.get(position).copied().flatten() {
                        Some(slot) if slot < first_own => self.bind(scope, name, slot, first_own),
                        Some(slot) => {
                            self.retype(slot, &known);
                            self.bind(scope, name, slot, first_own);
                        }
                        None => return Err(at(site, node, Error::input("it has too many outputs"))),
                    }
                }
                // The parts' tensors and steps are named after the operator.
                self.count_bytes(2 * site.name.len() * (self.next_slot().0 - first_own.0))?;
                return require_operators(self.program.steps.len());
            }
        }
        let define = |(_, name, known)| self.define(scope, name, known, Origin::Operator);
        let outputs = outputs.into_iter().map(define).collect_vec();
        let mut step =
            lower::step(&mut self.program, &call, site.clone(), inputs, outputs).map_err(located)?;
        if has_body {
            let captured = node.reads().into_iter().filter_map(|name| scope.find(name).flatten());
            step.inputs = step.inputs.iter().copied().chain(captured).unique().collect();
        }
        self.program.steps.push(step);
        Ok(())
    }

    fn take_apart(
        &mut self,
        call: &Call,
        site: &Site,
        inputs: &[Option<SlotId>],
        inferred: &[Value],
    ) -> Result<Option<Vec<Option<SlotId>>>, Error> {
        let width = |name: &str| Some(Attribute { name: name.into(), ..call.attribute(name)?.clone() });
        let widths = WIDTH_ATTRIBUTES.into_iter().filter_map(width).collect();
        let mut builder = Builder { program: &mut self.program, site: site.clone(), inputs, widths };
        lower::take_apart(&mut builder, call, inferred)
    }

    /// Gives a part of a fused operator the element type of the output that it stands for.
    fn retype(&mut self, slot: SlotId, output: &Known) {
        if let Ok(output) = output {
            self.program[slot].value = Ok(Rc::new(output.like(self.program.shape(slot))));
        }
    }

    /// The input of a cast to the type that it already has. Exporters write hundreds.
    fn unchanged(
        &self,
        scope: &Scope,
        call: &Call,
        inputs: &[Option<SlotId>],
    ) -> Option<Vec<Option<SlotId>>> {
        let name = call.node.output.iter().exactly_one().ok()?;
        let is_named =
            self.declarations.settings.values.contains_key(name) || scope.results.contains(name.as_str());
        let keeps_type = call.kind() == "Cast" && call.int("to")? == i128::from(call.known(0)?.element.0);
        (keeps_type && !is_named).then(|| vec![inputs[0]])
    }
}
