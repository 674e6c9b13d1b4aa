//! The quantities that add up along a path.

use itertools::Itertools;

use super::build::CaseLattice;
use super::paths::{Graph, Placement, Table, greater};
use super::zigzag_lines::ZigzagBound;
use crate::map::engines::goal::TimeMeasure;
use crate::map::model::buffered::{Line, Rank};
use crate::map::model::nest::{Nest, PortId, PortSite};
use crate::map::model::tile::MOST_LINKS;
use crate::map::problem::Timing;
use crate::tolerance::map as tolerance;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Measure {
    Energy,
    /// Of the memory at this position.
    StoredBits(usize),
    PortLimit(PortId),
    Roofline(PortId),
    Buffered(Line),
    Zigzag(ZigzagBound),
}

/// What a measure says about a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Energy,
    /// The path is valid only if it stays within this.
    AtMost(f64),
    /// A lower bound on its time.
    Time,
}

impl Measure {
    pub(crate) fn role(self, nest: &Nest) -> Role {
        match self {
            Self::Energy => Role::Energy,
            // A little above the checker's, which adds the same bits in another order.
            Self::StoredBits(memory) => {
                Role::AtMost(nest.capacity_bits(memory) * (1.0 + tolerance::CAPACITY))
            }
            Self::PortLimit(_) => Role::AtMost(nest.problem.max_port_cycles.unwrap_or(u64::MAX) as f64),
            Self::Roofline(_) | Self::Buffered(_) | Self::Zigzag(_) => Role::Time,
        }
    }

    /// The number of its tables.
    pub(crate) fn width(&self) -> usize {
        1 + usize::from(matches!(self, Self::Zigzag(ZigzagBound::Either(_))))
    }

    /// Whether its tables are made from [`Graph::least_loads`].
    pub(crate) fn needs_loads(&self) -> bool {
        matches!(self, Self::Zigzag(_))
    }

    /// Whether it bounds the latency without any waiting for ports, which can so be added to it.
    pub(crate) fn leaves_out_stall(&self) -> bool {
        match self {
            Self::Zigzag(ZigzagBound::One(line)) => line.has_no_stall(),
            other => matches!(other, Self::Buffered(Line::Compute)),
        }
    }

    /// The port that it is about.
    pub(crate) fn port(&self) -> Option<PortId> {
        match *self {
            Self::Energy | Self::StoredBits(_) | Self::Buffered(Line::Compute) => None,
            Self::PortLimit(port) | Self::Roofline(port) | Self::Buffered(Line::Port(port, _)) => Some(port),
            Self::Zigzag(ZigzagBound::One(line) | ZigzagBound::Either([line, _])) => line.port,
        }
    }
}

fn stored_bits(nest: &Nest, memory: usize, placement: &Placement) -> f64 {
    let site = &nest.sites[placement.link];
    let is_below = site.depth > 0 && nest.sites[placement.link - 1].memory_index == memory;
    let [below, above] = placement.stored_bits;
    if is_below {
        below
    } else if site.memory_index == memory {
        above
    } else {
        0.0
    }
}

fn busy_cycles(nest: &Nest, port: PortId, Placement { link, traffic, .. }: &Placement) -> f64 {
    let flows = nest.sites[*link].flows.iter().filter(|flow| flow.port == port);
    flows.fold(0.0, |sum, flow| sum + nest.busy_cycles(traffic, flow) as f64)
}

impl Graph {
    /// The limits that some path may break, then energy, then the bounds on time that may matter.
    /// Of these, those that leave out the stall come first, and learned or paired ones last.
    pub(crate) fn measures(&self, case: &CaseLattice, time: TimeMeasure) -> Vec<Measure> {
        let nest = &case.nest;
        let shared = nest.levels.iter().positions(|levels| levels.len() > 1);
        let may_overflow = |&memory: &usize| {
            self.greatest(|each| stored_bits(nest, memory, each)) > nest.capacity_bits(memory)
        };
        let mut measures = shared.filter(may_overflow).map(Measure::StoredBits).collect_vec();
        let ports = || (0..nest.ports.len()).map(PortId);
        let busier_than = |cycles: u64| {
            ports().filter(move |&port| self.greatest(|each| busy_cycles(nest, port, each)) > cycles as f64)
        };
        measures
            .extend(nest.problem.max_port_cycles.into_iter().flat_map(busier_than).map(Measure::PortLimit));
        measures.push(Measure::Energy);
        match (time, nest.timing) {
            (TimeMeasure::None, _) => {}
            (TimeMeasure::Roofline, _) => measures.extend(busier_than(nest.cycles).map(Measure::Roofline)),
            (TimeMeasure::Latency, Timing::Zigzag) => {
                measures.extend(self.zigzag_bounds(nest).into_iter().map(Measure::Zigzag))
            }
            (TimeMeasure::Latency, Timing::Buffered) => {
                let ports = self.overloadable_ports(nest);
                let whole = ports.iter().map(|&port| Line::Port(port, Rank::LAST));
                let may_matter = |line: &Line| matches!(line, Line::Port(port, _) if ports.contains(port));
                let learned = case.learned_lines.iter().copied().filter(may_matter);
                measures
                    .extend([Line::Compute].into_iter().chain(whole).chain(learned).map(Measure::Buffered));
            }
        }
        measures
    }

    /// The ports with a line that can be above [`Line::Compute`]: on some path, their load may pass
    /// the compute cycles and the halts of the same links.
    pub(crate) fn overloadable_ports(&self, nest: &Nest) -> Vec<PortId> {
        // By link and flow, the most that the link's load on the flow's port passes its halt by.
        let mut excesses = [[0.0; 4]; MOST_LINKS];
        for Placement { link, traffic, .. } in &self.placements {
            for on_port in nest.sites[*link].flows.chunk_by(|a, b| a.port == b.port) {
                let load: f64 = on_port.iter().map(|flow| traffic.load_cycles(flow)).sum();
                let excess = &mut excesses[*link][on_port[0].slot];
                *excess = greater(*excess, load - traffic.halt_cycles);
            }
        }
        let may_overload = |port: &PortSite| {
            port.flows.iter().map(|flow| excesses[flow.link][flow.slot]).sum::<f64>() > nest.cycles as f64
        };
        nest.ports.iter().positions(may_overload).map(PortId).collect()
    }

    /// The measure is the least of their sums. `loads` are [`Self::least_loads`], if it needs them.
    pub(crate) fn tables(&self, nest: &Nest, measure: Measure, loads: &[f64]) -> Vec<Table> {
        let all = self.placements.iter();
        let table = match measure {
            Measure::Energy => self.table(nest.mac_energy, all.map(|each| each.traffic.energy)),
            Measure::StoredBits(memory) => self.table(0.0, all.map(|each| stored_bits(nest, memory, each))),
            Measure::PortLimit(port) | Measure::Roofline(port) => {
                self.table(0.0, all.map(|each| busy_cycles(nest, port, each)))
            }
            Measure::Buffered(line) => self.table(
                nest.line_constant(line),
                all.map(|each| nest.line_term(line, each.link, &each.traffic)),
            ),
            Measure::Zigzag(ZigzagBound::One(line)) => self.zigzag_table(nest, line, loads),
            Measure::Zigzag(ZigzagBound::Either(lines)) => {
                return lines.map(|line| self.zigzag_table(nest, line, loads)).into();
            }
        };
        vec![table]
    }
}
