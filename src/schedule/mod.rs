//! Interleaves in-order instruction streams for an AMD GPU, in the fewest cycles of a model.
//!
//! One instruction issues per cycle, and each stream keeps its order. For a given order,
//!
//! ```text
//! t(j)  = max( t(previous) + 1,
//!              t(i) + distance(i, j),   for data, and for hazards, from i of the same stream
//!              t(u) + latency(u) )      u: the capacity-th latest user of j's resource
//! total = max over j of t(j) + latency(j)
//! ```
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

mod auto;
mod bound;
mod check;
mod clock;
mod exhaustive;
mod graph;
mod greedy;
mod instruction;
mod machine;
mod merger;
mod milp;
mod peek;
mod problem;
mod register;
mod rules;
mod search;
mod swap;
#[cfg(test)]
mod tests;
mod weights;

use std::ops::Range;

use graph::Graph;
pub(crate) use instruction::Counter;
pub use instruction::{Class, Instruction, PerCounter, PerKind, Stream};
pub use machine::Machine;
pub(crate) use machine::{MOST_HAZARD_SLOTS, OpenHazard};
pub use merger::{Merger, Prepared};
pub use peek::{Allocation, Peek};
pub(crate) use problem::require_sizes;
pub use problem::{Choice, Details, Metrics, Pairing, Plan, Problem, Ranked};
pub use register::Registers;
pub(crate) use register::{Register, Special};
pub(crate) use rules::named;
pub use rules::{CostFunction, Scheduler};
pub use weights::{WeightSets, Weights};

use crate::budget::Budget;
use crate::driver::planner::{self, EngineFn, Solver};
use crate::driver::run::{Findings, Run};
use crate::{BoundBy, Checked, Cost, Engine, Error, Options, Outcome, Planner, Violation};

/// Finds the interleaving with the fewest cycles, or the best within the limits.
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

/// One part of an engine.
type Stage = fn(&Run<Problem>, &Graph) -> Result<(), Error>;

impl Solver for Problem {
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = &[
        (Engine::Auto, |run| in_stages(run, &[greedy::run_all, auto::run])),
        (Engine::Milp, |run| in_stages(run, &[greedy::run_all, milp::improve_start, milp::run])),
        (Engine::Exhaustive, |run| in_stages(run, &[greedy::report, exhaustive::run])),
        (Engine::Swap, |run| in_stages(run, &[greedy::run_all, swap::run])),
        (Engine::Search, |run| in_stages(run, &[greedy::run_all, search::run])),
        (Engine::Greedy, |run| in_stages(run, &[greedy::run])),
    ];

    fn unit(&self) -> &str {
        "cycles"
    }

    /// The formula needs the graph, so [`in_stages`] raises it and the graph is built once.
    fn prepare(_: &Run<Self>) -> Result<(), Error> {
        Ok(())
    }

    fn integer_model(&self, budget: &Budget) -> Result<crate::milp::Model, Error> {
        self.validate()?;
        let findings = Findings::default();
        let run = Run::new(self, &findings, budget);
        in_stages(&run, &[greedy::run_all, milp::improve_start])?;
        Ok(milp::encode_gap(&run, &Graph::new(self))?.model)
    }
}

fn in_stages(run: &Run<Problem>, stages: &[Stage]) -> Result<(), Error> {
    let graph = Graph::new(run.problem());
    run.raise_bound(u64::from(bound::formula(&graph)), BoundBy::Formula);
    stages.iter().try_for_each(|stage| stage(run, &graph))?;
    let (bound, metrics) = (u64::from(gap(run).start), run.best_metrics());
    run.details(|details| {
        details.cycles_proved = metrics.as_ref().is_some_and(|metrics| metrics.cycles == bound);
        details.strict_cycles_proved = metrics.is_some_and(|metrics| metrics.strict_cycles == bound);
    });
    Ok(())
}

/// From the lower bound to the best plan's cycles.
fn gap(run: &Run<Problem>) -> Range<u32> {
    let cycles = |cost: Option<Cost>| cost.and_then(Cost::as_u64).and_then(|cycles| cycles.try_into().ok());
    cycles(run.lower_bound()).unwrap_or(0)..cycles(run.objective()).unwrap_or(u32::MAX)
}
