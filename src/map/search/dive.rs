//! Depth-first branch and bound over the paths of a graph.
//!
//! Each chain is visited once: between placements the steps rise, and at one tile the operands do.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Chain, Goal, Orders};
use crate::budget::{Budget, Meter};
use crate::map::bound::Point;
use crate::map::graph::{Arc, Chart, Clock, Graph, Measure, Region, Role, SINK, Table, greater, lesser};
use crate::map::model::Dims;
use crate::workload::Layer;

/// Nodes times measures. Past it the weakest bounds on time are left out.
const MOST_TABLE_ENTRIES: usize = 24_000_000;
const MOST_REMEMBERED: usize = 4_000_000;
/// The multi-measure sweep covers this many entries in the time of one node.
const ENTRIES_PER_WORK: usize = 256;

/// All measures side by side: the limits, then energy, then the bounds on time.
pub(super) struct Tables {
    width: usize,
    limits: Vec<f64>,
    /// How many of the first limits are memories in which a level that is still to come needs room.
    fillable: usize,
    constants: Vec<f64>,
    /// By label and measure.
    costs: Vec<f64>,
    /// By node and measure, the least that is still to come.
    to_go: Vec<f64>,
}

impl Tables {
    /// `None` if the budget ran out.
    pub(super) fn new(chart: &Chart, graph: &Graph, clock: Clock, budget: &Budget) -> Option<Self> {
        let nest = &chart.nest;
        let mut measures = graph.measures(nest, clock);
        let loads = if clock == Clock::Latency { graph.least_loads(nest) } else { Vec::new() };
        let table = |measure: &Measure| graph.table(nest, *measure, &loads);
        let limit =
            |measure: &Measure| if let Role::AtMost(limit) = measure.role(nest) { Some(limit) } else { None };
        let limits = measures.iter().filter_map(limit).collect_vec();
        let width = measures.len().min((MOST_TABLE_ENTRIES / graph.node_count()).max(limits.len() + 2));
        if width < measures.len() {
            let strength = |Table { constant, costs }| constant + graph.least_to_go(&costs)[graph.source()];
            let rank = |measure: &Measure| {
                if budget.is_spent() { 0 } else { u64::MAX - strength(table(measure)) as u64 }
            };
            measures[limits.len() + 1..].sort_by_cached_key(rank);
        }
        let mut costs = vec![0.0; (graph.first_placement as usize + graph.placements.len()) * width];
        let mut constants = Vec::new();
        for (index, table) in measures[..width].iter().map(table).enumerate() {
            costs[index..].iter_mut().step_by(width).zip(table.costs).for_each(|(slot, cost)| *slot = cost);
            constants.push(table.constant);
            (!budget.is_spent()).then_some(())?;
        }
        let mut to_go = Vec::with_capacity(graph.node_count() * width);
        to_go.resize(width, 0.0);
        let (mut least, mut meter) = (vec![0.0; width], budget.meter());
        for node in 1..graph.node_count() {
            least.fill(f64::INFINITY);
            for &Arc { to, label } in graph.arcs(node) {
                let (cost, rest) =
                    (&costs[label as usize * width..][..width], &to_go[to as usize * width..][..width]);
                least
                    .iter_mut()
                    .zip(cost)
                    .zip(rest)
                    .for_each(|((least, cost), rest)| *least = lesser(*least, cost + rest));
            }
            to_go.extend_from_slice(&least);
            if node % ENTRIES_PER_WORK == 0 {
                meter.tick_by((width * graph.arc_count() / graph.node_count()) as u64).then_some(())?;
            }
        }
        let needs_room = nest.shapes[Layer::OUTPUT].bits.iter().all(|&bits| bits > 0.0);
        let fillable =
            measures.iter().filter(|measure| needs_room && matches!(measure, Measure::StoredBits(_))).count();
        Some(Self { width, limits, fillable, constants, costs, to_go })
    }

    /// The bounds for a path that has `so_far` at the node. `None` if it must break a limit.
    fn bounds(&self, so_far: &[f64], node: usize) -> Option<Point> {
        let mut totals =
            so_far.iter().zip(&self.to_go[node * self.width..]).map(|(so_far, to_go)| so_far + to_go);
        self.limits.iter().zip(&mut totals).all(|(&limit, total)| total <= limit).then_some(())?;
        Some(Point { energy: totals.next()?, time: totals.fold(0.0, greater) })
    }

    pub(super) fn root_bounds(&self, graph: &Graph) -> Option<Point> {
        self.bounds(&self.constants, graph.source())
    }
}

/// What the path so far allows next.
#[derive(Clone, Copy, Default)]
struct Trail {
    least_label: u32,
    least_operand: usize,
    /// The loop just above the last cut must be over none of these.
    barred: Dims,
    has_stepped: bool,
    has_first_loop: bool,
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
    children: Vec<(Point, Arc)>,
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
            if self.follow(trail, arc).is_some() {
                self.add(here, arc);
                let bounds = self
                    .tables
                    .bounds(&self.sums[here..], arc.to as usize)
                    .map(|bounds| bounds.raised_to(self.floor));
                self.children
                    .extend(bounds.filter(|&bounds| self.goal.admits(bounds)).map(|bounds| (bounds, arc)));
            }
        }
        let rank = |&(bounds, _): &(Point, Arc)| (self.goal.value(bounds), bounds.energy, bounds.time);
        self.children[first_child..]
            .sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        let goes_on = (first_child..self.children.len()).all(|child| {
            let (bounds, arc) = self.children[child];
            let Some(trail) = self.follow(trail, arc).filter(|_| self.goal.admits(bounds)) else {
                return true;
            };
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
        let costs = &self.tables.costs[arc.label as usize * width..];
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
        let site = &self.chart.nest.sites[self.graph.placements[placement].link];
        let is_merged = self.is_additive || !trail.has_stepped || trail.has_first_loop;
        let mut barred = if trail.has_stepped { Dims::default() } else { trail.barred };
        if site.depth > 0 || site.operand != Layer::OUTPUT {
            barred = barred.union(self.chart.nest.shapes[site.operand].irrelevant);
        }
        let after = Trail { least_operand: site.operand, barred, ..Trail::default() };
        (is_merged && site.operand >= trail.least_operand).then_some(after)
    }

    /// Whether an earlier arrival, whose paths have all been tried, was no worse in any measure.
    fn is_dominated(&mut self, node: u32, operand: usize, here: usize) -> bool {
        let (tables, sums) = (self.tables, &self.sums[here..]);
        if node as usize == SINK || self.remembered > MOST_REMEMBERED {
            return false;
        }
        // A memory that holds all that it ever will, and has room for it, is no concern.
        let is_filled = |measure| {
            measure < tables.fillable && tables.to_go[node as usize * tables.width + measure] == 0.0
        };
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
