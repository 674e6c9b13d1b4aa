//! A graph as an integer model.
//!
//! One unit flows from the source to the sink over continuous arcs. A binary for each placement
//! equals the flow over its arcs, so exactly one is set for each link. Each limit is a row over
//! those binaries. The objective is their energy, or a time `z` that is at least each bound on time.

use itertools::Itertools;

use crate::Error;
use crate::map::graph::{Chart, Clock, Graph, Measure, Role, SINK, Table};
use crate::map::model::{ByLink, MOST_LINKS};
use crate::map::search::Chain;
use crate::milp::{Column, Model, Solution};

/// Coefficients below this are left out, which only relaxes a row.
const NEGLIGIBLE: f64 = 1e-7;

/// What a model minimises, and how it is scaled.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// Energy if [`Clock::None`].
    pub(super) clock: Clock,
    /// A time that is already proved.
    pub(super) least_time: f64,
    /// If set, no port is busy for longer.
    pub(super) most_roofline: Option<f64>,
    /// The model's objective is the true one times this.
    pub(super) scale: f64,
}

pub(super) struct Flow {
    /// By placement.
    choices: Vec<Column>,
}

impl Flow {
    /// Adds the graph's columns and rows, with names that start with `prefix`.
    pub(super) fn add(
        model: &mut Model,
        prefix: &str,
        chart: &Chart,
        graph: &Graph,
        form: Form,
    ) -> Result<Self, Error> {
        Model::require_size(4 * graph.arc_count() as u128)?;
        let (nest, layer) = (&chart.nest, &chart.nest.problem.layer);
        let flow = Self {
            choices: Vec::from_iter(graph.placements.iter().map(|placement| {
                let site = &nest.sites[placement.link];
                let loops = chart.lattice.tiles[placement.tile.index()]
                    .loops()
                    .map(|each| format!("_{}{}", layer.dims[each.dim.0].name, each.size));
                model.binary(format_args!(
                    "{prefix}cut_{}_below_{}{}",
                    layer.operands[site.operand].name,
                    site.memory.name,
                    loops.format("")
                ))
            })),
        };
        flow.add_paths(model, prefix, graph);
        let loads = graph.least_loads(nest);
        let clock = if form.most_roofline.is_some() { Clock::Roofline } else { form.clock };
        let time = (form.clock != Clock::None).then(|| {
            let (least, most) = (form.least_time * form.scale, 1e14);
            let column = match clock {
                Clock::Roofline => model.integer(format_args!("{prefix}roofline"), least.ceil(), most),
                _ => model.continuous(format_args!("{prefix}latency_bound"), least, most),
            };
            model.set_cost(column, 1.0);
            column
        });
        for measure in graph.measures(nest, clock) {
            let (least, terms) = flow.row(graph, &graph.tables(nest, measure, &loads));
            let scaled = |scale: f64| {
                terms
                    .iter()
                    .map(move |&(column, cost)| (column, cost * scale))
                    .filter(|&(_, cost)| cost > NEGLIGIBLE)
            };
            let name = format_args!("{prefix}{}", name_of(chart, measure));
            match (measure.role(nest), time) {
                (Role::Energy, Some(_)) => {}
                (Role::Energy, None) => {
                    model.add_constant(least * form.scale);
                    scaled(form.scale).for_each(|(column, cost)| model.set_cost(column, cost));
                }
                (Role::AtMost(limit), _) => model.at_most(name, scaled(1.0), limit - least),
                (Role::Time, None) => {
                    model.at_most(name, scaled(1.0), form.most_roofline.unwrap_or(least) - least)
                }
                (Role::Time, Some(time)) => {
                    model.at_most(name, scaled(form.scale).chain([(time, -1.0)]), -least * form.scale)
                }
            }
        }
        model.check_size().map(|()| flow)
    }

    fn add_paths(&self, model: &mut Model, prefix: &str, graph: &Graph) {
        let mut balances = vec![Vec::new(); graph.node_count()];
        let mut placed = self.choices.iter().map(|&choice| vec![(choice, -1.0)]).collect_vec();
        for node in 1..graph.node_count() {
            for &arc in graph.arcs(node) {
                let column = model.continuous(format_args!("{prefix}arc_{node}_{}", arc.to), 0.0, 1.0);
                balances[node].push((column, 1.0));
                balances[arc.to as usize].push((column, -1.0));
                if let Some(placement) = graph.placement_of(arc) {
                    placed[placement].push((column, 1.0));
                }
            }
        }
        for (node, terms) in balances.into_iter().enumerate().filter(|&(node, _)| node != SINK) {
            model.equal(format_args!("{prefix}flow_{node}"), terms, f64::from(node == graph.source()));
        }
        for (placement, terms) in placed.into_iter().enumerate() {
            model.equal(format_args!("{prefix}placed_{placement}"), terms, 0.0);
        }
    }

    /// The constant with each link's least cost, and what each placement adds to that. Of two
    /// tables it takes the lesser entries, which no path's lesser sum is below.
    fn row(&self, graph: &Graph, tables: &[Table]) -> (f64, Vec<(Column, f64)>) {
        let lesser = |entry: &dyn Fn(&Table) -> f64| tables.iter().map(entry).fold(f64::INFINITY, f64::min);
        let cost = |index: usize| lesser(&|table| table.costs[graph.first_placement as usize + index]);
        let costs = || graph.placements.iter().enumerate().map(|(index, placement)| (placement, cost(index)));
        let mut least: ByLink<Option<f64>> = [None; MOST_LINKS];
        for (placement, cost) in costs() {
            least[placement.link] = Some(least[placement.link].map_or(cost, |least| least.min(cost)));
        }
        let extras = costs().map(|(placement, cost)| cost - least[placement.link].unwrap_or(0.0));
        (
            lesser(&|table| table.constant) + least.iter().flatten().sum::<f64>(),
            self.choices.iter().copied().zip(extras).collect(),
        )
    }

    /// The solution's chain, which a new row then rules out.
    pub(super) fn take_chain(&self, model: &mut Model, graph: &Graph, solution: &Solution) -> Chain {
        let chosen = self
            .choices
            .iter()
            .zip(&graph.placements)
            .filter(|(column, _)| solution.is_set(**column))
            .collect_vec();
        model.at_most(
            "already_costed",
            chosen.iter().map(|&(&column, _)| (column, 1.0)),
            chosen.len() as f64 - 1.0,
        );
        let mut chain = Chain::default();
        chosen.iter().for_each(|(_, placement)| chain.set(placement));
        chain
    }
}

fn name_of(chart: &Chart, measure: Measure) -> String {
    let port = |port: crate::map::model::PortId| {
        let site = &chart.nest.ports[port.0];
        format!("{}_{}", site.memory.name, site.port.name)
    };
    match measure {
        Measure::Energy => "energy".into(),
        Measure::StoredBits(memory) => {
            format!("capacity_{}", chart.nest.problem.hardware.memories[memory].name)
        }
        Measure::PortLimit(id) => format!("port_limit_{}", port(id)),
        Measure::Roofline(id) => format!("busy_{}", port(id)),
        Measure::Latency(line) | Measure::EitherLatency([line, _]) => {
            format!("latency_{}", line.port.map_or("compute".into(), port))
        }
    }
}
