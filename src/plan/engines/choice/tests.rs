//! Both searches for a choice meet plain enumeration, at every magnitude.

use std::time::Duration;

use itertools::Itertools;
use rand::RngExt;

use super::problem::{Choice, Link};
use super::{labels, milp};
use crate::Options;
use crate::budget::Budget;
use crate::plan::engines::paths::{Paths, SOURCE};
use crate::plan::outcome::Point;

fn budget() -> Budget {
    Budget::new(&Options::default().with_time_limit(Duration::MAX))
}

/// A few stages with parallel and skipping links. The fronts span up to `span` cycles, in steps of every
/// size, and nearly have one slope, so that many choices come close.
fn random_choice(seed: u64, span: f64) -> Choice {
    let mut rng = budget().rng(seed);
    let (slope, base) = (10_f64.powi(rng.random_range(-3..5)), 10_f64.powi(rng.random_range(0..3)));
    let noise = 10_f64.powi(-rng.random_range(0..5));
    let mut point = || {
        let delay = (span.powf(rng.random_range(0.0..1.0_f64).powf(0.3)) * 4.0).round() / 4.0;
        let energy = slope * (base * span + (span - delay) * (1.0 + noise * rng.random_range(0.0..1.0)));
        Point { latency: base * span + delay, energy }
    };
    let mut menu = |count| {
        let mut points =
            (0..count).map(|_| point()).sorted_by(|a, b| a.latency.total_cmp(&b.latency)).collect_vec();
        points.dedup_by(|later, kept| later.latency == kept.latency || later.energy >= kept.energy);
        points
    };
    let menus = [1, 3, 5, 7, 9].map(&mut menu).to_vec();
    let mut rng = budget().rng(!seed);
    let (mut paths, mut links) = (Paths { ends: Vec::new(), node_count: 6, sink: 5 }, Vec::new());
    for from in SOURCE..paths.sink {
        for length in [1, 1, 2] {
            let is_needed = paths.ends.iter().all(|&(start, _)| start != from);
            if from + length <= paths.sink && (is_needed || rng.random_bool(0.4)) {
                let layers = (0..length).map(|_| (rng.random_range(0..menus.len()), 1.0)).collect();
                let fixed = Point { latency: (span * rng.random_range(0.0..0.1)).round(), energy: 0.0 };
                paths.ends.push((from, from + length));
                links.push(Link { arc: links.len(), fixed, layers });
            }
        }
    }
    let mut choice = Choice { paths, links, menus, deadline: None };
    // The deadline is that of some choice, or a quarter of a cycle short of it.
    let front = all_sums(&choice);
    let latency = front[rng.random_range(0..front.len())].latency - 0.25 * f64::from(rng.random_range(0..2));
    choice.deadline = Some(latency.max(front[0].latency));
    choice
}

/// The undominated totals, by rising latency.
fn all_sums(choice: &Choice) -> Vec<Point> {
    let undominated = |mut sums: Vec<Point>| {
        sums.sort_by(|a, b| a.latency.total_cmp(&b.latency).then(a.energy.total_cmp(&b.energy)));
        sums.dedup_by(|later, kept| later.energy >= kept.energy);
        sums
    };
    let mut at = vec![Vec::new(); choice.paths.node_count];
    at[SOURCE].push(Point::default());
    for (link, &(from, to)) in choice.links.iter().zip(&choice.paths.ends) {
        let mut sums = at[from].iter().map(|sum| sum.plus(link.fixed, 1.0)).collect_vec();
        for &(menu, runs) in &link.layers {
            let pairs = sums.iter().cartesian_product(&choice.menus[menu]);
            sums = pairs.map(|(sum, &point)| sum.plus(point, runs)).collect();
        }
        at[to] = undominated([std::mem::take(&mut at[to]), sums].concat());
    }
    at.swap_remove(choice.paths.sink)
}

fn optimum(choice: &Choice) -> f64 {
    all_sums(choice).into_iter().rfind(|sum| choice.is_in_time(sum.latency)).unwrap().energy
}

/// HiGHS's bound over the optimum, as if it were always trusted.
fn highs_bound_ratio(choice: &Choice) -> f64 {
    let (multiplier, corner) = choice.best_multiplier().unwrap();
    let answer = milp::solve_trusting(choice, Some((multiplier, &corner)), f64::INFINITY, &budget()).unwrap();
    answer.bound.map_or(0.0, |(bound, _)| bound / optimum(choice))
}

#[test]
fn the_native_search_meets_enumeration_and_the_hull_brackets_it() {
    let mut beaten = 0;
    for seed in 0..600 {
        let choice = random_choice(seed, 10_f64.powi(1 + seed as i32 % 11));
        let (optimum, (multiplier, corner)) = (optimum(&choice), choice.best_multiplier().unwrap());
        assert!(choice.is_in_time(corner.total.latency), "seed {seed}");
        assert!(choice.relaxed_bound(multiplier) <= optimum * (1.0 + 1e-12), "seed {seed}");
        beaten += usize::from(corner.total.energy > optimum * 1.000_01);
        let (picked, bound) = labels::solve(&choice, multiplier, corner, &budget());
        assert!(choice.is_in_time(picked.total.latency), "seed {seed}");
        assert!(
            bound <= optimum * (1.0 + 1e-12) && picked.total.energy <= bound * (1.0 + 3e-7),
            "seed {seed}"
        );
    }
    assert!(beaten > 100, "{beaten}");
}

#[test]
fn highs_meets_enumeration_where_it_is_trusted() {
    let mut proved = 0;
    for seed in 0..60 {
        let ratio =
            highs_bound_ratio(&random_choice(seed, milp::MOST_TRUSTED_CYCLES / 10_f64.powi(seed as i32 % 5)));
        assert!(ratio <= 1.0 + 1e-9, "seed {seed}: {ratio}");
        proved += usize::from(ratio >= 1.0 - 1e-6);
    }
    assert!(proved > 45, "{proved}");
}

#[test]
#[ignore = "the experiment behind MOST_TRUSTED_CYCLES; run it with --ignored --nocapture"]
fn where_highs_gives_false_bounds() {
    const PROBLEMS: u64 = 500;
    let mut false_where_trusted = 0;
    for span in [1e2, 1e4, 1e6, 1e7, 1e8, 1e10, 1e12] {
        let ratios = (0..PROBLEMS).map(|seed| highs_bound_ratio(&random_choice(seed, span))).collect_vec();
        let false_bounds = ratios.iter().filter(|&&ratio| ratio > 1.0 + 1e-9).count();
        let open = ratios.iter().filter(|&&ratio| ratio < 1.0 - 1e-6).count();
        let worst = ratios.into_iter().fold(1.0, f64::max) - 1.0;
        println!(
            "{span:e} cycles: {false_bounds} false, by up to {worst:.1e}, and {open} open of {PROBLEMS}"
        );
        false_where_trusted += if span <= milp::MOST_TRUSTED_CYCLES { false_bounds } else { 0 };
    }
    assert_eq!(false_where_trusted, 0);
}
