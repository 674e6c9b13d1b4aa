//! The model that `--write-model` writes: the whole problem, or an error that says why not.

use itertools::Itertools;

use super::catalog::Catalog;
use super::choice::Choice;
use super::choice::milp::{self as choice_model, DEADLINE_ROW};
use super::optima::Optima;
use super::space::{Space, VariantId};
use super::{deadline, least};
use crate::budget::{Budget, in_parallel};
use crate::driver::planner::assess;
use crate::map::{self, Objective};
use crate::plan::model::fusion::Fusion;
use crate::plan::model::schedule::Schedule;
use crate::plan::outcome::Point;
use crate::{Engine, Error, milp};

/// Of the time, for the attempt at whole fronts.
const WHOLE_FRONTS_SHARE: f64 = 0.3;
const FIXED_DEADLINE_ROW: &str = "only_this_deadline";

fn not_whole(what: impl std::fmt::Display) -> Error {
    Error::usage(format_args!(
        "the integer model would not be the whole problem: {what}; raise --time-limit or --work-limit, \
         or give a mapping file"
    ))
}

/// Where layers are independent and their objective is linear, their own models side by side. Otherwise
/// the choice among their optima, or under a deadline among their fronts.
pub(super) fn integer_model(schedule: &Schedule, budget: &Budget) -> Result<milp::Model, Error> {
    let (network, objective) = (schedule.network, schedule.network.objective());
    let unfused = Fusion::default().apply(schedule).map_err(Error::input)?;
    let is_linear = network.distinct_layers.iter().all(|layer| map::model_note(layer).is_none());
    if !schedule.may_fuse() && !network.has_deadline() && is_linear {
        let layers =
            network.graph.operators.iter().filter_map(|operator| Some((operator.layer?, &operator.name)));
        let layers = layers.sorted().map(|(position, name)| (name.clone(), network.layer(position).clone()));
        let repeats = unfused.layers.iter().map(|layer| layer.runs).collect_vec();
        let mut model = map::repeated_network_model(&layers.collect_vec(), &repeats, budget)?;
        model.add_constant(unfused.total(objective, std::iter::empty()));
        return Ok(model);
    }
    let space = Space::new(schedule)?;
    if !space.is_whole {
        let message = "too many tensors could be on chip at once for a whole integer model; try --fuse none";
        return Err(Error::usage(message));
    }
    let catalog = Catalog::new(&space, budget)?;
    let (choice, deadline_row) = if network.has_deadline() {
        within_deadline(&catalog, budget)?
    } else {
        let optima = all_optima(&catalog, objective, budget)?;
        (least::choice(&optima, &space.real_arcs(), |id| optima.cost(id)), DEADLINE_ROW)
    };
    if choice.relaxed_bound(0.0).is_infinite() {
        return Err(Error::usage("there is no integer model to write: a layer has no mapping"));
    }
    choice_model::integer_model(&choice, deadline_row)
}

/// Whole fronts suit any deadline, but can take far longer than the proof for one. So if they are cut
/// short, the model holds the points that this proof needs, and its row's name says so.
fn within_deadline(catalog: &Catalog, budget: &Budget) -> Result<(Choice, &'static str), Error> {
    let (network, space) = (catalog.space.schedule.network, catalog.space);
    let share = budget.with_time_cap(budget.time_left().mul_f64(WHOLE_FRONTS_SHARE));
    if let Some(fronts) = whole_fronts(catalog, &share)? {
        let mut choice = Choice::new(space, &space.real_arcs(), fronts, Objective::Energy, None);
        let least_latency = choice.corners().first().map(|fastest| fastest.latency);
        choice.set_deadline(network.deadline(least_latency).map(|deadline| deadline as f64));
        return Ok((choice, DEADLINE_ROW));
    }
    let mut proved = None;
    assess(network.clone(), Engine::Search, budget, |run| {
        proved = deadline::proved_choice(run, catalog, budget)?;
        Ok(())
    })?;
    Ok((proved.ok_or_else(|| not_whole("the layers' fronts were cut short"))?, FIXED_DEADLINE_ROW))
}

fn all_optima<'a>(catalog: &'a Catalog, objective: Objective, budget: &Budget) -> Result<Optima<'a>, Error> {
    let mut optima = Optima::new(catalog, objective, Engine::Search, budget)?;
    let ids = || (0..catalog.len()).map(VariantId);
    loop {
        let waiting = ids().filter(|&id| optima.is_waiting(id)).collect_vec();
        if waiting.is_empty() {
            break;
        }
        optima.solve(&waiting, budget)?;
    }
    match ids().find(|&id| !optima.is_settled(id)) {
        Some(id) => Err(not_whole(format_args!("the optimum of layer {} was not proved", catalog.name(id)))),
        None => Ok(optima),
    }
}

/// By variant. One front that is cut short spoils them all, so each may take all the time that is left.
fn whole_fronts(catalog: &Catalog, budget: &Budget) -> Result<Option<Vec<Vec<Point>>>, Error> {
    let front = |id: usize| {
        if budget.is_spent() {
            return Ok(None);
        }
        let own = budget.detached(budget.work_left()).with_threads(1);
        let (plans, is_whole) = map::whole_front(&catalog.problem(VariantId(id), Objective::Energy), &own)?;
        let points = plans.iter().rev().map(|(it, _)| Point { latency: it.latency, energy: it.energy });
        Ok(is_whole.then(|| points.collect()))
    };
    in_parallel(budget.threads(), catalog.len(), front).into_iter().collect()
}
