//! The checker: the order respects the graph, the fusion keeps its rules, each mapping is valid for the
//! problem that follows for its layer, both placements are valid, and the deadline is met.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::metrics::Metrics;
use super::model::buffers;
use super::model::dataflow::{Dataflow, OperatorId};
use super::model::fusion::{Fused, Fusion};
use super::model::schedule::Schedule;
use super::model::traffic::meets;
use super::model::variant::Variant;
use super::problem::{Network, Plan, WholePlan};
use crate::map::{self, Objective};
use crate::{Checked, Cost, Planner, Violation, place};

pub(super) fn check(network: &Network, whole: &WholePlan) -> Result<Checked<Metrics>, Violation> {
    let flow = Dataflow::new(&network.graph)?;
    let (schedule, fused) = resolve(network, &flow, &whole.plan)?;
    if whole.mappings.len() != fused.layers.len() {
        return Err(Violation::new("there must be one mapping for each layer"));
    }
    // Equal layers mostly have equal mappings, which are checked once.
    let (mut checked, mut positions) = (Vec::new(), Vec::new());
    let mut latest = FxHashMap::<&Variant, (&map::Plan, usize)>::default();
    for (layer, mapping) in fused.layers.iter().zip(&whole.mappings) {
        if latest.get(&layer.variant).is_none_or(|&(known, _)| known != mapping) {
            let problem = layer.variant.edit(&layer.variant.unedited(network)?, &schedule.memories);
            let in_layer = |fault: Violation| fault.within(format_args!("layer {}", layer.position));
            latest.insert(&layer.variant, (mapping, checked.len()));
            checked.push(problem.check(mapping).map_err(in_layer)?.metrics);
        }
        positions.push(latest[&layer.variant].1);
    }
    let layers = positions.into_iter().map(|position| &checked[position]).collect_vec();
    let arena = buffers::of_arena(&schedule, &fused)?.check(&whole.arena);
    let arena_bytes = arena.map_err(|fault| fault.within("arena"))?.metrics.peak;
    let objective = objective(network, &fused, &layers, network.deadline(whole.least_latency))?;
    Ok(Checked::new(objective, Metrics::new(&schedule, &fused, &layers, arena_bytes)))
}

/// Checks the order, the fusion and the offsets of the kept tensors.
pub(super) fn resolve<'a>(
    network: &'a Network,
    flow: &'a Dataflow,
    plan: &Plan,
) -> Result<(Schedule<'a>, Fused), Violation> {
    let order = plan.order.iter().copied().map(OperatorId).collect_vec();
    flow.check_order(&order)?;
    let schedule = Schedule::new(network, flow, order)?;
    let fused = Fusion::of_plan(&schedule, plan)?.apply(&schedule)?;
    if !plan.kept.is_empty() {
        let offsets = place::Plan::new(plan.kept.iter().map(|kept| kept.offset).collect());
        let on_chip = buffers::of_keep_memory(&schedule, &fused);
        on_chip.validate()?;
        on_chip.check(&offsets).map_err(|fault| fault.within("kept"))?;
    }
    Ok((schedule, fused))
}

/// The network's objective with these figures of its layers. Fails if they miss the deadline.
pub(super) fn objective(
    network: &Network,
    fused: &Fused,
    layers: &[&map::Metrics],
    deadline: Option<u64>,
) -> Result<Cost, Violation> {
    let latency = fused.total(Objective::Latency, layers.iter().map(|layer| layer.latency));
    match deadline {
        None if network.has_deadline() => {
            return Err(Violation::new("with a slack, the plan must give the least latency"));
        }
        Some(deadline) if !meets(latency, deadline as f64) => {
            return Err(Violation::new(format_args!(
                "the network takes {latency} cycles, above the deadline of {deadline}"
            )));
        }
        _ => {}
    }
    let objective = network.objective();
    let total = fused.total(objective, layers.iter().map(|layer| layer_cost(layer, objective)));
    Ok(as_cost(objective, total))
}

/// The objective of one run of a layer.
pub(super) fn layer_cost(layer: &map::Metrics, objective: Objective) -> f64 {
    match objective {
        Objective::Latency => layer.latency,
        Objective::Energy => layer.energy,
        Objective::Edp => layer.energy * layer.latency,
        Objective::Roofline => layer.roofline as f64,
    }
}

/// A total or a bound, in the objective's kind of number.
pub(super) fn as_cost(objective: Objective, total: f64) -> Cost {
    /// Sums of whole numbers are exact up to here.
    const GREATEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if objective == Objective::Roofline && total < GREATEST_EXACT {
        Cost::Whole(total.ceil() as u64)
    } else {
        Cost::Real(total)
    }
}
