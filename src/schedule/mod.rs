//! Orders instructions for an AMD GPU, in the fewest cycles of a model.
//!
//! A problem is a [`Block`] of assembly with its dependences, such as a kernel's main loop, or a set of
//! independent streams to merge. One instruction issues per cycle. For a given order,
//!
//! ```text
//! t(j)  = max( t(previous) + 1,
//!              t(i) + distance(i, j),   for data, waits and hazards
//!              t(u) + latency(u) )      u: the capacity-th latest user of j's resource
//! total = max over j of t(j) + latency(j)
//! ```
//!
//! A loop costs the least period with which its issue times can repeat. [`Problem::read`] reads a
//! kernel, and [`Problem::to_assembly`] writes it back.
//!
//! The greedy schedulers and their cost functions follow AMD's rocRoller. The cycles are this
//! model's, not a GPU's.
//!
//! ```
//! use tileplan::schedule::{self, Machine, Problem, Stream};
//! use tileplan::{Options, Status};
//!
//! let machine = Machine::read("gfx90a")?;
//! let local = Stream::from_assembly("local", "ds_read_b32 v1, v0\nv_add_f32 v2, v1, v1", &machine)?;
//! let global = Stream::from_assembly("global", "global_load_dword v5, v[6:7], off", &machine)?;
//! let outcome = schedule::solve(Problem::new(machine, vec![local, global])?, &Options::default())?;
//! assert_eq!(outcome.summary.status, Status::Optimal);
//! assert_eq!(outcome.plan.unwrap().order, [1, 0, 0]);
//! assert_eq!(outcome.metrics.unwrap().cycles, 75);
//! # Ok::<(), tileplan::Error>(())
//! ```

mod bound;
mod check;
mod engines;
mod graph;
mod kernel;
mod model;
mod problem;
mod validator;

pub(crate) use bound::formula as formula_bound;
pub use engines::streams::merger::{Merger, Prepared};
pub(crate) use kernel::body::Body;
pub(crate) use kernel::region::{Region, regions};
pub(crate) use kernel::under_way::UnderWay;
pub(crate) use kernel::{Kernel, Reading, Wait, unexplained_waits};
pub use model::block::{Block, Cause, Edge};
pub(crate) use model::hazard::{OpenHazard, shortest_unsafe_clause};
pub(crate) use model::instruction::Counter;
pub use model::instruction::{Class, Instruction, PerCounter, PerKind, Stream};
pub(crate) use model::listing;
pub(crate) use model::machine::MOST_HAZARD_SLOTS;
pub use model::machine::Machine;
pub use model::peek::{Allocation, Peek};
pub use model::register::Registers;
pub(crate) use model::register::{Register, Special};
pub(crate) use model::rules::named;
pub use model::rules::{CostFunction, Scheduler};
pub(crate) use model::sizes::{instruction_list, limited_list, require_sizes};
pub(crate) use model::traits::{Trait, Traits};
pub use model::weights::{WeightSets, Weights};
pub use problem::{Choice, Details, Metrics, Pairing, Plan, Problem, Ranked, Stall};
pub(crate) use validator::{Fault, compare, new_faults, validate};

use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::{self, EngineFn, Solver};
use crate::driver::run::Run;
use crate::{Checked, Engine, Error, Options, Outcome, Planner, Violation};

/// Finds the order with the fewest cycles, or the best within the limits.
///
/// # Errors
/// If the problem is not valid, or the planner lacks the engine.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome<Problem>, Error> {
    planner::solve(problem, options)
}

impl Planner for Problem {
    type Plan = Plan;
    type Metrics = Metrics;
    type Details = Details;

    const NAME: &'static str = "schedule";

    fn validate(&self) -> Result<(), Error> {
        self.validate_parts()
    }

    fn check(&self, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
        check::check(self, plan)
    }
}

impl Solver for Problem {
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = &[
        (Engine::Auto, |run| engines::run(run, Engine::Auto)),
        (Engine::Milp, |run| engines::run(run, Engine::Milp)),
        (Engine::Exhaustive, |run| engines::run(run, Engine::Exhaustive)),
        (Engine::Swap, |run| engines::run(run, Engine::Swap)),
        (Engine::Search, |run| engines::run(run, Engine::Search)),
        (Engine::Greedy, |run| engines::run(run, Engine::Greedy)),
    ];

    fn switches() -> Vec<&'static str> {
        engines::switches::ALL.to_vec()
    }

    fn unit(&self) -> &str {
        "cycles"
    }

    /// The formula needs the graph, so each engine raises it, and the graph is built once.
    fn prepare(_: &Run<Self>) -> Result<(), Error> {
        Ok(())
    }

    fn apply_formulas(run: &Run<Self>) -> Result<(), Error> {
        run.raise_bound(u64::from(bound::formula(run.problem())), Evidence::Formula);
        Ok(())
    }

    fn integer_model(&self, budget: &Budget) -> Result<crate::milp::Model, Error> {
        let mut model = None;
        planner::assess(self.clone(), Engine::Auto, budget, |run| {
            engines::integer_model(run).map(|built| model = Some(built))
        })?;
        Ok(model.unwrap_or_default())
    }
}
