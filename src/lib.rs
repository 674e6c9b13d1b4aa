//! Checked plans, lower bounds and optimality proofs for people who design accelerators and
//! their compilers.
//!
//! Each planner is a module with a `Problem`, which implements [`Planner`], and a `solve`
//! function, which takes [`Options`] and returns an [`Outcome`]. Engines propose plans; the
//! problem's own [`Planner::check`] decides whether they are valid and what they cost.

pub mod api;
pub mod critical_path;
pub mod map;
pub mod partition;
pub mod place;
pub mod plan;
pub mod schedule;
pub mod suite;
pub mod workload;

mod bandwidth;
mod budget;
#[cfg(feature = "cli")]
mod cli;
mod cost;
mod dag;
mod driver;
mod error;
mod formats;
mod milp;
mod models;
mod names;
mod options;
mod outcome;
mod planner;
mod report;
mod sweep;
mod table_memory;
mod tolerance;

pub use bandwidth::Bandwidth;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::run_command_line;
pub use cost::Cost;
pub use driver::layers::Layers;
pub use error::{Error, ErrorKind, Violation};
pub use options::{Engine, Interrupt, Options, Progress, ProgressSink};
pub use outcome::{BoundBy, Outcome, Status, Stop, Summary};
pub use planner::{Checked, Planner};
