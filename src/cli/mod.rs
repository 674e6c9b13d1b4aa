//! The command line: arguments, files and exit codes. No planning happens here.

mod bench;
mod blocks;
mod check;
mod explore;
mod flags;
mod models;
mod output;
mod planners;
mod progress;
mod records;
mod signals;
mod solve;

use std::ffi::OsString;

use clap::builder::PossibleValuesParser;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::flags::{OutputFlags, SearchFlags};
use self::planners::PlannerCommand;
use self::signals::Signals;
use crate::api::request::PLANNERS;
use crate::{Error, Interrupt, Options, api};

const NO_PLAN: u8 = 1;
const BAD_INPUT: u8 = 2;

/// Checked plans, lower bounds and optimality proofs for accelerators and their compilers.
#[derive(Parser)]
#[command(
    name = "tileplan",
    version,
    after_help = "Examples:\n  tileplan plan --output report.html\n  tileplan map resnet18 --hardware systolic\n\n\
                  Exit codes: 0 a plan, 1 no plan or a failed check, 2 bad usage or input, 130 Ctrl-C."
)]
struct Cli {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    #[command(flatten)]
    Solve(PlannerCommand),
    /// Verify a stored result from its file alone, or validate AMDGPU assembly
    Check(check::Arguments),
    /// Run every engine of a planner, and see whether they agree
    #[command(
        after_help = "Example:\n  tileplan compare partition --matmul 256x256x256 --target mk2 --tiles 16"
    )]
    Compare {
        #[command(subcommand)]
        planner: PlannerCommand,
    },
    /// Sweep a space of chips for the front of area, energy and latency
    Explore(explore::Arguments),
    /// Run a suite of cases, or summarise its records
    Bench(bench::Arguments),
    /// List the built-in workloads and machines, or print one
    Models(models::Arguments),
    /// Print the JSON Schema of results
    #[command(after_help = "Example:\n  tileplan schema place > place.schema.json")]
    Schema {
        /// Only this planner's result
        #[arg(value_parser = PossibleValuesParser::new(PLANNERS.iter().map(|planner| planner.name)))]
        planner: Option<String>,
    },
    /// Print shell completions
    #[command(
        after_help = "Example:\n  tileplan completions bash > ~/.local/share/bash-completion/completions/tileplan"
    )]
    Completions {
        /// The shell that will load them
        shell: clap_complete::Shell,
    },
}

/// The whole command line, with the shared flags after each planner's own.
fn definition() -> clap::Command {
    fn with_shared_flags(parent: clap::Command) -> clap::Command {
        PLANNERS.iter().fold(parent, |parent, planner| {
            parent.mut_subcommand(planner.name, |own| {
                let about = own.get_about().cloned().unwrap_or_default();
                OutputFlags::augment_args(SearchFlags::augment_args(own)).about(about).long_about(None)
            })
        })
    }
    with_shared_flags(Cli::command()).mut_subcommand("compare", with_shared_flags).max_term_width(110)
}

/// Runs `tileplan` on these arguments, of which the first is the program's name, and returns its exit code.
pub fn run_command_line(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = definition().get_matches_from(arguments);
    let signals = Signals::listen();
    let ended = dispatch(&matches, &signals.interrupt);
    if let Err(error) = &ended {
        output::tell(format_args!("error: {error}"));
    }
    signals.exit_code().unwrap_or(match ended {
        Ok(true) => 0,
        Ok(false) => NO_PLAN,
        Err(_) => BAD_INPUT,
    })
}

fn dispatch(matches: &clap::ArgMatches, interrupt: &Interrupt) -> Result<bool, Error> {
    let innermost =
        std::iter::successors(Some(matches), |outer| Some(outer.subcommand()?.1)).last().unwrap_or(matches);
    let search = || SearchFlags::from_arg_matches(innermost).map_err(Error::usage);
    let outputs = || OutputFlags::from_arg_matches(innermost).map_err(Error::usage);
    let options = |planner: &PlannerCommand| -> Result<Options, Error> {
        let mut options = search()?.options(interrupt);
        options.time_limit = planner.time_limit().unwrap_or(options.time_limit);
        Ok(options)
    };
    match Cli::from_arg_matches(matches).map_err(Error::usage)?.action {
        Action::Solve(PlannerCommand::Schedule { request, list: true })
        | Action::Compare { planner: PlannerCommand::Schedule { request, list: true } } => {
            blocks::list(&request, &outputs()?)
        }
        Action::Solve(planner) => {
            let options = options(&planner)?;
            solve::run(planner, &options, &outputs()?)
        }
        Action::Compare { .. } if search()?.engine.is_some() => {
            Err(Error::usage("compare runs every engine; leave out --engine"))
        }
        Action::Compare { planner } => {
            let options = options(&planner)?;
            solve::compare(planner, &options, &outputs()?)
        }
        Action::Check(arguments) => check::run(&arguments),
        Action::Explore(arguments) => explore::run(arguments, interrupt),
        Action::Bench(arguments) => bench::run(arguments, interrupt),
        Action::Models(arguments) => models::run(&arguments).map(|()| true),
        Action::Schema { planner } => {
            output::print_text(format_args!("{:#}\n", api::schema(planner.as_deref())?)).map(|()| true)
        }
        Action::Completions { shell } => {
            // The generator panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "tileplan", &mut script);
            output::print(|out| out.write_all(&script)).map(|()| true)
        }
    }
}
