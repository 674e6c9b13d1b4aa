//! The parts of the engines for several memories that can be switched off.

/// Lagrangian prices, as a bound and to prune the dynamic programme.
pub(super) const PRICES: &str = "prices";
/// Dropping buffers from a set that does not fit, for a stronger cut.
pub(super) const CUT_SHRINKING: &str = "cut-shrinking";
pub(super) const LOCAL_SEARCH: &str = "local-search";
pub(super) const ANNEALING: &str = "annealing";

pub(crate) const NAMES: [&str; 4] = [PRICES, CUT_SHRINKING, LOCAL_SEARCH, ANNEALING];
