//! What an engine may spend: time, work and threads. It also carries the seed and Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::outcome::Stop;
use crate::{Interrupt, Options, ProgressSink, table_memory};

/// Longer limits mean "no limit", and would overflow an `Instant`.
const LONGEST_TIME_LIMIT: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
pub(crate) const MOST_THREADS: usize = 1024;
/// Searches recurse once per decision. Untouched stack pages cost nothing.
pub(crate) const WORKER_STACK_BYTES: usize = 256 << 20;
/// Half of what a helper thread starts with, so that a sub-problem solved there stays on its stack.
const LEAST_STACK_BYTES: usize = WORKER_STACK_BYTES / 16;

/// A count of nodes or moves with a cap. What it spends is also charged to its parents.
struct Work {
    done: AtomicU64,
    cap: u64,
    parent: Option<Arc<Work>>,
}

impl Work {
    fn new(cap: u64, parent: Option<Arc<Work>>) -> Arc<Self> {
        let done = AtomicU64::new(0);
        Arc::new(Self { done, cap, parent })
    }

    fn lineage(&self) -> impl Iterator<Item = &Work> {
        std::iter::successors(Some(self), |work| work.parent.as_deref())
    }
}

/// The limits of one engine call. Clones share the work count.
#[derive(Clone)]
pub(crate) struct Budget {
    deadline: Instant,
    work: Arc<Work>,
    threads: usize,
    seed: u64,
    switched_off: Arc<[String]>,
    interrupt: Interrupt,
    progress: Option<ProgressSink>,
}

impl Budget {
    /// Starts the clock.
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            deadline: Instant::now() + options.time_limit.min(LONGEST_TIME_LIMIT),
            work: Work::new(options.work_limit.unwrap_or(u64::MAX), None),
            threads: options.threads.clamp(1, MOST_THREADS).min(table_memory::most_threads()),
            seed: options.seed,
            switched_off: options.without.as_slice().into(),
            interrupt: options.interrupt.clone(),
            progress: options.progress.clone(),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn seed(&self) -> u64 {
        self.seed
    }

    /// Whether the heuristic or pruning rule of this name is in use.
    pub(crate) fn is_on(&self, switch: &str) -> bool {
        !self.switched_off.iter().any(|name| name == switch)
    }

    /// One of the seed's independent random streams.
    pub(crate) fn rng(&self, stream: u64) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(stream);
        rng
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// `None` without a work limit.
    pub(crate) fn work_left(&self) -> Option<u64> {
        let capped = self.work.lineage().filter(|work| work.cap != u64::MAX);
        capped.map(|work| work.cap.saturating_sub(work.done.load(Relaxed))).min()
    }

    pub(crate) fn work_done(&self) -> u64 {
        self.work.done.load(Relaxed)
    }

    /// Which limit has been met, if any.
    pub(crate) fn stop(&self) -> Option<Stop> {
        if self.interrupt.is_raised() {
            Some(Stop::Interrupt)
        } else if self.work_left() == Some(0) {
            Some(Stop::WorkLimit)
        } else if Instant::now() >= self.deadline {
            Some(Stop::TimeLimit)
        } else {
            None
        }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.stop().is_some()
    }

    /// For a first plan, which is due whatever the work limit: only the clock and Ctrl-C cut it short.
    pub(crate) fn is_out_of_time(&self) -> bool {
        self.interrupt.is_raised() || Instant::now() >= self.deadline
    }

    /// Counts nodes or moves, and says whether to go on. It reads the clock: see [`Self::meter`].
    pub(crate) fn spend(&self, work: u64) -> bool {
        for counter in self.work.lineage() {
            counter.done.fetch_add(work, Relaxed);
        }
        !self.is_spent()
    }

    /// A counter cheap enough for an inner loop.
    pub(crate) fn meter(&self) -> Meter<'_> {
        let mut meter = Meter { budget: self, pending: 0, stride: 0 };
        meter.settle();
        meter
    }

    /// A `fraction` of the time and work that are left.
    pub(crate) fn part(&self, fraction: f64) -> Self {
        let fraction = fraction.clamp(0.0, 1.0);
        let share = |left: u64| (left as f64 * fraction).ceil() as u64;
        self.with_work_cap(self.work_left().map_or(u64::MAX, share))
            .with_time_cap(self.time_left().mul_f64(fraction))
    }

    /// At most `work` more nodes or moves, counted from zero.
    pub(crate) fn with_work_cap(&self, work: u64) -> Self {
        let work = Work::new(work, Some(self.work.clone()));
        Self { work, ..self.clone() }
    }

    /// At most `time` from now.
    pub(crate) fn with_time_cap(&self, time: Duration) -> Self {
        let deadline = Instant::now() + time.min(LONGEST_TIME_LIMIT);
        let deadline = self.deadline.min(deadline);
        Self { deadline, ..self.clone() }
    }

    pub(crate) fn with_threads(&self, threads: usize) -> Self {
        let threads = threads.clamp(1, MOST_THREADS);
        Self { threads, ..self.clone() }
    }

    /// The same clock with a work count of its own, so that other threads cannot change where it stops.
    pub(crate) fn detached(&self, work: Option<u64>) -> Self {
        let work = Work::new(work.unwrap_or(u64::MAX), None);
        Self { work, ..self.clone() }
    }

    pub(crate) fn with_progress(&self, progress: Option<ProgressSink>) -> Self {
        Self { progress, ..self.clone() }
    }

    pub(crate) fn progress(&self) -> Option<&ProgressSink> {
        self.progress.as_ref()
    }

    /// Runs `task(0..count)` on this budget's threads and returns the results in order. Each task
    /// gets one thread and an equal share of the work left, so the results do not depend on timing.
    pub(crate) fn parallel<T: Send>(
        &self,
        count: usize,
        task: impl Fn(usize, &Budget) -> T + Sync,
    ) -> Vec<T> {
        let share = self.work_left().map(|left| left.div_ceil(count.max(1) as u64));
        let run = |index: usize| {
            let own = self.detached(share).with_threads(1);
            let result = task(index, &own);
            self.spend(own.work_done());
            result
        };
        in_parallel(self.threads, count, run)
    }
}

/// Runs `task` with the stack that searches need, whatever the caller's thread has.
pub(crate) fn on_large_stack<T>(task: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(LEAST_STACK_BYTES, WORKER_STACK_BYTES, task)
}

/// Runs `task(0..count)`, starting them in order on up to `threads` threads.
///
/// The threads last for this call only. A pool such as rayon's would be gone in a forked process,
/// where the next call would wait for it for ever.
pub(crate) fn in_parallel<T: Send>(threads: usize, count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work_through = || -> Vec<(usize, T)> {
        std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < count)
            .map(|index| (index, task(index)))
            .collect()
    };
    let mut results = thread::scope(|scope| {
        // The caller works too, so a thread that the system refuses only costs time.
        let helpers: Vec<_> = (1..threads.min(count))
            .filter_map(|_| {
                let builder = thread::Builder::new().stack_size(WORKER_STACK_BYTES / 8);
                builder.spawn_scoped(scope, work_through).ok()
            })
            .collect();
        let mut results = work_through();
        for helper in helpers {
            let joined = helper.join();
            results.extend(joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Counts work locally, and consults the budget once in a while.
pub(crate) struct Meter<'a> {
    budget: &'a Budget,
    pending: u64,
    /// The work allowed before the next look at the budget; 0 once that is spent.
    stride: u64,
}

impl Meter<'_> {
    /// Ticks of up to a millisecond each still keep the time limit.
    const LONGEST_STRIDE: u64 = 256;

    /// Counts one node or move, and says whether it may be made.
    #[inline]
    pub(crate) fn tick(&mut self) -> bool {
        self.tick_by(1)
    }

    /// Counts a step that is worth several nodes, and says whether it may be made.
    #[inline]
    pub(crate) fn tick_by(&mut self, work: u64) -> bool {
        if self.pending >= self.stride && !self.settle() {
            return false;
        }
        self.pending += work;
        true
    }

    #[cold]
    fn settle(&mut self) -> bool {
        let go_on = self.budget.spend(std::mem::take(&mut self.pending));
        let left = self.budget.work_left().unwrap_or(u64::MAX);
        self.stride = if go_on { left.min(Self::LONGEST_STRIDE) } else { 0 };
        go_on
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.budget.spend(self.pending);
    }
}
