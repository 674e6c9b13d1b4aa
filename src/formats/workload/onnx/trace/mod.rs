//! Walks a model once: infers its shapes, folds its constants, follows its functions, branches and loops,
//! and lists the operators that run.

mod control;
mod declared;
mod network;
mod scope;
mod symbols;
mod walk;

pub(super) use network::program;
