//! Arenas for TensorFlow Lite Micro: what its runtime plans, and which of our plans it gains from.
//!
//! A `Graph` is the file's contents. A `Model` adds what the runtime works out from them: shapes,
//! lifetimes and scratch. `encode` turns that into a problem, `search` solves it, `replay` gives the
//! real heads, and `policy` decides whether the plan is attached. See `docs/arenas.md`.

mod encode;
mod exposure;
pub(crate) mod graph;
mod judge;
mod kept;
pub(crate) mod model;
pub(crate) mod policy;
mod replay;
mod scratch;
mod search;
pub(crate) mod settings;
mod shapes;
mod sharing;
mod timeline;
