//! Several memories: each buffer gets a pool and an offset, for the fewest transfer cycles.
//!
//! The cycles depend only on the pools chosen. So these are chosen under the loads alone, which
//! gives a bound, and the packer then decides whether each pool's buffers really fit.

mod anneal;
mod assigner;
mod dynamic;
mod enumerate;
pub(crate) mod formula;
mod greedy;
mod local;
mod milp;
mod packer;
mod prices;
mod relaxation;
pub(crate) mod solve;
pub(super) mod switches;
pub(crate) mod whole_model;
