//! The least energy within a latency for the whole network.

use itertools::Itertools;

use super::choice::{self, Hull, Picks};
use super::fronts::Shape;
use super::pricing::{self, Priced};
use super::{Details, Problem};
use crate::budget::Budget;
use crate::driver::layers::{Total, solve_layers};
use crate::driver::planner::Solver;
use crate::driver::run::{Findings, Run};
use crate::map::{self, Objective};
use crate::{BoundBy, Cost, Engine, Error, Layers, Outcome, Status, Stop, Summary};

/// Of the time, for the fastest plan, which settles a deadline that cannot be met.
const FASTEST_SHARE: f64 = 0.25;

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

    let mut shapes = Shape::all(&fastest.layers, deadline, budget)?;
    let Priced { picks, least_energy, bound_by, was_hurried } =
        pricing::solve(&mut shapes, deadline, engine, budget)?;
    let layers = picked_layers(layers, &shapes, &picks, budget);
    let objective = Total::Sum.of(layers.iter().map(|layer| layer.summary.objective));
    let lower_bound = objective.map(|energy| Cost::Real(least_energy.min(energy.as_f64())));
    let status = Status::derive(objective, lower_bound);
    let stops =
        shapes.iter().filter_map(|shape| shape.budget.stop()).chain(was_hurried.then_some(Stop::TimeLimit));
    let summary = Summary {
        status,
        objective,
        lower_bound,
        bound_by: Some(bound_by),
        stopped_by: stops.max().filter(|_| status != Status::Optimal),
        work: fastest.summary.work + shapes.iter().map(|shape| shape.budget.work_done()).sum::<u64>(),
        ..fastest.summary
    };
    let front = Hull::new(&shapes.iter().map(Shape::full_menu).collect_vec()).corners();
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

/// Each layer's chosen plan, checked, with a bound on the energy that it could take with no deadline.
fn picked_layers(
    layers: Vec<(String, map::Problem)>,
    shapes: &[Shape],
    picks: &Picks,
    budget: &Budget,
) -> Vec<Outcome<map::Problem>> {
    let chosen = shapes.iter().zip(picks).flat_map(|(shape, picks)| {
        let least_energy = shape.front.least_energy();
        shape
            .layers
            .iter()
            .zip(picks)
            .map(move |(position, &pick)| (position, shape.plan(pick), least_energy))
    });
    let quiet = budget.with_progress(None);
    let checked = |((name, problem), (_, plan, least_energy)): (_, (_, Option<map::Plan>, f64))| {
        let findings = Findings::default();
        let run = Run::new(&problem, &findings, &quiet);
        plan.map(|plan| run.offer(plan));
        run.raise_bound(least_energy, BoundBy::Search);
        drop(run);
        let mut outcome = findings.into_outcome(problem, Engine::Search);
        outcome.summary.name = Some(name);
        outcome
    };
    layers.into_iter().zip(chosen.sorted_by_key(|&(position, ..)| position)).map(checked).collect()
}
