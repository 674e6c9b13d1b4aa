//! What is known of a layer before any search: a bound, a plain conflict, and a first plan.

use super::allocate::allocate;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::map::bound::{self, as_cost};
use crate::map::conflict;
use crate::map::model::nest::Nest;
use crate::map::model::pins::Frame;
use crate::map::model::plain::{first_frame, smallest_tiling};
use crate::map::model::spatial::listed_unrollings;
use crate::map::model::tiling::Tiling;
use crate::map::problem::{Problem, Spatial};

pub(crate) fn prepare(run: &Run<Problem>) {
    let problem = run.problem();
    for note in &problem.notes {
        run.note(note);
    }
    if let Some(plan) = &problem.start {
        _ = run.try_offer((**plan).clone());
    }
    let lower_bound = bound::of_space(problem);
    if lower_bound.time.is_finite() {
        run.raise_bound(
            as_cost(problem, problem.objective.of(lower_bound.energy, lower_bound.time)),
            Evidence::Formula,
        );
    }
    if let Some(reason) = conflict::by_formula(problem) {
        run.prove_infeasible(reason, Evidence::Formula);
    }
}

/// [`prepare`], and the conflict that an infinite bound shows. A run leaves that one to its engine,
/// so that enumeration can test the formula.
pub(crate) fn apply_formulas(run: &Run<Problem>) {
    prepare(run);
    if bound::of_space(run.problem()).time.is_infinite() {
        run.prove_infeasible(conflict::explain(run.problem()), Evidence::Formula);
    }
}

/// Offers a plain tiling, so that a run without time still has a plan.
pub(crate) fn offer(run: &Run<Problem>) {
    let problem = run.problem();
    let idle = (problem.spatial != Spatial::Given).then(Default::default);
    for unrolling in listed_unrollings(problem).chain(idle) {
        let nest = Nest::smallest(problem, unrolling);
        let Some(frame) = first_frame(&nest) else { continue };
        let tilings = [first_tiling(&nest, &frame), smallest_tiling(&nest, &frame)];
        if let Some(tiling) = tilings.iter().find(|tiling| nest.evaluate_valid(tiling).is_some()) {
            run.offer(nest.plan(&tiling.joined(frame.lengths())));
            return;
        }
    }
}

/// The reductions innermost, and the memories filled greedily if that works.
pub(crate) fn first_tiling(nest: &Nest, frame: &Frame) -> Tiling {
    let mut tiling = smallest_tiling(nest, frame);
    tiling.cuts = allocate(nest, &tiling.loops).unwrap_or(tiling.cuts);
    tiling
}
