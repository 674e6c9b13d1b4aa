//! The integer model that `--write-model` writes: every case of every layer, and every row.
//!
//! A layer's whole model can have millions of arcs. Past a size it leaves out the paths that cost
//! more than a checked plan, which keeps the optimum and every optimal plan.

use std::collections::BTreeSet;

use super::flow::{FlowModel, Form};
use crate::budget::Budget;
use crate::driver::planner;
use crate::map::conflict;
use crate::map::engines::goal::{Aim, Goal, Region, TimeMeasure};
use crate::map::engines::graph::build::CaseLattice;
use crate::map::engines::graph::measure::Measure;
use crate::map::engines::graph::paths::Graph;
use crate::map::engines::queue::Queue;
use crate::map::engines::search::cases::whole_space;
use crate::map::model::buffered::Line;
use crate::map::problem::{Objective, Pad, Problem, Timing};
use crate::milp::Model;
use crate::tolerance::map::CUTOFF;
use crate::{Engine, Error};

/// A layer with more arcs in all is pruned. Solvers make little headway on larger models.
const MOST_WHOLE_ARCS: usize = 20_000;
/// More would pass the limit on a model's size.
const MOST_PRUNED_ARCS: usize = 1_000_000;
/// Of the budget, for the plan to prune by.
const PLAN_SHARE: f64 = 0.5;

/// What a written model lacks of the problem, if anything.
pub(crate) fn model_note(problem: &Problem) -> Option<&'static str> {
    let needs_latency = problem.objective == Objective::Latency || problem.max_latency.is_some();
    if problem.objective == Objective::Edp {
        Some("the written model minimises energy, since the product with latency is not linear")
    } else if needs_latency && problem.timing == Timing::Zigzag {
        Some(
            "the written model has only lower bounds on ZigZag's latency, so its optimum can be below the problem's",
        )
    } else {
        None
    }
}

/// The models of layers that each run so many times, side by side, so that the optimum is their sum.
pub(crate) fn repeated_network_model(
    layers: &[(String, Problem)],
    repeats: &[u64],
    budget: &Budget,
) -> Result<Model, Error> {
    let mut model = Model::new();
    for (index, ((name, problem), &runs)) in layers.iter().zip(repeats).enumerate() {
        let prefix = if layers.len() == 1 { String::new() } else { format!("layer{index}_") };
        add_layer(&mut model, &prefix, problem, runs as f64, budget)
            .map_err(|error| error.in_field(format_args!("layer {name}")))?;
    }
    Ok(model)
}

fn no_model(reason: &str) -> Error {
    Error::usage(format_args!("there is no integer model to write: {reason}"))
}

/// Adds a binary for each case, of which one is set, and the case's graph under it.
pub(crate) fn add_layer(
    model: &mut Model,
    prefix: &str,
    problem: &Problem,
    weight: f64,
    budget: &Budget,
) -> Result<(), Error> {
    let objective = if problem.objective == Objective::Edp { Objective::Energy } else { problem.objective };
    let problem = &Problem { objective, ..problem.clone() };
    let mut goal = Goal::new(problem, Aim::Least(objective));
    let whole = if problem.pad == Pad::Any { None } else { graphs(problem, &goal, MOST_WHOLE_ARCS, budget)? };
    let cases = match whole {
        Some(cases) => cases,
        None => {
            let summary =
                planner::solve_within(problem.clone(), Engine::Search, &budget.part(PLAN_SHARE))?.summary;
            let reason = summary.reason.as_deref().unwrap_or("the limit was met first");
            goal.focus.cutoff =
                (summary.objective.ok_or_else(|| no_model(reason))?.as_f64() * (1.0 + CUTOFF)).next_up();
            graphs(problem, &goal, MOST_PRUNED_ARCS, budget)?
                .ok_or_else(|| no_model("it would be too large"))?
        }
    };
    if cases.is_empty() {
        return Err(no_model(&conflict::explain(problem)));
    }
    let mut selectors = Vec::new();
    for (index, (case, graph)) in cases.iter().enumerate() {
        let prefix = if cases.len() == 1 { prefix.into() } else { format!("{prefix}case{index}_") };
        let selector = model.binary(format_args!("{prefix}unrolled{}", unrolling_name(case)));
        selectors.push((selector, 1.0));
        let form = Form {
            minimises_time: objective != Objective::Energy,
            time: goal.time_measure(),
            base_time: case.nest.cycles as f64,
            most_time: goal.most_time,
            scale: weight,
            selector: Some(selector),
        };
        let mut flow = FlowModel::add(model, &prefix, case, graph, form)?;
        if form.time == TimeMeasure::Latency && problem.timing == Timing::Buffered {
            for line in port_lines(case, graph) {
                flow.add_measure(model, Measure::Buffered(line), &[]);
                model.check_size()?;
            }
        }
    }
    model.equal(format_args!("{prefix}one_case"), selectors, 1.0);
    Ok(())
}

/// The graphs of all cases, pruned if the goal has a cutoff. `None` if they have too many arcs.
fn graphs<'a>(
    problem: &'a Problem,
    goal: &Goal,
    most_arcs: usize,
    budget: &Budget,
) -> Result<Option<Vec<(CaseLattice<'a>, Graph)>>, Error> {
    let cut_short = || no_model("the limit was met first");
    let too_large = || no_model("the layer has too many tiles, unrollings or pinned sizes");
    let mut queue = Queue::new(problem, whole_space(problem, budget));
    queue.restart(goal);
    let (mut graphs, mut arcs) = (Vec::new(), 0);
    while let Some((layout, lower_bound)) = queue.pop(goal, budget) {
        let (cases, is_complete) = layout.cases(problem);
        for case in &cases {
            let (case, mut graph, _lease) =
                CaseLattice::lease_and_build(problem, case, budget).ok_or_else(cut_short)?;
            if !case.is_whole || !is_complete {
                return Err(too_large());
            }
            if goal.focus.cutoff.is_finite() {
                graph = graph.and_then(|graph| graph.prune(&case, goal, &mut lower_bound.clone(), budget));
            }
            arcs += graph.as_ref().map_or(0, Graph::arc_count);
            if arcs > most_arcs {
                return Ok(None);
            }
            graphs.extend(graph.map(|graph| (case, graph)));
        }
    }
    match (queue.is_drained(), goal.admits(queue.omitted)) {
        (true, false) => Ok(Some(graphs)),
        _ if budget.is_spent() => Err(cut_short()),
        _ => Err(too_large()),
    }
}

/// Every line that can be the largest: one that ends at a link which loads the port.
fn port_lines(case: &CaseLattice, graph: &Graph) -> BTreeSet<Line> {
    let mut lines = BTreeSet::new();
    for port in graph.overloadable_ports(&case.nest) {
        let loading =
            graph.placements.iter().filter(|each| case.nest.port_load(port, each.link, &each.traffic) > 0.0);
        lines.extend(loading.map(|each| Line::Port(port, case.nest.link_rank(each.link, &each.traffic))));
    }
    lines
}

fn unrolling_name(case: &CaseLattice) -> String {
    let dims = &case.nest.problem.layer.dims;
    case.nest.unrolling.0.iter().map(|(_, each)| format!("_{}{}", dims[each.dim.0].name, each.size)).collect()
}
