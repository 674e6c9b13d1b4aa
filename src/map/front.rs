//! A layer's trade of energy against latency.

use super::bound::Point;
use super::problem::{Objective, Plan, Problem};
use super::search::{Aim, Goal, Search};
use crate::budget::Budget;
use crate::driver::planner::solve_within;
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

/// Valid plans that do not beat each other, by rising energy and falling latency, as far as the
/// budget goes. The problem's objective plays no part.
pub(crate) fn front(problem: &Problem, budget: &Budget) -> Result<Vec<(FrontPoint, Plan)>, Error> {
    whole_front(problem, budget).map(|(plans, _)| plans)
}

/// The same, and whether that is the whole front.
pub(crate) fn whole_front(
    problem: &Problem,
    budget: &Budget,
) -> Result<(Vec<(FrontPoint, Plan)>, bool), Error> {
    let problem = Problem { objective: Objective::Latency, ..problem.clone() };
    let mut goal = Goal::new(Aim::Front);
    for objective in [Objective::Latency, Objective::Energy] {
        let end =
            solve_within(Problem { objective, ..problem.clone() }, Engine::Search, &budget.part(END_SHARE))?;
        if end.summary.status == Status::Infeasible {
            return Ok((Vec::new(), true));
        }
        if let (Some(plan), Some(metrics)) = (end.plan, end.metrics) {
            goal.record(Point { energy: metrics.energy, time: metrics.latency }, || plan);
        }
    }
    let mut search = Search::new(&problem, budget);
    let mut is_whole = true;
    for slack in SLACKS {
        goal.slack = slack;
        if !search.exhaust(&mut goal, budget, &mut |_, _| {}) {
            is_whole = false;
            break;
        }
    }
    let costs = |point: Point| FrontPoint { energy: point.energy, latency: point.time };
    Ok((goal.found.into_iter().map(|found| (costs(found.point), found.plan)).collect(), is_whole))
}
