//! The engines for a block or loop, which work on its dependence graph.

mod auto;
mod context;
mod exhaustive;
mod greedy;
mod milp;
mod search;
mod stalls;
mod swap;
mod timer;

use context::Context;

use crate::driver::run::Run;
use crate::milp::Model;
use crate::schedule::model::block::Block;
use crate::schedule::problem::Problem;
use crate::{Engine, Error};

/// One part of an engine.
type Stage = fn(&Run<Problem>, &Context) -> Result<(), Error>;

pub(super) fn run(run: &Run<Problem>, block: &Block, engine: Engine) -> Result<(), Error> {
    let stages: &[Stage] = match engine {
        Engine::Milp => &[greedy::run_all, milp::improve_start, milp::run],
        Engine::Exhaustive => &[greedy::report, exhaustive::run],
        Engine::Swap => &[greedy::run_all, swap::run],
        Engine::Search => &[greedy::run_all, search::run],
        Engine::Greedy => &[greedy::run],
        _ => &[greedy::run_all, auto::run],
    };
    let context = Context::new(run, block);
    stages.iter().try_for_each(|stage| stage(run, &context))?;
    let stalls = run.best().map(|plan| stalls::of_plan(run.problem(), block, &plan));
    run.details(|details| details.stalls = stalls.unwrap_or_default());
    Ok(())
}

pub(super) fn integer_model(run: &Run<Problem>, block: &Block) -> Result<Model, Error> {
    let context = Context::new(run, block);
    greedy::run_all(run, &context)?;
    milp::improve_start(run, &context)?;
    milp::whole_model(run, &context)
}
