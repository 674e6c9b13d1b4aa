//! The engine `swap`: descent that chooses two axes anew at a time, from seeded starts.
//!
//! A single axis would get stuck at once: a good plan uses nearly all tiles, so one split can only
//! grow if another shrinks.

use itertools::Itertools;
use rand::RngExt;

use super::space::{Axis, Choice, Space};
use super::{auto, conflict, search, switches};
use crate::Error;
use crate::budget::{Budget, Meter};
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::partition::bound;
use crate::partition::model::goal::{Figures, Goal};
use crate::partition::problem::Problem;

const STARTS_PER_VARIANT: usize = 6;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let space = Space::new(run.problem());
    let goal = run.problem().goal();
    let Some(bound) = formula_bound(run.problem(), &space) else {
        conflict::conclude(run, &space, Evidence::Formula);
        return Ok(());
    };
    run.raise_bound(bound, Evidence::Formula);
    if let Some((choice, _)) = descend_from_starts(&space, goal, run.budget()) {
        run.offer(space.plan(choice));
    } else if !run.budget().is_spent() {
        run.note("the descent found no plan within the limits; an exact engine can say whether there is one");
    }
    auto::ensure_plan(run, &space);
    Ok(())
}

/// The search's bound for the groups and the field alone; `None` if it shows that nothing fits.
pub(super) fn formula_bound(problem: &Problem, space: &Space) -> Option<u64> {
    let goal = problem.goal();
    let may_fit = bound::least_figures(problem).is_within(goal.limits);
    search::first_level_bound(space, goal).filter(|_| may_fit)
}

/// The best plan within the limits that the descents reach.
pub(super) fn descend_from_starts(space: &Space, goal: Goal, budget: &Budget) -> Option<(Choice, Figures)> {
    let mut rng = budget.rng(0);
    let mut descent = Descent { space, goal, meter: budget.meter() };
    let mut best: Option<(Choice, Figures)> = None;
    for (_, (index, table)) in (0..STARTS_PER_VARIANT).cartesian_product(space.tables.iter().enumerate()) {
        if budget.is_spent() {
            break;
        }
        let is_beaten = best.is_some_and(|(_, best)| goal.rank(best) <= goal.rank(table.bound));
        if budget.is_on(switches::VARIANT_BOUND) && (is_beaten || !table.bound.is_within(goal.limits)) {
            continue;
        }
        let mut choice = Choice { table: index, options: [0; 4] };
        let first_axis = rng.random_range(0..Axis::ALL.len());
        for &axis in Axis::ALL.iter().cycle().skip(first_axis).take(Axis::ALL.len()) {
            let spare_tiles = space.tiles / tiles_without(space, choice, &[axis]);
            let fitting =
                (0..table.option_count(axis)).take_while(|&option| table.tiles(axis, option) <= spare_tiles);
            choice[axis] = rng.random_range(0..fitting.count());
        }
        let end = descent.from(choice).filter(|(_, figures)| figures.is_within(goal.limits));
        best = best.into_iter().chain(end).min_by_key(|&(_, figures)| goal.rank(figures));
    }
    best
}

/// The tiles that a choice needs for all axes but the `open` ones.
fn tiles_without(space: &Space, choice: Choice, open: &[Axis]) -> u64 {
    let closed = Axis::ALL.into_iter().filter(|axis| !open.contains(axis));
    closed.map(|axis| space.tables[choice.table].tiles(axis, choice[axis])).product()
}

struct Descent<'a> {
    space: &'a Space,
    goal: Goal,
    meter: Meter<'a>,
}

impl Descent<'_> {
    /// A plan past a limit ranks by how far past it is, so that the descent heads back inside.
    fn rank(&self, figures: Figures) -> (f64, [u64; 3]) {
        let excess = |figure: u64, limit: u64| figure.saturating_sub(limit) as f64 / limit.max(1) as f64;
        let limits = self.goal.limits;
        (
            excess(figures.cycles, limits.cycles) + excess(figures.temp_bytes, limits.temp_bytes),
            self.goal.rank(figures),
        )
    }

    /// The start may have two loops, and so be no plan; the first move then mends it.
    fn from(&mut self, start: Choice) -> Option<(Choice, Figures)> {
        let mut best = self.space.figures(start).map(|figures| (start, figures));
        let table = &self.space.tables[start.table];
        let open: Vec<_> =
            Axis::ALL.into_iter().filter(|&axis| axis != Axis::Groups || table.groups.len() > 1).collect();
        let pairs: Vec<_> = open.iter().rev().copied().array_combinations().collect();
        let mut fruitless = 0;
        for &pair in pairs.iter().cycle() {
            let before = best;
            let is_whole = self.choose_anew(before.map_or(start, |(choice, _)| choice), pair, &mut best);
            fruitless = if best == before { fruitless + 1 } else { 1 };
            if !is_whole || fruitless == pairs.len() {
                break;
            }
        }
        best
    }

    /// Tries every pair of options on two axes, and says whether the budget was enough.
    fn choose_anew(
        &mut self,
        mut choice: Choice,
        axes: [Axis; 2],
        best: &mut Option<(Choice, Figures)>,
    ) -> bool {
        let table = &self.space.tables[choice.table];
        let within = |axis: Axis, tiles: u64| {
            (0..table.option_count(axis)).take_while(move |&option| table.tiles(axis, option) <= tiles)
        };
        let spare_tiles = self.space.tiles / tiles_without(self.space, choice, &axes);
        for first in within(axes[0], spare_tiles) {
            for second in within(axes[1], spare_tiles / table.tiles(axes[0], first)) {
                if !self.meter.tick() {
                    return false;
                }
                (choice[axes[0]], choice[axes[1]]) = (first, second);
                if let Some(figures) = self.space.figures(choice)
                    && best.is_none_or(|(_, best)| self.rank(figures) < self.rank(best))
                {
                    *best = Some((choice, figures));
                }
            }
        }
        true
    }
}
