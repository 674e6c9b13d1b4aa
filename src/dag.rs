//! Levels and longest paths of a directed acyclic graph, without recursion.

use std::ops::Add;

use petgraph::Direction::Incoming;
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

/// The graph has a cycle through this node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cycle(pub(crate) NodeIndex);

/// A graph's nodes in dependency order, with their levels.
pub(crate) struct Leveling {
    /// Every node comes after its predecessors.
    pub(crate) order: Vec<NodeIndex>,
    /// By node index: 0 without predecessors, else one more than the highest of theirs.
    pub(crate) levels: Vec<u32>,
}

impl Leveling {
    pub(crate) fn new<N, E>(graph: &DiGraph<N, E>) -> Result<Self, Cycle> {
        // Nodes that are numbered in dependency order spare the search, and are then read in sequence.
        let order = match graph.raw_edges().iter().all(|edge| edge.source() < edge.target()) {
            true => graph.node_indices().collect(),
            false => toposort(graph, None).map_err(|cycle| Cycle(cycle.node_id()))?,
        };
        let mut levels = vec![0; graph.node_count()];
        for &node in &order {
            let before = graph.neighbors_directed(node, Incoming);
            levels[node.index()] = before.map(|other| levels[other.index()] + 1).max().unwrap_or(0);
        }
        Ok(Self { order, levels })
    }

    pub(crate) fn level_count(&self) -> usize {
        self.levels.iter().max().map_or(0, |&last| last as usize + 1)
    }

    /// One path of greatest total node weight, from its first node, and that total.
    /// Weights must not be negative. Ties go to the lower node index.
    pub(crate) fn longest_path<N, E, W: Copy + Default + PartialOrd + Add<Output = W>>(
        &self,
        graph: &DiGraph<N, E>,
        weight: impl Fn(NodeIndex) -> W,
    ) -> (Vec<NodeIndex>, W) {
        fn heaviest<W: PartialOrd>(
            nodes: impl Iterator<Item = NodeIndex>,
            totals: &[W],
        ) -> Option<NodeIndex> {
            nodes.reduce(|a, b| {
                let is_better = (&totals[b.index()], a) > (&totals[a.index()], b);
                if is_better { b } else { a }
            })
        }
        let mut totals = vec![W::default(); graph.node_count()];
        let before = |node, totals: &[W]| heaviest(graph.neighbors_directed(node, Incoming), totals);
        for &node in &self.order {
            let so_far = before(node, &totals).map_or(W::default(), |other| totals[other.index()]);
            totals[node.index()] = so_far + weight(node);
        }
        let last = heaviest(graph.node_indices(), &totals);
        let mut path: Vec<_> = std::iter::successors(last, |&node| before(node, &totals)).collect();
        path.reverse();
        (path, last.map_or(W::default(), |node| totals[node.index()]))
    }
}
