//! The integer model of the choice. `n[s, p]` counts the layers of shape `s` that take point `p`:
//!
//! ```text
//! minimise   Σ energy[s, p] · n[s, p]
//! such that  Σ_p n[s, p] = copies[s]                  for each shape
//!            Σ latency[s, p] · n[s, p] ≤ deadline
//! ```
//!
//! Each shape's least energy and least latency are taken out as constants.

use std::iter::repeat_n;

use super::hull::Walk;
use super::{Choice, Menu, Picks, Point, meets, total};
use crate::budget::Budget;
use crate::milp::{Column, Model, Settings, Solution};
use crate::{BoundBy, Error};

/// The incumbent's energy in the units that HiGHS sees, whose tolerances are absolute.
const SCALED_ENERGY: f64 = 1e7;
/// A tenth of the tolerance within which a bound proves a plan.
const SCALED_GAP: f64 = 1.0;
/// Smaller differences are rounding, and HiGHS would drop them.
const LEAST_CYCLES: f64 = 1e-6;

/// By menu, the points that the model holds.
type Columns = Vec<Vec<(usize, Column)>>;

fn build(
    menus: &[Menu],
    deadline: f64,
    scale: f64,
    is_kept: impl Fn(usize, &Point) -> bool,
) -> (Model, Columns) {
    let (mut model, mut columns) = (Model::new(), Columns::new());
    let (mut delays, mut spare_latency) = (Vec::new(), deadline);
    for (menu, Menu { name, points, copies }) in menus.iter().enumerate() {
        let (copies, least_energy) = (*copies as f64, points[points.len() - 1].energy);
        let mut own = Vec::new();
        for (position, point) in points.iter().enumerate().filter(|(_, point)| is_kept(menu, point)) {
            let column = model.integer(format_args!("{name}_point_{position}"), 0.0, copies);
            model.set_cost(column, (point.energy - least_energy) * scale);
            let delay = point.latency - points[0].latency;
            delays.extend((delay >= LEAST_CYCLES).then_some((column, delay)));
            own.push((position, column));
        }
        model.equal(format_args!("{name}_copies"), own.iter().map(|&(_, column)| (column, 1.0)), copies);
        model.add_constant(copies * least_energy * scale);
        spare_latency -= copies * points[0].latency;
        columns.push(own);
    }
    // A deadline far beyond the slowest choice would be too large a number for HiGHS.
    let slowest = menus.iter().map(|menu| menu.copies as f64 * menu.points[menu.points.len() - 1].latency);
    let rounding = 2e-12 * deadline.min(slowest.clone().sum());
    model.at_most("deadline", delays, spare_latency.min(slowest.sum()) + rounding);
    (model, columns)
}

/// With every point, and energy in the hardware file's unit.
pub(crate) fn integer_model(menus: &[Menu], deadline: f64) -> Model {
    build(menus, deadline, 1.0, |_, _| true).0
}

pub(super) fn improve(menus: &[Menu], deadline: f64, walk: Walk, budget: &Budget) -> Result<Choice, Error> {
    let Walk { picks, least_energy, energy_per_cycle } = walk;
    let incumbent = total(menus, &picks).energy;
    let scale = if incumbent > 0.0 { SCALED_ENERGY / incumbent } else { 1.0 };
    // A choice costs at least the bound plus each point's worth above its menu's least, so a
    // point whose excess is more than the gap is in no choice as good as the incumbent.
    let gap = (incumbent - least_energy).max(0.0) + 1e-6 * incumbent;
    let least_worths: Vec<_> = menus.iter().map(|menu| menu.least_worth(energy_per_cycle)).collect();
    let is_kept = |menu: usize, point: &Point| point.worth(energy_per_cycle) - least_worths[menu] <= gap;
    let (model, columns) = build(menus, deadline, scale, is_kept);
    let mut start = Solution::zeros(&model);
    for (own, picks) in columns.iter().zip(&picks) {
        for &(position, column) in own {
            start[column] = picks.iter().filter(|&&pick| pick == position).count() as f64;
        }
    }
    let answer = model
        .solve(&Settings { start: Some(start), absolute_gap: SCALED_GAP, ..Settings::default() }, budget)?;

    let decode = |solution: &Solution| -> Picks {
        let copies =
            |&(position, column): &(usize, Column)| repeat_n(position, solution[column].round() as usize);
        columns.iter().map(|own| own.iter().flat_map(copies).collect()).collect()
    };
    let is_better = |found: &Picks| {
        let is_whole = found.iter().zip(menus).all(|(picks, menu)| picks.len() == menu.copies);
        is_whole && meets(total(menus, found).latency, deadline) && total(menus, found).energy < incumbent
    };
    let picks = answer.solution.as_ref().map(decode).filter(is_better).unwrap_or(picks);
    // HiGHS may prune within the gap that it was allowed, and then report its solution as the bound.
    Ok(match answer.bound().map(|bound| (bound - SCALED_GAP) / scale).filter(|&bound| bound > least_energy) {
        Some(least_energy) => Choice { picks, least_energy, bound_by: BoundBy::Milp },
        None => Choice { picks, least_energy, bound_by: BoundBy::Formula },
    })
}
