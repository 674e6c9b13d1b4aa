//! Plain enumeration: every order of the primes with every set of cuts, in every case.

use std::collections::VecDeque;

use itertools::{Itertools, iproduct};

use super::search::conclude;
use super::space::{Candidate, Case, Layout, Space};
use super::start;
use crate::Error;
use crate::budget::Meter;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::map::bound::{Formula, Paddings};
use crate::map::model::factors::{next_permutation, permutation_count};
use crate::map::model::nest::Nest;
use crate::map::model::tiling::Tiling;
use crate::map::model::variant::{Variant, greatest_sizes, skip_choices};
use crate::map::problem::{Pad, Problem, Spatial};

pub(crate) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, budget) = (run.problem(), run.budget());
    let mut enumeration = Enumeration { run, meter: budget.meter(), best: None, mappings: 0.0 };
    let is_given = problem.spatial == Spatial::Given;
    let mut is_finished = !is_given || enumeration.cover(Space::listed(problem));
    if is_finished && (!is_given || (enumeration.best.is_none() && problem.fixed_axes.is_some())) {
        is_finished = enumeration.cover(Space::with_open_axes(problem, budget));
    }
    if is_finished {
        conclude(run, Evidence::Enumeration);
    } else {
        run.note_unfinished_enumeration(format_args!("at least {:.2e} mappings", enumeration.mappings));
        start::offer(run);
    }
    Ok(())
}

struct Enumeration<'a> {
    run: &'a Run<'a, Problem>,
    meter: Meter<'a>,
    best: Option<(f64, f64)>,
    /// In the cases that have been started.
    mappings: f64,
}

impl Enumeration<'_> {
    /// Like the other steps, says whether it got to the end.
    fn cover(&mut self, Space { candidates, omitted }: Space) -> bool {
        let problem = self.run.problem();
        let greatest = greatest_sizes(problem);
        let mut waiting = VecDeque::new();
        for Candidate { unrolling, fractional } in &candidates {
            waiting.extend(
                Paddings::all(problem, unrolling, *fractional)
                    .into_iter()
                    .map(|paddings| (unrolling, paddings)),
            );
        }
        let [outputs, firsts, seconds] = [0, 1, 2].map(|operand| skip_choices(problem, operand));
        while let Some((unrolling, paddings)) = waiting.pop_front() {
            if !self.meter.tick() {
                return false;
            }
            // Unlimited padding has an end only by a bound that rises with the sizes.
            if problem.pad == Pad::Any {
                let bound = Formula::new(problem, unrolling, paddings).bound([None; 3]);
                let is_beaten = |(best, _)| problem.objective.of(bound.energy, bound.time) >= best;
                if bound.time > problem.max_latency.unwrap_or(f64::MAX) || self.best.is_some_and(is_beaten) {
                    continue;
                }
            }
            for (&output, &first, &second) in iproduct!(&outputs, &firsts, &seconds) {
                let variant = Variant { sizes: paddings.sizes, skipped: [output, first, second] };
                let (cases, is_complete) = Layout { unrolling: unrolling.clone(), variant }.cases(problem);
                if !cases.iter().all(|case| self.cover_case(case)) || !is_complete {
                    return false;
                }
            }
            waiting
                .extend(paddings.larger(unrolling, &greatest).into_iter().map(|larger| (unrolling, larger)));
        }
        omitted.time.is_infinite()
    }

    fn cover_case(&mut self, case: &Case) -> bool {
        let nest = case.layout.nest(self.run.problem());
        let mut free = case.frame.free_primes(&nest.temporal);
        self.mappings += permutation_count(&free) * cut_count(&nest, case.frame.around(&free).len());
        loop {
            if !self.cover_order(&nest, Tiling { loops: case.frame.around(&free), ..Tiling::default() }) {
                return false;
            }
            if !next_permutation(&mut free) {
                return true;
            }
        }
    }

    fn cover_order(&mut self, nest: &Nest, mut tiling: Tiling) -> bool {
        while self.meter.tick() {
            let rank = nest.evaluate_valid(&tiling).map(|evaluation| nest.rank(&evaluation));
            if rank.is_some() && (self.best.is_none() || rank < self.best) {
                self.best = rank;
                self.run.offer(nest.plan(&tiling));
            }
            if !next_cuts(nest, &mut tiling) {
                return true;
            }
        }
        false
    }
}

/// Counts through the rising cuts of each operand. `false` after the last.
fn next_cuts(nest: &Nest, tiling: &mut Tiling) -> bool {
    for link in nest.sites.iter().positions(|site| site.depth > 0) {
        if tiling.cuts[link] < nest.level_end(&tiling.cuts, tiling.loops.len(), link) {
            tiling.cuts[link] += 1;
            return true;
        }
        tiling.cuts[link] = 0;
    }
    false
}

/// The ways to cut an order of so many loops.
fn cut_count(nest: &Nest, loops: usize) -> f64 {
    let depths = nest.sites.iter().map(|site| site.depth).filter(|&depth| depth > 0);
    depths.map(|depth| (loops + depth) as f64 / depth as f64).product()
}
