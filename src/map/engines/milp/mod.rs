//! The `milp` engine: HiGHS on each case that can hold a better plan.

mod case;
mod flow;
pub(crate) mod written;

use self::case::{CaseSolver, Claim};
use super::goal::{Goal, Region};
use super::graph::build::CaseLattice;
use super::queue::Queue;
use super::search::cases::whole_space;
use super::space::Case;
use super::{search, start};
use crate::Error;
use crate::driver::run::Run;
use crate::map::bound::{Point, as_cost};
use crate::map::problem::Problem;

pub(crate) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, budget) = (run.problem(), run.budget());
    start::offer(run);
    let mut goal = Goal::of_run(run);
    let mut queue = Queue::new(problem, whole_space(problem, budget).without_mirror_images(problem, budget));
    queue.restart(&goal);
    let mut claims = Vec::new();
    while let Some((layout, lower_bound)) = queue.pop(&goal, budget) {
        let (cases, is_complete) = layout.cases(problem);
        if !is_complete {
            claims.push(Claim::by_pruning(goal.value(lower_bound)));
        }
        for case in &cases {
            if goal.admits(lower_bound) {
                claims.push(solve_case(run, case, lower_bound, &mut goal));
                goal.offer_to(run);
            }
        }
    }
    claims.push(Claim::by_pruning(queue.bound(&goal)));

    // A bound short of the best plan is its weakest case's. A proof needs every case.
    let weakest = claims.iter().min_by(|a, b| a.bound.total_cmp(&b.bound)).cloned();
    let joint = claims
        .into_iter()
        .reduce(|a, b| Claim { bound: a.bound.min(b.bound), evidence: a.joint_evidence(&b) });
    match (joint, weakest) {
        (Some(Claim { bound, evidence: Some(evidence) }), _) if bound >= goal.best() => {
            search::conclude(run, evidence)
        }
        (Some(Claim { evidence: Some(_), .. }), Some(Claim { bound, evidence: Some(evidence) })) => {
            run.raise_bound(as_cost(problem, bound), evidence);
        }
        _ => {
            run.note("the integer model's numbers are too large to take HiGHS's word, so the bound is the native search's");
            search::run(run)?;
        }
    }
    Ok(())
}

/// A bound on the objectives in the case that are below the best one.
fn solve_case(run: &Run<Problem>, case: &Case, lower_bound: Point, goal: &mut Goal) -> Claim {
    let unsolved = Claim::by_pruning(goal.value(lower_bound));
    let built = if run.budget().is_spent() {
        None
    } else {
        CaseLattice::lease_and_build(run.problem(), case, run.budget())
    };
    let Some((case, graph, _lease)) = built else { return unsolved };
    let is_whole = case.is_whole;
    let mut solver = CaseSolver { run, case, goal, lower_bound };
    let claim = graph.map_or(Claim::by_pruning(f64::INFINITY), |graph| solver.solve(&graph));
    if is_whole {
        return claim;
    }
    run.note("the layer has too many tiles for the integer model, which covers only a part of them");
    unsolved
}
