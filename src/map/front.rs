//! A layer's trade of energy against latency.

use super::bound::{self, Point};
use super::problem::{Objective, Plan, Problem};
use super::search::{Aim, Found, Goal, Search};
use crate::budget::Budget;
use crate::planner::solve_within;
use crate::{Engine, Error, Status};

/// Each round finds the front to within this share of both costs.
const SLACKS: [f64; 6] = [3e-2, 5e-3, 1e-3, 2e-4, 2e-5, 0.0];
/// Of the budget, for each end of the front.
const END_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FrontPoint {
    pub(crate) energy: f64,
    pub(crate) latency: f64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Front {
    /// Valid plans that do not beat each other, by rising energy and falling latency. The first
    /// and the last are the best found for energy and for latency.
    pub(crate) plans: Vec<(FrontPoint, Plan)>,
    /// Every plan of the space has at least the energy and the latency of one of these. Empty
    /// only if the layer is proved infeasible.
    pub(crate) bounds: Vec<FrontPoint>,
    /// Whether the bounds are the plans' own points.
    pub(crate) is_complete: bool,
}

/// The problem's objective plays no part.
pub(crate) fn front(problem: &Problem, budget: &Budget) -> Result<Front, Error> {
    let problem = Problem { objective: Objective::Latency, ..problem.clone() };
    let (mut goal, mut corner) = (Goal::new(Aim::Front), bound::space_floor(&problem));
    for (objective, least) in
        [(Objective::Latency, &mut corner.time), (Objective::Energy, &mut corner.energy)]
    {
        let end =
            solve_within(Problem { objective, ..problem.clone() }, Engine::Search, &budget.part(END_SHARE))?;
        if end.summary.status == Status::Infeasible {
            return Ok(Front { is_complete: true, ..Front::default() });
        }
        *least = end.summary.lower_bound.map_or(*least, |bound| bound.as_f64());
        if let (Some(plan), Some(metrics)) = (end.plan, end.metrics) {
            goal.record(Point { energy: metrics.energy, time: metrics.latency }, || plan);
        }
    }
    let public = |point: Point| FrontPoint { energy: point.energy, latency: point.time };
    let mut front = Front { bounds: vec![public(corner)], ..Front::default() };
    let mut search = Search::new(&problem, budget);
    for slack in SLACKS {
        goal.slack = slack;
        if !search.exhaust(&mut goal, budget, &mut |_, _| {}) {
            break;
        }
        let scaled = |Found { point, .. }: &Found| Point {
            energy: point.energy * (1.0 - slack),
            time: point.time * (1.0 - slack),
        };
        front.bounds = goal.found.iter().map(|found| public(scaled(found).raised_to(corner))).collect();
        front.is_complete = slack == 0.0;
    }
    front.plans = goal.found.into_iter().map(|found| (public(found.point), found.plan)).collect();
    Ok(front)
}
