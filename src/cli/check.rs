//! `tileplan check`.

use clap::Args;

use super::output;
use crate::Error;
use crate::api::{self, Input};

#[derive(Args, Debug)]
#[command(after_help = "Example:\n  tileplan plan --output result.json\n  tileplan check result.json")]
pub(super) struct Arguments {
    /// A result that --json or --output wrote
    result: Input,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

/// Returns whether the check passed.
pub(super) fn run(arguments: &Arguments) -> Result<bool, Error> {
    let verdict = api::check(&arguments.result)?;
    output::print_text(if arguments.json { verdict.to_json() + "\n" } else { verdict.to_string() })?;
    Ok(verdict.is_valid())
}
