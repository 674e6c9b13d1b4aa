//! The layout as an integer model, in microseconds.
//!
//! | column | meaning |
//! |---|---|
//! | `use` | this grid and transport are chosen; every constant of their part is multiplied by it |
//! | `row[k,p]`, `col[k,q]` | supernode `k` has process row `p`, process column `q` |
//! | `on[j,i,r]` | the block at col `j`, row `i` is on rank `r`; binary only in a free layout |
//! | `bcast[k,n]`, `reduce[k,n]` | the `n`-th block of `k`, or its `n`-th rank, needs a message |
//! | `.._any`, `.._over` | there is a message; there are more than 2, 4, 8, ... |
//! | `pays[k,r]` | what rank `r` pays for the messages of `k` |
//! | `solve[s]`, `comm[s]`, `update[s]` | the busiest rank's times in stage `s` |
//!
//! With a block-cyclic layout only `use` is left, with each choice's time as its cost.

mod builder;
mod part;

use itertools::Itertools;

use self::builder::Builder;
use self::part::{NS_PER_US, Part, add_use};
use super::field::{self, Field};
use super::scenario::Scenario;
use super::{Grid, Layout, Plan, Problem, check, cyclic};
use crate::driver::run::Run;
use crate::milp::{Model, Settings, Solution};
use crate::{BoundBy, Error};

const US_PER_S: f64 = 1e6;

/// Refuses a model whose `on` columns and their rows alone are too many.
fn require_size(scenarios: &[Scenario]) -> Result<(), Error> {
    let entries = |scenario: &Scenario| {
        4 * scenario.graph.blocks().len() as u128 * u128::from(scenario.usable_grid().ranks())
    };
    Model::require_size(scenarios.iter().map(entries).sum())
}

fn layout_model<'a>(
    scenarios: &[Scenario<'a>],
    start: Option<&Plan>,
) -> Result<(Builder, Vec<Part<'a>>), Error> {
    require_size(scenarios)?;
    let (mut builder, mut parts) = (Builder::default(), Vec::new());
    for (index, &scenario) in scenarios.iter().enumerate() {
        let start =
            start.filter(|plan| plan.grid == scenario.grid && plan.transport == scenario.transport.name);
        let owners = start.and_then(|plan| check::owners(scenario.problem, plan).ok());
        let prefix = if scenarios.len() == 1 { String::new() } else { format!("c{index}_") };
        parts.push(Part::add(&mut builder, scenario, prefix, owners.as_ref())?);
    }
    builder.model.equal("one_choice", parts.iter().map(|part| (part.used, 1.0)), 1.0);
    Ok((builder, parts))
}

fn cyclic_model(choices: &[cyclic::Priced]) -> Model {
    let mut builder = Builder::default();
    let used = choices.iter().map(|choice| add_use(&mut builder, &choice.scenario, false)).collect_vec();
    used.iter()
        .zip(choices)
        .for_each(|(&used, choice)| builder.model.set_cost(used, choice.total_ns / NS_PER_US));
    builder.model.equal("one_choice", used.iter().map(|&used| (used, 1.0)), 1.0);
    builder.model
}

pub(super) fn model(problem: &Problem) -> Result<Model, Error> {
    problem.validate_parts()?;
    Ok(match problem.layout {
        Layout::Cyclic => cyclic_model(&cyclic::prices(problem)?.flatten().collect_vec()),
        _ => layout_model(&field::scenarios(problem)?, None)?.0.model,
    })
}

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let solved = if run.problem().layout == Layout::Cyclic { solve_cyclic(run) } else { solve_layout(run) };
    run.unless_beyond_highs(solved).map(drop)
}

fn solve_cyclic(run: &Run<Problem>) -> Result<(), Error> {
    if let Some(choices) = cyclic::offer_fastest(run)? {
        let answer = cyclic_model(&choices).solve(&Settings::default(), run.budget())?;
        answer.bound().map(|bound_us| run.raise_bound(bound_us / US_PER_S, BoundBy::Milp));
    }
    Ok(())
}

fn solve_layout(run: &Run<Problem>) -> Result<(), Error> {
    let (field, best) = (Field::open(run)?, run.best());
    let is_wanted = |scenario: &Scenario| {
        let is = |grid: Grid, transport: &str| grid == scenario.grid && transport == scenario.transport.name;
        field.candidates.iter().any(|open| is(open.scenario.grid, &open.scenario.transport.name))
            || best.as_ref().is_some_and(|plan| is(plan.grid, &plan.transport))
    };
    // The best plan's own grid and transport stay in, so that HiGHS has a start to be held to.
    let (problem, graph) = (run.problem(), run.problem().factor.graph()?);
    let all = problem.processes.grids().into_iter().cartesian_product(&problem.transports);
    let scenarios = all
        .map(|(grid, transport)| Scenario { problem, graph, grid, transport })
        .filter(is_wanted)
        .collect_vec();
    let (Builder { model, start: values }, parts) = layout_model(&scenarios, best.as_ref())?;
    let mut start = Solution::zeros(&model);
    values.into_iter().for_each(|(column, value)| start[column] = value);
    let answer = model.solve(&Settings { start: Some(start), ..Settings::default() }, run.budget())?;
    if let Some(solution) = &answer.solution {
        parts
            .iter()
            .filter(|part| solution.is_set(part.used))
            .for_each(|part| _ = run.offer(part.plan(solution)));
    }
    if let Some(bound_us) = answer.bound().filter(|_| !run.is_settled()) {
        run.raise_bound(bound_us / US_PER_S, BoundBy::Milp);
    }
    Ok(())
}
