//! Lower bounds on the peak that need no search, each with the buffers that set it.

use std::cmp::Reverse;

use itertools::Itertools;
use num_integer::Integer;

use crate::place::details::Bottleneck;
use crate::place::model::instance::{Instance, Item, Piece};
use crate::place::model::profile::Profile;
use crate::place::problem::Buffer;

/// Each alignment that is tried costs a pass over the buffers.
const MOST_ALIGNMENTS: usize = 8;

/// The greatest of the formulas. `None` without buffers.
pub(super) fn formula(buffers: &[Buffer], instance: &Instance) -> Option<Bottleneck> {
    let top = |buffer: &Buffer| buffer.offset.unwrap_or(0) + buffer.size;
    let highest = (0..buffers.len()).max_by_key(|&index| top(&buffers[index]))?;
    let alone = Bottleneck::new(buffers, [highest], top(&buffers[highest]));
    Some(fullest_section(buffers, instance).filter(|stack| stack.bytes >= alone.bytes).unwrap_or(alone))
}

/// The max load, or more if alignment forces padding.
pub(super) fn fullest_section(buffers: &[Buffer], instance: &Instance) -> Option<Bottleneck> {
    let (bytes, section, step) = tallest_stack(instance)?;
    let is_counted = |&index: &usize| {
        let mut pieces = instance.pieces_of(index).iter();
        pieces.any(|piece| piece.sections().contains(&section) && is_on(step, &instance.items[index], piece))
    };
    let counted = (0..instance.len()).filter(is_counted).map(|index| instance.items[index].buffer);
    Some(Bottleneck::at(buffers, counted, bytes, instance.moments[section]))
}

/// The bytes of [`fullest_section`], without its buffers.
pub(super) fn least_peak(instance: &Instance) -> u64 {
    let alone = instance.items.iter().map(|item| item.pin.unwrap_or(0) + item.size).max();
    alone.max(tallest_stack(instance).map(|stack| stack.0)).unwrap_or(0)
}

/// Whether the piece always starts at a multiple of `step`.
fn is_on(step: u64, item: &Item, piece: &Piece) -> bool {
    step == 1 || (item.alignment.is_multiple_of(step) && piece.low.is_multiple_of(step))
}

/// Pieces that start at multiples of a step fill whole steps, all but the top one. Returns the
/// bytes, the section and the step of the tallest such stack.
fn tallest_stack(instance: &Instance) -> Option<(u64, usize, u64)> {
    let alignments = instance.items.iter().map(|item| item.alignment).filter(|&alignment| alignment > 1);
    let alignments: Vec<u64> = alignments.dedup().unique().take(MOST_ALIGNMENTS).collect();
    let common = alignments.iter().fold(0, |common, alignment| alignment.gcd(&common)).max(1);
    let tallest_at = |step: u64| {
        let padded = |item: &Item, piece: &Piece| match is_on(step, item, piece) {
            true => piece.bytes().next_multiple_of(step),
            false => 0,
        };
        let mut stacks = instance.totals(padded);
        if step > 1 {
            let mut paddings = Profile::flat(instance.section_count());
            for (index, item) in instance.items.iter().enumerate() {
                for piece in instance.pieces_of(index) {
                    paddings.raise(piece.sections(), padded(item, piece).saturating_sub(piece.bytes()));
                }
            }
            for (section, stack) in stacks.iter_mut().enumerate() {
                *stack -= paddings.highest(section..section + 1);
            }
        }
        stacks
            .into_iter()
            .zip(0..)
            .map(|(bytes, section)| (bytes, section, step))
            .min_by_key(|stack| Reverse(stack.0))
    };
    [1, common]
        .into_iter()
        .chain(alignments)
        .unique()
        .filter_map(tallest_at)
        .min_by_key(|stack| Reverse(stack.0))
}
