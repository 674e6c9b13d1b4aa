//! What crosses a link, and what a level holds. Both depend only on the set of loops below a cut.

use super::{End, Flow, LinkId, Nest, Tile};
use crate::workload::Layer;

/// The traffic of one link.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::map) struct Link {
    /// Cycles from one transfer to the next.
    pub(in crate::map) period: u64,
    pub(in crate::map) transfers: u64,
    pub(in crate::map) energy: f64,
    /// One tile at the lower end, under the fractional unrolling.
    pub(in crate::map) exact_bits: f64,
    /// The same under the rounded unrolling.
    pub(in crate::map) rounded_bits: f64,
    /// The cycles of one transfer, by [`Flow::slot`].
    pub(in crate::map) needed_cycles: [f64; 4],
    /// Whether partial sums return, under the fractional and the rounded unrolling.
    pub(in crate::map) is_partial: bool,
    is_partial_in_time: bool,
}

impl Link {
    pub(in crate::map) fn carries(&self, flow: &Flow) -> bool {
        !flow.is_return || self.is_partial_in_time
    }

    /// All transfers but the first, which is part of loading.
    pub(in crate::map) fn repeats(&self) -> f64 {
        (self.transfers - 1) as f64
    }
}

impl Nest<'_> {
    /// The traffic when `tile` lies below the link. `None` if partial sums have no port to return by.
    pub(in crate::map) fn link(&self, id: LinkId, tile: &Tile, period: u64) -> Option<Link> {
        let site = &self.sites[id];
        let shape = &self.shapes[site.operand];
        let is_output = site.operand == Layer::OUTPUT;
        let is_unfinished = is_output && self.reduces_outside(tile);
        let [is_partial, is_partial_in_time] = [&site.exact, &site.rounded]
            .map(|geometry| is_unfinished || (is_output && geometry.is_reduced_above));
        if is_partial && !site.can_return {
            return None;
        }
        let bits = |spread, is_partial| {
            shape.footprint(spread, tile).round_ties_even() * shape.bits[usize::from(is_partial)]
        };
        let exact_bits = bits(&site.exact.lower, is_partial);
        let rounded_bits =
            if self.is_whole { exact_bits } else { bits(&site.rounded.lower, is_partial_in_time) };
        let transfers = self.cycles / period;
        let mut link = Link {
            period,
            transfers,
            exact_bits,
            rounded_bits,
            is_partial,
            is_partial_in_time,
            ..Link::default()
        };
        for flow in &site.flows {
            if is_partial || !flow.is_return {
                link.energy += self.flow_energy(flow, self.words(&link, flow));
                let bandwidth = self.ports[flow.port.0].port.bandwidth_max;
                link.needed_cycles[flow.slot] = (self.transfer_bits(&link, flow) / bandwidth).ceil();
            }
        }
        Some(link)
    }

    /// Accesses of the port's full width, over all instances.
    pub(in crate::map) fn words(&self, link: &Link, flow: &Flow) -> f64 {
        let (geometry, port) = (&self.sites[flow.link].exact, self.ports[flow.port.0].port);
        let bits = if flow.end == End::Upper { link.exact_bits * geometry.fan } else { link.exact_bits };
        let per_transfer = (bits / port.bandwidth_min).ceil() * (port.bandwidth_min / port.bandwidth_max);
        (per_transfer * link.transfers as f64 * geometry.instances[flow.end as usize]).trunc()
    }

    pub(in crate::map) fn flow_energy(&self, flow: &Flow, words: f64) -> f64 {
        let memory = self.ports[flow.port.0].memory;
        words * if flow.direction.is_read() { memory.read_energy } else { memory.write_energy }
    }

    fn fan(&self, flow: &Flow) -> f64 {
        if flow.end == End::Upper { self.sites[flow.link].rounded.fan } else { 1.0 }
    }

    fn transfer_bits(&self, link: &Link, flow: &Flow) -> f64 {
        link.rounded_bits * self.fan(flow)
    }

    /// Whole bits per cycle, on average.
    pub(in crate::map) fn average_bandwidth(&self, link: &Link, flow: &Flow) -> f64 {
        (link.rounded_bits / link.period as f64 * self.fan(flow)).trunc()
    }

    /// The cycles for which a flow keeps its port busy, at the port's scaled-integer rate.
    pub(in crate::map) fn busy_cycles(&self, link: &Link, flow: &Flow) -> u64 {
        let bits = if link.carries(flow) { self.transfer_bits(link, flow) as u64 } else { 0 };
        let once = self.ports[flow.port.0].rate.and_then(|rate| rate.cycles(bits));
        once.map_or(u64::MAX, |cycles| cycles.saturating_mul(link.transfers))
    }

    /// The bits that a level takes in its memory when `tile` lies within it. Its outputs are
    /// partial sums if a loop in or above the level still adds to them.
    pub(in crate::map) fn stored_bits(&self, level: LinkId, tile: &Tile, is_reduced_later: bool) -> f64 {
        let site = &self.sites[level];
        let shape = &self.shapes[site.operand];
        let elements = shape.footprint(&site.exact.upper, tile);
        let copies =
            if site.memory.force_double_buffering && elements < site.whole_elements { 2.0 } else { 1.0 };
        copies * elements * shape.bits[usize::from(is_reduced_later || site.always_stores_partials)]
    }

    /// The most that a memory holds, with room for the rounding of a sum of fractional footprints.
    pub(in crate::map) fn capacity_bits(&self, memory: usize) -> f64 {
        self.problem.hardware.memories[memory].size_bits as f64 * (1.0 + 8.0 * f64::EPSILON)
    }
}
