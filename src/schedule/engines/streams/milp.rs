//! The time-indexed integer model.
//!
//! Given a plan of `UB` cycles, `by(j, t)` is 1 if step j has issued by cycle t. It is 0 before
//! `head(j)` and 1 from `UB - tail(j)`. `done(t)` is 1 if all is done by t, for `LB <= t < UB`.
//!
//! ```text
//! minimise  UB - sum of done(t)
//! by(j, t-1) <= by(j, t)
//! by(j, t)   <= by(i, t - distance(i, j))
//! done(t)    <= by(j, t - latency(j))                  where no successor implies it
//! sum of busy(j, t) <= 1                               busy = by(j, t) - by(j+1, t) if j holds,
//!                                                      else by(j, t) - by(j, t-1)
//! sum of by(j, t) - by(j, t - latency(j)) <= capacity  over the users of each resource
//! ```

use std::ops::Range;

use super::clock::Clock;
use crate::Error;
use crate::driver::run::Run;
use crate::milp::Solution;
use crate::schedule::engines::gap::gap;
use crate::schedule::engines::time_indexed::{TimeIndexed, Use};
use crate::schedule::graph::streams::{Edge, Graph, StepId};
use crate::schedule::problem::{Plan, Problem};

/// The most that the swap search spends before HiGHS starts.
const START_WORK: u64 = 100_000;
const START_SHARE: f64 = 0.25;

/// `cycles` runs from a lower bound to the cost of a plan.
pub(crate) fn encode(problem: &Problem, graph: &Graph, cycles: Range<u32>) -> Result<TimeIndexed, Error> {
    let window = |id: StepId| {
        let name = format!("{}_{}", problem.streams[graph[id].stream].name, graph.position(id));
        (name, graph[id].head..cycles.end - graph[id].tail)
    };
    let mut model = TimeIndexed::new(graph.step_ids().map(window).collect(), cycles.clone())?;

    let mut ends_by_itself = vec![true; graph.steps.len()];
    for id in graph.step_ids().rev() {
        for Edge { from, cycles } in graph.edges(id) {
            model.add_distance(from.index(), id.index(), cycles)?;
            ends_by_itself[from.index()] &= graph[from].latency > cycles + graph[id].tail;
        }
        if ends_by_itself[id.index()] {
            model.add_tail(id.index(), graph[id].latency)?;
        }
    }
    let slot_use = |id: StepId| match graph[id].hold {
        true => Use { first: id.index(), last: id.index() + 1, cycles: 0 },
        false => Use::of(id.index(), 1),
    };
    model.add_capacity("issue", graph.step_ids().map(slot_use), 1)?;
    for resource in &graph.resources {
        let uses = resource.users.iter().map(|&id| Use::of(id.index(), graph[id].latency));
        model.add_capacity(&resource.name, uses, resource.capacity)?;
    }
    Ok(model)
}

fn start_from(model: &TimeIndexed, graph: &Graph, plan: &Plan) -> Solution {
    let clock = Clock::after(graph, &graph.turns_of(plan));
    let issue_cycles: Vec<_> = graph.step_ids().map(|id| clock.issue_cycle(id)).collect();
    model.solution(&issue_cycles, clock.end().plain)
}

/// Of the model for a plan with this many cycles.
pub(crate) fn binary_count(graph: &Graph, cycles: u32) -> u128 {
    graph.steps.iter().map(|step| u128::from(cycles - step.tail - step.head)).sum()
}

/// A better plan makes a smaller model.
pub(crate) fn improve_start(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    super::swap::anneal_best(&run.with_budget(run.budget().part(START_SHARE)), graph, 0, START_WORK);
    Ok(())
}

/// The model starts a cycle below the known bound. So it has an objective even where the plan is
/// optimal already, and HiGHS proves that for itself.
pub(crate) fn encode_gap(run: &Run<Problem>, graph: &Graph) -> Result<TimeIndexed, Error> {
    let Range { start, end } = gap(run);
    encode(run.problem(), graph, start.saturating_sub(1)..end)
}

/// Hands the gap to HiGHS, from the best plan so far.
pub(crate) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    let Some(start) = run.best() else { return Ok(()) };
    let Some(model) = run.unless_beyond_highs(encode_gap(run, graph))? else { return Ok(()) };
    let to_plan =
        |steps: Vec<usize>| Plan::new(steps.into_iter().map(|step| graph.steps[step].stream).collect());
    model.solve(run, start_from(&model, graph, &start), to_plan)
}
