//! Simulated annealing with incremental costs.
//!
//! Starting layouts race: each round cools all that are left for three times as long as the round
//! before, and drops the slower half. The last round takes all the time or work that remains.

mod anneal;
mod ledger;
mod loads;
mod moves;
mod starts;
mod tree;

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use self::anneal::{Cooling, Course, Length, Recipe};
use self::tree::Tree;
use super::field::{Field, LEAST_GAIN};
use super::scenario::Owners;
use super::{Layout, Problem, cyclic};
use crate::Error;
use crate::budget::Budget;
use crate::driver::run::Run;

const FIRST_MOVES_PER_BLOCK: u64 = 20;
/// The race is over once a round would have more moves than this for each block.
pub(super) const LAST_MOVES_PER_BLOCK: u64 = 50_000;
const GROWTH: u32 = 3;
const MOST_ENTRIES: usize = 8;
const FEWEST_ENTRIES: usize = 2;
/// Of each grid and transport, beside block-cyclic and one rank.
const SUBTREE_STARTS: usize = 2;
/// Pricing the starts may take this share of the time.
const STARTS_SHARE: f64 = 0.3;
/// A free layout is first cooled on the grid for this share of a round, since those moves reach further.
const GRID_SHARE: f64 = 0.5;

/// A layout that a cooling did not improve gets the next recipe.
const RECIPES: [Recipe; 3] = [
    Recipe { heat: 0.08, squarings: 2 },
    Recipe { heat: 0.1, squarings: 4 },
    Recipe { heat: 1.0, squarings: 3 },
];

#[derive(Clone)]
struct Entry<'a> {
    course: Arc<Course<'a>>,
    start: Arc<Owners>,
    best: Arc<Owners>,
    best_ns: f64,
    /// Coolings that brought no gain.
    failures: usize,
    /// After such a cooling the next goes back to the start, since `best` may be a trap.
    is_stuck: bool,
    /// Whether `best` has left the layouts on the grid.
    is_free: bool,
}

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    if run.problem().layout == Layout::Cyclic {
        return cyclic::enumerate(run);
    }
    Race::new(run, &Field::open(run)?)?.advance(run, LAST_MOVES_PER_BLOCK);
    Ok(())
}

pub(super) struct Race<'a> {
    tree: Tree,
    /// The best first.
    entries: Vec<Entry<'a>>,
    blocks: u64,
    /// Of the next round.
    moves_per_block: u64,
    /// What a cooling of the last round took.
    last_time: Duration,
    coolings: u64,
}

impl<'a> Race<'a> {
    /// Prices the starts and offers the best.
    pub(super) fn new(run: &Run<Problem>, field: &Field<'a>) -> Result<Self, Error> {
        let graph = run.problem().factor.graph()?;
        let (tree, blocks, mut entries) = (Tree::new(graph), graph.blocks().len(), Vec::new());
        let clock = run.budget().detached(None).part(STARTS_SHARE);
        let by_promise = field.candidates.iter().sorted_by(|a, b| a.bound_ns.total_cmp(&b.bound_ns));
        for scenario in by_promise.map(|open| open.scenario).take_while(|_| !clock.is_spent()) {
            let course = Arc::new(Course::new(scenario));
            let entry = |owners: Owners| {
                let (best_ns, start, course) = (scenario.price_ns(&owners), Arc::new(owners), course.clone());
                Entry {
                    course,
                    best: start.clone(),
                    start,
                    best_ns,
                    failures: 0,
                    is_stuck: false,
                    is_free: false,
                }
            };
            entries.extend([scenario.cyclic_owners(), vec![0; blocks]].map(entry));
            let dealt = starts::by_subtree(scenario, &tree).take_while(|_| !clock.is_spent()).map(entry);
            entries.extend(dealt.k_smallest_by(SUBTREE_STARTS, |a, b| a.best_ns.total_cmp(&b.best_ns)));
            keep_best(&mut entries, MOST_ENTRIES);
        }

        let (blocks, moves_per_block) = (blocks as u64, FIRST_MOVES_PER_BLOCK);
        let race = Self { tree, entries, blocks, moves_per_block, last_time: Duration::ZERO, coolings: 0 };
        race.offer_best(run);
        Ok(race)
    }

    fn offer_best(&self, run: &Run<Problem>) {
        if let Some(entry) = self.entries.first() {
            run.offer(entry.course.scenario.plan(&entry.best));
        }
    }

    /// Runs the rounds of up to so many moves for each block.
    pub(super) fn advance(&mut self, run: &Run<Problem>, moves_per_block: u64) {
        let budget = run.budget();
        while self.moves_per_block <= moves_per_block && !self.entries.is_empty() && run.should_go_on() {
            let moves = self.moves_per_block * self.blocks;
            let turns = self.entries.len().div_ceil(budget.threads()) as u32;
            // A round is worth its while only if a longer one can follow it.
            let is_last = budget.time_left() < self.last_time * turns * GROWTH * (1 + GROWTH)
                || budget
                    .work_left()
                    .is_some_and(|left| left < moves * self.entries.len() as u64 * u64::from(1 + GROWTH));
            if is_last {
                let finalists = budget.threads().min(MOST_ENTRIES);
                self.entries = self.entries.iter().cycle().take(finalists).cloned().collect();
            }
            let started = Instant::now();
            self.entries = budget.parallel(self.entries.len(), |index, own| {
                let moves = if is_last { own.work_left().unwrap_or(u64::MAX) } else { moves };
                self.cooled(index, Length { moves, fits_the_clock: is_last }, own)
            });
            self.last_time = started.elapsed() / turns;
            self.coolings += self.entries.len() as u64;
            self.moves_per_block *= u64::from(GROWTH);
            let survivors = self.entries.len().div_ceil(2).max(FEWEST_ENTRIES);
            keep_best(&mut self.entries, survivors);
            self.offer_best(run);
        }
    }

    fn cooled(&self, index: usize, length: Length, budget: &Budget) -> Entry<'a> {
        let mut entry = self.entries[index].clone();
        if budget.is_spent() {
            return entry;
        }
        let cool = |start: &[u32], moves_blocks: bool, recipe: Recipe, share: f64| {
            let length = Length { moves: (length.moves as f64 * share) as u64, ..length };
            let budget = if length.fits_the_clock {
                budget.with_time_cap(budget.time_left().mul_f64(share))
            } else {
                budget.clone()
            };
            let cooling = Cooling { course: &entry.course, tree: &self.tree, recipe, length, moves_blocks };
            cooling.run(start, &budget, self.coolings + index as u64)
        };
        let (start, recipe) = (
            if entry.is_stuck { &entry.start } else { &entry.best },
            RECIPES[entry.failures % RECIPES.len()],
        );
        let (owners, total_ns) = match entry.course.scenario.is_free() {
            false => cool(start, false, recipe, 1.0),
            true if entry.is_free && !entry.is_stuck => cool(start, true, recipe, 1.0),
            true => cool(&cool(start, false, recipe, GRID_SHARE).0, true, recipe, 1.0),
        };
        entry.is_stuck = total_ns >= entry.best_ns * (1.0 - LEAST_GAIN);
        if entry.is_stuck {
            entry.failures += 1;
        } else {
            (entry.best, entry.best_ns, entry.is_free) =
                (Arc::new(owners), total_ns, entry.course.scenario.is_free());
        }
        entry
    }
}

fn keep_best(entries: &mut Vec<Entry>, count: usize) {
    entries.sort_by(|a, b| a.best_ns.total_cmp(&b.best_ns));
    entries.truncate(count);
}
