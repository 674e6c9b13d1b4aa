//! The native search: beams for plans, and the dynamic programme for proofs.
//!
//! Each round runs a few beams, wider than the last round's, and works on the relaxations beside
//! them. The last beam keeps every label that it has room for, so once it is wide enough it is the
//! exact programme. Rounds are cut by work alone, so that a run repeats.

mod relaxations;
mod space;
mod sweep;
mod trail;

use std::sync::{Mutex, PoisonError};

use relaxations::Relaxations;
use space::Space;
use sweep::{Found, Guide, Sweep};

use super::Stage;
use super::clock::Clock;
use super::graph::Graph;
use super::problem::Problem;
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::{BoundBy, Error};

const EXACT: Guide = Guide { ease: 0.8, most_per_node: usize::MAX };
/// No one guide is best on all kinds of stream.
const GUIDES: [Guide; 3] =
    [Guide { ease: 0.3, most_per_node: 2 }, Guide { ease: 0.125, most_per_node: 1 }, EXACT];
const FIRST_WIDTH: usize = 8;
/// Long streams start narrower, so that a first plan comes soon.
const MOST_FIRST_WORK: usize = 400_000;
const GROWTH: usize = 3;
/// Most small problems are settled before this width, which saves building the relaxations.
const RELAXATION_WIDTH: usize = 64;
/// The relaxations' work in a round, in beams.
const RELAXATION_SHARE: usize = 2;
/// Nearly every small problem that the search settles at all is settled by this width.
const INTERLUDE_WIDTH: usize = 1500;

pub(super) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    run_with(run, graph, |_, _| Ok(()))
}

/// Calls `interlude` once, if the narrower beams leave a gap.
pub(super) fn run_with(run: &Run<Problem>, graph: &Graph, interlude: Stage) -> Result<(), Error> {
    if !run.should_go_on() {
        return Ok(());
    }
    let (problem, steps) = (run.problem(), graph.steps.len());
    let space = Space::new(problem, graph);
    let relaxations = Mutex::new(None);
    let (mut width, most_width) =
        ((MOST_FIRST_WORK / steps).clamp(1, FIRST_WIDTH), sweep::most_width(&space));
    let mut interlude = Some(interlude);
    while run.should_go_on() {
        let gap = super::gap(run);
        let relax = |budget: &Budget| {
            let mut relaxations = relaxations.lock().unwrap_or_else(PoisonError::into_inner);
            let relaxations =
                relaxations.get_or_insert_with(|| Relaxations::new(problem, graph, &gap, budget));
            relaxations.bound(&gap, &budget.with_work_cap((RELAXATION_SHARE * width * steps) as u64))
        };
        let findings = run.budget().parallel(GUIDES.len() + 1, |task, budget| {
            let found = match task.checked_sub(1) {
                Some(beam) => Sweep { guide: GUIDES[beam], width, gap: gap.clone() }.run(&space, budget),
                None => Found { best: None, bound: if width < RELAXATION_WIDTH { 0 } else { relax(budget) } },
            };
            (found, budget.is_spent())
        });
        let was_cut_short = findings.iter().any(|&(_, is_spent)| is_spent);
        let bound = findings.iter().map(|(found, _)| found.bound).max().unwrap_or(0);
        if let Some((_, turns)) = findings.into_iter().filter_map(|(found, _)| found.best).min() {
            run.offer(Clock::after(graph, &turns).plan());
        }
        run.raise_bound(u64::from(bound), BoundBy::Search);
        if let Some(interlude) = interlude.take_if(|_| width >= INTERLUDE_WIDTH && run.should_go_on()) {
            interlude(run, graph)?;
        }
        if width >= most_width && !was_cut_short && run.should_go_on() {
            run.note("the search stopped at its memory limit");
            break;
        }
        width = most_width.min(width * GROWTH);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::Options;
    use crate::schedule::bound;
    use crate::schedule::tests::solved_problems;

    #[test]
    fn every_pass_and_relaxation_gives_a_sound_bound() {
        let budget = Budget::new(&Options::default().with_time_limit(std::time::Duration::MAX));
        let mut beyond_formula = 0;
        for (seed, problem, optimum) in solved_problems(600) {
            let graph = Graph::new(&problem);
            let (space, gap) = (Space::new(&problem, &graph), 0..optimum + 1 + seed as u32 % 3 * 20);
            let exact = Sweep { guide: EXACT, width: usize::MAX, gap: gap.clone() };
            let found = exact.clone().run(&space, &budget);
            let (cycles, turns) = found.best.unwrap();
            assert_eq!(
                [found.bound, cycles, Clock::after(&graph, &turns).end().plain],
                [optimum; 3],
                "seed {seed}"
            );

            for (guide, width) in GUIDES.into_iter().cartesian_product([1, 2, 5]) {
                assert!(
                    Sweep { guide, width, gap: gap.clone() }.run(&space, &budget).bound <= optimum,
                    "seed {seed}"
                );
            }
            assert!(
                exact.clone().run(&space, &budget.with_work_cap(seed % 20)).bound <= optimum,
                "seed {seed}"
            );

            let resource_sets = (0..graph.resources.len()).powerset();
            for (streams, resources) in (0..graph.streams.len()).powerset().cartesian_product(resource_sets) {
                let relaxed = Space::new(&problem, &graph.relaxed(&streams, &resources));
                assert!(exact.clone().run(&relaxed, &budget).bound <= optimum, "seed {seed}");
            }
            let bound = Relaxations::new(&problem, &graph, &gap, &budget).bound(&gap, &budget);
            assert!(bound.max(bound::formula(&graph)) <= optimum, "seed {seed}");
            beyond_formula += usize::from(bound > bound::formula(&graph));
        }
        assert!(beyond_formula > 10, "the relaxations add nothing");
    }
}
