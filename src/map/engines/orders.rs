//! Finds the best order of the loops between a chain's cuts, under ZigZag's timing.
//!
//! The order matters only through the runs of like loops at the outer end of each level, which
//! decide double buffering and the windows. So the walk goes from the outermost loop inwards,
//! skips ahead once every run has ended, and visits each state once.

use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::{Boundary, Chain};
use super::goal::{Goal, Region};
use super::graph::build::CaseLattice;
use super::graph::lattice::TileId;
use crate::budget::Meter;
use crate::map::model::nest::Nest;
use crate::map::model::tile::{ByLink, Dims, LinkId, Loop, MOST_LINKS};
use crate::map::model::zigzag::Runs;

/// Rounds of the fixed point in [`Walk::can_beat`].
const MOST_ROUNDS: usize = 12;
const MOST_STATES: usize = 1 << 20;
const MOST_STALLS: usize = 1 << 10;

/// Memory that the walks of one search share.
#[derive(Default)]
pub(crate) struct Orders {
    boundaries: Vec<Boundary>,
    waypoints: Vec<TileId>,
    seen: FxHashSet<Vec<u64>>,
    /// Most orders of a chain share their windows, and so their stall.
    stalls: FxHashMap<ByLink<u64>, f64>,
    /// What [`Walk::can_win`] said, by the bits of the stall and of the time to beat.
    verdicts: FxHashMap<[u64; 2], bool>,
}

/// By operand, the level whose run may still grow.
type Open = [Option<LinkId>; 3];

struct Walk<'a, 'm> {
    case: &'a CaseLattice<'a>,
    chain: &'a Chain,
    memory: &'a mut Orders,
    goal: &'a mut Goal,
    meter: &'a mut Meter<'m>,
    energy: f64,
    /// The levels whose runs can matter.
    tracked: ByLink<bool>,
    /// By level, the longest runs that it has the loops for.
    longest: ByLink<Runs>,
    runs: ByLink<Runs>,
    greatest_stall: f64,
}

impl Orders {
    /// Records every order of the chain that the goal is after. `false` if the budget ran out.
    pub(crate) fn search(
        &mut self,
        case: &CaseLattice,
        chain: &Chain,
        goal: &mut Goal,
        meter: &mut Meter,
    ) -> bool {
        let nest = &case.nest;
        chain.boundaries(case, &mut self.boundaries);
        let can_start =
            |pair: &[Boundary]| case.lattice.first_step(pair[0].tile, pair[1].tile, pair[0].barred).is_some();
        if !self.boundaries.windows(2).all(can_start) {
            return true;
        }
        let mut walk = Walk {
            case,
            chain,
            memory: self,
            goal,
            meter,
            energy: nest.energy(&chain.links),
            tracked: [false; MOST_LINKS],
            longest: [Runs::NONE; MOST_LINKS],
            runs: [Runs::NONE; MOST_LINKS],
            greatest_stall: 1e30,
        };
        let least_stall = walk.stall(&[true; MOST_LINKS], &walk.runs);
        if !walk.can_beat(walk.goal.time_to_beat(walk.energy), least_stall) {
            return true;
        }
        walk.choose_levels(least_stall);
        walk.memory.seen.clear();
        walk.memory.stalls.clear();
        walk.memory.verdicts.clear();
        walk.memory.waypoints.clear();
        walk.arrive(walk.memory.boundaries.len() - 1, [None; 3], least_stall)
    }
}

impl Walk<'_, '_> {
    fn nest(&self) -> &Nest<'_> {
        &self.case.nest
    }

    fn stall(&self, is_doubled: &ByLink<bool>, runs: &ByLink<Runs>) -> f64 {
        let (nest, links) = (self.nest(), &self.chain.links);
        nest.stall(links, &nest.windows(links, runs, is_doubled))
    }

    /// The stall of the runs so far.
    fn stall_so_far(&mut self, is_doubled: &ByLink<bool>) -> f64 {
        let (nest, links) = (&self.case.nest, &self.chain.links);
        if self.memory.stalls.len() >= MOST_STALLS {
            self.memory.stalls.clear();
            self.memory.verdicts.clear();
        }
        let windows = nest.windows(links, &self.runs, is_doubled);
        *self.memory.stalls.entry(windows).or_insert_with(|| nest.stall(links, &windows))
    }

    /// Whether an order that stalls at least this long can be of interest.
    fn can_win(&mut self, least_stall: f64) -> bool {
        let to_beat = self.goal.time_to_beat(self.energy);
        let key = [least_stall, to_beat].map(f64::to_bits);
        self.memory.verdicts.get(&key).copied().unwrap_or_else(|| {
            let verdict = self.can_beat(to_beat, least_stall);
            self.memory.verdicts.insert(key, verdict);
            verdict
        })
    }

    /// More stall leaves more time to hide loads in, and so can lower the latency if several ports
    /// are short of it.
    fn can_beat(&self, to_beat: f64, least_stall: f64) -> bool {
        let nest = self.nest();
        let loading = nest.loading(&self.chain.links, least_stall);
        if nest.zigzag_latency(least_stall, &loading) < to_beat {
            return true;
        }
        let mut greatest = self.greatest_stall;
        if loading.hiding_rate <= 1.0 {
            return false;
        }
        for _ in 0..MOST_ROUNDS {
            let unstalled = nest.zigzag_latency(0.0, &nest.loading(&self.chain.links, greatest));
            greatest = greatest.min(to_beat - unstalled);
            if greatest <= least_stall {
                return false;
            }
        }
        true
    }

    /// The tiles at a level's inner and outer end.
    fn span(&self, level: LinkId) -> [TileId; 2] {
        let site = &self.nest().sites[level];
        [
            if site.depth == 0 { TileId::EMPTY } else { self.chain.tiles[level] },
            if site.is_top { self.case.lattice.whole() } else { self.chain.tiles[level + 1] },
        ]
    }

    fn choose_levels(&mut self, least_stall: f64) {
        let (nest, links) = (&self.case.nest, &self.chain.links);
        for (level, site) in nest.sites.iter().enumerate() {
            let [inner, outer] = self.span(level).map(|tile| &self.case.lattice.tiles[tile.index()]);
            let product = |dims: Dims| dims.iter().map(|dim| outer.extent(dim) / inner.extent(dim)).product();
            let shape = &nest.shapes[site.operand];
            self.longest[level] =
                Runs { relevant: product(shape.relevant), irrelevant: product(shape.irrelevant) };
        }
        for levels in &nest.levels {
            let is_tight = levels.iter().map(|&level| nest.occupancy(links, level, 1)).sum::<f64>() > 0.5;
            let may_narrow =
                |&level: &LinkId| !nest.sites[level].is_top && self.longest[level].irrelevant > 1;
            if is_tight && levels.iter().any(may_narrow) {
                levels.iter().for_each(|&level| self.tracked[level] = true);
            }
        }
        self.greatest_stall = self.stall(&self.tracked.map(|is_tracked| !is_tracked), &self.longest);
        if self.greatest_stall <= least_stall {
            self.tracked.fill(false);
        }
    }

    /// The least stall of any order that starts, from the outside, as this one has down to `tile`.
    fn least_stall(&mut self, tile: TileId, open: Open) -> f64 {
        let nest = self.nest();
        let mut is_doubled = [true; MOST_LINKS];
        for levels in
            nest.levels.iter().filter(|levels| levels.iter().any(|&level| self.runs[level].irrelevant > 1))
        {
            let least_need = |&level: &LinkId| {
                let is_unknown =
                    self.span(level)[1] <= tile || open.contains(&Some(level)) || !self.tracked[level];
                let is_unknown = is_unknown && self.runs[level].irrelevant == 1;
                nest.occupancy(
                    &self.chain.links,
                    level,
                    if is_unknown { self.longest[level] } else { self.runs[level] }.relevant,
                )
            };
            let used: f64 = levels.iter().map(least_need).sum();
            levels
                .iter()
                .for_each(|level| is_doubled[*level] = used <= 0.5 || least_need(level) <= 1.0 - used);
        }
        self.stall_so_far(&is_doubled)
    }

    /// Goes on inwards from a boundary. Like the other steps of the walk, it says whether the budget held.
    fn arrive(&mut self, boundary: usize, mut open: Open, mut least_stall: f64) -> bool {
        let tile = self.memory.boundaries[boundary].tile;
        if boundary == 0 {
            self.finish();
            return true;
        }
        for (operand, shape) in self.case.nest.shapes.iter().enumerate() {
            for level in shape.links.clone().rev() {
                let [inner, outer] = self.span(level);
                if outer == tile {
                    open[operand] = Some(level).filter(|&level| self.tracked[level] && inner != outer);
                    if inner != outer {
                        break;
                    }
                }
            }
        }
        if self.runs.iter().any(|runs| runs.irrelevant > 1) {
            least_stall = self.least_stall(tile, open);
        }
        self.descend(boundary - 1, tile, open, least_stall)
    }

    /// Chooses the outermost loop of `tile` that lies above the boundary `inner_boundary`.
    fn descend(&mut self, inner_boundary: usize, tile: TileId, open: Open, least_stall: f64) -> bool {
        let (lattice, bottom) = (&self.case.lattice, self.memory.boundaries[inner_boundary]);
        if tile == bottom.tile {
            return self.arrive(inner_boundary, open, least_stall);
        }
        if lattice.first_step(bottom.tile, tile, bottom.barred).is_none()
            || !self.is_new(tile, open)
            || !self.can_win(least_stall)
        {
            return true;
        }
        if !self.meter.tick() {
            return false;
        }
        if open == [None; 3] {
            return self.arrive(inner_boundary, open, least_stall);
        }
        let shapes = &self.case.nest.shapes;
        let harmful =
            (0..3).filter(|&operand| open[operand].is_some()).map(|operand| shapes[operand].irrelevant);
        let harmful = harmful.fold(Dims::default(), Dims::union);
        let choices = |wanted| {
            lattice.below(tile, bottom.tile).filter(move |(each, _)| harmful.contains(each.dim) == wanted)
        };
        for (each, rest) in choices(false).chain(choices(true)) {
            let runs_before = open.map(|level| level.map(|level| (level, self.runs[level])));
            let still_open =
                [0, 1, 2].map(|operand| open[operand].filter(|&level| self.extend_run(level, each)));
            self.memory.waypoints.push(rest);
            let goes_on = self.descend(inner_boundary, rest, still_open, least_stall);
            self.memory.waypoints.pop();
            runs_before.into_iter().flatten().for_each(|(level, runs)| self.runs[level] = runs);
            if !goes_on || !self.can_win(least_stall) {
                return goes_on;
            }
        }
        true
    }

    /// Says whether the run goes on.
    fn extend_run(&mut self, level: LinkId, each: Loop) -> bool {
        let nest = &self.case.nest;
        let (site, runs) = (&nest.sites[level], &mut self.runs[level]);
        let shape = &nest.shapes[site.operand];
        // A relevant run only frees room, which is of no use to a level whose window is whole anyway.
        let has_neighbours = nest.levels[site.memory_index].len() > 1;
        if shape.irrelevant.contains(each.dim) && runs.relevant == 1 {
            runs.irrelevant *= each.size;
        } else if shape.relevant.contains(each.dim) && runs.irrelevant == 1 && has_neighbours {
            runs.relevant *= each.size;
        } else {
            return false;
        }
        true
    }

    fn is_new(&mut self, tile: TileId, open: Open) -> bool {
        if self.memory.waypoints.is_empty() || self.memory.seen.len() >= MOST_STATES {
            return true;
        }
        let place = open.iter().fold(u64::from(tile.0), |key, level| 2 * key + u64::from(level.is_some()));
        let runs = self.runs.iter().zip(self.tracked).filter(|(_, is_tracked)| *is_tracked);
        let runs =
            runs.map(|(runs, _)| if runs.relevant > 1 { 2 * runs.relevant } else { 2 * runs.irrelevant + 1 });
        self.memory.seen.insert(runs.chain([place]).collect())
    }

    fn finish(&mut self) {
        let (nest, links) = (&self.case.nest, &self.chain.links);
        let stall = self.stall_so_far(&nest.double_buffered(links, &self.runs));
        let time = nest.zigzag_latency(stall, &nest.loading(links, stall));
        if time < self.goal.time_to_beat(self.energy) {
            self.chain.offer(self.case, &self.memory.waypoints, self.goal);
        }
    }
}
