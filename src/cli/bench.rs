//! `tileplan bench`.

use clap::Args;

use crate::{Error, Interrupt};

#[derive(Args, Debug)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: &Arguments, _interrupt: &Interrupt) -> Result<bool, Error> {
    Err(Error::usage("this command is not built yet"))
}
