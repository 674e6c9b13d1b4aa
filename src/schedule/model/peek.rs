//! What would happen if an instruction issued now.

use super::instruction::{PerCounter, PerKind};

/// What would happen if a stream's next instruction issued now. [`Merger::peek`](crate::schedule::Merger::peek) tells.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Peek {
    /// The nops that its hazards need first.
    pub nops: u32,
    /// The counts of the `s_waitcnt` that it needs first.
    pub wait: PerCounter<Option<u32>>,
    /// The counter's limit + 1 - the count, or 0 without a wait.
    pub(crate) wait_depth: PerCounter<u32>,
    /// Each counter's entries after that wait, the instruction's own included.
    pub queue_length: PerCounter<u32>,
    /// The cycles until its resource has room. Waiting for data is not a stall.
    pub stall_cycles: u32,
    /// The cycles until it could issue, for any reason.
    pub(crate) delay_cycles: u32,
    /// The least time from its issue to the end.
    pub(crate) tail_cycles: u32,
    /// What it would allocate.
    pub registers: PerKind<Allocation>,
}

/// What an instruction would do to one kind of register. All 0 where registers are already assigned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Allocation {
    /// The registers newly allocated.
    pub allocated: u32,
    /// By how much the most registers ever in use would rise.
    pub high_water_rise: u32,
    /// `allocated` divided by the registers then left, or undivided if none is.
    pub fraction_of_rest: f64,
    /// Whether there are too few.
    pub runs_out: bool,
}

impl Peek {
    pub(crate) fn kinds_running_out(&self) -> u32 {
        u32::from(self.registers.scalar.runs_out) + u32::from(self.registers.vector.runs_out)
    }
}

/// The registers of one kind that streams have allocated.
#[derive(Clone, Copy, Default)]
pub(crate) struct RegisterFile {
    in_use: u32,
    high_water: u32,
}

impl RegisterFile {
    pub(crate) fn peek(self, allocated: u32, size: u32) -> Allocation {
        if allocated == 0 {
            return Allocation::default();
        }
        let in_use = self.in_use.saturating_add(allocated);
        Allocation {
            allocated,
            high_water_rise: in_use.saturating_sub(self.high_water),
            fraction_of_rest: f64::from(allocated) / f64::from(size.saturating_sub(in_use).max(1)),
            runs_out: in_use > size,
        }
    }

    pub(crate) fn apply(&mut self, allocated: u32, freed: u32) {
        let in_use = self.in_use.saturating_add(allocated);
        *self = Self { in_use: in_use.saturating_sub(freed), high_water: self.high_water.max(in_use) };
    }
}

/// The operations under way on one counter. They are numbered from 0 as they issue.
#[derive(Clone, Copy, Default)]
pub(crate) struct WaitQueue {
    issued: u32,
    /// Those below this number have been waited for. Time alone removes none.
    retired: u32,
    /// One past the youngest that may finish out of order.
    unordered_end: u32,
}

impl WaitQueue {
    /// The count that waits for this operation, unless it has been waited for.
    pub(crate) fn count_for(self, operation: u32, limit: u32) -> Option<u32> {
        let younger = if self.unordered_end > self.retired { 0 } else { self.issued - 1 - operation };
        (operation >= self.retired).then_some(younger.min(limit))
    }

    pub(crate) fn length_after(self, wait: Option<u32>) -> u32 {
        wait.unwrap_or(self.issued - self.retired)
    }

    pub(crate) fn wait(&mut self, wait: Option<u32>) {
        self.retired = self.issued - self.length_after(wait);
    }

    /// Returns the operation's number.
    pub(crate) fn join(&mut self, finishes_out_of_order: bool) -> u32 {
        self.issued += 1;
        if finishes_out_of_order {
            self.unordered_end = self.issued;
        }
        self.issued - 1
    }
}
