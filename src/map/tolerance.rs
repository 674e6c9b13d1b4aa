//! The tolerances of `map`, each with its reason. They are relative, but for the last.

/// Costs that differ by less are ties. It is far above the rounding of a sum over 24 links, and far
/// below the 1e-6 within which a bound proves a real objective.
pub(super) const TIE: f64 = 1e-11;

/// A formula's bound is lowered by this, since the cost model adds the same terms in another order.
pub(super) const SUM_ORDER: f64 = 1e-12;

/// A memory may be overfilled by this: the rounding of a sum of three fractional footprints.
pub(super) const CAPACITY: f64 = 8.0 * f64::EPSILON;

/// A bound on a Lagrangian cost is lowered by this, which covers [`TIE`] in both of its terms.
pub(super) const LAGRANGIAN: f64 = 1e-10;

/// How far HiGHS's feasibility tolerance can move its bound on a real objective scaled to 10^6.
pub(super) const HIGHS_BOUND: f64 = 1e-10;

/// A cutoff lies this far above the cost that it must let through, so that ties are kept.
pub(super) const CUTOFF: f64 = 1e-9;

/// A row of real numbers is loosened by this before HiGHS sees it, so that a plan that fills a
/// memory to the last bit is not on the edge of the model. The checker refuses what that lets in.
pub(super) const LOOSE_ROW: f64 = 1e-7;

/// Coefficients below this, in absolute terms, are left out, which only loosens a row or lowers a cost.
pub(super) const NEGLIGIBLE_COEFFICIENT: f64 = 1e-6;
