//! A graph as an integer model.
//!
//! One unit flows from the source to the sink over continuous arcs. A binary for each placement
//! equals the flow over its arcs, so exactly one is set for each link. Each limit is a row over
//! those binaries. The objective is their energy, or a time that is at least each bound on time.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::Error;
use crate::map::engines::chain::Chain;
use crate::map::engines::goal::TimeMeasure;
use crate::map::engines::graph::build::CaseLattice;
use crate::map::engines::graph::lattice::TileId;
use crate::map::engines::graph::measure::{Measure, Role};
use crate::map::engines::graph::paths::{Graph, SINK, Table};
use crate::map::model::tile::{ByLink, MOST_LINKS};
use crate::map::problem::Timing;
use crate::milp::{Column, Model, Solution};
use crate::tolerance::map as tolerance;
use crate::workload::Layer;

/// What a real objective or row is scaled to before HiGHS sees it.
pub(super) const SCALED_SIZE: f64 = 1e6;
/// The most that the time's column may be; HiGHS takes no larger number.
const LONGEST_TIME: f64 = 1e14;

/// What a model minimises.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// If not, it minimises energy.
    pub(super) minimises_time: bool,
    pub(super) time: TimeMeasure,
    /// The time's column counts from here, which keeps its numbers small.
    pub(super) base_time: f64,
    /// No solution takes longer.
    pub(super) most_time: f64,
    /// The model's objective is the true one times this.
    pub(super) scale: f64,
    /// If set, the graph is one of several, and carries the flow only if this binary is set. Its
    /// rows are then exact, and neither scaled nor loosened.
    pub(super) selector: Option<Column>,
}

pub(super) struct FlowModel<'a> {
    prefix: &'a str,
    case: &'a CaseLattice<'a>,
    graph: &'a Graph,
    form: Form,
    /// By placement.
    choices: Vec<Column>,
    time: Option<Column>,
    /// The largest coefficient, limit or cost so far.
    pub(super) greatest_number: f64,
}

impl<'a> FlowModel<'a> {
    /// Adds the graph's columns and rows, with names that start with `prefix`.
    pub(super) fn add(
        model: &mut Model,
        prefix: &'a str,
        case: &'a CaseLattice<'a>,
        graph: &'a Graph,
        form: Form,
    ) -> Result<Self, Error> {
        Model::require_size(4 * graph.arc_count() as u128)?;
        let (nest, layer) = (&case.nest, &case.nest.problem.layer);
        let choices = Vec::from_iter(graph.placements.iter().map(|placement| {
            let site = &nest.sites[placement.link];
            let loops = case.lattice.tiles[placement.tile.index()].loops();
            let loops = loops.map(|each| format!("_{}{}", layer.dims[each.dim.0].name, each.size));
            let (operand, memory) = (&layer.operands[site.operand].name, &site.memory.name);
            let copies = if site.depth > 0 && placement.traffic.is_doubled { "_doubled" } else { "" };
            model.binary(format_args!("{prefix}cut_{operand}_below_{memory}{}{copies}", loops.format("")))
        }));
        let mut flow = Self { prefix, case, graph, form, choices, time: None, greatest_number: 1.0 };
        let arcs = flow.add_paths(model);
        if form.time == TimeMeasure::Latency || !nest.outputs_shrink() {
            flow.require_merged_cuts(model, &arcs);
        }
        if form.minimises_time {
            flow.add_time(model);
        }
        let measures = graph.measures(case, form.time);
        let loads =
            if measures.iter().any(Measure::needs_loads) { graph.least_loads(nest) } else { Vec::new() };
        for measure in measures {
            flow.add_measure(model, measure, &loads);
        }
        model.check_size().map(|()| flow)
    }

    /// Whether every time is a whole number of cycles.
    pub(super) fn has_whole_times(case: &CaseLattice, time: TimeMeasure) -> bool {
        time == TimeMeasure::Roofline || case.nest.timing == Timing::Buffered
    }

    /// Returns the arcs' columns, by node and in the order of its arcs.
    fn add_paths(&self, model: &mut Model) -> Vec<Vec<Column>> {
        let (prefix, graph) = (self.prefix, self.graph);
        let mut balances = vec![Vec::new(); graph.node_count()];
        let mut placed = self.choices.iter().map(|&choice| vec![(choice, -1.0)]).collect_vec();
        let mut columns = vec![Vec::new(); graph.node_count()];
        for node in 1..graph.node_count() {
            for &arc in graph.arcs(node) {
                let column = model.continuous(format_args!("{prefix}arc_{node}_{}", arc.to), 0.0, 1.0);
                columns[node].push(column);
                balances[node].push((column, 1.0));
                balances[arc.to as usize].push((column, -1.0));
                if let Some(placement) = graph.placement_of(arc) {
                    placed[placement].push((column, 1.0));
                }
            }
        }
        balances[graph.source()].extend(self.form.selector.map(|selector| (selector, -1.0)));
        for (node, terms) in balances.into_iter().enumerate().filter(|&(node, _)| node != SINK) {
            let supply = f64::from(node == graph.source() && self.form.selector.is_none());
            model.equal(format_args!("{prefix}flow_{node}"), terms, supply);
        }
        for (placement, terms) in placed.into_iter().enumerate() {
            model.equal(format_args!("{prefix}placed_{placement}"), terms, 0.0);
        }
        columns
    }

    /// No flow leaves a cut's tile by a loop that is irrelevant to its operand.
    fn require_merged_cuts(&self, model: &mut Model, columns: &[Vec<Column>]) {
        let (prefix, graph, nest) = (self.prefix, self.graph, &self.case.nest);
        let mut irrelevant_steps: BTreeMap<(TileId, usize), Vec<Column>> = BTreeMap::new();
        let mut tiles = vec![None; graph.node_count()];
        tiles[graph.source()] = Some(TileId::EMPTY);
        for node in (1..graph.node_count()).rev() {
            let Some(tile) = tiles[node] else { continue };
            for (&arc, &column) in graph.arcs(node).iter().zip(&columns[node]) {
                let step = graph.placement_of(arc).is_none().then(|| arc.label as usize - 1);
                tiles[arc.to as usize] = Some(step.map_or(tile, |step| self.case.lattice.after(tile, step)));
                let Some(dim) = step.map(|step| self.case.lattice.steps[step].by.dim) else { continue };
                for operand in nest.shapes.iter().positions(|shape| shape.irrelevant.contains(dim)) {
                    irrelevant_steps.entry((tile, operand)).or_default().push(column);
                }
            }
        }
        let mut cuts: BTreeMap<(TileId, usize), BTreeMap<usize, Vec<Column>>> = BTreeMap::new();
        for (placement, &choice) in graph.placements.iter().zip(&self.choices) {
            let site = &nest.sites[placement.link];
            if site.depth > 0 || site.operand != Layer::OUTPUT {
                cuts.entry((placement.tile, site.operand))
                    .or_default()
                    .entry(placement.link)
                    .or_default()
                    .push(choice);
            }
        }
        for (key @ (TileId(tile), operand), by_link) in cuts {
            let Some(steps) = irrelevant_steps.get(&key) else { continue };
            let leaving = model.continuous(format_args!("{prefix}reuse_{tile}_{operand}"), 0.0, 1.0);
            let terms = steps.iter().map(|&step| (step, 1.0)).chain([(leaving, -1.0)]);
            model.equal(format_args!("{prefix}reused_{tile}_{operand}"), terms, 0.0);
            for (link, choices) in by_link {
                let terms = choices.into_iter().chain([leaving]).map(|column| (column, 1.0));
                model.at_most(format_args!("{prefix}merged_{tile}_{link}"), terms, 1.0);
            }
        }
    }

    fn add_time(&mut self, model: &mut Model) {
        let Form { time, base_time, most_time, scale, selector, .. } = self.form;
        let least = if selector.is_some() { 0.0 } else { self.case.nest.cycles as f64 - base_time };
        // Beside a selector the column counts cycles, and the scale is in its cost.
        let [unit, cost] = if selector.is_some() { [1.0, scale] } else { [scale, 1.0] };
        let [least, most] =
            [least, most_time - base_time].map(|cycles| (cycles * unit).clamp(-LONGEST_TIME, LONGEST_TIME));
        let name = format_args!("{}time", self.prefix);
        let column = match Self::has_whole_times(self.case, time) {
            true => model.integer(name, least, most.floor().max(least)),
            false => model.continuous(name, least, most.max(least)),
        };
        model.set_cost(column, cost);
        self.add_fixed_cost(model, base_time);
        self.time = Some(column);
    }

    fn add_fixed_cost(&self, model: &mut Model, cost: f64) {
        match self.form.selector {
            Some(selector) => model.set_cost(selector, cost * self.form.scale),
            None => model.add_constant(cost * self.form.scale),
        }
    }

    /// Adds the measure's row, or its costs. `loads` are [`Graph::least_loads`], if it needs them.
    pub(super) fn add_measure(&mut self, model: &mut Model, measure: Measure, loads: &[f64]) {
        let (nest, form) = (&self.case.nest, self.form);
        let (least, extras) = self.least_and_extras(&self.graph.tables(nest, measure, loads));
        let is_whole = !matches!(measure, Measure::StoredBits(_) | Measure::Zigzag(_));
        let limit = match (measure.role(nest), measure) {
            (Role::Energy, _) if form.minimises_time => return,
            (Role::Energy, _) => {
                self.add_fixed_cost(model, least);
                for (column, cost) in self.scaled(extras, form.scale) {
                    model.set_cost(column, cost);
                }
                return;
            }
            (_, Measure::StoredBits(memory)) => nest.problem.hardware.memories[memory].size_bits as f64,
            (Role::AtMost(limit), _) => limit,
            (Role::Time, _) if form.minimises_time => form.base_time,
            (Role::Time, _) if form.most_time.is_infinite() => return,
            (Role::Time, _) if is_whole => form.most_time.floor(),
            (Role::Time, _) => form.most_time,
        };
        let time = self.time.filter(|_| measure.role(nest) == Role::Time);
        let (room, scale) = if form.selector.is_some() || (is_whole && time.is_none()) {
            (limit - least, 1.0)
        } else if time.is_some() {
            (limit - least, form.scale)
        } else {
            (limit * (1.0 + tolerance::LOOSE_ROW) - least, (SCALED_SIZE / limit).min(1.0))
        };
        let mut terms = self.scaled(extras, scale);
        terms.extend(time.map(|time| (time, -1.0)));
        self.greatest_number = self.greatest_number.max((room * scale).abs());
        let name = format_args!("{}{}", self.prefix, name_of(self.case, measure));
        match form.selector {
            Some(selector) => model.at_most(name, terms.into_iter().chain([(selector, -room)]), 0.0),
            None => model.at_most(name, terms, room * scale),
        }
    }

    /// By placement, without the terms that are too small for HiGHS.
    fn scaled(&mut self, extras: Vec<f64>, scale: f64) -> Vec<(Column, f64)> {
        let terms = self.choices.iter().zip(extras).map(|(&column, extra)| (column, extra * scale));
        let terms = terms.filter(|&(_, factor)| factor > tolerance::NEGLIGIBLE_COEFFICIENT).collect_vec();
        self.greatest_number = terms.iter().map(|&(_, factor)| factor).fold(self.greatest_number, f64::max);
        terms
    }

    /// The constant with each link's least cost, and what each placement adds to that. Of two
    /// tables it takes the lesser entries, which no path's lesser sum is below.
    fn least_and_extras(&self, tables: &[Table]) -> (f64, Vec<f64>) {
        let graph = self.graph;
        let lesser = |entry: &dyn Fn(&Table) -> f64| tables.iter().map(entry).fold(f64::INFINITY, f64::min);
        let cost = |index: usize| lesser(&|table| table.costs[graph.first_placement as usize + index]);
        let costs =
            || graph.placements.iter().enumerate().map(|(index, placement)| (placement.link, cost(index)));
        let mut least: ByLink<f64> = [f64::INFINITY; MOST_LINKS];
        for (link, cost) in costs() {
            least[link] = least[link].min(cost);
        }
        let constant =
            lesser(&|table| table.constant) + least[..self.case.nest.sites.len()].iter().sum::<f64>();
        (constant, costs().map(|(link, cost)| cost - least[link]).collect())
    }

    /// The solution's chain, which a new row then rules out.
    pub(super) fn take_chain(&self, model: &mut Model, solution: &Solution) -> Chain {
        let mut chain = Chain::default();
        let mut chosen = Vec::new();
        for (&column, placement) in self.choices.iter().zip(&self.graph.placements) {
            if solution.is_set(column) {
                chain.set(placement);
                chosen.push((column, 1.0));
            }
        }
        let others = chosen.len() as f64 - 1.0;
        model.at_most("already_costed", chosen, others);
        chain
    }
}

fn name_of(case: &CaseLattice, measure: Measure) -> String {
    let port = measure.port().map(|port| &case.nest.ports[port.0]);
    let port = port.map_or("compute".into(), |site| format!("{}_{}", site.memory.name, site.port.name));
    match measure {
        Measure::Energy => "energy".into(),
        Measure::StoredBits(memory) => {
            format!("capacity_{}", case.nest.problem.hardware.memories[memory].name)
        }
        Measure::PortLimit(_) => format!("port_limit_{port}"),
        Measure::Roofline(_) => format!("busy_{port}"),
        Measure::Buffered(_) | Measure::Zigzag(_) => format!("latency_{port}"),
    }
}
