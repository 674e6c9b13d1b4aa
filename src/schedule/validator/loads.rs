//! Registers that are touched while a load of them may be under way.

use std::collections::{BTreeMap, BTreeSet};

use super::fault::Fault;
use crate::schedule::model::instruction::{Counter, Instruction, PerCounter};
use crate::schedule::model::listing::{Effect, Entry, Kind, Listing};
use crate::schedule::model::machine::Machine;

/// No wait names a count as high as this.
const DEEPEST: u32 = 255;

/// The accesses that one counter may hold.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Queue {
    /// By statement: the fewest accesses that have joined after it. Of those that write the same
    /// registers, or none, and are alike in being plain, only the youngest on a path is kept.
    pub(super) behind: BTreeMap<usize, u32>,
    /// The most that it holds; `DEEPEST` stands for any number.
    depth: u32,
    pub(super) is_out_of_order: bool,
    /// Whether code that is not seen may have added to it.
    pub(super) has_strangers: bool,
}

pub(super) type Queues = PerCounter<Queue>;

impl Queue {
    fn of_strangers() -> Self {
        Self { depth: DEEPEST, has_strangers: true, ..Self::default() }
    }

    /// Whether it can hold an access with this many after it.
    pub(super) fn reaches(&self, behind: i64) -> bool {
        self.depth == DEEPEST || behind < i64::from(self.depth)
    }

    fn wait(&mut self, count: u32) {
        match count {
            0 => *self = Self::default(),
            _ if self.is_out_of_order => {}
            _ => {
                self.behind.retain(|_, behind| *behind < count);
                self.depth = self.depth.min(count);
            }
        }
    }

    /// Says whether that adds anything.
    fn absorb(&mut self, other: &Self) -> bool {
        let before = self.clone();
        for (&statement, &behind) in &other.behind {
            let known = self.behind.entry(statement).or_insert(behind);
            *known = behind.min(*known);
        }
        self.depth = self.depth.max(other.depth);
        self.is_out_of_order |= other.is_out_of_order;
        self.has_strangers |= other.has_strangers;
        *self != before
    }
}

fn step(listing: &Listing, index: usize, queues: &mut Queues) {
    let statement = &listing.statements[index];
    match &statement.kind {
        Kind::Wait(counts) => {
            for counter in Counter::MEMORY {
                counts[counter].into_iter().for_each(|count| queues[counter].wait(count));
            }
        }
        Kind::Instruction(instruction) => {
            for &counter in instruction.joins() {
                let is_alike = |other: &Instruction| {
                    other.defs == instruction.defs && other.plain_counter() == instruction.plain_counter()
                };
                let queue = &mut queues[counter];
                queue.behind.retain(|&older, behind| {
                    *behind = DEEPEST.min(*behind + 1);
                    !listing.statements[older].instruction().is_some_and(|older| is_alike(older))
                });
                queue.behind.insert(index, 0);
                queue.depth = DEEPEST.min(queue.depth + 1);
                queue.is_out_of_order |= instruction.finishes_out_of_order();
            }
        }
        // It may be a wait, so nothing is known to be pending after it.
        _ if statement.effect() == Effect::Anything => *queues = strangers(),
        _ => {}
    }
}

fn strangers() -> Queues {
    PerCounter { vm: Queue::of_strangers(), lgkm: Queue::of_strangers(), exp: Queue::default() }
}

/// The queues on arrival at each label that a branch or unseen code leads to.
pub(super) struct Arrivals(BTreeMap<usize, Queues>);

impl Arrivals {
    pub(super) fn new(listing: &Listing) -> Self {
        let mut arrivals = BTreeMap::new();
        for (index, statement) in listing.statements.iter().enumerate() {
            let entry = statement.label().and_then(|label| label.entry);
            let is_root = entry.is_some_and(|entry| entry != Entry::Kernel) || index == 0 && entry.is_none();
            if is_root || statement.label().is_some_and(|label| label.starts_block()) {
                arrivals.insert(index, if is_root { strangers() } else { Queues::default() });
            }
        }
        let mut stale: BTreeSet<usize> = arrivals.keys().copied().collect();
        while let Some(start) = stale.pop_first() {
            let mut queues = arrivals[&start].clone();
            for index in start.. {
                step(listing, index, &mut queues);
                let mut goes_on = false;
                for next in listing.successors(index) {
                    let Some(known) = arrivals.get_mut(&next) else {
                        goes_on = true;
                        continue;
                    };
                    if known.vm.absorb(&queues.vm) | known.lgkm.absorb(&queues.lgkm) {
                        stale.insert(next);
                    }
                }
                if !goes_on {
                    break;
                }
            }
        }
        Self(arrivals)
    }

    pub(super) fn at(&self, statement: usize) -> Queues {
        self.0.get(&statement).cloned().unwrap_or_else(strangers)
    }
}

pub(super) fn faults(listing: &Listing, machine: &Machine) -> Vec<Fault> {
    let arrivals = Arrivals::new(listing);
    let (mut queues, mut faults) = (Queues::default(), Vec::new());
    for (index, statement) in listing.statements.iter().enumerate() {
        if !statement.falls_in || arrivals.0.contains_key(&index) {
            queues = arrivals.at(index);
        }
        for counter in Counter::MEMORY {
            let (Some(instruction), queue) = (statement.instruction(), &mut queues[counter]) else { break };
            let clashes = queue.behind.iter().filter_map(|(&older, &behind)| {
                let load = listing.statements[older].instruction()?;
                let overwrites = !(instruction.loads_in_order() && load.loads_in_order());
                let touched = [&instruction.uses, &instruction.src_c]
                    .into_iter()
                    .chain(overwrites.then_some(&instruction.defs));
                let mut touched = touched
                    .filter(|registers| registers.overlaps(&load.defs, |_| true))
                    .flat_map(|registers| registers.iter());
                Some((behind, older, touched.find(|register| load.defs.contains(register))?, load))
            });
            let Some((behind, older, register, load)) = clashes.min_by_key(|&(behind, ..)| behind) else {
                continue;
            };
            let count =
                if queue.is_out_of_order { 0 } else { behind.min(machine.counter_limits[counter] - 1) };
            let reason =
                if queue.is_out_of_order { ", since a scalar or flat access may overtake it" } else { "" };
            faults.push(Fault {
                line: statement.line,
                message: format!(
                    "`{}` touches `{register}` while `{}` of line {} may be under way; put `s_waitcnt {counter}cnt({count})` before it{reason}",
                    instruction.asm, load.asm, listing.statements[older].line
                ),
                identity: format!("load {} {}", load.asm, instruction.asm),
            });
            // As if it were mended, so that one missing wait is one fault.
            queue.wait(count);
        }
        step(listing, index, &mut queues);
    }
    faults
}
