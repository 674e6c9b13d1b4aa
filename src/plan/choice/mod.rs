//! One point of each layer's front, for the least energy within a deadline: a multiple-choice knapsack.

mod hull;
mod milp;

pub(super) use hull::{Hull, relaxed};
use itertools::Itertools;
pub(super) use milp::integer_model;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::{BoundBy, Error};

/// A latency with an energy, of a layer or of a network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NetworkPoint")]
#[non_exhaustive]
pub struct Point {
    /// In cycles.
    pub latency: f64,
    /// In the hardware file's unit.
    pub energy: f64,
}

/// The points that equal layers choose from.
#[derive(Clone, Debug)]
pub(super) struct Menu {
    /// The first of the layers.
    pub(super) name: String,
    /// By rising latency and falling energy. Not empty.
    pub(super) points: Vec<Point>,
    pub(super) copies: usize,
}

/// By menu and then by copy, the position of the chosen point.
pub(super) type Picks = Vec<Vec<usize>>;

pub(super) fn total(menus: &[Menu], picks: &Picks) -> Point {
    let chosen =
        menus.iter().zip(picks).flat_map(|(menu, picks)| picks.iter().map(|&pick| menu.points[pick]));
    chosen.fold(Point::default(), |sum, point| Point {
        latency: sum.latency + point.latency,
        energy: sum.energy + point.energy,
    })
}

pub(super) fn fastest(menus: &[Menu]) -> Picks {
    menus.iter().map(|menu| vec![0; menu.copies]).collect()
}

/// Latencies can be fractions, whose sum depends in its last digits on the order of adding.
pub(super) fn meets(latency: f64, deadline: f64) -> bool {
    latency <= deadline * (1.0 + 1e-12)
}

/// Picks that meet the deadline, and a bound on the energy of all that do.
pub(super) struct Choice {
    pub(super) picks: Picks,
    pub(super) least_energy: f64,
    pub(super) bound_by: BoundBy,
}

/// By walking the convex hull. `None` if even the fastest points miss the deadline.
pub(super) fn greedy(menus: &[Menu], deadline: f64) -> Option<Choice> {
    let walk = Hull::new(menus).walk(deadline)?;
    Some(Choice { picks: walk.picks, least_energy: walk.least_energy, bound_by: BoundBy::Formula })
}

/// By HiGHS, from the greedy choice.
pub(super) fn exact(menus: &[Menu], deadline: f64, budget: &Budget) -> Result<Option<Choice>, Error> {
    Hull::new(menus).walk(deadline).map(|walk| milp::improve(menus, deadline, walk, budget)).transpose()
}

/// By costing every combination, with the greedy choice in reserve.
pub(super) fn enumerate(menus: &[Menu], deadline: f64, budget: &Budget) -> Option<Choice> {
    let mut best = greedy(menus, deadline)?;
    let mut best_energy = total(menus, &best.picks).energy;
    let (mut picks, mut meter) = (fastest(menus), budget.meter());
    let sizes = menus.iter().flat_map(|menu| vec![menu.points.len(); menu.copies]).collect_vec();
    while meter.tick() {
        let sum = total(menus, &picks);
        if meets(sum.latency, deadline) && sum.energy < best_energy {
            (best.picks, best_energy) = (picks.clone(), sum.energy);
        }
        let carries = |(pick, size): (&mut usize, &usize)| {
            *pick = (*pick + 1) % size;
            *pick == 0
        };
        if picks.iter_mut().flatten().zip(&sizes).all(carries) {
            return Some(Choice { least_energy: best_energy, bound_by: BoundBy::Enumeration, ..best });
        }
    }
    Some(best)
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use rand::RngExt;

    use super::*;
    use crate::Options;

    #[test]
    fn highs_equals_enumeration_and_the_greedy_choice_brackets_it() {
        let budget = Budget::new(&Options::default().with_time_limit(std::time::Duration::MAX));
        let mut beaten = 0;
        for seed in 0..200 {
            let mut rng = budget.rng(seed);
            let scale = [1.0, 1e4, 1e9][seed as usize % 3];
            let mut menu = |_| {
                let (count, copies) = (rng.random_range(1..12), rng.random_range(1..3));
                let mut point = |_| Point {
                    latency: 1e5 + f64::from(rng.random_range(0..400)) / 4.0,
                    energy: scale * rng.random_range(1.0..2.0),
                };
                let mut points = (0..count)
                    .map(&mut point)
                    .sorted_by(|a, b| a.latency.total_cmp(&b.latency))
                    .collect_vec();
                points.dedup_by(|later, kept| later.latency == kept.latency || later.energy >= kept.energy);
                Menu { name: String::new(), points, copies }
            };
            let menus = (0..4).map(&mut menu).collect_vec();
            let least_latency = total(&menus, &fastest(&menus)).latency;
            let deadline = least_latency + f64::from(rng.random_range(0..150));
            let optimum = total(&menus, &enumerate(&menus, deadline, &budget).unwrap().picks).energy;

            let solved = exact(&menus, deadline, &budget).unwrap().unwrap();
            assert!(total(&menus, &solved.picks).latency <= deadline, "seed {seed}");
            assert_relative_eq!(total(&menus, &solved.picks).energy, optimum, max_relative = 1e-6);
            assert_relative_eq!(solved.least_energy, optimum, max_relative = 1e-6);
            let guess = greedy(&menus, deadline).unwrap();
            assert!(total(&menus, &guess.picks).latency <= deadline, "seed {seed}");
            assert!(guess.least_energy.max(solved.least_energy) <= optimum * (1.0 + 1e-12), "seed {seed}");
            beaten += usize::from(total(&menus, &guess.picks).energy > optimum * 1.000_01);
            assert!(exact(&menus, least_latency - 0.25, &budget).unwrap().is_none());
        }
        assert!(beaten > 5);
    }
}
