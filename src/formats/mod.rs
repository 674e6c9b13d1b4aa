//! Files to problems and back. Planners import nothing from here.

pub(crate) mod critical_path;
pub(crate) mod destination;
pub(crate) mod document;
pub(crate) mod fields;
mod foreign;
pub(crate) mod input;
mod json_keys;
pub(crate) mod map;
pub(crate) mod number;
pub(crate) mod partition;
pub(crate) mod place;
pub(crate) mod pyyaml;
pub(crate) mod schedule;
pub(crate) mod source;
pub(crate) mod table;
pub(crate) mod tree;
pub(crate) mod units;
pub(crate) mod workload;
