//! A bound on energy for all of an unrolling's bypasses at once, at a part of a graph's cost.
//!
//! It is the shortest path over tiles and, for each operand, the memory that it has reached. A *hop*
//! takes an operand to a higher memory at the least energy that this link has under any of its
//! choices of skips. Pins, limits, and the sharing of a memory's room are left out.

use itertools::Itertools;

use super::graph::lattice::{Lattice, TileId};
use super::graph::paths::{ARCS_PER_WORK, lesser};
use crate::budget::Budget;
use crate::map::bound::nests_by_choice;
use crate::map::model::nest::Nest;
use crate::map::model::pins::Frame;
use crate::map::model::tile::{LinkId, Tile};
use crate::map::model::unrolling::Unrolling;
use crate::map::model::variant::Memories;
use crate::map::problem::Problem;
use crate::tolerance::map as tolerance;
use crate::workload::Layer;

/// Tiles times states, or times links. Past it there is no relaxation, which would take over 16 MiB.
const MOST_ENTRIES: f64 = 2e6;

/// A link, by the positions of its ends among all of the operand's memories, counted from 1. The
/// multipliers are 0.
#[derive(Clone)]
struct Hop {
    ends: [usize; 2],
    /// By tile; infinite where the link cannot be.
    energies: Vec<f64>,
}

pub(crate) struct Relaxation {
    lattice: Lattice,
    mac_energy: f64,
    /// By operand and choice of skips.
    hops: [Vec<Vec<Hop>>; 3],
}

impl Relaxation {
    /// `None` if it would be too large.
    pub(crate) fn new(
        problem: &Problem,
        unrolling: &Unrolling,
        sizes: Tile,
        choices: &[Vec<Memories>; 3],
        budget: &Budget,
    ) -> Option<Self> {
        let nests = nests_by_choice(problem, unrolling, sizes, choices);
        let states: usize = nests[0].shapes.iter().map(|shape| shape.links.len() + 1).product();
        let links = nests.len() * nests[0].sites.len();
        let tiles = Lattice::size(&Frame::default().free_primes(&nests[0].temporal));
        if tiles * states.max(links) as f64 > MOST_ENTRIES {
            return None;
        }
        budget.spend(tiles as u64 * nests.len() as u64);
        let lattice = Lattice::new(&nests[0].temporal, &Frame::default());
        let hops = [0, 1, 2].map(|operand| {
            let chain = problem
                .hardware
                .chain(problem.memory_operands[operand])
                .map(|(index, _)| index)
                .collect_vec();
            let hops_of = |nest: &Nest| {
                let position = |link: LinkId| {
                    1 + chain.partition_point(|&memory| memory < nest.sites[link].memory_index)
                };
                let hop = |link: LinkId| Hop {
                    ends: [if nest.sites[link].depth == 0 { 0 } else { position(link - 1) }, position(link)],
                    energies: lattice.tiles.iter().map(|tile| energy(nest, link, tile)).collect(),
                };
                nest.shapes[operand].links.clone().map(hop).collect()
            };
            nests[..choices[operand].len()].iter().map(hops_of).collect()
        });
        Some(Self { lattice, mac_energy: nests[0].mac_energy, hops })
    }

    /// The hops of one choice, or the cheapest of all between each two ends.
    fn open_hops(&self, operand: usize, chosen: Option<usize>) -> Vec<Hop> {
        if let Some(choice) = chosen {
            return self.hops[operand][choice].clone();
        }
        let mut open: Vec<Hop> = Vec::new();
        for hop in self.hops[operand].iter().flatten() {
            match open.iter_mut().find(|known| known.ends == hop.ends) {
                Some(known) => {
                    known
                        .energies
                        .iter_mut()
                        .zip(&hop.energies)
                        .for_each(|(own, &other)| *own = lesser(*own, other));
                }
                None => open.push(hop.clone()),
            }
        }
        open
    }

    /// `chosen` has, by operand, a position among its choices; `None` stands for any.
    pub(crate) fn least_energy(&self, chosen: [Option<usize>; 3], budget: &Budget) -> f64 {
        let mut hops = [0, 1, 2].map(|operand| self.open_hops(operand, chosen[operand]));
        let counts = hops.each_mut().map(|hops| number_ends(hops));
        let strides = [counts[1] * counts[2], counts[2], 1];
        let states: usize = counts.iter().product();
        let mut to_go = vec![f64::INFINITY; self.lattice.tiles.len() * states];
        if let Some(sink) = to_go.last_mut() {
            *sink = 0.0;
        }
        for tile in (0..=self.lattice.whole().0).rev().map(TileId) {
            let (here, larger) = to_go[tile.index() * states..].split_at_mut(states);
            for (_, above) in self.lattice.above(tile) {
                let there = &larger[(above.index() - tile.index() - 1) * states..][..states];
                here.iter_mut().zip(there).for_each(|(own, &other)| *own = lesser(*own, other));
            }
            // Hops of different operands at one tile commute, so the operands can go one by one.
            for ((hops, stride), count) in hops.iter().zip(strides).zip(counts) {
                for hop in hops.iter().filter(|hop| hop.energies[tile.index()].is_finite()) {
                    let ([from, to], energy) = (hop.ends.map(|end| end * stride), hop.energies[tile.index()]);
                    for block in here.chunks_exact_mut(count * stride) {
                        for offset in 0..stride {
                            block[from + offset] = lesser(block[from + offset], energy + block[to + offset]);
                        }
                    }
                }
            }
        }
        budget.spend((to_go.len() / ARCS_PER_WORK) as u64 + 1);
        (self.mac_energy + to_go[0]) * (1.0 - tolerance::SUM_ORDER)
    }
}

/// Numbers the ends in use from 0, puts the outermost hops first, and returns the number of ends.
fn number_ends(hops: &mut [Hop]) -> usize {
    let used = hops.iter().flat_map(|hop| hop.ends).sorted_unstable().dedup().collect_vec();
    for hop in hops.iter_mut() {
        hop.ends = hop.ends.map(|end| used.partition_point(|&other| other < end));
    }
    hops.sort_by_key(|hop| std::cmp::Reverse(hop.ends));
    used.len()
}

/// Infinite if the link cannot be at the tile, even with the memory below all to itself.
fn energy(nest: &Nest, link: LinkId, tile: &Tile) -> f64 {
    let site = &nest.sites[link];
    let can_be_here = match site.depth {
        0 if site.operand == Layer::OUTPUT => *tile == Tile::EMPTY,
        0 => tile.differences(&Tile::EMPTY).is_within(nest.shapes[site.operand].irrelevant),
        _ => {
            // The first level holds partial sums whenever there are any, and so does one below a partial link.
            let is_output = site.operand == Layer::OUTPUT;
            let may_reduce = is_output && nest.reduces_outside(&Tile::EMPTY);
            let must_reduce = may_reduce && (site.depth == 1 || nest.reduces_outside(tile));
            let fits = |later| {
                nest.stored_bits(link - 1, tile, later)
                    <= nest.capacity_bits(nest.sites[link - 1].memory_index)
            };
            fits(must_reduce) || (may_reduce != must_reduce && fits(may_reduce))
        }
    };
    let traffic = if can_be_here { nest.untimed_link(link, tile, tile.iterations()) } else { None };
    traffic.map_or(f64::INFINITY, |traffic| traffic.energy)
}
