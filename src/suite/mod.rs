//! Suites and sweeps: lists of requests that are run side by side, recorded, resumed and merged.
//!
//! ```
//! use tileplan::Options;
//! use tileplan::api::Input;
//! use tileplan::suite::{Suite, SuiteRequest};
//!
//! let text = "planner = 'partition'\nmatmul = '64x64x64'\ntarget = 'mk2'\ntiles = [4, 16]";
//! let request = SuiteRequest { suite: Input::bytes("suite.toml", text), ..Default::default() };
//! let suite = Suite::new(&request, &Options::default())?;
//! assert_eq!(suite.list().len(), 2);
//! assert!(suite.run(None)?.is_success());
//! # Ok::<(), tileplan::Error>(())
//! ```

mod batch;
mod bench;
mod expand;
mod explore;
mod file;
mod hash;
mod journal;
mod merge;
mod record;
mod record_file;
mod report;
mod response;
mod runs;
mod shard;
mod table;
mod tally;

pub use bench::{Suite, SuiteRequest, merge};
pub use explore::{ExploreRequest, Sweep, SweepResponse};
pub use response::SuiteResponse;
pub use shard::Shard;

pub use crate::sweep::survey::Criterion;
