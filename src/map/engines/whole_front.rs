//! A layer's whole trade of energy against latency.

use super::front::FrontPoint;
use super::goal::{Aim, Goal};
use super::search::cases::Search;
use crate::budget::Budget;
use crate::driver::planner::solve_within;
use crate::map::bound::Point;
use crate::map::problem::{Objective, Plan, Problem};
use crate::{Engine, Error, Status};

/// Each round finds the front to within this share of both costs.
const RELATIVE_GAPS: [f64; 6] = [3e-2, 5e-3, 1e-3, 2e-4, 2e-5, 0.0];
/// Of the budget, for each end of the front.
const END_SHARE: f64 = 0.25;

/// Valid plans that do not beat each other, by rising energy and falling latency, and whether the
/// budget was enough to find all. The problem's objective plays no part.
pub(crate) fn whole_front(
    problem: &Problem,
    budget: &Budget,
) -> Result<(Vec<(FrontPoint, Plan)>, bool), Error> {
    let problem = Problem { objective: Objective::Latency, ..problem.clone() };
    let mut goal = Goal::new(&problem, Aim::Front);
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
    let mut search = Search::whole(&problem, budget);
    let mut is_whole = true;
    for relative_gap in RELATIVE_GAPS {
        goal.focus.relative_gap = relative_gap;
        is_whole = search.exhaust(&mut goal, budget, &mut |_, _| {});
        if !is_whole {
            break;
        }
    }
    Ok((goal.found.into_iter().map(|found| (found.point.into(), found.plan)).collect(), is_whole))
}
