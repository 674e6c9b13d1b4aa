//! One case's turns of doubling effort.
//!
//! The first is one dive, which settles most cases. Later ones prune the graph to what can still
//! win, dive again, and then try to raise the bound by ruling out all below some cutoff.

use super::dive::dive;
use super::tables::{self, Tables};
use crate::budget::Budget;
use crate::map::bound::Point;
use crate::map::engines::goal::{Aim, Goal, Region, TimeMeasure};
use crate::map::engines::graph::build::{CaseLattice, lease_for};
use crate::map::engines::graph::paths::Graph;
use crate::map::engines::space::Case;
use crate::map::engines::switches;
use crate::map::model::buffered::Line;
use crate::map::problem::Problem;
use crate::table_memory::{self, Lease};

/// Nodes of a case's first dive, beyond one for every few arcs.
const FIRST_EFFORT: u64 = 3000;
const ARCS_PER_NODE: usize = 32;
/// The same if that dive is switched off.
const TOKEN_EFFORT: u64 = 2;
const MOST_LEARNED_LINES: usize = 24;

/// How far the search of a case has come.
pub(super) struct OpenCase<'a> {
    case: Case,
    /// Holds for all of the case that the widest goal is after.
    pub(super) lower_bound: Point,
    /// No objective in the case is lower.
    objective_bound: f64,
    turns: u32,
    /// Where between the bound and the best plan the next cutoff lies.
    cutoff_share: f64,
    learned_lines: Vec<Line>,
    /// Nothing that the widest goal is after is left.
    pub(super) is_exhausted: bool,
    /// The case has too many tiles, and only a part of it is searched.
    pub(super) is_partial: bool,
    kept: Option<Box<(CaseLattice<'a>, Graph, Lease)>>,
}

/// The graph of all that a later goal can be after, and whether this goal is done with the case.
type Turn = (Option<Graph>, bool);

impl<'a> OpenCase<'a> {
    pub(super) fn new(case: Case, lower_bound: Point) -> Self {
        Self {
            case,
            lower_bound,
            objective_bound: 0.0,
            turns: 0,
            cutoff_share: 0.25,
            learned_lines: Vec::new(),
            is_exhausted: false,
            is_partial: false,
            kept: None,
        }
    }

    pub(super) fn bound(&self, goal: &Goal) -> f64 {
        self.objective_bound.max(goal.value(self.lower_bound))
    }

    /// Says whether the case now holds nothing more that the goal is after.
    pub(super) fn take_turn(&mut self, problem: &'a Problem, goal: &mut Goal, budget: &Budget) -> bool {
        if !goal.admits(self.lower_bound) {
            return true;
        }
        let Some((mut lattice, graph, _lease)) = self.graph(problem, budget) else { return false };
        self.is_partial = !lattice.is_whole;
        let bounds_before = (self.lower_bound, self.objective_bound);
        lattice.learned_lines = std::mem::take(&mut self.learned_lines);
        let (graph, is_done) = match graph {
            Some(graph) if self.turns == 0 => self.first_turn(&mut lattice, graph, goal, budget),
            Some(graph) => self.later_turn(&mut lattice, graph, goal, budget),
            None => (None, true),
        };
        self.learned_lines = std::mem::take(&mut lattice.learned_lines);
        self.turns += 1;
        self.is_exhausted = graph.is_none();
        if self.is_partial {
            (self.lower_bound, self.objective_bound) = bounds_before;
        }
        self.kept = graph.and_then(|graph| {
            let lease = table_memory::lease_to_keep(graph.bytes() + lattice.lattice.bytes())?;
            Some(Box::new((lattice, graph, lease)))
        });
        is_done
    }

    /// The kept graph or a new one, with room to search it. `None` if the budget ran out.
    fn graph(
        &mut self,
        problem: &'a Problem,
        budget: &Budget,
    ) -> Option<(CaseLattice<'a>, Option<Graph>, Lease)> {
        if let Some((_, graph, _)) = self.kept.as_deref() {
            let lease = table_memory::lease(tables::search_bytes(graph), || budget.is_out_of_time())?;
            let (lattice, graph, _) = *self.kept.take()?;
            return Some((lattice, Some(graph), lease));
        }
        let nest = self.case.layout.nest(problem);
        let mut lease = lease_for(&nest, &self.case, budget)?;
        let (lattice, graph) = CaseLattice::build(nest, &self.case, budget)?;
        lease.shrink_to(graph.as_ref().map_or(0, tables::search_bytes));
        Some((lattice, graph, lease))
    }

    fn effort(&self, graph: &Graph, budget: &Budget) -> Budget {
        let usual = FIRST_EFFORT + (graph.arc_count() / ARCS_PER_NODE) as u64;
        let nodes = if budget.is_on(switches::FIRST_DIVE) { usual } else { TOKEN_EFFORT };
        budget.with_work_cap(nodes.saturating_mul(1 << self.turns.min(40)))
    }

    fn first_turn(&mut self, case: &mut CaseLattice, graph: Graph, goal: &mut Goal, budget: &Budget) -> Turn {
        let Some(tables) = Tables::new(case, &graph, goal.time_measure(), budget) else {
            return (Some(graph), false);
        };
        let Some(root) = tables.root_bounds(&graph) else {
            return (None, true);
        };
        self.lower_bound = self.lower_bound.raised_to(root);
        // Where the tables for ties are at hand, one dive can settle those too.
        let settles_ties = matches!(goal.aim, Aim::Least(_)) && goal.time_measure() != TimeMeasure::None;
        let focus = goal.focus;
        goal.focus.breaks_ties |= settles_ties;
        let ending = dive(case, &graph, &tables, self.lower_bound, goal, &self.effort(&graph, budget));
        goal.focus = focus;
        learn(case, ending.proposed_lines, budget);
        let is_widest = settles_ties && focus.cutoff.is_infinite();
        let is_exhausted = (ending.is_done && is_widest) || !goal.widest().admits(self.lower_bound);
        ((!is_exhausted).then_some(graph), ending.is_done || is_exhausted)
    }

    fn later_turn(&mut self, case: &mut CaseLattice, graph: Graph, goal: &mut Goal, budget: &Budget) -> Turn {
        let Some(graph) = pruned(graph, case, &goal.widest(), &mut self.lower_bound, budget) else {
            return (None, true);
        };
        if self.round(case, &graph, goal, budget) {
            return (Some(graph), true);
        }
        let (bound, focus) = (self.bound(goal), goal.focus);
        let has_gap_to_close = matches!(goal.aim, Aim::Least(_)) && !focus.breaks_ties && bound > 0.0;
        if !has_gap_to_close || !budget.is_on(switches::RISING_CUTOFF) {
            return (Some(graph), false);
        }
        let gap = goal.proved_by_round().min(2.0 * bound) - bound;
        goal.focus.cutoff = bound + self.cutoff_share * gap;
        let is_ruled_out = self.round(case, &graph, goal, budget);
        let is_done = is_ruled_out && goal.best() <= goal.focus.cutoff;
        self.cutoff_share =
            if is_ruled_out { (2.0 * self.cutoff_share).min(0.5) } else { self.cutoff_share / 2.0 };
        goal.focus = focus;
        (Some(graph), is_done)
    }

    /// One dive on a copy that is pruned to the goal. Says whether it got to the end.
    fn round(&mut self, case: &mut CaseLattice, graph: &Graph, goal: &mut Goal, budget: &Budget) -> bool {
        let (mut lower_bound, effort) = (self.lower_bound, self.effort(graph, budget));
        let mut is_done = true;
        if let Some(graph) = pruned(graph.clone(), case, goal, &mut lower_bound, budget) {
            let tables = Tables::new(case, &graph, goal.time_measure(), budget);
            let ending = tables.map(|tables| dive(case, &graph, &tables, lower_bound, goal, &effort));
            is_done = ending.as_ref().is_some_and(|ending| ending.is_done);
            learn(case, ending.map(|ending| ending.proposed_lines).unwrap_or_default(), budget);
        }
        let proved = if is_done {
            goal.proved_by_round()
        } else {
            goal.proved_by_round().min(goal.value(lower_bound))
        };
        self.objective_bound = self.objective_bound.max(proved);
        is_done
    }
}

fn pruned(
    graph: Graph,
    case: &CaseLattice,
    region: &impl Region,
    lower_bound: &mut Point,
    budget: &Budget,
) -> Option<Graph> {
    if budget.is_on(switches::ARC_PRUNING) {
        graph.prune(case, region, lower_bound, budget)
    } else {
        Some(graph)
    }
}

fn learn(case: &mut CaseLattice, lines: Vec<Line>, budget: &Budget) {
    for line in lines.into_iter().filter(|_| budget.is_on(switches::LEARNED_LINES)) {
        if case.learned_lines.len() < MOST_LEARNED_LINES && !case.learned_lines.contains(&line) {
            case.learned_lines.push(line);
        }
    }
}
