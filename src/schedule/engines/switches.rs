//! The pruning rules and heuristics that `--without` switches off. `docs/design/` says why
//! each rule is sound.

/// Drop a partial schedule if another of the same instructions is nowhere later.
pub(crate) const DOMINANCE: &str = "dominance";
/// Do not wait for an instruction while another could issue and be over first.
pub(crate) const NO_IDLING: &str = "no-idling";
/// In a block, drop a partial schedule whose most urgent instructions no longer fit.
pub(crate) const DEADLINES: &str = "deadlines";
/// Of equal streams, the first starts first.
pub(crate) const SYMMETRY: &str = "symmetry";
/// Bound long streams by solving smaller problems exactly.
pub(crate) const RELAXATIONS: &str = "relaxations";
/// Beside the exact pass, run beams that keep few labels for each set of issued instructions.
pub(crate) const SPREAD_BEAMS: &str = "spread-beams";
/// Under `auto`, hand a small model that stays open to HiGHS.
pub(crate) const MILP_TURN: &str = "milp-turn";

pub(crate) const ALL: [&str; 7] =
    [DOMINANCE, NO_IDLING, DEADLINES, SYMMETRY, RELAXATIONS, SPREAD_BEAMS, MILP_TURN];
