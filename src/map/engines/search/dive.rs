//! Depth-first branch and bound over the paths of a graph.
//!
//! Each chain is visited once: between placements the steps rise, and at one tile the operands do.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::tables::Tables;
use crate::budget::{Budget, Meter};
use crate::map::bound::Point;
use crate::map::engines::chain::Chain;
use crate::map::engines::goal::{Goal, Region, TimeMeasure};
use crate::map::engines::graph::build::CaseLattice;
use crate::map::engines::graph::paths::{Arc, Graph, Placement, SINK};
use crate::map::engines::orders::Orders;
use crate::map::engines::switches;
use crate::map::model::buffered::{Line, Links};
use crate::map::model::tile::Dims;
use crate::map::problem::Timing;
use crate::workload::Layer;

/// Sums that dominance remembers, each arrival counting [`ARRIVAL_OVERHEAD`] more: 32 MiB.
const MOST_REMEMBERED: usize = 4_000_000;
const ARRIVAL_OVERHEAD: usize = 8;
/// An arrival is compared with the latest so many at its node.
const MOST_COMPARED: usize = 64;
/// Lines that one dive proposes for tables of their own.
const MOST_PROPOSED_LINES: usize = 4;

/// What the path so far allows next.
#[derive(Clone, Copy, Default)]
struct Prefix {
    least_label: u32,
    least_operand: usize,
    /// The loop just above the last cut must be over none of these.
    barred: Dims,
    has_stepped: bool,
    has_first_loop: bool,
    placed: Links,
    /// No path that starts so waits less for the ports.
    stall: f64,
}

/// How a chain's cost follows from its sums.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Costing {
    /// The sums are the cost, and merging a cut never raises them, so cuts need not be merged.
    Additive,
    /// The sums are the cost of a merged chain.
    Merged,
    /// The sums and the largest line are the cost of a merged chain.
    Buffered,
    /// The order between the cuts matters too.
    Zigzag,
}

/// Where and how a path arrived: the node, what it may do next, and whether it has a first loop.
type Arrival = (u32, u32, Dims, bool);

struct Dive<'a> {
    case: &'a CaseLattice<'a>,
    graph: &'a Graph,
    tables: &'a Tables,
    goal: &'a mut Goal,
    lower_bound: Point,
    meter: Meter<'a>,
    costing: Costing,
    uses_dominance: bool,
    uses_certain_stall: bool,
    /// The sums so far, by depth and column.
    sums: Vec<f64>,
    children: Vec<(Point, Arc, Prefix)>,
    chain: Chain,
    orders: Orders,
    /// The sums of earlier arrivals.
    arrivals: FxHashMap<Arrival, Vec<f64>>,
    remembered: usize,
    port_loads: Vec<f64>,
    /// How often each line without a table has been what ended a path.
    decisive_lines: FxHashMap<Line, u32>,
}

/// How a dive ended.
pub(super) struct Ending {
    /// If not, the budget ran out first.
    pub(super) is_done: bool,
    /// The lines that tables would have helped most.
    pub(super) proposed_lines: Vec<Line>,
}

/// Records all that the goal is after among the graph's paths, for which `lower_bound` holds.
pub(super) fn dive(
    case: &CaseLattice,
    graph: &Graph,
    tables: &Tables,
    lower_bound: Point,
    goal: &mut Goal,
    budget: &Budget,
) -> Ending {
    let costing = match (goal.time_measure(), case.nest.timing) {
        (TimeMeasure::Latency, Timing::Buffered) => Costing::Buffered,
        (TimeMeasure::Latency, Timing::Zigzag) => Costing::Zigzag,
        _ if case.nest.outputs_shrink() => Costing::Additive,
        _ => Costing::Merged,
    };
    let uses_certain_stall = budget.is_on(switches::CERTAIN_STALL);
    let is_decided_by_sums =
        costing != Costing::Zigzag && (costing != Costing::Buffered || uses_certain_stall);
    let mut dive = Dive {
        case,
        graph,
        tables,
        goal,
        lower_bound,
        meter: budget.meter(),
        costing,
        uses_dominance: is_decided_by_sums && budget.is_on(switches::DOMINANCE),
        uses_certain_stall,
        sums: tables.constants.clone(),
        children: Vec::new(),
        chain: Chain::default(),
        orders: Orders::default(),
        arrivals: FxHashMap::default(),
        remembered: 0,
        port_loads: Vec::new(),
        decisive_lines: FxHashMap::default(),
    };
    let is_done = dive.visit(graph.source(), Prefix::default());
    let by_use =
        dive.decisive_lines.into_iter().sorted_by_key(|&(line, count)| (std::cmp::Reverse(count), line));
    Ending { is_done, proposed_lines: by_use.map(|(line, _)| line).take(MOST_PROPOSED_LINES).collect() }
}

impl Dive<'_> {
    /// Says whether the budget held.
    fn visit(&mut self, node: usize, prefix: Prefix) -> bool {
        if !self.meter.tick() {
            return false;
        }
        if node == SINK {
            return self.finish();
        }
        let (first_child, here) = (self.children.len(), self.sums.len());
        self.sums.resize(here + self.tables.width, 0.0);
        self.add_children(node, prefix, here);
        let rank =
            |&(bounds, ..): &(Point, Arc, Prefix)| (self.goal.value(bounds), bounds.energy, bounds.time);
        self.children[first_child..]
            .sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        let mut has_budget = true;
        for child in first_child..self.children.len() {
            let (bounds, arc, next) = self.children[child];
            if !self.goal.admits(bounds) {
                continue;
            }
            self.add(here, arc);
            if let Some(placement) = self.graph.placement_of(arc) {
                self.chain.set(&self.graph.placements[placement]);
            }
            if self
                .arrival(prefix, arc, next)
                .is_some_and(|arrival| self.is_dominated(arrival, here, next.stall))
            {
                continue;
            }
            has_budget = self.visit(arc.to as usize, next);
            if !has_budget {
                break;
            }
        }
        self.children.truncate(first_child);
        self.sums.truncate(here);
        has_budget
    }

    fn add_children(&mut self, node: usize, prefix: Prefix, here: usize) {
        // Once the path steps on, no later link can rank before those that are placed.
        let ends_a_rank = self.costing == Costing::Buffered && self.uses_certain_stall && !prefix.has_stepped;
        let mut largest_line = None;
        for &arc in self.graph.arcs(node) {
            let Some(mut next) = self.follow(prefix, arc) else { continue };
            self.add(here, arc);
            let Some(mut bounds) = self.admitted_bounds(here, arc, next.stall) else { continue };
            if ends_a_rank && next.has_stepped {
                let (line, stall) = *largest_line.get_or_insert_with(|| {
                    self.case.nest.largest_line(&self.chain.links, prefix.placed, &mut self.port_loads)
                });
                if stall > next.stall {
                    next.stall = stall;
                    let Some(raised) = self.admitted_bounds(here, arc, stall) else {
                        *self.decisive_lines.entry(line).or_default() += 1;
                        continue;
                    };
                    bounds = raised;
                }
            }
            self.children.push((bounds, arc, next));
        }
    }

    /// The bounds of the path with the arc, if the goal may be after it.
    fn admitted_bounds(&self, here: usize, arc: Arc, stall: f64) -> Option<Point> {
        let bounds =
            self.tables.bounds(&self.sums[here..], arc.to as usize, stall)?.raised_to(self.lower_bound);
        self.goal.admits(bounds).then_some(bounds)
    }

    /// Costs the chain at hand. Says whether the budget held.
    fn finish(&mut self) -> bool {
        if self.costing == Costing::Zigzag {
            return self.orders.search(self.case, &self.chain, self.goal, &mut self.meter);
        }
        if self.costing == Costing::Buffered {
            let (line, stall) =
                self.case.nest.largest_line(&self.chain.links, Links::MAX, &mut self.port_loads);
            let sums = &self.sums[self.sums.len() - self.tables.width..];
            if !self.tables.bounds(sums, SINK, stall).is_some_and(|costs| self.goal.admits(costs)) {
                *self.decisive_lines.entry(line).or_default() += 1;
                return true;
            }
        }
        self.chain.offer(self.case, &[], self.goal);
        true
    }

    /// Sets the sums from position `here` to the parent's plus the arc's.
    fn add(&mut self, here: usize, arc: Arc) {
        let width = self.tables.width;
        let (parent, child) = self.sums[here - width..].split_at_mut(width);
        for ((child, parent), cost) in child.iter_mut().zip(parent).zip(self.tables.costs(arc)) {
            *child = *parent + cost;
        }
    }

    /// The prefix after the arc, if it may be taken.
    fn follow(&self, prefix: Prefix, arc: Arc) -> Option<Prefix> {
        let Some(placement) = self.graph.placement_of(arc) else {
            let dim = self.case.lattice.steps[arc.label as usize - 1].by.dim;
            let has_first_loop = prefix.has_first_loop || !prefix.barred.contains(dim);
            let after = Prefix {
                least_label: arc.label,
                least_operand: 0,
                has_stepped: true,
                has_first_loop,
                ..prefix
            };
            return (arc.label >= prefix.least_label).then_some(after);
        };
        let placement = &self.graph.placements[placement];
        let site = &self.case.nest.sites[placement.link];
        let is_merged = self.costing == Costing::Additive || !prefix.has_stepped || prefix.has_first_loop;
        let is_useless_copy =
            self.costing != Costing::Buffered && site.depth > 0 && placement.traffic.is_doubled;
        if !is_merged || is_useless_copy || site.operand < prefix.least_operand {
            return None;
        }
        let mut barred = if prefix.has_stepped { Dims::NONE } else { prefix.barred };
        if site.depth > 0 || site.operand != Layer::OUTPUT {
            barred = barred.union(self.case.nest.shapes[site.operand].irrelevant);
        }
        let is_stall_known = self.costing == Costing::Zigzag && self.uses_certain_stall;
        Some(Prefix {
            least_operand: site.operand,
            barred,
            placed: prefix.placed | 1 << placement.link,
            stall: if is_stall_known {
                prefix.stall.max(self.zigzag_stall(prefix.placed, placement))
            } else {
                prefix.stall
            },
            ..Prefix::default()
        })
    }

    /// A level that fills over half its memory has no second buffer if it ends in irrelevant loops,
    /// and it must if only those lie between an earlier cut and its own.
    fn zigzag_stall(&self, placed: Links, Placement { link, tile, traffic, .. }: &Placement) -> f64 {
        let (nest, tiles) = (&self.case.nest, &self.case.lattice.tiles);
        let site = &nest.sites[*link];
        let is_tight =
            site.depth > 0 && 2.0 * traffic.exact_bits > nest.sites[link - 1].memory.size_bits as f64;
        if !is_tight || (site.depth > 1 && self.chain.tiles[link - 1] == *tile) {
            return 0.0;
        }
        let starts_run = |&other: &usize| {
            let between = || tiles[self.chain.tiles[other].index()].differences(&tiles[tile.index()]);
            placed >> other & 1 == 1 && between().is_within(nest.shapes[site.operand].irrelevant)
        };
        let periods = (0..nest.sites.len()).filter(starts_run).map(|other| self.chain.links[other].period);
        let window = periods.fold(traffic.period, u64::min) as f64;
        let carried = site.flows.iter().filter(|flow| traffic.carries(flow));
        let needed = carried.map(|flow| traffic.needed_cycles[flow.slot]).fold(0.0, f64::max);
        (needed - window) * traffic.repeats()
    }

    /// Set where paths are compared: after a placement or, if cuts must be merged, after the step
    /// that follows one.
    fn arrival(&self, before: Prefix, arc: Arc, after: Prefix) -> Option<Arrival> {
        if !self.uses_dominance || arc.to as usize == SINK {
            return None;
        }
        if self.costing == Costing::Additive {
            return (!after.has_stepped).then_some((arc.to, after.least_operand as u32, Dims::NONE, true));
        }
        let barred = if after.has_first_loop { Dims::NONE } else { after.barred };
        (after.has_stepped && !before.has_stepped).then_some((
            arc.to,
            after.least_label,
            barred,
            after.has_first_loop,
        ))
    }

    /// Whether an earlier arrival, whose paths have all been tried, was no worse in any sum that
    /// decides a cost. Otherwise this one is remembered.
    fn is_dominated(&mut self, arrival: Arrival, here: usize, stall: f64) -> bool {
        let (tables, node) = (self.tables, arrival.0 as usize);
        let width = tables.decisive_width;
        let sums = &self.sums[here..here + width];
        let with_stall =
            |column: usize| sums[column] + if tables.leaves_out_stall(column) { stall } else { 0.0 };
        // A memory that holds all that it ever will, and has room for it, is no concern.
        let is_no_worse = |earlier: &[f64]| {
            (0..width).all(|column| earlier[column] <= with_stall(column) || tables.is_filled(column, node))
        };
        let earlier = self.arrivals.get(&arrival).map_or(&[][..], Vec::as_slice);
        if earlier.chunks_exact(width).rev().take(MOST_COMPARED).any(is_no_worse) {
            return true;
        }
        if self.remembered < MOST_REMEMBERED {
            self.remembered += width + if earlier.is_empty() { ARRIVAL_OVERHEAD } else { 0 };
            self.arrivals.entry(arrival).or_default().extend((0..width).map(with_stall));
        }
        false
    }
}
