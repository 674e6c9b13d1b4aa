//! Every tolerance on real numbers, each with its reason.

/// How far apart, relatively, two real costs may be and still count as equal. A bound that is this
/// close to the objective proves it.
pub(crate) const REAL_COST: f64 = 1e-6;

/// Stored figures are printed in full, so they may differ from the checker's only by the order of
/// arithmetic.
pub(crate) const STORED_FIGURE: f64 = 1e-9;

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

/// Those of `map`. They are relative, but for the last.
pub(crate) mod map {
    /// Costs that differ by less are ties. It is far above the rounding of a sum over 24 links, and far
    /// below the 1e-6 within which a bound proves a real objective.
    pub(crate) const TIE: f64 = 1e-11;

    /// A formula's bound is lowered by this, since the cost model adds the same terms in another order.
    pub(crate) const SUM_ORDER: f64 = 1e-12;

    /// A memory may be overfilled by this: the rounding of a sum of three fractional footprints.
    pub(crate) const CAPACITY: f64 = 8.0 * f64::EPSILON;

    /// A bound on a Lagrangian cost is lowered by this, which covers [`TIE`] in both of its terms.
    pub(crate) const LAGRANGIAN: f64 = 1e-10;

    /// How far HiGHS's feasibility tolerance can move its bound on a real objective scaled to 10^6.
    pub(crate) const HIGHS_BOUND: f64 = 1e-10;

    /// A cutoff lies this far above the cost that it must let through, so that ties are kept.
    pub(crate) const CUTOFF: f64 = 1e-9;

    /// A row of real numbers is loosened by this before HiGHS sees it, so that a plan that fills a
    /// memory to the last bit is not on the edge of the model. The checker refuses what that lets in.
    pub(crate) const LOOSE_ROW: f64 = 1e-7;

    /// Coefficients below this, in absolute terms, are left out, which only loosens a row or lowers a cost.
    pub(crate) const NEGLIGIBLE_COEFFICIENT: f64 = 1e-6;
}

/// Those of `plan`.
pub(crate) mod plan {
    /// Latencies can be fractions, whose sum depends in its last digits on the order of adding. A sum
    /// that is above the deadline by no more than this share meets it.
    pub(crate) const DEADLINE: f64 = 1e-12;

    /// Two sums of the same costs, added in another order, differ by less than this share. A bound that
    /// is a difference of such sums is lowered by it.
    pub(crate) const SUM_ROUNDING: f64 = 1e-11;

    /// The choice under a deadline looks only for plans that are better by this share. It is a tenth of
    /// the gap within which a bound proves a plan, and spares the search the many that nearly tie.
    pub(crate) const CHOICE_GAP: f64 = 1e-7;

    /// HiGHS would drop a coefficient below this many cycles from the deadline's row. Leaving it out
    /// ourselves only relaxes the model.
    pub(crate) const LEAST_CYCLES: f64 = 1e-6;

    /// How far HiGHS may leave a column from a whole number. The experiment in `docs/design/plan.md` found
    /// no false bound with it.
    pub(crate) const HIGHS_INTEGRALITY: f64 = 1e-7;

    /// `map` proves a front's level to within less than this share, for its own ties and rounding. A front
    /// that is known so far is not searched again.
    pub(crate) const FRONT_LEVEL: f64 = 1e-9;
}

/// Those of `place`.
pub(crate) mod place {
    /// How far HiGHS may leave a binary or a row of an arena's model, or of a pool model with small
    /// numbers. It gave fewer false bounds than 1e-9 and 1e-6 did.
    pub(crate) const PLACE_FEASIBILITY: f64 = 1e-7;

    /// The same for a pool model whose bound does not count. With weights of 10^7 and more that differ by
    /// a few units, HiGHS was seen to hang at 1e-7.
    pub(crate) const LARGE_POOLS_FEASIBILITY: f64 = 1e-9;
}

/// Those of `partition`.
pub(crate) mod partition {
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
}

/// Those of `critical-path`.
pub(crate) mod critical_path {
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
}
