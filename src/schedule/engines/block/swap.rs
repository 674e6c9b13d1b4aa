//! Swap search: simulated annealing that moves one instruction at a time within its dependences.
//!
//! A sweep walks the order from the front. Issue times are exact before its cursor and tails are exact
//! behind it, so a move costs only the timing of the stretch that it changes. Its measure is the longest
//! path through that stretch, which also falls where the whole order's does not yet.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::context::Context;
use super::timer::Timer;
use crate::Error;
use crate::budget::{Budget, Meter};
use crate::driver::run::Run;
use crate::schedule::engines::gap::gap;
use crate::schedule::graph::block::Graph;
use crate::schedule::problem::Problem;

/// Random streams from here up are this module's.
const FIRST_RANDOM_STREAM: u64 = 1;
pub(super) const FIRST_SWEEPS: u64 = 32;
/// The `swap` engine gives up after this many rounds that find nothing.
const IDLE_ROUNDS: usize = 8;
/// Longer rounds find no more than several of this length.
pub(super) const MOST_SWEEPS: u64 = 1 << 13;
const MOVES_PER_PLACE: usize = 4;
/// A move spans up to 1, 2, 4, ... or 64 places, each as often.
const MOVE_SCALES: u64 = 7;
const FIRST_TEMPERATURE_CYCLES: f64 = 0.15;
/// Among moves that leave the longest path as it is, those that issue earlier in sum are preferred.
const TIME_WEIGHT: f64 = 0.001;

/// The `swap` engine.
pub(super) fn run(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    let (mut round, mut sweeps, mut idle_rounds) = (0, FIRST_SWEEPS, 0);
    while idle_rounds < IDLE_ROUNDS && run.should_go_on() {
        idle_rounds = if anneal_best(run, context, round, sweeps) { 0 } else { idle_rounds + 1 };
        (round, sweeps) = (round + 1, MOST_SWEEPS.min(2 * sweeps));
    }
    Ok(())
}

/// One round on each thread from the best plan. Says whether it found one with fewer cycles.
pub(super) fn anneal_best(run: &Run<Problem>, context: &Context, round: u64, sweeps: u64) -> bool {
    let (start, gap, threads) = (context.best_order(run), gap(run), run.budget().threads());
    let results = run.budget().parallel(threads, |task, budget| {
        let rng = budget.rng(FIRST_RANDOM_STREAM + round * threads as u64 + task as u64);
        Annealer::new(&context.graph, start.clone(), rng).run(sweeps, gap.start, budget)
    });
    results.into_iter().min().is_some_and(|(cycles, order)| cycles < gap.end && context.offer(run, &order))
}

struct Annealer<'a> {
    graph: &'a Graph,
    timer: Timer<'a>,
    rng: ChaCha8Rng,
    order: Vec<usize>,
    /// By instruction.
    places: Vec<usize>,
    times: Vec<u32>,
    /// The longest path from its issue to the end.
    tails: Vec<u32>,
    /// A sweep cuts each carried edge in two: an earliest cycle here, and a least tail there.
    releases: Vec<u32>,
    least_tails: Vec<u32>,
    /// By unit: its users in order, and how many of them are before the cursor.
    users: Vec<Vec<usize>>,
    users_passed: Vec<usize>,
    /// By instruction that uses a unit: its index in `users`.
    turns: Vec<usize>,
    /// The places below this have their times.
    timed: usize,
    saved_times: Vec<u32>,
    next_turns: Vec<usize>,
}

impl<'a> Annealer<'a> {
    fn new(graph: &'a Graph, order: Vec<usize>, rng: ChaCha8Rng) -> Self {
        let count = order.len();
        let mut places = vec![0; count];
        order.iter().enumerate().for_each(|(place, &one)| places[one] = place);
        Self {
            graph,
            timer: Timer::new(graph),
            rng,
            order,
            places,
            times: vec![0; count],
            tails: vec![0; count],
            releases: vec![0; count],
            least_tails: vec![0; count],
            users: Vec::new(),
            users_passed: vec![0; graph.units.len()],
            turns: vec![0; count],
            timed: 0,
            saved_times: Vec::new(),
            next_turns: Vec::new(),
        }
    }

    /// Returns the best order that it met, with its cycles.
    fn run(mut self, sweeps: u64, bound: u32, budget: &Budget) -> (u32, Vec<usize>) {
        let mut cycles = self.timer.cycles(&self.order);
        let (mut best, mut meter) = ((cycles, self.order.clone()), budget.meter());
        for done in 0..sweeps {
            if best.0 <= bound {
                break;
            }
            self.prepare_sweep(cycles);
            let has_budget =
                self.sweep(FIRST_TEMPERATURE_CYCLES * (1.0 - done as f64 / sweeps as f64), &mut meter);
            cycles = self.timer.cycles(&self.order);
            if cycles < best.0 {
                best = (cycles, self.order.clone());
            }
            if !has_budget {
                break;
            }
        }
        best
    }

    fn prepare_sweep(&mut self, cycles: u32) {
        let (graph, count) = (self.graph, self.order.len());
        self.timer.fits(&self.order, cycles);
        self.users.clone_from(&self.timer.users);
        self.users
            .iter()
            .for_each(|users| users.iter().enumerate().for_each(|(turn, &one)| self.turns[one] = turn));
        self.releases.copy_from_slice(&graph.releases);
        self.least_tails.iter_mut().enumerate().for_each(|(one, tail)| *tail = graph.end_cycles(one));
        self.find_tails(0..count);
        if graph.is_loop {
            let share = self.rng.random_range(0.2..0.8);
            for (index, edge) in self.timer.carried.iter().enumerate() {
                let earliest = i64::from(self.timer.times[edge.from]) + edge.distance(cycles);
                let latest = (i64::from(cycles) - i64::from(self.tails[edge.to])).max(earliest);
                let cut = (earliest + (share * (latest - earliest) as f64).round() as i64).max(0);
                let tail = (edge.distance(cycles) + i64::from(cycles) - cut).max(0) as u32;
                // Any user of a unit may become its first or its last.
                let unit = graph.unit_of[edge.to]
                    .filter(|&unit| index >= graph.carried.len() && graph.units[unit].capacity == 1);
                let (first, last) = ([edge.to], [edge.from]);
                let (firsts, lasts) = unit
                    .map_or((&first[..], &last[..]), |unit| (&self.users[unit][..], &self.users[unit][..]));
                firsts.iter().for_each(|&one| self.releases[one] = self.releases[one].max(cut as u32));
                lasts.iter().for_each(|&one| self.least_tails[one] = self.least_tails[one].max(tail));
            }
            self.find_tails(0..count);
        }
        self.users_passed.fill(0);
        self.timed = 0;
    }

    /// Says whether the budget lasted.
    fn sweep(&mut self, temperature: f64, meter: &mut Meter) -> bool {
        for start in 0..self.order.len() - 1 {
            if !meter.tick_by(MOVES_PER_PLACE as u64) {
                return false;
            }
            (0..MOVES_PER_PLACE).for_each(|_| self.try_move(start, temperature));
            self.time_until(start + 1);
            self.graph.unit_of[self.order[start]].into_iter().for_each(|unit| self.users_passed[unit] += 1);
        }
        true
    }

    /// Moves the instruction at `start` to a later place, or a later instruction to `start`.
    fn try_move(&mut self, start: usize, temperature: f64) {
        let (graph, bits) = (self.graph, self.rng.random::<u64>());
        let longest = 1 << ((bits >> 32) % MOVE_SCALES);
        let mut last = (start + 1 + (bits >> 1) as usize % longest).min(self.order.len() - 1);
        let is_delay = bits & 1 == 0;
        if is_delay {
            last = graph
                .successors(self.order[start])
                .map(|(later, _)| self.places[later] - 1)
                .fold(last, usize::min);
        } else if graph.predecessors(self.order[last]).any(|(earlier, _)| self.places[earlier] >= start) {
            return;
        }
        if last == start {
            return;
        }
        let stretch = start..last + 1;
        self.time_until(stretch.end);
        let (mut old_path, mut old_sum) = (0, 0);
        self.saved_times.clear();
        for &one in &self.order[stretch.clone()] {
            (old_path, old_sum) =
                (old_path.max(self.times[one] + self.tails[one]), old_sum + u64::from(self.times[one]));
            self.saved_times.push(self.times[one]);
        }

        self.rotate(stretch.clone(), is_delay);
        self.timed = start;
        self.time_until(stretch.end);
        let (mut new_path, mut new_sum) = (0, 0);
        for place in stretch.clone() {
            let one = self.order[place];
            (new_path, new_sum) = (
                new_path.max(self.times[one] + self.tail_beyond(place, stretch.end)),
                new_sum + u64::from(self.times[one]),
            );
        }
        let rise =
            f64::from(new_path) - f64::from(old_path) + TIME_WEIGHT * (new_sum as f64 - old_sum as f64);
        if rise <= 0.0 || rise <= -temperature * self.rng.random::<f64>().ln() {
            self.find_tails(stretch);
        } else {
            self.rotate(stretch.clone(), !is_delay);
            self.order[stretch]
                .iter()
                .zip(&self.saved_times)
                .for_each(|(&one, &time)| self.times[one] = time);
        }
    }

    /// Moves the first instruction of a stretch that starts at the cursor to its end, or the reverse.
    fn rotate(&mut self, stretch: std::ops::Range<usize>, is_delay: bool) {
        if is_delay {
            self.order[stretch.clone()].rotate_left(1);
        } else {
            self.order[stretch.clone()].rotate_right(1);
        }
        self.next_turns.clone_from(&self.users_passed);
        for place in stretch {
            let one = self.order[place];
            self.places[one] = place;
            if let Some(unit) = self.graph.unit_of[one] {
                (self.turns[one], self.users[unit][self.next_turns[unit]]) = (self.next_turns[unit], one);
                self.next_turns[unit] += 1;
            }
        }
    }

    fn time_until(&mut self, end: usize) {
        let graph = self.graph;
        for place in self.timed..end {
            let one = self.order[place];
            let mut at = self.releases[one]
                .max(place.checked_sub(1).map_or(0, |before| self.times[self.order[before]] + 1));
            at = graph
                .predecessors(one)
                .map(|(earlier, cycles)| self.times[earlier] + cycles)
                .fold(at, u32::max);
            if let Some(unit) = graph.unit_of[one] {
                let leaving = self.turns[one]
                    .checked_sub(graph.units[unit].capacity)
                    .map(|turn| self.users[unit][turn]);
                at = at.max(leaving.map_or(0, |user| self.times[user] + graph.latencies[user]));
            }
            self.times[one] = at;
        }
        self.timed = self.timed.max(end);
    }

    /// The longest path from a place whose first edge leads to the place `end` or a later one.
    fn tail_beyond(&self, place: usize, end: usize) -> u32 {
        let (graph, one) = (self.graph, self.order[place]);
        let next_user = graph.unit_of[one]
            .and_then(|unit| self.users[unit].get(self.turns[one] + graph.units[unit].capacity));
        let mut tail = self.least_tails[one];
        let mut follow = |(later, cycles): (usize, u32)| {
            if self.places[later] >= end {
                tail = tail.max(cycles + self.tails[later]);
            }
        };
        graph.successors(one).for_each(&mut follow);
        next_user.into_iter().for_each(|&user| follow((user, graph.latencies[one])));
        self.order.get(place + 1).into_iter().for_each(|&next| follow((next, 1)));
        tail
    }

    fn find_tails(&mut self, stretch: std::ops::Range<usize>) {
        for place in stretch.rev() {
            self.tails[self.order[place]] = self.tail_beyond(place, place + 1);
        }
    }
}
