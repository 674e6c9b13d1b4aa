//! The definitions that the checkers read: instructions, machines, blocks and assembly files.

pub(crate) mod block;
pub(crate) mod hazard;
pub(crate) mod instruction;
pub(crate) mod listing;
pub(crate) mod machine;
pub(crate) mod peek;
pub(crate) mod register;
pub(crate) mod rules;
pub(crate) mod sizes;
pub(crate) mod traits;
pub(crate) mod weights;
