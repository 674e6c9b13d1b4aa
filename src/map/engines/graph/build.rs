//! Builds the graph of a case.

use itertools::iproduct;

use super::lattice::{Lattice, TileId};
use super::paths::{ARCS_PER_WORK, Arc, Graph, Placement, SINK};
use crate::budget::Budget;
use crate::map::engines::space::Case;
use crate::map::model::buffered::Line;
use crate::map::model::nest::Nest;
use crate::map::model::tile::{Dims, LinkId, Tile};
use crate::map::problem::{Objective, Problem, Timing};
use crate::table_memory::{self, Lease};
use crate::workload::Layer;

/// These keep a graph under about half a gibibyte.
const MOST_TILES: f64 = 200_000.0;
const MOST_NODES: f64 = 13_000_000.0;
const MOST_ARCS: usize = 40_000_000;
/// What a search of a graph may take for each node that it could have, and for each tile and link:
/// the graph, a pruned copy, and the tables of a dive.
const BYTES_PER_NODE: f64 = 160.0;
const BYTES_PER_CUT: f64 = 400.0;
const NONE: u32 = u32::MAX;

/// A case with its tiles.
pub(crate) struct CaseLattice<'a> {
    pub(crate) nest: Nest<'a>,
    pub(crate) lattice: Lattice,
    /// If not, the case had too many tiles, and some of its loops are fixed outermost.
    pub(crate) is_whole: bool,
    /// How many loops at either end of an order must stay as they are.
    pub(crate) pinned: [usize; 2],
    /// Lines of the buffered timing that have been seen to matter, beyond each port's last.
    pub(crate) learned_lines: Vec<Line>,
}

/// How far an operand has come: twice its placed links, plus one if the level above the last of
/// them holds finished outputs.
type OperandState = usize;

fn state_count(nest: &Nest) -> f64 {
    nest.shapes.iter().map(|shape| shape.links.len() as f64 + 1.0).product()
}

/// Waits until the tables of all threads leave room to build and search the graph of a case.
/// `None` if the time ran out first.
pub(crate) fn lease_for(nest: &Nest, case: &Case, budget: &Budget) -> Option<Lease> {
    let tiles = Lattice::size(&case.frame.free_primes(&nest.temporal));
    let bytes = tiles * (state_count(nest) * BYTES_PER_NODE + nest.sites.len() as f64 * BYTES_PER_CUT);
    table_memory::lease(bytes as usize, || budget.is_out_of_time())
}

impl<'a> CaseLattice<'a> {
    /// `None` if the budget ran out. The graph is `None` if nothing fits.
    pub(crate) fn build(nest: Nest<'a>, case: &Case, budget: &Budget) -> Option<(Self, Option<Graph>)> {
        let scale = table_memory::share_of_usual();
        let mut most_tiles = scale * MOST_TILES.min(MOST_NODES / state_count(&nest));
        let mut frame = case.frame.clone();
        loop {
            let mut primes = frame.free_primes(&nest.temporal);
            while Lattice::size(&primes) > most_tiles.max(1.0) {
                let largest = (0..primes.len()).max_by_key(|&index| primes[index].size)?;
                frame.outer.insert(0, primes.remove(largest));
            }
            let lattice = Lattice::new(&nest.temporal, &frame);
            match Builder::new(&nest, &lattice, budget)?.connect((scale * MOST_ARCS as f64) as usize, budget)
            {
                Err(Halt::Budget) => return None,
                Err(Halt::Size) => most_tiles = lattice.tiles.len() as f64 / 2.0,
                Ok(graph) => {
                    let (pinned, is_whole) = (case.frame.lengths(), frame.lengths() == case.frame.lengths());
                    return Some((
                        Self { nest, lattice, is_whole, pinned, learned_lines: Vec::new() },
                        graph,
                    ));
                }
            }
        }
    }

    /// [`Self::build`], once there is room for it.
    pub(crate) fn lease_and_build(
        problem: &'a Problem,
        case: &Case,
        budget: &Budget,
    ) -> Option<(Self, Option<Graph>, Lease)> {
        let nest = case.layout.nest(problem);
        let lease = lease_for(&nest, case, budget)?;
        Self::build(nest, case, budget).map(|(lattice, graph)| (lattice, graph, lease))
    }
}

enum Halt {
    Budget,
    Size,
}

/// A link's placements at one tile, without and with a second copy of the tile.
type Placements = [u32; 2];

/// An operand's state at a tile, with its placements there and its state after them.
struct Move {
    from: OperandState,
    placements: Placements,
    to: OperandState,
}

struct Builder<'a> {
    nest: &'a Nest<'a>,
    lattice: &'a Lattice,
    placements: Vec<Placement>,
    /// By tile and link, the placements if the level below holds partial sums, and if it does not.
    options: Vec<[Placements; 2]>,
}

impl<'a> Builder<'a> {
    const NO_OPTIONS: [Placements; 2] = [[NONE; 2]; 2];

    fn new(nest: &'a Nest<'a>, lattice: &'a Lattice, budget: &Budget) -> Option<Self> {
        let options = Vec::with_capacity(lattice.tiles.len() * nest.sites.len());
        let mut builder = Self { nest, lattice, placements: Vec::new(), options };
        let mut meter = budget.meter();
        for tile in (0..lattice.tiles.len() as u32).map(TileId) {
            if !meter.tick() {
                return None;
            }
            let period = lattice.tiles[tile.index()].iterations();
            for link in 0..nest.sites.len() {
                let options = if builder.may_cut(link, tile) {
                    builder.place(link, tile, period)
                } else {
                    Self::NO_OPTIONS
                };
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

    /// Whether the level holds finished outputs, of another width than partial sums, when the link
    /// below it is at this tile.
    fn is_finished(&self, level: LinkId, tile: &Tile) -> bool {
        let (nest, site) = (self.nest, &self.nest.sites[level]);
        site.operand == Layer::OUTPUT
            && site.depth > 0
            && nest.stored_width(level, nest.reduces_outside(tile))
                != nest.stored_width(level, nest.reduces_outside(&Tile::EMPTY))
    }

    fn place(&mut self, link: LinkId, id: TileId, period: u64) -> [Placements; 2] {
        let (nest, tile) = (self.nest, &self.lattice.tiles[id.index()]);
        let site = &nest.sites[link];
        let room = |level: LinkId| nest.capacity_bits(nest.sites[level].memory_index);
        let stored = |level: LinkId, tile: &Tile, is_finished: bool| {
            let is_reduced_later =
                !is_finished && site.operand == Layer::OUTPUT && nest.reduces_outside(&Tile::EMPTY);
            Some(nest.stored_and_copy_bits(level, tile, is_reduced_later))
                .filter(|&[bits, _]| bits <= room(level))
        };
        let below = match site.depth {
            0 => [Some([0.0; 2]), None],
            _ if self.is_finished(link - 1, tile) => {
                [false, true].map(|is_finished| stored(link - 1, tile, is_finished))
            }
            _ => [stored(link - 1, tile, false), None],
        };
        if below == [None; 2] {
            return Self::NO_OPTIONS;
        }
        let above = if site.is_top {
            stored(link, &nest.temporal, self.is_finished(link, tile))
        } else {
            Some([0.0; 2])
        };
        let (Some([above, _]), Some(traffic)) = (above, nest.link(link, tile, period)) else {
            return Self::NO_OPTIONS;
        };
        // The roofline knows nothing of second copies, and only a link that halts gains by one.
        let may_double = nest.timing == Timing::Buffered
            && nest.problem.objective != Objective::Roofline
            && traffic.halt_cycles > 0.0;
        below.map(|below| {
            let Some([bits, copy_bits]) = below else { return [NONE; 2] };
            let mut add = |traffic, bits| {
                self.placements.push(Placement { link, tile: id, traffic, stored_bits: [bits, above] });
                self.placements.len() as u32 - 1
            };
            let single = add(traffic, bits);
            let fits_twice = may_double && bits + copy_bits <= room(link - 1);
            [single, if fits_twice { add(traffic.doubled(), bits + copy_bits) } else { NONE }]
        })
    }

    /// The states of an operand that can be on a path at this tile, last first. `reachable` has the
    /// links that can still be placed.
    fn moves(&self, operand: usize, id: TileId, reachable: u32, moves: &mut Vec<Move>) {
        let (links, tile) = (&self.nest.shapes[operand].links, &self.lattice.tiles[id.index()]);
        moves.clear();
        moves.push(Move { from: 2 * links.len(), placements: [NONE; 2], to: 0 });
        for link in links.clone().rev().take_while(|link| reachable >> link & 1 == 1) {
            let site = &self.nest.sites[link];
            let [if_partial, if_finished] = self.options[id.index() * self.nest.sites.len() + link];
            let to = 2 * (site.depth + 1) + usize::from(!site.is_top && self.is_finished(link, tile));
            if site.depth > 0 && self.is_finished(link - 1, tile) {
                moves.push(Move { from: 2 * site.depth + 1, placements: if_finished, to });
            }
            moves.push(Move { from: 2 * site.depth, placements: if_partial, to });
        }
    }

    /// The dimensions that a step may take in these states. In an even mapping, once an operand has
    /// left a shared memory, only loops that are irrelevant to those still in it may follow.
    fn open_dims(&self, states: [OperandState; 3]) -> Dims {
        let mut open = Dims::ALL;
        for levels in self.nest.levels.iter().filter(|_| self.nest.problem.even) {
            let leaving = || levels.iter().map(|&level| &self.nest.sites[level]).filter(|site| !site.is_top);
            let has_left = |operand: usize, depth: usize| states[operand] / 2 >= depth + 2;
            if leaving().any(|site| has_left(site.operand, site.depth)) {
                for site in leaving().filter(|site| !has_left(site.operand, site.depth)) {
                    open = open.intersection(self.nest.shapes[site.operand].irrelevant);
                }
            }
        }
        open
    }

    /// Goes from the whole tile down, so that only nodes with a way to the sink are made.
    fn connect(self, most_arcs: usize, budget: &Budget) -> Result<Option<Graph>, Halt> {
        let (lattice, link_count) = (self.lattice, self.nest.sites.len());
        let first_placement = 1 + lattice.steps.len() as u32;
        let mut graph =
            Graph { arc_ends: vec![0], arcs: Vec::new(), placements: Vec::new(), first_placement };
        // The inputs have no odd states.
        let [outputs, firsts, seconds] = [0, 1, 2].map(|operand| self.nest.shapes[operand].links.len());
        let state = |[output, first, second]: [OperandState; 3]| {
            (output * (firsts + 1) + first / 2) * (seconds + 1) + second / 2
        };
        let last_state = state([2 * outputs, 2 * firsts, 2 * seconds]);
        let all_states = iproduct!(0..=2 * outputs, 0..=firsts, 0..=seconds);
        let open_dims: Vec<Dims> = all_states
            .map(|(output, first, second)| self.open_dims([output, 2 * first, 2 * second]))
            .collect();
        let slot = |tile: TileId, state: usize| tile.index() * (last_state + 1) + state;
        // One more than the node, so that the table starts as untouched zero pages.
        let mut nodes = vec![0_u32; slot(lattice.whole(), last_state) + 1];
        let mut reachable = vec![0_u32; lattice.tiles.len()];
        let (mut moves, mut above) = ([Vec::new(), Vec::new(), Vec::new()], Vec::new());
        let mut meter = budget.meter();
        for tile in (0..=lattice.whole().0).rev().map(TileId) {
            above.clear();
            above
                .extend(lattice.above(tile).map(|(step, larger)| (step, lattice.steps[step].by.dim, larger)));
            let is_here = |link: &LinkId| self.options[tile.index() * link_count + link] != Self::NO_OPTIONS;
            let here = (0..link_count).filter(is_here).fold(0, |links, link| links | 1 << link);
            reachable[tile.index()] =
                above.iter().fold(here, |links, (.., larger)| links | reachable[larger.index()]);
            for (operand, moves) in moves.iter_mut().enumerate() {
                self.moves(operand, tile, reachable[tile.index()], moves);
            }
            nodes[slot(tile, last_state)] = SINK as u32 + 1;
            let arcs_before = graph.arcs.len();
            for (output, first, second) in iproduct!(&moves[0], &moves[1], &moves[2]).skip(1) {
                let states = [output.from, first.from, second.from];
                let mut add = |target: u32, label: u32| {
                    if target != 0 {
                        graph.arcs.push(Arc { to: target - 1, label });
                    }
                };
                for (operand, Move { placements, to, .. }) in [output, first, second].into_iter().enumerate()
                {
                    let mut after = states;
                    after[operand] = *to;
                    for &placement in placements.iter().take_while(|&&placement| placement != NONE) {
                        add(nodes[slot(tile, state(after))], first_placement + placement);
                    }
                }
                let state = state(states);
                for &(step, _, larger) in above.iter().filter(|&&(_, dim, _)| open_dims[state].contains(dim))
                {
                    add(nodes[slot(larger, state)], 1 + step as u32);
                }
                if graph.arcs.len() > graph.arc_ends[graph.source()] as usize {
                    graph.arc_ends.push(graph.arcs.len() as u32);
                    nodes[slot(tile, state)] = graph.arc_ends.len() as u32;
                }
            }
            if !meter.tick_by(((graph.arcs.len() - arcs_before) / ARCS_PER_WORK) as u64) {
                return Err(Halt::Budget);
            }
            if graph.arcs.len() > most_arcs {
                return Err(Halt::Size);
            }
        }
        graph.placements = self.placements;
        // Room that is reserved and never used still counts against a limit on the address space.
        graph.arcs.shrink_to_fit();
        graph.placements.shrink_to_fit();
        Ok((nodes[slot(TileId::EMPTY, 0)] != 0).then_some(graph))
    }
}
