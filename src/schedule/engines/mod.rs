//! The engines, and what those for streams and for a block share.

mod block;
mod gap;
pub(crate) mod streams;
pub(crate) mod switches;
mod time_indexed;

use super::problem::Problem;
use crate::driver::run::Run;
use crate::milp::Model;
use crate::{Engine, Error};

pub(crate) fn run(run: &Run<Problem>, engine: Engine) -> Result<(), Error> {
    match &run.problem().block {
        Some(found) => block::run(run, found, engine)?,
        None => streams::run(run, engine)?,
    }
    let (bound, metrics) = (u64::from(gap::gap(run).start), run.best_metrics());
    run.details(|details| {
        details.cycles_proved = metrics.as_ref().is_some_and(|metrics| metrics.cycles == bound);
        details.strict_cycles_proved = metrics.is_some_and(|metrics| metrics.strict_cycles == bound);
    });
    Ok(())
}

pub(crate) fn integer_model(run: &Run<Problem>) -> Result<Model, Error> {
    match &run.problem().block {
        Some(found) => block::integer_model(run, found),
        None => streams::integer_model(run),
    }
}
