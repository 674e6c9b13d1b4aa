//! All tilings of one case as paths through a graph.
//!
//! A node is a tile together with how many links of each operand are placed. A *step* arc grows
//! the tile by a loop, and a *place* arc puts an operand's next link at the tile. Energy, stored
//! bits, busy cycles and several bounds on latency are sums over a path's placements, so a
//! shortest path bounds each, and an arc can go when the best path through it is too dear.

pub(super) mod build;
pub(super) mod lattice;
pub(super) mod measure;
pub(super) mod paths;
mod prune;
mod zigzag_lines;
