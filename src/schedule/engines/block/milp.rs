//! The time-indexed model of a block. In a loop the objective is the period T, and an edge from an
//! earlier trip is the row `t(to) + trips * T >= t(from) + distance`.

use super::context::Context;
use super::swap;
use super::timer::Timer;
use crate::Error;
use crate::driver::run::Run;
use crate::milp::Model;
use crate::schedule::bound::block::Windows;
use crate::schedule::engines::gap::gap;
use crate::schedule::engines::time_indexed::{TimeIndexed, Use};
use crate::schedule::problem::Problem;

/// The swap search's effort before HiGHS starts.
const START_SWEEPS: u64 = 64;
const START_SHARE: f64 = 0.25;

/// A better plan makes a smaller model.
pub(super) fn improve_start(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    swap::anneal_best(&run.with_budget(run.budget().part(START_SHARE)), context, 0, START_SWEEPS);
    Ok(())
}

fn windows(context: &Context, cycles: u32) -> Windows {
    context.windows.within(&context.graph, cycles).expect("a checked plan keeps to the windows")
}

/// Of the model for the best plan so far.
pub(super) fn binary_count(run: &Run<Problem>, context: &Context) -> u64 {
    let cycles = gap(run).end;
    let Windows { heads, tails } = windows(context, cycles);
    heads.iter().zip(tails).map(|(head, tail)| u64::from(cycles - tail - head)).sum()
}

/// The model starts a cycle below the known bound, so that HiGHS proves the optimum for itself.
fn encode(run: &Run<Problem>, context: &Context) -> Result<TimeIndexed, Error> {
    let (graph, gap) = (&context.graph, gap(run));
    let Windows { heads, tails } = windows(context, gap.end);
    let window = |one: usize| (format!("i{one}"), heads[one]..gap.end - tails[one]);
    let mut model = TimeIndexed::new((0..graph.len()).map(window).collect(), gap.start - 1..gap.end)?;
    for one in 0..graph.len() {
        graph.predecessors(one).try_for_each(|(earlier, cycles)| model.add_distance(earlier, one, cycles))?;
        if graph.successors(one).all(|(later, cycles)| cycles + tails[later] < tails[one]) {
            model.add_tail(one, tails[one])?;
        }
    }
    model.add_capacity("issue", (0..graph.len()).map(|one| Use::of(one, 1)), 1)?;
    for unit in &graph.units {
        let uses = unit.users.iter().map(|&one| Use::of(one, graph.latencies[one]));
        model.add_capacity(&unit.name, uses.clone(), unit.capacity)?;
        if graph.is_loop && unit.capacity == 1 {
            model.add_span(&unit.name, uses.collect())?;
        }
    }
    for (index, edge) in graph.carried.iter().enumerate() {
        model.add_carried(index, edge)?;
    }
    Ok(model)
}

/// For a file, which must be the problem and no relaxation of it.
pub(super) fn whole_model(run: &Run<Problem>, context: &Context) -> Result<Model, Error> {
    if let Some(unit) = context.graph.units.iter().find(|unit| context.graph.is_loop && unit.capacity > 1) {
        return Err(Error::usage(format_args!(
            "no model is written for a loop in which `{}` takes several instructions at once, in any order",
            unit.name
        )));
    }
    Ok(encode(run, context)?.model)
}

/// Hands the gap to HiGHS, from the best plan so far.
pub(super) fn run(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    let Some(model) = run.unless_beyond_highs(encode(run, context))? else { return Ok(()) };
    let (mut timer, cycles) = (Timer::new(&context.graph), gap(run).end);
    timer.fits(&context.best_order(run), cycles);
    model.solve(run, model.solution(&timer.times, cycles), |order| run.problem().plan_of(&order))
}
