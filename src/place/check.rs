//! Decides whether a plan is valid, and what it costs. No byte of a pool may be used twice at one time,
//! unless by buffers of one family, which lie inside one another.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::families::Families;
use super::problem::{Buffer, Metrics, Plan, PoolUse, Problem, Segment};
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

/// Bytes of a pool that are in use for a stretch of time.
pub(super) struct Use {
    start: i64,
    end: i64,
    bottom: u64,
    top: u64,
    pool: u32,
    user: u32,
}

impl Use {
    /// `user` is the index by which an [`Overlap`] names it.
    pub(super) fn new(user: usize, pool: usize, offset: u64, Segment { time, bytes }: &Segment) -> Self {
        let (bottom, top) = (offset + bytes.start, offset + bytes.end);
        Self { start: time.start, end: time.end, bottom, top, pool: pool as u32, user: user as u32 }
    }
}

/// The max load of buffers that may share nothing.
pub(super) fn sweep(buffers: &[Buffer], placed: impl Iterator<Item = Placed>) -> Result<u64, Overlap> {
    let mut uses = Vec::with_capacity(placed.size_hint().0);
    for Placed { index, pool, offset } in placed {
        buffers[index].segments().for_each(|segment| uses.push(Use::new(index, pool, offset, &segment)));
    }
    sweep_uses(uses)
}

/// The max load of the families whose outermost buffers `place_of` gives a pool and an offset.
pub(super) fn sweep_families(
    families: &Families,
    place_of: impl Fn(usize) -> Option<(usize, u64)>,
) -> Result<u64, Overlap> {
    let uses = families.blocks.iter().filter_map(|block| {
        place_of(block.outermost).map(|(pool, offset)| Use::new(block.member, pool, offset, &block.segment))
    });
    sweep_uses(uses.collect())
}

/// Walks through time with the bytes in use in an ordered map, and returns the max load.
pub(super) fn sweep_uses(mut uses: Vec<Use>) -> Result<u64, Overlap> {
    uses.sort_unstable_by_key(|used| used.start);
    // Both hold positions in `uses`: by end, and by pool and bottom.
    let mut ends = BinaryHeap::<Reverse<(i64, usize)>>::new();
    let mut in_use = BTreeMap::<(u32, u64), usize>::new();
    let (mut load, mut max_load) = (0, 0);
    for (position, &Use { start, end, bottom, top, pool, user }) in uses.iter().enumerate() {
        while let Some(&Reverse((_, ended))) = ends.peek().filter(|first| first.0.0 <= start) {
            let ended = &uses[ended];
            in_use.remove(&(ended.pool, ended.bottom));
            load -= ended.top - ended.bottom;
            ends.pop();
        }
        // What is in use is disjoint, so only the last range that starts under `top` can reach `bottom`.
        let under = in_use.range(..(pool, top)).next_back().map(|(_, &under)| &uses[under]);
        if let Some(other) = under.filter(|other| other.pool == pool && other.top > bottom) {
            let byte = bottom.max(other.bottom);
            return Err(Overlap { one: user as usize, other: other.user as usize, time: start, byte });
        }
        in_use.insert((pool, bottom), position);
        ends.push(Reverse((end, position)));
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
            .and_then(|top| check_inside(problem, plan, at).map(|()| top))
            .map_err(|violation| violation.within(format_args!("buffer `{}`", buffer.id)))?;
        metrics.peak = metrics.peak.max(top);
        if let Some(used) = metrics.pools.get_mut(at.pool) {
            used.buffers += 1;
            used.peak = used.peak.max(top);
            used.cycles += problem.pools[at.pool].cycles(buffer)?;
        }
    }
    let max_load = if problem.is_nested() {
        let families = Families::of(&problem.buffers).map_err(|(_, error)| error)?;
        sweep_families(&families, |index| {
            Some((plan.pools.get(index).copied().unwrap_or(0), plan.offsets[index]))
        })
    } else {
        sweep(&problem.buffers, placed)
    };
    metrics.max_load = max_load.map_err(|Overlap { one, other, time, byte }| {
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
        Some(_) if buffer.inside.is_some() => 1,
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

/// A buffer inside another has that one's pool, and its own distance from that one's offset.
fn check_inside(
    problem: &Problem,
    plan: &Plan,
    Placed { index, offset, .. }: Placed,
) -> Result<(), Violation> {
    let Some(inside) = problem.buffers[index].inside.as_deref() else {
        return Ok(());
    };
    let due = plan.offsets.get(inside.buffer).and_then(|outer| outer.checked_add(inside.offset));
    if due == Some(offset) && plan.pools.get(index) == plan.pools.get(inside.buffer) {
        return Ok(());
    }
    let outer = problem.buffers.get(inside.buffer).map_or("", |outer| &outer.id);
    Err(Violation::new(format_args!(
        "it is at {offset}, which is not {} bytes into `{outer}`",
        inside.offset
    )))
}
