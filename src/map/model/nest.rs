//! A layer on the hardware under one unrolling: all that does not depend on the loop order.

use std::ops::Range;

use itertools::Itertools;
use num_rational::Ratio;

use super::unrolling::Share;
use super::{AxisId, Dims, Tile, Unrolling};
use crate::Bandwidth;
use crate::map::hardware::{Direction, Memory, MemoryOperand, Port};
use crate::map::problem::Problem;
use crate::workload::{DimId, Layer, Relevance, Window};

/// A position in [`Nest::sites`]. An operand's links are consecutive, innermost first.
pub(in crate::map) type LinkId = usize;
/// A position in [`Nest::ports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::map) struct PortId(pub(in crate::map) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::map) enum End {
    Upper,
    Lower,
}

/// The traffic of one link through one port.
#[derive(Clone, Copy, Debug)]
pub(in crate::map) struct Flow {
    pub(in crate::map) link: LinkId,
    pub(in crate::map) end: End,
    /// Partial sums on their way back down, if the link has any.
    pub(in crate::map) is_return: bool,
    /// A position in [`Link::needed_cycles`](super::Link::needed_cycles).
    pub(in crate::map) slot: usize,
    pub(in crate::map) port: PortId,
    pub(in crate::map) direction: Direction,
}

/// How an input's first load over a link overlaps the other input's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::map) enum Overlap {
    /// The inputs share the ports at both ends, and so take turns.
    InTurn,
    /// They load at the same time.
    Together,
    /// Not counted: link 0, and a half-shared link below another.
    Hidden,
}

/// The unrolled loops below some point, as far as they widen an operand's footprint.
#[derive(Clone)]
pub(in crate::map) struct Spread {
    numerator: f64,
    denominator: f64,
    /// Positions and taps.
    windows: Vec<[Ratio<u64>; 2]>,
}

pub(in crate::map) struct SlidingWindow<'a> {
    window: &'a Window,
    pub(in crate::map) dims: [DimId; 2],
    cap: u64,
}

/// How an operand depends on the loops.
pub(in crate::map) struct Shape<'a> {
    pub(in crate::map) relevant: Dims,
    pub(in crate::map) irrelevant: Dims,
    pub(in crate::map) windows: Vec<SlidingWindow<'a>>,
    pub(in crate::map) links: Range<LinkId>,
    /// Bits of an element, final and partial. For an input they are equal.
    pub(in crate::map) bits: [f64; 2],
}

impl Shape<'_> {
    /// Elements. One division of exact products, so that the order of the loops cannot matter.
    pub(in crate::map) fn footprint(&self, spread: &Spread, tile: &Tile) -> f64 {
        let plain =
            self.relevant.iter().fold(spread.numerator, |so_far, dim| so_far * tile.extent(dim) as f64);
        self.with_windows(plain, spread, tile) / spread.denominator
    }

    /// `elements` times the input that each window spans.
    pub(in crate::map) fn with_windows(&self, mut elements: f64, spread: &Spread, tile: &Tile) -> f64 {
        for (sliding, unrolled) in self.windows.iter().zip(&spread.windows) {
            let [positions, taps] = [0, 1].map(|side| {
                let (length, parts) =
                    (tile.extent(sliding.dims[side]) * unrolled[side].numer(), *unrolled[side].denom());
                if parts == 1 { length } else { length / parts }
            });
            elements *= sliding.window.span(positions, taps).min(sliding.cap) as f64;
        }
        elements
    }

    fn spread<'s>(&self, shares: impl Iterator<Item = &'s Share> + Clone) -> Spread {
        let unrolled = |dim| {
            shares.clone().filter(|share| share.dim == dim).map(|share| share.size).product::<Ratio<u64>>()
        };
        let relevant =
            || shares.clone().filter(|share| self.relevant.contains(share.dim)).map(|share| share.size);
        Spread {
            numerator: relevant().map(|size| *size.numer() as f64).product(),
            denominator: relevant().map(|size| *size.denom() as f64).product(),
            windows: self.windows.iter().map(|sliding| sliding.dims.map(unrolled)).collect(),
        }
    }
}

/// The unrolling around a link.
#[derive(Clone)]
pub(in crate::map) struct Geometry {
    /// Below the lower end's memory, and below the upper end's.
    pub(in crate::map) lower: Spread,
    pub(in crate::map) upper: Spread,
    /// Distinct tiles below one instance of the upper end.
    pub(in crate::map) fan: f64,
    /// Instances in use, by [`End`].
    pub(in crate::map) instances: [f64; 2],
    /// Sums are still added up across the instances of the upper end.
    pub(in crate::map) is_reduced_above: bool,
}

/// The place of a link in the hardware, and of the level at its upper end.
pub(in crate::map) struct Site<'a> {
    pub(in crate::map) operand: usize,
    /// 0 for the link to the multipliers.
    pub(in crate::map) depth: usize,
    pub(in crate::map) is_top: bool,
    pub(in crate::map) memory_index: usize,
    pub(in crate::map) memory: &'a Memory,
    pub(in crate::map) flows: Vec<Flow>,
    /// Both ends have a port for partial sums that return.
    pub(in crate::map) can_return: bool,
    pub(in crate::map) overlap: Overlap,
    /// The loops, with their fractional sizes, of the axes that the memory is the first to serve.
    pub(in crate::map) unrolled: Vec<(DimId, f64)>,
    /// With fractional unrollings, for energy and capacity.
    pub(in crate::map) exact: Geometry,
    /// With those rounded down, for time.
    pub(in crate::map) rounded: Geometry,
    /// The memory keeps partial sums whatever the loop order. An unrolling by 1 counts here.
    pub(in crate::map) always_stores_partials: bool,
    /// The operand's elements in the memory when that holds every loop.
    pub(in crate::map) whole_elements: f64,
}

pub(in crate::map) struct PortSite<'a> {
    pub(in crate::map) memory: &'a Memory,
    pub(in crate::map) port: &'a Port,
    pub(in crate::map) rate: Option<Bandwidth>,
    /// In the order of the memory's operands, then of the port's allocation.
    pub(in crate::map) flows: Vec<Flow>,
}

/// A layer on the hardware under one unrolling.
pub(in crate::map) struct Nest<'a> {
    pub(in crate::map) problem: &'a Problem,
    pub(in crate::map) unrolling: Unrolling,
    pub(in crate::map) temporal: Tile,
    pub(in crate::map) cycles: u64,
    pub(in crate::map) drain_cycles: u64,
    pub(in crate::map) mac_energy: f64,
    pub(in crate::map) shapes: [Shape<'a>; 3],
    pub(in crate::map) sites: Vec<Site<'a>>,
    pub(in crate::map) ports: Vec<PortSite<'a>>,
    /// By memory, its levels in the order of the layer's operands.
    pub(in crate::map) levels: Vec<Vec<LinkId>>,
    /// No unrolling is fractional.
    pub(in crate::map) is_whole: bool,
}

impl<'a> Nest<'a> {
    pub(in crate::map) fn new(problem: &'a Problem, unrolling: Unrolling) -> Self {
        let (layer, hardware) = (&problem.layer, &*problem.hardware);
        let temporal = unrolling.temporal(layer);
        let systolic = hardware.axes.iter().positions(|axis| axis.is_systolic);
        let ports = hardware.memories.iter().flat_map(|memory| {
            memory.ports.iter().map(move |port| PortSite {
                memory,
                port,
                rate: Bandwidth::from_per_cycle(port.bandwidth_max).ok(),
                flows: Vec::new(),
            })
        });
        let shares = unrolling.shares(layer);
        let mut nest = Self {
            problem,
            temporal,
            cycles: temporal.iterations(),
            drain_cycles: systolic.map(|axis| unrolling.along(AxisId(axis)) - 1).sum(),
            mac_energy: layer.macs() as f64 * hardware.mac_energy,
            shapes: [0, 1, 2].map(|operand| shape(layer, operand)),
            sites: Vec::new(),
            ports: ports.collect(),
            levels: vec![Vec::new(); hardware.memories.len()],
            is_whole: shares.iter().all(|share| share.size.is_integer()),
            unrolling,
        };
        (0..3).for_each(|operand| nest.add_sites(operand, &shares));
        nest.order_flows();
        nest
    }

    fn add_sites(&mut self, operand: usize, shares: &[Share]) {
        let hardware = &*self.problem.hardware;
        let chain = hardware.chain(self.problem.memory_operands[operand]).collect_vec();
        let first = self.sites.len();
        self.shapes[operand].links = first..first + chain.len();
        let first_to_serve =
            |axis| chain.iter().position(|(_, memory)| memory.serves(axis)).unwrap_or(chain.len());
        let depths = hardware.axes.iter().map(first_to_serve).collect_vec();
        let rounded = shares.iter().map(|share| Share { size: share.size.trunc(), ..*share }).collect_vec();
        for (depth, &(memory_index, memory)) in chain.iter().enumerate() {
            let shape = &self.shapes[operand];
            let exact = geometry(shape, shares, &depths, depth);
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
                unrolled: shares
                    .iter()
                    .filter(|share| depths[share.axis.0] == depth)
                    .map(|share| (share.dim, share.real()))
                    .collect(),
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
            let serves = |input| {
                Direction::ALL.into_iter().any(|way| memory.port_for(input, way).is_some_and(is_here))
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
    pub(in crate::map) fn outputs_shrink(&self) -> bool {
        let [final_bits, partial_bits] = self.shapes[Layer::OUTPUT].bits;
        final_bits <= partial_bits
    }

    /// Whether a loop that adds to the same sums lies outside the tile.
    pub(in crate::map) fn reduces_outside(&self, tile: &Tile) -> bool {
        tile.differences(&self.temporal).meets(self.shapes[Layer::OUTPUT].irrelevant)
    }
}

fn shape<'a>(layer: &'a Layer, index: usize) -> Shape<'a> {
    let operand = &layer.operands[index];
    let dims = |relevance| {
        let chosen = layer
            .dims
            .iter()
            .positions(|dim| dim.size > 1 && layer.relevance(operand, &dim.name) == relevance);
        chosen.map(DimId).collect()
    };
    let sliding = |window: &'a Window| {
        let dims = [layer.dim_id(&window.output)?, layer.dim_id(&window.filter)?];
        Some(SlidingWindow { window, dims, cap: layer.window_cap(window) })
    };
    let final_bits = if index == Layer::OUTPUT { layer.final_output_bits } else { operand.bits };
    Shape {
        relevant: dims(Relevance::Relevant),
        irrelevant: dims(Relevance::Irrelevant),
        windows: layer.windows_of(operand).filter_map(sliding).collect(),
        links: 0..0,
        bits: [final_bits.into(), operand.bits.into()],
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
