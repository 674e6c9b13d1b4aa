//! The buffered timing: a transfer overlaps the computation only where a second copy of its tile fits.

use super::link::{Flow, Link};
use super::nest::Nest;

/// What a link adds to the latency.
pub(super) struct Delay {
    /// Cycles that overlap nothing.
    pub(super) serial: f64,
    /// Cycles for which it stops the array.
    pub(super) halt: f64,
    /// Cycles of its ports, for each flow.
    pub(super) loads: [(usize, f64); 4],
}

impl Delay {
    pub(super) fn new(link: &Link, is_doubled: bool) -> Self {
        let slower_end = |is_return| {
            let ends = link.flows().filter(|flow| flow.is_return == is_return);
            ends.map(|flow| flow.needed).fold(0.0, f64::max)
        };
        let mut delay =
            Self { serial: slower_end(false) + slower_end(true), halt: 0.0, loads: [(0, 0.0); 4] };
        if link.is_partial && link.index >= 2 {
            delay.serial *= link.transfers;
        } else if link.transfers > 1.0 {
            let early =
                |flow: &Flow| if is_doubled || link.index == 0 { flow.needed } else { flow.needed.min(1.0) };
            let late = |flow: &Flow| (flow.needed - early(flow)) * (link.transfers - 1.0);
            for (load, flow) in delay.loads.iter_mut().zip(link.flows()) {
                *load = (flow.route.port, late(flow) + early(flow) * link.transfers);
                let on_port = link.flows().filter(|other| other.route.port == flow.route.port);
                delay.halt = delay.halt.max(on_port.map(late).sum());
            }
        }
        delay
    }

    /// Doubling never lowers a load, so only a link that halts can gain by it.
    pub(super) fn gains_by_doubling(link: &Link) -> bool {
        Self::new(link, false).halt > 0.0
    }
}

/// `delays` are in the order of their links' ranks.
pub(super) fn latency(nest: &Nest, delays: impl Iterator<Item = Delay>) -> f64 {
    let (mut time, mut serial, mut loads) = (nest.cycles, 0.0, vec![0.0; nest.machine.ports.len()]);
    for delay in delays {
        time += delay.halt;
        serial += delay.serial;
        for (port, load) in delay.loads {
            loads[port] += load;
            time = time.max(loads[port]);
        }
    }
    time + serial + nest.drain
}
