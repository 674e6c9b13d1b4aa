//! A layer on the hardware under one unrolling: all that does not depend on the loop order, and the
//! record of what crosses a link.

use itertools::Itertools;

use super::fraction::Fraction;
use super::shape::{Shape, Spread};
use super::tile::{LinkId, Tile};
use super::unrolling::{AxisId, Share, Unrolling};
use super::variant::Variant;
use crate::Bandwidth;
use crate::map::hardware::{Direction, Memory, MemoryOperand, Port};
use crate::map::problem::{Problem, Revision, Timing};
use crate::tolerance::map as tolerance;
use crate::workload::{DimId, Layer};

/// A position in [`Nest::ports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PortId(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Upper,
    Lower,
}

/// The traffic of one link through one port.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    pub(crate) link: LinkId,
    pub(crate) end: End,
    /// Partial sums on their way back down, if the link has any.
    pub(crate) is_return: bool,
    /// A position in [`Link::needed_cycles`].
    pub(crate) slot: usize,
    pub(crate) port: PortId,
    pub(crate) direction: Direction,
}

/// The traffic of one link.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Link {
    /// Cycles from one transfer to the next.
    pub(crate) period: u64,
    pub(crate) transfers: u64,
    pub(crate) energy: f64,
    /// One tile at the lower end, under the fractional unrolling.
    pub(crate) exact_bits: f64,
    /// The same under the rounded unrolling.
    pub(crate) rounded_bits: f64,
    /// The cycles of one transfer under the nest's timing, by [`Flow::slot`].
    pub(crate) needed_cycles: [f64; 4],
    /// Whether partial sums return, under the fractional and the rounded unrolling.
    pub(crate) is_partial: bool,
    pub(crate) is_partial_when_rounded: bool,
    /// The rest is set under the buffered timing only. The lower end holds a second copy of the tile.
    pub(crate) is_doubled: bool,
    /// Partial sums leave the second level or a higher one, and nothing overlaps that.
    pub(crate) spills: bool,
    /// Transfers that overlap nothing: the first or last one, or all of a spill.
    pub(crate) serial_cycles: f64,
    /// The time for which the other transfers stop the array.
    pub(crate) halt_cycles: f64,
}

impl Link {
    /// Under the rounded unrolling.
    pub(crate) fn carries(&self, flow: &Flow) -> bool {
        !flow.is_return || self.is_partial_when_rounded
    }

    /// All transfers but the first, which is part of loading.
    pub(crate) fn repeats(&self) -> f64 {
        (self.transfers - 1) as f64
    }
}

/// How an input's first load over a link overlaps the other input's, under ZigZag's timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    /// The inputs share the ports at both ends, and so take turns.
    InTurn,
    /// They load at the same time.
    Together,
    /// Not counted: link 0, and a half-shared link below another.
    Hidden,
}

/// The unrolling around a link.
#[derive(Clone)]
pub(crate) struct Geometry {
    /// Below the lower end's memory, and below the upper end's.
    pub(crate) lower: Spread,
    pub(crate) upper: Spread,
    /// Distinct tiles below one instance of the upper end.
    pub(crate) fan: f64,
    /// Instances in use, by [`End`].
    pub(crate) instances: [f64; 2],
    /// Sums are still added up across the instances of the upper end.
    pub(crate) is_reduced_above: bool,
}

/// The place of a link in the hardware, and of the level at its upper end.
#[derive(Clone)]
pub(crate) struct Site<'a> {
    pub(crate) operand: usize,
    /// 0 for the link to the multipliers.
    pub(crate) depth: usize,
    pub(crate) is_top: bool,
    pub(crate) memory_index: usize,
    pub(crate) memory: &'a Memory,
    pub(crate) flows: Vec<Flow>,
    /// Both ends have a port for partial sums that return.
    pub(crate) can_return: bool,
    pub(crate) overlap: Overlap,
    /// The loops, with their fractional sizes, of the axes that the memory is the first to serve.
    pub(crate) unrolled: Vec<(DimId, f64)>,
    /// With fractional unrollings, for energy and capacity.
    pub(crate) exact: Geometry,
    /// With those rounded down, for time.
    pub(crate) rounded: Geometry,
    /// The fan of `exact` before it is rounded.
    pub(crate) real_fan: Fraction,
    /// The memory keeps partial sums whatever the loop order. An unrolling by 1 counts here.
    pub(crate) always_stores_partials: bool,
    /// The operand's elements in the memory when that holds every loop.
    pub(crate) whole_elements: f64,
}

#[derive(Clone)]
pub(crate) struct PortSite<'a> {
    pub(crate) memory: &'a Memory,
    pub(crate) port: &'a Port,
    pub(crate) rate: Option<Bandwidth>,
    /// In the order of the memory's operands, then of the port's allocation.
    pub(crate) flows: Vec<Flow>,
}

/// A layer on the hardware under one unrolling.
#[derive(Clone)]
pub(crate) struct Nest<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) unrolling: Unrolling,
    pub(crate) variant: Variant,
    pub(crate) timing: Timing,
    pub(crate) temporal: Tile,
    pub(crate) cycles: u64,
    pub(crate) drain_cycles: u64,
    pub(crate) mac_energy: f64,
    pub(crate) shapes: [Shape<'a>; 3],
    pub(crate) sites: Vec<Site<'a>>,
    pub(crate) ports: Vec<PortSite<'a>>,
    /// By memory, its levels in the order of the layer's operands.
    pub(crate) levels: Vec<Vec<LinkId>>,
    /// By operand, the loops of the axes that none of its memories serves, with their fractional sizes.
    pub(crate) unrolled_above: [Vec<(DimId, f64)>; 3],
    /// No unrolling is fractional.
    pub(crate) is_whole: bool,
}

impl<'a> Nest<'a> {
    /// With no memory skipped, and no padding that the unrolling does not force.
    pub(crate) fn smallest(problem: &'a Problem, unrolling: Unrolling) -> Self {
        let variant = Variant::smallest(problem, &unrolling);
        Self::new(problem, unrolling, variant)
    }

    pub(crate) fn new(problem: &'a Problem, unrolling: Unrolling, variant: Variant) -> Self {
        let (layer, hardware) = (&problem.layer, &*problem.hardware);
        let temporal = unrolling.temporal(&variant.sizes);
        let systolic = hardware.axes.iter().positions(|axis| axis.is_systolic);
        let ports = hardware.memories.iter().flat_map(|memory| {
            memory.ports.iter().map(move |port| PortSite {
                memory,
                port,
                rate: Bandwidth::from_per_cycle(port.bandwidth_max).ok(),
                flows: Vec::new(),
            })
        });
        let shares = unrolling.shares(&variant.sizes);
        let mut nest = Self {
            problem,
            variant,
            timing: problem.timing,
            temporal,
            cycles: temporal.iterations(),
            drain_cycles: systolic.map(|axis| unrolling.along(AxisId(axis)) - 1).sum(),
            mac_energy: variant.sizes.iterations() as f64 * hardware.mac_energy,
            shapes: [0, 1, 2].map(|operand| Shape::new(layer, &variant.sizes, operand)),
            sites: Vec::new(),
            ports: ports.collect(),
            levels: vec![Vec::new(); hardware.memories.len()],
            unrolled_above: Default::default(),
            is_whole: shares.iter().all(|share| share.size.is_integer()),
            unrolling,
        };
        for operand in 0..3 {
            nest.add_sites(operand, &shares);
        }
        nest.order_flows();
        nest
    }

    fn add_sites(&mut self, operand: usize, shares: &[Share]) {
        let hardware = &*self.problem.hardware;
        let mut chain = hardware.chain(self.problem.memory_operands[operand]).collect_vec();
        chain.retain(|&(memory, _)| !self.variant.skipped[operand].contains(memory));
        let first = self.sites.len();
        self.shapes[operand].links = first..first + chain.len();
        let first_to_serve =
            |axis| chain.iter().position(|(_, memory)| memory.serves(axis)).unwrap_or(chain.len());
        let depths = hardware.axes.iter().map(first_to_serve).collect_vec();
        let rounded = shares.iter().map(|share| Share { size: share.size.trunc(), ..*share }).collect_vec();
        let unrolled_at = |depth: usize| {
            let here = shares.iter().filter(|share| depths[share.axis.0] == depth);
            here.map(|share| (share.dim, share.real())).collect()
        };
        self.unrolled_above[operand] = unrolled_at(chain.len());
        for (depth, &(memory_index, memory)) in chain.iter().enumerate() {
            let shape = &self.shapes[operand];
            let exact = geometry(shape, shares, &depths, depth);
            let [upper, lower] =
                [&exact.upper, &exact.lower].map(|spread| shape.real_footprint(spread, &Tile::EMPTY));
            let is_reduction =
                |share: &Share| depths[share.axis.0] > depth && shape.irrelevant.contains(share.dim);
            let flows =
                self.flows(operand, first + depth, chain[depth.saturating_sub(1)..=depth].iter().rev());
            self.levels[memory_index].push(first + depth);
            self.sites.push(Site {
                operand,
                depth,
                is_top: depth + 1 == chain.len(),
                memory_index,
                memory,
                can_return: 2 * flows.iter().filter(|flow| flow.is_return).count() == flows.len(),
                overlap: self.overlap(&flows),
                flows,
                unrolled: unrolled_at(depth),
                real_fan: upper.over(lower),
                always_stores_partials: shares.iter().any(is_reduction),
                whole_elements: shape.footprint(&exact.upper, &self.temporal),
                rounded: if self.is_whole {
                    exact.clone()
                } else {
                    geometry(shape, &rounded, &depths, depth)
                },
                exact,
            });
        }
        // ZigZag keeps only the outermost of an input's half-shared links.
        let half_shared =
            (first + 1..self.sites.len()).filter(|&link| self.shared_ends(&self.sites[link].flows) == 1);
        for link in half_shared.rev().skip(1).filter(|_| operand != Layer::OUTPUT).collect_vec() {
            self.sites[link].overlap = Overlap::Hidden;
        }
    }

    /// `ends` are the link's memories, the upper first.
    fn flows<'m>(
        &self,
        operand: usize,
        link: LinkId,
        ends: impl Iterator<Item = &'m (usize, &'m Memory)>,
    ) -> Vec<Flow> {
        let is_output = operand == Layer::OUTPUT;
        let mut flows = Vec::new();
        for (&(index, memory), end) in ends.zip([End::Upper, End::Lower]) {
            let first_port: usize =
                self.problem.hardware.memories[..index].iter().map(|memory| memory.ports.len()).sum();
            for is_return in [false, true].into_iter().filter(|&is_return| is_output || !is_return) {
                let direction = Direction::of_link(is_output && !is_return)[end as usize];
                if let Some(port) = memory.port_for(self.problem.memory_operands[operand], direction) {
                    let slot = 2 * usize::from(is_return) + end as usize;
                    flows.push(Flow {
                        link,
                        end,
                        is_return,
                        slot,
                        port: PortId(first_port + port),
                        direction,
                    });
                }
            }
        }
        flows
    }

    /// How many of the flows use a port that serves both inputs.
    fn shared_ends(&self, flows: &[Flow]) -> usize {
        let is_shared = |flow: &&Flow| {
            let PortSite { memory, port, .. } = self.ports[flow.port.0];
            let is_here = |index: usize| std::ptr::eq(&memory.ports[index], port);
            let memories = &self.problem.hardware.memories;
            let index = memories.iter().position(|other| std::ptr::eq(other, memory)).unwrap_or(0);
            let serves = |input| {
                let mut operands = self.problem.memory_operands.iter().zip(self.variant.skipped);
                !operands.any(|(&kept_as, skipped)| kept_as == input && skipped.contains(index))
                    && Direction::ALL.into_iter().any(|way| memory.port_for(input, way).is_some_and(is_here))
            };
            serves(MemoryOperand::I1) && serves(MemoryOperand::I2)
        };
        flows.iter().filter(is_shared).count()
    }

    fn overlap(&self, flows: &[Flow]) -> Overlap {
        if flows.iter().all(|flow| flow.end == End::Upper) {
            Overlap::Hidden
        } else if self.shared_ends(flows) == 2 {
            Overlap::InTurn
        } else {
            Overlap::Together
        }
    }

    fn order_flows(&mut self) {
        for flow in self.sites.iter().flat_map(|site| &site.flows) {
            self.ports[flow.port.0].flows.push(*flow);
        }
        for PortSite { memory, port, flows, .. } in &mut self.ports {
            flows.sort_by_key(|flow| {
                let operand = self.problem.memory_operands[self.sites[flow.link].operand];
                let entry = port.allocation.iter().position(|&entry| entry == (operand, flow.direction));
                (memory.operands.iter().position(|&other| other == operand), entry)
            });
        }
    }

    /// Whether finished outputs are no wider than partial sums. Only then is a cut never better
    /// off below a loop that is irrelevant to its operand.
    pub(crate) fn outputs_shrink(&self) -> bool {
        let [final_bits, partial_bits] = self.shapes[Layer::OUTPUT].bits;
        final_bits <= partial_bits
    }

    /// Whether finished outputs are the wider, and take that room wherever they arrive.
    pub(crate) fn counts_wide_outputs(&self) -> bool {
        !self.outputs_shrink() && self.problem.revision != Revision::FIRST
    }

    /// The most that a memory holds.
    pub(crate) fn capacity_bits(&self, memory: usize) -> f64 {
        self.problem.hardware.memories[memory].size_bits as f64 * (1.0 + tolerance::CAPACITY)
    }

    /// Whether a loop that adds to the same sums lies outside the tile.
    pub(crate) fn reduces_outside(&self, tile: &Tile) -> bool {
        tile.differences(&self.temporal).meets(self.shapes[Layer::OUTPUT].irrelevant)
    }
}

/// `depths` has, by axis, the first memory of the operand that serves it.
fn geometry(shape: &Shape, shares: &[Share], depths: &[usize], depth: usize) -> Geometry {
    let below = |limit: usize| shape.spread(shares.iter().filter(move |share| depths[share.axis.0] < limit));
    let from = |limit: usize| shares.iter().filter(move |share| depths[share.axis.0] >= limit);
    let instances = |limit| {
        let count: f64 = from(limit).map(Share::real).product();
        ((count * 1000.0).round_ties_even() / 1000.0).round_ties_even()
    };
    let (lower, upper) = (below(depth), below(depth + 1));
    Geometry {
        fan: (shape.footprint(&upper, &Tile::EMPTY) / shape.footprint(&lower, &Tile::EMPTY))
            .round_ties_even(),
        instances: [instances(depth + 1), instances(depth)],
        is_reduced_above: from(depth + 1)
            .any(|share| shape.irrelevant.contains(share.dim) && share.size > 1.into()),
        lower,
        upper,
    }
}
