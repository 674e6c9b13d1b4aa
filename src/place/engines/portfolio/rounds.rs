//! Shares the work among the strategies, round by round.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::repack::{self, Repack};
use super::strategy::{Finding, Strategy, Task};
use super::table::{Context, Entry, STRATEGIES};
use crate::Error;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::place::engines::arena::{self, Arena};
use crate::place::engines::greedy;
use crate::place::engines::valley::space::Space;
use crate::place::model::instance::{Instance, Packing};
use crate::place::problem::{Buffer, Problem};

/// Turns start short, so that easy problems end soon, and grow to about 50 ms.
const FIRST_TURN_WORK: u64 = 4000;
const LONGEST_TURN_WORK: u64 = 32_000;
/// A turn that finds something is charged this many times less.
const FINDING_DISCOUNT: u64 = 4;
/// Each copy of a strategy holds a search of its own.
const MOST_BUSY_THREADS: usize = 16;
/// From here up, the greedy rules take seconds.
const LEAST_ITEMS_OF_HUGE: usize = 100_000;
/// The portfolios of other components are dropped beyond this many.
const MOST_PORTFOLIOS: usize = 16;

struct Member {
    strategy: Mutex<Box<dyn Strategy>>,
    cost_per_work: u64,
    /// The members with the least go next.
    cost_so_far: u64,
    is_done: bool,
}

/// The strategies at work on one component.
struct Portfolio {
    members: Vec<Member>,
    turn_work: u64,
}

pub(crate) fn run_auto(run: &Run<Problem>) -> Result<(), Error> {
    solve(run, |_| true)
}

pub(crate) fn run_search(run: &Run<Problem>) -> Result<(), Error> {
    solve(run, |entry| entry.is_exact)
}

fn solve(run: &Run<Problem>, is_wanted: fn(&Entry) -> bool) -> Result<(), Error> {
    let buffers = &run.problem().buffers;
    let start = |component: &Instance, goal, budget: &Budget| first_plan(component, buffers, goal, budget);
    arena::solve(run, start, |arena| {
        let mut portfolios = BTreeMap::new();
        while !arena.budget().is_spent()
            && let Some(component) = arena.worst()
        {
            if portfolios.len() > MOST_PORTFOLIOS {
                portfolios.retain(|&other, _| other == component);
            }
            let portfolio =
                portfolios.entry(component).or_insert_with(|| Portfolio::new(arena, component, is_wanted));
            if portfolio.members.is_empty() {
                run.note("there are too many pairs of live buffers to search them in full");
                break;
            }
            portfolio.play_round(arena, component);
        }
        Ok(())
    })
}

/// The best of the greedy rules. Where each of them takes seconds, the first one's plan is repacked
/// before the others have their turn.
fn first_plan(instance: &Instance, buffers: &[Buffer], goal: u64, budget: &Budget) -> Packing {
    let mut best = greedy::first(instance, buffers, goal, budget);
    if instance.len() >= LEAST_ITEMS_OF_HUGE && budget.is_on(repack::NAME) {
        let task = Task { instance, best: &best, goal };
        best = Repack::new(instance, budget.rng(0)).lowered(&task, &budget.part(0.5));
    }
    greedy::improved(instance, best, goal, budget)
}

impl Portfolio {
    fn new(arena: &Arena, component: usize, is_wanted: fn(&Entry) -> bool) -> Self {
        let (instance, budget) = (&arena.components()[component], arena.budget());
        let space = Space::new(instance, budget).map(Arc::new);
        // Without a search there are few strategies, and each thread needs one.
        let threads = budget.threads().min(MOST_BUSY_THREADS);
        let copies = if space.is_some() { threads.div_ceil(2) } else { threads };
        let copies = copies.min(greedy::MOST_ITEMS_AT_ONCE / instance.len()).max(1);
        let context = Context { instance, space, has_capacity: arena.capacity().is_some() };
        let mut members = Vec::new();
        for copy in 0..copies {
            for (index, entry) in STRATEGIES.iter().enumerate() {
                if !is_wanted(entry) || !budget.is_on(entry.name) || (copy > 0 && !entry.is_copied) {
                    continue;
                }
                let rng = budget.rng((copy * STRATEGIES.len() + index) as u64);
                if let Some(strategy) = (entry.build)(&context, rng) {
                    let cost_per_work = (entry.cost_per_work)(&context);
                    let strategy = Mutex::new(strategy);
                    members.push(Member {
                        strategy,
                        cost_per_work,
                        cost_so_far: cost_per_work,
                        is_done: false,
                    });
                }
            }
        }
        Self { members, turn_work: FIRST_TURN_WORK }
    }

    /// One turn for as many members as there are threads.
    fn play_round(&mut self, arena: &mut Arena, component: usize) {
        self.members.sort_by_key(|member| member.cost_so_far);
        let count = self.members.len().min(arena.budget().threads());
        let instance = &arena.components()[component];
        let task = Task { instance, best: arena.packing(component), goal: arena.goal() };
        let turns = arena.budget().parallel(count, |index, budget| {
            let mut strategy = self.members[index].strategy.lock().unwrap_or_else(PoisonError::into_inner);
            let least_work = strategy.work_per_item() * instance.len() as u64;
            let budget = budget.with_work_cap(self.turn_work.max(least_work));
            let finding = strategy.take_turn(&task, &budget);
            // Even a turn that ends at once is charged, so that the others get theirs.
            (finding, budget.work_done().max(FIRST_TURN_WORK / 4))
        });
        self.turn_work = LONGEST_TURN_WORK.min(self.turn_work * 9 / 8);
        for (member, (finding, work)) in self.members.iter_mut().zip(turns) {
            let discount = if finding.is_some() { FINDING_DISCOUNT } else { 1 };
            member.cost_so_far += member.cost_per_work * work / discount;
            match finding {
                None => {}
                Some(Finding::Done) => member.is_done = true,
                Some(Finding::Packing(packing)) => arena.improve(component, packing),
                Some(Finding::Bound { core, bytes }) => arena.raise_bound(&core, bytes, Evidence::Search),
            }
        }
        self.members.retain(|member| !member.is_done);
        arena.show_progress();
    }
}
