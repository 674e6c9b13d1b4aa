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

mod auto;
mod bound;
mod check;
mod cyclic;
mod exhaustive;
mod factor;
mod field;
mod graph;
mod index;
mod metrics;
mod milp;
mod price;
mod problem;
mod scenario;
mod search;
mod swap;
mod transport;

pub use factor::{Block, Factor};
pub(crate) use factor::{GREATEST_SIZE, MOST_BLOCKS};
pub use metrics::{CyclicTime, Details, Metrics, Times};
pub(crate) use price::{LevelTime, NS_PER_S};
pub use problem::{Grid, Layout, Messages, Model, Plan, Problem, Processes, Total};
pub use transport::Transport;

use crate::budget::Budget;
use crate::driver::planner::{EngineFn, Solver};
use crate::driver::run::Run;
use crate::{BoundBy, Checked, Engine, Error, Options, Outcome, Planner, Violation};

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
    const ENGINES: &'static [(Engine, EngineFn<Self>)] = &[
        (Engine::Auto, auto::run),
        (Engine::Milp, milp::run),
        (Engine::Exhaustive, exhaustive::run),
        (Engine::Swap, swap::run),
        (Engine::Search, search::run),
    ];

    fn unit(&self) -> &str {
        "seconds"
    }

    fn prepare(run: &Run<Self>) -> Result<(), Error> {
        run.raise_bound(bound::plain_bound_s(run.problem(), run.problem().factor.graph()?), BoundBy::Formula);
        Ok(())
    }

    fn integer_model(&self, _budget: &Budget) -> Result<crate::milp::Model, Error> {
        milp::model(self)
    }
}
