//! An order in which a file's operators can run.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::dag::Cycle;

/// The file's order, except that an operator waits for its producers. `edges` are (producer, reader).
pub(super) fn runnable(count: usize, edges: &[(usize, usize)]) -> Result<Vec<usize>, Cycle> {
    let (mut waiting, mut readers) = (vec![0_usize; count], vec![Vec::new(); count]);
    for &(producer, reader) in edges {
        waiting[reader] += 1;
        readers[producer].push(reader);
    }
    let mut ready: BinaryHeap<_> = (0..count).filter(|&index| waiting[index] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(count);
    while let Some(Reverse(next)) = ready.pop() {
        order.push(next);
        for &reader in &readers[next] {
            waiting[reader] -= 1;
            if waiting[reader] == 0 {
                ready.push(Reverse(reader));
            }
        }
    }
    let Some(stuck) = waiting.iter().position(|&producers| producers > 0) else {
        return Ok(order);
    };
    // What is stuck may only follow a cycle; `count` steps back from it lead into one.
    let mut waits_for = vec![stuck; count];
    for &(producer, reader) in edges.iter().filter(|&&(producer, _)| waiting[producer] > 0) {
        waits_for[reader] = producer;
    }
    Err(Cycle(petgraph::graph::NodeIndex::new((0..count).fold(stuck, |at, _| waits_for[at]))))
}
