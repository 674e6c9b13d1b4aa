//! The engines `auto` and `search`: greedy plans, then several lines of attack on the stretch that
//! sets the peak. These lanes take turns of equal work, so a run repeats exactly.

mod blocks;
mod chains;
mod coarse;
mod cores;
mod descent;
mod insertion;
mod repair;
mod reweigh;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use self::coarse::Coarse;
use self::cores::Windows;
use self::descent::{Descent, Probe};
use self::insertion::Insertion;
use self::repair::Repair;
use self::reweigh::Reweigh;
use super::arena::{self, Arena};
use super::instance::{Instance, Packing};
use super::search::Space;
use super::{Problem, greedy, milp, swap};
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::{BoundBy, Error};

/// Turns start short, so that easy problems end soon, and grow to about 50 ms.
const FIRST_TURN_WORK: u64 = 4000;
const LONGEST_TURN_WORK: u64 = 32_000;
/// From here up, dives gain more than a descent does.
const LEAST_ITEMS_FOR_DIVES: usize = 800;
/// Insertion takes time with the square of this.
const MOST_ITEMS_FOR_INSERTION: usize = 50_000;
/// Each lane holds a search of its own.
const MOST_LANES: usize = 16;
/// Teams of other stretches are dropped beyond this many.
const MOST_TEAMS: usize = 16;

/// What a lane is told at the start of its turn.
struct Task<'a> {
    instance: &'a Instance,
    best: &'a Packing,
    /// The peak below which nothing is gained.
    goal: u64,
}

enum Finding {
    Packing(Packing),
    /// The items of `core` alone need this many bytes.
    Bound {
        core: Instance,
        bytes: u64,
    },
    /// The lane has nothing more to try.
    Done,
}

trait Lane: Send {
    /// What a turn needs, at least, to get anywhere.
    fn work_per_item(&self) -> u64 {
        0
    }

    /// Works until it has found something or the budget is spent.
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding>;
}

struct Member {
    lane: Mutex<Box<dyn Lane>>,
    /// What each unit of work adds to `waited`, unless it brings a finding.
    patience: u64,
    /// The lanes with the least go next.
    waited: u64,
}

/// The lanes of one stretch.
struct Team {
    members: Vec<Member>,
    turn_work: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Means {
    All,
    SearchOnly,
}

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    solve(run, Means::All)
}

pub(super) fn run_search(run: &Run<Problem>) -> Result<(), Error> {
    solve(run, Means::SearchOnly)
}

fn solve(run: &Run<Problem>, means: Means) -> Result<(), Error> {
    let buffers = &run.problem().buffers;
    let start = |stretch: &Instance, goal, budget: &Budget| greedy::best(stretch, buffers, goal, budget);
    arena::solve(run, start, |arena| {
        let mut teams = BTreeMap::new();
        while let Some(stretch) = arena.worst().filter(|_| !arena.budget().is_spent()) {
            if teams.len() > MOST_TEAMS {
                teams.retain(|&other, _| other == stretch);
            }
            let team = teams.entry(stretch).or_insert_with(|| Team::new(arena, stretch, means));
            if !team.members.is_empty() {
                team.play_round(arena, stretch);
            } else if means == Means::SearchOnly || !settle_windows(arena, stretch) {
                break;
            }
        }
        if arena.worst().is_some_and(|stretch| arena.stretches()[stretch].can_interlock()) {
            run.note("gap windows let buffers interlock, which the search does not cover in full");
        }
        Ok(())
    })
}

/// The last resort where windows interlock. Says whether the stretch no longer
/// sets a peak above the goal.
fn settle_windows(arena: &mut Arena, stretch: usize) -> bool {
    let instance = &arena.stretches()[stretch];
    let climbed =
        swap::climb(instance, arena.packing(stretch).clone(), arena.goal(), &arena.budget().part(0.5));
    arena.improve(stretch, climbed);
    let (buffers, best) = (&arena.run().problem().buffers, arena.packing(stretch));
    if best.peak > arena.goal()
        && let Ok(solved) = milp::solve(instance, buffers, best, arena.goal(), arena.budget())
    {
        arena.improve(stretch, solved.packing);
        solved.bound.inspect(|&bytes| arena.raise_bound(instance, bytes, BoundBy::Milp));
    }
    arena.worst() != Some(stretch)
}

impl Team {
    fn new(arena: &Arena, stretch: usize, means: Means) -> Self {
        let (instance, budget) = (&arena.stretches()[stretch], arena.budget());
        let mut team = Self { members: Vec::new(), turn_work: FIRST_TURN_WORK };
        let space = Space::new(instance).map(Arc::new);
        // Under a capacity a lower peak above it is only a consolation.
        let consolation = if arena.capacity().is_some() { 8 } else { 1 };
        let is_large = instance.len() >= LEAST_ITEMS_FOR_DIVES;
        for copy in 0..budget.threads().min(MOST_LANES).div_ceil(2) as u64 {
            // Lanes that cannot end would keep HiGHS from windows that interlock.
            let is_heuristic_welcome = means == Means::All && !(instance.can_interlock() && space.is_some());
            if is_heuristic_welcome && space.is_some() {
                team.add(Coarse::new(budget.rng(8 * copy + 2)), if is_large { 1 } else { 4 });
            }
            if is_heuristic_welcome {
                team.add(Reweigh::new(budget.rng(8 * copy + 3)), 12 * consolation);
            }
            if is_heuristic_welcome && space.is_none() {
                team.add(Reweigh::new(budget.rng(8 * copy + 4)), 12 * consolation);
            }
            if let Some(space) = &space {
                team.add(Probe::new(space.clone(), budget.rng(8 * copy)), 2);
                team.add(
                    Descent::new(space.clone(), budget.rng(8 * copy + 1)),
                    consolation * if is_large { 6 } else { 2 },
                );
            }
        }
        let can_slide =
            !instance.has_pins() && instance.pieces().len() == instance.len() && !instance.can_interlock();
        // Beyond the search's limit on pairs of neighbours, these lanes need too many rounds.
        if means == Means::All && is_large && can_slide && space.is_some() {
            team.add(Repair::new(budget.rng(5)), 3);
            if instance.len() <= MOST_ITEMS_FOR_INSERTION {
                team.add(Insertion::new(budget.rng(6)), 1);
            }
        }
        if means == Means::All {
            team.add(Windows::default(), 12);
        } else if space.is_none() {
            arena.run().note("there are too many pairs of live buffers to search; `auto` goes further");
        }
        team
    }

    fn add(&mut self, lane: impl Lane + 'static, patience: u64) {
        self.members.push(Member { lane: Mutex::new(Box::new(lane)), patience, waited: patience });
    }

    /// One turn for as many lanes as there are threads.
    fn play_round(&mut self, arena: &mut Arena, stretch: usize) {
        self.members.sort_by_key(|member| member.waited);
        let count = self.members.len().min(arena.budget().threads());
        let task =
            Task { instance: &arena.stretches()[stretch], best: arena.packing(stretch), goal: arena.goal() };
        let findings = arena.budget().parallel(count, |index, budget| {
            let mut lane = self.members[index].lane.lock().unwrap_or_else(PoisonError::into_inner);
            let budget =
                budget.with_work_cap(self.turn_work.max(lane.work_per_item() * task.instance.len() as u64));
            (lane.take_turn(&task, &budget), budget.work_done().max(FIRST_TURN_WORK / 4))
        });
        self.turn_work = LONGEST_TURN_WORK.min(self.turn_work * 9 / 8);
        for (member, (finding, work)) in self.members.iter_mut().zip(findings) {
            member.waited += member.patience * work / if finding.is_some() { 4 } else { 1 };
            match finding {
                None => {}
                Some(Finding::Done) => member.waited = u64::MAX,
                Some(Finding::Packing(packing)) => arena.improve(stretch, packing),
                Some(Finding::Bound { core, bytes }) => arena.raise_bound(&core, bytes, BoundBy::Search),
            }
        }
        self.members.retain(|member| member.waited != u64::MAX);
        arena.show_progress();
    }
}
