//! Every tolerance on real numbers, each with its reason.

/// How far apart, relatively, two real costs may be and still count as equal. A bound that is this
/// close to the objective proves it.
pub(crate) const REAL_COST: f64 = 1e-6;

/// Stored figures are printed in full, so they may differ from the checker's only by the order of
/// arithmetic.
pub(crate) const STORED_FIGURE: f64 = 1e-9;

// HiGHS

// map

// plan

// critical-path
