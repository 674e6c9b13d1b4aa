//! `tileplan place`, through the library and the command line.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod command;
mod inputs;
mod pools;
mod random;
mod reference;
