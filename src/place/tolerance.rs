//! Tolerances on real numbers in `place`, each with its reason.

/// How far HiGHS may leave a binary or a row of an arena's model, or of a pool model with small
/// numbers. It gave fewer false bounds than 1e-9 and 1e-6 did.
pub(super) const PLACE_FEASIBILITY: f64 = 1e-7;

/// The same for a pool model whose bound does not count. With weights of 10^7 and more that differ by
/// a few units, HiGHS was seen to hang at 1e-7.
pub(super) const LARGE_POOLS_FEASIBILITY: f64 = 1e-9;
