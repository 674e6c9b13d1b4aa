//! The bound and the conflicts of several memories that need no search.

use crate::Error;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::place::bound;
use crate::place::model::choices::Choices;
use crate::place::model::instance::Instance;
use crate::place::problem::Problem;

/// Raises the bound of every buffer in its fastest pool, or proves a plain conflict.
pub(crate) fn prepare(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, choices) = (run.problem(), Choices::new(run.problem())?);
    let buffers = &problem.buffers;
    let fastest = |buffer: usize| choices.fastest_first(buffer).next();
    if let Some(buffer) = (0..buffers.len()).find(|&buffer| fastest(buffer).is_none()) {
        let id = &buffers[buffer].id;
        let reason = format_args!(
            "buffer `{id}` alone breaks the capacity, alignment or max_cycles of each pool open to it"
        );
        run.prove_infeasible(reason, Evidence::Formula);
        return Ok(());
    }
    run.raise_bound(choices.least_total(), Evidence::Formula);
    let mut bottleneck = None;
    for (index, pool) in problem.pools.iter().enumerate() {
        let Some(capacity) = pool.capacity else { continue };
        let overflow = |members: &[usize]| {
            let instance = choices.instance_in(index, members.iter().copied());
            bound::fullest_section(buffers, &instance).filter(|stack| stack.bytes > capacity)
        };
        let preferring: Vec<usize> =
            (0..buffers.len()).filter(|&buffer| fastest(buffer) == Some(index)).collect();
        let mut confined = preferring.clone();
        confined.retain(|&buffer| choices.fastest_first(buffer).count() == 1);
        if let Some(stack) = overflow(&confined) {
            let (need, name) = (stack.describe(buffers), &pool.name);
            let reason = format_args!("{need}, but only `{name}` is open to them, with {capacity}");
            run.prove_infeasible(reason, Evidence::Formula);
            run.details(|details| details.bottleneck = Some(stack));
            return Ok(());
        }
        bottleneck = bottleneck.or_else(|| overflow(&preferring));
    }
    if let Some(room) = problem.pools.iter().try_fold(0_u64, |room, pool| room.checked_add(pool.capacity?)) {
        let unaligned = Instance::new(buffers, (0..buffers.len()).map(|buffer| (buffer, 1)));
        if let Some(stack) = bound::fullest_section(buffers, &unaligned).filter(|stack| stack.bytes > room) {
            let need = stack.describe(buffers);
            let reason = format_args!("{need}, but all pools together hold {room}");
            run.prove_infeasible(reason, Evidence::Formula);
            bottleneck = Some(stack);
        }
    }
    run.details(|details| details.bottleneck = bottleneck);
    Ok(())
}
