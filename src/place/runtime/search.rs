//! Solves a model's problem so that the bound holds for every real arena at the level.

use itertools::Itertools;

use super::encode::{Encoding, Scratch};
use super::judge::Judgement;
use super::kept;
use super::model::Model;
use super::replay::replay;
use super::settings::Settings;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::{Solver, assess, solve_within};
use crate::place::check;
use crate::place::heads::Kernels;
use crate::place::problem::{Plan, Problem};
use crate::place::share::Share;
use crate::{BoundBy, Cost, Engine, Error, Outcome, Status};

pub(super) struct Solved {
    pub(super) encoding: Encoding,
    pub(super) outcome: Outcome<Problem>,
}

impl Solved {
    pub(super) fn peak(&self) -> Option<u64> {
        self.outcome.summary.objective.and_then(Cost::as_u64)
    }
}

/// No plan is lower. `u64::MAX` stands for "none is within the capacity".
#[derive(Clone)]
struct Claim {
    bound: u64,
    evidence: Evidence,
}

impl Claim {
    fn of(outcome: &Outcome<Problem>) -> Self {
        let summary = &outcome.summary;
        let bound = match summary.status {
            Status::Infeasible => u64::MAX,
            _ => summary.lower_bound.and_then(Cost::as_u64).unwrap_or(0),
        };
        Self { bound, evidence: Evidence::of_part(summary).unwrap_or(Evidence::Formula) }
    }
}

pub(super) fn solve(
    model: &Model,
    settings: &Settings,
    engine: Engine,
    budget: &Budget,
) -> Result<Solved, Error> {
    let encoding = Encoding { level: settings.share, scratch: Scratch::Joined };
    let outcome = solve_within(encoding.problem(model, settings), engine, budget)?;
    let mut best = Solved { encoding, outcome };
    if !settings.pools.is_empty() {
        return Ok(best);
    }
    let mut claim = Claim::of(&best.outcome);
    // Joining never changes the load of scratch, and never raises that of tensors. So only a bound
    // above the formula's can be owed to it.
    if best.outcome.summary.bound_by != Some(BoundBy::Formula) {
        claim = solve_apart(model, settings, engine, budget, &mut best)?.unwrap_or(claim);
    }
    let plan = kept::guard(model, settings, &best.outcome, budget)?;
    if claim.bound < Claim::of(&best.outcome).bound || plan != best.outcome.plan {
        best.outcome = restate(best.outcome, plan, claim, budget)?;
    }
    Ok(best)
}

/// Scratch in pieces, or fewer tensors joined, may pack lower. Takes such a plan if the runtime does as well
/// with it, and returns the claim that holds for them all, if any of them differs from `best`'s problem.
fn solve_apart(
    model: &Model,
    settings: &Settings,
    engine: Engine,
    budget: &Budget,
    best: &mut Solved,
) -> Result<Option<Claim>, Error> {
    let levels = Share::ALL.into_iter().filter(|&level| level <= settings.share).rev();
    let encodings = levels.map(|level| Encoding { level, scratch: Scratch::Pieces });
    let problems = encodings.map(|encoding| (encoding, encoding.problem(model, settings)));
    let joined = (best.outcome.problem.clone(), Claim::of(&best.outcome));
    let mut claims = Vec::new();
    for (encoding, problem) in problems.dedup_by(|one, other| one.1 == other.1) {
        if problem == joined.0 {
            claims.push(joined.1.clone());
            continue;
        }
        let by_formula = Claim::of(&assess(problem.clone(), engine, budget, Problem::prepare)?);
        if best.peak().is_some_and(|peak| by_formula.bound >= peak) {
            claims.push(by_formula);
            continue;
        }
        let other = Solved { encoding, outcome: solve_within(problem, engine, budget)? };
        claims.push(Claim::of(&other.outcome));
        let head =
            |plan: &Plan| Judgement::of(model, settings, &model.pins_for(&plan.offsets)).highest_head();
        let is_real = other.outcome.plan.as_ref().map(head) <= other.peak();
        if is_real && other.peak().is_some_and(|peak| best.peak().is_none_or(|best| peak < best)) {
            *best = other;
        }
    }
    let evidence =
        claims.iter().map(|claim| claim.evidence.clone()).fold(Evidence::Search, Evidence::weakest);
    Ok(claims.iter().map(|claim| claim.bound).min().map(|bound| Claim { bound, evidence }))
}

/// The same problem with this plan, and no greater bound than `claim`.
fn restate(
    old: Outcome<Problem>,
    plan: Option<Plan>,
    claim: Claim,
    budget: &Budget,
) -> Result<Outcome<Problem>, Error> {
    let bound = claim.bound.min(Claim::of(&old).bound);
    let mut new = assess(old.problem, old.summary.engine, budget, |run| {
        Problem::prepare(run)?;
        old.summary.notes.iter().for_each(|note| run.note(note));
        if plan.is_none_or(|plan| run.try_offer(plan).is_err()) {
            old.plan.into_iter().for_each(|plan| _ = run.offer(plan));
        }
        run.raise_bound(bound, claim.evidence);
        run.details(|details| {
            details.closest = old.details.closest;
            if let Some(bottleneck) = old.details.bottleneck.filter(|bottleneck| bottleneck.bytes == bound) {
                details.bottleneck = Some(bottleneck);
            }
        });
        Ok(())
    })?;
    (new.summary.seconds, new.summary.work) = (old.summary.seconds, old.summary.work);
    new.summary.stopped_by = old.summary.stopped_by;
    Ok(new)
}

/// Has the checker, and no engine, look at what the runtime makes of the model's own plan with these kernels.
pub(super) fn assess_own_plan(
    model: &Model,
    settings: &Settings,
    kernels: Kernels,
    engine: Engine,
    budget: &Budget,
) -> Result<Solved, Error> {
    let plan = Plan::new(replay(&model.requests(&model.own_pins(), kernels)));
    let at = |level| Encoding { level, scratch: Scratch::Of(kernels) };
    let is_valid = |encoding: &Encoding| check::measure(&encoding.problem(model, settings), &plan).is_ok();
    let confirmed = [settings.share].into_iter().chain(Share::ALL).map(at).find(is_valid);
    let encoding = confirmed.unwrap_or(at(settings.share));
    let outcome = assess(encoding.problem(model, settings), engine, budget, |run| {
        match (confirmed, run.try_offer(plan)) {
            (None, Err(violation)) => run.note(format_args!(
                "the model's own plan is not confirmed, though an NPU compiler may overlap tensors on purpose: {violation}"
            )),
            _ => Problem::prepare(run)?,
        }
        Ok(())
    })?;
    Ok(Solved { encoding, outcome })
}
