//! A path, and one point of each layer's front on it, for the least energy within a deadline.
//!
//! With a single path this is a multiple-choice knapsack, and with a single point for each layer a
//! shortest path under a resource limit.

pub(super) mod labels;
pub(super) mod milp;
mod problem;
#[cfg(test)]
mod tests;

pub(super) use problem::{Choice, Picked};
