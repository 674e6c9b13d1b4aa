//! The search allocator of Arm's Vela compiler: first fit in an order, improved by swapping the turns
//! of two buffers that bear on the peak.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::Error;
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::place::engines::arena;
use crate::place::engines::first_fit::FirstFit;
use crate::place::engines::greedy::{Order, Rule};
use crate::place::model::instance::{Instance, Packing};
use crate::place::problem::Problem;

/// Vela's C++ version stops after 500 rounds in all.
const MOST_ROUNDS_WITHOUT_GAIN: usize = 2000;
/// How often the first buffer of a swap is one that is not live with the bottleneck.
const REMOTE_SHARE: f64 = 0.3;

pub(crate) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let start = |component: &Instance, _, budget: &Budget| Rule::first_fit(Order::Urgency, component, budget);
    arena::solve(run, start, |arena| {
        let mut last = None;
        while let Some(component) =
            arena.worst().filter(|&component| last.replace(component) != Some(component))
        {
            let start = arena.packing(component).clone();
            let best = climb(&arena.components()[component], start, arena.goal(), arena.budget());
            arena.improve(component, best);
        }
        Ok(())
    })
}

/// Swaps from Vela's order, until the peak is within `goal` or stops falling.
fn climb(instance: &Instance, start: Packing, goal: u64, budget: &Budget) -> Packing {
    if budget.is_spent() {
        return start;
    }
    let (mut order, mut rng) = (Order::Urgency.of(instance), budget.rng(0));
    let mut first_fit = FirstFit::new(instance);
    let Some(mut current) = first_fit.pack(&order, u64::MAX, budget) else {
        return start;
    };
    let mut rounds_without_gain = 0;
    // A few buffers have only a few swaps to try.
    let most_rounds = instance.len().saturating_pow(3).min(MOST_ROUNDS_WITHOUT_GAIN);
    while current.peak > goal && rounds_without_gain < most_rounds && !budget.is_spent() {
        budget.spend(1);
        rounds_without_gain += 1;
        let (turns, remote) = turns_behind_peak(instance, &order, &current);
        let from = if !remote.is_empty() && rng.random_bool(REMOTE_SHARE) { &remote } else { &turns };
        let one = from.choose(&mut rng).copied();
        let others: Vec<usize> = turns.iter().copied().filter(|&turn| Some(turn) != one).collect();
        let (Some(one), Some(&other)) = (one, others.choose(&mut rng)) else {
            break;
        };
        order.swap(one, other);
        match first_fit.pack(&order, current.peak, budget) {
            Some(packing) => {
                if packing.peak < current.peak {
                    rounds_without_gain = 0;
                }
                current = packing;
            }
            None => order.swap(one, other),
        }
    }
    if current.peak < start.peak { current } else { start }
}

/// The turns of the first buffer with the highest top, of its neighbours, and of all that pushed one
/// of these up; and of those among them that are not live with it.
fn turns_behind_peak(instance: &Instance, order: &[usize], packing: &Packing) -> (Vec<usize>, Vec<usize>) {
    let top = |item: usize| packing.offsets[item] + instance.items[item].size;
    let bottleneck = (0..instance.len()).find(|&item| top(item) == packing.peak).unwrap_or(0);
    let is_near = |turn: usize| order[turn] == bottleneck || instance.are_neighbours(order[turn], bottleneck);
    let mut tops: Vec<(u64, usize)> = order.iter().map(|&item| top(item)).zip(0..).collect();
    tops.sort_unstable();
    let pusher = |turn: usize| {
        let (item, offset) = (order[turn], packing.offsets[order[turn]]);
        let under = tops[..tops.partition_point(|&(top, _)| top <= offset)].iter().rev();
        let mut touching = under.take_while(|&&(top, _)| instance.items[item].aligned(top) == offset);
        touching.find(|&&(_, other)| instance.are_neighbours(item, order[other])).map(|&(_, other)| other)
    };
    let mut is_collected = vec![false; order.len()];
    for start in (0..order.len()).filter(|&turn| is_near(turn)) {
        let mut next = Some(start);
        while let Some(turn) = next.filter(|&turn| !is_collected[turn]) {
            is_collected[turn] = true;
            next = pusher(turn);
        }
    }
    let is_movable = |&turn: &usize| is_collected[turn] && instance.items[order[turn]].pin.is_none();
    let turns: Vec<usize> = (0..order.len()).filter(is_movable).collect();
    let remote = turns.iter().copied().filter(|&turn| !is_near(turn)).collect();
    (turns, remote)
}
