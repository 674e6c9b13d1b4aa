//! The tolerances on real numbers, each with its reason. Only the integer model has any.

/// An option's bound is lowered by this share, far above the error of multiplying and adding a few doubles.
pub(crate) const PRODUCT_ROUNDING: f64 = 1e-12;

/// HiGHS's dual bound is lowered by this share of the scale, well above its tolerances.
pub(crate) const BOUND_SLACK: f64 = 1e-5;

/// A cap on a figure is raised by this share of the scale, so that no wanted plan lies within HiGHS's
/// tolerances of it. A plan that this lets in is costed exactly, and forbidden.
pub(crate) const CAP_SLACK: f64 = 1e-5;

/// Lowering a logarithm is safe, and HiGHS would drop a coefficient much closer to zero.
pub(crate) const LEAST_LOGARITHM_STEP: f64 = 1e-7;

/// Tangents at logarithms this close are one row.
pub(crate) const SAME_TANGENT: f64 = 1e-6;

/// How far HiGHS may leave a binary or a row. `docs/design/partition.md` has the experiment.
pub(crate) const HIGHS_FEASIBILITY: f64 = 1e-7;
