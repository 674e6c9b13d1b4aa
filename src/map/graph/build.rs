//! Builds the graph of a case.

use itertools::iproduct;

use super::{Arc, Graph, Lattice, Placement, SINK, TileId};
use crate::budget::Budget;
use crate::map::factors::prime_loops;
use crate::map::model::{LinkId, Nest, Tile};
use crate::map::problem::Problem;
use crate::map::space::Case;
use crate::workload::Layer;

/// These two keep a graph under about half a gibibyte.
const MOST_TILES: f64 = 200_000.0;
const MOST_NODES: f64 = 13_000_000.0;
const MOST_ARCS: usize = 40_000_000;
const NONE: u32 = u32::MAX;
/// Sweeping this many arcs takes about as long as one node of the search.
pub(super) const ARCS_PER_WORK: usize = 64;

/// A case with its tiles.
pub(in crate::map) struct Chart<'a> {
    pub(in crate::map) nest: Nest<'a>,
    pub(in crate::map) lattice: Lattice,
    /// If not, the case had too many tiles, and some of its loops are fixed outermost.
    pub(in crate::map) is_whole: bool,
    /// How many loops at either end of an order must stay as they are.
    pub(in crate::map) pinned: [usize; 2],
}

/// How far an operand has come: twice its placed links, plus one if the level above the last of
/// them holds finished outputs.
type Progress = usize;

impl<'a> Chart<'a> {
    /// `None` if the budget ran out. The graph is `None` if nothing fits.
    pub(in crate::map) fn build(
        problem: &'a Problem,
        case: &Case,
        budget: &Budget,
    ) -> Option<(Self, Option<Graph>)> {
        let nest = Nest::new(problem, case.unrolling.clone());
        let states: usize = nest.shapes.iter().map(|shape| shape.links.len() + 1).product();
        let mut most_tiles = MOST_TILES.min(MOST_NODES / states as f64);
        let mut frame = case.frame.clone();
        loop {
            let mut primes = prime_loops(&frame.free(&nest.temporal));
            while Lattice::size(&primes) > most_tiles {
                let largest = (0..primes.len()).max_by_key(|&index| primes[index].size)?;
                frame.outer.insert(0, primes.remove(largest));
            }
            let lattice = Lattice::new(&nest.temporal, &frame);
            match Builder::new(&nest, &lattice, budget)?.connect(budget) {
                Err(Halt::Budget) => return None,
                Err(Halt::Size) => most_tiles = lattice.tiles.len() as f64 / 2.0,
                Ok(graph) => {
                    let pinned = [case.frame.inner.len(), case.frame.outer.len()];
                    return Some((
                        Self { nest, lattice, is_whole: frame.outer.len() == pinned[1], pinned },
                        graph,
                    ));
                }
            }
        }
    }
}

enum Halt {
    Budget,
    Size,
}

struct Builder<'a> {
    nest: &'a Nest<'a>,
    lattice: &'a Lattice,
    placements: Vec<Placement>,
    /// By tile and link, the placement if the level below holds partial sums, and if it does not.
    options: Vec<[u32; 2]>,
}

impl<'a> Builder<'a> {
    fn new(nest: &'a Nest<'a>, lattice: &'a Lattice, budget: &Budget) -> Option<Self> {
        let mut builder = Self { nest, lattice, placements: Vec::new(), options: Vec::new() };
        let mut meter = budget.meter();
        for tile in (0..lattice.tiles.len() as u32).map(TileId) {
            meter.tick().then_some(())?;
            let period = lattice.tiles[tile.index()].iterations();
            for link in 0..nest.sites.len() {
                let options =
                    if builder.may_cut(link, tile) { builder.place(link, tile, period) } else { [NONE; 2] };
                builder.options.push(options);
            }
        }
        Some(builder)
    }

    /// The cost model moves a cut past the irrelevant loops above it, so only such *merged* cuts are needed.
    fn may_cut(&self, link: LinkId, tile: TileId) -> bool {
        let site = &self.nest.sites[link];
        let irrelevant = self.nest.shapes[site.operand].irrelevant;
        if site.depth == 0 && site.operand == Layer::OUTPUT {
            return tile == TileId::EMPTY;
        }
        let whole = self.lattice.whole();
        (site.depth > 0 || self.lattice.tiles[tile.index()].differences(&Tile::EMPTY).is_within(irrelevant))
            && (tile == whole || self.lattice.first_step(tile, whole, irrelevant).is_some())
    }

    /// Whether the level holds narrower outputs when the link below it is at this tile. Wider ones
    /// can be avoided by a cut that is not merged, so those are left to the search's leaves.
    fn is_finished(&self, level: LinkId, tile: &Tile) -> bool {
        let site = &self.nest.sites[level];
        let [final_bits, partial_bits] = self.nest.shapes[site.operand].bits;
        final_bits < partial_bits
            && !site.always_stores_partials
            && self.nest.reduces_outside(&Tile::EMPTY)
            && !self.nest.reduces_outside(tile)
    }

    fn place(&mut self, link: LinkId, id: TileId, period: u64) -> [u32; 2] {
        let (nest, tile) = (self.nest, &self.lattice.tiles[id.index()]);
        let site = &nest.sites[link];
        let stored = |level: LinkId, tile: &Tile, is_finished: bool| {
            let bits = nest.stored_bits(level, tile, !is_finished && nest.reduces_outside(&Tile::EMPTY));
            (bits <= nest.capacity_bits(nest.sites[level].memory_index)).then_some(bits)
        };
        let above =
            if site.is_top { stored(link, &nest.temporal, self.is_finished(link, tile)) } else { Some(0.0) };
        let below = match site.depth {
            0 => [Some(0.0), None],
            _ => [
                stored(link - 1, tile, false),
                self.is_finished(link - 1, tile).then(|| stored(link - 1, tile, true)).flatten(),
            ],
        };
        let traffic =
            (above.is_some() && below != [None; 2]).then(|| nest.link(link, tile, period)).flatten();
        below.map(|below| match (traffic, below, above) {
            (Some(traffic), Some(below), Some(above)) => {
                self.placements.push(Placement { link, tile: id, traffic, stored_bits: [below, above] });
                self.placements.len() as u32 - 1
            }
            _ => NONE,
        })
    }

    /// The states of an operand that can be on a path at this tile, last first, each with its
    /// placement here and the state after that. `reachable` has the links that can still be placed.
    fn moves(&self, operand: usize, id: TileId, reachable: u32, moves: &mut Vec<(Progress, u32, Progress)>) {
        let (links, tile) = (&self.nest.shapes[operand].links, &self.lattice.tiles[id.index()]);
        moves.clear();
        moves.push((2 * links.len(), NONE, 0));
        for link in links.clone().rev().take_while(|link| reachable >> link & 1 == 1) {
            let (site, options) =
                (&self.nest.sites[link], self.options[id.index() * self.nest.sites.len() + link]);
            let next = 2 * (site.depth + 1) + usize::from(!site.is_top && self.is_finished(link, tile));
            if site.depth > 0 && self.is_finished(link - 1, tile) {
                moves.push((2 * site.depth + 1, options[1], next));
            }
            moves.push((2 * site.depth, options[0], next));
        }
    }

    /// Goes from the whole tile down, so that only nodes with a way to the sink are made.
    fn connect(self, budget: &Budget) -> Result<Option<Graph>, Halt> {
        let (lattice, link_count) = (self.lattice, self.nest.sites.len());
        let first_placement = 1 + lattice.steps.len() as u32;
        let mut graph =
            Graph { arc_ends: vec![0], arcs: Vec::new(), placements: Vec::new(), first_placement };
        // The inputs have no odd states.
        let [outputs, firsts, seconds] = [0, 1, 2].map(|operand| self.nest.shapes[operand].links.len());
        let state = |[output, first, second]: [Progress; 3]| {
            (output * (firsts + 1) + first / 2) * (seconds + 1) + second / 2
        };
        let last_state = state([2 * outputs, 2 * firsts, 2 * seconds]);
        let slot = |tile: TileId, state: usize| tile.index() * (last_state + 1) + state;
        // One more than the node, so that the table starts as untouched zero pages.
        let mut nodes = vec![0_u32; slot(lattice.whole(), last_state) + 1];
        let mut reachable = vec![0_u32; lattice.tiles.len()];
        let (mut moves, mut above) = ([Vec::new(), Vec::new(), Vec::new()], Vec::new());
        let mut meter = budget.meter();
        for tile in (0..=lattice.whole().0).rev().map(TileId) {
            above.clear();
            above.extend(lattice.above(tile));
            let is_here = |link: &LinkId| self.options[tile.index() * link_count + link] != [NONE; 2];
            let here = (0..link_count).filter(is_here).fold(0, |links, link| links | 1 << link);
            reachable[tile.index()] =
                above.iter().fold(here, |links, (_, larger)| links | reachable[larger.index()]);
            (0..3)
                .for_each(|operand| self.moves(operand, tile, reachable[tile.index()], &mut moves[operand]));
            nodes[slot(tile, last_state)] = SINK as u32 + 1;
            let arcs_before = graph.arcs.len();
            for (output, first, second) in iproduct!(&moves[0], &moves[1], &moves[2]).skip(1) {
                let progress = [output.0, first.0, second.0];
                let mut add = |target: u32, label: u32| {
                    graph.arcs.extend(target.checked_sub(1).map(|to| Arc { to, label }))
                };
                for (operand, &(_, placement, next)) in [output, first, second].into_iter().enumerate() {
                    if placement != NONE {
                        let mut after = progress;
                        after[operand] = next;
                        add(nodes[slot(tile, state(after))], first_placement + placement);
                    }
                }
                let state = state(progress);
                above.iter().for_each(|&(step, larger)| add(nodes[slot(larger, state)], 1 + step as u32));
                if graph.arcs.len() > graph.arc_ends[graph.source()] as usize {
                    graph.arc_ends.push(graph.arcs.len() as u32);
                    nodes[slot(tile, state)] = graph.arc_ends.len() as u32;
                }
            }
            if !meter.tick_by(((graph.arcs.len() - arcs_before) / ARCS_PER_WORK) as u64) {
                return Err(Halt::Budget);
            }
            if graph.arcs.len() > MOST_ARCS {
                return Err(Halt::Size);
            }
        }
        graph.placements = self.placements;
        Ok((nodes[slot(TileId::EMPTY, 0)] != 0).then_some(graph))
    }
}
