//! The part of the hardware that would shorten a mapping if it grew.

use itertools::Itertools;

use super::model::nest::{Flow, Nest, Overlap, PortId, PortSite};
use super::model::tiling::Evaluation;
use super::problem::{Revision, Spatial, Timing};

/// A part that accounts for less of the latency is not what limits it.
const NOTABLE_SHARE: f64 = 0.1;

/// `None` if that is the array. `port_stalls` has the stall that each port alone would cause.
pub(super) fn limiting_port(nest: &Nest, evaluation: &Evaluation, port_stalls: &[f64]) -> Option<PortId> {
    let waiting = evaluation.stall_cycles + evaluation.onload_cycles + evaluation.offload_cycles;
    if waiting <= NOTABLE_SHARE * evaluation.latency {
        return saturated_port(nest, evaluation).filter(|_| nest.problem.revision != Revision::FIRST);
    }
    match nest.timing {
        Timing::Buffered => most_awaited_port(nest, evaluation, port_stalls),
        Timing::Zigzag => zigzag_awaited_port(nest, evaluation, port_stalls),
    }
}

/// A port that is full for nearly all of the latency, although the array hardly waits: it has been
/// slowed to the port's pace, or would be if it grew. A memory that the array replicates grows
/// with it, so its ports do not count.
fn saturated_port(nest: &Nest, evaluation: &Evaluation) -> Option<PortId> {
    let (links, hardware) = (&evaluation.links, &nest.problem.hardware);
    let full_cycles = |port: &PortSite| {
        let flows = port.flows.iter().filter(|flow| links[flow.link].carries(flow));
        let bits: f64 = flows
            .map(|flow| nest.rounded_bits(&links[flow.link], flow) * links[flow.link].transfers as f64)
            .sum();
        let is_single = hardware.axes.iter().all(|axis| axis.length == 1 || port.memory.serves(axis));
        if is_single { bits / port.port.bandwidth_max } else { 0.0 }
    };
    let (port, cycles) = nest.ports.iter().map(full_cycles).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let could_be_fuller = nest.problem.spatial != Spatial::Given
        && (nest.ideal_cycles() as f64) < (1.0 - NOTABLE_SHARE) * nest.cycles as f64;
    let sets_the_pace = cycles > nest.cycles as f64 || could_be_fuller;
    (sets_the_pace && cycles >= (1.0 - NOTABLE_SHARE) * evaluation.latency).then_some(PortId(port))
}

/// The port with the most stall and serial cycles. A transfer takes as long as its slower end.
fn most_awaited_port(nest: &Nest, evaluation: &Evaluation, port_stalls: &[f64]) -> Option<PortId> {
    let mut awaited = port_stalls.iter().map(|stall| stall.max(0.0)).collect_vec();
    for (site, link) in nest.sites.iter().zip(&evaluation.links) {
        for is_return in [false, true] {
            let needed = |flow: &&Flow| link.needed_cycles[flow.slot];
            let ends = site.flows.iter().rev().filter(|flow| flow.is_return == is_return);
            if let Some(slower) = ends.max_by(|a, b| needed(a).total_cmp(&needed(b))) {
                awaited[slower.port.0] +=
                    needed(&slower) * if link.spills { link.transfers as f64 } else { 1.0 };
            }
        }
    }
    awaited.iter().position_max_by(|a, b| a.total_cmp(b)).map(PortId)
}

/// The port behind the stall or behind the longest load, whichever costs more.
fn zigzag_awaited_port(nest: &Nest, evaluation: &Evaluation, port_stalls: &[f64]) -> Option<PortId> {
    let Evaluation { ref links, stall_cycles, onload_cycles, offload_cycles, .. } = *evaluation;
    if stall_cycles >= onload_cycles + offload_cycles {
        return port_stalls.iter().position_max_by(|a, b| a.total_cmp(b)).map(PortId);
    }
    let (loads, _) = nest.first_transfer_cycles(links, stall_cycles);
    let counted =
        nest.sites.iter().filter(|site| site.overlap != Overlap::Hidden).flat_map(|site| &site.flows);
    let time = |flow: &Flow| (loads[flow.link], links[flow.link].needed_cycles[flow.slot]);
    let slowest = counted.filter(|flow| !flow.is_return).reduce(|a, b| if time(b) > time(a) { b } else { a });
    slowest.map(|flow| flow.port)
}
