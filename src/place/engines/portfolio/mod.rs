//! The engines `auto` and `search` for one arena: greedy plans, and then several strategies on the
//! component that sets the peak. They take turns of equal work, so a run repeats exactly.

mod blocks;
mod coarse;
mod cores;
mod descent;
mod insertion;
mod repack;
mod repair;
mod reweigh;
pub(crate) mod rounds;
mod strategy;
pub(super) mod table;
