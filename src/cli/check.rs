//! `tileplan check`.

use clap::Args;

use super::output;
use crate::Error;
use crate::api::CheckRequest;

#[derive(Args, Debug)]
#[command(after_help = "Examples:\n  tileplan plan --output result.json\n  tileplan check result.json\n  \
    tileplan check kernel.s\n  tileplan check kernel.s rescheduled.s")]
pub(super) struct Arguments {
    #[command(flatten)]
    request: CheckRequest,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

/// Returns whether the check passed.
pub(super) fn run(arguments: &Arguments) -> Result<bool, Error> {
    let verdict = arguments.request.run()?;
    output::print_text(if arguments.json { verdict.to_json() + "\n" } else { verdict.to_string() })?;
    Ok(verdict.is_valid())
}
