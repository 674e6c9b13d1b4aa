//! The integer model of a choice. `x[a]` takes the arc `a`, and `n[v, q]` counts the layers of variant
//! `v` that take point `q`:
//!
//! ```text
//! minimise   Σ energy[a] · x[a] + Σ energy[v, q] · n[v, q]
//! such that  the x are a path from the source to the sink
//!            Σ_q n[v, q] = Σ_a (the layers of variant v on a) · x[a]     for each variant
//!            Σ latency[a] · x[a] + Σ latency[v, q] · n[v, q] ≤ deadline
//! ```
//!
//! The least energy and the least latency of any path are taken out as constants, so that each
//! coefficient is only what its column adds to them.

use indexmap::IndexMap;
use itertools::Itertools;

use super::problem::{Choice, Picked};
use crate::Error;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::milp::{Column, Model, Settings, Solution, Verdict};
use crate::plan::engines::paths::SOURCE;
use crate::plan::outcome::Point;
use crate::tolerance::plan as tolerance;

/// The first plan's energy in the units that HiGHS sees, whose tolerances are absolute.
const SCALED_ENERGY: f64 = 1e7;
/// HiGHS's word holds while the deadline leaves at most this many cycles beyond the fastest path. See
/// the experiment in `docs/design/plan.md`.
pub(super) const MOST_TRUSTED_CYCLES: f64 = 1e6;

pub(in crate::plan::engines) const DEADLINE_ROW: &str = "deadline";

/// What HiGHS found.
pub(in crate::plan::engines) struct Answer {
    /// It meets the deadline.
    pub(in crate::plan::engines) picked: Option<Picked>,
    /// Only where HiGHS is trusted.
    pub(in crate::plan::engines) bound: Option<(f64, Evidence)>,
    pub(in crate::plan::engines) is_closed: bool,
}

/// Layers that have the same menu and the same number of runs, as bits.
type Kind = (usize, u64);

struct Built {
    model: Model,
    /// By link, unless it is left out.
    links: Vec<Option<Column>>,
    /// By kind, the points that the model holds.
    points: IndexMap<Kind, Vec<(usize, Column)>>,
    spare_cycles: f64,
}

/// Which columns the model holds.
struct Filter {
    links: Vec<bool>,
    /// By menu, the least Lagrangian cost.
    least: Vec<f64>,
    multiplier: f64,
    /// By how much a choice's Lagrangian cost may be above the least.
    gap: f64,
}

impl Filter {
    /// A choice whose Lagrangian bound is above `energy` is of no use.
    fn new(choice: &Choice, multiplier: f64, energy: f64) -> Self {
        let measure = |point: Point| point.lagrangian(multiplier);
        let weights = choice.least_by_link(measure);
        let greatest = (energy + choice.deadline_energy(multiplier)) * (1.0 + tolerance::CHOICE_GAP);
        let through = choice.paths.least_through(&weights);
        let links = through.into_iter().map(|cost| cost.is_finite() && cost <= greatest).collect();
        Self {
            links,
            least: choice.least_by_menu(measure),
            multiplier,
            gap: greatest - choice.paths.least(&weights),
        }
    }

    fn holds(&self, menu: usize, runs: f64, point: Point) -> bool {
        runs * (point.lagrangian(self.multiplier) - self.least[menu]) <= self.gap
    }
}

fn build(choice: &Choice, filter: &Filter, scale: f64, deadline_row: &str) -> Result<Built, Error> {
    let (paths, mut model) = (&choice.paths, Model::new());
    // By link, what it adds to the least measure of a path from its start, and that least at the source.
    let excesses = |measure: fn(Point) -> f64| {
        let weights = choice.least_by_link(measure);
        let to_sink = paths.distances_to_sink(&weights);
        let excess =
            |(weight, &(from, to)): (&f64, &(usize, usize))| (weight + to_sink[to] - to_sink[from]).max(0.0);
        (weights.iter().zip(&paths.ends).map(excess).collect_vec(), to_sink[SOURCE])
    };
    let (energies, least_energy) = excesses(|point| point.energy);
    let (delays, least_latency) = excesses(|point| point.latency);
    model.add_constant(least_energy * scale);

    let mut flows = IndexMap::<usize, Vec<(Column, f64)>>::new();
    let mut demands = IndexMap::<Kind, Vec<(Column, f64)>>::new();
    let (mut links, mut delay_terms) = (vec![None; choice.links.len()], Vec::new());
    for (id, link) in choice.links.iter().enumerate().filter(|&(id, _)| filter.links[id]) {
        let column = model.binary(format_args!("arc_{}", link.arc));
        model.set_cost(column, energies[id] * scale);
        delay_terms.push((column, delays[id]));
        let (from, to) = paths.ends[id];
        flows.entry(from).or_default().push((column, 1.0));
        flows.entry(to).or_default().push((column, -1.0));
        for &(menu, runs) in &link.layers {
            demands.entry((menu, runs.to_bits())).or_default().push((column, -1.0));
        }
        links[id] = Some(column);
        model.check_size()?;
    }
    for (node, terms) in flows.into_iter().filter(|&(node, _)| node != paths.sink) {
        model.equal(format_args!("node_{node}"), terms, if node == SOURCE { 1.0 } else { 0.0 });
    }

    let mut points = IndexMap::new();
    for ((menu, runs_bits), demand) in demands {
        let (own, runs) = (&choice.menus[menu], f64::from_bits(runs_bits));
        let (fastest, frugal) = (own[0], own[own.len() - 1]);
        let mut columns = Vec::new();
        for (position, point) in own.iter().enumerate().filter(|&(_, &point)| filter.holds(menu, runs, point))
        {
            let column =
                model.integer(format_args!("layer_{menu}_point_{position}"), 0.0, demand.len() as f64);
            model.set_cost(column, runs * (point.energy - frugal.energy) * scale);
            delay_terms.push((column, runs * (point.latency - fastest.latency)));
            columns.push((position, column));
        }
        let supply = columns.iter().map(|&(_, column)| (column, 1.0));
        model.equal(format_args!("layer_{menu}"), supply.chain(demand), 0.0);
        points.insert((menu, runs_bits), columns);
        model.check_size()?;
    }

    let mut spare_cycles = 0.0;
    if let Some(deadline) = choice.deadline {
        // A deadline far beyond the slowest choice would be too large a number for HiGHS.
        let slowest = -paths.least(&choice.least_by_link(|point| -point.latency));
        spare_cycles = deadline.min(slowest) * (1.0 + tolerance::SUM_ROUNDING) - least_latency;
        delay_terms.retain(|&(_, delay)| delay >= tolerance::LEAST_CYCLES);
        model.at_most(deadline_row, delay_terms, spare_cycles);
    }
    Ok(Built { model, links, points, spare_cycles })
}

/// With every arc and point, and energy in the hardware file's unit. There must be a path.
pub(in crate::plan::engines) fn integer_model(choice: &Choice, deadline_row: &str) -> Result<Model, Error> {
    Ok(build(choice, &Filter::new(choice, 0.0, f64::INFINITY), 1.0, deadline_row)?.model)
}

/// `start` is a multiplier and a choice that meets the deadline. Without one, no column is left out.
pub(in crate::plan::engines) fn solve(
    choice: &Choice,
    start: Option<(f64, &Picked)>,
    budget: &Budget,
) -> Result<Answer, Error> {
    solve_trusting(choice, start, MOST_TRUSTED_CYCLES, budget)
}

pub(super) fn solve_trusting(
    choice: &Choice,
    start: Option<(f64, &Picked)>,
    most_trusted_cycles: f64,
    budget: &Budget,
) -> Result<Answer, Error> {
    let energy = start.map_or_else(|| choice.relaxed_bound(0.0), |(_, picked)| picked.total.energy);
    if energy.is_infinite() {
        return Ok(Answer { picked: None, bound: None, is_closed: false });
    }
    let scale = if energy > 0.0 { SCALED_ENERGY / energy } else { 1.0 };
    let filter = match start {
        Some((multiplier, _)) => Filter::new(choice, multiplier, energy),
        None => Filter::new(choice, 0.0, f64::INFINITY),
    };
    let built = build(choice, &filter, scale, DEADLINE_ROW)?;
    let gap = SCALED_ENERGY * tolerance::CHOICE_GAP;
    let settings = Settings {
        start: start.map(|(_, picked)| built.encode(choice, picked)),
        absolute_gap: gap,
        tolerance: tolerance::HIGHS_INTEGRALITY,
        is_trusted: built.spare_cycles <= most_trusted_cycles,
        ..Settings::default()
    };
    let answer = built.model.solve(&settings, budget)?;
    let picked = answer.solution.as_ref().and_then(|solution| built.decode(choice, solution));
    // HiGHS may prune within the gap that it was allowed, and then report its solution as the bound.
    let bound = answer.bound().map(|bound| ((bound - gap) / scale).max(0.0));
    Ok(Answer {
        picked: picked.filter(|picked| choice.is_in_time(picked.total.latency)),
        bound: bound.zip(Evidence::of_highs(&answer)),
        is_closed: answer.verdict == Verdict::Solved,
    })
}

impl Built {
    fn encode(&self, choice: &Choice, picked: &Picked) -> Solution {
        let mut solution = Solution::zeros(&self.model);
        picked.links.iter().filter_map(|&link| self.links[link]).for_each(|column| solution[column] = 1.0);
        let layers = picked.links.iter().flat_map(|&link| &choice.links[link].layers);
        for (&(menu, runs), &point) in layers.zip(&picked.points) {
            let columns = self.points.get(&(menu, runs.to_bits())).into_iter().flatten();
            columns
                .filter(|(position, _)| *position == point)
                .for_each(|&(_, column)| solution[column] += 1.0);
        }
        solution
    }

    /// `None` if the rounded columns are no path with a point for each layer.
    fn decode(&self, choice: &Choice, solution: &Solution) -> Option<Picked> {
        let links =
            self.links.iter().positions(|column| column.is_some_and(|it| solution.is_set(it))).collect_vec();
        let follow = |node, &link: &usize| {
            let (from, to) = choice.paths.ends[link];
            (from == node).then_some(to)
        };
        links.iter().try_fold(SOURCE, follow).filter(|&end| end == choice.paths.sink)?;
        let taken = |columns: &Vec<(usize, Column)>| {
            let copies = |&(point, column): &(usize, Column)| {
                std::iter::repeat_n(point, solution[column].round() as usize)
            };
            columns.iter().flat_map(copies).collect_vec()
        };
        let mut left: IndexMap<Kind, _> =
            self.points.iter().map(|(&kind, columns)| (kind, taken(columns))).collect();
        let layers = links.iter().flat_map(|&link| &choice.links[link].layers);
        let points =
            layers.map(|&(menu, runs)| left[&(menu, runs.to_bits())].pop()).collect::<Option<_>>()?;
        Some(choice.picked(links, points))
    }
}
