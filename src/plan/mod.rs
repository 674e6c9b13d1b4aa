//! A whole network on one accelerator: each layer's mapping, the execution order and the arena.
//!
//! This module composes [`map`] and [`place`](crate::place). Layers run one after
//! another, so the network's objective and bound are the sums of theirs. Under a deadline they are
//! those of one choice among all layers' energy-latency fronts.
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

pub(crate) mod arena;
pub(crate) mod check;
mod choice;
mod dataflow;
mod deadline;
mod fronts;
mod metrics;
mod order;
mod pricing;
mod problem;

use std::time::Instant;

pub use choice::Point;
pub use metrics::{MemoryFit, Metrics};
pub use problem::{Details, Network, Outcome, Plan, Problem};

use self::arena::Arena;
use self::dataflow::Dataflow;
use crate::budget::Budget;
use crate::driver::layers::{Total, solve_layers};
use crate::{Engine, Error, Options, Summary, error, map, milp};

pub(crate) const NAME: &str = "plan";
/// Those that `map` and `place` share. Under a deadline the engine makes the choice among the fronts.
pub(crate) const ENGINES: [Engine; 5] =
    [Engine::Auto, Engine::Milp, Engine::Exhaustive, Engine::Swap, Engine::Search];
/// Of the time, before the layers start. The arena also gets what they leave.
const ARENA_SHARE: f64 = 0.15;

/// Maps every layer, orders the operators and places their tensors.
///
/// # Errors
/// If the problem is malformed or past a limit, or there is no such engine.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome, Error> {
    solve_within(&problem, options.engine, &Budget::new(options))
}

pub(crate) fn solve_within(problem: &Problem, engine: Engine, budget: &Budget) -> Result<Outcome, Error> {
    let started = Instant::now();
    if !ENGINES.contains(&engine) {
        let choices = error::suggestion("", ENGINES.map(|engine| engine.to_string()));
        return Err(Error::usage(format_args!("{NAME} has no engine `{engine}`; {choices}")));
    }
    let flow = Dataflow::new(&problem.graph)?;
    let own_work = || budget.detached(budget.work_left()).with_progress(None);
    let mut arena = Arena::start(&flow, engine, &own_work().part(ARENA_SHARE))?;
    let (layers, details) = match problem.max_latency {
        Some(cycles) => deadline::solve(problem, cycles as f64, engine, budget)?,
        None => (
            solve_layers(problem.layers_for(problem.objective), Total::Sum, engine, budget)?,
            Details::default(),
        ),
    };
    arena.resume(&own_work())?;
    let (order, arena) = arena.finish();

    let figures: Option<Vec<_>> =
        layers.layers.iter().map(|layer| Some((&layer.problem, layer.metrics.as_ref()?))).collect();
    let arena_bytes = arena.metrics.as_ref().map(|metrics| metrics.peak);
    let metrics =
        figures.zip(arena_bytes).map(|(figures, bytes)| Metrics::new(&flow, &order, &figures, bytes));
    let summary = Summary {
        planner: NAME.into(),
        seconds: started.elapsed().as_secs_f64(),
        notes: [&problem.notes[..], &layers.summary.notes].concat(),
        ..layers.summary
    };
    let network = Network { max_latency: problem.max_latency, graph: problem.graph.clone() };
    let plan = Plan { order: order.iter().map(|operator| operator.0).collect() };
    Ok(Outcome { summary, metrics, details, problem: network, plan, layers: layers.layers, arena })
}

/// Under a deadline the choice among the fronts, and otherwise the layers' models side by side.
pub(crate) fn integer_model(problem: &Problem, budget: &Budget) -> Result<milp::Model, Error> {
    let layers = problem.layers_for(problem.objective);
    let Some(cycles) = problem.max_latency else {
        return map::network_model(&layers, budget);
    };
    Ok(choice::integer_model(&fronts::whole(&layers, budget)?, cycles as f64))
}
