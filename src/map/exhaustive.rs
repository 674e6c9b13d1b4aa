//! Plain enumeration: every order of the primes with every set of cuts.

use super::factors::{next_permutation, permutation_count};
use super::model::{Nest, Tiling};
use super::problem::Problem;
use super::space::{Case, Space};
use super::{bound, start};
use crate::driver::run::Run;
use crate::{BoundBy, Error};

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let problem = run.problem();
    let space = Space::new(problem, run.budget());
    let (mut meter, mut best) = (run.budget().meter(), None);
    let is_finished = space.cases.iter().all(|case| {
        let nest = Nest::new(problem, case.unrolling.clone());
        let mut free = case.free_primes(problem);
        loop {
            let mut tiling = Tiling { loops: case.frame.around(&free), ..Tiling::default() };
            loop {
                if !meter.tick() {
                    return false;
                }
                let rank = nest.evaluate_valid(&tiling).map(|evaluation| nest.rank(&evaluation));
                if rank.is_some() && (best.is_none() || rank < best) {
                    best = rank;
                    run.offer(nest.plan(&tiling));
                }
                if !next_cuts(&nest, &mut tiling) {
                    break;
                }
            }
            if !next_permutation(&mut free) {
                return true;
            }
        }
    });
    if is_finished && space.is_complete {
        bound::conclude(run, BoundBy::Enumeration);
    } else {
        let size: f64 = space.cases.iter().take(MOST_COUNTED_CASES).map(|case| size(problem, case)).sum();
        let is_all = space.is_complete && space.cases.len() <= MOST_COUNTED_CASES;
        run.note_unfinished_enumeration(format_args!(
            "{}{size:.2e} mappings",
            if is_all { "" } else { "over " }
        ));
        start::offer(run);
    }
    Ok(())
}

const MOST_COUNTED_CASES: usize = 1000;

/// Counts through the rising cuts of each operand. `false` after the last.
fn next_cuts(nest: &Nest, tiling: &mut Tiling) -> bool {
    for (link, _) in nest.sites.iter().enumerate().filter(|(_, site)| site.depth > 0) {
        if tiling.cuts[link] < nest.level_end(tiling, link) {
            tiling.cuts[link] += 1;
            return true;
        }
        tiling.cuts[link] = 0;
    }
    false
}

fn size(problem: &Problem, case: &Case) -> f64 {
    let free = case.free_primes(problem);
    let places = case.frame.around(&free).len();
    let cut_sets = |&operand| {
        let cuts = problem.hardware.chain(operand).count() - 1;
        (1..=cuts).map(|cut| (places + cut) as f64 / cut as f64).product::<f64>()
    };
    permutation_count(&free) * problem.memory_operands.iter().map(cut_sets).product::<f64>()
}
