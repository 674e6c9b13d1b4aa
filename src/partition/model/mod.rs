//! The definitions: layers, targets, plans, and what a plan costs.

pub(crate) mod convolution;
pub(crate) mod cost;
pub(crate) mod exchange;
pub(crate) mod goal;
pub(crate) mod limits;
mod lowering;
pub(crate) mod plan;
pub(crate) mod splits;
pub(crate) mod stages;
pub(crate) mod target;
pub(crate) mod vertex;
