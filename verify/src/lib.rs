//! Proves the plan, the cost and the lower bounds of a tileplan result again, from its stored problem.
//!
//! This crate shares no code with tileplan, and has no solver. It follows the definitions in tileplan's
//! `docs/design/`, where `verify.md` proves the lemmas that it relies on.
//!
//! ```
//! use tileplan_verify::{Limits, Verdict, verify};
//!
//! let result = r#"{"format": 1, "planner": "place", "status": "optimal", "objective": 8, "lower_bound": 8,
//!     "problem": {"buffers": [{"id": "a", "lower": 0, "upper": 2, "size": 8}]}, "plan": {"offsets": [0]}}"#;
//! assert_eq!(verify(result, None, Limits::default())?.verdict, Verdict::Certified);
//! # Ok::<(), tileplan_verify::Unreadable>(())
//! ```

mod budget;
mod claim;
mod command;
mod critical_path;
mod finding;
mod map;
mod partition;
mod place;
mod plan;
mod result;
mod schedule;
mod witness;

pub use budget::Limits;
pub use command::run_command_line;
pub use finding::{Finding, Verdict};
pub use result::{Unreadable, verify};
