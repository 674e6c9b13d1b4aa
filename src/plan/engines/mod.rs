//! The engines. `docs/design/plan.md` says why their bounds hold.
//!
//! Each chooses an order ([`arrange`]), searches the [`space`] of fusions under it for the least objective
//! ([`least`]) or the least energy within a [`deadline`], and ends with one [`proposal`].

mod arrange;
mod catalog;
mod choice;
mod deadline;
mod exhaustive;
mod fronts;
mod hint;
mod lagrange;
mod least;
mod optima;
pub(super) mod order;
mod paths;
mod proposal;
mod space;
pub(super) mod switches;
mod written;

use self::catalog::Catalog;
use self::optima::Optima;
use self::space::Space;
use super::model::dataflow::Dataflow;
use super::outcome::Point;
use super::problem::Network;
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::map::Objective;
use crate::{Engine, Error, milp};

/// Of the time, for the order.
const ORDER_SHARE: f64 = 0.1;
/// Of the time that is then left, for the layers. The arena gets all that they leave.
const LAYERS_SHARE: f64 = 0.95;

fn order_budget(budget: &Budget) -> Budget {
    budget.detached(budget.work_left()).with_progress(None).part(ORDER_SHARE)
}

/// `engine` maps the layers and places the arena, and it makes the choice among paths and fronts.
pub(super) fn run(run: &Run<Network>, engine: Engine) -> Result<(), Error> {
    let (network, budget) = (run.problem(), run.budget());
    let flow = Dataflow::new(&network.graph)?;
    let schedule = arrange::schedule(network, &flow, engine, &order_budget(budget))?;
    // A work limit applies to each layer's search, so the run is charged only at the end.
    let budget = budget.detached(budget.work_left()).with_time_cap(budget.time_left().mul_f64(LAYERS_SHARE));
    let budget = budget.with_progress(run.progress().cloned());
    let proposal = if engine == Engine::Exhaustive && !network.has_deadline() {
        exhaustive::solve(run, &schedule, &budget)?
    } else {
        let space = Space::new(&schedule)?;
        let catalog = Catalog::new(&space, &budget)?;
        let search = if network.has_deadline() { deadline::solve } else { least::solve };
        search(run, &catalog, engine, &budget)?
    };
    proposal.hand_in(run, &schedule, engine, budget.work_left())
}

/// The least latency and the least energy of any path, if each layer met its formulas.
pub(super) fn quick_bounds(network: &Network, budget: &Budget) -> Result<Point, Error> {
    let flow = Dataflow::new(&network.graph)?;
    let schedule = arrange::schedule(network, &flow, Engine::Auto, &order_budget(budget))?;
    let space = Space::new(&schedule)?;
    let catalog = Catalog::new(&space, budget)?;
    // The formulas do not depend on the room, so they hold for values that are not tracked too.
    let least = |objective| -> Result<f64, Error> {
        Ok(space.paths.least(&Optima::new(&catalog, objective, Engine::Auto, budget)?.arc_bounds()))
    };
    Ok(Point { latency: least(Objective::Latency)?, energy: least(Objective::Energy)? })
}

pub(super) fn integer_model(network: &Network, budget: &Budget) -> Result<milp::Model, Error> {
    let flow = Dataflow::new(&network.graph)?;
    written::integer_model(&arrange::schedule(network, &flow, Engine::Auto, &order_budget(budget))?, budget)
}
