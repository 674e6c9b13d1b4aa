//! Files to problems and back. Planners import nothing from here.

pub(crate) mod critical_path;

pub(crate) mod map;

pub(crate) mod partition;

pub(crate) mod place;

pub(crate) mod schedule;

pub(crate) mod workload;

pub(crate) mod document;
pub(crate) mod number;
pub(crate) mod records;
pub(crate) mod source;
pub(crate) mod suite;
pub(crate) mod table;
