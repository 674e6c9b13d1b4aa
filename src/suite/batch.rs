//! Makes the open items of a suite or sweep side by side, and records each as it ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::journal::Journal;
use super::record_file::Entry;
use crate::budget::in_parallel;
use crate::milp::wait_for_left_behind;
use crate::{Error, Interrupt, Options, Progress};

pub(super) struct Batch<'a> {
    /// With the cores to spread the items over, and the sink of the progress.
    pub(super) options: &'a Options,
    /// The most threads that one item takes.
    pub(super) width: usize,
    /// How many items an earlier call has made.
    pub(super) done: usize,
    pub(super) open: usize,
}

impl Batch<'_> {
    /// `make` gets the position among the open items. A record that cannot be written stops them all.
    pub(super) fn run<R: Entry>(
        &self,
        journal: Option<&mut Journal>,
        make: impl Fn(usize) -> Option<R> + Sync,
    ) -> Result<Vec<R>, Error> {
        let (done, total) = (AtomicUsize::new(self.done), self.done + self.open);
        let report =
            |done| self.options.progress.iter().for_each(|sink| sink.report(Progress::Runs { done, total }));
        report(self.done);
        let journal = Mutex::new(Ok(journal));
        let lock = || journal.lock().unwrap_or_else(PoisonError::into_inner);
        let records = in_parallel((self.options.threads / self.width).max(1), self.open, |index| {
            lock().as_ref().ok()?;
            let record = make(index)?;
            let mut state = lock();
            if let Ok(Some(journal)) = &mut *state
                && let Err(error) = journal.append(&record)
            {
                *state = Err(error);
            }
            report(done.fetch_add(1, Relaxed) + 1);
            Some(record)
        });
        journal.into_inner().unwrap_or_else(PoisonError::into_inner)?;
        Ok(records.into_iter().flatten().collect())
    }
}

/// Makes one item, whose panic must not cost the others. `None` after an interrupt, since an item
/// that was cut short must be made again.
pub(super) fn guarded<T>(
    interrupt: &Interrupt,
    make: impl FnOnce() -> Result<T, Error>,
) -> Option<Result<T, Error>> {
    wait_for_left_behind(|| interrupt.is_raised());
    if interrupt.is_raised() {
        return None;
    }
    let ended = catch_unwind(AssertUnwindSafe(make))
        .unwrap_or_else(|_| Err(Error::solver("internal fault, please report it: the run panicked")));
    (!interrupt.is_raised()).then_some(ended)
}
