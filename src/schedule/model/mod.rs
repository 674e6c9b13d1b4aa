//! The definitions that the checker reads: instructions, registers, machines and greedy rules.

pub(crate) mod instruction;
pub(crate) mod machine;
pub(crate) mod peek;
pub(crate) mod register;
pub(crate) mod rules;
pub(crate) mod sizes;
pub(crate) mod weights;
