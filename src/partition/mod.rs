//! Splits a convolution or matmul over the tiles of an IPU-like machine.
//!
//! A plan cuts the groups, the batch, the field, the kernel and the channels into parts, one for
//! each tile, and may run one kind of channel in a loop to save memory. It costs the cycles of its
//! fullest tile: exchange, compute and reduction. The model is derived from the convolution planner
//! of Graphcore's Poplibs; `docs/partition.md` states it in full.
//!
//! ```
//! use tileplan::partition::{self, Convolution, Problem, Target};
//! use tileplan::{Options, Status};
//!
//! let problem = Problem::new(Convolution::matmul(512, 512, 512), Target::read("mk2")?);
//! let outcome = partition::solve(problem, &Options::default())?;
//! assert_eq!(outcome.summary.status, Status::Optimal);
//! assert_eq!(outcome.metrics.unwrap().cycles, 9651);
//! assert_eq!(outcome.plan.unwrap().out_chan_split.parallel, 32);
//! # Ok::<(), tileplan::Error>(())
//! ```

mod auto;
mod bound;
mod check;
mod conflict;
mod convolution;
mod cost;
mod exchange;
mod exhaustive;
mod front;
mod goal;
mod limits;
mod lowering;
mod milp;
mod plan;
mod problem;
mod search;
mod space;
mod splits;
mod stages;
mod swap;
mod target;

pub use convolution::{Convolution, FieldDimension};
pub use exchange::{ExchangeEstimator, TileOrder};
pub use goal::Objective;
pub(crate) use limits::MOST_FIELD_DIMENSIONS;
pub use plan::{ChannelSplit, Constraints, Details, FrontPoint, Metrics, Mispriced, Plan};
pub(crate) use problem::DEFAULT_MEMORY_PROPORTION;
pub use problem::Problem;
pub use target::{ConvUnits, DataType, Target};

use crate::budget::Budget;
use crate::driver::layers::Total;
use crate::driver::planner::{EngineFn, Solver};
use crate::driver::run::Run;
use crate::{BoundBy, Checked, Engine, Error, Options, Outcome, Planner, Violation};

/// Finds the best split of one layer.
///
/// # Errors
/// If the problem is malformed or past a limit, or no plan can meet its pins.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome<Problem>, Error> {
    crate::driver::planner::solve(problem, options)
}

impl Objective {
    /// Layers run one after another, so they add their cycles and share memory and tiles.
    pub(crate) fn total(self) -> Total {
        match self {
            Self::Cycles => Total::Sum,
            Self::Memory | Self::Tiles => Total::Max,
        }
    }
}

impl Planner for Problem {
    type Plan = Plan;
    type Metrics = Metrics;
    type Details = Details;

    const NAME: &'static str = "partition";

    fn validate(&self) -> Result<(), Error> {
        self.validate_parts()
    }

    fn check(&self, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
        check::check(self, plan)
    }
}

impl Solver for Problem {
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = &[
        (Engine::Auto, auto::run),
        (Engine::Milp, milp::run),
        (Engine::Exhaustive, exhaustive::run),
        (Engine::Swap, swap::run),
        (Engine::Search, auto::run),
    ];

    fn unit(&self) -> &str {
        match self.objective {
            Objective::Cycles => "cycles",
            Objective::Memory => "bytes",
            Objective::Tiles => "tiles",
        }
    }

    fn prepare(run: &Run<Self>) -> Result<(), Error> {
        let problem = run.problem();
        run.raise_bound(bound::least_figures(problem)[problem.objective], BoundBy::Formula);
        if let Some(mispriced) = problem.mispriced() {
            run.details(|details| details.mispriced = Some(mispriced));
            run.note(match mispriced {
                Mispriced::Depthwise => {
                    "the model prices depthwise layers badly: their cycles are much too high"
                }
                Mispriced::FewChannels => {
                    "the model prices layers with very few channels badly: their cycles are too high"
                }
            });
        }
        if problem.front { front::trace(run) } else { Ok(()) }
    }

    fn integer_model(&self, budget: &Budget) -> Result<crate::milp::Model, Error> {
        milp::integer_model(self, budget)
    }
}
