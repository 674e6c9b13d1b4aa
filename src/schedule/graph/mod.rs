//! A problem as bounds and engines see it: instructions, and the least distances between them.

pub(crate) mod block;
pub(crate) mod streams;
