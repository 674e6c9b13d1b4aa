//! The energy-latency front of each distinct layer, with the time shared fairly.

use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;

use super::choice::{Menu, Point, undominated};
use crate::Error;
use crate::budget::{Budget, Progress, in_parallel};
use crate::layers::{WORTH_A_RESTART, fair_share};
use crate::map::front::{Front, FrontPoint, front};
use crate::map::{Plan, Problem};

/// Equal layers, and what is known of their front.
pub(super) struct Shape {
    pub(super) problem: Problem,
    /// The layers' positions and names.
    pub(super) layers: Vec<(usize, String)>,
    /// By rising latency and falling energy.
    pub(super) plans: Vec<(Point, Plan)>,
    /// Every plan of the space is at least as slow and as costly as one of these.
    bounds: Vec<Point>,
    pub(super) is_complete: bool,
    /// The time that its last turn was given.
    share: Option<Duration>,
}

fn point(FrontPoint { energy, latency }: FrontPoint) -> Point {
    Point { latency, energy }
}

impl Shape {
    fn menu(&self, points: Vec<Point>) -> Option<Menu> {
        (!points.is_empty()).then(|| Menu {
            name: self.layers[0].1.clone(),
            points,
            copies: self.layers.len(),
        })
    }

    /// `None` if no plan was found.
    pub(super) fn plan_menu(&self) -> Option<Menu> {
        self.menu(self.plans.iter().map(|&(point, _)| point).collect())
    }

    /// `None` if no plan exists.
    pub(super) fn bound_menu(&self) -> Option<Menu> {
        self.menu(self.bounds.clone())
    }

    pub(super) fn add_plans(&mut self, plans: impl IntoIterator<Item = (Point, Plan)>) {
        self.plans.extend(plans);
        self.plans = undominated(std::mem::take(&mut self.plans), |&(point, _)| point);
    }

    /// Takes in a further proof: no plan is faster.
    pub(super) fn raise_latency(&mut self, least: f64) {
        let raised = self.bounds.iter().map(|&bound| Point { latency: bound.latency.max(least), ..bound });
        self.bounds = undominated(raised.collect(), |&point| point);
    }

    fn update(&mut self, front: Front, share: Duration) {
        self.add_plans(front.plans.into_iter().map(|(costs, plan)| (point(costs), plan)));
        self.bounds = undominated(front.bounds.into_iter().map(point).collect(), |&point| point);
        (self.is_complete, self.share) = (front.is_complete, Some(share));
    }
}

/// A work limit applies to each shape.
pub(super) fn of_layers(layers: Vec<(String, Problem)>, budget: &Budget) -> Result<Vec<Shape>, Error> {
    let mut shapes = IndexMap::new();
    for (position, (name, problem)) in layers.into_iter().enumerate() {
        let key = serde_json::to_string(&problem).map_err(Error::input)?;
        let (layers, plans, bounds) = (Vec::new(), Vec::new(), Vec::new());
        let shape = shapes.entry(key).or_insert(Shape {
            problem,
            layers,
            plans,
            bounds,
            is_complete: false,
            share: None,
        });
        shape.layers.push((position, name));
    }
    let mut shapes = shapes.into_values().collect_vec();
    advance(shapes.iter_mut().collect(), budget)?;
    // Shapes that started early did not know how much time the others would leave.
    let mut open =
        shapes.iter_mut().filter(|shape| !shape.is_complete && budget.work_left().is_none()).collect_vec();
    let share = fair_share(budget, open.len());
    open.retain(|shape| shape.share.is_none_or(|earlier| share > earlier.mul_f64(WORTH_A_RESTART)));
    if !budget.is_spent() {
        advance(open, budget)?;
    }
    Ok(shapes)
}

fn advance(shapes: Vec<&mut Shape>, budget: &Budget) -> Result<(), Error> {
    let total = shapes.len();
    let found = in_parallel(budget.threads(), total, |index| {
        let share = fair_share(budget, total - index);
        let own =
            budget.detached(budget.work_left()).with_time_cap(share).with_threads(1).with_progress(None);
        if let Some(report) = budget.progress() {
            report(Progress::Layers { done: index, total });
        }
        front(&shapes[index].problem, &own).map(|front| (front, share))
    });
    shapes
        .into_iter()
        .zip(found)
        .try_for_each(|(shape, found)| found.map(|(front, share)| shape.update(front, share)))
}
