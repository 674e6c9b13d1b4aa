//! A network's layers, each split by itself.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::engines;
use super::model::goal::Objective;
use super::model::target::Target;
use super::problem::Problem;
use crate::budget::Budget;
use crate::driver::layers::{Total, solve_layers};
use crate::workload::{Role, Workload};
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
    /// How often each layer runs.
    pub(crate) repeats: Vec<u64>,
    pub(crate) weight_elements: u64,
    /// Whether a memory limit that nothing meets is raised.
    pub(crate) may_relax: bool,
}

/// Whether all of a network's weights can stay on the chip at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PartitionWeights")]
pub(crate) struct Weights {
    /// In the type of the inputs.
    pub(crate) bytes: u64,
    /// The memory of all tiles.
    pub(crate) chip_bytes: u64,
    /// Whether one chip holds them.
    pub(crate) fit: bool,
    /// The fewest chips that hold them, with nothing else.
    pub(crate) chips: u64,
}

impl Weights {
    pub(crate) fn new(bytes: u64, target: &Target) -> Self {
        let chip_bytes = target.chip_bytes();
        Self { bytes, chip_bytes, fit: bytes <= chip_bytes, chips: bytes.div_ceil(chip_bytes).max(1) }
    }

    /// The elements of the weights that the layers of these names read or, without names, that any
    /// operator reads. A shared tensor counts once.
    pub(crate) fn elements_of(workload: &Workload, names: &[String]) -> u64 {
        let graph = &workload.graph;
        let is_named = |layer: usize| names.contains(&workload.layers[layer].name);
        let operators = graph
            .operators
            .iter()
            .filter(|operator| names.is_empty() || operator.layer.is_some_and(is_named));
        let tensors = operators
            .flat_map(|operator| &operator.inputs)
            .map(|tensor| tensor.0)
            .unique()
            .map(|tensor| &graph.tensors[tensor]);
        tensors
            .filter(|tensor| tensor.role == Role::Weight)
            .filter_map(|tensor| tensor.elements())
            .fold(0, u64::saturating_add)
    }
}

/// One result for each layer, their total, and the size of the weights.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PartitionResult")]
pub(crate) struct NetworkResult {
    #[serde(flatten)]
    pub(crate) layers: Layers<Problem>,
    /// Whether the weights fit the chip.
    pub(crate) weights: Weights,
}

impl Network {
    pub(crate) fn solve(&self, engine: Engine, budget: &Budget) -> Result<NetworkResult, Error> {
        let asked = &self.layers[0].1;
        let total = asked.objective.total();
        let mut result = solve_layers(self.problems(budget)?, total, engine, budget)?
            .with_repeats(self.repeats.iter().copied(), total);
        if let Some(reason) = greatest_shortfall(&result.layers) {
            result.summary.reason = Some(reason);
        }
        for layer in &mut result.layers {
            note_memory(layer, asked.memory_limit_bytes);
        }
        let weights = Weights::new(self.weight_elements.saturating_mul(asked.dtype.bytes()), &asked.target);
        if !weights.fit && result.summary.objective.is_some() {
            result.summary.notes.push(format!(
                "the weights need at least {} chips; the cycles leave out moving them, or activations between chips",
                weights.chips
            ));
        }
        Ok(NetworkResult { layers: result, weights })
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
    // No limit makes room beside the operands.
    if problem.room_bytes().is_some_and(|room| room < least) {
        return Some(limit);
    }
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
    let need = |layer: &&Outcome<Problem>| {
        let (problem, least_bytes) = (&layer.problem, layer.details.least_temp_bytes);
        let is_too_large = problem.room_bytes().is_some_and(|room| room == 0 || Some(room) < least_bytes);
        (is_too_large.then(|| problem.operand_bytes()), least_bytes, layer.details.least_cycles)
    };
    let neediest = infeasible.rev().max_by_key(need)?;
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
