//! The `workload` module.
