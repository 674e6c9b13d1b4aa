//! Each variant's least objective, solved only once the path of least bound takes it.

use std::sync::Arc;

use itertools::Itertools;

use super::catalog::Catalog;
use super::paths::ArcId;
use super::space::VariantId;
use super::switches;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::layers::{Total, fair_share, solve_layers};
use crate::driver::planner::Solver;
use crate::map::{self, Objective};
use crate::options::Progress;
use crate::plan::bound;
use crate::plan::check::layer_cost;
use crate::plan::outcome::Point;
use crate::{Cost, Engine, Error, Outcome, Planner, Status, Stop, Summary};

/// Of the time left, for the layers of one path while another may still turn out better.
const ROUND_SHARE: f64 = 0.5;

/// A search that ran out of time starts again only with this many times as much.
const WORTH_A_RESTART: f64 = 1.5;

/// A valid mapping of a variant.
#[derive(Clone)]
pub(super) struct Mapped {
    pub(super) point: Point,
    pub(super) plan: Arc<map::Plan>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Waiting,
    /// It ran out of its share of the time, and starts again if it can have a larger one.
    TimedOut,
    Done,
}

#[derive(Clone)]
struct Known {
    /// Infinite if it has no mapping.
    lower_bound: f64,
    evidence: Evidence,
    /// With its objective.
    best: Option<(f64, Mapped)>,
    turn: Turn,
    /// That of its own search.
    outcome: Option<Box<Outcome<map::Problem>>>,
}

impl Known {
    fn is_settled(&self) -> bool {
        let is_proved = |(cost, _): &(f64, Mapped)| !Cost::Real(*cost).exceeds(self.lower_bound.into());
        self.lower_bound.is_infinite() || self.best.as_ref().is_some_and(is_proved)
    }

    fn raise(&mut self, lower_bound: f64, evidence: &Evidence) {
        if lower_bound > self.lower_bound {
            self.lower_bound = lower_bound;
            self.evidence = evidence.clone();
        }
    }
}

pub(super) struct Optima<'a> {
    pub(super) catalog: &'a Catalog<'a>,
    pub(super) objective: Objective,
    engine: Engine,
    known: Vec<Known>,
    pub(super) work: u64,
}

/// A layer's lower bound, which is infinite if it has no mapping.
pub(super) fn bound_of(layer: &Summary) -> f64 {
    if layer.status == Status::Infeasible {
        f64::INFINITY
    } else {
        layer.lower_bound.map_or(0.0, Cost::as_f64)
    }
}

impl<'a> Optima<'a> {
    /// Starts from the formulas of `map`, which do not depend on the room.
    pub(super) fn new(
        catalog: &'a Catalog<'a>,
        objective: Objective,
        engine: Engine,
        budget: &Budget,
    ) -> Result<Self, Error> {
        let unknown = Known {
            lower_bound: 0.0,
            evidence: Evidence::Formula,
            best: None,
            turn: Turn::Waiting,
            outcome: None,
        };
        let mut known = vec![unknown; catalog.len()];
        for family in catalog.families.iter().take_while(|_| !budget.is_out_of_time()) {
            let found =
                bound::of_layer(catalog.problem(family[0], objective), map::Problem::prepare, budget)?;
            family.iter().for_each(|id| known[id.0].lower_bound = bound_of(&found));
        }
        Ok(Self { catalog, objective, engine, known, work: 0 })
    }

    pub(super) fn lower_bound(&self, id: VariantId) -> f64 {
        self.known[id.0].lower_bound
    }

    pub(super) fn evidence_for(&self, id: VariantId) -> Evidence {
        self.known[id.0].evidence.clone()
    }

    pub(super) fn best(&self, id: VariantId) -> Option<&Mapped> {
        self.known[id.0].best.as_ref().map(|(_, mapped)| mapped)
    }

    /// The objective of its best mapping; infinite without one.
    pub(super) fn cost(&self, id: VariantId) -> f64 {
        self.known[id.0].best.as_ref().map_or(f64::INFINITY, |(cost, _)| *cost)
    }

    /// The result of its own search, unless more has been learnt from its family.
    pub(super) fn own_outcome(&self, id: VariantId) -> Option<&Outcome<map::Problem>> {
        let outcome = self.known[id.0].outcome.as_deref()?;
        let is_same_plan = outcome.plan.as_ref() == self.best(id).map(|best| &*best.plan);
        (is_same_plan && bound_of(&outcome.summary) >= self.lower_bound(id)).then_some(outcome)
    }

    pub(super) fn is_waiting(&self, id: VariantId) -> bool {
        self.known[id.0].turn == Turn::Waiting && !self.known[id.0].is_settled()
    }

    pub(super) fn is_settled(&self, id: VariantId) -> bool {
        self.known[id.0].is_settled()
    }

    /// The limit that left a variant open, if one did.
    pub(super) fn stopped_by(&self) -> Option<Stop> {
        let open = self.known.iter().filter(|known| !known.is_settled());
        open.filter_map(|known| known.outcome.as_ref()?.summary.stopped_by).max()
    }

    /// What all the bounds rest on.
    pub(super) fn evidence(&self) -> Evidence {
        let catalog = self.catalog;
        let start = if catalog.space.schedule.may_fuse() { Evidence::Search } else { Evidence::Formula };
        self.known.iter().fold(start, |all, known| all.weakest(known.evidence.clone()))
    }

    /// Searches each variant, or first the one of its family with the most room, whose plan may fit.
    pub(super) fn solve(&mut self, wanted: &[VariantId], budget: &Budget) -> Result<(), Error> {
        let (catalog, inherits) = (self.catalog, self.catalog.inherits(self.objective));
        let first = |&id: &VariantId| {
            let largest = catalog.family(id)[0];
            if inherits && self.is_waiting(largest) { largest } else { id }
        };
        let ids = wanted.iter().map(first).unique().collect_vec();
        let named = |&id: &VariantId| {
            let mut problem = catalog.problem(id, self.objective);
            problem.start = self.best(id).map(|best| best.plan.clone());
            (catalog.name(id).into(), problem)
        };
        let problems = ids.iter().map(named);
        let solved = solve_layers(problems.collect(), Total::Sum, self.engine, budget)?;
        self.work += solved.summary.work;
        for (id, outcome) in ids.into_iter().zip(solved.layers) {
            self.learn(id, outcome, inherits);
        }
        Ok(())
    }

    fn learn(&mut self, id: VariantId, outcome: Outcome<map::Problem>, inherits: bool) {
        let catalog = self.catalog;
        let (bound, evidence) = (bound_of(&outcome.summary), Evidence::of_part(&outcome.summary));
        let plan = outcome.plan.clone().map(Arc::new);
        let own = [id];
        for &other in if inherits { catalog.family(id) } else { &own } {
            let was_settled = self.is_settled(other);
            if let Some(evidence) = &evidence
                && catalog.variant(other).room <= catalog.variant(id).room
            {
                self.known[other.0].raise(bound, evidence);
            }
            if let Some(plan) = plan.as_ref().filter(|_| other == id || !was_settled) {
                self.try_plan(other, plan);
            }
        }
        let known = &mut self.known[id.0];
        let timed_out = outcome.summary.stopped_by == Some(Stop::TimeLimit);
        known.turn = if timed_out { Turn::TimedOut } else { Turn::Done };
        known.outcome = Some(Box::new(outcome));
    }

    fn try_plan(&mut self, id: VariantId, plan: &Arc<map::Plan>) {
        let Ok(checked) = self.catalog.problem(id, self.objective).check(plan) else { return };
        let cost = layer_cost(&checked.metrics, self.objective);
        let point = Point { latency: checked.metrics.latency, energy: checked.metrics.energy };
        let rank = [cost, self.second_objective(point)];
        if self.best(id).is_none_or(|best| rank <= [self.cost(id), self.second_objective(best.point)]) {
            self.known[id.0].best = Some((cost, Mapped { point, plan: plan.clone() }));
        }
    }

    /// What decides between plans of equal objective.
    fn second_objective(&self, point: Point) -> f64 {
        if matches!(self.objective, Objective::Energy | Objective::Edp) {
            point.latency
        } else {
            point.energy
        }
    }

    /// An arc's objective, with these objectives of its layers.
    pub(super) fn weight(&self, arc: ArcId, cost: impl Fn(VariantId) -> f64) -> f64 {
        let arc = &self.catalog.space.arcs[arc];
        let layer =
            |&(id, runs): &(VariantId, u64)| self.catalog.variant(id).weight(runs, self.objective) * cost(id);
        arc.fixed.cost(self.objective) + arc.layers.iter().map(layer).sum::<f64>()
    }

    /// An arc's energy and latency with the best mappings. A layer without one counts as free.
    fn point(&self, arc: ArcId) -> Point {
        let arc = &self.catalog.space.arcs[arc];
        let layers = arc.layers.iter().filter_map(|&(id, runs)| Some((self.best(id)?.point, runs as f64)));
        layers.fold(arc.fixed.point, |sum, (point, runs)| sum.plus(point, runs))
    }

    /// `None` unless every layer on it has a mapping.
    pub(super) fn total(&self, path: &[ArcId]) -> Option<Point> {
        let is_mapped = self.catalog.space.layers_on(path).all(|(id, _)| self.best(id).is_some());
        is_mapped.then(|| path.iter().fold(Point::default(), |sum, &arc| sum.plus(self.point(arc), 1.0)))
    }

    fn shortest(&self, allowed: &[bool], cost: impl Fn(VariantId) -> f64 + Copy) -> Option<Vec<ArcId>> {
        self.catalog.space.paths.shortest(|arc| {
            if !allowed[arc] {
                return [f64::INFINITY; 2];
            }
            [self.weight(arc, cost), self.second_objective(self.point(arc))]
        })
    }

    /// The best path whose layers all have a mapping.
    pub(super) fn best_path(&self, allowed: &[bool]) -> Option<Vec<ArcId>> {
        self.shortest(allowed, |id| self.cost(id))
    }

    /// By arc, a lower bound on its objective.
    pub(super) fn arc_bounds(&self) -> Vec<f64> {
        (0..self.catalog.space.arcs.len()).map(|arc| self.weight(arc, |id| self.lower_bound(id))).collect()
    }

    /// No plan of the network has a lower objective. It is infinite if there is no plan.
    pub(super) fn network_bound(&self) -> Option<f64> {
        let catalog = self.catalog;
        catalog.paths_bound_all(self.objective).then(|| catalog.space.paths.least(&self.arc_bounds()))
    }

    /// Solves the layers with nothing on chip, so that even a run without time has a plan.
    pub(super) fn solve_unfused(&mut self, budget: &Budget) -> Result<(), Error> {
        let space = self.catalog.space;
        let layers = space.layers_on(&space.unfused_path()).map(|(id, _)| id).unique().collect_vec();
        self.solve(&layers, &self.round(budget))
    }

    fn round(&self, budget: &Budget) -> Budget {
        let share = if self.catalog.space.schedule.may_fuse() { ROUND_SHARE } else { 1.0 };
        budget.with_time_cap(budget.time_left().mul_f64(share))
    }

    /// Solves the layers on the allowed path of least bound, until that path has no layer left to solve.
    pub(super) fn settle(&mut self, allowed: &[bool], budget: &Budget) -> Result<(), Error> {
        let (space, quiet) = (self.catalog.space, budget.with_progress(None));
        while !budget.is_spent() {
            let Some(path) = self.shortest(allowed, |id| self.lower_bound(id)) else { break };
            let layers = if budget.is_on(switches::LAZY_LAYERS) {
                space.layers_on(&path).map(|(id, _)| id).unique().collect_vec()
            } else {
                (0..self.known.len()).map(VariantId).collect()
            };
            let open = |turn| {
                let is_open = |id: &VariantId| self.known[id.0].turn == turn && !self.is_settled(*id);
                layers.iter().copied().filter(is_open).collect_vec()
            };
            let mut late = open(Turn::TimedOut);
            let seconds = fair_share(budget, late.len()).as_secs_f64();
            let earlier =
                |id: &VariantId| self.known[id.0].outcome.as_ref().map_or(0.0, |it| it.summary.seconds);
            late.retain(|id| seconds > WORTH_A_RESTART * earlier(id));
            match (open(Turn::Waiting), late) {
                (waiting, _) if !waiting.is_empty() => self.solve(&waiting, &self.round(&quiet))?,
                (_, late) if !late.is_empty() => self.solve(&late, &quiet)?,
                _ => break,
            }
            if let Some(sink) = budget.progress() {
                let cost =
                    |path: Vec<ArcId>| path.iter().map(|&arc| self.weight(arc, |id| self.cost(id))).sum();
                let objective = self.best_path(&space.real_arcs()).map(cost).map(Cost::Real);
                let lower_bound = self.network_bound().filter(|bound| bound.is_finite()).map(Cost::Real);
                sink.report(Progress::Gap { objective, lower_bound });
            }
        }
        Ok(())
    }

    /// The same for all arcs, which raises the network's bound where some are relaxed.
    pub(super) fn settle_bound(&mut self, budget: &Budget) -> Result<(), Error> {
        let space = self.catalog.space;
        if space.is_whole || !self.catalog.paths_bound_all(self.objective) {
            return Ok(());
        }
        self.settle(&vec![true; space.arcs.len()], budget)
    }
}
