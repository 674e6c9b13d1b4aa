//! What a caller chooses for any planner: the engine, the limits and the seed.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Cost;

/// A way to find plans and bounds. [`Planner::engines`](crate::Planner::engines) lists a planner's.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Engine {
    /// A heuristic plan, then the fastest way to close the gap.
    #[default]
    Auto,
    /// The integer model, solved by HiGHS.
    Milp,
    /// Plain enumeration, with no pruning.
    Exhaustive,
    /// Seeded swap search, a heuristic.
    Swap,
    /// The native exact search.
    Search,
    /// ZigZag's LOMA, for `map`.
    Loma,
    /// rocRoller's greedy rules, for `schedule`.
    Greedy,
}

crate::names::display_as_in_json!(Engine);

/// A flag that another thread or a signal handler raises to stop a run early.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Asks every run that shares this flag to return its best plan so far.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    #[cfg(feature = "cli")]
    pub(crate) fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0)
    }

    /// Whether the flag has been raised.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Progress {
    /// A better plan or bound was found.
    Gap {
        /// The cost of the best plan so far.
        objective: Option<Cost>,
        /// The greatest bound so far.
        lower_bound: Option<Cost>,
    },
    /// One more of a network's distinct layers is done.
    Layers {
        /// How many are done.
        done: usize,
        /// How many there are.
        total: usize,
    },
    /// One more of a suite's runs, or of a sweep's chips, is done.
    Runs {
        /// How many are done, with those of an earlier call.
        done: usize,
        /// How many there are.
        total: usize,
    },
}

/// A function that is told of progress, from any of the run's threads.
#[derive(Clone)]
pub struct ProgressSink(Arc<dyn Fn(Progress) + Send + Sync>);

impl ProgressSink {
    /// The run waits for `report`, so it should be quick.
    pub fn new(report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Arc::new(report))
    }

    pub(crate) fn report(&self, progress: Progress) {
        (self.0)(progress);
    }
}

impl fmt::Debug for ProgressSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ProgressSink")
    }
}

/// The engine and limits of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The engine; `auto` by default.
    pub engine: Engine,
    /// Wall time for the whole call; 10 s by default.
    pub time_limit: Duration,
    /// A limit in nodes or moves, for runs that must repeat exactly; none by default.
    pub work_limit: Option<u64>,
    /// Worker threads; all cores by default.
    pub threads: usize,
    /// Seeds every random choice; 0 by default.
    pub seed: u64,
    /// Stops the run when raised.
    pub interrupt: Interrupt,
    /// Heuristics and pruning rules to switch off, to measure what each gains. The planners' design
    /// pages list them.
    pub without: Vec<String>,
    /// Is told of progress; none by default.
    pub progress: Option<ProgressSink>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            engine: Engine::Auto,
            time_limit: Duration::from_secs(10),
            work_limit: None,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            seed: 0,
            interrupt: Interrupt::default(),
            without: Vec::new(),
            progress: None,
        }
    }
}

impl Options {
    /// The same options with another engine.
    #[must_use]
    pub fn with_engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// The same options with another time limit.
    #[must_use]
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The same options with a limit in nodes or moves.
    #[must_use]
    pub fn with_work_limit(self, work_limit: u64) -> Self {
        let work_limit = Some(work_limit);
        Self { work_limit, ..self }
    }

    /// The same options with another number of threads.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The same options with a heuristic or pruning rule switched off.
    #[must_use]
    pub fn without(mut self, name: impl Into<String>) -> Self {
        self.without.push(name.into());
        self
    }

    /// The same options with another seed.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}
