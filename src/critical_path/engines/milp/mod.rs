//! The layout as an integer model.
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

use self::builder::{Builder, Unit};
use self::part::{Part, add_use};
use super::cyclic::Priced;
use super::open::{OpenScenarios, best_ns_of};
use super::{cyclic, search};
use crate::Error;
use crate::critical_path::model::choices::Layout;
use crate::critical_path::model::price::NS_PER_S;
use crate::critical_path::problem::{Plan, Problem};
use crate::critical_path::scenario::Scenario;
use crate::critical_path::{check, scenario};
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::milp::{Answer, Model, Settings, Solution, Verdict};
use crate::tolerance::critical_path::HIGHS_FEASIBILITY;

/// HiGHS sees times in parts of the best plan's, so that its absolute tolerances mean the same for
/// nanoseconds and for hours.
const PARTS_OF_BEST: f64 = 1e3;
/// HiGHS's bound counts only while the model's times, the best plan's included, are within this factor
/// of each other. `docs/design/critical-path.md` has the experiment.
const TRUSTED_SPREAD: f64 = 1e6;
/// Beyond that, HiGHS gets this part of the budget, and the native search the rest.
const UNTRUSTED_SHARE: f64 = 0.5;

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
    unit: Unit,
) -> Result<(Builder, Vec<Part<'a>>), Error> {
    require_size(scenarios)?;
    let (mut builder, mut parts) = (Builder::new(unit), Vec::new());
    for (index, &scenario) in scenarios.iter().enumerate() {
        let start = start.filter(|plan| scenario.holds(plan));
        let owners = start.and_then(|plan| check::owners(scenario.problem, plan).ok());
        let prefix = if scenarios.len() == 1 { String::new() } else { format!("c{index}_") };
        parts.push(Part::add(&mut builder, scenario, prefix, owners.as_ref())?);
    }
    builder.model.equal("one_choice", parts.iter().map(|part| (part.used, 1.0)), 1.0);
    Ok((builder, parts))
}

fn cyclic_model<'a>(choices: impl IntoIterator<Item = &'a Priced<'a>>, unit: Unit) -> Model {
    let (mut builder, mut uses) = (Builder::new(unit), Vec::new());
    for choice in choices {
        let used = add_use(&mut builder, &choice.scenario, false);
        builder.model.set_cost(used, choice.total_ns / unit.ns);
        uses.push((used, 1.0));
    }
    builder.model.equal("one_choice", uses, 1.0);
    builder.model
}

pub(crate) fn model(problem: &Problem) -> Result<Model, Error> {
    problem.validate_parts()?;
    Ok(match problem.layout {
        Layout::Cyclic => cyclic_model(&cyclic::prices(problem)?.flatten().collect_vec(), Unit::MICROSECOND),
        _ => layout_model(&scenario::scenarios(problem)?, None, Unit::MICROSECOND)?.0.model,
    })
}

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let solved = if run.problem().layout == Layout::Cyclic { solve_cyclic(run) } else { solve_layout(run) };
    run.unless_beyond_highs(solved).map(drop)
}

fn unit_of(run: &Run<Problem>) -> Unit {
    Unit { ns: best_ns_of(run) / PARTS_OF_BEST }
}

fn solve_cyclic(run: &Run<Problem>) -> Result<(), Error> {
    let Some(choices) = cyclic::offer_fastest(run)? else {
        return Ok(());
    };
    // Without the far slower choices, all costs are close together.
    let (unit, cutoff_ns) = (unit_of(run), 2.0 * best_ns_of(run));
    let model = cyclic_model(choices.iter().filter(|choice| choice.total_ns <= cutoff_ns), unit);
    let settings = Settings { tolerance: HIGHS_FEASIBILITY, is_trusted: true, ..Settings::default() };
    raise_bound(run, &model.solve(&settings, run.budget())?, unit);
    Ok(())
}

fn raise_bound(run: &Run<Problem>, answer: &Answer, unit: Unit) {
    if let (Some(bound), Some(evidence), false) =
        (answer.bound(), Evidence::of_highs(answer), run.is_settled())
    {
        run.raise_bound(bound * unit.ns / NS_PER_S, evidence);
    }
}

/// The longest time in the model over the shortest that is not zero.
fn spread(scenarios: &[Scenario], best_ns: f64) -> f64 {
    let mut times_ns = vec![best_ns];
    for scenario in scenarios {
        let graph = scenario.graph;
        times_ns.push(scenario.transport.level_overhead_ns);
        for node in graph.supernodes() {
            times_ns.extend(
                graph.column(node).chain([graph.diagonal(node)]).map(|block| scenario.block_ns(block)),
            );
            let sides = [
                (scenario.broadcast(node), graph.column(node).len()),
                (scenario.reduction(node), graph.row(node).len()),
            ];
            for (cost, blocks) in sides.into_iter().filter(|&(_, blocks)| blocks > 0) {
                times_ns.extend([cost.opening_ns, cost.step_ns, cost.ns(blocks as u32)]);
            }
        }
    }
    let range = times_ns.into_iter().filter(|&ns| ns > 0.0).minmax().into_option();
    range.map_or(1.0, |(shortest, longest)| longest / shortest)
}

fn solve_layout(run: &Run<Problem>) -> Result<(), Error> {
    let (mut open, best) = (OpenScenarios::new(run)?, run.best());
    let (problem, graph) = (run.problem(), run.problem().graph()?);
    let mut scenarios = open.candidates.iter().map(|candidate| candidate.scenario).collect_vec();
    // The best plan's own grid and transport stay in, so that HiGHS has a start to be held to.
    if let Some(plan) = best.as_ref().filter(|plan| !scenarios.iter().any(|scenario| scenario.holds(plan))) {
        let on_grid = |transport| Scenario { problem, graph, grid: plan.grid, transport };
        scenarios.extend(problem.transports.iter().map(on_grid).filter(|scenario| scenario.holds(plan)));
    }
    let unit = unit_of(run);
    let (Builder { model, start: values, .. }, parts) = layout_model(&scenarios, best.as_ref(), unit)?;
    let mut start = Solution::zeros(&model);
    for (column, value) in values {
        start[column] = value;
    }
    let is_trusted = spread(&scenarios, best_ns_of(run)) <= TRUSTED_SPREAD;
    let settings =
        Settings { start: Some(start), tolerance: HIGHS_FEASIBILITY, is_trusted, ..Settings::default() };
    let budget = if is_trusted { run.budget().clone() } else { run.budget().part(UNTRUSTED_SHARE) };
    let answer = run.unless_beyond_highs(model.solve(&settings, &budget))?;
    if let Some(answer) = &answer {
        if let Some(solution) = &answer.solution {
            for part in parts.iter().filter(|part| solution.is_set(part.used)) {
                run.offer(part.plan(solution));
            }
        }
        raise_bound(run, answer, unit);
    }
    // HiGHS may also close its tree and withhold the solution, if that is a hair outside its tolerance.
    let is_closed = answer.is_some_and(|answer| answer.verdict == Verdict::Solved);
    if (!is_trusted || is_closed) && run.should_go_on() {
        run.note(if is_trusted {
            "HiGHS gave no layout that meets its bound, so the native search looked for one"
        } else {
            "the model's times are too far apart for HiGHS's bound, so the native search gives one"
        });
        search::raise_bounds(run, &mut open);
    }
    Ok(())
}
