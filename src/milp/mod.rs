//! Integer models, and the one way that they reach HiGHS.
//!
//! The gap is zero, the start is verified, the time limit is kept from outside the solver, and
//! a bound that contradicts a known solution is retried and then dropped. A bound or `Infeasible`
//! counts only for a model in the range where experiment found them true. Engines take only the
//! discrete decisions from a solution, and rebuild the plan for the checker.

mod export;
mod highs;
mod left_behind;
mod model;
mod settings;
mod solve;
#[cfg(test)]
mod tests;

pub use export::ModelFormat;
pub(crate) use highs::Verdict;
pub(crate) use left_behind::wait_for_left_behind;
pub(crate) use model::{Column, Model};
pub(crate) use settings::{Settings, Solution};
pub(crate) use solve::Answer;
