//! The `critical_path` module.
