//! Short annealing and short exact search in turn, then annealing to its end, then exact search.
//!
//! Small factors are proved in the opening, and large ones leave the rest of the time to annealing.
//! HiGHS has no part: the native search proves in milliseconds what takes it seconds. Stages end by
//! work, so that a proof repeats exactly.

use super::field::Field;
use super::swap::{LAST_MOVES_PER_BLOCK, Race};
use super::{Layout, Problem, cyclic, search};
use crate::Error;
use crate::driver::run::Run;

/// Annealing's moves for each block, and then the exact search's nodes.
const OPENING: [(u64, u64); 2] = [(20, 1_000_000), (2_000, 6_000_000)];
/// The most that a search of the opening takes of the time or work left.
const OPENING_SHARE: f64 = 0.15;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    if run.problem().layout == Layout::Cyclic {
        return cyclic::enumerate(run);
    }
    let mut field = Field::open(run)?;
    if !run.should_go_on() {
        return Ok(());
    }
    let mut race = Race::new(run, &field)?;
    for (moves_per_block, nodes) in OPENING {
        race.advance(run, moves_per_block);
        search::raise_bounds(
            &run.with_budget(run.budget().part(OPENING_SHARE).with_work_cap(nodes)),
            &mut field,
        );
    }
    race.advance(run, LAST_MOVES_PER_BLOCK);
    search::raise_bounds(run, &mut field);
    Ok(())
}
