//! Checks a stored result: each layer, the order, the arena under that order, and the totals.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::choice::meets;
use super::dataflow::{Dataflow, OperatorId};
use super::{Metrics, Network, Plan, arena};
use crate::driver::layers::Total;
use crate::driver::stored::{self, Stored};
use crate::{Cost, Summary, Violation, map, place};

/// An [`Outcome`](super::Outcome) as a file holds it.
#[derive(Deserialize)]
pub(crate) struct StoredNetwork {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    #[serde(default)]
    metrics: Value,
    problem: Network,
    plan: Plan,
    layers: Vec<Stored<map::Problem>>,
    arena: Stored<place::Problem>,
}

impl StoredNetwork {
    pub(crate) fn verify(&self) -> Result<(), Violation> {
        let flow = Dataflow::new(&self.problem.graph).map_err(|error| error.in_field("problem"))?;
        self.verify_layer_list()?;
        let layers = stored::verify_each(&self.layers)?;
        let order = self.plan.order.iter().copied().map(OperatorId).collect_vec();
        flow.check_order(&order)?;
        self.verify_buffers(&arena::buffers(&flow, &order)).map_err(|fault| fault.within("arena"))?;
        let arena = self.arena.verify().map_err(|fault| fault.within("arena"))?;

        let figures: Option<Vec<_>> = self
            .layers
            .iter()
            .zip(&layers)
            .map(|(layer, metrics)| Some((&layer.problem, metrics.as_ref()?)))
            .collect();
        match self.problem.max_latency {
            None => stored::verify_total(&self.summary, &self.layers, Total::Sum)?,
            Some(deadline) => {
                self.verify_deadline(deadline, figures.as_ref().map(|_| layers.iter().flatten()))?
            }
        }
        let metrics =
            figures.zip(arena).map(|(figures, arena)| Metrics::new(&flow, &order, &figures, arena.peak));
        stored::verify_figures("metrics", &self.metrics, &metrics)
    }

    /// The layers are those of the graph, on one accelerator and with one objective.
    fn verify_layer_list(&self) -> Result<(), Violation> {
        let operators = self.problem.graph.operators.iter();
        let expected =
            operators.filter_map(|operator| Some((operator.layer?, Some(&operator.name)))).sorted();
        if self.layers.is_empty()
            || expected.ne(self.layers.iter().map(|layer| layer.summary.name.as_ref()).enumerate())
        {
            return Err(Violation::new("the layers are not those of the graph"));
        }
        let setting =
            |problem: &map::Problem| (problem.objective, serde_json::to_string(&problem.hardware).ok());
        if !self.layers.iter().map(|layer| setting(&layer.problem)).all_equal() {
            return Err(Violation::new("the layers differ in their hardware or their objective"));
        }
        Ok(())
    }

    fn verify_buffers(&self, expected: &place::Problem) -> Result<(), Violation> {
        let stored = &self.arena.problem;
        match stored.buffers.iter().zip(&expected.buffers).find(|(stored, expected)| stored != expected) {
            Some((_, buffer)) => Err(Violation::new(format_args!(
                "the graph and the order give `{}` {} bytes from step {} to {}, and its buffer differs",
                buffer.id, buffer.size, buffer.lower, buffer.upper
            ))),
            None if stored != expected => Err(Violation::new("its buffers are not the graph's tensors")),
            None => Ok(()),
        }
    }

    /// The layers' plans are the network's only if they meet the deadline.
    fn verify_deadline<'a>(
        &self,
        deadline: u64,
        layers: Option<impl Iterator<Item = &'a map::Metrics>>,
    ) -> Result<(), Violation> {
        let add = |(latency, energy): (f64, f64), layer: &map::Metrics| {
            (latency + layer.latency, energy + layer.energy)
        };
        let energy = match layers.map(|layers| layers.fold((0.0, 0.0), add)) {
            Some((latency, energy)) if meets(latency, deadline as f64) => Some(Cost::Real(energy)),
            Some((latency, _)) if self.summary.objective.is_some() => {
                return Err(Violation::new(format_args!(
                    "the layers take {latency} cycles, above the deadline of {deadline}"
                )));
            }
            _ => None,
        };
        stored::verify_claims(&self.summary, energy)
    }
}
