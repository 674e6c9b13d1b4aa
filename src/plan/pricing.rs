//! Finds the price of a cycle under a deadline, the fronts near that price, and the best choice.
//!
//! At any price p, a network that meets the deadline D takes at least `L = Σ least worth − p·D` of
//! energy, where a plan's worth is its energy plus p times its latency. If every plan that the
//! fronts lack is worth m more than its layer's least, a network with such a plan takes at least
//! `L + m`. All other networks are covered by the choice among the known plans. So the bound holds
//! for the whole space, and it meets the choice once m is as large as the choice's gap above L.

use itertools::Itertools;

use super::choice::{self, Choice, Hull, Menu, Picks};
use super::fronts::{self, Shape};
use crate::budget::Budget;
use crate::map::price::Reach;
use crate::options::Progress;
use crate::{BoundBy, Cost, Engine, Error};

/// Nodes for one unrolling while the price still moves. It settles all but a few.
const BRIEF: u64 = 300_000;
/// The margins are shares of the gap. The first stages find the price, and prove what is cheap to
/// prove; the hard unrollings wait until it stands, so that they are searched once or twice.
const STAGES: [Reach; 5] = [
    stage(2e-2, 0.0, BRIEF),
    stage(1e-3, 0.0, BRIEF),
    stage(0.0, 1.0, BRIEF),
    stage(5e-4, 0.0, u64::MAX),
    stage(0.0, 1.0, u64::MAX),
];
/// A price too low makes every unrolling worth a search, so it falls by at most this in a round.
const STEEPEST_FALL: f64 = 4.0;
/// Below this share of the first price, it may fall to 0.
const NEGLIGIBLE_PRICE: f64 = 0.02;
/// Of the time left, for a round's fronts and for its choice.
const FRONTS_SHARE: f64 = 0.9;
const CHOICE_SHARE: f64 = 0.2;
const MOST_ROUNDS: usize = 60;

const fn stage(slack: f64, margin: f64, effort: u64) -> Reach {
    Reach { price: 0.0, margin, slack, effort }
}

/// The best choice among the shapes' menus, and a bound for the whole space.
pub(super) struct Priced {
    pub(super) picks: Picks,
    pub(super) least_energy: f64,
    pub(super) bound_by: BoundBy,
    /// Whether a part ran out of time.
    pub(super) was_hurried: bool,
}

/// The shapes' fastest plans must meet the deadline.
pub(super) fn solve(
    shapes: &mut [Shape],
    deadline: f64,
    engine: Engine,
    budget: &Budget,
) -> Result<Priced, Error> {
    let timed = |share: f64| budget.with_time_cap(budget.time_left().mul_f64(share));
    let lost = || Error::solver("the fronts have lost the plan that meets the deadline");
    let mut menus = shapes.iter().map(Shape::menu).collect_vec();
    let fastest = choice::total(&menus, &choice::fastest(&menus));
    let first_price = fastest.energy / deadline;
    let (mut price, mut stage, mut gap) = (first_price, 0, 0.0);
    let (mut best, mut best_menus) =
        (choice::greedy(&menus, deadline).ok_or_else(lost)?.picks, menus.clone());
    let (mut least_energy, mut bound_by, mut was_hurried) = (0.0, BoundBy::Search, false);
    for _ in 0..MOST_ROUNDS {
        let reach = Reach { price, margin: STAGES[stage].margin * gap, ..STAGES[stage] };
        let share = if reach.effort == BRIEF { FRONTS_SHARE / 2.0 } else { FRONTS_SHARE };
        let is_in_time = fronts::explore(shapes, reach, &timed(share));
        was_hurried |= !is_in_time;
        menus = shapes.iter().map(Shape::menu).collect();

        let is_last = budget.is_spent() || shapes.iter().all(|shape| shape.budget.is_spent());
        let own = timed(CHOICE_SHARE).detached(budget.work_left());
        let choice = match engine {
            Engine::Exhaustive if stage + 1 == STAGES.len() => choice::enumerate(&menus, deadline, &own),
            Engine::Swap | Engine::Exhaustive => choice::greedy(&menus, deadline),
            _ => choice::exact(&menus, deadline, &own)?,
        };
        was_hurried |= own.time_left().is_zero();
        let Choice { picks, least_energy: least_chosen, bound_by: chosen_by } = choice.ok_or_else(lost)?;
        if choice::total(&menus, &picks).energy <= choice::total(&best_menus, &best).energy {
            (best, best_menus) = (picks, menus.clone());
        }
        let energy = choice::total(&best_menus, &best).energy;

        let (relaxed, margin) = relax(shapes, &menus, price, deadline);
        for (bound, by) in
            [(relaxed, BoundBy::Search), (least_chosen.min(relaxed + margin), chosen_by.max(BoundBy::Search))]
        {
            if bound > least_energy {
                (least_energy, bound_by) = (bound, by);
            }
        }
        if let Some(sink) = budget.progress() {
            sink.report(Progress::Gap {
                objective: Some(energy.into()),
                lower_bound: Some(least_energy.into()),
            });
        }
        if is_last || !Cost::Real(energy).exceeds(least_energy.into()) {
            break;
        }

        let (best_price, best_relaxed) = Hull::new(&menus).price(deadline).ok_or_else(lost)?;
        if choice::relaxed(&menus, price, deadline) < best_relaxed - reach.slack.max(1e-7) * energy {
            let lowest = if price < NEGLIGIBLE_PRICE * first_price { 0.0 } else { price / STEEPEST_FALL };
            price = best_price.max(lowest);
        } else if is_in_time || reach.effort == BRIEF {
            stage += 1;
        }
        if stage == STAGES.len() {
            break;
        }
        gap = (energy - choice::relaxed(&menus, price, deadline)).max(0.0);
    }
    Ok(Priced { picks: carried(&best, &best_menus, &menus), least_energy, bound_by, was_hurried })
}

/// The bound L and the margin m.
fn relax(shapes: &[Shape], menus: &[Menu], price: f64, deadline: f64) -> (f64, f64) {
    let (mut relaxed, mut margin) = (choice::relaxed(menus, price, deadline), f64::INFINITY);
    for (shape, menu) in shapes.iter().zip(menus) {
        let above_known = shape.front.least_missing(price) - menu.least_worth(price);
        relaxed += menu.copies as f64 * above_known.min(0.0);
        margin = margin.min(above_known.max(0.0));
    }
    (relaxed, margin)
}

/// Picks from earlier menus as picks from later ones, in which each point is matched or beaten.
fn carried(picks: &Picks, earlier: &[Menu], later: &[Menu]) -> Picks {
    let carry = |((picks, earlier), later): ((&Vec<usize>, &Menu), &Menu)| {
        let no_slower = |pick: &usize| {
            later.points.partition_point(|point| point.latency <= earlier.points[*pick].latency)
        };
        picks.iter().map(|pick| no_slower(pick).saturating_sub(1)).collect()
    };
    picks.iter().zip(earlier).zip(later).map(carry).collect()
}
