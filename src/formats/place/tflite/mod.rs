//! TensorFlow Lite models: their graphs, and copies with another offline plan.

mod flat;
mod operators;
mod read;
mod rewrite;
mod schema;

pub(crate) use read::{has_mark, read};
pub(crate) use rewrite::with_plan;
