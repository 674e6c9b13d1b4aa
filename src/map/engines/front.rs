//! The part of a layer's front that matters when a cycle has a price.
//!
//! A plan's *Lagrangian cost* is `energy + multiplier × latency`. A deadline for a whole network
//! sets such a multiplier, and only plans near each layer's least Lagrangian cost can be in its
//! optimum. Each unrolling is searched for the front below a line of equal cost, which the search
//! sees as a staircase of points that are already taken. Most unrollings lie above the line, and
//! never get a graph.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::goal::{Aim, Goal};
use super::search::cases::{Search, whole_space};
use super::space::{Candidate, Space};
use crate::budget::Budget;
use crate::map::bound::{self, Point};
use crate::map::model::tile::Tile;
use crate::map::problem::{Objective, Plan, Problem};
use crate::tolerance::map::LAGRANGIAN;

/// More steps follow the line more closely. No proof depends on their number.
const STEPS: u32 = 256;
/// Multipliers within this share of each other pose much the same search.
const NEAR_MULTIPLIER: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FrontPoint {
    pub(crate) energy: f64,
    pub(crate) latency: f64,
}

impl From<Point> for FrontPoint {
    fn from(Point { energy, time }: Point) -> Self {
        Self { energy, latency: time }
    }
}

/// Which part of a front is wanted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FrontQuery {
    /// The energy that one cycle is worth.
    pub(crate) multiplier: f64,
    /// Plans within this much of the least Lagrangian cost are wanted too.
    pub(crate) margin: f64,
    /// If above 0, it is enough to find the least Lagrangian cost to within this share.
    pub(crate) relative_gap: f64,
    /// The nodes after which one unrolling's search is given up.
    pub(crate) effort: u64,
}

/// The dearest method that has bounded an unrolling.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BoundedBy {
    Cycles,
    Formula,
    LeastEnergy,
}

/// One unrolling. A plan is *missing* if it is fast enough and no known plan matches or beats it.
struct Part {
    candidate: Candidate,
    /// Holds for all its plans.
    lower_bound: Point,
    bounded_by: BoundedBy,
    /// Multipliers, each with a Lagrangian cost that no missing plan is below.
    proofs: Vec<(f64, f64)>,
    /// The multiplier and the effort of the last search that spent all its effort.
    given_up: Option<(f64, u64)>,
}

impl Part {
    /// Whether as much effort has already failed at about this multiplier.
    fn has_failed(&self, query: FrontQuery) -> bool {
        let is_near = |multiplier: f64| (multiplier - query.multiplier).abs() <= NEAR_MULTIPLIER * multiplier;
        self.given_up.is_some_and(|(multiplier, effort)| effort >= query.effort && is_near(multiplier))
    }

    /// No missing plan has a lower Lagrangian cost. The bounds on energy and time carry a proof from
    /// its own multiplier to another.
    fn least_missing(&self, multiplier: f64) -> f64 {
        let Point { energy, time } = self.lower_bound;
        let carried = |&(own, cost): &(f64, f64)| {
            if multiplier >= own {
                cost + (multiplier - own) * time
            } else {
                energy + multiplier / own * (cost - energy)
            }
        };
        self.proofs.iter().map(carried).fold(lagrangian_cost(self.lower_bound, multiplier), f64::max)
    }

    fn search<'a>(&self, problem: &'a Problem) -> Search<'a> {
        Search::new(problem, Space { candidates: vec![self.candidate.clone()], omitted: Point::INFINITE })
    }
}

fn lagrangian_cost(point: Point, multiplier: f64) -> f64 {
    if point.time.is_finite() { point.energy + multiplier * point.time } else { f64::INFINITY }
}

/// What is known of a layer's front. It grows with each call to [`Self::near`].
pub(crate) struct Front {
    problem: Problem,
    /// Slower plans are of no use.
    most_latency: f64,
    known: Goal,
    parts: Vec<Part>,
    /// Holds for the unrollings that are left out; infinite if none are.
    omitted: Point,
}

impl Front {
    /// `latencies` runs from a lower bound to the most that is of use, and `first` is any valid plan.
    pub(crate) fn new(
        problem: &Problem,
        latencies: [f64; 2],
        first: (FrontPoint, Plan),
        budget: &Budget,
    ) -> Self {
        let problem = Problem { objective: Objective::Latency, ..problem.clone() };
        let [least_latency, most_latency] = latencies;
        let shared_bound = bound::of_space(&problem).raised_to(Point { energy: 0.0, time: least_latency });
        let Space { candidates, omitted } =
            whole_space(&problem, budget).without_mirror_images(&problem, budget);
        let sizes = Tile::of_layer(&problem.layer);
        let part = |candidate: Candidate| {
            let cycles = candidate.unrolling.temporal(&sizes).iterations() as f64;
            let lower_bound = shared_bound.raised_to(Point { energy: 0.0, time: cycles });
            Part { candidate, lower_bound, bounded_by: BoundedBy::Cycles, proofs: Vec::new(), given_up: None }
        };
        let mut known = Goal::new(&problem, Aim::Front);
        known.record(Point { energy: first.0.energy, time: first.0.latency }, || first.1);
        let parts = candidates.into_iter().map(part).collect();
        Self { problem, most_latency, known, parts, omitted: omitted.raised_to(shared_bound) }
    }

    /// Valid plans that do not beat each other, by rising latency. Some may be too slow to be of use.
    pub(crate) fn plans(&self) -> impl Iterator<Item = (FrontPoint, &Plan)> {
        self.known.found.iter().rev().map(|found| (found.point.into(), &found.plan))
    }

    pub(crate) fn is_fast_enough(&self, latency: f64) -> bool {
        latency <= self.most_latency
    }

    /// No plan at all takes less energy.
    pub(crate) fn least_energy(&self) -> f64 {
        self.parts.iter().map(|part| part.lower_bound.energy).fold(self.omitted.energy, f64::min)
    }

    /// Every plan that is fast enough has at least this Lagrangian cost, or is matched or beaten by a
    /// known one.
    pub(crate) fn least_missing(&self, multiplier: f64) -> f64 {
        let parts = self.parts.iter().filter(|part| self.is_fast_enough(part.lower_bound.time));
        parts
            .map(|part| part.least_missing(multiplier))
            .fold(lagrangian_cost(self.omitted, multiplier), f64::min)
    }

    fn least_known(&self, multiplier: f64, most_latency: f64) -> f64 {
        let points =
            self.known.found.iter().map(|found| found.point).filter(|point| point.time <= most_latency);
        points.map(|point| lagrangian_cost(point, multiplier)).fold(f64::INFINITY, f64::min)
    }

    /// The Lagrangian cost below which plans are wanted, and the bound at which that is settled.
    fn levels(&self, query: FrontQuery) -> [f64; 2] {
        let level = self.least_known(query.multiplier, self.most_latency) + query.margin;
        [level, level * (1.0 - query.relative_gap - 2.0 * LAGRANGIAN)]
    }

    /// Finds the front near a multiplier, as far as the budget goes. It takes the unrollings by
    /// rising bound, and gives each the cheapest work that it has not had.
    pub(crate) fn near(&mut self, query: FrontQuery, budget: &Budget) {
        // Lagrangian costs are not negative, so their bits sort as they do.
        let rank =
            |part: &Part, index: usize| Reverse((part.least_missing(query.multiplier).to_bits(), index));
        let mut waiting: BinaryHeap<_> =
            self.parts.iter().zip(0..).map(|(part, index)| rank(part, index)).collect();
        while let Some(Reverse((least, index))) = waiting.pop() {
            let [level, settled] = self.levels(query);
            if budget.is_spent() || f64::from_bits(least) >= settled {
                return;
            }
            let part = &mut self.parts[index];
            match part.bounded_by {
                _ if part.lower_bound.time > self.most_latency => continue,
                BoundedBy::Cycles => {
                    let Candidate { unrolling, fractional } = &part.candidate;
                    part.lower_bound = part.lower_bound.raised_to(bound::of_unrolling(
                        &self.problem,
                        unrolling,
                        *fractional,
                    ));
                    part.bounded_by = BoundedBy::Formula;
                }
                BoundedBy::Formula => self.find_least_energy(index, budget),
                BoundedBy::LeastEnergy if part.has_failed(query) => continue,
                BoundedBy::LeastEnergy => {
                    self.search_below(index, level, query, &budget.with_work_cap(query.effort));
                    continue;
                }
            }
            waiting.push(rank(&self.parts[index], index));
        }
    }

    fn learn(&mut self, goal: Goal) {
        for found in goal.found.into_iter().filter(|found| found.plan != Plan::default()) {
            self.known.record(found.point, || found.plan);
        }
    }

    /// Far cheaper than a front, since energy adds up along a path.
    fn find_least_energy(&mut self, index: usize, budget: &Budget) {
        let mut goal = Goal::new(&self.problem, Aim::Least(Objective::Energy));
        let (part, mut least) = (&mut self.parts[index], 0.0);
        part.search(&self.problem).exhaust(&mut goal, &budget.part(0.5), &mut |_, bound| least = bound);
        let bound = if least.is_finite() {
            Point { energy: least * (1.0 - LAGRANGIAN), time: 0.0 }
        } else {
            Point::INFINITE
        };
        part.lower_bound = part.lower_bound.raised_to(bound);
        part.bounded_by = BoundedBy::LeastEnergy;
        self.learn(goal);
    }

    fn search_below(&mut self, index: usize, level: f64, query: FrontQuery, budget: &Budget) {
        // Half the gap leaves room for the proof to be carried to a nearby multiplier.
        let (multiplier, gap) = (query.multiplier, query.relative_gap / 2.0);
        let least = self.parts[index].lower_bound;
        let mut goal = self.known.clone();
        goal.focus.relative_gap = gap;
        // The gap would move this step onto plans that are fast enough.
        let too_slow = self.most_latency / (1.0 - gap - LAGRANGIAN);
        goal.record(Point { energy: 0.0, time: too_slow }, Plan::default);
        let slowest =
            if multiplier > 0.0 { too_slow.min((level - least.energy) / multiplier) } else { least.time };
        for step in (0..=STEPS).filter(|_| level.is_finite()) {
            let time = least.time + (slowest - least.time) * f64::from(step) / f64::from(STEPS);
            goal.record(Point { energy: level - multiplier * time, time }, Plan::default);
        }
        let is_done = self.parts[index].search(&self.problem).exhaust(&mut goal, budget, &mut |_, _| {});
        self.learn(goal);
        if is_done {
            // With a gap, a plan that is a little too slow stands for some that are not.
            let proved = if gap > 0.0 { level.min(self.least_known(multiplier, too_slow)) } else { level };
            self.parts[index].proofs.push((multiplier, proved * (1.0 - gap - LAGRANGIAN)));
        } else if budget.work_done() >= query.effort {
            self.parts[index].given_up = Some((multiplier, query.effort));
        }
    }
}
