//! `tileplan bench`: runs a suite, or summarises the records of earlier runs.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use itertools::Itertools;

use super::output;
use super::progress::Spinner;
use super::records::Outputs;
use crate::api::Input;
use crate::api::text::seconds;
use crate::budget::MOST_THREADS;
use crate::formats::number::whole;
use crate::suite::{self, Shard, Suite, SuiteRequest, SuiteResponse};
use crate::{Engine, Error, Interrupt, Options};

#[derive(Args, Debug)]
#[command(
    group = ArgGroup::new("source").args(["suite", "merge"]).required(true),
    group = ArgGroup::new("running")
        .args(["shard", "data", "list", "threads", "engine", "time_limit", "work_limit", "seed"])
        .multiple(true)
        .conflicts_with("merge"),
    after_help = "Examples:\n  tileplan bench benchmarks/smoke.toml --output runs.jsonl --output runs.html\n  \
                  tileplan bench --merge shard-*.jsonl --output runs.csv\n\n\
                  A suite:\n  engine = [\"milp\", \"exhaustive\"]\n  [[case]]\n  planner = \"place\"\n  \
                  input = \"buffers/*.csv\"\n  alignment = [1, 16]\n\n\
                  The exit code is 1 if a run fails, or engines disagree."
)]
pub(super) struct Arguments {
    /// A TOML file of cases, whose keys are the planners' flags and whose lists multiply out
    suite: Option<Input>,
    /// Summarise these record files instead of running a suite
    #[arg(long, value_name = "RECORDS", num_args = 1..)]
    merge: Vec<Input>,
    /// Run only part I of N, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The folder that {data} stands for in the suite's paths
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// Print the runs, and make none
    #[arg(long, conflicts_with_all = ["output", "json"])]
    list: bool,
    /// The cores to spread the runs over [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_THREADS as u64))]
    threads: Option<u64>,
    /// Write .jsonl records, from which the same command resumes, a .csv table, an .html report,
    /// an .svg plot or a .json summary; may be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the summary as JSON, and nothing else
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Instead of the suite's settings")]
struct Overrides {
    /// The engines to run
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',')]
    engine: Vec<Engine>,
    /// The time for each run
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// The nodes or moves for each run
    #[arg(long, value_name = "N", value_parser = whole)]
    work_limit: Option<u64>,
    /// The seeds to run
    #[arg(long, value_name = "N", value_delimiter = ',')]
    seed: Vec<u64>,
}

/// Returns whether every run has a checked result and the engines agree.
pub(super) fn run(arguments: Arguments, interrupt: &Interrupt) -> Result<bool, Error> {
    let files = Outputs::new(&arguments.output, &SuiteResponse::FORMATS)?;

    let response = if let Some(suite) = arguments.suite {
        let Overrides { engine, time_limit, work_limit, seed } = arguments.overrides;
        let time_limit = time_limit.map(|limit| limit.as_secs_f64());
        let request = SuiteRequest {
            suite,
            shard: arguments.shard,
            data: arguments.data,
            engine,
            time_limit,
            work_limit,
            seed,
        };
        let mut options = Options { interrupt: interrupt.clone(), ..Options::default() };
        options.threads = arguments.threads.map_or(options.threads, |threads| threads as usize);
        let spinner = Spinner::new("bench");
        let suite = Suite::new(&request, &spinner.watch(&options))?;
        if arguments.list {
            drop(spinner);
            return output::print(|out| suite.list().iter().try_for_each(|line| writeln!(out, "{line}")))
                .map(|()| true);
        }
        files.check(&suite.inputs(), &[])?;
        suite.run(files.records.as_deref())?
    } else {
        files.check(&[], &arguments.merge)?;
        suite::merge(&arguments.merge, files.records.as_deref())?
    };

    // One output that fails must not cost the user the others.
    let written = files.summaries.iter().map(|(format, path)| response.save(*format, path)).collect_vec();
    if arguments.json {
        response.notes().iter().for_each(output::tell);
        output::print_text(response.to_json() + "\n")?;
    } else {
        output::print_text(&response)?;
    }
    written.into_iter().collect::<Result<(), _>>()?;
    Ok(response.is_success())
}
