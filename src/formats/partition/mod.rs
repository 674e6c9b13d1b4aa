//! Targets and plan constraints.

mod constraints;
mod target;
