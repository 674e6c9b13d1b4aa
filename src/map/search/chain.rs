//! A tile for every link: all of a tiling but the order of the loops between its cuts.

use super::Goal;
use crate::map::bound::Point;
use crate::map::graph::{Chart, Placement, TileId};
use crate::map::model::{ByLink, Dims, Link, Loop, MOST_LINKS, Tiling};
use crate::workload::Layer;

#[derive(Clone, Copy, Default)]
pub(in crate::map) struct Chain {
    pub(super) tiles: ByLink<TileId>,
    pub(super) links: ByLink<Link>,
}

/// A tile at which something is cut, or an end of the order.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub(super) tile: TileId,
    /// A loop over one of these just above it would move a cut.
    pub(super) barred: Dims,
}

impl Chain {
    pub(in crate::map) fn set(&mut self, placement: &Placement) {
        (self.tiles[placement.link], self.links[placement.link]) = (placement.tile, placement.traffic);
    }

    /// From the empty tile to the whole.
    pub(super) fn stops(&self, chart: &Chart, stops: &mut Vec<Stop>) {
        stops.clear();
        stops.extend(chart.nest.sites.iter().zip(self.tiles).map(|(site, tile)| {
            let is_fixed = site.operand == Layer::OUTPUT && site.depth == 0;
            Stop {
                tile,
                barred: if is_fixed { Dims::default() } else { chart.nest.shapes[site.operand].irrelevant },
            }
        }));
        stops.push(Stop { tile: chart.lattice.whole(), barred: Dims::default() });
        stops.sort_unstable_by_key(|stop| stop.tile);
        stops.dedup_by(|later, earlier| {
            let is_same = later.tile == earlier.tile;
            if is_same {
                earlier.barred = earlier.barred.union(later.barred);
            }
            is_same
        });
    }

    /// A tiling whose order passes through the stops and the `waypoints`.
    pub(super) fn tiling(&self, chart: &Chart, waypoints: &[TileId]) -> Tiling {
        let mut stops = Vec::new();
        self.stops(chart, &mut stops);
        stops.extend(waypoints.iter().map(|&tile| Stop { tile, barred: Dims::default() }));
        stops.sort_by_key(|stop| stop.tile);
        stops.dedup_by_key(|stop| stop.tile);
        let mut tiling = Tiling::default();
        for pair in stops.windows(2) {
            chart.lattice.extend_order(&mut tiling.loops, pair[0].tile, pair[1].tile, pair[0].barred);
            for (link, site) in chart.nest.sites.iter().enumerate() {
                if site.depth > 0 && self.tiles[link] == pair[1].tile {
                    tiling.cuts[link] = tiling.loops.len();
                }
            }
        }
        if !chart.nest.outputs_shrink() {
            // Partial sums are the narrower here, so the output's cuts stay below the last loops that add to them.
            let output = &chart.nest.shapes[Layer::OUTPUT];
            for link in output.links.clone().skip(1) {
                let below = tiling.loops[..tiling.cuts[link]].iter().rev();
                tiling.cuts[link] -= below.take_while(|each| output.irrelevant.contains(each.dim)).count();
            }
        }
        tiling
    }

    /// Records the tiling through the `waypoints`, at the cost model's own figures, if it is valid.
    pub(in crate::map) fn offer(&self, chart: &Chart, waypoints: &[TileId], goal: &mut Goal) {
        let (nest, tiling) = (&chart.nest, self.tiling(chart, waypoints));
        if let Some(evaluation) = nest.evaluate_valid(&tiling) {
            let time = if goal.measures_roofline() {
                nest.roofline(&evaluation.links) as f64
            } else {
                evaluation.latency
            };
            goal.record(Point { energy: evaluation.energy, time }, || {
                nest.plan(&fused(tiling, chart.pinned))
            });
        }
    }
}

/// With neighbouring free loops of one dimension joined where no cut parts them, which changes no cost.
pub(in crate::map) fn fused(tiling: Tiling, [inner, outer]: [usize; 2]) -> Tiling {
    let free = inner + 1..tiling.loops.len().saturating_sub(outer);
    let mut joined = Tiling { loops: Vec::new(), cuts: [0; MOST_LINKS] };
    for (position, &each) in tiling.loops.iter().enumerate() {
        let may_join = free.contains(&position) && !tiling.cuts.contains(&position);
        match joined.loops.last_mut().filter(|last: &&mut Loop| may_join && last.dim == each.dim) {
            Some(last) => last.size *= each.size,
            None => joined.loops.push(each),
        }
        for link in (0..MOST_LINKS).filter(|&link| tiling.cuts[link] == position + 1) {
            joined.cuts[link] = joined.loops.len();
        }
    }
    joined
}
