//! Solves that overran their time limit and still run. Each holds a core and its model's memory until
//! HiGHS next looks at the clock, so they must not pile up.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// With this many left behind, a new solve waits for one of them to end.
pub(super) const MOST_LEFT_BEHIND: usize = 2;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(super) static LEFT_BEHIND: LeftBehind = LeftBehind::new();

/// Each thread with the process that started it, since a fork copies the list but not the threads.
pub(super) struct LeftBehind(Mutex<Vec<(u32, JoinHandle<()>)>>);

impl LeftBehind {
    const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    fn threads(&self) -> MutexGuard<'_, Vec<(u32, JoinHandle<()>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, solve: JoinHandle<()>) {
        self.threads().push((std::process::id(), solve));
    }

    fn count(&self) -> usize {
        let (mut threads, process) = (self.threads(), std::process::id());
        threads.retain(|(owner, solve)| *owner != process || !solve.is_finished());
        threads.iter().filter(|(owner, _)| *owner == process).count()
    }

    /// Returns whether fewer than `limit` run, or false once `gives_up` says so.
    pub(super) fn wait_for_fewer_than(&self, limit: usize, gives_up: impl Fn() -> bool) -> bool {
        while self.count() >= limit {
            if gives_up() {
                return false;
            }
            thread::sleep(POLL_INTERVAL);
        }
        true
    }
}

/// Waits until none runs, so that the next run of a suite has the machine to itself.
pub(crate) fn wait_for_left_behind(gives_up: impl Fn() -> bool) {
    LEFT_BEHIND.wait_for_fewer_than(1, gives_up);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_lasts_until_the_thread_ends() {
        let (left_behind, (release, released)) = (LeftBehind::new(), std::sync::mpsc::channel::<()>());
        left_behind.add(thread::spawn(move || _ = released.recv()));
        assert!(left_behind.wait_for_fewer_than(2, || true));
        assert!(!left_behind.wait_for_fewer_than(1, || true));
        drop(release);
        assert!(left_behind.wait_for_fewer_than(1, || false));
    }
}
