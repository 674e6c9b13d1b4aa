//! Whether a placement is valid, and what it costs.

use std::collections::BTreeMap;

use super::family::{Family, MOST_BYTES, events};
use super::problem::{Plan, Problem};
use crate::finding::{Checked, Fault, require};

/// The peak in bytes or, with pools, the transfer cycles.
pub(super) fn cost(problem: &Problem, families: &[Family], plan: &Plan) -> Checked<f64> {
    let (buffers, pools) = (&problem.buffers, &problem.pools);
    require!(plan.offsets.len() == buffers.len(), "there must be one offset for each buffer");
    let has_pools = plan.pools.len() == if pools.is_empty() { 0 } else { buffers.len() };
    require!(
        has_pools && plan.pools.iter().all(|&pool| pool < pools.len()),
        "the plan's pools are not the problem's"
    );
    if plan.offsets.iter().any(|&offset| offset >= MOST_BYTES) {
        return Err(Fault::too_large("an offset"));
    }
    let place = |buffer: usize| (plan.pools.get(buffer).copied().unwrap_or(0), plan.offsets[buffer]);

    let (mut peak, mut cycles) = (0, vec![0_u64; pools.len()]);
    for family in families {
        let (index, base) = place(family.members[0].0);
        for &(member, shift) in &family.members {
            let (buffer, offset, pool) = (&buffers[member], base + shift, pools.get(index));
            let (id, top) = (&buffer.id, offset + buffer.size);
            require!(
                place(member) == (index, offset),
                "{id:?} is not where it must be inside another buffer"
            );
            let is_aligned = offset.is_multiple_of(buffer.alignment)
                && pool.is_none_or(|pool| base.is_multiple_of(pool.alignment));
            require!(is_aligned, "{id:?} is not aligned");
            let keeps_pool = pool.zip(buffer.pool.as_ref()).is_none_or(|(pool, name)| pool.name == *name);
            require!(
                keeps_pool && buffer.offset.is_none_or(|pin| pin == offset),
                "{id:?} is not where it is pinned"
            );
            let capacity = pool.map_or(problem.capacity, |pool| pool.capacity);
            require!(
                capacity.is_none_or(|capacity| top <= capacity),
                "{id:?} ends at {top}, past the capacity"
            );
            peak = peak.max(top);
            pool.inspect(|pool| cycles[index] = cycles[index].saturating_add(buffer.cycles(pool)));
        }
    }
    for (pool, &cycles) in pools.iter().zip(&cycles) {
        require!(
            pool.max_cycles.is_none_or(|most| cycles <= most),
            "{:?} takes {cycles} cycles, too many",
            pool.name
        );
    }
    if let Some(pair) = collision(families, |family| place(families[family].members[0].0)) {
        let [one, other] = pair.map(|family| &buffers[families[family].members[0].0].id);
        return Err(Fault::rejected(format_args!("{one:?} and {other:?} use the same bytes at one time")));
    }
    Ok(if pools.is_empty() { peak as f64 } else { cycles.iter().map(|&cycles| cycles as f64).sum() })
}

/// Two families that share a byte. `place` gives a family's pool and offset.
fn collision(families: &[Family], place: impl Fn(usize) -> (usize, u64)) -> Option<[usize; 2]> {
    let mut live = BTreeMap::new();
    for (_, is_start, family, block) in events(families) {
        let (pool, offset) = place(family);
        let (start, end) = (offset + block.start, offset + block.end);
        if !is_start {
            live.remove(&(pool, start));
            continue;
        }
        // The live blocks are disjoint, so only the last one that starts below this one's end can reach it.
        match live.range((pool, 0)..(pool, end)).next_back() {
            Some((_, &(other_end, other))) if other_end > start => return Some([other, family]),
            _ => live.insert((pool, start), (end, family)),
        };
    }
    None
}
