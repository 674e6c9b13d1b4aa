//! Plain enumeration: every set of groups with every choice of values to keep, each put to the model's
//! own rules, and every layer solved in each. It shares no bound and no path with the other engines.

use indexmap::IndexMap;
use itertools::Itertools;

use super::least::conflict;
use super::optima::bound_of;
use super::proposal::{self, Placed, Proposal};
use super::space::spans_from;
use crate::budget::{Budget, Meter};
use crate::driver::evidence::Evidence;
use crate::driver::layers::{Total, fair_share, solve_layers};
use crate::driver::run::Run;
use crate::map::{self, FrontPoint, Objective};
use crate::plan::check::as_cost;
use crate::plan::model::fusion::{Fused, Fusion};
use crate::plan::model::schedule::{Schedule, Value, ValueId};
use crate::plan::model::traffic::meets;
use crate::plan::model::variant::Variant;
use crate::plan::outcome::Point;
use crate::plan::problem::Network;
use crate::{Cost, Engine, Error, Outcome};

/// Advances the digits, the first fastest, and says whether they have not come round to all zeros.
fn count_on(digits: &mut [usize], radices: impl Iterator<Item = usize>) -> bool {
    for (digit, radix) in digits.iter_mut().zip(radices) {
        *digit = (*digit + 1) % radix;
        if *digit != 0 {
            return true;
        }
    }
    false
}

/// Visits every valid fusion, first the one that fuses nothing, and says whether it got to the end.
fn for_each_fusion(
    schedule: &Schedule,
    budget: &Budget,
    mut visit: impl FnMut(Fused, &mut Meter) -> Result<(), Error>,
) -> Result<bool, Error> {
    let groups =
        (0..schedule.kernels.len()).map(|start| spans_from(schedule, start)).filter(|spans| spans.len() > 1);
    let groups = groups.collect_vec();
    let readers = |(id, value): (usize, &Value)| (ValueId(id), value.near_readers().collect_vec());
    let stays = schedule
        .values
        .iter()
        .enumerate()
        .map(readers)
        .filter(|(_, readers)| !readers.is_empty())
        .collect_vec();
    // The digit 0 stands for a value that is not kept, and for a kernel that starts no group.
    let mut digits = vec![0; stays.len() + groups.len()];
    let own = budget.detached(budget.work_left());
    let mut meter = own.meter();
    loop {
        let (untils, spans) = digits.split_at(stays.len());
        let kept = stays.iter().zip(untils).filter(|(_, digit)| **digit > 0);
        let chosen = groups.iter().zip(spans).filter(|(_, digit)| **digit > 0);
        let fusion = Fusion {
            kept: kept.map(|((value, readers), digit)| (*value, readers[digit - 1])).collect(),
            groups: chosen.map(|(spans, &digit)| spans[digit].clone()).collect(),
        };
        if let Ok(fused) = fusion.apply(schedule) {
            visit(fused, &mut meter)?;
        }
        let radices = stays.iter().map(|(_, readers)| readers.len() + 1).chain(groups.iter().map(Vec::len));
        if !count_on(&mut digits, radices) {
            return Ok(true);
        }
        if !meter.tick() || budget.is_out_of_time() {
            return Ok(false);
        }
    }
}

fn problem_of(schedule: &Schedule, variant: &Variant) -> Result<map::Problem, Error> {
    Ok(variant.edit(&variant.unedited(schedule.network)?, &schedule.memories))
}

/// The layers' positions as they run.
fn running_order<'a>(schedule: &'a Schedule) -> impl Iterator<Item = usize> + 'a {
    schedule.kernels.iter().filter_map(|kernel| kernel.layer)
}

/// The best fusion so far, and a bound on all that were visited.
struct Best<T> {
    found: Option<(f64, Placed, T)>,
    lower_bound: f64,
}

impl<T> Best<T> {
    /// A fusion whose kept values are proved to have no offsets is not in the space, and bounds nothing.
    fn consider(
        &mut self,
        schedule: &Schedule,
        fused: Fused,
        [bound, cost]: [f64; 2],
        with: T,
    ) -> Result<(), Error> {
        if cost < self.found.as_ref().map_or(f64::INFINITY, |(best, ..)| *best) {
            match proposal::place_on_chip(schedule, fused)? {
                Ok(placed) => self.found = Some((cost, placed, with)),
                Err(unplaced) if unplaced.is_proved => return Ok(()),
                Err(_) => {}
            }
        }
        self.lower_bound = self.lower_bound.min(bound);
        Ok(())
    }
}

pub(super) fn solve(run: &Run<Network>, schedule: &Schedule, budget: &Budget) -> Result<Proposal, Error> {
    let objective = run.problem().objective();
    let mut solved = IndexMap::<Variant, Outcome<map::Problem>>::new();
    let mut best = Best { found: None, lower_bound: f64::INFINITY };
    let is_complete = for_each_fusion(schedule, budget, |fused, _| {
        let layers = schedule.kernels.iter().enumerate().filter_map(|(id, kernel)| Some((id, kernel.layer?)));
        let new = layers.map(|(kernel, position)| (kernel, &fused.layers[position].variant));
        let new =
            new.filter(|(_, variant)| !solved.contains_key(*variant)).unique_by(|(_, it)| *it).collect_vec();
        if !new.is_empty() {
            let named = |&(kernel, variant)| {
                Ok((schedule.kernel_name(kernel).into(), problem_of(schedule, variant)?))
            };
            let problems = new.iter().map(named).collect::<Result<_, Error>>()?;
            let outcomes = solve_layers(problems, Total::Sum, Engine::Exhaustive, budget)?.layers;
            solved.extend(new.into_iter().map(|(_, variant)| variant.clone()).zip(outcomes));
        }
        let layers = || fused.layers.iter().map(|layer| &solved[&layer.variant].summary);
        let bound = fused.total(objective, layers().map(bound_of));
        let cost =
            fused.total(objective, layers().map(|it| it.objective.map_or(f64::INFINITY, Cost::as_f64)));
        best.consider(schedule, fused, [bound, cost], ())
    })?;

    let placed = best.found.map_or_else(|| Placed::unfused(schedule), |(_, placed, ())| Ok(placed))?;
    let layers =
        running_order(schedule).map(|it| solved[&placed.fused.layers[it].variant].clone()).collect_vec();
    let summaries = || solved.values().map(|layer| &layer.summary);
    let start = if schedule.may_fuse() { Evidence::Enumeration } else { Evidence::Formula };
    let evidence = summaries().filter_map(Evidence::of_part).fold(start, Evidence::weakest);
    if !is_complete {
        run.note("there are too many ways to keep tensors on chip to enumerate within the limit");
    } else if best.lower_bound.is_infinite() {
        run.prove_infeasible(conflict(&layers), evidence);
    } else {
        run.raise_bound(as_cost(objective, best.lower_bound), evidence);
    }
    run.budget().spend(summaries().map(|layer| layer.work).sum());
    let stopped_by = summaries().filter_map(|layer| layer.stopped_by).max();
    Ok(Proposal { placed, layers, is_late: false, stopped_by })
}

/// The undominated sums of one point of each layer that meet the deadline, each with its points.
/// `None` if the meter ran out.
fn best_combination(
    fixed: Point,
    layers: impl Iterator<Item = (Vec<Point>, f64)>,
    deadline: f64,
    meter: &mut Meter,
) -> Option<Option<(Point, Vec<usize>)>> {
    let mut sums = vec![(fixed, Vec::new())];
    for (points, runs) in layers {
        let mut longer = Vec::new();
        for ((sum, picks), (position, &point)) in sums.iter().cartesian_product(points.iter().enumerate()) {
            meter.tick().then_some(())?;
            if meets(sum.plus(point, runs).latency, deadline) {
                longer.push((sum.plus(point, runs), [&picks[..], &[position]].concat()));
            }
        }
        longer.sort_by(|(a, _), (b, _)| a.latency.total_cmp(&b.latency).then(a.energy.total_cmp(&b.energy)));
        longer.dedup_by(|(later, _), (kept, _)| later.energy >= kept.energy);
        sums = longer;
    }
    Some(sums.pop())
}

/// Every combination of the layers' whole fronts. `None` if it finds none that meets the deadline.
pub(super) fn within_deadline(
    run: &Run<Network>,
    schedule: &Schedule,
    deadline: f64,
    budget: &Budget,
) -> Result<Option<Proposal>, Error> {
    let mut fronts = IndexMap::<Variant, Vec<(FrontPoint, map::Plan)>>::new();
    let (mut best, mut is_whole) = (Best { found: None, lower_bound: f64::INFINITY }, true);
    let is_complete = for_each_fusion(schedule, budget, |fused, meter| {
        let new = fused
            .layers
            .iter()
            .map(|it| &it.variant)
            .filter(|it| !fronts.contains_key(*it))
            .unique()
            .collect_vec();
        for (index, &variant) in new.iter().enumerate() {
            // One share is left for the combinations.
            let time = fair_share(&budget.with_threads(1), new.len() - index + 1);
            let own = budget.detached(budget.work_left()).with_time_cap(time).with_progress(None);
            let (plans, is_all) = map::whole_front(&problem_of(schedule, variant)?, &own)?;
            is_whole &= is_all;
            fronts.insert(variant.clone(), plans);
        }
        let [energy, latency] = [Objective::Energy, Objective::Latency]
            .map(|objective| fused.total(objective, std::iter::empty()));
        let points = |variant: &Variant| {
            fronts[variant].iter().map(|(it, _)| Point { latency: it.latency, energy: it.energy })
        };
        let layers = fused.layers.iter().map(|layer| (points(&layer.variant).collect(), layer.runs as f64));
        match best_combination(Point { latency, energy }, layers, deadline, meter) {
            Some(Some((total, picks))) => best.consider(schedule, fused, [total.energy; 2], picks)?,
            Some(None) => {}
            None => is_whole = false,
        }
        Ok(())
    })?;
    let Some((_, placed, picks)) = best.found else { return Ok(None) };
    if is_complete && is_whole {
        run.raise_bound(best.lower_bound, Evidence::Search);
    }
    let layer = |position: usize| {
        let variant = &placed.fused.layers[position].variant;
        let least_energy = if is_whole { fronts[variant][0].0.energy } else { 0.0 };
        let (plan, bound) = (&fronts[variant][picks[position]].1, (least_energy, Evidence::Search));
        proposal::checked_layer(problem_of(schedule, variant)?, Some(plan), bound, Engine::Search, budget)
    };
    let layers = running_order(schedule).map(layer).collect::<Result<_, _>>()?;
    Ok(Some(Proposal { placed, layers, is_late: false, stopped_by: None }))
}
