//! The checker's figures for a whole network.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::model::fusion::Fused;
use super::model::schedule::Schedule;
use super::model::traffic::MemoryId;
use super::problem::Operators;
use crate::dag::Leveling;
use crate::map;
use crate::map::hardware::Direction;

/// What `limited_by` calls the vector unit.
const VECTOR_UNIT: &str = "vector unit";

/// What a network costs in the model. Energy is in the hardware file's unit.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "NetworkMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// Multiply-accumulates of all layers.
    pub macs: u64,
    /// Those of them that a causal mask or a window discards. They are costed.
    pub masked_macs: u64,
    /// Of all layers, vector operators and copies.
    pub energy: f64,
    /// Their cycles, one after another.
    pub latency: f64,
    /// The layers' ideal cycles over `latency`.
    pub utilization: f64,
    /// The hardware's.
    pub area: f64,
    /// Read from and written to the top memories, in one run of the network.
    pub dram_bytes: u64,
    /// The first of `limits`.
    pub limited_by: String,
    /// The latency, divided by what limits each layer, operator and copy; the most cycles first.
    pub limits: Vec<Limit>,
    /// The part of `energy` that is the vector operators'.
    pub vector_energy: f64,
    /// The part of `latency` that is the vector operators'.
    pub vector_cycles: f64,
    /// The same by type of operator. For a layer's type, it is the cost of biases and scales.
    pub vector_operators: BTreeMap<String, OperatorCosts>,
    /// The energy of spills, and of loading held weights.
    pub copy_energy: f64,
    /// Their cycles.
    pub copy_cycles: f64,
    /// Where activations may stay between layers, if the hardware has such a memory.
    pub keep_memory: Option<String>,
    /// The most bytes of whole tensors, halos and held weights that it has at once.
    pub kept_bytes: u64,
    /// The operators that run.
    pub dag_nodes: usize,
    /// The operators on the longest chain of dependencies.
    pub dag_levels: usize,
    /// Cycles of the slowest chain of dependent operators: the latency with any number of accelerators.
    pub critical_path_latency: f64,
    /// The layers on that chain, each by its position in the list of layers.
    pub critical_path: Vec<usize>,
    /// By layer, the operators on the longest chain of dependencies before it.
    pub layer_levels: Vec<u32>,
    /// The arena's size.
    pub arena_bytes: u64,
    /// The most bytes that would be live at one step of the chosen order, if every tensor were stored.
    pub live_bytes: u64,
    /// The same for the file's order.
    pub file_order_live_bytes: u64,
    /// Of all constants.
    pub weight_bytes: u64,
    /// Of the cached keys and values, which lie outside the arena.
    pub cache_bytes: u64,
    /// The top memories, and what each must hold.
    pub memories: Vec<MemoryFit>,
    /// How many operators of each type are left out of the costs.
    pub uncosted: BTreeMap<String, usize>,
    /// Those of them that may hold products, so that `macs` is too low.
    pub products_left_out: BTreeMap<String, usize>,
}

/// A part of the hardware, and the cycles that it limits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "NetworkLimit")]
#[non_exhaustive]
pub struct Limit {
    /// As a layer's `limited_by` names it, or `vector unit`.
    pub part: String,
    /// Of all that it limits.
    pub cycles: f64,
}

/// The operators of one type together.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OperatorCosts {
    /// How many there are.
    pub count: usize,
    /// Of all their runs.
    pub energy: f64,
    /// Of all their runs.
    pub cycles: f64,
}

/// The outermost memory of an operand.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct MemoryFit {
    /// The memory's name.
    pub memory: String,
    /// Whether it is the top memory of an input or of the output. It then holds the cache too.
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

impl Metrics {
    /// Whether every top memory holds what it must.
    pub fn fits(&self) -> bool {
        self.memories.iter().all(|top| top.fits)
    }

    /// `layers` has the figures of one run of each layer.
    pub(super) fn new(
        schedule: &Schedule,
        fused: &Fused,
        layers: &[&map::Metrics],
        arena_bytes: u64,
    ) -> Self {
        let (flow, graph) = (schedule.flow, schedule.flow.graph);
        let runs = || fused.layers.iter().map(|layer| layer.runs).zip(layers);
        let sum = |figure: fn(&map::Metrics) -> f64| -> f64 {
            runs().map(|(runs, metrics)| runs as f64 * figure(metrics)).sum()
        };
        let vector_operators = vector_operators(schedule, fused);
        // A sum of nothing is a negative zero, which would be printed as one.
        let vector_energy = vector_operators.values().fold(0.0, |sum, costs| sum + costs.energy);
        let vector_cycles = vector_operators.values().fold(0.0, |sum, costs| sum + costs.cycles);
        let copy_energy = fused.copies.iter().fold(0.0, |sum, (_, charge)| sum + charge.energy);
        let copy_cycles = fused.copies.iter().fold(0.0, |sum, (_, charge)| sum + charge.cycles);
        let latency = sum(|metrics| metrics.latency) + vector_cycles + copy_cycles;

        let dag = flow.dag();
        let leveling = Leveling::new(&dag).expect("operators that can run in the order listed have no cycle");
        let (mut cycles, mut layer_levels) = (vec![0.0; graph.operators.len()], vec![0; layers.len()]);
        for (position, operator) in graph.operators.iter().enumerate() {
            if let Some(layer) = operator.layer {
                cycles[position] = fused.layers[layer].runs as f64 * layers[layer].latency;
                layer_levels[layer] = leveling.levels[position];
            }
        }
        for (operator, charge, runs) in fused.charges() {
            cycles[operator.0] += runs as f64 * charge.cycles;
        }
        let (path, critical_path_latency) = leveling.longest_path(&dag, |node| cycles[node.index()]);

        let masked = graph.behaviours.iter().map(|it| it.masked_macs.saturating_mul(it.repeats));
        let limits = limits(schedule, fused, layers);
        let (weight_bytes, cache_bytes) = (flow.weight_bytes(), graph.cache_bytes());
        Self {
            macs: runs().map(|(runs, it)| runs.saturating_mul(it.macs)).fold(0, u64::saturating_add),
            masked_macs: masked.fold(0, u64::saturating_add),
            energy: sum(|metrics| metrics.energy) + vector_energy + copy_energy,
            latency,
            utilization: sum(|metrics| metrics.ideal_cycles as f64) / latency,
            area: schedule.memories.hardware.area(),
            dram_bytes: (top_bits(schedule, fused, layers) / 8.0).ceil() as u64,
            limited_by: limits.first().map(|limit| limit.part.clone()).unwrap_or_default(),
            limits,
            vector_energy,
            vector_cycles,
            vector_operators,
            copy_energy,
            copy_cycles,
            keep_memory: schedule.memories.keep.map(|keep| schedule.memories.get(keep).name.clone()),
            kept_bytes: fused.kept_bits.div_ceil(8),
            dag_nodes: graph.operators.len(),
            dag_levels: leveling.level_count(),
            critical_path_latency,
            critical_path: path.iter().filter_map(|node| graph.operators[node.index()].layer).collect(),
            layer_levels,
            arena_bytes,
            live_bytes: flow.peak_bytes(&schedule.order),
            file_order_live_bytes: flow.peak_bytes(&flow.file_order()),
            weight_bytes,
            cache_bytes,
            memories: top_memories(schedule, arena_bytes.saturating_add(cache_bytes), weight_bytes),
            uncosted: match schedule.network.operators {
                Operators::All => graph.left_out(),
                Operators::Products => graph.uncosted(),
            },
            products_left_out: graph.products_left_out(),
        }
    }
}

fn vector_operators(schedule: &Schedule, fused: &Fused) -> BTreeMap<String, OperatorCosts> {
    let mut by_type = BTreeMap::<String, OperatorCosts>::new();
    for &(operator, charge, runs) in &fused.vector_work {
        let operator = &schedule.flow.graph.operators[operator.0];
        if operator.layer.is_some() && charge.cycles == 0.0 {
            continue;
        }
        let costs = by_type.entry(operator.operator_type.clone()).or_default();
        costs.count += 1;
        costs.energy += runs as f64 * charge.energy;
        costs.cycles += runs as f64 * charge.cycles;
    }
    by_type
}

fn limits(schedule: &Schedule, fused: &Fused, layers: &[&map::Metrics]) -> Vec<Limit> {
    let mut cycles = IndexMap::<String, f64>::new();
    for (layer, metrics) in fused.layers.iter().zip(layers) {
        *cycles.entry(metrics.limited_by.clone()).or_default() += layer.runs as f64 * metrics.latency;
    }
    for (_, charge, runs) in fused.charges().filter(|(_, charge, _)| charge.cycles > 0.0) {
        let part = charge.limited_by.map_or(VECTOR_UNIT.into(), |port| schedule.memories.port_name(port));
        *cycles.entry(part).or_default() += runs as f64 * charge.cycles;
    }
    cycles.sort_by(|_, a, _, b| b.total_cmp(a));
    cycles.into_iter().map(|(part, cycles)| Limit { part, cycles }).collect()
}

/// The bits that cross the ports of the whole hardware's top memories.
fn top_bits(schedule: &Schedule, fused: &Fused, layers: &[&map::Metrics]) -> f64 {
    let mut bits: f64 = fused.charges().map(|(_, charge, runs)| runs as f64 * charge.top_bits).sum();
    for (layer, metrics) in fused.layers.iter().zip(layers) {
        let problem = schedule.network.layer(layer.position);
        for (operand, kept_as) in problem.layer.operands.iter().zip(problem.memory_operands) {
            let top = schedule.memories.get(schedule.memories.top(kept_as));
            let is_top =
                |level: &&map::LevelMetrics| level.operand == operand.name && level.memory == top.name;
            let Some(level) = metrics.levels.iter().find(is_top) else { continue };
            for (direction, words) in Direction::ALL.into_iter().zip(level.word_accesses) {
                let width =
                    top.port_for(kept_as, direction).map_or(0.0, |port| top.ports[port].bandwidth_max);
                bits += layer.runs as f64 * words as f64 * width;
            }
        }
    }
    bits
}

fn top_memories(schedule: &Schedule, activation_bytes: u64, weight_bytes: u64) -> Vec<MemoryFit> {
    let mut tops = IndexMap::<MemoryId, MemoryFit>::new();
    for problem in &schedule.network.distinct_layers {
        for (operand, kept_as) in problem.layer.operands.iter().zip(problem.memory_operands) {
            let top = tops.entry(schedule.memories.top(kept_as)).or_default();
            if operand.name == "W" {
                top.holds_weights = true;
            } else {
                top.holds_arena = true;
            }
        }
    }
    let completed = |(id, top): (MemoryId, MemoryFit)| {
        let memory = schedule.memories.get(id);
        let capacity_bytes = memory.size_bits / 8;
        let needed_bytes = (u64::from(top.holds_arena) * activation_bytes)
            .saturating_add(u64::from(top.holds_weights) * weight_bytes);
        let fits = needed_bytes <= capacity_bytes;
        MemoryFit { memory: memory.name.clone(), needed_bytes, capacity_bytes, fits, ..top }
    };
    tops.into_iter().map(completed).collect()
}
