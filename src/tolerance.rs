//! Every tolerance on real numbers, each with its reason.

/// How far apart, relatively, two real costs may be and still count as equal. A bound that is this
/// close to the objective proves it.
pub(crate) const REAL_COST: f64 = 1e-6;

/// Stored figures are printed in full, so they may differ from the checker's only by the order of
/// arithmetic.
pub(crate) const STORED_FIGURE: f64 = 1e-9;

// HiGHS

/// How far HiGHS may leave a binary or a row, unless a model sets its own. A big-M row leaks M times
/// this, so at HiGHS's default of 1e-6 rounded solutions often break their constraints.
pub(crate) const HIGHS_FEASIBILITY: f64 = 1e-9;

/// Taken off HiGHS's bound before it is rounded up. HiGHS returns 216.0000000000001 for 216, so a bare
/// ceiling would be a false bound.
pub(crate) const HIGHS_BOUND_ABSOLUTE: f64 = 1e-6;
/// The same for large bounds, whose error grows with them.
pub(crate) const HIGHS_BOUND_RELATIVE: f64 = 1e-9;

/// How far a start solution may break a row. It is what HiGHS allows a linear row by default.
pub(crate) const START_ABSOLUTE: f64 = 1e-7;
/// The same as a share of the row's terms, for the rounding of their sum.
pub(crate) const START_RELATIVE: f64 = 1e-13;

// map

// plan

// critical-path
