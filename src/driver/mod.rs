//! Runs a planner's engines, passes their plans through its checker, and derives the status.

pub(crate) mod evidence;
pub(crate) mod layers;
pub(crate) mod planner;
pub(crate) mod run;
pub(crate) mod stored;
