//! The parts of the engines for several memories that can be switched off.

/// Lagrangian prices, as a bound and to prune the dynamic programme.
pub(super) const PRICES: &str = "prices";
pub(super) const LOCAL_SEARCH: &str = "local-search";
pub(super) const ANNEALING: &str = "annealing";

pub(crate) const NAMES: [&str; 3] = [PRICES, LOCAL_SEARCH, ANNEALING];
