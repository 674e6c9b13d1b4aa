//! `critical-path`: the layout of a sparse triangular solve.

mod bound;
mod problem;
mod solve;

use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::claim::{self, Limit, Proof, Scale};
use crate::finding::{Checked, Fault, Finding, require};
use problem::{Grid, Layout, Plan, Problem, Transport};
use solve::Solve;

const SECONDS_PER_NS: f64 = 1e-9;

pub(crate) type Stored = claim::Stored<Problem, Plan>;

pub(crate) fn verify(stored: &Stored, budget: &Budget) -> Finding {
    stored.finding(|finding| {
        let problem = stored.problem()?;
        if problem.model != "corrected" {
            return Err(Fault::uncertified("no rule covers the legacy model"));
        }
        let (grids, solves) = (&problem.grids()?, &solve::solves(problem)?);
        let cost = stored.plan.as_ref().map(|plan| plan_seconds(problem, grids, solves, plan)).transpose()?;
        stored.judge(finding, Scale::Real, cost, |target| {
            let mut least = Proof::reaching(target);
            for (&grid, transport) in
                grids.iter().flat_map(|grid| problem.transports.iter().map(move |each| (grid, each)))
            {
                budget.spend(16 * problem.blocks.len())?;
                let proof = scenario_bound(problem, solves, grid, transport);
                least = if proof.bound < least.bound { proof } else { least };
            }
            Ok(least)
        })
    })
}

fn seconds(
    problem: &Problem,
    solves: &[Solve],
    grid: Grid,
    transport: &Transport,
    owner: &dyn Fn(usize, usize) -> usize,
) -> f64 {
    solves.iter().map(|solve| solve.time_ns(problem, grid, transport, owner)).sum::<f64>() * SECONDS_PER_NS
}

fn scenario_bound(
    problem: &Problem,
    solves: &[Solve],
    grid @ [rows, columns]: Grid,
    transport: &Transport,
) -> Proof {
    if problem.layout == Layout::Cyclic {
        let bound =
            seconds(problem, solves, grid, transport, &|column, row| row % rows * columns + column % columns);
        return Proof {
            bound,
            limit: Limit::Plan(format!("{rows}x{columns} with {:?} takes {bound}", transport.name)),
        };
    }
    let stages = solves.iter().flat_map(|solve| {
        solve.stages.iter().map(move |stage| bound::stage_ns(problem, solve, stage, grid, transport))
    });
    Proof::by_rule(
        stages.sum::<f64>() * SECONDS_PER_NS,
        "the levels' formula proves less, and no rule covers a search",
    )
}

/// Rejects a plan that is not in the space.
fn plan_seconds(problem: &Problem, grids: &[Grid], solves: &[Solve], plan: &Plan) -> Checked<f64> {
    let (grid @ [rows, columns], count) = (plan.grid, solves[0].supernodes.len());
    require!(grids.contains(&grid), "the grid is not one of the problem's");
    let transport = problem.transports.iter().find(|each| each.name == plan.transport);
    let transport = transport.ok_or_else(|| Fault::rejected("the transport is not one of the problem's"))?;
    if problem.layout == Layout::Free {
        let ranks: FxHashMap<_, _> =
            plan.ranks.iter().map(|&[column, row, rank]| ([column, row], rank)).collect();
        let is_owned = |place| ranks.get(&place).is_some_and(|&rank| rank < rows * columns);
        require!(
            ranks.len() == plan.ranks.len() && solves.iter().flat_map(Solve::places).all(is_owned),
            "each block needs one rank"
        );
        return Ok(seconds(problem, solves, grid, transport, &|column, row| ranks[&[column, row]]));
    }
    for (labels, lines) in [(&plan.rows, rows), (&plan.cols, columns)] {
        let is_allowed = |(index, &label): (usize, &usize)| {
            label < lines && (problem.layout == Layout::Grid || label == index % lines)
        };
        require!(
            labels.len() == count && labels.iter().enumerate().all(is_allowed),
            "the layout is not one of the problem's"
        );
    }
    Ok(seconds(problem, solves, grid, transport, &|column, row| plan.rows[row] * columns + plan.cols[column]))
}
