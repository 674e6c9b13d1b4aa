//! The energy-latency fronts of a network's distinct layers, with the time shared fairly.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use itertools::Itertools;

use super::choice::{Menu, Point};
use crate::budget::{Budget, in_parallel};
use crate::driver::layers::{equal_layers, fair_share};
use crate::map::front::{FrontPoint, front};
use crate::map::price::{PricedFront, Reach};
use crate::map::{Plan, Problem};
use crate::{Cost, Error, Outcome};

/// Of a round's time that is left.
const LONG_SHARE: f64 = 0.75;

fn point(FrontPoint { energy, latency }: FrontPoint) -> Point {
    Point { latency, energy }
}

/// Each distinct layer's whole front, as far as the budget goes.
pub(super) fn whole(layers: &[(String, Problem)], budget: &Budget) -> Result<Vec<Menu>, Error> {
    let groups = equal_layers(layers.iter().map(|(_, problem)| problem))?;
    let menu = |index: usize| {
        let (name, problem) = &layers[groups[index][0]];
        let own = budget.detached(budget.work_left()).with_time_cap(fair_share(budget, groups.len() - index));
        let points = front(problem, &own)?.into_iter().rev().map(|(costs, _)| point(costs)).collect_vec();
        if points.is_empty() {
            return Err(Error::usage(format_args!(
                "there is no integer model to write: layer {name} has no plan"
            )));
        }
        Ok(Menu { name: name.clone(), points, copies: groups[index].len() })
    };
    in_parallel(budget.threads(), groups.len(), menu).into_iter().collect()
}

/// Equal layers, and what is known of their front.
pub(super) struct Shape {
    name: String,
    /// The layers' positions.
    pub(super) layers: Vec<usize>,
    pub(super) front: PricedFront,
    /// Counts its work over all rounds.
    pub(super) budget: Budget,
}

impl Shape {
    /// From each layer's fastest plan. Each may take the cycles that the others' bounds leave it.
    pub(super) fn all(
        fastest: &[Outcome<Problem>],
        deadline: f64,
        budget: &Budget,
    ) -> Result<Vec<Self>, Error> {
        let least = |layer: &Outcome<Problem>| layer.summary.lower_bound.map_or(0.0, Cost::as_f64);
        let spare_cycles = deadline * (1.0 + 1e-11) - fastest.iter().map(least).sum::<f64>();
        let shape = |layers: Vec<usize>| {
            let layer = &fastest[layers[0]];
            let (metrics, plan) = layer.metrics.as_ref().zip(layer.plan.clone())?;
            let first = (FrontPoint { energy: metrics.energy, latency: metrics.latency }, plan);
            let own = budget.detached(budget.work_left()).with_threads(1).with_progress(None);
            let front =
                PricedFront::new(&layer.problem, [least(layer), least(layer) + spare_cycles], first, &own);
            Some(Self { name: layer.summary.name.clone()?, layers, front, budget: own })
        };
        let shapes = equal_layers(fastest.iter().map(|layer| &layer.problem))?.into_iter().map(shape);
        shapes.collect::<Option<_>>().ok_or_else(|| Error::solver("a layer has lost its fastest plan"))
    }

    /// Every known plan.
    pub(super) fn full_menu(&self) -> Menu {
        let points = self.front.plans().map(|(costs, _)| point(costs)).collect();
        Menu { name: self.name.clone(), points, copies: self.layers.len() }
    }

    /// The known plans that can be in a network that meets the deadline.
    pub(super) fn menu(&self) -> Menu {
        let mut menu = self.full_menu();
        menu.points.retain(|point| self.front.is_fast_enough(point.latency));
        menu
    }

    /// The plan at this position of the menu.
    pub(super) fn plan(&self, pick: usize) -> Option<Plan> {
        self.front.plans().nth(pick).map(|(_, plan)| plan.clone())
    }
}

/// Gives each shape that needs it a share of `round`. Says whether none ran out of time.
pub(super) fn explore(shapes: &mut [Shape], reach: Reach, round: &Budget) -> bool {
    let open =
        shapes.iter_mut().filter(|shape| !shape.front.has_reached(reach)).map(Mutex::new).collect_vec();
    let is_in_time = in_parallel(round.threads(), open.len(), |index| {
        let mut shape = open[index].lock().unwrap_or_else(PoisonError::into_inner);
        // A long proof that is cut short is lost whole, so it may take more than its share.
        let is_long = reach.effort == u64::MAX;
        let least_share = if is_long { round.time_left().mul_f64(LONG_SHARE) } else { Duration::ZERO };
        let own = shape.budget.with_time_cap(fair_share(round, open.len() - index).max(least_share));
        shape.front.explore(reach, &own);
        !own.time_left().is_zero()
    });
    is_in_time.into_iter().all(|is_in_time| is_in_time)
}
