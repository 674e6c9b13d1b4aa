//! The checker's figures for a mapping.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::bottleneck::limiting_port;
use super::model::nest::{End, Nest, PortId};
use super::model::replay::Replay;
use super::model::tile::{ByLink, LinkId, Loop, MOST_LINKS};
use super::model::tiling::{Evaluation, Tiling};
use super::problem::{NamedLoop, Timing};
use crate::workload::DimId;

/// A simulation of more cycles would take over some ten seconds.
pub(crate) const MOST_REPLAYED_CYCLES: u64 = 100_000_000;

/// What a mapping costs in the model. Energy and area are in the hardware file's units.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "MapMetrics")]
#[non_exhaustive]
pub struct Metrics {
    /// Multiply-accumulates of the layer as it is given.
    pub macs: u64,
    /// Those of the layer as the plan pads it, which are all paid for.
    pub padded_macs: u64,
    /// The sum of `mac_energy` and `memory_energy`.
    pub energy: f64,
    /// The sum of the compute, stall, onload, offload and drain cycles.
    pub latency: f64,
    /// The same mapping's latency under ZigZag's timing.
    pub zigzag_latency: f64,
    /// The cycles of a simulation with real buffers, if one is asked for; null if it is too long.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<u64>")]
    replayed_cycles: Option<Replayed>,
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
    /// The part that would help if it grew: `compute`, or `MEMORY.PORT`.
    pub limited_by: String,
    /// Each operand's memories, innermost first.
    pub levels: Vec<LevelMetrics>,
    /// By operand, the unrolled loops that none of its memories spans, rounded down.
    pub spatial_loops_above: IndexMap<String, Vec<NamedLoop>>,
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
    /// Their energies, in the same order.
    pub access_energies: [f64; 4],
    /// The unrolled loops that this memory is the operand's first to span, rounded down.
    pub spatial_loops: Vec<NamedLoop>,
    /// What it takes of one instance of the memory; under the buffered timing, with any second copy.
    pub stored_bits: f64,
    /// Whether it holds a second tile; under ZigZag's timing, whether there is room for one.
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

/// A simulation that runs when its result is first read, since a search has many plans checked
/// and keeps one.
#[derive(Clone, Debug)]
struct Replayed(Arc<(Option<Replay>, OnceLock<Option<u64>>)>);

impl Replayed {
    fn cycles(&self) -> Option<u64> {
        let (replay, cycles) = &*self.0;
        *cycles.get_or_init(|| replay.as_ref()?.cycles(2 * MOST_REPLAYED_CYCLES))
    }
}

impl Serialize for Replayed {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.cycles().serialize(to)
    }
}

/// The figures that each timing defines in its own way.
struct Buffering {
    stored_bits: ByLink<f64>,
    is_doubled: ByLink<bool>,
    port_stalls: Vec<f64>,
}

impl Buffering {
    fn new(nest: &Nest, tiling: &Tiling, Evaluation { links, .. }: &Evaluation) -> Self {
        let (cuts, ports) = (nest.merged_cuts(tiling), (0..nest.ports.len()).map(PortId));
        if nest.timing == Timing::Zigzag {
            let runs = nest.runs(&tiling.loops, &cuts);
            let is_doubled = nest.double_buffered(links, &runs);
            let windows = nest.windows(links, &runs, &is_doubled);
            let port_stalls = ports.map(|port| nest.port_stall(port, links, &windows)).collect();
            return Self { stored_bits: nest.level_bits(tiling), is_doubled, port_stalls };
        }
        let [mut stored_bits, copy_bits] = nest.level_and_copy_bits(&tiling.loops, &cuts);
        let mut is_doubled = [false; MOST_LINKS];
        for (level, site) in nest.sites.iter().enumerate() {
            if !site.is_top && links[level + 1].is_doubled {
                is_doubled[level] = true;
                stored_bits[level] += copy_bits[level];
            }
        }
        Self {
            stored_bits,
            is_doubled,
            port_stalls: ports.map(|port| nest.buffered_port_stall(port, links)).collect(),
        }
    }
}

impl Metrics {
    /// Fails with a link whose partial sums cannot return.
    pub(super) fn new(nest: &Nest, tiling: &Tiling) -> Result<Self, LinkId> {
        let (layer, evaluation) = (&nest.problem.layer, nest.evaluate(tiling)?);
        let under = |timing| Nest { timing, ..nest.clone() }.evaluate(tiling);
        let Evaluation { ref links, energy, stall_cycles, onload_cycles, offload_cycles, latency } =
            evaluation;
        let buffering = Buffering::new(nest, tiling, &evaluation);
        let levels = levels(nest, &evaluation, &buffering);
        let ports = Vec::from_iter(nest.ports.iter().enumerate().map(|(index, site)| PortMetrics {
            memory: site.memory.name.clone(),
            port: site.port.name.clone(),
            busy_cycles: nest.port_busy_cycles(PortId(index), links),
            // Adding zero turns a negative zero into a plain one.
            stall_cycles: buffering.port_stalls[index] + 0.0,
        }));
        let limit =
            limiting_port(nest, &evaluation, &buffering.port_stalls).map(|PortId(index)| &ports[index]);
        let buffered = nest.problem.replay.then(|| under(Timing::Buffered)).transpose()?;
        let replayed = |buffered: Evaluation| {
            let replay =
                (buffered.latency <= MOST_REPLAYED_CYCLES as f64).then(|| Replay::new(nest, &buffered.links));
            Replayed(Arc::new((replay, OnceLock::new())))
        };
        let above = |operand: usize| {
            (layer.operands[operand].name.clone(), named(nest, &nest.unrolled_above[operand]))
        };
        Ok(Self {
            macs: layer.macs(),
            padded_macs: nest.variant.sizes.iterations(),
            energy,
            latency,
            zigzag_latency: if nest.timing == Timing::Zigzag {
                latency
            } else {
                under(Timing::Zigzag)?.latency
            },
            replayed_cycles: buffered.map(replayed),
            roofline: nest.roofline(links),
            utilization: nest.ideal_cycles() as f64 / latency,
            ideal_cycles: nest.ideal_cycles(),
            mac_energy: nest.mac_energy,
            memory_energy: levels.iter().map(|level| level.energy).sum(),
            compute_cycles: nest.cycles,
            stall_cycles,
            onload_cycles,
            offload_cycles,
            drain_cycles: nest.drain_cycles,
            area: nest.problem.hardware.area(),
            limited_by: limit.map_or("compute".into(), |port| format!("{}.{}", port.memory, port.port)),
            levels,
            spatial_loops_above: (0..3).map(above).collect(),
            ports,
        })
    }

    /// The cycles of a simulation with real buffers. `None` unless the problem asks for one and the
    /// latency is at most 10^8 cycles. The first call runs it.
    pub fn replayed_cycles(&self) -> Option<u64> {
        self.replayed_cycles.as_ref()?.cycles()
    }
}

fn named(nest: &Nest, unrolled: &[(DimId, f64)]) -> Vec<NamedLoop> {
    unrolled.iter().map(|&(dim, size)| Loop { dim, size: size as u64 }.named(&nest.problem.layer)).collect()
}

fn levels(nest: &Nest, Evaluation { links, .. }: &Evaluation, buffering: &Buffering) -> Vec<LevelMetrics> {
    let mut levels = Vec::from_iter(nest.sites.iter().enumerate().map(|(level, site)| LevelMetrics {
        operand: nest.problem.layer.operands[site.operand].name.clone(),
        memory: site.memory.name.clone(),
        energy: 0.0,
        word_accesses: [0; 4],
        access_energies: [0.0; 4],
        spatial_loops: named(nest, &site.unrolled),
        stored_bits: buffering.stored_bits[level],
        double_buffered: buffering.is_doubled[level],
    }));
    let flows = nest.sites.iter().flat_map(|site| &site.flows);
    for flow in flows.filter(|flow| !flow.is_return || links[flow.link].is_partial) {
        let level = &mut levels[flow.link - usize::from(flow.end == End::Lower)];
        let words = nest.words(&links[flow.link], flow);
        level.word_accesses[flow.direction as usize] = words as u64;
        level.access_energies[flow.direction as usize] = nest.flow_energy(flow, words);
        level.energy += nest.flow_energy(flow, words);
    }
    levels
}
