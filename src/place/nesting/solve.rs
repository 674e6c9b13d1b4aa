//! Solves the joined problem, and hands on the plans and the claims that hold for the original.

use super::joined::{Holes, Joined};
use super::separation;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::{Solver, assess, solve_within};
use crate::driver::run::Run;
use crate::place::check;
use crate::place::details::{Bottleneck, Closest};
use crate::place::problem::{Plan, Problem};
use crate::{Engine, Error, Outcome, milp};

/// Raises the formula bounds.
pub(in crate::place) fn prepare(run: &Run<Problem>) -> Result<(), Error> {
    let joined = Joined::new(run.problem())?;
    let (relaxed, is_exact) = joined.problem(Holes::Avoided)?;
    if !is_exact && relaxed.pools.is_empty() {
        raise_max_load(run, &joined);
    }
    adopt_claims(run, &joined, &assess(relaxed, Engine::Auto, run.budget(), Problem::prepare)?);
    Ok(())
}

pub(in crate::place) fn run(run: &Run<Problem>, engine: Engine) -> Result<(), Error> {
    let joined = Joined::new(run.problem())?;
    let (filled, is_exact) = joined.problem(Holes::Filled)?;
    if is_exact {
        let outcome = solve_within(filled, engine, &run.budget().with_progress(run.progress().cloned()))?;
        adopt_plan(run, &joined, &outcome);
        adopt_claims(run, &joined, &outcome);
        return Ok(());
    }
    let filled = solve_within(filled, engine, &run.budget().part(0.5))?;
    adopt_plan(run, &joined, &filled);
    if run.should_go_on() && (run.problem().capacity.is_none() || filled.plan.is_none()) {
        let relaxed = solve_within(joined.problem(Holes::Avoided)?.0, engine, &run.budget().part(0.5))?;
        // It may keep clear of the bytes that it ignored.
        _ = relaxed.plan.as_ref().map(|plan| run.try_offer(joined.plan(plan)));
        adopt_claims(run, &joined, &relaxed);
    }
    if filled.problem.pools.is_empty() && engine != Engine::Swap {
        separation::search(run, &joined, &filled.problem.buffers);
    }
    if run.objective().is_some() {
        run.details(|details| details.closest = None);
    }
    Ok(())
}

pub(in crate::place) fn integer_model(problem: &Problem, budget: &Budget) -> Result<milp::Model, Error> {
    match Joined::new(problem)?.problem(Holes::Filled)? {
        (joined, is_exact) if is_exact || !joined.pools.is_empty() => joined.integer_model(budget),
        _ => Err(Error::usage(
            "there is no integer model for buffers inside another that leave a hole between them",
        )),
    }
}

fn adopt_plan(run: &Run<Problem>, joined: &Joined, outcome: &Outcome<Problem>) {
    outcome.summary.notes.iter().for_each(|note| run.note(note));
    if let Some(plan) = &outcome.plan {
        run.offer(joined.plan(plan));
    }
    let closest = outcome.details.closest.as_ref().and_then(|closest| {
        let plan = Plan::new(joined.offsets(&closest.offsets));
        let peak = check::measure(run.problem(), &plan).ok()?.peak;
        Some(Closest { peak, offsets: plan.offsets })
    });
    run.details(|details| details.closest = closest);
}

/// `outcome` is of a problem that has every plan of the original.
fn adopt_claims(run: &Run<Problem>, joined: &Joined, outcome: &Outcome<Problem>) {
    let Some(evidence) = Evidence::of_part(&outcome.summary) else {
        return;
    };
    let bottleneck = outcome.details.bottleneck.as_ref().map(|bottleneck| joined.bottleneck(bottleneck));
    let is_news = match (&outcome.summary.reason, outcome.summary.lower_bound) {
        (Some(_), _) if run.is_infeasible() => false,
        (Some(reason), _) => {
            let excess = bottleneck.as_ref().and_then(|bottleneck| excess(run.problem(), bottleneck));
            run.prove_infeasible(excess.as_ref().unwrap_or(reason), evidence);
            true
        }
        (None, bound) => bound.is_some_and(|bound| run.raise_bound(bound, evidence)),
    };
    if is_news || !run.problem().pools.is_empty() {
        run.details(|details| details.bottleneck = bottleneck);
    }
}

/// The reason why nothing fits, if the bottleneck is above the capacity.
fn excess(problem: &Problem, bottleneck: &Bottleneck) -> Option<String> {
    let capacity = problem.capacity.filter(|&capacity| capacity < bottleneck.bytes)?;
    Some(format!("{}, but the capacity is {capacity}", bottleneck.describe(&problem.buffers)))
}

/// The most bytes in use at one time, with those on both sides of each hole.
fn raise_max_load(run: &Run<Problem>, joined: &Joined) {
    let (max_load, moment) = joined.families.max_load();
    let all = &run.problem().buffers;
    let is_live = |&index: &usize| all[index].segments().any(|segment| segment.time.contains(&moment));
    let bottleneck = Bottleneck::at(all, (0..all.len()).filter(is_live), max_load, moment);
    if run.raise_bound(bottleneck.bytes, Evidence::Formula) {
        if let Some(reason) = excess(run.problem(), &bottleneck) {
            run.prove_infeasible(reason, Evidence::Formula);
        }
        run.details(|details| details.bottleneck = Some(bottleneck));
    }
}
