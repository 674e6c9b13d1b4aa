//! `auto`: the swap search and the native search in turns of growing effort, with one turn for HiGHS
//! on a small model.

use super::context::Context;
use super::{milp, search, swap};
use crate::Error;
use crate::driver::run::Run;
use crate::schedule::engines::switches;
use crate::schedule::problem::Problem;

/// HiGHS gets its turn in this round, by which the search has settled nearly all that it can.
const MILP_ROUND: u64 = 9;
const MOST_BINARIES: u64 = 3_000;
const MILP_SHARE: f64 = 0.5;

pub(super) fn run(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    let (mut round, mut sweeps, mut work) = (0, swap::FIRST_SWEEPS, search::FIRST_WORK);
    while run.should_go_on() {
        swap::anneal_best(run, context, round, sweeps);
        search::narrow_gap(run, context, work);
        let is_milp_turn =
            round == MILP_ROUND && run.budget().is_on(switches::MILP_TURN) && run.should_go_on();
        if is_milp_turn && milp::binary_count(run, context) <= MOST_BINARIES {
            milp::run(&run.with_budget(run.budget().part(MILP_SHARE)), context)?;
        }
        (round, sweeps, work) = (round + 1, swap::MOST_SWEEPS.min(2 * sweeps), work.saturating_mul(2));
    }
    Ok(())
}
