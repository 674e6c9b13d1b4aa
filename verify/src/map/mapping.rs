//! One order with its cuts: whether it is valid, and what it costs.

use super::buffered::{self, Delay};
use super::link::{Link, Room, capacity, counts_wide_outputs, stored_width};
use super::nest::Nest;
use super::problem::{OUTPUT, Pin, Timing};
use super::shape::Role;
use super::zigzag::{Chain, Runs};
use crate::finding::{Checked, Fault, require};

/// Every set of these is tried.
const MOST_LINKS_TO_DOUBLE: usize = 16;

/// A loop that runs in time, with at least two iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Loop {
    pub(super) dim: usize,
    pub(super) factor: u64,
}

pub(super) struct Mapping {
    /// Innermost first. The factors of each dimension multiply to its temporal size.
    pub(super) order: Vec<Loop>,
    /// By operand, the number of loops below each link, which is 0 for link 0, and then that of all loops.
    pub(super) cuts: [Vec<usize>; 3],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    pub(crate) energy: f64,
    pub(crate) latency: f64,
    pub(crate) roofline: f64,
}

/// The pins of one end that are on dimensions which run in time, as a dimension and perhaps a factor.
pub(super) fn live_pins(nest: &Nest, pins: &[Pin]) -> Vec<(usize, Option<u64>)> {
    let pins = pins.iter().filter_map(|pin| Some((nest.machine.problem.layer.dim(&pin.dim)?, pin.size)));
    pins.filter(|&(dim, size)| nest.temporal[dim] > 1 && size != Some(1)).collect()
}

impl Mapping {
    fn tile(&self, nest: &Nest, cut: usize) -> Vec<u64> {
        let mut tile = vec![1; nest.temporal.len()];
        self.order[..cut].iter().for_each(|each| tile[each.dim] *= each.factor);
        tile
    }

    fn merged_cuts(&self, nest: &Nest) -> [Vec<usize>; 3] {
        let mut merged = self.cuts.clone();
        for (operand, cuts) in merged.iter_mut().enumerate() {
            for cut in &mut cuts[usize::from(operand == OUTPUT)..] {
                let is_irrelevant = |each: &&Loop| nest.role(operand, each.dim) == Role::Irrelevant;
                *cut += self.order[*cut..].iter().take_while(is_irrelevant).count();
            }
        }
        merged
    }

    /// By memory, the bits that it holds, with a second copy below each link that `is_doubled`.
    fn stored_bits(
        &self,
        nest: &Nest,
        cuts: &[Vec<usize>; 3],
        is_doubled: impl Fn(usize, usize) -> bool,
    ) -> Vec<f64> {
        let mut stored = vec![0.0; nest.machine.problem.hardware.memories.len()];
        for (operand, chain) in nest.machine.chains.iter().enumerate() {
            for (level, &memory) in chain.iter().enumerate() {
                let [below, tile] = [level, level + 1].map(|link| self.tile(nest, cuts[operand][link]));
                let width = stored_width(nest, operand, level, nest.is_unfinished(&below));
                stored[memory] +=
                    Room::new(nest, operand, level, &tile).bits(width, is_doubled(operand, level + 1));
            }
        }
        stored
    }

    fn check_pins_and_evenness(&self, nest: &Nest) -> Checked<()> {
        let problem = nest.machine.problem;
        let [inner, outer] =
            [&problem.pins.innermost, &problem.pins.outermost].map(|pins| live_pins(nest, pins));
        require!(inner.len() + outer.len() <= self.order.len(), "the order has fewer loops than pins");
        let mut pinned = inner.iter().zip(&self.order).chain(outer.iter().rev().zip(self.order.iter().rev()));
        let is_kept =
            pinned.all(|(&(dim, size), each)| each.dim == dim && size.is_none_or(|size| size == each.factor));
        require!(is_kept, "the order does not keep its pins");
        for exits in nest.machine.exits().filter(|_| problem.even) {
            let lowest = exits.iter().map(|&(operand, link)| self.cuts[operand][link]).min().unwrap_or(0);
            for (operand, link) in exits {
                let between = &self.order[lowest..self.cuts[operand][link]];
                let is_even = between.iter().all(|each| nest.role(operand, each.dim) == Role::Irrelevant);
                require!(is_even, "the operands of a memory do not leave it together");
            }
        }
        Ok(())
    }

    /// Rejects a mapping that is not valid.
    pub(super) fn cost(&self, nest: &Nest) -> Checked<Cost> {
        let problem = nest.machine.problem;
        self.check_pins_and_evenness(nest)?;
        let merged = self.merged_cuts(nest);
        let counted = if counts_wide_outputs(nest) { &merged } else { &self.cuts };
        if let Some(memory) = overfull(nest, &self.stored_bits(nest, counted, |_, _| false)) {
            let name = &problem.hardware.memories[memory].name;
            return Err(Fault::rejected(format_args!("the tiles do not fit the memory {name:?}")));
        }
        let mut links = Vec::new();
        for (operand, cuts) in merged.iter().enumerate() {
            for (index, &cut) in cuts[..nest.depth(operand)].iter().enumerate() {
                let link = Link::new(nest, operand, index, &self.tile(nest, cut));
                links.push(link.ok_or_else(|| Fault::rejected("a flow of the plan has no port"))?);
            }
        }
        let mut busy = vec![0.0; nest.machine.ports.len()];
        links.iter().flat_map(|link| link.busy(nest)).for_each(|(port, cycles)| busy[port] += cycles);
        let busiest = busy.into_iter().fold(0.0, f64::max);
        require!(
            problem.max_port_cycles.is_none_or(|most| busiest <= most as f64),
            "a port is busy for {busiest} cycles"
        );

        let energy = nest.mac_energy + links.iter().map(|link| link.energy).sum::<f64>();
        let latency = match problem.timing {
            Timing::Buffered => self.buffered_latency(nest, &merged, links)?,
            Timing::Zigzag => self.zigzag_latency(nest, &merged, &links),
        };
        require!(
            problem.max_latency.is_none_or(|most| latency <= most),
            "a latency of {latency} is over the limit"
        );
        Ok(Cost { energy, latency, roofline: busiest.max(nest.cycles) })
    }

    fn buffered_latency(&self, nest: &Nest, merged: &[Vec<usize>; 3], mut links: Vec<Link>) -> Checked<f64> {
        links.sort_by_key(|link| (link.period as u64, link.index, link.operand));
        let gaining = links.iter().filter(|link| Delay::gains_by_doubling(link));
        let gaining: Vec<_> = gaining.map(|link| (link.operand, link.index)).collect();
        if gaining.len() > MOST_LINKS_TO_DOUBLE {
            return Err(Fault::too_large("the number of links"));
        }
        let mut least = f64::INFINITY;
        for set in 0..1_u32 << gaining.len() {
            let is_doubled = |operand, index| {
                gaining
                    .iter()
                    .position(|&link| link == (operand, index))
                    .is_some_and(|bit| set >> bit & 1 == 1)
            };
            let delays = links.iter().map(|link| Delay::new(link, is_doubled(link.operand, link.index)));
            let latency = buffered::latency(nest, delays);
            if latency < least
                && (set == 0 || overfull(nest, &self.stored_bits(nest, merged, is_doubled)).is_none())
            {
                least = latency;
            }
        }
        Ok(least)
    }

    fn zigzag_latency(&self, nest: &Nest, merged: &[Vec<usize>; 3], links: &[Link]) -> f64 {
        let runs = [0, 1, 2].map(|operand| {
            let level_runs = |level: usize| {
                let start = if level == 0 { 0 } else { merged[operand][level] };
                let run = |role| {
                    let outermost = self.order[start..merged[operand][level + 1]].iter().rev();
                    outermost
                        .take_while(|each| nest.role(operand, each.dim) == role)
                        .map(|each| each.factor)
                        .product()
                };
                Runs { relevant: run(Role::Relevant), irrelevant: run(Role::Irrelevant) }
            };
            (0..nest.depth(operand)).map(level_runs).collect()
        });
        let links = [0, 1, 2].map(|operand| links.iter().filter(|link| link.operand == operand).collect());
        let chain = Chain { nest, links };
        chain.latency(chain.stall(&runs))
    }
}

fn overfull(nest: &Nest, stored: &[f64]) -> Option<usize> {
    (0..stored.len()).find(|&memory| stored[memory] > capacity(nest, memory))
}
