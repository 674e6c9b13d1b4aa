//! The part of a layer's front that matters when a cycle has a price.
//!
//! A plan's worth is `energy + price × latency`. A deadline for a whole network sets such a price,
//! and only plans near each layer's least worth can be in its optimum. Each unrolling is searched
//! for the front below a line of equal worth, which the search sees as a staircase of points that
//! are already taken. Most unrollings lie above the line, and are never charted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::bound::{self, Point};
use super::front::FrontPoint;
use super::model::{Loop, Nest, Unrolling};
use super::problem::{Objective, Pins, Plan, Problem, Spatial};
use super::search::{Aim, Goal, Search};
use super::space;
use crate::budget::Budget;
use crate::workload::{DimId, Layer, Window};

/// More steps follow the line more closely. No proof depends on their number.
const STEPS: u32 = 256;
/// Prices within this share of each other pose much the same search.
const NEAR_PRICE: f64 = 0.25;
/// Covers the search's tolerance for ties, and the rounding of a worth.
const ROUNDING: f64 = 1e-10;

/// Which plans to find.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    /// The energy that one cycle is worth.
    pub(crate) price: f64,
    /// Plans within this much of the least worth are wanted too.
    pub(crate) margin: f64,
    /// If above 0, it is enough to find the least worth to within this share.
    pub(crate) slack: f64,
    /// The nodes after which one unrolling's search is given up.
    pub(crate) effort: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FloorBy {
    Cycles,
    Formula,
    Search,
}

/// One unrolling. A plan is *missing* if it is fast enough and no known plan matches or beats it.
struct Case {
    unrolling: Unrolling,
    /// Holds for all its plans.
    floor: Point,
    floor_by: FloorBy,
    /// Prices, each with a worth that no missing plan is below.
    proofs: Vec<(f64, f64)>,
    /// The price and the effort of the last search that spent all its effort.
    given_up: Option<(f64, u64)>,
}

impl Case {
    /// Whether as much effort has already failed at about this price.
    fn is_beyond(&self, reach: Reach) -> bool {
        let is_near = |price: f64| (price - reach.price).abs() <= NEAR_PRICE * price;
        self.given_up.is_some_and(|(price, effort)| effort >= reach.effort && is_near(price))
    }

    /// No missing plan is worth less. The floor carries a proof from its own price to another.
    fn least_missing(&self, price: f64) -> f64 {
        let carried = |&(own, worth): &(f64, f64)| match price >= own {
            true => worth + (price - own) * self.floor.time,
            false => self.floor.energy + price / own * (worth - self.floor.energy),
        };
        self.proofs.iter().map(carried).fold(worth(self.floor, price), f64::max)
    }
}

fn worth(point: Point, price: f64) -> f64 {
    point.energy + price * point.time
}

/// The loops that change places when a layer with two equal windows is mirrored along its diagonal.
fn mirrored_dims(layer: &Layer) -> Option<[[DimId; 2]; 2]> {
    let [a, b] = &layer.windows[..] else { return None };
    let form = |window: &Window| {
        let role = |dim: &String| {
            (layer.size_of(dim), layer.operands.each_ref().map(|operand| layer.relevance(operand, dim)))
        };
        (window.stride, window.dilation, layer.window_cap(window), role(&window.output), role(&window.filter))
    };
    let pair = |one: &str, other: &str| Some([layer.dim_id(one)?, layer.dim_id(other)?]);
    (form(a) == form(b)).then_some([pair(&a.output, &b.output)?, pair(&a.filter, &b.filter)?])
}

/// On a square layer with no pinned loop, an unrolling and its mirror image have the same front.
fn without_mirror_images(problem: &Problem, unrollings: Vec<Unrolling>) -> Vec<Unrolling> {
    let Some(pairs) = mirrored_dims(&problem.layer).filter(|_| problem.pins == Pins::default()) else {
        return unrollings;
    };
    let swapped =
        |dim: DimId| pairs.iter().find_map(|&[a, b]| (dim == a).then_some(b).or((dim == b).then_some(a)));
    let key = |unrolling: &Unrolling| {
        let image = unrolling
            .0
            .iter()
            .map(|&(axis, each)| (axis, Loop { dim: swapped(each.dim).unwrap_or(each.dim), ..each }));
        image.collect_vec().min(unrolling.0.clone())
    };
    unrollings.into_iter().unique_by(key).collect()
}

/// What is known of a layer's front. It grows with each call to [`Self::explore`].
pub(crate) struct PricedFront {
    problem: Problem,
    /// Slower plans are of no use.
    most_latency: f64,
    known: Goal,
    cases: Vec<Case>,
    /// Holds for the unrollings that are not listed, if there are any.
    omitted: Option<Point>,
}

impl PricedFront {
    /// `latencies` runs from a lower bound to the most that is of use, and `first` is any valid plan.
    pub(crate) fn new(
        problem: &Problem,
        latencies: [f64; 2],
        first: (FrontPoint, Plan),
        budget: &Budget,
    ) -> Self {
        let problem = Problem { objective: Objective::Latency, ..problem.clone() };
        let [least_latency, most_latency] = latencies;
        let floor = bound::space_floor(&problem).raised_to(Point { energy: 0.0, time: least_latency });
        let (unrollings, is_complete) = space::unrollings(&problem, budget);
        let case = |unrolling: Unrolling| {
            let time = floor.time.max(unrolling.temporal(&problem.layer).iterations() as f64);
            Case {
                unrolling,
                floor: Point { time, ..floor },
                floor_by: FloorBy::Cycles,
                proofs: Vec::new(),
                given_up: None,
            }
        };
        let cases = without_mirror_images(&problem, unrollings).into_iter().map(case).collect();
        let mut known = Goal::new(Aim::Front);
        known.record(Point { energy: first.0.energy, time: first.0.latency }, || first.1);
        Self { problem, most_latency, known, cases, omitted: (!is_complete).then_some(floor) }
    }

    /// Valid plans that do not beat each other, by rising latency. Some may be too slow to be of use.
    pub(crate) fn plans(&self) -> impl Iterator<Item = (FrontPoint, &Plan)> {
        let public = |Point { energy, time }| FrontPoint { energy, latency: time };
        self.known.found.iter().rev().map(move |found| (public(found.point), &found.plan))
    }

    pub(crate) fn is_fast_enough(&self, latency: f64) -> bool {
        latency <= self.most_latency
    }

    /// No plan at all takes less energy.
    pub(crate) fn least_energy(&self) -> f64 {
        self.cases
            .iter()
            .map(|case| case.floor)
            .chain(self.omitted)
            .map(|floor| floor.energy)
            .fold(f64::INFINITY, f64::min)
    }

    /// Every plan that is fast enough is worth at least this, or is matched or beaten by a known one.
    pub(crate) fn least_missing(&self, price: f64) -> f64 {
        let cases = self.cases.iter().filter(|case| self.is_fast_enough(case.floor.time));
        let omitted = self.omitted.map(|floor| worth(floor, price));
        cases.map(|case| case.least_missing(price)).chain(omitted).fold(f64::INFINITY, f64::min)
    }

    fn least_known(&self, price: f64, most_latency: f64) -> f64 {
        let points =
            self.known.found.iter().map(|found| found.point).filter(|point| point.time <= most_latency);
        points.map(|point| worth(point, price)).fold(f64::INFINITY, f64::min)
    }

    /// The worth below which plans are wanted, and the bound at which that is settled.
    fn levels(&self, reach: Reach) -> [f64; 2] {
        let level = self.least_known(reach.price, self.most_latency) + reach.margin;
        [level, level * (1.0 - reach.slack - 2.0 * ROUNDING)]
    }

    /// Whether all that is asked for is known already.
    pub(crate) fn has_reached(&self, reach: Reach) -> bool {
        self.least_missing(reach.price) >= self.levels(reach)[1]
    }

    /// Takes the unrollings by rising bound, and gives each the cheapest work that it has not had.
    pub(crate) fn explore(&mut self, reach: Reach, budget: &Budget) {
        // Worths are not negative, so their bits sort as they do.
        let rank = |case: &Case, index: usize| Reverse((case.least_missing(reach.price).to_bits(), index));
        let mut waiting: BinaryHeap<_> =
            self.cases.iter().zip(0..).map(|(case, index)| rank(case, index)).collect();
        while let Some(Reverse((least, index))) = waiting.pop() {
            let [level, settled] = self.levels(reach);
            if budget.is_spent() || f64::from_bits(least) >= settled {
                return;
            }
            let case = &mut self.cases[index];
            match case.floor_by {
                _ if case.floor.time > self.most_latency => continue,
                FloorBy::Cycles => {
                    let floor = bound::floor(&Nest::new(&self.problem, case.unrolling.clone()));
                    (case.floor, case.floor_by) = (case.floor.raised_to(floor), FloorBy::Formula);
                }
                FloorBy::Formula => self.find_least_energy(index, budget),
                FloorBy::Search if case.is_beyond(reach) => continue,
                FloorBy::Search => {
                    self.search_below(index, level, reach, &budget.with_work_cap(reach.effort));
                    continue;
                }
            }
            waiting.push(rank(&self.cases[index], index));
        }
    }

    fn problem_of(&self, case: usize) -> Problem {
        let spatial_mappings = vec![self.cases[case].unrolling.named(&self.problem)];
        Problem { spatial: Spatial::Given, spatial_mappings, ..self.problem.clone() }
    }

    fn learn(&mut self, goal: Goal) {
        for found in goal.found.into_iter().filter(|found| found.plan != Plan::default()) {
            self.known.record(found.point, || found.plan);
        }
    }

    /// Far cheaper than a front, since energy adds up along a path.
    fn find_least_energy(&mut self, case: usize, budget: &Budget) {
        let (problem, mut goal) = (self.problem_of(case), Goal::new(Aim::Least(Objective::Energy)));
        let (mut least, share) = (0.0, budget.part(0.5));
        Search::new(&problem, &share).exhaust(&mut goal, &share, &mut |_, bound| least = bound);
        let case = &mut self.cases[case];
        case.floor.energy = case.floor.energy.max(least * (1.0 - ROUNDING));
        case.floor_by = FloorBy::Search;
        self.learn(goal);
    }

    fn search_below(&mut self, case: usize, level: f64, reach: Reach, budget: &Budget) {
        // Half the slack leaves room for the proof to be carried to a nearby price.
        let (price, slack) = (reach.price, reach.slack / 2.0);
        let (problem, floor) = (self.problem_of(case), self.cases[case].floor);
        let mut goal = Goal { slack, ..self.known.clone() };
        // The slack would move this step onto plans that are fast enough.
        let too_slow = self.most_latency / (1.0 - slack - ROUNDING);
        goal.record(Point { energy: 0.0, time: too_slow }, Plan::default);
        let slowest = if price > 0.0 { too_slow.min((level - floor.energy) / price) } else { floor.time };
        for step in 0..=STEPS {
            let time = floor.time + (slowest - floor.time) * f64::from(step) / f64::from(STEPS);
            goal.record(Point { energy: level - price * time, time }, Plan::default);
        }
        let is_done = Search::new(&problem, budget).exhaust(&mut goal, budget, &mut |_, _| {});
        self.learn(goal);
        if is_done {
            // With slack, a plan that is a little too slow stands for some that are not.
            let proved = if slack > 0.0 { level.min(self.least_known(price, too_slow)) } else { level };
            self.cases[case].proofs.push((price, proved * (1.0 - slack - ROUNDING)));
        } else if budget.work_done() >= reach.effort {
            self.cases[case].given_up = Some((price, reach.effort));
        }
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

impl FrontQuery {
    fn reach(self) -> Reach {
        Reach { price: self.multiplier, margin: self.margin, slack: self.relative_gap, effort: self.effort }
    }
}

impl PricedFront {
    pub(crate) fn near(&mut self, query: FrontQuery, budget: &Budget) {
        self.explore(query.reach(), budget);
    }

    pub(crate) fn is_known_near(&self, query: FrontQuery) -> bool {
        self.has_reached(query.reach())
    }
}
