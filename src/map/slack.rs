//! The least energy within a few more cycles than each layer's fastest plan takes.

use std::sync::Arc;

use super::bound;
use super::engines::switches;
use super::problem::{Objective, Problem};
use crate::budget::Budget;
use crate::driver::layers::{Total, solve_layers};
use crate::{Engine, Error, Layers, Outcome};

/// The slack that a summary of least latency looks into.
pub(crate) const HINTED_PERCENT: f64 = 1.0;
/// A smaller share of the energy is not worth a note.
const NOTABLE_SAVING: f64 = 0.1;
/// Nodes for each distinct layer; the note must not hold up the result.
const HINT_EFFORT: u64 = 500_000;
/// Of the time left.
const HINT_SHARE: f64 = 0.5;

/// The problem of least energy within `percent` of a layer's latency, starting from its plan.
fn with_slack(fastest: &Outcome<Problem>, percent: f64) -> Option<(String, Problem)> {
    let latency = fastest.metrics.as_ref()?.latency;
    let problem = Problem {
        objective: Objective::Energy,
        max_latency: Some(latency + (latency * percent / 100.0).floor()),
        start: fastest.plan.clone().map(Arc::new),
        ..fastest.problem.clone()
    };
    Some((fastest.summary.name.clone().unwrap_or_default(), problem))
}

/// Those of all layers. `None` if one has no plan.
pub(crate) fn problems(fastest: &Layers<Problem>, percent: f64) -> Option<Vec<(String, Problem)>> {
    fastest.layers.iter().map(|layer| with_slack(layer, percent)).collect()
}

/// Solves each layer anew for least energy within `percent` of its latency. `None` if one has no plan.
pub(crate) fn solve(
    fastest: &Layers<Problem>,
    percent: f64,
    engine: Engine,
    budget: &Budget,
) -> Result<Option<Layers<Problem>>, Error> {
    problems(fastest, percent).map(|problems| solve_layers(problems, Total::Sum, engine, budget)).transpose()
}

/// The energy of the layers as they are, and one that [`HINTED_PERCENT`] of slack reaches, if a
/// short search finds that to be much less.
pub(crate) fn hint(fastest: &Layers<Problem>, budget: &Budget) -> Result<Option<[f64; 2]>, Error> {
    let total = |layers: &Layers<Problem>, energy: &dyn Fn(&Outcome<Problem>) -> f64| -> f64 {
        layers.layers.iter().map(|layer| energy(layer) * layer.summary.runs() as f64).sum()
    };
    let energy = |layer: &Outcome<Problem>| layer.metrics.as_ref().map_or(0.0, |metrics| metrics.energy);
    let before = total(fastest, &energy);
    let notable = (1.0 - NOTABLE_SAVING) * before;
    let is_wanted = budget.is_on(switches::SLACK_HINT) && !budget.is_spent();
    if !is_wanted || total(fastest, &|layer| bound::of_space(&layer.problem).energy) >= notable {
        return Ok(None);
    }
    let effort = budget.work_left().map_or(HINT_EFFORT, |left| left.min(HINT_EFFORT));
    let own = budget.part(HINT_SHARE).detached(Some(effort)).with_progress(None);
    let Some(frugal) = solve(fastest, HINTED_PERCENT, Engine::Search, &own)? else { return Ok(None) };
    let frugal = frugal.with_repeats(fastest.layers.iter().map(|layer| layer.summary.runs()), Total::Sum);
    let after = total(&frugal, &energy);
    Ok((after < notable).then_some([before, after]))
}
