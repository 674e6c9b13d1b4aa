//! Several memories: each buffer gets a pool and an offset, for the fewest transfer cycles.
//!
//! The cycles depend only on the pools chosen. So HiGHS chooses them under the loads alone, which
//! gives a bound, and the packer then decides whether each pool's buffers really fit.

mod assign;
mod choices;
mod enumerate;
mod greedy;
mod local;
mod packer;
mod squeeze;

use self::assign::Assigner;
use self::choices::Choices;
use self::local::LocalSearch;
use self::packer::{Fit, Packer};
use super::{Problem, bound};
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::milp::{Model, Verdict};
use crate::{BoundBy, Error};

/// HiGHS's share of the time that is left, in `auto`.
const ASSIGNING_SHARE: f64 = 0.4;
/// For the first try at packing HiGHS's choice, and for each turn of the local search.
const TURN_WORK: u64 = 100_000;
/// Annealing follows each such turn, for this many times its work.
const SQUEEZING_FACTOR: u64 = 2;
/// After so many turns without a gain, `swap` stops.
const MOST_IDLE_TURNS: u32 = 3;

/// Raises the bound of every buffer in its fastest pool, or proves a plain conflict.
pub(super) fn prepare(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, choices) = (run.problem(), Choices::new(run.problem())?);
    let buffers = &problem.buffers;
    if let Some(homeless) = (0..buffers.len()).find(|&buffer| choices.fastest_first(buffer).next().is_none())
    {
        let id = &buffers[homeless].id;
        let reason = format_args!(
            "buffer `{id}` alone breaks the capacity, alignment or max_cycles of each pool open to it"
        );
        run.prove_infeasible(reason, BoundBy::Formula);
        return Ok(());
    }
    run.raise_bound(
        (0..buffers.len()).map(|buffer| choices.least_cycles(buffer)).sum::<u64>(),
        BoundBy::Formula,
    );
    let mut scarcest = None;
    for (index, pool) in problem.pools.iter().enumerate() {
        let Some(capacity) = pool.capacity else { continue };
        let keen =
            || (0..buffers.len()).filter(|&buffer| choices.fastest_first(buffer).next() == Some(index));
        let excess = |members: &mut dyn Iterator<Item = usize>| {
            bound::fullest_section(buffers, &choices.instance_in(index, members))
                .filter(|stack| stack.bytes > capacity)
        };
        if let Some(stack) = excess(&mut keen().filter(|&buffer| choices.fastest_first(buffer).count() == 1))
        {
            let (need, name) = (stack.describe(buffers), &pool.name);
            run.prove_infeasible(
                format_args!("{need}, but only `{name}` is open to them, with {capacity}"),
                BoundBy::Formula,
            );
            run.details(|details| details.bottleneck = Some(stack));
            return Ok(());
        }
        scarcest = scarcest.or_else(|| excess(&mut keen()));
    }
    let room = problem.pools.iter().try_fold(0_u64, |room, pool| room.checked_add(pool.capacity?));
    let unaligned = |_| super::instance::Instance::new(buffers, (0..buffers.len()).map(|buffer| (buffer, 1)));
    if let Some((room, instance)) = room.zip(room.map(unaligned))
        && let Some(stack) = bound::fullest_section(buffers, &instance).filter(|stack| stack.bytes > room)
    {
        let need = stack.describe(buffers);
        run.prove_infeasible(format_args!("{need}, but all pools together hold {room}"), BoundBy::Formula);
        scarcest = Some(stack);
    }
    run.details(|details| details.bottleneck = scarcest);
    Ok(())
}

pub(super) fn integer_model(problem: &Problem) -> Result<Model, Error> {
    Ok(Assigner::new(&Choices::new(problem)?)?.into_model())
}

fn start<'a>(run: &Run<'a, Problem>) -> Result<Choices<'a>, Error> {
    let choices = Choices::new(run.problem())?;
    greedy::offer_plans(run, &choices);
    Ok(choices)
}

pub(super) fn run_auto(run: &Run<Problem>) -> Result<(), Error> {
    let choices = start(run)?;
    if run.should_go_on() {
        assign_and_pack(run, &choices, ASSIGNING_SHARE)?;
    }
    Ok(())
}

pub(super) fn run_milp(run: &Run<Problem>) -> Result<(), Error> {
    assign_and_pack(run, &start(run)?, 0.8)
}

pub(super) fn run_exhaustive(run: &Run<Problem>) -> Result<(), Error> {
    enumerate::every_assignment(run, &start(run)?);
    Ok(())
}

pub(super) fn run_search(run: &Run<Problem>) -> Result<(), Error> {
    let choices = start(run)?;
    climb(&run.with_budget(run.budget().part(0.5)), &choices);
    enumerate::branch_and_bound(run, &choices);
    Ok(())
}

pub(super) fn run_swap(run: &Run<Problem>) -> Result<(), Error> {
    climb(run, &start(run)?);
    Ok(())
}

/// The local search, until it stops gaining.
fn climb(run: &Run<Problem>, choices: &Choices) {
    let mut idle_turns = 0;
    let work = TURN_WORK.min(200 * choices.problem.buffers.len() as u64);
    for turn in (0..).take_while(|_| run.should_go_on()) {
        idle_turns = if improve(run, choices, None, turn, work) { 0 } else { idle_turns + 1 };
        if idle_turns >= MOST_IDLE_TURNS {
            break;
        }
    }
}

/// One turn of the local search and annealing on each thread, from the best plan or from pools that may not fit.
fn improve(run: &Run<Problem>, choices: &Choices, wish: Option<&[usize]>, turn: u64, work: u64) -> bool {
    let (best, threads) = (run.best(), run.budget().threads());
    let plans = run.budget().parallel(threads, |thread, budget| {
        let rng = budget.rng(turn * threads as u64 + thread as u64);
        let mut squeezing_rng = rng.clone();
        let mut search = match wish {
            Some(pools) => {
                LocalSearch::repaired(choices, pools, rng, &budget.with_time_cap(budget.time_left() / 2))?
            }
            None => LocalSearch::new(choices, best.as_ref()?, rng),
        };
        let plan = search.improve(&budget.with_work_cap(work));
        Some(squeeze::polish(choices, plan, SQUEEZING_FACTOR * work, &mut squeezing_rng, budget))
    });
    plans.into_iter().flatten().filter(|plan| run.offer(plan.clone())).count() > 0
}

/// Where HiGHS cannot take the model, the local search works alone.
fn assign_and_pack(run: &Run<Problem>, choices: &Choices, share: f64) -> Result<(), Error> {
    if run.unless_beyond_highs(alternate(run, choices, share))?.is_none() {
        climb(run, choices);
    }
    Ok(())
}

/// Asks HiGHS for pools and the packer for offsets. A proved failure becomes a row of the model.
/// While the packer cannot tell, the local search works from HiGHS's choice.
fn alternate(run: &Run<Problem>, choices: &Choices, share: f64) -> Result<(), Error> {
    let mut assigner = Assigner::new(choices)?;
    let (mut wish, mut must_ask) = (None, true);
    for turn in 0.. {
        if std::mem::take(&mut must_ask) || (wish.is_none() && run.objective().is_none()) {
            wish = ask_highs(run, &assigner, &run.budget().part(share))?;
        }
        if !run.should_go_on() {
            break;
        }
        let (packer, budget) =
            (Packer::new(choices, turn).with_highs(), run.budget().with_work_cap(TURN_WORK));
        match wish.as_ref().map(|pools| packer.pack_all(pools, &budget)) {
            Some(Fit::Fits(plan)) => {
                run.offer(plan);
                wish = None;
            }
            Some(Fit::Refuted { pool, buffers }) => {
                assigner.forbid(pool, &packer.shrink(pool, buffers, &budget));
                must_ask = true;
            }
            Some(Fit::Unknown) | None => {}
        }
        // Cuts may come without end, so the plan gets a turn now and then.
        let is_repair_turn = if must_ask { turn % 8 == 7 } else { turn % 4 == 0 };
        if run.should_go_on() && (is_repair_turn || !must_ask) {
            let work = 3 * TURN_WORK;
            improve(
                run,
                choices,
                wish.as_deref().filter(|_| is_repair_turn),
                turn,
                work.min(1000 * choices.all.len() as u64),
            );
        }
    }
    Ok(())
}

/// Raises the bound, and returns pools other than the best plan's, if HiGHS has found any.
fn ask_highs(run: &Run<Problem>, assigner: &Assigner, budget: &Budget) -> Result<Option<Vec<usize>>, Error> {
    let best = run.best();
    let answer = assigner.solve(best.as_ref(), budget)?;
    if answer.verdict == Verdict::Infeasible && best.is_none() {
        run.prove_infeasible(
            "no choice of pools meets the capacities, the pins and max_cycles",
            BoundBy::Milp,
        );
    }
    answer.whole_bound().inspect(|&bound| _ = run.raise_bound(bound, BoundBy::Milp));
    let pools = answer.solution.map(|solution| assigner.pools(&solution));
    Ok(pools.filter(|pools| best.is_none_or(|best| best.pools != *pools)))
}
