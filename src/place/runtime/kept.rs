//! Keeps the runtime's scratch off the inputs that must outlast a run.
//!
//! The runtime takes an input's bytes for free once they are read, and puts scratch in the lowest gap. So
//! an input is safe above the room that the plan leaves for scratch.

use super::judge::Judgement;
use super::model::Model;
use super::settings::Settings;
use crate::budget::Budget;
use crate::driver::planner::solve_within;
use crate::place::problem::{Plan, Problem};
use crate::{Error, Outcome};

/// The outcome's plan with the kept inputs on top. With a wide alignment that can cost padding, and is then
/// done only if it is needed.
pub(super) fn guard(
    model: &Model,
    settings: &Settings,
    outcome: &Outcome<Problem>,
    budget: &Budget,
) -> Result<Option<Plan>, Error> {
    let problem = &outcome.problem;
    let Some(plan) = outcome.plan.as_ref().filter(|_| !settings.kept.is_empty()) else {
        return Ok(outcome.plan.clone());
    };
    let peak = |plan: &Plan| {
        problem.buffers.iter().zip(&plan.offsets).map(|(buffer, offset)| offset + buffer.size).max()
    };
    let moved = on_top(problem, plan, settings);
    if moved.as_ref().is_some_and(|moved| peak(moved) <= peak(plan)) {
        return Ok(moved);
    }
    if Judgement::of(model, settings, &model.pins_for(&plan.offsets)).shortfall.is_none() {
        return Ok(Some(plan.clone()));
    }
    if moved.is_some() {
        return Ok(moved);
    }
    let mut aligned = problem.clone();
    aligned.buffers.iter_mut().for_each(|buffer| buffer.alignment = settings.alignment);
    let other = solve_within(aligned, outcome.summary.engine, budget)?.plan;
    Ok(other.and_then(|other| on_top(problem, &other, settings)).or_else(|| Some(plan.clone())))
}

/// Kept inputs are live throughout, so all that lay above them can sink. `None` if scratch starts in the
/// padding after one, and so cannot sink as far as the tensors.
fn on_top(problem: &Problem, plan: &Plan, settings: &Settings) -> Option<Plan> {
    let (buffers, mut offsets) = (&problem.buffers, plan.offsets.clone());
    for &kept in &settings.kept {
        let (from, room) = (offsets[kept], buffers[kept].size.next_multiple_of(settings.alignment));
        let is_moved = |&index: &usize| {
            index == kept || buffers[index].inside.as_ref().is_some_and(|inside| inside.buffer == kept)
        };
        let (moved, others): (Vec<usize>, Vec<usize>) = (0..offsets.len()).partition(is_moved);
        let mut top = 0;
        // A tensor that is never used is live only before time 0, and may stay where it is.
        for index in others.into_iter().filter(|&index| buffers[index].upper > 0) {
            if offsets[index] > from {
                offsets[index] = offsets[index].checked_sub(room).filter(|&sunk| sunk >= from)?;
            }
            top = top.max(offsets[index] + buffers[index].size);
        }
        moved.into_iter().for_each(|index| offsets[index] = top.next_multiple_of(settings.alignment));
    }
    Some(Plan::new(offsets))
}
