//! The cost that a search still has to go below.

use super::goal::Goal;
use super::mapping::Mapping;
use super::nest::Nest;
use super::problem::Problem;
use crate::claim::{Limit, Proof, Scale};

pub(super) struct Incumbent {
    pub(super) goal: Goal,
    scale: Scale,
    max_latency: f64,
    /// It holds for all that has been searched.
    pub(super) proof: Proof,
}

impl Incumbent {
    pub(super) fn new(problem: &Problem, goal: Goal, target: f64) -> Self {
        let max_latency = problem.max_latency.unwrap_or(f64::INFINITY);
        Self { goal, scale: goal.scale(problem), max_latency, proof: Proof::reaching(target) }
    }

    /// Whether a plan with at least this energy and time could be valid and cost less.
    pub(super) fn is_open(&self, energy: f64, time: f64) -> bool {
        time <= self.max_latency && self.goal.value(energy, time) < self.scale.threshold(self.proof.bound)
    }

    /// No plan of this energy and a greater latency is open.
    pub(super) fn latest(&self, energy: f64) -> f64 {
        self.goal.time_at(self.scale.threshold(self.proof.bound), energy).min(self.max_latency)
    }

    /// Lowers the bound to the value that a search gives a mapping. It refutes a claim only if the checker agrees.
    pub(super) fn lower(&mut self, value: f64, nest: &Nest, mapping: &Mapping) {
        let is_confirmed =
            mapping.cost(nest).is_ok_and(|cost| Scale::Real.threshold(self.goal.of(cost)) <= value);
        let limit = match is_confirmed {
            true => Limit::Plan(format!("{} costs {value}", describe(nest, mapping))),
            false => {
                Limit::Rule("finished outputs are wider than partial sums, and the problem is of revision 0")
            }
        };
        self.proof = Proof { bound: value, limit };
    }
}

/// In the form of a result's `plan`.
fn describe(nest: &Nest, mapping: &Mapping) -> String {
    use serde_json::{Map, Value, json};
    let problem = nest.machine.problem;
    let (layer, hardware) = (&problem.layer, &problem.hardware);
    let (mut unrolling, mut levels, mut bypassed) = (Map::new(), Map::new(), Map::new());
    for each in nest.loops {
        let on_axis = nest.loops.iter().filter(|other| other.axis == each.axis);
        let on_axis = on_axis.map(|each| json!([layer.dims[each.dim].name, each.factor]));
        unrolling.insert(hardware.axes[each.axis].name.clone(), on_axis.collect());
    }
    let loops: Vec<_> =
        mapping.order.iter().map(|each| json!([layer.dims[each.dim].name, each.factor])).collect();
    for (index, operand) in layer.operands.iter().enumerate() {
        levels.insert(
            operand.name.clone(),
            mapping.cuts[index].windows(2).map(|cuts| &loops[cuts[0]..cuts[1]]).collect(),
        );
        let chain = hardware.chain(problem.memory_operands[index]).into_iter();
        let skipped = chain.filter(|memory| !nest.machine.chains[index].contains(memory));
        let skipped: Vec<_> = skipped.map(|memory| hardware.memories[memory].name.as_str()).collect();
        bypassed.extend((!skipped.is_empty()).then(|| (operand.name.clone(), skipped.into())));
    }
    let grown = layer.dims.iter().zip(&nest.shape.sizes).filter(|(dim, size)| dim.size != **size);
    let padded: Value = grown.map(|(dim, &size)| (dim.name.clone(), size)).collect();
    json!({"spatial_mapping": unrolling, "temporal_levels": levels, "bypassed": bypassed, "padded": padded})
        .to_string()
}
