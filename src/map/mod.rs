//! Loop orders and memory allocation for one layer on an accelerator, under ZigZag's cost model.
//!
//! A plan unrolls some loops over the array, orders the prime factors of the others, and cuts that
//! order once for each operand and memory. The search space is every such order and every set of
//! cuts that fits, for each unrolling that [`Problem::spatial`] allows.
//!
//! ```
//! use tileplan::map::{self, Hardware, Mapping, Objective, Problem};
//! use tileplan::workload::{Settings, Workload};
//! use tileplan::{Options, Status};
//!
//! let network = Workload::read("resnet18", &Settings::default())?;
//! let mut problem = Problem::new(&network.layers[1], &Hardware::read("systolic")?, &Mapping::default())?;
//! problem.objective = Objective::Energy;
//! let outcome = map::solve(problem, &Options::default())?;
//! assert_eq!(outcome.summary.status, Status::Optimal);
//! # Ok::<(), tileplan::Error>(())
//! ```

mod bound;
mod check;
mod evaluate;
mod exhaustive;
mod factors;
pub(crate) mod front;
mod graph;
pub(crate) mod hardware;
mod loma;
pub(crate) mod mapping;
mod metrics;
mod milp;
mod model;
pub(crate) mod network;
pub(crate) mod price;
pub(crate) mod problem;
mod request;
mod search;
mod settings;
mod space;
mod spatial;
mod start;
mod swap;

pub(crate) use evaluate::evaluate;
pub(crate) use front::{FrontPoint, whole_front};
pub use hardware::Hardware;
pub use mapping::Mapping;
pub use metrics::{LevelMetrics, Metrics, PortMetrics};
pub(crate) use milp::network_model;
pub(crate) use price::{FrontQuery, PricedFront as Front};
pub use problem::{Details, NamedLoop, Objective, Plan, Problem, Spatial, SpatialMapping};
pub use settings::MapSettings;

use self::model::Unrolling;
use crate::budget::Budget;
use crate::driver::layers::{self, Total};
use crate::driver::planner::{self, EngineFn, Solver};
use crate::driver::run::Run;
use crate::{Checked, Engine, Error, Layers, Options, Outcome, Planner, Violation};

/// Finds the best mapping of one layer.
///
/// # Errors
/// If the problem is malformed or past a limit, or `map` has no such engine.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome<Problem>, Error> {
    planner::solve(problem, options)
}

/// Maps named layers in parallel, equal ones once, and adds up their objectives and bounds.
///
/// # Errors
/// As [`solve`], or if there is no layer.
pub fn solve_layers(layers: Vec<(String, Problem)>, options: &Options) -> Result<Layers<Problem>, Error> {
    layers::solve_layers(layers, Total::Sum, options.engine, &Budget::new(options))
}

impl Planner for Problem {
    type Plan = Plan;
    type Metrics = Metrics;
    type Details = Details;

    const NAME: &'static str = "map";

    fn validate(&self) -> Result<(), Error> {
        self.validate_parts()?;
        if self.spatial_mappings.is_empty() {
            return Err(Error::input("list at least one").in_field("spatial_mappings"));
        }
        let resolved =
            self.spatial_mappings.iter().try_for_each(|mapping| Unrolling::resolve(self, mapping).map(drop));
        resolved.map_err(|fault| Error::input(fault).in_field("spatial_mappings"))
    }

    fn check(&self, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
        check::check(self, plan)
    }
}

impl Solver for Problem {
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = &[
        (Engine::Auto, search::run),
        (Engine::Milp, milp::run),
        (Engine::Exhaustive, exhaustive::run),
        (Engine::Swap, swap::run),
        (Engine::Search, search::run),
        (Engine::Loma, loma::run),
    ];

    fn unit(&self) -> &str {
        match self.objective {
            Objective::Latency | Objective::Roofline => "cycles",
            Objective::Energy => "pJ",
            Objective::Edp => "pJ*cycles",
        }
    }

    fn prepare(run: &Run<Self>) -> Result<(), Error> {
        bound::prepare(run);
        Ok(())
    }

    fn integer_model(&self, budget: &Budget) -> Result<crate::milp::Model, Error> {
        let mut model = crate::milp::Model::new();
        milp::add_model(&mut model, "", self, budget).map(|()| model)
    }
}
