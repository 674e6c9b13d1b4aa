//! A deadline or a slack: first the fastest plan, which settles whether and when, then the least energy.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::catalog::Catalog;
use super::choice::Choice;
use super::exhaustive;
use super::fronts::Fronts;
use super::lagrange::{self, Selection};
use super::least::{conflict, or_unfused};
use super::optima::{Mapped, Optima};
use super::paths::ArcId;
use super::proposal::{self, Placed, Proposal};
use super::space::VariantId;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::map::{self, Objective};
use crate::plan::model::traffic::meets;
use crate::plan::problem::Network;
use crate::{Cost, Engine, Error, Outcome};

/// Of the time, for the fastest plan. A slack needs its proof too, and a deadline only a plan in time.
const SHARE_WITH_SLACK: f64 = 0.5;
const SHARE_WITH_DEADLINE: f64 = 0.25;
/// Of the time left, if that share gave no plan in time.
const SECOND_SHARE: f64 = 0.7;

/// The fastest plan that was found.
struct Fastest<'a> {
    optima: Optima<'a>,
    path: Vec<ArcId>,
    placed: Placed,
    latency: Option<f64>,
    /// `None` unless the plan meets it.
    deadline: Option<f64>,
}

fn find_fastest<'a>(catalog: &'a Catalog, budget: &Budget) -> Result<Fastest<'a>, Error> {
    let (network, space) = (catalog.space.schedule.network, catalog.space);
    let timed = |share: f64| budget.with_time_cap(budget.time_left().mul_f64(share)).with_progress(None);
    let mut optima = Optima::new(catalog, Objective::Latency, Engine::Search, budget)?;
    let first = timed(if network.slack.is_some() { SHARE_WITH_SLACK } else { SHARE_WITH_DEADLINE });
    optima.solve_unfused(&first)?;
    let latency = |optima: &Optima, path: &[ArcId]| optima.total(path).map(|total| total.latency);
    let is_in_time =
        |latency: f64| network.max_latency.is_none_or(|deadline| meets(latency, deadline as f64));
    let found = proposal::best_placed(space, Vec::as_slice, |allowed| {
        optima.settle(allowed, &first)?;
        if !optima.best_path(allowed).and_then(|path| latency(&optima, &path)).is_some_and(is_in_time) {
            optima.settle(allowed, &timed(SECOND_SHARE))?;
        }
        Ok(optima.best_path(allowed))
    })?;
    optima.settle_bound(&first)?;
    let (path, placed) = or_unfused(&optima, found)?;
    let latency = latency(&optima, &path);
    let deadline = network.deadline(latency).filter(|_| latency.is_some_and(is_in_time));
    Ok(Fastest { optima, path, placed, latency, deadline: deadline.map(|cycles| cycles as f64) })
}

/// A choice that is proved to have the problem's optimum, though not at any other deadline.
pub(super) fn proved_choice(
    run: &Run<Network>,
    catalog: &Catalog,
    budget: &Budget,
) -> Result<Option<Choice>, Error> {
    let Fastest { optima, latency: Some(least), deadline: Some(deadline), .. } =
        find_fastest(catalog, budget)?
    else {
        return Ok(None);
    };
    if run.problem().slack.is_some() && !is_proved(&optima, least) {
        return Ok(None);
    }
    let allowed = catalog.space.real_arcs();
    let mut fronts = Fronts::new(optima, &vec![true; allowed.len()], deadline, budget)?;
    let best = lagrange::solve(run, &mut fronts, &allowed, Engine::Search, budget)?;
    let is_optimal = |(best, bound): (Selection, Cost)| !Cost::Real(best.total.energy).exceeds(bound);
    Ok(best.zip(run.lower_bound()).is_some_and(is_optimal).then(|| fronts.choice(&allowed)))
}

pub(super) fn solve(
    run: &Run<Network>,
    catalog: &Catalog,
    engine: Engine,
    budget: &Budget,
) -> Result<Proposal, Error> {
    let (network, space) = (run.problem(), catalog.space);
    let Fastest { optima: fastest, path, placed, latency: least_latency, deadline } =
        find_fastest(catalog, budget)?;
    run.details(|details| details.least_latency = least_latency);
    let Some(deadline) = deadline else { return missed(run, &fastest, &path, placed, budget) };
    if let Some(least) = least_latency.filter(|&least| network.slack.is_some() && !is_proved(&fastest, least))
    {
        run.withhold_optimality();
        run.note(format_args!(
            "the slack counts from {least} cycles, which is not proved to be the least latency"
        ));
    }

    let mappings = space.layers_on(&path).filter_map(|(id, _)| Some((id, fastest.best(id)?.clone())));
    let in_reserve = (mappings.collect::<Vec<_>>(), placed);
    let mut fronts = Fronts::new(fastest, &vec![true; space.arcs.len()], deadline, budget)?;
    if engine == Engine::Exhaustive {
        if let Some(proposal) = exhaustive::within_deadline(run, space.schedule, deadline, budget)? {
            return Ok(proposal);
        }
        return proposal_of(run, &fronts, in_reserve, budget);
    }
    let found = proposal::best_placed(space, Selection::path, |allowed| {
        lagrange::solve(run, &mut fronts, allowed, engine, budget)
    })?;
    proposal_of(
        run,
        &fronts,
        found.map_or(in_reserve, |(selection, placed)| (selection.layers, placed)),
        budget,
    )
}

fn is_proved(fastest: &Optima, latency: f64) -> bool {
    fastest.network_bound().is_some_and(|bound| !Cost::Real(latency).exceeds(bound.into()))
}

/// Each layer's own bound is one on the energy that it could take with no deadline.
fn proposal_of(
    run: &Run<Network>,
    fronts: &Fronts,
    (mappings, placed): (Vec<(VariantId, Mapped)>, Placed),
    budget: &Budget,
) -> Result<Proposal, Error> {
    let mut checked = FxHashMap::<(VariantId, u64), Outcome<map::Problem>>::default();
    let mut layers = Vec::new();
    for (id, Mapped { point, plan }) in mappings {
        let key = (id, point.latency.to_bits());
        if let Entry::Vacant(entry) = checked.entry(key) {
            let problem = fronts.fastest.catalog.problem(id, Objective::Energy);
            let bound = (fronts.least_energy(id), Evidence::Search);
            entry.insert(proposal::checked_layer(problem, Some(&plan), bound, Engine::Search, budget)?);
        }
        layers.push(checked[&key].clone());
    }
    let front = fronts.whole_choice().corners();
    run.details(|details| details.front = front);
    run.budget().spend(fronts.work());
    Ok(Proposal { placed, layers, is_late: false, stopped_by: fronts.stopped_by() })
}

/// The network has no plan; its layers keep their fastest.
fn missed(
    run: &Run<Network>,
    fastest: &Optima,
    path: &[ArcId],
    placed: Placed,
    budget: &Budget,
) -> Result<Proposal, Error> {
    let layers = proposal::best_layers(fastest, path, Engine::Search, budget)?;
    let (found, bound) =
        (fastest.total(path).map(|total| total.latency), fastest.network_bound().unwrap_or(0.0));
    let least = match found {
        Some(found) if is_proved(fastest, found) => format!("the least latency is {found} cycles"),
        Some(found) => format!("the least latency is from {bound} to {found} cycles"),
        None => format!("the least latency is {bound} cycles or more"),
    };
    let enough =
        found.map(|found| format!("; --max-latency {} can be met", found.ceil())).unwrap_or_default();
    match run.problem().max_latency {
        _ if bound.is_infinite() => run.prove_infeasible(conflict(&layers), fastest.evidence()),
        Some(deadline) if !meets(bound, deadline as f64) => {
            let reason = format!("no plan takes {deadline} cycles or fewer: {least}{enough}");
            run.prove_infeasible(reason, fastest.evidence());
        }
        Some(deadline) => {
            run.note(format_args!("no plan within {deadline} cycles was found: {least}{enough}"))
        }
        None => {}
    }
    run.budget().spend(fastest.work);
    Ok(Proposal { placed, layers, is_late: true, stopped_by: fastest.stopped_by() })
}
