//! The pruning rules and heuristics that `--without` can switch off.

/// Every engine but `exhaustive` drops a variant whose formula bound cannot win.
pub(super) const VARIANT_BOUND: &str = "variant-bound";
/// The search drops a split of the groups and the field whose bound cannot win.
pub(super) const FIELD_BOUND: &str = "field-bound";
/// The same, once the input channels are split too.
pub(super) const INPUT_BOUND: &str = "input-bound";
/// The search tries the field's splits in the order of their bounds.
pub(super) const BEST_FIRST: &str = "best-first";
/// The integer model leaves out a field split that another on the same tiles matches in every way.
pub(super) const FIELD_DOMINANCE: &str = "field-dominance";
/// The integer model leaves out an option whose own bound cannot win.
pub(super) const OPTION_BOUND: &str = "option-bound";

pub(crate) const ALL: [&str; 6] =
    [VARIANT_BOUND, FIELD_BOUND, INPUT_BOUND, BEST_FIRST, FIELD_DOMINANCE, OPTION_BOUND];
