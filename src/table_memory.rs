//! One bound on the memory of the search tables of all threads together.
//!
//! A thread leases its room before it builds a table, and waits if the others leave too little.
//! It holds one such lease at a time, so no two threads can wait for each other.

use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::Duration;

/// For the tables that threads are working on. One alone may take it all.
const WORKING_BYTES: usize = 768 << 20;
/// For tables that are only kept to save building them again.
const KEPT_BYTES: usize = 192 << 20;
/// The address space under which the two are had in full, beside the stacks and the allocator's own.
const USUAL_ADDRESS_SPACE: u64 = 2 << 30;
/// The address space of one more thread: its stack, and the 64 MiB that glibc reserves for its heap.
const THREAD_ADDRESS_SPACE: u64 = 96 << 20;
/// How often a waiting thread looks at its clock.
const POLL: Duration = Duration::from_millis(20);

/// The process's limit, as `ulimit -v` or a batch system sets it.
static ADDRESS_SPACE: LazyLock<u64> = LazyLock::new(address_space);
static WORKING: Pool = Pool::new(WORKING_BYTES);
static KEPT: Pool = Pool::new(KEPT_BYTES);

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library cannot read resource limits")]
fn address_space() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is a valid place for the call to write to, and is left as it is on failure.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as _
}

#[cfg(not(unix))]
fn address_space() -> u64 {
    u64::MAX
}

/// The threads that fit into a quarter of the address space.
pub(crate) fn most_threads() -> usize {
    usize::try_from(*ADDRESS_SPACE / 4 / THREAD_ADDRESS_SPACE).unwrap_or(usize::MAX).max(1)
}

/// 1, or less under a small limit on the address space. Tables must shrink by it.
pub(crate) fn share_of_usual() -> f64 {
    (*ADDRESS_SPACE as f64 / USUAL_ADDRESS_SPACE as f64).min(1.0).powi(2)
}

struct Pool {
    usual_bytes: usize,
    leased_bytes: Mutex<usize>,
    returned: Condvar,
}

impl Pool {
    const fn new(usual_bytes: usize) -> Self {
        Self { usual_bytes, leased_bytes: Mutex::new(0), returned: Condvar::new() }
    }

    fn bytes(&self) -> usize {
        (self.usual_bytes as f64 * share_of_usual()) as usize
    }

    fn lease(&'static self, bytes: usize, gives_up: impl Fn() -> bool) -> Option<Lease> {
        let mut leased = self.leased_bytes.lock().unwrap_or_else(PoisonError::into_inner);
        while *leased + bytes > self.bytes() {
            if gives_up() {
                return None;
            }
            leased = self.returned.wait_timeout(leased, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        *leased += bytes;
        Some(Lease { pool: self, bytes })
    }
}

/// Room that is given back when this is dropped.
pub(crate) struct Lease {
    pool: &'static Pool,
    bytes: usize,
}

impl Lease {
    /// Gives back all but so much.
    pub(crate) fn shrink_to(&mut self, bytes: usize) {
        let returned = self.bytes.saturating_sub(bytes);
        *self.pool.leased_bytes.lock().unwrap_or_else(PoisonError::into_inner) -= returned;
        self.bytes -= returned;
        self.pool.returned.notify_all();
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

/// Waits for room to work in, or for all there is if that is less. `None` once `gives_up` says so.
pub(crate) fn lease(bytes: usize, gives_up: impl Fn() -> bool) -> Option<Lease> {
    WORKING.lease(bytes.min(WORKING.bytes()), gives_up)
}

/// Room to keep a table in between turns, if there is any now.
pub(crate) fn lease_to_keep(bytes: usize) -> Option<Lease> {
    KEPT.lease(bytes, || true)
}
