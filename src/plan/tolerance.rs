//! The tolerances of `plan` on real numbers, each with its reason.

/// Latencies can be fractions, whose sum depends in its last digits on the order of adding. A sum
/// that is above the deadline by no more than this share meets it.
pub(super) const DEADLINE: f64 = 1e-12;

/// Two sums of the same costs, added in another order, differ by less than this share. A bound that
/// is a difference of such sums is lowered by it.
pub(super) const SUM_ROUNDING: f64 = 1e-11;

/// The choice under a deadline looks only for plans that are better by this share. It is a tenth of
/// the gap within which a bound proves a plan, and spares the search the many that nearly tie.
pub(super) const CHOICE_GAP: f64 = 1e-7;

/// HiGHS would drop a coefficient below this many cycles from the deadline's row. Leaving it out
/// ourselves only relaxes the model.
pub(super) const LEAST_CYCLES: f64 = 1e-6;

/// How far HiGHS may leave a column from a whole number. The experiment in `docs/design/plan.md` found
/// no false bound with it.
pub(super) const HIGHS_INTEGRALITY: f64 = 1e-7;

/// `map` proves a front's level to within less than this share, for its own ties and rounding. A front
/// that is known so far is not searched again.
pub(super) const FRONT_LEVEL: f64 = 1e-9;
