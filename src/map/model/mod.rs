//! The definitions: the search space and the cost model, which the checker and the engines share.
//!
//! An operand with n memories has n *links*: link a joins memory a, its upper end, to memory a - 1,
//! or to the multipliers. *Level* a is the slice of the loop order that memory a holds. Sizes are
//! bits, and loops are listed innermost first. `docs/design/map-model.md` states the model in full.

pub(super) mod buffered;
pub(super) mod factors;
mod fraction;
pub(super) mod link;
pub(super) mod nest;
pub(super) mod pins;
pub(super) mod plain;
pub(super) mod replay;
pub(super) mod shape;
pub(super) mod spatial;
pub(super) mod tile;
pub(super) mod tiling;
pub(super) mod unrolling;
pub(super) mod variant;
pub(super) mod zigzag;
