//! The pruning rules and heuristics that `--without` can switch off.

/// `auto` and `search` branch on the owners.
pub(super) const TREE_SEARCH: &str = "tree-search";
/// The search starts each stage from its formula bound, not from zero.
pub(super) const STAGE_BOUND: &str = "stage-bound";
/// The search charges a column for the broadcasts that its decided rows force.
pub(super) const BROADCAST_LOOKAHEAD: &str = "broadcast-lookahead";
/// `auto` and `search` raise the bound of a layout on a grid by the Lagrangian relaxation.
pub(super) const RELAXATION: &str = "relaxation";
/// Annealing also starts from subtrees dealt out to ranks.
pub(super) const SUBTREE_STARTS: &str = "subtree-starts";
/// Annealing moves whole subtrees.
pub(super) const SUBTREE_MOVES: &str = "subtree-moves";
/// Annealing first replaces each level's maximum by a norm.
pub(super) const SMOOTHING: &str = "smoothing";
/// Annealing favours the busy ranks of the stages that are furthest from their bound.
pub(super) const FOCUS: &str = "focus";

pub(crate) const ALL: [&str; 8] = [
    TREE_SEARCH,
    RELAXATION,
    STAGE_BOUND,
    BROADCAST_LOOKAHEAD,
    SUBTREE_STARTS,
    SUBTREE_MOVES,
    SMOOTHING,
    FOCUS,
];
