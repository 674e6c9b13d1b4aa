//! All measures of a graph side by side, with the least that is still to come at each node.

use itertools::Itertools;

use crate::budget::Budget;
use crate::map::bound::Point;
use crate::map::engines::goal::TimeMeasure;
use crate::map::engines::graph::build::CaseLattice;
use crate::map::engines::graph::measure::{Measure, Role};
use crate::map::engines::graph::paths::{Arc, Graph, greater, lesser};
use crate::map::model::buffered::{Line, Rank};
use crate::table_memory;
use crate::workload::Layer;

/// Nodes times columns. Past it the weakest bounds on time are left out.
const MOST_ENTRIES: usize = 24_000_000;
/// The sweep covers this many entries in the time of one node of the search.
const ENTRIES_PER_WORK: usize = 256;

/// Few graphs have more columns, and those are small.
const USUAL_COLUMNS: usize = 32;

/// The most that the search of a graph takes: the graph, a copy, and the tables of a dive or of pruning.
pub(super) fn search_bytes(graph: &Graph) -> usize {
    let entries = (USUAL_COLUMNS * (graph.node_count() + graph.placements.len())).min(most_entries());
    5 * graph.bytes() / 2 + size_of::<f64>() * entries
}

fn most_entries() -> usize {
    (MOST_ENTRIES as f64 * table_memory::share_of_usual()) as usize
}

/// The columns are the limits, energy, the bounds on time that leave out all stall, the other
/// plain bounds, and those that come in pairs.
pub(super) struct Tables {
    pub(super) width: usize,
    /// The first so many columns, with the stall so far, decide what the rest of a path costs.
    pub(super) decisive_width: usize,
    limits: Vec<f64>,
    /// How many of the first limits are memories in which a level that is still to come needs room.
    fillable: usize,
    unstalled: usize,
    paired_from: usize,
    pub(super) constants: Vec<f64>,
    /// By label and column.
    costs: Vec<f64>,
    /// By node and column.
    to_go: Vec<f64>,
}

impl Tables {
    /// `None` if the budget ran out.
    pub(super) fn new(case: &CaseLattice, graph: &Graph, time: TimeMeasure, budget: &Budget) -> Option<Self> {
        let nest = &case.nest;
        let mut measures = graph.measures(case, time);
        let loads =
            if measures.iter().any(Measure::needs_loads) { graph.least_loads(nest) } else { Vec::new() };
        let tables = |measure: &Measure| graph.tables(nest, *measure, &loads);
        let limit =
            |measure: &Measure| if let Role::AtMost(limit) = measure.role(nest) { Some(limit) } else { None };
        let limits = measures.iter().filter_map(limit).collect_vec();
        let width_of = |measures: &[Measure]| measures.iter().map(Measure::width).sum::<usize>();
        let is_decisive = |measure: &&Measure| match measure {
            Measure::Buffered(Line::Port(_, rank)) => *rank == Rank::LAST,
            other => !other.needs_loads(),
        };
        let decisive_width = measures.iter().take_while(is_decisive).count();
        let most_columns =
            (most_entries() / (graph.node_count() + graph.placements.len())).max(decisive_width + 2);
        if width_of(&measures) > most_columns {
            let strength = |measure| {
                let sums = tables(measure).into_iter().map(|table| graph.least(table));
                if budget.is_spent() { 0.0 } else { sums.fold(f64::INFINITY, lesser) }
            };
            let optional = measures.split_off(decisive_width);
            let ranked = optional.iter().map(|measure| (strength(measure), *measure));
            measures.extend(ranked.sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, measure)| measure));
            while width_of(&measures) > most_columns {
                measures.pop();
            }
            measures[decisive_width..].sort_by_key(|measure| (measure.width(), !measure.leaves_out_stall()));
        }
        let width = width_of(&measures);
        let mut costs = vec![0.0; (graph.first_placement as usize + graph.placements.len()) * width];
        let mut constants = Vec::new();
        for (column, table) in measures.iter().flat_map(tables).enumerate() {
            costs[column..].iter_mut().step_by(width).zip(table.costs).for_each(|(slot, cost)| *slot = cost);
            constants.push(table.constant);
            if budget.is_spent() {
                return None;
            }
        }
        let needs_room = nest.shapes[Layer::OUTPUT].bits.iter().all(|&bits| bits > 0.0);
        Some(Self {
            width,
            decisive_width,
            limits,
            fillable: measures
                .iter()
                .filter(|measure| needs_room && matches!(measure, Measure::StoredBits(_)))
                .count(),
            unstalled: measures.iter().filter(|measure| measure.leaves_out_stall()).count(),
            paired_from: measures.iter().filter(|measure| measure.width() == 1).count(),
            constants,
            to_go: sweep(graph, &costs, width, budget)?,
            costs,
        })
    }

    pub(super) fn costs(&self, arc: Arc) -> &[f64] {
        &self.costs[arc.label as usize * self.width..][..self.width]
    }

    /// The bounds for a path that has `so_far` at the node and stalls for at least `stall` cycles.
    /// `None` if it must break a limit.
    pub(super) fn bounds(&self, so_far: &[f64], node: usize, stall: f64) -> Option<Point> {
        let to_go = &self.to_go[node * self.width..][..self.width];
        let totals = |columns: std::ops::Range<usize>| {
            so_far[columns.clone()].iter().zip(&to_go[columns]).map(|(a, b)| a + b)
        };
        let energy = self.limits.len();
        if totals(0..energy).zip(&self.limits).any(|(total, &limit)| total > limit) {
            return None;
        }
        let stalled_from = energy + 1 + self.unstalled;
        let time = stall + totals(energy + 1..stalled_from).fold(0.0, greater);
        let time = totals(stalled_from..self.paired_from).fold(time, greater);
        let time =
            totals(self.paired_from..self.width).tuples().map(|(a, b)| lesser(a, b)).fold(time, greater);
        Some(Point { energy: so_far[energy] + to_go[energy], time })
    }

    pub(super) fn root_bounds(&self, graph: &Graph) -> Option<Point> {
        self.bounds(&self.constants, graph.source(), 0.0)
    }

    pub(super) fn leaves_out_stall(&self, column: usize) -> bool {
        (1..=self.unstalled).contains(&column.wrapping_sub(self.limits.len()))
    }

    /// Whether the column is a memory that holds at the node all that it ever will.
    pub(super) fn is_filled(&self, column: usize, node: usize) -> bool {
        column < self.fillable && self.to_go[node * self.width + column] == 0.0
    }
}

fn sweep(graph: &Graph, costs: &[f64], width: usize, budget: &Budget) -> Option<Vec<f64>> {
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
        let work = || (width * graph.arc_count() / graph.node_count()) as u64;
        if node % ENTRIES_PER_WORK == 0 && !meter.tick_by(work()) {
            return None;
        }
    }
    Some(to_go)
}
