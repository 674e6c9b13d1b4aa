//! A block: instructions that may be reordered within their dependences, once or as a loop.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::instruction::is_default;
use super::sizes::edge_list;
use crate::Error;

/// The bound looks at each instruction's ancestors, and every engine times whole orders.
pub(crate) const MOST_BLOCK_INSTRUCTIONS: usize = 100_000;

/// The dependences among a problem's instructions. Those are numbered from 0, stream after stream, and
/// that is the input's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ScheduleBlock")]
#[non_exhaustive]
pub struct Block {
    /// Whether it repeats, so that its cost is that of one trip.
    pub is_loop: bool,
    /// The line of each instruction in its file.
    pub lines: Vec<u32>,
    /// What every order must keep to.
    #[serde(deserialize_with = "edge_list")]
    pub edges: Vec<Edge>,
    /// What the input's own waits and nops add. They count only towards its cost.
    #[serde(deserialize_with = "edge_list")]
    pub input_edges: Vec<Edge>,
    /// For each instruction, the slots that must lie between the block's start and it, for hazards
    /// with earlier code. Empty if there are none, and in a loop, where those nops stand before the label.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entry_slots: Vec<u32>,
    /// The input's nops before its first instruction.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input_entry_slots: u32,
}

/// `to` issues at least so many cycles after `from`: `slots`, plus the latency of `from` if the cause
/// is `result` or `wait`, and otherwise plus 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ScheduleEdge")]
#[non_exhaustive]
pub struct Edge {
    /// The earlier instruction.
    pub from: u32,
    /// The later one.
    pub to: u32,
    /// Why.
    pub cause: Cause,
    /// The instructions or nops that must lie between the two.
    #[serde(default, skip_serializing_if = "is_default")]
    pub slots: u32,
    /// How many trips earlier `from` is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trips: u32,
}

/// Why one instruction follows another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ScheduleCause")]
#[non_exhaustive]
pub enum Cause {
    /// It reads or writes a register that the other writes.
    Result,
    /// It needs the other's access to have finished.
    Wait,
    /// The hardware needs slots between them.
    Hazard,
    /// A run of memory accesses must be broken between them.
    Clause,
    /// It writes a register that the other reads.
    Overwrite,
    /// Both join one counter, or may touch the same memory, or one is a barrier.
    Memory,
    /// One is a branch or another fence.
    Fence,
    /// The input's order is kept.
    Order,
}

impl Edge {
    pub(crate) fn new(from: usize, to: usize, cause: Cause) -> Self {
        Self { from: from as u32, to: to as u32, cause, slots: 0, trips: 0 }
    }

    pub(crate) fn ends(&self) -> (usize, usize) {
        (self.from as usize, self.to as usize)
    }

    pub(crate) fn waits_for_latency(&self) -> bool {
        matches!(self.cause, Cause::Result | Cause::Wait)
    }

    /// Whether only instructions and nops fill it. A stall does not.
    pub(crate) fn counts_slots(&self) -> bool {
        matches!(self.cause, Cause::Hazard | Cause::Clause) && self.slots > 0
    }

    pub(crate) fn cycles(&self, latencies: &[u32]) -> u32 {
        self.slots + if self.waits_for_latency() { latencies[self.from as usize] } else { 1 }
    }
}

impl Block {
    pub(crate) fn entry_slots_of(&self, instruction: usize) -> u32 {
        self.entry_slots.get(instruction).copied().unwrap_or(0)
    }

    /// Returns a number of cycles that the slots cannot add more than to any order.
    pub(crate) fn validate(&self, instructions: usize) -> Result<u64, Error> {
        Error::if_above_limit(
            "the number of instructions in a block",
            instructions,
            MOST_BLOCK_INSTRUCTIONS,
        )?;
        let has_entry_slots = !self.entry_slots.is_empty();
        if self.lines.len() != instructions || has_entry_slots && self.entry_slots.len() != instructions {
            return Err(Error::input("`lines` and `entry_slots` need one number for each instruction"));
        }
        if self.is_loop && (has_entry_slots || self.input_entry_slots > 0) {
            return Err(Error::input("a loop has no `entry_slots`"));
        }
        let mut most_slots: Vec<_> = (0..instructions).map(|index| self.entry_slots_of(index)).collect();
        for edge in self.edges.iter().chain(&self.input_edges) {
            let (from, to) = edge.ends();
            let runs_forward = if edge.trips == 0 { from < to } else { self.is_loop };
            if !runs_forward || from.max(to) >= instructions {
                return Err(Error::input(format_args!(
                    "the edge from {from} to {to} does not lead to a later instruction"
                )));
            }
            most_slots[to] = most_slots[to].max(edge.slots);
        }
        Ok(most_slots.into_iter().chain([self.input_entry_slots]).map(u64::from).sum())
    }

    /// The nops before each place of a valid order.
    ///
    /// A hazard's nops go into cycles that are idle anyway, the latest first. Its distance in cycles
    /// leaves enough of those, so the nops delay nothing.
    pub(crate) fn nops(&self, order: &[usize], issue_cycles: &[u64], cycles: u64) -> Vec<u32> {
        let count = order.len();
        let mut places = vec![0; count];
        order.iter().enumerate().for_each(|(place, &instruction)| places[instruction] = place);
        let idle_before = |place: usize| match place.checked_sub(1) {
            Some(before) => issue_cycles[place] - issue_cycles[before] - 1,
            None if self.is_loop => issue_cycles[0] + cycles - issue_cycles[count - 1] - 1,
            None => issue_cycles[0],
        };
        // The place that needs slots, how many gaps before it may hold them, and the nops that it needs.
        let from_edges = self.edges.iter().filter(|edge| edge.counts_slots()).map(|edge| {
            let (from, to) = (places[edge.from as usize], places[edge.to as usize]);
            let gaps = edge.trips as usize * count + to - from;
            (to, gaps, (edge.slots as usize + 1).saturating_sub(gaps))
        });
        let from_entry = self.entry_slots.iter().zip(&places);
        let from_entry = from_entry.map(|(&slots, &to)| (to, to + 1, (slots as usize).saturating_sub(to)));
        let mut needs: Vec<_> = from_edges.chain(from_entry).filter(|&(.., needed)| needed > 0).collect();
        needs.sort_unstable();

        let mut nops = vec![0_u32; count];
        for (to, gaps, needed) in needs {
            let window = || (0..gaps).map(|back| (to + count - back % count) % count);
            let mut missing = needed.saturating_sub(window().map(|place| nops[place] as usize).sum());
            for place in window() {
                let added = missing.min((idle_before(place) - u64::from(nops[place])) as usize);
                nops[place] += added as u32;
                missing -= added;
            }
        }
        nops
    }
}
