//! LOMA, ZigZag's engine: every order of a few merged factors, each allocated greedily.

use std::sync::Arc;

use itertools::{Itertools, iproduct};

use super::factors::{next_permutation, permutation_count, prime_loops};
use super::model::{ByLink, LinkId, Loop, MOST_LINKS, Nest, Tile, Tiling};
use super::problem::{Ordering, Problem};
use super::space::{self, Frame};
use super::{search, start};
use crate::Error;
use crate::driver::run::Run;
use crate::workload::{DimId, Layer};

const MOST_KEPT_ORDERINGS: usize = 1_000_000;
const MOST_FRAMES: usize = 100_000;
/// The rest of the budget goes to the bound.
const ORDERINGS_SHARE: f64 = 0.95;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, budget) = (run.problem(), run.budget().part(ORDERINGS_SHARE));
    let mut tally = Tally::default();
    let mut meter = budget.meter();
    'unrollings: for unrolling in space::unrollings(problem, &budget).0 {
        let nest = Nest::new(problem, unrolling);
        let spatial_mapping = Arc::new(nest.unrolling.named(problem));
        for (frame, mut free) in factorisations(&nest) {
            let (mut tiling, mut has_more) = (Tiling::default(), true);
            while has_more {
                if !meter.tick() {
                    run.note(format_args!(
                        "LOMA stopped early; one spatial mapping has {:.3e} orderings",
                        permutation_count(&free.into_iter().sorted().collect_vec())
                    ));
                    break 'unrollings;
                }
                tiling.loops = frame.around(&free);
                has_more = next_permutation(&mut free);
                tally.cost(run, &nest, &mut tiling, &spatial_mapping);
            }
        }
    }
    drop(meter);
    if tally.evaluated == 0 && budget.is_spent() {
        start::offer(run);
    } else if tally.evaluated == 0 {
        run.note("LOMA could allocate no ordering; a higher --lpf-limit or another engine may find a plan");
    }
    run.details(|details| {
        (details.orderings_evaluated, details.orderings) = (Some(tally.evaluated), Arc::new(tally.orderings))
    });
    search::raise_bound(run);
    Ok(())
}

#[derive(Default)]
struct Tally {
    best: Option<(f64, f64)>,
    evaluated: u64,
    orderings: Vec<Ordering>,
}

impl Tally {
    fn cost(
        &mut self,
        run: &Run<Problem>,
        nest: &Nest,
        tiling: &mut Tiling,
        spatial_mapping: &Arc<super::SpatialMapping>,
    ) {
        let Some(cuts) = allocate(nest, &tiling.loops) else {
            return;
        };
        tiling.cuts = cuts;
        let is_within = |links: &_| {
            nest.problem.max_port_cycles.is_none_or(|limit| nest.busiest_port_cycles(links) <= limit)
        };
        let Some(evaluation) = nest.evaluate(tiling).ok().filter(|evaluation| is_within(&evaluation.links))
        else {
            return;
        };
        self.evaluated += 1;
        let rank = nest.rank(&evaluation);
        if self.best.is_none_or(|best| rank < best) {
            self.best = Some(rank);
            run.offer(nest.plan(tiling));
        }
        if nest.problem.keeps_orderings && self.orderings.len() < MOST_KEPT_ORDERINGS {
            let dims = &nest.problem.layer.dims;
            self.orderings.push(Ordering {
                spatial_mapping: Arc::clone(spatial_mapping),
                loops: tiling
                    .loops
                    .iter()
                    .format_with("; ", |each, f| f(&format_args!("{} {}", dims[each.dim.0].name, each.size)))
                    .to_string(),
                energy: evaluation.energy,
                latency: evaluation.latency,
                utilization: nest.ideal_cycles() as f64 / evaluation.latency,
            });
        } else if nest.problem.keeps_orderings && self.evaluated == MOST_KEPT_ORDERINGS as u64 + 1 {
            run.note(format_args!("only a layer's first {MOST_KEPT_ORDERINGS} orderings are saved"));
        }
    }
}

/// The pinned ends, each with the merged factors between them in rising order.
fn factorisations(nest: &Nest) -> Vec<(Frame, Vec<Loop>)> {
    let problem = nest.problem;
    let pins = [&problem.pins.innermost, &problem.pins.outermost]
        .map(|pins| space::active_pins(problem, pins, &nest.temporal));
    let sized = pins
        .iter()
        .flatten()
        .filter_map(|(whole, pin)| Some(Loop { size: pin.size?, ..*whole }))
        .collect_vec();
    let mut rest = nest.temporal;
    for &each in &sized {
        if !rest.extent(each.dim).is_multiple_of(each.size) {
            return Vec::new();
        }
        rest.shrink(each);
    }
    let factors = merged_factors(&rest, (problem.lpf_limit as usize).saturating_sub(sized.len()));
    let without = |factors: &[Loop], taken: &[Loop]| {
        let mut left = factors.to_vec();
        for each in taken {
            left.iter().position(|other| other == each).map(|position| left.remove(position));
        }
        left
    };
    let sizes = |left: Loop, taken: &[Loop]| {
        without(&factors, taken)
            .into_iter()
            .filter(|each| each.dim == left.dim)
            .map(|each| each.size)
            .dedup()
            .collect()
    };
    let with_free = |frame: Frame| {
        let free = without(&factors, &without(&frame.around(&[]), &sized));
        (frame, free)
    };
    space::frames(problem, &nest.temporal, MOST_FRAMES, sizes).0.into_iter().map(with_free).collect()
}

/// The primes, with the two smallest of the most divided dimension merged until `limit` are left.
fn merged_factors(tile: &Tile, limit: usize) -> Vec<Loop> {
    let mut factors = prime_loops(tile);
    while factors.len() > limit.max(tile.loops().count()) {
        let count =
            |position: &usize| factors.iter().filter(|other| other.dim == factors[*position].dim).count();
        let smallest = (0..factors.len()).rev().max_by_key(count).unwrap_or(0);
        factors[smallest].size *= factors.remove(smallest + 1).size;
        factors.sort_unstable();
    }
    factors
}

/// A way to end a level.
#[derive(Clone, Copy, Default)]
struct Choice {
    end: usize,
    bits: f64,
    traffic: f64,
}

/// Fills the memories from the innermost, each so that the fewest bits cross above it.
pub(super) fn allocate(nest: &Nest, loops: &[Loop]) -> Option<ByLink<usize>> {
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
            let is_reduced_later =
                site.operand == Layer::OUTPUT && nest.reduces_outside(&tiles[cuts[level]].0);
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
        let fitting = tuples.filter(|tuple| total(tuple, |choice| choice.bits) <= capacity);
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
