//! The data of a choice, and its Lagrangian relaxation.

use itertools::Itertools;

use crate::map::Objective;
use crate::plan::engines::paths::{ArcId, Paths};
use crate::plan::engines::space::Space;
use crate::plan::model::traffic::meets;
use crate::plan::outcome::Point;
use crate::tolerance::plan as tolerance;

/// Each step of the search for the best multiplier finds a new corner of the hull, and few are near it.
const MOST_SECANT_STEPS: usize = 100;
/// Corners of the hull that a result lists.
const MOST_CORNERS: usize = 64;

/// An arc of the choice.
#[derive(Clone, Debug)]
pub(in crate::plan::engines) struct Link {
    /// In the space.
    pub(super) arc: ArcId,
    pub(super) fixed: Point,
    /// Each layer's menu, and how often its point counts.
    pub(super) layers: Vec<(usize, f64)>,
}

pub(in crate::plan::engines) struct Choice {
    /// Its arcs are the links.
    pub(super) paths: Paths,
    pub(super) links: Vec<Link>,
    /// By variant, its points by rising latency and falling energy. Those that links name are not empty.
    pub(super) menus: Vec<Vec<Point>>,
    pub(super) deadline: Option<f64>,
}

/// A path with its points.
#[derive(Clone, Debug)]
pub(in crate::plan::engines) struct Picked {
    pub(super) links: Vec<usize>,
    /// For each layer as they run, a position in its menu.
    pub(in crate::plan::engines) points: Vec<usize>,
    pub(in crate::plan::engines) total: Point,
}

impl Choice {
    /// Without a deadline, `objective` takes the place of the energy, and latencies play no part.
    pub(in crate::plan::engines) fn new(
        space: &Space,
        allowed: &[bool],
        menus: Vec<Vec<Point>>,
        objective: Objective,
        deadline: Option<f64>,
    ) -> Self {
        let mut paths = Paths { ends: Vec::new(), ..space.paths };
        let mut links = Vec::new();
        for (id, arc) in space.arcs.iter().enumerate() {
            if allowed[id] && arc.layers.iter().all(|(variant, _)| !menus[variant.0].is_empty()) {
                let layers =
                    arc.layers.iter().map(|&(it, runs)| (it.0, space.variants[it.0].weight(runs, objective)));
                let fixed = Point { energy: arc.fixed.cost(objective), ..arc.fixed.point };
                links.push(Link { arc: id, fixed, layers: layers.collect() });
                paths.ends.push(space.paths.ends[id]);
            }
        }
        Self { paths, links, menus, deadline }
    }

    pub(in crate::plan::engines) fn set_deadline(&mut self, cycles: Option<f64>) {
        self.deadline = cycles;
    }

    pub(in crate::plan::engines) fn path_of(&self, picked: &Picked) -> Vec<ArcId> {
        picked.links.iter().map(|&link| self.links[link].arc).collect()
    }

    pub(super) fn is_in_time(&self, latency: f64) -> bool {
        self.deadline.is_none_or(|deadline| meets(latency, deadline))
    }

    pub(super) fn picked(&self, links: Vec<usize>, points: Vec<usize>) -> Picked {
        let fixed = links.iter().fold(Point::default(), |sum, &link| sum.plus(self.links[link].fixed, 1.0));
        let layers = links.iter().flat_map(|&link| &self.links[link].layers).zip(&points);
        let total =
            layers.fold(fixed, |sum, (&(menu, runs), &point)| sum.plus(self.menus[menu][point], runs));
        Picked { links, points, total }
    }

    /// By menu, the least measure of a point.
    pub(super) fn least_by_menu(&self, measure: impl Fn(Point) -> f64) -> Vec<f64> {
        let least =
            |menu: &Vec<Point>| menu.iter().map(|&point| measure(point)).fold(f64::INFINITY, f64::min);
        self.menus.iter().map(least).collect()
    }

    /// By link, its least value of a linear measure.
    pub(super) fn least_by_link(&self, measure: impl Fn(Point) -> f64 + Copy) -> Vec<f64> {
        let least = self.least_by_menu(measure);
        let layers = |link: &Link| link.layers.iter().map(|&(menu, runs)| runs * least[menu]).sum::<f64>();
        self.links.iter().map(|link| measure(link.fixed) + layers(link)).collect()
    }

    /// The choice with the least first measure, and among those the least second. Both are linear.
    fn best_by(&self, measures: impl Fn(Point) -> [f64; 2]) -> Option<Picked> {
        let best_point = |menu: &Vec<Point>| {
            let rank = |point: &&Point| measures(**point);
            let position =
                menu.iter().position_min_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("costs are finite"));
            position.unwrap_or(0)
        };
        let best = self.menus.iter().map(best_point).collect_vec();
        let total = |link: &Link| {
            let add = |sum: Point, &(menu, runs): &(usize, f64)| sum.plus(self.menus[menu][best[menu]], runs);
            link.layers.iter().fold(link.fixed, add)
        };
        let links = self.paths.shortest(|link| measures(total(&self.links[link])))?;
        let points =
            links.iter().flat_map(|&link| &self.links[link].layers).map(|&(menu, _)| best[menu]).collect();
        Some(self.picked(links, points))
    }

    fn ends(&self) -> Option<[Picked; 2]> {
        let fastest = self.best_by(|point| [point.latency, point.energy])?;
        Some([fastest, self.best_by(|point| [point.energy, point.latency])?])
    }

    /// The corner of the hull between two others, if there is one, and the slope between those.
    fn corner_between(&self, fast: Point, frugal: Point) -> (Option<Picked>, f64) {
        let slope = ((fast.energy - frugal.energy) / (frugal.latency - fast.latency)).max(0.0);
        if !slope.is_finite() {
            return (None, 0.0);
        }
        let on_line = fast.lagrangian(slope) * (1.0 - tolerance::SUM_ROUNDING);
        let best = self.best_by(|point| [point.lagrangian(slope), point.latency]);
        (best.filter(|best| best.total.lagrangian(slope) < on_line), slope)
    }

    /// The multiplier of the greatest [`Self::relaxed_bound`], and the last corner of the hull that meets
    /// the deadline. `None` if no choice meets it.
    pub(in crate::plan::engines) fn best_multiplier(&self) -> Option<(f64, Picked)> {
        let [mut in_time, mut late] =
            self.ends().filter(|[fastest, _]| self.is_in_time(fastest.total.latency))?;
        if self.is_in_time(late.total.latency) {
            return Some((0.0, late));
        }
        let mut multiplier = 0.0;
        for _ in 0..MOST_SECANT_STEPS {
            let corner;
            (corner, multiplier) = self.corner_between(in_time.total, late.total);
            match corner {
                Some(corner) if self.is_in_time(corner.total.latency) => in_time = corner,
                Some(corner) => late = corner,
                None => break,
            }
        }
        Some((multiplier, in_time))
    }

    /// The deadline's cycles as an energy, with room for the rounding of the sum that it is taken from.
    pub(super) fn deadline_energy(&self, multiplier: f64) -> f64 {
        multiplier * self.deadline.unwrap_or(0.0) * (1.0 + tolerance::SUM_ROUNDING)
    }

    /// No choice that meets the deadline takes less energy, whatever the multiplier.
    pub(in crate::plan::engines) fn relaxed_bound(&self, multiplier: f64) -> f64 {
        self.paths.least(&self.least_by_link(|point| point.lagrangian(multiplier)))
            - self.deadline_energy(multiplier)
    }

    /// Corners of the convex hull of all choices, from the fastest to the most frugal.
    pub(in crate::plan::engines) fn corners(&self) -> Vec<Point> {
        let mut corners = self.ends().into_iter().flatten().map(|end| end.total).dedup().collect_vec();
        let mut open: std::collections::VecDeque<_> = corners.iter().copied().tuple_windows().collect();
        while let Some((fast, frugal)) = open.pop_front().filter(|_| corners.len() < MOST_CORNERS) {
            if let (Some(Picked { total, .. }), _) = self.corner_between(fast, frugal) {
                corners.push(total);
                open.extend([(fast, total), (total, frugal)]);
            }
        }
        corners.sort_by(|a, b| a.latency.total_cmp(&b.latency));
        corners
    }
}
