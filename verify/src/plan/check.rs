//! Whether a network's plan keeps the rules of fusion, and what it costs.

use super::problem::Kept;
use super::stage::{Network, Variant};
use super::traffic::Figures;
use crate::budget::Budget;
use crate::finding::{Checked, Fault, require};
use crate::map::{self, Cost, Goal};

/// The parts of a valid plan.
pub(super) struct Parts {
    /// Its vector operators and copies.
    pub(super) others: Figures,
    /// Each layer's variant, how often it runs, and its cost if it has a mapping.
    pub(super) layers: Vec<(Variant, f64, Option<Cost>)>,
}

impl Parts {
    /// `None` if a layer has no mapping.
    pub(super) fn total(&self, goal: Goal) -> Option<f64> {
        self.layers.iter().try_fold(self.others.value(goal), |total, (_, runs, cost)| {
            Some(total + runs * goal.of((*cost)?))
        })
    }
}

pub(super) fn parts(
    network: &Network,
    kept: &[Kept],
    layers: &[map::Stored],
    budget: &Budget,
) -> Checked<Parts> {
    let (kernels, values) = (&network.dataflow.kernels, &network.dataflow.values);
    let (mut figures, mut on_chip) = (Vec::new(), vec![Vec::<&Kept>::new(); kernels.len()]);
    for entry in kept {
        let tensor = entry.tensor;
        let stops = if tensor < values.len() { network.last_stops(tensor) } else { Vec::new() };
        let until = stops.into_iter().find(|&kernel| kernels[kernel].step == entry.until);
        let Some((until, writer)) = until.and_then(|until| Some((until, values[tensor].writer?))) else {
            return Err(Fault::rejected(format_args!(
                "tensor {tensor} cannot stay on chip until step {}",
                entry.until
            )));
        };
        let spill = network.spill(tensor, until)?;
        require!(spill.is_some() == entry.spilled, "`spilled` is wrong for tensor {tensor}");
        figures.extend(spill);
        let top = |entry: &Kept| entry.offset.saturating_add(values[entry.tensor].bytes);
        require!(top(entry) <= network.keep_bits() / 8, "tensor {tensor} ends past the keep memory");
        for others in &mut on_chip[writer..=until] {
            budget.spend(1 + others.len())?;
            let is_clear = |other: &&Kept| {
                other.tensor != tensor && (top(other) <= entry.offset || top(entry) <= other.offset)
            };
            require!(others.iter().all(is_clear), "tensor {tensor} lies on another in the keep memory");
            others.push(entry);
        }
    }
    let mut costed = Vec::new();
    for (kernel, on_chip) in on_chip.iter().enumerate() {
        let stage = network.stage(kernel, &on_chip.iter().map(|entry| entry.tensor).collect::<Vec<_>>())?;
        let step = kernels[kernel].step;
        let stage = stage.ok_or_else(|| {
            Fault::rejected(format_args!("step {step} moves data to or from the chip for nothing"))
        })?;
        figures.push(stage.vector);
        let Some((position, variant, runs)) = stage.layer else { continue };
        let (stored, mut derived) = (&layers[position], network.layer_problem(variant));
        // The layers of a network that misses its deadline are those of least latency.
        derived.objective = stored.problem()?.objective;
        let [own, derived] =
            [stored.problem()?, &derived].map(|problem| map::without_idle_fallback(problem, budget));
        let is_derived = stored.runs() == runs && map::have_same_space(&own?, &derived?)?;
        require!(is_derived, "the problem of layer {position} is not the one that the plan leaves to it");
        costed.push((position, (variant, runs, map::cost(stored, budget)?)));
    }
    costed.sort_by_key(|&(position, _)| position);
    Ok(Parts {
        others: figures.into_iter().sum(),
        layers: costed.into_iter().map(|(_, layer)| layer).collect(),
    })
}
