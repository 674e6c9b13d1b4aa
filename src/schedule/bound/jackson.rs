//! The bound of a resource that serves one use at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A use of a resource: it starts at `head` or later, and `after` more cycles follow its end.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub(super) head: u32,
    pub(super) cycles: u32,
    pub(super) after: u32,
}

/// Jackson's preemptive schedule: always serve the use with the most to follow. It equals the
/// best bound `head + cycles + after` over all sets of uses.
pub(super) fn one_at_a_time(mut uses: Vec<Use>) -> u32 {
    uses.sort_by_key(|one| Reverse(one.head));
    let (mut waiting, mut now, mut end) = (BinaryHeap::new(), 0, 0);
    loop {
        while let Some(one) = uses.pop_if(|one| one.head <= now) {
            waiting.push((one.after, one.cycles));
        }
        let next_head = uses.last().map(|one| one.head);
        match (waiting.pop(), next_head) {
            (None, None) => return end,
            (None, Some(head)) => now = head,
            (Some((after, cycles)), Some(head)) if now + cycles > head => {
                waiting.push((after, cycles - (head - now)));
                now = head;
            }
            (Some((after, cycles)), _) => {
                now += cycles;
                end = end.max(now + after);
            }
        }
    }
}
