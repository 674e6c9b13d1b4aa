//! `map`: loop orders and cuts.
//!
//! `shape`, `nest`, `link`, `buffered`, `zigzag`, `mapping` and `space` restate the model. The other files search it.

mod buffered;
mod check;
mod goal;
mod graph;
mod incumbent;
#[cfg(test)]
mod lemmas;
mod link;
mod mapping;
mod nest;
mod orders;
mod placements;
pub(crate) mod problem;
mod prover;
#[cfg(test)]
mod random;
mod shape;
mod space;
mod sums;
mod tiles;
mod walk;
mod zigzag;
mod zigzag_lines;

pub(crate) use goal::Goal;
pub(crate) use mapping::Cost;
pub(crate) use prover::{Prover, without_idle_fallback};
pub(crate) use space::have_same_space;

use crate::budget::Budget;
use crate::claim::{self, Scale};
use crate::finding::{Checked, Finding};
use problem::{Plan, Problem};
use shape::{Shape, Spans};

pub(crate) type Stored = claim::Stored<Problem, Plan>;

pub(crate) fn verify(stored: &Stored, prover: &mut Prover) -> Finding {
    stored.finding(|finding| {
        let (problem, cost) = (stored.problem()?, cost(stored, prover.budget)?);
        let goal = Goal::Least(problem.objective);
        stored.judge(finding, goal.scale(problem), cost.map(|cost| goal.of(cost)), |target| {
            prover.least(problem, goal, target)
        })
    })
}

pub(crate) fn verify_network(stored: &Stored, layers: &[Stored], budget: &Budget) -> Finding {
    let prover = &mut Prover::new(budget);
    let findings = layers.iter().map(|layer| verify(layer, prover)).collect();
    let problem = layers.first().and_then(|layer| layer.problem.as_ref());
    let scale = problem.map_or(Scale::Real, |problem| Goal::Least(problem.objective).scale(problem));
    stored.judge_totals(layers, findings, scale, claim::sum)
}

/// Of a layer's plan, if it has one. Rejects a plan that is not valid, and metrics that are not its own.
pub(crate) fn cost(stored: &Stored, budget: &Budget) -> Checked<Option<Cost>> {
    let problem = stored.problem()?;
    problem.validate()?;
    let Some(plan) = &stored.plan else { return Ok(None) };
    let cost = check::cost(problem, plan, budget)?;
    stored.metrics.unwrap_or_default().require(cost.energy, cost.latency)?;
    Ok(Some(cost))
}

/// The bits of each whole operand of a valid problem, with the output's finished.
pub(crate) fn operand_bits(problem: &Problem) -> Checked<[u64; 3]> {
    let shape = Shape::new(&problem.layer, problem.layer.sizes())?;
    let ones = vec![1; shape.sizes.len()];
    Ok(shape.operands.each_ref().map(|operand| {
        operand.footprint(|dim| shape.sizes[dim], &ones, Spans::Exact).saturating_mul(operand.bits[0] as u64)
    }))
}
