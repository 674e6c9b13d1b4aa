//! Everything that proposes plans or proves bounds. `docs/design/place.md` and `pools.md` explain the proofs.

mod answer;
pub(super) mod arena;
mod chains;
mod exact;
pub(super) mod exhaustive;
mod first_fit;
mod greedy;
pub(super) mod milp;
mod pair_search;
pub(super) mod pools;
pub(super) mod portfolio;
mod precedences;
mod skyline;
mod steps;
pub(super) mod swap;
pub(super) mod switches;
mod valley;
mod waiting;
