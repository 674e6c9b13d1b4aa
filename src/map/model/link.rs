//! What crosses a link, and what a level holds. Both depend only on the set of loops below a cut.

use super::fraction::Fraction;
use super::nest::{End, Flow, Link, Nest, PortId};
use super::tile::{ByLink, LinkId, Tile};
use crate::map::problem::Timing;
use crate::workload::Layer;

impl Nest<'_> {
    /// The traffic when `tile` lies below the link, but for its time. `None` if partial sums have
    /// no port to return by.
    pub(crate) fn untimed_link(&self, id: LinkId, tile: &Tile, period: u64) -> Option<Link> {
        let site = &self.sites[id];
        let shape = &self.shapes[site.operand];
        let is_output = site.operand == Layer::OUTPUT;
        let is_unfinished = is_output && self.reduces_outside(tile);
        let [is_partial, is_partial_when_rounded] = [&site.exact, &site.rounded]
            .map(|geometry| is_unfinished || (is_output && geometry.is_reduced_above));
        if is_partial && !site.can_return {
            return None;
        }
        let bits = |spread, is_partial| {
            shape.footprint(spread, tile).round_ties_even() * shape.bits[usize::from(is_partial)]
        };
        let exact_bits = bits(&site.exact.lower, is_partial);
        let rounded_bits =
            if self.is_whole { exact_bits } else { bits(&site.rounded.lower, is_partial_when_rounded) };
        let mut link = Link {
            period,
            transfers: self.cycles / period,
            exact_bits,
            rounded_bits,
            is_partial,
            is_partial_when_rounded,
            ..Link::default()
        };
        for flow in site.flows.iter().filter(|flow| is_partial || !flow.is_return) {
            link.energy += self.flow_energy(flow, self.words(&link, flow));
        }
        Some(link)
    }

    /// The same with its time, and not doubled unless it feeds the multipliers.
    pub(crate) fn link(&self, id: LinkId, tile: &Tile, period: u64) -> Option<Link> {
        let mut link = self.untimed_link(id, tile, period)?;
        let is_partial = link.is_partial;
        let flows = self.sites[id].flows.iter().filter(|flow| is_partial || !flow.is_return);
        match self.timing {
            Timing::Zigzag => {
                for flow in flows {
                    let bandwidth = self.ports[flow.port.0].port.bandwidth_max;
                    link.needed_cycles[flow.slot] = (self.rounded_bits(&link, flow) / bandwidth).ceil();
                }
            }
            Timing::Buffered => {
                let real_bits = self.real_bits(id, tile, &link);
                for flow in flows {
                    let bits = real_bits[flow.end as usize].max(self.rounded_bits(&link, flow) as u64);
                    link.needed_cycles[flow.slot] = self.port_cycles(flow.port, bits) as f64;
                }
                self.add_buffered_terms(id, &mut link);
            }
        }
        Some(link)
    }

    /// By [`End`], the bits of one transfer with nothing rounded but the result.
    fn real_bits(&self, id: LinkId, tile: &Tile, link: &Link) -> [u64; 2] {
        let site = &self.sites[id];
        let shape = &self.shapes[site.operand];
        let lower = if self.is_whole {
            Fraction::whole((link.exact_bits as u64).into())
        } else {
            let element = Fraction::whole((shape.bits[usize::from(link.is_partial)] as u64).into());
            shape.real_footprint(&site.exact.lower, tile).times(element)
        };
        [lower.times(site.real_fan).ceil(), lower.ceil()]
    }

    /// The cycles to move some bits, at the port's scaled-integer rate.
    pub(crate) fn port_cycles(&self, port: PortId, bits: u64) -> u64 {
        self.ports[port.0].rate.and_then(|rate| rate.cycles(bits)).unwrap_or(u64::MAX)
    }

    /// Accesses of the port's full width, over all instances.
    pub(crate) fn words(&self, link: &Link, flow: &Flow) -> f64 {
        let (geometry, port) = (&self.sites[flow.link].exact, self.ports[flow.port.0].port);
        let bits = if flow.end == End::Upper { link.exact_bits * geometry.fan } else { link.exact_bits };
        let per_transfer = (bits / port.bandwidth_min).ceil() * (port.bandwidth_min / port.bandwidth_max);
        (per_transfer * link.transfers as f64 * geometry.instances[flow.end as usize]).trunc()
    }

    pub(crate) fn flow_energy(&self, flow: &Flow, words: f64) -> f64 {
        let memory = self.ports[flow.port.0].memory;
        words * if flow.direction.is_read() { memory.read_energy } else { memory.write_energy }
    }

    fn rounded_fan(&self, flow: &Flow) -> f64 {
        if flow.end == End::Upper { self.sites[flow.link].rounded.fan } else { 1.0 }
    }

    /// Of one transfer, under the rounded unrolling.
    pub(crate) fn rounded_bits(&self, link: &Link, flow: &Flow) -> f64 {
        link.rounded_bits * self.rounded_fan(flow)
    }

    /// Whole bits per cycle, on average.
    pub(crate) fn average_bandwidth(&self, link: &Link, flow: &Flow) -> f64 {
        (link.rounded_bits / link.period as f64 * self.rounded_fan(flow)).trunc()
    }

    /// The cycles for which a flow keeps its port busy.
    pub(crate) fn busy_cycles(&self, link: &Link, flow: &Flow) -> u64 {
        let bits = if link.carries(flow) { self.rounded_bits(link, flow) as u64 } else { 0 };
        self.port_cycles(flow.port, bits).saturating_mul(link.transfers)
    }

    pub(crate) fn port_busy_cycles(&self, port: PortId, links: &ByLink<Link>) -> u64 {
        let each = self.ports[port.0].flows.iter().map(|flow| self.busy_cycles(&links[flow.link], flow));
        each.fold(0, u64::saturating_add)
    }

    pub(crate) fn busiest_port_cycles(&self, links: &ByLink<Link>) -> u64 {
        (0..self.ports.len()).map(|port| self.port_busy_cycles(PortId(port), links)).max().unwrap_or(0)
    }

    /// The bits of one element in a level. `is_reduced_later` says whether a loop in or above the
    /// level still adds to its outputs.
    pub(crate) fn stored_width(&self, level: LinkId, is_reduced_later: bool) -> f64 {
        let site = &self.sites[level];
        let is_partial = if self.counts_wide_outputs() {
            // The top level ends up with every finished output, whatever it holds before.
            !site.is_top && (is_reduced_later || site.exact.is_reduced_above)
        } else {
            is_reduced_later || site.always_stores_partials
        };
        self.shapes[site.operand].bits[usize::from(is_partial)]
    }

    /// The bits that a level takes in its memory when `tile` lies within it, and the bits that a
    /// second copy would add.
    pub(crate) fn stored_and_copy_bits(
        &self,
        level: LinkId,
        tile: &Tile,
        is_reduced_later: bool,
    ) -> [f64; 2] {
        let site = &self.sites[level];
        let elements = self.shapes[site.operand].footprint(&site.exact.upper, tile);
        let bits = elements * self.stored_width(level, is_reduced_later);
        let is_forced = site.memory.force_double_buffering && elements < site.whole_elements;
        if is_forced { [2.0 * bits, 0.0] } else { [bits, bits] }
    }

    pub(crate) fn stored_bits(&self, level: LinkId, tile: &Tile, is_reduced_later: bool) -> f64 {
        self.stored_and_copy_bits(level, tile, is_reduced_later)[0]
    }
}
