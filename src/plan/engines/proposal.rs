//! From a fusion and its layers' mappings to a plan: the offsets on chip, the arena, and the offer.

use std::time::Duration;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::optima::Optima;
use super::paths::ArcId;
use super::space::Space;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::{assess, solve_within};
use crate::driver::run::Run;
use crate::map;
use crate::plan::check::as_cost;
use crate::plan::metrics::Metrics;
use crate::plan::model::buffers;
use crate::plan::model::fusion::{Fused, Fusion};
use crate::plan::model::schedule::{Schedule, ValueId};
use crate::plan::outcome::Parts;
use crate::plan::problem::{Network, WholePlan};
use crate::{Engine, Error, Options, Outcome, Stop, place};

/// Nodes for the offsets of the kept tensors, of which few are on chip at a time.
const ON_CHIP_EFFORT: u64 = 200_000;
/// A plan is lost without its offsets, so they get this long even when the run's time is over.
const LAST_PLACEMENT_TIME: Duration = Duration::from_secs(2);
/// Values that are given up one by one when the kept ones cannot be placed. Then all are.
const MOST_BANS: usize = 16;

/// A valid fusion whose kept values have offsets.
pub(super) struct Placed {
    pub(super) fused: Fused,
    offsets: Vec<u64>,
}

impl Placed {
    pub(super) fn unfused(schedule: &Schedule) -> Result<Self, Error> {
        Ok(Self { fused: Fusion::default().apply(schedule).map_err(Error::solver)?, offsets: Vec::new() })
    }
}

/// Why the kept values got no offsets.
pub(super) struct Unplaced {
    /// The largest of those that stand in each other's way.
    largest: ValueId,
    pub(super) is_proved: bool,
}

fn last_placement(problem: place::Problem, work: u64) -> Result<Outcome<place::Problem>, Error> {
    let options =
        Options::default().with_threads(1).with_time_limit(LAST_PLACEMENT_TIME).with_work_limit(work);
    solve_within(problem, Engine::Auto, &Budget::new(&options))
}

pub(super) fn place_on_chip(schedule: &Schedule, fused: Fused) -> Result<Result<Placed, Unplaced>, Error> {
    let kept = &fused.fusion.kept;
    if kept.is_empty() {
        return Ok(Ok(Placed { fused, offsets: Vec::new() }));
    }
    let placed = last_placement(buffers::of_keep_memory(schedule, &fused), ON_CHIP_EFFORT)?;
    if let Some(plan) = placed.plan {
        return Ok(Ok(Placed { fused, offsets: plan.offsets }));
    }
    let largest = || kept.iter().position_max_by_key(|(value, _)| schedule.value(*value).bits).unwrap_or(0);
    let named = placed.details.bottleneck.and_then(|it| it.buffers.first().copied());
    Ok(Err(Unplaced {
        largest: kept[named.unwrap_or_else(largest)].0,
        is_proved: placed.summary.reason.is_some(),
    }))
}

/// Asks `search` for its best among the allowed arcs, until that can be placed. `path_of` gives its path.
pub(super) fn best_placed<T>(
    space: &Space,
    path_of: fn(&T) -> &[ArcId],
    mut search: impl FnMut(&[bool]) -> Result<Option<T>, Error>,
) -> Result<Option<(T, Placed)>, Error> {
    let mut allowed = space.real_arcs();
    for bans in 0.. {
        let Some(found) = search(&allowed)? else { break };
        let fused = space.fusion_of(path_of(&found)).apply(space.schedule).map_err(Error::solver)?;
        let largest = match place_on_chip(space.schedule, fused)? {
            Ok(placed) => return Ok(Some((found, placed))),
            Err(unplaced) => unplaced.largest,
        };
        for (is_allowed, arc) in allowed.iter_mut().zip(&space.arcs) {
            *is_allowed &= if bans < MOST_BANS { !arc.kept.contains(&largest) } else { arc.kept.is_empty() };
        }
    }
    Ok(None)
}

/// A layer's result from a mapping and a bound that were found for another problem, or with another aim.
pub(super) fn checked_layer(
    problem: map::Problem,
    plan: Option<&map::Plan>,
    (lower_bound, evidence): (f64, Evidence),
    engine: Engine,
    budget: &Budget,
) -> Result<Outcome<map::Problem>, Error> {
    assess(problem, engine, &budget.detached(None).with_progress(None), |run| {
        if let Some(plan) = plan {
            run.offer(plan.clone());
        }
        if lower_bound.is_finite() {
            run.raise_bound(as_cost(run.problem().objective, lower_bound), evidence);
        } else {
            run.prove_infeasible("no mapping fits the memories", evidence);
        }
        Ok(())
    })
}

/// The results of a path's layers with their best mappings, as they run.
pub(super) fn best_layers(
    optima: &Optima,
    path: &[ArcId],
    engine: Engine,
    budget: &Budget,
) -> Result<Vec<Outcome<map::Problem>>, Error> {
    let space = optima.catalog.space;
    let mut outcomes = FxHashMap::default();
    for id in space.layers_on(path).map(|(id, _)| id).unique() {
        let outcome = match optima.own_outcome(id) {
            Some(own) => own.clone(),
            None => {
                let (plan, bound) = (optima.best(id).map(|best| &*best.plan), optima.lower_bound(id));
                checked_layer(
                    optima.catalog.problem(id, optima.objective),
                    plan,
                    (bound, optima.evidence_for(id)),
                    engine,
                    budget,
                )?
            }
        };
        outcomes.insert(id, outcome);
    }
    Ok(space.layers_on(path).map(|(id, _)| outcomes[&id].clone()).collect())
}

/// What an engine ends with.
pub(super) struct Proposal {
    pub(super) placed: Placed,
    /// As they run. A layer may lack a mapping.
    pub(super) layers: Vec<Outcome<map::Problem>>,
    /// Whether it is only shown, since it misses the deadline.
    pub(super) is_late: bool,
    pub(super) stopped_by: Option<Stop>,
}

impl Proposal {
    /// Places the arena, offers the plan if it is one, and leaves its parts in the run's details.
    pub(super) fn hand_in(
        self,
        run: &Run<Network>,
        schedule: &Schedule,
        engine: Engine,
        work_limit: Option<u64>,
    ) -> Result<(), Error> {
        let Placed { fused, offsets } = self.placed;
        let running = schedule.kernels.iter().filter_map(|kernel| Some((kernel.layer?, kernel.operators[0])));
        let mut layers = Vec::new();
        for ((position, operator), mut layer) in running.zip(self.layers).sorted_by_key(|((it, _), _)| *it) {
            layer.summary.name = Some(schedule.flow.graph.operators[operator.0].name.clone());
            layer.summary.repeats = Some(fused.layers[position].runs).filter(|&runs| runs != 1);
            layers.push(layer);
        }
        let own_work = run.budget().detached(work_limit);
        let mut arena = solve_within(buffers::of_arena(schedule, &fused)?, engine, &own_work)?;
        if arena.plan.is_none() {
            arena = last_placement(arena.problem, 0)?;
        }

        let plan = fused.fusion.to_plan(schedule, &offsets);
        let mappings: Option<Vec<_>> = layers.iter().map(|layer| layer.plan.clone()).collect();
        let mut metrics = None;
        if self.is_late {
            let figures: Option<Vec<_>> = layers.iter().map(|layer| layer.metrics.as_ref()).collect();
            let figures = figures.zip(arena.metrics.as_ref());
            metrics = figures.map(|(layers, arena)| Metrics::new(schedule, &fused, &layers, arena.peak));
        } else if let Some((mappings, arena)) = mappings.zip(arena.plan.clone()) {
            let least_latency = run.details(|details| details.least_latency);
            run.offer(WholePlan { plan: plan.clone(), mappings, arena, least_latency });
        }
        let parts = Parts { plan, layers, arena, metrics, stopped_by: self.stopped_by };
        run.details(|details| details.parts = Some(parts));
        Ok(())
    }
}
