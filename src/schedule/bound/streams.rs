//! Bounds for independent streams: the longest path, and each resource by itself.

use std::cmp::Reverse;

use super::jackson::{Use, one_at_a_time};
use crate::schedule::graph::streams::Graph;

/// Limits the thresholds that are tried, so that the bound takes about linear time.
const MOST_VISITS: usize = 4_000_000;

pub(crate) fn formula(graph: &Graph) -> u32 {
    let path = graph.steps.iter().map(|step| step.head + step.tail).max().unwrap_or(0);
    let by_resource = graph.resources.iter().map(|resource| {
        let users = resource.users.iter().map(|&user| &graph[user]);
        let uses =
            users.map(|step| Use { head: step.head, cycles: step.latency, after: step.tail - step.latency });
        if resource.capacity == 1 {
            one_at_a_time(uses.collect())
        } else {
            pipelined(uses.collect(), resource.capacity)
        }
    });
    by_resource.fold(path.max(one_at_a_time(issue_slots(graph))), u32::max)
}

/// A step that holds keeps the issue slot until its successor takes it.
fn issue_slots(graph: &Graph) -> Vec<Use> {
    let (mut uses, mut offsets, mut run_start) = (Vec::new(), Vec::new(), 0);
    for id in graph.step_ids() {
        let inside = graph
            .edges(id)
            .filter_map(|edge| Some(offsets[edge.from.index().checked_sub(run_start)?] + edge.cycles));
        let offset: u32 = inside.max().unwrap_or(0);
        offsets.push(offset);
        if !graph[id].hold {
            // The run has the slot for at least `offset` cycles before its last step, however early it began.
            uses.push(Use { head: graph[id].head - offset, cycles: offset + 1, after: graph[id].tail - 1 });
            run_start = id.index() + 1;
            offsets.clear();
        }
    }
    uses
}

/// For uses of equal length. In any set of them the k-th to start does so no sooner than the k-th
/// head, a cycle after the one before, and after the one that is `capacity` before has ended.
/// Among it and those that start later, one has at least the k-th greatest `after`.
fn pipelined(mut uses: Vec<Use>, capacity: usize) -> u32 {
    uses.sort_by_key(|one| one.head);
    let mut afters: Vec<_> = uses.iter().map(|one| one.after).collect();
    afters.sort_by_key(|&after| Reverse(after));
    let mut thresholds: Vec<_> = afters.iter().rev().copied().collect();
    thresholds.dedup();
    let stride = (thresholds.len() * uses.len()).div_ceil(MOST_VISITS).max(1);
    let (mut starts, mut end) = (Vec::<u32>::new(), 0);
    for &least_after in thresholds.iter().step_by(stride) {
        starts.clear();
        for (one, after) in uses.iter().filter(|one| one.after >= least_after).zip(&afters) {
            let slot_free = starts.last().map_or(0, |start| start + 1);
            let room = starts.iter().nth_back(capacity - 1).map_or(0, |start| start + one.cycles);
            let start = one.head.max(slot_free).max(room);
            starts.push(start);
            end = end.max(start + one.cycles + after);
        }
    }
    end
}
