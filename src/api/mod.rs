//! The one way in: all that the `tileplan` command does, as calls on plain data.
//!
//! A [`Request`] holds a command's inputs and its own flags, and [`Options`] holds the flags that
//! all commands share. Fields are added to requests over time, so end a literal with
//! `..Default::default()`.
//!
//! ```
//! use tileplan::api::{self, Format, Input, PlaceRequest};
//! use tileplan::{Options, Status};
//!
//! let input = Input::bytes("buffers.csv", "id,lower,upper,size\na,0,2,40\nb,1,3,48\nc,2,4,40\n");
//! let request = PlaceRequest { input, ..Default::default() };
//! let response = api::run(&request.into(), &Options::default())?;
//! assert_eq!(response.summary().status, Status::Optimal);
//! assert!(response.render(Format::Html)?.is_some());
//! assert!(api::check(&Input::bytes("result.json", response.to_json()))?.is_valid());
//! # Ok::<(), tileplan::Error>(())
//! ```

mod check;
mod check_request;
pub(crate) mod command;
mod compare;
mod critical_path;
mod files;
mod format;
mod hardware;
mod map;
mod models;
mod partition;
mod place;
mod plan;
pub(crate) mod prepared;
pub(crate) mod request;
mod response;
mod schedule;
mod schema;
pub(crate) mod settings;
mod stored;
pub(crate) mod switches;
pub(crate) mod text;
mod workload;

pub use check::{Verdict, check};
pub use check_request::{CheckRequest, CheckResponse};
pub use compare::Comparison;
pub use critical_path::{CriticalPathRequest, GridShape, Ordering};
pub use files::{check_destinations, read_text, read_workload, read_yaml, write_file};
pub use format::Format;
pub use hardware::HardwareSettings;
pub use map::MapRequest;
pub use models::{BuiltInFile, model, models};
pub use partition::{Matmul, PartitionRequest};
pub use place::PlaceRequest;
pub use plan::PlanRequest;
pub use prepared::Prepared;
pub use request::Request;
pub use response::Response;
pub use schedule::{
    AssemblyCheck, AssemblyFault, AssemblyVerdict, BlockList, ListedBlock, MemoryFigures, ScheduleRequest,
    check_assembly, list_blocks,
};
pub use schema::schema;
pub use settings::{Kind, Setting};
pub use workload::{Binding, FixedShape, FixedValue, OnnxSettings, WorkloadSettings};

pub use crate::formats::input::Input;
pub use crate::formats::map::hardware::edit::Edit;
pub use crate::milp::ModelFormat;
use crate::{Error, Options};

/// Reads a request's inputs and plans.
///
/// # Errors
/// For bad input or usage. An infeasible problem is a status, not an error.
pub fn run(request: &Request, options: &Options) -> Result<Response, Error> {
    Prepared::new(request)?.run(options)
}

/// Runs every engine of the request's planner, each with the limits of `options`.
///
/// # Errors
/// As [`run`].
pub fn compare(request: &Request, options: &Options) -> Result<Comparison, Error> {
    Prepared::new(request)?.compare(options)
}
