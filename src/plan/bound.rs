//! Bounds and conflicts that need no search.

use super::check::as_cost;
use super::model::dataflow::Dataflow;
use super::model::fusion::Fusion;
use super::model::schedule::Schedule;
use super::model::traffic::meets;
use super::problem::Network;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::{EngineFn, assess};
use crate::driver::run::Run;
use crate::map::{self, Objective};
use crate::tolerance::plan as tolerance;
use crate::{Cost, Engine, Error, Summary};

/// What `formulas`, which raises those of `map`, says of one layer.
pub(super) fn of_layer(
    problem: map::Problem,
    formulas: EngineFn<map::Problem>,
    budget: &Budget,
) -> Result<Summary, Error> {
    Ok(assess(problem, Engine::Auto, &budget.detached(None), formulas)?.summary)
}

/// With nothing on chip, the layers' formulas add up. With fusion, only the work of the multipliers
/// is the same in every plan.
///
/// Returns why there is no plan, if the formulas show that.
pub(super) fn raise(run: &Run<Network>, formulas: EngineFn<map::Problem>) -> Result<Option<String>, Error> {
    let network = run.problem();
    let flow = Dataflow::new(&network.graph)?;
    let schedule = Schedule::new(network, &flow, flow.file_order()).map_err(Error::input)?;
    let unfused = Fusion::default().apply(&schedule).map_err(Error::input)?;
    let least = |objective: Objective| -> Result<f64, Error> {
        if schedule.may_fuse() {
            let layers = unfused.layers.iter();
            let least = |position| multiplier_cost(network.layer(position), objective);
            return Ok(layers.map(|layer| layer.runs as f64 * least(layer.position)).sum());
        }
        let mut bounds = Vec::new();
        for layer in &network.distinct_layers {
            let mut layer = layer.clone();
            layer.objective = objective;
            let found = of_layer(layer, formulas, run.budget())?;
            let is_infeasible = found.reason.is_some();
            bounds.push(if is_infeasible {
                f64::INFINITY
            } else {
                found.lower_bound.map_or(0.0, Cost::as_f64)
            });
        }
        Ok(unfused.total(objective, network.layers.iter().map(|&shape| bounds[shape])))
    };
    let bound = least(network.objective())?;
    if bound.is_infinite() {
        return Ok(Some("a layer fits nowhere".into()));
    }
    run.raise_bound(as_cost(network.objective(), bound), Evidence::Formula);
    match network.max_latency {
        Some(deadline) if !meets(least(Objective::Latency)?, deadline as f64) => {
            Ok(Some("the deadline cannot be met".into()))
        }
        _ => Ok(None),
    }
}

/// The objective if every multiplier were always at work, and memories cost nothing.
fn multiplier_cost(problem: &map::Problem, objective: Objective) -> f64 {
    let (macs, hardware) = (problem.layer.macs(), &problem.hardware);
    let energy = macs as f64 * hardware.mac_energy * (1.0 - tolerance::SUM_ROUNDING);
    let cycles = macs.div_ceil(hardware.multipliers()) as f64;
    match objective {
        Objective::Latency | Objective::Roofline => cycles,
        Objective::Energy => energy,
        Objective::Edp => energy * cycles,
    }
}
