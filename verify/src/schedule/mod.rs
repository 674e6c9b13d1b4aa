//! `schedule`: an order of instructions, and its formula bound.

mod bound;
mod graph;
mod problem;

use crate::budget::Budget;
use crate::claim::{self, Proof, Scale};
use crate::finding::{Checked, Finding, require};
use graph::{Edge, Graph};
use problem::{Plan, Problem};

pub(crate) type Stored = claim::Stored<Problem, Plan>;

pub(crate) fn verify(stored: &Stored, budget: &Budget) -> Finding {
    stored.finding(|finding| {
        let problem = stored.problem()?;
        let graph = &Graph::new(problem, budget)?;
        let cost = stored.plan.as_ref().map(|plan| cycles(graph, plan, budget)).transpose()?;
        stored.judge(finding, Scale::Whole, cost.map(|cycles| cycles as f64), |target| {
            let bound = bound::bound(graph, problem.block.is_some(), target, budget)?;
            Ok(Proof::by_rule(bound as f64, "paths and resources prove less, and no rule covers a search"))
        })
    })
}

/// Rejects an order that is not valid.
fn cycles(graph: &Graph, plan: &Plan, budget: &Budget) -> Checked<i64> {
    let (count, starts) = (graph.latencies.len(), &graph.starts);
    require!(
        plan.order.len() == count && [0, count].contains(&plan.positions.len()),
        "the order must have each instruction once"
    );
    let (mut issued, mut places, mut order) = (vec![0; starts.len()], vec![None; count], Vec::<usize>::new());
    for (place, &stream) in plan.order.iter().enumerate() {
        require!(stream < starts.len() - 1, "there is no stream {stream}");
        let next =
            starts[stream].saturating_add(plan.positions.get(place).copied().unwrap_or(issued[stream]));
        require!(
            next < starts[stream + 1] && places[next].is_none(),
            "the order must have each instruction once"
        );
        let is_ready =
            graph.edges_into[next].iter().all(|edge| edge.trips > 0 || places[edge.from].is_some());
        require!(is_ready, "the instruction at place {place} comes before one that it waits for");
        require!(
            order.last().is_none_or(|&last| !graph.holds[last] || next == last + 1),
            "place {place} breaks a hold"
        );
        (issued[stream], places[next]) = (issued[stream] + 1, Some(place));
        order.push(next);
    }
    let mut timed = graph.clone();
    order
        .windows(2)
        .for_each(|pair| timed.edges_into[pair[1]].push(Edge { from: pair[0], distance: 1, trips: 0 }));
    for (capacity, mut users) in graph.resources.clone() {
        users.sort_by_key(|&user| places[user]);
        timed.queue(&users, capacity);
    }
    if graph.is_loop {
        return timed.least_period(&graph.entries, &order, budget);
    }
    let mut times = graph.entries.clone();
    timed.settle(&mut times, &order, None);
    Ok(times.iter().zip(&graph.latencies).map(|(time, latency)| time + latency).max().unwrap_or(0))
}
