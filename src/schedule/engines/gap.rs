//! What a run has left to prove, in whole cycles.

use std::ops::Range;

use crate::Cost;
use crate::driver::run::Run;
use crate::schedule::problem::Problem;

/// From the lower bound to the best plan's cycles.
pub(crate) fn gap(run: &Run<Problem>) -> Range<u32> {
    let cycles = |cost: Option<Cost>| cost.and_then(Cost::as_u64).and_then(|cycles| cycles.try_into().ok());
    cycles(run.lower_bound()).unwrap_or(0)..cycles(run.objective()).unwrap_or(u32::MAX)
}
