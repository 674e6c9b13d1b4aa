//! Depth-first branch and bound over the paths of a graph.
//!
//! Each chain is visited once: between placements the steps rise, and at one tile the operands do.

use rustc_hash::FxHashMap;

use super::tables::Tables;
use super::{Chain, Goal, Orders};
use crate::budget::{Budget, Meter};
use crate::map::bound::Point;
use crate::map::graph::{Arc, Chart, Clock, Graph, Placement, Region, SINK};
use crate::map::model::Dims;
use crate::workload::Layer;

const MOST_REMEMBERED: usize = 4_000_000;

/// What the path so far allows next.
#[derive(Clone, Copy, Default)]
struct Trail {
    least_label: u32,
    least_operand: usize,
    /// The loop just above the last cut must be over none of these.
    barred: Dims,
    has_stepped: bool,
    has_first_loop: bool,
    /// The links that are placed.
    placed: u32,
    /// No order of the loops so far stalls for less.
    stall: f64,
}

struct Dive<'a> {
    chart: &'a Chart<'a>,
    graph: &'a Graph,
    tables: &'a Tables,
    goal: &'a mut Goal,
    floor: Point,
    meter: Meter<'a>,
    /// The sums decide a chain's cost, so cuts need not be merged and arrivals can dominate.
    is_additive: bool,
    /// The sums so far, by depth and measure.
    sums: Vec<f64>,
    children: Vec<(Point, Arc, Trail)>,
    chain: Chain,
    orders: Orders,
    /// By node and operand just placed, the sums of earlier arrivals.
    arrivals: FxHashMap<(u32, u8), Vec<f64>>,
    remembered: usize,
}

/// Records all that the goal is after among the graph's paths, for which `floor` holds. `false` if
/// the budget ran out first.
pub(super) fn dive(
    chart: &Chart,
    graph: &Graph,
    tables: &Tables,
    floor: Point,
    goal: &mut Goal,
    budget: &Budget,
) -> bool {
    let mut dive = Dive {
        chart,
        graph,
        tables,
        is_additive: chart.nest.outputs_shrink() && goal.clock() != Clock::Latency,
        goal,
        floor,
        meter: budget.meter(),
        sums: tables.constants.clone(),
        children: Vec::new(),
        chain: Chain::default(),
        orders: Orders::default(),
        arrivals: FxHashMap::default(),
        remembered: 0,
    };
    dive.visit(graph.source(), Trail::default())
}

impl Dive<'_> {
    fn visit(&mut self, node: usize, trail: Trail) -> bool {
        if !self.meter.tick() {
            return false;
        }
        if node == SINK && self.is_additive {
            self.chain.offer(self.chart, &[], self.goal);
            return true;
        }
        if node == SINK {
            return self.orders.close(self.chart, &self.chain, self.goal, &mut self.meter);
        }
        let (first_child, here) = (self.children.len(), self.sums.len());
        self.sums.resize(here + self.tables.width, 0.0);
        for &arc in self.graph.arcs(node) {
            if let Some(trail) = self.follow(trail, arc) {
                self.add(here, arc);
                let bounds = self.tables.bounds(&self.sums[here..], arc.to as usize, trail.stall);
                let bounds = bounds
                    .map(|bounds| bounds.raised_to(self.floor))
                    .filter(|&bounds| self.goal.admits(bounds));
                self.children.extend(bounds.map(|bounds| (bounds, arc, trail)));
            }
        }
        let rank =
            |&(bounds, ..): &(Point, Arc, Trail)| (self.goal.value(bounds), bounds.energy, bounds.time);
        self.children[first_child..]
            .sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        let goes_on = (first_child..self.children.len()).all(|child| {
            let (bounds, arc, trail) = self.children[child];
            if !self.goal.admits(bounds) {
                return true;
            }
            self.add(here, arc);
            if let Some(placement) = self.graph.placement_of(arc) {
                if self.is_additive && self.is_dominated(arc.to, trail.least_operand, here) {
                    return true;
                }
                self.chain.set(&self.graph.placements[placement]);
            }
            self.visit(arc.to as usize, trail)
        });
        self.children.truncate(first_child);
        self.sums.truncate(here);
        goes_on
    }

    /// Sets the sums from position `here` to the parent's plus the arc's.
    fn add(&mut self, here: usize, arc: Arc) {
        let width = self.tables.width;
        let (parent, child) = self.sums[here - width..].split_at_mut(width);
        let costs = self.tables.costs(arc);
        child.iter_mut().zip(parent).zip(costs).for_each(|((child, parent), cost)| *child = *parent + cost);
    }

    /// The trail after the arc, if it may be taken.
    fn follow(&self, trail: Trail, arc: Arc) -> Option<Trail> {
        let Some(placement) = self.graph.placement_of(arc) else {
            let dim = self.chart.lattice.steps[arc.label as usize - 1].by.dim;
            let has_first_loop = trail.has_first_loop || !trail.barred.contains(dim);
            let after = Trail {
                least_label: arc.label,
                least_operand: 0,
                has_stepped: true,
                has_first_loop,
                ..trail
            };
            return (arc.label >= trail.least_label).then_some(after);
        };
        let placement = &self.graph.placements[placement];
        let site = &self.chart.nest.sites[placement.link];
        let is_merged = self.is_additive || !trail.has_stepped || trail.has_first_loop;
        (is_merged && site.operand >= trail.least_operand).then_some(())?;
        let mut barred = if trail.has_stepped { Dims::default() } else { trail.barred };
        if site.depth > 0 || site.operand != Layer::OUTPUT {
            barred = barred.union(self.chart.nest.shapes[site.operand].irrelevant);
        }
        Some(Trail {
            least_operand: site.operand,
            barred,
            placed: trail.placed | 1 << placement.link,
            stall: trail.stall.max(self.forced_stall(trail.placed, placement)),
            ..Trail::default()
        })
    }

    /// A level that fills over half its memory has no second buffer if it ends in irrelevant loops,
    /// and it must if only those lie between an earlier cut and its own.
    fn forced_stall(&self, placed: u32, Placement { link, tile, traffic, .. }: &Placement) -> f64 {
        let (nest, tiles) = (&self.chart.nest, &self.chart.lattice.tiles);
        let site = &nest.sites[*link];
        let is_tight =
            site.depth > 0 && 2.0 * traffic.exact_bits > nest.sites[link - 1].memory.size_bits as f64;
        if !is_tight
            || self.goal.clock() != Clock::Latency
            || (site.depth > 1 && self.chain.tiles[link - 1] == *tile)
        {
            return 0.0;
        }
        let starts_run = |&other: &usize| {
            let between = || tiles[self.chain.tiles[other].index()].differences(&tiles[tile.index()]);
            placed >> other & 1 == 1 && between().is_within(nest.shapes[site.operand].irrelevant)
        };
        let periods = (0..nest.sites.len()).filter(starts_run).map(|other| self.chain.links[other].period);
        let window = periods.fold(traffic.period, u64::min) as f64;
        let needed = site
            .flows
            .iter()
            .filter(|flow| traffic.carries(flow))
            .map(|flow| traffic.needed_cycles[flow.slot]);
        (needed.fold(0.0, f64::max) - window) * traffic.repeats()
    }

    /// Whether an earlier arrival, whose paths have all been tried, was no worse in any measure.
    fn is_dominated(&mut self, node: u32, operand: usize, here: usize) -> bool {
        let (tables, sums) = (self.tables, &self.sums[here..]);
        if node as usize == SINK || self.remembered > MOST_REMEMBERED {
            return false;
        }
        // A memory that holds all that it ever will, and has room for it, is no concern.
        let is_filled = |column| tables.is_filled(column, node as usize);
        let is_no_worse = |earlier: &[f64]| {
            (0..sums.len()).all(|measure| earlier[measure] <= sums[measure] || is_filled(measure))
        };
        let earlier = self.arrivals.entry((node, operand as u8)).or_default();
        if earlier.chunks_exact(tables.width).rev().any(is_no_worse) {
            return true;
        }
        earlier.extend_from_slice(sums);
        self.remembered += tables.width;
        false
    }
}
