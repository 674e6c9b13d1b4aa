//! Lower bounds on ZigZag's latency that add up along a path.
//!
//! Let X be the compute cycles plus the stall, R a flow's cycles per transfer, P its period and N
//! its transfers. For every port, X is at least `cycles + Σ max(0, R - P)(N - 1)`, since no window
//! is longer than P, and at least `Σ R(N - 1)`, since the windows cover at most `cycles`. Loading
//! takes at least the loads of the output and of one input, or of all links on which the inputs
//! take turns.
//!
//! A *single* flow, with N = 1, can hide its load behind X, but only in the share of its port's
//! bandwidth that the repeated flows leave, and only after the larger single flows. That gives
//! bounds in pairs, of which one always holds.

use itertools::Itertools;

use super::paths::{Graph, Placement, Table};
use crate::map::model::buffered::Links;
use crate::map::model::nest::{Flow, Nest, Overlap, PortId};
use crate::map::model::tile::{ByLink, LinkId, MOST_LINKS};
use crate::workload::Layer;

/// What a bound counts for X.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wait {
    /// The compute cycles.
    None,
    /// Those, and transfers that outlast their periods.
    Late,
    /// All transfers but the first.
    Busy,
    /// The part of the compute cycles that single flows cannot use. Holds only if they get any.
    Taken,
}

/// A sum over a path's placements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ZigzagLine {
    pub(crate) port: Option<PortId>,
    wait: Wait,
    /// The links whose loads count.
    counted: Links,
    /// Those of them whose single flows through the port count in full.
    unhidden: Links,
    /// A link that does not count, but whose single flow has taken all the hiding that it can use.
    ahead: Option<LinkId>,
    /// An input's links are charged for its innermost tile, which each of them must bring.
    by_innermost: bool,
}

impl ZigzagLine {
    fn new(counted: Links) -> Self {
        Self { port: None, wait: Wait::None, counted, unhidden: 0, ahead: None, by_innermost: false }
    }

    /// Whether any stall can be added to it.
    pub(crate) fn has_no_stall(&self) -> bool {
        self.port.is_none()
    }
}

/// A bound on latency: one sum, or the lesser of two.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ZigzagBound {
    One(ZigzagLine),
    Either([ZigzagLine; 2]),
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

    fn touch(&self, placement: &Placement) -> bool {
        !self.by_link[placement.link].is_empty()
    }

    fn sum(&self, placement: &Placement, value: impl Fn(&Flow) -> f64) -> f64 {
        let flows = self.by_link[placement.link].iter().filter(|flow| placement.traffic.carries(flow));
        flows.fold(0.0, |sum, flow| sum + value(flow))
    }

    fn late(&self, placement @ Placement { traffic, .. }: &Placement) -> f64 {
        self.sum(placement, |flow| {
            (traffic.needed_cycles[flow.slot] - traffic.period as f64).max(0.0) * traffic.repeats()
        })
    }

    fn busy(&self, placement @ Placement { traffic, .. }: &Placement) -> f64 {
        self.sum(placement, |flow| traffic.needed_cycles[flow.slot] * traffic.repeats())
    }

    /// Infinite if the flow alone leaves nothing.
    fn taken(&self, placement @ Placement { traffic, .. }: &Placement) -> f64 {
        self.sum(placement, |flow| {
            if flow.is_return || traffic.transfers == 1 {
                return 0.0;
            }
            let share =
                self.nest.average_bandwidth(traffic, flow) / self.nest.ports[flow.port.0].port.bandwidth_max;
            if share < 1.0 { share * self.nest.cycles as f64 } else { f64::INFINITY }
        })
    }

    fn single(&self, placement @ Placement { traffic, .. }: &Placement) -> f64 {
        self.sum(placement, |flow| {
            if flow.is_return || traffic.transfers > 1 { 0.0 } else { traffic.needed_cycles[flow.slot] }
        })
    }
}

impl Graph {
    /// The bounds that may matter on this graph.
    pub(crate) fn zigzag_bounds(&self, nest: &Nest) -> Vec<ZigzagBound> {
        let bases = counted_links(nest).into_iter().map(ZigzagLine::new).collect_vec();
        let has_outer_load = |line: &ZigzagLine| {
            let is_outer =
                |link: usize| nest.sites[link].operand != Layer::OUTPUT && nest.sites[link].depth > 1;
            (0..nest.sites.len()).any(|link| line.counted >> link & 1 == 1 && is_outer(link))
        };
        let by_innermost = bases
            .iter()
            .copied()
            .filter(has_outer_load)
            .map(|line| ZigzagLine { by_innermost: true, ..line });
        let mut bounds = bases.iter().copied().chain(by_innermost).map(ZigzagBound::One).collect_vec();
        for port in (0..nest.ports.len()).map(PortId) {
            self.add_port_bounds(nest, port, &bases, &mut bounds);
        }
        bounds.sort_by_key(|bound| matches!(bound, ZigzagBound::Either(_)));
        bounds
    }

    fn add_port_bounds(
        &self,
        nest: &Nest,
        port: PortId,
        bases: &[ZigzagLine],
        bounds: &mut Vec<ZigzagBound>,
    ) {
        let flows = PortFlows::new(nest, port);
        let mut most: ByLink<[f64; 4]> = [[0.0; 4]; MOST_LINKS];
        for each in self.placements.iter().filter(|each| flows.touch(each)) {
            let single = flows.single(each);
            let found = [flows.late(each), flows.busy(each), single + flows.taken(each), single];
            most[each.link].iter_mut().zip(found).for_each(|(most, value)| *most = most.max(value));
        }
        let [late, busy, full, _] =
            [0, 1, 2, 3].map(|index| most.iter().map(|most| most[index]).sum::<f64>());
        let (cycles, port_flows) = (nest.cycles as f64, &nest.ports[port.0].flows);
        let may_be_busy = port_flows.len() > 1 && busy > cycles;
        // A single flow is at the whole tile, so its R is known, and with it the order of hiding.
        let single_cycles = |flow: &&Flow| most[flow.link][3];
        let singles = port_flows.iter().filter(|flow| !flow.is_return && single_cycles(flow) > 0.0);
        let singles = singles
            .sorted_by(|a, b| single_cycles(b).total_cmp(&single_cycles(a)))
            .map(|flow| flow.link)
            .collect_vec();
        for base in bases {
            let line = |wait, unhidden| ZigzagLine { port: Some(port), wait, unhidden, ..*base };
            let waits = [(Wait::Late, late > 0.0), (Wait::Busy, may_be_busy)]
                .into_iter()
                .filter(|&(_, is_useful)| is_useful);
            bounds.extend(waits.map(|(wait, _)| ZigzagBound::One(line(wait, 0))));
            let counted = |links: &[LinkId]| links.iter().fold(0, |set, link| set | 1 << link) & base.counted;
            let all = counted(&singles);
            if all == 0 || full <= cycles {
                continue;
            }
            let taken = line(Wait::Taken, all);
            let saturated = [Wait::Late].into_iter().chain(may_be_busy.then_some(Wait::Busy));
            bounds.extend(saturated.map(|wait| ZigzagBound::Either([taken, line(wait, all)])));
            for (position, &link) in singles.iter().enumerate() {
                let behind = counted(&singles[position + 1..]);
                if behind != 0 && counted(&[link]) == 0 && nest.sites[link].depth > 0 {
                    bounds.push(ZigzagBound::Either([
                        ZigzagLine { ahead: Some(link), ..taken },
                        line(Wait::Late, behind),
                    ]));
                }
            }
        }
    }

    /// By placement, the least that its link's first or last transfer adds to the latency.
    pub(crate) fn least_loads(&self, nest: &Nest) -> Vec<f64> {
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
                1 => traffic.needed_cycles[flow.slot].min(cycles_for(nest, flow.port, bits)),
                _ => traffic.needed_cycles[flow.slot],
            };
            site.flows.iter().filter(|flow| !flow.is_return).map(at_end).fold(0.0, f64::max)
        };
        self.placements.iter().map(load).collect()
    }

    /// `loads` are [`Self::least_loads`].
    pub(crate) fn zigzag_table(&self, nest: &Nest, line: ZigzagLine, loads: &[f64]) -> Table {
        let flows = line.port.map(|port| PortFlows::new(nest, port));
        let cost = |(each, &load): (&Placement, &f64)| {
            let (site, is_in) = (&nest.sites[each.link], |links: Links| links >> each.link & 1 == 1);
            let mut load = if is_in(line.counted) { load } else { 0.0 };
            if line.by_innermost && site.operand != Layer::OUTPUT {
                load = if site.depth == 1 { load + outer_loads(nest, line.counted, each) } else { 0.0 };
            }
            let (Some(flows), Some(port)) = (&flows, line.port) else {
                return load;
            };
            if is_in(line.unhidden) {
                load = load.max(flows.single(each));
            }
            if let Some(ahead) = line.ahead {
                let is_innermost = site.depth == 1 && site.operand == nest.sites[ahead].operand;
                load += if each.link == ahead { flows.single(each) } else { 0.0 };
                load -= if is_innermost { cycles_for(nest, port, each.traffic.rounded_bits) } else { 0.0 };
            }
            load + match line.wait {
                Wait::None => 0.0,
                Wait::Late => flows.late(each),
                Wait::Busy => flows.busy(each),
                Wait::Taken => flows.taken(each),
            }
        };
        let cycles = if matches!(line.wait, Wait::None | Wait::Late) { nest.cycles } else { 0 };
        self.table((nest.drain_cycles + cycles) as f64, self.placements.iter().zip(loads).map(cost))
    }
}

fn cycles_for(nest: &Nest, port: PortId, bits: f64) -> f64 {
    (bits / nest.ports[port.0].port.bandwidth_max).ceil()
}

/// The time for an input's innermost tile to cross the counted links above it.
fn outer_loads(nest: &Nest, counted: Links, innermost: &Placement) -> f64 {
    let outer = innermost.link + 1..nest.shapes[nest.sites[innermost.link].operand].links.end;
    let load = |link: LinkId| {
        let at_ends = nest.sites[link]
            .flows
            .iter()
            .map(|flow| cycles_for(nest, flow.port, innermost.traffic.rounded_bits));
        at_ends.fold(0.0, f64::max)
    };
    outer.filter(|link| counted >> link & 1 == 1).map(load).sum()
}

/// The largest sets of links whose loads cannot overlap.
fn counted_links(nest: &Nest) -> Vec<Links> {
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
    let is_largest = |&set: &Links| sets.iter().all(|&other| other == set || other & set != set);
    sets.into_iter().filter(is_largest).unique().collect()
}
