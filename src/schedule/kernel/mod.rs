//! From a region of an assembly file to a block's dependences, and from an order to its waits and nops.

pub(crate) mod body;
mod boundary;
mod edges;
pub(crate) mod needs;
pub(crate) mod region;
pub(crate) mod under_way;

use std::sync::{Arc, OnceLock};

use body::Body;
use boundary::Boundary;
use needs::Needs;
use region::Region;
use under_way::UnderWay;

use super::model::block::{Block, Cause, Edge, MOST_BLOCK_INSTRUCTIONS};
use super::model::instruction::Counter;
use super::model::listing::Listing;
use super::model::machine::Machine;
use super::validator::{Findings, validate};
use crate::Error;

/// How a region is to be read, and written back.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    /// What messages call the file.
    pub(crate) file: String,
    /// The first instruction of each stream that keeps its order. If empty, the order is free.
    pub(crate) stream_starts: Vec<usize>,
    /// Whether output is written although it has faults that the input has too.
    pub(crate) allows_input_faults: bool,
    /// Why no assembly may be written.
    pub(crate) refusal: Option<Error>,
}

/// A block in its file.
#[derive(Debug)]
pub(crate) struct Kernel {
    pub(crate) listing: Arc<Listing>,
    pub(crate) region: Region,
    pub(crate) body: Body,
    pub(crate) needs: Needs,
    pub(crate) reading: Reading,
    boundary: Boundary,
    /// By entry, then by instruction.
    entry_slots: Vec<Vec<u32>>,
    findings: OnceLock<Findings>,
}

/// One counter's part of an `s_waitcnt`.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub(crate) counter: Counter,
    pub(crate) count: u32,
    /// The statement of the youngest access that it is for, if that is known.
    pub(crate) access: Option<usize>,
    /// Whether that access issued before the block, or in an earlier trip.
    pub(crate) is_earlier: bool,
}

/// What an order needs beside the nops inside the block.
pub(crate) struct Layout {
    /// Before each place, and then at the end.
    pub(crate) waits: Vec<Vec<Wait>>,
    /// Slots of nops outside the block, each with the statement that they go before.
    pub(crate) padding: Vec<(usize, u32)>,
}

impl Kernel {
    /// Every line of the region must be understood.
    pub(crate) fn new(
        listing: Arc<Listing>,
        under_way: &UnderWay,
        region: Region,
        machine: &Machine,
        reading: Reading,
    ) -> Result<(Self, Block), Error> {
        let what = "the number of instructions in a block (--independent takes more)";
        Error::if_above_limit(what, region.instructions, MOST_BLOCK_INSTRUCTIONS)?;
        let body = Body::new(&listing, &region);
        let boundary = Boundary::new(&listing, &region, &body, machine)?;

        let mut edges = Vec::new();
        edges::add_registers(&body, machine, boundary.traits, &mut edges)?;
        edges::add_memory(&body, &mut edges);
        edges::add_fences(&body, &mut edges);
        if listing.has_xnack {
            edges::add_clauses(&body, &mut edges);
        }
        let needs = Needs::new(&body, &under_way.before(&listing, region.statements.start), &mut edges);
        if !reading.stream_starts.is_empty() {
            let followers =
                (1..body.len()).filter(|index| reading.stream_starts.binary_search(index).is_err());
            edges.extend(followers.map(|to| Edge::new(to - 1, to, Cause::Order)));
        }
        edges::tidy(&mut edges);

        let stream_starts = if reading.stream_starts.is_empty() { &[0][..] } else { &reading.stream_starts };
        let entry_slots = boundary.entry_slots(&listing, &body, machine, &edges, stream_starts);
        let is_straight = !region.is_loop;
        let block = Block {
            is_loop: region.is_loop,
            lines: body.statements.iter().map(|&index| listing.statements[index].line).collect(),
            edges,
            input_edges: needs.input_edges(&body),
            entry_slots: if is_straight && entry_slots[0].iter().any(|&slots| slots > 0) {
                entry_slots[0].clone()
            } else {
                Vec::new()
            },
            input_entry_slots: if is_straight { body.gaps[0].nops } else { 0 },
        };
        Ok((
            Self { listing, region, body, needs, reading, boundary, entry_slots, findings: OnceLock::new() },
            block,
        ))
    }

    /// What the validator says of the input. It only decides whether that can be handed back as it is.
    pub(crate) fn findings(&self, machine: &Machine) -> &Findings {
        self.findings.get_or_init(|| validate(&self.listing, machine))
    }

    /// `nops` has the slots before each place of the order.
    pub(crate) fn layout(&self, machine: &Machine, order: &[usize], nops: &[u32]) -> Layout {
        let mut progress = self.needs.at_entry;
        let mut waits_before = |index: usize| {
            let mut waits = Vec::new();
            for counter in Counter::MEMORY {
                let need = self.needs.of[index][counter];
                // The greatest count stands for no wait at all.
                if let Some(count) = progress[counter].count_for(need, machine.counter_limits[counter] - 1) {
                    progress[counter].wait(count);
                    waits.push(self.describe(counter, count, need));
                }
                self.body.instructions.get(index).into_iter().for_each(|one| progress[counter].issue(one));
            }
            waits
        };
        let waits = order.iter().copied().chain([order.len()]).map(&mut waits_before).collect();

        let mut offsets = Vec::with_capacity(nops.len());
        for &slots in nops {
            offsets.push(offsets.last().map_or(0, |before| before + 1) + slots);
        }
        let padding =
            self.boundary.padding(&self.listing, &self.body, machine, &self.entry_slots, order, &offsets);
        Layout { waits, padding }
    }

    fn describe(&self, counter: Counter, count: u32, need: needs::Need) -> Wait {
        let numbered =
            self.needs.instruction_of(counter, need.access).map(|(index, _)| self.body.statements[index]);
        let is_outside = |load: usize| !self.region.statements.contains(&load);
        Wait {
            counter,
            count,
            access: need.load.or(numbered),
            is_earlier: need.access < 0 || need.load.is_some_and(is_outside),
        }
    }
}

/// The waits that a body needs in its own order, apart from those for its own loads' registers. Each has
/// the instruction that it goes before, its counter and count, and whether only 0 would do.
pub(crate) fn unexplained_waits(
    listing: &Listing,
    under_way: &UnderWay,
    start: usize,
    body: &Body,
) -> Vec<(usize, Counter, u32, bool)> {
    let needs = Needs::new(body, &under_way.before(listing, start), &mut Vec::new());
    let mut waits = Vec::new();
    for counter in Counter::MEMORY {
        let mut progress = needs.at_entry[counter];
        for (index, need) in needs.of.iter().map(|need| need[counter]).enumerate() {
            if let Some(count) = progress.count_for(need, u32::MAX) {
                let drains = progress.lacks_event(need);
                waits.extend((drains || need.load.is_none()).then_some((index, counter, count, drains)));
                progress.wait(count);
            }
            body.instructions.get(index).into_iter().for_each(|one| progress.issue(one));
        }
    }
    waits
}
