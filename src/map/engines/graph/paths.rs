//! The graph itself, and its shortest paths.

use super::lattice::TileId;
use crate::map::model::nest::Link;
use crate::map::model::tile::{ByLink, LinkId, MOST_LINKS};

/// Sweeping this many arcs takes about as long as one node of the search.
pub(crate) const ARCS_PER_WORK: usize = 64;

/// A quantity that adds up along a path.
pub(crate) struct Table {
    pub(crate) constant: f64,
    /// By label.
    pub(crate) costs: Vec<f64>,
}

/// A link at a tile.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub(crate) link: LinkId,
    pub(crate) tile: TileId,
    pub(crate) traffic: Link,
    /// What the level below the link takes and, for an operand's last link, the level above.
    pub(crate) stored_bits: [f64; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct Arc {
    pub(crate) to: u32,
    /// [`DROPPED`], then one for each step, then one for each placement.
    pub(crate) label: u32,
}

/// The label of an arc that no path may use.
pub(crate) const DROPPED: u32 = 0;
/// Where every link is placed.
pub(crate) const SINK: usize = 0;

/// Arcs lead to lower nodes, and the last node is the source.
#[derive(Clone)]
pub(crate) struct Graph {
    /// By node, where its arcs end.
    pub(super) arc_ends: Vec<u32>,
    pub(super) arcs: Vec<Arc>,
    pub(crate) placements: Vec<Placement>,
    /// The label of the first placement.
    pub(crate) first_placement: u32,
}

impl Graph {
    pub(crate) fn node_count(&self) -> usize {
        self.arc_ends.len()
    }

    pub(crate) fn arc_count(&self) -> usize {
        self.arcs.len()
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<u32>() * self.arc_ends.capacity()
            + size_of::<Arc>() * self.arcs.capacity()
            + size_of::<Placement>() * self.placements.capacity()
    }

    pub(crate) fn source(&self) -> usize {
        self.node_count() - 1
    }

    pub(super) fn span(&self, node: usize) -> std::ops::Range<usize> {
        self.arc_ends[node - 1] as usize..self.arc_ends[node] as usize
    }

    /// Of any node but the sink.
    pub(crate) fn arcs(&self, node: usize) -> &[Arc] {
        &self.arcs[self.span(node)]
    }

    /// The position in [`Self::placements`] of a place arc.
    pub(crate) fn placement_of(&self, arc: Arc) -> Option<usize> {
        arc.label.checked_sub(self.first_placement).map(|index| index as usize)
    }

    /// By node, each table's least sum on a path to the sink.
    pub(super) fn least_to_go<const N: usize>(&self, tables: &[Table; N]) -> Vec<[f64; N]> {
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

    /// No path has more of something.
    pub(crate) fn greatest(&self, value: impl Fn(&Placement) -> f64) -> f64 {
        let mut by_link: ByLink<f64> = [0.0; MOST_LINKS];
        for placement in &self.placements {
            by_link[placement.link] = greater(by_link[placement.link], value(placement));
        }
        by_link.iter().sum()
    }

    /// The table in which steps cost nothing.
    pub(super) fn table(&self, constant: f64, by_placement: impl Iterator<Item = f64>) -> Table {
        let steps = std::iter::repeat_n(0.0, self.first_placement as usize - 1);
        Table { constant, costs: [f64::INFINITY].into_iter().chain(steps).chain(by_placement).collect() }
    }

    /// The least sum of a path.
    pub(crate) fn least(&self, table: Table) -> f64 {
        table.constant + self.least_to_go(&[table])[self.source()][0]
    }
}

/// `f64::min` without its care for NaN, which costs time in the sweeps.
#[inline]
pub(crate) fn lesser(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

#[inline]
pub(crate) fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}
