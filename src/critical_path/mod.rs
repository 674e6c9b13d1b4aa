//! The time of a distributed sparse triangular solve, and the layout that makes it least.
//!
//! The model is that of Ding, Williams, Liu and Li. The factor's blocks form a DAG whose levels
//! alternate between diagonal solves and updates. Each level ends in a barrier, and takes as long
//! as its busiest rank. A diagonal block's rank also pays for the broadcast down its column and
//! the reduction along its row. Times are the model's, not a machine's.
//!
//! ```
//! use tileplan::critical_path::{self, Block, Factor, Grid, Layout, Problem, Processes, Transport};
//! use tileplan::{Options, Status};
//!
//! // Two independent supernodes, and a third that waits for both.
//! let blocks = [(0, 0), (1, 1), (0, 2), (1, 2), (2, 2)].map(|(col, row)| Block::new(col, row, 64, 64));
//! let processes = Processes::Grid(Grid::new(2, 2));
//! let mut problem = Problem::new(Factor::new(blocks.into())?, processes, Transport::built_in());
//! problem.layout = Layout::Grid;
//!
//! let outcome = critical_path::solve(problem, &Options::default())?;
//! let metrics = outcome.metrics.unwrap();
//! assert_eq!(outcome.summary.status, Status::Optimal);
//! assert_eq!(metrics.dag_levels, 3);
//! assert!(metrics.times.no_overlap_s < 0.7 * metrics.one_rank_s);
//! # Ok::<(), tileplan::Error>(())
//! ```

mod advice;
mod bound;
mod check;
mod engines;
mod model;
mod problem;
mod scenario;

pub use model::block::Block;
pub(crate) use model::block::{GREATEST_SIZE, MOST_BLOCKS, too_many_blocks};
pub use model::choices::{Layout, Messages, Model, Solve, Total};
pub use model::factor::Factor;
pub(crate) use model::factor::Origin;

pub use model::grid::Grid;
pub use model::metrics::{CyclicTime, Details, Metrics, Times};
pub(crate) use model::price::{LevelTime, NS_PER_S};
pub use model::transport::Transport;
pub use problem::{Plan, Problem, Processes};

use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::planner::{EngineFn, Solver};
use crate::driver::run::Run;
use crate::{Checked, Engine, Error, Options, Outcome, Planner, Violation};

/// Chooses the grid, the transport and the layout, as far as the problem leaves them open.
///
/// # Errors
/// If the problem is malformed or past a limit, or the engine is not one of this planner's.
pub fn solve(problem: Problem, options: &Options) -> Result<Outcome<Problem>, Error> {
    crate::driver::planner::solve(problem, options)
}

impl Planner for Problem {
    type Plan = Plan;
    type Metrics = Metrics;
    type Details = Details;

    const NAME: &'static str = "critical-path";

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
        "seconds"
    }

    fn prepare(run: &Run<Self>) -> Result<(), Error> {
        run.problem().factor.origin.notes.iter().for_each(|note| run.note(note));
        run.raise_bound(bound::plain_bound_s(run.problem(), run.problem().graph()?), Evidence::Formula);
        Ok(())
    }

    fn apply_formulas(run: &Run<Self>) -> Result<(), Error> {
        if run.problem().layout != Layout::Cyclic {
            run.raise_bound(bound::stage_bound_s(run.problem())?, Evidence::Formula);
        }
        Self::prepare(run)
    }

    fn integer_model(&self, _budget: &Budget) -> Result<crate::milp::Model, Error> {
        engines::milp::model(self)
    }
}
