//! The call that replaces Vela's search allocator.

use super::problem::{Buffer, Problem};
use crate::driver::planner;
use crate::{Error, Options};

/// What [`allocate`] returns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// One for each triple. They have passed the checker.
    pub addresses: Vec<u64>,
    /// The greatest address plus size. It is above the available size if no plan within that was found.
    pub peak: u64,
    /// No plan has a lower peak.
    pub lower_bound: u64,
}

/// Places buffers given as Vela's flat list of (start, end, size), where `end` is the last live time.
///
/// The search stops at the first plan within `available_size`. If there is none, as with a size of 0,
/// it returns the lowest plan that it finds.
///
/// ```
/// let triples = [0, 1, 40, 1, 2, 48, 2, 3, 40];
/// let allocation = tileplan::place::allocate(&triples, 0, &tileplan::Options::default())?;
/// assert_eq!((allocation.addresses, allocation.peak), (vec![48, 0, 48], 88));
/// # Ok::<(), tileplan::Error>(())
/// ```
///
/// # Errors
/// If the length is not a multiple of three, or an end is before its start.
pub fn allocate(triples: &[u32], available_size: u64, options: &Options) -> Result<Allocation, Error> {
    let (triples, rest) = triples.as_chunks::<3>();
    if !rest.is_empty() {
        return Err(Error::input("the length of the list of (start, end, size) is not a multiple of 3"));
    }
    let buffers = triples.iter().enumerate();
    let buffers = buffers.map(|(index, &[start, end, size])| {
        Buffer::new(index, start.into()..i64::from(end) + 1, size.into())
    });
    let outcome = planner::solve(Problem { enough: available_size, ..Problem::new(buffers) }, options)?;
    match (outcome.plan, outcome.metrics, outcome.summary.lower_bound.and_then(crate::Cost::as_u64)) {
        (Some(plan), Some(metrics), Some(lower_bound)) => {
            Ok(Allocation { addresses: plan.offsets, peak: metrics.peak, lower_bound })
        }
        _ => Err(Error::solver(outcome.summary.notes.join("; "))),
    }
}
