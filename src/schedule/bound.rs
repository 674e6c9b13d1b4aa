//! The lower bounds that need no search. `docs/design/schedule.md` states each formula.

pub(crate) mod streams;

use super::graph::streams::Graph;
use super::problem::Problem;

/// The problem must be valid.
pub(crate) fn formula(problem: &Problem) -> u32 {
    streams::formula(&Graph::new(problem))
}
