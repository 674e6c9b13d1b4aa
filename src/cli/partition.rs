//! `tileplan partition`.

use std::path::Path;

use clap::Args;
use schemars::{Schema, SchemaGenerator};

use super::check::Verdict;
use super::job::{Command, Job};
use crate::Error;

#[derive(Args, Debug)]
pub(crate) struct Arguments {}

impl Command for Arguments {
    fn verify(_text: &str) -> Result<Verdict, Error> {
        Err(Error::usage("this planner is not built yet"))
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<crate::Summary>()
    }

    fn inputs(&self) -> Vec<&Path> {
        Vec::new()
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        Err(Error::usage("this planner is not built yet"))
    }
}
