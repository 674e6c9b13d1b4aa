//! Costs a mapping that the user supplies, and bounds how much better one could be.

use super::{search, start};
use crate::budget::Budget;
use crate::driver::planner;
use crate::map::check;
use crate::map::problem::{Pins, Plan, Problem};
use crate::{Engine, Error, Outcome};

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
    problem.pins = Pins::default();
    problem.fixed_axes = None;
    problem.spatial_mappings.retain(|other| !is_alone && *other != plan.spatial_mapping);
    problem.spatial_mappings.insert(0, plan.spatial_mapping.clone());
    problem.validate_parts()?;
    let (nest, tiling) = check::resolve(&problem, &plan).map_err(Error::input)?;
    let costs = check::measure(&nest, &tiling).map(|metrics| {
        format!("; its energy would be {} and its latency {}", metrics.energy, metrics.latency)
    });
    planner::assess(problem, Engine::Auto, budget, |run| {
        start::prepare(run);
        if let Err(violation) = run.try_offer(plan) {
            run.note(format_args!("the mapping is not valid: {violation}{}", costs.unwrap_or_default()));
        }
        search::raise_bound(run);
        Ok(())
    })
}
