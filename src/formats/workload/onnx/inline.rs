//! Replaces each call of one of the model's own functions by the function's operators.

use rustc_hash::FxHashMap;

use super::proto::{Attribute, Function, Node};
use crate::Error;
use crate::workload::Graph;

/// Functions may not call themselves, so real nesting is shallow.
const DEEPEST_CALL: usize = 64;

/// Also names the operators that have no name, by their positions, as ZigZag does.
pub(super) fn expand(nodes: Vec<Node>, functions: &[Function]) -> Result<Vec<Node>, Error> {
    let by_name: FxHashMap<_, _> = functions
        .iter()
        .map(|function| ((&*function.domain, &*function.name, &*function.overload), function))
        .collect();
    let mut pending: Vec<_> =
        nodes.into_iter().enumerate().map(|(position, node)| (named(node, position), 0)).collect();
    pending.reverse();
    let (mut expanded, mut calls) = (Vec::new(), 0);
    while let Some((node, depth)) = pending.pop() {
        let count = expanded.len() + pending.len() + calls + 1;
        if count > Graph::MOST_OPERATORS {
            return Err(Error::limit(
                "the number of operators",
                format_args!("{count} or more"),
                Graph::MOST_OPERATORS,
            ));
        }
        match by_name.get(&(&*node.domain, &*node.op_type, &*node.overload)).copied() {
            None => expanded.push(node),
            Some(_) if depth == DEEPEST_CALL => {
                return Err(Error::limit("the depth of function calls", depth + 1, DEEPEST_CALL));
            }
            Some(function) => {
                calls += 1;
                pending
                    .extend(body(function, &node, calls).into_iter().rev().map(|inner| (inner, depth + 1)));
            }
        }
    }
    Ok(expanded)
}

pub(super) fn named(node: Node, position: usize) -> Node {
    if node.name.is_empty() { Node { name: format!("Op{position}"), ..node } } else { node }
}

/// `serial` keeps the tensors of different calls apart.
fn body(function: &Function, call: &Node, serial: usize) -> Vec<Node> {
    let actual = |position: usize| call.input.get(position).map_or("", String::as_str);
    let mut outer: FxHashMap<&str, &str> = [("", "")].into_iter().collect();
    outer.extend(
        function.input.iter().enumerate().map(|(position, formal)| (formal.as_str(), actual(position))),
    );
    let results = function.output.iter().zip(&call.output).filter(|(_, actual)| !actual.is_empty());
    outer.extend(results.map(|(formal, actual)| (formal.as_str(), actual.as_str())));
    let rename = |name: &String| {
        outer.get(name.as_str()).map_or_else(|| format!("{name}@{serial}"), |&name| name.into())
    };
    let bind = |attribute: &Attribute| {
        let source = &attribute.ref_attr_name;
        if source.is_empty() {
            return Some(attribute.clone());
        }
        let given =
            call.attribute.iter().chain(&function.attribute_proto).find(|given| &given.name == source)?;
        Some(Attribute { name: attribute.name.clone(), ..given.clone() })
    };
    let instance = |(position, node): (usize, &Node)| {
        let node = named(node.clone(), position);
        Node {
            name: format!("{}/{}", call.name, node.name),
            input: node.input.iter().map(rename).collect(),
            output: node.output.iter().map(rename).collect(),
            attribute: node.attribute.iter().filter_map(bind).collect(),
            ..node
        }
    };
    function.node.iter().enumerate().map(instance).collect()
}
