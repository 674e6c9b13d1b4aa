//! The engines for several memories.

use super::assigner::{Assigner, Method};
use super::local::LocalSearch;
use super::packer::{Fit, Packer};
use super::switches::{ANNEALING, LOCAL_SEARCH};
use super::{anneal, enumerate, greedy};
use crate::Error;
use crate::driver::run::Run;
use crate::place::model::choices::Choices;
use crate::place::problem::Problem;

/// For each try at packing a candidate, and for each turn of `swap`.
const TURN_WORK: u64 = 100_000;
/// Annealing follows each turn of the local search, for this many times its work.
const ANNEALING_FACTOR: u64 = 2;
/// After so many turns without a gain, `swap` stops.
const MOST_IDLE_TURNS: u32 = 3;

fn start<'a>(run: &Run<'a, Problem>) -> Result<Choices<'a>, Error> {
    let choices = Choices::new(run.problem())?;
    greedy::offer_plans(run, &choices);
    Ok(choices)
}

pub(crate) fn run_auto(run: &Run<Problem>) -> Result<(), Error> {
    assign_and_pack(run, Method::Auto)
}

pub(crate) fn run_milp(run: &Run<Problem>) -> Result<(), Error> {
    assign_and_pack(run, Method::Highs)
}

pub(crate) fn run_search(run: &Run<Problem>) -> Result<(), Error> {
    assign_and_pack(run, Method::Exact)
}

pub(crate) fn run_exhaustive(run: &Run<Problem>) -> Result<(), Error> {
    enumerate::every_assignment(run, &start(run)?);
    Ok(())
}

pub(crate) fn run_swap(run: &Run<Problem>) -> Result<(), Error> {
    climb(run, &start(run)?);
    Ok(())
}

/// The local search, until it stops gaining.
fn climb(run: &Run<Problem>, choices: &Choices) {
    let count = choices.items.len() as u64;
    let work = TURN_WORK.min(200 * count).min(count.saturating_pow(3));
    let (mut turn, mut idle_turns) = (0, 0);
    while run.should_go_on() && idle_turns < MOST_IDLE_TURNS {
        idle_turns = if improve(run, choices, None, turn, work) { 0 } else { idle_turns + 1 };
        turn += 1;
    }
}

/// One turn of the local search and annealing on each thread, from the best plan or from a candidate
/// that may not fit. Says whether the plan got better.
fn improve(run: &Run<Problem>, choices: &Choices, candidate: Option<&[usize]>, turn: u64, work: u64) -> bool {
    let (best, threads) = (run.best(), run.budget().threads());
    let plans = run.budget().parallel(threads, |thread, budget| {
        let rng = budget.rng(turn * threads as u64 + thread as u64);
        let mut annealing_rng = rng.clone();
        let mut search = match candidate {
            Some(pools) => {
                LocalSearch::repaired(choices, pools, rng, &budget.with_time_cap(budget.time_left() / 2))?
            }
            None => LocalSearch::new(choices, best.as_ref()?, rng),
        };
        let plan = search.improve(&budget.with_work_cap(if budget.is_on(LOCAL_SEARCH) { work } else { 0 }));
        if !budget.is_on(ANNEALING) {
            return Some(plan);
        }
        Some(anneal::polish(choices, plan, ANNEALING_FACTOR * work, &mut annealing_rng, budget))
    });
    let mut is_better = false;
    for plan in plans.into_iter().flatten() {
        is_better |= run.offer(plan);
    }
    is_better
}

/// Where the relaxation is too large, the local search works alone.
fn assign_and_pack(run: &Run<Problem>, method: Method) -> Result<(), Error> {
    let choices = start(run)?;
    if method != Method::Highs && !run.should_go_on() {
        return Ok(());
    }
    match run.unless_beyond_highs(Assigner::new(run, &choices, method))? {
        Some(_) if run.is_infeasible() => {}
        Some(assigner) => alternate(run, &choices, assigner)?,
        None => climb(run, &choices),
    }
    Ok(())
}

/// Asks the assigner for pools and the packer for offsets. A proved failure becomes a cut. While the
/// packer cannot tell, the local search works from the assigner's candidate.
fn alternate(run: &Run<Problem>, choices: &Choices, mut assigner: Assigner) -> Result<(), Error> {
    let local_work = (3 * TURN_WORK).min(1000 * choices.items.len() as u64);
    let mut is_cut = false;
    for turn in 0.. {
        let has_nothing = assigner.candidate.is_none() && run.objective().is_none();
        if turn == 0 || is_cut || has_nothing {
            assigner.solve()?;
        } else if turn % 4 == 3 {
            assigner.try_harder();
        }
        if !run.should_go_on() {
            break;
        }
        let (packer, budget) = (Packer::new(choices, turn), run.budget().with_work_cap(TURN_WORK));
        is_cut = false;
        match assigner.candidate.as_ref().map(|pools| packer.pack_all(pools, &budget)) {
            Some(Fit::Fits(plan)) => {
                run.offer(plan);
                assigner.candidate = None;
            }
            Some(Fit::Refuted { pool, buffers }) => {
                assigner.add_cut(pool, &buffers);
                is_cut = true;
            }
            Some(Fit::Unknown) | None => {}
        }
        // Cuts may come without end, so the plan gets a turn now and then.
        if run.should_go_on() && (!is_cut || turn % 32 == 31) {
            let candidate = assigner.candidate.as_deref().filter(|_| turn % 4 == 0);
            improve(run, choices, candidate, turn, local_work);
        }
    }
    Ok(())
}
