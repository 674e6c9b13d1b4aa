//! Loop orders and memory allocation for one layer on an accelerator.
//!
//! A plan unrolls some loops over the array, orders the prime factors of the others, and cuts that
//! order once for each operand and memory. The search space is every such order and every set of
//! cuts that fits, for each unrolling, padding and bypass that the problem allows. Energy is that of
//! ZigZag's cost model, and latency depends on the [`Timing`].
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

mod bottleneck;
mod bound;
mod check;
mod conflict;
mod engines;
pub(crate) mod hardware;
pub(crate) mod mapping;
mod metrics;
mod model;
pub(crate) mod network;
pub(crate) mod problem;
mod request;
mod settings;
pub(crate) mod slack;

pub(crate) use engines::evaluate::evaluate;
pub(crate) use engines::front::{Front, FrontPoint, FrontQuery};
pub(crate) use engines::milp::written::{model_note, repeated_network_model};
pub(crate) use engines::whole_front::whole_front;
pub use hardware::Hardware;
pub use mapping::Mapping;
pub use metrics::{LevelMetrics, Metrics, PortMetrics};
pub use problem::{Details, NamedLoop, Objective, Pad, Plan, Problem, Spatial, SpatialMapping, Timing};
pub use settings::{Bypass, MapSettings};

use self::engines::{exhaustive, loma, milp, search, start, swap, switches};
use self::model::unrolling::Unrolling;
use self::model::variant::greatest_sizes;
use self::problem::Revision;
use crate::budget::Budget;
use crate::driver::layers::{self, Total};
use crate::driver::planner::{self, EngineFn, Solver};
use crate::driver::run::Run;
use crate::workload::Operand;
use crate::{Checked, Engine, Error, Layers, Options, Outcome, Planner, Violation};

/// Finds the best mapping of one layer.
///
/// # Errors
/// If the problem is malformed or past a limit, or `map` has no such engine.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome<Problem>, Error> {
    planner::solve(revised(problem), options)
}

/// Maps named layers in parallel, equal ones once, and adds up their objectives and bounds.
///
/// # Errors
/// As [`solve`], or if there is no layer.
pub fn solve_layers(layers: Vec<(String, Problem)>, options: &Options) -> Result<Layers<Problem>, Error> {
    let layers = layers.into_iter().map(|(name, problem)| (name, revised(problem))).collect();
    layers::solve_layers(layers, Total::Sum, options.engine, &Budget::new(options))
}

/// A problem out of an earlier version's result is solved under today's rules.
fn revised(problem: Problem) -> Problem {
    Problem { revision: Revision::CURRENT, ..problem }
}

/// Runs an engine, and says where the model flatters its plan.
fn with_notes(run: &Run<Problem>, engine: EngineFn<Problem>) -> Result<(), Error> {
    engine(run)?;
    let (problem, bypassed) = (run.problem(), run.best().map(|plan| plan.bypassed).unwrap_or_default());
    let skips_first = |(operand, &kept_as): (&Operand, _)| {
        let first = problem.hardware.chain(kept_as).next().map(|(_, memory)| &memory.name);
        bypassed.get(&operand.name).zip(first).is_some_and(|(skipped, first)| skipped.contains(first))
    };
    if problem.layer.operands.iter().zip(&problem.memory_operands).any(skips_first) {
        run.note(
            "an operand skips its first memory, which flatters the plan: the model lets the multipliers hold \
             an input for nothing, and gives that link no time to load",
        );
    }
    Ok(())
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
        let greatest = greatest_sizes(self);
        for mapping in self.spatial_mappings.iter().chain(&self.fixed_axes) {
            Unrolling::resolve(self, &greatest, mapping)
                .map_err(|fault| Error::input(fault).in_field("spatial_mappings"))?;
        }
        Ok(())
    }

    fn check(&self, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
        check::check(self, plan)
    }
}

impl Solver for Problem {
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = &[
        (Engine::Auto, |run| with_notes(run, search::run)),
        (Engine::Milp, |run| with_notes(run, milp::run)),
        (Engine::Exhaustive, |run| with_notes(run, exhaustive::run)),
        (Engine::Swap, |run| with_notes(run, swap::run)),
        (Engine::Search, |run| with_notes(run, search::run)),
        (Engine::Loma, |run| with_notes(run, loma::run)),
    ];

    fn unit(&self) -> &str {
        match self.objective {
            Objective::Latency | Objective::Roofline => "cycles",
            Objective::Energy => "pJ",
            Objective::Edp => "pJ*cycles",
        }
    }

    fn prepare(run: &Run<Self>) -> Result<(), Error> {
        start::prepare(run);
        Ok(())
    }

    fn apply_formulas(run: &Run<Self>) -> Result<(), Error> {
        start::apply_formulas(run);
        Ok(())
    }

    fn switches() -> Vec<&'static str> {
        switches::ALL.into()
    }

    fn integer_model(&self, budget: &Budget) -> Result<crate::milp::Model, Error> {
        let mut model = crate::milp::Model::new();
        milp::written::add_layer(&mut model, "", self, 1.0, budget).map(|()| model)
    }
}
