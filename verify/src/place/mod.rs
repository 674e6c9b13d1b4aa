//! `place`: buffers in one arena, or in several pools.

mod check;
mod family;
mod load;
mod pools;
pub(crate) mod problem;
mod separation;

use crate::budget::Budget;
use crate::claim::{self, EXACT_BELOW, Limit, Proof, Scale};
use crate::finding::{Checked, Fault, Finding, require, well_formed};
use crate::witness::{Witness, Witnesses};
use family::Family;
use problem::{Plan, Problem};

const MOST_POOLS: usize = 64;

pub(crate) type Stored = claim::Stored<Problem, Plan>;

pub(crate) fn verify(stored: &Stored, certificate: &[Witness], budget: &Budget) -> Finding {
    stored.finding(|finding| {
        let (problem, witnesses) =
            (stored.problem()?, Witnesses { certificate, details: stored.details.as_ref() });
        let (families, pools) = (&family::families(problem, budget)?, &problem.pools);
        let is_aligned = pools.iter().all(|pool| (1..family::MOST_BYTES).contains(&pool.alignment));
        well_formed(
            is_aligned && pools.len() <= MOST_POOLS && (pools.is_empty() || problem.capacity.is_none()),
            "a pool",
        )?;
        let core = witnesses.core().unwrap_or_default();
        require!(
            core.iter().all(|&buffer| buffer < problem.buffers.len()),
            "the core has a buffer that the problem lacks"
        );

        let cost = stored.plan.as_ref().map(|plan| check::cost(problem, families, plan)).transpose()?;
        stored.judge(finding, Scale::Whole, cost, |target| {
            // The searches stop at `MOST_BYTES`, so all buffers on top of each other must stay far below it.
            let padding = pools.iter().map(|pool| pool.alignment).max().unwrap_or(1) as f64;
            let extent = |family: &Family| {
                (family.pin.unwrap_or(0) + family.size) as f64 + family.alignment as f64 * padding
            };
            if families.iter().map(extent).sum::<f64>() >= 16.0 * EXACT_BELOW {
                return Err(Fault::too_large("the size of the buffers"));
            }
            match pools.is_empty() {
                true => prove_peak(problem, families, core, target, budget),
                false => pools::prove(problem, families, witnesses.prices(), target, budget),
            }
        })
    })
}

fn prove_peak(
    problem: &Problem,
    families: &[Family],
    core: &[usize],
    target: f64,
    budget: &Budget,
) -> Checked<Proof> {
    // The greatest peak that would refute the claim.
    let refuting = (target.ceil() as u64 - 1).min(problem.capacity.unwrap_or(u64::MAX));
    let by_load = load::bound(families, refuting + 1, budget)?;
    if by_load > refuting {
        return Ok(Proof::reaching(target));
    }
    let mut is_in_core = vec![false; problem.buffers.len()];
    core.iter().for_each(|&buffer| is_in_core[buffer] = true);
    let core = families.iter().filter(|family| family.members.iter().any(|&(member, _)| is_in_core[member]));
    let core: Vec<_> = core.cloned().collect();
    if separation::is_small(&core) && separation::fit(&core, refuting, budget)?.is_none() {
        return Ok(Proof::reaching(target));
    }
    if !separation::is_small(families) {
        return Ok(Proof::by_rule(
            by_load as f64,
            "the load is less, and there is no small core that needs more",
        ));
    }
    let Some(bases) = separation::fit(families, refuting, budget)? else {
        return Ok(Proof::reaching(target));
    };
    let mut offsets = vec![0; problem.buffers.len()];
    for (family, base) in families.iter().zip(bases) {
        family.members.iter().for_each(|&(member, shift)| offsets[member] = base + shift);
    }
    let plan = Plan { offsets, pools: Vec::new() };
    let peak = check::cost(problem, families, &plan)?;
    Ok(Proof {
        bound: by_load as f64,
        limit: Limit::Plan(format!("the offsets {:?} have a peak of {peak}", plan.offsets)),
    })
}
