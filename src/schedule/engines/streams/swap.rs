//! Swap search: simulated annealing over the order of turns.

use rand::RngExt;

use super::clock::{Clock, Cycles};
use crate::Error;
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::schedule::graph::streams::Graph;
use crate::schedule::problem::Problem;

/// Random streams from here up are this module's.
const FIRST_RANDOM_STREAM: u64 = 1;
const MOVES_PER_TURN: usize = 300;
/// The `swap` engine gives up after this many rounds that find nothing.
const IDLE_ROUNDS: usize = 8;
const FIRST_TEMPERATURE_CYCLES: f64 = 2.0;
/// What a cycle of the strict count weighs beside one of the objective.
const STRICT_WEIGHT: f64 = 0.3;
/// A move's work is one, and one more for each so many turns that it times again.
const TURNS_PER_WORK: usize = 64;

/// The `swap` engine.
pub(crate) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    let (mut round, mut idle_rounds) = (0, 0);
    while idle_rounds < IDLE_ROUNDS && run.should_go_on() {
        idle_rounds = if anneal_best(run, graph, round, u64::MAX) { 0 } else { idle_rounds + 1 };
        round += run.budget().threads() as u64;
    }
    Ok(())
}

/// One round on each thread from the best plan, within some work. Says whether it found a better plan.
pub(crate) fn anneal_best(run: &Run<Problem>, graph: &Graph, round: u64, most_work: u64) -> bool {
    let Some(start) = run.best().map(|plan| graph.turns_of(&plan)) else { return false };
    let bound = run.lower_bound().and_then(|bound| bound.as_u64()).unwrap_or(0);
    let affordable = most_work / (1 + start.len() / TURNS_PER_WORK) as u64;
    let moves = (MOVES_PER_TURN * start.len()).min(affordable as usize);
    let results = run.budget().parallel(run.budget().threads(), |task, budget| {
        anneal(graph, start.clone(), moves, bound, budget, FIRST_RANDOM_STREAM + round + task as u64)
    });
    let best = results.into_iter().flatten().min();
    best.is_some_and(|(_, turns)| run.offer(Clock::after(graph, &turns).plan()))
}

/// Returns the best order that beats the start.
fn anneal(
    graph: &Graph,
    mut turns: Vec<usize>,
    moves: usize,
    bound: u64,
    budget: &Budget,
    random_stream: u64,
) -> Option<(Cycles, Vec<usize>)> {
    if budget.is_spent() || turns.len() < 2 {
        return None;
    }
    let energy = |end: Cycles| f64::from(end.plain) + STRICT_WEIGHT * f64::from(end.strict);
    let (mut rng, mut meter) = (budget.rng(random_stream), budget.meter());
    let mut clock = Clock::after(graph, &turns);
    let (mut current, mut least, mut best) = (clock.end(), clock.end(), None);
    // The clock has taken a whole order, whose first `valid` turns are those of `turns`.
    let (mut valid, mut saved) = (turns.len(), Vec::new());
    for done in 0..moves {
        if u64::from(least.strict) <= bound {
            break;
        }
        let longest = turns.len().min(2 << rng.random_range(0..6));
        let length = rng.random_range(2..=longest);
        let start = rng.random_range(0..=turns.len() - length);
        if !meter.tick_by(1 + ((turns.len() - start) / TURNS_PER_WORK) as u64) {
            break;
        }
        let window = &mut turns[start..start + length];
        saved.clear();
        saved.extend_from_slice(window);
        match rng.random_range(0..5) {
            0 => window.swap(0, length - 1),
            1 => window.rotate_left(1),
            2 => window.rotate_right(1),
            // One stream's turns go to the front of the window, or to its back.
            3 => window.sort_by_key(|&stream| stream != saved[length - 1]),
            _ => window.sort_by_key(|&stream| stream == saved[0]),
        }
        if *window == *saved {
            continue;
        }
        valid = valid.min(start);
        (valid..turns.len()).for_each(|_| clock.undo_turn());
        turns[valid..].iter().for_each(|&stream| clock.take_turn(stream));

        let temperature = FIRST_TEMPERATURE_CYCLES * (1.0 - done as f64 / moves as f64).powi(2);
        if energy(clock.end()) <= energy(current) - temperature * rng.random::<f64>().ln() {
            (current, valid) = (clock.end(), turns.len());
            if current < least {
                (least, best) = (current, Some(turns.clone()));
            }
        } else {
            turns[start..start + length].copy_from_slice(&saved);
            valid = start;
        }
    }
    best.map(|turns| (least, turns))
}
