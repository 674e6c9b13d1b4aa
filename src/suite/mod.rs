//! The records of a suite's runs, and what they add up to.

mod record;
mod tally;

pub(crate) use record::{Claim, Ending, Record, RunId};
pub(crate) use tally::{EngineTally, Tally};
