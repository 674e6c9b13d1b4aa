//! The runtime's own planner: pinned buffers first, then the others by falling size, each in the
//! lowest gap that holds it. Of equal sizes, the later goes first.

use std::cmp::Reverse;

use itertools::Itertools;

use super::timeline::Life;

/// A buffer as the runtime hands it to its planner.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(crate) size: u64,
    pub(crate) life: Life,
    pub(super) pin: Option<u64>,
}

/// The number of pairs that are live together, which is what a replay costs.
pub(super) fn live_pairs(lives: &[Life]) -> usize {
    let lasts = lives.iter().map(|life| life.last).sorted_unstable().collect_vec();
    let firsts = lives.iter().map(|life| life.first).sorted_unstable();
    firsts.enumerate().map(|(earlier, first)| earlier - lasts.partition_point(|&last| last < first)).sum()
}

/// The offset of each request.
pub(super) fn replay(requests: &[Request]) -> Vec<u64> {
    let turn = |&index: &usize| (requests[index].pin.is_none(), Reverse((requests[index].size, index)));
    // By request without a pin, those that are live with it and placed before it.
    let mut earlier = vec![Vec::new(); requests.len()];
    let mut live: Vec<usize> = Vec::new();
    for index in (0..requests.len()).sorted_by_key(|&index| requests[index].life.first) {
        live.retain(|&other| requests[other].life.last >= requests[index].life.first);
        for &other in &live {
            let [first, second] = std::cmp::min_by_key([index, other], [other, index], |pair| turn(&pair[0]));
            if requests[second].pin.is_none() {
                earlier[second].push(first as u32);
            }
        }
        live.push(index);
    }
    let mut offsets = vec![0; requests.len()];
    for index in (0..requests.len()).sorted_by_key(turn) {
        let taken =
            earlier[index].iter().map(|&other| (offsets[other as usize], requests[other as usize].size));
        offsets[index] = requests[index].pin.unwrap_or_else(|| lowest_gap(taken, requests[index].size));
    }
    offsets
}

/// `taken` has offsets and sizes, which may overlap.
fn lowest_gap(taken: impl Iterator<Item = (u64, u64)>, size: u64) -> u64 {
    let mut candidate = 0;
    for (offset, bytes) in taken.sorted_unstable() {
        if offset >= candidate + size {
            break;
        }
        candidate = candidate.max(offset + bytes);
    }
    candidate
}

pub(super) fn head(requests: &[Request], offsets: &[u64]) -> u64 {
    requests.iter().zip(offsets).map(|(request, offset)| offset + request.size).max().unwrap_or(0)
}
