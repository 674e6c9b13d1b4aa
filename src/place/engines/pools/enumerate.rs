//! Plain enumeration of the choices of pools.

use super::packer::{Fit, members, require_apart_pins};
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::place::engines::exhaustive;
use crate::place::engines::greedy::{Order, Rule};
use crate::place::model::choices::{Choices, Usage};
use crate::place::problem::{Plan, Problem};

/// A space from this power of ten up gets a note.
const REMARKABLE: f64 = 7.0;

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
            return run.prove_optimal(Evidence::Enumeration);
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
        for component in instance.into_components() {
            let mut best = Rule::first_fit(Order::Size, &component, run.budget());
            let is_complete = exhaustive::enumerate(&component, &mut best, capacity, run.budget());
            if best.peak > capacity {
                return if is_complete { Fit::Refuted { pool, buffers } } else { Fit::Unknown };
            }
            component.items.iter().zip(best.offsets).for_each(|(item, offset)| offsets[item.buffer] = offset);
        }
    }
    Fit::Fits(Plan::new(offsets).with_pools(pools))
}
