//! The lower convex hull of a network's energy against its latency.

use itertools::Itertools;

use super::{Menu, Picks, Point, fastest, meets, total};

/// One layer moves to the next corner of its own hull.
struct Step {
    menu: usize,
    copy: usize,
    from: usize,
    to: usize,
    added_latency: f64,
    saved_energy: f64,
}

pub(crate) struct Hull<'a> {
    menus: &'a [Menu],
    /// The most energy saved per cycle first.
    steps: Vec<Step>,
}

/// The steps that fit a deadline, and what the first that does not fit proves.
pub(super) struct Walk {
    pub(super) picks: Picks,
    /// The optimum if a layer could mix two points.
    pub(super) least_energy: f64,
    /// What one more cycle is worth at that optimum.
    pub(super) energy_per_cycle: f64,
}

fn saving_rate(from: Point, to: Point) -> f64 {
    (from.energy - to.energy) / (to.latency - from.latency)
}

fn corners(points: &[Point]) -> Vec<usize> {
    let mut corners: Vec<usize> = Vec::new();
    for (next, &point) in points.iter().enumerate() {
        while let [.., before, last] = corners[..]
            && saving_rate(points[before], points[last]) <= saving_rate(points[last], point)
        {
            corners.pop();
        }
        corners.push(next);
    }
    corners
}

impl Step {
    fn rate(&self) -> f64 {
        self.saved_energy / self.added_latency
    }
}

impl<'a> Hull<'a> {
    pub(crate) fn new(menus: &'a [Menu]) -> Self {
        let mut steps = Vec::new();
        for (menu, Menu { points, copies, .. }) in menus.iter().enumerate() {
            for (from, to) in corners(points).into_iter().tuple_windows() {
                let added_latency = points[to].latency - points[from].latency;
                let saved_energy = points[from].energy - points[to].energy;
                steps.extend((0..*copies).map(|copy| Step {
                    menu,
                    copy,
                    from,
                    to,
                    added_latency,
                    saved_energy,
                }));
            }
        }
        steps.sort_by(|a, b| b.rate().total_cmp(&a.rate()));
        Self { menus, steps }
    }

    /// From the fastest choice to the most frugal. Each corner is the total of some choice.
    pub(crate) fn corners(&self) -> Vec<Point> {
        let mut corners = vec![total(self.menus, &fastest(self.menus))];
        for equal_steps in self.steps.chunk_by(|a, b| a.rate() == b.rate()) {
            let take = |at: Point, step: &Step| Point {
                latency: at.latency + step.added_latency,
                energy: at.energy - step.saved_energy,
            };
            corners.push(equal_steps.iter().fold(corners[corners.len() - 1], take));
        }
        corners
    }

    /// What one more cycle is worth at the deadline, and the least energy if layers could mix points.
    pub(crate) fn price(&self, deadline: f64) -> Option<(f64, f64)> {
        self.walk(deadline).map(|walk| (walk.energy_per_cycle, walk.least_energy))
    }

    pub(super) fn walk(&self, deadline: f64) -> Option<Walk> {
        let mut picks = fastest(self.menus);
        let mut latency = Some(total(self.menus, &picks).latency).filter(|&least| meets(least, deadline))?;
        let mut first_misfit = None;
        for step in &self.steps {
            let pick = &mut picks[step.menu][step.copy];
            if *pick == step.from && meets(latency + step.added_latency, deadline) {
                (*pick, latency) = (step.to, latency + step.added_latency);
            } else {
                first_misfit.get_or_insert(step.rate());
            }
        }
        let energy_per_cycle = first_misfit.unwrap_or(0.0);
        let least_energy = relaxed(self.menus, energy_per_cycle, deadline);
        Some(Walk { picks, least_energy, energy_per_cycle })
    }
}

/// No choice that meets the deadline takes less energy, whatever the price of a cycle (Lagrange).
pub(crate) fn relaxed(menus: &[Menu], price: f64, deadline: f64) -> f64 {
    let least_worth: f64 = menus.iter().map(|menu| menu.copies as f64 * menu.least_worth(price)).sum();
    // At a high price this is the small difference of two large sums, so it allows for their rounding.
    least_worth - price * deadline * (1.0 + 2e-12)
}

impl Point {
    pub(super) fn worth(&self, price: f64) -> f64 {
        self.energy + price * self.latency
    }
}

impl Menu {
    pub(crate) fn least_worth(&self, price: f64) -> f64 {
        self.points.iter().map(|point| point.worth(price)).fold(f64::INFINITY, f64::min)
    }
}
