//! The rules `path` and `resource`: longest paths, and the users of one resource with their heads and tails.

use std::collections::BinaryHeap;

use super::graph::Graph;
use crate::budget::Budget;
use crate::finding::Checked;

/// It starts no sooner than `head`, has a unit to itself for `length` cycles, and is followed by `rest` more.
#[derive(Clone, Copy)]
struct Job {
    head: i64,
    length: i64,
    rest: i64,
}

/// The greatest, over all subsets, of the least head, plus the lengths, plus the least rest. That is the end of
/// the preemptive schedule that always runs the job with the most to follow.
fn span(jobs: impl Iterator<Item = Job>) -> i64 {
    let mut waiting: Vec<_> = jobs.collect();
    waiting.sort_by_key(|job| -job.head);
    let (mut time, mut end, mut ready) = (i64::MIN, 0, BinaryHeap::new());
    loop {
        let next_head = waiting.last().map_or(i64::MAX, |job| job.head);
        if time < next_head
            && let Some((rest, left)) = ready.pop()
        {
            let run = i64::min(left, next_head.saturating_sub(time));
            time += run;
            if run == left { end = end.max(time + rest) } else { ready.push((rest, left - run)) }
        } else if let Some(job) = waiting.pop() {
            time = time.max(job.head);
            ready.push((job.rest, job.length));
        } else {
            return end;
        }
    }
}

/// No order takes fewer cycles. It leaves out the slower rules once it reaches `target`.
pub(super) fn bound(graph: &Graph, is_block: bool, target: f64, budget: &Budget) -> Checked<i64> {
    let (mut graph, count) = (graph.clone(), graph.latencies.len());
    for (capacity, users) in graph.resources.clone() {
        // Users that have one order wait for each other in it.
        let is_next = |&one: &usize, &next: &usize| match is_block {
            true => graph.edges_into[next].iter().any(|edge| (edge.from, edge.trips) == (one, 0)),
            false => {
                graph.starts.partition_point(|&start| start <= one)
                    == graph.starts.partition_point(|&start| start <= next)
            }
        };
        let chains: Vec<_> = users.chunk_by(is_next).collect();
        if chains.len() == 1 || !graph.is_loop {
            chains.iter().for_each(|chain| graph.queue(chain, capacity));
        }
    }
    let order: Vec<_> = (0..count).collect();
    let mut heads = graph.entries.clone();
    graph.settle(&mut heads, &order, None);
    let bound = with_heads(&graph, &heads, budget)?;
    if bound as f64 >= target || !is_block {
        return Ok(bound);
    }
    let size = count + graph.edges_into.iter().map(Vec::len).sum::<usize>();
    for last in 0..count {
        budget.spend(4 * size)?;
        let mut paths = vec![None; last + 1];
        paths[last] = Some(0);
        lengthen(&graph, &mut paths);
        let job = |index: usize, length: i64, least_path: i64| {
            Some(Job {
                head: heads[index],
                length,
                rest: paths[..last].get(index).copied()??.max(least_path) - length,
            })
        };
        let units =
            graph.resources.iter().filter(|(capacity, _)| *capacity == 1).map(|(_, users)| {
                let shares_unit = i64::from(users.binary_search(&last).is_ok());
                span(users.iter().filter_map(|&user| {
                    job(user, graph.latencies[user], shares_unit * graph.latencies[user])
                }))
            });
        heads[last] =
            units.fold(span((0..last).filter_map(|index| job(index, 1, 0))), i64::max).max(heads[last]);
    }
    with_heads(&graph, &heads, budget)
}

/// Extends the longest paths from each instruction backwards along the edges within one trip.
fn lengthen(graph: &Graph, paths: &mut [Option<i64>]) {
    for to in (0..paths.len()).rev() {
        for edge in graph.edges_into[to].iter().filter(|edge| edge.trips == 0) {
            paths[edge.from] = paths[edge.from].max(paths[to].map(|path| path + edge.distance));
        }
    }
}

fn with_heads(graph: &Graph, heads: &[i64], budget: &Budget) -> Checked<i64> {
    let order: Vec<_> = (0..heads.len()).collect();
    let mut tails: Vec<_> =
        graph.latencies.iter().map(|&latency| Some(if graph.is_loop { 1 } else { latency })).collect();
    lengthen(graph, &mut tails);
    let tails: Vec<_> = tails.into_iter().flatten().collect();

    // A held run has the issue slot to itself, for at least its longest inner path.
    let turns = order.chunk_by(|&one, _| graph.holds[one]).map(|turn| {
        let (first, last, mut paths) = (turn[0], turn[turn.len() - 1], vec![0; turn.len()]);
        for &to in turn {
            let inner = graph.edges_into[to].iter().filter(|edge| edge.trips == 0 && edge.from >= first);
            paths[to - first] = inner.map(|edge| paths[edge.from - first] + edge.distance).max().unwrap_or(0);
        }
        Job {
            head: heads[last] - paths[last - first],
            length: paths[last - first] + 1,
            rest: tails[last] - 1,
        }
    });
    let mut bound = order.iter().map(|&index| heads[index] + tails[index]).fold(span(turns), i64::max);
    for &(capacity, ref users) in &graph.resources {
        let job = |&user: &usize| Job {
            head: heads[user],
            length: graph.latencies[user],
            rest: tails[user] - graph.latencies[user],
        };
        let work: i64 = users.iter().map(|&user| graph.latencies[user]).sum();
        let by_users = if capacity == 1 {
            span(users.iter().map(job))
        } else {
            queue(users.iter().map(job).collect(), capacity, budget)?
        };
        bound = bound.max(by_users).max((work + capacity as i64 - 1) / capacity as i64);
    }
    Ok(if graph.is_loop { bound.max(graph.least_period(heads, &order, budget)?) } else { bound })
}

/// For a resource that takes several jobs of one length at once: they enter by head, and leave by rest.
fn queue(mut jobs: Vec<Job>, capacity: usize, budget: &Budget) -> Checked<i64> {
    let mut rests: Vec<_> = jobs.iter().map(|job| job.rest).collect();
    rests.sort_by_key(|&rest| -rest);
    jobs.sort_by_key(|job| job.head);
    let mut bound = 0;
    for least in rests.chunk_by(i64::eq).map(|equal| equal[0]) {
        budget.spend(jobs.len())?;
        let mut starts: Vec<i64> = Vec::new();
        for (job, rest) in jobs.iter().filter(|job| job.rest >= least).zip(&rests) {
            let released =
                starts.len().checked_sub(capacity).map_or(0, |earlier| starts[earlier] + job.length);
            let start = job.head.max(released).max(starts.last().map_or(0, |last| last + 1));
            bound = bound.max(start + job.length + rest);
            starts.push(start);
        }
    }
    Ok(bound)
}

#[cfg(test)]
mod tests {
    use super::{Job, span};

    #[test]
    fn the_preemptive_schedule_finds_the_best_subset() {
        for seed in 0..2000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let jobs =
                [(); 5].map(|()| Job { head: rng.i64(0..20), length: rng.i64(1..8), rest: rng.i64(-1..20) });
            let of_subset = |set: usize| {
                let subset = || (0..5).filter(|index| set >> index & 1 == 1).map(|index| jobs[index]);
                Some(
                    subset().map(|job| job.head).min()?
                        + subset().map(|job| job.length).sum::<i64>()
                        + subset().map(|job| job.rest).min()?,
                )
            };
            assert_eq!(Some(span(jobs.into_iter())), (1..32).filter_map(of_subset).max(), "seed {seed}");
        }
    }
}
