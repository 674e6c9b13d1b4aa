//! The valley search: a complete depth-first search for a plan within a capacity.
//!
//! Each unplaced item has a lowest offset, and each section a floor, the least of those. A node
//! picks a section in a valley of the floors and branches on the item that sits on its floor; in a
//! last branch none does, and each must then rest on an unplaced neighbour. A section fails if the
//! items that start at or above some level do not fit above it.
//!
//! Every failure is explained by a nogood. A decision that did not raise an item into the nogood is
//! jumped over, and the nogood of an exhausted node is kept, so the many orders that lead to one
//! skyline are refuted once. The root's nogood names the items that do not fit.

mod backtrack;
mod choice;
mod conflict;
pub(super) mod dive;
mod nogood;
pub(super) mod rules;
pub(super) mod space;
mod state;
pub(super) mod tree;
