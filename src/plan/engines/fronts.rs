//! Each variant's energy-latency front near a multiplier, searched only as far as a good path needs it.
//!
//! A mapping's *cost* here is its energy plus the multiplier times its latency. A mapping is *missing*
//! if it is fast enough to be in a network that meets the deadline, and no known one matches or beats it.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use itertools::Itertools;

use super::catalog::Catalog;
use super::choice::Choice;
use super::optima::{Mapped, Optima, bound_of};
use super::paths::ArcId;
use super::space::{Arc, VariantId};
use crate::budget::{Budget, in_parallel};
use crate::driver::layers::fair_share;
use crate::driver::planner::Solver;
use crate::map::{self, FrontPoint, FrontQuery, Objective};
use crate::plan::bound;
use crate::plan::outcome::Point;
use crate::tolerance::plan as tolerance;
use crate::{Engine, Error, Planner, Stop};

/// Of a round's time that is left. A long proof that is cut short is lost whole, so it may take more
/// than a fair share.
const LONG_SHARE: f64 = 0.75;
/// Of a round's time that is left, for one batch of layers while others may still be wanted.
const BATCH_SHARE: f64 = 0.5;

/// How far one round searches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Round {
    pub(super) multiplier: f64,
    /// It is enough to find a layer's least cost to within this share.
    pub(super) relative_gap: f64,
    /// The nodes after which one unrolling's search is given up.
    pub(super) effort: u64,
    /// If set, every mapping is wanted that could be in a network of less energy. If not, only those
    /// of least cost.
    pub(super) energy_to_beat: Option<f64>,
}

/// The search of one variant's own front.
struct Searched {
    front: map::Front,
    /// Counts its work over all rounds.
    budget: Budget,
}

#[derive(Default)]
struct Known {
    /// They do not beat each other, and go by rising latency.
    mappings: Vec<Mapped>,
    /// No mapping takes less.
    least_energy: f64,
    /// A slower mapping is in no network that meets the deadline.
    most_latency: f64,
    searched: Option<Searched>,
}

impl Known {
    fn covers(&self, point: Point) -> bool {
        let no_slower = self.mappings.partition_point(|known| known.point.latency <= point.latency);
        no_slower.checked_sub(1).is_some_and(|last| self.mappings[last].point.energy <= point.energy)
    }

    fn add(&mut self, point: Point, mapped: impl FnOnce() -> Mapped) {
        if !self.covers(point) {
            self.mappings.retain(|it| it.point.latency < point.latency || it.point.energy < point.energy);
            let position = self.mappings.partition_point(|known| known.point.latency < point.latency);
            self.mappings.insert(position, mapped());
        }
    }

    fn fast_enough(&self) -> impl Iterator<Item = &Mapped> {
        self.mappings.iter().take_while(|known| known.point.latency <= self.most_latency)
    }

    fn least_cost(&self, multiplier: f64) -> f64 {
        self.fast_enough().map(|known| known.point.lagrangian(multiplier)).fold(f64::INFINITY, f64::min)
    }
}

/// By variant, at one multiplier.
struct Costs {
    /// The least of a known mapping.
    known: Vec<f64>,
    /// No missing mapping costs less.
    missing: Vec<f64>,
}

impl Costs {
    fn least(&self, id: VariantId) -> f64 {
        self.known[id.0].min(self.missing[id.0])
    }

    /// How much more than [`Self::least`] a missing mapping costs.
    fn surplus(&self, id: VariantId) -> f64 {
        if self.missing[id.0].is_finite() { self.missing[id.0] - self.least(id) } else { f64::INFINITY }
    }
}

/// What a variant has had in this round.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    None,
    /// The mappings of its family's largest room were tried.
    Inherited,
    Searched,
}

pub(super) struct Fronts<'a> {
    catalog: &'a Catalog<'a>,
    pub(super) fastest: Optima<'a>,
    deadline: f64,
    /// By arc, whether it can be on a path that meets the deadline.
    is_usable: Vec<bool>,
    known: Vec<Known>,
    inherits: bool,
    /// That of all rounds together.
    budget: Budget,
}

impl<'a> Fronts<'a> {
    /// Only the `considered` arcs are searched and bounded.
    pub(super) fn new(
        fastest: Optima<'a>,
        considered: &[bool],
        deadline: f64,
        budget: &Budget,
    ) -> Result<Self, Error> {
        let (catalog, space) = (fastest.catalog, fastest.catalog.space);
        let mut latencies = fastest.arc_bounds();
        latencies.iter_mut().zip(considered).filter(|(_, is)| !**is).for_each(|(it, _)| *it = f64::INFINITY);
        let latest = deadline * (1.0 + tolerance::SUM_ROUNDING);
        let spare_cycles =
            space.paths.least_through(&latencies).into_iter().map(|it| latest - it).collect_vec();
        let mut known = (0..catalog.len()).map(|_| Known::default()).collect_vec();
        for (arc, &spare) in space.arcs.iter().zip(&spare_cycles).filter(|&(_, &spare)| spare >= 0.0) {
            for &(id, runs) in &arc.layers {
                let most = &mut known[id.0].most_latency;
                *most = most.max(fastest.lower_bound(id) + spare / runs as f64);
            }
        }
        // One limit for a family lets the search with the most room stand for all of it.
        for family in &catalog.families {
            let most_latency = family.iter().map(|id| known[id.0].most_latency).fold(0.0, f64::max);
            let mut least_energy = 0.0;
            if most_latency > 0.0 && !budget.is_out_of_time() {
                let problem = catalog.problem(family[0], Objective::Energy);
                least_energy = bound_of(&bound::of_layer(problem, map::Problem::prepare, budget)?);
            }
            family
                .iter()
                .for_each(|id| known[id.0] = Known { least_energy, most_latency, ..Known::default() });
        }
        let is_usable = spare_cycles.into_iter().map(|spare| spare >= 0.0).collect();
        let inherits = catalog.inherits(Objective::Latency);
        let mut fronts = Self {
            catalog,
            fastest,
            deadline,
            is_usable,
            known,
            inherits,
            budget: budget.with_progress(None),
        };
        fronts.add_fastest();
        Ok(fronts)
    }

    fn add_fastest(&mut self) {
        for (id, known) in self.known.iter_mut().enumerate() {
            if let Some(best) = self.fastest.best(VariantId(id)) {
                known.add(best.point, || best.clone());
            }
        }
    }

    /// Solves for the least energy with no deadline, and learns from its mappings and its bounds.
    pub(super) fn add_most_frugal(&mut self, allowed: &[bool], budget: &Budget) -> Result<(), Error> {
        let mut frugal = Optima::new(self.catalog, Objective::Energy, Engine::Search, budget)?;
        frugal.settle(&self.usable_of(allowed), budget)?;
        for (id, known) in self.known.iter_mut().enumerate() {
            known.least_energy = known.least_energy.max(frugal.lower_bound(VariantId(id)));
            if let Some(best) = frugal.best(VariantId(id)) {
                known.add(best.point, || best.clone());
            }
        }
        self.fastest.work += frugal.work;
        Ok(())
    }

    fn usable_of(&self, allowed: &[bool]) -> Vec<bool> {
        allowed.iter().zip(&self.is_usable).map(|(is_allowed, is_usable)| is_allowed & is_usable).collect()
    }

    /// The variant of the same family whose search also bounds this one.
    fn larger(&self, id: VariantId) -> Option<VariantId> {
        Some(self.catalog.family(id)[0]).filter(|&largest| self.inherits && largest != id)
    }

    pub(super) fn mapping(&self, id: VariantId, position: usize) -> &Mapped {
        &self.known[id.0].mappings[position]
    }

    /// No mapping of the variant takes less, however slow it is.
    pub(super) fn least_energy(&self, id: VariantId) -> f64 {
        let searched = [id, self.catalog.family(id)[0]].map(|id| self.known[id.0].searched.as_ref());
        searched
            .into_iter()
            .flatten()
            .map(|it| it.front.least_energy())
            .fold(self.known[id.0].least_energy, f64::max)
    }

    pub(super) fn work(&self) -> u64 {
        let searches = self.known.iter().flat_map(|known| &known.searched);
        self.fastest.work + searches.map(|searched| searched.budget.work_done()).sum::<u64>()
    }

    /// The limit that a layer's search has met, if any.
    pub(super) fn stopped_by(&self) -> Option<Stop> {
        let searches = self.known.iter().flat_map(|known| &known.searched);
        searches.filter_map(|searched| searched.budget.stop()).chain(self.fastest.stopped_by()).max()
    }

    /// The choice among the known mappings that are fast enough, on the allowed arcs.
    pub(super) fn choice(&self, allowed: &[bool]) -> Choice {
        let menus = self.known.iter().map(|known| known.fast_enough().map(|it| it.point).collect()).collect();
        Choice::new(
            self.catalog.space,
            &self.usable_of(allowed),
            menus,
            Objective::Energy,
            Some(self.deadline),
        )
    }

    /// The choice among all known mappings, however slow.
    pub(super) fn whole_choice(&self) -> Choice {
        let menus =
            self.known.iter().map(|known| known.mappings.iter().map(|it| it.point).collect()).collect();
        let space = self.catalog.space;
        Choice::new(space, &space.real_arcs(), menus, Objective::Energy, Some(self.deadline))
    }

    fn costs(&self, multiplier: f64) -> Costs {
        let by_own_search =
            |known: &Known| known.searched.as_ref().map_or(0.0, |it| it.front.least_missing(multiplier));
        let own = self.known.iter().map(by_own_search).collect_vec();
        let missing = |(id, known): (usize, &Known)| {
            let least =
                Point { energy: known.least_energy, latency: self.fastest.lower_bound(VariantId(id)) };
            if least.latency > known.most_latency {
                return f64::INFINITY;
            }
            // With more room, a missing mapping is missing too, or no better than one that is known there.
            let inherited = self.larger(VariantId(id)).map_or(0.0, |larger| {
                let lost = self.known[larger.0].fast_enough().filter(|it| !known.covers(it.point));
                lost.map(|it| it.point.lagrangian(multiplier)).fold(own[larger.0], f64::min)
            });
            least.lagrangian(multiplier).max(own[id]).max(inherited)
        };
        Costs {
            known: self.known.iter().map(|known| known.least_cost(multiplier)).collect(),
            missing: self.known.iter().enumerate().map(missing).collect(),
        }
    }

    /// By arc, its cost with these costs of its layers; infinite if it is not usable or not allowed.
    fn weights(
        &self,
        multiplier: f64,
        allowed: Option<&[bool]>,
        cost: impl Fn(VariantId) -> f64,
    ) -> Vec<f64> {
        let weight = |(id, arc): (ArcId, &Arc)| {
            if !self.is_usable[id] || allowed.is_some_and(|allowed| !allowed[id]) {
                return f64::INFINITY;
            }
            let layers: f64 = arc.layers.iter().map(|&(id, runs)| runs as f64 * cost(id)).sum();
            arc.fixed.point.lagrangian(multiplier) + layers
        };
        self.catalog.space.arcs.iter().enumerate().map(weight).collect()
    }

    /// Lower bounds on the energy of the networks that meet the deadline: of all, and of those that have
    /// a missing mapping or an arc that is not allowed.
    pub(super) fn bounds(&self, multiplier: f64, allowed: &[bool]) -> [f64; 2] {
        let (space, costs) = (self.catalog.space, self.costs(multiplier));
        let through = space.paths.least_through(&self.weights(multiplier, None, |id| costs.least(id)));
        let (mut of_all, mut of_unknown) = (f64::INFINITY, f64::INFINITY);
        for ((arc, through), &is_allowed) in space.arcs.iter().zip(through).zip(allowed) {
            let surpluses = arc.layers.iter().map(|&(id, runs)| runs as f64 * costs.surplus(id));
            let surplus = if is_allowed { surpluses.fold(f64::INFINITY, f64::min) } else { 0.0 };
            of_all = of_all.min(through);
            of_unknown = of_unknown.min(through + surplus);
        }
        [of_all, of_unknown].map(|cost| cost - multiplier * self.deadline * (1.0 + tolerance::SUM_ROUNDING))
    }

    /// Searches the fronts that the round wants, until `budget` is spent. `is_skipped` leaves out variants.
    pub(super) fn search(
        &mut self,
        round: Round,
        allowed: &[bool],
        is_skipped: impl Fn(VariantId) -> bool,
        budget: &Budget,
    ) -> Result<(), Error> {
        let (space, multiplier) = (self.catalog.space, round.multiplier);
        let first_visit = |id| if is_skipped(VariantId(id)) { Visit::Searched } else { Visit::None };
        let mut visits = (0..self.known.len()).map(first_visit).collect_vec();
        while !budget.is_spent() {
            let costs = self.costs(multiplier);
            let best = space.paths.least(&self.weights(multiplier, Some(allowed), |id| costs.known[id.0]));
            let target =
                round.energy_to_beat.map_or(best, |energy| best.max(energy + multiplier * self.deadline));
            let weights = self.weights(multiplier, Some(allowed), |id| costs.least(id));

            // A mapping that costs its variant's cutoff or more is on no path below the target.
            let mut cutoffs = vec![f64::NEG_INFINITY; self.known.len()];
            for (arc, through) in space.arcs.iter().zip(space.paths.least_through(&weights)) {
                for &(id, runs) in arc.layers.iter().filter(|_| through.is_finite()) {
                    cutoffs[id.0] = cutoffs[id.0].max(costs.least(id) + (target - through) / runs as f64);
                }
            }
            let margin = if best.is_finite() { target - best } else { 0.0 };
            let is_wanted = |id: &VariantId| {
                let level = cutoffs[id.0].min(costs.known[id.0] + margin);
                let enough = level * (1.0 - round.relative_gap - tolerance::FRONT_LEVEL);
                visits[id.0] != Visit::Searched && costs.missing[id.0] < enough
            };
            // The path of least bound goes first, since what it finds lowers the cutoffs of the others.
            let path = space.paths.shortest(|arc| [weights[arc], 0.0]).unwrap_or_default();
            let mut wanted =
                space.layers_on(&path).map(|(id, _)| id).unique().filter(is_wanted).collect_vec();
            if wanted.is_empty() && round.energy_to_beat.is_some() {
                wanted = (0..self.known.len()).map(VariantId).filter(is_wanted).collect();
            }
            if wanted.is_empty() {
                break;
            }
            let (relative_gap, effort) = (round.relative_gap, round.effort);
            let query = FrontQuery { multiplier, margin, relative_gap, effort };
            self.advance(&wanted, query, &cutoffs, &mut visits, budget)?;
        }
        Ok(())
    }

    /// Gives each wanted variant the cheapest work that it has not had: its fastest mapping, the search
    /// of its family's largest room, the mappings found there, and last a search of its own.
    fn advance(
        &mut self,
        wanted: &[VariantId],
        query: FrontQuery,
        cutoffs: &[f64],
        visits: &mut [Visit],
        budget: &Budget,
    ) -> Result<(), Error> {
        let may_fuse = self.catalog.space.schedule.may_fuse();
        let batch =
            budget.with_time_cap(budget.time_left().mul_f64(if may_fuse { BATCH_SHARE } else { 1.0 }));
        let unmapped = wanted.iter().copied().filter(|&id| self.fastest.is_waiting(id)).collect_vec();
        if !unmapped.is_empty() {
            self.fastest.solve(&unmapped, &batch)?;
            self.add_fastest();
            return Ok(());
        }
        let mut searches = Vec::new();
        for &id in wanted {
            match self.larger(id) {
                Some(larger) if visits[larger.0] != Visit::Searched => searches.push(larger),
                Some(larger) if visits[id.0] == Visit::None => {
                    self.inherit(id, larger, query.multiplier, cutoffs[id.0]);
                    visits[id.0] = Visit::Inherited;
                }
                _ => searches.push(id),
            }
        }
        let with_cutoff = |id: VariantId| {
            let is_for_family = self.inherits && self.larger(id).is_none();
            let served = if is_for_family { self.catalog.family(id) } else { &[id] };
            (id, served.iter().map(|it| cutoffs[it.0]).fold(f64::NEG_INFINITY, f64::max))
        };
        let searches = searches.into_iter().unique().map(with_cutoff).collect_vec();
        searches.iter().for_each(|(id, _)| visits[id.0] = Visit::Searched);
        self.search_each(&searches, query, budget, &batch);
        Ok(())
    }

    /// Tries the mappings that were found with more room.
    fn inherit(&mut self, id: VariantId, larger: VariantId, multiplier: f64, cutoff: f64) {
        let problem = self.catalog.problem(id, Objective::Energy);
        let is_of_use =
            |it: &&Mapped| it.point.lagrangian(multiplier) <= cutoff && !self.known[id.0].covers(it.point);
        for Mapped { plan, .. } in self.known[larger.0].fast_enough().filter(is_of_use).cloned().collect_vec()
        {
            if let Ok(checked) = problem.check(&plan) {
                let point = Point { latency: checked.metrics.latency, energy: checked.metrics.energy };
                self.known[id.0].add(point, || Mapped { point, plan });
            }
        }
    }

    /// Searches variants in parallel, each up to its cutoff and in its share of `batch`.
    fn search_each(
        &mut self,
        searches: &[(VariantId, f64)],
        query: FrontQuery,
        round: &Budget,
        batch: &Budget,
    ) {
        let take = |&(id, _): &(VariantId, f64)| Mutex::new(std::mem::take(&mut self.known[id.0]));
        let taken = searches.iter().map(take).collect_vec();
        let (catalog, fastest, whole) = (self.catalog, &self.fastest, &self.budget);
        in_parallel(batch.threads(), searches.len(), |index| {
            let (id, cutoff) = searches[index];
            let known = &mut *taken[index].lock().unwrap_or_else(PoisonError::into_inner);
            let Some(first) = known.fast_enough().next().cloned() else { return };
            let long_share =
                if query.effort == u64::MAX { round.time_left().mul_f64(LONG_SHARE) } else { Duration::ZERO };
            let time = fair_share(batch, searches.len() - index).max(long_share);
            let mut searched = known.searched.take().unwrap_or_else(|| {
                let budget = whole.detached(whole.work_left()).with_threads(1);
                let costs = FrontPoint { energy: first.point.energy, latency: first.point.latency };
                let latencies = [fastest.lower_bound(id), known.most_latency];
                let problem = catalog.problem(id, Objective::Energy);
                Searched {
                    front: map::Front::new(&problem, latencies, (costs, (*first.plan).clone()), &budget),
                    budget,
                }
            });
            searched.near(query, cutoff, time);
            for (FrontPoint { energy, latency }, plan) in searched.front.plans() {
                let point = Point { latency, energy };
                known.add(point, || Mapped { point, plan: plan.clone().into() });
            }
            known.searched = Some(searched);
        });
        for (&(id, _), known) in searches.iter().zip(taken) {
            self.known[id.0] = known.into_inner().unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Searched {
    /// Asks for the mappings within the query's margin of the least cost, but none above the cutoff.
    fn near(&mut self, query: FrontQuery, cutoff: f64, time: Duration) {
        let budget = self.budget.with_time_cap(time);
        let least = |front: &map::Front| {
            let points =
                front.plans().map(|(point, _)| point).filter(|point| front.is_fast_enough(point.latency));
            points.map(|point| point.energy + query.multiplier * point.latency).fold(f64::INFINITY, f64::min)
        };
        // The margin counts from the least cost, so it is set anew whenever that falls.
        loop {
            let before = least(&self.front);
            let margin = query.margin.min(cutoff - before);
            self.front.near(FrontQuery { margin, ..query }, &budget);
            if margin == query.margin || least(&self.front) >= before || budget.is_spent() {
                return;
            }
        }
    }
}
