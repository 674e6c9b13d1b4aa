//! Each link at each tile that it may have.

use super::buffered::Delay;
use super::link::{Link, Room, capacity, counts_wide_outputs, has_wide_outputs, stored_width};
use super::nest::Nest;
use super::problem::OUTPUT;
use super::shape::Role;
use super::tiles::Tiles;
use crate::budget::Budget;
use crate::finding::{Checked, Fault};

/// Of all links together, if each had as many as one of them.
const MOST_PLACEMENTS: usize = 1 << 21;

#[derive(Clone)]
pub(super) struct Placement {
    pub(super) link: Link,
    pub(super) tile: usize,
    pub(super) is_doubled: bool,
    /// For the output: whether sums are unfinished at the tile of the link below, and at its own.
    pub(super) is_unfinished: [bool; 2],
    /// The memory below it and, for an operand's last link, the one above, each with the bits that it takes.
    pub(super) rooms: [(usize, f64); 2],
}

/// Whether a merged cut of this link may lie directly below a loop over a dimension.
pub(super) fn may_precede(nest: &Nest, operand: usize, link: usize, dim: usize) -> bool {
    (operand, link) == (OUTPUT, 0) || nest.role(operand, dim) != Role::Irrelevant
}

/// One link's placements at merged cuts whose levels fit their memories alone, by rising tile.
pub(super) fn of_link(
    nest: &Nest,
    tiles: &Tiles,
    (operand, index): (usize, usize),
    may_double: bool,
    budget: &Budget,
) -> Checked<Vec<Placement>> {
    let chain = &nest.machine.chains[operand];
    let [finished_width, partial_width] = nest.shape.operands[operand].bits;
    // Under revision 0, merging a cut can widen the outputs above it. The narrower width is then a relaxation.
    let is_relaxed = operand == OUTPUT && has_wide_outputs(nest) && !counts_wide_outputs(nest);
    let width = |level, is_unfinished| {
        if is_relaxed { partial_width } else { stored_width(nest, operand, level, is_unfinished) }
    };
    let (below, top) = (index.saturating_sub(1), chain.len() - 1);
    let whole = Room::new(nest, operand, top, &nest.temporal);

    let mut placements = Vec::new();
    let mut is_too_large = vec![false; tiles.count()];
    for tile in 0..tiles.count() {
        let (extents, steps) = (tiles.extents(tile), tiles.steps(tile));
        let mut room = Room { single: 0.0, doubled: 0.0 };
        if !is_too_large[tile] && index > 0 {
            room = Room::new(nest, operand, below, extents);
            // Forced doubling ends at the whole footprint, so only the plain size never falls as a tile grows.
            is_too_large[tile] =
                room.doubled / 2.0 * finished_width.min(partial_width) > capacity(nest, chain[below]);
        }
        for &(step, next) in steps {
            let is_still = operand != OUTPUT && nest.role(operand, step.dim) == Role::Irrelevant;
            is_too_large[next] |= is_too_large[tile] || (index == 0 && !is_still);
        }
        let is_merged =
            steps.is_empty() || steps.iter().any(|(step, _)| may_precede(nest, operand, index, step.dim));
        if is_too_large[tile] || !is_merged {
            continue;
        }
        budget.spend(16)?;
        let Some(link) = Link::new(nest, operand, index, extents) else { continue };
        let is_unfinished = operand == OUTPUT && nest.is_unfinished(extents);
        let above = if index == top { whole.bits(width(top, is_unfinished), false) } else { 0.0 };
        for is_unfinished_below in [false, true] {
            let is_possible = match (operand, index) {
                (OUTPUT, 1..) => is_unfinished_below || !is_unfinished,
                _ => !is_unfinished_below,
            };
            for is_doubled in [false, true] {
                let bits = room.bits(width(below, is_unfinished_below), is_doubled);
                let rooms = [(chain[below], bits), (chain[top], above)];
                let fits = rooms.iter().all(|&(memory, bits)| bits <= capacity(nest, memory));
                if is_possible && fits && (!is_doubled || (may_double && Delay::gains_by_doubling(&link))) {
                    let is_unfinished = [is_unfinished_below, is_unfinished];
                    placements.push(Placement { link: link.clone(), tile, is_doubled, is_unfinished, rooms });
                }
            }
        }
        if placements.len() * nest.machine.chains.iter().map(Vec::len).sum::<usize>() > MOST_PLACEMENTS {
            return Err(Fault::too_large("the number of tiles"));
        }
    }
    Ok(placements)
}
