//! The tolerances on real numbers, each with its reason.

/// A layout must gain this share of the time to count as better, and closer block-cyclic choices are
/// tied. It is far above the rounding of sums, and far below the tolerance of "optimal".
pub(crate) const LEAST_GAIN: f64 = 1e-9;

/// In annealing, a change below this share of the mean block's time is rounding.
pub(crate) const ANNEALING_NOISE: f64 = 1e-9;

/// A running sum of powers that has fallen to this share of its highest value is mostly rounding, and
/// is summed afresh.
pub(crate) const CANCELLED_SUM: f64 = 1e-9;

/// How far, relatively, a running total may drift from one worked out afresh before a test fails.
pub(crate) const RUNNING_TOTAL_DRIFT: f64 = 1e-4;

/// HiGHS takes no smaller coefficient. Leaving out a shorter time only weakens the bound.
pub(crate) const LEAST_COEFFICIENT: f64 = 2e-9;

/// How far HiGHS may leave a binary or a row. `docs/design/critical-path.md` has the experiment.
pub(crate) const HIGHS_FEASIBILITY: f64 = 1e-9;

/// The relaxation's bound is a difference of sums, and is lowered by this share of the largest that they
/// can be: far more than their rounding.
pub(crate) const RELAXATION_ROUNDING: f64 = 1e-10;
