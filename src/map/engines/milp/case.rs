//! HiGHS on the part of one case's graph that can matter.
//!
//! The graph is pruned to the paths below a cutoff, which starts at the bound and rises. A model
//! whose optimum is below its cutoff gives the case's optimum; any other shows that this is not
//! below the cutoff. A solution that costs more than the model says is costed and ruled out, its
//! largest line becomes a row, and the model is solved again.

use super::flow::{FlowModel, Form, SCALED_SIZE};
use crate::Error;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::map::bound::Point;
use crate::map::engines::goal::{Aim, Goal, Region, TimeMeasure};
use crate::map::engines::graph::build::CaseLattice;
use crate::map::engines::graph::measure::Measure;
use crate::map::engines::graph::paths::Graph;
use crate::map::engines::orders::Orders;
use crate::map::model::buffered::{Line, Links};
use crate::map::problem::{Objective, Problem, Timing};
use crate::milp::{Model, Settings, Verdict};
use crate::tolerance::map::{CUTOFF, HIGHS_BOUND};

/// The second cutoff is this share above the bound, and each later one [`MARGIN_GROWTH`] times as far.
const FIRST_MARGIN: f64 = 2.5e-4;
const MARGIN_GROWTH: f64 = 3.0;
const LAST_MARGIN: f64 = 10.0;
/// ZigZag's latency has too many ties in its bounds to rule them out one by one.
const MOST_ZIGZAG_CHAINS: usize = 24;
/// HiGHS's word counts for a model with no larger number; see `docs/design/map-milp.md`.
const GREATEST_TRUSTED_NUMBER: f64 = 2e7;
/// Of the budget, for a model outside that range. The rest is for confirming its answer.
const UNTRUSTED_SHARE: f64 = 0.5;

/// A bound on the objectives of a case.
#[derive(Clone)]
pub(super) struct Claim {
    pub(super) bound: f64,
    /// `None` if it rests on a model outside the range in which HiGHS is trusted.
    pub(super) evidence: Option<Evidence>,
}

impl Claim {
    pub(super) fn by_pruning(bound: f64) -> Self {
        Self { bound, evidence: Some(Evidence::Search) }
    }

    /// The evidence of a bound that needs both claims.
    pub(super) fn joint_evidence(&self, other: &Self) -> Option<Evidence> {
        Some(self.evidence.clone()?.weakest(other.evidence.clone()?))
    }
}

/// The paths that one goal is after and, if there is one, a second goal too.
struct Both<'a>(&'a Goal, Option<&'a Goal>);

impl Region for Both<'_> {
    fn time_measure(&self) -> TimeMeasure {
        self.1.unwrap_or(self.0).time_measure()
    }

    fn time_to_beat(&self, energy: f64) -> f64 {
        self.0.time_to_beat(energy).min(self.1.map_or(f64::INFINITY, |other| other.time_to_beat(energy)))
    }
}

pub(super) struct CaseSolver<'a> {
    pub(super) run: &'a Run<'a, Problem>,
    pub(super) case: CaseLattice<'a>,
    /// The run's goal, which hears of every plan.
    pub(super) goal: &'a mut Goal,
    pub(super) lower_bound: Point,
}

impl CaseSolver<'_> {
    /// A bound on the run's objective in the case. It is no less than the best plan's if the case is closed.
    pub(super) fn solve(&mut self, graph: &Graph) -> Claim {
        let objective = self.run.problem().objective;
        if objective == Objective::Edp {
            return self.least_product(graph);
        }
        let mut own = self.subgoal(objective, self.goal.most_time);
        let claim = self.least(graph, &mut own);
        let has_best_time =
            objective != Objective::Energy && own.best() <= self.goal.best() && own.best().is_finite();
        if has_best_time && claim.bound >= own.best() {
            // Of the fastest plans, the one of least energy.
            self.least(graph, &mut self.subgoal(Objective::Energy, own.best()));
        }
        claim
    }

    fn subgoal(&self, objective: Objective, most_time: f64) -> Goal {
        Goal { most_time, ..Goal::new(self.run.problem(), Aim::Least(objective)) }
    }

    /// Walks down the case's front: the least energy, then the least of all faster plans, and so on.
    fn least_product(&mut self, graph: &Graph) -> Claim {
        let (mut most_time, mut so_far) = (self.goal.most_time, Claim::by_pruning(f64::INFINITY));
        loop {
            let mut own = self.subgoal(Objective::Energy, most_time);
            let claim = self.least(graph, &mut own);
            so_far.evidence = so_far.joint_evidence(&claim);
            if claim.bound < own.best() {
                return Claim { bound: claim.bound * self.lower_bound.time, ..so_far };
            }
            let Some(found) = own.found.first() else { return so_far };
            most_time = found.point.time.next_down().min(self.goal.time_to_beat(found.point.energy));
            if self.case.nest.timing == Timing::Buffered {
                most_time = most_time.floor();
            }
        }
    }

    /// A bound on the objective of `own`, which gets the plans. It is the optimum, or what the run's
    /// best plan makes needless to pass, unless the budget ran out or ZigZag's latency matters.
    fn least(&mut self, graph: &Graph, own: &mut Goal) -> Claim {
        let budget = self.run.budget();
        let known = if self.goal.aim == own.aim { self.goal.best() } else { f64::INFINITY };
        // This goal has no plan, so that HiGHS gets the paths that tie with the best one too.
        let mut below = own.clone();
        below.focus.cutoff = (known * (1.0 + CUTOFF)).next_up();
        let mut lower_bound = self.lower_bound;
        let Some(graph) = self.pruned(graph, &below, &mut lower_bound) else {
            return Claim::by_pruning(f64::INFINITY);
        };
        if self.goal.aim == Aim::Least(Objective::Edp) {
            self.lower_bound = lower_bound;
        }
        let root = below.value(lower_bound);
        let mut claim = Claim::by_pruning(root);
        let margins = std::iter::successors(Some(FIRST_MARGIN), |margin| Some(margin * MARGIN_GROWTH));
        let cutoffs = [CUTOFF].into_iter().chain(margins.take_while(|&margin| margin < LAST_MARGIN));
        for cutoff in cutoffs.map(|margin| root * (1.0 + margin)).chain([f64::INFINITY]) {
            if budget.is_spent() {
                break;
            }
            below.focus.cutoff = cutoff.min(known.min(own.best()) * (1.0 + CUTOFF)).next_up();
            let round = match self.pruned(&graph, &below, &mut lower_bound.clone()) {
                Some(graph) => {
                    let solved = self.solve_models(&graph, &below, root, own);
                    self.run.unless_beyond_highs(solved).ok().flatten().unwrap_or(Claim::by_pruning(0.0))
                }
                None => Claim::by_pruning(f64::INFINITY),
            };
            let (best, proved) = (known.min(own.best()), round.bound.min(below.focus.cutoff));
            if proved >= best * (1.0 - 10.0 * HIGHS_BOUND) {
                return Claim { bound: best, ..round };
            }
            if proved > claim.bound {
                claim = Claim { bound: proved, ..round };
            }
            if proved < below.focus.cutoff {
                break;
            }
        }
        claim
    }

    fn pruned(&self, graph: &Graph, goal: &Goal, lower_bound: &mut Point) -> Option<Graph> {
        let product = Some(&*self.goal).filter(|goal| goal.aim == Aim::Least(Objective::Edp));
        graph.clone().prune(&self.case, &Both(goal, product), lower_bound, self.run.budget())
    }

    fn form(&self, below: &Goal, root: f64) -> Form {
        let (minimises_time, time) = (below.aim != Aim::Least(Objective::Energy), below.time_measure());
        let is_whole = minimises_time && FlowModel::has_whole_times(&self.case, time);
        Form {
            minimises_time,
            time,
            base_time: root.floor(),
            most_time: if minimises_time { below.most_time.min(below.focus.cutoff) } else { below.most_time },
            scale: if is_whole || root <= 0.0 { 1.0 } else { SCALED_SIZE / root },
            selector: None,
        }
    }

    /// Returns a bound on the graph's chains that are not yet costed.
    fn solve_models(
        &mut self,
        graph: &Graph,
        below: &Goal,
        root: f64,
        own: &mut Goal,
    ) -> Result<Claim, Error> {
        let (budget, mut model, mut claim) = (self.run.budget(), Model::new(), Claim::by_pruning(0.0));
        // A graph whose pruning was cut short can take seconds to become a model.
        if budget.is_spent() {
            return Ok(claim);
        }
        let (case, form) = (&self.case, self.form(below, root));
        let mut flow = FlowModel::add(&mut model, "", case, graph, form)?;
        let timing = Some(case.nest.timing).filter(|_| form.time == TimeMeasure::Latency);
        let (mut orders, mut lines) = (Orders::default(), case.learned_lines.clone());
        for _ in 0..if timing == Some(Timing::Zigzag) { MOST_ZIGZAG_CHAINS } else { usize::MAX } {
            let is_trusted = flow.greatest_number <= GREATEST_TRUSTED_NUMBER;
            let settings = Settings { presolve: false, is_trusted, ..Settings::default() };
            let answer =
                model.solve(&settings, &budget.part(if is_trusted { 1.0 } else { UNTRUSTED_SHARE }))?;
            let bound = if answer.verdict == Verdict::Infeasible {
                f64::INFINITY
            } else if form.minimises_time && FlowModel::has_whole_times(case, form.time) {
                answer.whole_bound().unwrap_or(0) as f64
            } else {
                answer.bound().unwrap_or(0.0) / form.scale * (1.0 - HIGHS_BOUND)
            };
            if bound > claim.bound || answer.verdict == Verdict::Solved {
                claim = Claim { bound, evidence: Evidence::of_highs(&answer) };
            }
            let Some(solution) = answer.solution else { break };
            let chain = flow.take_chain(&mut model, &solution);
            let mut is_costed = true;
            for goal in [&mut *own, &mut *self.goal] {
                chain.offer(case, &[], goal);
                if case.nest.timing == Timing::Zigzag && !goal.measures_roofline {
                    is_costed &= orders.search(case, &chain, goal, &mut budget.meter());
                }
            }
            let is_closed = claim.bound >= below.focus.cutoff.min(own.best() * (1.0 - 5.0 * HIGHS_BOUND));
            if is_closed || !is_costed || answer.verdict != Verdict::Solved {
                break;
            }
            if timing == Some(Timing::Buffered) {
                let (line, _) = case.nest.largest_line(&chain.links, Links::MAX, &mut Vec::new());
                if line != Line::Compute && !lines.contains(&line) {
                    flow.add_measure(&mut model, Measure::Buffered(line), &[]);
                    lines.push(line);
                }
            }
        }
        self.case.learned_lines = lines;
        Ok(claim)
    }
}
