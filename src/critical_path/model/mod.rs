//! The definitions: blocks, their DAG, grids, transports, and what a layout costs.

pub(crate) mod block;
pub(crate) mod choices;
mod columns;
pub(crate) mod factor;
pub(crate) mod graph;
pub(crate) mod grid;
pub(crate) mod index;
pub(crate) mod metrics;
pub(crate) mod price;
pub(crate) mod transport;
