//! Whether a plan that is a little slower than the fastest takes much less energy.

use itertools::Itertools;

use super::choice::labels;
use super::fronts::{Fronts, Round};
use super::optima::Optima;
use super::paths::ArcId;
use super::space::VariantId;
use crate::Error;
use crate::budget::Budget;
use crate::plan::outcome::Point;

/// The share of the latency that the hint gives up. It is `--slack 1`.
const SLACK: f64 = 0.01;
/// The share of the energy that is worth a hint. The multiplier counts the slack as worth this much, so
/// the search finds a plan wherever one saves clearly more.
const NOTABLE_SAVING: f64 = 0.05;
/// A hint needs no proof.
const RELATIVE_GAP: f64 = 5e-3;
const EFFORT: u64 = 10_000;
/// The layers of least energy are left as they are, up to this share of it in all.
const NEGLIGIBLE_ENERGY: f64 = 0.05;

/// A plan on the same path that saves much, if a short search finds one, and the work of all searches.
pub(super) fn with_slack(
    fastest: Optima,
    path: &[ArcId],
    budget: &Budget,
) -> Result<(Option<Point>, u64), Error> {
    let space = fastest.catalog.space;
    let Some(plan) = fastest.total(path).filter(|_| !budget.is_spent()) else {
        return Ok((None, fastest.work));
    };
    let energy =
        |(id, runs): (VariantId, u64)| (id, runs as f64 * fastest.best(id).map_or(0.0, |it| it.point.energy));
    let mut energies = vec![0.0; fastest.catalog.len()];
    space.layers_on(path).map(energy).for_each(|(id, energy)| energies[id.0] += energy);
    let (mut is_skipped, mut skipped_energy) = (vec![false; energies.len()], 0.0);
    for (id, energy) in energies.into_iter().enumerate().sorted_by(|a, b| a.1.total_cmp(&b.1)) {
        skipped_energy += energy;
        is_skipped[id] = skipped_energy <= NEGLIGIBLE_ENERGY * plan.energy;
    }

    let mut is_on_path = vec![false; space.arcs.len()];
    path.iter().for_each(|&arc| is_on_path[arc] = true);
    let deadline = (plan.latency * (1.0 + SLACK)).floor().max(plan.latency);
    let mut fronts = Fronts::new(fastest, &is_on_path, deadline, budget)?;
    let multiplier = NOTABLE_SAVING * plan.energy / (SLACK * plan.latency);
    let round = Round { multiplier, relative_gap: RELATIVE_GAP, effort: EFFORT, energy_to_beat: None };
    fronts.search(round, &is_on_path, |id| is_skipped[id.0], budget)?;
    let choice = fronts.choice(&is_on_path);
    let found =
        choice.best_multiplier().map(|(multiplier, first)| labels::improve(&choice, multiplier, first).total);
    Ok((found.filter(|found| found.energy <= plan.energy * (1.0 - NOTABLE_SAVING)), fronts.work()))
}
