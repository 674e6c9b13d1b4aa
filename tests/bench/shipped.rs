//! The suites in `benchmarks/`.
