//! A tile for every link: all of a tiling but the order of the loops between its cuts.

use super::goal::Goal;
use super::graph::build::CaseLattice;
use super::graph::lattice::TileId;
use super::graph::paths::Placement;
use crate::map::model::nest::Link;
use crate::map::model::tile::{ByLink, Dims};
use crate::map::model::tiling::Tiling;
use crate::workload::Layer;

#[derive(Clone, Copy, Default)]
pub(crate) struct Chain {
    pub(crate) tiles: ByLink<TileId>,
    pub(crate) links: ByLink<Link>,
}

/// A tile at which something is cut, or an end of the order.
#[derive(Clone, Copy)]
pub(crate) struct Boundary {
    pub(crate) tile: TileId,
    /// A loop over one of these just above it would move a cut.
    pub(crate) barred: Dims,
}

impl Chain {
    pub(crate) fn set(&mut self, placement: &Placement) {
        (self.tiles[placement.link], self.links[placement.link]) = (placement.tile, placement.traffic);
    }

    /// From the empty tile to the whole.
    pub(crate) fn boundaries(&self, case: &CaseLattice, boundaries: &mut Vec<Boundary>) {
        boundaries.clear();
        boundaries.extend(case.nest.sites.iter().zip(self.tiles).map(|(site, tile)| {
            let is_fixed = site.operand == Layer::OUTPUT && site.depth == 0;
            Boundary {
                tile,
                barred: if is_fixed { Dims::default() } else { case.nest.shapes[site.operand].irrelevant },
            }
        }));
        boundaries.push(Boundary { tile: case.lattice.whole(), barred: Dims::default() });
        boundaries.sort_unstable_by_key(|boundary| boundary.tile);
        boundaries.dedup_by(|later, earlier| {
            let is_same = later.tile == earlier.tile;
            if is_same {
                earlier.barred = earlier.barred.union(later.barred);
            }
            is_same
        });
    }

    /// A tiling whose order passes through the boundaries and the `waypoints`.
    pub(crate) fn tiling(&self, case: &CaseLattice, waypoints: &[TileId]) -> Tiling {
        let mut boundaries = Vec::new();
        self.boundaries(case, &mut boundaries);
        boundaries.extend(waypoints.iter().map(|&tile| Boundary { tile, barred: Dims::default() }));
        boundaries.sort_by_key(|boundary| boundary.tile);
        boundaries.dedup_by_key(|boundary| boundary.tile);
        let mut tiling = Tiling::default();
        for pair in boundaries.windows(2) {
            case.lattice.extend_order(&mut tiling.loops, pair[0].tile, pair[1].tile, pair[0].barred);
            for (link, site) in case.nest.sites.iter().enumerate() {
                if site.depth > 0 && self.tiles[link] == pair[1].tile {
                    tiling.cuts[link] = tiling.loops.len();
                }
            }
        }
        tiling
    }

    /// Records the tiling through the `waypoints`, at the cost model's own figures, if it is valid.
    pub(crate) fn offer(&self, case: &CaseLattice, waypoints: &[TileId], goal: &mut Goal) {
        let (nest, tiling) = (&case.nest, self.tiling(case, waypoints));
        if let Some(evaluation) = nest.evaluate_valid(&tiling) {
            goal.record(goal.point(nest, &evaluation), || nest.plan(&tiling.joined(case.pinned)));
        }
    }
}
