//! Simulated annealing with incremental costs.
//!
//! Starting layouts race: each round cools all that are left for three times as long as the round
//! before, and drops the slower half. The last round takes all the time or work that remains.

mod anneal;
mod layout;
mod loads;
mod moves;
mod starts;
mod tree;

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use self::anneal::{Cooling, Length, Schedule, Setting};
use self::tree::Tree;
use super::open::OpenScenarios;
use super::{cyclic, switches};
use crate::Error;
use crate::budget::Budget;
use crate::critical_path::model::choices::Layout;
use crate::critical_path::problem::Problem;
use crate::critical_path::scenario::{Owners, Scenario};
use crate::driver::run::Run;
use crate::tolerance::critical_path::LEAST_GAIN;

const FIRST_MOVES_PER_BLOCK: u64 = 20;
/// The race is over once a round would have more moves than this for each block.
pub(super) const LAST_MOVES_PER_BLOCK: u64 = 50_000;
const GROWTH: u32 = 3;
const MOST_CONTENDERS: usize = 8;
const FEWEST_CONTENDERS: usize = 2;
/// Of each grid and transport, beside block-cyclic and one rank.
const DEALT_STARTS: usize = 2;
/// Pricing the starts may take this share of the time.
const STARTS_SHARE: f64 = 0.3;
/// A free layout is first cooled on the grid for this share of a round, since those moves reach further.
const GRID_SHARE: f64 = 0.5;

/// A layout that a cooling did not improve gets the next schedule.
const SCHEDULES: [Schedule; 3] = [
    Schedule { heat: 0.08, squarings: 2 },
    Schedule { heat: 0.1, squarings: 4 },
    Schedule { heat: 1.0, squarings: 3 },
];

#[derive(Clone)]
struct Contender<'a> {
    setting: Arc<Setting<'a>>,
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

impl<'a> Contender<'a> {
    fn new(setting: Arc<Setting<'a>>, owners: Owners) -> Self {
        let (best_ns, start) = (setting.scenario.price_ns(&owners), Arc::new(owners));
        Self { setting, best: start.clone(), start, best_ns, failures: 0, is_stuck: false, is_free: false }
    }
}

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    if run.problem().layout == Layout::Cyclic {
        return cyclic::enumerate(run);
    }
    SuccessiveHalving::new(run, &OpenScenarios::new(run)?)?.advance(run, LAST_MOVES_PER_BLOCK);
    Ok(())
}

pub(super) struct SuccessiveHalving<'a> {
    tree: Tree,
    /// The best first.
    contenders: Vec<Contender<'a>>,
    blocks: u64,
    /// Of the next round.
    moves_per_block: u64,
    /// What a cooling of the last round took.
    last_time: Duration,
    coolings: u64,
}

impl<'a> SuccessiveHalving<'a> {
    /// Prices the starts and offers the best.
    pub(super) fn new(run: &Run<Problem>, open: &OpenScenarios<'a>) -> Result<Self, Error> {
        let graph = run.problem().graph()?;
        let (tree, blocks, mut contenders) = (Tree::new(graph), graph.blocks().len(), Vec::new());
        let clock = run.budget().detached(None).part(STARTS_SHARE);
        let by_promise = open.candidates.iter().sorted_by(|a, b| a.bound_ns.total_cmp(&b.bound_ns));
        for scenario in by_promise.map(|candidate| candidate.scenario).take_while(|_| !clock.is_spent()) {
            let setting = Arc::new(Setting::new(scenario));
            let contender = |owners: Owners| Contender::new(setting.clone(), owners);
            contenders.extend([scenario.cyclic_owners(), vec![0; blocks]].map(contender));
            let deals = run.budget().is_on(switches::SUBTREE_STARTS);
            let dealt =
                starts::by_subtree(scenario, &tree).take_while(|_| deals && !clock.is_spent()).map(contender);
            contenders.extend(dealt.k_smallest_by(DEALT_STARTS, |a, b| a.best_ns.total_cmp(&b.best_ns)));
            keep_best(&mut contenders, MOST_CONTENDERS);
        }

        let (blocks, moves_per_block) = (blocks as u64, FIRST_MOVES_PER_BLOCK);
        let halving =
            Self { tree, contenders, blocks, moves_per_block, last_time: Duration::ZERO, coolings: 0 };
        halving.offer_best(run);
        Ok(halving)
    }

    /// Lets one more start into the next round.
    pub(super) fn admit(&mut self, scenario: Scenario<'a>, owners: Owners) {
        self.contenders.push(Contender::new(Arc::new(Setting::new(scenario)), owners));
        keep_best(&mut self.contenders, MOST_CONTENDERS);
    }

    fn offer_best(&self, run: &Run<Problem>) {
        if let Some(contender) = self.contenders.first() {
            run.offer(contender.setting.scenario.plan(&contender.best));
        }
    }

    /// Runs the rounds of up to so many moves for each block.
    pub(super) fn advance(&mut self, run: &Run<Problem>, moves_per_block: u64) {
        let budget = run.budget();
        while self.moves_per_block <= moves_per_block && !self.contenders.is_empty() && run.should_go_on() {
            let moves = self.moves_per_block * self.blocks;
            let turns = self.contenders.len().div_ceil(budget.threads()) as u32;
            // A round is worth its while only if a longer one can follow it.
            let is_last = budget.time_left() < self.last_time * turns * GROWTH * (1 + GROWTH)
                || budget
                    .work_left()
                    .is_some_and(|left| left < moves * self.contenders.len() as u64 * u64::from(1 + GROWTH));
            if is_last {
                let finalists = budget.threads().min(MOST_CONTENDERS);
                self.contenders = self.contenders.iter().cycle().take(finalists).cloned().collect();
            }
            let started = Instant::now();
            self.contenders = budget.parallel(self.contenders.len(), |index, own| {
                let moves = if is_last { own.work_left().unwrap_or(u64::MAX) } else { moves };
                self.cooled(index, Length { moves, fits_the_clock: is_last }, own)
            });
            self.last_time = started.elapsed() / turns;
            self.coolings += self.contenders.len() as u64;
            self.moves_per_block *= u64::from(GROWTH);
            let survivors = self.contenders.len().div_ceil(2).max(FEWEST_CONTENDERS);
            keep_best(&mut self.contenders, survivors);
            self.offer_best(run);
        }
    }

    fn cooled(&self, index: usize, length: Length, budget: &Budget) -> Contender<'a> {
        let mut contender = self.contenders[index].clone();
        if budget.is_spent() {
            return contender;
        }
        let cool = |start: &[u32], moves_blocks: bool, schedule: Schedule, share: f64| {
            let length = Length { moves: (length.moves as f64 * share) as u64, ..length };
            let budget = if length.fits_the_clock {
                budget.with_time_cap(budget.time_left().mul_f64(share))
            } else {
                budget.clone()
            };
            let cooling =
                Cooling { setting: &contender.setting, tree: &self.tree, schedule, length, moves_blocks };
            cooling.run(start, &budget, self.coolings + index as u64)
        };
        let (start, schedule) = (
            if contender.is_stuck { &contender.start } else { &contender.best },
            SCHEDULES[contender.failures % SCHEDULES.len()],
        );
        let (owners, total_ns) = match contender.setting.scenario.is_free() {
            false => cool(start, false, schedule, 1.0),
            true if contender.is_free && !contender.is_stuck => cool(start, true, schedule, 1.0),
            true => cool(&cool(start, false, schedule, GRID_SHARE).0, true, schedule, 1.0),
        };
        contender.is_stuck = total_ns >= contender.best_ns * (1.0 - LEAST_GAIN);
        if contender.is_stuck {
            contender.failures += 1;
        } else {
            (contender.best, contender.best_ns, contender.is_free) =
                (Arc::new(owners), total_ns, contender.setting.scenario.is_free());
        }
        contender
    }
}

fn keep_best(contenders: &mut Vec<Contender>, count: usize) {
    contenders.sort_by(|a, b| a.best_ns.total_cmp(&b.best_ns));
    contenders.truncate(count);
}
