//! Checks a stored result: its plan as the checker does, each of its parts, and every claim that can be
//! refuted without a solver.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::check::{self, as_cost};
use super::metrics::Metrics;
use super::model::buffers;
use super::model::dataflow::Dataflow;
use super::model::fusion::Fused;
use super::model::schedule::Schedule;
use super::problem::{Network, Plan};
use crate::driver::planner::Solver;
use crate::driver::stored::{self, Stored};
use crate::map::{self, Objective};
use crate::workload::{Graph, Layer, Operator, Role, TensorId};
use crate::{BoundBy, Planner, Status, Summary, Violation, place};

/// An [`Outcome`](super::Outcome) as a file holds it.
#[derive(Deserialize)]
pub(crate) struct StoredNetwork {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    #[serde(default)]
    metrics: Value,
    #[serde(default)]
    details: StoredDetails,
    problem: Network,
    plan: Plan,
    layers: Vec<Stored<map::Problem>>,
    arena: Stored<place::Problem>,
}

#[derive(Default, Deserialize)]
struct StoredDetails {
    least_latency: Option<f64>,
}

impl StoredNetwork {
    pub(crate) fn verify(&self) -> Result<(), Violation> {
        let network = &self.network()?;
        network.validate().map_err(|error| error.in_field("problem"))?;
        stored::verify_figures("unit", &json!(self.summary.unit), &network.unit())?;
        if network.slack.is_some() && network.deadline(self.details.least_latency) != network.max_latency {
            return Err(Violation::new("the deadline does not follow from the slack and the least latency"));
        }
        let flow = Dataflow::new(&network.graph)?;
        let (schedule, fused) = check::resolve(network, &flow, &self.plan)?;
        self.verify_layer_problems(&schedule, &fused)?;
        let layers = stored::verify_each(&self.layers)?;
        let layers: Option<Vec<_>> = layers.iter().map(Option::as_ref).collect();
        self.verify_buffers(&buffers::of_arena(&schedule, &fused)?).map_err(|fault| fault.within("arena"))?;
        let arena = self.arena.verify().map_err(|fault| fault.within("arena"))?;

        // Layers that miss the deadline are no plan of the network, and may be shown as long as that is said.
        let objective = layers.as_ref().map(|it| check::objective(network, &fused, it, network.max_latency));
        let objective = match objective {
            Some(Err(_)) if self.summary.objective.is_none() => None,
            other => other.transpose()?,
        };
        stored::verify_claims(&self.summary, objective)?;
        self.verify_bound(&schedule, &fused)?;
        stored::verify_formula(&self.summary, network, None)?;
        let metrics =
            layers.zip(arena).map(|(layers, arena)| Metrics::new(&schedule, &fused, &layers, arena.peak));
        stored::verify_figures("metrics", &self.metrics, &metrics)
    }

    /// Version 0.1.0 stored the layers only with their results, so all that ties them to the network is
    /// its graph.
    fn network(&self) -> Result<Network, Violation> {
        let mut network = self.problem.clone();
        if !network.distinct_layers.is_empty() {
            return Ok(network);
        }
        network.set_layers(self.layers.iter().map(|layer| &layer.problem))?;
        if network.has_deadline() {
            network.distinct_layers.iter_mut().for_each(|layer| layer.objective = Objective::Energy);
        }
        network.validate().map_err(|error| error.in_field("problem"))?;
        for operator in &network.graph.operators {
            if operator
                .layer
                .is_some_and(|layer| !fits_graph(&network.layer(layer).layer, operator, &network.graph))
            {
                let name = &operator.name;
                return Err(Violation::new(format_args!(
                    "layer {name} does not fit its tensors in the graph"
                )));
            }
        }
        Ok(network)
    }

    /// Each layer's name, problem and repeats are those that follow from the graph and the plan.
    fn verify_layer_problems(&self, schedule: &Schedule, fused: &Fused) -> Result<(), Violation> {
        let network = schedule.network;
        let operators = network.graph.operators.iter();
        let names = operators.filter_map(|operator| Some((operator.layer?, Some(&operator.name)))).sorted();
        if names.ne(self.layers.iter().map(|layer| layer.summary.name.as_ref()).enumerate()) {
            return Err(Violation::new("the layers are not those of the graph"));
        }
        let shows_fastest = network.has_deadline() && self.summary.objective.is_none();
        for (stored, layer) in self.layers.iter().zip(&fused.layers) {
            let mut expected = layer.variant.edit(&layer.variant.unedited(network)?, &schedule.memories);
            if shows_fastest {
                expected.objective = Objective::Latency;
            }
            let name = stored.summary.name.as_deref().unwrap_or_default();
            if serde_json::to_string(&stored.problem).ok() != serde_json::to_string(&expected).ok() {
                return Err(Violation::new(format_args!(
                    "layer {name}: its problem is not the one that the network and the plan give it"
                )));
            }
            if stored.summary.runs() != layer.runs {
                return Err(Violation::new(format_args!("layer {name}: it runs {} times", layer.runs)));
            }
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

    /// Without a deadline, the network's bound rests on those of its layers and cannot go beyond them.
    fn verify_bound(&self, schedule: &Schedule, fused: &Fused) -> Result<(), Violation> {
        let (network, claim) = (schedule.network, &self.summary);
        let layers = || self.layers.iter().map(|layer| &layer.summary);
        if network.has_deadline() || claim.bound_by == Some(BoundBy::Formula) {
            return Ok(());
        }
        if claim.status == Status::Infeasible && layers().all(|layer| layer.status != Status::Infeasible) {
            return Err(Violation::new("it is called infeasible, but none of its layers is"));
        }
        let bounds: Option<Vec<_>> = layers().map(|layer| Some(layer.lower_bound?.as_f64())).collect();
        let (Some(claimed), Some(bounds)) = (claim.lower_bound, bounds) else { return Ok(()) };
        let total = as_cost(network.objective(), fused.total(network.objective(), bounds.into_iter()));
        if claimed.exceeds(total) {
            return Err(Violation::new(format_args!(
                "lower_bound is {claimed}, but the bounds of the layers add up to {total}"
            )));
        }
        Ok(())
    }
}

/// Whether a layer has the type of its operator, writes as many elements as its output has, and reads
/// as many weights as one of its inputs has.
fn fits_graph(layer: &Layer, operator: &Operator, graph: &Graph) -> bool {
    let elements = |&TensorId(index): &TensorId| graph.tensors[index].elements();
    let extent = |operand| layer.shape(operand).into_iter().fold(1, u64::saturating_mul);
    let written = operator.outputs.first().and_then(elements);
    // A transposed convolution writes the product of every tap, which is more than its output.
    let writes_output = operator.operator_type.contains("Transpose")
        || written.is_none_or(|written| written == extent(&layer.operands[Layer::OUTPUT]));
    // Other types may have packed weights, and a YAML layer need not match the activations that it reads.
    let has_plain_weights = ["Conv", "Gemm", "MatMul"].contains(&operator.operator_type.as_str())
        && operator.inputs.iter().any(|input| graph.tensors[input.0].role == Role::Weight);
    let weights = layer.operands.iter().find(|operand| operand.name == "W").filter(|_| has_plain_weights);
    let reads_weights = weights.is_none_or(|weights| {
        operator.inputs.iter().any(|input| elements(input).is_none_or(|count| count == extent(weights)))
    });
    layer.operator_type == operator.operator_type && writes_output && reads_weights
}
