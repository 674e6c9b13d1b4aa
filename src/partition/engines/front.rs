//! The plans that no other beats in both cycles and memory.

use super::search::{Collector, search};
use super::space::{Choice, Space};
use crate::Error;
use crate::driver::run::Run;
use crate::partition::check;
use crate::partition::model::goal::{Figures, Goal, Objective};
use crate::partition::model::plan::FrontPoint;
use crate::partition::problem::Problem;

struct Front {
    goal: Goal,
    /// Memory rises and cycles fall along it.
    points: Vec<(Choice, Figures)>,
}

impl Collector for Front {
    fn rules_out(&self, least: Figures) -> bool {
        let no_larger = self.points.partition_point(|(_, point)| point.temp_bytes <= least.temp_bytes);
        let is_beaten = |(_, point): &(Choice, Figures)| self.goal.rank(*point) <= self.goal.rank(least);
        !least.is_within(self.goal.limits) || self.points[..no_larger].last().is_some_and(is_beaten)
    }

    fn take(&mut self, choice: Choice, figures: Figures) {
        let start = self.points.partition_point(|(_, point)| point.temp_bytes < figures.temp_bytes);
        let beaten = self.points[start..].partition_point(|(_, point)| point.cycles >= figures.cycles);
        self.points.splice(start..start + beaten, [(choice, figures)]);
    }

    fn goal(&self) -> &Goal {
        &self.goal
    }
}

/// Traces the front with the native search, whatever the engine, in half of the budget. It ignores
/// the problem's own limits, and stops at what the operands leave of a tile.
pub(crate) fn trace(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, target) = (run.problem(), &run.problem().target);
    let temp_bytes = problem.room_bytes().unwrap_or(target.bytes_per_tile);
    let limits = Figures { cycles: Figures::UNLIMITED, temp_bytes, tiles: target.tiles };
    let mut front = Front { goal: Goal { objective: Objective::Cycles, limits }, points: Vec::new() };
    let space = Space::new(problem);
    let is_complete = search(&space, &mut front, &run.budget().part(0.5));
    if !is_complete {
        run.note("a limit cut the search for the front short, so it may lack plans or hold beaten ones");
    }
    let last_bytes =
        front.points.iter().skip(1).map(|(_, next)| next.temp_bytes - 1).chain([target.bytes_per_tile]);
    let point = |(&(choice, figures), last_bytes): (&(Choice, Figures), u64)| {
        let plan = space.plan(choice);
        // Rounding up by more than a tenth would hide how little the plan needs.
        let last_bytes = last_bytes.min(figures.temp_bytes + figures.temp_bytes / 10);
        let metrics = check::measure(problem, &plan).map_err(Error::solver)?;
        Ok(FrontPoint {
            memory_proportion: target.shortest_proportion(figures.temp_bytes, last_bytes),
            metrics,
            plan,
        })
    };
    let points = front.points.iter().zip(last_bytes).map(point).collect::<Result<_, Error>>()?;
    run.details(|details| (details.front, details.is_front_complete) = (points, is_complete));
    Ok(())
}
