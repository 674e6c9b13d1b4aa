//! The checker's figures for a mapping.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::model::{End, Evaluation, Nest, Overlap, PortId, Tiling};

/// A layer that waits for data for less of its latency counts as limited by compute.
const NOTABLE_WAIT: f64 = 0.1;

/// What a mapping costs in the model. Energy and area are in the hardware file's units.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "MapMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// Multiply-accumulates.
    pub macs: u64,
    /// The sum of `mac_energy` and `memory_energy`.
    pub energy: f64,
    /// The sum of the compute, stall, onload, offload and drain cycles.
    pub latency: f64,
    /// The cycles of the array or of the busiest port, whichever are more.
    pub roofline: u64,
    /// `ideal_cycles` over `latency`.
    pub utilization: f64,
    /// The cycles if every multiplier were always at work.
    pub ideal_cycles: u64,
    /// The energy of the multipliers. Idle ones cost nothing.
    pub mac_energy: f64,
    /// The energy of all reads and writes.
    pub memory_energy: f64,
    /// The iterations of the temporal loops.
    pub compute_cycles: u64,
    /// Waiting for the slowest port.
    pub stall_cycles: f64,
    /// Bringing in the first inputs.
    pub onload_cycles: f64,
    /// Writing out the last outputs.
    pub offload_cycles: f64,
    /// Emptying the systolic axes.
    pub drain_cycles: u64,
    /// The hardware's area.
    pub area: f64,
    /// `compute`, or `MEMORY.PORT` if over a tenth of the latency is spent waiting for data.
    pub limited_by: String,
    /// Each operand's memories, innermost first.
    pub levels: Vec<LevelMetrics>,
    /// Every port, in the hardware file's order.
    pub ports: Vec<PortMetrics>,
}

/// One operand in one memory.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LevelMetrics {
    /// The layer's name for the operand.
    pub operand: String,
    /// The memory's name.
    pub memory: String,
    /// The energy of its reads and writes.
    pub energy: f64,
    /// Full-width accesses: to lower, from lower, to higher, from higher.
    pub word_accesses: [u64; 4],
    /// What it takes of one instance of the memory.
    pub stored_bits: f64,
    /// Whether there is room for a second tile.
    pub double_buffered: bool,
}

/// The load on one port of one instance of a memory.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PortMetrics {
    /// The memory's name.
    pub memory: String,
    /// The port's name.
    pub port: String,
    /// The cycles in which it transfers.
    pub busy_cycles: u64,
    /// The stall that it alone would cause; if negative, its slack.
    pub stall_cycles: f64,
}

impl Metrics {
    pub(super) fn new(nest: &Nest, tiling: &Tiling, evaluation: &Evaluation) -> Self {
        let Evaluation { ref links, ref runs, energy, stall_cycles, loading, latency } = *evaluation;
        let is_doubled = nest.double_buffered(links, runs);
        let (windows, stored_bits) = (nest.windows(links, runs, &is_doubled), nest.level_bits(tiling));
        let mut levels = Vec::from_iter(nest.sites.iter().enumerate().map(|(level, site)| LevelMetrics {
            operand: nest.problem.layer.operands[site.operand].name.clone(),
            memory: site.memory.name.clone(),
            energy: 0.0,
            word_accesses: [0; 4],
            stored_bits: stored_bits[level],
            double_buffered: is_doubled[level],
        }));
        let flows = nest.sites.iter().flat_map(|site| &site.flows);
        for flow in flows.filter(|flow| !flow.is_return || links[flow.link].is_partial) {
            let level = &mut levels[flow.link - usize::from(flow.end == End::Lower)];
            let words = nest.words(&links[flow.link], flow);
            level.word_accesses[flow.direction as usize] = words as u64;
            level.energy += nest.flow_energy(flow, words);
        }
        let ports = Vec::from_iter(nest.ports.iter().enumerate().map(|(index, site)| PortMetrics {
            memory: site.memory.name.clone(),
            port: site.port.name.clone(),
            busy_cycles: nest.port_busy_cycles(PortId(index), links),
            // Adding zero turns a negative zero into a plain one.
            stall_cycles: nest.port_stall(PortId(index), links, &windows) + 0.0,
        }));
        let limit = limiting_port(nest, evaluation, &ports).map(|PortId(index)| &ports[index]);
        Self {
            macs: nest.problem.layer.macs(),
            energy,
            latency,
            roofline: nest.roofline(links),
            utilization: nest.ideal_cycles() as f64 / latency,
            ideal_cycles: nest.ideal_cycles(),
            mac_energy: nest.mac_energy,
            memory_energy: levels.iter().map(|level| level.energy).sum(),
            compute_cycles: nest.cycles,
            stall_cycles,
            onload_cycles: loading.onload_cycles,
            offload_cycles: loading.offload_cycles,
            drain_cycles: nest.drain_cycles,
            area: nest.problem.hardware.area(),
            limited_by: limit.map_or("compute".into(), |port| format!("{}.{}", port.memory, port.port)),
            levels,
            ports,
        }
    }
}

/// The port behind the stall or behind the longest load, whichever costs more.
fn limiting_port(nest: &Nest, evaluation: &Evaluation, ports: &[PortMetrics]) -> Option<PortId> {
    let Evaluation { ref links, stall_cycles, loading, latency, .. } = *evaluation;
    let load_cycles = loading.onload_cycles + loading.offload_cycles;
    if stall_cycles + load_cycles <= NOTABLE_WAIT * latency {
        return None;
    }
    if stall_cycles >= load_cycles {
        return ports.iter().position_max_by(|a, b| a.stall_cycles.total_cmp(&b.stall_cycles)).map(PortId);
    }
    let (loads, _) = nest.load_cycles(links, stall_cycles);
    let counted =
        nest.sites.iter().filter(|site| site.overlap != Overlap::Hidden).flat_map(|site| &site.flows);
    let time = |flow: &&super::model::Flow| (loads[flow.link], links[flow.link].needed_cycles[flow.slot]);
    let slowest =
        counted.filter(|flow| !flow.is_return).reduce(|a, b| if time(&b) > time(&a) { b } else { a });
    slowest.map(|flow| flow.port)
}
