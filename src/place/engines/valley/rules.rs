//! The rules of the valley search that can be switched off. It stays complete without any of them.

use crate::budget::Budget;

#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// Tests a section at every level, and not only at its floor.
    pub(super) stacking: bool,
    /// Skips the other branches of a node that took no part in a failure.
    pub(super) backjumping: bool,
    /// Keeps the reason why a node failed.
    pub(super) nogoods: bool,
    /// Places identical items in one order only.
    pub(super) symmetry: bool,
    /// Branches first where sections have failed most.
    pub(super) failure_weights: bool,
    pub(super) restarts: bool,
}

impl Rules {
    /// In the order of the fields.
    pub(crate) const NAMES: [&str; 6] =
        ["stacking", "backjumping", "nogoods", "symmetry", "failure-weights", "restarts"];

    pub(super) fn of(budget: &Budget) -> Self {
        let [stacking, backjumping, nogoods, symmetry, failure_weights, restarts] =
            Self::NAMES.map(|name| budget.is_on(name));
        Self { stacking, backjumping, nogoods, symmetry, failure_weights, restarts }
    }
}
