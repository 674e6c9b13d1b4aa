//! The quantities that add up along a path.

use itertools::Itertools;

use super::latency::Line;
use super::{Graph, Placement};
use crate::map::model::{ByLink, Flow, MOST_LINKS, Nest, PortId};

/// What "time" means to a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::map) enum Clock {
    /// Only energy matters.
    None,
    Latency,
    Roofline,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::map) enum Measure {
    Energy,
    /// Of the memory at this position.
    StoredBits(usize),
    PortLimit(PortId),
    Roofline(PortId),
    Latency(Line),
    /// The lesser of two sums.
    EitherLatency([Line; 2]),
}

/// What a measure says about a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::map) enum Role {
    Energy,
    /// The path is valid only if it stays within this.
    AtMost(f64),
    /// A lower bound on its time.
    Time,
}

pub(in crate::map) struct Table {
    pub(in crate::map) constant: f64,
    /// By label.
    pub(in crate::map) costs: Vec<f64>,
}

impl Measure {
    pub(in crate::map) fn role(self, nest: &Nest) -> Role {
        match self {
            Self::Energy => Role::Energy,
            // A little above the checker's, which adds the same bits in another order.
            Self::StoredBits(memory) => Role::AtMost(nest.capacity_bits(memory) * (1.0 + 8.0 * f64::EPSILON)),
            Self::PortLimit(_) => Role::AtMost(nest.problem.max_port_cycles.unwrap_or(u64::MAX) as f64),
            Self::Roofline(_) | Self::Latency(_) | Self::EitherLatency(_) => Role::Time,
        }
    }

    /// The number of its tables.
    pub(in crate::map) fn width(&self) -> usize {
        1 + usize::from(matches!(self, Self::EitherLatency(_)))
    }
}

/// Each of a port's flows, by link.
pub(super) struct PortFlows<'a> {
    pub(super) nest: &'a Nest<'a>,
    by_link: ByLink<&'a [Flow]>,
}

impl<'a> PortFlows<'a> {
    pub(super) fn new(nest: &'a Nest<'a>, port: PortId) -> Self {
        let mut by_link: ByLink<&[Flow]> = [&[]; MOST_LINKS];
        for (link, site) in nest.sites.iter().enumerate() {
            // A link's flows through one port are at one end, and so are neighbours.
            let mut positions = site.flows.iter().positions(|flow| flow.port == port);
            if let Some(first) = positions.next() {
                by_link[link] = &site.flows[first..=positions.next_back().unwrap_or(first)];
            }
        }
        Self { nest, by_link }
    }

    pub(super) fn touch(&self, placement: &Placement) -> bool {
        !self.by_link[placement.link].is_empty()
    }

    pub(super) fn sum(&self, placement: &Placement, value: impl Fn(&Flow) -> f64) -> f64 {
        let flows = self.by_link[placement.link].iter().filter(|flow| placement.traffic.carries(flow));
        flows.fold(0.0, |sum, flow| sum + value(flow))
    }

    fn roofline(&self, placement: &Placement) -> f64 {
        self.sum(placement, |flow| self.nest.busy_cycles(&placement.traffic, flow) as f64)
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

impl Graph {
    /// The limits that some path may break, then energy, then the bounds on time that may matter,
    /// with those that come in pairs last.
    pub(in crate::map) fn measures(&self, nest: &Nest, clock: Clock) -> Vec<Measure> {
        let shared = nest.levels.iter().positions(|levels| levels.len() > 1);
        let may_overflow = |&memory: &usize| {
            self.greatest(|each| stored_bits(nest, memory, each)) > nest.capacity_bits(memory)
        };
        let mut measures = shared.filter(may_overflow).map(Measure::StoredBits).collect_vec();
        let busier_than = |cycles: u64| {
            (0..nest.ports.len()).map(PortId).filter(move |&port| {
                let flows = PortFlows::new(nest, port);
                self.greatest(|each| flows.roofline(each)) > cycles as f64
            })
        };
        measures
            .extend(nest.problem.max_port_cycles.into_iter().flat_map(busier_than).map(Measure::PortLimit));
        measures.push(Measure::Energy);
        match clock {
            Clock::None => {}
            Clock::Roofline => measures.extend(busier_than(nest.cycles).map(Measure::Roofline)),
            Clock::Latency => measures.extend(self.latency_measures(nest)),
        }
        measures
    }

    /// No path has more of something.
    fn greatest(&self, value: impl Fn(&Placement) -> f64) -> f64 {
        let mut by_link: ByLink<f64> = [0.0; MOST_LINKS];
        for placement in &self.placements {
            by_link[placement.link] = by_link[placement.link].max(value(placement));
        }
        by_link.iter().sum()
    }

    pub(super) fn table(&self, constant: f64, by_placement: impl Iterator<Item = f64>) -> Table {
        let steps = std::iter::repeat_n(0.0, self.first_placement as usize - 1);
        Table { constant, costs: [f64::INFINITY].into_iter().chain(steps).chain(by_placement).collect() }
    }

    /// The measure is the least of their sums. `loads` are [`Self::least_loads`], if it bounds latency.
    pub(in crate::map) fn tables(&self, nest: &Nest, measure: Measure, loads: &[f64]) -> Vec<Table> {
        let all = self.placements.iter();
        match measure {
            Measure::Energy => vec![self.table(nest.mac_energy, all.map(|each| each.traffic.energy))],
            Measure::StoredBits(memory) => {
                vec![self.table(0.0, all.map(|each| stored_bits(nest, memory, each)))]
            }
            Measure::PortLimit(port) | Measure::Roofline(port) => {
                let flows = PortFlows::new(nest, port);
                vec![self.table(0.0, all.map(|each| flows.roofline(each)))]
            }
            Measure::Latency(line) => vec![self.line_table(nest, line, loads)],
            Measure::EitherLatency(lines) => lines.map(|line| self.line_table(nest, line, loads)).into(),
        }
    }
}
