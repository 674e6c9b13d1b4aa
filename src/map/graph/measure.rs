//! The quantities that add up along a path, and the bounds on latency among them.
//!
//! Let X be the compute cycles plus the stall, R a flow's cycles per transfer, P its period and N
//! its transfers. For every port, X is at least `cycles + Σ max(0, R - P)(N - 1)`, since no window
//! is longer than P, and at least `Σ R(N - 1)`, since the windows cover at most `cycles`. Loading
//! takes at least the loads of the output and of one input, or of all links on which the inputs
//! take turns. A tile that moves once can hide behind X only in its port's spare bandwidth.

use itertools::Itertools;

use super::{Graph, Placement};
use crate::map::model::{ByLink, Flow, MOST_LINKS, Nest, Overlap, PortId};
use crate::workload::Layer;

/// What "time" means to a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::map) enum Clock {
    /// Only energy matters.
    None,
    Latency,
    Roofline,
}

/// How a bound on latency gets its share of X from a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::map) enum Wait {
    /// The compute cycles alone.
    None,
    /// Transfers that outlast their periods.
    Late(PortId),
    /// All transfers but the first.
    Busy(PortId),
    /// The bandwidth that repeated flows leave to none other, and all of each single transfer.
    Full(PortId),
}

impl Wait {
    pub(in crate::map) fn port(self) -> Option<PortId> {
        match self {
            Self::None => None,
            Self::Late(port) | Self::Busy(port) | Self::Full(port) => Some(port),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::map) enum Measure {
    Energy,
    /// Of the memory at this position.
    StoredBits(usize),
    PortLimit(PortId),
    Roofline(PortId),
    /// With the loads of this set of links.
    Latency(Wait, u32),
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
            Self::Roofline(_) | Self::Latency(..) => Role::Time,
        }
    }
}

/// By link, the most that any placement has of something.
fn greatest(graph: &Graph, value: impl Fn(&Placement) -> f64) -> f64 {
    let mut by_link: ByLink<f64> = [0.0; MOST_LINKS];
    for placement in &graph.placements {
        by_link[placement.link] = by_link[placement.link].max(value(placement));
    }
    by_link.iter().sum()
}

/// Each of a port's flows, by link.
struct PortFlows<'a> {
    nest: &'a Nest<'a>,
    by_link: ByLink<&'a [Flow]>,
}

impl<'a> PortFlows<'a> {
    fn new(nest: &'a Nest<'a>, port: PortId) -> Self {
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

    fn sum(&self, placement: &Placement, value: impl Fn(&Flow) -> f64) -> f64 {
        let flows = self.by_link[placement.link].iter().filter(|flow| placement.traffic.carries(flow));
        flows.fold(0.0, |sum, flow| sum + value(flow))
    }

    fn roofline(&self, placement: &Placement) -> f64 {
        self.sum(placement, |flow| self.nest.busy_cycles(&placement.traffic, flow) as f64)
    }

    fn late(&self, placement @ Placement { traffic, .. }: &Placement) -> f64 {
        self.sum(placement, |flow| {
            (traffic.needed_cycles[flow.slot] - traffic.period as f64).max(0.0) * traffic.repeats()
        })
    }

    fn busy(&self, placement @ Placement { traffic, .. }: &Placement) -> f64 {
        self.sum(placement, |flow| traffic.needed_cycles[flow.slot] * traffic.repeats())
    }

    fn taken(&self, placement @ Placement { traffic, .. }: &Placement) -> f64 {
        self.sum(placement, |flow| {
            let share =
                self.nest.average_bandwidth(traffic, flow) / self.nest.ports[flow.port.0].port.bandwidth_max;
            let busy = traffic.needed_cycles[flow.slot] * traffic.repeats();
            if flow.is_return { 0.0 } else { busy.min(share * self.nest.cycles as f64) }
        })
    }

    fn single(&self, placement @ Placement { traffic, .. }: &Placement) -> f64 {
        self.sum(placement, |flow| {
            if flow.is_return || traffic.transfers > 1 { 0.0 } else { traffic.needed_cycles[flow.slot] }
        })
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
    /// The limits that some path may break, then energy, then the bounds on time that may matter.
    pub(in crate::map) fn measures(&self, nest: &Nest, clock: Clock) -> Vec<Measure> {
        let shared = nest.levels.iter().positions(|levels| levels.len() > 1);
        let may_overflow = |&memory: &usize| {
            greatest(self, |each| stored_bits(nest, memory, each)) > nest.capacity_bits(memory)
        };
        let mut measures = shared.filter(may_overflow).map(Measure::StoredBits).collect_vec();
        let ports = || (0..nest.ports.len()).map(PortId);
        let busier_than = |cycles: u64| {
            ports().filter(move |&port| {
                let flows = PortFlows::new(nest, port);
                greatest(self, |each| flows.roofline(each)) > cycles as f64
            })
        };
        measures
            .extend(nest.problem.max_port_cycles.into_iter().flat_map(busier_than).map(Measure::PortLimit));
        measures.push(Measure::Energy);
        match clock {
            Clock::None => {}
            Clock::Roofline => measures.extend(busier_than(nest.cycles).map(Measure::Roofline)),
            Clock::Latency => {
                let mut waits = ports().flat_map(|port| self.waits(nest, port)).collect_vec();
                if !waits.iter().any(|wait| matches!(wait, Wait::Late(_))) {
                    waits.push(Wait::None);
                }
                let lines = waits.into_iter().cartesian_product(counted_links(nest));
                measures.extend(lines.map(|(wait, links)| Measure::Latency(wait, links)));
            }
        }
        measures
    }

    /// The ways in which a port can take longer than the array.
    fn waits(&self, nest: &Nest, port: PortId) -> impl Iterator<Item = Wait> {
        let flows = PortFlows::new(nest, port);
        let mut most: ByLink<[f64; 4]> = [[0.0; 4]; MOST_LINKS];
        for each in self.placements.iter().filter(|each| !flows.by_link[each.link].is_empty()) {
            let (busy, single) = (flows.busy(each), flows.single(each));
            let found = [flows.late(each), busy, single + flows.taken(each), single];
            most[each.link].iter_mut().zip(found).for_each(|(most, value)| *most = most.max(value));
        }
        let [late, busy, full, single] =
            [0, 1, 2, 3].map(|index| most.iter().map(|most| most[index]).sum::<f64>());
        let (cycles, is_shared) = (nest.cycles as f64, nest.ports[port.0].flows.len() > 1);
        let useful = [late > 0.0, is_shared && busy > cycles, single > 0.0 && full > cycles];
        [Wait::Late(port), Wait::Busy(port), Wait::Full(port)]
            .into_iter()
            .zip(useful)
            .filter_map(|(wait, is_useful)| is_useful.then_some(wait))
    }

    /// By placement, the least that its link's first or last transfer adds to the latency.
    pub(in crate::map) fn least_loads(&self, nest: &Nest) -> Vec<f64> {
        let mut innermost_bits = [f64::INFINITY; 3];
        for Placement { link, traffic, .. } in
            self.placements.iter().filter(|each| nest.sites[each.link].depth == 1)
        {
            let least = &mut innermost_bits[nest.sites[*link].operand];
            *least = least.min(traffic.rounded_bits);
        }
        let load = |Placement { link, traffic, .. }: &Placement| {
            let site = &nest.sites[*link];
            let bits = if site.depth == 1 { traffic.rounded_bits } else { innermost_bits[site.operand] };
            let at_end = |flow: &Flow| match traffic.transfers {
                1 => traffic.needed_cycles[flow.slot]
                    .min((bits / nest.ports[flow.port.0].port.bandwidth_max).ceil()),
                _ => traffic.needed_cycles[flow.slot],
            };
            site.flows.iter().filter(|flow| !flow.is_return).map(at_end).fold(0.0, f64::max)
        };
        self.placements.iter().map(load).collect()
    }

    /// `loads` are [`Self::least_loads`]; only a bound on latency reads them.
    pub(in crate::map) fn table(&self, nest: &Nest, measure: Measure, loads: &[f64]) -> Table {
        let mut costs = Vec::with_capacity(self.first_placement as usize + self.placements.len());
        costs.push(f64::INFINITY);
        costs.resize(self.first_placement as usize, 0.0);
        let all = self.placements.iter();
        let constant = match measure {
            Measure::Energy => {
                costs.extend(all.map(|each| each.traffic.energy));
                nest.mac_energy
            }
            Measure::StoredBits(memory) => {
                costs.extend(all.map(|each| stored_bits(nest, memory, each)));
                0.0
            }
            Measure::PortLimit(port) | Measure::Roofline(port) => {
                let flows = PortFlows::new(nest, port);
                costs.extend(all.map(|each| flows.roofline(each)));
                0.0
            }
            Measure::Latency(wait, counted) => {
                let is_counted = |each: &Placement| counted >> each.link & 1 == 1;
                let loaded =
                    all.zip(loads).map(|(each, &load)| (each, if is_counted(each) { load } else { 0.0 }));
                let Some(port) = wait.port() else {
                    costs.extend(loaded.map(|(_, load)| load));
                    return Table { constant: (nest.drain_cycles + nest.cycles) as f64, costs };
                };
                let flows = PortFlows::new(nest, port);
                costs.extend(loaded.map(|(each, load)| match wait {
                    Wait::Late(_) => load + flows.late(each),
                    Wait::Busy(_) => load + flows.busy(each),
                    _ if is_counted(each) => load.max(flows.single(each)) + flows.taken(each),
                    _ => flows.taken(each),
                }));
                (nest.drain_cycles + if wait == Wait::Late(port) { nest.cycles } else { 0 }) as f64
            }
        };
        Table { constant, costs }
    }
}

/// The largest sets of links whose loads cannot overlap.
fn counted_links(nest: &Nest) -> Vec<u32> {
    let set = |inputs: Option<usize>| {
        let counts = |operand: usize, overlap| match inputs {
            _ if operand == Layer::OUTPUT => overlap != Overlap::Hidden,
            Some(input) => operand == input && overlap != Overlap::Hidden,
            None => overlap == Overlap::InTurn,
        };
        nest.sites
            .iter()
            .positions(|site| counts(site.operand, site.overlap))
            .fold(0, |set, link| set | 1 << link)
    };
    let sets = [Some(1), Some(2), None].map(set);
    let is_largest = |&set: &u32| sets.iter().all(|&other| other == set || other & set != set);
    sets.into_iter().filter(is_largest).unique().collect()
}
