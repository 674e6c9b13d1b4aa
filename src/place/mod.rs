//! The `place` module.
