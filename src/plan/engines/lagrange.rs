//! The least energy within a deadline: a multiplier for the deadline, the fronts near it, and the best
//! choice among them.
//!
//! At any multiplier p, a network that meets the deadline D takes at least its energy + p · (latency − D).
//! The least of that over all paths bounds every network, and the least over the paths with a missing
//! mapping bounds those that the choice does not cover. So the bound holds for the whole space, and it
//! meets the choice once the fronts reach far enough.

use itertools::Itertools;

use super::choice::{Choice, Picked, labels, milp};
use super::fronts::{Fronts, Round};
use super::optima::Mapped;
use super::paths::ArcId;
use super::space::VariantId;
use super::switches;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::map::Objective;
use crate::options::Progress;
use crate::plan::outcome::Point;
use crate::plan::problem::Network;
use crate::tolerance::plan as tolerance;
use crate::{Cost, Engine, Error};

/// Nodes for one unrolling while the multiplier still moves. It settles all but a few.
const BRIEF: u64 = 300_000;

#[derive(Clone, Copy)]
struct Phase {
    relative_gap: f64,
    /// Whether it is after a proof, or only after the multiplier.
    closes_gap: bool,
    effort: u64,
}

/// The first phases find the multiplier, and prove what is cheap to prove. The hard unrollings wait until
/// it stands, so that they are searched once or twice.
const PHASES: [Phase; 5] = [
    Phase { relative_gap: 2e-2, closes_gap: false, effort: BRIEF },
    Phase { relative_gap: 1e-3, closes_gap: false, effort: BRIEF },
    Phase { relative_gap: 0.0, closes_gap: true, effort: BRIEF },
    Phase { relative_gap: 5e-4, closes_gap: false, effort: u64::MAX },
    Phase { relative_gap: 0.0, closes_gap: true, effort: u64::MAX },
];
/// A multiplier too low makes every unrolling worth a search, so it falls by at most this in a round.
const STEEPEST_FALL: f64 = 4.0;
/// Below this share of the first multiplier, it may fall to 0.
const NEGLIGIBLE_MULTIPLIER: f64 = 0.02;
/// Of the time left, for a round's fronts and for its choice.
const FRONTS_SHARE: f64 = 0.9;
const CHOICE_SHARE: f64 = 0.2;
const MOST_ROUNDS: usize = 60;

/// A path with a mapping for each of its layers, as they run.
pub(super) struct Selection {
    path: Vec<ArcId>,
    pub(super) layers: Vec<(VariantId, Mapped)>,
    pub(super) total: Point,
}

impl Selection {
    pub(super) fn path(&self) -> &[ArcId] {
        &self.path
    }
}

/// The best selection on the allowed arcs. It raises the run's bound, which holds for all arcs.
pub(super) fn solve(
    run: &Run<Network>,
    fronts: &mut Fronts,
    allowed: &[bool],
    engine: Engine,
    budget: &Budget,
) -> Result<Option<Selection>, Error> {
    let timed = |share: f64| budget.with_time_cap(budget.time_left().mul_f64(share)).with_progress(None);
    let catalog = fronts.fastest.catalog;
    let choice = fronts.choice(allowed);
    let Some((_, first)) = choice.best_multiplier() else { return Ok(None) };
    let first_multiplier = first.total.energy / first.total.latency;
    let mut best = select(fronts, &choice, &first);
    let (mut multiplier, mut phase, mut greatest_relaxed) = (first_multiplier, 0, f64::NEG_INFINITY);
    let mut may_try_least_energy = budget.is_on(switches::LEAST_ENERGY);
    for _ in 0..MOST_ROUNDS {
        let Phase { relative_gap, closes_gap, effort } = PHASES[phase];
        let round = Round {
            multiplier,
            relative_gap,
            effort,
            energy_to_beat: closes_gap.then_some(best.total.energy),
        };
        let own = timed(if effort == BRIEF { FRONTS_SHARE / 2.0 } else { FRONTS_SHARE });
        fronts.search(round, allowed, |_| false, &own)?;
        let was_in_time = !own.is_out_of_time();

        let mut choice = fronts.choice(allowed);
        if may_try_least_energy && choice.best_multiplier().is_some_and(|(multiplier, _)| multiplier == 0.0) {
            may_try_least_energy = false;
            fronts.add_most_frugal(allowed, &timed(FRONTS_SHARE / 2.0))?;
            choice = fronts.choice(allowed);
        }
        let Some((best_multiplier, corner)) = choice.best_multiplier() else { break };
        let own = timed(CHOICE_SHARE).detached(budget.work_left());
        let (picked, of_known, evidence) =
            choose(run, &choice, (best_multiplier, corner), closes_gap, engine, &own)?;
        let has_improved = picked.total.energy < best.total.energy;
        if has_improved {
            best = select(fronts, &choice, &picked);
        }
        for multiplier in
            [multiplier, 0.0].into_iter().filter(|_| catalog.paths_bound_all(Objective::Latency))
        {
            let [of_all, of_unknown] = fronts.bounds(multiplier, allowed);
            run.raise_bound(of_all, Evidence::Search);
            run.raise_bound(of_known.min(of_unknown), evidence.clone().weakest(Evidence::Search));
            if of_all > greatest_relaxed {
                greatest_relaxed = of_all;
                run.details(|details| details.multiplier = Some(multiplier));
            }
        }
        let (energy, lower_bound) = (Cost::Real(best.total.energy), run.lower_bound());
        if let Some(sink) = budget.progress() {
            sink.report(Progress::Gap { objective: Some(energy), lower_bound });
        }
        if budget.is_spent() || lower_bound.is_some_and(|bound| !energy.exceeds(bound)) {
            break;
        }

        let gain = choice.relaxed_bound(best_multiplier) - choice.relaxed_bound(multiplier);
        let is_last = phase + 1 == PHASES.len();
        if gain > relative_gap.max(tolerance::CHOICE_GAP) * best.total.energy {
            let is_negligible = multiplier < NEGLIGIBLE_MULTIPLIER * first_multiplier;
            multiplier = best_multiplier.max(if is_negligible { 0.0 } else { multiplier / STEEPEST_FALL });
        } else if is_last && was_in_time && !has_improved {
            break;
        } else if !is_last && (was_in_time || effort == BRIEF) {
            phase += 1;
        }
    }
    Ok(Some(best))
}

/// The best choice that the engine finds, and a lower bound on all choices. The choice is searched to
/// the end only in a round that can close the gap.
fn choose(
    run: &Run<Network>,
    choice: &Choice,
    (multiplier, corner): (f64, Picked),
    closes_gap: bool,
    engine: Engine,
    budget: &Budget,
) -> Result<(Picked, f64, Evidence), Error> {
    if engine == Engine::Swap || !closes_gap {
        return Ok((
            labels::improve(choice, multiplier, corner),
            choice.relaxed_bound(multiplier),
            Evidence::Search,
        ));
    }
    let mut best = corner;
    if engine == Engine::Milp
        && let Some(answer) =
            run.unless_beyond_highs(milp::solve(choice, Some((multiplier, &best)), budget))?
    {
        best = answer.picked.filter(|picked| picked.total.energy < best.total.energy).unwrap_or(best);
        // Where HiGHS is not trusted, or rounded its way past the deadline, the native search confirms.
        let is_proof = |(bound, _): &(f64, Evidence)| !Cost::Real(best.total.energy).exceeds((*bound).into());
        if let Some((bound, evidence)) = answer.bound.filter(is_proof) {
            return Ok((best, bound, evidence));
        }
    }
    let (picked, bound) = labels::solve(choice, multiplier, best, budget);
    Ok((picked, bound, Evidence::Search))
}

fn select(fronts: &Fronts, choice: &Choice, picked: &Picked) -> Selection {
    let path = choice.path_of(picked);
    let layers = fronts.fastest.catalog.space.layers_on(&path).zip(&picked.points);
    let layers = layers.map(|((id, _), &point)| (id, fronts.mapping(id, point).clone())).collect_vec();
    Selection { path, layers, total: picked.total }
}
