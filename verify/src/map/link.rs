//! What a link moves, and what a level stores, with a given tile below it.

use super::nest::{Nest, Route};
use super::problem::Direction::{FromHigher, FromLower, ToHigher, ToLower};
use super::problem::{OUTPUT, Timing};
use super::shape::Spans;

/// One end of a transfer.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub(super) route: Route,
    pub(super) is_upper: bool,
    /// Partial sums on their way back down.
    pub(super) is_return: bool,
    /// Of one transfer under the rounded unrolling, which may have no return where the fractional one has.
    pub(super) rounded_bits: Option<f64>,
    /// The cycles of one transfer, under the problem's timing.
    pub(super) needed: f64,
}

#[derive(Clone)]
pub(super) struct Link {
    pub(super) operand: usize,
    /// It joins this memory of the operand's chain to the one below.
    pub(super) index: usize,
    pub(super) period: f64,
    pub(super) transfers: f64,
    pub(super) energy: f64,
    pub(super) is_partial: bool,
    /// Of one transfer at the lower end, under the fractional and the rounded unrolling.
    pub(super) tile_bits: f64,
    pub(super) rounded_tile_bits: f64,
    flows: [Option<Flow>; 4],
}

impl Link {
    /// `None` if a flow has no port.
    pub(super) fn new(nest: &Nest, operand: usize, index: usize, tile: &[u64]) -> Option<Self> {
        let (sites, widths) = (&nest.sites[operand], nest.shape.operands[operand].bits);
        let (site, above) = (&sites[index], &sites[index + 1]);
        let is_unfinished = operand == OUTPUT && nest.is_unfinished(tile);
        let is_partial = is_unfinished || site.fractional.is_reduced_above;
        let is_partial_when_rounded = is_unfinished || site.rounded.is_reduced_above;
        let width = widths[usize::from(is_partial)];
        let tile_bits = nest.elements(operand, &site.fractional, tile) * width;
        let (rounded_tile_bits, exact_bits) = if nest.scale == 1 {
            (tile_bits, tile_bits as u64)
        } else {
            let rounded =
                nest.elements(operand, &site.rounded, tile) * widths[usize::from(is_partial_when_rounded)];
            (rounded, nest.footprint(operand, &site.fractional, tile, Spans::Exact) * width as u64)
        };
        let period = tile.iter().product::<u64>() as f64;
        let (transfers, mut energy, mut flows) = (nest.cycles / period, 0.0, [None; 4]);

        let [upper, lower] = if operand == OUTPUT { [FromLower, ToHigher] } else { [ToLower, FromHigher] };
        let ends =
            [(upper, true, false), (lower, false, false), (ToLower, true, true), (FromHigher, false, true)];
        for (flow, (direction, is_upper, is_return)) in flows.iter_mut().zip(ends) {
            if (is_return && !is_partial) || (!is_upper && index == 0) {
                continue;
            }
            let route = nest.machine.route(operand, index - usize::from(!is_upper), direction)?;
            let port = nest.machine.ports[route.port];
            let (fan, rounded_fan, end) =
                if is_upper { (site.fractional.fan, site.rounded.fan, above) } else { (1.0, 1.0, site) };
            energy += (port.words(tile_bits * fan) * transfers * end.instances).trunc() * route.word_energy;
            let bits = rounded_tile_bits * rounded_fan;
            let needed = match nest.machine.problem.timing {
                Timing::Zigzag => (bits / port.bandwidth_max).ceil(),
                Timing::Buffered => {
                    let spread = u128::from(exact_bits) * u128::from(end.exact_footprint);
                    let exact = spread.div_ceil(u128::from(site.exact_footprint) * u128::from(nest.scale));
                    port.cycles(bits.max(u64::try_from(exact).unwrap_or(u64::MAX) as f64))
                }
            };
            let rounded_bits = (!is_return || is_partial_when_rounded).then_some(bits);
            *flow = Some(Flow { route, is_upper, is_return, rounded_bits, needed });
        }
        Some(Self {
            operand,
            index,
            period,
            transfers,
            energy,
            is_partial,
            tile_bits,
            rounded_tile_bits,
            flows,
        })
    }

    pub(super) fn flows(&self) -> impl Iterator<Item = &Flow> + Clone {
        self.flows.iter().flatten()
    }

    /// The ports that it uses, each with the cycles for which one of its flows keeps it busy.
    pub(super) fn busy(&self, nest: &Nest) -> impl Iterator<Item = (usize, f64)> {
        self.flows().filter_map(|flow| {
            Some((
                flow.route.port,
                nest.machine.ports[flow.route.port].cycles(flow.rounded_bits?) * self.transfers,
            ))
        })
    }
}

/// The bits that a level takes of one instance of its memory, times the nest's scale.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) single: f64,
    /// With a second copy of its tile.
    pub(super) doubled: f64,
}

/// Whether finished outputs take their own width wherever they arrive, by the rule for wide outputs.
pub(super) fn counts_wide_outputs(nest: &Nest) -> bool {
    nest.machine.problem.revision > 0 && has_wide_outputs(nest)
}

pub(super) fn has_wide_outputs(nest: &Nest) -> bool {
    let [finished, partial] = nest.shape.operands[OUTPUT].bits;
    finished > partial
}

/// The width of an element in a level. `is_unfinished` is said of the tile of the link below that level.
pub(super) fn stored_width(nest: &Nest, operand: usize, level: usize, is_unfinished: bool) -> f64 {
    let site = &nest.sites[operand][level];
    let is_partial = if counts_wide_outputs(nest) {
        level + 1 < nest.depth(operand) && (is_unfinished || site.fractional.is_reduced_above)
    } else {
        is_unfinished || site.has_reduction_above
    };
    nest.shape.operands[operand].bits[usize::from(is_partial)]
}

impl Room {
    /// For a level that holds a tile, with elements of one bit.
    pub(super) fn new(nest: &Nest, operand: usize, level: usize, tile: &[u64]) -> Self {
        let footprint = |tile| {
            nest.footprint(operand, &nest.sites[operand][level + 1].fractional, tile, Spans::Truncated)
        };
        let own = footprint(tile);
        let is_forced =
            nest.machine.memory(operand, level).force_double_buffering && own < footprint(&nest.temporal);
        let doubled = 2.0 * own as f64;
        Self { single: if is_forced { doubled } else { own as f64 }, doubled }
    }

    pub(super) fn bits(self, width: f64, is_doubled: bool) -> f64 {
        width * if is_doubled { self.doubled } else { self.single }
    }
}

/// The size of a memory in the units of [`Room`].
pub(super) fn capacity(nest: &Nest, memory: usize) -> f64 {
    nest.machine.problem.hardware.memories[memory].size_bits as f64 * nest.scale as f64
}
