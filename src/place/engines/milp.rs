//! The integer model of one arena, in units of the greatest common divisor of all byte counts.
//!
//! With L a lower bound, U a known peak, and for each piece p its offset x_p and extent low_p..high_p:
//!
//! ```text
//! minimise H,  L <= H <= U,  x + size <= H,  x = alignment * k
//! for pieces p, q that are live together, z_pq = 1 - z_qp says that p is below q:
//!     x_p + high_p <= x_q + low_q + U z_qp
//! for each section and each p in it, summing over its other pieces q (the clique rows):
//!     x_p + low_p >= sum bytes_q z_qp          x_p + high_p + sum bytes_q z_pq <= H
//! ```
//!
//! Only the z are taken from HiGHS. The offsets are rebuilt from them in integers. Where the numbers
//! are too large for HiGHS's bound to count, the exact search confirms it.

use std::collections::BTreeMap;

use super::answer::Answer;
use super::arena::Arena;
use super::exact::ExactSearch;
use super::precedences::{Precedence, Precedences, Propagation};
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::milp::{Column, Model, Settings, Solution};
use crate::place::bound;
use crate::place::engines::arena;
use crate::place::engines::greedy;
use crate::place::model::instance::{Instance, Packing, Piece};
use crate::place::problem::{Buffer, Problem};
use crate::tolerance::place as tolerance;
use crate::{Error, Options};

/// HiGHS's bound counts only up to this peak, in units. `docs/design/place.md` has the experiment.
const MOST_TRUSTED_UNITS: u64 = 4096;
/// HiGHS's share of the budget where the exact search must follow it.
const UNTRUSTED_SHARE: f64 = 0.8;
/// Far above what rebuilding offsets takes, unless huge alignments with no common factor meet in a cycle.
const DECODING_WORK: u64 = 200_000;
/// Of so many components that already meet the bound, HiGHS is not asked about more.
const MOST_CONFIRMED_COMPONENTS: usize = 20;

pub(crate) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let buffers = &run.problem().buffers;
    let start = |component: &Instance, goal, budget: &Budget| greedy::best(component, buffers, goal, budget);
    arena::solve(run, start, |arena| {
        let mut components: Vec<usize> = (0..arena.components().len()).collect();
        components.sort_by_key(|&component| std::cmp::Reverse(arena.packing(component).peak));
        for (done, component) in components.into_iter().enumerate() {
            let is_good_enough =
                arena.packing(component).peak <= arena.goal() && done >= MOST_CONFIRMED_COMPONENTS;
            if is_good_enough || run.is_infeasible() || arena.budget().is_spent() {
                break;
            }
            if run.unless_beyond_highs(solve(arena, component, buffers))?.is_none() {
                break;
            }
        }
        Ok(())
    })
}

/// Minimises a component's peak, but no further than to the goal.
fn solve(arena: &mut Arena, component: usize, buffers: &[Buffer]) -> Result<(), Error> {
    let (instance, start) = (&arena.components()[component], arena.packing(component));
    let encoding = Encoding::new(instance, buffers, start.peak)?;
    let is_trusted = start.peak / encoding.unit <= MOST_TRUSTED_UNITS;
    let settings = Settings {
        start: Some(encoding.encode(start)),
        target: Some((arena.goal() / encoding.unit) as f64 + 0.5),
        tolerance: tolerance::PLACE_FEASIBILITY,
        is_trusted,
        ..Settings::default()
    };
    let highs_budget = arena.budget().part(if is_trusted { 1.0 } else { UNTRUSTED_SHARE });
    let answer = encoding.model.solve(&settings, &highs_budget)?;
    if let Some(packing) = answer.solution.as_ref().and_then(|found| encoding.decode(found)) {
        arena.improve(component, packing);
    }
    let claimed = answer.whole_bound().map_or(0, |units| units.saturating_mul(encoding.unit));
    if let Some(evidence) = Evidence::of_highs(&answer) {
        arena.raise_bound(instance, claimed, evidence);
    }
    // Where HiGHS has finished, it holds its orders to be the best, though rounding may have left its
    // bound under the peak that they give in integers.
    confirm(arena, component, if highs_budget.is_spent() { claimed } else { u64::MAX });
    Ok(())
}

/// Has the exact search prove a bound that HiGHS claims, or the lower one that is true.
fn confirm(arena: &mut Arena, component: usize, claimed: u64) {
    let instance = &arena.components()[component];
    let mut search = None;
    loop {
        let bound = claimed.min(arena.packing(component).peak);
        if bound <= arena.goal() {
            return;
        }
        let capacity = arena.capacity().unwrap_or(bound - 1);
        search = search.or_else(|| ExactSearch::of(instance, capacity, 0, arena.budget()));
        let Some(search) = &mut search else { return };
        search.set_capacity(capacity);
        match search.run(arena.budget()) {
            Answer::Fits(packing) => arena.improve(component, packing),
            Answer::Refuted(core) => {
                return arena.raise_bound(&instance.subset(core), capacity + 1, Evidence::Search);
            }
            Answer::Exhausted | Answer::Paused => return,
        }
    }
}

/// The model of the whole problem, with the objective in bytes.
pub(crate) fn whole_model(problem: &Problem, budget: &Budget) -> Result<Model, Error> {
    let instance = Instance::of_all(&problem.buffers);
    require_size(&instance)?;
    let bound = bound::formula(&problem.buffers, &instance).map_or(0, |bottleneck| bottleneck.bytes);
    let components = instance.clone().into_components();
    let peaks =
        components.iter().map(|component| greedy::best(component, &problem.buffers, bound, budget).peak);
    let peak = peaks.fold(bound, u64::max);
    let Encoding { mut model, unit, peak: units, .. } = Encoding::new(&instance, &problem.buffers, peak)?;
    let most = peak.min(problem.capacity.unwrap_or(u64::MAX));
    let bytes = model.continuous("peak_bytes", bound.min(most) as f64, most as f64);
    model.at_least("peak_in_bytes", [(bytes, 1.0), (units, -(unit as f64))], 0.0);
    model.set_cost(units, 0.0);
    model.set_cost(bytes, 1.0);
    Ok(model)
}

/// The clique rows have two coefficients for each ordered pair of each section.
fn require_size(instance: &Instance) -> Result<(), Error> {
    let counts = instance.totals(|_, _| 1).into_iter().map(u128::from);
    Model::require_size(counts.map(|count| 2 * count * (count + 2)).sum())
}

/// A piece with its item.
type Part = (usize, Piece);

struct Encoding<'a> {
    instance: &'a Instance,
    model: Model,
    unit: u64,
    peak: Column,
    offsets: Vec<Column>,
    /// Of the aligned items, with their alignments.
    multiples: Vec<(usize, Column, u64)>,
    parts: Vec<Part>,
    /// For two parts in the order of `parts`, whether the first is below the second.
    below: BTreeMap<(usize, usize), Column>,
}

impl<'a> Encoding<'a> {
    fn new(instance: &'a Instance, buffers: &[Buffer], known_peak: u64) -> Result<Self, Error> {
        require_size(instance)?;
        let (mut model, unit) = (Model::new(), instance.unit());
        let units = |bytes: u64| (bytes / unit) as f64;
        let name = |item: usize| &buffers[instance.items[item].buffer].id;
        let peak = model.integer("peak", units(bound::least_peak(instance)), units(known_peak));
        model.set_cost(peak, 1.0);
        let (mut offsets, mut multiples, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for (index, item) in instance.items.iter().enumerate() {
            let (least, most) = item.pin.map_or((0, known_peak - item.size), |pin| (pin, pin));
            let offset = model.continuous(format_args!("offset_{}", name(index)), units(least), units(most));
            model.at_most(
                format_args!("top_{}", name(index)),
                [(offset, 1.0), (peak, -1.0)],
                -units(item.size),
            );
            if item.alignment > unit {
                let most = (most / item.alignment) as f64;
                let multiple = model.integer(format_args!("multiple_{}", name(index)), 0.0, most);
                let terms = [(offset, 1.0), (multiple, -units(item.alignment))];
                model.equal(format_args!("align_{}", name(index)), terms, 0.0);
                multiples.push((index, multiple, item.alignment));
            }
            offsets.push(offset);
            parts.extend(instance.pieces_of(index).iter().map(|&piece| (index, piece)));
        }
        let mut sections = vec![Vec::new(); instance.section_count()];
        for (index, (_, piece)) in parts.iter().enumerate() {
            sections[piece.sections()].iter_mut().for_each(|section| section.push(index));
        }
        let mut encoding =
            Self { instance, model, unit, peak, offsets, multiples, parts, below: BTreeMap::new() };
        for (section, moment) in sections.iter().zip(&instance.moments) {
            for (position, &one) in section.iter().enumerate() {
                for &other in &section[position + 1..] {
                    encoding.separate(one, other, units(known_peak), buffers);
                }
            }
            section.iter().for_each(|&part| encoding.add_clique_rows(part, section, *moment, buffers));
            encoding.model.check_size()?;
        }
        Ok(encoding)
    }

    fn name<'b>(&self, part: usize, buffers: &'b [Buffer]) -> &'b str {
        &buffers[self.instance.items[self.parts[part].0].buffer].id
    }

    fn units(&self, bytes: u64) -> f64 {
        (bytes / self.unit) as f64
    }

    fn separate(&mut self, one: usize, other: usize, big: f64, buffers: &[Buffer]) {
        if self.below.contains_key(&(one, other)) {
            return;
        }
        let (p_name, q_name) = (self.name(one, buffers), self.name(other, buffers));
        let z = self.model.binary(format_args!("{p_name}_below_{q_name}"));
        self.below.insert((one, other), z);
        let ((p_item, p), (q_item, q)) = (self.parts[one], self.parts[other]);
        let (x_p, x_q) = (self.offsets[p_item], self.offsets[q_item]);
        let limit = big + self.units(q.low) - self.units(p.high);
        self.model.at_most(
            format_args!("{p_name}_under_{q_name}"),
            [(x_p, 1.0), (x_q, -1.0), (z, big)],
            limit,
        );
        let limit = self.units(p.low) - self.units(q.high);
        self.model.at_most(
            format_args!("{q_name}_under_{p_name}"),
            [(x_q, 1.0), (x_p, -1.0), (z, -big)],
            limit,
        );
    }

    fn add_clique_rows(&mut self, part: usize, section: &[usize], moment: i64, buffers: &[Buffer]) {
        // The bytes above the part are `fixed` plus the terms; those below it are the rest.
        let (mut terms, mut fixed, mut total) = (Vec::new(), 0.0, 0.0);
        for &other in section.iter().filter(|&&other| other != part) {
            let bytes = self.units(self.parts[other].1.bytes());
            terms.push((
                self.below[&(part.min(other), part.max(other))],
                if part < other { bytes } else { -bytes },
            ));
            fixed += if part < other { 0.0 } else { bytes };
            total += bytes;
        }
        let ((item, piece), name) = (self.parts[part], self.name(part, buffers));
        terms.push((self.offsets[item], 1.0));
        let least = total - fixed - self.units(piece.low);
        self.model.at_least(format_args!("room_below_{name}_at_{moment}"), terms.iter().copied(), least);
        terms.push((self.peak, -1.0));
        let most = -fixed - self.units(piece.high);
        self.model.at_most(format_args!("room_above_{name}_at_{moment}"), terms, most);
    }

    fn encode(&self, packing: &Packing) -> Solution {
        let mut start = Solution::zeros(&self.model);
        start[self.peak] = self.units(packing.peak);
        for (&column, &offset) in self.offsets.iter().zip(&packing.offsets) {
            start[column] = self.units(offset);
        }
        for &(item, column, alignment) in &self.multiples {
            start[column] = (packing.offsets[item] / alignment) as f64;
        }
        let bottom = |part: usize| packing.offsets[self.parts[part].0] + self.parts[part].1.low;
        for (&(one, other), &column) in &self.below {
            start[column] = f64::from(bottom(one) < bottom(other));
        }
        start
    }

    /// The lowest offsets that keep the solution's orders. `None` if rounding has made them contradict
    /// each other or a pin.
    fn decode(&self, solution: &Solution) -> Option<Packing> {
        let mut orders = Vec::new();
        for (&(one, other), &z) in &self.below {
            let (one, other) = (self.parts[one], self.parts[other]);
            orders.push(if solution.is_set(z) {
                Precedence::new(one, other)
            } else {
                Precedence::new(other, one)
            });
        }
        // From the bottom up, an offset seldom has to rise twice.
        let offset = |order: &Precedence| solution[self.offsets[order.lower]];
        orders.sort_by(|one, other| offset(one).total_cmp(&offset(other)));
        // HiGHS may have used up the budget, and its plan is still due.
        let own_budget = Budget::new(&Options::default().with_work_limit(DECODING_WORK));
        let (mut precedences, mut meter) = (Precedences::new(self.instance, u64::MAX)?, own_budget.meter());
        for order in orders {
            if precedences.add(order, &mut meter) != Propagation::Consistent {
                return None;
            }
        }
        Some(self.instance.packing(precedences.lowest))
    }
}
