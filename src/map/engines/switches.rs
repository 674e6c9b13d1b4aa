//! What `--without` can switch off: the pruning rules of the exact search, and one note. None
//! changes an optimum.

/// Bounds each unrolling, padding and bypass by a formula before its graph is built.
pub(crate) const CASE_FORMULAS: &str = "case-formulas";
/// Bounds their energy by a shortest path that needs no graph.
pub(crate) const ENERGY_RELAXATION: &str = "energy-relaxation";
/// Gives each case a first dive that is long enough to settle most.
pub(crate) const FIRST_DIVE: &str = "first-dive";
/// Drops a path that reaches a node with no sum below those of an earlier one.
pub(crate) const DOMINANCE: &str = "dominance";
/// Drops the arcs on no path of interest between dives.
pub(crate) const ARC_PRUNING: &str = "arc-pruning";
/// Raises the bound by ruling out all below a cutoff, where the graph is far smaller.
pub(crate) const RISING_CUTOFF: &str = "rising-cutoff";
/// Adds the stall that the links placed so far make certain.
pub(crate) const CERTAIN_STALL: &str = "certain-stall";
/// Under the buffered timing, gives the lines behind that stall tables of their own.
pub(crate) const LEARNED_LINES: &str = "learned-lines";
/// Searches only one of two unrollings that mirror each other on a square layer.
pub(crate) const MIRROR_IMAGES: &str = "mirror-images";
/// Looks for a large saving of energy next to the least latency.
pub(crate) const SLACK_HINT: &str = "slack-hint";

pub(crate) const ALL: [&str; 10] = [
    CASE_FORMULAS,
    ENERGY_RELAXATION,
    FIRST_DIVE,
    DOMINANCE,
    ARC_PRUNING,
    RISING_CUTOFF,
    CERTAIN_STALL,
    LEARNED_LINES,
    MIRROR_IMAGES,
    SLACK_HINT,
];
