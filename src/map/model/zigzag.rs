//! ZigZag's timing: double buffering, stalls, and the first and last transfers.

use super::nest::{Flow, Link, Nest, Overlap, PortId};
use super::tile::{ByLink, LinkId, MOST_LINKS};
use crate::workload::Layer;

/// One port carries at most four flows of the output and two of each input.
const MOST_FLOWS: usize = 8;

/// The iterations of the run of like loops at a level's outer end. At most one is above 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Runs {
    pub(crate) relevant: u64,
    pub(crate) irrelevant: u64,
}

impl Runs {
    pub(crate) const NONE: Self = Self { relevant: 1, irrelevant: 1 };
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Loading {
    pub(crate) onload_cycles: f64,
    pub(crate) offload_cycles: f64,
    /// The most that one more cycle of stall can take off the two.
    pub(crate) hiding_rate: f64,
}

impl Nest<'_> {
    /// The part of its memory that a level needs at one time.
    pub(crate) fn occupancy(&self, links: &ByLink<Link>, level: LinkId, relevant_run: u64) -> f64 {
        let site = &self.sites[level];
        let whole_bits = || site.whole_elements.round_ties_even() * self.shapes[site.operand].bits[0];
        let bits = if site.is_top { whole_bits() } else { links[level + 1].exact_bits };
        (bits / relevant_run as f64).floor() / site.memory.size_bits as f64
    }

    /// Which levels have room for a second tile. Earlier operands take the room first.
    pub(crate) fn double_buffered(&self, links: &ByLink<Link>, runs: &ByLink<Runs>) -> ByLink<bool> {
        let mut is_doubled = [false; MOST_LINKS];
        for levels in &self.levels {
            let mut needs = [0.0; 3];
            for (need, &level) in needs.iter_mut().zip(levels) {
                *need = self.occupancy(links, level, runs[level].relevant);
            }
            let mut used: f64 = needs.iter().sum();
            for (&need, &level) in needs.iter().zip(levels) {
                is_doubled[level] = used <= 0.5 || need <= 1.0 - used;
                if used > 0.5 && is_doubled[level] {
                    used += need;
                }
            }
        }
        is_doubled
    }

    /// The cycles of each period in which a link may transfer. Without a second buffer, a level
    /// can be refilled only during the last pass of its outermost irrelevant loops.
    pub(crate) fn windows(
        &self,
        links: &ByLink<Link>,
        runs: &ByLink<Runs>,
        is_doubled: &ByLink<bool>,
    ) -> ByLink<u64> {
        let mut windows = [0; MOST_LINKS];
        for (id, site) in self.sites.iter().enumerate() {
            let is_open = site.depth == 0 || is_doubled[id - 1];
            windows[id] = if is_open { links[id].period } else { links[id].period / runs[id - 1].irrelevant };
        }
        windows
    }

    /// A port's stall; if negative, its slack. It never rises when a window widens.
    pub(crate) fn port_stall(&self, port: PortId, links: &ByLink<Link>, windows: &ByLink<u64>) -> f64 {
        let (mut pulses, mut count) = ([Pulse::default(); MOST_FLOWS], 0);
        let (mut last, mut late, mut needed) = (0.0, 0.0, 0.0);
        for flow in self.ports[port.0].flows.iter().filter(|flow| links[flow.link].carries(flow)) {
            let (link, window) = (&links[flow.link], windows[flow.link]);
            last = (link.needed_cycles[flow.slot] - window as f64) * link.repeats();
            late += last.max(0.0);
            needed += link.needed_cycles[flow.slot] * link.repeats();
            pulses[count] = Pulse { period: link.period, window, ..Pulse::default() };
            count += 1;
        }
        if count < 2 {
            last
        } else {
            late.max(needed - open_cycles(&mut pulses[..count], self.cycles) as f64)
        }
    }

    pub(crate) fn stall(&self, links: &ByLink<Link>, windows: &ByLink<u64>) -> f64 {
        (0..self.ports.len()).map(|port| self.port_stall(PortId(port), links, windows)).fold(0.0, f64::max)
    }

    /// The bits of an operand's innermost tile: what must arrive before the array can start.
    fn innermost_bits(&self, links: &ByLink<Link>, operand: usize) -> f64 {
        let shape = &self.shapes[operand];
        let first = &self.sites[shape.links.start];
        if first.is_top {
            shape.footprint(&first.rounded.upper, &self.temporal).round_ties_even() * shape.bits[0]
        } else {
            links[shape.links.start + 1].rounded_bits
        }
    }

    /// By link, the cycles of its first or last transfer, and the rate at which stall hides them.
    /// A tile that moves only once may use what other flows leave of its port's bandwidth.
    pub(crate) fn first_transfer_cycles(&self, links: &ByLink<Link>, stall: f64) -> (ByLink<f64>, f64) {
        let (mut loads, mut hiding_rate) = ([0.0_f64; MOST_LINKS], 0.0);
        for port in &self.ports {
            let needed = |flow: &Flow| links[flow.link].needed_cycles[flow.slot];
            let (mut once, mut count) = ([0; MOST_FLOWS], 0);
            for (position, flow) in port.flows.iter().enumerate().filter(|(_, flow)| !flow.is_return) {
                if links[flow.link].transfers == 1 {
                    once[count] = position;
                    count += 1;
                } else {
                    loads[flow.link] = loads[flow.link].max(needed(flow));
                }
            }
            if count == 0 {
                continue;
            }
            let bandwidth = port.port.bandwidth_max;
            let repeated = port.flows.iter().filter(|flow| !flow.is_return && links[flow.link].transfers > 1);
            let taken: f64 = repeated.map(|flow| self.average_bandwidth(&links[flow.link], flow)).sum();
            let spare_rate = ((bandwidth - taken) / bandwidth).max(0.0);
            let (mut spare, mut wants_more) = (spare_rate * (self.cycles as f64 + stall), false);
            once[..count].sort_by(|&a, &b| needed(&port.flows[b]).total_cmp(&needed(&port.flows[a])));
            for flow in once[..count].iter().map(|&position| &port.flows[position]) {
                let least = (self.innermost_bits(links, self.sites[flow.link].operand) / bandwidth).ceil();
                let hideable = (needed(flow) - least).max(0.0);
                let hidden = hideable.min(spare);
                (spare, wants_more) = (spare - hidden, wants_more || hidden < hideable);
                loads[flow.link] = loads[flow.link].max(needed(flow) - hidden);
            }
            hiding_rate += if wants_more { spare_rate } else { 0.0 };
        }
        (loads, hiding_rate)
    }

    pub(crate) fn loading(&self, links: &ByLink<Link>, stall: f64) -> Loading {
        let (loads, hiding_rate) = self.first_transfer_cycles(links, stall);
        let (mut in_turn, mut together) = ([0.0; 3], [0.0; 3]);
        for (site, load) in self.sites.iter().zip(loads) {
            match site.overlap {
                Overlap::InTurn => in_turn[site.operand] += load,
                Overlap::Together => together[site.operand] += load,
                Overlap::Hidden => {}
            }
        }
        let starting_with = |first: usize, second: usize| {
            in_turn[first] + f64::max(in_turn[second] + together[second], together[first])
        };
        Loading {
            onload_cycles: starting_with(1, 2).min(starting_with(2, 1)),
            offload_cycles: in_turn[Layer::OUTPUT] + together[Layer::OUTPUT],
            hiding_rate,
        }
    }

    pub(crate) fn zigzag_latency(&self, stall: f64, loading: &Loading) -> f64 {
        self.cycles as f64 + stall + loading.onload_cycles + loading.offload_cycles + self.drain_cycles as f64
    }
}

/// A window that opens at the start of each period.
#[derive(Clone, Copy, Default)]
struct Pulse {
    period: u64,
    window: u64,
    /// The cycles of the window in which a faster pulse is open.
    covered: u64,
    /// The cycles of the period in which this or a faster pulse is open.
    open: u64,
}

/// The cycles in which any window is open. The periods divide each other.
fn open_cycles(pulses: &mut [Pulse], cycles: u64) -> u64 {
    fn until(pulses: &[Pulse], time: u64) -> u64 {
        let Some((slowest, faster)) = pulses.split_last() else {
            return 0;
        };
        let rest = time % slowest.period;
        let in_rest = if rest <= slowest.window {
            rest
        } else {
            slowest.window + until(faster, rest) - slowest.covered
        };
        time / slowest.period * slowest.open + in_rest
    }
    if pulses.iter().any(|pulse| pulse.window == pulse.period) {
        return cycles;
    }
    pulses.sort_unstable_by_key(|pulse| pulse.period);
    for index in 0..pulses.len() {
        let Pulse { period, window, .. } = pulses[index];
        let covered = until(&pulses[..index], window);
        pulses[index] =
            Pulse { period, window, covered, open: window + until(&pulses[..index], period) - covered };
    }
    until(pulses, cycles)
}
