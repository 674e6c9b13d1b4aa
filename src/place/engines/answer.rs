//! What a search for a plan within a capacity returns, and when it restarts.

use crate::place::model::instance::Packing;

pub(crate) enum Answer {
    Fits(Packing),
    /// These items alone do not fit.
    Refuted(Vec<usize>),
    /// The search has ended without a plan, but it does not cover every plan.
    Exhausted,
    /// The budget is spent. The search can go on later.
    Paused,
}

/// The length of each descent between restarts: 1, 1, 2, 1, 1, 2, 4, ... from index 0. It has no
/// limit, so restarts keep a search complete.
pub(super) fn luby(index: u64) -> u64 {
    let length = (index + 2).next_power_of_two();
    if index + 2 == length { length / 2 } else { luby(index + 1 - length / 2) }
}
