//! A graph in which each mapping with merged cuts is a path, with bounds on the sums from each node on.

use rustc_hash::FxHashMap;

use super::incumbent::Incumbent;
use super::nest::Nest;
use super::placements::may_precede;
use super::problem::OUTPUT;
use super::shape::Role;
use super::sums::{MOST_CELLS, Sums};
use super::tiles::Tiles;
use crate::budget::Budget;
use crate::finding::{Checked, Fault};

const MOST_ARCS: usize = 1 << 23;
/// Every path ends here.
pub(super) const SINK: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    tile: u32,
    /// By operand, how many of its links are placed, and whether the last of them is at this tile.
    placed: [u8; 3],
    is_cut_here: [bool; 3],
    /// Whether sums are unfinished at the output's last link.
    is_unfinished: bool,
}

/// It adds a loop to the tile, or places a link there.
#[derive(Clone, Copy)]
pub(super) struct Arc {
    from: u32,
    pub(super) to: u32,
    /// A link, and the position of its placement.
    pub(super) places: Option<(u8, u32)>,
}

/// Arcs lead to lower numbers, and are sorted by their start. The highest node is the source.
pub(super) struct Graph {
    arcs: Vec<Arc>,
    pub(super) nodes: usize,
    /// By node, where its arcs start, and the least sums on its paths to the sink.
    starts: Vec<usize>,
    to_go: Vec<f64>,
    width: usize,
}

struct Builder<'a> {
    nest: &'a Nest<'a>,
    tiles: &'a Tiles,
    sums: &'a Sums,
    budget: &'a Budget,
    /// By operand, the position of its link 0 among all links.
    first_links: [usize; 3],
    /// By link and tile, whether it has a placement at that tile or a larger one.
    is_ahead: Vec<Vec<bool>>,
    /// The exits of the memories that their operands must leave together.
    even_exits: Vec<Vec<(usize, usize)>>,
    /// `None` for a node without a path to the sink.
    numbers: FxHashMap<Node, Option<u32>>,
    arcs: Vec<Arc>,
    nodes: usize,
}

impl Builder<'_> {
    fn may_step(&self, node: Node, dim: usize, next: usize) -> bool {
        let placed = node.placed.map(usize::from);
        let keeps_operand = |operand: usize| {
            let mut left = placed[operand]..self.nest.depth(operand);
            (!node.is_cut_here[operand] || may_precede(self.nest, operand, placed[operand] - 1, dim))
                && left.all(|index| self.is_ahead[self.first_links[operand] + index][next])
        };
        let stays_even = |exits: &Vec<(usize, usize)>| {
            let has_left = |&(operand, link): &(usize, usize)| placed[operand] > link;
            !exits.iter().any(has_left)
                || exits.iter().all(|exit| has_left(exit) || self.nest.role(exit.0, dim) == Role::Irrelevant)
        };
        (0..3).all(keeps_operand) && self.even_exits.iter().all(stays_even)
    }

    /// Numbers a node after all that it leads to.
    fn number(&mut self, node: Node) -> Checked<Option<u32>> {
        let (tile, placed) = (node.tile as usize, node.placed.map(usize::from));
        if tile + 1 == self.tiles.count() && (0..3).all(|operand| placed[operand] == self.nest.depth(operand))
        {
            return Ok(Some(SINK));
        }
        if let Some(&number) = self.numbers.get(&node) {
            return Ok(number);
        }
        self.budget.spend(16)?;
        let (sums, tiles, mut arcs) = (self.sums, self.tiles, Vec::new());
        for &(step, next) in tiles.steps(tile) {
            if self.may_step(node, step.dim, next) {
                let to = self.number(Node { tile: next as u32, is_cut_here: [false; 3], ..node })?;
                arcs.extend(to.map(|to| (to, None)));
            }
        }
        for operand in 0..3 {
            // Links at one tile are placed in the order of their ranks.
            let is_next = |other: usize| {
                !node.is_cut_here[other] || (placed[other] - 1, other) < (placed[operand], operand)
            };
            if placed[operand] == self.nest.depth(operand) || !(0..3).all(is_next) {
                continue;
            }
            let link = self.first_links[operand] + placed[operand];
            let first = sums.links[link].partition_point(|each| each.tile < tile);
            for (index, each) in
                sums.links[link].iter().enumerate().skip(first).take_while(|(_, each)| each.tile == tile)
            {
                let mut next = node;
                next.placed[operand] += 1;
                next.is_cut_here[operand] = true;
                if operand == OUTPUT {
                    next.is_unfinished =
                        each.is_unfinished[1] && placed[OUTPUT] + 1 < self.nest.depth(OUTPUT);
                }
                if operand != OUTPUT || each.is_unfinished[0] == node.is_unfinished {
                    arcs.extend(self.number(next)?.map(|to| (to, Some((link as u8, index as u32)))));
                }
            }
        }
        let number = (!arcs.is_empty()).then_some(self.nodes as u32);
        self.arcs.extend(arcs.into_iter().map(|(to, places)| Arc { from: self.nodes as u32, to, places }));
        self.nodes += usize::from(number.is_some());
        self.numbers.insert(node, number);
        if self.arcs.len().max(2 * self.numbers.len()) > MOST_ARCS || self.nodes * sums.width() > MOST_CELLS {
            return Err(Fault::too_large("the graph of tiles"));
        }
        Ok(number)
    }
}

impl Graph {
    pub(super) fn new(nest: &Nest, tiles: &Tiles, sums: &Sums, budget: &Budget) -> Checked<Self> {
        let is_ahead = sums.links.iter().map(|placements| {
            let mut is_ahead = vec![false; tiles.count()];
            placements.iter().for_each(|each| is_ahead[each.tile] = true);
            for tile in (0..tiles.count()).rev() {
                is_ahead[tile] = is_ahead[tile] || tiles.steps(tile).iter().any(|&(_, next)| is_ahead[next]);
            }
            is_ahead
        });
        let mut builder = Builder {
            nest,
            tiles,
            sums,
            budget,
            first_links: [0, nest.depth(0), nest.depth(0) + nest.depth(1)],
            is_ahead: is_ahead.collect(),
            even_exits: nest.machine.exits().filter(|_| nest.machine.problem.even).collect(),
            numbers: FxHashMap::default(),
            arcs: Vec::new(),
            nodes: 1,
        };
        builder.number(Node { tile: 0, placed: [0; 3], is_cut_here: [false; 3], is_unfinished: false })?;
        Ok(Self {
            arcs: builder.arcs,
            nodes: builder.nodes,
            starts: Vec::new(),
            to_go: Vec::new(),
            width: sums.width(),
        })
    }

    pub(super) fn source(&self) -> u32 {
        self.nodes as u32 - 1
    }

    pub(super) fn size(&self) -> usize {
        self.arcs.len()
    }

    pub(super) fn arcs(&self, node: u32) -> &[Arc] {
        &self.arcs[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    pub(super) fn to_go(&self, node: u32) -> &[f64] {
        &self.to_go[node as usize * self.width..][..self.width]
    }

    /// Drops the arcs on no open path until few go, and renews the bounds. Returns whether any are left.
    pub(super) fn narrow(&mut self, sums: &Sums, incumbent: &Incumbent, budget: &Budget) -> Checked<bool> {
        let width = self.width;
        let span = |node: u32| node as usize * width..(node as usize + 1) * width;
        let lower = |least: &mut [f64], sums: &[f64]| {
            least.iter_mut().zip(sums).for_each(|(least, &sum)| *least = sum.min(*least))
        };
        let row = |arc: &Arc| arc.places.map(|(link, index)| sums.row(link.into(), index as usize));
        let mut along = vec![0.0; width];
        while !self.arcs.is_empty() {
            budget.spend(self.arcs.len() * (2 + width / 4))?;
            self.to_go = vec![f64::INFINITY; self.nodes * width];
            self.to_go[span(SINK)].fill(0.0);
            for arc in &self.arcs {
                along.copy_from_slice(&self.to_go[span(arc.to)]);
                row(arc).inspect(|row| sums.prepend(&mut along, row));
                lower(&mut self.to_go[span(arc.from)], &along);
            }
            let mut so_far = vec![f64::INFINITY; self.nodes * width];
            so_far[span(self.source())].copy_from_slice(&sums.start);
            let mut kept = Vec::new();
            for arc in self.arcs.iter().rev() {
                along.copy_from_slice(&so_far[span(arc.from)]);
                row(arc).inspect(|row| sums.append(&mut along, row));
                if sums.is_open(&along, self.to_go(arc.to), incumbent) {
                    lower(&mut so_far[span(arc.to)], &along);
                    kept.push(*arc);
                }
            }
            kept.reverse();
            let few_went = kept.len() * 10 > self.arcs.len() * 9;
            self.arcs = kept;
            if few_went {
                self.starts = (0..=self.nodes as u32)
                    .map(|node| self.arcs.partition_point(|arc| arc.from < node))
                    .collect();
                return Ok(true);
            }
        }
        Ok(false)
    }
}
