//! A network's layers, each split by itself.

use super::engines;
use super::model::goal::Objective;
use super::problem::Problem;
use crate::budget::Budget;
use crate::driver::layers::{Total, solve_layers};
use crate::{Engine, Error, Layers, Outcome, Planner, Summary};

impl Objective {
    /// Layers run one after another, so they add their cycles and share memory and tiles.
    pub(crate) fn total(self) -> Total {
        match self {
            Self::Cycles => Total::Sum,
            Self::Memory | Self::Tiles => Total::Max,
        }
    }
}

/// Named layers that differ only in their shape. There is at least one.
pub(crate) struct Network {
    pub(crate) layers: Vec<(String, Problem)>,
    /// Whether a memory limit that nothing meets is raised.
    pub(crate) may_relax: bool,
}

impl Network {
    pub(crate) fn solve(&self, engine: Engine, budget: &Budget) -> Result<Layers<Problem>, Error> {
        let asked = &self.layers[0].1;
        let mut result = solve_layers(self.problems(budget)?, asked.objective.total(), engine, budget)?;
        if let Some(reason) = greatest_shortfall(&result.layers) {
            result.summary.reason = Some(reason);
        }
        for layer in &mut result.layers {
            note_memory(layer, asked.memory_limit_bytes);
        }
        Ok(result)
    }

    /// The layers, each with the memory limit that it is solved under.
    pub(crate) fn problems(&self, budget: &Budget) -> Result<Vec<(String, Problem)>, Error> {
        let mut problems = self.layers.clone();
        for (name, problem) in &mut problems {
            if self.may_relax && !budget.is_spent() {
                problem.validate().map_err(|error| error.in_field(format_args!("layer {name}")))?;
                problem.memory_limit_bytes = relaxed_limit(problem, &budget.detached(None));
            }
        }
        Ok(problems)
    }
}

/// Poplibs' way out: doubles a memory limit that nothing meets, and drops it from twice a tile up.
fn relaxed_limit(problem: &Problem, budget: &Budget) -> Option<u64> {
    let mut limit = problem.memory_limit_bytes?;
    let least = engines::least_temp_bytes(problem, budget).unwrap_or(0);
    while limit < least {
        limit = limit.saturating_mul(2).max(1);
        if limit >= 2 * problem.target.bytes_per_tile {
            return None;
        }
    }
    Some(limit)
}

/// The reason of the infeasible layer that needs most, since a limit that suits it suits them all.
fn greatest_shortfall(layers: &[Outcome<Problem>]) -> Option<String> {
    let infeasible = layers.iter().filter(|layer| layer.summary.reason.is_some());
    let neediest =
        infeasible.rev().max_by_key(|layer| (layer.details.least_temp_bytes, layer.details.least_cycles))?;
    let Summary { name, reason, .. } = &neediest.summary;
    Some(format!("layer {}: {}", name.as_ref()?, reason.as_ref()?))
}

fn note_memory(layer: &mut Outcome<Problem>, asked_limit: Option<u64>) {
    let notes = &mut layer.summary.notes;
    if layer.problem.memory_limit_bytes != asked_limit {
        notes.push(match layer.problem.memory_limit_bytes {
            Some(bytes) => format!("nothing fitted, so the memory limit was raised to {bytes} bytes"),
            None => "nothing fitted, so the memory limit was dropped".into(),
        });
    }
    if layer.metrics.as_ref().is_some_and(|metrics| metrics.temp_bytes > layer.problem.target.bytes_per_tile)
    {
        notes.push("the plan needs more memory than a tile has".into());
    }
}
