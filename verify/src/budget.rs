//! Limits on time and work.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::finding::{Checked, Fault};

/// The clock is read once in this many steps of work.
const STEPS_PER_READING: u64 = 1 << 14;

/// When to give up. What is not proved by then is uncertified.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Wall time; 60 seconds by default.
    pub time: Duration,
    /// Steps of some ten nanoseconds each, for runs that must repeat exactly; unlimited by default.
    pub work: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(60), work: u64::MAX }
    }
}

pub(crate) struct Budget {
    limits: Limits,
    start: Instant,
    spent: Cell<u64>,
    next_reading: Cell<u64>,
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, start: Instant::now(), spent: Cell::new(0), next_reading: Cell::new(0) }
    }

    pub(crate) fn spend(&self, steps: usize) -> Checked<()> {
        let spent = self.spent.get().saturating_add(steps as u64);
        self.spent.set(spent);
        if spent > self.limits.work {
            return Err(Fault::uncertified("the work limit came first"));
        }
        if spent >= self.next_reading.get() {
            if self.start.elapsed() >= self.limits.time {
                return Err(Fault::uncertified("the time limit came first"));
            }
            self.next_reading.set(spent.saturating_add(STEPS_PER_READING));
        }
        Ok(())
    }
}
