//! Layouts that deal out whole subtrees. With narrow supernodes messages cost more than work, and
//! single moves do not find their way from a scattered layout to these.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::{Itertools, iproduct};

use super::tree::Tree;
use crate::critical_path::model::grid::Grid;
use crate::critical_path::model::index::Supernode;
use crate::critical_path::scenario::{Owners, Scenario};

/// Subtrees per rank, roughly. Few leave few messages; many balance each level.
const GRAINS: [u64; 2] = [1, 8];

/// Over the process columns alone, the process rows alone, and both.
pub(super) fn by_subtree<'a>(scenario: Scenario<'a>, tree: &'a Tree) -> impl Iterator<Item = Owners> + 'a {
    let Grid { rows, cols } = scenario.usable_grid();
    let shapes = [Grid::new(1, cols), Grid::new(rows, 1), Grid::new(rows, cols)];
    let shapes =
        shapes.into_iter().unique_by(|shape| (shape.rows, shape.cols)).filter(|shape| shape.ranks() > 1);
    iproduct!(shapes, GRAINS, [false, true]).map(move |(shape, grain, spreads_top)| {
        let bins = shape.ranks().min(tree.preorder.len() as u32);
        let dealt = deal(tree, bins, grain);
        let label = |node: Supernode, side: u32, of_bin: &dyn Fn(u32) -> u32| match dealt[node] {
            Some(bin) => of_bin(bin),
            None if spreads_top => scenario.graph.index_of(node) % side,
            None => 0,
        };
        scenario.owners_by(
            |node| label(node, shape.rows, &|bin| bin / shape.cols),
            |node| label(node, shape.cols, &|bin| bin % shape.cols),
        )
    })
}

/// Gives each light subtree, heaviest first, to the emptiest bin. The supernodes above get none.
fn deal(tree: &Tree, bins: u32, grain: u64) -> Vec<Option<u32>> {
    let roots = tree.preorder.iter().filter(|&&node| tree.parents[node].is_none());
    let most_words = roots.map(|&root| tree.words[root]).sum::<u64>() / (u64::from(bins) * grain);
    let is_light = |node: Supernode| tree.words[node] <= most_words || tree.subtree(node).len() == 1;
    let tops =
        tree.preorder.iter().filter(|&&node| is_light(node) && !tree.parents[node].is_some_and(is_light));
    let mut loads: BinaryHeap<_> = (0..bins).map(|bin| Reverse((0, bin))).collect();
    let mut dealt = vec![None; tree.preorder.len()];
    for &top in tops.sorted_by_key(|&&top| Reverse(tree.words[top])) {
        if let Some(mut emptiest) = loads.peek_mut() {
            let Reverse((words, bin)) = &mut *emptiest;
            *words += tree.words[top];
            tree.subtree(top).iter().for_each(|&node| dealt[node] = Some(*bin));
        }
    }
    dealt
}
