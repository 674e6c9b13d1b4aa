//! First plans: each buffer in turn takes the fastest pool in which first fit and `max_cycles` allow it.

use std::cmp::Reverse;

use crate::budget::Budget;
use crate::driver::run::Run;
use crate::place::engines::first_fit::{CLOCK_STRIDE, FirstFit};
use crate::place::model::choices::Choices;
use crate::place::model::instance::Instance;
use crate::place::problem::{Buffer, Plan, Problem};

type FallingKey = fn(&Buffer) -> (u64, u64);

pub(super) fn offer_plans(run: &Run<Problem>, choices: &Choices) {
    let buffers = &choices.problem.buffers;
    let instances: Vec<Instance> =
        (0..choices.problem.pools.len()).map(|pool| choices.instance_in(pool, 0..buffers.len())).collect();
    let keys: [FallingKey; 3] = [
        |buffer| (buffer.accesses, buffer.size),
        |buffer| (buffer.size * buffer.accesses, 0),
        // The cycles that a byte saves for each moment that it is held.
        |buffer| {
            ((buffer.accesses as f64 / buffer.upper.abs_diff(buffer.lower) as f64).to_bits(), buffer.size)
        },
    ];
    for (turn, key) in keys.into_iter().enumerate() {
        if turn > 0 && (run.is_settled() || run.budget().is_out_of_time()) {
            break;
        }
        let mut order: Vec<usize> = (0..buffers.len()).collect();
        order.sort_by_cached_key(|&index| {
            let buffer = &buffers[index];
            Reverse((buffer.offset.is_some(), buffer.pool.is_some(), key(buffer)))
        });
        if let Some(plan) = in_order(choices, &instances, &order, run.budget()) {
            run.offer(plan);
        }
    }
}

/// `None` if some buffer finds no pool, which can happen although a plan exists.
fn in_order(choices: &Choices, instances: &[Instance], order: &[usize], budget: &Budget) -> Option<Plan> {
    let Problem { buffers, pools, .. } = choices.problem;
    let mut first_fits: Vec<FirstFit> = instances.iter().map(FirstFit::new).collect();
    let (mut cycles, mut tops) = (vec![0; pools.len()], vec![0_u64; pools.len()]);
    let mut plan = Plan::new(vec![0; buffers.len()]).with_pools(vec![0; buffers.len()]);
    // Once time is up, the rest go on top of their pools.
    let mut is_hurried = false;
    for (turn, &index) in (1..).zip(order) {
        let Buffer { offset: pin, size, .. } = buffers[index];
        is_hurried |= turn % CLOCK_STRIDE == 0 && pin.is_none() && budget.is_out_of_time();
        let item = choices.items[index];
        let (pool, offset, cost) = choices.fastest_first(index).find_map(|pool| {
            let cost = choices.cycles(index, pool)?;
            let offset = match item {
                None => pin.unwrap_or(0),
                Some(_) if is_hurried => tops[pool].next_multiple_of(choices.alignment(index, pool)),
                Some(item) => first_fits[pool].lowest(item, pin.unwrap_or(0)),
            };
            let fits = pin.is_none_or(|pin| pin == offset)
                && pools[pool].capacity.is_none_or(|capacity| offset + size <= capacity)
                && pools[pool].max_cycles.is_none_or(|most| cycles[pool] + cost <= most);
            fits.then_some((pool, offset, cost))
        })?;
        item.filter(|_| !is_hurried).inspect(|&item| first_fits[pool].occupy(item, offset));
        (cycles[pool], tops[pool]) = (cycles[pool] + cost, tops[pool].max(offset + size));
        (plan.pools[index], plan.offsets[index]) = (pool, offset);
    }
    Some(plan)
}
