//! The engines, which propose splits and prove bounds.

mod auto;
mod conflict;
mod exhaustive;
pub(crate) mod front;
pub(crate) mod milp;
mod search;
mod space;
mod swap;
pub(crate) mod switches;

use self::space::Space;
use super::model::goal::Objective;
use super::problem::Problem;
use crate::Engine;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::EngineFn;
use crate::driver::run::Run;

pub(crate) const ENGINES: &[(Engine, EngineFn<Problem>)] = &[
    (Engine::Auto, auto::run),
    (Engine::Milp, milp::run),
    (Engine::Exhaustive, exhaustive::run),
    (Engine::Swap, swap::run),
    (Engine::Search, auto::run),
];

/// What `swap` and `milp` credit to a formula. Neither costs a plan for it.
pub(crate) fn apply_formulas(run: &Run<Problem>) {
    let (problem, space) = (run.problem(), Space::new(run.problem()));
    let has_no_option =
        || run.objective().is_none() && milp::rules_out_every_option(&space, problem.goal(), run.budget());
    match swap::formula_bound(problem, &space) {
        Some(bound) if !has_no_option() => _ = run.raise_bound(bound, Evidence::Formula),
        _ => run.prove_infeasible("no split's bound is within the limits", Evidence::Formula),
    }
}

/// The least temporary memory of any plan within the cycle limit; `None` if there is none, or the
/// budget ran out.
pub(crate) fn least_temp_bytes(problem: &Problem, budget: &Budget) -> Option<u64> {
    search::least(&Space::new(problem), problem.goal().least(Objective::Memory), budget).flatten()
}
