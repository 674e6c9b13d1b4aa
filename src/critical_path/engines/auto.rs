//! Short annealing, short exact search and the relaxation, then annealing to its end, then exact search.
//!
//! Small factors are proved in the opening, and large ones leave the rest of the time to annealing.
//! HiGHS has no part: the native search proves in milliseconds what takes it seconds. Stages end by
//! work, so that a proof repeats exactly.

use super::open::OpenScenarios;
use super::search::{OPENING_NODES, OPENING_SHARE, RELAXATION_SHARE};
use super::swap::{LAST_MOVES_PER_BLOCK, SuccessiveHalving};
use super::{cyclic, relaxation, search};
use crate::Error;
use crate::critical_path::model::choices::Layout;
use crate::critical_path::problem::Problem;
use crate::driver::run::Run;

/// Annealing's moves for each block before the first exact search, and before the second.
const OPENING_MOVES_PER_BLOCK: [u64; 2] = [20, 2_000];
const SECOND_OPENING_NODES: u64 = 6_000_000;
/// On more supernodes than this, the exact search does not catch up with the relaxation.
const MOST_SUPERNODES_TO_PROVE: usize = 100;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    if run.problem().layout == Layout::Cyclic {
        return cyclic::enumerate(run);
    }
    let mut open = OpenScenarios::new(run)?;
    if !run.should_go_on() {
        return Ok(());
    }
    let mut halving = SuccessiveHalving::new(run, &open)?;
    let opening = |nodes: u64| run.with_budget(run.budget().part(OPENING_SHARE).with_work_cap(nodes));
    halving.advance(run, OPENING_MOVES_PER_BLOCK[0]);
    search::raise_bounds(&opening(OPENING_NODES), &mut open);
    let findings = relaxation::raise_bounds(&run.with_budget(run.budget().part(RELAXATION_SHARE)), &mut open);
    for (scenario, owners) in findings.layouts {
        halving.admit(scenario, owners);
    }
    if !findings.has_gained || run.problem().graph()?.lead_count() <= MOST_SUPERNODES_TO_PROVE {
        halving.advance(run, OPENING_MOVES_PER_BLOCK[1]);
        search::raise_bounds(&opening(SECOND_OPENING_NODES), &mut open);
    }
    halving.advance(run, LAST_MOVES_PER_BLOCK);
    search::raise_bounds(run, &mut open);
    Ok(())
}
