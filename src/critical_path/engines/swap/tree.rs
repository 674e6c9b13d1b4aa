//! The elimination tree, whose subtrees exchange no messages with each other.

use crate::critical_path::model::graph::BlockGraph;
use crate::critical_path::model::index::Supernode;

/// Over the lead supernodes.
pub(super) struct Tree {
    /// The next supernode in the matrix that shares a block with this one.
    pub(super) parents: Vec<Option<Supernode>>,
    /// The work of the columns of each supernode's subtree.
    pub(super) words: Vec<u64>,
    /// Each supernode comes just before the rest of its subtree.
    pub(super) preorder: Vec<Supernode>,
    positions: Vec<u32>,
    sizes: Vec<u32>,
}

impl Tree {
    pub(super) fn new(graph: &BlockGraph) -> Self {
        let count = graph.lead_count();
        let parent = |lead: u32| graph.upward(Supernode(lead)).next().map(|(_, node)| node);
        let parents: Vec<_> = (0..count as u32).map(parent).collect();
        let (mut words, mut sizes) = (vec![0; count], vec![1; count]);
        for node in graph.leads() {
            let blocks = graph.upward(node).map(|(block, _)| block).chain([graph.diagonal(node)]);
            words[node] += blocks.map(|block| graph.blocks()[block].work_words()).sum::<u64>();
            if let Some(parent) = parents[node] {
                words[parent] += words[node];
                sizes[parent] += sizes[node];
            }
        }
        let (mut preorder, mut positions) = (vec![Supernode(0); count], vec![0; count]);
        let (mut next_child, mut next_root) = (vec![0; count], 0);
        for node in graph.leads().rev() {
            let next = parents[node].map_or(&mut next_root, |parent| &mut next_child[parent]);
            positions[node] = *next;
            *next += sizes[node];
            next_child[node] = positions[node] + 1;
            preorder[positions[node] as usize] = node;
        }
        Self { parents, words, preorder, positions, sizes }
    }

    /// Starts with `node` itself.
    pub(super) fn subtree(&self, node: Supernode) -> &[Supernode] {
        &self.preorder[self.positions[node] as usize..][..self.sizes[node] as usize]
    }
}
