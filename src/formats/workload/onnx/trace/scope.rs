//! What the names in a graph stand for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::super::order;
use super::super::program::SlotId;
use super::super::proto::{Attribute, Node, ValueInfo};
use crate::Error;
use crate::dag::Cycle;

/// The main graph, a function's body, a branch or a loop's body.
#[derive(Default)]
pub(super) struct Scope<'m, 's> {
    /// The graph around a branch or a loop's body, whose names it may read. A function has none.
    pub(super) parent: Option<&'s Scope<'m, 's>>,
    pub(super) slots: FxHashMap<&'m str, Option<SlotId>>,
    pub(super) declared: FxHashMap<&'m str, &'m ValueInfo>,
    /// The outputs of the network, if this is its main graph.
    pub(super) results: FxHashSet<&'m str>,
    /// Those of the call of the innermost function.
    pub(super) attributes: Vec<(&'m str, &'m Attribute)>,
    /// What the names of its operators start with.
    pub(super) prefix: String,
    /// The position in the main graph of the node that holds it.
    pub(super) position: Option<usize>,
    pub(super) depth: usize,
}

impl<'m> Scope<'m, '_> {
    /// `Some(None)` for a function's input that its caller leaves out.
    pub(super) fn find(&self, name: &str) -> Option<Option<SlotId>> {
        self.slots.get(name).copied().or_else(|| self.parent?.find(name))
    }

    pub(super) fn declaration(&self, name: &str) -> Option<&'m ValueInfo> {
        self.declared.get(name).copied().or_else(|| self.parent?.declaration(name))
    }

    /// An attribute of one of its nodes, or the caller's that this one stands for.
    pub(super) fn resolve(&self, attribute: &'m Attribute) -> Option<&'m Attribute> {
        if attribute.ref_attr_name.is_empty() {
            return Some(attribute);
        }
        self.attributes.iter().find(|(name, _)| *name == attribute.ref_attr_name).map(|&(_, given)| given)
    }
}

/// The positions of the nodes in an order that can run. The standard asks for such an order, but graph
/// editors do not always keep it.
pub(super) fn runnable_order(nodes: &[Node]) -> Result<Vec<usize>, Error> {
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
    order::runnable(nodes.len(), &edges).map_err(|Cycle(node)| {
        let name = node_name(&nodes[node.index()], node.index());
        Error::input(format_args!("the operator `{name}` depends on its own output"))
    })
}

/// A node without a name is named by its position, as in ZigZag.
pub(super) fn node_name(node: &Node, position: usize) -> String {
    if node.name.is_empty() { format!("Op{position}") } else { node.name.clone() }
}
