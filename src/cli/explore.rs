//! `tileplan explore`: sweeps a space of chips, or summarises the records of earlier sweeps.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;

use super::flags::SearchFlags;
use super::output;
use super::progress::Spinner;
use super::records::Outputs;
use crate::api::Format;
use crate::suite::{ExploreRequest, Sweep, SweepResponse};
use crate::{Error, Interrupt};

#[derive(Args, Debug)]
#[command(
    about = None,
    long_about = None,
    after_help = "Examples:\n  tileplan explore edge-npu --output front.html --output points.csv\n  \
                  tileplan models edge-npu > space.yaml\n  \
                  tileplan explore space.yaml --minimise area --output chips.jsonl --write-hardware front\n\n\
                  --time-limit and --work-limit are for each plan of each workload; --threads chips run side by side.\n\
                  The exit code is 1 if no chip has a plan within the limits, or a chip fails."
)]
pub(super) struct Arguments {
    #[command(flatten)]
    request: ExploreRequest,
    /// Print the chips with their areas, and plan nothing
    #[arg(long, conflicts_with_all = ["output", "json", "merge", "write_hardware"])]
    list: bool,
    /// Write an .html report, a .csv table, an .svg picture, a .json result, or .jsonl records from
    /// which the same command resumes; may be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Write each chip of the front into this folder as a hardware file
    #[arg(long, value_name = "DIR")]
    write_hardware: Option<PathBuf>,
    /// Print the result as JSON, and nothing else
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    search: SearchFlags,
}

/// Returns whether there is a front, and no chip failed.
pub(super) fn run(arguments: Arguments, interrupt: &Interrupt) -> Result<bool, Error> {
    let files = Outputs::new(&arguments.output, &SweepResponse::FORMATS)?;
    let needs_results = arguments.json || files.summaries.iter().any(|(format, _)| *format == Format::Json);
    let request = ExploreRequest { rows_only: !needs_results, ..arguments.request };
    let spinner = Spinner::counting("explore", "chips");
    let sweep = Sweep::new(&request, &spinner.watch(&arguments.search.options(interrupt)))?;
    if arguments.list {
        drop(spinner);
        return output::print_text(sweep.list()?).map(|()| true);
    }
    files.check(&sweep.inputs(), &request.merge)?;
    if let Some(folder) = &arguments.write_hardware {
        std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), cause))?;
    }
    let response = sweep.run(files.records.as_deref())?;
    drop(spinner);

    // One output that fails must not cost the user the others.
    let mut written = files.summaries.iter().map(|(format, path)| response.save(*format, path)).collect_vec();
    written.extend(arguments.write_hardware.map(|folder| response.save_hardware(&folder).map(drop)));
    written.push(match arguments.json {
        true => response.render(Format::Json).and_then(|json| output::print(|out| out.write_all(&json))),
        false => output::print_text(&response),
    });
    written.into_iter().collect::<Result<(), _>>()?;
    Ok(response.is_success())
}
