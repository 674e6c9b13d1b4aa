//! The pruning rules and heuristics that `--without` can switch off.

/// A layer with less room inherits the bound of the same layer with more, and any plan of it that fits.
pub(super) const LARGER_ROOM: &str = "larger-room";
/// Only the layers on the path of least bound are solved.
pub(super) const LAZY_LAYERS: &str = "lazy-layers";
/// Once a deadline binds none of the known plans, the least energy without it is solved, which is far
/// cheaper than fronts at a multiplier of 0.
pub(super) const LEAST_ENERGY: &str = "least-energy";
/// After the fastest plan, a short search for one that takes 1% longer and much less energy.
pub(super) const SLACK_HINT: &str = "slack-hint";

pub(in crate::plan) const ALL: [&str; 4] = [LARGER_ROOM, LAZY_LAYERS, LEAST_ENERGY, SLACK_HINT];
