//! The model that `--write-model` writes: the whole problem, or an error that says why not.

use itertools::Itertools;

use super::catalog::Catalog;
use super::choice::{Choice, milp as choice_model};
use super::least;
use super::optima::Optima;
use super::space::{Space, VariantId};
use crate::budget::{Budget, in_parallel};
use crate::map::{self, Objective};
use crate::plan::model::fusion::Fusion;
use crate::plan::model::schedule::Schedule;
use crate::plan::outcome::Point;
use crate::{Engine, Error, milp};

fn not_whole(what: impl std::fmt::Display) -> Error {
    Error::usage(format_args!(
        "the integer model would not be the whole problem: {what}; raise --time-limit or --work-limit, \
         or give a mapping file"
    ))
}

/// Where layers are independent and their objective is linear, their own models side by side. Otherwise the choice among their
/// optima, or under a deadline among their whole fronts.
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
    let (catalog, arcs) = (Catalog::new(&space, budget)?, space.real_arcs());
    let choice = if network.has_deadline() {
        let mut choice = Choice::new(&space, &arcs, whole_fronts(&catalog, budget)?, objective, None);
        let least_latency = choice.corners().first().map(|fastest| fastest.latency);
        choice.set_deadline(network.deadline(least_latency).map(|deadline| deadline as f64));
        choice
    } else {
        let optima = all_optima(&catalog, objective, budget)?;
        least::choice(&optima, &arcs, |id| optima.cost(id))
    };
    if choice.relaxed_bound(0.0).is_infinite() {
        return Err(Error::usage("there is no integer model to write: a layer has no mapping"));
    }
    choice_model::integer_model(&choice)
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

/// By variant. One front that is cut short spoils the model, so each may take all the time that is left.
fn whole_fronts(catalog: &Catalog, budget: &Budget) -> Result<Vec<Vec<Point>>, Error> {
    let front = |id: usize| {
        let (id, own) = (VariantId(id), budget.detached(budget.work_left()).with_threads(1));
        let (plans, is_whole) = map::whole_front(&catalog.problem(id, Objective::Energy), &own)?;
        if !is_whole {
            return Err(not_whole(format_args!("the front of layer {} was cut short", catalog.name(id))));
        }
        Ok(plans.iter().rev().map(|(it, _)| Point { latency: it.latency, energy: it.energy }).collect())
    };
    in_parallel(budget.threads(), catalog.len(), front).into_iter().collect()
}
