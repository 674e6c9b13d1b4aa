//! Files of `workload`.
