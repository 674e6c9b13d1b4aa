//! LOMA, ZigZag's engine: every order of a few merged factors, each allocated greedily.

use std::sync::Arc;

use itertools::Itertools;

use super::allocate::allocate;
use super::goal::{Aim, Goal};
use super::queue::Queue;
use super::search::cases::whole_space;
use super::{search, start};
use crate::Error;
use crate::budget::Meter;
use crate::driver::run::Run;
use crate::map::model::factors::{next_permutation, permutation_count, prime_loops};
use crate::map::model::nest::Nest;
use crate::map::model::pins::{self, Frame};
use crate::map::model::tile::{Dims, Loop, Tile};
use crate::map::model::tiling::Tiling;
use crate::map::model::variant::paddable_dims;
use crate::map::problem::{Ordering, Problem, SpatialMapping};

const MOST_KEPT_ORDERINGS: usize = 1_000_000;
const MOST_FRAMES: usize = 100_000;
/// The rest of the budget goes to the bound.
const ORDERINGS_SHARE: f64 = 0.95;

pub(crate) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, budget) = (run.problem(), run.budget().part(ORDERINGS_SHARE));
    let mut tally = Tally::default();
    let mut meter = budget.meter();
    // As in ZigZag every unrolling is tried. Paddings and bypasses are too many for that, so with
    // them a layout is passed over if its bound cannot beat the best plan.
    let passes_over = !problem.bypass.is_empty() || paddable_dims(problem) != Dims::NONE;
    let mut goal = Goal::new(problem, Aim::Least(problem.objective));
    let mut queue = Queue::new(problem, whole_space(problem, &budget));
    queue.restart(&goal);
    while let Some((layout, _)) = queue.pop(&goal, &budget) {
        tally.cost_orderings(run, &layout.nest(problem), &mut meter);
        if passes_over {
            goal = Goal::of_run(run);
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
    fn cost_orderings(&mut self, run: &Run<Problem>, nest: &Nest, meter: &mut Meter) {
        let spatial_mapping = Arc::new(nest.unrolling.named(nest.problem));
        for (frame, mut free) in factorisations(nest) {
            let (mut tiling, mut has_more) = (Tiling::default(), true);
            while has_more {
                if !meter.tick() {
                    let count = permutation_count(&free.into_iter().sorted().collect_vec());
                    return run.note(format_args!(
                        "LOMA stopped early; one spatial mapping has {count:.3e} orderings"
                    ));
                }
                tiling.loops = frame.around(&free);
                has_more = next_permutation(&mut free);
                self.cost(run, nest, &mut tiling, &spatial_mapping);
            }
        }
    }

    fn cost(
        &mut self,
        run: &Run<Problem>,
        nest: &Nest,
        tiling: &mut Tiling,
        spatial_mapping: &Arc<SpatialMapping>,
    ) {
        let Some(cuts) = allocate(nest, &tiling.loops) else {
            return;
        };
        tiling.cuts = cuts;
        let fits = !nest.counts_wide_outputs() || nest.fits(tiling);
        let Some(evaluation) =
            nest.evaluate(tiling).ok().filter(|evaluation| fits && nest.keeps_limits(evaluation))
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
        .map(|pins| pins::active_pins(problem, pins, &nest.temporal));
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
            if let Some(position) = left.iter().position(|other| other == each) {
                left.remove(position);
            }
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
    pins::frames(problem, &nest.temporal, MOST_FRAMES, sizes).0.into_iter().map(with_free).collect()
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
