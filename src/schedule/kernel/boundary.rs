//! Hazards that cross a block's entries and exits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::body::Body;
use super::region::Region;
use crate::Error;
use crate::schedule::model::block::Edge;
use crate::schedule::model::instruction::Instruction;
use crate::schedule::model::listing::{Effect, Entry, Kind, Listing};
use crate::schedule::model::machine::Machine;
use crate::schedule::model::traits::Traits;

/// Code outside the block, with the least slots between it and the block.
#[derive(Clone, Copy, Debug)]
struct Neighbour {
    /// `None` for code that is not seen or not understood.
    statement: Option<usize>,
    slots: u32,
}

/// A way into the block or out of it.
#[derive(Debug, Default)]
struct Way {
    /// Nops for it go before this statement.
    nops_at: usize,
    neighbours: Vec<Neighbour>,
    /// The slots after which it leads back to the block's start.
    reentry: Option<u32>,
}

#[derive(Debug)]
pub(super) struct Boundary {
    entries: Vec<Way>,
    /// Each with the number of the block's instructions before it.
    exits: Vec<(usize, Way)>,
    /// Whether the block is the first code of a fragment.
    opens_fragment: bool,
    /// Those of all instructions in and around the block.
    pub(super) traits: Traits,
    has_xnack: bool,
    /// No hazard needs more slots.
    reach: u32,
}

/// One end of a hazard that may cross an exit.
#[derive(Clone, Copy)]
struct End<'a> {
    instruction: Option<&'a Instruction>,
    /// Between it and the exit, in the output and in the input.
    slots: u32,
    input_slots: u32,
    /// Whether the input's distance will do, since the code is only presumed to be there.
    is_presumed: bool,
}

impl Boundary {
    pub(super) fn new(
        listing: &Listing,
        region: &Region,
        body: &Body,
        machine: &Machine,
    ) -> Result<Self, Error> {
        let reach = machine.slots_between(None, None, Traits::default()).max(1);
        let walk = |from: usize, nops_at: usize, is_forward: bool| Way {
            nops_at,
            ..walk(listing, region, from, is_forward, reach)
        };
        let (statements, first) = (&listing.statements, region.statements.start);
        let top = region.label.filter(|_| region.is_loop).unwrap_or(first);

        let mut entries = Vec::new();
        if statements[top].falls_in {
            // Before any directive, so that the loop stays aligned.
            let directives = statements[..top]
                .iter()
                .rev()
                .take_while(|one| matches!(one.kind, Kind::Directive(_)))
                .count();
            entries.push(walk(top - 1, if directives < top { top - directives } else { top }, false));
        } else {
            entries.push(Way { nops_at: top, ..Way::default() });
        }
        for statement in &statements[top..first] {
            let Some(label) = statement.label() else { continue };
            if label.entry == Some(Entry::Indirect) {
                let message = format_args!(
                    "an operand or a macro names `{}`, so the loop may be entered in a way that is not known",
                    label.name
                );
                return Err(Error::input(message).at_line(statement.line));
            }
            let outside = label.branches.iter().filter(|branch| !region.statements.contains(branch));
            entries.extend(outside.map(|&branch| walk(branch, branch, false)));
        }

        let mut exits = Vec::new();
        for (index, &statement) in body.statements.iter().enumerate() {
            let target = statements[statement].target().filter(|&target| !(region.is_loop && target == top));
            exits.extend(target.map(|target| (index + 1, walk(target, target + 1, true))));
        }
        let end = region.statements.end;
        if statements[end - 1].falls_out() {
            exits.push((body.len(), walk(end, end, true)));
        }

        let above = statements[..first].iter().rev().take_while(|one| !one.is_code());
        let mut labels = above.clone().filter_map(|one| one.label()?.entry);
        let opens_fragment = labels.next().map_or(above.count() == first, |entry| entry == Entry::Function);
        let ways = entries.iter().chain(exits.iter().map(|(_, way)| way));
        let outside =
            ways.flat_map(|way| &way.neighbours).filter_map(|one| statements[one.statement?].instruction());
        let traits =
            outside.chain(&body.instructions).fold(Traits::default(), |all, one| all.union(one.traits));
        Ok(Self { entries, exits, opens_fragment, traits, has_xnack: listing.has_xnack, reach })
    }

    /// With one slot to break a clause, which saves looking at the whole run.
    fn slots_between(
        &self,
        machine: &Machine,
        first: Option<&Instruction>,
        second: Option<&Instruction>,
    ) -> u32 {
        let kinds = [first, second].into_iter().flatten().map(Instruction::clause_kind);
        let is_clause =
            self.has_xnack && kinds.clone().all(|kind| kind.is_some()) && kinds.clone().all_equal();
        machine.slots_between(first, second, self.traits).max(is_clause.into())
    }

    /// For each entry, the slots that must lie between it and each instruction.
    pub(super) fn entry_slots(
        &self,
        listing: &Listing,
        body: &Body,
        machine: &Machine,
        edges: &[Edge],
        stream_starts: &[usize],
    ) -> Vec<Vec<u32>> {
        let of_way = |way: &Way| {
            let mut slots = vec![0; body.len()];
            for neighbour in &way.neighbours {
                let first = neighbour
                    .statement
                    .and_then(|index| listing.statements[index].instruction())
                    .map(|one| &**one);
                if self.slots_between(machine, first, None) <= neighbour.slots {
                    continue;
                }
                for (index, second) in body.instructions.iter().enumerate() {
                    let needed =
                        self.slots_between(machine, first, Some(second)).saturating_sub(neighbour.slots);
                    slots[index] = slots[index].max(if first.is_some() {
                        needed
                    } else {
                        needed.min(body.gaps[index].offset)
                    });
                }
            }
            slots
        };
        let mut slots: Vec<_> = self.entries.iter().map(of_way).collect();
        if let Some(first) = self.first_unexplained_nop(body, edges, stream_starts) {
            for (index, instruction) in body.instructions.iter().enumerate().skip(first) {
                let kept = self.slots_between(machine, None, Some(instruction)).min(body.gaps[index].offset);
                slots[0][index] = slots[0][index].max(kept);
            }
        }
        slots
    }

    /// A nop near the start of a fragment that no hazard inside it explains is for the code before it.
    fn first_unexplained_nop(&self, body: &Body, edges: &[Edge], stream_starts: &[usize]) -> Option<usize> {
        let needs_nops = |edge: &&Edge| {
            let (from, to) = (&body.gaps[edge.from as usize], &body.gaps[edge.to as usize]);
            edge.counts_slots() && edge.slots + to.nops + from.offset >= edge.trips * body.slots() + to.offset
        };
        let explained: FxHashSet<_> = edges.iter().filter(needs_nops).map(|edge| edge.to as usize).collect();
        let is_near_start = |index: usize| {
            let start = stream_starts[stream_starts.partition_point(|&start| start <= index) - 1];
            body.gaps[index].offset - body.gaps[start].offset <= self.reach
        };
        let is_unexplained =
            |&index: &usize| body.gaps[index].nops > 0 && !explained.contains(&index) && is_near_start(index);
        (0..body.len()).find(is_unexplained).filter(|_| self.opens_fragment)
    }

    /// The nops that an order needs outside the block, each with the statement that they go before.
    /// `offsets` has the slots from the block's start to each place.
    pub(super) fn padding(
        &self,
        listing: &Listing,
        body: &Body,
        machine: &Machine,
        entry_slots: &[Vec<u32>],
        order: &[usize],
        offsets: &[u32],
    ) -> Vec<(usize, u32)> {
        let outside = |neighbour: &Neighbour, slots: u32, input_slots: u32| End {
            instruction: neighbour
                .statement
                .and_then(|index| listing.statements[index].instruction())
                .map(|one| &**one),
            slots: neighbour.slots + slots,
            input_slots: neighbour.slots + input_slots,
            is_presumed: neighbour.statement.is_none(),
        };
        let inside = |place: usize, slots: u32, input_slots: u32, is_presumed: bool| End {
            instruction: Some(&body.instructions[order[place]]),
            slots,
            input_slots,
            is_presumed,
        };
        let input_offset = |place: usize| body.gaps[order[place]].offset;
        let (count, mut padding) = (order.len(), Vec::new());
        for (way, needed) in self.entries.iter().zip(entry_slots) {
            let missing = order.iter().zip(offsets).map(|(&one, &offset)| needed[one].saturating_sub(offset));
            padding.push((way.nops_at, missing.max().unwrap_or(0)));
        }
        for (issued, way) in &self.exits {
            let at = offsets[issued - 1] + 1;
            let input_at = if way.nops_at > body.statements[count - 1] && *issued == count {
                body.slots()
            } else {
                body.gaps[issued - 1].offset + 1
            };
            let trip = offsets[count - 1] + 1;
            let this_trip = (0..*issued).rev().map(|place| (place, 0, 0));
            let last_trip =
                (0..count).rev().map(|place| (place, trip, body.slots())).filter(|_| body.is_loop);
            let earlier = this_trip.chain(last_trip).map(|(place, trip, input_trip)| {
                inside(
                    place,
                    trip + at - offsets[place] - 1,
                    input_trip + input_at - input_offset(place) - 1,
                    false,
                )
            });
            let mut firsts = earlier.take_while(|end| end.slots < self.reach).collect_vec();
            firsts.extend(
                self.entries.iter().flat_map(|entry| &entry.neighbours).map(|one| outside(one, at, input_at)),
            );

            let mut seconds = way.neighbours.iter().map(|one| outside(one, 0, 0)).collect_vec();
            // A fragment may be the body of a loop, and so follow itself.
            let may_repeat =
                self.opens_fragment && !body.is_loop && seconds.iter().any(|end| end.is_presumed);
            for (gap, is_presumed) in
                way.reentry.map(|gap| (gap, false)).into_iter().chain(may_repeat.then_some((0, true)))
            {
                let again = (0..count)
                    .map(|place| inside(place, gap + offsets[place], gap + input_offset(place), is_presumed));
                seconds.extend(again.take_while(|end| end.slots < self.reach));
            }
            let missing = firsts.iter().cartesian_product(&seconds).map(|(first, second)| {
                let needed = self.slots_between(machine, first.instruction, second.instruction);
                let enough = if first.is_presumed || second.is_presumed {
                    first.input_slots + second.input_slots
                } else {
                    needed
                };
                needed.min(enough).saturating_sub(first.slots + second.slots)
            });
            padding.push((way.nops_at, missing.max().unwrap_or(0)));
        }
        padding.retain(|&(_, slots)| slots > 0);
        padding.sort_unstable_by_key(|&(statement, slots)| (statement, Reverse(slots)));
        padding.dedup_by_key(|&mut (statement, _)| statement);
        padding
    }
}

/// The code within `reach` slots of a statement, that one included, up to the block itself.
fn walk(listing: &Listing, region: &Region, from: usize, is_forward: bool, reach: u32) -> Way {
    let (mut way, mut seen) = (Way::default(), FxHashSet::default());
    let mut queue = BinaryHeap::from([Reverse((0, from))]);
    while let Some(Reverse((slots, index))) = queue.pop() {
        if slots >= reach || !seen.insert(index) {
            continue;
        }
        if region.statements.contains(&index) {
            way.reentry.get_or_insert(slots);
            continue;
        }
        let Some(statement) = listing.statements.get(index).filter(|one| one.effect() == Effect::Nothing)
        else {
            way.neighbours.push(Neighbour { statement: None, slots });
            continue;
        };
        way.neighbours.extend(statement.instruction().map(|_| Neighbour { statement: Some(index), slots }));
        let slots = slots + statement.slots();
        let leads_to_unknown = match &statement.kind {
            Kind::End { goes_on: true, .. } | Kind::Branch { target: None, .. } => is_forward,
            Kind::Label(label) => !is_forward && label.entry == Some(Entry::Indirect),
            _ => false,
        };
        way.neighbours.extend(leads_to_unknown.then_some(Neighbour { statement: None, slots }));
        if is_forward {
            let below = statement.falls_out().then_some(index + 1);
            queue.extend(below.into_iter().chain(statement.target()).map(|next| Reverse((slots, next))));
        } else {
            queue.extend(listing.predecessors(index).map(|next| Reverse((slots, next))));
        }
    }
    way
}
