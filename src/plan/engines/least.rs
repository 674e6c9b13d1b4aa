//! The least objective without a deadline: a shortest path whose layers are solved as it needs them.

use super::catalog::Catalog;
use super::choice::{Choice, milp};
use super::optima::Optima;
use super::paths::ArcId;
use super::proposal::{self, Placed, Proposal};
use super::space::VariantId;
use super::{hint, switches};
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::map::Objective;
use crate::plan::check::as_cost;
use crate::plan::outcome::Point;
use crate::plan::problem::Network;
use crate::{Engine, Error, Outcome, map};

pub(super) fn solve(
    run: &Run<Network>,
    catalog: &Catalog,
    engine: Engine,
    budget: &Budget,
) -> Result<Proposal, Error> {
    let (space, objective) = (catalog.space, run.problem().objective());
    let uses_highs = engine == Engine::Milp && space.schedule.may_fuse();
    let mut optima = Optima::new(catalog, objective, engine, budget)?;
    optima.solve_unfused(budget)?;
    let found = proposal::best_placed(space, Vec::as_slice, |allowed| {
        optima.settle(allowed, budget)?;
        let by_highs = if uses_highs { path_by_highs(run, &optima, allowed, budget)? } else { None };
        Ok(by_highs.or_else(|| optima.best_path(allowed)))
    })?;
    optima.settle_bound(budget)?;
    let (path, placed) = or_unfused(&optima, found)?;
    let layers = proposal::best_layers(&optima, &path, engine, budget)?;

    match optima.network_bound() {
        Some(bound) if bound.is_infinite() => run.prove_infeasible(conflict(&layers), optima.evidence()),
        Some(bound) => {
            let by_highs = if uses_highs { bound_by_highs(run, &optima, budget)? } else { None };
            let is_enough =
                |(own, _): &(f64, Evidence)| !as_cost(objective, bound).exceeds(as_cost(objective, *own));
            let (bound, evidence) = by_highs.filter(is_enough).unwrap_or((bound, Evidence::Formula));
            run.raise_bound(as_cost(objective, bound), evidence.weakest(optima.evidence()));
        }
        None => {}
    }
    let unfused = space.unfused_path();
    if path != unfused {
        run.details(|details| details.unfused = optima.total(&unfused));
    }
    let (stopped_by, mut work) = (optima.stopped_by(), optima.work);
    let is_native = matches!(engine, Engine::Auto | Engine::Search);
    if objective == Objective::Latency && is_native && budget.is_on(switches::SLACK_HINT) {
        let frugal;
        (frugal, work) = hint::with_slack(optima, &path, &budget.with_progress(None))?;
        run.details(|details| details.with_slack = frugal);
    }
    run.budget().spend(work);
    Ok(Proposal { placed, layers, is_late: false, stopped_by })
}

/// Without a plan, the layers are shown as they are with nothing on chip.
pub(super) fn or_unfused(
    optima: &Optima,
    found: Option<(Vec<ArcId>, Placed)>,
) -> Result<(Vec<ArcId>, Placed), Error> {
    let space = optima.catalog.space;
    found.map_or_else(|| Ok((space.unfused_path(), Placed::unfused(space.schedule)?)), Ok)
}

/// The reason of the first layer that has no mapping.
pub(super) fn conflict(layers: &[Outcome<map::Problem>]) -> String {
    let reason = |layer: &Outcome<map::Problem>| {
        let name = layer.summary.name.as_deref().unwrap_or_default();
        Some(format!("layer {name}: {}", layer.summary.reason.as_ref()?))
    };
    layers.iter().find_map(reason).unwrap_or_else(|| "a layer has no mapping".into())
}

/// The choice of a path, in which each layer has one point: its objective, as if that were an energy.
pub(super) fn choice(optima: &Optima, allowed: &[bool], cost: impl Fn(VariantId) -> f64) -> Choice {
    let as_point = |energy| Point { energy, latency: 0.0 };
    let menu = |id| Vec::from_iter(Some(cost(VariantId(id))).filter(|cost| cost.is_finite()).map(as_point));
    let menus = (0..optima.catalog.len()).map(menu).collect();
    Choice::new(optima.catalog.space, allowed, menus, optima.objective, None)
}

fn path_by_highs(
    run: &Run<Network>,
    optima: &Optima,
    allowed: &[bool],
    budget: &Budget,
) -> Result<Option<Vec<ArcId>>, Error> {
    let choice = choice(optima, allowed, |id| optima.cost(id));
    let answer = run.unless_beyond_highs(milp::solve(&choice, None, &budget.detached(budget.work_left())))?;
    let picked = answer.filter(|answer| answer.is_closed).and_then(|answer| answer.picked);
    Ok(picked.map(|picked| choice.path_of(&picked)))
}

fn bound_by_highs(
    run: &Run<Network>,
    optima: &Optima,
    budget: &Budget,
) -> Result<Option<(f64, Evidence)>, Error> {
    let choice = choice(optima, &vec![true; optima.catalog.space.arcs.len()], |id| optima.lower_bound(id));
    let answer = run.unless_beyond_highs(milp::solve(&choice, None, &budget.detached(budget.work_left())))?;
    Ok(answer.and_then(|answer| answer.bound))
}
