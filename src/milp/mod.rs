//! Integer models, and the one way that they reach HiGHS.
//!
//! The gap is zero, the start is verified, the time limit is kept from outside the solver, and
//! a bound that contradicts a known solution is retried and then dropped. Engines take only the
//! discrete decisions from a solution, and rebuild the plan for the checker.

mod export;
mod highs;
mod model;
mod solve;
#[cfg(test)]
mod tests;

pub use export::ModelFormat;
pub(crate) use model::{Column, Model};
pub(crate) use solve::{Answer, Settings, Solution, Verdict};
