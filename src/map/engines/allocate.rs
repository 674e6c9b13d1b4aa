//! LOMA's allocation: the cuts for a given order, memory by memory.

use itertools::iproduct;

use crate::map::model::nest::Nest;
use crate::map::model::tile::{ByLink, LinkId, Loop, MOST_LINKS, Tile};
use crate::workload::{DimId, Layer};

/// A way to end a level.
#[derive(Clone, Copy, Default)]
struct Choice {
    end: usize,
    bits: f64,
    traffic: f64,
}

/// Fills the memories from the innermost, each so that the fewest bits cross above it.
pub(crate) fn allocate(nest: &Nest, loops: &[Loop]) -> Option<ByLink<usize>> {
    let mut tiles = vec![(Tile::EMPTY, nest.cycles)];
    for &each in loops {
        let (mut tile, above) = tiles[tiles.len() - 1];
        tile.grow(each);
        tiles.push((tile, above / each.size));
    }
    let mut cuts = [0; MOST_LINKS];
    let mut choices: [Vec<Choice>; 3] = Default::default();
    for (index, memory) in nest.problem.hardware.memories.iter().enumerate() {
        let capacity = nest.capacity_bits(index);
        let level_of = |position: usize| {
            let is_meant = |level: &&LinkId| {
                memory.operands.get(position)
                    == Some(&nest.problem.memory_operands[nest.sites[**level].operand])
            };
            nest.levels[index].iter().find(is_meant).copied()
        };
        let levels = [0, 1, 2].map(level_of);
        for (choices, level) in choices.iter_mut().zip(levels) {
            choices.clear();
            let Some(level) = level else {
                choices.push(Choice::default());
                continue;
            };
            let site = &nest.sites[level];
            // Wide outputs arrive finished if only loops that add to them lie just above the cut.
            let is_merged = |each: &&Loop| {
                nest.counts_wide_outputs()
                    && site.depth > 0
                    && nest.shapes[site.operand].irrelevant.contains(each.dim)
            };
            let start = cuts[level] + loops[cuts[level]..].iter().take_while(is_merged).count();
            let is_reduced_later = site.operand == Layer::OUTPUT && nest.reduces_outside(&tiles[start].0);
            let choice = |end: usize| {
                let bits = nest.stored_bits(level, &tiles[end].0, is_reduced_later);
                let rounded = || bits_in_doubles(nest, level, &loops[..end], &cuts, &tiles[end].0, bits);
                let moved = if site.is_top {
                    0.0
                } else if nest.is_whole {
                    bits
                } else {
                    rounded()
                };
                Choice { end, bits, traffic: moved * tiles[end].1 as f64 }
            };
            choices
                .extend((cuts[level]..tiles.len()).map(choice).take_while(|choice| choice.bits <= capacity));
            choices.retain(|choice| !site.is_top || choice.end == loops.len());
        }
        let tuples = iproduct!(&choices[0], &choices[1], &choices[2]).map(<[&Choice; 3]>::from);
        let total = |tuple: &[&Choice; 3], part: fn(&Choice) -> f64| {
            tuple.iter().map(|choice| part(choice)).sum::<f64>()
        };
        let is_even = |tuple: &[&Choice; 3]| {
            let ends =
                levels.into_iter().zip(*tuple).filter_map(|(level, choice)| Some((level?, choice.end)));
            !nest.problem.even || nest.leave_together(loops, ends)
        };
        let fitting = tuples.filter(|tuple| total(tuple, |choice| choice.bits) <= capacity && is_even(tuple));
        // Of equal tuples the last, which is the largest, wins.
        let best = fitting
            .max_by(|a, b| total(b, |choice| choice.traffic).total_cmp(&total(a, |choice| choice.traffic)))?;
        for (choice, level) in best.into_iter().zip(levels) {
            if let Some(level) = level.filter(|&level| !nest.sites[level].is_top) {
                cuts[level + 1] = choice.end;
            }
        }
    }
    Some(cuts)
}

/// `exact_bits` as ZigZag works them out, loop by loop in doubles. Under a fractional unrolling its
/// rounding decides between cuts of equal traffic.
fn bits_in_doubles(
    nest: &Nest,
    level: LinkId,
    held: &[Loop],
    cuts: &ByLink<usize>,
    tile: &Tile,
    exact_bits: f64,
) -> f64 {
    let (layer, site) = (&nest.problem.layer, &nest.sites[level]);
    let shape = &nest.shapes[site.operand];
    let extent = |dim: DimId| {
        (shape.links.start..=level).fold(1.0, |extent, lower| {
            let unrolled = nest.sites[lower].unrolled.iter().filter(|(other, _)| *other == dim);
            let loops = &held[cuts[lower]..if lower == level { held.len() } else { cuts[lower + 1] }];
            let extent = extent * unrolled.map(|(_, size)| size).product::<f64>();
            loops.iter().filter(|each| each.dim == dim).fold(extent, |extent, each| extent * each.size as f64)
        })
    };
    let plain = layer.operands[site.operand]
        .indices
        .iter()
        .filter_map(|name| layer.dim_id(name))
        .map(extent)
        .product();
    let bits_per_element = (exact_bits / shape.footprint(&site.exact.upper, tile)).round();
    shape.with_windows(plain, &site.exact.upper, tile) * bits_per_element
}
