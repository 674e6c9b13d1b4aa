//! `tileplan place`, through the library and the command line.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod command;
mod differential;
mod hostile;
mod inputs;
mod pools;
mod proofs;
mod random;
mod reference;
mod switches;
