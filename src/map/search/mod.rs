//! The native exact search.
//!
//! Each case gets turns of doubling effort. Its first is one dive, which settles most. Later ones
//! narrow the graph to what can still win, dive again, and then try to raise the bound by ruling
//! out all below some ceiling, where the graph is far smaller.

mod chain;
mod dive;
mod goal;
mod orders;
mod tables;

pub(super) use chain::{Chain, fused};
pub(super) use goal::{Aim, Goal};
pub(super) use orders::Orders;

use self::dive::dive;
use self::tables::Tables;
use super::bound::{self, Point, as_cost};
use super::graph::{Chart, Graph, Region};
use super::model::Nest;
use super::problem::{Objective, Problem};
use super::space::{Case, Space};
use super::start;
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::{BoundBy, Error};

/// Nodes of a case's first dive, beyond one for every few arcs.
const FIRST_EFFORT: u64 = 3000;
const ARCS_PER_NODE: usize = 32;
/// Nodes for the second objective, once the first is proved.
const TIE_BREAK_EFFORT: u64 = 200_000;
/// Nodes for the bound beside a plan that came from elsewhere.
const BOUND_EFFORT: u64 = 100_000;
/// Graphs are kept between turns up to this many arcs in all.
const MOST_KEPT_ARCS: usize = 16_000_000;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    start::offer(run);
    let mut goal = goal_of(run);
    let mut search = Search::new(run.problem(), run.budget());
    let mut report = |goal: &Goal, bound: f64| {
        goal.found.iter().for_each(|found| _ = run.offer(found.plan.clone()));
        run.raise_bound(as_cost(run.problem(), bound), BoundBy::Search);
    };
    if search.exhaust(&mut goal, run.budget(), &mut report) {
        goal.breaks_ties = true;
        search.exhaust(&mut goal, &run.budget().with_work_cap(TIE_BREAK_EFFORT), &mut |_, _| {});
        goal.found.into_iter().for_each(|found| _ = run.offer(found.plan));
        bound::conclude(run, BoundBy::Search);
    } else if !run.budget().is_spent() {
        run.note("the layer has too many tiles, unrollings or pinned sizes to search them all");
    }
    Ok(())
}

/// Bounds the whole space with a short search, and keeps none of its plans.
pub(super) fn raise_bound(run: &Run<Problem>) {
    let (mut goal, budget) = (goal_of(run), run.budget().with_work_cap(BOUND_EFFORT));
    let mut report =
        |_: &Goal, bound: f64| _ = run.raise_bound(as_cost(run.problem(), bound), BoundBy::Search);
    if Search::new(run.problem(), &budget).exhaust(&mut goal, &budget, &mut report) && goal.found.is_empty() {
        bound::conclude(run, BoundBy::Search);
    }
}

/// The run's objective, starting from its best plan.
pub(super) fn goal_of(run: &Run<Problem>) -> Goal {
    let mut goal = Goal::new(Aim::Least(run.problem().objective));
    if let (Some(plan), Some(metrics)) = (run.best(), run.best_metrics()) {
        let time = if goal.measures_roofline() { metrics.roofline as f64 } else { metrics.latency };
        goal.record(Point { energy: metrics.energy, time }, || plan);
    }
    goal
}

/// How far a case has come.
struct Progress<'a> {
    case: Case,
    /// Holds for all of the case that the widest goal is after.
    floor: Point,
    /// No objective in the case is lower.
    bound: f64,
    has_own_floor: bool,
    turns: u32,
    /// Where between the bound and the best plan the next ceiling lies.
    ambition: f64,
    /// Nothing that the widest goal is after is left.
    is_exhausted: bool,
    /// Only a part of the case could be charted.
    is_partial: bool,
    kept: Option<Box<(Chart<'a>, Graph)>>,
}

pub(super) struct Search<'a> {
    problem: &'a Problem,
    cases: Vec<Progress<'a>>,
    /// Holds for the cases that are left out, if any are.
    omitted: Option<Point>,
    kept_arcs: usize,
}

impl<'a> Search<'a> {
    pub(super) fn new(problem: &'a Problem, budget: &Budget) -> Self {
        let (Space { cases, is_complete }, floor) =
            (Space::new(problem, budget), bound::space_floor(problem));
        let progress = |case: Case| Progress {
            floor: Point { time: case.unrolling.temporal(&problem.layer).iterations() as f64, ..floor },
            case,
            bound: 0.0,
            has_own_floor: false,
            turns: 0,
            ambition: 0.25,
            is_exhausted: false,
            is_partial: false,
            kept: None,
        };
        Self {
            problem,
            cases: cases.into_iter().map(progress).collect(),
            omitted: (!is_complete).then_some(floor),
            kept_arcs: 0,
        }
    }

    /// Searches until the space holds nothing more that the goal is after, and says whether it got
    /// there. `report` hears of better plans and of a bound for the whole space.
    pub(super) fn exhaust(
        &mut self,
        goal: &mut Goal,
        budget: &Budget,
        report: &mut dyn FnMut(&Goal, f64),
    ) -> bool {
        let mut open: Vec<usize> = (0..self.cases.len()).collect();
        let mut is_first_round = true;
        loop {
            open.retain(|&index| !self.cases[index].is_exhausted && goal.admits(self.cases[index].floor));
            report(goal, self.bound(goal, &open));
            if open.is_empty() || budget.is_spent() {
                let is_left_out = |case: &Progress| case.is_partial && goal.admits(case.floor);
                return open.is_empty()
                    && !self.cases.iter().any(is_left_out)
                    && !self.omitted.is_some_and(|floor| goal.admits(floor));
            }
            // The first case gives a plan to beat. The others get a floor, and go in the order of that.
            if !std::mem::take(&mut is_first_round) || open.len() == 1 {
                open.retain(|&index| budget.is_spent() || self.set_floor(index, goal));
                open.sort_by(|&a, &b| self.case_bound(a, goal).total_cmp(&self.case_bound(b, goal)));
                open.retain(|&index| budget.is_spent() || !self.turn(index, goal, budget));
            } else if self.turn(open[0], goal, budget) {
                open.remove(0);
            }
        }
    }

    /// Says whether the case is still of interest.
    fn set_floor(&mut self, index: usize, goal: &Goal) -> bool {
        let case = &mut self.cases[index];
        if !std::mem::replace(&mut case.has_own_floor, true) {
            case.floor =
                case.floor.raised_to(bound::floor(&Nest::new(self.problem, case.case.unrolling.clone())));
        }
        goal.admits(case.floor)
    }

    fn case_bound(&self, index: usize, goal: &Goal) -> f64 {
        self.cases[index].bound.max(goal.value(self.cases[index].floor))
    }

    fn bound(&self, goal: &Goal, open: &[usize]) -> f64 {
        let partial = self.cases.iter().filter(|case| case.is_partial).map(|case| case.floor);
        let unsearched = partial.chain(self.omitted).map(|floor| goal.value(floor));
        open.iter().map(|&index| self.case_bound(index, goal)).chain(unsearched).fold(goal.best(), f64::min)
    }

    /// Says whether the case now holds nothing more that the goal is after.
    fn turn(&mut self, index: usize, goal: &mut Goal, budget: &Budget) -> bool {
        let case = &mut self.cases[index];
        if !goal.admits(case.floor) {
            return true;
        }
        let (chart, graph) = match case.kept.take().map(|kept| *kept) {
            Some((chart, graph)) => {
                self.kept_arcs -= graph.arc_count();
                (chart, Some(graph))
            }
            None => match Chart::build(self.problem, &case.case, budget) {
                Some(built) => built,
                None => return false,
            },
        };
        case.is_partial = !chart.is_whole;
        let (floor_before, bound_before) = (case.floor, case.bound);
        let (graph, is_done) = match graph {
            Some(graph) if case.turns == 0 => case.first_turn(&chart, graph, goal, budget),
            Some(graph) => case.later_turn(&chart, graph, goal, budget),
            None => (None, true),
        };
        case.turns += 1;
        case.is_exhausted = graph.is_none();
        if case.is_partial {
            (case.floor, case.bound) = (floor_before, bound_before);
        }
        let is_worth_keeping =
            |graph: &Graph| self.kept_arcs == 0 || self.kept_arcs + graph.arc_count() <= MOST_KEPT_ARCS;
        if let Some(graph) = graph.filter(is_worth_keeping) {
            self.kept_arcs += graph.arc_count();
            case.kept = Some(Box::new((chart, graph)));
        }
        is_done
    }
}

/// The graph of all that a later goal can be after, and whether this goal is done with the case.
type Turn = (Option<Graph>, bool);

impl Progress<'_> {
    fn effort(&self, graph: &Graph, budget: &Budget) -> Budget {
        let nodes = FIRST_EFFORT + (graph.arc_count() / ARCS_PER_NODE) as u64;
        budget.with_work_cap(nodes.saturating_mul(1 << self.turns.min(40)))
    }

    fn first_turn(&mut self, chart: &Chart, graph: Graph, goal: &mut Goal, budget: &Budget) -> Turn {
        let Some(tables) = Tables::new(chart, &graph, goal.clock(), budget) else {
            return (Some(graph), false);
        };
        let Some(root) = tables.root_bounds(&graph) else {
            return (None, true);
        };
        self.floor = self.floor.raised_to(root);
        // Where the tables for ties are at hand, one dive can settle those too.
        let is_widest = matches!(goal.aim, Aim::Least(objective) if objective != Objective::Energy);
        let asked = goal.breaks_ties;
        goal.breaks_ties |= is_widest;
        let is_done = dive(chart, &graph, &tables, self.floor, goal, &self.effort(&graph, budget));
        goal.breaks_ties = asked;
        let is_exhausted = (is_done && is_widest) || !goal.widest().admits(self.floor);
        ((!is_exhausted).then_some(graph), is_done || is_exhausted)
    }

    fn later_turn(&mut self, chart: &Chart, graph: Graph, goal: &mut Goal, budget: &Budget) -> Turn {
        let Some(graph) = graph.narrow(&chart.nest, &goal.widest(), &mut self.floor, budget) else {
            return (None, true);
        };
        if self.round(chart, &graph, goal, budget) {
            return (Some(graph), true);
        }
        let bound = self.bound.max(goal.value(self.floor));
        if matches!(goal.aim, Aim::Least(_)) && !goal.breaks_ties && bound > 0.0 {
            goal.ceiling = bound + self.ambition * (goal.best().min(2.0 * bound) - bound);
            let is_ruled_out = self.round(chart, &graph, goal, budget);
            let is_done = is_ruled_out && goal.best() <= goal.ceiling;
            self.ambition = if is_ruled_out { (2.0 * self.ambition).min(0.5) } else { self.ambition / 2.0 };
            goal.ceiling = f64::INFINITY;
            return (Some(graph), is_done);
        }
        (Some(graph), false)
    }

    /// One dive on a copy that is narrowed to the goal. Says whether it got to the end.
    fn round(&mut self, chart: &Chart, graph: &Graph, goal: &mut Goal, budget: &Budget) -> bool {
        let (mut floor, effort) = (self.floor, self.effort(graph, budget));
        let is_done = graph.clone().narrow(&chart.nest, goal, &mut floor, budget).is_none_or(|graph| {
            let tables = Tables::new(chart, &graph, goal.clock(), budget);
            tables.is_some_and(|tables| dive(chart, &graph, &tables, floor, goal, &effort))
        });
        self.bound =
            self.bound.max(if is_done { goal.cutoff() } else { goal.cutoff().min(goal.value(floor)) });
        is_done
    }
}
