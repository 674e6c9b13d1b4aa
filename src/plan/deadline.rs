//! The least energy within a latency for the whole network.
//!
//! The plan is a choice among the layers' checked plans. The bound is the best choice among their
//! bound points: each plan of a layer is matched or beaten by one of those, so it holds for the
//! whole space however incomplete the fronts are.

use itertools::Itertools;

use super::choice::{self, Choice, Hull, Menu, Picks, Point};
use super::fronts::{self, Shape};
use super::{Details, Problem};
use crate::budget::Budget;
use crate::layers::{Total, solve_layers};
use crate::map::{self, Objective};
use crate::planner::Solver;
use crate::run::{Findings, Run};
use crate::{BoundBy, Cost, Engine, Error, Layers, Outcome, Status, Stop, Summary};

/// Of the time, for the fastest plan, which settles a deadline that cannot be met.
const FASTEST_SHARE: f64 = 0.25;
/// Of the time then left. The rest is for the choice.
const FRONTS_SHARE: f64 = 0.88;

type Mapped = Layers<map::Problem>;

pub(super) fn solve(
    problem: &Problem,
    deadline: f64,
    engine: Engine,
    budget: &Budget,
) -> Result<(Mapped, Details), Error> {
    let timed = |share: f64| budget.with_time_cap(budget.time_left().mul_f64(share));
    let layers = problem.layers_for(Objective::Energy);
    let unit = layers[0].1.unit().to_string();
    let find_fastest = |share| {
        solve_layers(problem.layers_for(Objective::Latency), Total::Sum, Engine::Search, &timed(share))
    };
    let mut fastest = find_fastest(FASTEST_SHARE)?;
    if !is_in_time(fastest.summary.objective, deadline) && fastest.summary.stopped_by == Some(Stop::TimeLimit)
    {
        let again = find_fastest(if is_in_time(fastest.summary.lower_bound, deadline) { 0.7 } else { 1.0 })?;
        fastest = if again.summary.objective.is_some() { again } else { fastest };
    }
    fastest.summary = Summary { unit, engine, ..fastest.summary };
    if !is_in_time(fastest.summary.objective, deadline) {
        return Ok(missed(fastest, deadline));
    }

    let mut shapes = fronts::of_layers(layers, &timed(FRONTS_SHARE))?;
    for shape in &mut shapes {
        let Outcome { summary, metrics, plan, .. } = &fastest.layers[shape.layers[0].0];
        let costs =
            metrics.as_ref().map(|metrics| Point { latency: metrics.latency, energy: metrics.energy });
        shape.add_plans(costs.zip(plan.clone()));
        shape.raise_latency(summary.lower_bound.map_or(0.0, Cost::as_f64));
    }
    let lost = || Error::solver("the fronts lost a plan that meets the deadline");
    let plans: Vec<_> = shapes.iter().map(Shape::plan_menu).collect::<Option<_>>().ok_or_else(lost)?;
    let bounds: Vec<_> = shapes.iter().map(Shape::bound_menu).collect::<Option<_>>().ok_or_else(lost)?;
    let open: usize = shapes.iter().filter(|shape| !shape.is_complete).map(|shape| shape.layers.len()).sum();
    let own_work = budget.detached(budget.work_left());
    let choose = |menus: &[Menu], budget: &Budget| -> Result<Choice, Error> {
        let choice = match engine {
            Engine::Exhaustive => choice::enumerate(menus, deadline, budget),
            Engine::Swap => choice::greedy(menus, deadline),
            _ => choice::exact(menus, deadline, budget)?,
        };
        choice.ok_or_else(lost)
    };
    let chosen = choose(&plans, &own_work.part(if open == 0 { 1.0 } else { 0.5 }))?;
    let proof = if open == 0 { None } else { Some(choose(&bounds, &own_work)?) };
    let &Choice { least_energy, bound_by, .. } = proof.as_ref().unwrap_or(&chosen);

    let layers = picked_layers(&shapes, &bounds, &chosen.picks, budget);
    let objective = Total::Sum.of(layers.iter().map(|layer| layer.summary.objective));
    let lower_bound = objective.map(|energy| Cost::Real(least_energy.min(energy.as_f64())));
    let status = Status::derive(objective, lower_bound);
    let cut_short = if budget.work_left().is_some() { Stop::WorkLimit } else { Stop::TimeLimit };
    let stopped_by =
        own_work.stop().or((open > 0).then_some(cut_short)).filter(|_| status != Status::Optimal);
    let incomplete =
        || format!("the fronts of {open} of the layers are incomplete; the bound still holds for every plan");
    let summary = Summary {
        status,
        objective,
        lower_bound,
        // Even a formula rests on the fronts, which the search proved.
        bound_by: Some(bound_by.max(BoundBy::Search)),
        stopped_by,
        work: fastest.summary.work + own_work.work_done(),
        notes: (open > 0).then(incomplete).into_iter().collect(),
        ..fastest.summary
    };
    let front = Hull::new(&plans).corners();
    Ok((Layers { summary, layers }, Details { least_latency: Some(front[0].latency), front }))
}

fn is_in_time(latency: Option<Cost>, deadline: f64) -> bool {
    latency.is_some_and(|latency| choice::meets(latency.as_f64(), deadline))
}

/// The network has no plan; its layers keep their fastest.
fn missed(fastest: Mapped, deadline: f64) -> (Mapped, Details) {
    let Layers { mut summary, layers } = fastest;
    let (found, bound) = (summary.objective.take(), summary.lower_bound.take());
    let least = match (found, bound) {
        (Some(found), _) if summary.status == Status::Optimal => {
            format!("the least latency is {found} cycles")
        }
        (Some(found), Some(bound)) => format!("the least latency is from {bound} to {found} cycles"),
        (_, bound) => format!("the least latency is {} cycles or more", bound.unwrap_or(Cost::Whole(0))),
    };
    let enough = found
        .map(|found| format!("; --max-latency {} can be met", found.as_f64().ceil()))
        .unwrap_or_default();
    if summary.status == Status::Infeasible {
        // A layer that fits nowhere has given the reason.
    } else if bound.is_some() && !is_in_time(bound, deadline) {
        (summary.status, summary.stopped_by) = (Status::Infeasible, None);
        summary.reason = Some(format!("no plan takes {deadline} cycles or fewer: {least}{enough}"));
    } else {
        (summary.status, summary.bound_by) = (Status::Unknown, None);
        summary.notes.push(format!("no plan within {deadline} cycles was found: {least}{enough}"));
    }
    (Layers { summary, layers }, Details { least_latency: found.map(Cost::as_f64), front: Vec::new() })
}

/// Each layer's chosen plan, checked, with the least energy that it could have with no deadline.
fn picked_layers(
    shapes: &[Shape],
    bounds: &[Menu],
    picks: &Picks,
    budget: &Budget,
) -> Vec<Outcome<map::Problem>> {
    let (mut layers, quiet) = (Vec::new(), budget.with_progress(None));
    for ((shape, bounds), picks) in shapes.iter().zip(bounds).zip(picks) {
        for ((position, name), &pick) in shape.layers.iter().zip(picks) {
            let findings = Findings::default();
            let run = Run::new(&shape.problem, &findings, &quiet);
            run.offer(shape.plans[pick].1.clone());
            run.raise_bound(bounds.points[bounds.points.len() - 1].energy, BoundBy::Search);
            drop(run);
            let mut outcome = findings.into_outcome(shape.problem.clone(), Engine::Search);
            outcome.summary.name = Some(name.clone());
            layers.push((position, outcome));
        }
    }
    layers.into_iter().sorted_by_key(|&(position, _)| position).map(|(_, outcome)| outcome).collect()
}
