//! The lower bounds that need no search. `docs/design/` states each formula.

pub(crate) mod block;
mod jackson;
pub(crate) mod streams;

use super::graph;
use super::problem::Problem;

/// The problem must be valid.
pub(crate) fn formula(problem: &Problem) -> u32 {
    match &problem.block {
        Some(found) => {
            let graph = graph::block::Graph::new(problem, found);
            block::formula(&graph, &block::heads(&graph)).cycles
        }
        None => streams::formula(&graph::streams::Graph::new(problem)),
    }
}
