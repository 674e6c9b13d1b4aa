//! The default engine.

use super::{Problem, arena, greedy};
use crate::Error;
use crate::run::Run;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let buffers = &run.problem().buffers;
    arena::solve(run, |stretch, goal, budget| greedy::best(stretch, buffers, goal, budget), |_| Ok(()))
}
