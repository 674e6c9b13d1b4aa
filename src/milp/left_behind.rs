//! Solves that overran their time limit and still run. Each holds a core and its model's memory until
//! HiGHS next looks at the clock, so they must not pile up.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// With this many left behind, no new solve starts until one of them has ended.
pub(super) const MOST_LEFT_BEHIND: usize = 2;
/// HiGHS can loop for good on badly scaled rows, so nobody waits for a solve that was left this long ago.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(super) static LEFT_BEHIND: LeftBehind = LeftBehind::new(PATIENCE);

struct Solve {
    thread: JoinHandle<()>,
    /// A fork copies the list, but not the threads.
    process: u32,
    left_at: Instant,
}

pub(super) struct LeftBehind {
    solves: Mutex<Vec<Solve>>,
    patience: Duration,
}

impl LeftBehind {
    const fn new(patience: Duration) -> Self {
        Self { solves: Mutex::new(Vec::new()), patience }
    }

    fn solves(&self) -> MutexGuard<'_, Vec<Solve>> {
        self.solves.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, thread: JoinHandle<()>) {
        self.solves().push(Solve { thread, process: std::process::id(), left_at: Instant::now() });
    }

    /// How long ago each that still runs was left.
    fn ages(&self) -> Vec<Duration> {
        let (mut solves, process) = (self.solves(), std::process::id());
        solves.retain(|solve| solve.process != process || !solve.thread.is_finished());
        solves.iter().filter(|solve| solve.process == process).map(|solve| solve.left_at.elapsed()).collect()
    }

    /// Returns whether fewer than `limit` run, or false once waiting is hopeless or `gives_up` says so.
    pub(super) fn wait_for_fewer_than(&self, limit: usize, gives_up: impl Fn() -> bool) -> bool {
        loop {
            let ages = self.ages();
            if ages.len() < limit {
                return true;
            }
            if gives_up() || ages.iter().all(|&age| age >= self.patience) {
                return false;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

/// Waits until none runs, so that the next run of a suite has the machine to itself.
pub(crate) fn wait_for_left_behind(gives_up: impl Fn() -> bool) {
    LEFT_BEHIND.wait_for_fewer_than(1, gives_up);
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Sender, channel};

    use super::*;

    /// With one thread, which ends when the sender is dropped.
    fn one_left_behind(patience: Duration) -> (LeftBehind, Sender<()>) {
        let (left_behind, (release, released)) = (LeftBehind::new(patience), channel());
        left_behind.add(thread::spawn(move || _ = released.recv()));
        (left_behind, release)
    }

    #[test]
    fn a_wait_lasts_until_the_thread_ends() {
        let (left_behind, release) = one_left_behind(Duration::MAX);
        assert!(left_behind.wait_for_fewer_than(2, || true));
        assert!(!left_behind.wait_for_fewer_than(1, || true));
        drop(release);
        assert!(left_behind.wait_for_fewer_than(1, || false));
    }

    #[test]
    fn nobody_waits_for_ever() {
        let (left_behind, _release) = one_left_behind(Duration::ZERO);
        assert!(!left_behind.wait_for_fewer_than(1, || false));
    }
}
