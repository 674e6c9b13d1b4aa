//! Prices the block-cyclic layout of every grid with every transport.

use crate::Error;
use crate::critical_path::model::metrics::CyclicTime;
use crate::critical_path::model::price::NS_PER_S;
use crate::critical_path::problem::Problem;
use crate::critical_path::scenario::Scenario;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::tolerance::critical_path::LEAST_GAIN;

pub(super) struct Priced<'a> {
    pub(super) scenario: Scenario<'a>,
    pub(super) total_ns: f64,
}

/// One grid after another, each with all transports.
pub(super) fn prices(problem: &Problem) -> Result<impl Iterator<Item = Vec<Priced<'_>>>, Error> {
    let graph = problem.graph()?;
    Ok(problem.processes.grids().into_iter().map(move |grid| {
        let with = |transport| Scenario { problem, graph, grid, transport };
        let any = with(&problem.transports[0]);
        let traffic = any.traffic(&any.cyclic_owners());
        let total_ns = |transport| traffic.times(transport).total_s(problem.total) * NS_PER_S;
        let priced = |transport| Priced { scenario: with(transport), total_ns: total_ns(transport) };
        problem.transports.iter().map(priced).collect()
    }))
}

fn fastest<'a, 'b>(choices: impl IntoIterator<Item = &'b Priced<'a>>) -> Option<&'b Priced<'a>> {
    choices
        .into_iter()
        .reduce(|best, next| if next.total_ns < best.total_ns * (1.0 - LEAST_GAIN) { next } else { best })
}

/// Offers the fastest block-cyclic plan. Returns all choices, unless the time ran out first.
pub(super) fn offer_fastest<'a>(run: &Run<'a, Problem>) -> Result<Option<Vec<Priced<'a>>>, Error> {
    let grid_count = run.problem().processes.grids().len();
    let mut grids = Vec::new();
    for choices in prices(run.problem())? {
        grids.push(choices);
        if run.budget().is_out_of_time() {
            break;
        }
    }
    if let Some(Priced { scenario, .. }) = fastest(grids.iter().flatten()) {
        run.offer(scenario.plan(&scenario.cyclic_owners()));
    }
    let listed = grids.iter().filter_map(fastest).map(|Priced { scenario, total_ns }| CyclicTime {
        grid: scenario.grid,
        transport: scenario.transport.name.clone(),
        total_s: total_ns / NS_PER_S,
    });
    let listed = listed.collect();
    run.details(|details| details.cyclic = listed);
    Ok((grids.len() == grid_count).then(|| grids.into_iter().flatten().collect()))
}

/// Solves a problem whose layout is block-cyclic.
pub(super) fn enumerate(run: &Run<Problem>) -> Result<(), Error> {
    if offer_fastest(run)?.is_some() {
        run.prove_optimal(Evidence::Enumeration);
    }
    Ok(())
}

/// The time of the fastest block-cyclic plan, whatever layouts the problem allows.
pub(crate) fn least_time_s(problem: &Problem) -> Result<f64, Error> {
    Ok(prices(problem)?.flatten().map(|choice| choice.total_ns).fold(f64::INFINITY, f64::min) / NS_PER_S)
}
