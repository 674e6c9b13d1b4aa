//! The engines that go through the choices of pools themselves: all of them, or with pruning.

use super::choices::{Choices, Usage};
use super::packer::{Fit, Packer, members, require_apart_pins};
use crate::BoundBy;
use crate::driver::run::Run;
use crate::place::greedy::{Order, Rule};
use crate::place::{Plan, Problem, exhaustive};

/// A space from this power of ten up gets a note.
const REMARKABLE: f64 = 7.0;
const PACKING_WORK: u64 = 100_000;

fn open_pools(choices: &Choices) -> Vec<Vec<usize>> {
    (0..choices.problem.buffers.len()).map(|buffer| choices.fastest_first(buffer).collect()).collect()
}

fn beats_best(run: &Run<Problem>, cycles: u64) -> bool {
    run.objective().is_none_or(|best| best > cycles.into())
}

/// Costs every choice of pools, and packs those that would gain by enumerating orders.
pub(super) fn every_assignment(run: &Run<Problem>, choices: &Choices) {
    let open = open_pools(choices);
    let digits: f64 = open.iter().map(|pools| (pools.len() as f64).log10()).sum();
    let mut counter = vec![0; open.len()];
    while run.budget().spend(1) && !(digits >= REMARKABLE && run.is_settled()) {
        let pools: Vec<usize> = open.iter().zip(&counter).map(|(pools, &digit)| pools[digit]).collect();
        let usage = Usage::of(choices, &pools);
        if beats_best(run, usage.total_cycles()) && usage.keeps_cycle_limits() {
            match pack_by_enumeration(run, choices, pools) {
                Fit::Fits(plan) => _ = run.offer(plan),
                Fit::Refuted { .. } => {}
                Fit::Unknown => break,
            }
        }
        let Some(position) = (0..open.len()).find(|&position| counter[position] + 1 < open[position].len())
        else {
            return run.prove_optimal(BoundBy::Enumeration);
        };
        counter[..position].fill(0);
        counter[position] += 1;
    }
    if !run.is_settled() {
        run.note_unfinished_enumeration(format_args!(
            "about 10^{digits:.0} choices of pools with all their orders"
        ));
    }
}

fn pack_by_enumeration(run: &Run<Problem>, choices: &Choices, pools: Vec<usize>) -> Fit {
    let problem = choices.problem;
    let mut offsets: Vec<u64> = problem.buffers.iter().map(|buffer| buffer.offset.unwrap_or(0)).collect();
    for (pool, capacity) in problem.pools.iter().map(|pool| pool.capacity.unwrap_or(u64::MAX)).enumerate() {
        let buffers = members(&pools, pool);
        let instance = choices.instance_in(pool, buffers.iter().copied());
        if require_apart_pins(choices, &buffers).is_err()
            || instance.loads().iter().any(|&load| load > capacity)
        {
            return Fit::Refuted { pool, buffers };
        }
        for stretch in instance.into_stretches() {
            let mut best = Rule::first_fit(Order::Size, &stretch, run.budget());
            let is_complete = exhaustive::enumerate(&stretch, &mut best, capacity, run.budget());
            if best.peak > capacity {
                return if is_complete { Fit::Refuted { pool, buffers } } else { Fit::Unknown };
            }
            stretch.items.iter().zip(best.offsets).for_each(|(item, offset)| offsets[item.buffer] = offset);
        }
    }
    Fit::Fits(Plan::new(offsets).with_pools(pools))
}

/// Depth first through the buffers, those with most at stake first. A node is cut off if its loads
/// do not fit, or if it cannot beat the best plan even with all later buffers in their fastest pools.
pub(super) fn branch_and_bound(run: &Run<Problem>, choices: &Choices) {
    let open = open_pools(choices);
    let extra =
        |buffer: usize, pool: usize| choices.cycles(buffer, pool).unwrap_or(0) - choices.least_cycles(buffer);
    let mut order: Vec<usize> = (0..open.len()).collect();
    order.sort_by_key(|&buffer| std::cmp::Reverse(open[buffer].last().map(|&pool| extra(buffer, pool))));
    let (mut usage, mut pools) = (Usage::empty(choices), vec![0; open.len()]);
    let mut bound: u64 = (0..open.len()).map(|buffer| choices.least_cycles(buffer)).sum();
    // The least cost of a choice that the packer could neither place nor refute.
    let mut undecided = None;
    let (mut meter, mut taken, mut next) = (run.budget().meter(), Vec::new(), 0);
    while meter.tick() && !run.is_settled() {
        match order.get(taken.len()).map(|&buffer| (buffer, open[buffer].get(next))) {
            Some((buffer, Some(&pool))) => {
                next += 1;
                if beats_best(run, bound + extra(buffer, pool)) && usage.admits(buffer, pool) {
                    usage.add(buffer, pool);
                    (pools[buffer], bound) = (pool, bound + extra(buffer, pool));
                    taken.push(std::mem::take(&mut next));
                }
                continue;
            }
            Some((_, None)) => {}
            None => match Packer::new(choices, 0).pack_all(&pools, &run.budget().with_work_cap(PACKING_WORK))
            {
                Fit::Fits(plan) => _ = run.offer(plan),
                Fit::Refuted { .. } => {}
                Fit::Unknown => undecided = Some(undecided.unwrap_or(bound).min(bound)),
            },
        }
        let Some(resume) = taken.pop() else {
            return match undecided.filter(|&cycles| beats_best(run, cycles)) {
                Some(cycles) => _ = run.raise_bound(cycles, BoundBy::Search),
                None => run.prove_optimal(BoundBy::Search),
            };
        };
        let buffer = order[taken.len()];
        usage.remove(buffer, pools[buffer]);
        (next, bound) = (resume, bound - extra(buffer, pools[buffer]));
    }
}
