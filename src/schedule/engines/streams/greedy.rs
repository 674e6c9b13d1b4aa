//! rocRoller's five schedulers.

use rand::seq::IndexedRandom;

use super::clock::Clock;
use super::merger::Merger;
use crate::Error;
use crate::budget::{Budget, in_parallel};
use crate::driver::run::Run;
use crate::schedule::graph::streams::Graph;
use crate::schedule::model::rules::{self, CostFunction, Scheduler};
use crate::schedule::problem::{Choice, Pairing, Problem};

/// Peeks between two looks at the clock. A merge with fewer always finishes.
const PEEKS_PER_POLL: usize = 1 << 19;
/// Rankings hold one entry per stream and choice.
const MOST_EXPLAINED: usize = 5_000_000;
const RANDOM_STREAM: u64 = 0;

/// Follows one rule to the end, or until time is up.
fn merge<'a>(
    problem: &'a Problem,
    graph: &'a Graph,
    (scheduler, cost): (Scheduler, CostFunction),
    budget: &Budget,
    mut choices: Option<&mut Vec<Choice>>,
) -> Result<Clock<'a>, Error> {
    let mut merger = Merger::new(problem, graph);
    let mut rng = budget.rng(RANDOM_STREAM);
    let mut unfinished: Vec<_> =
        (0..graph.streams.len()).filter(|&stream| merger.peek(stream).is_some()).collect();
    let (mut current, mut peeks, mut safe) = (None, 0, Vec::new());
    while !unfinished.is_empty() {
        let onward_from = |first: usize| {
            let (before, after) = unfinished.split_at(unfinished.partition_point(|&stream| stream < first));
            after.iter().chain(before).copied()
        };
        let chosen = match scheduler {
            Scheduler::Sequential => onward_from(0).next(),
            Scheduler::RoundRobin => onward_from(current.map_or(0, |stream| stream + 1)).next(),
            Scheduler::Priority => cheapest(&merger, cost, onward_from(0)),
            Scheduler::Cooperative => cheapest(&merger, cost, onward_from(current.unwrap_or(0))),
            Scheduler::Random => {
                let is_safe =
                    |&stream: &usize| merger.peek(stream).is_some_and(|peek| peek.kinds_running_out() == 0);
                safe.clear();
                safe.extend(onward_from(0).filter(is_safe));
                if safe.is_empty() { &unfinished } else { &safe }.choose(&mut rng).copied()
            }
        };
        let Some((stream, step)) = chosen.and_then(|stream| Some((stream, merger.clock.next_step(stream)?)))
        else {
            break;
        };
        let ranking = choices.as_ref().and_then(|_| merger.ranking(cost).ok()).unwrap_or_default();
        let cycle = merger.issue(stream)?;
        if let Some(choices) = &mut choices {
            choices.push(Choice { ranking, stream, instruction: graph.position(step), cycle });
        }
        while merger.holder().is_some() {
            merger.issue(stream)?;
        }
        current = Some(stream);
        peeks += unfinished.len();
        if merger.clock.next_step(stream).is_none() {
            unfinished.retain(|&other| other != stream);
        }
        if peeks > PEEKS_PER_POLL && std::mem::take(&mut peeks) > 0 && budget.is_out_of_time() {
            break;
        }
    }
    Ok(merger.clock)
}

/// The first of the streams with the least cost.
fn cheapest(merger: &Merger, function: CostFunction, streams: impl Iterator<Item = usize>) -> Option<usize> {
    let mut best: Option<(f64, usize)> = None;
    for stream in streams {
        let cost = merger.cost(stream, function)?;
        if cost == 0.0 {
            return Some(stream);
        }
        best = best.filter(|&(least, _)| least <= cost).or(Some((cost, stream)));
    }
    best.map(|(_, stream)| stream)
}

fn pairing((scheduler, cost): (Scheduler, CostFunction), clock: &Clock) -> Pairing {
    let (cost, end) = (scheduler.effective(cost), clock.end());
    Pairing { scheduler, cost, cycles: end.plain.into(), strict_cycles: end.strict.into() }
}

/// Follows the problem's own rule, and puts what it did in the details.
fn follow_own<'a>(run: &Run<'a, Problem>, graph: &'a Graph) -> Result<Clock<'a>, Error> {
    let problem = run.problem();
    let entries = graph.steps.len() * graph.streams.len();
    if problem.explain && entries > MOST_EXPLAINED {
        return Err(Error::limit(
            "the number of instructions times streams to explain",
            entries,
            MOST_EXPLAINED,
        ));
    }
    let (rule, mut choices) = ((problem.scheduler, problem.cost), Vec::new());
    let clock = merge(problem, graph, rule, run.budget(), problem.explain.then_some(&mut choices))?;
    run.details(|details| {
        details.ranking = choices;
        details.greedy = clock.is_done().then(|| pairing(rule, &clock)).into_iter().collect();
    });
    Ok(clock)
}

/// Reports on the problem's own rule without offering its plan.
pub(crate) fn report(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    follow_own(run, graph).map(drop)
}

/// The `greedy` engine: the problem's own rule.
pub(crate) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    let mut clock = follow_own(run, graph)?;
    if !clock.is_done() {
        run.note("the greedy rule was cut short, and what it had left follows stream by stream");
        for stream in 0..graph.streams.len() {
            while clock.next_step(stream).is_some() {
                clock.take_turn(stream);
            }
        }
    }
    run.offer(clock.plan());
    Ok(())
}

/// Every rule, as the start of the other engines.
pub(crate) fn run_all(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    self::run(run, graph)?;
    let (problem, budget) = (run.problem(), run.budget());
    let own = (problem.scheduler, problem.scheduler.effective(problem.cost));
    let rules: Vec<_> = rules::pairings().filter(|&rule| rule != own).collect();
    let is_small = graph.steps.len() * graph.streams.len() * rules.len() <= PEEKS_PER_POLL;
    let follow = |index: usize| {
        if !is_small && budget.is_out_of_time() {
            return None;
        }
        let clock = merge(problem, graph, rules[index], budget, None).ok().filter(Clock::is_done)?;
        Some((pairing(rules[index], &clock), clock.plan()))
    };
    let merged: Vec<_> = in_parallel(if is_small { 1 } else { budget.threads() }, rules.len(), follow);
    let merged: Vec<_> = merged.into_iter().flatten().collect();
    if merged.len() < rules.len() {
        run.note("there was no time to try every greedy rule");
    }
    run.details(|details| details.greedy.extend(merged.iter().map(|(pairing, _)| pairing)));
    if let Some((_, plan)) =
        merged.into_iter().min_by_key(|(pairing, _)| (pairing.cycles, pairing.strict_cycles))
    {
        run.offer(plan);
    }
    Ok(())
}
