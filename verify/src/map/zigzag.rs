//! ZigZag's timing.

use super::link::{Flow, Link};
use super::nest::{Nest, Spread};
use super::problem::OUTPUT;

/// The products of the runs of relevant and of irrelevant loops at the outer end of a level.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Runs {
    pub(super) relevant: u64,
    pub(super) irrelevant: u64,
}

impl Runs {
    pub(super) const NONE: Self = Self { relevant: 1, irrelevant: 1 };
}

/// The links of a mapping, by operand and from the array outwards. Its latency depends on them and on its runs.
pub(super) struct Chain<'a> {
    pub(super) nest: &'a Nest<'a>,
    pub(super) links: [Vec<&'a Link>; 3],
}

/// The bits of a whole operand in one instance of its top memory.
pub(super) fn whole_bits(nest: &Nest, operand: usize, spread: &Spread) -> f64 {
    nest.elements(operand, spread, &nest.temporal) * nest.shape.operands[operand].bits[0]
}

/// The bits a cycle that a repeated flow takes of its port.
pub(super) fn average_bits(nest: &Nest, link: &Link, flow: &Flow) -> f64 {
    let fan = if flow.is_upper { nest.sites[link.operand][link.index].rounded.fan } else { 1.0 };
    (link.rounded_tile_bits / link.period * fan).trunc()
}

/// How many of an input link's two ends are on ports that serve both inputs.
pub(super) fn shared_ends(nest: &Nest, link: &Link) -> usize {
    link.flows().filter(|flow| nest.machine.serves_both_inputs(flow.route.port)).count()
}

impl Chain<'_> {
    fn flows(&self, port: usize) -> impl Iterator<Item = (&Link, &Flow)> + Clone {
        let flows = self.links.iter().flatten().flat_map(|&link| link.flows().map(move |flow| (link, flow)));
        flows.filter(move |(_, flow)| flow.route.port == port && flow.rounded_bits.is_some())
    }

    /// The levels of a memory in operand order, each with its share of that memory.
    pub(super) fn shares(&self, memory: usize, runs: &[Vec<Runs>; 3]) -> Vec<(usize, usize, f64)> {
        let nest = self.nest;
        let share = |operand: usize| {
            let level = nest.machine.chains[operand].iter().position(|&other| other == memory)?;
            let whole = || whole_bits(nest, operand, &nest.sites[operand][level + 1].fractional);
            let bits = self.links[operand].get(level + 1).map_or_else(whole, |link| link.tile_bits);
            let size = nest.machine.memory(operand, level).size_bits as f64;
            Some((operand, level, (bits / runs[operand][level].relevant as f64).floor() / size))
        };
        (0..3).filter_map(share).collect()
    }

    /// `runs` are by operand and level.
    pub(super) fn stall(&self, runs: &[Vec<Runs>; 3]) -> f64 {
        let mut windows =
            self.links.each_ref().map(|links| links.iter().map(|link| link.period).collect::<Vec<_>>());
        for memory in 0..self.nest.machine.problem.hardware.memories.len() {
            let shares = self.shares(memory, runs);
            let mut used: f64 = shares.iter().map(|(.., share)| share).sum();
            if used <= 0.5 {
                continue;
            }
            for (operand, level, share) in shares {
                if share <= 1.0 - used {
                    used += share;
                } else if let Some(window) = windows[operand].get_mut(level + 1) {
                    *window /= runs[operand][level].irrelevant as f64;
                }
            }
        }
        let port_stall = |port| {
            let (mut stalls, mut needed, mut open) = (0.0, 0.0, Vec::new());
            for (link, flow) in self.flows(port) {
                let window = windows[link.operand][link.index];
                stalls += (flow.needed - window).max(0.0) * (link.transfers - 1.0);
                needed += flow.needed * (link.transfers - 1.0);
                open.push((link.period as u64, window as u64));
            }
            stalls.max(needed - union(open, self.nest.cycles as u64) as f64)
        };
        (0..self.nest.machine.ports.len()).map(port_stall).fold(0.0, f64::max)
    }

    /// Onload and offload together.
    pub(super) fn loading(&self, stall: f64) -> f64 {
        let nest = self.nest;
        let mut loads = self.links.each_ref().map(|links| vec![0.0_f64; links.len()]);
        for (index, port) in nest.machine.ports.iter().enumerate() {
            let flows = self.flows(index).filter(|(_, flow)| !flow.is_return);
            let (mut single, repeated): (Vec<_>, Vec<_>) = flows.partition(|(link, _)| link.transfers == 1.0);
            let taken: f64 = repeated.iter().map(|(link, flow)| average_bits(nest, link, flow)).sum();
            let width = port.bandwidth_max;
            let mut spare = ((width - taken) / width).max(0.0) * (nest.cycles + stall);
            single.sort_by(|(_, one), (_, other)| {
                other.needed.total_cmp(&one.needed).then(one.route.precedence.cmp(&other.route.precedence))
            });
            for (link, flow) in single.into_iter().chain(repeated) {
                let whole = || whole_bits(nest, link.operand, &nest.sites[link.operand][1].rounded);
                let innermost =
                    self.links[link.operand].get(1).map_or_else(whole, |link| link.rounded_tile_bits);
                let can_hide =
                    if link.transfers == 1.0 { flow.needed - (innermost / width).ceil() } else { 0.0 };
                let hidden = spare.min(can_hide.max(0.0));
                spare -= hidden;
                let load = &mut loads[link.operand][link.index];
                *load = load.max(flow.needed - hidden);
            }
        }
        let [(shared_1, rest_1), (shared_2, rest_2)] = [1, 2].map(|input| {
            let mut by_shared_ends = [0.0; 3];
            for (link, load) in self.links[input].iter().zip(&loads[input]).skip(1) {
                match shared_ends(nest, link) {
                    1 => by_shared_ends[1] = *load,
                    ends => by_shared_ends[ends] += load,
                }
            }
            (by_shared_ends[2], by_shared_ends[0] + by_shared_ends[1])
        });
        let onload =
            f64::min(shared_1 + rest_1.max(shared_2 + rest_2), shared_2 + rest_2.max(shared_1 + rest_1));
        onload + loads[OUTPUT][1..].iter().sum::<f64>()
    }

    pub(super) fn latency(&self, stall: f64) -> f64 {
        self.nest.cycles + stall + self.loading(stall) + self.nest.drain
    }
}

/// How many of the first `cycles` cycles lie in a window. Each is a period, which divides all longer ones, and
/// the length that is open at its start.
fn union(mut windows: Vec<(u64, u64)>, cycles: u64) -> u64 {
    /// With each window, how much of its length and of its period the ones before it cover.
    fn covered(windows: &[((u64, u64), [u64; 2])], cycles: u64) -> u64 {
        let Some((&((period, length), [of_length, of_period]), shorter)) = windows.split_last() else {
            return 0;
        };
        let rest = cycles % period;
        let last = if rest <= length { rest } else { length + covered(shorter, rest) - of_length };
        cycles / period * (length + of_period - of_length) + last
    }
    windows.sort_unstable();
    let mut known = Vec::new();
    for (period, length) in windows {
        known.push(((period, length), [covered(&known, length), covered(&known, period)]));
    }
    covered(&known, cycles)
}
