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

mod bound;
mod check;
mod engines;
mod model;
mod network;
mod problem;
mod variants;

pub use model::convolution::{Convolution, FieldDimension};
pub use model::exchange::{ExchangeEstimator, TileOrder};
pub use model::goal::Objective;
pub(crate) use model::limits::MOST_FIELD_DIMENSIONS;
pub use model::plan::{ChannelSplit, Constraints, Details, FrontPoint, Metrics, Mispriced, Plan};
pub use model::target::{ConvUnits, DataType, Target};
pub(crate) use model::vertex::SLIC_WINDOW;
pub use model::vertex::{Method, Vertices};
pub(crate) use network::{Network, NetworkResult, Weights};
pub(crate) use problem::DEFAULT_MEMORY_PROPORTION;
pub use problem::Problem;

use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::{EngineFn, Solver};
use crate::driver::run::Run;
use crate::{Checked, Engine, Error, Options, Outcome, Planner, Violation};

/// Finds the best split of one layer.
///
/// # Errors
/// If the problem is malformed or past a limit, or no plan can meet its pins.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome<Problem>, Error> {
    crate::driver::planner::solve(problem, options)
}

fn apply_plain_formulas(run: &Run<Problem>) {
    let problem = run.problem();
    run.raise_bound(bound::least_figures(problem)[problem.objective], Evidence::Formula);
    if let Some(reason) = problem.overflow() {
        run.prove_infeasible(reason, Evidence::Formula);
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
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = engines::ENGINES;

    fn switches() -> Vec<&'static str> {
        engines::switches::ALL.into()
    }

    fn unit(&self) -> &str {
        match self.objective {
            Objective::Cycles => "cycles",
            Objective::Memory => "bytes",
            Objective::Tiles => "tiles",
        }
    }

    fn prepare(run: &Run<Self>) -> Result<(), Error> {
        let problem = run.problem();
        apply_plain_formulas(run);
        if let Some(mispriced) = problem.mispriced() {
            run.details(|details| details.mispriced = Some(mispriced));
            run.note(match mispriced {
                Mispriced::Depthwise => {
                    "--vertices amp prices depthwise layers badly: their cycles are much too high"
                }
                Mispriced::FewChannels => {
                    "--vertices amp prices layers with very few channels badly: their cycles are too high"
                }
            });
        }
        if problem.front { engines::front::trace(run) } else { Ok(()) }
    }

    fn apply_formulas(run: &Run<Self>) -> Result<(), Error> {
        apply_plain_formulas(run);
        engines::apply_formulas(run);
        Ok(())
    }

    fn integer_model(&self, budget: &Budget) -> Result<crate::milp::Model, Error> {
        engines::milp::integer_model(self, budget)
    }
}
