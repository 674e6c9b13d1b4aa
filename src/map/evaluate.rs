//! Costs a mapping that the user supplies, and bounds how much better one could be.

use std::time::Instant;

use super::problem::{Pins, Plan, Problem};
use super::{bound, check, search};
use crate::budget::Budget;
use crate::driver::run::{Findings, Run};
use crate::{Engine, Error, Outcome, Planner};

/// The space is the problem's without its pins, and with the plan's unrolling; `is_alone` leaves
/// out the other given ones. A plan that does not fit is left out, and a note gives its costs.
///
/// Fails if the plan does not describe the layer.
pub(crate) fn evaluate(
    mut problem: Problem,
    plan: Plan,
    is_alone: bool,
    budget: &Budget,
) -> Result<Outcome<Problem>, Error> {
    let started = Instant::now();
    problem.pins = Pins::default();
    problem.spatial_mappings.retain(|other| !is_alone && *other != plan.spatial_mapping);
    problem.spatial_mappings.insert(0, plan.spatial_mapping.clone());
    problem.validate_parts()?;
    let (nest, tiling) = check::resolve(&problem, &plan).map_err(Error::input)?;
    problem.validate()?;

    let findings = Findings::default();
    let run = Run::new(&problem, &findings, budget);
    bound::prepare(&run);
    if let Err(violation) = run.try_offer(plan) {
        let costs = check::measure(&nest, &tiling).map(|metrics| {
            format!("; its energy would be {} and its latency {}", metrics.energy, metrics.latency)
        });
        run.note(format_args!("the mapping is not valid: {violation}{}", costs.unwrap_or_default()));
    }
    search::raise_bound(&run);
    drop((run, nest));
    let mut outcome = findings.into_outcome(problem, Engine::Auto);
    outcome.summary.seconds = started.elapsed().as_secs_f64();
    Ok(outcome)
}
