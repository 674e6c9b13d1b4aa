//! Short annealing and short exact search in turn, then annealing to its end, then exact search.
//!
//! Small factors are proved in the opening, and large ones leave the rest of the time to annealing.
//! HiGHS has no part: the native search proves in milliseconds what takes it seconds. Stages end by
//! work, so that a proof repeats exactly.

use super::open::OpenScenarios;
use super::swap::{LAST_MOVES_PER_BLOCK, SuccessiveHalving};
use super::{cyclic, search};
use crate::Error;
use crate::critical_path::model::choices::Layout;
use crate::critical_path::problem::Problem;
use crate::driver::run::Run;

/// Annealing's moves for each block, and then the exact search's nodes.
const OPENING: [(u64, u64); 2] = [(20, 1_000_000), (2_000, 6_000_000)];
/// The most that a search of the opening takes of the time or work left.
const OPENING_SHARE: f64 = 0.15;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    if run.problem().layout == Layout::Cyclic {
        return cyclic::enumerate(run);
    }
    let mut open = OpenScenarios::new(run)?;
    if !run.should_go_on() {
        return Ok(());
    }
    let mut halving = SuccessiveHalving::new(run, &open)?;
    for (moves_per_block, nodes) in OPENING {
        halving.advance(run, moves_per_block);
        search::raise_bounds(
            &run.with_budget(run.budget().part(OPENING_SHARE).with_work_cap(nodes)),
            &mut open,
        );
    }
    halving.advance(run, LAST_MOVES_PER_BLOCK);
    search::raise_bounds(run, &mut open);
    Ok(())
}
