//! Decides whether a plan is valid, and what it costs. No byte of a pool may be used twice at one time.

use std::collections::BTreeMap;

use super::problem::{Buffer, Metrics, Plan, PoolUse, Problem};
use crate::{Checked, Violation};

/// A buffer at an offset to which its size can be added.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub(super) index: usize,
    pub(super) pool: usize,
    pub(super) offset: u64,
}

/// Two buffers that share a byte.
pub(super) struct Overlap {
    pub(super) one: usize,
    pub(super) other: usize,
    pub(super) time: i64,
    byte: u64,
}

/// Walks through time with the bytes in use in an ordered map, and returns the max load.
pub(super) fn sweep(buffers: &[Buffer], placed: impl Iterator<Item = Placed>) -> Result<u64, Overlap> {
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    for Placed { index, pool, offset } in placed {
        for segment in buffers[index].segments() {
            let bottom = (pool, offset + segment.bytes.start);
            starts.push((segment.time.start, bottom, offset + segment.bytes.end, index));
            ends.push((segment.time.end, bottom));
        }
    }
    starts.sort_unstable_by_key(|start| start.0);
    ends.sort_unstable_by_key(|end| end.0);
    let mut ends = ends.into_iter().peekable();
    let mut in_use = BTreeMap::<(usize, u64), (u64, usize)>::new();
    let (mut load, mut max_load) = (0, 0);
    for (time, (pool, bottom), top, one) in starts {
        while let Some((_, freed)) = ends.next_if(|end| end.0 <= time) {
            load -= in_use.remove(&freed).map_or(0, |(top, _)| top - freed.1);
        }
        // What is in use is disjoint, so only the last range that starts under `top` can reach `bottom`.
        if let Some((&(other_pool, other_bottom), &(other_top, other))) =
            in_use.range(..(pool, top)).next_back()
            && other_pool == pool
            && other_top > bottom
        {
            return Err(Overlap { one, other, time, byte: bottom.max(other_bottom) });
        }
        in_use.insert((pool, bottom), (top, one));
        load += top - bottom;
        max_load = max_load.max(load);
    }
    Ok(max_load)
}

pub(super) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    let metrics = measure(problem, plan)?;
    within("the peak", metrics.peak, "the capacity", problem.capacity)?;
    for (pool, used) in problem.pools.iter().zip(&metrics.pools) {
        within("the peak", used.peak, "its capacity", pool.capacity)
            .and_then(|()| within("the sum of cycles", used.cycles, "its max_cycles", pool.max_cycles))
            .map_err(|violation| violation.within(format_args!("pool `{}`", pool.name)))?;
    }
    let cycles = metrics.pools.iter().map(|used| used.cycles).sum();
    Ok(Checked::new(if problem.pools.is_empty() { metrics.peak } else { cycles }, metrics))
}

fn within(what: &str, found: u64, limit_name: &str, limit: Option<u64>) -> Result<(), Violation> {
    match limit.filter(|&limit| found > limit) {
        Some(limit) => Err(Violation::new(format_args!("{what} is {found}, above {limit_name} of {limit}"))),
        None => Ok(()),
    }
}

/// Checks every rule but the capacities and cycle limits.
pub(super) fn measure(problem: &Problem, plan: &Plan) -> Result<Metrics, Violation> {
    let count = problem.buffers.len();
    let pool_count = if problem.pools.is_empty() { 0 } else { count };
    for (what, found, due) in
        [("offsets", plan.offsets.len(), count), ("pools", plan.pools.len(), pool_count)]
    {
        if found != due {
            return Err(Violation::new(format_args!("the plan has {found} {what}, but {due} are due")));
        }
    }
    let placed = (0..count).map(|index| Placed {
        index,
        pool: plan.pools.get(index).copied().unwrap_or(0),
        offset: plan.offsets[index],
    });
    let mut metrics = Metrics { peak: 0, max_load: 0, pools: vec![PoolUse::default(); problem.pools.len()] };
    for (buffer, at) in problem.buffers.iter().zip(placed.clone()) {
        let top = check_one(problem, buffer, at)
            .map_err(|violation| violation.within(format_args!("buffer `{}`", buffer.id)))?;
        metrics.peak = metrics.peak.max(top);
        if let Some(used) = metrics.pools.get_mut(at.pool) {
            used.buffers += 1;
            used.peak = used.peak.max(top);
            used.cycles += problem.pools[at.pool].cycles(buffer)?;
        }
    }
    metrics.max_load = sweep(&problem.buffers, placed).map_err(|Overlap { one, other, time, byte }| {
        let (one, other) = (&problem.buffers[one].id, &problem.buffers[other].id);
        Violation::new(format_args!(
            "buffers `{other}` and `{one}` overlap: both use byte {byte} at time {time}"
        ))
    })?;
    Ok(metrics)
}

/// The rules for one buffer. Returns its offset plus its size.
fn check_one(
    problem: &Problem,
    buffer: &Buffer,
    Placed { pool, offset, .. }: Placed,
) -> Result<u64, Violation> {
    let broken = |rule: std::fmt::Arguments| Err(Violation::new(rule));
    let pool_alignment = match problem.pools.get(pool) {
        Some(pool) => pool.alignment,
        None if problem.pools.is_empty() => 1,
        None => return broken(format_args!("there is no pool {pool}")),
    };
    if let Some(pinned) = problem.pinned_pool(buffer).filter(|&pinned| pinned != pool) {
        return broken(format_args!("it is in pool {pool}, but pinned to pool {pinned}"));
    }
    if let Some(pinned) = buffer.offset.filter(|&pinned| pinned != offset) {
        return broken(format_args!("it is at {offset}, but pinned to {pinned}"));
    }
    if let Some(alignment) = [buffer.alignment, pool_alignment].into_iter().find(|step| offset % step != 0) {
        return broken(format_args!("its offset {offset} is not a multiple of {alignment}"));
    }
    offset.checked_add(buffer.size).ok_or_else(|| Violation::new("its end does not fit in 64 bits"))
}
