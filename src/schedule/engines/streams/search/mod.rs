//! The native search: beams for plans, and the dynamic programme for proofs.
//!
//! Each round runs a few beams, wider than the last round's, and works on the relaxations beside
//! them. The last beam keeps every label that it has room for, so once it is wide enough it is the
//! exact programme. Rounds are cut by work alone, so that a run repeats.

mod beam;
mod history;
mod labels;
mod relaxations;

use std::sync::{Mutex, PoisonError};

use beam::{Beam, Found, RANKINGS};
use labels::Labels;
use relaxations::Relaxations;

use super::clock::Clock;
use crate::Error;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::schedule::engines::gap::gap;
use crate::schedule::engines::switches;
use crate::schedule::graph::streams::Graph;
use crate::schedule::problem::Problem;

const FIRST_WIDTH: usize = 8;
/// Long streams start narrower, so that a first plan comes soon.
const MOST_FIRST_WORK: usize = 400_000;
const GROWTH: usize = 3;
/// Most small problems are settled before this width, which saves building the relaxations.
const RELAXATION_WIDTH: usize = 64;
/// The relaxations' work in a round, in beams.
const RELAXATION_SHARE: usize = 2;
/// Nearly every small problem that the search settles at all is settled by this width.
const MILP_TURN_WIDTH: usize = 1500;

pub(crate) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    run_with(run, graph, |_, _| Ok(()))
}

/// Calls `milp_turn` once, if the narrower beams leave a gap.
pub(crate) fn run_with(
    run: &Run<Problem>,
    graph: &Graph,
    milp_turn: fn(&Run<Problem>, &Graph) -> Result<(), Error>,
) -> Result<(), Error> {
    if !run.should_go_on() {
        return Ok(());
    }
    let (problem, steps) = (run.problem(), graph.steps.len());
    let labels = Labels::new(problem, graph, run.budget());
    let relaxations = Mutex::new(None);
    let (mut width, most_width) =
        ((MOST_FIRST_WORK / steps).clamp(1, FIRST_WIDTH), beam::most_width(&labels));
    let rankings = if run.budget().is_on(switches::SPREAD_BEAMS) { &RANKINGS[..] } else { &[beam::EXACT] };
    let mut milp_turn = Some(milp_turn);
    while run.should_go_on() {
        let gap = gap(run);
        let relax = |budget: &Budget| {
            let mut relaxations = relaxations.lock().unwrap_or_else(PoisonError::into_inner);
            let relaxations =
                relaxations.get_or_insert_with(|| Relaxations::new(problem, graph, &gap, budget));
            relaxations.bound(&gap, &budget.with_work_cap((RELAXATION_SHARE * width * steps) as u64))
        };
        let findings = run.budget().parallel(rankings.len() + 1, |task, budget| {
            let found = match task.checked_sub(1) {
                Some(beam) => Beam { ranking: rankings[beam], width, gap: gap.clone() }.run(&labels, budget),
                None if width >= RELAXATION_WIDTH && budget.is_on(switches::RELAXATIONS) => {
                    Found { best: None, bound: relax(budget) }
                }
                None => Found { best: None, bound: 0 },
            };
            (found, budget.is_spent())
        });
        let was_cut_short = findings.iter().any(|&(_, is_spent)| is_spent);
        let bound = findings.iter().map(|(found, _)| found.bound).max().unwrap_or(0);
        if let Some((_, turns)) = findings.into_iter().filter_map(|(found, _)| found.best).min() {
            run.offer(Clock::after(graph, &turns).plan());
        }
        run.raise_bound(u64::from(bound), Evidence::Search);
        if let Some(milp_turn) = milp_turn.take_if(|_| width >= MILP_TURN_WIDTH && run.should_go_on()) {
            milp_turn(run, graph)?;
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

    use super::beam::EXACT;
    use super::*;
    use crate::Options;
    use crate::schedule::bound;
    use crate::schedule::engines::streams::tests::solved_problems;

    #[test]
    fn every_pass_and_relaxation_gives_a_sound_bound() {
        let budget = Budget::new(&Options::default().with_time_limit(std::time::Duration::MAX));
        let mut beyond_formula = 0;
        for (seed, problem, optimum) in solved_problems(600) {
            let graph = Graph::new(&problem);
            let (labels, gap) =
                (Labels::new(&problem, &graph, &budget), 0..optimum + 1 + seed as u32 % 3 * 20);
            let exact = Beam { ranking: EXACT, width: usize::MAX, gap: gap.clone() };
            let found = exact.clone().run(&labels, &budget);
            let (cycles, turns) = found.best.unwrap();
            assert_eq!(
                [found.bound, cycles, Clock::after(&graph, &turns).end().plain],
                [optimum; 3],
                "seed {seed}"
            );

            for (ranking, width) in RANKINGS.into_iter().cartesian_product([1, 2, 5]) {
                assert!(
                    Beam { ranking, width, gap: gap.clone() }.run(&labels, &budget).bound <= optimum,
                    "seed {seed}"
                );
            }
            assert!(
                exact.clone().run(&labels, &budget.with_work_cap(seed % 20)).bound <= optimum,
                "seed {seed}"
            );

            let resource_sets = (0..graph.resources.len()).powerset();
            for (streams, resources) in (0..graph.streams.len()).powerset().cartesian_product(resource_sets) {
                let relaxed = Labels::new(&problem, &graph.relaxed(&streams, &resources), &budget);
                assert!(exact.clone().run(&relaxed, &budget).bound <= optimum, "seed {seed}");
            }
            let bound = Relaxations::new(&problem, &graph, &gap, &budget).bound(&gap, &budget);
            assert!(bound.max(bound::streams::formula(&graph)) <= optimum, "seed {seed}");
            beyond_formula += usize::from(bound > bound::streams::formula(&graph));
        }
        assert!(beyond_formula > 10, "the relaxations add nothing");
    }
}
