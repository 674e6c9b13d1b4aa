//! All tilings of one case as paths through a graph.
//!
//! A node is a tile together with how many links of each operand are placed. A *step* arc grows
//! the tile by a loop, and a *place* arc puts an operand's next link at the tile. Energy, stored
//! bits, busy cycles and several bounds on latency are sums over a path's placements, so a
//! shortest path bounds each, and an arc can go when the best path through it is too dear.

mod build;
mod latency;
mod lattice;
mod measure;
mod narrow;

pub(super) use build::Chart;
pub(super) use lattice::{Lattice, TileId};
pub(super) use measure::{Clock, Measure, Role, Table};
pub(super) use narrow::Region;

use super::model::{Link, LinkId};

/// A link at a tile.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub(super) link: LinkId,
    pub(super) tile: TileId,
    pub(super) traffic: Link,
    /// What the level below the link takes and, for an operand's last link, the level above.
    pub(super) stored_bits: [f64; 2],
}

#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub(super) to: u32,
    /// [`DROPPED`], then one for each step, then one for each placement.
    pub(super) label: u32,
}

/// The label of an arc that no path may use.
pub(super) const DROPPED: u32 = 0;
/// Where every link is placed.
pub(super) const SINK: usize = 0;

/// Arcs lead to lower nodes, and the last node is the source.
#[derive(Clone)]
pub(super) struct Graph {
    /// By node, where its arcs end.
    arc_ends: Vec<u32>,
    arcs: Vec<Arc>,
    pub(super) placements: Vec<Placement>,
    /// The label of the first placement.
    pub(super) first_placement: u32,
}

impl Graph {
    pub(super) fn node_count(&self) -> usize {
        self.arc_ends.len()
    }

    pub(super) fn arc_count(&self) -> usize {
        self.arcs.len()
    }

    pub(super) fn source(&self) -> usize {
        self.node_count() - 1
    }

    fn span(&self, node: usize) -> std::ops::Range<usize> {
        self.arc_ends[node - 1] as usize..self.arc_ends[node] as usize
    }

    /// Of any node but the sink.
    pub(super) fn arcs(&self, node: usize) -> &[Arc] {
        &self.arcs[self.span(node)]
    }

    /// The position in [`Self::placements`] of a place arc.
    pub(super) fn placement_of(&self, arc: Arc) -> Option<usize> {
        arc.label.checked_sub(self.first_placement).map(|index| index as usize)
    }

    /// By node, each table's least sum on a path to the sink.
    fn least_to_go<const N: usize>(&self, tables: &[Table; N]) -> Vec<[f64; N]> {
        let mut to_go = vec![[0.0; N]; self.node_count()];
        for node in 1..self.node_count() {
            to_go[node] = self.arcs(node).iter().fold([f64::INFINITY; N], |least, arc| {
                let rest = to_go[arc.to as usize];
                std::array::from_fn(|index| {
                    lesser(least[index], tables[index].costs[arc.label as usize] + rest[index])
                })
            });
        }
        to_go
    }

    /// The least sum of a path.
    pub(super) fn least(&self, table: Table) -> f64 {
        table.constant + self.least_to_go(&[table])[self.source()][0]
    }
}

/// `f64::min` without its care for NaN, which costs time in the sweeps.
#[inline]
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

#[inline]
pub(super) fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}
