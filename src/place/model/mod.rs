//! The problem as bounds and engines see it: time reduced to sections, and the pools open to each buffer.

pub(super) mod choices;
pub(super) mod instance;
pub(super) mod profile;
