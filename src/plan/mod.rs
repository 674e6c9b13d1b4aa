//! A whole network on one accelerator: each layer's mapping, what stays on chip between the layers, the
//! execution order and the arena.
//!
//! This module composes [`map`] and [`place`](crate::place). Layers run one after another, or
//! in groups band by band, and each is a `map` problem on the hardware that the plan leaves to it.
//!
//! ```
//! use tileplan::map::{Hardware, Mapping};
//! use tileplan::plan::{self, Problem};
//! use tileplan::workload::{Settings, Workload};
//! use tileplan::{Options, Status};
//!
//! let network = Workload::read("transformer-block", &Settings::default())?;
//! let problem = Problem::new(&network, &Hardware::read("systolic")?, Some(&Mapping::default()))?;
//! let outcome = plan::solve(problem, &Options::default())?;
//! assert_eq!(outcome.arena.summary.status, Status::Optimal);
//! let metrics = outcome.metrics.unwrap();
//! assert!(metrics.critical_path_latency < metrics.latency);
//! # Ok::<(), tileplan::Error>(())
//! ```

pub(crate) mod activations;
mod bound;
mod check;
mod engines;
mod metrics;
mod model;
mod notes;
mod outcome;
mod problem;
pub(crate) mod stored;

pub use metrics::{Limit, MemoryFit, Metrics, OperatorCosts};
pub use outcome::{Details, Outcome, Point};
pub use problem::{Fuse, Group, Kept, Network, Operators, Plan, Problem, WholePlan};

use self::model::dataflow::Dataflow;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::{self, EngineFn, Solver};
use crate::driver::run::Run;
use crate::{Checked, Engine, Error, Options, Planner, Status, Violation, map, milp};

/// Orders the operators, chooses what stays on chip, maps every layer and places the tensors.
///
/// # Errors
/// If the problem is malformed or past a limit, or there is no such engine.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome, Error> {
    solve_within(&problem, options.engine, &Budget::new(options))
}

pub(crate) fn solve_within(problem: &Problem, engine: Engine, budget: &Budget) -> Result<Outcome, Error> {
    let crate::Outcome { mut summary, metrics, mut details, problem: mut network, .. } =
        planner::solve_within(problem.network()?, engine, budget)?;
    let parts = details.parts.take().ok_or_else(|| Error::solver("the engine has left no layers"))?;
    network.max_latency = network.deadline(details.least_latency);
    if matches!(summary.status, Status::Feasible | Status::Unknown) {
        summary.stopped_by = summary.stopped_by.max(parts.stopped_by);
    }
    let (plan, layers, arena) = (parts.plan, parts.layers, parts.arena);
    let metrics = metrics.or(parts.metrics);
    let mut outcome = Outcome { summary, metrics, details, problem: network, plan, layers, arena };
    outcome.summary.notes = [&problem.notes[..], &notes::of(&outcome), &outcome.summary.notes].concat();
    Ok(outcome)
}

/// Lower bounds on the least latency and on the least energy, without a search. They are infinite if a
/// formula shows that there is no plan.
pub(crate) fn quick_bounds(problem: &Problem, budget: &Budget) -> Result<Point, Error> {
    let network = problem.network()?;
    network.validate()?;
    engines::quick_bounds(&network, budget)
}

/// The model that `--write-model` writes.
pub(crate) fn integer_model(problem: &Problem, budget: &Budget) -> Result<milp::Model, Error> {
    let network = problem.network()?;
    network.validate()?;
    network.integer_model(budget)
}

impl Planner for Network {
    type Plan = WholePlan;
    type Metrics = Metrics;
    type Details = Details;

    const NAME: &'static str = "plan";

    fn validate(&self) -> Result<(), Error> {
        self.validate_parts()?;
        Dataflow::new(&self.graph).map(drop)
    }

    fn check(&self, plan: &WholePlan) -> Result<Checked<Metrics>, Violation> {
        check::check(self, plan)
    }
}

impl Solver for Network {
    /// Those that `map` and `place` share.
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = &[
        (Engine::Auto, |run| engines::run(run, Engine::Auto)),
        (Engine::Milp, |run| engines::run(run, Engine::Milp)),
        (Engine::Exhaustive, |run| engines::run(run, Engine::Exhaustive)),
        (Engine::Swap, |run| engines::run(run, Engine::Swap)),
        (Engine::Search, |run| engines::run(run, Engine::Search)),
    ];

    fn switches() -> Vec<&'static str> {
        engines::switches::ALL.into()
    }

    fn unit(&self) -> &str {
        self.distinct_layers[0].unit()
    }

    /// A conflict is left to the engine, which names the layer or the least latency, and shows the rest.
    fn prepare(run: &Run<Self>) -> Result<(), Error> {
        bound::raise(run, map::Problem::prepare).map(drop)
    }

    fn apply_formulas(run: &Run<Self>) -> Result<(), Error> {
        if let Some(conflict) = bound::raise(run, map::Problem::apply_formulas)? {
            run.prove_infeasible(conflict, Evidence::Formula);
        }
        Ok(())
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        engines::integer_model(self, budget)
    }
}
