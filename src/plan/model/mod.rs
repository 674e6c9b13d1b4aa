//! The definitions that the checker reads. `docs/design/plan-costs.md` states them in words.
//!
//! A [`dataflow`] is a valid graph. Under an order it becomes a [`schedule`] of kernels, which read and
//! write values. A [`stage`] is one kernel, or a group of them that runs band by band. A [`fusion`] says
//! which stages there are and which values stay on chip; from it follow each layer's [`variant`], the
//! [`traffic`] beside the layers, and the [`buffers`] to place.

pub(super) mod buffers;
pub(super) mod dataflow;
pub(super) mod fusion;
pub(super) mod schedule;
pub(super) mod sharing;
pub(super) mod stage;
pub(super) mod traffic;
pub(super) mod variant;
