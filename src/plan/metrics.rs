//! The checker's figures for a whole network.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::dataflow::{Dataflow, OperatorId};
use crate::dag::Leveling;
use crate::map;

/// What a network costs in the model. Energy is in the hardware file's unit.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "NetworkMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// Multiply-accumulates of all layers.
    pub macs: u64,
    /// Of all layers.
    pub energy: f64,
    /// Cycles of all layers, one after another.
    pub latency: f64,
    /// The layers' ideal cycles over `latency`.
    pub utilization: f64,
    /// The operators that run.
    pub dag_nodes: usize,
    /// The operators on the longest chain of dependencies.
    pub dag_levels: usize,
    /// Cycles of the slowest chain of dependent layers: the latency with any number of accelerators.
    pub critical_path_latency: f64,
    /// The layers on that chain, each by its position in the list of layers.
    pub critical_path: Vec<usize>,
    /// By layer, the operators on the longest chain of dependencies before it.
    pub layer_levels: Vec<u32>,
    /// The arena's size.
    pub arena_bytes: u64,
    /// The most bytes that are live at one step of the chosen order.
    pub live_bytes: u64,
    /// The same for the file's order.
    pub file_order_live_bytes: u64,
    /// Of all constants.
    pub weight_bytes: u64,
    /// The top memories, and what each must hold.
    pub memories: Vec<MemoryFit>,
    /// How many operators of each type cost nothing.
    pub uncosted: BTreeMap<String, usize>,
}

/// The outermost memory of an operand.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct MemoryFit {
    /// The memory's name.
    pub memory: String,
    /// Whether it is the top memory of an input or of the output.
    pub holds_arena: bool,
    /// Whether it is the top memory of the weights.
    pub holds_weights: bool,
    /// The bytes of all that it holds.
    pub needed_bytes: u64,
    /// Of one instance.
    pub capacity_bytes: u64,
    /// Whether the capacity is enough.
    pub fits: bool,
}

type Layer<'a> = (&'a map::Problem, &'a map::Metrics);

impl Metrics {
    /// Each layer belongs to one operator of the graph.
    pub(super) fn new(flow: &Dataflow, order: &[OperatorId], layers: &[Layer], arena_bytes: u64) -> Self {
        let (dag, operators) = (flow.dag(), &flow.graph.operators);
        let leveling = Leveling::new(&dag).expect("operators that can run in the order listed have no cycle");
        let cycles = |layer: usize| layers[layer].1.latency;
        let (path, critical_path_latency) =
            leveling.longest_path(&dag, |node| operators[node.index()].layer.map_or(0.0, cycles));
        let mut layer_levels = vec![0; layers.len()];
        for (operator, &level) in operators.iter().zip(&leveling.levels) {
            if let Some(layer) = operator.layer {
                layer_levels[layer] = level;
            }
        }
        let sum =
            |figure: fn(&map::Metrics) -> f64| layers.iter().map(|(_, metrics)| figure(metrics)).sum::<f64>();
        let (latency, weight_bytes) = (sum(|metrics| metrics.latency), flow.weight_bytes());
        Self {
            macs: layers.iter().map(|(_, metrics)| metrics.macs).fold(0, u64::saturating_add),
            energy: sum(|metrics| metrics.energy),
            latency,
            utilization: sum(|metrics| metrics.ideal_cycles as f64) / latency,
            dag_nodes: operators.len(),
            dag_levels: leveling.level_count(),
            critical_path_latency,
            critical_path: path.iter().filter_map(|node| operators[node.index()].layer).collect(),
            layer_levels,
            arena_bytes,
            live_bytes: flow.peak_bytes(order),
            file_order_live_bytes: flow.peak_bytes(&flow.file_order()),
            weight_bytes,
            memories: top_memories(layers, arena_bytes, weight_bytes),
            uncosted: flow.graph.uncosted(),
        }
    }
}

fn top_memories(layers: &[Layer], arena_bytes: u64, weight_bytes: u64) -> Vec<MemoryFit> {
    let mut tops = IndexMap::<&str, MemoryFit>::new();
    for (problem, _) in layers {
        for (operand, &kept_as) in problem.layer.operands.iter().zip(&problem.memory_operands) {
            let Some((_, memory)) = problem.hardware.chain(kept_as).last() else { continue };
            let top = tops.entry(&memory.name).or_default();
            top.capacity_bytes = memory.size_bits / 8;
            *if operand.name == "W" { &mut top.holds_weights } else { &mut top.holds_arena } = true;
        }
    }
    let completed = |(name, top): (&str, MemoryFit)| {
        let needed_bytes = (u64::from(top.holds_arena) * arena_bytes)
            .saturating_add(u64::from(top.holds_weights) * weight_bytes);
        MemoryFit { memory: name.into(), needed_bytes, fits: needed_bytes <= top.capacity_bytes, ..top }
    };
    tops.into_iter().map(completed).collect()
}
