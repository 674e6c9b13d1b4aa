//! The engines, and what only they need. `docs/design/map-search.md` says why each rule is sound.

mod allocate;
mod chain;
pub(super) mod evaluate;
pub(super) mod exhaustive;
pub(super) mod front;
mod goal;
mod graph;
pub(super) mod loma;
pub(super) mod milp;
mod orders;
mod queue;
mod relaxation;
pub(super) mod search;
mod space;
pub(super) mod start;
pub(super) mod swap;
pub(super) mod switches;
pub(super) mod whole_front;
