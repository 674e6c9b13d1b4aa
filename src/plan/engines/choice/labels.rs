//! The native search for a choice: dynamic programming over the undominated sums at each node.
//!
//! A *label* is the energy and latency of a part of a choice, from the source on. It is dropped if
//! another at the same place is no worse in both, if the fastest way on misses the deadline, or if its
//! Lagrangian bound at any of a few multipliers reaches the best plan. Where more than a *width* of
//! labels is left, those of greatest bound are dropped too, and that bound limits what the pass proves.

use itertools::Itertools;

use super::problem::{Choice, Picked};
use crate::budget::{Budget, Meter};
use crate::plan::engines::paths::SOURCE;
use crate::plan::outcome::Point;
use crate::tolerance::plan as tolerance;

/// The multipliers of the bounds, relative to the best one, which goes first as it drops most.
const FACTORS: [f64; 9] = [1.0, 0.95, 1.05, 0.8, 1.25, 0.5, 2.0, 0.0, 16.0];
/// A pass of the first width is a heuristic. The others follow until one drops nothing that matters.
const WIDTHS: [usize; 5] = [16, 256, 4096, 65_536, 1 << 20];
/// About 100 MiB of the labels' history.
const MOST_TRAILS: usize = 8_000_000;
/// Sums that count as one node of work.
const SUMS_PER_NODE: usize = 64;
const NONE: u32 = u32::MAX;

/// Lower bounds on what is still to come.
#[derive(Clone, Copy)]
struct Rest {
    latency: f64,
    lagrangian: [f64; FACTORS.len()],
}

/// How a label came about.
#[derive(Clone, Copy)]
struct Trail {
    parent: u32,
    link: u32,
    /// The point that its layer took, if the link has layers.
    point: u32,
}

#[derive(Clone, Copy)]
struct Label {
    sum: Point,
    bound: f64,
    trail: Trail,
}

struct Pass<'a> {
    choice: &'a Choice,
    multipliers: [f64; FACTORS.len()],
    cutoff: f64,
    width: usize,
    trails: Vec<Trail>,
    /// Of the labels that were dropped only for the width.
    least_dropped: f64,
}

/// Improves on `best` with one narrow pass, whatever the budget.
pub(in crate::plan::engines) fn improve(choice: &Choice, multiplier: f64, best: Picked) -> Picked {
    Pass::new(choice, multiplier, best.total.energy, WIDTHS[0])
        .run(None)
        .and_then(|(found, _)| found)
        .unwrap_or(best)
}

/// The best choice found, and a lower bound on the energy of all that meet the deadline.
pub(in crate::plan::engines) fn solve(
    choice: &Choice,
    multiplier: f64,
    mut best: Picked,
    budget: &Budget,
) -> (Picked, f64) {
    let (mut lower_bound, mut meter) = (choice.relaxed_bound(multiplier), budget.meter());
    for width in WIDTHS {
        let Some((found, bound)) =
            Pass::new(choice, multiplier, best.total.energy, width).run(Some(&mut meter))
        else {
            break;
        };
        best = found.unwrap_or(best);
        lower_bound = lower_bound.max(bound);
        if lower_bound >= best.total.energy * (1.0 - 2.0 * tolerance::CHOICE_GAP) {
            break;
        }
    }
    (best, lower_bound)
}

impl<'a> Pass<'a> {
    fn new(choice: &'a Choice, multiplier: f64, best_energy: f64, width: usize) -> Self {
        let multipliers = FACTORS.map(|factor| factor * multiplier);
        let cutoff = best_energy * (1.0 - tolerance::CHOICE_GAP);
        Self { choice, multipliers, cutoff, width, trails: Vec::new(), least_dropped: f64::INFINITY }
    }

    /// The best choice below the cutoff, and the bound that the pass proves. `None` if it was cut short.
    fn run(mut self, mut meter: Option<&mut Meter>) -> Option<(Option<Picked>, f64)> {
        let (choice, paths) = (self.choice, &self.choice.paths);
        let by_menu = self.rests(|measure| choice.least_by_menu(measure));
        let by_node = self.rests(|measure| paths.distances_to_sink(&choice.least_by_link(measure)));
        let mut arrived: Vec<Vec<Label>> = vec![Vec::new(); paths.node_count];
        let mut settled: Vec<Vec<(Point, u32)>> = vec![Vec::new(); paths.node_count];
        let mut links_left = vec![0; paths.node_count];
        paths.ends.iter().for_each(|&(from, _)| links_left[from] += 1);
        settled[SOURCE].push((Point::default(), NONE));

        for (id, (link, &(from, to))) in choice.links.iter().zip(&paths.ends).enumerate() {
            if !arrived[from].is_empty() {
                settled[from] = self.settle(std::mem::take(&mut arrived[from]));
            }
            let mut sums =
                settled[from].iter().map(|&(sum, trail)| (sum.plus(link.fixed, 1.0), trail)).collect_vec();
            // A link without layers takes one step, which adds nothing.
            let steps = link.layers.len().max(1);
            for step in 0..steps {
                let (points, runs) = match link.layers.get(step) {
                    Some(&(menu, runs)) => (&choice.menus[menu][..], runs),
                    None => (&[Point::default()][..], 0.0),
                };
                let work = (sums.len() * points.len()).div_ceil(SUMS_PER_NODE) as u64;
                if meter.as_mut().is_some_and(|meter| !meter.tick_by(work)) || self.trails.len() > MOST_TRAILS
                {
                    return None;
                }
                let later = link.layers.iter().skip(step + 1);
                let rest = later.fold(by_node[to], |rest, &(menu, runs)| rest.plus(by_menu[menu], runs));
                let mut labels = Vec::new();
                for (&(sum, parent), (position, &point)) in
                    sums.iter().cartesian_product(points.iter().enumerate())
                {
                    let point_taken = if link.layers.is_empty() { NONE } else { position as u32 };
                    let trail = Trail { parent, link: id as u32, point: point_taken };
                    labels.extend(self.label(sum.plus(point, runs), &rest, trail));
                    if labels.len() > 4 * self.width.max(1 << 16) {
                        self.thin(&mut labels);
                    }
                }
                if step + 1 == steps {
                    arrived[to].extend(labels);
                } else {
                    sums = self.settle(labels);
                }
            }
            links_left[from] -= 1;
            if links_left[from] == 0 {
                settled[from] = Vec::new();
            }
        }
        let ends = self.settle(std::mem::take(&mut arrived[paths.sink]));
        let best = ends.last().map(|&(_, trail)| self.trace(trail));
        let least = best.as_ref().map_or(self.cutoff, |best| best.total.energy);
        Some((best, least.min(self.least_dropped)))
    }

    /// `least` gives, for a linear measure, its least value for each of some things.
    fn rests(&self, least: impl Fn(&dyn Fn(Point) -> f64) -> Vec<f64>) -> Vec<Rest> {
        let lagrangians = self.multipliers.map(|multiplier| least(&|point| point.lagrangian(multiplier)));
        let rest =
            |(index, latency)| Rest { latency, lagrangian: std::array::from_fn(|k| lagrangians[k][index]) };
        least(&|point| point.latency).into_iter().enumerate().map(rest).collect()
    }

    /// `None` if the sum cannot lead to a choice in time and below the cutoff.
    fn label(&self, sum: Point, rest: &Rest, trail: Trail) -> Option<Label> {
        let mut bound = f64::NEG_INFINITY;
        for (&multiplier, least) in self.multipliers.iter().zip(rest.lagrangian) {
            bound = bound.max(sum.lagrangian(multiplier) + least - self.choice.deadline_energy(multiplier));
            if bound >= self.cutoff {
                return None;
            }
        }
        self.choice.is_in_time(sum.latency + rest.latency).then_some(Label { sum, bound, trail })
    }

    /// Leaves the undominated labels of least bound, by rising latency.
    fn thin(&mut self, labels: &mut Vec<Label>) {
        let by_latency = |a: &Label, b: &Label| {
            a.sum.latency.total_cmp(&b.sum.latency).then(a.sum.energy.total_cmp(&b.sum.energy))
        };
        labels.sort_unstable_by(by_latency);
        labels.dedup_by(|later, kept| later.sum.energy >= kept.sum.energy);
        if labels.len() > self.width {
            let (_, first_dropped, _) =
                labels.select_nth_unstable_by(self.width, |a, b| a.bound.total_cmp(&b.bound));
            self.least_dropped = self.least_dropped.min(first_dropped.bound);
            labels.truncate(self.width);
            labels.sort_unstable_by(by_latency);
        }
    }

    /// Thins the labels, and records how those that are left came about.
    fn settle(&mut self, mut labels: Vec<Label>) -> Vec<(Point, u32)> {
        self.thin(&mut labels);
        let first = self.trails.len() as u32;
        self.trails.extend(labels.iter().map(|label| label.trail));
        labels.into_iter().map(|label| label.sum).zip(first..).collect()
    }

    fn trace(&self, last: u32) -> Picked {
        let trail = |index: u32| self.trails.get(index as usize);
        let mut trails = std::iter::successors(trail(last), |it| trail(it.parent)).collect_vec();
        trails.reverse();
        let links = trails.iter().map(|trail| trail.link as usize).dedup().collect();
        let points =
            trails.iter().filter(|trail| trail.point != NONE).map(|trail| trail.point as usize).collect();
        self.choice.picked(links, points)
    }
}

impl Rest {
    fn plus(self, other: Self, runs: f64) -> Self {
        let lagrangian = std::array::from_fn(|k| self.lagrangian[k] + runs * other.lagrangian[k]);
        Self { latency: self.latency + runs * other.latency, lagrangian }
    }
}
