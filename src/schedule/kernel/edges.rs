//! The dependences of a block that come from registers, memory, fences and hazards.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::body::Body;
use crate::Error;
use crate::schedule::model::block::{Cause, Edge};
use crate::schedule::model::hazard::{OpenHazard, shortest_unsafe_clause};
use crate::schedule::model::instruction::{Class, Counter, Instruction};
use crate::schedule::model::machine::Machine;
use crate::schedule::model::register::Register;
use crate::schedule::model::sizes::require_edges;
use crate::schedule::model::traits::{Trait, Traits};

/// A counter lets no more accesses be under way, so no more can be replayed together.
const LONGEST_CLAUSE: usize = 64;

/// What has been done to a register, by indices that run on through a loop's second trip.
#[derive(Default)]
struct History {
    writer: Option<usize>,
    /// Since that write.
    readers: Vec<usize>,
    /// Instructions with a hazard on their result, each with the slots that later writers cannot fill.
    results_at_risk: Vec<(usize, u32)>,
    /// The same for hazards on an input, which only a write can set off.
    inputs_at_risk: Vec<(usize, u32)>,
}

/// `traits` are those that can stand between two of the block's instructions.
pub(super) fn add_registers(
    body: &Body,
    machine: &Machine,
    traits: Traits,
    edges: &mut Vec<Edge>,
) -> Result<(), Error> {
    let count = body.len();
    let open: Vec<Vec<OpenHazard>> =
        body.instructions.iter().map(|one| machine.hazards_from(one, traits).collect()).collect();
    let mut histories: FxHashMap<&Register, History> = FxHashMap::default();
    let (mut found, mut at_risk) = (Vec::new(), Vec::new());
    // A loop is walked twice. Its second trip has every edge, those from the first trip included.
    let last_trip = if body.is_loop { count } else { 0 };
    for index in 0..last_trip + count {
        let instruction = &*body.instructions[index % count];
        for register in instruction.all_reads() {
            let history = histories.entry(register).or_default();
            found.extend(history.writer.map(|writer| (writer, Cause::Result, 0)));
            if instruction.src_a.contains(register) {
                found.extend(history.writer.map(|writer| (writer, Cause::Result, machine.src_a_lead_cycles)));
            }
            at_risk.extend(history.results_at_risk.iter().map(|&(first, _)| first));
            history.readers.push(index);
        }
        for register in instruction.defs.iter() {
            let history = histories.entry(register).or_default();
            if let Some(writer) = history.writer.replace(index) {
                let in_order =
                    instruction.loads_in_order() && body.instructions[writer % count].loads_in_order();
                found.push((
                    writer,
                    if machine.overwrite_waits && !in_order { Cause::Result } else { Cause::Overwrite },
                    0,
                ));
            }
            found.extend(
                history
                    .readers
                    .drain(..)
                    .filter(|&reader| reader != index)
                    .map(|reader| (reader, Cause::Overwrite, 0)),
            );
            for risks in [&mut history.results_at_risk, &mut history.inputs_at_risk] {
                at_risk.extend(risks.iter().map(|&(first, _)| first));
                risks.iter_mut().for_each(|(_, slots)| *slots -= 1);
                risks.retain(|&(_, slots)| slots > 0);
            }
        }
        at_risk.sort_unstable();
        for first in at_risk.drain(..).dedup() {
            let slots = open[first % count]
                .iter()
                .filter(|hazard| hazard.applies_to(instruction))
                .map(|hazard| hazard.slots);
            found.extend(slots.max().map(|slots| (first, Cause::Hazard, slots)));
        }
        for hazard in open[index % count].iter().filter(|hazard| hazard.rule.follows_dependence()) {
            for register in hazard.registers().into_iter().flat_map(|registers| registers.iter()) {
                let history = histories.entry(register).or_default();
                let risks = if hazard.is_about_results() {
                    &mut history.results_at_risk
                } else {
                    &mut history.inputs_at_risk
                };
                match risks.last_mut().filter(|(first, _)| *first == index) {
                    Some((_, slots)) => *slots = hazard.slots.max(*slots),
                    None => risks.push((index, hazard.slots)),
                }
            }
        }
        found.sort_unstable();
        for (from, cause, slots) in found.drain(..).dedup().filter(|_| index >= last_trip) {
            let trips = u32::from(from < last_trip);
            // One trip follows the other anyway.
            if trips == 0 || cause != Cause::Overwrite {
                edges.push(Edge { slots, trips, ..Edge::new(from % count, index % count, cause) });
            }
        }
        require_edges(edges.len())?;
    }
    add_unrelated_hazards(body, machine, &open, edges)
}

/// A hazard between instructions that no dependence orders. They keep their order, so that it is known
/// which way it runs.
fn add_unrelated_hazards(
    body: &Body,
    machine: &Machine,
    open: &[Vec<OpenHazard>],
    edges: &mut Vec<Edge>,
) -> Result<(), Error> {
    for rule in machine.hazards.iter().filter(|rule| !rule.follows_dependence()) {
        let seconds = body.instructions.iter().positions(|one| rule.could_end_at(one)).collect_vec();
        for (first, hazards) in open.iter().enumerate() {
            let Some(hazard) = hazards.iter().find(|hazard| std::ptr::eq(hazard.rule, rule)) else {
                continue;
            };
            for &second in seconds.iter().filter(|&&second| hazard.applies_to(&body.instructions[second])) {
                let trips = u32::from(second <= first);
                if trips == 0 || body.is_loop {
                    edges.push(Edge {
                        slots: hazard.slots,
                        trips,
                        ..Edge::new(first, second, Cause::Hazard)
                    });
                }
                edges.extend((second < first).then(|| Edge::new(second, first, Cause::Order)));
            }
            require_edges(edges.len())?;
        }
    }
    Ok(())
}

/// Each counter keeps its order, and so do accesses on two counters that may touch the same memory.
pub(super) fn add_memory(body: &Body, edges: &mut Vec<Edge>) {
    type Test = fn(&Instruction) -> bool;
    let groups: [Test; 5] = [
        |one| one.joins().contains(&Counter::Vm) || one.orders_memory(),
        |one| one.joins().contains(&Counter::Lgkm) || one.orders_memory(),
        // A direct edge shows the engines that the local data share's users have one order.
        Instruction::is_lds,
        |one| one.is_lds() || one.traits.has(Trait::LdsDma),
        |one| one.class == Class::Smem || one.joins().contains(&Counter::Vm) && one.writes_memory(),
    ];
    let has_scalar_store =
        body.instructions.iter().any(|one| one.class == Class::Smem && one.writes_memory());
    let with_scalar_store: Test = |one| one.clause_kind().is_some();
    for is_member in groups.into_iter().chain(has_scalar_store.then_some(with_scalar_store)) {
        let members = body.instructions.iter().positions(|one| is_member(one));
        edges.extend(members.tuple_windows().map(|(from, to)| Edge::new(from, to, Cause::Memory)));
    }
    let vector = body.instructions.iter().positions(|one| one.clause_kind() == Some(Counter::Vm));
    edges.extend(vector.tuple_windows().map(|(from, to)| Edge::new(from, to, Cause::Memory)));
}

/// The accesses of a kind have one order, so the run between two of them is known. It is broken
/// exactly if one more slot lies between them than it has members.
pub(super) fn add_clauses(body: &Body, edges: &mut Vec<Edge>) {
    for kind in Counter::MEMORY {
        let members = body.instructions.iter().positions(|one| one.clause_kind() == Some(kind)).collect_vec();
        for (number, &to) in members.iter().enumerate() {
            let earlier =
                members[..number].iter().rev().take(LONGEST_CLAUSE).map(|&one| &*body.instructions[one]);
            if let Some(length) = shortest_unsafe_clause(earlier, &body.instructions[to]) {
                edges.push(Edge {
                    slots: length as u32,
                    ..Edge::new(members[number - length], to, Cause::Clause)
                });
            }
        }
    }
}

/// A fence keeps its place, and so does the instruction after a directive.
pub(super) fn add_fences(body: &Body, edges: &mut Vec<Edge>) {
    let mut last_fence = None;
    for (index, (instruction, gap)) in body.instructions.iter().zip(&body.gaps).enumerate() {
        if instruction.traits.has(Trait::Fence) || gap.has_directive {
            edges.extend((last_fence.unwrap_or(0)..index).map(|from| Edge::new(from, index, Cause::Fence)));
            last_fence = Some(index);
        } else {
            edges.extend(last_fence.map(|from| Edge::new(from, index, Cause::Fence)));
        }
    }
}

/// Leaves one edge for each pair of instructions, trip and way of counting.
pub(super) fn tidy(edges: &mut Vec<Edge>) {
    edges.sort_unstable_by_key(|edge| {
        (edge.to, edge.from, edge.trips, edge.cause.min(Cause::Overwrite), u32::MAX - edge.slots, edge.cause)
    });
    edges.dedup_by(|later, kept| {
        let is_same_pair = (later.to, later.from, later.trips) == (kept.to, kept.from, kept.trips);
        let adds_nothing = later.slots == 0 && (!later.waits_for_latency() || kept.waits_for_latency());
        is_same_pair && (adds_nothing || later.cause == kept.cause)
    });
}
