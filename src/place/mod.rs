//! Packs buffers with lifetimes into one arena, or into several memories.
//!
//! Each buffer gets an aligned offset such that no byte is used twice at one time. The objective is
//! the peak, the greatest offset plus size; with a capacity, any plan within it will do. With
//! [`Pool`]s each buffer also gets a memory, and the objective is the sum of transfer cycles.
//!
//! ```
//! use tileplan::place::{self, Buffer, Problem};
//! use tileplan::{Options, Status};
//!
//! let problem = Problem::new([
//!     Buffer::new("input", 0..2, 40),
//!     Buffer::new("hidden", 1..3, 48).with_alignment(16),
//!     Buffer::new("output", 2..4, 40),
//! ]);
//! let outcome = place::solve(problem, &Options::default())?;
//! assert_eq!(outcome.summary.status, Status::Optimal);
//! assert_eq!(outcome.plan.unwrap().offsets, [48, 0, 48]);
//! # Ok::<(), tileplan::Error>(())
//! ```

mod bound;
mod check;
mod details;
mod engines;
mod families;
mod heads;
mod model;
mod nesting;
pub(crate) mod origins;
mod problem;
pub(crate) mod runtime;
pub(crate) mod share;
mod triples;
pub(crate) mod validate;

pub use details::{Bottleneck, Closest, Details, Price, PriceBound};
pub use heads::{Head, Kernels, ModelDetails, TensorDetails};
pub use problem::{Buffer, Gap, Inside, Metrics, Plan, Pool, PoolUse, Problem};
pub use share::Share;
pub use triples::{Allocation, allocate};

pub(crate) use problem::USUAL_ACCESSES;

use self::engines::{arena, exhaustive, milp, pools, portfolio, swap};
use crate::budget::Budget;
use crate::driver::planner::{self, EngineFn, Solver};
use crate::driver::run::Run;
use crate::{Checked, Engine, Error, Options, Outcome, Planner, Violation};

/// Places the buffers, and bounds the best plan from below.
///
/// # Errors
/// If the problem is malformed or past a limit.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome<Problem>, Error> {
    planner::solve(problem, options)
}

impl Planner for Problem {
    type Plan = Plan;
    type Metrics = Metrics;
    type Details = Details;

    const NAME: &'static str = "place";

    fn validate(&self) -> Result<(), Error> {
        self.find_fault().map_err(|fault| fault.error)
    }

    fn check(&self, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
        check::check(self, plan)
    }
}

impl Solver for Problem {
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = &[
        (Engine::Auto, |run| {
            run_engine(run, Engine::Auto, portfolio::rounds::run_auto, pools::solve::run_auto)
        }),
        (Engine::Milp, |run| run_engine(run, Engine::Milp, milp::run, pools::solve::run_milp)),
        (Engine::Exhaustive, |run| {
            run_engine(run, Engine::Exhaustive, exhaustive::run, pools::solve::run_exhaustive)
        }),
        (Engine::Swap, |run| run_engine(run, Engine::Swap, swap::run, pools::solve::run_swap)),
        (Engine::Search, |run| {
            run_engine(run, Engine::Search, portfolio::rounds::run_search, pools::solve::run_search)
        }),
    ];

    fn switches() -> Vec<&'static str> {
        engines::switches::names()
    }

    fn unit(&self) -> &str {
        if self.pools.is_empty() { "bytes" } else { "cycles" }
    }

    fn prepare(run: &Run<Self>) -> Result<(), Error> {
        if run.problem().is_nested() {
            return nesting::solve::prepare(run);
        }
        by_kind(run, arena::prepare, pools::formula::prepare)
    }

    fn integer_model(&self, budget: &Budget) -> Result<crate::milp::Model, Error> {
        if self.is_nested() {
            nesting::solve::integer_model(self, budget)
        } else if self.pools.is_empty() {
            milp::whole_model(self, budget)
        } else {
            pools::whole_model::whole_model(self)
        }
    }
}

/// Buffers inside others are joined first, and the engine then gets the joined problem.
fn run_engine(
    run: &Run<Problem>,
    engine: Engine,
    for_arena: EngineFn<Problem>,
    for_pools: EngineFn<Problem>,
) -> Result<(), Error> {
    if run.problem().is_nested() {
        nesting::solve::run(run, engine)
    } else {
        by_kind(run, for_arena, for_pools)
    }
}

fn by_kind(
    run: &Run<Problem>,
    for_arena: EngineFn<Problem>,
    for_pools: EngineFn<Problem>,
) -> Result<(), Error> {
    if run.problem().pools.is_empty() { for_arena(run) } else { for_pools(run) }
}
